//! The MessagePack note of a code object. Every key is optional, and unknown ones are passed over.

use super::descriptor::{self, Rsrc};
use super::{Family, Resources};
use crate::{ApiStage, HwStage, WaveSize, printable};
use rmpv::ValueRef;
use std::collections::HashMap;
use std::sync::Arc;

/// Bytes in one note. Libraries of thousands of kernels have a few megabytes.
const MAX_METADATA_BYTES: usize = 32 << 20;
/// Levels of nesting. Real notes have 7.
const MAX_NESTING: usize = 32;

#[derive(Default)]
pub(super) struct Metadata<'a> {
    /// The hash that loader events name a pipeline by.
    pub hash: Option<u128>,
    pub pipeline_name: Option<Arc<str>>,
    /// By symbol.
    pub functions: HashMap<&'a [u8], Facts>,
    /// A pipeline's wave size, which its called functions share.
    pub wave_size: Option<WaveSize>,
}

/// What is known about one function.
#[derive(Clone, Default)]
pub(super) struct Facts {
    pub hw_stage: Option<HwStage>,
    pub api_stages: Vec<ApiStage>,
    pub wave_size: Option<WaveSize>,
    pub resources: Resources,
    /// From PAL's version 2, which states some things only there.
    pub registers: Rsrc,
}

impl Facts {
    pub fn kernel() -> Self {
        Self { hw_stage: Some(HwStage::Cs), api_stages: vec![ApiStage::Cs], ..Self::default() }
    }

    /// What the name of a pipeline's entry point tells when there is no metadata.
    pub fn of_entry_symbol(symbol: &[u8]) -> Option<Self> {
        let stage = STAGES.iter().find(|stage| stage.symbol.as_bytes() == symbol)?;
        Some(Self {
            hw_stage: Some(stage.hardware),
            api_stages: implied(stage.hardware),
            ..Self::default()
        })
    }
}

struct Stage {
    key: &'static str,
    symbol: &'static str,
    hardware: HwStage,
}

/// ES and LS come last, since they count only where the stage that they merge into is not listed.
const STAGES: [Stage; 7] = [
    Stage { key: ".ps", symbol: "_amdgpu_ps_main", hardware: HwStage::Ps },
    Stage { key: ".vs", symbol: "_amdgpu_vs_main", hardware: HwStage::Vs },
    Stage { key: ".gs", symbol: "_amdgpu_gs_main", hardware: HwStage::Gs },
    Stage { key: ".hs", symbol: "_amdgpu_hs_main", hardware: HwStage::Hs },
    Stage { key: ".cs", symbol: "_amdgpu_cs_main", hardware: HwStage::Cs },
    Stage { key: ".es", symbol: "_amdgpu_es_main", hardware: HwStage::Gs },
    Stage { key: ".ls", symbol: "_amdgpu_ls_main", hardware: HwStage::Hs },
];

/// In pipeline order.
const API_STAGES: [(&str, ApiStage); 8] = [
    (".vertex", ApiStage::Vs),
    (".hull", ApiStage::Hs),
    (".domain", ApiStage::Ds),
    (".geometry", ApiStage::Gs),
    (".task", ApiStage::Task),
    (".mesh", ApiStage::Mesh),
    (".pixel", ApiStage::Ps),
    (".compute", ApiStage::Cs),
];

pub(super) fn is_entry_symbol(symbol: &str) -> bool {
    STAGES.iter().any(|stage| stage.symbol == symbol)
}

/// The API stages of a hardware stage that can run nothing else.
fn implied(stage: HwStage) -> Vec<ApiStage> {
    match stage {
        HwStage::Ps => vec![ApiStage::Ps],
        HwStage::Hs => vec![ApiStage::Vs, ApiStage::Hs],
        HwStage::Cs => vec![ApiStage::Cs],
        HwStage::Vs | HwStage::Gs => Vec::new(),
    }
}

/// A value, or the lack of one.
#[derive(Clone, Copy)]
struct Node<'v, 'a>(Option<&'v ValueRef<'a>>);

