//! One row for each draw and dispatch, and on request for each label, barrier and queue event.

use rgp_decoder::trace::{Barrier, Event, Trace};

use super::columns::Columns;
use super::frame;
use super::table::{Cell, Table};
use crate::analysis::frame::events::{
    Item, Node, has_unusual_draw_counts, label_path, queue_event,
};
use crate::session::Session;

/// The columns of the text format, unless the user names others. Two of them appear only in a
/// capture where they say something.
pub fn brief(trace: &Trace) -> String {
    let draws = if has_unusual_draw_counts(trace) { "draws," } else { "" };
    let is_mixed = trace.events.iter().any(|event| event.mixed_with.is_some());
    let mixed = if is_mixed { "mixed_with," } else { "" };
    format!(
        "event,kind,name,{draws}start,duration,work,frame_percent,waves,waves_launched,{mixed}shaders,label"
    )
}

pub static COLUMNS: Columns<Node> = Columns(&[
    ("event", |_, node| node.item.number().into()),
    ("kind", |s, node| kind(s, node).into()),
    ("name", |s, node| name(s, node).into()),
    ("label", |s, node| node.item.label(&s.trace).map(|it| label_path(&s.trace, Some(it))).into()),
    ("queue", |s, node| node.item.queue(&s.trace, s.capture.as_ref()).into()),
    ("command_buffer", |s, node| event(s, node).and_then(|event| event.command_buffer).into()),
    ("pipeline_hash", |s, node| {
        event(s, node).and_then(|event| event.pipeline_hash).map(Cell::hash).into()
    }),
    ("shaders", |s, node| {
        let shaders = event(s, node).into_iter().flat_map(|event| event.shaders.iter().flatten());
        Cell::list(shaders.map(|&id| &s.program.function(id).name), " ")
    }),
    ("issued", |_, node| node.issued.into()),
    ("start", |_, node| node.figures.span.map(|span| span.start).into()),
    ("duration", |_, node| node.figures.duration().into()),
    ("work", |_, node| node.figures.work.into()),
    ("at_least", |_, node| node.figures.span.map(|_| node.figures.at_least).into()),
    ("waves", |_, node| node.item.has_waves().then_some(node.figures.waves_traced).into()),
    ("waves_launched", |_, node| {
        node.item.has_waves().then_some(node.figures.waves_launched).into()
    }),
    ("latency", |_, node| Some(node.figures.latency).filter(|&latency| latency > 0).into()),
    ("dimensions", |s, node| {
        let dimensions = event(s, node).and_then(|event| event.dimensions);
        dimensions.map(|[x, y, z]| format!("{x}x{y}x{z}")).into()
    }),
    ("vertices", |s, node| event(s, node).and_then(|event| Some(event.draw_size?[0])).into()),
    ("instances", |s, node| event(s, node).and_then(|event| Some(event.draw_size?[1])).into()),
    ("origin", |s, node| {
        let by_driver = barrier(s, node).and_then(|barrier| barrier.by_driver);
        by_driver.map(|by_driver| if by_driver { "driver" } else { "application" }).into()
    }),
    ("waits", |s, node| list(barrier(s, node).and_then(|it| it.waits.as_deref()))),
    ("flushes", |s, node| list(barrier(s, node).and_then(|it| it.flushes.as_deref()))),
    ("invalidations", |s, node| list(barrier(s, node).and_then(|it| it.invalidations.as_deref()))),
    ("layout_transitions", |s, node| list(barrier(s, node).map(|it| &it.layout_transitions[..]))),
    ("draws", |s, node| event(s, node).and_then(|event| event.draws).into()),
    ("mixed_with", |_, node| node.figures.mixed_with.map(|range| range.to_string()).into()),
    ("frame_percent", |s, node| frame::percent(s, node.frame)),
    ("frame_cycles", |_, node| node.frame.into()),
    ("frame_us", |s, node| frame::microseconds(s, node.frame)),
    ("pass", |s, node| {
        node.item.number().and_then(|it| s.passes().of_event(it as u32)).map(|it| &*it.name).into()
    }),
]);

pub fn table(session: &Session, all: bool) -> Table {
    let events = session.events();
    if !all {
        let is_wanted = |node: &&Node| session.holds(node.item.number().map(|it| it as u32));
        return COLUMNS.table(session, events.events().filter(is_wanted));
    }
    // Of a pass: its events, the labels that hold no others, and the barriers before its events.
    let is_wanted = |&(index, node): &(usize, &Node)| match (node.item, session.pass()) {
        (Item::Pass(_), _) | (Item::QueueEvent(_), Some(_)) => false,
        (_, None) => true,
        (Item::Barrier(it), Some(pass)) => pass.holds(Some(session.trace.barriers[it].next_event)),
        (_, Some(pass)) => {
            let numbers = events.numbers_in(index);
            !numbers.is_empty() && numbers.into_iter().all(|event| pass.holds(Some(event)))
        }
    };
    COLUMNS.table(session, events.nodes.iter().enumerate().filter(is_wanted).map(|(_, node)| node))
}

pub(super) fn kind(session: &Session, node: &Node) -> &'static str {
    match node.item {
        Item::Event(number) if session.trace.events[number].is_dispatch => "dispatch",
        Item::Event(_) => "draw",
        Item::Barrier(_) => "barrier",
        Item::Label(_) => "label",
        Item::QueueEvent(_) => "queue",
        Item::Pass(_) => "pass",
    }
}

pub fn name<'a>(session: &'a Session, node: &Node) -> &'a str {
    let trace = &session.trace;
    match node.item {
        Item::Event(number) => {
            trace.events[number].object_name.as_ref().unwrap_or(&trace.events[number].call)
        }
        Item::Barrier(index) => trace.barriers[index].reason.as_deref().unwrap_or("barrier"),
        Item::Label(index) => &trace.labels[index].text,
        Item::Pass(index) => &session.passes().all[index].name,
        Item::QueueEvent(index) => queue_event(session.capture.as_ref(), index).kind.name(),
    }
}

fn event<'a>(session: &'a Session, node: &Node) -> Option<&'a Event> {
    node.item.number().map(|number| &session.trace.events[number])
}

fn barrier<'a>(session: &'a Session, node: &Node) -> Option<&'a Barrier> {
    if let Item::Barrier(index) = node.item { Some(&session.trace.barriers[index]) } else { None }
}

/// A list that is known to be empty is `none`.
fn list(names: Option<&[&str]>) -> Cell {
    names.map(|names| if names.is_empty() { "none".into() } else { names.join("; ") }).into()
}
