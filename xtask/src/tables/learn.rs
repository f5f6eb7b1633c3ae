//! Works out each form's operands in three rounds of questions.
//!
//! The first finds the token that each register field prints as. The second asks a few questions of
//! each field. Fields that answer those alike are alike, so the third surveys only one of each sort.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Result, bail};
use rgp_decoder::isa::internals::{Field, Kind, Operand, Role, VGPR};
use rgp_decoder::testing::assembler::split_operands;
use rgp_decoder::{Target, WaveSize};

use super::fit::{self, Depth, register_in};
use super::sheet::{Candidate, Section, Shape};
use super::subject::{Subject, ask};

/// A field that a subject may have.
struct Slot {
    subject: usize,
    candidate: Candidate,
    /// The tokens of the subject's text that it prints. Empty for a modifier that does not show there.
    tokens: Range<usize>,
}

/// The operands of each subject, in the order that they print.
pub fn operands(
    target: Target,
    sheet: &[Section],
    subjects: &[Subject],
) -> Result<Vec<Vec<Operand>>> {
    let (registers, modifiers): (Vec<Slot>, Vec<Slot>) = (subjects.iter().enumerate())
        .flat_map(|(index, subject)| {
            let sections = sheet.iter().filter(|section| {
                section.is_for(subject.encoding.family) && section.applies_to(&subject.text)
            });
            let candidates = sections.flat_map(|section| section.candidates.iter().cloned());
            candidates.map(move |candidate| Slot { subject: index, candidate, tokens: 0..0 })
        })
        .partition(|slot| slot.is_register());
    let mut slots = locate(target, subjects, registers)?;
    // Modifiers also change registers' tokens, as `op_sel` does. The registers account for that.
    let mut hidden = vec![0u32; subjects.len()];
    let mut taken = vec![0u128; subjects.len()];
    for slot in &slots {
        slot.tokens.clone().for_each(|token| hidden[slot.subject] |= 1 << token);
        taken[slot.subject] |= slot.candidate.field.mask();
    }
    slots.extend(
        modifiers.into_iter().filter(|slot| taken[slot.subject] & slot.candidate.field.mask() == 0),
    );

    let questions = |slot: &Slot, depth| {
        let subject = &subjects[slot.subject];
        // A sparse matrix's `index_key` has more values in wave64.
        let is_wider = subject.text.starts_with("v_swmmac") && !slot.is_register();
        let wave_size = if is_wider { WaveSize::Wave64 } else { WaveSize::Wave32 };
        (subject, wave_size, fit::questions(target.generation(), subject, &slot.candidate, depth))
    };
    let few: Vec<_> = slots.iter().map(|slot| questions(slot, Depth::Few)).collect();
    let mut sorts = HashMap::new();
    let (mut examples, mut sorted) = (Vec::new(), Vec::new());
    for (mut slot, replies) in slots.into_iter().zip(ask(target, &few)?) {
        let subject = &subjects[slot.subject];
        if !slot.is_register() && !slot.find_tokens(subject, hidden[slot.subject], &replies) {
            continue;
        }
        let texts = slot.own_texts(subject, &replies);
        let base = slot.candidate.field.get(&subject.base);
        let sort = *sorts.entry((slot.candidate.clone(), base, texts)).or_insert_with(|| {
            examples.push(sorted.len());
            examples.len() - 1
        });
        sorted.push((slot, sort));
    }

    let surveys: Vec<_> =
        examples.iter().map(|&index| questions(&sorted[index].0, Depth::All)).collect();
    let replies = ask(target, &surveys)?;
    let fitted: Vec<Vec<Operand>> = (examples.iter().zip(&surveys).zip(&replies))
        .map(|((&index, (subject, _, words)), replies)| {
            let slot = &sorted[index].0;
            let probes: Vec<_> =
                words.iter().copied().zip(slot.own_texts(subject, replies)).collect();
            fit::operands(target.generation(), subject, &slot.candidate, &probes)
        })
        .collect();

    let mut found: Vec<Vec<(&Slot, &[Operand])>> = vec![Vec::new(); subjects.len()];
    for (slot, sort) in sorted.iter().filter(|(_, sort)| !fitted[*sort].is_empty()) {
        let mask = slot.candidate.field.mask() | slot.high_bits();
        if slot.is_register() || taken[slot.subject] & mask == 0 {
            taken[slot.subject] |= mask;
            found[slot.subject].push((slot, &fitted[*sort]));
        }
    }
    if let Some((slot, _)) =
        sorted.iter().find(|(slot, sort)| slot.is_register() && fitted[*sort].is_empty())
    {
        bail!(
            "{}: no operand explains {} in `{}`",
            target.name(),
            slot.candidate.field,
            subjects[slot.subject].text
        );
    }
    let bases: Vec<_> =
        subjects.iter().map(|subject| (subject, WaveSize::Wave64, vec![subject.base])).collect();
    let in_wave64 = ask(target, &bases)?;
    let forms = subjects.iter().zip(found).zip(in_wave64);
    Ok(forms.map(|((subject, found), wide)| arrange(subject, &found, wide[0].as_deref())).collect())
}

