//! One row for each draw and dispatch, and on request for each label, barrier and queue event.

use rgp_decoder::trace::{Barrier, Event, LabelId, Trace};

use super::table::{Cell, Column, Table};
use crate::analysis::frame::events::{Item, Node, has_unusual_draw_counts, label_path};
use crate::session::Session;

/// The columns of the text format, unless the user names others. Two of them appear only in a
/// capture where they say something.
pub fn brief(trace: &Trace) -> String {
    let draws = if has_unusual_draw_counts(trace) { "draws," } else { "" };
    let is_mixed = trace.events.iter().any(|event| event.mixed_with.is_some());
    let mixed = if is_mixed { "mixed_with," } else { "" };
    format!("event,kind,name,{draws}start,duration,work,waves,waves_launched,{mixed}shaders,label")
}

/// A node, with what it stands for looked up.
pub struct Row<'a> {
    session: &'a Session,
    pub node: &'a Node,
    pub kind: &'static str,
    pub name: &'a str,
    pub number: Option<usize>,
    pub label: Option<LabelId>,
    queue: Option<String>,
    event: Option<&'a Event>,
    barrier: Option<&'a Barrier>,
}

impl<'a> Row<'a> {
    pub fn new(session: &'a Session, node: &'a Node) -> Self {
        let trace = &session.trace;
        let named = |kind, name, label, queue| Self {
            session,
            node,
            kind,
            name,
            number: None,
            label,
            queue,
            event: None,
            barrier: None,
        };
        match node.item {
            Item::Event(number) => {
                let event = &trace.events[number];
                let kind = if event.is_dispatch { "dispatch" } else { "draw" };
                let name = event.object_name.as_ref().unwrap_or(&event.call);
                let row = named(kind, name, event.label, Some(event.queue.to_string()));
                Self { number: Some(number), event: Some(event), ..row }
            }
            Item::Barrier(index) => {
                let barrier = &trace.barriers[index];
                let name = barrier.reason.as_deref().unwrap_or("barrier");
                let row = named("barrier", name, barrier.label, Some(barrier.queue.to_string()));
                Self { barrier: Some(barrier), ..row }
            }
            Item::Label(index) => {
                named("label", &trace.labels[index].text, trace.labels[index].parent, None)
            }
            Item::QueueEvent(index) => {
                let capture = session.capture.as_ref().expect("queue events come from a capture");
                let event = &capture.queue_events[index];
                let queue = event.queue.map(|queue| capture.queues[queue].kind.name().to_owned());
                named("queue", event.kind.name(), None, queue)
            }
        }
    }

    /// Barriers and queue events have no waves, which is not the same as none traced.
    fn of_waves(&self, figure: impl Into<Cell>) -> Cell {
        let has_waves = matches!(self.node.item, Item::Event(_) | Item::Label(_));
        has_waves.then_some(figure).into()
    }

    fn barrier_list(&self, list: fn(&Barrier) -> Option<&Vec<&'static str>>) -> Cell {
        let text = |list: &Vec<_>| if list.is_empty() { "none".into() } else { list.join("; ") };
        self.barrier.and_then(list).map(text).into()
    }
}

pub fn table(session: &Session, all: bool) -> Table {
    let columns: &[Column<Row>] = &[
        ("event", |r| r.number.into()),
        ("kind", |r| r.kind.into()),
        ("name", |r| r.name.into()),
        ("label", |r| r.label.map(|_| label_path(&r.session.trace, r.label)).into()),
        ("queue", |r| r.queue.as_deref().into()),
        ("command_buffer", |r| r.event.and_then(|event| event.command_buffer).into()),
        ("pipeline_hash", |r| r.event.and_then(|event| event.pipeline_hash).map(Cell::hash).into()),
        ("shaders", |r| {
            let shaders = r.event.iter().flat_map(|event| event.shaders.iter().flatten());
            Cell::list(shaders.map(|&id| &r.session.program.function(id).name), " ")
        }),
        ("issued", |r| r.node.issued.into()),
        ("start", |r| r.node.figures.span.map(|span| span.start).into()),
        ("duration", |r| r.node.figures.duration().into()),
        ("work", |r| r.node.figures.work.into()),
        ("at_least", |r| r.node.figures.span.map(|_| r.node.figures.at_least).into()),
        ("waves", |r| r.of_waves(r.node.figures.waves_traced)),
        ("waves_launched", |r| r.of_waves(r.node.figures.waves_launched)),
        ("latency", |r| Some(r.node.figures.latency).filter(|&latency| latency > 0).into()),
        ("dimensions", |r| {
            let dimensions = r.event.and_then(|event| event.dimensions);
            dimensions.map(|[x, y, z]| format!("{x}x{y}x{z}")).into()
        }),
        ("vertices", |r| r.event.and_then(|event| event.draw_size).map(|size| size[0]).into()),
        ("instances", |r| r.event.and_then(|event| event.draw_size).map(|size| size[1]).into()),
        ("origin", |r| {
            let by_driver = r.barrier.and_then(|barrier| barrier.by_driver);
            by_driver.map(|by_driver| if by_driver { "driver" } else { "application" }).into()
        }),
        ("waits", |r| r.barrier_list(|barrier| barrier.waits.as_ref())),
        ("flushes", |r| r.barrier_list(|barrier| barrier.flushes.as_ref())),
        ("invalidations", |r| r.barrier_list(|barrier| barrier.invalidations.as_ref())),
        ("layout_transitions", |r| r.barrier_list(|barrier| Some(&barrier.layout_transitions))),
        ("draws", |r| r.event.and_then(|event| event.draws).into()),
        ("mixed_with", |r| r.node.figures.mixed_with.map(|range| range.to_string()).into()),
    ];
    let events = session.events();
    let nodes: Vec<_> = if all { events.nodes.iter().collect() } else { events.events().collect() };
    Table::from_rows(columns, nodes.into_iter().map(|node| Row::new(session, node)))
}
