//! Every form of every opcode with random operands, and every form that the tables lack, against
//! `llvm-objdump-22`.

use std::collections::BTreeMap;

use fastrand::Rng;
use rgp_decoder::isa::internals::{
    Encoding, Family, Form, Kind, LITERAL, Operand, Table, Words, encodings,
};
use rgp_decoder::isa::{self, Instruction};
use rgp_decoder::testing::assembler::forms;
use rgp_decoder::testing::llvm::{self, Answer};
use rgp_decoder::{Generation, Target, WaveSize};

use crate::common::target;

/// Literals that print in some special way.
const LITERALS: [u32; 9] =
    [0, 64, 65, 0xffff_fff0, 0xfff0, 0x3c00, 0x3f80, 0x3f80_0000, 0x3ff0_0000];

/// Random values in the form's fields. A quarter also get one bit flipped within the family, which finds
/// fields and opcodes that the tables lack, and are marked true.
fn random_words(
    random: &mut Rng,
    encoding: &Encoding,
    form: &Form,
    mut words: Words,
) -> (Words, bool) {
    words[usize::from(form.words)..].fill_with(|| random.u32(..));
    for operand in &form.operands {
        for (_, flag) in (*operand).clone().flags() {
            flag.set(&mut words, random.u32(..));
        }
        let value = match operand.kind {
            // Reserved values are left to the flipped bit, because many of them crash LLVM.
            Kind::Choice => std::iter::repeat_with(|| random.usize(..operand.texts.len()))
                .find(|&value| operand.texts[value] != "?")
                .unwrap() as u32,
            _ => random.u32(..),
        };
        operand.field.set(&mut words, value);
        if operand.kind == Kind::ImageAddress {
            words[2..].fill_with(|| random.u32(..));
            words[1] ^= random.u32(..256);
        }
    }
    if encoding.family == Family::VopdX {
        words[0] = words[0] & !(31 << 17) | random.u32(..19) << 17;
        words[1] |= random.u32(..1 << 24);
    }
    let is_literal =
        |operand: &&Operand| operand.kind == Kind::Code && operand.field.get(&words) == LITERAL;
    if form.operands.iter().any(is_literal) && form.words < 5 && random.u8(..4) == 0 {
        words[usize::from(form.words)] = random.choice(LITERALS).unwrap();
    }
    let is_flipped = random.u8(..4) == 0;
    if is_flipped {
        let (word, bit) = (random.usize(..usize::from(form.words)), 1 << random.u32(..32));
        words[word] ^= if word == 0 { bit & !encoding.mask } else { bit };
    }
    (words, is_flipped)
}

/// With an unused bit set in its second word, LLVM reads `v_nop` as one word. And where it refuses an
/// operand of a `v_mfma_scale_*`, it reads the first half as an instruction by itself.
fn is_misread(ours: &Instruction, is_flipped: bool, theirs: &str) -> bool {
    is_flipped && theirs == "v_nop" && ours.size() == 8
        || theirs.starts_with("v_mfma_ld_scale_b32") && ours.size() == 16
}

#[derive(Default)]
struct Tally {
    accepted: usize,
    misread: usize,
    wrong_lengths: Vec<String>,
    /// By mnemonic: how many, and the first.
    wrong_texts: BTreeMap<String, (usize, String)>,
}

impl Tally {
    fn add(&mut self, ours: &Instruction, is_flipped: bool, answer: Answer) {
        let Answer::Accepted { text, words } = answer else { return };
        if words != ours.words().len() && is_misread(ours, is_flipped, &text) {
            self.misread += 1;
            return;
        }
        self.accepted += 1;
        let both = || format!("ours {ours:?}\nLLVM {text} ({words} words)");
        if words != ours.words().len() {
            self.wrong_lengths.push(both());
        } else if text != ours.to_string() {
            let mnemonic = text.split(' ').next().unwrap().to_owned();
            self.wrong_texts.entry(mnemonic).or_insert_with(|| (0, both())).0 += 1;
        }
    }
}

