//! A dump's shaders as functions, for the waves whose code a capture lacks.

use bytes::Bytes;

use super::{Builder, Load, Membership, Program};
use crate::code::dump::Sources;
use crate::code::module::Module;
use crate::code::{CodeObject, Family, FunctionId};
use crate::{GpuAddress, Target};

impl CodeObject {
    /// Whether the capture lacks it, and its code is a [`ShaderDump`](crate::code::ShaderDump)'s.
    /// Its `elf` then holds nothing else, and its `record` is past the capture's.
    pub fn is_from_dump(&self) -> bool {
        self.family == Family::Mesa && self.load_order == usize::MAX
    }
}

impl Program {
    pub(crate) fn has_dump(&self) -> bool {
        self.dump.is_some()
    }

    /// The shaders of the attached dump, each once, with no addresses. `None` without a dump.
    pub(crate) fn dumped_shaders(&self) -> Option<Self> {
        let (index, target) = (self.dump.clone()?, self.target?);
        let mut builder = Builder::default();
        for (record, sources) in index.all.iter().enumerate() {
            let Some(module) = module(sources, target) else { continue };
            if !builder.add(record, module, None, &[], &Membership::default()) {
                break;
            }
        }
        let mut program = builder.finish(index.all.len(), |_| false);
        program.attach(index);
        Some(program)
    }

    /// Which of the dump's shaders a function of [`Self::dumped_shaders`] is.
    pub(crate) fn position_in_dump(&self, id: FunctionId) -> usize {
        self.object(self.function(id).object).record
    }

    /// Puts the dump's shaders at these positions at these addresses. All ids change.
    pub(crate) fn place_dumped(&mut self, places: impl Iterator<Item = (usize, GpuAddress)>) {
        let (Some(index), Some(target)) = (self.dump.clone(), self.target) else { return };
        let Self { mut objects, functions, line_tables, problems, .. } = std::mem::take(self);
        objects.iter_mut().for_each(|object| object.functions.clear());
        let lines = functions.iter().map(|it| u64::from(super::line_count(it))).sum();
        let (counted, mut records) = (functions.len(), line_tables.len());
        let program = Self { objects, functions, problems, ..Self::default() };
        let mut builder = Builder { program, counted, lines };
        for (position, base) in places {
            let Some(module) = module(&index.all[position], target) else { continue };
            let load = Load { hash: 0, base, unloaded: false, order: usize::MAX };
            records +=
                usize::from(builder.add(records, module, None, &[load], &Membership::default()));
        }
        *self = builder.finish(records, |function| function.placed);
        self.target = Some(target);
        self.attach(index);
    }
}

/// `None` for a prolog or an epilog, which are too short to be told from each other by their tokens.
fn module(sources: &Sources, target: Target) -> Option<Module> {
    let (shader, stage) = (sources.first(), sources.first().hw_stage?);
    let mut module = Module::parse(bare_elf(target, &sources.code()), None).ok()?;
    module.family = Family::Mesa;
    let function = module.functions.first_mut()?;
    function.symbol = format!("_amdgpu_{}_main", stage.name()).into();
    (function.hw_stage, function.api_stages) = (Some(stage), shader.api_stages.clone());
    if let Some(wave_size) = shader.wave_size().filter(|_| function.wave_size_assumed) {
        (function.wave_size, function.wave_size_assumed) = (wave_size, false);
    }
    Some(module)
}

/// An ELF for PAL with a `.text` and no symbol, which other tools can disassemble too.
fn bare_elf(target: Target, code: &[u8]) -> Bytes {
    const NAMES: &[u8; 24] = b"\0.text\0.shstrtab\0\0\0\0\0\0\0\0";
    const SIZE: u64 = 64;
    let (names_at, code_at) = (4 * SIZE, 4 * SIZE + NAMES.len() as u64);
    // Each is a structure of 64 bytes, with neighbouring small fields in one word.
    let header = [
        u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\x41"),
        0,
        1 | u64::from(goblin::elf::header::EM_AMDGPU) << 16 | 1 << 32, // Relocatable, version 1.
        0,
        0,
        SIZE, // The sections follow.
        u64::from(target.machine()) | SIZE << 32,
        SIZE << 16 | 3 << 32 | 2 << 48, // There are three, and the last has their names.
    ];
    let text = [1 | 1 << 32, 6, 0, code_at, code.len() as u64, 0, 4, 0]; // Loaded and executable.
    let names = [7 | 3 << 32, 0, 0, names_at, NAMES.len() as u64, 0, 1, 0]; // A string table.
    let words = [header, [0; 8], text, names].into_iter().flatten().flat_map(u64::to_le_bytes);
    [&Vec::from_iter(words), &NAMES[..], code].concat().into()
}
