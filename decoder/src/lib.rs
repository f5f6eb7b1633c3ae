//! Decodes AMD `.rgp` captures: bytes in, a decoded trace out.
//!
//! Each layer turns one form into the next, and none knows a terminal, a path or a report format.

pub mod code;
pub mod container;
pub mod isa;
mod problem;
mod target;
#[cfg(feature = "testing")]
pub mod testing;
mod text;

pub use problem::Problem;
pub use target::{ApiStage, Generation, GpuAddress, HwStage, Target, WaveSize};
pub use text::printable;
