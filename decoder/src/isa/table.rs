//! Reads the generated tables.
//!
//! A table is lines of four kinds, and each refers to earlier lines of the kind above by position:
//!
//! ```text
//! chips gfx1100 gfx1150            the chips that were probed; an opcode has a bit for each
//! texts |mul:2|mul:4|div:2         a list of texts
//! operand choice 59:2 texts=7      see `Operand::parse`
//! form 2 _e64 0 12 40 41 9         words, suffix, seed in hex, operands
//! Vop3 259 3 v_add_f32 80 81 - -   family, opcode, chips, name, and the form of each variant
//! ```

use std::sync::OnceLock;

use super::class::Class;
use super::encoding::{Family, encodings};
use super::operand::{Operand, Texts};
use crate::{Generation, Target};

/// The name and class of every opcode that some chip of a generation has, spelt as
/// [`Instruction::mnemonic`](super::Instruction::mnemonic) spells it. A name can come more than
/// once.
pub fn mnemonics(generation: Generation) -> impl Iterator<Item = (&'static str, Class)> {
    Table::all_of(generation).flat_map(Table::opcodes).map(|opcode| (opcode.name, opcode.class))
}

/// One way that an opcode's operands are laid out.
pub struct Form {
    /// The length without a literal.
    pub words: u8,
    /// Such as `_e32`. LLVM also puts a second space after some image instructions' names.
    pub suffix: &'static str,
    /// Bits with which LLVM accepts the form, when all its other operand bits are zero.
    #[cfg(feature = "testing")]
    pub seed: u128,
    /// In the order in which they print, modifiers included.
    pub operands: Vec<&'static Operand>,
}

/// What a table knows about one opcode number of one family.
pub struct Opcode {
    /// LLVM's mnemonic, without a suffix such as `_e32`.
    pub name: &'static str,
    /// Its class by name and family. An instruction's `gds` bit can still change that.
    pub class: Class,
    /// By variant.
    forms: Vec<Option<&'static Form>>,
}

impl Opcode {
    /// The form for an [`Encoding::variant`](super::encoding::Encoding::variant), if it has one.
    pub fn form(&self, variant: usize) -> Option<&'static Form> {
        *self.forms.get(variant)?
    }
}

/// The opcodes of one chip.
pub struct Table {
    /// By family, then by opcode number.
    opcodes: [Vec<Option<Opcode>>; Family::COUNT],
}

/// Each instruction set, as the probed chips that it draws on, the preferred one first. Mesa names
/// the first chip of a generation whatever the hardware is, so gfx900 and gfx1010 also get the
/// opcodes that their siblings added.
const SETS: [(Generation, &[&str]); 12] = [
    (Generation::Gfx9, &["gfx900", "gfx906"]),
    (Generation::Gfx9, &["gfx906"]),
    (Generation::Gfx9, &["gfx908"]),
    (Generation::Gfx9, &["gfx90a"]),
    (Generation::Gfx9, &["gfx942"]),
    (Generation::Gfx9, &["gfx950"]),
    (Generation::Gfx10_1, &["gfx1011", "gfx1013"]),
    (Generation::Gfx10_1, &["gfx1013"]),
    (Generation::Gfx10_3, &["gfx1030"]),
    (Generation::Gfx11, &["gfx1100"]),
    (Generation::Gfx11_5, &["gfx1150"]),
    (Generation::Gfx12, &["gfx1200"]),
];

/// A position in [`SETS`].
fn set_of(target: Target) -> usize {
    match target.generation() {
        Generation::Gfx9 => match target.name() {
            "gfx904" | "gfx906" => 1,
            "gfx908" => 2,
            "gfx90a" => 3,
            "gfx942" | "gfx9-4-generic" => 4,
            "gfx950" => 5,
            _ => 0,
        },
        Generation::Gfx10_1 => 6 + usize::from(target.name() == "gfx1013"),
        Generation::Gfx10_3 => 8,
        Generation::Gfx11 => 9,
        Generation::Gfx11_5 => 10,
        Generation::Gfx12 => 11,
    }
}

