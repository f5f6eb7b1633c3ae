//! The ways in which the two decoders can differ, and the known reasons for them.

use rgp_decoder::GpuAddress;
use rgp_decoder::trace::Token;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    WaveOnlyOurs,
    WaveOnlyLibrary,
    WaveEnd,
    RecordOnlyOurs,
    RecordOnlyLibrary,
    Address,
    AddressOnlyOurs,
    AddressOnlyLibrary,
    /// In `time`, `stall` or `duration`.
    Timing,
    Category,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::WaveOnlyOurs => "wave-only-ours",
            Self::WaveOnlyLibrary => "wave-only-library",
            Self::WaveEnd => "wave-end",
            Self::RecordOnlyOurs => "record-only-ours",
            Self::RecordOnlyLibrary => "record-only-library",
            Self::Address => "address",
            Self::AddressOnlyOurs => "address-only-ours",
            Self::AddressOnlyLibrary => "address-only-library",
            Self::Timing => "timing",
            Self::Category => "category",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    Barrier,
    BarrierWait,
    Fp64,
    Wave64,
    Gfx9End,
    Prefetch,
    Export,
    Graphics,
    RawWords,
    LostData,
    NoCode,
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::Barrier => "barrier",
            Self::BarrierWait => "barrier-wait",
            Self::Fp64 => "fp64",
            Self::Wave64 => "wave64",
            Self::Gfx9End => "gfx9-end",
            Self::Prefetch => "prefetch",
            Self::Export => "export",
            Self::Graphics => "graphics",
            Self::RawWords => "raw-words",
            Self::LostData => "lost-data",
            Self::NoCode => "no-code",
        }
    }

    pub fn explanation(self) -> &'static str {
        match self {
            Self::Barrier => {
                "We stretch s_barrier to the wave's next token. Up to 0.1.6 the library times it \
                 as a plain immediate, which also moves an immediate after it."
            }
            Self::BarrierWait => {
                "gfx12's s_barrier_wait may have no token. The library makes up its record only \
                 where it has placed the wave, and loses its place if there was a token after all."
            }
            Self::Fp64 => "Up to 0.1.6 the library gives gfx11's fp64 instructions other cycles.",
            Self::Wave64 => {
                "We double the cycles of a wave64 instruction that ran in two passes, as release \
                 0.1.6 does. Later ones do not, which also moves an immediate after it."
            }
            Self::Gfx9End => {
                "We end a gfx9 wave 4 cycles after its token, so that s_endpgm lies within it. \
                 Release 0.1.6 ends it at the token."
            }
            Self::Prefetch => {
                "gfx12's s_prefetch can give an immediate token, at which the library loses its place."
            }
            Self::Export => {
                "The library drops export and GDS records, and their stall lands on the next record."
            }
            Self::Graphics => {
                "The library knows no graphics stage, and starts such a wave at a compute address."
            }
            Self::RawWords => {
                "The library matches records to the text of lines, and loses its place at one that \
                 is only raw words. Every token of these waves fits our path."
            }
            Self::LostData => "We place no record of a wave that was alive when data was lost.",
            Self::NoCode => "The library gives a wave's first record an address even without code.",
        }
    }
}

pub struct Example {
    pub shader_engine: u32,
    pub simd: u8,
    pub slot: u8,
    /// Our number for the wave, and the record's position in it.
    pub wave: Option<u32>,
    pub seq: Option<usize>,
    pub ours: Option<Side>,
    pub library: Option<Side>,
}

/// One decoder's version of a record, or of a whole wave.
pub struct Side {
    pub time: u64,
    pub stall: Option<u32>,
    pub duration: Option<u64>,
    pub token: Option<Token>,
    pub address: Option<GpuAddress>,
    pub instruction: Option<String>,
}
