use std::fmt;

use crate::HwStage;
use crate::code::FunctionId;
use crate::trace::FaultKind;

/// The problems that one parser lists. Any more are only counted.
pub(crate) const MAX_PROBLEMS: usize = 100;

/// Something wrong with the input that did not stop the rest from being read.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Problem {
    /// Where in the file, if the fault has one place.
    pub offset: Option<u64>,
    /// What is wrong and what is missing because of it.
    pub message: String,
    /// The same as data, for a caller that words it itself or adds advice.
    pub kind: ProblemKind,
}

/// What sort of thing a [`Problem`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ProblemKind {
    /// Only the message describes it, as for all damage to a container or a code object.
    Other,
    /// The first fault of its sort in the stream of a shader engine.
    StreamFault {
        /// The engine's number, which is not an index into the streams.
        shader_engine: u32,
        /// What went wrong. [`Stream::faults`](crate::trace::Stream::faults) says where.
        fault: FaultKind,
    },
    /// This many of a shader engine's samples of the wall clock are wrong, and were ignored.
    ClockSamples {
        /// The engine's number, which is not an index into the streams.
        shader_engine: u32,
        /// The samples of one stream that contradict their neighbours.
        count: usize,
    },
    /// Tracing held the shaders of a shader engine back for this many cycles.
    Stalled {
        /// The engine's number, which is not an index into the streams.
        shader_engine: u32,
        /// Shader clock cycles, in all. Up to 1% of a stream's cycles is not reported.
        cycles: u64,
    },
    /// Waves fit the shaders of other stages than their start tokens name.
    StageBits,
    /// The waves of this stage do not start in the order of their draws.
    DrawOrder(HwStage),
    /// The recorded code of this shader does not fit the waves of its own draws.
    ShaderMisfit(FunctionId),
    /// Memory ran out, so part of the trace is left out or has no lines.
    OutOfMemory,
}

impl Problem {
    /// A problem of the kind [`ProblemKind::Other`], with no place in the file.
    pub fn new(message: impl Into<String>) -> Self {
        Self { offset: None, message: message.into(), kind: ProblemKind::Other }
    }

    /// As [`Problem::new`], at `offset` bytes from the start of the file.
    pub fn at(offset: u64, message: impl Into<String>) -> Self {
        Self { offset: Some(offset), ..Self::new(message) }
    }

    pub(crate) fn of_kind(kind: ProblemKind, message: impl Into<String>) -> Self {
        Self { kind, ..Self::new(message) }
    }

    /// Replaces all past the first [`MAX_PROBLEMS`] with their number.
    pub(crate) fn abridge(problems: &mut Vec<Self>) {
        if problems.len() > MAX_PROBLEMS {
            let more = problems.drain(MAX_PROBLEMS..).len();
            problems.push(Self::new(format!("{more} more problems are not listed")));
        }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.offset {
            Some(offset) => write!(f, "{} (file offset {offset:#x})", self.message),
            None => f.write_str(&self.message),
        }
    }
}
