//! Which 16-bit halves of a VGPR an instruction reads and overwrites.
//!
//! Compilers keep two 16-bit values in one register, and leave the other half of a lone one
//! undefined. So each half has a life of its own.

use super::class::Class;
use super::encoding::Family;
use super::field::Field;
use super::instruction::Instruction;
use super::operand::{Kind, Operand, Role};
use super::value::Value;
use crate::Generation;

/// For the low and the high half.
pub(super) type Halves = [bool; 2];
pub(super) const NEITHER: Halves = [false, false];
pub(super) const BOTH: Halves = [true, true];

fn half(is_high: bool) -> Halves {
    [!is_high, is_high]
}

/// The halves that hold some of these bits.
fn covering(bits: u32) -> Halves {
    [bits & 0xffff != 0, bits >> 16 != 0]
}

/// Opcodes that write one lane or one byte, or that may leave a lane as it was.
const WRITES_LESS_THAN_A_HALF: &[&str] = &[
    "v_writelane",
    "v_permlane16_b",
    "v_permlane16_var",
    "v_permlanex16",
    "pkaccum",
    "_sr_fp8",
    "_sr_bf8",
    "_pk_fp4",
];
/// Opcodes whose result has 16 bits, though the first type in their name does not say so.
const WRITES_TWO_BYTES: &[&str] = &["_pk_fp8", "_pk_bf8", "v_ashr_pk_", "v_sat_pk_"];
/// Opcodes whose result has 32 bits or more, though the first type in their name has 16.
const WRITES_WHOLE: &[&str] = &["_pk", "pack", "mfma", "wmma", "v_interp_p1", "v_sad_"];
/// Opcodes whose sources have 32 bits or more, though the last type in their name has 16.
const READS_WHOLE: &[&str] =
    &["_dot", "sad_", "mfma", "wmma", "v_interp_", "v_sat_pk_", "_scalef32_"];

/// These codes in the place of the first source announce a word of further fields.
const SDWA: u32 = 0xf9;
const DPP16: u32 = 0xfa;
const SDWA_DESTINATION: Field = Field::new(40, 3);
const SDWA_UNUSED: Field = Field::new(43, 2);
const SDWA_SOURCES: [Field; 2] = [Field::new(48, 3), Field::new(56, 3)];
const PRESERVE_UNUSED: u32 = 2;
/// VOP3's `op_sel`: a bit for each of three sources, then one for the destination.
const OP_SEL: Field = Field::new(11, 4);
const OP_SEL_HI: Field = Field::new(59, 2).and(14, 1);

pub(super) fn has_any(name: &str, patterns: &[&str]) -> bool {
    patterns.iter().any(|pattern| name.contains(pattern))
}

/// The parts of a name such as `f16`, `i32` and `bf8`. The result's comes first, the sources' last.
fn types(name: &str) -> impl DoubleEndedIterator<Item = &str> {
    name.split('_').filter(|part| {
        part.len() <= 4
            && part.starts_with(['f', 'i', 'u', 'b'])
            && part.ends_with(char::is_numeric)
    })
}

impl Instruction {
    /// The halves of a vector destination whose old value is lost in every active lane.
    pub(super) fn overwritten_halves(&self, name: &str, operand: &Operand) -> Halves {
        if !matches!(self.class(), Class::Valu | Class::Interp) {
            let is_half = name.contains("_d16") && !name.contains("_xy");
            return if is_half { half(name.contains("_d16_hi")) } else { BOTH };
        }
        if self.family == Some(Family::VopdX) {
            return BOTH;
        }
        if self.is_sdwa() {
            return match (SDWA_UNUSED.get(&self.words), SDWA_DESTINATION.get(&self.words)) {
                (PRESERVE_UNUSED, 0..=3) => NEITHER,
                (PRESERVE_UNUSED, word @ (4 | 5)) => half(word == 5),
                _ => BOTH,
            };
        }
        if self.dpp_skips_lanes() || has_any(name, WRITES_LESS_THAN_A_HALF) {
            NEITHER
        } else if name.contains("_mixlo_") || name.contains("_mixhi_") {
            half(name.contains("_mixhi_"))
        } else if operand.half || self.writes_16_bits(name) {
            half(self.picks_high(operand, 3))
        } else {
            BOTH
        }
    }

    /// The halves of a vector source that the result depends on. `operands` are its opcode's.
    pub(super) fn read_halves(
        &self,
        name: &str,
        operands: &[&Operand],
        operand: &Operand,
    ) -> Halves {
        if self.class() != Class::Valu {
            return self.stored_halves(name, operand);
        }
        let sources =
            || operands.iter().filter(|it| it.kind == Kind::Code && it.role == Role::Source);
        let Some(index) = sources().position(|it| std::ptr::eq(*it, operand)).filter(|&it| it < 3)
        else {
            return BOTH;
        };
        if self.is_sdwa() {
            match SDWA_SOURCES.get(index).map(|select| select.get(&self.words)) {
                Some(0 | 1 | 4) => return half(false),
                Some(2 | 3 | 5) => return half(true),
                _ => {}
            }
        }
        if self.family == Some(Family::Vop3p) {
            let [for_low, for_high] =
                [OP_SEL, OP_SEL_HI].map(|it| it.get(&self.words) >> index & 1 == 1);
            return match name {
                _ if name.contains("_mix") && for_high => half(for_low),
                _ if name.starts_with("v_pk_") && name.ends_with("16") && for_low == for_high => {
                    half(for_low)
                }
                _ => BOTH,
            };
        }
        let has_16_bits = match name {
            "v_mad_i32_i16" | "v_mad_u32_u16" => index < 2,
            "v_dot2_f16_f16" | "v_dot2_bf16_bf16" => index == 2,
            _ => name.ends_with("16") && !name.starts_with("v_pk_") && !has_any(name, READS_WHOLE),
        };
        if operand.half || has_16_bits {
            return half(self.picks_high(operand, index));
        }
        let constant = |index| self.constant(sources().nth(index)?);
        used_bits(name, index, constant).map_or(BOTH, covering)
    }

