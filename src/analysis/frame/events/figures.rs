//! The duration, work and wave counts of each event, and their sums for labels and passes.

use std::collections::BTreeMap;

use rgp_decoder::trace::{Event, LabelId, Stream, Trace, Verdict};

use crate::analysis::frame::clock::{Clock, Span};
use crate::analysis::frame::occupancy::Ending;
use crate::analysis::frame::passes::Passes;

/// The figures of an event, or of all the events under a label.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Figures {
    /// From its first wave's start to its last one's end. For a barrier or a submission, from its
    /// begin to its end. `None` if the trace ties no wave to it.
    pub span: Option<Span>,
    /// The cycles in which any of its waves ran.
    pub work: Option<u64>,
    /// Some of its waves are missing from `span` and `work`, or never end: both are lower bounds.
    pub at_least: bool,
    pub waves_traced: u64,
    /// On all SIMDs.
    pub waves_launched: Option<u64>,
    /// The summed latency of its traced waves that enter statistics.
    pub latency: u64,
    /// Waves may have gone to the wrong one of these events, and not all of them are counted here.
    /// The counts, the latency and the end of `span` are then only the likeliest.
    pub mixed_with: Option<EventRange>,
}

/// The numbers of a first and a last event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct EventRange(pub u32, pub u32);

impl EventRange {
    /// The events whose waves may be mixed with this one's.
    pub fn mixed_with(event: &Event) -> Option<Self> {
        event.mixed_with.as_ref().map(|range| Self(*range.start(), *range.end()))
    }
}

impl std::fmt::Display for EventRange {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}..{}", self.0, self.1)
    }
}

impl Figures {
    pub fn duration(&self) -> Option<u64> {
        self.span.map(Span::cycles)
    }
}

/// Figures, with the disjoint spans in which waves ran.
#[derive(Clone, Default)]
struct Work {
    figures: Figures,
    busy: Vec<Span>,
}

impl Work {
    fn measure(&mut self) {
        self.busy = Span::union(std::mem::take(&mut self.busy));
        self.figures.span = self.busy.iter().copied().reduce(Span::join);
        self.figures.work = self.figures.span.map(|_| self.busy.iter().map(|s| s.cycles()).sum());
    }

    /// Moves `part`'s spans here, and adds its counts.
    fn absorb(&mut self, mut part: Self) {
        let (total, figures) = (&mut self.figures, part.figures);
        total.at_least |= figures.at_least;
        total.waves_traced += figures.waves_traced;
        total.latency += figures.latency;
        total.waves_launched = total.waves_launched.zip(figures.waves_launched).map(|(a, b)| a + b);
        self.busy.append(&mut part.busy);
    }
}

pub(super) struct Measured {
    pub events: Vec<Figures>,
    pub labels: Vec<Figures>,
    /// Of each [`Passes::unlabelled_group`].
    pub groups: BTreeMap<usize, Figures>,
}

pub(super) fn measure(trace: &Trace, clock: &Clock, passes: &Passes) -> Measured {
    let mut events: Vec<_> = trace.events.iter().map(unmeasured).collect();
    let runs = trace.streams.iter().zip(0..).flat_map(|(stream, index)| runs(stream, index, clock));
    for (number, span, finished) in runs {
        let Some(event) = events.get_mut(number as usize) else { continue };
        event.busy.push(span);
        event.figures.at_least |= !finished;
    }
    for wave in &trace.waves {
        let Some(event) = wave.event.and_then(|n| events.get_mut(n as usize)) else { continue };
        event.figures.waves_traced += 1;
        if let Some(first) = trace.records(wave).offsets().first()
            && wave.verdict.enters_statistics()
        {
            event.figures.latency += wave.lifetime().unwrap_or(0).saturating_sub((*first).into());
        }
        // Where launches are tied to no event, the traced waves are all that is known.
        if event.figures.waves_launched.is_none() && wave.event_is_certain {
            let time = |cycle| clock.time(wave.stream, cycle);
            let end = wave.end.filter(|_| wave.verdict != Verdict::Lost).unwrap_or(wave.start);
            event.busy.push(Span { start: time(wave.start), end: time(end) });
        }
    }

    let nothing = Figures { waves_launched: Some(0), ..Figures::default() };
    let nothing = Work { figures: nothing, busy: Vec::new() };
    let mut groups = BTreeMap::new();
    for (number, work) in (0..).zip(&events) {
        if let Some(group) = passes.unlabelled_group(number) {
            groups.entry(group).or_insert_with(|| nothing.clone()).absorb(work.clone());
        }
    }
    let mut labels = vec![nothing; trace.labels.len()];
    let finish = |mut work: Work, parent: Option<LabelId>, labels: &mut [Work]| {
        work.measure();
        let figures = work.figures;
        if let Some(parent) = parent {
            labels[parent.index()].absorb(work);
        }
        figures
    };
    let events = events.into_iter().zip(&trace.events);
    let events = events.map(|(work, event)| finish(work, event.label, &mut labels)).collect();
    let mut totals = Vec::new();
    while let Some(work) = labels.pop() {
        totals.push(finish(work, trace.labels[labels.len()].parent, &mut labels));
    }
    totals.reverse();
    mark_labels_that_split_mixed_events(trace, &mut totals);
    let groups = groups.into_iter().map(|(group, work)| (group, finish(work, None, &mut [])));
    Measured { events, labels: totals, groups: groups.collect() }
}

