//! The frame's draws, dispatches, barriers and submissions, under their labels and on the frame clock.

use std::collections::BTreeMap;

use rgp_decoder::container::{Capture, QueueEvent};
use rgp_decoder::trace::{Event, LabelId, Stream, Trace, Verdict, Wave};

use super::clock::{Clock, Span};
use super::idle::{self, Gap, Reason};
use super::occupancy::Ending;
use super::passes::Passes;
use super::time::FrameTime;

/// What a node stands for, as an index into the list of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Item {
    Label(usize),
    Barrier(usize),
    Event(usize),
    QueueEvent(usize),
    /// A pass of several events that no label groups. Reports leave these out.
    Pass(usize),
}

impl Item {
    /// The number of a draw or a dispatch.
    pub fn number(self) -> Option<usize> {
        if let Self::Event(number) = self { Some(number) } else { None }
    }

    /// Barriers and queue events have no waves, which is not the same as none traced.
    pub fn has_waves(self) -> bool {
        matches!(self, Self::Event(_) | Self::Label(_) | Self::Pass(_))
    }

    /// The innermost label around it.
    pub fn label(self, trace: &Trace) -> Option<LabelId> {
        match self {
            Self::Label(index) => trace.labels[index].parent,
            Self::Barrier(index) => trace.barriers[index].label,
            Self::Event(index) => trace.events[index].label,
            Self::QueueEvent(_) | Self::Pass(_) => None,
        }
    }

    /// The name of its queue.
    pub fn queue(self, trace: &Trace, capture: Option<&Capture>) -> Option<String> {
        match self {
            Self::Label(_) | Self::Pass(_) => None,
            Self::Barrier(index) => Some(trace.barriers[index].queue.to_string()),
            Self::Event(index) => Some(trace.events[index].queue.to_string()),
            Self::QueueEvent(index) => {
                Some(capture?.queues.get(queue_event(capture, index).queue?)?.kind.name().into())
            }
        }
    }
}

/// What an [`Item::QueueEvent`] stands for.
pub fn queue_event(capture: Option<&Capture>, index: usize) -> &QueueEvent {
    &capture.expect("queue events come from a capture").queue_events[index]
}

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

#[derive(Clone, Debug)]
pub struct Node {
    pub item: Item,
    /// Index into [`Events::nodes`].
    pub parent: Option<usize>,
    pub depth: u32,
    /// The nodes after this one and before `end` are its descendants.
    pub end: usize,
    /// When the command processor reached it.
    pub issued: Option<i64>,
    pub figures: Figures,
    /// The frame time of its waves, in cycles. For a barrier, the idle time that falls in it.
    pub frame: Option<f64>,
}

#[derive(Clone, Debug, Default)]
pub struct Events {
    /// In the order of the frame, each label before what it encloses.
    pub nodes: Vec<Node>,
    /// Each event's index in `nodes`.
    positions: Vec<usize>,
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

impl Events {
    pub fn new(
        (trace, capture): (&Trace, Option<&Capture>),
        clock: &Clock,
        passes: &Passes,
        frame: &FrameTime,
    ) -> Self {
        let Measured { events, labels, groups } = measure(trace, clock, passes);
        let node = |item, issued, figures| Node {
            item,
            parent: None,
            depth: 0,
            end: 0,
            issued,
            figures,
            frame: None,
        };
        // The children of each node, with the number of the first event that is not before them.
        let mut children: BTreeMap<Option<Item>, Vec<(usize, Node)>> = BTreeMap::new();
        let mut add = |parent, next_event, node| {
            children.entry(parent).or_default().push((next_event, node));
        };
        let under = |label: Option<LabelId>| label.map(|label| Item::Label(label.index()));
        let issued = |event: &Event| event.issued.map(|moment| clock.time_of(moment));
        for (index, (label, figures)) in trace.labels.iter().zip(labels).enumerate() {
            let node = node(Item::Label(index), Some(clock.time_of(label.begin)), figures);
            add(under(label.parent), label.next_event as usize, node);
        }
        for (index, barrier) in trace.barriers.iter().enumerate() {
            let start = clock.time_of(barrier.begin);
            let span = barrier.end.map(|end| Span { start, end: clock.time_of(end) });
            let node =
                node(Item::Barrier(index), Some(start), Figures { span, ..Figures::default() });
            add(under(barrier.label), barrier.next_event as usize, node);
        }
        for (&index, &figures) in &groups {
            let number = passes.all[index].events[0] as usize;
            let first = &trace.events[number];
            add(under(first.label), number, node(Item::Pass(index), issued(first), figures));
        }
        for (index, (event, figures)) in trace.events.iter().zip(events).enumerate() {
            let parent =
                passes.unlabelled_group(index as u32).map(Item::Pass).or(under(event.label));
            add(parent, index, node(Item::Event(index), issued(event), figures));
        }
        for siblings in children.values_mut() {
            let holds_event = |node: &Node| matches!(node.item, Item::Event(_) | Item::Pass(_));
            siblings.sort_by_key(|(next, node)| (*next, holds_event(node), node.issued));
        }

        let mut take =
            |parent| children.remove(&parent).into_iter().flatten().map(|(_, node)| node);
        let queued = capture.iter().flat_map(|capture| &capture.queue_events).enumerate();
        let queued = queued.map(|(index, event)| {
            let (issued, span) = queue_times(event, clock);
            node(Item::QueueEvent(index), issued, Figures { span, ..Figures::default() })
        });
        let mut pending = interleave(queued, take(None));
        pending.reverse();
        let mut tree = Self { nodes: Vec::new(), positions: vec![0; trace.events.len()] };
        while let Some(node) = pending.pop() {
            let (index, depth) = (tree.nodes.len(), node.depth + 1);
            match node.item {
                Item::Event(event) => tree.positions[event] = index,
                Item::Label(_) | Item::Pass(_) => {
                    pending.extend(take(Some(node.item)).rev().map(|child| Node {
                        parent: Some(index),
                        depth,
                        ..child
                    }))
                }
                _ => {}
            }
            tree.nodes.push(Node { end: index + 1, ..node });
        }
        for index in (0..tree.nodes.len()).rev() {
            if let Node { parent: Some(parent), end, .. } = tree.nodes[index] {
                tree.nodes[parent].end = tree.nodes[parent].end.max(end);
            }
        }
        if frame.cycles().is_some() {
            tree.add_frame_time(frame, &idle::gaps(trace, clock, frame));
        }
        tree
    }

