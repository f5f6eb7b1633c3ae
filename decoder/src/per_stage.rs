//! One value for each hardware stage.

use std::ops::{Index, IndexMut};

use crate::HwStage;

/// A table that only a stage can index. The array is in the order of [`HwStage::ALL`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct PerStage<T>(pub [T; HwStage::ALL.len()]);

impl<T> PerStage<T> {
    pub fn from_fn(value: impl FnMut(HwStage) -> T) -> Self {
        Self(HwStage::ALL.map(value))
    }

    pub fn iter(&self) -> impl Iterator<Item = (HwStage, &T)> {
        HwStage::ALL.into_iter().zip(&self.0)
    }
}

impl<T: Copy> PerStage<T> {
    /// The same value for every stage.
    pub fn all(value: T) -> Self {
        Self([value; _])
    }
}

impl<T> Index<HwStage> for PerStage<T> {
    type Output = T;

    fn index(&self, stage: HwStage) -> &T {
        &self.0[stage as usize]
    }
}

impl<T> IndexMut<HwStage> for PerStage<T> {
    fn index_mut(&mut self, stage: HwStage) -> &mut T {
        &mut self.0[stage as usize]
    }
}
