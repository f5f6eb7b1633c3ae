//! The questions to ask of a field, and the operand that explains LLVM's answers.
//!
//! Where several operands might, each is printed by the decoder's own printer and compared.

use rgp_decoder::isa::internals::{
    CODE_GROUPS, Family, Field, Format, ImageFields, Kind, LITERAL, Operand, Precision, Role,
    Texts, VCC, VGPR, Words, operand_text,
};
use rgp_decoder::testing::assembler::split_operands;
use rgp_decoder::{Generation, WaveSize};

use super::sheet::{Candidate, Shape};
use super::subject::{MARKER, Subject};

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Enough to tell sorts of field apart.
    Few,
    All,
}

/// The one kind of DPP control that 64-bit operations allow.
const ROW_BROADCAST: u32 = 0x151;

/// A question, and what the field printed if LLVM accepted it.
type Probe = (Words, Option<String>);

pub fn with(mut words: Words, field: Field, value: u32) -> Words {
    field.set(&mut words, value);
    words
}

fn texts(texts: impl IntoIterator<Item = impl Into<String>>) -> Texts {
    texts.into_iter().map(|text| &*text.into().leak()).collect::<Vec<_>>().leak()
}

/// The letter, first number and length of the registers that a token starts with.
pub fn register_in(token: &str) -> Option<(char, u32, u8)> {
    if token.starts_with("vcc") {
        return Some(('s', VCC, if token.starts_with("vcc_") { 1 } else { 2 }));
    }
    let token = token.trim_start_matches('[');
    let file = token.chars().next().filter(|file| matches!(file, 'v' | 's' | 'a'))?;
    let name = token[1..].split([']', '.', '/', ',']).next()?.trim_start_matches('[');
    let (first, last) = name.split_once(':').unwrap_or((name, name));
    let (first, last): (u32, u32) = (first.parse().ok()?, last.parse().ok()?);
    Some((file, first, (last - first + 1) as u8))
}

/// The register class that LLVM's remark on an invalid register names.
pub fn class_in(token: &str) -> Option<&'static str> {
    Some(token.split('\'').nth(1)?.to_owned().leak())
}

pub fn questions(
    generation: Generation,
    subject: &Subject,
    candidate: &Candidate,
    depth: Depth,
) -> Vec<Words> {
    let Candidate { shape, field, flags } = candidate;
    let (base, width) = (subject.base, u32::from(field.width()));
    let holding = |value| with(base, *field, value);
    let flips = (0..width).map(|bit| field.get(&base) ^ 1 << bit);
    match shape {
        Shape::Choice if depth == Depth::All => (0..1 << width).map(holding).collect(),
        Shape::Choice if width > 5 => [0, 1, 0xff, ROW_BROADCAST, u32::MAX].map(holding).to_vec(),
        // All ones are reserved in SDWA's narrower fields, and crash LLVM.
        Shape::Choice => {
            flips.chain((width > 3).then_some(u32::MAX)).map(holding).chain([base]).collect()
        }
        Shape::Number => {
            let mut values = vec![0, 1, (1 << width) - 1];
            if depth == Depth::All {
                values.extend(flips.chain(2..1 << width.min(10)));
            } else if width == 16 {
                values.extend([11, 65]);
            }
            let high = flags.iter().map(|&high| with(base, high, 1));
            values.into_iter().map(holding).chain(high).collect()
        }
        Shape::Register(_) | Shape::Image => {
            let plain = holding(VGPR + 4);
            let flagged = flags.iter().flat_map(|&flag| {
                (1..1 << flag.width()).map(move |flip| with(plain, flag, flag.get(&plain) ^ flip))
            });
            // An odd register with each flag, since one of them may make it an AGPR.
            let odd = holding(VGPR + 5);
            let odd = flags
                .iter()
                .filter(|_| depth == Depth::All && *shape != Shape::Image)
                .map(|&flag| with(odd, flag, 1));
            let others = match shape {
                Shape::Image => image_cases(generation, subject, *field, depth),
                _ => codes(subject, *field, depth),
            };
            [plain].into_iter().chain(flagged).chain(odd).chain(others).collect()
        }
    }
}