    fn add_frame_time(&mut self, frame: &FrameTime, gaps: &[Gap]) {
        let mut idle = BTreeMap::<Reason, u64>::new();
        gaps.iter().for_each(|gap| *idle.entry(gap.reason).or_default() += gap.cycles);
        for index in (0..self.nodes.len()).rev() {
            let node = &mut self.nodes[index];
            node.frame = match node.item {
                Item::Event(event) => Some(frame.event_cycles(Some(event as u32)))
                    .filter(|&cycles| cycles > 0.0 || node.figures.waves_launched.is_some()),
                Item::Barrier(barrier) => idle.get(&Reason::Barrier(barrier)).map(|&it| it as f64),
                _ => node.frame,
            };
            if let (Some(parent), Some(cycles), true) =
                (node.parent, node.frame, node.item.has_waves())
            {
                *self.nodes[parent].frame.get_or_insert(0.0) += cycles;
            }
        }
    }

    /// The numbers of the events in a node and below it, in rising order.
    pub fn numbers_in(&self, index: usize) -> Vec<u32> {
        let inside = self.nodes[index..self.nodes[index].end].iter();
        let mut numbers: Vec<_> = inside.filter_map(|it| Some(it.item.number()? as u32)).collect();
        numbers.sort_unstable();
        numbers
    }

    /// An event's index in [`Self::nodes`].
    pub fn position(&self, event: u32) -> Option<usize> {
        self.positions.get(event as usize).copied()
    }

    /// The draws and dispatches, by number.
    pub fn events(&self) -> impl Iterator<Item = &Node> {
        self.positions.iter().map(|&position| &self.nodes[position])
    }
}

/// The labels around `label` and its own text, such as `Frame / Lighting`.
pub fn label_path(trace: &Trace, label: Option<LabelId>) -> String {
    let path = label.into_iter().flat_map(|label| trace.label_path(label));
    path.map(|label| label.text.as_str()).collect::<Vec<_>>().join(" / ")
}

/// The name of an event's kernel, or else the innermost debug label around it.
pub fn label_of_event(trace: &Trace, number: u32) -> Option<&str> {
    let event = trace.events.get(number as usize)?;
    let label = event.label.map(|label| trace.labels[label.index()].text.as_str());
    event.object_name.as_deref().or(label).filter(|text| !text.is_empty())
}

/// That of its own event. Its shader may have cost most under another.
pub fn label_of_wave<'a>(trace: &'a Trace, wave: &Wave) -> Option<&'a str> {
    label_of_event(trace, wave.event?)
}

/// The event in which some waves lived longest in all. Of several, the first.
pub fn costliest_event(trace: &Trace, waves: &[u32]) -> Option<u32> {
    let mut cycles = BTreeMap::<u32, u64>::new();
    for wave in waves.iter().map(|&number| &trace.waves[number as usize]) {
        if let Some(event) = wave.event {
            *cycles.entry(event).or_default() += wave.lifetime().unwrap_or(0);
        }
    }
    cycles.into_iter().rev().max_by_key(|&(_, cycles)| cycles).map(|(event, _)| event)
}

struct Measured {
    events: Vec<Figures>,
    labels: Vec<Figures>,
    /// Of each [`Passes::unlabelled_group`].
    groups: BTreeMap<usize, Figures>,
}

