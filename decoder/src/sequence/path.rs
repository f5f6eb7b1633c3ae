//! A whole wave's path through the code, from an entry and over its jumps.

use super::emissions::Silence;
use super::steps::Code;
use super::tokens::WaveTokens;
use super::walk::{Alignment, Leg, Note, Stop, Walker};
use crate::code::{FunctionId, Line};
use crate::isa::Class;
use crate::sqtt::Anchor;
use crate::sqtt::draws::{CodeOffset, EntryPoint};
use crate::sqtt::kinds::pseudo;

/// The most functions that are taken to have been loaded at one address.
const MAX_ALIASES: usize = 64;

/// Where a wave starts, with the pipeline that chooses among code objects at one address.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Start {
    pub entry: EntryPoint,
    pub pipeline: Option<u64>,
}

/// A wave fits some code. [`Walker::alignment_of`] has its lines.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fit {
    pub shader: Option<FunctionId>,
    /// Something unconfirmed chose part of the path.
    pub guessed: bool,
    /// The first record in code that was not recorded.
    pub gap: Option<usize>,
    /// The wave left its prolog, but does not fit the shader that the prolog should lead to.
    pub misses_main: bool,
    /// The value of [`Walker::walks`] when it was found.
    walk: u64,
}

impl<'a> Walker<'a> {
    /// Places a wave by the rules alone.
    pub fn follow(&mut self, start: &Start, tokens: WaveTokens) -> Result<Fit, Stop> {
        self.follow_by(start, tokens, Self::walk)
    }

    /// Places each leg of a wave with `place`, which must leave its result in `self.alignment`.
    pub fn follow_by(
        &mut self,
        &Start { entry, pipeline }: &Start,
        tokens: WaveTokens,
        mut place: impl FnMut(&mut Self, Leg) -> Result<(), Stop>,
    ) -> Result<Fit, Stop> {
        let WaveTokens { kinds, anchors, ends, .. } = tokens;
        self.reset(kinds.len());
        let shader = entry.location.map(|location| location.function);
        let mut fit = Fit { shader, walk: self.walks, ..Fit::default() };
        let mut end = 0;
        for jumps in 0..=anchors.len() {
            let (first, next) = (end, anchors.get(jumps));
            end = next.map_or(kinds.len(), |next| (next.record as usize).clamp(first, kinds.len()));
            let tokens =
                WaveTokens { kinds: &kinds[..end], ends: ends && next.is_none(), ..tokens };
            let location = match jumps.checked_sub(1) {
                None => entry.location,
                Some(jump) => self.land(anchors[jump], first, pipeline, &mut fit),
            };
            if let Some(from) = location {
                place(self, Leg { from, first, tokens })?;
                let is_shader = jumps == 1 && self.code.program.function(from.function).is_shader();
                fit.shader = fit.shader.or(is_shader.then_some(from.function));
                continue;
            }
            // A prolog jumps to its shader's first address, and the capture has only a copy.
            if let Some(main) = entry.main.filter(|_| jumps == 1) {
                let Alignment { notes, ambiguous, .. } = &self.alignment;
                let (notes, ambiguous) = (notes.len(), ambiguous.len());
                if place(self, Leg { from: CodeOffset::start(main), first, tokens }).is_ok() {
                    (fit.shader, fit.guessed) = (Some(main), true);
                    continue;
                }
                fit.misses_main = entry.is_prolog;
                self.alignment.notes.truncate(notes);
                self.alignment.ambiguous.truncate(ambiguous);
            }
            self.alignment.lines[first..end].fill(Line::NONE);
            fit.gap = fit.gap.or((first..end).find(|&record| kinds[record] != pseudo::CONTEXT));
        }
        fit.guessed |= self.alignment.notes.iter().any(|note| note.is_guess);
        Ok(fit)
    }

    /// Marks the records of the last fit that are ambiguous because a learned rule holds only
    /// sometimes: if one of five like instructions had no token, the walk cannot know which.
    /// `other` walks the wave again with the opposite preferences, and its lines are compared.
    pub fn mark_open_readings(&mut self, start: &Start, tokens: WaveTokens, other: &mut Self) {
        let Alignment { lines, notes, ambiguous } = &mut self.alignment;
        let is_open = |note: &&Note| {
            let set = self.code.emissions.set(note.set);
            set.learned != 0 && set.silence != Silence::Never && set.emissions.len() > 1
        };
        if !notes.iter().filter(is_open).any(|it| it.needed_rule(tokens.kinds, self.code) != 0) {
            return;
        }
        other.is_contrary = true;
        let fits_otherwise = other.follow(start, tokens).is_ok();
        other.is_contrary = false;
        if fits_otherwise {
            let differs = |&record: &usize| {
                !lines[record].is_none() && lines[record] != other.alignment.lines[record]
            };
            ambiguous.extend((0..tokens.kinds.len()).filter(differs).map(|record| record as u32));
        } else {
            // It ran out of steps, which takes very many open readings.
            let taken = notes.iter().filter(is_open).filter(|it| it.reading.takes_record());
            ambiguous.extend(taken.map(|note| note.record as u32));
        }
    }

    /// The lines of a fit. They last only until the walker starts its next wave.
    pub fn alignment_of(&self, fit: &Fit) -> &Alignment {
        assert_eq!(fit.walk, self.walks, "the walker has moved on to another wave");
        &self.alignment
    }

    /// Where a jump led, if that is recorded code. `record` is the first after it.
    fn land(
        &self,
        anchor: Anchor,
        record: usize,
        pipeline: Option<u64>,
        fit: &mut Fit,
    ) -> Option<CodeOffset> {
        let code = self.code;
        let Some(address) = anchor.address else {
            let call = self.alignment.lines[record.checked_sub(1)?];
            let is_jump = code.instruction(call)?.class() == Class::Jump;
            return code.direct_target(call).filter(|_| is_jump);
        };
        let function = code.program.locate(address, pipeline)?;
        let location = CodeOffset::at(code.program, function, address.get());
        fit.guessed |= code.aliases(location, pipeline).next().is_some();
        Some(location)
    }
}

impl Code<'_> {
    /// Different code that was loaded at the same address at some time, unless the bound pipeline
    /// settles which was there.
    pub(super) fn aliases(
        &self,
        location: CodeOffset,
        pipeline: Option<u64>,
    ) -> impl Iterator<Item = CodeOffset> {
        let program = self.program;
        let (own, address) = (program.function(location.function), location.address(program));
        let api_hashes = &program.object(own.object).api_hashes;
        let is_bound = pipeline.is_some_and(|hash| api_hashes.binary_search(&hash).is_ok());
        let others = (!is_bound).then(|| program.covering(address).take(MAX_ALIASES));
        (others.into_iter().flatten())
            .filter(move |&id| program.function(id).code_hash != own.code_hash)
            .map(move |id| CodeOffset::at(program, id, address.get()))
    }
}
