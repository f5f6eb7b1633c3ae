//! A small assembler for test programs, driven by the disassembler's tables.

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::isa::internals::{
    Encoding, Family, Form, Format, ImageFields, Kind, LITERAL, Operand, Table, VGPR, Words,
    encodings, operand_text, waitcnt_fields,
};
use crate::isa::{self, Flow};
use crate::{Generation, Target, WaveSize};

/// Assembles statements in LLVM's syntax, split by `;` or newlines, and panics on a mistake.
///
/// `name:` makes a label and `.long` gives raw words. It is lenient, so that one program serves every
/// generation: gfx11's names stand for their older and newer spellings, operands that are left out
/// are zero, and what an instruction has no place for is dropped.
pub fn assemble(target: Target, source: &str) -> Vec<u8> {
    let (mut code, mut labels, mut branches) = (Vec::new(), HashMap::new(), Vec::new());
    for mut statement in source.split([';', '\n']).map(str::trim) {
        while let Some((label, rest)) = statement.split_once(':').filter(|(l, _)| !l.contains(' '))
        {
            labels.insert(label, code.len());
            statement = rest.trim();
        }
        let tokens = split_operands(statement);
        match tokens.as_slice() {
            [] => {}
            [".long", words @ ..] => {
                code.extend(words.iter().map(|word| number(word).expect(word)))
            }
            [.., last] => {
                let instruction = instruction(target, statement);
                let branches_away = matches!(
                    instruction.flow(),
                    Flow::Branch { .. } | Flow::Call { offset: Some(_) }
                );
                if branches_away && tokens.len() > 1 && number(last).is_none() {
                    branches.push((code.len(), *last));
                }
                code.extend(instruction.words());
            }
        }
    }
    for (at, label) in branches {
        let to: usize = *labels.get(label).unwrap_or_else(|| panic!("no label {label}"));
        code[at] |= to.wrapping_sub(at + 1) as u32 & 0xffff;
    }
    code.iter().flat_map(|word: &u32| word.to_le_bytes()).collect()
}

/// Splits at the commas and spaces that are outside brackets and comments.
pub fn split_operands(text: &str) -> Vec<&str> {
    let (mut depth, mut previous) = (0, ' ');
    let is_separator = |character: char| {
        match (std::mem::replace(&mut previous, character), character) {
            (_, '(' | '[') | ('/', '*') => depth += 1,
            (_, ')' | ']') | ('*', '/') => depth -= 1,
            _ => {}
        }
        depth == 0 && matches!(character, ' ' | ',')
    };
    text.split(is_separator).filter(|token| !token.is_empty()).collect()
}

/// Every form of every opcode: its encoding, its name, and its words with all operands zero.
pub fn forms(
    target: Target,
) -> impl Iterator<Item = (&'static Encoding, &'static str, &'static Form, Words)> {
    forms_named(target, |_| true)
}

fn forms_named(
    target: Target,
    is_wanted: impl Fn(&str) -> bool,
) -> impl Iterator<Item = (&'static Encoding, &'static str, &'static Form, Words)> {
    let table = Table::of(target);
    let numbers = encodings(target.generation()).iter().flat_map(|encoding| {
        (0..1 << encoding.opcode.width()).map(move |number| (encoding, number))
    });
    let opcodes = numbers.filter_map(|(encoding, number)| {
        Some((encoding, number, table.opcode(encoding.family, number)?))
    });
    opcodes.filter(move |(.., opcode)| is_wanted(opcode.name)).flat_map(
        |(encoding, number, opcode)| {
            encoding.variants(number).into_iter().enumerate().filter_map(move |(variant, words)| {
                let form = opcode.form(variant)?;
                Some((encoding, opcode.name, form, with_bits(words, form.seed)))
            })
        },
    )
}

/// `words` with these bits set too.
pub fn with_bits(mut words: Words, bits: u128) -> Words {
    (0..4).for_each(|index| words[index] |= (bits >> (32 * index)) as u32);
    words
}

/// Of all the forms that the statement's name has, the first that prints most of its tokens.
fn instruction(target: Target, statement: &str) -> isa::Instruction {
    let halves: Vec<_> = statement.split("::").map(split_operands).collect();
    let tokens = halves.concat();
    let name = ["_dpp", "_sdwa", "_e32", "_e64"]
        .iter()
        .fold(tokens[0], |name, s| name.trim_end_matches(s));
    let spellings = [
        name.to_owned(),
        name.replace("_b32", "_dword").replace("_b64", "_dwordx2").replace("_b128", "_dwordx4"),
        name.replace("ds_load", "ds_read").replace("ds_store", "ds_write"),
        name.replace("lds_", "ds_"),
        name.replace("exp", "export"),
        name.replace("c_u32", "_co_ci_u32").replace("s_subb_u32", "s_sub_co_ci_u32"),
        name.replace("_u32", "_co_u32").replace("_i32", "_co_i32"),
    ];
    let candidates = |name: &String| -> Vec<isa::Instruction> {
        let forms = forms_named(target, |other| other == name)
            .filter(|form| form.0.family != Family::VopdY);
        let fill = |(_, _, form, mut words): (_, _, &Form, Words)| {
            fill(target, form, &mut words, &halves[0][1..]);
            if let Some(second) = halves.get(1) {
                let mut forms = forms_named(target, |other| other == second[0]);
                let (.., form, opcode) =
                    forms.find(|form| form.0.family == Family::VopdY).expect(second[0]);
                words[0] = words[0] & !(31 << 17) | opcode[0] & 31 << 17;
                fill(target, form, &mut words, &second[1..]);
            }
            isa::decode(target, WaveSize::Wave32, &words.map(u32::to_le_bytes).concat())
        };
        forms.map(fill).collect()
    };
    let missing_tokens = |instruction: &isa::Instruction| {
        let text = instruction.to_string();
        let printed = split_operands(&text);
        let is_missing = |token: &&&str| {
            !printed.iter().any(|p| p.trim_end_matches("_e32") == **token || p == *token)
        };
        let is_other_name = usize::from(name == tokens[0] && is_missing(&&tokens[0]));
        tokens.iter().filter(is_missing).count() - is_other_name
    };
    let best =
        spellings.iter().find_map(|name| candidates(name).into_iter().min_by_key(missing_tokens));
    best.unwrap_or_else(|| panic!("{} has no {name}", target.name()))
}

