//! Compares the library's waves with ours, record by record.

use std::collections::BTreeMap;

use rgp_decoder::code::Program;
use rgp_decoder::trace::Trace;

use super::difference::{Example, Kind, Reason};
use super::pair::{Pair, align, same_category};
use super::{abi, library};

#[derive(Default)]
pub struct Comparison {
    pub waves: Counts,
    pub records: Counts,
    /// Records that have an address, on each side and on both.
    pub placed: Counts,
    /// Of the paired records, those that both place at one address.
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
            self.note(kind, pair.why_wave_differs(), || pair.example_of_wave());
        }
        // Once the library has lost its place, later addresses differ for the same reason.
        let mut strayed = None;
        // It makes up a record for each barrier wait that it comes to, in the wrong place if it is lost.
        let shifted = |strayed: Option<Option<Reason>>| {
            strayed.flatten().filter(|&reason| reason == Reason::BarrierWait)
        };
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
                let reason = pair.why_unpaired(ours, theirs);
                if theirs.is_some() && reason == Some(Reason::BarrierWait) {
                    strayed.get_or_insert(reason);
                }
                self.note(kind, reason.or(shifted(strayed)), example);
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
                None => self.same_address += u64::from(addresses[0].is_some()),
            }
            let (ours, theirs) = (&pair.ours[i], &pair.theirs[j]);
            let timing = (ours.time, ours.stall & abi::Instruction::STALL_MASK, ours.duration);
            if timing == (theirs.time, theirs.stall(), theirs.duration()) {
                self.same_timing += 1;
            } else {
                self.note(Kind::Timing, pair.why_retimed(i, j).or(shifted(strayed)), example);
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
