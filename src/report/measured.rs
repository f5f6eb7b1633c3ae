//! The figures of a line, as `top`, `annotate` and the viewer's listing give them.

use rgp_decoder::code::Line;

use super::table::Cell;
use crate::analysis::lines::{Figures, LineFigures, Measured, Metric, Statistic};
use crate::analysis::waves::breakdown::share;

/// The columns that describe one metric's values.
pub const SPREAD: [&str; 7] = ["total", "mean", "per_wave", "min", "median", "p95", "max"];

pub fn spread(measured: Option<&Measured>, metric: Metric) -> [Cell; SPREAD.len()] {
    use Statistic::*;
    [Total, PerHit, PerWave, Minimum, Median, P95, Maximum]
        .map(|statistic| cell(measured, metric, statistic))
}

pub fn cell(measured: Option<&Measured>, metric: Metric, statistic: Statistic) -> Cell {
    of_value(measured.and_then(|measured| measured.value(metric, statistic)), metric, statistic)
}

/// A whole number, unless it is a mean or frame time.
pub fn of_value(value: Option<f64>, metric: Metric, statistic: Statistic) -> Cell {
    match statistic {
        Statistic::PerHit | Statistic::PerWave => value.into(),
        _ if metric == Metric::Frame => value.into(),
        _ => value.map(|cycles| cycles as u64).into(),
    }
}

/// One line of a listing. If it never ran its totals are 0, and if it leaves no record, unknown.
#[derive(Clone, Copy)]
pub struct LineCells<'a> {
    /// Of all lines.
    pub all: &'a Figures,
    pub line: Line,
    pub hits: Option<u64>,
}

impl<'a> LineCells<'a> {
    pub fn own(self) -> Option<&'a LineFigures> {
        self.all.line(self.line)
    }

    pub fn ambiguous_percent(self) -> Cell {
        Cell::percent(self.own().and_then(|own| share(own.ambiguous, own.measured.hits)))
    }

    pub fn cost_percent(self) -> Cell {
        if self.hits == Some(0) {
            Cell::Integer(0)
        } else {
            Cell::percent(self.all.cost(self.line))
        }
    }

    /// In cycles.
    pub fn frame_time(self) -> Option<f64> {
        self.figure(Metric::Frame, Statistic::Total).number()
    }

    pub fn figure(self, metric: Metric, statistic: Statistic) -> Cell {
        match (self.hits, statistic) {
            (Some(0), Statistic::Total) => Cell::Integer(0),
            _ => cell(self.own().map(|own| &own.measured), metric, statistic),
        }
    }
}
