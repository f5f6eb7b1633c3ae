//! Records and code to the executed path, with a verdict for each wave.
//!
//! A token carries no address. So a wave is placed in up to three steps, each of which sees only
//! what the one before left. `docs/sequencing.md` describes them for users.
//!
//! 1. [`walk`] starts at the wave's entry and takes one instruction for each token, by the rules in
//!    force. The tokens say which way each branch went. [`choose`] says which entry to start from.
//! 2. If waves do not fit, [`learn`] looks for the few rules that make them fit, and the capture is
//!    decoded again with those.
//! 3. [`repair`] aligns a wave that still does not fit with its code, by overlooking a few missing
//!    and surplus tokens.
//!
//! [`confidence`] then says how far each result can be trusted.

mod cache;
mod choose;
mod confidence;
mod edit;
mod emissions;
mod in_flight;
mod learn;
mod misfits;
mod moves;
mod path;
mod place;
mod placement;
mod probe;
mod propose;
mod recognize;
mod repair;
mod rounds;
mod rules;
mod search;
mod steps;
mod streams;
#[cfg(test)]
mod tests;
mod tokens;
mod trials;
mod unrecorded;
mod walk;
mod window;

pub(crate) use learn::learn;
pub(crate) use recognize::{Recognized, recognize};
pub(crate) use rules::{Lesson, Rules};
pub(crate) use steps::Code;
pub(crate) use streams::Streams;
