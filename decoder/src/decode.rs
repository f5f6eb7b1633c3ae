//! The way from a capture to a trace.

use crate::code::Program;
use crate::container::Capture;
use crate::trace::Trace;
use crate::{Progress, Rule};

/// Reads a capture's token streams and places every record on its instruction.
pub fn decode(_: &Capture, _: &Program, _: &[Rule], _: &Progress) -> Trace {
    Trace::default()
}
