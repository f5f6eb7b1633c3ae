//! What a look at a shader's traced waves gives: its verdict, its findings and its totals.
//!
//! A game has thousands of shaders, so each is examined only when it is asked about.

use std::collections::{BTreeSet, HashMap};
use std::sync::OnceLock;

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
    /// One place for each of the session's shaders.
    shaders: OnceLock<HashMap<ShaderKey, OnceLock<Examined>>>,
    findings: OnceLock<Vec<Finding>>,
}

struct Examined {
    verdict: Verdict,
    /// The frame time of each function's own lines.
    functions: Vec<(FunctionId, f64)>,
    findings: Vec<Finding>,
}

impl Session {
    /// `None` for a called function. To ask about many, [examine](Self::examine) them first.
    pub fn verdict(&self, key: ShaderKey) -> Option<&Verdict> {
        Some(&self.examined(key)?.verdict)
    }

    /// Those that concern most time first. The first call examines the shaders that can have any.
    pub fn findings(&self) -> &[Finding] {
        // A thread that waited in `get_or_init` for work that it has stolen itself would never end.
        if let Some(findings) = self.review.findings.get() {
            return findings;
        }
        let (keys, busy) = (self.shaders().iter().map(|row| row.key), self.busy_cycles());
        // No finding on a shader concerns more time than the shader has.
        let matters =
            |&key: &_| !findings::is_negligible(self.shader_cycles(key, Scope::All), busy);
        let keys = Vec::from_iter(keys.filter(matters));
        self.examine(keys.iter().copied());
        let of_shaders = keys.iter().filter_map(|&key| self.examined(key));
        let mut all = Vec::from_iter(of_shaders.flat_map(|it| &it.findings).cloned());
        let frame = self.frame_time();
        all.extend(findings::launches(&self.trace, frame, self.launched()));
        all.extend(findings::idle(&self.trace, self.passes(), frame, &self.gaps()));
        findings::rank(&mut all, busy);
        self.review.findings.get_or_init(|| all)
    }

    fn busy_cycles(&self) -> u64 {
        self.frame_time().span.cycles() - self.frame_time().idle_cycles()
    }

    pub(super) fn function_cycles(&self, function: FunctionId) -> f64 {
        let waves = self.waves_of(ShaderKey::Code(function)).iter();
        let callers: BTreeSet<_> =
            waves.map(|&wave| ShaderKey::of(&self.trace.waves[wave as usize])).collect();
        self.examine(callers.iter().copied());
        let parts = callers.into_iter().filter_map(|key| self.examined(key));
        let own = parts.flat_map(|it| &it.functions).filter(|part| part.0 == function);
        own.fold(0.0, |sum, part| sum + part.1)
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
        let mut verdicts = self.profiles(&Vec::from_iter(shared), |_, it| it.verdict).into_iter();
        self.examine(times.iter().filter(|it| runs_elsewhere(it).is_none()).filter_map(subject));
        let verdict = |time| match runs_elsewhere(time) {
            Some(_) => verdicts.next(),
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
        let measure = |row: &ShaderRow| {
            let figures = Figures::new(&self.program, &self.trace, &row.totals.waves, &[metric]);
            let functions = figures.reached();
            let called = functions.filter(|&function| self.is_called(ShaderKey::Code(function)));
            let called = called.map(|id| (ShaderKey::Code(id), figures.function_total(id, metric)));
            ((row.key, figures.sum(metric)), Vec::from_iter(called))
        };
        let timed = self.shaders().par_iter().filter(|row| row.totals.waves_counted > 0);
        for (own, called) in timed.map(measure).collect::<Vec<_>>() {
            all += own.1;
            for (key, total) in [own].into_iter().chain(called) {
                *totals.entry(key).or_default() += total;
            }
        }
        totals.values_mut().for_each(|total| *total /= f64::max(all, 1.0));
        totals
    }

    /// Works out the verdicts of some shaders together, which is faster than one by one.
    pub fn examine(&self, keys: impl IntoIterator<Item = ShaderKey>) {
        let is_new = |key: &_| self.place_of(*key).is_some_and(|place| place.get().is_none());
        let new: BTreeSet<_> = keys.into_iter().filter(is_new).collect();
        if new.is_empty() {
            return;
        }
        let cache_bytes = self.gpu().and_then(|gpu| gpu.instruction_cache_bytes);
        let busy = OnceLock::new();
        let keep = |key, profile: Profile| {
            let busy = *busy.get_or_init(|| self.busy_cycles());
            let shader =
                findings::Shader::new((&self.program, &self.trace), key, &profile, cache_bytes);
            let matters = !findings::is_negligible(profile.cycles, busy);
            let findings = if matters { findings::of_shader(&shader) } else { Vec::new() };
            let functions = profile.times.functions().filter(|_| profile.cycles > 0.0);
            let functions = functions
                .map(|(id, lines)| (id, lines.iter().map(LineTime::cycles).sum()))
                .collect();
            let examined = Examined { verdict: profile.verdict, functions, findings };
            if let Some(place) = self.place_of(key) {
                _ = place.set(examined);
            }
        };
        self.profiles(&Vec::from_iter(new.into_iter().map(|key| (key, Scope::All))), keep);
    }

    pub fn examine_all(&self) {
        self.examine(self.shaders().iter().map(|row| row.key));
    }

    fn examined(&self, key: ShaderKey) -> Option<&Examined> {
        self.examine([key]);
        self.place_of(key)?.get()
    }

    fn place_of(&self, key: ShaderKey) -> Option<&OnceLock<Examined>> {
        let places = || self.shaders().iter().map(|row| (row.key, OnceLock::new())).collect();
        self.review.shaders.get_or_init(places).get(&key)
    }
}
