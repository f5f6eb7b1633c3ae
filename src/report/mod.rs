//! Text, CSV and JSON for people and scripts. Their columns and keys are promises, so they are
//! spelled out here and never derived from an analysis's types.

pub mod cfg;
pub mod diff;
pub mod disasm;
pub mod annotate;
mod measured;
pub mod table;
pub mod timeline;
pub mod verify;
pub mod top;
