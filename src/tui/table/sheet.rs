//! A table's rows and columns. They never change, so background jobs can share them.

use std::collections::BTreeSet;
use std::hint::black_box;
use std::sync::Arc;

use rayon::prelude::*;

use super::cell::{Cell, Value};
use super::column::{Column, Kind, Shows};
use crate::cancel;
use crate::report::table::LazyTable;
use crate::session::Session;
use crate::tui::query::Query;
use crate::tui::selection::Unit;
use crate::tui::text;

/// Rows that are looked at to find how wide a column wants to be.
const MEASURED_ROWS: usize = 400;
/// Any count or time fits in this many cells.
const COMPACT_CELLS: usize = 7;
/// So few rows stay in the cache while they are worked on.
pub(super) const CHUNK_ROWS: usize = 256;

type Placer<R> = fn(&R) -> Branch;

/// A row's place in a tree whose rows are in order, each before its descendants.
#[derive(Clone, Copy, Debug)]
pub struct Branch {
    pub depth: u32,
    /// The row after its last descendant.
    pub end: usize,
    /// Whether it is ranked when the tree is sorted, which flattens it.
    pub is_leaf: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sort {
    pub column: usize,
    pub descending: bool,
}

/// Which rows are shown, and in what order.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Arrangement {
    pub(super) sort: Option<Sort>,
    pub(super) filter: Option<Query>,
    pub(super) folded: Arc<BTreeSet<usize>>,
}

pub struct Sheet<R> {
    pub(super) session: Arc<Session>,
    pub rows: Arc<Vec<R>>,
    pub(super) columns: Vec<Column<R>>,
    /// The column that is indented, and each row's place.
    pub(super) tree: Option<(usize, Placer<R>)>,
    /// The column that `H` and Tab rank by, and that `s` offers first.
    pub(super) heat: Option<usize>,
    /// The column of [`Value::Span`]s, whose scale follows the rows on screen.
    pub(super) timeline: Option<usize>,
    /// The order that the rows come in, if a column shows it.
    pub(super) given_order: Option<Sort>,
    /// The rows are known by their numbers, which count from 0.
    pub(super) is_numbered: bool,
}

impl<R> Sheet<R> {
    pub fn new(session: &Arc<Session>, rows: Vec<R>, columns: Vec<Column<R>>) -> Self {
        Self::sharing(session, rows.into(), columns)
    }

    /// For rows that outlast their columns.
    pub fn sharing(session: &Arc<Session>, rows: Arc<Vec<R>>, mut columns: Vec<Column<R>>) -> Self {
        let spread = rows.iter().step_by(rows.len() / MEASURED_ROWS + 1);
        let sample: Vec<_> = rows.iter().take(40).chain(spread).chain(rows.last()).collect();
        for column in columns.iter_mut().filter(|column| column.rank.is_some()) {
            let width = |row: &&R| {
                let cell = (column.get)(session, row);
                let time = if let Value::Cycles(_) = cell.value {
                    6 + text::width(cell.prefix)
                } else {
                    0
                };
                text::width(&cell.show(Unit::Cycles, usize::MAX)).max(time)
            };
            let title = text::width(&column.title);
            column.natural = sample.iter().map(width).max().unwrap_or(0).max(title).max(1);
            column.least = match column.kind {
                Kind::Text => column.least.min(column.natural),
                Kind::Number => column.natural,
                Kind::Figure => column.natural.min(COMPACT_CELLS).max(title),
                Kind::Bar => column.least,
            };
        }
        let session = Arc::clone(session);
        Self {
            session,
            rows,
            columns,
            tree: None,
            heat: None,
            timeline: None,
            given_order: None,
            is_numbered: false,
        }
    }

    pub fn with_tree(mut self, column: &str, branch: Placer<R>) -> Self {
        let deepest = self.rows.iter().map(|row| branch(row).depth as usize).max().unwrap_or(0);
        self.tree = self.column(column).map(|column| (column, branch));
        if let Some((column, _)) = self.tree {
            self.columns[column].natural += 2 + 2 * deepest.min(8);
        }
        self
    }

    pub fn with_heat(self, column: &str) -> Self {
        Self { heat: self.column(column), ..self }
    }

    pub fn with_timeline(self, column: &str) -> Self {
        Self { timeline: self.column(column), ..self }
    }

    /// Says that the rows already come sorted by a column, in that column's first direction.
    pub fn ordered_by(self, column: &str) -> Self {
        Self { given_order: self.column(column).map(|column| self.first_sort(column)), ..self }
    }

    /// The same, for a column that numbers the rows from 0.
    pub fn numbered_by(self, column: &str) -> Self {
        Self { is_numbered: true, ..self.ordered_by(column) }
    }

