//! Sampled waves, cut into the pieces between their branches.

use foldhash::HashMap;

use super::sample::{Case, Records, is_skipped};
use crate::WaveSize;
use crate::code::{FunctionId, Line};
use crate::isa::Class;
use crate::sequence::emissions::{Role, SetId, steers};
use crate::sequence::steps::{Code, Position};
use crate::sequence::walk::{Leg, Note, Reading, Stop, Walker};
use crate::sqtt::kinds::pseudo;
use crate::trace::{RepairKind, Token};

/// The instructions of all segments together. Every hypothesis is tried on those that it touches.
const MAX_INSTRUCTIONS: usize = 1 << 14;
/// The most token sequences that are kept for one site.
const MAX_VARIANTS: usize = 12;
/// A site that ran a thousand times is not a thousand witnesses, so its weight stops here.
const MAX_SITE_WEIGHT: f64 = 24.0;

/// The instructions of the sample that have one name and the same rules.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Opcode {
    /// `None` for a word that the disassembler does not know, which no rule can name.
    pub name: Option<&'static str>,
    pub class: Class,
    pub first: SetId,
    pub second: Option<SetId>,
}

/// A token of a segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Symbol {
    /// Index into [`Data::kinds`].
    pub kind: u8,
    /// See [`WaveTokens::repeats`](crate::sequence::tokens::WaveTokens::repeats).
    pub repeats: bool,
    /// See [`WaveTokens::is_second_half`](crate::sequence::tokens::WaveTokens::is_second_half).
    pub is_second_half: bool,
}

/// A sequence of instructions from a branch up to the next, in waves of one size.
pub(super) struct Site {
    pub function: Option<FunctionId>,
    /// Indices into [`Data::opcodes`].
    pub opcodes: Vec<u16>,
    /// Each of those once, with its count.
    pub counts: Vec<(u16, u32)>,
    pub wave_size: WaveSize,
    /// Every sampled wave gave the same tokens here.
    pub is_steady: bool,
}

/// The tokens that some waves gave at one site.
pub(super) struct Segment {
    /// Index into [`Data::sites`].
    pub site: usize,
    pub tokens: Vec<Symbol>,
    pub weight: f64,
}

/// What the hypotheses have to explain.
pub(super) struct Data<'a> {
    pub code: &'a Code<'a>,
    pub opcodes: Vec<Opcode>,
    /// The kinds of token that occur.
    pub kinds: Vec<u8>,
    pub sites: Vec<Site>,
    pub segments: Vec<Segment>,
}

/// One run of a wave through a site.
#[derive(Default)]
struct Piece {
    steps: Vec<(Line, SetId)>,
    tokens: Vec<(u8, bool)>,
}

/// All the runs through one site.
#[derive(Default)]
struct Runs {
    count: u32,
    /// Each sequence of tokens, with the summed weight of its waves.
    variants: Vec<(Vec<(u8, bool)>, f64)>,
}

type SiteKey = (Vec<(Line, SetId)>, WaveSize);

impl<'a> Data<'a> {
    /// `code` must watch all instructions.
    pub fn new(cases: &[Case], code: &'a Code<'a>) -> Self {
        let (mut sites, mut indices) = (Vec::<(SiteKey, Runs)>::new(), HashMap::default());
        let mut walker = Walker::new(code);
        for case in cases {
            for Piece { steps, tokens } in pieces(case, &mut walker) {
                let index =
                    *indices.entry((steps, case.wave_size)).or_insert_with_key(|key: &SiteKey| {
                        sites.push((key.clone(), Runs::default()));
                        sites.len() - 1
                    });
                let Runs { count, variants } = &mut sites[index].1;
                *count += 1;
                match variants.iter().position(|variant| variant.0 == tokens) {
                    Some(known) => variants[known].1 += case.weight,
                    None => variants.push((tokens, case.weight)),
                }
            }
        }
        let mut data = Self {
            code,
            opcodes: Vec::new(),
            kinds: Vec::new(),
            sites: Vec::new(),
            segments: Vec::new(),
        };
        // Fewer variants of each site are better than fewer sites, and fewer sites are the last resort.
        let size = |most: usize| -> usize {
            sites.iter().map(|(key, runs)| key.0.len() * runs.variants.len().min(most)).sum()
        };
        let variants =
            (3..=MAX_VARIANTS).rfind(|&most| size(most) <= MAX_INSTRUCTIONS).unwrap_or(2);
        let step = size(variants).div_ceil(4 * MAX_INSTRUCTIONS).max(1);
        sites.into_iter().step_by(step).for_each(|(key, runs)| data.add(key, runs, variants));
        data
    }

