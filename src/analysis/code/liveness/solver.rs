//! Carries facts along a control-flow graph until nothing changes.

use std::collections::VecDeque;

use rgp_decoder::code::Listing;

use super::set::RegisterSet;

/// Visits each block in `order`, and again whenever a visit to another names it. A visit must name
/// only blocks whose facts grew, so that the work is linear in the blocks whatever the graph's shape.
pub(super) fn run(
    order: impl Iterator<Item = usize>,
    mut visit: impl FnMut(usize, &mut Vec<usize>),
) {
    let mut queue: VecDeque<usize> = order.collect();
    let (mut queued, mut grown) = (vec![true; queue.len()], Vec::new());
    while let Some(block) = queue.pop_front() {
        queued[block] = false;
        visit(block, &mut grown);
        queue.extend(grown.drain(..).filter(|&next| !std::mem::replace(&mut queued[next], true)));
    }
}

/// Adds `more` to a set, and tells whether it grew.
pub(super) fn grow(set: &mut RegisterSet, more: RegisterSet) -> bool {
    let merged = *set | more;
    merged != std::mem::replace(set, merged)
}

/// The set at the start of each block, given what each line does to it. `entry` is the set at the
/// entry, and `unreached` that of a block that no other leads to.
pub(super) fn forward(
    listing: &Listing,
    [entry, unreached]: [RegisterSet; 2],
    step: impl Fn(usize, RegisterSet) -> RegisterSet,
) -> Vec<RegisterSet> {
    let blocks = listing.blocks();
    let mut sets = vec![unreached; blocks.len()];
    blocks
        .iter()
        .flat_map(|block| &block.successors)
        .for_each(|&next| sets[next] = RegisterSet::default());
    sets.iter_mut().take(1).for_each(|first| *first = entry);
    run(0..blocks.len(), |block, grown| {
        let out = blocks[block].range.clone().fold(sets[block], |set, index| step(index, set));
        grown.extend(blocks[block].successors.iter().filter(|&&next| grow(&mut sets[next], out)));
    });
    sets
}

/// For each block, those that lead to it.
pub(super) fn predecessors(listing: &Listing) -> Vec<Vec<usize>> {
    let mut predecessors = vec![Vec::new(); listing.blocks().len()];
    for (number, block) in listing.blocks().iter().enumerate() {
        block.successors.iter().for_each(|&next| predecessors[next].push(number));
    }
    predecessors
}
