//! Which rows a listing shows: labels, instructions, folds and the filter.

use std::collections::BTreeSet;
use std::ops::Range;

use rgp_decoder::code::Listing;

use super::arrows::{Arrow, Arrows};
use crate::tui::naming::instruction_at;
use crate::tui::query::Query;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Row {
    /// The instruction; for a label, the first of its block.
    pub index: usize,
    pub is_label: bool,
}

impl Row {
    pub fn instruction(index: usize) -> Self {
        Self { index, is_label: false }
    }

    pub fn label(listing: &Listing, block: usize) -> Self {
        Self { index: listing.blocks()[block].range.start, is_label: true }
    }

    /// The instructions that it stands for.
    pub fn lines(self, listing: &Listing) -> Range<usize> {
        match self.is_label {
            true => listing.blocks()[listing.block_of(self.index)].range.clone(),
            false => self.index..self.index + 1,
        }
    }

    fn order(self) -> (usize, bool) {
        (self.index, !self.is_label)
    }
}

#[derive(Default)]
pub struct Outline {
    pub rows: Vec<Row>,
    pub arrows: Arrows,
}

impl Outline {
    /// A filter shows the lines that pass it, folded or not, under their labels.
    pub fn new(listing: &Listing, folded: &BTreeSet<usize>, filter: Option<&Query>) -> Self {
        let mut rows = Vec::new();
        for (number, block) in listing.blocks().iter().enumerate() {
            let shown = block.range.clone().filter(|&index| match filter {
                Some(filter) => filter.matches(instruction_at(listing, index)),
                None => !folded.contains(&number),
            });
            let mut shown = shown.map(Row::instruction).peekable();
            if filter.is_none() || shown.peek().is_some() {
                rows.push(Row::label(listing, number));
            }
            rows.extend(shown);
        }
        let mut outline = Self { rows, arrows: Arrows::default() };
        if filter.is_none() {
            let arrow = |index| {
                let target = Row::label(listing, listing.block_of(listing.branch_target(index)?));
                Some(Arrow {
                    from: outline.position(Row::instruction(index)),
                    to: outline.position(target),
                })
            };
            let arrows = (0..listing.len()).filter_map(arrow).collect();
            outline.arrows = Arrows::new(arrows, outline.rows.len());
        }
        outline
    }

    /// Where a row is, or else the nearest one before it, such as the label of its fold.
    pub fn position(&self, row: Row) -> usize {
        self.rows.partition_point(|shown| shown.order() <= row.order()).saturating_sub(1)
    }
}
