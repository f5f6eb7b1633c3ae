//! Live registers at each line, over the control-flow graph.
//!
//! A register counts at a line that reads or writes it, and wherever some path leads on to a read of
//! it before a write. A write ends the old value's life whatever the EXEC mask is. A call or an
//! indirect jump is taken to read every register that was written and not read since: the compiler
//! can only have set those up for the code on the other side.

mod set;
#[cfg(test)]
mod tests;

use rgp_decoder::code::{Block, Listing};
use rgp_decoder::isa::{Flow, Instruction, RegisterFile};
use set::RegisterSet;
use std::cmp::Reverse;
use std::collections::VecDeque;

/// How many registers are live.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Live {
    pub vgprs: u16,
    /// CDNA's accumulation registers.
    pub agprs: u16,
    /// Without `vcc`, `exec` and the other special registers.
    pub sgprs: u16,
}

impl Live {
    /// What limits occupancy.
    pub fn vector(self) -> u16 {
        self.vgprs + self.agprs
    }
}

/// Something in the code that hides register uses, so that the counts are estimates.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Caveat {
    Call,
    Jump,
    IndexedAccess,
    RawWords,
}

impl Caveat {
    fn of(instruction: &Instruction) -> Option<Self> {
        match (instruction.flow(), instruction.mnemonic()) {
            (_, None) => Some(Self::RawWords),
            (Flow::Call { .. }, _) => Some(Self::Call),
            (Flow::Jump, _) => Some(Self::Jump),
            (_, Some(name)) => ["_movrel", "_swaprel", "_gpr_idx_on"]
                .iter()
                .any(|part| name.contains(part))
                .then_some(Self::IndexedAccess),
        }
    }

