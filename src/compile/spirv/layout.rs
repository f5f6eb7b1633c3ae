//! The descriptors and push constants that the stages declare.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use ash::vk::DescriptorType;
use rspirv::dr::{Instruction, Operand};
use rspirv::spirv::{Decoration, Dim, Op, StorageClass};

use super::module::{EntryPoint, MAX_DEPTH, Module, word};

/// The descriptors of an array that states no size.
const UNSIZED_ARRAY: u32 = 1024;
/// RADV's limits.
const MAX_SETS: u32 = 32;
const MAX_PUSH_CONSTANT_BYTES: u32 = 256;
/// RADV keeps a table with a row for every number up to the highest.
const MAX_BINDING: u32 = 1 << 20;

#[derive(Debug, Default)]
pub struct Layout {
    /// By set and binding: the type and the number of descriptors.
    pub bindings: BTreeMap<(u32, u32), (DescriptorType, u32)>,
    pub push_constant_bytes: u32,
}

impl Layout {
    pub fn sets(&self) -> u32 {
        self.bindings.last_key_value().map_or(0, |((set, _), _)| set + 1)
    }

    pub(super) fn add(&mut self, module: &Module, entry: &EntryPoint) -> Result<()> {
        for variable in module.variables(entry) {
            if variable.class == StorageClass::PushConstant {
                let bytes = size(module, variable.held, None, 0).unwrap_or(MAX_PUSH_CONSTANT_BYTES);
                ensure!(
                    bytes <= MAX_PUSH_CONSTANT_BYTES,
                    "its push constants take {bytes} bytes, and RADV allows {MAX_PUSH_CONSTANT_BYTES}"
                );
                self.push_constant_bytes = self.push_constant_bytes.max(bytes.next_multiple_of(4));
            } else if let Some(descriptors) = descriptors(module, variable.class, variable.held) {
                let number = |kind| module.decoration(variable.id, None, kind).unwrap_or(0);
                self.bind(
                    number(Decoration::DescriptorSet),
                    number(Decoration::Binding),
                    descriptors,
                )?;
            }
        }
        Ok(())
    }

    fn bind(&mut self, set: u32, binding: u32, (kind, count): (DescriptorType, u32)) -> Result<()> {
        ensure!(
            set < MAX_SETS && binding < MAX_BINDING,
            "it uses binding {binding} of set {set}; keep sets below {MAX_SETS}, and bindings below {MAX_BINDING}"
        );
        let known = self.bindings.entry((set, binding)).or_insert((kind, count));
        let combined = DescriptorType::COMBINED_IMAGE_SAMPLER;
        let parts = [combined, DescriptorType::SAMPLED_IMAGE, DescriptorType::SAMPLER];
        let kind = match known.0 {
            same if same == kind => kind,
            other if parts.contains(&other) && parts.contains(&kind) => combined,
            other => bail!(
                "binding {binding} of set {set} is both {other:?} and {kind:?}; give each its own number"
            ),
        };
        *known = (kind, known.1.max(count));
        Ok(())
    }
}

fn descriptors<'a>(
    module: &'a Module,
    class: StorageClass,
    mut held: &'a Instruction,
) -> Option<(DescriptorType, u32)> {
    let mut count = 1u32;
    for _ in 0..MAX_DEPTH {
        if matches!(held.class.opcode, Op::TypeArray | Op::TypeRuntimeArray) {
            count = count.saturating_mul(module.constant(held, 1).unwrap_or(UNSIZED_ARRAY));
            held = module.operand(held, 0)?;
        }
    }
    let is_buffer_block =
        module.decoration(held.result_id?, None, Decoration::BufferBlock).is_some();
    let kind = match (class, held.class.opcode) {
        (StorageClass::StorageBuffer, _) => DescriptorType::STORAGE_BUFFER,
        (StorageClass::Uniform, _) if is_buffer_block => DescriptorType::STORAGE_BUFFER,
        (StorageClass::Uniform, _) => DescriptorType::UNIFORM_BUFFER,
        (StorageClass::UniformConstant, Op::TypeSampler) => DescriptorType::SAMPLER,
        (StorageClass::UniformConstant, Op::TypeImage) => of_image(held)?,
        (StorageClass::UniformConstant, Op::TypeSampledImage) => {
            match of_image(module.operand(held, 0)?)? {
                DescriptorType::SAMPLED_IMAGE => DescriptorType::COMBINED_IMAGE_SAMPLER,
                other => other,
            }
        }
        (StorageClass::UniformConstant, Op::TypeAccelerationStructureKHR) => {
            DescriptorType::ACCELERATION_STRUCTURE_KHR
        }
        _ => return None,
    };
    Some((kind, count))
}

fn of_image(image: &Instruction) -> Option<DescriptorType> {
    let is_storage = word(image, 5)? == 2;
    Some(match (image.operands.get(1)?, is_storage) {
        (Operand::Dim(Dim::DimSubpassData), _) => DescriptorType::INPUT_ATTACHMENT,
        (Operand::Dim(Dim::DimBuffer), true) => DescriptorType::STORAGE_TEXEL_BUFFER,
        (Operand::Dim(Dim::DimBuffer), false) => DescriptorType::UNIFORM_TEXEL_BUFFER,
        (_, true) => DescriptorType::STORAGE_IMAGE,
        (_, false) => DescriptorType::SAMPLED_IMAGE,
    })
}

/// The bytes up to the end of a type. `member` is the structure and the index that it is found at.
fn size(module: &Module, of: &Instruction, member: Option<(u32, u32)>, depth: u32) -> Option<u32> {
    let id = of.result_id.filter(|_| depth < MAX_DEPTH)?;
    let of_member = |kind| member.and_then(|(id, index)| module.decoration(id, Some(index), kind));
    match of.class.opcode {
        Op::TypeInt | Op::TypeFloat => Some(word(of, 0)? / 8),
        Op::TypePointer => Some(8),
        Op::TypeVector => {
            size(module, module.operand(of, 0)?, None, depth + 1)?.checked_mul(word(of, 1)?)
        }
        Op::TypeMatrix => {
            let is_by_rows = of_member(Decoration::RowMajor).is_some();
            let vectors = word(if is_by_rows { module.operand(of, 0)? } else { of }, 1)?;
            of_member(Decoration::MatrixStride)?.checked_mul(vectors)
        }
        Op::TypeArray => module
            .decoration(id, None, Decoration::ArrayStride)?
            .checked_mul(module.constant(of, 1)?),
        Op::TypeStruct => {
            let offset = |index| module.decoration(id, Some(index), Decoration::Offset);
            let last = (0..of.operands.len() as u32).max_by_key(|&index| offset(index))?;
            let held = module.operand(of, last as usize)?;
            size(module, held, Some((id, last)), depth + 1)?.checked_add(offset(last)?)
        }
        _ => None,
    }
}
