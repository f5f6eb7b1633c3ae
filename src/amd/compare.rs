//! Compares the library's waves with ours, record by record.

use std::collections::BTreeMap;

use rgp_decoder::code::Program;
use rgp_decoder::isa::Instruction;
use rgp_decoder::trace::{Record, Token, Trace, Verdict, Wave};
use rgp_decoder::{Generation, GpuAddress, HwStage};

use super::abi;
use super::difference::{Kind, Reason};
use super::library::{self, instruction_at};

#[derive(Default)]
pub struct Comparison {
    pub waves: Counts,
    pub records: Counts,
    /// Records that have an address, on each side and on both.
    pub placed: Counts,
    /// Of the paired records, those with one address on both sides, or none on either.
    pub same_address: u64,
    /// Of the paired records, those whose time, stall and duration are all equal.
    pub same_timing: u64,
    /// Those with no known reason come first.
    pub differences: BTreeMap<(Option<Reason>, Kind), Group>,
    max_examples: usize,
}

#[derive(Clone, Copy, Default)]
pub struct Counts {
    pub ours: u64,
    pub library: u64,
    pub both: u64,
}

impl Counts {
    fn add(&mut self, ours: bool, library: bool) {
        self.ours += u64::from(ours);
        self.library += u64::from(library);
        self.both += u64::from(ours && library);
    }
}

#[derive(Default)]
pub struct Group {
    pub count: u64,
    pub first: Vec<Example>,
}

pub struct Example {
    pub shader_engine: u32,
    pub simd: u8,
    pub slot: u8,
    /// Our number for the wave, and the record's position in it.
    pub wave: Option<u32>,
    pub seq: Option<usize>,
    pub ours: Option<Side>,
    pub library: Option<Side>,
}

/// One decoder's version of a record, or of a whole wave.
pub struct Side {
    pub time: u64,
    pub stall: Option<u32>,
    pub duration: Option<u64>,
    pub token: Option<Token>,
    pub address: Option<GpuAddress>,
    pub instruction: Option<String>,
}

impl Comparison {
    pub fn new(max_examples: usize) -> Self {
        Self { max_examples, ..Self::default() }
    }

    pub fn unexplained(&self) -> u64 {
        let groups = self.differences.iter().filter(|((reason, _), _)| reason.is_none());
        groups.map(|(_, group)| group.count).sum()
    }

    /// Adds the waves of one stream. They pair by place and start.
    pub fn add(&mut self, program: &Program, trace: &Trace, stream: u32, theirs: &[library::Wave]) {
        let mut unpaired: BTreeMap<_, Vec<&library::Wave>> = BTreeMap::new();
        for wave in theirs {
            unpaired
                .entry((wave.life.start, wave.life.simd, wave.life.slot))
                .or_default()
                .push(wave);
        }
        let pair = |ours, theirs| Pair::new(program, trace, stream, ours, theirs);
        for (number, wave) in (0..).zip(&trace.waves).filter(|(_, wave)| wave.stream == stream) {
            let theirs = unpaired.get_mut(&(wave.start, wave.simd, wave.slot)).and_then(Vec::pop);
            self.add_wave(&pair(Some((number, wave)), theirs));
        }
        for wave in unpaired.into_values().flatten() {
            self.add_wave(&pair(None, Some(wave)));
        }
    }

    fn add_wave(&mut self, pair: &Pair) {
        self.waves.add(pair.wave.is_some(), pair.life.is_some());
        let kind = match (pair.wave, pair.life) {
            (Some((_, ours)), Some(theirs)) => {
                ours.end.is_some_and(|end| end != theirs.end).then_some(Kind::WaveEnd)
            }
            (Some(_), None) => Some(Kind::WaveOnlyOurs),
            (None, _) => Some(Kind::WaveOnlyLibrary),
        };
        if let Some(kind) = kind {
            self.note(kind, pair.lost_data(), || pair.example_of_wave());
        }
        // Once the library has lost its place, later addresses differ for the same reason.
        let mut strayed = None;
        for (ours, theirs) in align(&pair.ours, pair.theirs) {
            let addresses = [
                ours.and_then(|i| pair.address(i)),
                theirs.and_then(|j| pair.theirs[j].pc.address()),
            ];
            self.records.add(ours.is_some(), theirs.is_some());
            self.placed.add(addresses[0].is_some(), addresses[1].is_some());
            if pair.wave.is_none() || pair.life.is_none() {
                continue;
            }
            let example = || pair.example(ours, theirs);
            let (Some(i), Some(j)) = (ours, theirs) else {
                let kind =
                    if ours.is_some() { Kind::RecordOnlyOurs } else { Kind::RecordOnlyLibrary };
                self.note(kind, pair.why_unpaired(ours, theirs), example);
                continue;
            };
            let kind = match addresses {
                [a, b] if a == b => None,
                [Some(_), None] => Some(Kind::AddressOnlyOurs),
                [None, _] => Some(Kind::AddressOnlyLibrary),
                _ => Some(Kind::Address),
            };
            match kind {
                Some(kind) => {
                    self.note(kind, *strayed.get_or_insert_with(|| pair.why_strayed(i)), example)
                }
                None => self.same_address += 1,
            }
            let (ours, theirs) = (&pair.ours[i], &pair.theirs[j]);
            let timing = (ours.time, ours.stall & abi::Instruction::STALL_MASK, ours.duration);
            if timing == (theirs.time, theirs.stall(), theirs.duration()) {
                self.same_timing += 1;
            } else {
                self.note(Kind::Timing, pair.why_retimed(i, j), example);
            }
            if !same_category(ours, theirs) {
                self.note(Kind::Category, pair.lost_data(), example);
            }
        }
    }