    pub(super) fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name == name || column.title == name)
    }

    pub(super) fn first_sort(&self, column: usize) -> Sort {
        Sort { column, descending: self.columns[column].kind == Kind::Figure }
    }

    pub(super) fn cell(&self, row: usize, column: usize) -> Cell {
        (self.columns[column].get)(&self.session, &self.rows[row])
    }

    /// Reads the instructions of some rows in one short loop, in which the cache misses overlap.
    fn prefetch(&self, rows: &[usize], column: usize) {
        let Some((locate, Shows::Text)) = self.columns[column].instruction else { return };
        for (function, index) in rows.iter().map(|&row| locate(&self.rows[row])) {
            black_box(self.session.program.listing(function).instructions()[index].clone());
        }
    }

    /// Each column's title and its value in full, for the columns that apply. `None` is unknown.
    pub fn fields(&self, row: usize, unit: Unit) -> impl Iterator<Item = (&str, Option<String>)> {
        self.columns.iter().enumerate().filter_map(move |(index, column)| {
            let cell = self.cell(row, index);
            let shown = (cell.value != Value::Unknown).then(|| cell.show(unit, usize::MAX));
            let applies = cell.value != Value::Blank && column.kind != Kind::Bar;
            applies.then_some((column.title.as_str(), shown))
        })
    }

    pub(super) fn branch(&self, row: usize) -> Option<Branch> {
        self.tree.map(|(_, branch)| branch(&self.rows[row]))
    }

    pub(super) fn has_children(&self, row: usize) -> bool {
        self.branch(row).is_some_and(|branch| branch.end > row + 1)
    }

    /// The rows that enclose `row`, innermost first.
    pub(super) fn ancestors(&self, row: usize) -> impl Iterator<Item = usize> {
        let earlier = if self.tree.is_some() { 0..row } else { 0..0 };
        earlier.rev().filter(move |&at| self.branch(at).is_some_and(|branch| branch.end > row))
    }
}

impl<R: Send + Sync + 'static> Sheet<R> {
    pub(super) fn arrange(&self, arrangement: &Arrangement, unit: Unit) -> Vec<usize> {
        let matches = arrangement.filter.as_ref().map(|query| self.matches(query, unit));
        let passes = |&row: &usize| matches.as_ref().is_none_or(|matches| matches[row]);
        let rows = 0..self.rows.len();
        match arrangement.sort {
            Some(sort) => {
                let leaves =
                    rows.filter(|&row| self.branch(row).is_none_or(|branch| branch.is_leaf));
                self.sorted(leaves.filter(passes), sort)
            }
            None if self.tree.is_some() => {
                self.unfolded(rows.filter(passes).collect(), &arrangement.folded)
            }
            None if matches.is_none() => rows.into_par_iter().with_min_len(1 << 16).collect(),
            None => rows.filter(passes).collect(),
        }
    }

    /// Ties keep their order, and rows without a value come last in both directions.
    pub(super) fn sorted(&self, rows: impl Iterator<Item = usize>, sort: Sort) -> Vec<usize> {
        let rows = Vec::from_iter(rows);
        let key = |(place, &row): (usize, &usize)| {
            if place % CHUNK_ROWS == 0 {
                cancel::check();
                self.prefetch(&rows[place..rows.len().min(place + CHUNK_ROWS)], sort.column);
            }
            (self.cell(row, sort.column).value.sort_key(), row)
        };
        let mut keyed: Vec<_> =
            rows.par_iter().enumerate().with_max_len(16 * CHUNK_ROWS).map(key).collect();
        keyed.par_sort_unstable_by(|(a, row), (b, other)| {
            let by_value = || if sort.descending { b.cmp(a) } else { a.cmp(b) };
            a.is_none().cmp(&b.is_none()).then_with(by_value).then(row.cmp(other))
        });
        keyed.into_par_iter().map(|(_, row)| row).collect()
    }

    /// The `wanted` rows and those that enclose them, without what is inside a fold.
    fn unfolded(&self, wanted: Vec<usize>, folded: &BTreeSet<usize>) -> Vec<usize> {
        let (mut shown, mut row, mut next) = (Vec::new(), 0, 0);
        while let Some(&target) = wanted.get(next) {
            let end = self.branch(row).map_or(row + 1, |branch| branch.end);
            shown.extend((target < end).then_some(row));
            row = if target < end && !folded.contains(&row) { row + 1 } else { end };
            next += wanted[next..].partition_point(|&wanted| wanted < row);
        }
        shown
    }

    pub(super) fn export(self: Arc<Self>, rows: Arc<Vec<usize>>) -> LazyTable {
        let exported = self.columns.iter().filter(|column| column.is_exported);
        let (columns, len) = (exported.map(|column| column.name.clone()).collect(), rows.len());
        let row = move |place: usize| {
            let exported = self.columns.iter().filter(|column| column.is_exported);
            exported.map(|column| column.export(&self.session, &self.rows[rows[place]])).collect()
        };
        LazyTable { columns, len, row: Box::new(row) }
    }
}
