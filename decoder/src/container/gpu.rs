use super::fields::Fields;
use super::{Api, ApiKind};
use crate::{Generation, Target};

/// The driver's description of a GPU. What it left out or left at zero is `None`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gpu {
    /// A chip's name from Mesa, a product's from AMD's drivers. Empty if it is unknown.
    pub name: String,
    /// `None` for a GPU that this crate cannot decode.
    pub generation: Option<Generation>,
    /// The generation as the file gives it, such as `gfx8`, whether or not it is supported.
    pub generation_name: String,
    /// The chip, when the description tells. It can be wrong, so prefer
    /// [`Program::target`](crate::code::Program::target).
    pub target: Option<Target>,
    /// The PCI device id.
    pub device_id: Option<u32>,
    /// The PCI revision. It is 0 if the driver gave none.
    pub revision: u32,
    /// May count disabled ones.
    pub shader_engines: Option<u32>,
    /// Mesa's figure takes every shader array to be as small as the smallest, so prefer
    /// `active_cus` for a total.
    pub cus_per_engine: Option<u32>,
    /// The CUs that are switched on, in all engines.
    pub active_cus: Option<u32>,
    /// Per CU, not per WGP: an RDNA WGP has two CUs.
    pub simds_per_cu: Option<u32>,
    /// The most waves that one SIMD can hold at once.
    pub wave_slots_per_simd: Option<u32>,
    /// Mesa counts wave32 registers from gfx10.
    pub vgprs_per_simd: Option<u32>,
    /// A wave's VGPRs are allocated in multiples of this. From gfx10, Mesa gives the wave32 step.
    pub vgpr_step: Option<u32>,
    /// The scalar registers that the waves of one SIMD share.
    pub sgprs_per_simd: Option<u32>,
    /// A wave's SGPRs are allocated in multiples of this.
    pub sgpr_step: Option<u32>,
    /// The size of a CU's local data share.
    pub lds_bytes_per_cu: Option<u32>,
    /// A workgroup's LDS is allocated in multiples of this.
    pub lds_step_bytes: Option<u32>,
    /// Only an estimate: the highest clock, one sample from before the trace, or a constant.
    pub shader_clock_hz: Option<u64>,
    /// The memory clock that the driver gives for the trace. Mesa writes a constant if it has none.
    pub memory_clock_hz: Option<u64>,
    /// The highest shader clock of the GPU, which the trace need not have reached.
    pub max_shader_clock_hz: Option<u64>,
    /// The highest memory clock of the GPU.
    pub max_memory_clock_hz: Option<u64>,
    /// Ticks a second of every GPU timestamp.
    pub timestamp_hz: Option<u64>,
    /// The size of video memory.
    pub memory_bytes: Option<u64>,
    /// The width of the bus to video memory.
    pub memory_bus_bits: Option<u32>,
    /// Such as `GDDR6`, `HBM2` or `LPDDR5`. `None` too for a type that this crate does not know.
    pub memory_type: Option<&'static str>,
    /// Per CU. RDNA calls it L0.
    pub vector_cache_bytes: Option<u32>,
    /// The size of the cache for scalar loads. Older files lack it.
    pub scalar_cache_bytes: Option<u32>,
    /// The size of the cache for shader code. Older files lack it.
    pub instruction_cache_bytes: Option<u32>,
    /// Per shader array.
    pub gl1_bytes: Option<u32>,
    /// The size of the GPU's L2 cache.
    pub l2_bytes: Option<u32>,
    /// The size of the cache between L2 and memory (MALL). Older files lack it.
    pub infinity_cache_bytes: Option<u32>,
}

/// Both containers hold the same runs of fields. These are the offsets at which each run starts.
pub(super) struct Layout {
    pub clocks: usize,
    pub timestamp_hz: usize,
    pub device: usize,
    pub memory: usize,
    pub lds_step: usize,
    pub caches: usize,
}

/// In RDF's numbering, from 1.
pub(crate) const MEMORY_TYPES: [&str; 14] = [
    "DDR", "DDR2", "DDR3", "DDR4", "DDR5", "GDDR3", "GDDR4", "GDDR5", "GDDR6", "HBM", "HBM2",
    "HBM3", "LPDDR4", "LPDDR5",
];

