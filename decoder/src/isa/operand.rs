//! One piece of an instruction's text: a register, a number, a modifier.

use super::constants::Precision;
use super::encoding::LITERAL;
use super::field::{Field, Words};
use super::registers::{CODE_GROUPS, VCC, VGPR};
use crate::WaveSize;

/// A list of texts from a table. The operand's [`Kind`] says what they mean.
pub type Texts = &'static [&'static str];

/// How an operand's field is read.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// A register or constant, by operand code. `texts` are the lengths that `select` picks from.
    Code,
    /// An export's source: `off` unless `select` is set.
    ExportSource,
    /// An image instruction's data or addresses, whose lengths are in `texts` (see `image`).
    ImageData,
    /// An image instruction's addresses: one run of VGPRs, or a list of runs in brackets.
    ImageAddress,
    /// The text that the field picks from `texts`. An empty one prints nothing, and `?` is reserved.
    #[default]
    Choice,
    /// `texts[0]` and the number in the field, below that in `high`. `texts[1]` stands for zero.
    Number(Format),
}

impl Kind {
    const PLAIN: [(Self, &str); 5] = [
        (Self::Code, "code"),
        (Self::ExportSource, "export-source"),
        (Self::ImageData, "image-data"),
        (Self::ImageAddress, "image-address"),
        (Self::Choice, "choice"),
    ];

    /// Every kind, with its name in the tables.
    pub fn all() -> impl Iterator<Item = (Self, &'static str)> {
        Self::PLAIN
            .into_iter()
            .chain(Format::ALL.map(|(format, name)| (Self::Number(format), name)))
    }
}

/// How a number prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// Unsigned, in base 10.
    Decimal,
    /// In base 10, with the field's top bit as the sign.
    Signed,
    /// Unsigned, after `0x`.
    Hex,
    /// In hex, with the field's top bit as the sign: `-0x10`.
    SignedHex,
    /// Decimal up to 64, then hex.
    Small,
    /// Decimal up to 10, then hex.
    Digit,
    /// The counts of `s_waitcnt`, such as `vmcnt(0) lgkmcnt(1)`.
    Waitcnt,
    /// The counts of `s_waitcnt_depctr` and `s_wait_alu`, such as `depctr_va_vdst(0)`.
    Depctr,
    /// The operand of `s_delay_alu`, such as `instid0(VALU_DEP_1) | instskip(NEXT)`.
    Delay,
    /// The names of these two follow the first two `texts`.
    HardwareRegister,
    /// The operand of `s_sendmsg*`, as `sendmsg(…)`.
    Message,
    /// The pattern of `ds_swizzle_b32`, such as `swizzle(SWAP,1)`.
    Swizzle,
    /// The operands that gfx9's VGPR indexing applies to, such as `gpr_idx(SRC0,DST)`.
    GprIndex,
    /// The operand of `s_version`, such as `UC_VERSION_GFX11`.
    Version,
    /// The lane that each of eight lanes reads, such as `[0,1,2,3,4,5,6,7]`.
    Dpp8,
    /// Which vertex value `v_interp_mov_f32` reads.
    Parameter,
}

impl Format {
    /// Every format, with its name in the tables.
    pub const ALL: [(Self, &str); 16] = [
        (Self::Decimal, "decimal"),
        (Self::Signed, "signed"),
        (Self::Hex, "hex"),
        (Self::SignedHex, "signed-hex"),
        (Self::Small, "small"),
        (Self::Digit, "digit"),
        (Self::Waitcnt, "waitcnt"),
        (Self::Depctr, "depctr"),
        (Self::Delay, "delay"),
        (Self::HardwareRegister, "hwreg"),
        (Self::Message, "message"),
        (Self::Swizzle, "swizzle"),
        (Self::GprIndex, "gpr-index"),
        (Self::Version, "version"),
        (Self::Dpp8, "dpp8"),
        (Self::Parameter, "parameter"),
    ];
}

/// What the field of a register operand is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Role {
    /// An input. A few instructions, such as the swaps, write it too.
    #[default]
    Source,
    /// A result. Some instructions, such as those that accumulate, read it too.
    Destination,
    /// A load's destination, a store's source, or both in an atomic.
    Data,
}

