//! What is measured, and how its values are boiled down to one figure.

use std::sync::LazyLock;

use clap::ValueEnum;

use super::distribution::Distribution;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum Metric {
    /// Cycles from an instruction to the wave's next one
    #[default]
    Latency,
    /// Cycles from the first attempt to run an instruction until it issued
    Stall,
    /// Cycles just before an instruction in which the wave tried to run nothing
    Idle,
    /// Latency during which no other wave of the SIMD did vector or scalar work
    Uncovered,
    /// Cycles of waiting, charged to the operations that were waited for
    Blamed,
    /// Its part of the frame's time, which counts each cycle once
    Frame,
}

impl Metric {
    /// In the order of `metric as usize`.
    pub const ALL: [Self; 6] =
        [Self::Latency, Self::Stall, Self::Idle, Self::Uncovered, Self::Blamed, Self::Frame];
    /// Those that have a value for each record. Frame time has only sums.
    pub const PER_RECORD: [Self; 5] =
        [Self::Latency, Self::Stall, Self::Idle, Self::Uncovered, Self::Blamed];

    pub fn name(self) -> &'static str {
        ["latency", "stall", "idle", "uncovered", "blamed", "frame"][self as usize]
    }

    /// For a sentence.
    pub fn title(self) -> &'static str {
        if self == Self::Frame { "frame time" } else { self.name() }
    }

    /// Itself, or for frame time the metric that stands in where single records count.
    pub fn per_record(self) -> Self {
        if self == Self::Frame { Self::Latency } else { self }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum)]
pub enum Statistic {
    /// The mean of one execution
    #[default]
    PerHit,
    /// The total divided by the number of waves
    PerWave,
    /// The sum over all executions
    Total,
    /// The quickest execution
    #[value(name = "min")]
    Minimum,
    /// Half of the executions took no longer
    Median,
    /// 95% of the executions took no longer
    P95,
    /// The slowest execution
    #[value(name = "max")]
    Maximum,
}

impl Statistic {
    /// In the order of `statistic as usize`.
    pub const ALL: [Self; 7] = [
        Self::PerHit,
        Self::PerWave,
        Self::Total,
        Self::Minimum,
        Self::Median,
        Self::P95,
        Self::Maximum,
    ];
    pub const PERCENTILES: [u64; 4] = [0, 50, 95, 100];

    pub fn name(self) -> &'static str {
        ["per hit", "per wave", "total", "minimum", "median", "p95", "maximum"][self as usize]
    }

    /// Of `count` values from `waves` waves. `quantile` takes one of [`Self::PERCENTILES`].
    pub fn of(
        self,
        total: f64,
        count: u64,
        waves: u32,
        quantile: impl FnOnce(u64) -> Option<u32>,
    ) -> Option<f64> {
        let [minimum, median, p95, maximum] = Self::PERCENTILES;
        let percent = match self {
            _ if count == 0 => return None,
            Self::PerHit => return Some(total / count as f64),
            Self::PerWave => return Some(total / f64::from(waves)),
            Self::Total => return Some(total),
            Self::Minimum => minimum,
            Self::Median => median,
            Self::P95 => p95,
            Self::Maximum => maximum,
        };
        quantile(percent).map(f64::from)
    }
}

/// Each metric's value for one execution. `None` if it is unknown, or was not asked for.
pub type Values = [Option<u32>; Metric::PER_RECORD.len()];

/// The executions of one line, or the passes through a range of lines.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measured {
    pub hits: u64,
    /// What [`Statistic::PerWave`] divides by.
    pub waves: u32,
    /// Cycles of frame time, if they were asked for and are known.
    pub frame: Option<f64>,
    distributions: [Distribution; Metric::PER_RECORD.len()],
}

impl Measured {
    /// Until [`Self::finish`] follows, only the hits and the totals are right.
    #[inline]
    pub fn add(&mut self, values: Values) {
        self.hits += 1;
        for (distribution, value) in self.distributions.iter_mut().zip(values) {
            if let Some(value) = value {
                distribution.add(value);
            }
        }
    }

    /// Adds all the executions of another.
    pub fn merge(&mut self, other: &Self) {
        self.hits += other.hits;
        self.frame = self.frame.into_iter().chain(other.frame).reduce(|a, b| a + b);
        let pairs = self.distributions.iter_mut().zip(&other.distributions);
        pairs.for_each(|(distribution, more)| distribution.merge(more));
    }

    pub fn finish(&mut self, waves: u32) {
        self.waves = waves;
        self.distributions.iter_mut().for_each(Distribution::finish);
    }

    /// Empty for a metric that was not asked for, and for frame time.
    pub fn distribution(&self, metric: Metric) -> &Distribution {
        static NONE: LazyLock<Distribution> = LazyLock::new(Distribution::default);
        self.distributions.get(metric as usize).unwrap_or_else(|| &NONE)
    }

    /// In cycles, and 0 if it is unknown. Only frame time has fractions.
    #[inline]
    pub fn total(&self, metric: Metric) -> f64 {
        let own = self.distributions.get(metric as usize);
        own.map_or(self.frame.unwrap_or(0.0), |values| values.total() as f64)
    }

    /// In cycles. `None` if no execution has a known value.
    pub fn value(&self, metric: Metric, statistic: Statistic) -> Option<f64> {
        let values = self.distribution(metric);
        let (total, count) = match metric {
            Metric::Frame => (self.frame?, self.hits),
            _ => (values.total() as f64, values.count()),
        };
        statistic.of(total, count, self.waves, |percent| values.quantile(percent))
    }
}
