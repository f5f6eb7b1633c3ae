//! The loops of a listing's control-flow graph.

use std::collections::BTreeMap;
use std::ops::Range;

use rgp_decoder::code::{Block, Listing};

use crate::analysis::lines::distribution::Distribution;

/// Loops nested deeper are not told apart from the one around them. This bounds the work.
const MAX_DEPTH: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loop {
    /// The block through which it is entered. Compilers do not always put it first.
    pub header: usize,
    /// Indices in the listing, from its first instruction to its last.
    pub lines: Range<usize>,
    /// 1 for a loop that is in no other.
    pub depth: usize,
    /// How often the header ran, for each time that a wave entered the loop.
    pub trips: Distribution,
    /// In rising order.
    blocks: Vec<usize>,
}

impl Loop {
    pub fn holds(&self, block: usize) -> bool {
        self.blocks.binary_search(&block).is_ok()
    }
}

/// In order of their first line, outer loops first. None has trips yet.
pub fn find(listing: &Listing) -> Vec<Loop> {
    let blocks = listing.blocks();
    let mut predecessors = vec![Vec::new(); blocks.len()];
    for (from, block) in blocks.iter().enumerate() {
        block.successors.iter().for_each(|&to| predecessors[to].push(from));
    }
    let Search { subtrees, latches } = Search::of(blocks);
    let mut headers: Vec<_> = latches.into_iter().collect();
    headers.sort_by_key(|(header, _)| subtrees[*header].start);

    let (mut depths, mut claimed_by) = (vec![0; blocks.len()], vec![None; blocks.len()]);
    let mut loops = Vec::new();
    for (header, mut open) in headers {
        if depths[header] == MAX_DEPTH {
            continue;
        }
        // Walk back from the latches to the header, among the blocks that were found through it.
        let mut body = vec![header];
        claimed_by[header] = Some(header);
        while let Some(block) = open.pop() {
            let is_below = subtrees[header].contains(&subtrees[block].start);
            if is_below && claimed_by[block].replace(header) != Some(header) {
                body.push(block);
                open.extend(&predecessors[block]);
            }
        }
        body.sort_unstable();
        body.iter().for_each(|&block| depths[block] += 1);
        let lines = blocks[body[0]].range.start..blocks[body[body.len() - 1]].range.end;
        let (depth, trips) = (depths[header], Distribution::default());
        loops.push(Loop { header, lines, depth, trips, blocks: body });
    }
    loops.sort_by_key(|found| (found.lines.start, found.depth));
    loops
}

/// A depth-first search from the entry, and then from whatever only computed jumps reach.
struct Search {
    /// For each block, its own number in order of discovery up to that of its last descendant.
    subtrees: Vec<Range<usize>>,
    /// For each header, the blocks that lead back to it.
    latches: BTreeMap<usize, Vec<usize>>,
}

impl Search {
    fn of(blocks: &[Block]) -> Self {
        const OPEN: usize = usize::MAX;
        let (mut subtrees, mut latches) = (vec![0..0; blocks.len()], BTreeMap::<_, Vec<_>>::new());
        let (mut found, mut path) = (0, Vec::new());
        for root in 0..blocks.len() {
            let mut next = Some(root).filter(|&root| subtrees[root].is_empty());
            loop {
                if let Some(block) = next.take() {
                    subtrees[block] = found..OPEN;
                    found += 1;
                    path.push((block, blocks[block].successors.iter()));
                }
                let Some((block, successors)) = path.last_mut() else { break };
                match successors.next() {
                    Some(&to) if subtrees[to].is_empty() => next = Some(to),
                    Some(&to) if subtrees[to].end == OPEN => {
                        latches.entry(to).or_default().push(*block)
                    }
                    Some(_) => {}
                    None => {
                        subtrees[*block].end = found;
                        path.pop();
                    }
                }
            }
        }
        Self { subtrees, latches }
    }
}
