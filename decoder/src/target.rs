//! The hardware's vocabulary, which every layer shares.

use std::fmt;

/// A GPU generation. The order is the order of release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// Vega and CDNA.
    Gfx9,
    Gfx10_1,
    Gfx10_3,
    Gfx11,
    Gfx11_5,
    Gfx12,
}

impl Generation {
    pub const ALL: &[Self] =
        &[Self::Gfx9, Self::Gfx10_1, Self::Gfx10_3, Self::Gfx11, Self::Gfx11_5, Self::Gfx12];

    pub fn name(self) -> &'static str {
        match self {
            Self::Gfx9 => "gfx9",
            Self::Gfx10_1 => "gfx10.1",
            Self::Gfx10_3 => "gfx10.3",
            Self::Gfx11 => "gfx11",
            Self::Gfx11_5 => "gfx11.5",
            Self::Gfx12 => "gfx12",
        }
    }
}

/// A chip as LLVM names it, such as `gfx1100`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    name: &'static str,
    generation: Generation,
    machine: u8,
}

const fn target(machine: u8, name: &'static str, generation: Generation) -> Target {
    Target { name, generation, machine }
}

/// The first of each generation is the one that Mesa names in all its code objects.
const TARGETS: &[Target] = &[
    target(0x2c, "gfx900", Generation::Gfx9),
    target(0x2d, "gfx902", Generation::Gfx9),
    target(0x2e, "gfx904", Generation::Gfx9),
    target(0x2f, "gfx906", Generation::Gfx9),
    target(0x30, "gfx908", Generation::Gfx9),
    target(0x31, "gfx909", Generation::Gfx9),
    target(0x3f, "gfx90a", Generation::Gfx9),
    target(0x32, "gfx90c", Generation::Gfx9),
    target(0x4c, "gfx942", Generation::Gfx9),
    target(0x4f, "gfx950", Generation::Gfx9),
    target(0x51, "gfx9-generic", Generation::Gfx9),
    target(0x5f, "gfx9-4-generic", Generation::Gfx9),
    target(0x33, "gfx1010", Generation::Gfx10_1),
    target(0x34, "gfx1011", Generation::Gfx10_1),
    target(0x35, "gfx1012", Generation::Gfx10_1),
    target(0x42, "gfx1013", Generation::Gfx10_1),
    target(0x52, "gfx10-1-generic", Generation::Gfx10_1),
    target(0x36, "gfx1030", Generation::Gfx10_3),
    target(0x37, "gfx1031", Generation::Gfx10_3),
    target(0x38, "gfx1032", Generation::Gfx10_3),
    target(0x39, "gfx1033", Generation::Gfx10_3),
    target(0x3e, "gfx1034", Generation::Gfx10_3),
    target(0x3d, "gfx1035", Generation::Gfx10_3),
    target(0x45, "gfx1036", Generation::Gfx10_3),
    target(0x53, "gfx10-3-generic", Generation::Gfx10_3),
    target(0x41, "gfx1100", Generation::Gfx11),
    target(0x46, "gfx1101", Generation::Gfx11),
    target(0x47, "gfx1102", Generation::Gfx11),
    target(0x44, "gfx1103", Generation::Gfx11),
    target(0x54, "gfx11-generic", Generation::Gfx11),
    target(0x43, "gfx1150", Generation::Gfx11_5),
    target(0x4a, "gfx1151", Generation::Gfx11_5),
    target(0x55, "gfx1152", Generation::Gfx11_5),
    target(0x58, "gfx1153", Generation::Gfx11_5),
    target(0x4e, "gfx1201", Generation::Gfx12),
    target(0x48, "gfx1200", Generation::Gfx12),
    target(0x59, "gfx12-generic", Generation::Gfx12),
];

/// LLVM's name for a chip that is not supported, or else its number.
pub(crate) fn unsupported_name(machine: u8) -> String {
    let name = match machine {
        0x20 | 0x21 | 0x3a => "gfx6",
        0x22..=0x26 | 0x3b => "gfx7",
        0x28..=0x2b | 0x3c => "gfx8",
        0x40 => "gfx940",
        0x4b => "gfx941",
        0x49 => "gfx1250",
        0x5a => "gfx1251",
        _ => return format!("machine {machine:#x}"),
    };
    name.into()
}

impl Target {
    /// The chip that the low byte of an ELF's flags names.
    pub fn from_machine(machine: u8) -> Option<Self> {
        TARGETS.iter().copied().find(|target| target.machine == machine)
    }

    pub fn from_name(name: &str) -> Option<Self> {
        TARGETS.iter().copied().find(|target| target.name == name)
    }

    /// The chip that stands for a generation when nothing names a particular one.
    pub fn typical(generation: Generation) -> Self {
        let found = TARGETS.iter().find(|target| target.generation == generation);
        *found.expect("every generation has a target")
    }

    pub fn name(self) -> &'static str {
        self.name
    }

    pub fn generation(self) -> Generation {
        self.generation
    }

    pub fn machine(self) -> u8 {
        self.machine
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub fn lanes(self) -> u8 {
        match self {
            Self::Wave32 => 32,
            Self::Wave64 => 64,
        }
    }
}

/// The hardware stage that launches a wave. From gfx9, ES runs as part of GS and LS as part of HS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum HwStage {
    Ps,
    Vs,
    Gs,
    Hs,
    Cs,
}

impl HwStage {
    /// In the order of `stage as usize`.
    pub const ALL: [Self; 5] = [Self::Ps, Self::Vs, Self::Gs, Self::Hs, Self::Cs];

    pub fn name(self) -> &'static str {
        ["ps", "vs", "gs", "hs", "cs"][self as usize]
    }
}

/// The stage that a programmer wrote a shader for, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ApiStage {
    Vs,
    Hs,
    Ds,
    Gs,
    Task,
    Mesh,
    Ps,
    Cs,
    Rt,
}

impl ApiStage {
    pub const ALL: &[Self] = &[
        Self::Vs,
        Self::Hs,
        Self::Ds,
        Self::Gs,
        Self::Task,
        Self::Mesh,
        Self::Ps,
        Self::Cs,
        Self::Rt,
    ];

    pub fn name(self) -> &'static str {
        ["vs", "hs", "ds", "gs", "task", "mesh", "ps", "cs", "rt"][self as usize]
    }
}

/// An address in the GPU's memory. Only its low 48 bits mean anything, and only those are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuAddress(u64);

impl GpuAddress {
    pub const fn new(address: u64) -> Self {
        Self(address & ((1 << 48) - 1))
    }

    pub const fn get(self) -> u64 {
        self.0
    }

    #[must_use]
    pub const fn offset(self, bytes: i64) -> Self {
        Self::new(self.0.wrapping_add_signed(bytes))
    }
}

impl fmt::Display for GpuAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}
