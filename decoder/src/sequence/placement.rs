//! What a fit means for a wave, worked out once for all the waves that take the same path.

use super::edit::Edits;
use super::emissions::{Role, SetId};
use super::path::Fit;
use super::repair::weight;
use super::rules::RuleMask;
use super::steps::Code;
use super::tokens::WaveTokens;
use super::walk::{Alignment, Note, Reading, Stop};
use crate::code::Line;
use crate::isa::Class;
use crate::sqtt::kinds::pseudo;
use crate::trace::{Cause, LinesId, Mismatch, Observation, Repair};

/// How many instructions of one set took one kind of token, or none.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    pub set: SetId,
    pub kind: Option<u8>,
    pub count: u32,
}

/// All indices of records are those after `edits`.
pub(super) struct Placement {
    pub fit: Fit,
    pub is_repaired: bool,
    /// `None` until the first wave has stored them.
    pub lines: Option<LinesId>,
    pub edits: Edits,
    /// Records that have no line, those of context switches included.
    pub without_line: u32,
    /// Where the wave leaves the recorded code.
    pub gap: Option<Box<Mismatch>>,
    pub repairs: Box<[Repair]>,
    pub repair_weight: u32,
    pub ambiguous: Box<[u32]>,
    /// Those that the evidence counts.
    pub pairings: Box<[Pairing]>,
    /// The learned rules about instructions on the path, and those without which it would not fit.
    pub passed_rules: RuleMask,
    pub needed_rules: RuleMask,
}

impl Placement {
    pub fn new(
        (fit, is_repaired): (Fit, bool),
        alignment: &Alignment,
        tokens: WaveTokens,
        code: &Code,
    ) -> Self {
        let (kinds, notes) = (tokens.kinds, &alignment.notes);
        let lines = &alignment.lines[..kinds.len()];
        let edits = Edits::of(alignment, code, kinds, tokens.ends);
        let repair = |note: &Note| match note.reading {
            Reading::Repaired(kind) => {
                Some(Repair { kind, record: edits.moved(note.record), line: note.line })
            }
            _ => None,
        };
        let gap = fit.gap.map(|record| {
            let arrived = code.kinds.token_kind(kinds[record]);
            Box::new(Mismatch {
                record: edits.moved(record),
                last_good: record.checked_sub(1).map(|last| lines[last]).filter(|it| !it.is_none()),
                line: None,
                expected: "recorded code".to_owned(),
                arrived: arrived.to_string(),
                expected_tokens: Vec::new(),
                arrived_token: arrived,
                offset: None,
                missing_shader: None,
            })
        });
        let mut ambiguous: Vec<_> =
            alignment.ambiguous.iter().map(|&record| edits.moved(record as usize)).collect();
        ambiguous.dedup();
        Self {
            fit,
            is_repaired,
            lines: None,
            without_line: lines.iter().filter(|line| line.is_none()).count() as u32,
            gap,
            repairs: notes.iter().filter_map(repair).collect(),
            repair_weight: alignment.repair_weight(),
            ambiguous: ambiguous.into(),
            pairings: pairings(notes, kinds, code),
            passed_rules: notes.iter().fold(0, |all, it| all | code.emissions.set(it.set).learned),
            needed_rules: notes.iter().fold(0, |all, note| all | note.needed_rule(kinds, code)),
            edits,
        }
    }

    /// As [`PathCache::insert`](super::cache::PathCache::insert) counts it.
    pub fn size(&self) -> usize {
        self.pairings.len() + (self.edits.len() + self.repairs.len() + self.ambiguous.len()) / 8
    }
}

impl Alignment {
    pub fn repair_weight(&self) -> u32 {
        self.notes.iter().map(|note| weight(note.reading)).sum()
    }
}

fn pairings(notes: &[Note], kinds: &[u8], code: &Code) -> Box<[Pairing]> {
    let mut pairings = Vec::<Pairing>::new();
    for note in notes {
        let set = code.emissions.set(note.set);
        let kind = match note.reading {
            _ if set.class == Class::BarrierWait || set.role != Role::First => continue,
            Reading::Repaired(_) => continue,
            Reading::Took => Some(kinds[note.record]),
            Reading::Silent => None,
        };
        match pairings.iter_mut().find(|it| (it.set, it.kind) == (note.set, kind)) {
            Some(pairing) => pairing.count += 1,
            None => pairings.push(Pairing { set: note.set, kind, count: 1 }),
        }
    }
    pairings.into()
}

/// Why a wave failed, where, and what the evidence counts for that.
pub(super) fn failure(
    stop: Stop,
    has_unknown_tokens: bool,
    kinds: &[u8],
    code: &Code,
) -> (Cause, Mismatch, Observation) {
    let step = stop.step.filter(|step| !step.line.is_none());
    let here = step.and_then(|step| code.instruction(step.line));
    let before = stop.last_good.and_then(|line: Line| code.instruction(line));
    let cause = match () {
        () if stop.out_of_steps => Cause::SearchLimit,
        () if has_unknown_tokens => Cause::UnknownToken,
        () if here.into_iter().chain(before).any(|it| it.is_raw()) => Cause::UnknownEncoding,
        () => Cause::Mismatch,
    };
    let set = step.map(|step| code.emissions.set(step.set));
    let arrived = code.kinds.token_kind(kinds.get(stop.record).copied().unwrap_or(pseudo::END));
    let mismatch = Mismatch {
        record: stop.record as u32,
        last_good: stop.last_good,
        line: step.map(|step| step.line),
        expected: match set {
            Some(set) => set.in_words(),
            None if stop.out_of_steps => "a shader within the search's limit".to_owned(),
            None => "nothing, since no instruction is there".to_owned(),
        },
        arrived: arrived.to_string(),
        expected_tokens: set.map(|set| set.emissions.clone()).unwrap_or_default(),
        arrived_token: arrived,
        offset: None,
        missing_shader: None,
    };
    let opcode = here.map_or("no instruction", |it| it.mnemonic().unwrap_or("an unknown opcode"));
    (cause, mismatch, Observation::FirstMismatch { opcode, arrived })
}
