//! What the active lanes and the waiting ones still need, worked out backwards from the reads.

use rgp_decoder::code::Listing;

use super::masks::{Change, Mask};
use super::set::RegisterSet;
use super::solver;
use super::uses::Uses;

/// The registers whose values are read later.
#[derive(Clone, Default)]
pub(super) struct Needs {
    /// By the active lanes, and by the wave as a whole.
    pub active: RegisterSet,
    /// By the lanes that wait at each depth. A write by the active lanes does not end these.
    pub waiting: Vec<RegisterSet>,
}

impl Needs {
    /// Goes from after a line to before it.
    pub fn step_back(&mut self, uses: &Uses, mask: Mask) {
        if let Change::Narrow(outer) | Change::Flip(outer) | Change::Restore(outer) = mask.change {
            let (active, waiting) = (self.active, self.waiting_at(outer.into()));
            // What the lanes that were active before the line need, and what those that waited do.
            let (were_active, waited) = match mask.change {
                Change::Narrow(_) => (active | waiting, active | waiting),
                Change::Flip(_) => (active.scalar() | waiting, active),
                _ => (active, active),
            };
            self.active = were_active;
            self.waiting.resize(outer.into(), RegisterSet::default());
            self.waiting.resize(mask.depth.into(), waited.vector());
        }
        self.waiting.resize(mask.depth.into(), RegisterSet::default());
        self.active = (self.active - uses.overwrites) | uses.reads(self.active);
    }

    fn waiting_at(&self, depth: usize) -> RegisterSet {
        self.waiting.get(depth).copied().unwrap_or_default()
    }

    pub fn all(&self) -> RegisterSet {
        self.waiting.iter().fold(self.active, |all, &set| all | set)
    }

    /// Tells whether anything was added.
    fn add(&mut self, other: &Self, has_active_lanes: bool) -> bool {
        let active = if has_active_lanes { other.active } else { other.active.scalar() };
        self.waiting.resize(self.waiting.len().max(other.waiting.len()), RegisterSet::default());
        let waiting = self.waiting.iter_mut().zip(&other.waiting);
        waiting.fold(solver::grow(&mut self.active, active), |grew, (set, &more)| {
            solver::grow(set, more) || grew
        })
    }
}

/// At the end of each block.
pub(super) fn needs(listing: &Listing, uses: &[Uses], masks: &[Mask]) -> Vec<Needs> {
    let (blocks, predecessors) = (listing.blocks(), solver::predecessors(listing));
    let mut at_end = vec![Needs::default(); blocks.len()];
    solver::run((0..blocks.len()).rev(), |block, grown| {
        let mut needs = at_end[block].clone();
        blocks[block]
            .range
            .clone()
            .rev()
            .for_each(|index| needs.step_back(&uses[index], masks[index]));
        for &from in &predecessors[block] {
            let is_masked = masks[blocks[from].range.end - 1].depth > 0;
            let has_active_lanes = !(is_masked && is_way_with_no_lanes(listing, from, block));
            grown.extend(at_end[from].add(&needs, has_active_lanes).then_some(from));
        }
    });
    at_end
}

/// Whether a wave goes from one block to the other only when EXEC is zero.
fn is_way_with_no_lanes(listing: &Listing, from: usize, to: usize) -> bool {
    let block = &listing.blocks()[from];
    match (listing.instructions()[block.range.end - 1].mnemonic(), &block.successors[..]) {
        (Some("s_cbranch_execz"), &[_, way]) | (Some("s_cbranch_execnz"), &[way, _]) => way == to,
        _ => false,
    }
}

/// What is read before it is written, if every lane runs every line. `ends` gives the registers
/// whose old values a line ends.
pub(super) fn read_at_entry(
    listing: &Listing,
    uses: &[Uses],
    ends: impl Fn(&Uses) -> RegisterSet,
) -> RegisterSet {
    let (blocks, predecessors) = (listing.blocks(), solver::predecessors(listing));
    let (mut at_end, mut entry) =
        (vec![RegisterSet::default(); blocks.len()], RegisterSet::default());
    solver::run((0..blocks.len()).rev(), |block, grown| {
        let lines = uses[blocks[block].range.clone()].iter().rev();
        let live = lines.fold(at_end[block], |live, uses| (live - ends(uses)) | uses.reads(live));
        if block == 0 {
            entry = live;
        }
        // A skipped `if` is left out, but a loop that ends when EXEC is zero has no other way out.
        let is_skip = |from: usize| {
            let last = &listing.instructions()[blocks[from].range.end - 1];
            from < block
                && last.mnemonic() == Some("s_cbranch_execz")
                && is_way_with_no_lanes(listing, from, block)
                && predecessors[block].len() > 1
        };
        let ways = predecessors[block].iter().filter(|&&from| !is_skip(from));
        grown.extend(ways.filter(|&&from| solver::grow(&mut at_end[from], live)));
    });
    entry
}