    fn note(&mut self, kind: Kind, reason: Option<Reason>, example: impl FnOnce() -> Example) {
        let group = self.differences.entry((reason, kind)).or_default();
        group.count += 1;
        if group.first.len() < self.max_examples {
            group.first.push(example());
        }
    }
}

/// Our categories are the finer ones.
fn same_category(ours: &Record, theirs: &abi::Instruction) -> bool {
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
fn align(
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
struct Pair<'a> {
    program: &'a Program,
    trace: &'a Trace,
    stream: u32,
    wave: Option<(u32, &'a Wave)>,
    ours: Vec<Record>,
    life: Option<abi::Life>,
    theirs: &'a [abi::Instruction],
}

impl<'a> Pair<'a> {
    fn new(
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

    fn address(&self, i: usize) -> Option<GpuAddress> {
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

    fn lost_data(&self) -> Option<Reason> {
        let lost = match self.wave {
            Some((_, wave)) => wave.verdict == Verdict::Lost,
            None => self.trace.streams[self.stream as usize].losses > 0,
        };
        lost.then_some(Reason::LostData)
    }

    fn why_unpaired(&self, ours: Option<usize>, _theirs: Option<usize>) -> Option<Reason> {
        match ours {
            Some(i) if self.ours[i].token == Token::Export => Some(Reason::Export),
            Some(i) if self.mnemonic(i) == "s_barrier_wait" => Some(Reason::BarrierWait),
            _ => self.lost_data(),
        }
    }

    /// Why the addresses first differ at our record `i`.
    fn why_strayed(&self, i: usize) -> Option<Reason> {
        let (_, wave) = self.wave?;
        if wave.verdict == Verdict::Lost {
            Some(Reason::LostData)
        } else if wave.stage.is_some_and(|stage| stage != HwStage::Cs) {
            Some(Reason::Graphics)
        } else if (i.saturating_sub(1)..=i).any(|i| self.mnemonic(i) == "s_barrier_wait") {
            Some(Reason::BarrierWait)
        } else {
            self.instruction(i)?.is_raw().then_some(Reason::TextMatch)
        }
    }

    fn why_retimed(&self, i: usize, j: usize) -> Option<Reason> {
        let (ours, theirs) = (&self.ours[i], &self.theirs[j]);
        let before = i.checked_sub(1);
        // An immediate and a wave's end start where the record before them ends.
        let follows = matches!(ours.token, Token::Immediate | Token::Barrier | Token::End);
        let same_start = (ours.time, ours.stall) == (theirs.time, theirs.stall());
        let at_or_after = |is: &dyn Fn(usize) -> bool| {
            (same_start && is(i)) || (follows && before.is_some_and(is))
        };
        let gfx11 = matches!(self.trace.generation, Some(Generation::Gfx11 | Generation::Gfx11_5));
        if at_or_after(&|i| self.ours[i].token == Token::Barrier) {
            Some(Reason::Barrier)
        } else if gfx11 && at_or_after(&|i| self.mnemonic(i).contains("f64")) {
            Some(Reason::Fp64)
        } else if before.is_some_and(|i| self.ours[i].token == Token::Export) {
            Some(Reason::Export)
        } else if before.is_some_and(|i| self.mnemonic(i) == "s_barrier_wait") {
            Some(Reason::BarrierWait)
        } else {
            self.lost_data()
        }
    }

    fn example_of_wave(&self) -> Example {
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

    fn example(&self, ours: Option<usize>, theirs: Option<usize>) -> Example {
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
                let instruction = address.and_then(|address| instruction_at(self.program, address));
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
