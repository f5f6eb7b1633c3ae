//! The whole GPU over time: its clock, its events, and the waves on all of its SIMDs.

pub mod capacity;
pub mod clock;
pub mod counters;
pub mod events;
pub mod idle;
pub mod occupancy;
pub mod passes;
mod sweep;
#[cfg(test)]
mod tests;
pub mod time;
