//! Live registers at each line, over the control-flow graph.
//!
//! A register counts at a line that reads or writes it, and wherever it holds a value that some
//! path leads on to a read of. `uses` says what each line reads and writes, `masks` where lanes are
//! switched off, and `lanes` what those lanes and the active ones still need.

mod lanes;
mod masks;
mod set;
mod solver;
#[cfg(test)]
mod tests;
mod uses;

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rgp_decoder::code::{Function, FunctionId, Listing, Program};
use rgp_decoder::isa::{Flow, RegisterFile};
use rgp_decoder::{Generation, HwStage};

use lanes::Needs;
use masks::{Change, Mask};
use set::RegisterSet;
use uses::Uses;

/// A compute wave starts with nothing in its VGPRs but the thread's id: x, y and z.
const THREAD_ID_VGPRS: u16 = 3;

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
    ImageAddress,
    MaskedWrite,
    UnknownMask,
}

impl Caveat {
    fn of(function: &Function, listing: &Listing, index: usize) -> Option<Self> {
        let instruction = &listing.instructions()[index];
        let is_gfx9 = function.target.generation() == Generation::Gfx9;
        match (instruction.flow(), instruction.mnemonic()) {
            (_, None) => Some(Self::RawWords),
            (Flow::Call { .. }, _) => Some(Self::Call),
            (Flow::Jump, _) => uses::leaves(listing, index).then_some(Self::Jump),
            (_, Some("image_get_resinfo")) => None,
            (_, Some(name)) if is_gfx9 && name.starts_with("image_") => Some(Self::ImageAddress),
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
            Self::ImageAddress => "has image addresses of a length that gfx9 does not encode",
            Self::MaskedWrite => "overwrites registers in only some lanes",
            Self::UnknownMask => "sets EXEC in a way that cannot be followed",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Liveness {
    lines: Vec<Live>,
    caveats: BTreeSet<Caveat>,
}

impl Liveness {
    pub fn of(program: &Program, id: FunctionId) -> Self {
        let (function, listing) = (program.function(id), program.listing(id));
        let mut caveats: BTreeSet<_> =
            (0..listing.len()).filter_map(|index| Caveat::of(function, listing, index)).collect();
        let uses = Uses::of(listing);
        let masks = masks::find(listing, &uses);
        let needs = lanes::needs(listing, &uses, &masks);
        let inputs = inputs(function, listing, &uses);
        let filled = solver::forward(listing, [inputs, RegisterSet::ALL], |index, set| {
            set | uses[index].writes
        });

        let (mut lines, mut filled_before) = (vec![Live::default(); listing.len()], Vec::new());
        for ((block, mut needs), filled) in listing.blocks().iter().zip(needs).zip(filled) {
            let writes = uses[block.range.clone()].iter().map(|uses| uses.writes);
            filled_before.clear();
            filled_before
                .extend(writes.scan(filled, |set, more| Some(std::mem::replace(set, *set | more))));
            for (index, &filled) in block.range.clone().zip(&filled_before).rev() {
                let (uses, mask) = (&uses[index], masks[index]);
                needs.step_back(uses, mask);
                if mask.change == Change::Unknown {
                    caveats.insert(Caveat::UnknownMask);
                } else if !(kept_for_waiting_lanes(&needs, uses, mask) & filled).is_empty() {
                    caveats.insert(Caveat::MaskedWrite);
                }
                let held = (needs.all() & filled) | uses.reads(RegisterSet::ALL) | uses.writes;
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

    pub fn is_estimate(&self) -> bool {
        !self.caveats.is_empty()
    }

    /// Why the counts are only estimates, if they are, such as `the shader calls other code`.
    pub fn why_estimated(&self) -> Option<String> {
        let reasons: Vec<_> = self.caveats.iter().map(|caveat| caveat.reason()).collect();
        self.is_estimate().then(|| format!("the shader {}", reasons.join(" and ")))
    }
}

/// The registers that may hold a value at the entry. Others can seem to be read before any write,
/// where only some lanes or one half of them are ever written, but they hold nothing.
fn inputs(function: &Function, listing: &Listing, uses: &[Uses]) -> RegisterSet {
    // Assembly with no descriptor and no metadata can be a function with any arguments.
    let is_kernel = function.hw_stage == Some(HwStage::Cs) && function.resources.vgprs.is_some();
    let (read, vgprs) = if is_kernel {
        (lanes::read_at_entry(listing, uses, |uses| uses.writes), THREAD_ID_VGPRS)
    } else {
        // Inputs and arguments fill the VGPRs from v0 up.
        let read = lanes::read_at_entry(listing, uses, |uses| uses.overwrites);
        (read, read.vgpr_end().max(1))
    };
    read | RegisterSet::first_vgprs(vgprs) | RegisterSet::ALL.scalar()
}

/// The registers that a line overwrites while lanes that skipped it wait to read them. The code
/// does not say whether those lanes use the older value, or whether it is a leftover.
fn kept_for_waiting_lanes(needs: &Needs, uses: &Uses, mask: Mask) -> RegisterSet {
    let skipped =
        needs.waiting.iter().enumerate().filter(|(depth, _)| mask.flipped >> depth & 1 == 0);
    let waiting = skipped.fold(RegisterSet::default(), |all, (_, &set)| all | set);
    (waiting & uses.overwrites) - needs.active
}
