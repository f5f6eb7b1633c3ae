//! Records and code to the executed path, with a verdict for each wave.
//!
//! A token carries no address. The walk starts at a wave's entry and takes one instruction for
//! each record, and the records say which way each branch went.

mod choose;
mod emissions;
mod path;
mod place;
mod probe;
mod search;
mod steps;
mod walk;
mod window;

pub(crate) use place::{QueueRecord, place};
pub(crate) use probe::{Votes, disproved_queues, distrust_queues};
pub(crate) use steps::Code;
