//! Two listings side by side, in rows and blocks.

use super::fingerprint::Fingerprint;
use super::matching;
use super::{AFTER, BEFORE};
use rgp_decoder::code::Listing;
use std::collections::HashMap;
use std::ops::Range;

/// What became of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Same,
    /// Only the numbers of its registers differ.
    Renamed,
    /// It has other constants or modifiers.
    Changed,
    /// It has another place in its block. Its row is at the new one.
    Moved,
    Added,
    Removed,
}

impl Edit {
    /// In the order of `edit as usize`.
    pub const ALL: [Self; 6] =
        [Self::Same, Self::Renamed, Self::Changed, Self::Moved, Self::Added, Self::Removed];

    pub fn name(self) -> &'static str {
        ["same", "renamed", "changed", "moved", "added", "removed"][self as usize]
    }

    /// One character for a margin.
    pub fn mark(self) -> &'static str {
        [" ", "r", "~", "m", "+", "-"][self as usize]
    }
}

/// One instruction, before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Row {
    /// Indices in the two listings. At least one is there.
    pub lines: [Option<usize>; 2],
    pub edit: Edit,
}

/// Rows that hold at most one basic block of each side.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AlignedBlock {
    pub rows: Range<usize>,
    /// Indices in each listing's blocks. A block that the other side splits is in several of these.
    pub blocks: [Option<usize>; 2],
}

/// Each instruction of either listing is in exactly one row, so the changes of rows add up.
#[derive(Clone, Debug, Default)]
pub struct Alignment {
    pub rows: Vec<Row>,
    pub blocks: Vec<AlignedBlock>,
}

impl Alignment {
    /// A shader that only one side has is all added or all removed.
    pub fn of(listings: [Option<&Listing>; 2]) -> Self {
        let code = listings.map(|side| side.map(Fingerprint::of_listing).unwrap_or_default());
        let block_of = |side: usize, index| listings[side].map_or(0, |side| side.block_of(index));
        let rows = interleave(&code, block_of);

        let mut alignment = Self::default();
        let (mut start, mut blocks) = (0, [None; 2]);
        for (number, row) in rows.iter().enumerate() {
            let here = [BEFORE, AFTER].map(|side| Some(block_of(side, row.lines[side]?)));
            if blocks.iter().zip(here).any(|(&a, b)| a.zip(b).is_some_and(|(a, b)| a != b)) {
                alignment.push_block(&rows[start..number], blocks, &code);
                (start, blocks) = (number, [None; 2]);
            }
            blocks = [BEFORE, AFTER].map(|side| blocks[side].or(here[side]));
        }
        if !rows.is_empty() {
            alignment.push_block(&rows[start..], blocks, &code);
        }
        alignment
    }

    /// Joins each added line to the removed one with its text, or else its shape, if only one has it.
    fn push_block(
        &mut self,
        rows: &[Row],
        blocks: [Option<usize>; 2],
        code: &[Vec<Fingerprint>; 2],
    ) {
        let mut rows = rows.to_vec();
        for key in [|line: Fingerprint| line.text, |line: Fingerprint| line.shape] {
            let mut lone: HashMap<u64, [Vec<usize>; 2]> = HashMap::new();
            for (number, row) in rows.iter().enumerate() {
                let (side, index) = match row.lines {
                    [Some(index), None] => (BEFORE, index),
                    [None, Some(index)] => (AFTER, index),
                    _ => continue,
                };
                lone.entry(key(code[side][index])).or_default()[side].push(number);
            }
            for [removed, added] in lone.values() {
                if let (&[from], &[to]) = (&removed[..], &added[..]) {
                    rows[to].lines[BEFORE] = rows[from].lines[BEFORE].take();
                    rows[to].edit = Edit::Moved;
                }
            }
        }
        let start = self.rows.len();
        self.rows.extend(rows.into_iter().filter(|row| row.lines != [None; 2]));
        self.blocks.push(AlignedBlock { rows: start..self.rows.len(), blocks });
    }

    pub fn count(&self, edit: Edit) -> usize {
        self.rows.iter().filter(|row| row.edit == edit).count()
    }

    /// The stretch of one side's listing that some rows span. Empty if they have none of its lines.
    pub fn lines(&self, side: usize, rows: &Range<usize>) -> Range<usize> {
        let lines = self.rows[rows.clone()].iter().filter_map(|row| row.lines[side]);
        lines.clone().min().zip(lines.max()).map_or(0..0, |(first, last)| first..last + 1)
    }
}

