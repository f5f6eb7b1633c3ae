//! The real binary, through a pipe.

#[path = "../common/mod.rs"]
mod common;

mod damage;
mod hostile;
mod figures;
mod input;
mod interface;
mod no_timing;
mod output;
mod patches;
mod reports;
mod verify;