fn measure(trace: &Trace, clock: &Clock, passes: &Passes) -> Measured {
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

/// Whether any event is other than one draw or one dispatch, so that their counts are worth showing.
pub fn has_unusual_draw_counts(trace: &Trace) -> bool {
    trace.events.iter().any(|event| event.draws.is_some_and(|draws| draws != 1))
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

fn queue_times(event: &QueueEvent, clock: &Clock) -> (Option<i64>, Option<Span>) {
    let [start, end] = [event.gpu_start, event.gpu_end].map(|at| clock.time_of_timestamp(at?));
    (
        start,
        start.zip(end).filter(|(start, end)| start <= end).map(|(start, end)| Span { start, end }),
    )
}

/// Puts each queue event before the first node that was issued after it. Both keep their order.
fn interleave(queued: impl Iterator<Item = Node>, roots: impl Iterator<Item = Node>) -> Vec<Node> {
    let (mut queued, mut merged) = (queued.peekable(), Vec::new());
    for root in roots {
        merged.extend(std::iter::from_fn(|| queued.next_if(|event| event.issued <= root.issued)));
        merged.push(root);
    }
    merged.extend(queued);
    merged
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;
    use crate::session::Session;

    #[test]
    fn duration_and_work_equal_a_count_cycle_by_cycle() {
        let session = Session::demo();
        let mut busy = vec![std::collections::BTreeSet::new(); session.trace.events.len()];
        for (stream, index) in session.trace.streams.iter().zip(0..) {
            let time = |cycle| session.clock().time(index, cycle);
            for launch in stream.launches() {
                let cycles = &mut busy[launch.event().unwrap() as usize];
                cycles.insert((time(launch.start()), time(launch.end().unwrap())));
            }
        }
        assert_eq!(busy.len(), 31);
        for (node, waves) in session.events().events().zip(busy) {
            let mut running = vec![false; session.clock().frame().end as usize];
            waves
                .into_iter()
                .for_each(|(start, end)| running[start as usize..end as usize].fill(true));
            let (first, last) =
                (running.iter().position(|&is| is), running.iter().rposition(|&is| is));
            let work = running.iter().filter(|&&is| is).count() as u64;
            assert_eq!(
                node.figures.duration(),
                first.zip(last).map(|(first, last)| (last + 1 - first) as u64)
            );
            assert_eq!(node.figures.work.unwrap_or(0), work);
        }
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn lost_data_never_lengthens_an_event() {
        let (whole, lossy) = (Session::demo(), Session::corpus("modelled/scene-gfx1100-lossy"));
        for (number, (whole, lossy)) in
            whole.events().events().zip(lossy.events().events()).enumerate()
        {
            let [whole, lossy] = [whole, lossy].map(|node| node.figures);
            let excess = lossy.duration().unwrap() as i64 - whole.duration().unwrap() as i64;
            // Each engine's offset is rounded to a cycle.
            assert!(excess <= 2 && (lossy.at_least || excess >= -2), "event {number}: {excess}");
        }
    }

    #[test]
    #[ignore = "needs the corpus"]
    fn on_a_real_clock_no_event_is_shorter_than_one_of_its_waves() {
        for name in
            ["radv/four-wave", "radv/branch-cost", "radv/data-deps", "tinygrad/gfx1100-joined"]
        {
            let session = Session::corpus(name);
            for wave in &session.trace.waves {
                let event = session.events().events().nth(wave.event.unwrap() as usize).unwrap();
                assert!(
                    event.figures.duration() >= wave.lifetime(),
                    "{name}: {event:?}, {:?}",
                    wave.lifetime()
                );
            }
        }
    }

    fn figures(script: &str) -> Figures {
        let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
        let session = Session::from_bytes(scenario.script(script).bytes().to_vec());
        session.events().events().next().unwrap().figures
    }

    #[test]
    fn work_leaves_out_the_pause_between_two_waves() {
        let figures =
            figures("launch a; start queue; valu; +9 end; +100 start queue untraced; +20 end");
        assert_eq!(
            (figures.duration(), figures.work, figures.at_least),
            (Some(130), Some(30), false)
        );
        assert_eq!((figures.waves_traced, figures.waves_launched), (1, Some(2)));
    }

    #[test]
    fn a_wave_whose_end_was_lost_does_not_take_the_next_one_in_its_slot() {
        let script = "launch a; start queue; valu; mute; end; lose; +900 launch a; run queue valu";
        assert_eq!((figures(script).at_least, figures(script).duration()), (true, Some(0)));
    }

    #[test]
    fn a_label_encloses_its_events_and_sums_their_waves() {
        let session = Session::demo();
        let (trace, nodes) = (&session.trace, &session.events().nodes);
        let numbers = nodes.iter().filter_map(|node| node.item.number());
        assert!(numbers.eq(0..31));
        assert!(!trace.labels.is_empty());
        for (index, node) in nodes.iter().enumerate() {
            let Item::Label(label) = node.item else { continue };
            let is_inside = |event: &Event| {
                std::iter::successors(event.label, |id| trace.labels[id.index()].parent)
                    .any(|id| id.index() == label)
            };
            let inside =
                nodes[index..node.end].iter().filter(|node| matches!(node.item, Item::Event(_)));
            assert_eq!(
                inside.clone().count(),
                trace.events.iter().filter(|event| is_inside(event)).count()
            );
            assert_eq!(
                node.figures.waves_traced,
                inside.clone().map(|node| node.figures.waves_traced).sum::<u64>()
            );
            assert_eq!(
                node.figures.span,
                inside.filter_map(|node| node.figures.span).reduce(Span::join)
            );
        }
    }
}
