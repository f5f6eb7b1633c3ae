//! The test kit: everything needed to make a whole capture without a GPU or LLVM.
//!
//! It is for this project's tests and tools, and is not a stable interface.

pub mod assembler;
mod att;
mod branching;
pub mod container;
pub mod dump;
pub mod elf;
pub mod exercise;
pub mod llvm;
pub mod offload;
mod put;
mod scenario;
mod script;
pub mod surprise;
pub mod tokens;
pub mod workload;

pub use att::AttRun;
pub use branching::Branching;
pub use scenario::{Decoded, Scenario};