impl<'v, 'a> Node<'v, 'a> {
    fn entries(self) -> impl Iterator<Item = (&'a [u8], Self)> {
        let pairs = if let Some(ValueRef::Map(pairs)) = self.0 { &pairs[..] } else { &[] };
        pairs.iter().filter_map(|(key, value)| Some((Self(Some(key)).text()?, Self(Some(value)))))
    }

    fn items(self) -> impl Iterator<Item = Self> {
        let items = if let Some(ValueRef::Array(items)) = self.0 { &items[..] } else { &[] };
        items.iter().map(|item| Self(Some(item)))
    }

    fn get(self, key: &str) -> Self {
        let pairs = if let Some(ValueRef::Map(pairs)) = self.0 { &pairs[..] } else { &[] };
        let is_key = |name: &ValueRef| matches!(name, ValueRef::String(name) if name.as_bytes() == key.as_bytes());
        Self(pairs.iter().find(|pair| is_key(&pair.0)).map(|pair| &pair.1))
    }

    /// The value of a hardware register, in a pipeline of PAL's version 2.
    fn register(self, number: u32) -> Option<u32> {
        let ValueRef::Map(pairs) = self.get(".registers").0? else { return None };
        let pair = pairs.iter().find(|pair| pair.0.as_u64() == Some(number.into()))?;
        Self(Some(&pair.1)).number()
    }

    fn text(self) -> Option<&'a [u8]> {
        if let ValueRef::String(text) = self.0? { Some(text.into_str()?.as_bytes()) } else { None }
    }

    fn number(self) -> Option<u32> {
        self.0?.as_u64()?.try_into().ok()
    }

    fn flag(self) -> Option<bool> {
        if let ValueRef::Boolean(flag) = self.0? { Some(*flag) } else { Some(self.number()? != 0) }
    }

    fn hash(self) -> Option<u128> {
        let half = |index| match self.items().nth(index)?.0? {
            ValueRef::Integer(half) => half.as_u64().or(half.as_i64().map(i64::cast_unsigned)),
            _ => None,
        };
        Some(u128::from(half(1)?) << 64 | u128::from(half(0)?))
    }

    fn dimensions(self) -> Option<[u32; 3]> {
        let size = |index| self.items().nth(index)?.number().filter(|&size| size > 0);
        Some([size(0)?, size(1)?, size(2)?])
    }

    fn wave_size(self) -> Option<WaveSize> {
        match self.get(".wavefront_size").number()? {
            32 => Some(WaveSize::Wave32),
            64 => Some(WaveSize::Wave64),
            _ => None,
        }
    }
}

impl<'a> Metadata<'a> {
    /// `None` if the note is damaged or past a limit.
    pub fn parse(mut note: &'a [u8], family: Family) -> Option<Self> {
        if note.len() > MAX_METADATA_BYTES {
            return None;
        }
        // rmpv spends two of its levels on each map or array.
        let root = rmpv::decode::read_value_ref_with_max_depth(&mut note, 2 * MAX_NESTING).ok()?;
        let root = Node(Some(&root));
        match root.get("amdpal.pipelines").items().next() {
            Some(pipeline) => Some(Self::of_pipeline(pipeline, family)),
            None => Self::of_kernels(root.get("amdhsa.kernels")),
        }
    }

    fn of_kernels(kernels: Node<'_, 'a>) -> Option<Self> {
        kernels.0?;
        let functions = kernels.items().filter_map(|kernel| {
            let descriptor =
                kernel.get(".symbol").text().and_then(|name| name.strip_suffix(b".kd"));
            let resources = Resources {
                vgprs: kernel.get(".vgpr_count").number(),
                agprs: kernel.get(".agpr_count").number(),
                sgprs: kernel.get(".sgpr_count").number(),
                lds_bytes: kernel.get(".group_segment_fixed_size").number(),
                scratch_bytes: kernel.get(".private_segment_fixed_size").number(),
                vgpr_spills: kernel.get(".vgpr_spill_count").number(),
                sgpr_spills: kernel.get(".sgpr_spill_count").number(),
                workgroup_size: kernel.get(".reqd_workgroup_size").dimensions(),
                max_workgroup_size: kernel.get(".max_flat_workgroup_size").number(),
                wgp_mode: kernel.get(".workgroup_processor_mode").flag(),
                ..Resources::default()
            };
            let facts = Facts { wave_size: kernel.wave_size(), resources, ..Facts::kernel() };
            Some((descriptor.or(kernel.get(".name").text())?, facts))
        });
        Some(Self { functions: functions.collect(), ..Self::default() })
    }

