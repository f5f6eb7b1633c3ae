//! Text, CSV and JSON for people and scripts. Their columns and keys are promises, so they are
//! spelled out here and never derived from an analysis's types.

pub mod annotate;
pub mod cfg;
pub mod columns;
pub mod command;
pub mod compiled;
pub mod counters;
mod counts;
pub mod diff;
pub mod disasm;
pub mod events;
pub mod findings;
pub mod flame;
pub mod frame;
pub mod markdown;
pub mod measured;
pub mod perfetto;
pub mod repairs;
pub mod shaders;
pub mod summary;
pub mod table;
pub mod timeline;
pub mod tokens;
pub mod top;
pub mod unresolved;
pub mod verify;
pub mod waves;
