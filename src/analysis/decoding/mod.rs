//! How much of a capture could be placed, why the rest could not, and what to do about it.

pub mod advice;
pub mod driver;
pub mod repairs;
pub mod unresolved;
