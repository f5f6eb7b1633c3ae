//! Rewrites the tokens of a decoded RDNA capture, as hardware that breaks our rules would write them.

use std::collections::{BTreeMap, VecDeque};

use super::Decoded;
use super::container::CaptureBuilder;
use super::tokens::Encoder;
use crate::code::{Line, Program};
use crate::isa::{Class, Instruction};
use crate::trace::{Confidence, Record, Status, Stream, Token, Wave};
use crate::{RawToken, WaveSize};

/// A token to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    Kind(u8),
    Immediate,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Deviation {
    /// The instruction has no token.
    Silent,
    /// It has this token in place of its own.
    As(Written),
    /// It has this token after its own.
    After(Written),
    /// It has an immediate, where it had no token.
    Timed,
    /// In a wave64 it has its token twice, first without the wave64 flag and then with it.
    Twice,
}

#[derive(Clone, Debug)]
pub struct Surprise {
    /// It is about the instructions whose mnemonics start with this. A `$` marks the end of one.
    pub opcodes: String,
    pub deviation: Deviation,
    /// How many in a thousand of their runs it applies to.
    pub permille: u32,
}

impl Surprise {
    pub fn always(opcodes: &str, deviation: Deviation) -> Self {
        Self { opcodes: opcodes.into(), deviation, permille: 1000 }
    }

    fn is_about(&self, instruction: &Instruction) -> bool {
        let name = instruction.mnemonic().unwrap_or_default();
        self.opcodes
            .strip_suffix('$')
            .map_or(name.starts_with(&self.opcodes), |whole| name == whole)
    }
}

/// A capture with surprises, and where its tokens truly belong.
pub struct Surprised {
    pub file: Vec<u8>,
    /// The stream, the slot and the issue time of each record that still has a token, with its line.
    truth: Vec<((u32, u8, u64), Line)>,
}

/// How well a capture with surprises was placed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Score {
    pub records: usize,
    pub on_their_line: usize,
    pub exact_and_wrong: usize,
}

impl Score {
    pub fn percent(self) -> f64 {
        100.0 * self.on_their_line as f64 / self.records.max(1) as f64
    }
}

/// A record whose token is yet to come, with the instructions that ran without one just before it.
struct Awaited<'a> {
    wave: &'a Wave,
    issue: u64,
    line: Line,
    instruction: &'a Instruction,
    untimed: &'a [Instruction],
}

impl Surprised {
    /// `roll` gives a number below its argument. Each payload of the capture must be one recording.
    pub fn new(
        decoded: &Decoded,
        surprises: &[Surprise],
        roll: &mut dyn FnMut(u32) -> u32,
    ) -> Self {
        let Decoded { capture, trace, .. } = decoded;
        let mut builder = CaptureBuilder::rewrite(capture).edit(|capture| capture.streams.clear());
        let mut truth = Vec::new();
        for (index, stream) in (0..).zip(&trace.streams) {
            let unit = capture.streams[stream.payload].detail_unit.unwrap_or(0);
            let bytes = rewrite(decoded, (index, stream), surprises, roll, &mut truth);
            builder = builder.stream_from_unit(stream.shader_engine, unit, &bytes);
        }
        Self { file: builder.b00p(), truth }
    }

    pub fn score(&self, Decoded { trace, .. }: &Decoded) -> Score {
        let mut found = BTreeMap::<_, Vec<_>>::new();
        for wave in &trace.waves {
            for record in
                trace.records(wave).iter().filter(|it| !it.line.is_none() && it.token != Token::End)
            {
                let key = (wave.stream, wave.slot, issue(&record));
                found.entry(key).or_default().push((record.line, wave.status(&record)));
            }
        }
        let mut score = Score { records: self.truth.len(), ..Score::default() };
        for (key, line) in &self.truth {
            let placed = found.get(key).map_or(&[][..], Vec::as_slice);
            if placed.iter().any(|it| it.0 == *line) {
                score.on_their_line += 1;
            } else if placed.iter().any(|it| it.1 == Status::Resolved(Confidence::Exact)) {
                score.exact_and_wrong += 1;
            }
        }
        score
    }
}

fn issue(record: &Record) -> u64 {
    record.time + u64::from(record.stall)
}

