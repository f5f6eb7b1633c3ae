//! Which other shaders fit a way too. Every graphics wave asks this of all the draws in flight.

use std::cell::Cell;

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
        let [start, cursor, end] =
            [positions.start, draws.cursor as usize, positions.end].map(|at| self.starts[at]);
        let mut fits = |code, (id, stage, work): (EntryId, _, _)| {
            known.fits(code, || try_out(Candidate::new(commands.entries[id.index()], stage, work)))
        };
        let is_issued = known.any_fits(&self.codes[start..end]).unwrap_or_else(|| {
            (cursor..end).chain((start..cursor).rev()).any(|index| {
                let (id, stage, work) = self.owners[index];
                fits(self.codes[index], (id, stage, Some(work)))
            })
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

/// The codes that one way was lately tried on. Each has one slot, which a later one may take.
pub(super) struct Rivals([Cell<u32>; Self::SLOTS]);

impl Rivals {
    pub const SLOTS: usize = 128;

    pub fn new() -> Self {
        Self([const { Cell::new(u32::MAX) }; _])
    }

    /// 0 if the code does not fit, 1 if it does, and more if that is not known.
    fn look_up(&self, code: u32) -> u32 {
        self.0[code as usize % Self::SLOTS].get() ^ code << 1
    }

    /// `None` unless all of them are known.
    fn any_fits(&self, codes: &[u32]) -> Option<bool> {
        let all = codes.iter().fold(0, |all, &code| all | self.look_up(code));
        (all <= 1).then_some(all == 1)
    }

    fn fits(&self, code: u32, try_out: impl FnOnce() -> bool) -> bool {
        if self.look_up(code) > 1 {
            self.0[code as usize % Self::SLOTS].set(code << 1 | u32::from(try_out()));
        }
        self.look_up(code) == 1
    }
}

#[cfg(test)]
mod tests {
    use super::Rivals;

    #[test]
    fn a_code_never_gets_the_answer_of_another_in_its_slot() {
        let (rivals, other) = (Rivals::new(), Rivals::SLOTS as u32);
        assert_eq!(rivals.any_fits(&[0]), None);
        assert!(rivals.fits(0, || true) && !rivals.fits(1, || false));
        assert!(rivals.fits(0, || unreachable!()));
        assert_eq!(rivals.any_fits(&[1]), Some(false));
        assert_eq!(rivals.any_fits(&[0, 1]), Some(true));
        assert_eq!(rivals.any_fits(&[1, other]), None);
        assert!(!rivals.fits(other, || false));
        assert_eq!(rivals.any_fits(&[0]), None);
    }
}
