//! The whole GPU over time: its clock, its events, and the waves on all of its SIMDs.

pub mod clock;
pub mod counters;
pub mod events;
pub mod occupancy;