impl Table {
    /// The table of a chip, which its siblings may share. It is parsed on first use.
    pub fn of(target: Target) -> &'static Self {
        Self::of_set(set_of(target))
    }

    fn all_of(generation: Generation) -> impl Iterator<Item = &'static Self> {
        (0..SETS.len()).filter(move |&set| SETS[set].0 == generation).map(Self::of_set)
    }

    /// Read on first use.
    fn of_set(set: usize) -> &'static Self {
        static TABLES: [OnceLock<Table>; SETS.len()] = [const { OnceLock::new() }; SETS.len()];
        TABLES[set].get_or_init(|| {
            let (generation, chips) = SETS[set];
            let text = match generation {
                Generation::Gfx9 => include_str!("tables/gfx9.txt"),
                Generation::Gfx10_1 | Generation::Gfx10_3 => include_str!("tables/gfx10.txt"),
                Generation::Gfx11 | Generation::Gfx11_5 => include_str!("tables/gfx11.txt"),
                Generation::Gfx12 => include_str!("tables/gfx12.txt"),
            };
            Self::parse(text, chips, generation).expect("the built-in table is well formed")
        })
    }

    fn opcodes(&self) -> impl Iterator<Item = &Opcode> {
        self.opcodes.iter().flatten().flatten()
    }

    /// `None` if the chip has no opcode of this number in the family.
    pub fn opcode(&self, family: Family, number: u32) -> Option<&Opcode> {
        self.opcodes[family as usize].get(number as usize)?.as_ref()
    }

    /// The texts, operands and forms are leaked: like the table, they last as long as the process.
    fn parse(text: &'static str, chips: &[&str], generation: Generation) -> Option<Self> {
        let mut lines = text.lines().filter_map(|line| line.split_once(' ')).peekable();
        let mut section = |name: &str| -> Vec<&'static str> {
            std::iter::from_fn(|| Some(lines.next_if(|line| line.0 == name)?.1)).collect()
        };
        section("#");
        let probed: Vec<&str> = section("chips").first()?.split(' ').collect();
        let texts: Vec<Texts> = section("texts")
            .iter()
            .map(|line| &*line.split('|').collect::<Vec<_>>().leak())
            .collect();
        let operands = section("operand").into_iter().map(|line| Operand::parse(line, &texts));
        let operands = operands.collect::<Option<Vec<_>>>()?.leak();
        let forms = section("form").into_iter().map(|line| Form::parse(line, operands));
        let forms = &*forms.collect::<Option<Vec<_>>>()?.leak();

        let bit_of = |chip| Some(1 << probed.iter().position(|probed| probed == chip)?);
        let wanted: Vec<u32> = chips.iter().map(bit_of).collect::<Option<_>>()?;
        let mut opcodes: [Vec<Option<Opcode>>; Family::COUNT] = Default::default();
        for encoding in encodings(generation) {
            let family = encoding.family;
            let slots = &mut opcodes[family as usize];
            slots.resize_with(1 << encoding.opcode.width(), || None);
            for line in section(&format!("{family:?}")) {
                let mut parts = line.split(' ');
                let slot = slots.get_mut(parts.next()?.parse::<usize>().ok()?)?;
                let on_chips: u32 = parts.next()?.parse().ok()?;
                let rank = wanted.iter().position(|bit| on_chips & bit != 0);
                if rank == Some(0) || rank.is_some() && slot.is_none() {
                    let name = parts.next()?;
                    let forms =
                        parts.map(|index| forms.get(index.parse::<usize>().ok()?)).collect();
                    let class = Class::of_opcode(generation, family, name);
                    *slot = Some(Opcode { name, class, forms });
                }
            }
        }
        lines.next().is_none().then_some(Self { opcodes })
    }
}

impl Form {
    fn parse(line: &'static str, operands: &'static [Operand]) -> Option<Self> {
        let mut parts = line.split(' ');
        let (words, suffix, _seed) = (parts.next()?, parts.next()?, parts.next()?);
        let operands = parts.map(|index| operands.get(index.parse::<usize>().ok()?));
        Some(Self {
            words: words.parse().ok()?,
            suffix: match suffix {
                "-" => "",
                "space" => " ",
                suffix => suffix,
            },
            #[cfg(feature = "testing")]
            seed: u128::from_str_radix(_seed, 16).ok()?,
            operands: operands.collect::<Option<_>>()?,
        })
    }
}
