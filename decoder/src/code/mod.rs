//! Code objects, their metadata, and the way from a GPU address to an instruction.
//!
//! A [`Program`] stands without a trace. Building one reads symbols and metadata only: a function's
//! instructions, its demangled name and its source lines are each worked out on first use.

mod address_index;
mod demangle;
mod descriptor;
mod dump;
mod dwarf;
mod elf;
mod function;
mod inflate;
mod launches;
mod listing;
mod mangling;
mod metadata;
mod module;
mod offload;
mod placement;
mod program;
mod source;
mod unnamed;

pub use dump::{DumpedShader, ShaderDump};
pub use function::{CodeObject, Family, Function, FunctionId, Line, ObjectId, Resources};
pub use listing::{Block, Listing};
pub use offload::is_bundle;
pub use program::{NoSource, Program};
pub use source::SourceLine;

/// Why an ELF holds no code that can be listed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file does not start with a whole ELF header.
    #[error("not an ELF file, or one that is cut short")]
    NotElf,
    /// It is not a 64-bit little-endian ELF for the machine `EM_AMDGPU`.
    #[error(
        "an ELF for another processor, not an AMD GPU; if it is a HIP program, its kernels are in a \
         library or a file that it loads"
    )]
    NotAmdgpu,
    /// Its chip is not a known [`Target`](crate::Target). The number is the low byte of its flags.
    #[error(
        "an ELF for an unsupported GPU ({}); gfx9 to gfx12 are supported, up to gfx1201",
        crate::target::unsupported_name(*.0)
    )]
    UnsupportedGpu(u8),
    /// Its tables cannot be read, or pass a limit. The text says which.
    #[error("a damaged ELF: {0}")]
    Damaged(&'static str),
    /// It is for an AMD GPU, but no function was found in it.
    #[error("an ELF with no code in it")]
    NoCode,
    /// No entry of a bundle, or member of a library, has any.
    #[error("an offload bundle, program or library with no kernel for an AMD GPU in it")]
    NoGpuCode,
    /// A bundle has code, but for none of the GPUs that are wanted and supported. These are its own.
    #[error("code for {0} only; gfx9 to gfx12 are supported")]
    OtherGpus(String),
    /// A bundle has only code that is compiled further when it is linked or loaded.
    #[error(
        "an offload bundle of LLVM bitcode or SPIR-V, not of machine code; open the linked program, \
         or build with --offload-arch=GPU and without -fgpu-rdc"
    )]
    NotLinked,
    /// With the reason, and what to do.
    #[error("an offload bundle that cannot be read: {0}")]
    DamagedBundle(&'static str),
}

/// Whether a file is an ELF, for [`Program::from_elf`], and not a capture.
pub fn is_elf(bytes: &[u8]) -> bool {
    bytes.starts_with(goblin::elf::header::ELFMAG)
}
