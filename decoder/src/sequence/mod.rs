//! Records and code to the executed path, with a verdict for each wave.
//!
//! A token carries no address. The walk starts at a wave's entry and takes one instruction for
//! each record, and the records say which way each branch went.

mod choose;
mod emissions;
mod memo;
mod path;
mod place;
mod probe;
mod rivals;
mod search;
mod steps;
mod streams;
mod walk;
mod window;

pub(crate) use steps::Code;
pub(crate) use streams::Streams;
