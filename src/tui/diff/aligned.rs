//! One pair's aligned listings as the rows of a table.

use std::ops::Range;
use std::sync::Arc;

use rgp_decoder::code::Listing;

use super::Comparison;
use crate::analysis::diff::{AFTER, BEFORE, Compared, Detail, Edit, Pair, Row};
use crate::analysis::lines::{Measured, Metric, Statistic};
use crate::tui::naming::instruction_at;

/// What the figures measure, and how they are summed up.
pub type Shown = (Metric, Statistic);

/// Each side's passes through some rows.
pub type Passes = [Option<Measured>; 2];

/// A row of the table: a block's heading, or an instruction.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Index into the alignment's blocks, for a heading.
    pub block: Option<usize>,
    /// Of the alignment.
    pub rows: Range<usize>,
    /// The entry after it and its instructions.
    pub end: usize,
}

pub struct Aligned {
    pub comparison: Arc<Comparison>,
    pair: usize,
    pub detail: Detail,
    pub entries: Vec<Entry>,
    blocks: Vec<Passes>,
}

impl Aligned {
    pub fn new(comparison: Arc<Comparison>, pair: usize) -> Self {
        let detail = comparison.detail(&comparison.pairs[pair], &Metric::ALL);
        let blocks: Vec<_> = detail.alignment.blocks.iter().map(|it| it.rows.clone()).collect();
        let mut entries = Vec::new();
        for (block, rows) in blocks.iter().enumerate() {
            let first = entries.len() + 1;
            entries.push(Entry { block: Some(block), rows: rows.clone(), end: first + rows.len() });
            let instruction = |(row, end)| Entry { block: None, rows: row..row + 1, end };
            entries.extend(rows.clone().zip(first + 1..).map(instruction));
        }
        let aligned = Self { comparison, pair, detail, entries, blocks: Vec::new() };
        Self { blocks: aligned.passes(&blocks), ..aligned }
    }

    pub fn pair(&self) -> &Pair {
        &self.comparison.pairs[self.pair]
    }

    pub fn listing(&self, side: usize) -> Option<&Listing> {
        let version = self.pair().versions[side].as_ref()?;
        Some(self.comparison.sessions[side].program.listing(version.function))
    }

    pub fn passes(&self, ranges: &[Range<usize>]) -> Vec<Passes> {
        self.detail.passes(self.comparison.captures(), self.pair(), ranges, &Metric::ALL)
    }

    /// `None` for a heading.
    pub fn row(&self, entry: &Entry) -> Option<&Row> {
        entry.block.is_none().then(|| &self.detail.alignment.rows[entry.rows.start])
    }

    /// An instruction's text, or a block's label. `None` if the side lacks it.
    pub fn text(&self, side: usize, entry: &Entry) -> Option<String> {
        let listing = self.listing(side)?;
        if let Some(block) = entry.block {
            return Some(listing.block_label(self.detail.alignment.blocks[block].blocks[side]?));
        }
        Some(instruction_at(listing, self.row(entry)?.lines[side]?))
    }

    /// As the capture after has it, if it does.
    pub fn latest_text(&self, entry: &Entry) -> String {
        self.text(AFTER, entry).or_else(|| self.text(BEFORE, entry)).unwrap_or_default()
    }

    pub fn compare(&self, entry: &Entry, (metric, statistic): Shown) -> Compared {
        match entry.block {
            Some(block) => self.detail.range(&entry.rows, &self.blocks[block], metric, statistic),
            None => self.detail.row(entry.rows.start, metric, statistic),
        }
    }

    /// The entries whose figure changed, largest change first. With no timing, the edited ones.
    pub fn by_change(&self, (metric, statistic): Shown) -> Vec<usize> {
        let alignment = &self.detail.alignment;
        let changes = self.detail.largest_changes(metric, statistic);
        let mut rows: Vec<_> = changes.into_iter().map(|(row, _)| row).collect();
        if rows.is_empty() {
            rows.extend(
                (0..alignment.rows.len()).filter(|&row| alignment.rows[row].edit != Edit::Same),
            );
        }
        let headings = |row| alignment.blocks.partition_point(|block| block.rows.start <= row);
        rows.into_iter().map(|row| row + headings(row)).collect()
    }
}
