//! Spells what was learnt as a table's text, with everything that repeats written once.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Write;

use rgp_decoder::Target;
use rgp_decoder::isa::internals::{Field, Kind, Operand, Precision, Role, encodings};

use super::subject::Subject;

/// Lines of one kind, numbered in the order that they first came.
#[derive(Default)]
struct Lines {
    numbers: HashMap<String, usize>,
    text: String,
}

impl Lines {
    fn number(&mut self, line: String) -> usize {
        let next = self.numbers.len();
        *self.numbers.entry(line).or_insert_with_key(|line| {
            self.text.extend([line, "\n"]);
            next
        })
    }
}

#[derive(Default)]
pub struct Writer {
    texts: Lines,
    operands: Lines,
    forms: Lines,
    /// (family's position, family, number, name and forms) to a bit for each chip.
    opcodes: BTreeMap<(usize, String, u32, String), u32>,
}

impl Writer {
    pub fn add_chip(
        &mut self,
        chip: usize,
        target: Target,
        subjects: &[Subject],
        operands: &[Vec<Operand>],
    ) {
        let forms: Vec<_> = subjects.iter().zip(operands).collect();
        let opcode_of = |subject: &Subject| (subject.encoding.family, subject.number);
        for variants in forms.chunk_by(|a, b| opcode_of(a.0) == opcode_of(b.0)) {
            let (family, number) = opcode_of(variants[0].0);
            let name = bare_name(&variants[0].0.tokens[0]);
            let mut columns = vec![name.to_owned()];
            for (subject, operands) in variants {
                columns.resize(subject.variant + 1, "-".into());
                // LLVM takes a few variants for other opcodes, whose forms do not belong here.
                let suffix = subject.tokens[0].strip_prefix(name);
                columns.push(
                    suffix.map_or("-".into(), |suffix| {
                        self.form(subject, suffix, operands).to_string()
                    }),
                );
            }
            let position =
                encodings(target.generation()).iter().take_while(|e| e.family != family).count();
            *self
                .opcodes
                .entry((position, format!("{family:?}"), number, columns.join(" ")))
                .or_default() |= 1 << chip;
        }
    }

    fn form(&mut self, subject: &Subject, suffix: &str, operands: &[Operand]) -> usize {
        let blank = subject.encoding.variants(subject.number)[subject.variant];
        let seeded: u128 = (0..subject.words().min(4))
            .map(|at| u128::from(subject.base[at] ^ blank[at]) << (32 * at))
            .sum();
        let suffix = match suffix {
            "" if subject.text.contains("  ") => "space",
            "" => "-",
            suffix => suffix,
        };
        let mut line = format!("form {} {suffix} {seeded:x}", subject.words());
        for operand in operands {
            _ = write!(line, " {}", self.operand(operand));
        }
        self.forms.number(line)
    }

    fn operand(&mut self, operand: &Operand) -> usize {
        let kind = Kind::all().find(|kind| kind.0 == operand.kind).map_or("", |kind| kind.1);
        let mut parts = vec![format!("operand {kind} {}", operand.field)];
        let words = [
            ("comma", operand.comma),
            ("half", operand.half),
            ("destination", operand.role == Role::Destination),
            ("data", operand.role == Role::Data),
        ];
        parts.extend(words.iter().filter(|word| word.1).map(|word| word.0.into()));
        let mut set = |name: &str, is_needed: bool, value: &dyn std::fmt::Display| {
            parts.extend(is_needed.then(|| format!("{name}={value}")));
        };
        if !operand.texts.is_empty() {
            set("texts", true, &self.texts.number(format!("texts {}", operand.texts.join("|"))));
        }
        set("count", matches!(operand.kind, Kind::Code | Kind::ExportSource), &operand.count[0]);
        set("wave64", operand.count[0] != operand.count[1], &operand.count[1]);
        set(
            "precision",
            operand.precision != Precision::default(),
            &Precision::ALL[operand.precision as usize].1,
        );
        for (name, field) in operand.clone().flags() {
            set(name, *field != Field::NONE, field);
        }
        set("whole", operand.whole != 0, &format!("{:x}", operand.whole));
        set("invalid", operand.invalid != 0, &format!("{:x}", operand.invalid));
        set("class", !operand.class[0].is_empty(), &operand.class[0]);
        set("class-acc", operand.class[0] != operand.class[2], &operand.class[2]);
        set("class64", operand.class[0] != operand.class[1], &operand.class[1]);
        self.operands.number(parts.join(" "))
    }

    pub fn finish(self, chips: &[&str]) -> String {
        let mut text =
            "# Made by `cargo xtask tables`. The format is described in ../table.rs.\n".to_owned();
        _ = writeln!(text, "chips {}", chips.join(" "));
        text.extend([self.texts.text, self.operands.text, self.forms.text]);
        for ((_, family, number, columns), chips) in self.opcodes {
            _ = writeln!(text, "{family} {number} {chips} {columns}");
        }
        text
    }
}

fn bare_name(mnemonic: &str) -> &str {
    ["_dpp", "_sdwa", "_e32", "_e64"]
        .iter()
        .fold(mnemonic, |name, suffix| name.trim_end_matches(suffix))
}
