//! What a set of waves did on each line, block and loop of its code.

pub mod blame;
pub mod dependencies;
pub mod distribution;
mod figures;
pub mod flow;
pub mod frame_time;
pub mod hot;
pub mod measurements;
pub mod medians;
mod meter;
mod metric;
pub mod mix;
pub mod range;
pub mod source_costs;
#[cfg(test)]
mod tests;
pub mod token_sequence;

pub use figures::{Figures, LineFigures};
pub use metric::{Measured, Metric, Statistic};
