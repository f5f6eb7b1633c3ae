//! A set of general-purpose registers.

use rgp_decoder::isa::{RegisterFile, Registers};
use std::ops::{BitOr, Range, Sub};

/// The files that a shader is allocated, each with its words in a set.
const FILES: [(RegisterFile, Range<usize>); 3] =
    [(RegisterFile::Vgpr, 0..4), (RegisterFile::Agpr, 4..8), (RegisterFile::Sgpr, 8..10)];

/// One bit a register. `vcc`, `exec`, `m0` and the like are never members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RegisterSet([u64; 10]);

fn words(file: RegisterFile) -> Range<usize> {
    FILES.into_iter().find(|(known, _)| *known == file).map_or(0..0, |(_, words)| words)
}

impl RegisterSet {
    pub const ALL: Self = Self([u64::MAX; 10]);

    pub fn count(&self, file: RegisterFile) -> u16 {
        self.0[words(file)].iter().map(|word| word.count_ones() as u16).sum()
    }
}

impl FromIterator<Registers> for RegisterSet {
    fn from_iter<I: IntoIterator<Item = Registers>>(runs: I) -> Self {
        let mut set = Self::default();
        for run in runs {
            let words = &mut set.0[words(run.file)];
            // A damaged instruction can name a run that leaves its file.
            let end = (usize::from(run.first) + usize::from(run.count)).min(words.len() * 64);
            (usize::from(run.first)..end).for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        }
        set
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}
