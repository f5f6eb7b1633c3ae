//! A stage's inputs and outputs, location by location.

use anyhow::{Context, Result};
use rgp_decoder::ApiStage;
use rspirv::dr::Instruction;
use rspirv::spirv::{Decoration, Op, StorageClass, Word};

use super::module::{EntryPoint, MAX_DEPTH, Module, word};

/// RADV has as many vertex attributes, and as many varyings.
const MAX_LOCATIONS: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Float,
    Signed,
    Unsigned,
}

/// A scalar or a vector at one location. Arrays, matrices and structures are several of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub location: u32,
    /// The first that it takes.
    pub component: u32,
    pub number: Number,
    pub bits: u32,
    pub count: u32,
    /// It has a value for each primitive of a mesh shader.
    pub is_per_primitive: bool,
    /// It is the second colour of dual-source blending.
    pub is_second_source: bool,
}

/// The inputs or the outputs of a stage. Built-in variables have no location, and are left out.
pub fn slots(module: &Module, entry: &EntryPoint, class: StorageClass) -> Result<Vec<Slot>> {
    use {ApiStage::*, StorageClass::*};
    let mut walk = Walk { module, variable: 0, location: None, slots: Vec::new() };
    for variable in module.interface(entry).iter().filter(|variable| variable.class == class) {
        walk.variable = variable.id;
        walk.location = walk.decoration(Decoration::Location);
        // These are arrays with an element for each vertex or primitive.
        let is_arrayed = matches!((entry.stage, class), (Hs | Gs, Input) | (Mesh, Output))
            || walk.decoration(Decoration::PerVertexKHR).is_some();
        let held = if is_arrayed { module.operand(variable.held, 0) } else { Some(variable.held) };
        if let Some(held) = held.filter(|_| walk.decoration(Decoration::BuiltIn).is_none()) {
            walk.add(held, walk.decoration(Decoration::Component), 0).with_context(|| {
                format!("its inputs or its outputs do not fit in RADV's {MAX_LOCATIONS} locations")
            })?;
        }
    }
    Ok(walk.slots)
}

struct Walk<'a> {
    module: &'a Module,
    variable: Word,
    /// The next that is free.
    location: Option<u32>,
    slots: Vec<Slot>,
}

impl Walk<'_> {
    fn decoration(&self, kind: Decoration) -> Option<u32> {
        self.module.decoration(self.variable, None, kind)
    }

    fn add(&mut self, held: &Instruction, component: Option<u32>, depth: u32) -> Option<()> {
        let (module, id) = (self.module, held.result_id.filter(|_| depth < MAX_DEPTH)?);
        match held.class.opcode {
            Op::TypeStruct => {
                for index in 0..held.operands.len() {
                    let of_member = |kind| module.decoration(id, Some(index as u32), kind);
                    self.location = of_member(Decoration::Location).or(self.location);
                    if self.location.is_some() {
                        let component = of_member(Decoration::Component);
                        self.add(module.operand(held, index)?, component, depth + 1)?;
                    }
                }
                Some(())
            }
            Op::TypeArray | Op::TypeMatrix => {
                let is_matrix = held.class.opcode == Op::TypeMatrix;
                let count = if is_matrix { word(held, 1) } else { module.constant(held, 1) };
                let element = module.operand(held, 0)?;
                let count = Some(count.unwrap_or(1)).filter(|&count| count <= MAX_LOCATIONS)?;
                (0..count).try_for_each(|_| self.add(element, component, depth + 1))
            }
            Op::TypeVector => self.push(module.operand(held, 0)?, word(held, 1)?, component),
            _ => self.push(held, 1, component),
        }
    }

    fn push(&mut self, scalar: &Instruction, count: u32, component: Option<u32>) -> Option<()> {
        let location =
            self.location.filter(|&at| at < MAX_LOCATIONS && (1..=4).contains(&count))?;
        let number = match (scalar.class.opcode, word(scalar, 1)) {
            (Op::TypeFloat, _) => Number::Float,
            (_, Some(1)) => Number::Signed,
            _ => Number::Unsigned,
        };
        let bits = word(scalar, 0).unwrap_or(32);
        self.location = Some(location + if bits == 64 && count > 2 { 2 } else { 1 });
        self.slots.push(Slot {
            location,
            component: component.unwrap_or(0).min(4 - count),
            number,
            bits,
            count,
            is_per_primitive: self.decoration(Decoration::PerPrimitiveEXT).is_some(),
            is_second_source: self.decoration(Decoration::Index) == Some(1),
        });
        Some(())
    }
}
