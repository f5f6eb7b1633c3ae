//! A set of general-purpose registers, in which each VGPR has two halves.

use rgp_decoder::isa::{RegisterFile, Registers};
use std::ops::{BitAnd, BitOr, Range, Sub};

/// The words of each part of a set.
const LOW_HALVES: Range<usize> = 0..4;
const HIGH_HALVES: Range<usize> = 4..8;
const AGPRS: Range<usize> = 8..12;
const SGPRS: Range<usize> = 12..14;

/// `vcc`, `exec`, `m0` and the like are never members.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct RegisterSet([u64; SGPRS.end]);

impl RegisterSet {
    pub const ALL: Self = Self([u64::MAX; SGPRS.end]);

    /// `v0` and the VGPRs after it, `count` in all.
    pub fn first_vgprs(count: u16) -> Self {
        let mut set = Self::default();
        set.insert(Registers { file: RegisterFile::Vgpr, first: 0, count }, [true; 2]);
        set
    }

    /// Adds the low halves of a run, the high ones, or both. Only VGPRs are kept by halves.
    pub fn insert(&mut self, run: Registers, [low, high]: [bool; 2]) {
        let mut fill = |words: Range<usize>| {
            let words = &mut self.0[words];
            // A damaged instruction can name a run that leaves its file.
            let end = (usize::from(run.first) + usize::from(run.count)).min(words.len() * 64);
            (usize::from(run.first)..end).for_each(|bit| words[bit / 64] |= 1 << (bit % 64));
        };
        match run.file {
            RegisterFile::Vgpr => {
                low.then(|| fill(LOW_HALVES));
                high.then(|| fill(HIGH_HALVES));
            }
            RegisterFile::Agpr if low || high => fill(AGPRS),
            RegisterFile::Sgpr if low || high => fill(SGPRS),
            _ => {}
        }
    }

    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    /// The members that hold a value for each lane.
    pub fn vector(mut self) -> Self {
        self.0[SGPRS].fill(0);
        self
    }

    pub fn scalar(self) -> Self {
        self - self.vector()
    }

    /// Without any low half if `other` has none, and likewise for high halves.
    pub fn in_halves_of(mut self, other: Self) -> Self {
        for halves in [LOW_HALVES, HIGH_HALVES] {
            if other.0[halves.clone()].iter().all(|&word| word == 0) {
                self.0[halves].fill(0);
            }
        }
        self
    }

    fn vgpr_words(&self) -> impl Iterator<Item = u64> {
        self.0[LOW_HALVES].iter().zip(&self.0[HIGH_HALVES]).map(|(low, high)| low | high)
    }

    /// One more than the number of the highest VGPR.
    pub fn vgpr_end(&self) -> u16 {
        let words = self.vgpr_words().zip(1..).filter(|&(word, _)| word != 0);
        words.last().map_or(0, |(word, end)| 64 * end - word.leading_zeros() as u16)
    }

    /// A VGPR counts once, whether one half is a member or both.
    pub fn count(&self, file: RegisterFile) -> u16 {
        let ones = |word: &u64| word.count_ones() as u16;
        match file {
            RegisterFile::Vgpr => self.vgpr_words().map(|word| ones(&word)).sum(),
            RegisterFile::Agpr => self.0[AGPRS].iter().map(ones).sum(),
            RegisterFile::Sgpr => self.0[SGPRS].iter().map(ones).sum(),
            _ => 0,
        }
    }
}

impl BitOr for RegisterSet {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }
}

impl BitAnd for RegisterSet {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }
}

impl Sub for RegisterSet {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & !other.0[word]))
    }
}
