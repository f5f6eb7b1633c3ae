//! The share of a metric that each source line of a function has.

use std::collections::BTreeMap;

use rgp_decoder::code::{FunctionId, Program};

use super::figures::Figures;
use super::metric::Metric;
use crate::analysis::code::source::SourceMap;

pub struct Cost {
    /// Of the metric's sum over the waves, from 0 to 1. `None` if that is 0.
    pub share: Option<f64>,
    /// More than a tenth of it is on instructions whose line is approximate.
    pub is_approximate: bool,
    /// The index of its instruction that has most of the metric.
    pub hottest: usize,
}

/// By file and line.
pub type Costs = BTreeMap<String, BTreeMap<u32, Cost>>;

/// Empty if the function has no source lines.
pub fn of(program: &Program, function: FunctionId, figures: &Figures, metric: Metric) -> Costs {
    let total = |index| figures.total(program.line(function, index), metric);
    let (map, mut costs) = (SourceMap::of(program, function), Costs::new());
    for cost in map.iter().flat_map(|map| map.costs(total)) {
        let hottest =
            cost.instructions.iter().copied().rev().max_by(|&a, &b| total(a).total_cmp(&total(b)));
        let Some((source, hottest)) = cost.source.zip(hottest) else { continue };
        let share = (figures.sum(metric) > 0.0).then(|| figures.share_of(cost.cycles, metric));
        let is_approximate = 10.0 * cost.approximate_cycles > cost.cycles;
        let lines = costs.entry(source.path.into()).or_default();
        lines.insert(source.line, Cost { share, is_approximate, hottest });
    }
    costs
}
