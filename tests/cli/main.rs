//! The real binary, through a pipe.

#[path = "../common/mod.rs"]
mod common;

mod input;
