//! Bytes to an instruction: finds its family, opcode, form and length.

use super::encoding::{self, Encoding, Family};
use super::field::{MAX_WORDS, Words};
use super::instruction::Instruction;
use super::table::Table;
use crate::{Target, WaveSize};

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

impl Instruction {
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
}
