//! Why no wave was in flight: the barrier or the gap that each idle stretch falls in.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use rgp_decoder::trace::Trace;

use super::clock::{Clock, Span};
use super::passes::Passes;
use super::time::FrameTime;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// An index into the trace's barriers.
    Barrier(usize),
    /// A command buffer began, so the GPU may have waited for the CPU or for another queue.
    CommandBuffer,
    /// An event had yet to launch its first wave, and no barrier is recorded before it.
    BetweenEvents,
    /// The events in flight had waves before and after, as between a draw's stages.
    WithinEvents,
    /// The trace lost data or was not recording, so the GPU need not have been idle.
    NotRecorded,
}

/// The idle time with one reason before one event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Gap {
    pub reason: Reason,
    /// The event whose first wave ended it. `None` within events, or if the trace does not tell.
    pub next_event: Option<u32>,
    pub cycles: u64,
}

impl Gap {
    /// Such as `pipeline barrier before Lighting (event 27)`.
    pub fn describe(&self, trace: &Trace, passes: &Passes) -> String {
        let reason = match self.reason {
            Reason::Barrier(index) => match trace.barriers[index].reason.as_deref() {
                Some(reason) if reason.contains("barrier") => reason.into(),
                Some(reason) => format!("{reason} barrier"),
                None => "barrier".into(),
            },
            Reason::CommandBuffer => "new command buffer".into(),
            Reason::BetweenEvents => "gap".into(),
            Reason::WithinEvents => "gaps between the waves of running events".into(),
            Reason::NotRecorded => String::from("not recorded"),
        };
        let Some(event) = self.next_event else { return reason };
        match passes.of_event(event).filter(|pass| pass.is_label) {
            Some(pass) if pass.events[0] == event => {
                format!("{reason} before {} (event {event})", pass.name)
            }
            Some(pass) => format!("{reason} in {}, before event {event}", pass.name),
            None => format!("{reason} before event {event}"),
        }
    }
}

/// Longest first. They add up to the frame's idle time.
pub fn gaps(trace: &Trace, clock: &Clock, frame: &FrameTime) -> Vec<Gap> {
    let spans = (0..trace.events.len() as u32).filter_map(|it| Some((frame.event_span(it)?, it)));
    let starting: BTreeMap<i64, u32> = spans.clone().rev().map(|(at, it)| (at.start, it)).collect();
    let launching: Vec<u32> = spans.map(|(_, event)| event).collect();
    let barriers: BTreeMap<u32, usize> = trace
        .barriers
        .iter()
        .zip(0..)
        .map(|(barrier, index)| (barrier.next_event, index))
        .collect();
    let begins = sorted(trace.command_buffers.iter().map(|it| clock.time_of(it.begin)));
    let breaks = sorted(trace.streams.iter().zip(0..).flat_map(|(stream, index)| {
        let losses = stream.faults.iter().filter(|fault| fault.kind.spoils_running_waves());
        let cycles = losses.map(|fault| fault.cycle).chain((stream.recording > 0).then_some(0));
        cycles.map(move |cycle| clock.time(index, cycle))
    }));

    // A driver marks a barrier where it records it, and waits later, so times do not tie a barrier
    // to a gap. Its place among the events does. Events with no waves are passed over.
    let barrier_before = |event: u32| {
        let earlier = launching[..launching.partition_point(|&it| it < event)].last();
        barriers.range(earlier.map_or(0, |it| it + 1)..=event).next_back().map(|(_, &index)| index)
    };
    let mut sums = BTreeMap::<_, u64>::new();
    for &span in &frame.idle {
        let next_event = starting.get(&span.end).copied();
        let reason = match next_event {
            _ if any_within(&breaks, span) => Reason::NotRecorded,
            _ if any_within(&begins, span) => Reason::CommandBuffer,
            Some(event) => barrier_before(event).map_or(Reason::BetweenEvents, Reason::Barrier),
            None => Reason::WithinEvents,
        };
        *sums.entry((next_event, reason)).or_default() += span.cycles();
    }
    let gaps =
        sums.into_iter().map(|((next_event, reason), cycles)| Gap { reason, next_event, cycles });
    let mut gaps: Vec<_> = gaps.collect();
    gaps.sort_by_key(|gap| Reverse(gap.cycles));
    gaps
}

fn sorted(times: impl Iterator<Item = i64>) -> Vec<i64> {
    let mut times: Vec<_> = times.collect();
    times.sort_unstable();
    times
}

fn any_within(times: &[i64], span: Span) -> bool {
    times
        .get(times.partition_point(|&time| time < span.start))
        .is_some_and(|&time| time <= span.end)
}
