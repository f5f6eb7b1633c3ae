//! A parsed module, with its definitions and decorations by id.

use std::collections::HashMap;

use anyhow::{Result, anyhow, bail};
use rgp_decoder::ApiStage;
use rspirv::binary::{Assemble, Disassemble};
use rspirv::dr::{self, Instruction, Operand};
use rspirv::spirv::{
    self, BuiltIn, Decoration, ExecutionMode, ExecutionModel, Op, StorageClass, Word,
};

/// Types that nest more deeply are taken to be circular.
pub const MAX_DEPTH: u32 = 64;

pub struct Module {
    pub words: Vec<u32>,
    parsed: dr::Module,
    /// Positions among the types, constants and global variables.
    definitions: HashMap<Word, usize>,
    /// By target and member. The value is the first operand, or 0.
    decorations: HashMap<(Word, Option<u32>, Decoration), u32>,
}

#[derive(Clone)]
pub struct EntryPoint {
    pub stage: ApiStage,
    pub name: String,
    function: Word,
    /// Its inputs and outputs and, from SPIR-V 1.4, all other global variables that it uses.
    interface: Vec<Word>,
}

pub struct Variable<'a> {
    pub id: Word,
    pub class: StorageClass,
    /// The type of what it holds.
    pub held: &'a Instruction,
}

/// An operand that is an id or a number.
pub fn word(instruction: &Instruction, index: usize) -> Option<u32> {
    match *instruction.operands.get(index)? {
        Operand::IdRef(word) | Operand::LiteralBit32(word) => Some(word),
        Operand::LiteralBit64(number) => number.try_into().ok(),
        Operand::BuiltIn(built_in) => Some(built_in as u32),
        _ => None,
    }
}

