//! A writer for code objects, in the layouts of Mesa, PAL and HSA.
//!
//! ```
//! use rgp_decoder::testing::{assembler::assemble, elf::{Elf, Shader}};
//! # use rgp_decoder::{Target, WaveSize, code::Program};
//! # let target = Target::from_name("gfx1100").unwrap();
//! let code = assemble(target, "s_endpgm");
//! let elf = Elf::mesa(target).with(Shader::vs(&code)).with(Shader::ps(&code).vgprs(48));
//! assert_eq!(elf.entry(1), 256);
//! assert_eq!(Program::from_elf(elf.build().into()).unwrap().shaders().count(), 2);
//! ```

use super::put::{Put, record};
use crate::code::Family;
use crate::{ApiStage, Generation, HwStage, Target, WaveSize};
use rmpv::Value;
use std::collections::BTreeMap;

/// Where an HSA object's kernel descriptors are. Its code follows them on a page of its own.
const HSA_RODATA: u64 = 0x400;

/// One function of a code object. It is wave64 with 24 VGPRs unless told otherwise.
#[derive(Clone, Debug)]
pub struct Shader {
    symbol: String,
    code: Vec<u8>,
    hw_stage: Option<HwStage>,
    api_stages: Vec<ApiStage>,
    wave_size: WaveSize,
    vgprs: u32,
    sgprs: u32,
    lds_bytes: u32,
    scratch_bytes: u32,
    workgroup_size: Option<[u32; 3]>,
    cu_mode: bool,
    dynamic_vgpr_block: Option<u32>,
}

impl Shader {
    /// An entry point. `api_stages` are those that the metadata lists: RADV lists only the last of a
    /// merged shader's. [`ApiStage::Rt`] makes the launch shader of a ray-tracing pipeline.
    pub fn new(hw_stage: HwStage, api_stages: &[ApiStage], code: &[u8]) -> Self {
        let symbol = format!("_amdgpu_{}_main", hw_stage.name());
        Self {
            hw_stage: Some(hw_stage),
            api_stages: api_stages.into(),
            ..Self::function(&symbol, code)
        }
    }

    pub fn ps(code: &[u8]) -> Self {
        Self::new(HwStage::Ps, &[ApiStage::Ps], code)
    }

    /// A vertex shader as NGG runs it, in the hardware's geometry stage.
    pub fn vs(code: &[u8]) -> Self {
        Self::new(HwStage::Gs, &[ApiStage::Vs], code)
    }

    pub fn cs(code: &[u8]) -> Self {
        Self::new(HwStage::Cs, &[ApiStage::Cs], code)
    }

    pub fn kernel(symbol: &str, code: &[u8]) -> Self {
        Self { symbol: symbol.into(), ..Self::cs(code) }
    }

    /// A called function. In a pipeline it is a ray-tracing stage.
    pub fn function(symbol: &str, code: &[u8]) -> Self {
        Self {
            symbol: symbol.into(),
            code: code.into(),
            hw_stage: None,
            api_stages: vec![ApiStage::Rt],
            wave_size: WaveSize::Wave64,
            vgprs: 24,
            sgprs: 32,
            lds_bytes: 0,
            scratch_bytes: 0,
            workgroup_size: None,
            cu_mode: false,
            dynamic_vgpr_block: None,
        }
    }

    pub fn wave_size(self, wave_size: WaveSize) -> Self {
        Self { wave_size, ..self }
    }

    pub fn vgprs(self, vgprs: u32) -> Self {
        Self { vgprs, ..self }
    }

    pub fn sgprs(self, sgprs: u32) -> Self {
        Self { sgprs, ..self }
    }

    pub fn lds_bytes(self, lds_bytes: u32) -> Self {
        Self { lds_bytes, ..self }
    }

    /// Per lane.
    pub fn scratch_bytes(self, scratch_bytes: u32) -> Self {
        Self { scratch_bytes, ..self }
    }

    /// Mesa's metadata has no place for this.
    pub fn workgroup_size(self, size: [u32; 3]) -> Self {
        Self { workgroup_size: Some(size), ..self }
    }

    /// Only a descriptor or PAL's registers state this.
    pub fn cu_mode(self) -> Self {
        Self { cu_mode: true, ..self }
    }

    /// A descriptor states only the mode, and PAL's metadata the block too.
    pub fn dynamic_vgprs(self, block: u32) -> Self {
        Self { dynamic_vgpr_block: Some(block), ..self }
    }

