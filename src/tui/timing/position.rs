//! Where the user is in a listing, and all that they have done to it. Esc brings a whole one back.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::Arc;

use rgp_decoder::code::{FunctionId, Line, Listing, Program};
use rgp_decoder::isa::{Instruction, Registers};

use super::outline::Row;
use crate::tui::naming::instruction_at;
use crate::tui::query::Query;

/// One trip of one wave through a loop.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Iteration {
    pub wave: u32,
    /// From 0.
    pub number: usize,
    pub count: usize,
    pub records: Range<usize>,
    /// A line of the loop.
    pub line: Line,
}

/// The lists that `d` goes through, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LinkKind {
    Causes,
    Waits,
    Targets,
    Branches,
    Holders,
    Writers,
}

#[derive(Clone, Debug, Default)]
pub struct Position {
    /// The shader, or a function that it called. `None` if its code is unknown.
    pub function: Option<FunctionId>,
    pub row: Row,
    pub top: usize,
    /// The next frame puts the cursor mid-screen, if it is not in sight.
    pub has_leapt: bool,
    pub folded: Arc<BTreeSet<usize>>,
    pub filter: Option<Query>,
    /// The other end of the range.
    pub anchor: Option<Row>,
    /// The list that `d` opened, and the cursor in it.
    pub links: Option<(LinkKind, usize)>,
    pub iteration: Option<Iteration>,
    pub register: Option<Registers>,
    /// Where `H` or Tab last led, so that Tab goes on from there after a look around.
    pub heat: Option<Line>,
}

impl Position {
    pub fn listing<'a>(&self, program: &'a Program) -> Option<&'a Listing> {
        Some(program.listing(self.function?)).filter(|listing| !listing.is_empty())
    }

    pub fn line(&self, program: &Program) -> Option<Line> {
        self.listing(program)
            .and(self.function)
            .map(|function| program.line(function, self.row.index))
    }

    pub fn range(&self, program: &Program) -> Option<Range<usize>> {
        let listing = self.listing(program)?;
        let (from, to) = (self.anchor?.lines(listing), self.row.lines(listing));
        Some(from.start.min(to.start)..from.end.max(to.end))
    }

    pub fn lists(&self, kind: LinkKind) -> bool {
        self.links.is_some_and(|(open, _)| open == kind)
    }

    /// Puts the cursor on a line, and undoes the fold or the filter that hides it.
    pub fn reveal(&mut self, program: &Program, line: Line) {
        let Some((function, index)) = program.resolve(line) else { return };
        let listing = program.listing(function);
        if index >= listing.len() {
            return;
        }
        if self.function.replace(function) != Some(function) {
            (self.folded, self.anchor, self.top) = Default::default();
        }
        if self.folded.contains(&listing.block_of(index)) {
            Arc::make_mut(&mut self.folded).remove(&listing.block_of(index));
        }
        self.filter.take_if(|filter| !filter.matches(instruction_at(listing, index)));
        (self.row, self.has_leapt, self.links) = (Row::instruction(index), true, None);
    }

    pub fn toggle_fold(&mut self, listing: &Listing) {
        let (block, folded) = (listing.block_of(self.row.index), Arc::make_mut(&mut self.folded));
        if !folded.remove(&block) {
            folded.insert(block);
            self.row = Row::label(listing, block);
        }
    }

    /// Unfolds all if most blocks are folded, and else folds all.
    pub fn toggle_all_folds(&mut self, listing: &Listing) {
        let blocks = listing.blocks().len();
        if 2 * self.folded.len() >= blocks {
            self.folded = Arc::default();
        } else {
            self.folded = Arc::new((0..blocks).collect());
            self.row = Row::label(listing, listing.block_of(self.row.index));
        }
        self.has_leapt = true;
    }

    /// Goes through the registers of the cursor's instruction, and then to none.
    pub fn next_register(&mut self, listing: &Listing) {
        let mut all = Vec::new();
        for registers in operands(&listing.instructions()[self.row.index]) {
            if !all.contains(&registers) {
                all.push(registers);
            }
        }
        let current = all.iter().position(|&registers| Some(registers) == self.register);
        self.register = all.get(current.map_or(0, |current| current + 1)).copied();
    }

    /// The operands of an instruction that overlap the highlighted register.
    pub fn highlighted(&self, instruction: &Instruction) -> Vec<Registers> {
        let Some(chosen) = self.register else { return Vec::new() };
        let overlaps = |other: &Registers| {
            other.file == chosen.file
                && other.first < chosen.first + chosen.count
                && chosen.first < other.first + other.count
        };
        operands(instruction).filter(overlaps).collect()
    }
}

fn operands(instruction: &Instruction) -> impl Iterator<Item = Registers> {
    instruction.writes().chain(instruction.reads())
}
