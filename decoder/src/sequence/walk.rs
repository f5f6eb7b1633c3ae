//! Walks code and records side by side, one instruction a record. It never skips either to force
//! a fit: it has a choice only where a rule allows several readings, and tries those in turn.

use super::emissions::{Match, Role, SetId, Silence};
use super::moves::{Move, applies};
use super::rules::RuleMask;
use super::steps::{Code, Position, Step};
use super::tokens::WaveTokens;
use crate::code::Line;
use crate::isa::Class;
use crate::sqtt::draws::CodeOffset;
use crate::sqtt::kinds::pseudo;
use crate::trace::RepairKind;

/// Steps that one leg may take beyond [`STEPS_PER_RECORD`] for each record.
const SPARE_STEPS: u64 = 1 << 14;
const STEPS_PER_RECORD: u64 = 32;

/// The records of a wave from its start or a jump, up to its end or the next jump.
#[derive(Clone, Copy)]
pub(super) struct Leg<'a> {
    pub from: CodeOffset,
    /// The index of its first record.
    pub first: usize,
    /// The wave's, up to the end of the leg. With `ends`, `s_endpgm` must follow them.
    pub tokens: WaveTokens<'a>,
}

/// Where the code could not have emitted the record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stop {
    pub record: usize,
    pub last_good: Option<Line>,
    /// `None` where no instruction starts.
    pub step: Option<Step>,
    pub out_of_steps: bool,
}

/// How a step met the tokens.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reading {
    Took,
    /// It went without a token, as its rule allows.
    Silent,
    Repaired(RepairKind),
}

impl Reading {
    pub fn takes_record(self) -> bool {
        !matches!(self, Self::Silent | Self::Repaired(RepairKind::Missing))
    }
}

/// A step that did more than take its usual token.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note {
    /// The record that it took, or else the next.
    pub record: usize,
    pub line: Line,
    pub set: SetId,
    pub reading: Reading,
    /// See [`Move::is_guess`].
    pub is_guess: bool,
}

impl Note {
    /// The learned rule without which this reading would not have been allowed, if there is one.
    pub fn needed_rule(&self, kinds: &[u8], code: &Code) -> RuleMask {
        let set = code.emissions.set(self.set);
        let Some(given) = set.replaced.map(|id| code.emissions.set(id)) else { return 0 };
        let is_new = match (set.role, self.reading) {
            (Role::Second(_), Reading::Took) => true,
            (Role::First, Reading::Took) => !given.accepts(kinds[self.record]),
            (Role::First, Reading::Silent) => given.silence == Silence::Never,
            _ => false,
        };
        if is_new { set.learned } else { 0 }
    }
}

/// A wave's records on their lines.
#[derive(Default)]
pub(super) struct Alignment {
    /// Each record's line, as far as the walk has come. It can be longer than the wave.
    pub lines: Vec<Line>,
    /// In the order of execution.
    pub notes: Vec<Note>,
    /// The records that equally good repairs put on different lines, in order.
    pub ambiguous: Vec<u32>,
}

/// A move that has not been tried yet, with the state of the walk before it.
#[derive(Clone, Copy)]
struct Fork<'a> {
    from: Position<'a>,
    record: usize,
    notes: usize,
    untried: Move<'a>,
}

pub(super) struct Walker<'a> {
    pub code: &'a Code<'a>,
    /// Of the last wave.
    pub alignment: Alignment,
    /// Counts the waves that it has started, which tells whose `alignment` it holds.
    pub walks: u64,
    /// Steps taken by all walks.
    pub spent: u64,
    /// Try the readings of learned rules in the opposite order, to find another fit if there is one.
    pub is_contrary: bool,
    forks: Vec<Fork<'a>>,
    /// The choices that have been made since the first dead end, by step and record.
    tried: foldhash::HashSet<((Line, usize), usize)>,
}