impl Module {
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let mut words =
            Vec::from_iter(bytes.as_chunks().0.iter().map(|&it| u32::from_le_bytes(it)));
        if words.first() == Some(&spirv::MAGIC_NUMBER.swap_bytes()) {
            words.iter_mut().for_each(|word| *word = word.swap_bytes());
        }
        if words.first() != Some(&spirv::MAGIC_NUMBER) {
            bail!("it is not SPIR-V in binary form; `spirv-as` makes that from text");
        }
        let damaged = |cause| anyhow!("its SPIR-V is damaged ({cause}); `spirv-val` tells more");
        // The parser panics on a few kinds of damage.
        let parsed =
            std::panic::catch_unwind(|| dr::load_words(&words).map_err(|it| it.to_string()));
        let parsed = parsed.unwrap_or(Err("it cannot be parsed".into())).map_err(damaged)?;
        Ok(Self { words, ..Self::index(parsed) })
    }

    pub(super) fn built(module: dr::Module) -> Self {
        Self { words: module.assemble(), ..Self::index(module) }
    }

    fn index(parsed: dr::Module) -> Self {
        let globals = parsed.types_global_values.iter().enumerate();
        let definitions = globals.filter_map(|(at, it)| Some((it.result_id?, at))).collect();
        let decoration = |it: &Instruction| {
            let member = word(it, 1).filter(|_| it.class.opcode == Op::MemberDecorate);
            let at = 1 + usize::from(member.is_some());
            let Operand::Decoration(kind) = *it.operands.get(at)? else { return None };
            Some(((word(it, 0)?, member, kind), word(it, at + 1).unwrap_or(0)))
        };
        let decorations = parsed.annotations.iter().filter_map(decoration).collect();
        Self { words: Vec::new(), parsed, definitions, decorations }
    }

    pub fn disassemble(&self) -> String {
        self.parsed.disassemble()
    }

    pub(super) fn entry_points(&self) -> Result<Vec<EntryPoint>> {
        let entry_point = |it: &Instruction| {
            use ExecutionModel as Model;
            let [
                Operand::ExecutionModel(model),
                Operand::IdRef(function),
                Operand::LiteralString(name),
                rest @ ..,
            ] = &it.operands[..]
            else {
                bail!("an entry point is damaged; `spirv-val` tells more")
            };
            let stage = match model {
                Model::Vertex => ApiStage::Vs,
                Model::TessellationControl => ApiStage::Hs,
                Model::TessellationEvaluation => ApiStage::Ds,
                Model::Geometry => ApiStage::Gs,
                Model::TaskEXT | Model::TaskNV => ApiStage::Task,
                Model::MeshEXT | Model::MeshNV => ApiStage::Mesh,
                Model::Fragment => ApiStage::Ps,
                Model::GLCompute => ApiStage::Cs,
                Model::Kernel => {
                    bail!("it is OpenCL's SPIR-V, which RADV does not take; give the .cl")
                }
                _ => ApiStage::Rt,
            };
            let interface = rest.iter().filter_map(Operand::id_ref_any).collect();
            Ok(EntryPoint { stage, name: name.clone(), function: *function, interface })
        };
        self.parsed.entry_points.iter().map(entry_point).collect()
    }

    pub(super) fn definition(&self, id: Word) -> Option<&Instruction> {
        Some(&self.parsed.types_global_values[*self.definitions.get(&id)?])
    }

    /// The definition of what an operand names.
    pub(super) fn operand(&self, instruction: &Instruction, index: usize) -> Option<&Instruction> {
        self.definition(word(instruction, index)?)
    }

    /// The value of an operand that is a constant, or the default of a specialisation constant.
    pub(super) fn constant(&self, instruction: &Instruction, index: usize) -> Option<u32> {
        let constant = self.operand(instruction, index)?;
        word(constant, 0)
            .filter(|_| matches!(constant.class.opcode, Op::Constant | Op::SpecConstant))
    }

    pub(super) fn decoration(
        &self,
        id: Word,
        member: Option<u32>,
        kind: Decoration,
    ) -> Option<u32> {
        self.decorations.get(&(id, member, kind)).copied()
    }

    fn variable(&self, id: Word) -> Option<Variable<'_>> {
        let variable = self.definition(id).filter(|it| it.class.opcode == Op::Variable)?;
        let Operand::StorageClass(class) = *variable.operands.first()? else { return None };
        Some(Variable {
            id,
            class,
            held: self.operand(self.definition(variable.result_type?)?, 1)?,
        })
    }

    pub(super) fn interface(&self, entry: &EntryPoint) -> Vec<Variable<'_>> {
        entry.interface.iter().filter_map(|&id| self.variable(id)).collect()
    }

    /// Unused variables count, since they take room in a game's descriptor sets too. Those of
    /// other entry points do not, where the module tells them apart.
    pub(super) fn variables(&self, entry: &EntryPoint) -> Vec<Variable<'_>> {
        let version = self.parsed.header.as_ref().map(dr::ModuleHeader::version);
        if self.parsed.entry_points.len() > 1 && version >= Some((1, 4)) {
            return self.interface(entry);
        }
        let globals = self.parsed.types_global_values.iter();
        globals.filter_map(|it| self.variable(it.result_id?)).collect()
    }

    /// The instruction that sets an execution mode. Its values start at operand 2.
    pub(super) fn mode(&self, entry: &EntryPoint, mode: ExecutionMode) -> Option<&Instruction> {
        let start = [Operand::IdRef(entry.function), Operand::ExecutionMode(mode)];
        self.parsed.execution_modes.iter().find(|it| it.operands.starts_with(&start))
    }

    /// `None` if it has none, or computes it from specialisation constants.
    pub(super) fn workgroup_size(&self, entry: &EntryPoint) -> Option<[u32; 3]> {
        let is_size = |it: &&Instruction| {
            let built_in =
                it.result_id.and_then(|id| self.decoration(id, None, Decoration::BuiltIn));
            built_in == Some(BuiltIn::WorkgroupSize as u32) && it.class.opcode != Op::Variable
        };
        let constant = self.parsed.types_global_values.iter().find(is_size);
        let size = |axis: usize| match (constant, self.mode(entry, ExecutionMode::LocalSizeId)) {
            (Some(constant), _) => self.constant(constant, axis),
            (None, Some(mode)) => self.constant(mode, 2 + axis),
            (None, None) => word(self.mode(entry, ExecutionMode::LocalSize)?, 2 + axis),
        };
        let has_workgroups = matches!(entry.stage, ApiStage::Cs | ApiStage::Task | ApiStage::Mesh);
        has_workgroups.then_some([size(0)?, size(1)?, size(2)?])
    }
}
