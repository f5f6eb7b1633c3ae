//! What the units of a traced SIMD did, cycle by cycle.

pub mod busy;
pub mod cover;