    fn of_pipeline(pipeline: Node<'_, 'a>, family: Family) -> Self {
        let name = pipeline.get(".name").text().map(printable).filter(|name| !name.is_empty());
        let mut metadata = Self {
            hash: pipeline.get(".internal_pipeline_hash").hash(),
            pipeline_name: name.map(Arc::from),
            ..Self::default()
        };
        let mut listed = [false; HwStage::ALL.len()];
        for stage in &STAGES {
            let about = pipeline.get(".hardware_stages").get(stage.key);
            if about.0.is_none() {
                continue;
            }
            let symbol =
                about.get(".entry_point_symbol").text().or(about.get(".entry_point").text());
            let merged_away = std::mem::replace(&mut listed[stage.hardware as usize], true);
            let registers = Registers::of(stage.hardware);
            let wave_size = about.wave_size().or_else(|| registers.wave_size(pipeline));
            let mut facts = Facts {
                hw_stage: (!merged_away).then_some(stage.hardware),
                api_stages: api_stages(pipeline.get(".shaders"), stage.hardware),
                wave_size,
                resources: resources(about, wave_size, family),
                registers: registers.rsrc(pipeline),
            };
            if stage.hardware == HwStage::Cs {
                complete_compute(&mut facts.resources, pipeline, about);
            }
            metadata.wave_size = metadata.wave_size.or(facts.wave_size);
            metadata.functions.entry(symbol.unwrap_or(stage.symbol.as_bytes())).or_insert(facts);
        }
        for (symbol, about) in pipeline.get(".shader_functions").entries() {
            let wave_size = about.wave_size().or(metadata.wave_size);
            // Mesa puts each ray-tracing stage in an object of its own, and names it there as the
            // compute stage's entry point. Yet only `_amdgpu_cs_main` is launched, and jumps to them.
            if family == Family::Mesa && Facts::of_entry_symbol(symbol).is_none() {
                metadata.functions.remove(symbol);
            }
            let facts = metadata.functions.entry(symbol).or_insert_with(|| Facts {
                wave_size,
                resources: resources(about, wave_size, family),
                ..Facts::default()
            });
            // Mesa lists functions only for ray tracing, its launch shader among them.
            if family == Family::Mesa || is_ray_tracing(about) {
                facts.api_stages = vec![ApiStage::Rt];
            }
        }
        metadata
    }
}

/// The numbers of a stage's registers in PAL's version 2. Version 3 states all of this by name.
struct Registers {
    /// PGM_RSRC2 is the next.
    rsrc1: u32,
    /// A register and its bit.
    wave32: (u32, u32),
}

impl Registers {
    const COMPUTE_DISPATCH_INITIATOR: u32 = 0x2e00;
    /// Y and Z are the next.
    const COMPUTE_NUM_THREAD_X: u32 = 0x2e07;
    const SPI_PS_IN_CONTROL: u32 = 0xa1b6;
    const VGT_SHADER_STAGES_EN: u32 = 0xa2d5;

    fn of(stage: HwStage) -> Self {
        let (rsrc1, wave32) = match stage {
            HwStage::Ps => (0x2c0a, (Self::SPI_PS_IN_CONTROL, 15)),
            HwStage::Vs => (0x2c4a, (Self::VGT_SHADER_STAGES_EN, 23)),
            HwStage::Gs => (0x2c8a, (Self::VGT_SHADER_STAGES_EN, 22)),
            HwStage::Hs => (0x2d0a, (Self::VGT_SHADER_STAGES_EN, 21)),
            HwStage::Cs => (0x2e12, (Self::COMPUTE_DISPATCH_INITIATOR, 15)),
        };
        Self { rsrc1, wave32 }
    }

