//! Inline constants and literals, as LLVM spells them.

use super::digits::{push_hex, push_signed};

/// The type of an operand, as far as it changes how a constant prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Precision {
    /// 32 bits, integer or float.
    #[default]
    B32,
    /// A 16-bit integer. An inline float prints as its half-precision bits, in hex.
    I16,
    /// A half-precision float. Only the low 16 bits of a literal count.
    F16,
    /// A bfloat16. Only the low 16 bits of a literal count.
    Bf16,
    /// Two half-precision floats in one word.
    PackedF16,
    /// Two bfloat16 values in one word.
    PackedBf16,
    /// A 64-bit integer. A literal still has only 32 bits.
    I64,
    /// A double. A literal gives its high word.
    F64,
    /// The constant of `v_fmaak_f32` and its kin, which is always a literal.
    K,
    /// The value of `s_setreg_imm32_b32`, which is always a literal but prints like a constant.
    Immediate,
}

/// The inline floats in the order of their codes: text, then the bits in each format.
/// The last column is the high word of a double.
const FLOATS: [(&str, u32, u32, u32, u32); 9] = [
    ("0.5", 0x3800, 0x3f00, 0x3f00_0000, 0x3fe0_0000),
    ("-0.5", 0xb800, 0xbf00, 0xbf00_0000, 0xbfe0_0000),
    ("1.0", 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000),
    ("-1.0", 0xbc00, 0xbf80, 0xbf80_0000, 0xbff0_0000),
    ("2.0", 0x4000, 0x4000, 0x4000_0000, 0x4000_0000),
    ("-2.0", 0xc000, 0xc000, 0xc000_0000, 0xc000_0000),
    ("4.0", 0x4400, 0x4080, 0x4080_0000, 0x4010_0000),
    ("-4.0", 0xc400, 0xc080, 0xc080_0000, 0xc010_0000),
    ("0.15915494", 0x3118, 0x3e22, 0x3e22_f983, 0),
];
/// 1/(2π), the only inline float whose text depends on the precision.
const INVERSE_TWO_PI: usize = 8;

fn is_inline_integer(value: i32) -> bool {
    (-16..=64).contains(&value)
}

impl Precision {
    /// In the order of `precision as usize`, with their names in the tables.
    pub const ALL: [(Self, &str); 10] = [
        (Self::B32, "b32"),
        (Self::I16, "i16"),
        (Self::F16, "f16"),
        (Self::Bf16, "bf16"),
        (Self::PackedF16, "2f16"),
        (Self::PackedBf16, "2bf16"),
        (Self::I64, "i64"),
        (Self::F64, "f64"),
        (Self::K, "k"),
        (Self::Immediate, "immediate"),
    ];

    pub(super) fn push_float(self, out: &mut String, index: usize) {
        match self {
            Self::I16 => push_hex(out, FLOATS[index].1),
            Self::I64 | Self::F64 if index == INVERSE_TWO_PI => out.push_str("0.15915494309189532"),
            _ => out.push_str(FLOATS[index].0),
        }
    }

    /// Whether an inline constant could have stood for this literal. LLVM then prints `lit(…)`, so
    /// that the text assembles to the same length.
    pub(super) fn could_be_inline(self, literal: u32) -> bool {
        let low = literal & 0xffff;
        let (integer, is_float) = match self {
            Self::B32 | Self::I16 => (literal as i32, FLOATS.iter().any(|f| f.3 == literal)),
            Self::F16 => (i32::from(low as i16), FLOATS.iter().any(|f| f.1 == low)),
            Self::Bf16 => (i32::from(low as i16), FLOATS.iter().any(|f| f.2 == low)),
            Self::PackedF16 => (literal as i32, FLOATS.iter().any(|f| f.1 == literal)),
            Self::PackedBf16 => (literal as i32, FLOATS.iter().any(|f| f.2 == literal)),
            Self::I64 => return literal <= 64,
            Self::F64 | Self::K | Self::Immediate => return false,
        };
        is_inline_integer(integer) || is_float
    }

    pub(super) fn push_literal(self, out: &mut String, literal: u32) {
        if self.could_be_inline(literal) {
            out.push_str("lit(");
            push_hex(out, literal);
            return out.push(')');
        }
        let float = match self {
            Self::F64 => FLOATS[..INVERSE_TWO_PI].iter().find(|float| float.4 == literal),
            Self::Immediate => FLOATS.iter().find(|float| float.3 == literal),
            _ => None,
        };
        match (self, float) {
            (_, Some(float)) => out.push_str(float.0),
            (Self::F64, _) if literal == 0 => out.push('0'),
            (Self::Immediate, _) if is_inline_integer(literal as i32) => {
                push_signed(out, literal as i32);
            }
            (Self::I16 | Self::F16 | Self::Bf16, _) => push_hex(out, literal & 0xffff),
            _ => push_hex(out, literal),
        }
    }
}
