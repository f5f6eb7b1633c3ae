//! The frame's draws, dispatches, barriers and submissions, under their labels and on the frame clock.

mod figures;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use rgp_decoder::container::{Capture, QueueEvent};
use rgp_decoder::trace::{Event, LabelId, Trace, Wave};

use super::clock::{Clock, Span};
use super::idle::{self, Gap, Reason};
use super::passes::Passes;
use super::time::FrameTime;
pub use figures::{EventRange, Figures};
use figures::{Measured, measure};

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

/// Whether any event is other than one draw or one dispatch, so that their counts are worth showing.
pub fn has_unusual_draw_counts(trace: &Trace) -> bool {
    trace.events.iter().any(|event| event.draws.is_some_and(|draws| draws != 1))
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
