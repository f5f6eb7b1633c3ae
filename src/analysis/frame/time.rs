//! Frame time: each cycle of the frame counted once, and given to events and shaders.
//!
//! The frame runs from the first wave's start to the last one's end. A cycle is shared equally among
//! the waves in flight on all SIMDs, traced or not. One with no wave in flight is idle.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgp_decoder::HwStage;
use rgp_decoder::trace::Trace;

use super::capacity::Capacity;
use super::clock::{Clock, Span};
use super::occupancy::Ending;
use super::sweep::{self, Life};
use crate::analysis::waves::shaders::ShaderKey;

/// Each hardware stage, and one for waves whose stage is unknown.
const STAGES: usize = HwStage::ALL.len() + 1;

/// The waves that one event launched in one stage.
#[derive(Clone, Debug, PartialEq)]
pub struct Launched {
    /// `None` for waves that the trace ties to no event.
    pub event: Option<u32>,
    pub stage: Option<HwStage>,
    /// [`ShaderKey::UNATTRIBUTED`] if the trace does not tell.
    pub shader: ShaderKey,
    /// Their frame time.
    pub cycles: f64,
    pub waves: u64,
    /// Their summed lifetimes.
    pub wave_cycles: u64,
    /// From the first one's start to the last one's end.
    pub span: Span,
    pub last_start: i64,
    /// The trace has all of the event's launches in this stage, and the end of each.
    pub is_complete: bool,
}

impl Launched {
    /// The mean number of waves on the whole GPU, of any event, while these ran.
    pub fn waves_in_flight(&self) -> f64 {
        self.wave_cycles as f64 / self.cycles.max(1.0)
    }

    /// Whether they were too few to give each SIMD a wave, and other work did not make up for it.
    pub fn underfills(&self, capacity: Capacity) -> bool {
        self.is_complete
            && self.waves < capacity.simds.into()
            && self.waves_in_flight() < capacity.simds.into()
    }
}

#[derive(Clone, Debug, Default)]
pub struct FrameTime {
    pub span: Span,
    pub capacity: Capacity,
    /// In order of event, with those of no event first.
    pub launched: Vec<Launched>,
    /// The stretches with no wave in flight, in order.
    pub idle: Vec<Span>,
    /// The stretches with waves in flight, but too few for half of the SIMDs, in order.
    pub sparse: Vec<Span>,
}

impl FrameTime {
    pub fn new(trace: &Trace, clock: &Clock, capacity: Capacity) -> Self {
        let groups = (trace.events.len() + 1) * STAGES;
        let counts: Vec<_> = (0..groups).map(|_| std::cell::Cell::new(Counts::NONE)).collect();
        let counts = &counts[..];
        let streams = trace.streams.iter().zip(0..).map(|(stream, index)| {
            stream.launches().map(move |launch| {
                let ending = Ending::of(stream, launch);
                let [start, end] = [launch.start(), ending.last_seen()];
                let span = Span { start: clock.time(index, start), end: clock.time(index, end) };
                let group = group(trace, launch.event(), launch.stage());
                counts[group]
                    .update(|counts| counts.with(span, matches!(ending, Ending::Ended(_))));
                Life { span, group: group as u32 }
            })
        });
        let shared = sweep::share(streams.collect(), groups, capacity.simds / 2);

        let traced = traced_shaders(trace);
        let used = counts.iter().map(std::cell::Cell::get).enumerate();
        let launched = used.filter(|(_, counts)| counts.waves > 0).map(|(group, counts)| {
            let event = (group / STAGES).checked_sub(1);
            let stage = HwStage::ALL.get(group % STAGES).copied();
            let recorded = event.zip(stage).and_then(|(event, stage)| {
                trace.events[event].shaders[stage as usize].map(ShaderKey::Code)
            });
            let shader = traced.get(&group).copied().filter(|_| event.is_some()).or(recorded);
            let Counts { waves, wave_cycles, span, last_start, all_ended } = counts;
            let is_counted = |(event, stage): (usize, HwStage)| {
                trace.events[event].waves_launched[stage as usize].is_some()
            };
            Launched {
                event: event.map(|event| event as u32),
                stage,
                shader: shader.unwrap_or(ShaderKey::UNATTRIBUTED),
                // Rounding can leave a trace of time where there is none.
                cycles: if wave_cycles > 0 { shared.cycles[group].max(0.0) } else { 0.0 },
                waves,
                wave_cycles,
                span,
                last_start,
                is_complete: all_ended && event.zip(stage).is_some_and(is_counted),
            }
        });
        let launched = launched.collect();
        Self { span: shared.span, capacity, launched, idle: shared.idle, sparse: shared.sparse }
    }

