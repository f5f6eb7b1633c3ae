//! Code objects, their metadata, and the way from a GPU address to an instruction.
//!
//! A [`Program`] stands without a trace. Building one reads symbols and metadata only: a function's
//! instructions, its demangled name and its source lines are each worked out on first use.

mod address_index;
mod elf;
mod function;
mod launches;
mod listing;
mod metadata;
mod module;
mod placement;
mod program;
mod source;

pub use function::{CodeObject, Family, Function, FunctionId, Line, ObjectId, Resources};
pub use listing::{Block, Listing};
pub use program::Program;
pub use source::SourceLine;

/// Why an ELF holds no code that can be listed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    #[error("not an ELF file, or one that is cut short")]
    NotElf,
    #[error(
        "an ELF for another processor, not an AMD GPU; for a HIP program, build with \
         `--offload-device-only --no-gpu-bundle-output` to get the GPU's code"
    )]
    NotAmdgpu,
    #[error("an ELF for an unsupported GPU (machine {0:#x}); gfx9 to gfx12 are supported")]
    UnsupportedGpu(u8),
    #[error("a damaged ELF: {0}")]
    Damaged(&'static str),
    #[error("an ELF with no code in it")]
    NoCode,
}

/// Whether a file is an ELF, for [`Program::from_elf`], and not a capture.
pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(goblin::elf::header::ELFMAG)
}
