//! What a look at all of a session's traced waves gives: verdicts, findings, and totals by shader.

use std::collections::HashMap;

use rayon::prelude::*;
use rgp_decoder::code::FunctionId;

use super::{PassTime, Session};
use crate::analysis::bound::{Profile, Verdict};
use crate::analysis::findings::{self, Finding};
use crate::analysis::frame::passes::Scope;
use crate::analysis::lines::frame_time::LineTime;
use crate::analysis::lines::{Figures, Metric};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};

#[derive(Default)]
pub(super) struct Review {
    verdicts: HashMap<ShaderKey, Verdict>,
    /// The frame time of each function's own lines.
    functions: HashMap<FunctionId, f64>,
    findings: Vec<Finding>,
}

impl Session {
    /// `None` for a called function. The first call examines every traced wave.
    pub fn verdict(&self, key: ShaderKey) -> Option<&Verdict> {
        self.review().verdicts.get(&key)
    }

    /// Those that concern most time first. The first call examines every traced wave.
    pub fn findings(&self) -> &[Finding] {
        &self.review().findings
    }

    pub(super) fn function_cycles(&self, function: FunctionId) -> f64 {
        self.review().functions.get(&function).copied().unwrap_or(0.0)
    }

    /// For each pass, the verdict on its costliest shader's waves in that pass.
    pub fn pass_verdicts(&self, times: &[PassTime]) -> Vec<Option<Verdict>> {
        let subject =
            |time: &PassTime<'_>| time.costliest.map(|it| it.0).filter(|_| time.pass.is_some());
        let runs_elsewhere = |time: &PassTime| {
            let (key, pass) = subject(time).zip(time.pass)?;
            let mut events = self.shader(key)?.events.iter();
            events.any(|&event| !pass.holds(Some(event))).then_some(key)
        };
        let shared =
            times.iter().filter_map(|it| Some((runs_elsewhere(it)?, Scope::Pass(it.pass?))));
        let mut profiles = self.profiles(&shared.collect::<Vec<_>>()).into_iter();
        let verdict = |time| match runs_elsewhere(time) {
            Some(_) => profiles.next().map(|profile| profile.verdict),
            None => self.verdict(subject(time)?).cloned(),
        };
        times.iter().map(verdict).collect()
    }

    /// Each shader's and called function's share of a metric, from 0 to 1: of the frame for frame
    /// time, and else of the total of all waves. Those with no known share are left out.
    pub fn shares(&self, metric: Metric) -> HashMap<ShaderKey, f64> {
        let rows = self.shaders_and_called().into_iter().chain(self.unattributed());
        let of_frame = |row: &ShaderRow| self.frame_time().share(self.frame_cycles(row)?);
        match metric {
            Metric::Frame => rows.filter_map(|row| Some((row.key, of_frame(row)?))).collect(),
            Metric::Latency => rows.filter_map(|row| Some((row.key, row.share?))).collect(),
            _ => self.measure_shares(metric),
        }
    }

    fn measure_shares(&self, metric: Metric) -> HashMap<ShaderKey, f64> {
        let (mut totals, mut all) = (HashMap::<ShaderKey, f64>::new(), 0.0);
        for row in self.shaders().iter().filter(|row| row.totals.waves_counted > 0) {
            let figures = Figures::new(&self.program, &self.trace, &row.totals.waves, &[metric]);
            totals.insert(row.key, figures.sum(metric));
            all += figures.sum(metric);
            for function in figures.functions().into_iter().map(|cost| cost.function) {
                if self.is_called(ShaderKey::Code(function)) {
                    *totals.entry(ShaderKey::Code(function)).or_default() +=
                        figures.function_total(function, metric);
                }
            }
        }
        totals.values_mut().for_each(|total| *total /= f64::max(all, 1.0));
        totals
    }

    fn review(&self) -> &Review {
        // A thread that waited in `get_or_init` for work that it has stolen itself would never end.
        if let Some(review) = self.review.get() {
            return review;
        }
        let shaders: Vec<_> = self.shaders().iter().map(|row| (row.key, Scope::All)).collect();
        let profiles = self.profiles(&shaders);
        let (code, frame) = ((&*self.program, &*self.trace), self.frame_time());
        let cache_bytes = self.gpu().and_then(|gpu| gpu.instruction_cache_bytes);
        let examine = |(&(key, _), profile): (&(ShaderKey, Scope), &Profile)| {
            findings::of_shader(&findings::Shader::new(code, key, profile, cache_bytes))
        };
        let findings = shaders.par_iter().zip(&profiles).flat_map_iter(examine).collect();
        let mut review = Review { findings, ..Review::default() };
        review.findings.extend(findings::launches(&self.trace, frame, self.launched()));
        review.findings.extend(findings::idle(&self.trace, self.passes(), frame, &self.gaps()));
        findings::rank(&mut review.findings, frame.span.cycles() - frame.idle_cycles());
        for ((key, _), profile) in shaders.into_iter().zip(profiles) {
            for (function, lines) in profile.times.functions().filter(|_| profile.cycles > 0.0) {
                *review.functions.entry(function).or_default() +=
                    lines.iter().map(LineTime::cycles).sum::<f64>();
            }
            review.verdicts.insert(key, profile.verdict);
        }
        self.review.get_or_init(|| review)
    }
}
