//! Aligned blocks and lines, as tables for people.

use std::fmt::Display;

use super::{By, Report};
use crate::analysis::diff::{AFTER, BEFORE, Compared, Detail, Edit, Pair};
use crate::report::table::{Cell, Table};

/// A pair's blocks with their totals, and by line their instructions too.
pub(super) fn whole(report: &Report, pair: &Pair, by: By) -> Table {
    let detail = report.detail(pair);
    let mut table = listing_table(report);
    for (block, compared) in detail.alignment.blocks.iter().zip(report.blocks(pair, &detail)) {
        let label =
            |side: usize| Some(report.listing(pair, side)?.block_label(block.blocks[side]?));
        let lines = detail.alignment.lines(AFTER, &block.rows);
        let listing = report.listing(pair, AFTER).filter(|_| !lines.is_empty());
        let offset = listing.map(|listing| listing.offset(lines.start));
        let (edit, name) = match [BEFORE, AFTER].map(label) {
            [Some(name), None] => (Edit::Removed, name),
            [None, Some(name)] => (Edit::Added, name),
            _ => (Edit::Same, from_to(label)),
        };
        table.push(listing_row(compared, offset, edit.mark(), format!("{name}:")));
        let rows = block.rows.clone().filter(|_| by == By::Line);
        rows.for_each(|row| table.push(line_row(report, pair, &detail, row)));
    }
    table
}

/// The lines that changed most.
pub(super) fn excerpt(report: &Report, pair: &Pair) -> Table {
    let (detail, mut table) = (report.detail(pair), listing_table(report));
    for row in report.excerpt(&detail) {
        table.push(line_row(report, pair, &detail, row));
    }
    table
}

/// `a -> b`, or one value if both sides have it.
pub(super) fn from_to<T: Display>(value: impl Fn(usize) -> Option<T>) -> String {
    let [before, after] =
        [BEFORE, AFTER].map(|side| value(side).map_or("-".into(), |it| it.to_string()));
    if before == after { after } else { format!("{before} -> {after}") }
}

fn listing_table(report: &Report) -> Table {
    let figure = format!("instruction ({} {})", report.metric.name(), report.statistic.name());
    Table::new(["before", "after", "change", "offset", "", &figure])
}

/// `offset` is in AFTER's code.
fn listing_row(compared: Compared, offset: Option<u32>, mark: &str, text: String) -> Vec<Cell> {
    let ([before, after], offset) =
        (compared.values, offset.map(|offset| Cell::Hex(offset.into())));
    vec![
        before.into(),
        after.into(),
        compared.change.into(),
        offset.into(),
        mark.into(),
        text.into(),
    ]
}

fn line_row(report: &Report, pair: &Pair, detail: &Detail, number: usize) -> Vec<Cell> {
    let row = detail.alignment.rows[number];
    let text = |side| report.instruction(pair, row.lines, side).map(|(_, text)| text);
    let mut shown = format!("  {}", text(AFTER).or_else(|| text(BEFORE)).unwrap_or_default());
    if row.edit == Edit::Changed {
        shown += &format!("  ; was {}", text(BEFORE).unwrap_or_default());
    }
    let offset = report
        .listing(pair, AFTER)
        .zip(row.lines[AFTER])
        .map(|(listing, index)| listing.offset(index));
    listing_row(report.row(detail, number), offset, row.edit.mark(), shown)
}
