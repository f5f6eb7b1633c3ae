//! The columns of the aligned listings, on screen and in an excerpt.

use std::ops::Range;
use std::sync::Arc;

use super::aligned::{Aligned, Entry, Passes, Shown};
use super::pairs::signed;
use crate::analysis::diff::{AFTER, BEFORE, Compared, Edit};
use crate::report::table as report;
use crate::tui::table::{Branch, Cell, Column, Ink, Sheet, Value};
use crate::tui::text;

/// A bar shorter than this part of the longest is left out.
const LEAST_BAR: f64 = 0.01;

pub fn sheet(aligned: &Arc<Aligned>, shown: Shown) -> Sheet<Entry> {
    let of = |side: usize, get: fn(&Aligned, usize, &Entry) -> Cell| {
        let aligned = Arc::clone(aligned);
        move |_: &_, entry: &Entry| get(&aligned, side, entry)
    };
    let timed = |get: fn(Compared) -> Cell| {
        let aligned = Arc::clone(aligned);
        move |_: &_, entry: &Entry| get(aligned.compare(entry, shown))
    };
    let largest = aligned.detail.largest_changes(shown.0, shown.1).first().map(|it| it.1.abs());
    let shared = Arc::clone(aligned);
    let bar = move |_: &_, entry: &Entry| {
        let change = shared.compare(entry, shown).change.filter(|_| entry.block.is_none());
        let share = change.zip(largest).map(|(change, largest)| change.abs() / largest);
        let bar = share.filter(|&share| share >= LEAST_BAR).map(Cell::bar);
        bar.unwrap_or_default().ink(signed(change.map(Value::Cycles)).ink)
    };
    let shared = Arc::clone(aligned);
    let exact_change = move |_: &_, entry: &Entry| {
        let both = shared.compare(entry, shown);
        both.change.filter(|_| is_timed(both)).map(|change| Value::Cycles(change).export()).into()
    };
    let columns = vec![
        Column::text("edit", of(AFTER, mark)).titled(""),
        Column::text("instruction", of(AFTER, instruction)).at_least(36),
        Column::text("was", of(BEFORE, old_text)).at_least(36).rank(3),
        Column::number("pc_before", of(BEFORE, pc)).only_exported(),
        Column::number("pc_after", of(AFTER, pc)).only_exported(),
        Column::number("hits", timed(both_hits)).rank(2),
        Column::figure("hits_before", timed(|both| hits(both, BEFORE))).only_exported(),
        Column::figure("hits_after", timed(|both| hits(both, AFTER))).only_exported(),
        Column::figure("before", timed(|both| figure(both, BEFORE))),
        Column::figure("after", timed(|both| figure(both, AFTER))),
        Column::figure("change", timed(change)).exported_as(exact_change),
        Column::bar("", bar).at_least(6).rank(1),
    ];
    let branch =
        |entry: &Entry| Branch { depth: 0, end: entry.end, is_leaf: entry.block.is_none() };
    let session = &aligned.comparison.sessions[AFTER];
    Sheet::new(session, aligned.entries.clone(), columns).with_tree("instruction", branch)
}

fn mark(aligned: &Aligned, _: usize, entry: &Entry) -> Cell {
    let blocks = entry.block.map(|block| aligned.detail.alignment.blocks[block].blocks);
    let edit = match blocks {
        Some([None, _]) => Edit::Added,
        Some([_, None]) => Edit::Removed,
        _ => aligned.row(entry).map_or(Edit::Same, |row| row.edit),
    };
    Cell::text(edit.mark().trim()).ink(if edit == Edit::Renamed { Ink::Dim } else { Ink::Warning })
}

fn instruction(aligned: &Aligned, _: usize, entry: &Entry) -> Cell {
    let Some(row) = aligned.row(entry) else {
        let labels = super::both([BEFORE, AFTER].map(|side| aligned.text(side, entry)));
        return Cell::text(labels.unwrap_or_default() + ":").ink(Ink::Strong);
    };
    let ink = if row.edit == Edit::Removed { Ink::Dim } else { Ink::Code };
    Cell::text(aligned.latest_text(entry)).ink(ink)
}

fn old_text(aligned: &Aligned, side: usize, entry: &Entry) -> Cell {
    let text = aligned
        .text(side, entry)
        .filter(|text| entry.block.is_none() && *text != aligned.latest_text(entry));
    Cell::text(text.unwrap_or_default()).ink(Ink::Dim)
}

fn pc(aligned: &Aligned, side: usize, entry: &Entry) -> Cell {
    let place = aligned.listing(side).zip(aligned.row(entry).and_then(|row| row.lines[side]));
    place.map_or(Cell::blank(), |(listing, index)| Cell::hex(listing.address(index).get()))
}

fn has_records(both: Compared, side: usize) -> bool {
    both.hits[side].is_some_and(|hits| hits > 0)
}

fn is_timed(both: Compared) -> bool {
    has_records(both, BEFORE) || has_records(both, AFTER)
}

fn hits(both: Compared, side: usize) -> Cell {
    if has_records(both, side) { Cell::count(both.hits[side]) } else { Cell::blank() }
}

fn both_hits(compared: Compared) -> Cell {
    let hits = compared.hits.map(|hits| hits.map(text::grouped));
    Cell::text(super::both(hits).filter(|_| is_timed(compared)).unwrap_or_default()).ink(Ink::Dim)
}

fn figure(both: Compared, side: usize) -> Cell {
    if has_records(both, side) {
        both.values[side].map(Value::Cycles).into()
    } else {
        Cell::blank()
    }
}

fn change(both: Compared) -> Cell {
    if is_timed(both) { signed(both.change.map(Value::Cycles)) } else { Cell::blank() }
}

/// For a merge request: those of `entries` that lie in `rows`, followed by the totals of all of
/// `rows` and by those of a whole wave.
pub fn excerpt(
    aligned: &Aligned,
    entries: &[usize],
    rows: &Range<usize>,
    passes: &Passes,
    shown: Shown,
) -> report::Table {
    let (metric, statistic) = shown;
    let title = format!("instruction ({}, {})", metric.name(), statistic.name());
    let mut table = report::Table::new([
        "edit",
        &title,
        "hits_before",
        "hits_after",
        "before",
        "after",
        "change",
    ]);
    let mut push = |edit: &str, text: &str, Compared { hits, values, change }| {
        let mut cells = vec![edit.into(), text.into()];
        cells.extend(hits.map(report::Cell::from));
        cells.extend([values[BEFORE], values[AFTER], change].map(report::Cell::from));
        table.push(cells);
    };
    let entries = entries.iter().map(|&entry| &aligned.entries[entry]);
    for entry in entries.filter(|entry| rows.contains(&entry.rows.start)) {
        if let Some(row) = aligned.row(entry) {
            let edit = if row.edit == Edit::Same { "" } else { row.edit.name() };
            push(edit, &aligned.latest_text(entry), aligned.compare(entry, shown));
        }
    }
    push("", "these lines together", aligned.detail.range(rows, passes, metric, statistic));

    let samples = aligned.pair().samples();
    let hits = samples.map(|sample| Some(sample?.count as u64));
    let change = aligned.pair().comparable_change().map(|change| change.cycles);
    let values = samples.map(|sample| Some(sample?.mean));
    push("", "whole wave: mean cycles", Compared { hits, values, change });
    let values = samples.map(|sample| sample?.deviation);
    push("", "whole wave: standard deviation", Compared { hits, values, change: None });
    table
}
