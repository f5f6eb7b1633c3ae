//! The hardware's vocabulary, which every layer shares.

use std::fmt;

/// A GPU generation. The order is the order of release.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Generation {
    /// Vega and CDNA.
    Gfx9,
    /// RDNA 1: gfx1010 to gfx1013.
    Gfx10_1,
    /// RDNA 2: gfx1030 to gfx1036.
    Gfx10_3,
    /// RDNA 3: gfx1100 to gfx1103.
    Gfx11,
    /// RDNA 3.5: gfx1150 to gfx1153.
    Gfx11_5,
    /// RDNA 4: gfx1200 and gfx1201.
    Gfx12,
}

impl Generation {
    /// Every generation that this crate decodes, oldest first.
    pub const ALL: &[Self] =
        &[Self::Gfx9, Self::Gfx10_1, Self::Gfx10_3, Self::Gfx11, Self::Gfx11_5, Self::Gfx12];

    /// Such as `gfx9` or `gfx10.3`.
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

    /// The supported chip with exactly this name, such as `gfx90a`. A suffix such as `:xnack+`
    /// gives `None`.
    pub fn from_name(name: &str) -> Option<Self> {
        TARGETS.iter().copied().find(|target| target.name == name)
    }

    /// The chip that stands for a generation when nothing names a particular one.
    pub fn typical(generation: Generation) -> Self {
        let found = TARGETS.iter().find(|target| target.generation == generation);
        *found.expect("every generation has a target")
    }

    /// Such as `gfx1100`, or `gfx11-generic` for code that runs on several chips.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// The generation that the chip belongs to. All CDNA chips here are [`Generation::Gfx9`].
    pub fn generation(self) -> Generation {
        self.generation
    }

    /// The low byte of the flags of an ELF for this chip, which LLVM calls `EF_AMDGPU_MACH`.
    pub fn machine(self) -> u8 {
        self.machine
    }
}

/// How many lanes a wave has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum WaveSize {
    /// 32 lanes, from gfx10.
    Wave32,
    /// 64 lanes, which is the only size on gfx9.
    Wave64,
}

impl WaveSize {
    /// 32 or 64, however many of them are active.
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
    /// Pixel shaders.
    Ps,
    /// The last stage before the rasteriser in a pipeline without NGG, before gfx11.
    Vs,
    /// Geometry shaders, and with NGG whichever shader comes last before the rasteriser.
    Gs,
    /// Hull shaders, each merged with the vertex shader before it.
    Hs,
    /// Compute shaders and kernels, on any queue.
    Cs,
}

impl HwStage {
    /// In the order of `stage as usize`.
    pub const ALL: [Self; 5] = [Self::Ps, Self::Vs, Self::Gs, Self::Hs, Self::Cs];

    /// In lower case, such as `ps`.
    pub fn name(self) -> &'static str {
        ["ps", "vs", "gs", "hs", "cs"][self as usize]
    }
}

/// The stage that a programmer wrote a shader for, in pipeline order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum ApiStage {
    /// A vertex shader.
    Vs,
    /// A hull shader, which Vulkan and OpenGL call tessellation control.
    Hs,
    /// A domain shader, which Vulkan and OpenGL call tessellation evaluation.
    Ds,
    /// A geometry shader.
    Gs,
    /// A task shader, which Direct3D calls amplification.
    Task,
    /// A mesh shader.
    Mesh,
    /// A pixel shader, which Vulkan and OpenGL call a fragment shader.
    Ps,
    /// A compute shader, or a HIP or OpenCL kernel.
    Cs,
    /// Any stage of a ray-tracing pipeline, or the shader that launches them.
    Rt,
}

impl ApiStage {
    /// In the order of `stage as usize`.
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

    /// In lower case, such as `vs` or `mesh`.
    pub fn name(self) -> &'static str {
        ["vs", "hs", "ds", "gs", "task", "mesh", "ps", "cs", "rt"][self as usize]
    }
}

/// An address in the GPU's memory. Only its low 48 bits mean anything, and only those are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct GpuAddress(u64);

impl GpuAddress {
    /// Drops all but the low 48 bits.
    pub const fn new(address: u64) -> Self {
        Self(address & ((1 << 48) - 1))
    }

    /// The address in bytes, below 2^48.
    pub const fn get(self) -> u64 {
        self.0
    }

    /// The address this many bytes further on, or back if negative. It wraps at 48 bits.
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
