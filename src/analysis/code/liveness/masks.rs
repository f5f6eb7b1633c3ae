//! Where lanes are switched off and on again.
//!
//! Compilers nest EXEC masks as the source nests its branches. An `if` saves EXEC in a scalar
//! register and narrows it, an `else` hands it to the lanes that were left out, and the end restores
//! it. This follows the saved masks through the scalar registers, and so finds each line's *depth*:
//! the number of groups of lanes that wait to be switched on again.
//!
//! ```text
//! s_and_saveexec_b32 s2, vcc_lo       Narrow(0), to depth 1
//! s_and_not1_b32 exec_lo, s2, exec_lo Flip(0): the group that waited runs, and the other waits
//! s_mov_b32 exec_lo, s2               Restore(0)
//! ```

use rgp_decoder::code::Listing;
use rgp_decoder::isa::{Instruction, RegisterFile};

use super::uses::Uses;

/// Masks that are nested deeper are not followed. This bounds the work.
const MAX_DEPTH: u8 = 32;

/// What a line does to the lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Change {
    #[default]
    None,
    /// Of all the lanes of this depth, some run and the others start to wait.
    Narrow(u8),
    /// The lanes that left this depth change places with the active ones.
    Flip(u8),
    /// The lanes that left this depth, or a deeper one, run again.
    Restore(u8),
    /// Something else, such as switching on every lane for a while. It is taken to change nothing.
    Unknown,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Mask {
    /// Before the line.
    pub depth: u8,
    pub change: Change,
    /// A bit for each depth whose waiting lanes have run their arm of an `if` already.
    pub flipped: u64,
}

/// For each line.
pub(super) fn find(listing: &Listing, uses: &[Uses]) -> Vec<Mask> {
    let mut masks = vec![Mask::default(); listing.len()];
    if uses.iter().any(|uses| uses.touches_exec) {
        // Lanes that leave a loop wait through all its later iterations. So a loop whose end is
        // deeper than its start gets a depth of its own, which takes a second walk.
        let mut loses_lanes = vec![false; listing.blocks().len()];
        if walk(listing, uses, &mut loses_lanes, &mut masks) {
            walk(listing, uses, &mut loses_lanes, &mut masks);
        }
    }
    masks
}

/// Gives each block the state of the first path that reaches it. True if it found a loop that
/// loses lanes.
fn walk(listing: &Listing, uses: &[Uses], loses_lanes: &mut [bool], masks: &mut [Mask]) -> bool {
    let (blocks, known) = (listing.blocks(), loses_lanes.to_vec());
    let mut seen = vec![false; blocks.len()];
    let mut open: Vec<_> = (0..blocks.len()).rev().map(|root| (root, State::default())).collect();
    while let Some((number, mut state)) = open.pop() {
        if std::mem::replace(&mut seen[number], true) {
            continue;
        }
        state.depth = MAX_DEPTH.min(state.depth + u8::from(known[number]));
        for index in blocks[number].range.clone() {
            let (depth, flipped) = (state.depth, state.flipped);
            let change = state.run(&listing.instructions()[index], &uses[index]);
            masks[index] = Mask { depth, change, flipped };
        }
        for &next in blocks[number].successors.iter().rev() {
            if seen[next] {
                loses_lanes[next] |=
                    next <= number && state.depth > masks[blocks[next].range.start].depth;
            } else {
                open.push((next, state.clone()));
            }
        }
    }
    *loses_lanes != known
}

/// What a scalar operand holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lanes {
    /// EXEC itself.
    Active,
    /// All lanes of a depth.
    Saved(u8),
    /// Those that have left a depth: for an `else`, or out of a loop.
    Left(u8),
    Other,
}

#[derive(Clone, Default)]
struct State {
    depth: u8,
    flipped: u64,
    /// By the first register of each mask.
    held: Vec<((RegisterFile, u16), Lanes)>,
}

impl State {
    fn run(&mut self, instruction: &Instruction, uses: &Uses) -> Change {
        let name = instruction.mnemonic().unwrap_or_default();
        let operation = name
            .strip_prefix("s_")
            .and_then(|it| it.strip_suffix("_b32").or(it.strip_suffix("_b64")));
        let may_hold_mask = !uses.writes.scalar().is_empty() || name.starts_with("v_cmp");
        if !uses.touches_exec && operation.is_none() && !may_hold_mask {
            return Change::None;
        }
        // gfx11 renamed these.
        let operation =
            operation.map(|it| it.replace("and_not1", "andn2").replace("and_not0", "andn1"));
        let operation = operation.as_deref().unwrap_or_default();
        let sources = self.sources(instruction, operation);
        let mut change = Change::None;
        let mut result = self.result(operation, sources);
        if instruction.writes().any(|run| run.file == RegisterFile::Exec) {
            (change, result) = self.write_exec(name, operation, sources);
        }
        for run in instruction.writes() {
            let numbers = run.first..run.first + run.count;
            self.held.retain(|((file, first), _)| *file != run.file || !numbers.contains(first));
            if result != Lanes::Other && matches!(run.file, RegisterFile::Sgpr | RegisterFile::Vcc)
            {
                self.held.push(((run.file, run.first), result));
            }
        }
        self.apply(change)
    }

