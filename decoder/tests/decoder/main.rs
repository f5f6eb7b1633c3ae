//! The decoder's integration tests: one binary, with a module for each topic.

mod att;
mod code;
mod code_llvm;
mod code_recovery;
mod common;
mod container;
mod container_corpus;
mod container_counters;
mod container_damage;
mod contradictions;
mod damage;
mod draws;
mod dump;
mod events;
mod gfx10;
mod isa;
mod isa_dataflow;
mod isa_llvm;
mod isa_sweep;
mod learn;
mod offload;
mod repair;
mod sequence;
mod stale_code;
mod timing;
mod unrecorded;