    /// The frame's length. `None` if the trace has no waves.
    pub fn cycles(&self) -> Option<u64> {
        Some(self.span.cycles()).filter(|&cycles| cycles > 0)
    }

    pub fn idle_cycles(&self) -> u64 {
        self.idle.iter().map(|span| span.cycles()).sum()
    }

    /// The part of the frame that `cycles` are, from 0 to 1. `None` if the trace has no waves.
    pub fn share(&self, cycles: f64) -> Option<f64> {
        self.cycles().map(|frame| cycles / frame as f64)
    }

    /// What an event launched, or with `None` the waves of no known event.
    pub fn of_event(&self, event: Option<u32>) -> &[Launched] {
        let later = &self.launched[self.launched.partition_point(|it| it.event < event)..];
        &later[..later.partition_point(|it| it.event == event)]
    }

    /// The frame time of [`Self::of_event`].
    pub fn event_cycles(&self, event: Option<u32>) -> f64 {
        total(self.of_event(event))
    }

    /// From an event's first start to its last end. `None` if it launched no wave.
    pub fn event_span(&self, event: u32) -> Option<Span> {
        self.of_event(Some(event)).iter().map(|it| it.span).reduce(Span::join)
    }

    /// Whether waves of no known event may be of a shader in this stage. Its frame time is then a
    /// lower bound.
    pub fn is_incomplete(&self, stage: Option<HwStage>) -> bool {
        let may_match = |it: &Launched| stage.is_none() || it.stage.is_none() || it.stage == stage;
        self.of_event(None).iter().any(|it| it.cycles > 0.0 && may_match(it))
    }
}

/// The summed frame time.
pub fn total<'a>(launched: impl IntoIterator<Item = &'a Launched>) -> f64 {
    // An empty `sum` is -0.0, which would be printed so.
    launched.into_iter().fold(0.0, |sum, it| sum + it.cycles)
}

fn group(trace: &Trace, event: Option<u32>, stage: Option<HwStage>) -> usize {
    let event = event.map(|event| event as usize + 1).filter(|&row| row <= trace.events.len());
    event.unwrap_or(0) * STAGES + stage.map_or(STAGES - 1, |stage| stage as usize)
}

/// For each group, the shader that most of its traced waves ran. They are checked against the code,
/// so they outrank the registers of the event.
fn traced_shaders(trace: &Trace) -> BTreeMap<usize, ShaderKey> {
    let mut counts = foldhash::HashMap::<_, u32>::default();
    for wave in trace.waves.iter().filter(|wave| wave.event_is_certain) {
        let key = (group(trace, wave.event, wave.stage), ShaderKey::of(wave));
        *counts.entry(key).or_default() += 1;
    }
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|&((_, key), count)| (key.function().is_some(), count, Reverse(key)));
    let mut commonest = BTreeMap::new();
    commonest.extend(counts.into_iter().map(|(entry, _)| entry));
    commonest
}

#[derive(Clone, Copy)]
struct Counts {
    waves: u64,
    wave_cycles: u64,
    span: Span,
    last_start: i64,
    all_ended: bool,
}

impl Counts {
    const NONE: Self = Self {
        waves: 0,
        wave_cycles: 0,
        span: Span { start: i64::MAX, end: i64::MIN },
        last_start: i64::MIN,
        all_ended: true,
    };

    #[inline]
    fn with(self, life: Span, ended: bool) -> Self {
        Self {
            waves: self.waves + 1,
            wave_cycles: self.wave_cycles.saturating_add(life.cycles()),
            span: self.span.join(life),
            last_start: self.last_start.max(life.start),
            all_ended: self.all_ended && ended,
        }
    }
}
