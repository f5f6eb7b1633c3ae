//! One ELF's functions, before the ELF has an address.

use super::descriptor::Descriptor;
use super::elf::{Elf, Symbols};
use super::metadata::{Facts, Metadata};
use super::{Error, Family, Function, ObjectId, unnamed};
use crate::container::Gpu;
use crate::{Generation, GpuAddress, HwStage, Target, WaveSize, printable};
use bytes::Bytes;
use goblin::elf::sym::{STB_LOCAL, STT_FUNC, STT_NOTYPE, STT_OBJECT};
use std::collections::HashMap;
use std::sync::OnceLock;

/// Bytes of code in one function.
const MAX_FUNCTION_BYTES: usize = 64 << 20;

pub(super) struct Module {
    pub elf: Bytes,
    pub family: Family,
    /// From the metadata. HSA objects have none.
    pub hash: Option<u128>,
    /// In address order, and neither named nor placed.
    pub functions: Vec<Function>,
    /// Damage that leaves the code readable.
    pub warnings: Vec<&'static str>,
}

/// A function's bytes, as the symbol table has them.
struct Span<'a> {
    section: usize,
    offset: usize,
    /// Zero when the symbol does not say.
    size: u64,
    name: &'a [u8],
    global: bool,
}

impl Module {
    pub fn parse(bytes: Bytes, gpu: Option<&Gpu>) -> Result<Self, Error> {
        let elf = Elf::parse(&bytes)?;
        let family = elf.family();
        let target = target(&elf, family, gpu).ok_or(Error::UnsupportedGpu(elf.machine()))?;
        let mut warnings = Vec::new();
        let note = elf.metadata();
        let metadata = note.and_then(|note| Metadata::parse(note, family));
        if metadata.is_none() && (note.is_some() || family == Family::Mesa) {
            warnings.push("its metadata is damaged, so its registers and wave size are unknown");
        }
        let symbols = elf.symbols();
        // Names can overlap, as sections can, so a small file could otherwise stand for a huge one.
        let mut budget = Budget(bytes.len().saturating_mul(4));
        let descriptors = kernel_descriptors(&elf, &symbols, &mut budget)?;
        let mut spans = spans(&elf, &symbols, &mut budget)?;
        // Mesa gives every function a symbol.
        if family != Family::Mesa {
            add_unnamed(&elf, target, &mut spans, &mut budget)?;
        }
        // With nothing that marks the kernels, any function that the host can name may be one.
        let unmarked = family == Family::Hsa && metadata.is_none() && descriptors.is_empty();
        let any_global = spans.iter().any(|span| span.global);
        let metadata = metadata.unwrap_or_default();
        let stated_facts = |span: &Span| {
            metadata.functions.get(span.name).cloned().or_else(|| Facts::of_entry_symbol(span.name))
        };
        let is_compute =
            |span: &&Span| stated_facts(span).is_some_and(|f| f.hw_stage == Some(HwStage::Cs));
        let distances = elf.distances_from_base(spans.iter().find(is_compute).map(|s| s.section));

        let mut functions = Vec::with_capacity(spans.len());
        for (index, span) in spans.iter().enumerate() {
            let section = elf.data(&elf.sections[span.section]);
            let next = spans.get(index + 1).filter(|next| next.section == span.section);
            let room = &section[span.offset..next.map_or(section.len(), |next| next.offset)];
            let stated = usize::try_from(span.size).ok().filter(|&size| size > 0);
            if stated.is_some_and(|size| size > section.len() - span.offset) {
                warnings.push("a function reaches past the end of its section, and is cut short");
            }
            let code = &room[..stated.map_or(room.len(), |size| size.min(room.len()))];
            if code.len() > MAX_FUNCTION_BYTES {
                warnings.push("a function is past the limit of 64 MiB, and is left out");
                continue;
            }
            budget.spend(code.len())?;

            let descriptor = descriptors.get(span.name).copied();
            let is_kernel = descriptor.is_some()
                || (unmarked && span.global == any_global && !span.name.is_empty());
            let mut facts = stated_facts(span)
                .unwrap_or_else(|| if is_kernel { Facts::kernel() } else { Facts::default() });
            let wave_size = match target.generation() {
                Generation::Gfx9 => Some(WaveSize::Wave64),
                _ => facts.wave_size.or(descriptor.map(Descriptor::wave_size)),
            };
            let default = if family == Family::Hsa { WaveSize::Wave32 } else { WaveSize::Wave64 };
            let size = wave_size.unwrap_or(default);
            if let Some(descriptor) = descriptor {
                descriptor.complete(&mut facts.resources, target, size);
            } else if let Some(stage) = facts.hw_stage {
                facts.registers.complete(&mut facts.resources, stage, target, size);
            }
            let elf_address = elf.address(span.section, span.offset as u64);
            functions.push(Function {
                name: String::new(),
                code_hash: xxhash_rust::xxh3::xxh3_64(code),
                symbol: printable(span.name).into(),
                object: ObjectId(0),
                address: GpuAddress::new(elf_address),
                placed: false,
                size: code.len() as u32,
                target,
                wave_size: size,
                wave_size_assumed: wave_size.is_none(),
                hw_stage: facts.hw_stage,
                api_stages: facts.api_stages,
                pipeline_hash: None,
                resources: facts.resources,
                pipeline_name: metadata.pipeline_name.clone(),
                demangled: OnceLock::new(),
                code: bytes.slice_ref(code),
                elf_address,
                from_base: distances[span.section].wrapping_add(span.offset as u64).cast_signed(),
            });
        }
        functions.sort_by_key(|function| function.elf_address);
        let stated = functions.iter().find(|function| !function.wave_size_assumed);
        if let Some(wave_size) = stated.map(|function| function.wave_size) {
            functions.iter_mut().for_each(|function| function.inherit_wave_size(wave_size));
        }
        warnings.dedup();
        let hash = metadata.hash;
        Ok(Self { elf: bytes.clone(), family, hash, functions, warnings })
    }
}

