//! One wave as both decoders have it: which records belong together, and why they may differ.

use rgp_decoder::code::Program;
use rgp_decoder::isa::Instruction;
use rgp_decoder::trace::{Cause, Record, Token, Trace, Verdict, Wave};
use rgp_decoder::{Generation, GpuAddress, HwStage, WaveSize};

use super::abi;
use super::difference::{Example, Reason, Side};
use super::library::{self, instruction_at};

/// Our categories are the finer ones.
pub fn same_category(ours: &Record, theirs: &abi::Instruction) -> bool {
    match (ours.token, theirs.token()) {
        (Token::Barrier, Token::Immediate | Token::Message)
        | (Token::End, Token::Message)
        | (Token::Jump, Token::Salu)
        | (Token::Other | Token::Export, _) => true,
        (ours, theirs) => ours == theirs,
    }
}

/// Pairs the positions of two waves' records. They pair in turn, except that exports, and then as many
/// others as one side has too many, are left alone where they issue before the other side's next.
pub fn align(
    ours: &[Record],
    theirs: &[abi::Instruction],
) -> impl Iterator<Item = (Option<usize>, Option<usize>)> {
    let is_export = |record: &Record| record.token == Token::Export;
    let (mut i, mut j) = (0, 0);
    let mut exports = ours.iter().filter(|record| is_export(record)).count();
    std::iter::from_fn(move || {
        let (take_ours, take_theirs) = match (ours.get(i), theirs.get(j)) {
            (None, None) => return None,
            (Some(a), Some(b)) => {
                let issue =
                    (a.time + u64::from(a.stall)).cmp(&b.time.wrapping_add(b.stall().into()));
                let apart = issue.is_eq() && !same_category(a, b);
                let surplus = (ours.len() - i - exports).cmp(&(theirs.len() - j));
                let ours_alone = match is_export(a) {
                    true => issue.is_ne() || surplus.is_ge(),
                    false => surplus.is_gt() && (issue.is_lt() || apart),
                };
                let theirs_alone = !ours_alone && surplus.is_lt() && (issue.is_gt() || apart);
                (!theirs_alone, !ours_alone)
            }
            (a, b) => (a.is_some(), b.is_some()),
        };
        let positions = (take_ours.then_some(i), take_theirs.then_some(j));
        exports -= usize::from(take_ours && is_export(&ours[i]));
        (i, j) = (i + usize::from(take_ours), j + usize::from(take_theirs));
        Some(positions)
    })
}

/// One wave, as either decoder or both have it.
pub struct Pair<'a> {
    program: &'a Program,
    trace: &'a Trace,
    stream: u32,
    pub wave: Option<(u32, &'a Wave)>,
    pub ours: Vec<Record>,
    pub life: Option<abi::Life>,
    pub theirs: &'a [abi::Instruction],
}

impl<'a> Pair<'a> {
    pub fn new(
        program: &'a Program,
        trace: &'a Trace,
        stream: u32,
        wave: Option<(u32, &'a Wave)>,
        theirs: Option<&'a library::Wave>,
    ) -> Self {
        let ours = wave.map(|(_, wave)| trace.records(wave).iter().collect()).unwrap_or_default();
        let (life, theirs) =
            (theirs.map(|wave| wave.life), theirs.map_or(&[][..], |wave| &wave.records));
        Self { program, trace, stream, wave, ours, life, theirs }
    }

    pub fn address(&self, i: usize) -> Option<GpuAddress> {
        let (function, index) = self.program.resolve(self.ours[i].line)?;
        Some(self.program.listing(function).address(index))
    }

    fn instruction(&self, i: usize) -> Option<&'a Instruction> {
        let (function, index) = self.program.resolve(self.ours.get(i)?.line)?;
        Some(&self.program.listing(function).instructions()[index])
    }