    /// COMPUTE_PGM_RSRC1 and COMPUTE_PGM_RSRC2.
    fn rsrc(&self, target: Target) -> [u32; 2] {
        let is_gfx9 = target.generation() == Generation::Gfx9;
        let is_coarse = ["gfx90a", "gfx942", "gfx950"].contains(&target.name())
            || !is_gfx9 && self.wave_size == WaveSize::Wave32;
        let steps = |count: u32, step| count.max(1).div_ceil(step) - 1;
        let vgprs = steps(self.vgprs, if is_coarse { 8 } else { 4 }) & 63;
        let more =
            if is_gfx9 { (steps(self.sgprs, 8) & 15) << 6 } else { u32::from(!self.cu_mode) << 29 };
        let lds = self.lds_bytes.div_ceil(512) & 511;
        [vgprs | more, lds << 15 | u32::from(self.dynamic_vgpr_block.is_some()) << 6]
    }
}

/// A code object. Its functions lie in the order given, each at a multiple of 256 bytes.
#[derive(Clone, Debug)]
pub struct Elf {
    family: Family,
    target: Target,
    shaders: Vec<Shader>,
    hash: u128,
    name: Option<String>,
    has_metadata: bool,
    is_stripped: bool,
    states_by_registers: bool,
}

struct Section {
    name: &'static str,
    kind: u32,
    flags: u64,
    address: u64,
    data: Vec<u8>,
}

impl Elf {
    fn new(family: Family, target: Target) -> Self {
        Self {
            family,
            target,
            shaders: Vec::new(),
            hash: 0,
            name: None,
            has_metadata: true,
            is_stripped: false,
            states_by_registers: false,
        }
    }

    pub fn mesa(target: Target) -> Self {
        Self::new(Family::Mesa, target)
    }

    pub fn pal(target: Target) -> Self {
        Self::new(Family::Pal, target)
    }

    pub fn hsa(target: Target) -> Self {
        Self::new(Family::Hsa, target)
    }

    pub fn with(mut self, shader: Shader) -> Self {
        self.shaders.push(shader);
        self
    }

    /// A pipeline's internal hash. A capture's builder sets it when it loads the object.
    pub fn hash(self, hash: u128) -> Self {
        Self { hash, ..self }
    }

    /// A PAL pipeline's name.
    pub fn name(self, name: &str) -> Self {
        Self { name: Some(name.into()), ..self }
    }

    pub fn without_metadata(self) -> Self {
        Self { has_metadata: false, ..self }
    }

    /// Leaves out the symbols of called functions.
    pub fn stripped(self) -> Self {
        Self { is_stripped: true, ..self }
    }

    /// As in PAL's version 2, only registers state the wave sizes, and a compute stage's LDS and
    /// workgroup.
    pub fn with_registers(self) -> Self {
        Self { states_by_registers: true, ..self }
    }

    /// How far past the object's base address the function at `index` starts.
    pub fn entry(&self, index: usize) -> u64 {
        let sizes =
            self.shaders[..index].iter().map(|shader| shader.code.len().next_multiple_of(256));
        let descriptors_end = HSA_RODATA + 64 * self.shaders.len() as u64;
        let text =
            if self.family == Family::Hsa { descriptors_end.next_multiple_of(0x1000) } else { 0 };
        text + sizes.sum::<usize>() as u64
    }

    pub fn build(&self) -> Vec<u8> {
        const ALLOC: u64 = 2;
        const EXECUTE: u64 = 4;
        let (mut text, mut rodata) = (Vec::new(), Vec::new());
        let mut names = b"\0.strtab\0.text\0.symtab\0.note\0.rodata\0".to_vec();
        let mut symbols = vec![0; 24];
        let mut symbol = |name: &str, info: u8, section: u16, value: u64, size: usize| {
            symbols.size(names.len()).u8(info).u8(0).u16(section).u64(value).u64(size as u64);
            names.bytes(name.as_bytes()).u8(0);
        };
        let text_address = self.entry(0);
        for shader in &self.shaders {
            let entry = text_address + text.len() as u64;
            let global = self.family != Family::Mesa && shader.hw_stage.is_some();
            if global || !self.is_stripped {
                symbol(
                    &shader.symbol,
                    if global { 0x12 } else { 0x02 },
                    2,
                    entry,
                    shader.code.len(),
                );
            }
            text.bytes(&shader.code);
            text.resize(text.len().next_multiple_of(256), 0);
            if self.family == Family::Hsa && shader.hw_stage.is_some() {
                let address = HSA_RODATA + rodata.len() as u64;
                symbol(&format!("{}.kd", shader.symbol), 0x11, 5, address, 64);
                let wave32 = u16::from(shader.wave_size == WaveSize::Wave32) << 10;
                rodata
                    .u32(shader.lds_bytes)
                    .u32(shader.scratch_bytes)
                    .zeros(8)
                    .u64(entry - address);
                let [rsrc1, rsrc2] = shader.rsrc(self.target);
                rodata.zeros(24).u32(rsrc1).u32(rsrc2).u16(wave32).zeros(6);
            }
        }
        let section =
            |name, kind, flags, address, data| Section { name, kind, flags, address, data };
        let mut sections = vec![
            section(".strtab", 3, 0, 0, names),
            section(".text", 1, ALLOC | EXECUTE, text_address, text),
            section(".symtab", 2, 0, 0, symbols),
            section(".note", 7, 0, 0, if self.has_metadata { self.note() } else { Vec::new() }),
        ];
        match self.family {
            Family::Mesa => {}
            Family::Pal => sections.push(section(".rodata", 1, ALLOC, 0, rodata)),
            Family::Hsa => sections.push(section(".rodata", 1, ALLOC, HSA_RODATA, rodata)),
        }
        self.file(&sections)
    }