    fn reason(self) -> &'static str {
        match self {
            Self::Call => "calls other code",
            Self::Jump => "jumps or returns to other code",
            Self::IndexedAccess => "indexes registers",
            Self::RawWords => "has unknown instructions",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Liveness {
    lines: Vec<Live>,
    caveats: Vec<Caveat>,
}

impl Liveness {
    pub fn of(listing: &Listing) -> Self {
        let mut caveats: Vec<_> = listing.instructions().iter().filter_map(Caveat::of).collect();
        caveats.sort_unstable();
        caveats.dedup();

        let mut accesses: Vec<_> = listing.instructions().iter().map(Access::of).collect();
        if caveats.contains(&Caveat::Call) || caveats.contains(&Caveat::Jump) {
            read_arguments(listing, &mut accesses);
        }
        let nodes = graph(listing);
        let mut predecessors = vec![Vec::new(); nodes.len()];
        for (number, node) in nodes.iter().enumerate() {
            node.successors.iter().for_each(|&next| predecessors[next].push(number));
        }
        let step =
            |index: usize| Transfer { remove: accesses[index].writes, add: accesses[index].reads };
        let transfers: Vec<Transfer> =
            nodes.iter().map(|node| node.range.clone().rev().map(step).collect()).collect();
        let live_out = solve(&transfers, (0..transfers.len()).rev(), |block| &predecessors[block]);

        let mut lines = vec![Live::default(); listing.len()];
        for (block, mut live) in listing.blocks().iter().zip(live_out) {
            for index in block.range.clone().rev() {
                live = step(index).apply(live);
                let held = live | accesses[index].writes;
                lines[index] = Live {
                    vgprs: held.count(RegisterFile::Vgpr),
                    agprs: held.count(RegisterFile::Agpr),
                    sgprs: held.count(RegisterFile::Sgpr),
                };
            }
        }
        Self { lines, caveats }
    }

    /// By index in the listing.
    pub fn lines(&self) -> &[Live] {
        &self.lines
    }

    /// The most of each kind, which need not be at one line.
    pub fn peak(&self) -> Live {
        self.lines.iter().fold(Live::default(), |peak, line| Live {
            vgprs: peak.vgprs.max(line.vgprs),
            agprs: peak.agprs.max(line.agprs),
            sgprs: peak.sgprs.max(line.sgprs),
        })
    }

    /// The first line of each local maximum of the vector registers, highest first.
    pub fn peaks(&self) -> Vec<usize> {
        let height = |index: usize| self.lines.get(index).map_or(0, |line| line.vector());
        let (mut peaks, mut start, mut before) = (Vec::new(), 0, 0);
        for plateau in self.lines.chunk_by(|a, b| a.vector() == b.vector()) {
            if height(start) > before.max(height(start + plateau.len())) {
                peaks.push(start);
            }
            before = height(start);
            start += plateau.len();
        }
        peaks.sort_by_key(|&index| Reverse(height(index)));
        peaks
    }

    /// Why the counts are only estimates, if they are, such as `the shader calls other code`.
    pub fn why_estimated(&self) -> Option<String> {
        let reasons: Vec<_> = self.caveats.iter().map(|caveat| caveat.reason()).collect();
        (!reasons.is_empty()).then(|| format!("the shader {}", reasons.join(" and ")))
    }
}

#[derive(Clone, Copy)]
struct Access {
    reads: RegisterSet,
    writes: RegisterSet,
}

impl Access {
    fn of(instruction: &Instruction) -> Self {
        Self { reads: instruction.reads().collect(), writes: instruction.writes().collect() }
    }
}

/// The blocks, and then a copy of each `else` header for the waves that skipped its `if`. Those have
/// all their lanes left and cannot skip the `else` too, on which path a register that both arms
/// write would seem to hold an older value.
fn graph(listing: &Listing) -> Vec<Block> {
    let mut nodes = listing.blocks().to_vec();
    let skips_to = |block: &Block| {
        let skips =
            listing.instructions()[block.range.end - 1].mnemonic() == Some("s_cbranch_execz");
        block.successors.get(1).copied().filter(|_| skips)
    };
    let copies: Vec<Option<usize>> = (listing.blocks().iter())
        .map(|block| {
            let is_else = skips_to(block).is_some()
                && flips_exec(&listing.instructions()[block.range.clone()]);
            is_else.then(|| {
                let mut copy = block.clone();
                copy.successors.truncate(1);
                nodes.push(copy);
                nodes.len() - 1
            })
        })
        .collect();
    for (node, block) in nodes.iter_mut().zip(listing.blocks()) {
        if let Some(copy) = skips_to(block).and_then(|target| copies[target]) {
            node.successors[1] = copy;
        }
    }
    nodes
}

/// Whether this is how ACO or LLVM hands EXEC to the lanes that an `if` left out.
fn flips_exec(code: &[Instruction]) -> bool {
    let writers =
        code.iter().filter(|line| line.writes().any(|run| run.file == RegisterFile::Exec));
    let mut names = writers
        .filter_map(Instruction::mnemonic)
        .skip_while(|name| name.starts_with("s_or_saveexec"));
    let flips = |name: &str| {
        ["s_andn2_", "s_and_not1_", "s_xor_"].iter().any(|start| name.starts_with(start))
    };
    names.next().is_some_and(flips) && names.next().is_none()
}

/// Makes each call and indirect jump read the registers that were written and not read since.
fn read_arguments(listing: &Listing, accesses: &mut [Access]) {
    let leaves = |index: usize| {
        matches!(listing.instructions()[index].flow(), Flow::Call { .. } | Flow::Jump)
    };
    let step = |index: usize, access: Access| Transfer {
        remove: if leaves(index) { RegisterSet::ALL } else { access.reads },
        add: if leaves(index) { RegisterSet::default() } else { access.writes },
    };
    let blocks = listing.blocks();
    let transfers: Vec<Transfer> = (blocks.iter())
        .map(|block| block.range.clone().map(|index| step(index, accesses[index])).collect())
        .collect();
    let unread_in = solve(&transfers, 0..blocks.len(), |block| &blocks[block].successors);
    for (block, mut unread) in blocks.iter().zip(unread_in) {
        for index in block.range.clone() {
            let access = &mut accesses[index];
            if leaves(index) {
                access.reads = access.reads | unread;
            }
            unread = step(index, *access).apply(unread);
        }
    }
}

/// What passing through some instructions does to a set.
#[derive(Clone, Copy, Default)]
struct Transfer {
    remove: RegisterSet,
    add: RegisterSet,
}

impl Transfer {
    fn apply(self, set: RegisterSet) -> RegisterSet {
        (set - self.remove) | self.add
    }
}

/// One step after the other.
impl FromIterator<Self> for Transfer {
    fn from_iter<I: IntoIterator<Item = Self>>(steps: I) -> Self {
        steps.into_iter().fold(Self::default(), |all, step| Self {
            remove: all.remove | step.remove,
            add: step.apply(all.add),
        })
    }
}

/// The set that flows into each block. A block is revisited only when its set has gained a
/// register, so the work is linear in the blocks whatever the shape of the graph.
fn solve<'a>(
    transfers: &[Transfer],
    order: impl Iterator<Item = usize>,
    flows_to: impl Fn(usize) -> &'a Vec<usize>,
) -> Vec<RegisterSet> {
    let mut sets = vec![RegisterSet::default(); transfers.len()];
    let mut queued = vec![true; transfers.len()];
    let mut queue: VecDeque<usize> = order.collect();
    while let Some(block) = queue.pop_front() {
        queued[block] = false;
        let out = transfers[block].apply(sets[block]);
        for &next in flows_to(block) {
            let merged = sets[next] | out;
            if merged != std::mem::replace(&mut sets[next], merged)
                && !std::mem::replace(&mut queued[next], true)
            {
                queue.push_back(next);
            }
        }
    }
    sets
}
