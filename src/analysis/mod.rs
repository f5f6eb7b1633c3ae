//! Pure functions from a decoded capture to figures. The viewer and the reports share them.

pub mod advice;
pub mod blame;
pub mod breakdown;
mod busy;
pub mod category;
pub mod clock;
pub mod counters;
pub mod cover;
pub mod dependencies;
pub mod diff;
pub mod distribution;
pub mod driver;
pub mod events;
#[cfg(test)]
mod fixture;
pub mod flow;
pub mod hot;
pub mod limits;
mod line_map;
pub mod lines;
pub mod liveness;
pub mod mix;
pub mod occupancy;
pub mod per_line;
pub mod range;
pub mod repairs;
pub mod resources;
pub mod sample;
pub mod shaders;
pub mod source;
pub mod states;
pub mod token_sequence;
pub mod unresolved;
pub mod waves;
