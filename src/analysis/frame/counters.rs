//! Sampled counters: their means, and their place on the frame's time axis.

use rgp_decoder::Problem;
use rgp_decoder::container::Counter;

use super::clock::{Clock, Span};

/// One value of a counter. It describes the interval that ends at its timestamp.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub timestamp: u64,
    /// `None` where nothing was measured, as for the hit rate of a cache that had no requests.
    pub value: Option<f64>,
    /// What it counts for in a mean: a ratio's denominator, and else 1.
    weight: f64,
}

pub fn samples(counter: &Counter) -> Result<Vec<Sample>, Problem> {
    let weights = counter.denominators()?.into_iter().flatten().chain(std::iter::repeat(1.0));
    let sample = |((timestamp, value), weight): ((u64, f64), f64)| {
        let is_measured = weight > 0.0 && (value * weight).is_finite();
        Sample { timestamp, value: is_measured.then_some(value), weight }
    };
    Ok(counter.samples()?.into_iter().zip(weights).map(sample).collect())
}

/// Weighted, so that the mean of a hit rate is all hits over all requests.
pub fn mean(samples: &[Sample]) -> Option<f64> {
    samples.iter().fold(Sums::default(), Sums::with).mean_since(Sums::default())
}

#[derive(Clone, Copy, Debug, Default)]
struct Sums {
    weighted_values: f64,
    weights: f64,
}

impl Sums {
    fn with(self, sample: &Sample) -> Self {
        sample.value.map_or(self, |value| Self {
            weighted_values: self.weighted_values + value * sample.weight,
            weights: self.weights + sample.weight,
        })
    }

    /// Of the samples that were added after `earlier`.
    fn mean_since(self, earlier: Self) -> Option<f64> {
        let weights = self.weights - earlier.weights;
        (weights > 0.0).then(|| (self.weighted_values - earlier.weighted_values) / weights)
    }
}

/// One counter's samples in order of time.
#[derive(Clone, Debug)]
pub struct Series {
    times: Vec<i64>,
    /// Of the samples before each one, and then of all.
    before: Vec<Sums>,
    interval: i64,
}

impl Series {
    /// `None` if the samples are damaged, or the trace has no wall clock to place them by.
    pub fn new(counter: &Counter, clock: &Clock) -> Option<Self> {
        let place = |sample: Sample| Some((clock.time_of_timestamp(sample.timestamp)?, sample));
        let placed = samples(counter).ok()?.into_iter().map(place).collect::<Option<_>>()?;
        Some(Self::placed(placed, counter.interval_cycles))
    }

    fn placed(mut samples: Vec<(i64, Sample)>, interval_cycles: u32) -> Self {
        samples.sort_by_key(|sample| sample.0);
        let running = samples.iter().scan(Sums::default(), |sums, (_, sample)| {
            *sums = sums.with(sample);
            Some(*sums)
        });
        Self {
            before: std::iter::once(Sums::default()).chain(running).collect(),
            times: samples.iter().map(|sample| sample.0).collect(),
            interval: interval_cycles.into(),
        }
    }

    /// The [`mean`] of the samples that describe any of `span`. `None` where none has a value.
    pub fn mean(&self, span: Span) -> Option<f64> {
        let first = self.times.partition_point(|&time| time <= span.start);
        let mut end = self.times.partition_point(|&time| time < span.end).max(first);
        // Twice the interval, since that counts shader cycles, whose pace varies.
        let reaches_back =
            |time: &i64| time - span.end < self.interval * if end == 0 { 1 } else { 2 };
        end += usize::from(self.times.get(end).is_some_and(reaches_back));
        self.before[end].mean_since(self.before[first])
    }
}

#[cfg(test)]
mod tests {
    use rgp_decoder::container::Unit;
    use rgp_decoder::testing::Scenario;

    use super::*;

    /// Of a hit rate with these samples and requests, one every 100 cycles.
    fn series(rates: [f64; 4], requests: [f64; 4]) -> Series {
        let rates: Vec<_> = (1..).map(|step| 100 * step).zip(rates).collect();
        let builder = Scenario::new("gfx1100").script("").builder();
        let builder = builder.derived_counter("Cache", "L2 cache hit", Unit::Percent, &rates);
        let samples = samples(&builder.component("Requests", &requests).build().counters[0]);
        let placed = samples.unwrap().into_iter().map(|it| (it.timestamp as i64, it));
        Series::placed(placed.collect(), 100)
    }

    #[test]
    fn a_sample_describes_the_interval_before_it() {
        let series = series([10.0, 30.0, f64::NAN, 50.0], [1.0; 4]);
        let mean = |start, end| series.mean(Span { start, end });
        assert_eq!(
            [mean(0, 1), mean(99, 100), mean(100, 101)],
            [Some(10.0), Some(10.0), Some(30.0)]
        );
        assert_eq!([mean(50, 150), mean(0, 400)], [Some(20.0), Some(30.0)]);
        assert_eq!([mean(-9, -1), mean(210, 290), mean(400, 500)], [None; 3]);
    }

    #[test]
    fn a_ratio_is_weighted_by_its_denominator_and_has_a_gap_where_that_is_zero() {
        let series = series([100.0, 0.0, 0.0, 50.0], [90.0, 0.0, 6.0, 4.0]);
        let mean = |start, end| series.mean(Span { start, end });
        assert_eq!([mean(0, 400), mean(110, 190), mean(210, 290)], [Some(92.0), None, Some(0.0)]);
    }
}
