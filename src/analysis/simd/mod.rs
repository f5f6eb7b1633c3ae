//! What the units of a traced SIMD did, cycle by cycle.

pub mod activity;
pub mod busy;
pub mod cover;
pub mod holders;
pub mod matrix;
