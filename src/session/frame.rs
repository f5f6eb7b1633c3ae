//! A session's frame time: of its shaders, their lines and its passes.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;

use rayon::prelude::*;

use super::Session;
use crate::analysis::bound::Profile;
use crate::analysis::frame::capacity::Capacity;
use crate::analysis::frame::idle::{self, Gap};
use crate::analysis::frame::passes::{Pass, Passes, Scope};
use crate::analysis::frame::time::{self, FrameTime, Launched};
use crate::analysis::lines::frame_time::LineTimes;
use crate::analysis::lines::hot::{self, HotLine, Wanted};
use crate::analysis::lines::{Figures, Metric};
use crate::analysis::simd::activity::Activity;
use crate::analysis::waves::sample::Sample;
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};

/// One pass's part of the frame.
#[derive(Clone, Copy)]
pub struct PassTime<'a> {
    /// `None` for the waves that are tied to no event.
    pub pass: Option<&'a Pass>,
    pub cycles: f64,
    /// The shader with most of that time, and its cycles.
    pub costliest: Option<(ShaderKey, f64)>,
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

    /// The frame time of a shader, or of a called function's own lines. `None` if the trace ties
    /// none to it although it may have some. For a function this examines its callers.
    pub fn frame_cycles(&self, row: &ShaderRow) -> Option<f64> {
        self.frame_time().cycles()?;
        let cycles = match self.is_called(row.key) {
            true => row
                .key
                .function()
                .filter(|_| row.waves > 0)
                .map_or(0.0, |it| self.function_cycles(it)),
            false => self.shader_cycles(row.key, Scope::All),
        };
        let may_have_some = row.waves > 0 || !row.events.is_empty() && self.is_lower_bound(row);
        Some(cycles).filter(|&cycles| cycles > 0.0 || !may_have_some)
    }

    /// The shaders in order of frame time or of latency, the most first.
    pub fn costliest_first(&self, by_frame_time: bool) -> Vec<&ShaderRow> {
        let cycles = |row: &ShaderRow| {
            if by_frame_time { self.shader_cycles(row.key, Scope::All) } else { 0.0 }
        };
        let mut rows: Vec<_> = self.shaders().iter().map(|row| (cycles(row), row)).collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        rows.into_iter().map(|(_, row)| row).collect()
    }

    /// Whether some of the frame time of no known event may be this shader's.
    pub fn is_lower_bound(&self, row: &ShaderRow) -> bool {
        row.key != ShaderKey::UNATTRIBUTED && self.frame_time().is_incomplete(row.hw_stage)
    }

    /// Whether most of the frame's busy time is tied to shaders, so that it can rank them.
    pub fn ranks_by_frame_time(&self) -> bool {
        let (frame, unknown) = (self.frame_time(), ShaderKey::UNATTRIBUTED);
        let busy = (frame.span.cycles() - frame.idle_cycles()) as f64;
        2.0 * self.whole().shader_cycles(unknown, Scope::All) < busy
    }

    /// The frame time of the lines that `waves` ran, of which only the records in `wanted` are kept.
    /// Some of a shader's waves stand for a part of its time, in proportion to their latency.
    pub fn line_times(&self, waves: &[u32], wanted: Range<usize>, scope: Scope) -> LineTimes {
        let trace = &*self.trace;
        let counts = |wave: u32| trace.waves[wave as usize].verdict.enters_statistics();
        let mut by_shader = BTreeMap::<_, Vec<u32>>::new();
        for &wave in waves.iter().filter(|&&wave| waves.len() == 1 || counts(wave)) {
            by_shader.entry(ShaderKey::of(&trace.waves[wave as usize])).or_default().push(wave);
        }
        let activity = Activity::new(&self.program, trace, &Sample::new(trace, waves));
        let latency = |wave: &u32| self.wave_cycles(*wave).latency;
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

    /// What the traced waves of a shader show.
    pub fn profile(&self, key: ShaderKey, scope: Scope) -> Profile {
        self.profiles(&[(key, scope)], |_, profile| profile).remove(0)
    }

    /// What `keep` takes from the profile of each shader. Thousands of whole ones would fill memory.
    pub fn profiles<T: Send>(
        &self,
        shaders: &[(ShaderKey, Scope)],
        keep: impl Fn(ShaderKey, Profile) -> T + Sync,
    ) -> Vec<T> {
        let waves: Vec<_> = shaders.iter().map(|&(key, scope)| self.waves_in(key, scope)).collect();
        let sample = Sample::new(&self.trace, &waves.concat());
        // Frame time is counted on one core, which leaves the others to the activity.
        let (capacity, activity) = rayon::join(
            || self.frame_time().capacity,
            || Activity::new(&self.program, &self.trace, &sample),
        );
        let profile = |(&(key, scope), waves): (&(ShaderKey, Scope), Vec<u32>)| {
            let launched = (&self.launched_by(key, scope)[..], capacity);
            keep(key, Profile::new((&self.program, &self.trace), &activity, &waves, launched))
        };
        shaders.par_iter().zip(waves).with_max_len(1).map(profile).collect()
    }

    /// The GPU's pauses before the events of the session's pass, longest first.
    pub fn gaps(&self) -> Vec<Gap> {
        let mut gaps = idle::gaps(&self.trace, self.clock(), self.frame_time());
        gaps.retain(|gap| self.holds(gap.next_event));
        gaps
    }

    /// Costliest first, and last any time of no known event. A narrowed session has its own pass.
    pub fn pass_times(&self) -> Vec<PassTime<'_>> {
        let frame = self.frame_time();
        let measure = |pass| {
            let pass: &Pass = pass;
            let mut shaders = BTreeMap::<_, f64>::new();
            for launched in pass.events.iter().flat_map(|&event| frame.of_event(Some(event))) {
                *shaders.entry(launched.shader).or_default() += launched.cycles;
            }
            let cycles = shaders.values().fold(0.0, |sum, cycles| sum + cycles);
            let costliest = shaders.into_iter().rev().max_by(|a, b| a.1.total_cmp(&b.1));
            PassTime { pass: Some(pass), cycles, costliest }
        };
        let passes = self.pass().map_or(&self.passes().all[..], std::slice::from_ref);
        let mut times: Vec<_> = passes.iter().map(measure).collect();
        times.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        let cycles = frame.event_cycles(None);
        times.extend((cycles > 0.0 && self.holds(None)).then_some(PassTime {
            pass: None,
            cycles,
            costliest: None,
        }));
        times
    }

    /// What [`Figures::new`] gives, with frame time if `metrics` has it. `scope` holds the waves.
    pub fn figures(&self, waves: &[u32], metrics: &[Metric], scope: Scope) -> Figures {
        let figures = Figures::new(&self.program, &self.trace, waves, metrics);
        if !metrics.contains(&Metric::Frame) {
            return figures;
        }
        figures.with_frame_time(&self.program, &self.line_times(waves, 0..usize::MAX, scope))
    }

    /// The lines of `waves`, ranked. `scope` holds the waves.
    pub fn hot_lines(&self, waves: &[u32], wanted: Wanted, scope: Scope) -> Vec<HotLine> {
        if wanted.needs_frame_time() {
            // Now, so that no thread that works for rayon waits for it.
            self.frame_time();
        }
        let times = |waves: &[u32]| self.line_times(waves, 0..usize::MAX, scope);
        hot::rank((&self.program, &self.trace), (waves, self.breakdown()), wanted, times)
    }

    /// The traced waves that started in a shader.
    fn waves_in(&self, key: ShaderKey, scope: Scope) -> Vec<u32> {
        let all = self.breakdown().shaders.get(&key).into_iter().flat_map(|totals| &totals.waves);
        let in_scope = |&wave: &u32| scope.holds(self.trace.waves[wave as usize].event);
        all.copied().filter(in_scope).collect()
    }
}