fn codes(subject: &Subject, field: Field, depth: Depth) -> Vec<Words> {
    let (codes, literals): (&[u32], &[u32]) = match depth {
        Depth::Few => (&[4, 124, 126, 248, 254, VGPR + 5], &[0x3c00, 0x3ff0_3f80, 0x3ff0_0000]),
        Depth::All => {
            (&CODE_GROUPS, &[1, 0x3c00, 0x3f80, 0x3ff0_3f80, 0x3f80_0000, 0x3ff0_0000, MARKER.0])
        }
    };
    let holding =
        |code| Some(with(subject.base, field, code)).filter(|words| field.get(words) == code);
    let literals = literals.iter().filter_map(|&literal| {
        let mut words = holding(LITERAL)?;
        words[subject.words()] = literal;
        Some(words)
    });
    let codes =
        codes.iter().filter(|&&code| code != LITERAL).chain((depth == Depth::All).then_some(&248));
    codes.filter_map(|&code| holding(code)).chain(literals).collect()
}

/// The last two cases put the data where it may not fit, and so show what LLVM falls back on.
fn image_cases(
    generation: Generation,
    subject: &Subject,
    data_field: Field,
    depth: Depth,
) -> Vec<Words> {
    let fields = ImageFields::of(generation, Some(subject.encoding.family));
    let data = 0..ImageFields::DATA_CASES as u32;
    let cases = data.flat_map(|data| {
        (0..ImageFields::ADDRESS_CASES as u32).map(move |address| (data, address))
    });
    let is_wanted =
        |&(data, address): &(u32, u32)| depth == Depth::All || data == 16 || address == 4;
    let words = cases.filter(is_wanted).map(|(data, address)| {
        let settings = [
            (fields.dmask, (1 << (data / 4)) - 1),
            (fields.d16, data >> 1),
            (fields.tfe, data),
            (fields.dim, address >> 1),
            (fields.a16, address),
        ];
        settings.into_iter().fold(subject.base, |words, (field, value)| with(words, field, value))
    });
    let widest = with(with(subject.base, fields.dmask, 15), fields.tfe, 1);
    let odd = with(with(subject.base, fields.dmask, 7), data_field, VGPR + 5);
    words.chain([odd, with(widest, data_field, VGPR + 255)]).collect()
}

/// The operands that explain the answers to all of a field's [`questions`]. Empty if none do.
pub fn operands(
    generation: Generation,
    subject: &Subject,
    candidate: &Candidate,
    probes: &[Probe],
) -> Vec<Operand> {
    let fitter = Fitter { generation, subject, candidate, probes };
    let fitted = match candidate.shape {
        Shape::Register(role) => fitter.register(role).map(|operand| vec![operand]),
        Shape::Image => fitter.image(),
        Shape::Choice => Some(vec![fitter.choice()]),
        Shape::Number => fitter.number().map(|operand| vec![operand]),
    };
    fitted.unwrap_or_default()
}

/// An operand for a token that no field changes.
pub fn constant(subject: &Subject, token: &str, role: Role) -> Operand {
    let code = |code: u32| Operand {
        kind: Kind::Code,
        field: Field::NONE.flipped(code as u16),
        ..Operand::default()
    };
    match register_in(token) {
        Some((_, VCC, count)) => Operand { role, count: [count; 2], ..code(VCC) },
        _ if token == MARKER.1 => {
            let is_value = subject.encoding.family == Family::Sopk;
            Operand {
                precision: if is_value { Precision::Immediate } else { Precision::K },
                ..code(LITERAL)
            }
        }
        _ => Operand { texts: texts([token]), ..Operand::default() },
    }
}

struct Fitter<'a> {
    generation: Generation,
    subject: &'a Subject,
    candidate: &'a Candidate,
    probes: &'a [Probe],
}