/// Keeps the register fields that print as register 4 when they hold that.
fn locate(target: Target, subjects: &[Subject], slots: Vec<Slot>) -> Result<Vec<Slot>> {
    let question = |slot: &Slot| {
        let subject = &subjects[slot.subject];
        (subject, WaveSize::Wave32, vec![fit::with(subject.base, slot.candidate.field, VGPR + 4)])
    };
    let questions: Vec<_> = slots.iter().map(question).collect();
    let replies = ask(target, &questions)?;
    let mut located: Vec<Slot> = Vec::new();
    for ((mut slot, (subject, _, words)), replies) in slots.into_iter().zip(questions).zip(replies)
    {
        let tokens = split_operands(replies[0].as_deref().unwrap_or_default());
        let changed = tokens.iter().zip(&subject.tokens).position(|(new, old)| new != old);
        let Some((index, (file, 4, _))) = changed.and_then(|i| Some((i, register_in(tokens[i])?)))
        else {
            continue;
        };
        let mut earlier = located.iter().rev().take_while(|other| other.subject == slot.subject);
        if earlier.any(|other| other.tokens.contains(&index)) {
            continue;
        }
        if file != 's' && slot.candidate.field.get(&words[0]) < VGPR {
            slot.candidate.field = slot.candidate.field.flipped(VGPR as u16);
        }
        // A few operands that take only VGPRs ignore the bit that says so.
        let field = slot.candidate.field;
        if field.width() == 9
            && field.get(&subject.base) == 0
            && subject.tokens[index].starts_with("v0")
        {
            slot.candidate.field =
                Field::new(field.mask().trailing_zeros() as u8, 8).flipped(VGPR as u16);
        }
        slot.tokens = index..index + 1 + usize::from(slot.candidate.shape == Shape::Image);
        located.push(slot);
    }
    Ok(located)
}

impl Slot {
    fn is_register(&self) -> bool {
        matches!(self.candidate.shape, Shape::Register(_) | Shape::Image)
    }

    fn high_bits(&self) -> u128 {
        let high = self.candidate.flags.first().filter(|_| !self.is_register());
        high.map_or(0, |field| field.mask())
    }

    /// Finds the run of tokens that a modifier's values change, and says whether there is one.
    fn find_tokens(&mut self, subject: &Subject, hidden: u32, replies: &[Option<String>]) -> bool {
        let old = &subject.tokens;
        let (mut start, mut kept_at_end, mut has_changed) = (old.len(), old.len(), false);
        let mut shortest = old.len();
        for reply in replies.iter().flatten() {
            let new = split_operands(reply);
            let is_same = |at: usize, other: usize| hidden >> at & 1 == 1 || old[at] == new[other];
            let common = old.len().min(new.len());
            let before = (0..common).take_while(|&at| is_same(at, at)).count();
            let after = (1..=common).take_while(|back| is_same(old.len() - back, new.len() - back));
            if before < old.len().max(new.len()) {
                (start, kept_at_end) = (start.min(before), kept_at_end.min(after.count()));
                (shortest, has_changed) = (shortest.min(common), true);
            }
        }
        self.tokens = start..old.len() - kept_at_end.min(shortest - start);
        has_changed
    }

    /// What the field prints in each reply.
    fn own_texts(&self, subject: &Subject, replies: &[Option<String>]) -> Vec<Option<String>> {
        let own = |reply: &Option<String>| {
            let tokens = split_operands(reply.as_deref()?);
            let end = match self.is_register() {
                true => self.tokens.end,
                false => (tokens.len() + self.tokens.end).checked_sub(subject.tokens.len())?,
            };
            let text = tokens.get(self.tokens.start..end)?.join(" ");
            // Some of LLVM's remarks start with a space of their own.
            let is_spaced = text.starts_with("/*") && reply.as_ref()?.contains("  /*");
            Some(if is_spaced { format!(" {text}") } else { text })
        };
        replies.iter().map(own).collect()
    }
}

/// Puts the operands in order, with a constant one for each token that no field changes.
fn arrange(subject: &Subject, found: &[(&Slot, &[Operand])], wave64: Option<&str>) -> Vec<Operand> {
    let wave64 = split_operands(wave64.unwrap_or_default());
    let mut operands: Vec<Operand> = Vec::new();
    for token in 1..=subject.tokens.len() {
        let starting = || found.iter().filter(|(slot, _)| slot.tokens.start == token);
        let absent = starting().filter(|(slot, _)| slot.tokens.is_empty());
        operands.extend(absent.flat_map(|(_, fitted)| fitted.iter().cloned()));
        let Some(text) = subject.tokens.get(token) else { break };
        let mut operand = match found.iter().find(|(slot, _)| slot.tokens.contains(&token)) {
            Some((slot, fitted)) => match fitted.get(token - slot.tokens.start) {
                Some(operand) => operand.clone(),
                None => continue,
            },
            None => {
                let is_early = operands.iter().all(|operand| operand.role == Role::Destination);
                fit::constant(
                    subject,
                    text,
                    if is_early { Role::Destination } else { Role::Source },
                )
            }
        };
        operand.comma = subject.comma_before(token);
        let wide = wave64.get(token).filter(|wide| operand.kind == Kind::Code && *wide != text);
        if let Some(wide) = wide {
            operand.count[1] = register_in(wide).map_or(operand.count[0], |(.., count)| count);
            operand.class[1] = fit::class_in(wide).unwrap_or(operand.class[0]);
        }
        operands.push(operand);
    }
    operands
}
