//! Walks code and records side by side, one instruction a record. It never skips either to force
//! a fit: the only choice is at an instruction that may go without a token.

use std::collections::HashSet;
use std::ops::Range;

use super::emissions::{Match, SetId, Silence};
use super::path::Trail;
use super::steps::{Code, Step};
use crate::code::Line;
use crate::isa::{Class, Flow};
use crate::sqtt::draws::Spot;
use crate::sqtt::kinds::pseudo;
use crate::trace::Token;

/// Steps that one stretch of a wave may take beyond [`STEPS_PER_RECORD`] for each record.
const SPARE_STEPS: u64 = 1 << 14;
const STEPS_PER_RECORD: u64 = 32;

/// Where the code could not have emitted the record.
#[derive(Clone, Copy, Debug)]
pub(super) struct Stop {
    pub record: usize,
    pub last_good: Option<Line>,
    /// `None` where no instruction starts.
    pub step: Option<Step>,
    pub out_of_steps: bool,
}

/// An instruction whose token is worth a second look.
#[derive(Clone, Copy, Debug)]
pub(super) struct Note {
    /// The record that it took, or else the next.
    pub record: usize,
    pub line: Line,
    pub set: SetId,
    pub took_record: bool,
}

/// The reading of an instruction that has not been tried yet.
#[derive(Clone, Copy)]
struct Fork {
    step: usize,
    note: Note,
    notes: usize,
}

pub(super) struct Walker<'a> {
    pub code: &'a Code<'a>,
    /// Each record's line, as far as the walk has come.
    pub lines: Vec<Line>,
    pub notes: Vec<Note>,
    /// Steps taken by all walks.
    pub spent: u64,
    /// Since the last branch: its token pins the walk down, whatever was chosen before.
    forks: Vec<Fork>,
    tried: HashSet<(usize, usize)>,
}

impl<'a> Walker<'a> {
    pub fn new(code: &'a Code<'a>) -> Self {
        let (lines, notes, forks) = (Vec::new(), Vec::new(), Vec::new());
        Self { code, lines, notes, spent: 0, forks, tried: HashSet::new() }
    }

    /// Starts a wave of this many records.
    pub fn reset(&mut self, records: usize) {
        self.lines.resize(records.max(self.lines.len()), Line::NONE);
        self.notes.clear();
    }

    /// Whether the walk so far took an instruction's less likely reading.
    pub fn guessed(&self) -> bool {
        self.notes.iter().any(|note| match self.code.emissions.set(note.set).silence {
            Silence::Never => false,
            Silence::Possible => !note.took_record,
            Silence::Likely => note.took_record,
        })
    }