    fn add(&mut self, (steps, wave_size): SiteKey, Runs { count, variants }: Runs, most: usize) {
        let opcodes: Vec<_> = steps.iter().map(|&(line, set)| self.opcode(line, set)).collect();
        let mut sorted = opcodes.clone();
        sorted.sort_unstable();
        let counts = sorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u32)).collect();
        let function =
            steps.first().and_then(|step| self.code.program.resolve(step.0)).map(|it| it.0);
        self.sites.push(Site {
            function,
            opcodes,
            counts,
            wave_size,
            is_steady: variants.len() == 1,
        });
        let weight = f64::from(count).min(MAX_SITE_WEIGHT);
        for (tokens, share) in thin_out(variants, most) {
            let tokens = self.symbols(&tokens);
            self.segments.push(Segment {
                site: self.sites.len() - 1,
                tokens,
                weight: weight * share,
            });
        }
    }

    fn opcode(&mut self, line: Line, first: SetId) -> u16 {
        let (code, class) = (self.code, self.code.emissions.set(first).class);
        // The second record of a gfx9 barrier has another class, and no name of its own.
        let instruction = code.instruction(line).filter(|it| it.class() == class);
        let name = instruction.and_then(|it| it.mnemonic());
        let second = instruction.and_then(|it| code.emissions.second_of(it));
        index_in(&mut self.opcodes, Opcode { name, class, first, second }) as u16
    }

    fn symbols(&mut self, tokens: &[(u8, bool)]) -> Vec<Symbol> {
        let mut last = None;
        let symbol = |&(kind, is_flagged): &(u8, bool)| {
            let before = last.replace((kind, is_flagged));
            let repeats = kind != pseudo::IMMEDIATE && before.is_some_and(|it| it.0 == kind);
            let is_second_half = repeats && is_flagged && before == Some((kind, false));
            Symbol { kind: index_in(&mut self.kinds, kind) as u8, repeats, is_second_half }
        };
        tokens.iter().map(symbol).collect()
    }

    pub fn token(&self, kind: u8) -> Token {
        self.code.kinds.tokens[usize::from(kind)]
    }

    pub fn is_skipped(&self, kind: u8) -> bool {
        is_skipped(kind, self.code.kinds)
    }
}

fn index_in<T: PartialEq>(list: &mut Vec<T>, item: T) -> usize {
    list.iter().position(|other| *other == item).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    })
}

/// At most `most` variants, each with its share of the weight. The heaviest keeps its own, and the
/// others that are kept stand for those that are not.
fn thin_out<T>(mut variants: Vec<(T, f64)>, most: usize) -> Vec<(T, f64)> {
    variants.sort_by(|a, b| b.1.total_cmp(&a.1));
    let sum = |variants: &[(T, f64)]| variants.iter().map(|it| it.1).sum::<f64>();
    let (all, others) = (sum(&variants), sum(&variants[1..]));
    let (step, mut index) = ((variants.len() - 1).div_ceil(most - 1).max(1), 0);
    variants.retain(|_| {
        index += 1;
        index == 1 || (index - 2) % step == 0
    });
    let scale = others / sum(&variants[1..]);
    variants[1..].iter_mut().for_each(|it| it.1 *= scale);
    variants.into_iter().map(|(tokens, weight)| (tokens, weight / all)).collect()
}

