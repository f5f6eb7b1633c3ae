//! AMD's rocprof-trace-decoder, as a second opinion.
//!
//! The user's own copy runs in a child process, so that its crash or its hang is only an error.

mod abi;
mod child;
mod compare;
mod difference;
mod host;
mod library;
mod wire;

use std::path::Path;

use anyhow::Result;

pub use compare::{Comparison, Counts, Example, Side};
pub use host::serve_if_asked;
pub use library::Library;

use crate::session::Session;

const WHICH_FILE: &str = "--decoder-lib takes the path of librocprof-trace-decoder.so";

/// Puts the library's waves in place of our decoder's. Events and occupancy stay ours.
pub fn replace_waves(_: &Path, _: &mut Session) -> Result<()> {
    anyhow::bail!("--decoder-lib is not built yet")
}