/// Most of these members matter only to [`Kind::Code`]. A field that is absent reads as 0.
#[derive(Clone, Debug, Default)]
pub struct Operand {
    /// How `field` is read and printed.
    pub kind: Kind,
    /// The bits that hold its operand code, its number or its choice.
    pub field: Field,
    /// Whether a comma comes before it.
    pub comma: bool,
    /// What they mean depends on `kind`.
    pub texts: Texts,
    /// Whether its registers are inputs, results or a memory instruction's data.
    pub role: Role,
    /// The number of registers in wave32 and in wave64.
    pub count: [u8; 2],
    /// How a constant or a literal in it prints.
    pub precision: Precision,
    /// Negates the value, which prints as `-v0` or `neg(1)`.
    pub neg: Field,
    /// Takes the absolute value, which prints as `|v0|`.
    pub abs: Field,
    /// Extends the sign, which prints as `sext(v0)`.
    pub sext: Field,
    /// Makes a vector register an AGPR.
    pub acc: Field,
    /// Whether a VGPR prints as a 16-bit half, which `high` picks.
    pub half: bool,
    /// Picks a VGPR's high half. For a [`Kind::Number`], it holds the bits above `field`.
    pub high: Field,
    /// Unused `op_sel` bits of the first word. With any of them set, LLVM names no half.
    pub whole: u32,
    /// Picks a length from `texts`, or enables an export's source. For an image operand, it is the
    /// low bit of the data's register, on chips that want several to start at an even one.
    pub select: Field,
    /// If this is set, the operand is `vcc` whatever its field holds.
    pub vcc: Field,
    /// A bit for each of the `CODE_GROUPS` that LLVM remarks on as invalid here.
    pub invalid: u32,
    /// LLVM's name for the registers that are valid: in wave32, in wave64, and when `acc` is set.
    pub class: [&'static str; 3],
}

impl Operand {
    /// Reads `KIND FIELD` and then the other members, as `NAME` or `NAME=VALUE`.
    pub fn parse(line: &'static str, texts: &[Texts]) -> Option<Self> {
        let mut parts = line.split(' ');
        let name = parts.next()?;
        let kind = Kind::all().find(|kind| kind.1 == name)?.0;
        let mut operand = Self { kind, field: Field::parse(parts.next()?)?, ..Self::default() };
        for part in parts {
            let (name, value) = part.split_once('=').unwrap_or((part, ""));
            match name {
                "comma" => operand.comma = true,
                "half" => operand.half = true,
                "destination" => operand.role = Role::Destination,
                "data" => operand.role = Role::Data,
                "texts" => operand.texts = texts.get(value.parse::<usize>().ok()?)?,
                "count" => operand.count = [value.parse().ok()?; 2],
                "wave64" => operand.count[1] = value.parse().ok()?,
                "precision" => operand.precision = Precision::ALL.iter().find(|p| p.1 == value)?.0,
                "invalid" => operand.invalid = u32::from_str_radix(value, 16).ok()?,
                "whole" => operand.whole = u32::from_str_radix(value, 16).ok()?,
                "class" => operand.class = [value; 3],
                "class-acc" => operand.class[2] = value,
                "class64" => operand.class[1] = value,
                _ => {
                    *operand.flags().into_iter().find(|flag| flag.0 == name)?.1 =
                        Field::parse(value)?
                }
            }
        }
        Some(operand)
    }

    /// The fields beside the main one, with their names in the tables.
    pub fn flags(&mut self) -> [(&'static str, &mut Field); 7] {
        let Self { neg, abs, sext, acc, high, select, vcc, .. } = self;
        [
            ("neg", neg),
            ("abs", abs),
            ("sext", sext),
            ("acc", acc),
            ("high", high),
            ("select", select),
            ("vcc", vcc),
        ]
    }

    /// The short encodings have no bit to spare for the half, and give up the register's highest.
    pub(super) fn has_high_half_in_field(&self) -> bool {
        self.field.contains(self.high)
    }

    /// The position in `class` for these words.
    pub fn class_index(&self, words: &Words, wave_size: WaveSize) -> usize {
        if self.acc.is_set(words) { 2 } else { wave_size as usize }
    }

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

    pub(super) fn is_literal(&self, words: &Words) -> bool {
        self.kind == Kind::Code && self.field.get(words) == LITERAL
    }

    /// The text that a [`Kind::Choice`] picks, unless its value is reserved.
    pub(super) fn choice(&self, words: &Words) -> Option<&'static str> {
        self.texts.get(self.field.get(words) as usize).copied().filter(|&text| text != "?")
    }
}
