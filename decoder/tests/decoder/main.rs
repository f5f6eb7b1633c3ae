//! The decoder's integration tests: one binary, with a module for each topic.

mod code;
mod code_llvm;
mod common;
mod container;
mod container_corpus;
mod container_damage;
mod damage;
mod draws;
mod isa;
mod isa_dataflow;
mod isa_llvm;
mod isa_sweep;
mod sequence;
mod timing;