/// Prints what differs, and says whether the promise holds.
fn sweep(target: Target, wave_size: WaveSize, count: usize) -> bool {
    let mut random =
        Rng::with_seed(u64::from(target.machine()) << 8 | u64::from(wave_size.lanes()));
    let forms: Vec<_> = forms(target).collect();
    let (instructions, flipped): (Vec<Instruction>, Vec<bool>) = (forms.iter().cycle().take(count))
        .map(|&(encoding, _, form, words)| random_words(&mut random, encoding, form, words))
        .map(|(words, flipped)| {
            (isa::decode(target, wave_size, &words.map(u32::to_le_bytes).concat()), flipped)
        })
        .collect();
    let words: Vec<&[u32]> = instructions.iter().map(Instruction::words).collect();
    let answers = llvm::disassemble(target, wave_size, &words).unwrap();
    let mut tally = Tally::default();
    for ((ours, is_flipped), answer) in instructions.iter().zip(flipped).zip(answers) {
        tally.add(ours, is_flipped, answer);
    }

    let Tally { accepted, misread, wrong_lengths, wrong_texts } = tally;
    let wrong: usize = wrong_texts.values().map(|(count, _)| count).sum();
    wrong_texts.values().for_each(|(count, first)| println!("{count} like\n{first}"));
    wrong_lengths.iter().for_each(|both| println!("another length\n{both}"));
    let share = 100.0 * (accepted - wrong) as f64 / accepted as f64;
    println!(
        "{} wave{}: LLVM accepts {accepted} and misreads {misread} of {count}; {} lengths and {wrong} texts differ ({share:.3}% agree)",
        target.name(),
        wave_size.lanes(),
        wrong_lengths.len(),
    );
    wrong_lengths.is_empty() && accepted > count / 2 && share >= 99.9
}

/// Tries with each variant of an opcode number for which the tables have no form.
const TRIES_PER_ABSENT_FORM: usize = 12;

/// [`sweep`] starts from the forms that the tables have, so it cannot find a form that they lack.
/// This starts from all the others, first with no operand bit set and then with a few.
fn lacks_no_form(target: Target) -> bool {
    let (table, mut random) = (Table::of(target), Rng::with_seed(target.machine().into()));
    let mut unknown = Vec::new();
    for encoding in encodings(target.generation()).iter().filter(|it| it.family != Family::VopdY) {
        for number in 0..1 << encoding.opcode.width() {
            let opcode = table.opcode(encoding.family, number);
            for (variant, blank) in encoding.variants(number).into_iter().enumerate() {
                if opcode.is_some_and(|opcode| opcode.form(variant).is_some()) {
                    continue;
                }
                for bits in 0..TRIES_PER_ABSENT_FORM {
                    let mut words = blank;
                    for _ in 0..bits {
                        words[random.usize(..encoding.length(&blank))] |= 1 << random.u32(..32);
                    }
                    let is_same_form = encoding.matches(&words)
                        && encoding.opcode.get(&words) == number
                        && encoding.variant(&words) == variant;
                    let bytes = words.map(u32::to_le_bytes).concat();
                    let ours = isa::decode(target, WaveSize::Wave64, &bytes);
                    unknown.extend((is_same_form && ours.is_raw()).then_some(ours));
                }
            }
        }
    }
    let words: Vec<_> = unknown.iter().map(Instruction::words).collect();
    let answers = llvm::disassemble(target, WaveSize::Wave64, &words).unwrap();
    let mut lacking = BTreeMap::new();
    for (ours, answer) in unknown.iter().zip(answers) {
        if let Answer::Accepted { text, words } = answer
            && words == ours.words().len()
        {
            let mnemonic = text.split(' ').next().unwrap().to_owned();
            lacking.entry(mnemonic).or_insert_with(|| format!("ours {ours:?}\nLLVM {text}"));
        }
    }
    lacking.values().for_each(|both| println!("a form that the tables lack\n{both}"));
    println!(
        "{}: LLVM names {} opcodes in {} unknown words",
        target.name(),
        lacking.len(),
        words.len()
    );
    lacking.is_empty()
}

/// `count` instructions for each chip in each of its wave sizes.
fn sweep_chips(chips: &[&str], count: usize) {
    let mut holds = true;
    for chip in chips.iter().map(|chip| target(chip)) {
        holds &= chip.generation() == Generation::Gfx9 || sweep(chip, WaveSize::Wave32, count);
        holds &= sweep(chip, WaveSize::Wave64, count);
        holds &= lacks_no_form(chip);
    }
    assert!(holds, "too many instructions differ from LLVM's");
}

#[test]
#[ignore = "needs LLVM 22"]
fn vega() {
    sweep_chips(&["gfx900", "gfx906"], 80_000);
}

#[test]
#[ignore = "needs LLVM 22"]
fn cdna() {
    sweep_chips(&["gfx908", "gfx90a", "gfx942", "gfx950"], 50_000);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx10_1() {
    sweep_chips(&["gfx1010", "gfx1013"], 40_000);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx10_3() {
    sweep_chips(&["gfx1030"], 80_000);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx11_0() {
    sweep_chips(&["gfx1100"], 80_000);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx11_5() {
    sweep_chips(&["gfx1151"], 80_000);
}

#[test]
#[ignore = "needs LLVM 22"]
fn gfx12() {
    sweep_chips(&["gfx1201"], 80_000);
}