impl Gpu {
    /// Reads all but the generation and the memory type, which each container numbers in its own way.
    pub(super) fn read(info: Fields, layout: &Layout) -> Self {
        let (device, memory) = (info.skip(layout.device), info.skip(layout.memory));
        let (clocks, caches) = (info.skip(layout.clocks), info.skip(layout.caches));
        let cu_masks = info.skip(layout.lds_step + 4).take(128);
        let active_cus = cu_masks.0.iter().map(|mask| mask.count_ones()).sum();
        Self {
            name: memory.text(24, 256),
            device_id: device.known32(0),
            revision: device.u32(4),
            vgprs_per_simd: device.known32(8),
            sgprs_per_simd: device.known32(12),
            shader_engines: device.known32(16),
            cus_per_engine: device.known32(20),
            simds_per_cu: device.known32(24),
            wave_slots_per_simd: device.known32(28),
            vgpr_step: device.known32(36),
            sgpr_step: device.known32(44),
            active_cus: (active_cus > 0).then_some(active_cus),
            shader_clock_hz: clocks.known64(0),
            memory_clock_hz: clocks.known64(8),
            timestamp_hz: info.known64(layout.timestamp_hz),
            max_shader_clock_hz: info.known64(layout.timestamp_hz + 8),
            max_memory_clock_hz: info.known64(layout.timestamp_hz + 16),
            memory_bytes: memory.known64(0),
            memory_bus_bits: memory.known32(8),
            l2_bytes: memory.known32(12),
            vector_cache_bytes: memory.known32(16),
            lds_bytes_per_cu: memory.known32(20),
            lds_step_bytes: info.known32(layout.lds_step),
            gl1_bytes: caches.known32(0),
            instruction_cache_bytes: caches.known32(4),
            scalar_cache_bytes: caches.known32(8),
            infinity_cache_bytes: caches.known32(12),
            ..Self::default()
        }
    }

    /// tinygrad fills most of the description with one Navi 31's figures, whatever the GPU. Its
    /// captures are known by that card's revision, and by a version that HIP does not have.
    pub(super) fn forget_placeholders(&mut self, api: Api) {
        if (api.kind, api.version, self.revision) == (ApiKind::Hip, Some((12, 0)), 0xc8) {
            *self = Self {
                generation: self.generation,
                generation_name: std::mem::take(&mut self.generation_name),
                shader_engines: self.shader_engines,
                simds_per_cu: self.simds_per_cu,
                wave_slots_per_simd: self.wave_slots_per_simd,
                lds_bytes_per_cu: self.lds_bytes_per_cu,
                timestamp_hz: self.timestamp_hz,
                ..Self::default()
            };
        }
    }

    /// Sets the generation and the chip from the graphics IP's version.
    pub(super) fn identify(&mut self, major: u16, minor: u16, stepping: Option<u16>) {
        let stated = match (major, minor) {
            (9, _) => Some(Generation::Gfx9),
            (10, 1) => Some(Generation::Gfx10_1),
            (10, 3) => Some(Generation::Gfx10_3),
            (11, 0) => Some(Generation::Gfx11),
            // gfx11.7 traces as gfx11 does. Its new instructions are listed as raw words.
            (11, 5 | 7) => Some(Generation::Gfx11_5),
            (12, 0) => Some(Generation::Gfx12),
            _ => None,
        };
        // Mesa 24.2 to 25.0 labels gfx11.5 as gfx11, but names the chip rightly.
        let named = mesa_chip(&self.name).filter(|chip| {
            let pair = (stated, chip.generation());
            stated == Some(pair.1) || pair == (Some(Generation::Gfx11), Generation::Gfx11_5)
        });
        let numbered = stepping.and_then(|s| Target::from_name(&format!("gfx{major}{minor}{s:x}")));
        self.target = named.or(numbered);
        self.generation = self.target.map(Target::generation).or(stated);
        self.generation_name = match (self.target, minor) {
            (Some(chip), _) => chip.generation().name().to_owned(),
            (None, 0) => format!("gfx{major}"),
            (None, _) => format!("gfx{major}.{minor}"),
        };
    }
}

/// The chip behind one of Mesa's family names.
fn mesa_chip(name: &str) -> Option<Target> {
    let name = name.to_ascii_lowercase();
    Target::from_name(match name.as_str() {
        "vega10" => "gfx900",
        "raven" => "gfx902",
        "vega12" => "gfx904",
        "vega20" => "gfx906",
        "raven2" => "gfx909",
        "renoir" => "gfx90c",
        "navi10" => "gfx1010",
        "navi12" => "gfx1011",
        "navi14" => "gfx1012",
        "navi21" => "gfx1030",
        "navi22" => "gfx1031",
        "navi23" => "gfx1032",
        "vangogh" => "gfx1033",
        "navi24" => "gfx1034",
        "rembrandt" => "gfx1035",
        "raphael_mendocino" => "gfx1036",
        "navi31" => "gfx1100",
        "navi32" => "gfx1101",
        "navi33" => "gfx1102",
        "phoenix" | "phoenix2" | "gfx1103_r1" | "gfx1103_r2" => "gfx1103",
        "strix1" => "gfx1150",
        "strix_halo" => "gfx1151",
        "krackan1" => "gfx1152",
        other => other,
    })
}