    /// As in Mesa's objects, nothing is aligned, whatever the headers say.
    fn file(&self, sections: &[Section]) -> Vec<u8> {
        let (mut body, mut table) = (Vec::new(), vec![0; 64]);
        for section in sections {
            let names = &sections[0].data;
            let name =
                names.windows(section.name.len()).position(|name| name == section.name.as_bytes());
            let (link, entry_size) = if section.kind == 2 { (1, 24) } else { (0, 0) };
            table.size(name.expect("the table has every section's name")).u32(section.kind);
            table.u64(section.flags).u64(section.address).u64(64 + body.len() as u64);
            table.u64(section.data.len() as u64).u32(link).u32(0);
            table.u64(if section.name == ".text" { 256 } else { 4 }).u64(entry_size);
            body.bytes(&section.data);
        }
        let (os_abi, abi_version, kind) =
            if self.family == Family::Hsa { (64, 3, 3) } else { (65, 0, 1) };
        record(|file| {
            file.bytes(b"\x7fELF\x02\x01\x01").u8(os_abi).u8(abi_version).zeros(7);
            file.u16(kind).u16(224).u32(1).zeros(16).u64(64 + body.len() as u64);
            file.u32(self.target.machine().into()).u16(64).zeros(4);
            file.u16(64).u16(sections.len() as u16 + 1).u16(1).bytes(&body).bytes(&table)
        })
    }

    fn note(&self) -> Vec<u8> {
        let root = match self.family {
            Family::Hsa => map([("amdhsa.kernels", self.kernels())]),
            _ => map([("amdpal.pipelines", Value::Array(vec![self.pipeline()]))]),
        };
        let mut packed = Vec::new();
        rmpv::encode::write_value(&mut packed, &root).expect("a vector takes any write");
        packed.resize(packed.len().next_multiple_of(4), 0xc1);
        record(|note| note.u32(7).size(packed.len()).u32(32).text("AMDGPU", 8).bytes(&packed))
    }

    fn kernels(&self) -> Value {
        let kernel = |shader: &Shader| {
            map([
                (".name", shader.symbol.as_str().into()),
                (".symbol", format!("{}.kd", shader.symbol).into()),
                (".vgpr_count", shader.vgprs.into()),
                (".sgpr_count", shader.sgprs.into()),
                (".group_segment_fixed_size", shader.lds_bytes.into()),
                (".private_segment_fixed_size", shader.scratch_bytes.into()),
                (".wavefront_size", shader.wave_size.lanes().into()),
                (".reqd_workgroup_size", dimensions(shader.workgroup_size)),
            ])
        };
        self.shaders.iter().filter(|shader| shader.hw_stage.is_some()).map(kernel).collect()
    }

    fn registers(&self) -> Value {
        let mut registers = BTreeMap::<u32, u32>::new();
        for shader in &self.shaders {
            let (register, bit) = match shader.hw_stage {
                None => continue,
                Some(HwStage::Ps) => (0xa1b6, 15),
                Some(HwStage::Vs) => (0xa2d5, 23),
                Some(HwStage::Gs) => (0xa2d5, 22),
                Some(HwStage::Hs) => (0xa2d5, 21),
                Some(HwStage::Cs) => {
                    registers.extend((0x2e07..).zip(shader.workgroup_size.into_iter().flatten()));
                    registers.extend((0x2e12..).zip(shader.rsrc(self.target)));
                    (0x2e00, 15)
                }
            };
            *registers.entry(register).or_default() |=
                u32::from(shader.wave_size == WaveSize::Wave32) << bit;
        }
        map(registers.into_iter().map(|(number, value)| (number, value.into())))
    }

