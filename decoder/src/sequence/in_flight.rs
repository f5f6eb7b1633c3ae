//! Whether another shader in flight fits a wave too.
//!
//! Every graphics wave asks this of up to some hundred shaders. But most waves take a path that an
//! earlier one took, and the draws in flight change slowly, so nearly all answers are remembered.

use std::cell::Cell;
use std::ops::Range;

use super::window::{Candidate, Draws};
use crate::sqtt::draws::{Commands, EntryPointId};
use crate::{HwStage, PerStage};

/// The shaders of all the graphics queue's commands in one list, so that those of a range of
/// commands are a range of it.
#[derive(Default)]
pub(super) struct DrawShaders {
    /// The [`Commands::codes`] of each shader.
    codes: Vec<u32>,
    /// In step with `codes`: the entry point, its stage and its command.
    owners: Vec<(EntryPointId, HwStage, u32)>,
    /// Where each command's shaders start in the list, and where the last one's end.
    starts: Vec<usize>,
    /// For each of `starts`, how many commands before it have a shader that is not recorded.
    unrecorded_before: Vec<PerStage<u32>>,
}

impl DrawShaders {
    pub fn new(commands: &Commands) -> Self {
        let mut unrecorded = PerStage::all(0);
        let mut list =
            Self { starts: vec![0], unrecorded_before: vec![unrecorded], ..Self::default() };
        for &command in &commands.graphics {
            for (stage, &id) in commands.get(command).entries.iter() {
                let Some(id) = id else { continue };
                list.codes.push(commands.codes[id.index()]);
                list.owners.push((id, stage, command));
                unrecorded[stage] += u32::from(commands.entries[id.index()].shader().is_none());
            }
            list.starts.push(list.codes.len());
            list.unrecorded_before.push(unrecorded);
        }
        list
    }

    /// Whether any candidate of `draws` fits. `try_out` is asked only about those that `known` lacks.
    pub fn any_fits(
        &self,
        (commands, draws): (&Commands, &Draws),
        known: &FitCache,
        mut try_out: impl FnMut(Candidate) -> bool,
    ) -> bool {
        let positions = draws.positions();
        let mut fits = |code, id: EntryPointId, stage, command| {
            known.fits(code, || {
                try_out(Candidate::new(commands.entries[id.index()], stage, command))
            })
        };
        let range = self.starts[positions.start]..self.starts[positions.end];
        let is_issued = known.any_in(range, |&index| {
            let (id, stage, command) = self.owners[index];
            fits(self.codes[index], id, stage, Some(command))
        });
        is_issued
            || draws.registers.iter().any(|(stage, id)| {
                id.is_some_and(|id| fits(commands.codes[id.index()], id, stage, None))
            })
    }

    /// Whether one of the draws has a shader that is not recorded, in a stage that `counts`.
    pub fn lacks_code(&self, draws: &Draws, counts: impl Fn(HwStage) -> bool) -> bool {
        let Range { start, end } = draws.positions();
        let (before, after) = (self.unrecorded_before[start], self.unrecorded_before[end]);
        HwStage::ALL.into_iter().any(|stage| after[stage] > before[stage] && counts(stage))
    }
}

/// The shaders that the tokens of one path were lately tried on, and whether they fitted.
pub(super) struct FitCache {
    /// The start and the end of a range of [`DrawShaders`] in which nothing fits.
    clear: Cell<(usize, usize)>,
    /// The index in that list of the last shader that did fit.
    fitting: Cell<usize>,
    /// Each is a code, and below it a bit for whether it fits. A later code may take its slot.
    codes: [Cell<u32>; Self::SLOTS],
}

impl FitCache {
    const SLOTS: usize = 128;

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
    use super::FitCache;

    #[test]
    fn a_code_never_gets_the_answer_of_another_in_its_slot() {
        let (cache, other) = (FitCache::new(), FitCache::SLOTS as u32);
        assert!(cache.fits(0, || true) && !cache.fits(1, || false));
        assert!(cache.fits(0, || unreachable!()) && !cache.fits(1, || unreachable!()));
        assert!(!cache.fits(other, || false));
        assert!(cache.fits(0, || true));
    }

    #[test]
    fn earlier_ranges_change_no_answer() {
        for seed in 0..100 {
            let (mut random, cache) = (fastrand::Rng::with_seed(seed), FitCache::new());
            let fits: Vec<_> = (0..40).map(|_| random.u8(..10) == 0).collect();
            for _ in 0..100 {
                let start = random.usize(..30);
                let range = start..start + random.usize(..10);
                let expected = fits[range.clone()].contains(&true);
                assert_eq!(cache.any_in(range, |&index| fits[index]), expected, "seed {seed}");
            }
        }
    }
}
