//! An instruction's text, in LLVM's spelling.

use std::fmt::{self, Write};

use super::class::Flow;
use super::digits::{push_decimal, push_hex, push_signed};
use super::instruction::Instruction;
use super::operand::{Format, Kind, Operand};
use super::symbolic;
use super::value::Value;

impl Instruction {
    /// Appends the text. A branch or `s_call` shows `branch_label`, or else LLVM's numeric operand.
    pub fn write_text(&self, out: &mut String, branch_label: Option<&str>) {
        if self.is_raw() {
            for (index, word) in self.words().iter().enumerate() {
                _ = write!(out, "{} {word:#010x}", if index == 0 { ".long" } else { "," });
            }
            return;
        }
        let label = branch_label.filter(|_| {
            matches!(self.flow(), Flow::Branch { .. } | Flow::Call { offset: Some(_) })
        });
        let halves = [("", self.opcode), (" :: ", self.partner)].into_iter().zip(self.forms);
        for ((joiner, opcode), form) in halves {
            let (Some(opcode), Some(form)) = (opcode, form) else { break };
            out.push_str(joiner);
            out.push_str(opcode.name);
            out.push_str(form.suffix);
            for operand in &form.operands {
                let before = out.len();
                out.push_str(if operand.comma { ", " } else { " " });
                let start = out.len();
                match (label, operand.kind) {
                    (Some(label), Kind::Number(_)) => out.push_str(label),
                    _ => self.push_operand(out, operand),
                }
                if out.len() == start {
                    out.truncate(before);
                }
            }
        }
    }

    /// Whether the operand's value has a spelling.
    pub(super) fn can_print(&self, operand: &Operand) -> bool {
        match operand.kind {
            Kind::Code => !matches!(self.value(operand), Value::Reserved),
            Kind::Choice => operand.choice(&self.words).is_some(),
            _ => true,
        }
    }

    fn push_operand(&self, out: &mut String, operand: &Operand) {
        let words = &self.words;
        match operand.kind {
            Kind::Code | Kind::ExportSource | Kind::ImageData => self.push_value(out, operand),
            Kind::ImageAddress => {
                let is_list = self.image_addresses(operand).count() > 1;
                for (index, registers) in self.image_addresses(operand).enumerate() {
                    if is_list {
                        out.push_str(if index == 0 { "[" } else { ", " });
                    }
                    registers.push_name(out);
                }
                out.extend(is_list.then_some(']'));
            }
            Kind::Choice => out.push_str(operand.choice(words).unwrap_or_default()),
            Kind::Number(format) => self.push_number(out, operand, format),
        }
    }

    fn push_value(&self, out: &mut String, operand: &Operand) {
        let value = self.value(operand);
        let literal = self.words[usize::from(self.length) - 1];
        let is_number = match value {
            Value::Integer(_) | Value::Float(_) => true,
            Value::Literal => !operand.precision.could_be_inline(literal),
            _ => false,
        };
        let [neg, abs, sext] =
            [operand.neg, operand.abs, operand.sext].map(|f| f.is_set(&self.words));
        let (open, close) = match (neg, abs) {
            _ if sext => ("sext(", ")"),
            (true, true) => ("-|", "|"),
            // `-1` would read as another constant.
            (true, false) if is_number => ("neg(", ")"),
            (true, false) => ("-", ""),
            (false, true) => ("|", "|"),
            (false, false) => ("", ""),
        };
        out.push_str(open);
        match value {
            Value::Registers(registers) => registers.push_name(out),
            Value::Half { register, high } => {
                out.push('v');
                push_decimal(out, register.into());
                out.push_str(if high { ".h" } else { ".l" });
            }
            Value::Integer(integer) => push_signed(out, integer),
            Value::Float(index) => operand.precision.push_float(out, index),
            Value::Literal => operand.precision.push_literal(out, literal),
            Value::Off => out.push_str("off"),
            Value::Reserved => {}
        }
        if self.is_invalid(operand) {
            match value {
                _ if is_number => out.push_str("/*Invalid immediate*/"),
                Value::Literal => {}
                _ => {
                    _ = write!(
                        out,
                        "/*Invalid register, operand has '{}' register class*/",
                        operand.class[operand.class_index(&self.words, self.wave_size)]
                    )
                }
            }
        }
        out.push_str(close);
    }

    fn push_number(&self, out: &mut String, operand: &Operand, format: Format) {
        let width = u32::from(operand.field.width());
        let value = operand.field.get(&self.words) | operand.high.get(&self.words) << width;
        let signed = (value << (32 - width)) as i32 >> (32 - width);
        if let (0, Some(zero)) = (value, operand.texts.get(1)) {
            return out.push_str(zero);
        }
        out.push_str(operand.texts[0]);
        let names = operand.texts.get(2..).unwrap_or_default();
        match format {
            Format::Decimal => push_decimal(out, value),
            Format::Small if value <= 64 => push_decimal(out, value),
            Format::Digit if value <= 10 => push_decimal(out, value),
            Format::Hex | Format::Small | Format::Digit => push_hex(out, value),
            Format::Signed => push_signed(out, signed),
            Format::SignedHex => {
                out.extend((signed < 0).then_some('-'));
                push_hex(out, signed.unsigned_abs());
            }
            Format::Waitcnt => symbolic::waitcnt(out, &self.words, self.generation),
            Format::Depctr => symbolic::depctr(out, value, self.generation),
            Format::Delay => symbolic::delay(out, value),
            Format::HardwareRegister => symbolic::hardware_register(out, value, names),
            Format::Message => symbolic::message(out, value, names, self.generation),
            Format::Swizzle => symbolic::swizzle(out, value),
            Format::GprIndex => symbolic::gpr_index(out, value),
            Format::Version => symbolic::version(out, value),
            Format::Dpp8 => symbolic::lanes(out, value),
            Format::Parameter => symbolic::parameter(out, value),
        }
    }
}

impl fmt::Display for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = String::new();
        self.write_text(&mut text, None);
        f.pad(&text)
    }
}

impl fmt::Debug for Instruction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self} {:08x?}", self.words())
    }
}

/// What `operand` prints in an instruction of these words, whose last is the literal.
#[cfg(feature = "testing")]
pub fn operand_text(operand: &Operand, generation: crate::Generation, words: &[u32]) -> String {
    let mut instruction =
        Instruction::blank(generation, crate::WaveSize::Wave32, Default::default());
    instruction.words[..words.len()].copy_from_slice(words);
    instruction.length = words.len() as u8;
    let mut text = String::new();
    instruction.push_operand(&mut text, operand);
    text
}