    /// The first two sources, in the order of the text, where `reads` lists a register only once.
    fn sources(&self, instruction: &Instruction, operation: &str) -> [Lanes; 2] {
        let lanes = |text: &str| match text {
            "exec" | "exec_lo" => Lanes::Active,
            "0" => Lanes::Left(self.depth),
            "-1" if operation != "and" => Lanes::Saved(0),
            _ => {
                let run = instruction.reads().find(|run| run.to_string() == text);
                let held =
                    run.and_then(|run| self.held.iter().find(|it| it.0 == (run.file, run.first)));
                held.map_or(Lanes::Other, |it| it.1)
            }
        };
        let is_logical = ["mov", "and", "or", "xor"].iter().any(|it| operation.starts_with(it));
        let text = if is_logical { instruction.to_string() } else { String::new() };
        let mut operands = text.split(", ").skip(1);
        let sources = [(); 2].map(|()| operands.next().map_or(Lanes::Other, lanes));
        // A register that is set to -1 is more likely a condition than a mask.
        if sources[0] == Lanes::Saved(0) && text.ends_with("-1") && !text.contains("exec") {
            return [Lanes::Other; 2];
        }
        sources
    }

    /// What an operation that leaves EXEC alone gives.
    fn result(&self, operation: &str, sources: [Lanes; 2]) -> Lanes {
        use Lanes::*;
        match (operation, sources) {
            ("mov", [Active, _]) => Saved(self.depth),
            ("mov", [source, _]) => source,
            ("xor", [Active | Other, Saved(depth)] | [Saved(depth), Active]) => Left(depth),
            ("andn2", [Saved(depth), Active]) => Left(depth),
            ("or", [Left(a), Left(b)]) => Left(a.min(b)),
            ("or", [Left(depth), _] | [_, Left(depth)]) => Left(depth),
            // A discard takes its lanes out of the masks of the branches around it.
            ("and" | "andn2", [outer @ (Saved(depth) | Left(depth)), _]) if depth < self.depth => {
                outer
            }
            _ => Other,
        }
    }

    /// The change, and what the instruction's other destination gets.
    fn write_exec(&self, name: &str, operation: &str, sources: [Lanes; 2]) -> (Change, Lanes) {
        use Lanes::*;
        let (saved, is_outer) = (Saved(self.depth), |depth| depth < self.depth);
        let narrow = Change::Narrow(self.depth);
        let levels = self
            .held
            .iter()
            .filter_map(|it| if let Saved(depth) = it.1 { Some(depth) } else { None });
        let last_saved = levels.max();
        match (operation, sources) {
            _ if name.starts_with("v_cmpx") => (narrow, Other),
            ("and_saveexec" | "andn1_saveexec", _) => (narrow, saved),
            ("or_saveexec" | "andn2_saveexec", [Left(depth), _])
            | ("andn2_saveexec", [Saved(depth), _])
                if is_outer(depth) =>
            {
                (Change::Flip(depth), Left(depth))
            }
            ("andn2" | "xor", [Saved(depth), Active])
            | ("xor", [Active, Saved(depth)])
            | ("andn2_wrexec", [Saved(depth), _])
            | ("mov", [Left(depth), _])
                if is_outer(depth) =>
            {
                (Change::Flip(depth), Other)
            }
            // The second half of LLVM's `else`, after `s_or_saveexec`.
            ("xor", [Active, Left(_)]) => (Change::None, Other),
            ("mov", [Saved(depth), _])
            | ("or", [Active, Saved(depth) | Left(depth)] | [Saved(depth) | Left(depth), Active])
                if depth <= self.depth =>
            {
                (Change::Restore(depth), Other)
            }
            ("andn2", [Active, Left(_)]) => (narrow, Other),
            // Lanes that nothing remembers never come back, as after a discard.
            ("and" | "andn2" | "xor", [Active, _]) | ("and", [_, Active]) => {
                (if last_saved == Some(self.depth) { narrow } else { Change::None }, Other)
            }
            // Helper lanes hold no value of their own.
            ("wqm", _) => (Change::None, Other),
            // The saved mask was spilled.
            ("or", [Active, Other] | [Other, Active]) => {
                (Change::Restore(self.depth.saturating_sub(1)), Other)
            }
            ("and" | "andn2", [Saved(depth), Other]) => (Change::Narrow(depth), Other),
            // A mask that is computed, such as of the first so many lanes.
            (_, [Other | Left(_), Other]) if !operation.ends_with("exec") && operation != "not" => {
                (Change::Narrow(last_saved.unwrap_or(0)), Other)
            }
            _ => (Change::Unknown, saved),
        }
    }

    fn apply(&mut self, change: Change) -> Change {
        let (outer, depth) = match change {
            Change::Narrow(MAX_DEPTH) => return Change::Unknown,
            Change::Narrow(outer) | Change::Flip(outer) => (outer, outer + 1),
            Change::Restore(outer) => (outer, outer),
            Change::None | Change::Unknown => return change,
        };
        self.depth = depth;
        let is_flip = matches!(change, Change::Flip(_));
        self.flipped = self.flipped & ((1 << outer) - 1) | u64::from(is_flip) << outer;
        self.held.retain(|it| !matches!(it.1, Lanes::Saved(inner) if inner > outer));
        change
    }
}
