//! The rows and columns of a table of events.

use std::sync::Arc;

use rgp_decoder::container::QueueEvent;

use crate::analysis::frame::events::{Item, Node, has_unusual_draw_counts, label_path};
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Branch, Cell, Column, Ink, Sheet, Value};

pub struct Row {
    pub node: Node,
}

pub fn tree(session: &Arc<Session>) -> Sheet<Row> {
    let rows = session.events().nodes.iter().map(|node| Row { node: node.clone() }).collect();
    let branch = |Row { node }: &Row| Branch {
        depth: node.depth,
        end: node.end,
        // A label or a submission would outrank everything that it encloses.
        is_leaf: matches!(node.item, Item::Event(_) | Item::Barrier(_)),
    };
    let mut columns = columns(session, Column::only_when_flat);
    columns.push(Column::bar("time", |_, row| bar(row)).at_least(16));
    Sheet::new(session, rows, columns)
        .with_timeline("time")
        .with_tree("name", branch)
        .with_heat("duration")
}

/// `label` says when the label's column shows.
pub fn columns(session: &Session, label: fn(Column<Row>) -> Column<Row>) -> Vec<Column<Row>> {
    let number = |_: &Session, row: &Row| match row.node.item {
        Item::Event(event) => Cell::id(event as u64),
        _ => Cell::blank(),
    };
    let innermost = |session: &Session, row: &Row| {
        Cell::text(row.label(session).map_or("", |id| &session.trace.labels[id.index()].text))
    };
    let start = |_: &Session, row: &Row| {
        let start = row.node.figures.span.map(|span| span.start).or(row.node.issued);
        start.map(|time| Value::Cycles(time as f64)).into()
    };
    let queue = Column::text("queue", |session, row: &Row| {
        Cell::text(row.queue(session).unwrap_or_default())
    });
    let has_one_queue = session.trace.events.is_sorted_by(|a, b| a.queue == b.queue);
    let draws = Column::number("draws", |session, row: &Row| match row.node.item {
        Item::Event(event) => {
            Cell::count(session.trace.events[event].draws.map(u64::from)).dim_if_zero()
        }
        _ => Cell::blank(),
    });
    let mixed_with = Column::text("mixed_with", |_, row: &Row| {
        Cell::text(row.node.figures.mixed_with.map_or(String::new(), |range| range.to_string()))
    });
    vec![
        Column::number("event", number).titled("#"),
        Column::text("kind", |_, row: &Row| Cell::text(row.kind())).only_exported(),
        Column::text("name", name).at_least(22),
        label(Column::text("label", innermost).rank(1)),
        Column::text("label_path", |s, row: &Row| Cell::text(label_path(&s.trace, row.label(s))))
            .only_exported(),
        Column::number("start", start).rank(7),
        Column::figure("duration", |_, row: &Row| row.measured(row.node.figures.duration())),
        Column::figure("work", |_, row: &Row| row.of_waves(row.measured(row.node.figures.work)))
            .rank(3),
        Column::figure("waves_traced", |_, row: &Row| {
            row.waves(Some(row.node.figures.waves_traced))
        })
        .titled("traced")
        .rank(2),
        Column::figure("waves_launched", |_, row: &Row| row.waves(row.node.figures.waves_launched))
            .titled("launched")
            .rank(4),
        Column::text("shaders", shaders).at_least(22).rank(5),
        if has_one_queue { queue.only_exported() } else { queue.rank(8) },
        if has_unusual_draw_counts(&session.trace) { draws.rank(2) } else { draws.only_exported() },
        mixed_with.only_exported(),
    ]
}

impl Row {
    fn kind(&self) -> &'static str {
        match self.node.item {
            Item::Label(_) => "label",
            Item::Barrier(_) => "barrier",
            Item::Event(_) => "event",
            Item::QueueEvent(_) => "queue",
        }
    }

    /// The innermost label around it.
    pub(super) fn label(&self, session: &Session) -> Option<rgp_decoder::trace::LabelId> {
        match self.node.item {
            Item::Label(index) => session.trace.labels[index].parent,
            Item::Barrier(index) => session.trace.barriers[index].label,
            Item::Event(index) => session.trace.events[index].label,
            Item::QueueEvent(_) => None,
        }
    }

    pub(super) fn queue(&self, session: &Session) -> Option<String> {
        match self.node.item {
            Item::Label(_) => None,
            Item::Barrier(index) => Some(session.trace.barriers[index].queue.to_string()),
            Item::Event(index) => Some(session.trace.events[index].queue.to_string()),
            Item::QueueEvent(index) => {
                let queue =
                    session.capture.as_ref()?.queues.get(queue_event(session, index).queue?)?;
                Some(queue.kind.name().into())
            }
        }
    }

    /// What launched no wave has no duration, which is not the same as an unknown one.
    fn measured(&self, cycles: Option<u64>) -> Cell {
        self.doubted(match self.node.figures {
            figures if figures.waves_launched == Some(0) && cycles.is_none() => Cell::blank(),
            figures if figures.at_least => Cell::cycles(cycles).prefix("≥"),
            _ => Cell::cycles(cycles),
        })
    }

    fn waves(&self, count: Option<u64>) -> Cell {
        self.of_waves(self.doubted(Cell::count(count).dim_if_zero()))
    }

    /// Marks a figure that may include a neighbour's waves or lack its own. It is no bound either.
    fn doubted(&self, cell: Cell) -> Cell {
        if self.node.figures.mixed_with.is_some() { cell.prefix("~") } else { cell }
    }

    fn of_waves(&self, cell: Cell) -> Cell {
        if matches!(self.node.item, Item::Event(_) | Item::Label(_)) { cell } else { Cell::blank() }
    }
}

pub(super) fn queue_event(session: &Session, index: usize) -> &QueueEvent {
    &session.capture.as_ref().expect("queue events come from a capture").queue_events[index]
}

fn name(session: &Session, row: &Row) -> Cell {
    match row.node.item {
        Item::Label(index) => Cell::text(&session.trace.labels[index].text).ink(Ink::Strong),
        Item::Event(index) => Cell::text(naming::call(&session.trace.events[index])),
        Item::Barrier(_) => Cell::text("barrier").ink(Ink::Dim),
        Item::QueueEvent(index) => {
            Cell::text(format!("queue {}", queue_event(session, index).kind.name())).ink(Ink::Dim)
        }
    }
}

fn shaders(session: &Session, row: &Row) -> Cell {
    let Item::Event(index) = row.node.item else { return Cell::blank() };
    let shaders = naming::shaders_of(&session.trace.events[index]).rev();
    Cell::text(shaders.map(|(_, key)| naming::shader(session, key)).collect::<Vec<_>>().join(", "))
}

fn bar(row: &Row) -> Cell {
    let Some(span) = row.node.figures.span else { return Cell::blank() };
    Cell::from(Value::Span(span.start as f64, span.end as f64)).ink(match row.node.item {
        Item::Event(_) => Ink::Series(0),
        Item::Barrier(_) => Ink::Warning,
        _ => Ink::Dim,
    })
}
