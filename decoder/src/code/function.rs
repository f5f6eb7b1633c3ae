use super::demangle::demangle;
use crate::{ApiStage, GpuAddress, HwStage, Target, WaveSize};
use bytes::Bytes;
use std::sync::{Arc, OnceLock};

/// A position in [`Program::functions`](super::Program::functions).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionId(pub(super) u32);

impl FunctionId {
    /// The position in that list, for use as an index into tables of your own.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A position in [`Program::objects`](super::Program::objects).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ObjectId(pub(super) u32);

impl ObjectId {
    /// The position in that list, for use as an index into tables of your own.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One instruction of one function. A function's lines are consecutive, and their numbers do not
/// depend on which listings have been decoded.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Pod, bytemuck::Zeroable,
)]
#[repr(transparent)]
pub struct Line(u32);

impl Line {
    /// No instruction.
    pub const NONE: Self = Self(u32::MAX);

    /// The inverse of [`Line::raw`]. The number is not checked against any program.
    pub const fn from_raw(raw: u32) -> Self {
        Self(raw)
    }

    /// Its number within its program. That of [`Line::NONE`] is `u32::MAX`.
    pub const fn raw(self) -> u32 {
        self.0
    }

    /// Whether this is [`Line::NONE`].
    pub const fn is_none(self) -> bool {
        self.0 == u32::MAX
    }
}

/// A symbol's code at one address. It is a shader if a hardware stage starts there.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Function {
    /// Unique in a program: eight hex digits of `code_hash`, then `.2`, `.3` for copies in address order.
    pub name: String,
    /// The XXH3 hash of its [code](Self::code()), so copies of one shader have the same.
    pub code_hash: u64,
    /// Its name in the ELF, not demangled. Empty for code that lies between symbols. In an ELF
    /// with no function symbols, it is the section's name.
    pub symbol: Arc<str>,
    /// The code object that holds it.
    pub object: ObjectId,
    /// The entry. When the function is not `placed`, this is its address within the ELF.
    pub address: GpuAddress,
    /// Whether the capture says where the GPU had this code.
    pub placed: bool,
    /// In bytes. Some drivers count constant data that follows the instructions.
    pub size: u32,
    /// The chip that its instructions are decoded for. Mesa's ELFs name one chip for a whole
    /// generation, so theirs is refined from the capture's description of the GPU.
    pub target: Target,
    /// The size of the waves that run it. Always wave64 on gfx9.
    pub wave_size: WaveSize,
    /// Nothing states the wave size, so it is the compiler's default.
    pub wave_size_assumed: bool,
    /// `None` for a function that is called or jumped to.
    pub hw_stage: Option<HwStage>,
    /// In pipeline order. A merged shader has several.
    pub api_stages: Vec<ApiStage>,
    /// The hash that its pipeline's bind markers carry.
    pub pipeline_hash: Option<u64>,
    /// Its registers, LDS, scratch and workgroup size.
    pub resources: Resources,
    pub(super) pipeline_name: Option<Arc<str>>,
    pub(super) demangled: OnceLock<Option<String>>,
    pub(super) code: Bytes,
    /// Where `code` starts in the ELF's own address space.
    pub(super) elf_address: u64,
    /// Where `code` starts, counting from the base address of a loader event.
    pub(super) from_base: i64,
}

impl Function {
    /// The name that its author knows it by: a kernel's or a function's, demangled, or else the
    /// pipeline's. Most graphics shaders have none.
    pub fn display_name(&self) -> Option<&str> {
        if super::metadata::is_entry_symbol(&self.symbol) || self.symbol.is_empty() {
            return self.pipeline_name.as_deref();
        }
        Some(
            self.demangled
                .get_or_init(|| demangle(&self.symbol))
                .as_deref()
                .unwrap_or(&self.symbol),
        )
    }

    /// Its machine code: `size` bytes from the entry.
    pub fn code(&self) -> &[u8] {
        &self.code
    }

    /// Whether a hardware stage starts here, as it does at a compute kernel.
    pub fn is_shader(&self) -> bool {
        self.hw_stage.is_some()
    }
}

/// What the compiler allocated, as far as the metadata or a kernel's descriptor says.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resources {
    /// On gfx90a and later CDNA chips this includes `agprs`.
    pub vgprs: Option<u32>,
    /// CDNA's accumulation registers, per lane. Only an HSA kernel's metadata states them.
    pub agprs: Option<u32>,
    /// Per wave. From gfx10, only the metadata can state them.
    pub sgprs: Option<u32>,
    /// Per workgroup. A launch can add more, which is counted only in rocprofv3's traces.
    pub lds_bytes: Option<u32>,
    /// Per lane.
    pub scratch_bytes: Option<u32>,
    /// How many VGPRs the compiler spilled: the metadata's `.vgpr_spill_count`.
    pub vgpr_spills: Option<u32>,
    /// How many SGPRs the compiler spilled: the metadata's `.sgpr_spill_count`.
    pub sgpr_spills: Option<u32>,
    /// The dimensions, when the code fixes them, or when all launches in rocprofv3's trace agree.
    pub workgroup_size: Option<[u32; 3]>,
    /// The most threads that a launch may put in a workgroup.
    pub max_workgroup_size: Option<u32>,
    /// Whether a workgroup may spread over both CUs of a WGP.
    pub wgp_mode: Option<bool>,
    /// `vgprs` and `sgprs` are rounded up to a step, so the code may need fewer.
    pub registers_are_rounded: bool,
    /// In gfx12's dynamic mode a wave takes its VGPRs as it runs, in blocks of this many.
    pub dynamic_vgpr_block: Option<u32>,
}

/// Who wrote a code object, which decides how its metadata is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Family {
    /// RADV and radeonsi.
    Mesa,
    /// AMD's own graphics drivers.
    Pal,
    /// HIP, OpenCL and tinygrad.
    Hsa,
}

impl Family {
    /// `Mesa`, `PAL` or `HSA`.
    pub fn name(self) -> &'static str {
        ["Mesa", "PAL", "HSA"][self as usize]
    }
}

/// An ELF at one base address. An ELF that the driver loaded at several is several of these.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeObject {
    /// The whole ELF file, decompressed.
    pub elf: Bytes,
    /// Its position in [`Capture::code_objects`](crate::container::Capture::code_objects). Code
    /// that is [from a dump](Self::is_from_dump) has a number past the end of those.
    pub record: usize,
    /// The driver or runtime that it was compiled for.
    pub family: Family,
    /// The address at which it was loaded. `None` if no load of it is known, as for a bare ELF.
    pub base: Option<GpuAddress>,
    /// The hash that loader events name it by.
    pub hash: Option<u128>,
    /// The hashes that the bind markers of its pipelines carry.
    pub api_hashes: Arc<[u64]>,
    /// It was not at `base` at the trace's last submission, or, in a capture that records none, when
    /// the file was written.
    pub unloaded: bool,
    /// In address order.
    pub functions: Vec<FunctionId>,
    /// Rises with the time of its last load.
    pub(super) load_order: usize,
}