    /// Walks records that hold no jump but as their last. With `ends`, `s_endpgm` must follow.
    pub fn stretch(
        &mut self,
        from: Spot,
        kinds: &[u8],
        range: Range<usize>,
        ends: bool,
    ) -> Result<(), Stop> {
        let (code, kinds, mut record) = (self.code, &kinds[..range.end], range.start);
        let Some((mut steps, mut at)) = code.enter(from) else {
            return Err(self.stop(record, None));
        };
        let limit = self.spent + SPARE_STEPS + STEPS_PER_RECORD * range.len() as u64;
        let mut furthest: Option<Stop> = None;
        self.pin();
        loop {
            let run = self.plain_run(&steps[at..], &kinds[record..], record);
            (at, record) = (at + run, record + run);
            self.spent += run as u64 + 1;
            let (step, kind) = (steps[at], kinds.get(record).copied());
            let set = code.emissions.set(step.set);
            if self.spent > limit {
                return Err(Stop { out_of_steps: true, ..self.stop(record, Some(step)) });
            } else if kind.is_none() && (!ends || set.class == Class::End) {
                return Ok(());
            } else if kind == Some(pseudo::CONTEXT) {
                self.lines[record] = Line::NONE;
                record += 1;
                continue;
            }
            let accepts = kind.is_some_and(|kind| set.matches[usize::from(kind)] != Match::No);
            let mut note = Note { record, line: step.line, set: step.set, took_record: accepts };
            let fits = match set.class {
                _ if step.line.is_none() => false,
                Class::Branch | Class::Jump | Class::End if accepts => {
                    self.lines[record] = step.line;
                    let token = code.kinds.tokens[usize::from(kinds[record])];
                    let next = match (set.class, token, step.target()) {
                        (Class::Branch, Token::BranchTaken, Some(target)) => Some((steps, target)),
                        (Class::Branch, Token::BranchTaken, None) => self.leave(step.line),
                        (Class::Branch, ..) => Some((steps, at + 1)),
                        _ if record + 1 == kinds.len() => return Ok(()),
                        _ => None,
                    };
                    if let Some(next) = next {
                        ((steps, at), record, furthest) = (next, record + 1, None);
                        self.pin();
                        continue;
                    }
                    false
                }
                _ if accepts && set.silence != Silence::Never => {
                    let is_new = furthest.is_none() || self.tried.insert((at, record));
                    if is_new {
                        note.took_record = set.silence == Silence::Possible;
                        let other = Note { took_record: !note.took_record, ..note };
                        self.forks.push(Fork { step: at, note: other, notes: self.notes.len() });
                    }
                    is_new
                }
                _ => accepts || set.silence != Silence::Never,
            };
            if !fits {
                let stop = furthest.filter(|far| far.record >= record);
                let stop = *furthest.insert(stop.unwrap_or_else(|| self.stop(record, Some(step))));
                let fork = self.forks.pop().ok_or(stop)?;
                self.notes.truncate(fork.notes);
                (at, note) = (fork.step, fork.note);
            }
            if note.took_record {
                self.lines[note.record] = note.line;
            }
            (at, record) = (at + 1, note.record + usize::from(note.took_record));
            self.notes.push(note);
        }
    }

    /// Whether code fails before the walk has any choice, as most wrong code does.
    pub fn parts_at_once(&self, from: Spot, trail: Trail) -> bool {
        let Some((steps, at)) = self.code.enter(from) else { return true };
        let before_jump = trail.anchors.first().map_or(usize::MAX, |anchor| anchor.record as usize);
        let pairs = steps[at..].iter().zip(trail.kinds).take(before_jump);
        let mut matches = pairs.map(|(step, &kind)| {
            let set = self.code.emissions.set(step.set);
            (set.matches[usize::from(kind)], set.silence)
        });
        matches.find(|it| it.0 != Match::Plain) == Some((Match::No, Silence::Never))
    }

    /// Nearly all records are placed here. The step past the end stops it.
    #[inline]
    fn plain_run(&mut self, steps: &[Step], kinds: &[u8], first: usize) -> usize {
        let sets = &self.code.emissions.sets[..];
        let mut run = 0;
        for ((step, &kind), line) in
            steps[..steps.len() - 1].iter().zip(kinds).zip(&mut self.lines[first..])
        {
            if sets[usize::from(step.set)].matches[usize::from(kind)] != Match::Plain {
                break;
            }
            *line = step.line;
            run += 1;
        }
        run
    }

    fn pin(&mut self) {
        self.forks.clear();
        if !self.tried.is_empty() {
            self.tried = HashSet::new();
        }
    }

    /// Follows a branch into another function.
    #[cold]
    fn leave(&self, branch: Line) -> Option<(&'a [Step], usize)> {
        self.code.enter(self.direct_target(branch)?)
    }

    /// Where a branch or a call leads, if its own words say.
    pub fn direct_target(&self, line: Line) -> Option<Spot> {
        let program = self.code.program;
        let (function, index) = program.resolve(line)?;
        let listing = program.listing(function);
        let (Flow::Branch { offset, .. } | Flow::Call { offset: Some(offset) }) =
            listing.instructions()[index].flow()
        else {
            return None;
        };
        let (address, object) =
            (listing.address(index).offset(offset.into()), program.function(function).object);
        let target = program.covering(address).find(|&id| program.function(id).object == object)?;
        Some(Spot::at(program, target, address.get()))
    }

    fn stop(&self, record: usize, step: Option<Step>) -> Stop {
        let last_good =
            record.checked_sub(1).map(|last| self.lines[last]).filter(|line| !line.is_none());
        Stop { record, last_good, step, out_of_steps: false }
    }
}