    fn wave_size(&self, pipeline: Node) -> Option<WaveSize> {
        Some(descriptor::wave_size(pipeline.register(self.wave32.0)?, self.wave32.1))
    }

    fn rsrc(&self, pipeline: Node) -> Rsrc {
        Rsrc { rsrc1: pipeline.register(self.rsrc1), rsrc2: pipeline.register(self.rsrc1 + 1) }
    }
}

/// Adds what a pipeline states of its compute stage outside that stage's own map.
fn complete_compute(resources: &mut Resources, pipeline: Node, stage: Node) {
    let threads = |axis| {
        let register = pipeline.register(Registers::COMPUTE_NUM_THREAD_X + axis)?;
        Some(register & 0xffff).filter(|&threads| threads > 0)
    };
    resources.workgroup_size =
        resources.workgroup_size.or_else(|| Some([threads(0)?, threads(1)?, threads(2)?]));
    if pipeline.get(".compute_registers").get(".dynamic_vgpr_en").flag() == Some(true) {
        // LLVM reserves room to save all of a wave's eight blocks but the first.
        resources.dynamic_vgpr_block =
            Some(match stage.get(".dynamic_vgpr_saved_count").number() {
                Some(saved @ (112 | 224)) => saved / 7,
                _ => descriptor::smallest_vgpr_block(resources.vgprs),
            });
    }
}

fn is_ray_tracing(shader: Node) -> bool {
    shader.get(".shader_subtype").text().is_some_and(|subtype| subtype != b"Unknown")
}

/// The API stages that run in a hardware stage.
fn api_stages(shaders: Node, hardware: HwStage) -> Vec<ApiStage> {
    let is_here = |key: Node| {
        let mut stages = STAGES.iter().filter(|stage| stage.hardware == hardware);
        stages.any(|stage| key.text() == Some(stage.key.as_bytes()))
    };
    let mut stages = Vec::new();
    for (key, stage) in API_STAGES {
        let shader = shaders.get(key);
        if shader.get(".hardware_mapping").items().any(is_here) {
            let traces_rays = stage == ApiStage::Cs && is_ray_tracing(shader);
            stages.push(if traces_rays { ApiStage::Rt } else { stage });
        }
    }
    // RADV lists a merged shader only under the later of its two stages.
    let tessellated = shaders.get(".hull").0.is_some();
    match (hardware, &stages[..]) {
        (HwStage::Hs, [ApiStage::Hs]) => implied(hardware),
        (HwStage::Gs, [ApiStage::Gs]) if tessellated => vec![ApiStage::Ds, ApiStage::Gs],
        (HwStage::Gs, [ApiStage::Gs]) => vec![ApiStage::Vs, ApiStage::Gs],
        (_, []) => implied(hardware),
        _ => stages,
    }
}

fn resources(about: Node, wave_size: Option<WaveSize>, family: Family) -> Resources {
    let scratch = about.get(".scratch_memory_size").number();
    let scratch = match family {
        // Mesa states it for a whole wave.
        Family::Mesa => {
            scratch.zip(wave_size).map(|(bytes, wave)| bytes.div_ceil(wave.lanes().into()))
        }
        _ => scratch.or((about.get(".scratch_en").flag() == Some(false)).then_some(0)),
    };
    Resources {
        vgprs: about.get(".vgpr_count").number(),
        sgprs: about.get(".sgpr_count").number(),
        lds_bytes: about.get(".lds_size").number(),
        scratch_bytes: scratch.max(about.get(".stack_frame_size_in_bytes").number()),
        vgpr_spills: about.get(".vgpr_spill_count").number(),
        sgpr_spills: about.get(".sgpr_spill_count").number(),
        workgroup_size: about.get(".threadgroup_dimensions").dimensions(),
        wgp_mode: about.get(".wgp_mode").flag(),
        registers_are_rounded: family == Family::Mesa,
        ..Resources::default()
    }
}
