//! The rows and columns of a table of events.

use std::sync::Arc;

use crate::analysis::frame::events::{Item, Node, has_unusual_draw_counts, queue_event};
use crate::report::events::COLUMNS;
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Branch, Cell, Column, Ink, Reported, Sheet, Value};

pub fn tree(session: &Arc<Session>) -> Sheet<Node> {
    let branch = |node: &Node| Branch {
        depth: node.depth,
        end: node.end,
        // A label or a submission would outrank everything that it encloses.
        is_leaf: matches!(node.item, Item::Event(_) | Item::Barrier(_)),
    };
    let mut columns = columns(session, Column::only_when_flat);
    columns.push(Column::bar("time", |_, node| bar(node)).at_least(16));
    Sheet::new(session, session.events().nodes.clone(), columns)
        .with_timeline("time")
        .with_tree("name", branch)
        .with_heat("duration")
}

/// `label` says when the label's column shows.
pub fn columns(session: &Session, label: fn(Column<Node>) -> Column<Node>) -> Vec<Column<Node>> {
    let report = Reported::new(&COLUMNS, |_, node| node);
    let is_no_event = |_: &Session, node: &Node| node.item.number().is_none();
    let has_no_waves = |_: &Session, node: &Node| !node.item.has_waves();
    // Such a figure may include a neighbour's waves or lack its own, so it is no bound either.
    let is_mixed = |_: &Session, node: &Node| node.figures.mixed_with.is_some();
    // What launched no wave has no duration, which is not the same as an unknown one.
    let time = |name| {
        let column = report.cycles(name).blank_if(|_, node| node.figures.waves_launched == Some(0));
        column.marked("≥", report.is("at_least", true)).marked("~", is_mixed)
    };
    let waves =
        |name| report.count(name).dim_if_zero().blank_if(has_no_waves).marked("~", is_mixed);

    let innermost = |Session { trace, .. }: &Session, node: &Node| {
        Cell::text(node.item.label(trace).map_or("", |id| &trace.labels[id.index()].text))
    };
    let start = |_: &Session, node: &Node| {
        let start = node.figures.span.map(|span| span.start).or(node.issued);
        start.map(|time| Value::Cycles(time as f64)).into()
    };
    let queue = report.text("queue");
    let has_one_queue = session.trace.events.is_sorted_by(|a, b| a.queue == b.queue);
    let draws = report.count("draws").rising().dim_if_zero().blank_if(is_no_event);
    vec![
        report.id("event").blank_if(is_no_event).titled("#"),
        Column::text("kind", |_, node| Cell::text(kind(node))).only_exported(),
        Column::text("name", name).at_least(22),
        label(Column::text("label", innermost).rank(1)),
        report.text("label").named("label_path").only_exported(),
        Column::number("start", start).rank(7),
        report
            .percent("frame_percent")
            .blank_if(has_no_waves)
            .titled("frame")
            .only_shown()
            .marked("≥", report.is("at_least", true))
            .marked("~", is_mixed),
        time("duration"),
        time("work").blank_if(has_no_waves).rank(6),
        waves("waves").named("waves_traced").titled("traced").rank(2),
        waves("waves_launched").titled("launched").rank(4),
        Column::text("shaders", shaders).at_least(22).rank(5),
        if has_one_queue { queue.only_exported() } else { queue.rank(8) },
        if has_unusual_draw_counts(&session.trace) { draws.rank(2) } else { draws.only_exported() },
        report.text("mixed_with").only_exported(),
        report.exported("at_least"),
        report.exported("frame_percent"),
        report.exported("frame_us"),
        report.exported("pass"),
    ]
}

fn kind(node: &Node) -> &'static str {
    match node.item {
        Item::Label(_) => "label",
        Item::Pass(_) => "pass",
        Item::Barrier(_) => "barrier",
        Item::Event(_) => "event",
        Item::QueueEvent(_) => "queue",
    }
}

fn name(session: &Session, node: &Node) -> Cell {
    match node.item {
        Item::Label(index) => Cell::text(&session.trace.labels[index].text).ink(Ink::Strong),
        Item::Pass(index) => Cell::text(&session.passes().all[index].name).ink(Ink::Strong),
        Item::Event(index) => Cell::text(naming::call(&session.trace.events[index])),
        Item::Barrier(_) => Cell::text("barrier").ink(Ink::Dim),
        Item::QueueEvent(index) => Cell::text(format!(
            "queue {}",
            queue_event(session.capture.as_ref(), index).kind.name()
        ))
        .ink(Ink::Dim),
    }
}

fn shaders(session: &Session, node: &Node) -> Cell {
    let Item::Event(index) = node.item else { return Cell::blank() };
    let shaders = naming::shaders_of(&session.trace.events[index]).rev();
    Cell::text(shaders.map(|(_, key)| naming::shader(session, key)).collect::<Vec<_>>().join(", "))
}

fn bar(node: &Node) -> Cell {
    let Some(span) = node.figures.span else { return Cell::blank() };
    Cell::from(Value::Span(span.start as f64, span.end as f64)).ink(match node.item {
        Item::Event(_) => Ink::Series(0),
        Item::Barrier(_) => Ink::Warning,
        _ => Ink::Dim,
    })
}