/// The matched lines in order, and between them the others, a block of each side at a time.
fn interleave(code: &[Vec<Fingerprint>; 2], block_of: impl Fn(usize, usize) -> usize) -> Vec<Row> {
    let ends = [code[BEFORE].len(), code[AFTER].len()];
    let (mut rows, mut next) = (Vec::new(), [0_usize; 2]);
    for matched in matching::align(&code[BEFORE], &code[AFTER]).into_iter().chain([ends]) {
        let first = next;
        // The first round finishes the blocks that the last match is in.
        for round in 0.. {
            for (side, edit) in [(BEFORE, Edit::Removed), (AFTER, Edit::Added)] {
                let block = block_of(side, first[side].saturating_sub(1)) + round;
                while next[side] < matched[side] && block_of(side, next[side]) == block {
                    let mut lines = [None; 2];
                    lines[side] = Some(next[side]);
                    rows.push(Row { lines, edit });
                    next[side] += 1;
                }
            }
            if next == matched {
                break;
            }
        }
        if matched != ends {
            let [before, after] = [BEFORE, AFTER].map(|side| code[side][matched[side]]);
            let edit = match (before.text == after.text, before.shape == after.shape) {
                (true, _) => Edit::Same,
                (_, true) => Edit::Renamed,
                _ => Edit::Changed,
            };
            rows.push(Row { lines: matched.map(Some), edit });
            next = matched.map(|index| index + 1);
        }
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;
    use rgp_decoder::Target;
    use rgp_decoder::code::Program;
    use rgp_decoder::testing::assembler::assemble;
    use rgp_decoder::testing::elf::{Elf, Shader};

    fn align(before: &str, after: &str) -> Alignment {
        let target = Target::from_name("gfx1100").unwrap();
        let programs = [before, after].map(|source| {
            let elf = Elf::hsa(target).with(Shader::kernel("k", &assemble(target, source)));
            Program::from_elf(elf.build().into()).unwrap()
        });
        Alignment::of(programs.each_ref().map(|side| Some(side.listing(side.iter().next()?.0))))
    }

    /// `expected` has each row's mark, with `=` for the same, and `|` between blocks.
    #[track_caller]
    fn check(before: &str, after: &str, expected: &str) {
        let alignment = align(before, after);
        let marks = |block: &AlignedBlock| -> String {
            alignment.rows[block.rows.clone()].iter().map(|row| row.edit.mark()).collect()
        };
        let blocks: Vec<_> = alignment.blocks.iter().map(marks).collect();
        assert_eq!(blocks.join("|").replace(' ', "="), expected);
    }

    #[test]
    fn one_inserted_instruction_is_one_added_line_though_a_branch_now_goes_further() {
        check(
            "s_cbranch_scc1 end; v_mov_b32 v0, 1; end: s_endpgm",
            "s_cbranch_scc1 end; v_mov_b32 v0, 2; v_mov_b32 v0, 1; end: s_endpgm",
            "=|+=|=",
        );
    }

    #[test]
    fn renamed_registers_and_changed_constants_keep_their_rows() {
        check(
            "v_mov_b32 v0, 1; v_add_f32 v1, v0, v0; s_nop 0; s_endpgm",
            "v_mov_b32 v7, 2; v_add_f32 v8, v7, v7; s_endpgm",
            "~r-=",
        );
    }

    #[test]
    fn a_line_moves_within_its_block_but_not_out_of_it() {
        let (load, work) = ("s_load_b32 s4, s[0:1], 0", "v_mov_b32 v0, 1; v_add_f32 v1, v0, v0");
        check(&format!("{work}; {load}"), &format!("{}; {work}", load.replace("s4", "s5")), "m==");
        check(
            &format!("s_nop 0; top: {work}; {load}; s_cbranch_scc1 top"),
            &format!("s_nop 0; {load}; top: {work}; s_cbranch_scc1 top"),
            "=+|==-=",
        );
    }

    #[test]
    fn lines_at_the_edge_of_a_block_stay_in_it() {
        check(
            "s_nop 0; top: v_mov_b32 v0, 1; s_cbranch_scc1 top",
            "s_nop 0; s_mov_b32 s0, 0; top: s_mulk_i32 s0, 3; s_cbranch_scc1 top",
            "=+|-+=",
        );
    }

    #[test]
    fn every_line_of_random_code_is_in_exactly_one_row() {
        let statements =
            ["s_nop 0", "s_nop 1", "v_mov_b32 v0, 1", "s_cbranch_scc1 1", "s_branch -3"];
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..200 {
            let code = [(); 2].map(|()| {
                let length = random.usize(1..30);
                (0..length).map(|_| random.choice(statements).unwrap()).collect::<Vec<_>>()
            });
            let alignment = align(&code[BEFORE].join(";"), &code[AFTER].join(";"));
            for side in [BEFORE, AFTER] {
                let mut lines: Vec<_> =
                    alignment.rows.iter().filter_map(|row| row.lines[side]).collect();
                lines.sort_unstable();
                assert!(lines.into_iter().eq(0..code[side].len()));
            }
            let covered = alignment.blocks.iter().flat_map(|block| block.rows.clone());
            assert!(covered.eq(0..alignment.rows.len()));
        }
    }
}
