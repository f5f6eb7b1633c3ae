#![doc = include_str!("../README.md")]
#![warn(missing_docs)]

mod att;
mod built_in;
pub mod code;
pub mod container;
mod decode;
mod diagnose;
pub mod isa;
mod open;
mod per_stage;
mod problem;
mod progress;
mod rule;
mod sequence;
mod sqtt;
mod target;
#[cfg(feature = "testing")]
#[allow(missing_docs, reason = "it is not a stable interface")]
pub mod testing;
mod text;
pub mod trace;

pub use att::AttStream;
pub use decode::{decode, decode_with, decode_with_dump};
pub use open::{OpenError, Opened, open};
pub(crate) use per_stage::PerStage;
pub use problem::{Problem, ProblemKind};
pub use progress::Progress;
pub use rule::{Effect, Emission, LearnedRule, Options, Rule, Subject};
pub use sqtt::{RawToken, tokens};
pub use target::{ApiStage, Generation, GpuAddress, HwStage, Target, WaveSize};
pub use text::printable;
