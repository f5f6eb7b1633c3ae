//! What an instruction's operand holds: registers, an inline constant or the literal.

use super::encoding::LITERAL;
use super::instruction::Instruction;
use super::operand::{Kind, Operand};
use super::registers::{NULL, RegisterFile, Registers, VCC, VGPR, special_name};
use crate::Generation;

/// What an operand code stands for.
#[derive(Clone, Copy)]
pub(super) enum Value {
    Registers(Registers),
    /// A VGPR's low or high 16 bits.
    Half {
        register: u16,
        high: bool,
    },
    Integer(i32),
    /// One of the inline floats, counted from 0.5.
    Float(usize),
    Literal,
    /// An export source that is not enabled.
    Off,
    Reserved,
}

impl Value {
    fn of_scalar(code: u32, count: u16, generation: Generation) -> Self {
        use RegisterFile::*;
        // No scalar operand is as wide as these two, and LLVM prints the next narrower run.
        let count = match count {
            6 => 5,
            32 => 16,
            _ => count,
        };
        let run =
            |file, first: u32| Self::Registers(Registers { file, first: first as u16, count });
        // The hardware ignores the low bits of a pair's or a longer run's number.
        let aligned = |first: u32| first & !(u32::from(count.min(4).next_power_of_two()) - 1);
        let m0 = if generation >= Generation::Gfx11 { 125 } else { 124 };
        match code {
            103 | 105 if generation == Generation::Gfx9 && count > 1 => Self::Reserved,
            102..=105 if generation == Generation::Gfx9 => run(Other, code),
            0..=105 => run(Sgpr, aligned(code)),
            107 | 127 if count > 1 => Self::Reserved,
            106 | 107 => run(Vcc, code - 106),
            108..=123 => run(Ttmp, aligned(code - 108)),
            _ if code == m0 && count > 1 => Self::Reserved,
            _ if code == m0 => run(M0, 0),
            124 | 125 => run(Other, NULL.into()),
            126 | 127 => run(Exec, code - 126),
            128..=192 => Self::Integer(code as i32 - 128),
            193..=208 => Self::Integer(192 - code as i32),
            240..=248 => Self::Float(code as usize - 240),
            LITERAL => Self::Literal,
            _ if special_name(code as u16).is_some() => run(Other, code),
            _ => Self::Reserved,
        }
    }
}

impl Instruction {
    /// The code in an operand that holds one.
    pub(super) fn code(&self, operand: &Operand) -> u32 {
        let words = &self.words;
        let is_compressed = || self.generation < Generation::Gfx11 && words[0] >> 10 & 1 == 1;
        match operand.kind {
            // Two sources of 16 bits share each of the first two fields.
            Kind::ExportSource if is_compressed() => {
                VGPR + (words[1] >> (8 * (operand.select.mask().trailing_zeros() / 2)) & 255)
            }
            _ if operand.vcc.is_set(words) => VCC,
            _ => operand.field.get(words),
        }
    }

    /// What a [`Kind::Code`], [`Kind::ExportSource`] or [`Kind::ImageData`] operand holds.
    pub(super) fn value(&self, operand: &Operand) -> Value {
        let words = &self.words;
        let usual = u16::from(operand.count[self.wave_size as usize]);
        let count = match operand.kind {
            Kind::ExportSource if !operand.select.is_set(words) => return Value::Off,
            Kind::ImageData => self.image_data_length(operand),
            _ if operand.texts.is_empty() => usual,
            _ => operand.texts[operand.select.get(words) as usize].parse().unwrap_or(usual),
        };
        let code = self.code(operand);
        let Some(first) = code.checked_sub(VGPR).map(|first| first as u16) else {
            return Value::of_scalar(code, count, self.generation);
        };
        let (high, is_short) = (operand.high.is_set(words), operand.has_high_half_in_field());
        // Where LLVM rejects a high half, it is named all the same.
        let is_rejected = || high && is_short && !self.is_invalid(operand);
        if operand.half && words[0] & operand.whole == 0 || is_rejected() {
            return Value::Half { register: if is_short { first & 127 } else { first }, high };
        }
        let file = if operand.acc.is_set(words) { RegisterFile::Agpr } else { RegisterFile::Vgpr };
        Value::Registers(Registers { file, first, count })
    }

    /// The integer or the literal in a [`Kind::Code`] operand.
    pub(super) fn constant(&self, operand: &Operand) -> Option<u32> {
        match self.value(operand) {
            Value::Integer(value) => Some(value as u32),
            Value::Literal => self.words().last().copied(),
            _ => None,
        }
    }

    /// Whether LLVM remarks that the operand may not hold what it does.
    pub(super) fn is_invalid(&self, operand: &Operand) -> bool {
        operand.invalid != 0 && operand.invalid & operand.group_bit(&self.words) != 0
    }
}