fn rewrite(
    decoded: &Decoded,
    (index, stream): (u32, &Stream),
    surprises: &[Surprise],
    roll: &mut dyn FnMut(u32) -> u32,
    truth: &mut Vec<((u32, u8, u64), Line)>,
) -> Vec<u8> {
    let mut slots = awaited(decoded, index);
    let bytes = decoded.capture.streams[stream.payload].data.bytes().expect("it was read before");
    let nibble_of = |token: &RawToken| 2 * token.offset as usize + usize::from(token.high_nibble);
    let mut out = Encoder::new(stream.generation);
    out.truncate(0, 0);
    let (mut tokens, mut clock) = (crate::tokens(&decoded.capture, stream).peekable(), 0);
    while let Some(token) = tokens.next() {
        let cycles = token.time - std::mem::replace(&mut clock, token.time);
        let mut slots_of_token = if token.name == "WAVE_END" { 0 } else { token.slots };
        let (mut written, mut is_changed) = (Vec::new(), false);
        while slots_of_token != 0 {
            let slot = slots_of_token.trailing_zeros() as u8;
            slots_of_token &= slots_of_token - 1;
            let queue = &mut slots[usize::from(slot)];
            while queue.pop_front_if(|it| it.issue < token.time).is_some() {}
            let own = Emitted::of(&token, stream);
            let mut emitted = vec![own];
            if let Some(record) = queue.pop_front_if(|it| it.issue == token.time) {
                let mut applies = |it: &Surprise| it.permille >= 1000 || roll(1000) < it.permille;
                let has_token = deviate(&record, surprises, &mut applies, &mut emitted);
                truth.extend(has_token.then_some(((index, slot, token.time), record.line)));
            }
            is_changed |= emitted != [own];
            written.extend(emitted.into_iter().map(|it| (slot, it)));
        }
        if !is_changed {
            let end = tokens.peek().map_or(2 * bytes.len(), nibble_of);
            (nibble_of(&token)..end)
                .for_each(|at| out.raw((bytes[at / 2] >> (at % 2 * 4)).into(), 4));
            continue;
        }
        // An ALU_EXEC token carries up to three cycles, and stands for no instruction.
        (0..cycles)
            .step_by(3)
            .for_each(|done| out.raw((0xe | (cycles - done).min(3) << 4).into(), 8));
        for (slot, emitted) in written {
            match emitted {
                Emitted::Valu { flag } => out.valu(slot, flag),
                Emitted::Inst { kind, flag } => out.inst(slot, kind, flag),
                Emitted::Immediate => out.immediate(slot),
            }
        }
    }
    out.bytes()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Emitted {
    Valu { flag: bool },
    Inst { kind: u8, flag: bool },
    Immediate,
}

impl Emitted {
    fn of(token: &RawToken, stream: &Stream) -> Self {
        let inst_flag = if stream.generation == crate::Generation::Gfx12 { 6 } else { 7 };
        match token.name {
            "VALU" => Self::Valu { flag: token.bits >> 6 & 1 == 1 },
            "INST" => Self::Inst {
                kind: (token.bits >> (inst_flag + 6)) as u8,
                flag: token.bits >> inst_flag & 1 == 1,
            },
            _ => Self::Immediate,
        }
    }

    fn with_flag(self, flag: bool) -> Self {
        match self {
            Self::Valu { .. } => Self::Valu { flag },
            Self::Inst { kind, .. } => Self::Inst { kind, flag },
            Self::Immediate => self,
        }
    }
}

impl From<Written> for Emitted {
    fn from(token: Written) -> Self {
        match token {
            Written::Kind(kind) => Self::Inst { kind, flag: false },
            Written::Immediate => Self::Immediate,
        }
    }
}

/// Changes the tokens of one record, and returns whether it still has one of its own.
fn deviate(
    record: &Awaited,
    surprises: &[Surprise],
    applies: &mut dyn FnMut(&Surprise) -> bool,
    emitted: &mut Vec<Emitted>,
) -> bool {
    let (mut own, mut before, mut after) = (Some(emitted[0]), Vec::new(), Vec::new());
    for surprise in surprises {
        if surprise.deviation == Deviation::Timed {
            let timed =
                record.untimed.iter().filter(|it| surprise.is_about(it) && applies(surprise));
            before.extend(timed.map(|_| Emitted::Immediate));
        } else if surprise.is_about(record.instruction) && applies(surprise) {
            // An instruction that was skipped keeps its immediate.
            let ran = own.filter(|&it| it != Emitted::Immediate);
            match (surprise.deviation, ran) {
                (Deviation::Silent, _) => own = None,
                (Deviation::After(token), _) => after.push(token.into()),
                (Deviation::As(token), Some(_)) => own = Some(token.into()),
                (Deviation::Twice, Some(token)) if record.wave.wave_size == WaveSize::Wave64 => {
                    own = Some(token.with_flag(false));
                    after.insert(0, token.with_flag(true));
                }
                _ => {}
            }
        }
    }
    *emitted = [before, Vec::from_iter(own), after].concat();
    own.is_some()
}

/// For each slot, the placed records of a stream that have a token, in order.
fn awaited<'a>(
    Decoded { program, trace, .. }: &'a Decoded,
    stream: u32,
) -> Vec<VecDeque<Awaited<'a>>> {
    let mut slots: Vec<_> = (0..32).map(|_| VecDeque::new()).collect();
    for wave in trace.waves.iter().filter(|wave| wave.stream == stream) {
        let mut last = None;
        for record in trace.records(wave).iter() {
            let before = last.replace(record);
            let Some((function, index)) = program.resolve(record.line) else { continue };
            let instructions = program.listing(function).instructions();
            let instruction = &instructions[index];
            if !matches!(instruction.class(), Class::End | Class::BarrierWait) {
                let first =
                    before.map_or(Some(0), |before| next_after(&before, program)).unwrap_or(index);
                let (untimed, line) =
                    (instructions.get(first..index).unwrap_or_default(), record.line);
                slots[usize::from(wave.slot)].push_back(Awaited {
                    wave,
                    issue: issue(&record),
                    line,
                    instruction,
                    untimed,
                });
            }
        }
    }
    slots
}

/// The index of the instruction that ran after a record's, unless that was a jump.
fn next_after(record: &Record, program: &Program) -> Option<usize> {
    let (function, index) = program.resolve(record.line)?;
    match record.token {
        Token::Jump => None,
        Token::BranchTaken => program.listing(function).branch_target(index),
        _ => Some(index + 1),
    }
}
