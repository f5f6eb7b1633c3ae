//! A session's frame time: of its shaders, their lines and its passes.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::Session;
use crate::analysis::bound::{Profile, Verdict};
use crate::analysis::findings::{self, Finding};
use crate::analysis::frame::capacity::Capacity;
use crate::analysis::frame::idle::{self, Gap};
use crate::analysis::frame::passes::{Passes, Scope};
use crate::analysis::frame::time::{self, FrameTime, Launched};
use crate::analysis::lines::frame_time::LineTimes;
use crate::analysis::simd::activity::Activity;
use crate::analysis::waves::sample::Sample;
use crate::analysis::waves::shaders::ShaderKey;

/// What a look at all of a session's shaders gave.
pub(super) struct Review {
    verdicts: HashMap<ShaderKey, Verdict>,
    findings: Vec<Finding>,
}

impl Session {
    /// Of the whole frame, whatever the pass. The first call passes over every launched wave.
    pub fn frame_time(&self) -> &FrameTime {
        self.whole().frame_time.get_or_init(|| {
            FrameTime::new(&self.trace, self.clock(), Capacity::new(&self.trace, self.gpu()))
        })
    }

    pub fn passes(&self) -> &Passes {
        self.whole().passes.get_or_init(|| Passes::new(&self.trace))
    }

    /// What the events of the session's pass launched, or without a pass all events.
    pub fn launched(&self) -> impl Iterator<Item = &Launched> {
        self.frame_time().launched.iter().filter(|it| self.holds(it.event))
    }

    /// The part of [`Self::launched`] that ran one shader.
    pub fn launched_by(&self, key: ShaderKey, scope: Scope) -> Vec<&Launched> {
        let all = &self.frame_time().launched;
        let places = self.launched_by_shader.get_or_init(|| {
            let mut places = HashMap::<_, Vec<usize>>::new();
            for (place, launched) in all.iter().enumerate().filter(|(_, it)| self.holds(it.event)) {
                places.entry(launched.shader).or_default().push(place);
            }
            places
        });
        let own = places.get(&key).into_iter().flatten().map(|&place| &all[place]);
        own.filter(|it| scope.holds(it.event)).collect()
    }

    /// A shader's frame time in cycles, with that of the functions that it called.
    pub fn shader_cycles(&self, key: ShaderKey, scope: Scope) -> f64 {
        time::total(self.launched_by(key, scope))
    }

    /// The frame time of the lines that `waves` ran, of which only the records in `wanted` are kept.
    /// Some of a shader's waves stand for a part of its time, in proportion to their latency.
    pub fn line_times(&self, waves: &[u32], wanted: Range<usize>, scope: Scope) -> LineTimes {
        let (trace, cycles) = (&*self.trace, &self.breakdown().waves);
        let counts = |wave: u32| trace.waves[wave as usize].verdict.enters_statistics();
        let mut by_shader = BTreeMap::<_, Vec<u32>>::new();
        for &wave in waves.iter().filter(|&&wave| waves.len() == 1 || counts(wave)) {
            by_shader.entry(ShaderKey::of(&trace.waves[wave as usize])).or_default().push(wave);
        }
        let activity = Activity::new(trace, &Sample::new(trace, waves));
        let latency = |wave: &u32| cycles[*wave as usize].latency;
        let shares: Vec<_> = (by_shader.into_iter())
            .map(|(key, waves)| {
                let all = self.waves_in(key, scope).into_iter().filter(|&wave| counts(wave));
                let own: u64 = waves.iter().map(latency).sum();
                let all = all.map(|wave| latency(&wave)).sum::<u64>().max(own).max(1);
                (waves, self.shader_cycles(key, scope) * own as f64 / all as f64)
            })
            .collect();
        let divide = |(waves, cycles): (Vec<u32>, f64)| {
            let sample = Sample::new(trace, &waves);
            LineTimes::new((&self.program, trace), &activity, &sample, wanted.clone(), cycles)
        };
        let parts: Vec<_> = shares.into_par_iter().map(divide).collect();
        let mut all = LineTimes::default();
        parts.into_iter().for_each(|part| all.merge(part));
        all
    }

    /// The profile of each shader.
    pub fn profiles(&self, shaders: &[(ShaderKey, Scope)]) -> Vec<Profile> {
        let inputs = shaders
            .iter()
            .map(|&(key, scope)| (self.waves_in(key, scope), self.launched_by(key, scope)));
        let (inputs, capacity) = (inputs.collect::<Vec<_>>(), self.frame_time().capacity);
        let all: Vec<u32> = inputs.iter().flat_map(|(waves, _)| waves).copied().collect();
        let activity = Activity::new(&self.trace, &Sample::new(&self.trace, &all));
        let profile = |(waves, launched): (Vec<u32>, Vec<&Launched>)| {
            Profile::new((&self.program, &self.trace), &activity, &waves, (&launched, capacity))
        };
        inputs.into_par_iter().with_max_len(1).map(profile).collect()
    }

    /// The GPU's pauses before the events of the session's pass, longest first.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = idle::gaps(&self.trace, self.clock(), self.frame_time());
        gaps.retain(|gap| self.holds(gap.next_event));
        gaps
    }

    /// A shader's verdict. The first call examines every traced wave. `None` for a called function.
    pub fn verdict(&self, key: ShaderKey) -> Option<&Verdict> {
        self.review().verdicts.get(&key)
    }

    /// Those that concern most time first. The first call examines every traced wave.
    pub fn findings(&self) -> &[Finding] {
        &self.review().findings
    }

    fn review(&self) -> &Review {
        // A thread that waited in `get_or_init` for work that it has stolen itself would never end.
        if let Some(review) = self.review.get() {
            return review;
        }
        let (code, frame) = ((&*self.program, &*self.trace), self.frame_time());
        let shaders: Vec<_> = self.shaders().iter().map(|row| (row.key, Scope::All)).collect();
        let cache_bytes = self.gpu().and_then(|gpu| gpu.instruction_cache_bytes);
        let examine = |(&(key, _), profile): (&(ShaderKey, Scope), Profile)| {
            let found =
                findings::of_shader(&findings::Shader::new(code, key, &profile, cache_bytes));
            ((key, profile.verdict), found)
        };
        let (verdicts, found): (_, Vec<_>) =
            shaders.par_iter().zip(self.profiles(&shaders)).map(examine).unzip();
        let mut found = found.concat();
        found.extend(findings::launches(&self.trace, frame, self.launched()));
        found.extend(findings::idle(&self.trace, self.passes(), frame, &self.gaps()));
        findings::rank(&mut found, frame.span.cycles() - frame.idle_cycles());
        self.review.get_or_init(|| Review { verdicts, findings: found })
    }

    /// The traced waves that started in a shader.
    fn waves_in(&self, key: ShaderKey, scope: Scope) -> Vec<u32> {
        let all = self.breakdown().shaders.get(&key).into_iter().flat_map(|totals| &totals.waves);
        let in_scope = |&wave: &u32| scope.holds(self.trace.waves[wave as usize].event);
        all.copied().filter(in_scope).collect()
    }
}
