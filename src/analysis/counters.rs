//! Sampled counters on the frame's time axis.

use super::clock::{Clock, Span};

/// One counter's samples. Each describes the interval that ends at its time.
#[derive(Clone, Debug)]
pub struct Series {
    times: Vec<i64>,
    /// The sum and the number of the values before each sample, leaving out those that are none.
    before: Vec<(f64, u32)>,
    interval: i64,
}

impl Series {
    /// `None` if the trace has no wall clock to place the samples by.
    pub fn new(samples: &[(u64, f64)], interval_cycles: u32, clock: &Clock) -> Option<Self> {
        let placed = samples.iter().map(|&(at, value)| Some((clock.time_of_timestamp(at)?, value)));
        Some(Self::placed(placed.collect::<Option<_>>()?, interval_cycles))
    }

    fn placed(mut samples: Vec<(i64, f64)>, interval_cycles: u32) -> Self {
        samples.sort_by_key(|sample| sample.0);
        let running = samples.iter().scan((0.0, 0), |total, &(_, value)| {
            if value.is_finite() {
                *total = (total.0 + value, total.1 + 1);
            }
            Some(*total)
        });
        Self {
            before: std::iter::once((0.0, 0)).chain(running).collect(),
            times: samples.iter().map(|sample| sample.0).collect(),
            interval: interval_cycles.into(),
        }
    }

    /// The mean of the samples that describe any of `span`. `None` where none does.
    pub fn mean(&self, span: Span) -> Option<f64> {
        let first = self.times.partition_point(|&time| time <= span.start);
        let mut end = self.times.partition_point(|&time| time < span.end).max(first);
        // Twice the interval, since that counts shader cycles, whose pace varies.
        let reaches_back =
            |time: &i64| time - span.end < self.interval * if end == 0 { 1 } else { 2 };
        end += usize::from(self.times.get(end).is_some_and(reaches_back));
        let ((low, skipped), (high, seen)) = (self.before[first], self.before[end]);
        (seen > skipped).then(|| (high - low) / f64::from(seen - skipped))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sample_describes_the_interval_before_it() {
        let series =
            Series::placed(vec![(100, 10.0), (200, 30.0), (300, f64::NAN), (400, 50.0)], 100);
        let mean = |start, end| series.mean(Span { start, end });
        assert_eq!(
            [mean(0, 1), mean(99, 100), mean(100, 101)],
            [Some(10.0), Some(10.0), Some(30.0)]
        );
        assert_eq!([mean(50, 150), mean(0, 400)], [Some(20.0), Some(30.0)]);
        assert_eq!([mean(-9, -1), mean(210, 290), mean(400, 500)], [None; 3]);
    }
}
