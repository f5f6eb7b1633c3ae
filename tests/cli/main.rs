//! The real binary, through a pipe.

#[path = "../common/mod.rs"]
mod common;

mod cfg;
mod damage;
mod diff;
mod disasm;
mod figures;
mod hostile;
mod input;
mod interface;
mod no_timing;
mod output;
mod patches;
mod reports;
mod selection;
mod verify;
