//! One decoded instruction, and what its words and opcode say directly.

use super::class::{Class, Flow};
use super::encoding::Family;
use super::field::{Field, MAX_WORDS, Words};
use super::operand::Operand;
use super::table::{Form, Opcode};
use crate::{Generation, WaveSize};

/// One decoded instruction. It displays as LLVM's disassembler prints it.
#[derive(Clone)]
pub struct Instruction {
    pub(super) words: Words,
    pub(super) length: u8,
    pub(super) generation: Generation,
    pub(super) wave_size: WaveSize,
    pub(super) family: Option<Family>,
    pub(super) opcode: Option<&'static Opcode>,
    /// The second half of a VOPD pair.
    pub(super) partner: Option<&'static Opcode>,
    /// Of `opcode` and `partner`. None if the instruction is raw.
    pub(super) forms: [Option<&'static Form>; 2],
}

impl Instruction {
    pub(super) fn blank(generation: Generation, wave_size: WaveSize, words: Words) -> Self {
        let (family, opcode, partner, forms) = (None, None, None, [None; 2]);
        Self {
            words,
            length: MAX_WORDS as u8,
            generation,
            wave_size,
            family,
            opcode,
            partner,
            forms,
        }
    }

    /// In bytes: 4 to 20.
    pub fn size(&self) -> u32 {
        4 * u32::from(self.length)
    }

    /// Its machine code, with any literal: one to five words.
    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.length)]
    }

    /// The opcode's name without a suffix such as `_e32`, or the first name of a VOPD pair.
    /// `None` if the instruction is raw.
    pub fn mnemonic(&self) -> Option<&'static str> {
        (!self.is_raw()).then(|| self.name())
    }

    /// Whether this prints as raw words: its opcode is unknown, an operand has a reserved value, or
    /// the end of the code cuts it off.
    pub fn is_raw(&self) -> bool {
        self.forms[0].is_none()
    }

    /// By opcode, or by encoding family if the opcode is unknown.
    pub fn class(&self) -> Class {
        let class = match (self.opcode, self.family) {
            (Some(opcode), _) => opcode.class,
            (None, Some(family)) => Class::of_family(family),
            (None, None) => Class::Unknown,
        };
        let gds = match self.generation {
            Generation::Gfx9 => Field::bit(16),
            Generation::Gfx12 => Field::NONE,
            _ => Field::bit(17),
        };
        if class == Class::Lds && gds.is_set(&self.words) { Class::Gds } else { class }
    }

    /// Where execution goes after it, as far as the instruction alone tells.
    pub fn flow(&self) -> Flow {
        let name = self.name();
        let offset = 4 + 4 * i32::from(self.words[0] as i16);
        match self.class() {
            Class::Branch => Flow::Branch { offset, conditional: name != "s_branch" },
            Class::Jump if name.starts_with("s_call_") => Flow::Call { offset: Some(offset) },
            Class::Jump if name.starts_with("s_swappc_") => Flow::Call { offset: None },
            Class::Jump => Flow::Jump,
            Class::End => Flow::End,
            Class::Unknown if name == "s_code_end" => Flow::Padding,
            _ => Flow::Next,
        }
    }

    /// Whether this is a `v_mfma_scale_*`.
    pub(crate) fn is_scaled_matrix(&self) -> bool {
        self.family == Some(Family::Vop3px2)
    }

    /// The 16-bit operand of a SOPP or SOPK instruction.
    pub(crate) fn simm16(&self) -> Option<u16> {
        matches!(self.family, Some(Family::Sopp | Family::Sopk)).then_some(self.words[0] as u16)
    }

    /// The opcode's name even if the instruction is raw; empty if the opcode is unknown.
    pub(super) fn name(&self) -> &'static str {
        self.opcode.map_or("", |opcode| opcode.name)
    }

    pub(super) fn operands(&self) -> impl Iterator<Item = &'static Operand> + use<> {
        self.forms.into_iter().flatten().flat_map(|form| form.operands.iter().copied())
    }
}
