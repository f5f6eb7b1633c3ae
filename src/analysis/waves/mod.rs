//! The traced waves: their states, their sums by shader, and the sets that a user chooses.

pub mod breakdown;
pub mod counts;
pub mod filter;
pub mod neighbours;
pub mod sample;
mod shader_key;
pub mod shaders;
pub mod single;
pub mod states;
pub mod sums;