    fn pipeline(&self) -> Value {
        let is_mesa = self.family == Family::Mesa;
        let (mut api_stages, mut hw_stages, mut functions) = (Vec::new(), Vec::new(), Vec::new());
        for shader in &self.shaders {
            let lanes = shader.wave_size.lanes();
            let about = |more: Vec<(&str, Value)>| {
                let scratch = shader.scratch_bytes * if is_mesa { lanes.into() } else { 1 };
                let common = [
                    (".vgpr_count", shader.vgprs.into()),
                    (".sgpr_count", shader.sgprs.into()),
                    (".lds_size", shader.lds_bytes.into()),
                    (".scratch_memory_size", scratch.into()),
                ];
                map(common.into_iter().chain(more))
            };
            let traces_rays = shader.api_stages == [ApiStage::Rt];
            let subtype = match shader.hw_stage {
                None => "RayGeneration",
                Some(_) if traces_rays && !is_mesa => "LaunchKernel",
                Some(_) => "Unknown",
            };
            if shader.hw_stage.is_none() || (traces_rays && is_mesa) {
                functions.push((
                    shader.symbol.clone(),
                    about(vec![(".shader_subtype", subtype.into())]),
                ));
            }
            // Mesa gives even a lone function's object a compute stage, with it as the entry point.
            let lone = is_mesa && self.shaders.len() == 1;
            let Some(hw_stage) = shader.hw_stage.or(lone.then_some(HwStage::Cs)) else { continue };
            let key = format!(".{}", hw_stage.name());
            let entry_key = if is_mesa { ".entry_point" } else { ".entry_point_symbol" };
            let entry = (entry_key, shader.symbol.as_str().into());
            let size =
                (".threadgroup_dimensions", dimensions(shader.workgroup_size.filter(|_| !is_mesa)));
            let saved = shader.dynamic_vgpr_block.map_or(Value::Nil, |block| (7 * block).into());
            let saved = (".dynamic_vgpr_saved_count", saved);
            let stated = match self.states_by_registers {
                true => map([entry, (".vgpr_count", shader.vgprs.into())]),
                false => about(vec![entry, size, saved, (".wavefront_size", lanes.into())]),
            };
            hw_stages.push((key.clone(), stated));
            for &stage in &shader.api_stages {
                let mapping = (".hardware_mapping", Value::Array(vec![key.as_str().into()]));
                api_stages
                    .push((api_key(stage), map([mapping, (".shader_subtype", subtype.into())])));
            }
        }
        let is_dynamic = self.shaders.iter().any(|shader| shader.dynamic_vgpr_block.is_some());
        let dynamic = is_dynamic.then(|| map([(".dynamic_vgpr_en", true.into())]));
        map([
            (".registers", if self.states_by_registers { self.registers() } else { Value::Nil }),
            (".compute_registers", dynamic.unwrap_or(Value::Nil)),
            (".name", self.name.as_deref().map_or(Value::Nil, Value::from)),
            (".shaders", map(api_stages)),
            (".hardware_stages", map(hw_stages)),
            (".shader_functions", if functions.is_empty() { Value::Nil } else { map(functions) }),
            (
                ".internal_pipeline_hash",
                [self.hash as u64, (self.hash >> 64) as u64].into_iter().collect(),
            ),
        ])
    }
}

/// Leaves out the keys whose value is nil.
fn map<K: Into<Value>>(entries: impl IntoIterator<Item = (K, Value)>) -> Value {
    let present = entries.into_iter().filter(|(_, value)| !value.is_nil());
    Value::Map(present.map(|(key, value)| (key.into(), value)).collect())
}

fn dimensions(size: Option<[u32; 3]>) -> Value {
    size.map_or(Value::Nil, |size| size.into_iter().collect())
}

fn api_key(stage: ApiStage) -> &'static str {
    match stage {
        ApiStage::Vs => ".vertex",
        ApiStage::Hs => ".hull",
        ApiStage::Ds => ".domain",
        ApiStage::Gs => ".geometry",
        ApiStage::Task => ".task",
        ApiStage::Mesh => ".mesh",
        ApiStage::Ps => ".pixel",
        ApiStage::Cs | ApiStage::Rt => ".compute",
    }
}
