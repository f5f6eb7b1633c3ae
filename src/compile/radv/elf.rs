//! Packs RADV's shaders into a code object, with the metadata that its captures have.

use anyhow::Result;
use object::write::{Object, StandardSection, Symbol, SymbolSection};
use object::{Architecture, BinaryFormat, Endianness, FileFlags, SectionFlags, SectionKind};
use object::{SymbolFlags, SymbolKind, SymbolScope, elf};
use rgp_decoder::ApiStage;
use rgp_decoder::code::ShaderDump;
use serde_json::{Map, Value, json};

use super::shader::Shader;
use crate::compile::gpu::Gpu;

const OS_ABI_PAL: u8 = 65;
const NT_AMDGPU_METADATA: u32 = 32;
/// Where `e_machine` lies in the file's header.
const MACHINE: std::ops::Range<usize> = 18..20;
const ENTRY_ALIGNMENT: u64 = 256;

/// `dump` goes along, since it gives the instructions their source lines.
pub fn write(gpu: Gpu, shaders: &[Shader], dump: &[u8]) -> Result<Vec<u8>> {
    // The writer knows no AMDGPU. Without relocations, the architecture decides only `e_machine`.
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let (os_abi, e_flags) = (elf::OsAbi(OS_ABI_PAL), elf::FileFlags(gpu.target.machine().into()));
    object.flags = FileFlags::Elf { os_abi, abi_version: 0, e_flags };
    let text = object.section_id(StandardSection::Text);
    for shader in shaders {
        let value = object.append_section_data(text, &shader.dumped.code, ENTRY_ALIGNMENT);
        object.add_symbol(Symbol {
            name: shader.executable.name.clone().into(),
            value,
            size: shader.dumped.code.len() as u64,
            kind: SymbolKind::Text,
            scope: SymbolScope::Dynamic,
            weak: false,
            section: SymbolSection::Section(text),
            flags: SymbolFlags::None,
        });
    }
    let section = object.add_section(Vec::new(), b".note".into(), SectionKind::Note);
    object.section_mut(section).flags =
        SectionFlags::Elf { sh_type: elf::SHT_NOTE, sh_flags: elf::SectionFlags(0) };
    object.append_section_data(section, &note(&rmp_serde::to_vec(&metadata(shaders))?), 4);
    let section =
        object.add_section(Vec::new(), ShaderDump::ELF_SECTION.into(), SectionKind::Other);
    object.append_section_data(section, dump, 1);
    let mut bytes = object.write()?;
    bytes[MACHINE].copy_from_slice(&elf::EM_AMDGPU.0.to_le_bytes());
    Ok(bytes)
}

fn note(metadata: &[u8]) -> Vec<u8> {
    let header = [7, metadata.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), b"AMDGPU\0\0", metadata].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

fn metadata(shaders: &[Shader]) -> Value {
    let (mut api_stages, mut hardware_stages) = (Map::new(), Map::new());
    for Shader { executable, dumped, hw_stage, wgp_mode } in shaders {
        let hardware = format!(".{}", hw_stage.name());
        for &stage in &dumped.api_stages {
            api_stages.insert(key(stage).into(), json!({ ".hardware_mapping": [hardware] }));
        }
        let per_wave = executable.statistic("Scratch size");
        let mut about = json!({
            ".entry_point": executable.name,
            ".wavefront_size": executable.wave_size,
            ".vgpr_count": executable.statistic("VGPRs"),
            ".sgpr_count": executable.statistic("SGPRs"),
            ".vgpr_spill_count": executable.statistic("Spilled VGPRs"),
            ".sgpr_spill_count": executable.statistic("Spilled SGPRs"),
            ".lds_size": executable.statistic("LDS size"),
            // PAL counts it for each lane.
            ".scratch_memory_size": per_wave.map(|bytes| bytes.div_ceil(executable.wave_size.max(1).into())),
            ".wgp_mode": wgp_mode,
            ".threadgroup_dimensions": executable.workgroup_size,
        });
        about.as_object_mut().into_iter().for_each(|it| it.retain(|_, value| !value.is_null()));
        hardware_stages.insert(hardware, about);
    }
    let pipeline =
        json!({ ".api": "Vulkan", ".shaders": api_stages, ".hardware_stages": hardware_stages });
    json!({ "amdpal.version": [2, 1], "amdpal.pipelines": [pipeline] })
}

fn key(stage: ApiStage) -> &'static str {
    match stage {
        ApiStage::Vs => ".vertex",
        ApiStage::Hs => ".hull",
        ApiStage::Ds => ".domain",
        ApiStage::Gs => ".geometry",
        ApiStage::Task => ".task",
        ApiStage::Mesh => ".mesh",
        ApiStage::Ps => ".pixel",
        _ => ".compute",
    }
}
