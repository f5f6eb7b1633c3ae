//! Operand codes, the registers that they stand for, and their names.

use std::fmt;

use super::Instruction;
use super::encoding::LITERAL;
use super::field::Words;
use super::operand::{Kind, Operand};
use super::print::push_decimal;
use crate::Generation;

/// The code of `v0`.
pub const VGPR: u32 = 256;
pub const VCC: u32 = 106;
pub(super) const NULL: u16 = 125;
pub(super) const VCCZ: u16 = 251;
pub(super) const EXECZ: u16 = 252;
pub(super) const SCC: u16 = 253;

/// The first code of each run of codes that an operand allows or forbids together. The last six stand
/// for even and odd vector registers: below `v128`, from there on, and AGPRs.
pub const CODE_GROUPS: [u32; 25] = [
    0, 102, 104, 106, 108, 124, 125, 126, 127, 128, 230, 231, 235, 239, 240, 251, 253, 254, 255,
    256, 257, 384, 385, 512, 513,
];

/// A set of registers that are numbered together.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum RegisterFile {
    Vgpr,
    Sgpr,
    Agpr,
    Ttmp,
    /// Register 0 is `vcc_lo` and 1 is `vcc_hi`.
    Vcc,
    /// Register 0 is `exec_lo` and 1 is `exec_hi`.
    Exec,
    Scc,
    M0,
    /// `flat_scratch`, the apertures and so on, numbered by their operand codes.
    Other,
}

/// `count` consecutive 32-bit registers. Displays as LLVM spells it: `v[4:7]`, `vcc_lo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Registers {
    pub file: RegisterFile,
    pub first: u16,
    pub count: u16,
}

impl Registers {
    pub(super) fn push_name(self, out: &mut String) {
        let Self { file, first, count } = self;
        let (name, is_pair) = match (file, first) {
            (RegisterFile::Vgpr, _) => return self.push_numbered(out, "v"),
            (RegisterFile::Sgpr, _) => return self.push_numbered(out, "s"),
            (RegisterFile::Agpr, _) => return self.push_numbered(out, "a"),
            (RegisterFile::Ttmp, _) => return self.push_numbered(out, "ttmp"),
            (RegisterFile::Vcc, _) => ("vcc", true),
            (RegisterFile::Exec, _) => ("exec", true),
            (RegisterFile::Scc, _) => ("scc", false),
            (RegisterFile::M0, _) => ("m0", false),
            (RegisterFile::Other, 102 | 103) => ("flat_scratch", true),
            (RegisterFile::Other, 104 | 105) => ("xnack_mask", true),
            (RegisterFile::Other, code) => (special_name(code).unwrap_or("?"), false),
        };
        out.push_str(name);
        if is_pair && count == 1 {
            out.push_str(if first % 2 == 0 { "_lo" } else { "_hi" });
        }
    }

    fn push_numbered(self, out: &mut String, prefix: &str) {
        let first = u32::from(self.first);
        out.push_str(prefix);
        if self.count <= 1 {
            return push_decimal(out, first);
        }
        out.push('[');
        push_decimal(out, first);
        out.push(':');
        push_decimal(out, first + u32::from(self.count) - 1);
        out.push(']');
    }
}

fn special_name(code: u16) -> Option<&'static str> {
    Some(match code {
        NULL => "null",
        230 => "src_flat_scratch_base_lo",
        231 => "src_flat_scratch_base_hi",
        235 => "src_shared_base",
        236 => "src_shared_limit",
        237 => "src_private_base",
        238 => "src_private_limit",
        239 => "src_pops_exiting_wave_id",
        VCCZ => "src_vccz",
        EXECZ => "src_execz",
        SCC => "src_scc",
        254 => "src_lds_direct",
        _ => return None,
    })
}

impl fmt::Display for Registers {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut name = String::new();
        self.push_name(&mut name);
        f.pad(&name)
    }
}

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

    /// Whether LLVM remarks that the operand may not hold what it does.
    pub(super) fn is_invalid(&self, operand: &Operand) -> bool {
        operand.invalid != 0 && operand.invalid & operand.group_bit(&self.words) != 0
    }
}

impl Operand {
    /// The bit of `invalid` for the code in these words.
    pub fn group_bit(&self, words: &Words) -> u32 {
        let code = match self.field.get(words) {
            _ if self.vcc.is_set(words) => VCC,
            code @ ..VGPR => code,
            code if self.acc.is_set(words) => 2 * VGPR + code % 2,
            code => code & (VGPR | 128 | 1),
        };
        1 << (CODE_GROUPS.partition_point(|&first| first <= code) - 1)
    }
}