impl<'a> Walker<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let (alignment, forks, tried) = Default::default();
        Self { code, alignment, walks: 0, spent: 0, is_contrary: false, forks, tried }
    }

    /// Starts a wave of this many records.
    pub fn reset(&mut self, records: usize) {
        let Alignment { lines, notes, ambiguous } = &mut self.alignment;
        lines.resize(records.max(lines.len()), Line::NONE);
        notes.clear();
        ambiguous.clear();
        self.walks += 1;
    }

    /// Places one leg, or says how far the best attempt came.
    pub fn walk(&mut self, Leg { from, first, tokens }: Leg) -> Result<(), Stop> {
        let (code, kinds, mut record) = (self.code, tokens.kinds, first);
        let Some(mut at) = code.enter(from) else { return Err(self.stop(record, None)) };
        let limit = self.spent + SPARE_STEPS + STEPS_PER_RECORD * (kinds.len() - first) as u64;
        let (mut furthest, mut guessed_a_branch) = (None::<Stop>, false);
        let flags_mark_halves =
            self.is_contrary && (first..kinds.len()).any(|it| tokens.is_second_half(it));
        self.forget_forks();
        loop {
            let run = self.plain_run(&at.steps[at.index..], &kinds[record..], record);
            (at, record) = (at.ahead(run), record + run);
            self.spent += run as u64 + 1;
            let (step, kind) = (at.step(), kinds.get(record).copied());
            let set = code.emissions.set(step.set);
            if self.spent > limit {
                return Err(Stop { out_of_steps: true, ..self.stop(record, Some(step)) });
            } else if kind.is_none() && (!tokens.ends || set.class == Class::End) {
                return Ok(());
            } else if kind == Some(pseudo::CONTEXT) {
                self.alignment.lines[record] = Line::NONE;
                record += 1;
                continue;
            } else if let Some(to) = kind.and_then(|kind| code.plain_branch(at, kind)) {
                self.alignment.lines[record] = step.line;
                (at, record) = (to, record + 1);
                // While every branch has had its own token, this one can only be here, whatever was
                // chosen before it.
                if !guessed_a_branch {
                    furthest = None;
                    self.forget_forks();
                }
                continue;
            }

            let mut moves = code.moves(at, &tokens, record);
            if self.is_contrary && set.learned != 0 && !(set.repeats && flags_mark_halves) {
                moves.reverse();
            }
            if moves.len() > 1 && furthest.is_some() && !self.tried.insert((at.id(), record)) {
                moves.clear();
            }
            let chosen = if let [likeliest, others @ ..] = &moves[..] {
                let notes = self.alignment.notes.len();
                let fork = |&untried| Fork { from: at, record, notes, untried };
                self.forks.extend(others.iter().rev().map(fork));
                if set.class == Class::Branch && set.role == Role::First {
                    guessed_a_branch |= !others.is_empty() || !likeliest.takes;
                    if !guessed_a_branch {
                        furthest = None;
                        self.forget_forks();
                    }
                }
                *likeliest
            } else {
                let stop = furthest.filter(|far| far.record >= record);
                let stop = *furthest.insert(stop.unwrap_or_else(|| self.stop(record, Some(step))));
                let fork = self.forks.pop().ok_or(stop)?;
                self.alignment.notes.truncate(fork.notes);
                (at, record) = (fork.from, fork.record);
                fork.untried
            };
            let reading = if chosen.takes { Reading::Took } else { Reading::Silent };
            let Step { line, set, .. } = at.step();
            self.take(Note { record, line, set, reading, is_guess: chosen.is_guess }, &tokens);
            record += usize::from(chosen.takes);
            let Some(to) = chosen.to else { return Ok(()) };
            at = to;
        }
    }

    /// Puts a step's record on its line, and keeps the note if it is worth keeping.
    #[inline]
    pub fn take(&mut self, note: Note, tokens: &WaveTokens) {
        let (set, Alignment { lines, notes, .. }) =
            (self.code.emissions.set(note.set), &mut self.alignment);
        if note.reading.takes_record() {
            let is_surplus = note.reading == Reading::Repaired(RepairKind::Surplus);
            lines[note.record] = if is_surplus { Line::NONE } else { note.line };
        }
        let is_routine = match note.reading {
            Reading::Repaired(_) => false,
            _ if set.role == Role::Link || !applies(set, tokens, note.record) => true,
            Reading::Silent => false,
            Reading::Took => {
                let steers_plainly = super::emissions::steers(set.class)
                    && (set.role, set.silence, set.is_watched)
                        == (Role::First, Silence::Never, false);
                steers_plainly
                    || set.matches[usize::from(tokens.kinds[note.record])] == Match::Plain
            }
        };
        if !is_routine {
            notes.push(note);
        }
    }

    /// Whether code fails before the walk has any choice, as most wrong code does.
    pub fn fails_at_once(&self, from: CodeOffset, tokens: WaveTokens) -> bool {
        let Some(at) = self.code.enter(from) else { return true };
        let pairs = at.steps[at.index..].iter().zip(tokens.before_first_jump().kinds);
        let mut matches = pairs.map(|(step, &kind)| {
            let set = self.code.emissions.set(step.set);
            (set.matches[usize::from(kind)], set.silence, set.role)
        });
        matches.find(|it| it.0 != Match::Plain) == Some((Match::No, Silence::Never, Role::First))
    }

    /// Nearly all records are placed here. The step past the end stops it.
    #[inline]
    fn plain_run(&mut self, steps: &[Step], kinds: &[u8], first: usize) -> usize {
        let sets = &self.code.emissions.sets[..];
        let mut run = 0;
        for ((step, &kind), line) in
            steps[..steps.len() - 1].iter().zip(kinds).zip(&mut self.alignment.lines[first..])
        {
            if sets[usize::from(step.set)].matches[usize::from(kind)] != Match::Plain {
                break;
            }
            *line = step.line;
            run += 1;
        }
        run
    }

    fn forget_forks(&mut self) {
        self.forks.clear();
        if !self.tried.is_empty() {
            self.tried = Default::default();
        }
    }

    pub fn stop(&self, record: usize, step: Option<Step>) -> Stop {
        let last_good = record.checked_sub(1).map(|last| self.alignment.lines[last]);
        Stop {
            record,
            last_good: last_good.filter(|line| !line.is_none()),
            step,
            out_of_steps: false,
        }
    }
}