impl Fitter<'_> {
    fn accepted(&self) -> impl Iterator<Item = (&Words, &str)> {
        self.probes.iter().filter_map(|(words, text)| Some((words, text.as_deref()?)))
    }

    fn text_of(&self, wanted: Words) -> Option<&str> {
        Some(self.accepted().find(|(words, _)| **words == wanted)?.1)
    }

    fn mistakes(&self, operand: &Operand) -> usize {
        let length = (self.subject.words() + 1).min(self.subject.base.len());
        let is_wrong = |(words, text): &(&Words, &str)| {
            operand_text(operand, self.generation, &words[..length]) != *text
        };
        self.accepted().filter(is_wrong).count()
    }

    fn register(&self, role: Role) -> Option<Operand> {
        let field = self.candidate.field;
        let (plain, text) = self.accepted().next()?;
        let (file, _, count) = register_in(text)?;
        let mut operand = Operand {
            kind: Kind::Code,
            field,
            role,
            count: [count; 2],
            half: text.contains(".l"),
            acc: Field::NONE.flipped(u16::from(file == 'a')),
            ..Operand::default()
        };
        for &flag in &self.candidate.flags {
            let text_with = |value| self.text_of(with(*plain, flag, value));
            if flag.width() > 1 {
                let count_with = |value| {
                    text_with(value).and_then(register_in).map_or(count, |(.., count)| count)
                };
                if (0..1 << flag.width()).any(|value| count_with(value) != count) {
                    operand.select = flag;
                    operand.texts =
                        texts((0..1 << flag.width()).map(|value| count_with(value).to_string()));
                }
                continue;
            }
            let flagged = text_with(flag.get(plain) ^ 1);
            let is_top_bit = file == 'v' && field.mask() & flag.mask() != 0;
            if is_top_bit && flagged.is_none_or(|flagged| flagged.contains("Lo128")) {
                operand.high = flag;
            }
            match flagged.filter(|flagged| *flagged != text).unwrap_or_default() {
                flagged if operand.half && flagged == "v4" => operand.whole |= flag.mask() as u32,
                "off" => (operand.kind, operand.select) = (Kind::ExportSource, flag),
                flagged if flagged.starts_with('-') => operand.neg = flag,
                flagged if flagged.starts_with('|') => operand.abs = flag,
                flagged if flagged.starts_with("sext(") => operand.sext = flag,
                flagged if flagged.starts_with("vcc") => operand.vcc = flag.flipped(1),
                flagged if flagged.starts_with('a') && file != 'a' => operand.acc = flag,
                flagged if flagged.contains(".h") => operand.high = flag,
                _ => {}
            }
        }
        for (words, text) in self.accepted().filter(|(_, text)| text.contains("/*Invalid")) {
            operand.invalid |= operand.group_bit(words);
            let index = operand.class_index(words, WaveSize::Wave32);
            operand.class[index] = class_in(text).unwrap_or(operand.class[index]);
        }
        let any_class =
            operand.class.into_iter().find(|class| !class.is_empty()).unwrap_or_default();
        operand.class = operand.class.map(|class| if class.is_empty() { any_class } else { class });
        let typed = Precision::ALL.map(|(precision, _)| Operand { precision, ..operand.clone() });
        typed.into_iter().min_by_key(|operand| self.mistakes(operand))
    }

    /// A value that is rejected only for bits that the opcode does not use prints as without them.
    fn choice(&self) -> Operand {
        let field = self.candidate.field;
        let base = field.get(&self.subject.base) as usize;
        let text = |value: usize| self.probes[value].1.as_deref();
        let used = (0..self.probes.len())
            .filter(|&value| text(value).is_some())
            .fold(0, |used, value| used | value ^ base);
        let all =
            (0..self.probes.len()).map(|value| text(value & used | base & !used).unwrap_or("?"));
        Operand { field, texts: texts(all), ..Operand::default() }
    }

    fn number(&self) -> Option<Operand> {
        let field = self.candidate.field;
        let text = |value| self.text_of(with(self.subject.base, field, value));
        let (zero, one) = (text(0)?, text(1)?);
        let prefix =
            one.split_inclusive(':').next().filter(|part| part.ends_with(':')).unwrap_or_default();
        // The names inside `hwreg(…)` and `sendmsg(…)`.
        let name = |value: u32| {
            let inner = text(value)?.split_once('(')?.1.trim_end_matches(')');
            let inner = if one.starts_with("hwreg") {
                inner.split(',').next().filter(|_| value < 64)?
            } else {
                inner
            };
            inner.starts_with(char::is_alphabetic).then_some(inner)
        };
        let high = self.candidate.flags.first().copied().unwrap_or_default();
        let operand = |(format, _)| {
            let mut list = vec![prefix, zero];
            if matches!(format, Format::HardwareRegister | Format::Message) {
                let mut names: Vec<_> = (0..1 << field.width().min(10)).map(name).collect();
                // A name stands under the first value that prints it.
                (0..names.len()).rev().for_each(|at| {
                    names[at] = names[at].filter(|_| !names[..at].contains(&names[at]))
                });
                names.truncate(names.iter().rposition(Option::is_some).map_or(0, |last| last + 1));
                list.extend(names.into_iter().map(Option::unwrap_or_default));
            }
            Operand {
                kind: Kind::Number(format),
                field,
                high,
                texts: texts(list),
                ..Operand::default()
            }
        };
        Format::ALL.into_iter().map(operand).find(|operand| self.mistakes(operand) == 0)
    }

    /// Finds the length and shape that LLVM falls back on: the pair that leaves a consistent table.
    fn image(&self) -> Option<Vec<Operand>> {
        let fields = ImageFields::of(self.generation, Some(self.subject.encoding.family));
        let shape = |token: &str| -> Option<String> {
            let token = token.split("/*").next()?;
            let list = token.strip_prefix('[').unwrap_or(token).split(", ");
            list.map(|registers| char::from_digit(register_in(registers)?.2.into(), 36)).collect()
        };
        let cell = |(words, text): (&Words, &str)| {
            let tokens = split_operands(text);
            Some((
                [fields.data_case(words), ImageFields::DATA_CASES + fields.address_case(words)],
                [shape(tokens[0])?, shape(tokens[1])?],
            ))
        };
        let field = self.candidate.field;
        let cells_at = |is_wanted: fn(u32) -> bool| {
            let wanted = self.accepted().filter(|(words, _)| is_wanted(field.get(words) - VGPR));
            wanted.map(cell).collect::<Option<Vec<_>>>()
        };
        let cells = cells_at(|first| first % 2 == 0)?;
        let mut misaligned = cells_at(|first| first == 5)?;
        misaligned.retain(|cell| !cells.contains(cell));
        let overflowed = cells_at(|first| first == 255)?;
        let table_with = |last: &[String; 2]| {
            let mut table = vec![""; ImageFields::DATA_CASES + ImageFields::ADDRESS_CASES];
            for (cases, shapes) in cells.iter().filter(|cell| cell.1 != *last) {
                (table[cases[0]], table[cases[1]]) = (&shapes[0], &shapes[1]);
            }
            let explains =
                |(cases, shapes): &([usize; 2], [String; 2])| match cases.map(|case| table[case]) {
                    ["", _] | [_, ""] => shapes == last,
                    listed => *shapes == listed,
                };
            cells
                .iter()
                .all(explains)
                .then(|| texts(table.iter().copied().chain(last.iter().map(String::as_str))))
        };
        let texts = misaligned
            .iter()
            .chain(&overflowed)
            .chain(&cells)
            .find_map(|cell| table_with(&cell.1))?;
        let is_accumulator = self.accepted().any(|(_, text)| text.starts_with('a'));
        let acc = if is_accumulator { self.candidate.flags[0] } else { Field::NONE };
        let select = if misaligned.is_empty() {
            Field::NONE
        } else {
            Field::bit(field.mask().trailing_zeros() as u8)
        };
        let both = Operand { texts, select, ..Operand::default() };
        Some(vec![
            Operand { kind: Kind::ImageData, field, role: Role::Data, acc, ..both.clone() },
            Operand { kind: Kind::ImageAddress, ..both },
        ])
    }
}
