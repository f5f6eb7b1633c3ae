//! Exact quantiles of cycle counts, most of which are small and equal.

/// Values below this are counted rather than stored.
const SMALL: usize = 16;

/// Values on their way to a [`Distribution`].
#[derive(Clone, Default)]
pub struct Tally {
    small: [u32; SMALL],
    large: Vec<u32>,
}

impl Tally {
    #[inline]
    pub fn add(&mut self, value: u32) {
        match self.small.get_mut(value as usize) {
            Some(count) => *count += 1,
            None => self.large.push(value),
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        self.small.iter_mut().zip(other.small).for_each(|(count, more)| *count += more);
        self.large.append(&mut other.large);
    }

    /// With as many zeros as make `count` values.
    pub fn padded_to(mut self, count: u32) -> Self {
        self.small[0] += count - self.small.iter().sum::<u32>() - self.large.len() as u32;
        self
    }

    pub fn finish(mut self) -> Distribution {
        self.large.sort_unstable();
        let small = (0..).zip(self.small).filter(|&(_, count)| count > 0);
        let large = self.large.chunk_by(u32::eq).map(|run| (run[0], run.len() as u32));
        Distribution::of_counts(small.chain(large).collect())
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Distribution {
    /// Values in rising order, each with how often it occurred.
    counts: Box<[(u32, u32)]>,
    count: u64,
    total: u64,
}

impl Distribution {
    fn of_counts(counts: Box<[(u32, u32)]>) -> Self {
        let count = counts.iter().map(|&(_, count)| u64::from(count)).sum();
        let total = counts.iter().map(|&(value, count)| u64::from(value) * u64::from(count)).sum();
        Self { counts, count, total }
    }

    /// All the values of several distributions.
    pub fn pool<'a>(parts: impl Iterator<Item = &'a Self>) -> Self {
        let mut counts: Vec<_> = parts.flat_map(|part| &part.counts).copied().collect();
        counts.sort();
        let runs = counts.chunk_by(|a, b| a.0 == b.0);
        Self::of_counts(runs.map(|run| (run[0].0, run.iter().map(|entry| entry.1).sum())).collect())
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
        self.counts.first().map(|&(value, _)| value)
    }

    pub fn max(&self) -> Option<u32> {
        self.counts.last().map(|&(value, _)| value)
    }

    /// The smallest value that `percent` of all values do not exceed, so always one that occurred.
    pub fn quantile(&self, percent: u64) -> Option<u32> {
        let rank = (self.count * percent).div_ceil(100);
        let mut seen = 0;
        let reached = self.counts.iter().find(|&&(_, count)| {
            seen += u64::from(count);
            seen >= rank
        });
        reached.map(|&(value, _)| value)
    }

    /// Counts in at most `bins` bins of equal width, from the minimum to the maximum.
    pub fn histogram(&self, bins: usize) -> Vec<u64> {
        let (Some(min), Some(max)) = (self.min(), self.max()) else { return Vec::new() };
        let width = (u64::from(max - min) + 1).div_ceil(bins.max(1) as u64);
        let bin = |value: u32| (u64::from(value - min) / width) as usize;
        let mut histogram = vec![0; bin(max) + 1];
        self.counts.iter().for_each(|&(value, count)| histogram[bin(value)] += u64::from(count));
        histogram
    }
}

impl FromIterator<u32> for Distribution {
    fn from_iter<I: IntoIterator<Item = u32>>(values: I) -> Self {
        let mut tally = Tally::default();
        values.into_iter().for_each(|value| tally.add(value));
        tally.finish()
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
            let pooled = Distribution::pool(parts.iter());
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
