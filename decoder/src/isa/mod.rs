//! Bytes to instructions: length, class, operands and text, for gfx9 to gfx12.
//!
//! `encoding` knows the families of each generation. All else about an opcode is data in `tables/`,
//! which `cargo xtask tables` learns from LLVM's disassembler: its name and its *forms*, each a list
//! of operands that say which bits they come from and how they print.

mod class;
mod constants;
mod counters;
mod dataflow;
mod encoding;
mod field;
mod image;
mod operand;
mod print;
mod registers;
mod symbolic;
mod table;

pub use class::{Class, Flow};
pub use counters::{Counter, Operation};
use encoding::{Encoding, Family};
use field::{MAX_WORDS, Words};
use operand::Operand;
pub use registers::{RegisterFile, Registers};
use table::{Form, Opcode, Table};

use crate::{Generation, Target, WaveSize};

/// What the table generator and the test kit need. Not a stable interface.
#[cfg(feature = "testing")]
pub mod internals {
    pub use super::constants::Precision;
    pub use super::counters::waitcnt_fields;
    pub use super::encoding::{Encoding, Family, LITERAL, SDWA, SRC0, encodings};
    pub use super::field::{Field, Words};
    pub use super::image::ImageFields;
    pub use super::operand::{Format, Kind, Operand, Role, Texts};
    pub use super::print::operand_text;
    pub use super::registers::{CODE_GROUPS, VCC, VGPR};
    pub use super::table::{Form, Opcode, Table};
}

/// Decodes the instruction at the start of `code`.
///
/// This never fails. The hardware runs words with unused bits set and opcodes that nobody documents,
/// so the first are named all the same, and the second are [raw](Instruction::is_raw), with the
/// length and class of their family. The instruction never reaches past `code`, rounded up to a word.
///
/// ```
/// use rgp_decoder::{Target, WaveSize, isa};
///
/// let target = Target::from_name("gfx1100").unwrap();
/// let instruction = isa::decode(target, WaveSize::Wave32, &[0x01, 0x05, 0x00, 0x06]);
/// assert_eq!(instruction.to_string(), "v_add_f32_e32 v0, v1, v2");
/// assert_eq!(instruction.writes().next().unwrap().to_string(), "v0");
/// ```
pub fn decode(target: Target, wave_size: WaveSize, code: &[u8]) -> Instruction {
    let mut bytes = [0; 4 * MAX_WORDS];
    let available = code.len().min(bytes.len());
    bytes[..available].copy_from_slice(&code[..available]);
    let words = bytemuck::cast::<_, Words>(bytes).map(u32::from_le);

    let mut instruction = Instruction::blank(target.generation(), wave_size, words);
    let length = instruction.identify(Table::of(target));
    if 4 * length > available {
        instruction.forms = [None; 2];
    }
    instruction.length = length.min(available.div_ceil(4)).max(1) as u8;
    instruction.words[usize::from(instruction.length)..].fill(0);
    instruction
}

/// The name and class of every opcode that some chip of a generation has, spelt as
/// [`Instruction::mnemonic`] spells it. A name can come more than once.
pub fn mnemonics(generation: Generation) -> impl Iterator<Item = (&'static str, Class)> {
    Table::all_of(generation).flat_map(Table::opcodes).map(|opcode| (opcode.name, opcode.class))
}

/// One decoded instruction. It displays as LLVM's disassembler prints it.
#[derive(Clone)]
pub struct Instruction {
    words: Words,
    length: u8,
    generation: Generation,
    wave_size: WaveSize,
    family: Option<Family>,
    opcode: Option<&'static Opcode>,
    /// The second half of a VOPD pair.
    partner: Option<&'static Opcode>,
    /// Of `opcode` and `partner`. None if the instruction is raw.
    forms: [Option<&'static Form>; 2],
}

impl Instruction {
    fn blank(generation: Generation, wave_size: WaveSize, words: Words) -> Self {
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

    /// Fills in the family, opcodes and forms, and returns the length in words.
    fn identify(&mut self, table: &'static Table) -> usize {
        let mut encodings = encoding::encodings(self.generation).iter();
        let Some(encoding) = encodings.find(|encoding| encoding.matches(&self.words)) else {
            return 1;
        };
        if self.is_image_that_llvm_cuts_short() {
            self.family = Some(encoding.family);
            return 2;
        }
        let look_up = |encoding: &Encoding| {
            let opcode = table.opcode(encoding.family, encoding.opcode.get(&self.words));
            let form = opcode.and_then(|opcode| {
                let simpler =
                    || encoding.fallbacks(&self.words).find_map(|variant| opcode.form(variant));
                opcode.form(encoding.variant(&self.words)).or_else(simpler)
            });
            (opcode, form)
        };
        let first = look_up(encoding);
        let second = encodings.next().filter(|_| encoding.family == Family::VopdX).map(look_up);
        self.family = Some(encoding.family);
        self.opcode = first.0;
        self.partner = second.and_then(|(opcode, _)| opcode);
        self.forms = [first.1, second.and_then(|(_, form)| form)];

        let has_literal = self.operands().any(|operand| operand.is_literal(&self.words));
        // DPP allows no literal. LLVM reads one all the same, except after `v_fmac`.
        if has_literal
            && encoding.has_lane_controls(&self.words)
            && self.name().starts_with("v_fmac")
        {
            self.forms = [None; 2];
            return encoding.length(&self.words);
        }
        let by_form = first.1.map(|form| usize::from(form.words) + usize::from(has_literal));
        let is_known = first.1.is_some() && second.is_none_or(|(_, form)| form.is_some());
        let length = match by_form {
            Some(length) if is_known => length,
            _ => encoding
                .length(&self.words)
                .max(usize::from(encoding.words + u8::from(has_literal))),
        };
        if !is_known || !self.operands().all(|operand| self.can_print(operand)) {
            self.forms = [None; 2];
        }
        length
    }

    /// In bytes: 4 to 20.
    pub fn size(&self) -> u32 {
        4 * u32::from(self.length)
    }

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

    /// The 16-bit operand of a SOPP or SOPK instruction.
    pub(crate) fn simm16(&self) -> Option<u16> {
        matches!(self.family, Some(Family::Sopp | Family::Sopk)).then_some(self.words[0] as u16)
    }

    /// The opcode's name even if the instruction is raw; empty if the opcode is unknown.
    fn name(&self) -> &'static str {
        self.opcode.map_or("", |opcode| opcode.name)
    }

    fn operands(&self) -> impl Iterator<Item = &'static Operand> + use<> {
        self.forms.into_iter().flatten().flat_map(|form| form.operands.iter().copied())
    }
}

impl std::fmt::Debug for Instruction {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{self} {:08x?}", self.words())
    }
}