    fn mnemonic(&self, i: usize) -> &'static str {
        self.instruction(i).and_then(Instruction::mnemonic).unwrap_or_default()
    }

    pub fn lost_data(&self) -> Option<Reason> {
        let lost = match self.wave {
            Some((_, wave)) => wave.verdict == Verdict::Lost,
            None => self.trace.streams[self.stream as usize].losses > 0,
        };
        lost.then_some(Reason::LostData)
    }

    fn their_instruction(&self, j: usize) -> Option<&'a Instruction> {
        instruction_at(self.program, self.theirs[j].pc.address()?)
    }

    /// Why the wave is missing on one side, or ends at another time.
    pub fn why_wave_differs(&self) -> Option<Reason> {
        let ends = self.wave.and_then(|(_, wave)| wave.end).zip(self.life);
        let step_apart = ends.is_some_and(|(ours, theirs)| ours.wrapping_sub(theirs.end) == 4);
        let gfx9 = self.trace.generation == Some(Generation::Gfx9);
        (gfx9 && step_apart).then_some(Reason::Gfx9End).or(self.lost_data())
    }

    pub fn why_unpaired(&self, ours: Option<usize>, theirs: Option<usize>) -> Option<Reason> {
        let instruction = match ours {
            Some(i) if self.ours[i].token == Token::Export => return Some(Reason::Export),
            Some(i) => self.instruction(i),
            None => self.their_instruction(theirs?),
        };
        let waits = instruction.and_then(Instruction::mnemonic) == Some("s_barrier_wait");
        waits.then_some(Reason::BarrierWait).or(self.lost_data())
    }

    /// Why the addresses first differ at our record `i`.
    pub fn why_strayed(&self, i: usize) -> Option<Reason> {
        let (_, wave) = self.wave?;
        if wave.verdict == Verdict::Lost {
            Some(Reason::LostData)
        } else if wave.stage.is_some_and(|stage| stage != HwStage::Cs) {
            Some(Reason::Graphics)
        } else if wave.resolved == 0 && wave.cause == Some(Cause::NoCode) {
            Some(Reason::NoCode)
        } else if (i.saturating_sub(1)..=i).any(|i| self.mnemonic(i) == "s_barrier_wait") {
            Some(Reason::BarrierWait)
        } else if self.ours[i].token == Token::Immediate
            && self.mnemonic(i).starts_with("s_prefetch")
        {
            Some(Reason::Prefetch)
        } else {
            let after_raw = (0..=i).any(|i| self.instruction(i).is_some_and(Instruction::is_raw));
            (after_raw && wave.verdict == Verdict::Complete).then_some(Reason::RawWords)
        }
    }

    pub fn why_retimed(&self, i: usize, j: usize) -> Option<Reason> {
        let (ours, theirs) = (&self.ours[i], &self.theirs[j]);
        let before = i.checked_sub(1);
        // An immediate and a wave's end start where the record before them ends.
        let follows = matches!(ours.token, Token::Immediate | Token::Barrier | Token::End);
        let same_start = (ours.time, ours.stall) == (theirs.time, theirs.stall());
        let at_or_after = |is: &dyn Fn(usize) -> bool| {
            (same_start && is(i)) || (follows && before.is_some_and(is))
        };
        let gfx11 = matches!(self.trace.generation, Some(Generation::Gfx11 | Generation::Gfx11_5));
        let is_rdna = self.trace.generation != Some(Generation::Gfx9);
        let is_wave64 = self.wave.is_some_and(|(_, wave)| wave.wave_size == WaveSize::Wave64);
        let is_doubled = |at: usize| {
            let Some(theirs) = (j + at).checked_sub(i).map(|j| &self.theirs[j]) else {
                return false;
            };
            let ours = &self.ours[at];
            let cycles = theirs.duration().saturating_sub(theirs.stall());
            matches!(ours.token, Token::Valu | Token::Vmem | Token::Flat | Token::Lds | Token::Bvh)
                && ours.duration.checked_sub(ours.stall) == cycles.checked_mul(2)
        };
        if is_rdna && at_or_after(&|i| self.ours[i].token == Token::Barrier) {
            Some(Reason::Barrier)
        } else if gfx11 && at_or_after(&|i| self.mnemonic(i).contains("f64")) {
            Some(Reason::Fp64)
        } else if is_rdna && is_wave64 && at_or_after(&is_doubled) {
            Some(Reason::Wave64)
        } else if before.is_some_and(|i| self.ours[i].token == Token::Export) {
            Some(Reason::Export)
        } else if before.is_some_and(|i| self.mnemonic(i) == "s_barrier_wait") {
            Some(Reason::BarrierWait)
        } else {
            self.lost_data()
        }
    }

    pub fn example_of_wave(&self) -> Example {
        let side = |time: u64, end: Option<u64>| Side {
            time,
            stall: None,
            duration: end.map(|end| end.saturating_sub(time)),
            token: None,
            address: None,
            instruction: None,
        };
        Example {
            ours: self.wave.map(|(_, wave)| side(wave.start, wave.end)),
            library: self.life.map(|life| side(life.start, Some(life.end))),
            ..self.example(None, None)
        }
    }

    pub fn example(&self, ours: Option<usize>, theirs: Option<usize>) -> Example {
        let side =
            |time, stall, duration: u32, token, address, instruction: Option<&Instruction>| Side {
                time,
                stall: Some(stall),
                duration: Some(duration.into()),
                token: Some(token),
                address,
                instruction: instruction.map(ToString::to_string),
            };
        let place = self.wave.map(|(_, wave)| (wave.simd, wave.slot));
        let (simd, slot) =
            place.or(self.life.map(|life| (life.simd, life.slot))).unwrap_or_default();
        Example {
            shader_engine: self.trace.streams[self.stream as usize].shader_engine,
            simd,
            slot,
            wave: self.wave.map(|(number, _)| number),
            seq: ours,
            ours: ours.map(|i| {
                let Record { time, stall, duration, token, .. } = self.ours[i];
                side(time, stall, duration, token, self.address(i), self.instruction(i))
            }),
            library: theirs.map(|j| {
                let (record, address) = (self.theirs[j], self.theirs[j].pc.address());
                let instruction = self.their_instruction(j);
                side(
                    record.time,
                    record.stall(),
                    record.duration(),
                    record.token(),
                    address,
                    instruction,
                )
            }),
        }
    }
}