/// None if neither a repair nor the branch tokens find the wave's path, as with the wrong code.
fn pieces(case: &Case, walker: &mut Walker) -> Vec<Piece> {
    let (code, records) = (walker.code, case.records(walker.code.kinds));
    let tokens = case.wave_tokens(&records);
    let repaired = walker.repair(&case.start, tokens).filter(|fit| !fit.misses_main);
    let Some(fit) = repaired.or_else(|| walker.follow_by(&case.start, tokens, by_branches).ok())
    else {
        return Vec::new();
    };
    let (mut pieces, mut piece) = (Vec::new(), Piece::default());
    for note in &walker.alignment_of(&fit).notes {
        let set = code.emissions.set(note.set);
        let is_surplus = note.reading == Reading::Repaired(RepairKind::Surplus);
        let steered = note.reading == Reading::Took && set.role == Role::First && steers(set.class);
        if steered {
            pieces.push(std::mem::take(&mut piece));
        }
        // A branch opens the next piece, since a second token would follow it. A jump ends its leg.
        if steered && set.class != Class::Branch {
            continue;
        }
        if set.role == Role::First && !is_surplus {
            piece.steps.push((note.line, note.set));
        }
        if note.reading.takes_record() {
            piece.tokens.extend(with_skipped(case, &records, note.record));
        }
    }
    pieces.extend(tokens.ends.then_some(piece));
    pieces.retain(|piece| !piece.steps.is_empty());
    pieces
}

/// A record's token, and those after it that made no record.
fn with_skipped<'a>(case: &'a Case, records: &Records, record: usize) -> &'a [(u8, bool)] {
    let first = if record == 0 { 0 } else { records.origins[record] };
    &case.tokens[first..records.origins.get(record + 1).copied().unwrap_or(case.tokens.len())]
}

/// Follows a leg by the tokens of its branches alone. All its other instructions are noted as
/// missing, and all its other tokens as surplus.
fn by_branches<'a>(walker: &mut Walker<'a>, Leg { from, first, tokens }: Leg) -> Result<(), Stop> {
    let (code, lost) = (walker.code, walker.stop(first, None));
    let note = |at: Position, record, reading| Note {
        record,
        line: at.step().line,
        set: at.step().set,
        reading,
        is_guess: false,
    };
    let run_on = |walker: &mut Walker, mut at: Position<'a>, record| loop {
        let set = code.emissions.set(at.step().set);
        if at.step().line.is_none() || set.role == Role::First && steers(set.class) {
            break Some(at);
        } else if set.role == Role::First {
            walker.take(note(at, record, Reading::Repaired(RepairKind::Missing)), &tokens);
        }
        at = code.successors(at, None).next()?;
    };
    let mut at = code.enter(from).ok_or(lost)?;
    for (record, &kind) in tokens.kinds.iter().enumerate().skip(first) {
        match code.kinds.tokens[usize::from(kind)] {
            Token::ContextSwitch => walker.alignment.lines[record] = Line::NONE,
            Token::BranchTaken | Token::BranchNotTaken | Token::Jump | Token::End => {
                at = run_on(walker, at, record).ok_or(lost)?;
                let chosen = code.moves(at, &tokens, record).into_iter().find(|it| it.takes);
                walker.take(note(at, record, Reading::Took), &tokens);
                let Some(to) = chosen.ok_or(lost)?.to else { return Ok(()) };
                at = to;
            }
            _ => walker.take(note(at, record, Reading::Repaired(RepairKind::Surplus)), &tokens),
        }
    }
    let is_end = |at: Position| code.emissions.set(at.step().set).class == Class::End;
    let fits = !tokens.ends || run_on(walker, at, tokens.kinds.len()).is_some_and(is_end);
    if fits { Ok(()) } else { Err(lost) }
}
