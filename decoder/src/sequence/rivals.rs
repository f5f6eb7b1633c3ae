//! Which other shaders fit a way too. Every graphics wave asks this of all the draws in flight.

use std::cell::Cell;
use std::ops::Range;

use super::window::{Candidate, Draws};
use crate::HwStage;
use crate::sqtt::draws::{Commands, EntryId};

/// What each work of the graphics queue could run, laid out for a quick look at a range of them.
#[derive(Default)]
pub(super) struct Roster {
    /// The [`Commands::codes`] of all their entries.
    codes: Vec<u32>,
    /// In step with `codes`.
    owners: Vec<(EntryId, HwStage, u32)>,
    /// Where each work's start in `codes`, and where the last one's end.
    starts: Vec<usize>,
    /// For each work, a bit for each stage whose shader is not recorded.
    unrecorded: Vec<u8>,
}

impl Roster {
    pub fn new(commands: &Commands) -> Self {
        let mut roster = Self { starts: vec![0], ..Self::default() };
        for &work in &commands.graphics {
            let mut unrecorded = 0;
            for (stage, id) in HwStage::ALL.into_iter().zip(commands.work(work).entries) {
                let Some(id) = id else { continue };
                roster.codes.push(commands.codes[id.index()]);
                roster.owners.push((id, stage, work));
                let entry = &commands.entries[id.index()];
                unrecorded |= u8::from(entry.shader().is_none()) << stage as u8;
            }
            roster.starts.push(roster.codes.len());
            roster.unrecorded.push(unrecorded);
        }
        roster
    }

    /// Whether any candidate of `draws` fits. Only those that `known` lacks are tried out.
    pub fn any_fits(
        &self,
        (commands, draws): (&Commands, &Draws),
        known: &Rivals,
        mut try_out: impl FnMut(Candidate) -> bool,
    ) -> bool {
        let positions = draws.positions();
        let mut fits = |code, (id, stage, work): (EntryId, _, _)| {
            known.fits(code, || try_out(Candidate::new(commands.entries[id.index()], stage, work)))
        };
        let range = self.starts[positions.start]..self.starts[positions.end];
        let is_issued = known.any_in(range, |&index| {
            let (id, stage, work) = self.owners[index];
            fits(self.codes[index], (id, stage, Some(work)))
        });
        is_issued
            || HwStage::ALL.into_iter().zip(draws.registers).any(|(stage, id)| {
                id.is_some_and(|id| fits(commands.codes[id.index()], (id, stage, None)))
            })
    }

    /// Whether a draw has a shader that is not recorded, in a stage that `counts`.
    pub fn lacks_code(&self, draws: &Draws, counts: impl Fn(HwStage) -> bool) -> bool {
        let stages = self.unrecorded[draws.positions()].iter().fold(0, |all, stages| all | stages);
        HwStage::ALL.into_iter().any(|stage| stages >> stage as u8 & 1 == 1 && counts(stage))
    }
}

/// What one way was lately tried on.
pub(super) struct Rivals {
    /// A stretch of the roster in which nothing fits.
    clear: Cell<(usize, usize)>,
    /// The place in the roster of the last that did.
    fitting: Cell<usize>,
    /// Each is a code, and below it a bit for whether it fits. A later code may take its slot.
    codes: [Cell<u32>; Self::SLOTS],
}

impl Rivals {
    pub const SLOTS: usize = 128;

    pub fn new() -> Self {
        let codes = [const { Cell::new(u32::MAX) }; _];
        Self { clear: Cell::new((0, 0)), fitting: Cell::new(usize::MAX), codes }
    }

    /// The draws in flight move on slowly, so most of `range` was asked about the last time.
    fn any_in(&self, range: Range<usize>, fits: impl FnMut(&usize) -> bool) -> bool {
        if range.contains(&self.fitting.get()) {
            return true;
        }
        let known = Some(self.clear.get()).filter(|it| (it.0..=it.1).contains(&range.start));
        let (start, end) = known.unwrap_or((range.start, range.start));
        let found = (end..range.end).find(fits);
        self.clear.set((start, found.unwrap_or(end.max(range.end))));
        found.inspect(|&index| self.fitting.set(index)).is_some()
    }

    fn fits(&self, code: u32, try_out: impl FnOnce() -> bool) -> bool {
        let slot = &self.codes[code as usize % Self::SLOTS];
        if slot.get() >> 1 != code {
            slot.set(code << 1 | u32::from(try_out()));
        }
        slot.get() & 1 == 1
    }
}

#[cfg(test)]
mod tests {
    use super::Rivals;

    #[test]
    fn a_code_never_gets_the_answer_of_another_in_its_slot() {
        let (rivals, other) = (Rivals::new(), Rivals::SLOTS as u32);
        assert!(rivals.fits(0, || true) && !rivals.fits(1, || false));
        assert!(rivals.fits(0, || unreachable!()) && !rivals.fits(1, || unreachable!()));
        assert!(!rivals.fits(other, || false));
        assert!(rivals.fits(0, || true));
    }

    #[test]
    fn earlier_ranges_change_no_answer() {
        for seed in 0..100 {
            let (mut random, rivals) = (fastrand::Rng::with_seed(seed), Rivals::new());
            let fits: Vec<_> = (0..40).map(|_| random.u8(..10) == 0).collect();
            for _ in 0..100 {
                let start = random.usize(..30);
                let range = start..start + random.usize(..10);
                let expected = fits[range.clone()].contains(&true);
                assert_eq!(rivals.any_in(range, |&index| fits[index]), expected, "seed {seed}");
            }
        }
    }
}
