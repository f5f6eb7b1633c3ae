//! The columns that `top` and `annotate` share.

use super::table::Cell;
use crate::analysis::lines::{Measured, Metric, Statistic};

/// The columns that describe one metric's values.
pub const SPREAD: [&str; 7] = ["total", "mean", "per_wave", "min", "median", "p95", "max"];

pub fn spread(measured: Option<&Measured>, metric: Metric) -> [Cell; SPREAD.len()] {
    use Statistic::*;
    [Total, PerHit, PerWave, Minimum, Median, P95, Maximum]
        .map(|statistic| cell(measured, metric, statistic))
}

/// A whole number, unless the statistic is a mean.
pub fn cell(measured: Option<&Measured>, metric: Metric, statistic: Statistic) -> Cell {
    let value = measured.and_then(|measured| measured.value(metric, statistic));
    match statistic {
        Statistic::PerHit | Statistic::PerWave => value.into(),
        _ => value.map(|cycles| cycles as u64).into(),
    }
}