impl Function {
    /// A called function runs in its callers' waves.
    pub(super) fn inherit_wave_size(&mut self, wave_size: WaveSize) {
        if self.wave_size_assumed && !self.is_shader() {
            (self.wave_size, self.wave_size_assumed) = (wave_size, false);
        }
    }
}

struct Budget(usize);

impl Budget {
    fn spend(&mut self, bytes: usize) -> Result<(), Error> {
        self.0 = self.0.checked_sub(bytes).ok_or(Error::Damaged("its symbols overlap"))?;
        Ok(())
    }
}

/// Mesa names one chip for a whole generation, and up to 25.0 names gfx1100 for gfx11.5 too.
fn target(elf: &Elf, family: Family, gpu: Option<&Gpu>) -> Option<Target> {
    let described = gpu.and_then(|gpu| gpu.target.or(gpu.generation.map(Target::typical)));
    let Some(stated) = Target::from_machine(elf.machine()) else { return described };
    let refines = |chip: &Target| {
        let pair = (stated.generation(), chip.generation());
        family == Family::Mesa
            && (pair.0 == pair.1 || pair == (Generation::Gfx11, Generation::Gfx11_5))
    };
    described.filter(refines).or(Some(stated))
}

/// Each kernel's descriptor, by the kernel's name.
fn kernel_descriptors<'a>(
    elf: &Elf<'a>,
    symbols: &Symbols<'a>,
    budget: &mut Budget,
) -> Result<HashMap<&'a [u8], Descriptor<'a>>, Error> {
    let mut descriptors = HashMap::new();
    for symbol in symbols.table.iter().filter(|symbol| symbol.st_type() == STT_OBJECT) {
        let name = symbols.name(&symbol);
        budget.spend(name.len())?;
        let descriptor = elf.bytes_from(&symbol).and_then(|bytes| bytes.first_chunk::<64>());
        if let (Some(kernel), Some(descriptor)) = (name.strip_suffix(b".kd"), descriptor) {
            descriptors.insert(kernel, Descriptor(descriptor));
        }
    }
    Ok(descriptors)
}

/// The functions' places, in order. Code with no symbols is one function for each section.
fn spans<'a>(
    elf: &Elf<'a>,
    symbols: &Symbols<'a>,
    budget: &mut Budget,
) -> Result<Vec<Span<'a>>, Error> {
    let is_code = |section: usize| elf.sections.get(section).is_some_and(|s| s.is_executable());
    let mut spans = Vec::new();
    // Hand-written assembly often gives its entry points no type.
    for kind in [STT_FUNC, STT_NOTYPE] {
        for symbol in &symbols.table {
            let global = symbol.st_bind() != STB_LOCAL;
            let wanted = symbol.st_type() == kind && (global || kind == STT_FUNC);
            let has_code = elf.bytes_from(&symbol).is_some_and(|code| !code.is_empty());
            if let Some(offset) =
                elf.offset(&symbol).filter(|_| wanted && has_code && is_code(symbol.st_shndx))
            {
                let name = symbols.name(&symbol);
                budget.spend(name.len())?;
                let (section, offset) = (symbol.st_shndx, offset as usize);
                spans.push(Span { section, offset, size: symbol.st_size, name, global });
            }
        }
        if !spans.is_empty() {
            break;
        }
    }
    if spans.is_empty() {
        for (index, section) in elf.sections.iter().enumerate() {
            if is_code(index) && !elf.data(section).is_empty() {
                let name = elf.section_name(section);
                budget.spend(name.len())?;
                spans.push(Span { section: index, offset: 0, size: 0, name, global: true });
            }
        }
    }
    // Of several names for one place, the host's comes first and is kept.
    spans.sort_by_key(|span| (span.section, span.offset, !span.global));
    spans.dedup_by_key(|span| (span.section, span.offset));
    Ok(spans)
}

/// Adds the functions that lie between those with symbols.
fn add_unnamed(
    elf: &Elf,
    target: Target,
    spans: &mut Vec<Span>,
    budget: &mut Budget,
) -> Result<(), Error> {
    let (named, may_be_data) = (spans.len(), elf.family() != Family::Hsa);
    for (section, header) in elf.sections.iter().enumerate().filter(|it| it.1.is_executable()) {
        let code = elf.data(header);
        let first = spans[..named].partition_point(|span| span.section < section);
        let mut start = 0;
        for next in first.. {
            let span = spans[..named].get(next).filter(|span| span.section == section);
            let (end, size) =
                span.map_or((code.len(), None), |span| (span.offset, Some(span.size)));
            let gap = code.get(start..end).unwrap_or_default();
            budget.spend(gap.len())?;
            spans.extend(unnamed::functions(target, gap, may_be_data).into_iter().map(|bytes| {
                let (offset, size) = (start + bytes.start, bytes.len() as u64);
                Span { section, offset, size, name: b"", global: false }
            }));
            let Some(size) = size else { break };
            // A symbol with no size runs up to the next.
            let size = usize::try_from(size).ok().filter(|&size| size > 0);
            let after = size.and_then(|size| end.checked_add(size)?.checked_next_multiple_of(4));
            start = after.unwrap_or(usize::MAX);
        }
    }
    if spans.len() > named {
        spans.sort_by_key(|span| (span.section, span.offset));
    }
    Ok(())
}