    /// A store of one or two bytes takes them from one half of its data.
    fn stored_halves(&self, name: &str, operand: &Operand) -> Halves {
        let is_narrow = ["_b8", "_b16", "_byte", "_short", "_d16_hi", "_d16_x", "_d16_hi_x"]
            .iter()
            .chain(&["_d16_format_x", "_d16_hi_format_x"])
            .any(|ending| name.ends_with(ending));
        let has_flat_data = self.generation >= Generation::Gfx12 && self.family != Some(Family::Ds);
        let data_bit = if has_flat_data { 55 } else { 40 };
        let is_data = operand.role == Role::Data || operand.field.mask() >> data_bit & 1 == 1;
        let is_store = || has_any(name, &["_store_", "ds_write_"]);
        if is_narrow && is_data && is_store() { half(name.contains("_d16_hi")) } else { BOTH }
    }

    /// Whether a 16-bit operand is a high half. `position` is its bit in `op_sel`.
    fn picks_high(&self, operand: &Operand, position: usize) -> bool {
        match self.family {
            _ if matches!(self.value(operand), Value::Half { high: true, .. }) => true,
            Some(Family::Vop3 | Family::Vinterp) => OP_SEL.get(&self.words) >> position & 1 == 1,
            _ => operand.high.is_set(&self.words),
        }
    }

    /// From gfx10, a 16-bit result leaves the other half as it was, whether or not the text names halves.
    /// gfx9 clears it, except in the opcodes that can pick a half with `op_sel`.
    fn writes_16_bits(&self, name: &str) -> bool {
        let is_16_bit = types(name).next().is_some_and(|result| result.ends_with("16"))
            && !has_any(name, WRITES_WHOLE)
            || has_any(name, WRITES_TWO_BYTES);
        let has_op_sel = || {
            self.family == Some(Family::Vop3)
                && self.operands().any(|operand| operand.field.contains(Field::bit(14)))
        };
        is_16_bit && (self.generation > Generation::Gfx9 || has_op_sel())
    }

    fn is_sdwa(&self) -> bool {
        matches!(self.family, Some(Family::Vop1 | Family::Vop2 | Family::Vopc))
            && self.generation < Generation::Gfx11
            && self.words[0] & 0x1ff == SDWA
    }

    /// Whether DPP masks rows or banks, or shifts so that some lanes get neither a source nor a zero.
    fn dpp_skips_lanes(&self) -> bool {
        let controls = match self.family {
            Some(Family::Vop1 | Family::Vop2) => 32,
            Some(Family::Vop3 | Family::Vop3p) => 64,
            _ => return false,
        };
        let field = |low, width| Field::new(low, width).get(&self.words);
        let is_shift =
            matches!(field(controls + 8, 9), 0x101..=0x11f | 0x130 | 0x138 | 0x142 | 0x143);
        field(controls - 32, 9) == DPP16
            && (field(controls + 24, 8) != 0xff || is_shift && field(controls + 19, 1) == 0)
    }
}

/// The bits of source `index` that get past a constant mask, shift or selector. This is how
/// compilers widen and pack 16-bit values.
fn used_bits(name: &str, index: usize, constant: impl Fn(usize) -> Option<u32>) -> Option<u32> {
    let name = name.strip_prefix("v_dual_").or(name.strip_prefix("v_"))?;
    Some(match (name, index) {
        ("and_b32" | "and_or_b32", 0 | 1) => constant(1 - index)?,
        ("bfi_b32", 1) => constant(0)?,
        ("bfi_b32", 2) => !constant(0)?,
        ("lshlrev_b32", 1) => u32::MAX >> (constant(0)? & 31),
        ("lshl_or_b32" | "lshl_add_u32", 0) => u32::MAX >> (constant(1)? & 31),
        ("lshrrev_b32" | "ashrrev_i32", 1) | ("alignbit_b32", 1) => {
            u32::MAX << (constant(if name == "alignbit_b32" { 2 } else { 0 })? & 31)
        }
        ("alignbit_b32", 0) => !(u32::MAX << (constant(2)? & 31)),
        ("bfe_u32" | "bfe_i32", 0) => !(u32::MAX << (constant(2)? & 31)) << (constant(1)? & 31),
        ("perm_b32", 0 | 1) => {
            // Selectors 0 to 7 pick a byte of source 1 and then 0, and 8 to 11 the sign of a half.
            let selectors = constant(2)?.to_le_bytes().into_iter().filter(|&it| it < 12);
            let halves = selectors.map(|it| usize::from(if it < 8 { it / 2 } else { it - 8 }));
            let own = halves.filter(|half| half / 2 == 1 - index);
            own.fold(0, |bits, half| bits | 0xffff << (16 * (half % 2)))
        }
        _ => return None,
    })
}
