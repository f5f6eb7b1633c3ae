//! The two tables under the chart.

use std::sync::Arc;

use super::{Counter, Frame, chart};
use crate::analysis::frame::clock::Span;
use crate::analysis::frame::events::{Item, Node};
use crate::analysis::frame::occupancy::Split;
use crate::session::Session;
use crate::tui::table::{Cell, Column, Sheet, Value};
use crate::tui::views::axis::Axis;
use crate::tui::views::events;

/// The draws and dispatches that have waves in `span`, and then the barriers there.
pub fn events(session: &Arc<Session>, span: Span) -> Sheet<Node> {
    let is_there = |node: &&Node| node.figures.span.is_some_and(|own| own.overlaps(span));
    let barriers =
        session.events().nodes.iter().filter(|node| matches!(node.item, Item::Barrier(_)));
    let nodes = session.events().events().chain(barriers).filter(is_there);
    let rows = nodes.cloned().collect();
    Sheet::new(session, rows, events::columns(session, |label| label)).with_heat("duration")
}

/// One column of the chart.
pub struct Reading {
    pub span: Span,
    /// All waves, each group's, and each counter.
    values: Vec<Option<f64>>,
}

pub fn readings(
    session: &Arc<Session>,
    frame: &Frame,
    counters: &[Counter],
    axis: &Axis,
    split: Split,
) -> Sheet<Reading> {
    let means = chart::means(frame, axis, split);
    let totals = chart::totals(&means);
    let reading = |(column, span): (usize, Span)| {
        let waves = means.iter().map(|(_, means)| Some(means[column]));
        let counters = counters.iter().map(|(_, series)| series.as_ref()?.mean(span));
        Reading {
            span,
            values: [Some(totals[column])].into_iter().chain(waves).chain(counters).collect(),
        }
    };
    let mut rows: Vec<_> = axis.cells().enumerate().map(reading).collect();
    rows.dedup_by_key(|row| row.span);

    let time = |time: i64| Cell::from(Value::Cycles(time as f64));
    let mut columns = vec![
        Column::number("start", move |_, row: &Reading| time(row.span.start)),
        Column::number("end", move |_, row: &Reading| time(row.span.end)).rank(2),
    ];
    let groups = means.iter().map(|&(group, _)| chart::group_name(group));
    let counters = counters.iter().map(|&(index, _)| chart::counter(session, index).name.clone());
    for (index, name) in ["waves".to_owned()].into_iter().chain(groups).chain(counters).enumerate()
    {
        let cell = move |_: &_, row: &Reading| {
            Cell::from(row.values[index].map(Value::Real)).dim_if_zero()
        };
        columns.push(Column::figure(&name, cell).rank(1));
    }
    Sheet::new(session, rows, columns).ordered_by("start").with_heat("waves")
}
