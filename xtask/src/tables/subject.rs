//! The forms that a chip has, and the asking of questions about them.

use anyhow::Result;
use rayon::prelude::*;
use rgp_decoder::isa::internals::Family::{Sop2, Sopk, Vop2, VopdX, VopdY};
use rgp_decoder::isa::internals::{Encoding, Family, SDWA, SRC0, Words, encodings};
use rgp_decoder::testing::assembler::split_operands;
use rgp_decoder::testing::llvm::{self, Answer};
use rgp_decoder::{Target, WaveSize};

use super::sheet::Section;

/// A literal that every operand type prints differently from a constant, and its text.
pub const MARKER: (u32, &str) = (0x1234_5678, "0x12345678");

/// One variant of one opcode, with words for it that LLVM accepts.
pub struct Subject {
    pub encoding: &'static Encoding,
    pub number: u32,
    pub variant: usize,
    pub base: Words,
    /// The length of `base` in words, with a literal if it has one.
    length: usize,
    pub text: String,
    /// Of `text`. The first is the mnemonic.
    pub tokens: Vec<String>,
}

impl Subject {
    /// The length without a literal.
    pub fn words(&self) -> usize {
        self.length - usize::from(self.text.contains(MARKER.1))
    }

    pub fn comma_before(&self, token: usize) -> bool {
        let start = |token: &&str| token.as_ptr().addr() - self.text.as_ptr().addr();
        let tokens = split_operands(&self.text);
        tokens.get(token).is_some_and(|token| self.text[..start(token)].ends_with(", "))
    }

    /// As many of `words` as an instruction of this form can take.
    fn trim<'a>(&self, words: &'a Words) -> &'a [u32] {
        let used = words.iter().rposition(|&word| word != 0).map_or(0, |last| last + 1);
        &words[..used.max(self.length)]
    }
}

/// The part of an instruction's text that belongs to a family: half of a pair, or all.
fn own_text(family: Family, text: &str) -> &str {
    text.split(" :: ").nth(usize::from(family == VopdY)).unwrap_or_default()
}

fn disassemble(target: Target, wave_size: WaveSize, probes: &[&[u32]]) -> Result<Vec<Answer>> {
    let batches =
        probes.par_chunks(20_000).map(|batch| llvm::disassemble(target, wave_size, batch));
    Ok(batches.collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect())
}

/// Tries every variant of every opcode number, with each combination of its family's seeds.
pub fn discover(target: Target, sheet: &[Section]) -> Result<Vec<Subject>> {
    let all = encodings(target.generation());
    let mut tries = Vec::new();
    for encoding in all {
        let sections = || sheet.iter().filter(|section| section.is_for(encoding.family));
        let seeds: Vec<_> = sections().flat_map(|section| &section.seeds).collect();
        let mut subsets: Vec<u32> = (0..1 << seeds.len()).collect();
        subsets.sort_by_key(|subset| subset.count_ones());
        for number in 0..1 << encoding.opcode.width() {
            for (variant, blank) in encoding.variants(number).into_iter().enumerate() {
                let mut length = encoding.length(&blank);
                let mut blank = blank;
                // Some of these families' opcodes always have a literal.
                if variant == 0 && matches!(encoding.family, Sop2 | Sopk | Vop2 | VopdX | VopdY) {
                    blank[length] = MARKER.0;
                    length += 1;
                }
                // With no text yet, only SDWA can be told.
                let shown = if SRC0.get(&blank) == SDWA { "_sel:" } else { "" };
                let presets = sections()
                    .filter(|section| section.applies_to(shown))
                    .flat_map(|section| &section.presets);
                presets.for_each(|(field, value)| field.set(&mut blank, *value));
                for subset in &subsets {
                    let mut words = blank;
                    let chosen = seeds.iter().zip(0..).filter(|(_, bit)| subset >> bit & 1 == 1);
                    let settings = chosen.flat_map(|(seed, _)| seed.iter());
                    settings.for_each(|(field, value)| field.set(&mut words, *value));
                    let owner = all.iter().find(|other| other.matches(&words));
                    let is_own = owner.is_some_and(|owner| {
                        owner.prefix == encoding.prefix && owner.mask == encoding.mask
                    });
                    if is_own && encoding.variant(&words) == variant {
                        tries.push((encoding, number, variant, words, length));
                    }
                }
            }
        }
    }
    let probes: Vec<&[u32]> = tries.iter().map(|(.., words, length)| &words[..*length]).collect();
    let answers = disassemble(target, WaveSize::Wave32, &probes)?;
    let accepted = tries.into_iter().zip(answers).filter_map(|(tried, answer)| {
        let (encoding, number, variant, mut base, _) = tried;
        let Answer::Accepted { text, words: length } = answer else { return None };
        base[length..].fill(0);
        let text = own_text(encoding.family, &text).to_owned();
        let tokens = split_operands(&text).into_iter().map(String::from).collect();
        Some(Subject { encoding, number, variant, base, length, text, tokens })
    });
    let mut subjects: Vec<Subject> = accepted.collect();
    subjects.dedup_by_key(|subject| (subject.encoding.family, subject.number, subject.variant));
    Ok(subjects)
}

/// Instructions to ask about, each a subject's words with something changed.
pub type Questions<'a> = (&'a Subject, WaveSize, Vec<Words>);

/// LLVM's text for each question. `None` where it is rejected, or is not of its subject's form.
pub fn ask(target: Target, questions: &[Questions]) -> Result<Vec<Vec<Option<String>>>> {
    let is_in_form = |subject: &Subject, words| subject.encoding.variant(words) == subject.variant;
    let answers_in = |wave_size| -> Result<_> {
        let asked = questions.iter().filter(|questions| questions.1 == wave_size);
        let probes = asked.flat_map(|(subject, _, all)| {
            all.iter()
                .filter(move |words| is_in_form(subject, words))
                .map(|words| subject.trim(words))
        });
        Ok(disassemble(target, wave_size, &probes.collect::<Vec<_>>())?.into_iter())
    };
    let mut answers = [answers_in(WaveSize::Wave32)?, answers_in(WaveSize::Wave64)?];
    let mut reply = |subject: &Subject, wave_size: WaveSize, words| {
        let Answer::Accepted { text, .. } =
            is_in_form(subject, words).then(|| answers[wave_size as usize].next())??
        else {
            return None;
        };
        let text = own_text(subject.encoding.family, &text);
        (text.split(' ').next()? == subject.tokens[0]).then(|| text.to_owned())
    };
    let replies = questions.iter().map(|(subject, wave_size, all)| {
        all.iter().map(|words| reply(subject, *wave_size, words)).collect()
    });
    Ok(replies.collect())
}
