//! Exact quantiles of cycle counts, most of which are small and equal.

use smallvec::SmallVec;

/// Of many values, those below this are counted rather than stored.
const SMALL: usize = 16;
/// So many values need no allocation. Most lines of a game's frame have no more hits.
const FEW: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Distribution {
    /// How often each small value occurred, if there are more than [`FEW`] values.
    small: Option<Box<[u32; SMALL]>>,
    /// All other values. They are in rising order once [`Self::finish`] has been called.
    stored: SmallVec<[u32; FEW]>,
    count: u64,
    total: u64,
}

impl Distribution {
    /// Until [`Self::finish`] follows, only the count, the total and the mean are right.
    #[inline]
    pub fn add(&mut self, value: u32) {
        self.count += 1;
        self.total += u64::from(value);
        if self.small.is_none() && self.stored.len() == FEW {
            self.counts_of_small();
        }
        match self.small.as_mut().and_then(|small| small.get_mut(value as usize)) {
            Some(count) => *count += 1,
            None => self.stored.push(value),
        }
    }

    #[cold]
    fn counts_of_small(&mut self) -> &mut [u32; SMALL] {
        self.small.get_or_insert_with(|| {
            let mut small = Box::new([0; SMALL]);
            self.stored.retain(|value| small.get_mut(*value as usize).map(|it| *it += 1).is_none());
            small
        })
    }

    /// Adds all the values of another.
    pub fn merge(&mut self, other: &Self) {
        for (value, &count) in other.small.iter().flat_map(|small| small.iter().enumerate()) {
            self.add_small(value, count);
        }
        other.stored.iter().for_each(|&value| self.add(value));
    }

    /// Adds as many zeros as make `count` values.
    pub fn pad_to(&mut self, count: u32) {
        self.add_small(0, count - self.count as u32);
    }

    fn add_small(&mut self, value: usize, count: u32) {
        self.counts_of_small()[value] += count;
        self.count += u64::from(count);
        self.total += value as u64 * u64::from(count);
    }

    #[inline]
    pub fn finish(&mut self) {
        // Most belong to a metric that was not asked for.
        if self.count > 1 {
            self.stored.sort_unstable();
        }
    }

    /// Values in rising order, each with a number of its occurrences. A value may come again.
    fn counts(&self) -> impl Iterator<Item = (u32, u32)> {
        let small = self.small.iter().flat_map(|small| (0..).zip(**small));
        small.filter(|&(_, count)| count > 0).chain(self.stored.iter().map(|&value| (value, 1)))
    }

    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn total(&self) -> u64 {
        self.total
    }

    pub fn mean(&self) -> Option<f64> {
        (self.count > 0).then(|| self.total as f64 / self.count as f64)
    }

    pub fn min(&self) -> Option<u32> {
        self.quantile(0)
    }

    pub fn max(&self) -> Option<u32> {
        self.quantile(100)
    }

    /// The smallest value that `percent` of all values do not exceed, so always one that occurred.
    pub fn quantile(&self, percent: u64) -> Option<u32> {
        let mut below = (self.count * percent).div_ceil(100).saturating_sub(1);
        for (value, &count) in (0..).zip(self.small.as_ref().map_or(&[][..], |small| &small[..])) {
            let Some(rest) = below.checked_sub(count.into()) else { return Some(value) };
            below = rest;
        }
        self.stored.get(below as usize).copied()
    }

    /// Counts in at most `bins` bins of equal width, from the minimum to the maximum.
    pub fn histogram(&self, bins: usize) -> Vec<u64> {
        let (Some(min), Some(max)) = (self.min(), self.max()) else { return Vec::new() };
        let width = (u64::from(max - min) + 1).div_ceil(bins.max(1) as u64);
        let bin = |value: u32| (u64::from(value - min) / width) as usize;
        let mut histogram = vec![0; bin(max) + 1];
        self.counts().for_each(|(value, count)| histogram[bin(value)] += u64::from(count));
        histogram
    }
}

impl PartialEq for Distribution {
    fn eq(&self, other: &Self) -> bool {
        let each = |(value, count): (u32, u32)| std::iter::repeat_n(value, count as usize);
        self.counts().flat_map(each).eq(other.counts().flat_map(each))
    }
}

impl Eq for Distribution {}

impl FromIterator<u32> for Distribution {
    fn from_iter<I: IntoIterator<Item = u32>>(values: I) -> Self {
        let mut all = Self::default();
        values.into_iter().for_each(|value| all.add(value));
        all.finish();
        all
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quantiles_equal_those_of_the_sorted_values() {
        let mut random = fastrand::Rng::with_seed(1);
        for length in 1..200 {
            let mut values: Vec<u32> = (0..length).map(|_| random.u32(..60)).collect();
            let (front, back) = values.split_at(length / 3);
            let parts = [front, back].map(|part| part.iter().copied().collect::<Distribution>());
            let [mut pooled, back] = parts;
            pooled.merge(&back);
            pooled.finish();
            assert_eq!(pooled, values.iter().copied().collect());

            values.sort_unstable();
            assert_eq!(pooled.quantile(50), Some(values[(length - 1) / 2]));
            assert_eq!(pooled.quantile(95), Some(values[(length * 95).div_ceil(100) - 1]));
            assert_eq!((pooled.min(), pooled.max()), (Some(values[0]), Some(values[length - 1])));
            assert_eq!(pooled.histogram(7).iter().sum::<u64>(), length as u64);
            assert!(pooled.histogram(7).len() <= 7);
        }
    }

    #[test]
    fn no_values_give_no_statistics() {
        let empty = Distribution::default();
        assert_eq!((empty.mean(), empty.quantile(50), empty.histogram(8)), (None, None, vec![]));
    }
}
