use super::Function;
use crate::isa::{self, Flow, Instruction};
use crate::{GpuAddress, Problem};
use std::ops::Range;

/// `s_code_end`. Mesa puts this word before a shader's constant data on gfx9 too.
const CODE_END: [u8; 4] = 0xbf9f_0000_u32.to_le_bytes();

/// A function's instructions, up to its end or its first `s_code_end`, in basic blocks.
#[derive(Debug)]
pub struct Listing {
    entry: GpuAddress,
    instructions: Vec<Instruction>,
    offsets: Vec<u32>,
    /// The index of each jump to a constant address in this listing, and that of its target.
    jumps: Vec<(usize, usize)>,
    blocks: Vec<Block>,
    problems: Vec<Problem>,
}

/// Instructions that are entered only at the first and left only at the last. A call is not a way out.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// Indices in the listing. Never empty.
    pub range: Range<usize>,
    /// Indices of blocks: the one that it falls through to, if it can, then the one that it branches to.
    pub successors: Vec<usize>,
    /// Whether a branch or a direct call in this listing leads to its first instruction.
    pub is_branch_target: bool,
}

impl Listing {
    pub(super) fn decode(function: &Function) -> Self {
        let code = function.code();
        let (mut instructions, mut offsets) = (Vec::new(), Vec::new());
        let mut offset = 0;
        while offset < code.len() && !code[offset..].starts_with(&CODE_END) {
            let instruction = isa::decode(function.target, function.wave_size, &code[offset..]);
            offsets.push(offset as u32);
            offset += instruction.size() as usize;
            instructions.push(instruction);
        }
        let (entry, jumps, blocks, problems) =
            (function.address, Vec::new(), Vec::new(), Vec::new());
        let mut listing = Self { entry, instructions, offsets, jumps, blocks, problems };
        listing.blocks = listing.find_blocks();
        listing.jumps = listing.find_constant_jumps();
        if !listing.jumps.is_empty() {
            listing.blocks = listing.find_blocks();
        }
        listing.problems.extend(listing.raw_words(function));
        listing
    }

    fn find_constant_jumps(&self) -> Vec<(usize, usize)> {
        let jump = |block: &Block| {
            let distance = isa::constant_jump(&self.instructions[block.range.clone()])?;
            let last = block.range.end - 1;
            Some((last, self.index_at(self.offsets[last].checked_add_signed(distance)?)?))
        };
        self.blocks.iter().filter(|block| block.successors.is_empty()).filter_map(jump).collect()
    }

    fn find_blocks(&self) -> Vec<Block> {
        // For each index at which a block starts, whether a branch leads there.
        let mut starts = vec![None; self.len() + 1];
        starts[0] = Some(false);
        for (index, instruction) in self.instructions.iter().enumerate() {
            if !matches!(instruction.flow(), Flow::Next | Flow::Call { .. }) {
                starts[index + 1].get_or_insert(false);
            }
            if let Some(target) = self.branch_target(index) {
                starts[target] = Some(true);
            }
        }
        starts[self.len()] = Some(false);
        let starts: Vec<(usize, bool)> = starts
            .into_iter()
            .enumerate()
            .filter_map(|(index, start)| Some((index, start?)))
            .collect();
        let block = |(number, pair): (usize, &[(usize, bool)])| {
            let (range, is_branch_target) = (pair[0].0..pair[1].0, pair[0].1);
            let last = range.end - 1;
            let (falls_through, target) = match self.instructions[last].flow() {
                Flow::Next | Flow::Call { .. } => (true, None),
                Flow::Branch { conditional, .. } => (conditional, self.branch_target(last)),
                _ => (false, self.branch_target(last)),
            };
            let next = (falls_through && range.end < self.len()).then_some(number + 1);
            let target = target.map(|index| starts.partition_point(|start| start.0 < index));
            let successors = next.into_iter().chain(target.filter(|_| target != next)).collect();
            Block { range, successors, is_branch_target }
        };
        starts.windows(2).enumerate().map(block).collect()
    }

    fn raw_words(&self, function: &Function) -> Option<Problem> {
        let mut raw = (0..self.len()).filter(|&index| self.instructions[index].is_raw());
        let first = self.address(raw.next()?);
        let what = match raw.count() {
            0 => format!("the instruction at {first} is unknown or cut off, and is shown"),
            more => format!(
                "{} instructions from {first} on are unknown or cut off, and are shown",
                more + 1
            ),
        };
        Some(Problem::new(format!("shader {}: {what} as raw words", function.name)))
    }

    /// The number of instructions. A VOPD pair is one.
    pub fn len(&self) -> usize {
        self.instructions.len()
    }

    /// Whether the function has no code, or starts with `s_code_end`.
    pub fn is_empty(&self) -> bool {
        self.instructions.is_empty()
    }

    /// In address order. The other methods' `index` is a position in this slice.
    pub fn instructions(&self) -> &[Instruction] {
        &self.instructions
    }

    /// In bytes from the function's entry.
    pub fn offset(&self, index: usize) -> u32 {
        self.offsets[index]
    }

    /// The function's [address](Function::address) plus the instruction's offset.
    pub fn address(&self, index: usize) -> GpuAddress {
        self.entry.offset(self.offsets[index].into())
    }

    /// The instruction that starts exactly at `offset`.
    pub fn index_at(&self, offset: u32) -> Option<usize> {
        self.offsets.binary_search(&offset).ok()
    }

    /// Where a branch or a direct call leads, if that is the start of an instruction of this listing.
    /// A jump to `s_getpc`'s result plus a constant counts as a branch.
    pub fn branch_target(&self, index: usize) -> Option<usize> {
        match self.instructions[index].flow() {
            Flow::Branch { offset, .. } | Flow::Call { offset: Some(offset) } => {
                self.index_at(self.offsets[index].checked_add_signed(offset)?)
            }
            Flow::Jump => {
                let found = self.jumps.binary_search_by_key(&index, |jump| jump.0);
                found.ok().map(|position| self.jumps[position].1)
            }
            _ => None,
        }
    }

    /// In address order. Each instruction is in exactly one.
    pub fn blocks(&self) -> &[Block] {
        &self.blocks
    }

    /// The index of the block that holds an instruction.
    pub fn block_of(&self, index: usize) -> usize {
        self.blocks.partition_point(|block| block.range.end <= index)
    }

    /// The name of the block at an index, such as `BB3`.
    pub fn block_label(&self, block: usize) -> String {
        format!("BB{block}")
    }

    /// Appends an instruction's text, with a block's label for the target of a branch.
    pub fn write_text(&self, index: usize, out: &mut String) {
        let label = self.branch_target(index).map(|target| self.block_label(self.block_of(target)));
        self.instructions[index].write_text(out, label.as_deref());
    }

    /// Warns of instructions that are shown as raw words.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }
}
