//! Bytes to instructions: length, class, operands and text, for gfx9 to gfx12.
#![allow(dead_code)]
mod class;
mod counters;
mod encoding;
mod field;
mod registers;

use std::collections::HashMap;
use std::fmt::{self, Write};
use std::sync::OnceLock;

pub use class::{Class, Flow};
pub(crate) use counters::waitcnt_fields;
pub use counters::{Counter, Operation};
use encoding::Family;
use field::Words;
pub use registers::{RegisterFile, Registers};

use crate::{Generation, Target, WaveSize};

#[derive(Debug)]
pub(crate) struct Opcode {
    pub name: &'static str,
    class: Class,
    pub words: Words,
}

pub(crate) fn table(generation: Generation) -> &'static HashMap<(usize, u32), Opcode> {
    static TABLES: [OnceLock<HashMap<(usize, u32), Opcode>>; 6] = [const { OnceLock::new() }; 6];
    TABLES[generation as usize].get_or_init(|| {
        let rows = include_str!("tables/names.txt")
            .lines()
            .map(|line| line.split(' ').collect::<Vec<_>>());
        rows.filter(|row| row[0] == generation.name())
            .map(|row| {
                let word = |index: usize| u32::from_str_radix(row[index], 16).unwrap();
                let words = [word(1), word(2), 0, 0, 0];
                let (index, encoding) = find(generation, &words).unwrap();
                let class = Class::of_opcode(generation, encoding.family, row[3]);
                ((index, encoding.opcode.get(&words)), Opcode { name: row[3], class, words })
            })
            .collect()
    })
}

fn find(generation: Generation, words: &Words) -> Option<(usize, &'static encoding::Encoding)> {
    encoding::encodings(generation).iter().enumerate().find(|(_, e)| words[0] & e.mask == e.prefix)
}

pub(crate) fn blank(generation: Generation, words: &Words) -> usize {
    find(generation, words).map_or(1, |(_, e)| e.length(words))
}

/// Decodes the instruction at the start of `code`. Never fails: see [`Instruction::is_raw`].
pub fn decode(target: Target, wave_size: WaveSize, code: &[u8]) -> Instruction {
    let generation = target.generation();
    let mut words = Words::default();
    for (index, byte) in code.iter().take(20).enumerate() {
        words[index / 4] |= u32::from(*byte) << (index % 4 * 8);
    }
    let found = find(generation, &words);
    let mut opcode =
        found.and_then(|(index, e)| table(generation).get(&(index, e.opcode.get(&words))));
    let family = found.map(|(_, e)| e.family);
    let mut length = blank(generation, &words);
    let name = opcode.map_or("", |opcode| opcode.name);
    if ["madak", "madmk", "fmaak", "fmamk", "imm32"].iter().any(|k| name.contains(k))
        || family == Some(Family::VopdX) && matches!(words[0] >> 17 & 31, 1 | 2)
    {
        length = usize::from(found.unwrap().1.words) + 1;
    }
    if length * 4 > code.len() {
        length = code.len().div_ceil(4).max(1);
        opcode = None;
    }
    Instruction { words, length: length as u8, generation, wave_size, family, opcode }
}

/// One decoded instruction.
#[derive(Clone, Debug)]
pub struct Instruction {
    words: Words,
    length: u8,
    generation: Generation,
    wave_size: WaveSize,
    family: Option<Family>,
    opcode: Option<&'static Opcode>,
}

impl Instruction {
    /// In bytes: 4 to 20.
    pub fn size(&self) -> u32 {
        u32::from(self.length) * 4
    }
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.length)]
    }
    /// The opcode's name, without a suffix such as `_e32`. `None` if it prints as raw words.
    pub fn mnemonic(&self) -> Option<&'static str> {
        self.opcode.map(|opcode| opcode.name)
    }
    fn name(&self) -> &'static str {
        self.mnemonic().unwrap_or("")
    }
    /// Whether it could not be named, or is cut off by the end of the code.
    pub fn is_raw(&self) -> bool {
        self.opcode.is_none()
    }
    /// The operand of a SOPP or SOPK instruction.
    pub fn simm16(&self) -> Option<u16> {
        matches!(self.family, Some(Family::Sopp | Family::Sopk)).then_some(self.words[0] as u16)
    }
    /// Appends the text. A branch shows `branch_label`, or else LLVM's numeric operand.
    pub fn write_text(&self, out: &mut String, branch_label: Option<&str>) {
        out.push_str(self.mnemonic().unwrap_or(".long"));
        match branch_label {
            Some(label) => _ = write!(out, " {label}"),
            None => self.words().iter().for_each(|word| _ = write!(out, " {word:#010x}")),
        }
    }
    pub fn reads(&self) -> impl Iterator<Item = Registers> + use<> {
        std::iter::empty()
    }
    pub fn writes(&self) -> impl Iterator<Item = Registers> + use<> {
        std::iter::empty()
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write_text(&mut text, None);
        f.pad(&text)
    }
}

pub fn mnemonics(generation: Generation) -> impl Iterator<Item = (&'static str, Class)> {
    table(generation).values().map(|opcode| (opcode.name, opcode.class))
}
