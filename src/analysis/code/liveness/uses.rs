//! The registers that each line reads and writes, with guesses for those that the code hides.

use rgp_decoder::code::Listing;
use rgp_decoder::isa::{Flow, Instruction, RegisterFile};

use super::set::RegisterSet;
use super::solver;

/// Opcodes of which each half of the result comes from the same half of the sources.
const BITWISE: [&str; 6] =
    ["v_mov_b32", "v_cndmask_b32", "v_and_b32", "v_or_b32", "v_xor_b32", "v_not_b32"];

#[derive(Clone, Copy, Default)]
pub(super) struct Uses {
    reads: RegisterSet,
    /// Whole registers, however little of them is written.
    pub writes: RegisterSet,
    pub overwrites: RegisterSet,
    is_bitwise: bool,
    /// The line reads or writes EXEC as a scalar, or compares into it.
    pub touches_exec: bool,
}

impl Uses {
    /// For each line.
    pub fn of(listing: &Listing) -> Vec<Self> {
        let mut guesses = Vec::new();
        let lines = listing.instructions().iter().enumerate().map(|(index, instruction)| {
            let (uses, possible) = Self::of_instruction(instruction);
            if leaves(listing, index) {
                guesses.push((index, RegisterSet::ALL));
            } else if !possible.is_empty() {
                guesses.push((index, possible));
            }
            uses
        });
        let mut uses: Vec<Self> = lines.collect();
        if !guesses.is_empty() {
            read_what_was_set_up(listing, &mut uses, &guesses);
        }
        uses
    }

    /// Also what the instruction may or may not read.
    fn of_instruction(instruction: &Instruction) -> (Self, RegisterSet) {
        let (mut uses, mut possible) = (Self::default(), RegisterSet::default());
        let name = instruction.mnemonic().unwrap_or_default();
        let mut destinations = 0;
        for access in instruction.accesses() {
            let reads = if access.is_certain { &mut uses.reads } else { &mut possible };
            reads.insert(access.registers, access.read);
            uses.writes.insert(access.registers, [access.is_written; 2]);
            uses.overwrites.insert(access.registers, access.overwritten);
            uses.touches_exec |= access.registers.file == RegisterFile::Exec
                && (access.is_written || name.starts_with("s_"));
            destinations += usize::from(access.overwritten == [true; 2]);
        }
        // SDWA moves halves about, and is the only encoding of these with 0xf9 as a source.
        let is_sdwa = instruction.words()[0] & 0x1ff == 0xf9;
        uses.is_bitwise = destinations == 1 && !is_sdwa && BITWISE.contains(&name);
        (uses, possible)
    }

    /// What the line needs, given what is live after it. A copy of a register of which only one
    /// half is used later needs only that half.
    pub fn reads(&self, live_after: RegisterSet) -> RegisterSet {
        let wanted = live_after & self.writes;
        if self.is_bitwise && !wanted.is_empty() {
            self.reads.in_halves_of(wanted)
        } else {
            self.reads
        }
    }
}

/// Whether a line calls, returns or jumps to code that is not in the listing.
pub(super) fn leaves(listing: &Listing, index: usize) -> bool {
    match listing.instructions()[index].flow() {
        Flow::Call { .. } => true,
        Flow::Jump => listing.branch_target(index).is_none(),
        _ => false,
    }
}

/// Of the registers that a line may read, it is taken to read those that were written and not read
/// since: the compiler can only have set those up for it.
fn read_what_was_set_up(listing: &Listing, uses: &mut [Uses], guesses: &[(usize, RegisterSet)]) {
    let possible = |index: usize| {
        let found = guesses.binary_search_by_key(&index, |guess| guess.0);
        found.map_or(RegisterSet::default(), |position| guesses[position].1)
    };
    let step = |index: usize, uses: &Uses, unread: RegisterSet| match leaves(listing, index) {
        true => RegisterSet::default(),
        false => (unread - uses.reads - possible(index)) | uses.writes,
    };
    let unread_in = solver::forward(listing, Default::default(), |index, unread| {
        step(index, &uses[index], unread)
    });
    for (block, mut unread) in listing.blocks().iter().zip(unread_in) {
        for index in block.range.clone() {
            uses[index].reads = uses[index].reads | (unread & possible(index));
            unread = step(index, &uses[index], unread);
        }
    }
}