/// A label around all the events that may be mixed has sure figures. One around only some has not.
fn mark_labels_that_split_mixed_events(trace: &Trace, labels: &mut [Figures]) {
    let around = |event: &Event| -> Vec<LabelId> {
        std::iter::successors(event.label, |label| trace.labels[label.index()].parent).collect()
    };
    for event in &trace.events {
        let Some(range) = EventRange::mixed_with(event) else { continue };
        let (own, of_first) = (around(event), around(&trace.events[range.0 as usize]));
        let shared =
            own.iter().rev().zip(of_first.iter().rev()).take_while(|(a, b)| a == b).count();
        for label in own[..own.len() - shared].iter().chain(&of_first[..of_first.len() - shared]) {
            let mixed_with = &mut labels[label.index()].mixed_with;
            let so_far = mixed_with.unwrap_or(range);
            *mixed_with = Some(EventRange(so_far.0.min(range.0), so_far.1.max(range.1)));
        }
    }
}

/// The figures that an event brings with it, before its waves are looked at.
fn unmeasured(event: &Event) -> Work {
    // An unknown count does not matter in a stage that the event does not use. Which stages it
    // uses is known only if its code is recorded.
    let has_code = event.shaders.iter().any(Option::is_some);
    let stages = event.waves_launched.iter().zip(&event.shaders);
    let used = stages.filter(|(count, shader)| count.is_some() || shader.is_some() || !has_code);
    let waves_launched: Option<u64> = used.map(|(count, _)| count.map(u64::from)).sum();
    let figures = Figures {
        waves_launched,
        at_least: waves_launched.is_none(),
        mixed_with: EventRange::mixed_with(event),
        ..Figures::default()
    };
    Work { figures, busy: Vec::new() }
}

/// Each run of overlapping waves of one event: the event, the span, and whether all of them end.
fn runs(stream: &Stream, index: u32, clock: &Clock) -> Vec<(u32, Span, bool)> {
    let mut runs: Vec<(u32, u64, u64, bool)> = Vec::new();
    // Few events are in flight at once, so the latest run of each is found by a small cache.
    let mut latest = [usize::MAX; 256];
    for launch in stream.launches() {
        let Some(event) = launch.event() else { continue };
        let (end, finished) = match Ending::of(stream, launch) {
            Ending::Ended(end) => (end, true),
            Ending::CutOff(end) => (end, false),
            Ending::Lost(_) => (launch.start(), false),
        };
        let latest = &mut latest[event as usize % 256];
        match runs.get_mut(*latest) {
            Some(run) if run.0 == event && launch.start() <= run.2 => {
                (run.2, run.3) = (run.2.max(end), run.3 && finished);
            }
            _ => {
                *latest = runs.len();
                runs.push((event, launch.start(), end, finished));
            }
        }
    }
    let span = |start, end| Span { start: clock.time(index, start), end: clock.time(index, end) };
    runs.into_iter()
        .map(|(event, start, end, finished)| (event, span(start, end), finished))
        .collect()
}