fn fill(target: Target, form: &Form, words: &mut Words, tokens: &[&str]) {
    let generation = target.generation();
    let mut tokens = tokens.to_vec();
    for operand in &form.operands {
        let prefix = operand.texts.first().copied().unwrap_or_default();
        match operand.kind {
            Kind::ImageAddress => {
                let list = take(&mut tokens, |_| true).unwrap_or_default();
                let registers = list.strip_prefix('[').unwrap_or(list).split(", ");
                for (index, token) in (0..).zip(registers) {
                    let first = first_register(token, 'v').unwrap_or_default();
                    ImageFields::address(generation, index).set(words, first);
                }
            }
            Kind::Code | Kind::ExportSource | Kind::ImageData => {
                if let Some(token) = take(&mut tokens, |_| true) {
                    set_code(operand, generation, words, token, form.words.into());
                }
            }
            Kind::Choice => {
                // Of the texts that the statement has all of, the longest.
                let is_given =
                    |text: &str| text.split_whitespace().all(|part| tokens.contains(&part));
                let given = operand.texts.iter().zip(0..).filter(|(text, _)| is_given(text));
                if let Some((text, value)) = given.min_by_key(|(text, _)| Reverse(text.len())) {
                    operand.field.set(words, value);
                    for part in text.split_whitespace() {
                        take(&mut tokens, |token| token == part);
                    }
                }
            }
            Kind::Number(Format::Waitcnt) if tokens.first().and_then(|t| number(t)).is_none() => {
                for (counter, field) in waitcnt_fields(generation) {
                    let count = tokens.iter().find_map(|token| token.strip_prefix(counter.name()));
                    let count = count.and_then(|count| number(count.trim_matches(['(', ')'])));
                    field.set(words, count.unwrap_or(u32::MAX));
                }
            }
            Kind::Number(format) => {
                let value = |token: &str| number(token.strip_prefix(prefix)?);
                if let Some(token) = take(&mut tokens, |token| value(token).is_some()) {
                    operand.field.set(words, value(token).unwrap_or_default());
                } else if matches!(
                    format,
                    Format::Delay | Format::Depctr | Format::Message | Format::HardwareRegister
                ) {
                    let text = tokens.join(" ");
                    search(operand, generation, words, &|printed| {
                        !text.is_empty() && text == printed
                    });
                }
            }
        }
    }
}

fn take<'a>(tokens: &mut Vec<&'a str>, is_wanted: impl Fn(&str) -> bool) -> Option<&'a str> {
    let position = tokens.iter().position(|token| is_wanted(token))?;
    Some(tokens.remove(position))
}

fn set_code(
    operand: &Operand,
    generation: Generation,
    words: &mut Words,
    token: &str,
    literal_at: usize,
) {
    operand.neg.set(words, u32::from(token.starts_with('-') && token.contains(['v', 's'])));
    operand.abs.set(words, u32::from(token.contains('|')));
    let name = if token.contains(['v', 's', 'a']) { token.trim_matches(['-', '|']) } else { token };
    let first = |prefix| first_register(name, prefix);
    if let Some(register) = first('v').or(first('a')) {
        operand.field.set(words, VGPR + register);
        operand.acc.set(words, u32::from(name.starts_with('a')));
        if operand.half {
            operand.high.set(words, u32::from(name.ends_with(".h")));
        }
    } else if let Some(register) = first('s') {
        operand.field.set(words, register);
    } else if operand.kind == Kind::ExportSource {
        operand.select.set(words, 0);
    } else if operand.kind == Kind::Code {
        let is_same = |text: &str| {
            text == name
                || text.trim_end_matches("_lo") == name
                || number(text).is_some_and(|n| Some(n) == number(name))
        };
        if let Some(literal) = number(name).or_else(|| name.parse().ok().map(f32::to_bits)) {
            words[literal_at] = literal;
            operand.field.set(words, LITERAL);
        }
        search(operand, generation, words, &is_same);
    }
}

fn first_register(name: &str, prefix: char) -> Option<u32> {
    let digits = name.strip_prefix(prefix)?.trim_start_matches('[');
    digits.split([':', '.', ']']).next()?.parse().ok()
}

/// Sets the operand's field to the first value that prints as wanted, if there is one.
fn search(
    operand: &Operand,
    generation: Generation,
    words: &mut Words,
    is_wanted: &dyn Fn(&str) -> bool,
) {
    let with_value = |value| {
        let mut words = *words;
        operand.field.set(&mut words, value);
        words
    };
    let values = if operand.kind == Kind::Code { 102..LITERAL } else { 0..1 << 16 };
    let found =
        values.map(with_value).find(|words| is_wanted(&operand_text(operand, generation, words)));
    *words = found.unwrap_or(*words);
}

fn number(text: &str) -> Option<u32> {
    let (digits, sign) = text.strip_prefix('-').map_or((text, 1), |digits| (digits, -1));
    let magnitude = match digits.strip_prefix("0x") {
        Some(hex) => i64::from_str_radix(hex, 16),
        None => digits.parse(),
    };
    Some((sign * magnitude.ok()?) as u32)
}
