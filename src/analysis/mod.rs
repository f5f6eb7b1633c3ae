//! Pure functions from a decoded capture to figures. The viewer and the reports share them.

pub mod bound;
pub mod code;
pub mod decoding;
pub mod diff;
pub mod findings;
#[cfg(test)]
mod fixture;
pub mod frame;
pub mod lines;
pub mod simd;
pub mod waves;
