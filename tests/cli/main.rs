//! The real binary, through a pipe.

#[path = "../common/mod.rs"]
mod common;

mod cfg;
#[cfg(target_os = "linux")]
mod compile;
#[cfg(target_os = "linux")]
mod compile_for_real;
mod counters;
mod damage;
mod diff;
mod diff_frames;
mod disasm;
mod events;
mod figures;
mod flame;
mod frame;
mod game;
mod hostile;
mod input;
mod interface;
mod learning;
mod library;
mod markdown;
mod no_code;
mod no_timing;
mod output;
mod patches;
mod ray_tracing;
mod record;
mod reports;
mod rocprofv3;
mod selection;
mod shader_dump;
mod verify;
