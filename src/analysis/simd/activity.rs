//! Gives each cycle of a traced SIMD to the records that account for it.
//!
//! A cycle in which an instruction occupied a unit is that instruction's: the matrix unit's first,
//! then the vector ALU's, the scalar unit's, and any other's. One in which none did is shared equally
//! among the waves on the SIMD. Amounts are in [`PARTS`] of a cycle, so that sums do not depend on their order.

use std::collections::BTreeMap;
use std::ops::Range;

use rayon::prelude::*;
use rgp_decoder::code::Program;
use rgp_decoder::trace::{Record, Token, Trace, Wave};

use super::busy::{self, Simd, Word};
use super::matrix::MatrixLines;
use crate::analysis::waves::sample::Sample;

/// The parts of a cycle. Every number of waves up to 16 divides it.
pub const PARTS: u64 = 720_720;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Vector,
    /// Scalar arithmetic and the issue of scalar loads.
    Scalar,
    /// The issue of vector memory, LDS and export instructions, branches and messages.
    Other,
    /// Its tokens are those of the vector ALU, so only the code tells the two apart.
    Matrix,
}

pub const UNITS: usize = 4;

impl Unit {
    pub const ARITHMETIC: [Self; 3] = [Self::Vector, Self::Scalar, Self::Matrix];

    /// `None` for a wait, a nop, or an instruction that the hardware skipped.
    #[inline]
    pub fn of(token: Token) -> Option<Self> {
        match token {
            Token::Valu => Some(Self::Vector),
            Token::Salu | Token::Smem => Some(Self::Scalar),
            Token::Immediate | Token::Barrier | Token::End | Token::ContextSwitch => None,
            _ => Some(Self::Other),
        }
    }

    /// The unit that a record occupied, and when.
    #[inline]
    pub fn occupied_by(record: &Record, matrix: &MatrixLines) -> Option<(Self, Range<u64>)> {
        let of_token = || Some((Self::of(record.token)?, busy::executing(record)));
        matrix.busy(record).map(|cycles| (Self::Matrix, cycles)).or_else(of_token)
    }
}

/// The work of a sample's waves and of all that ran beside them, whatever their shader or verdict.
pub struct Activity {
    simds: BTreeMap<Simd, SimdActivity>,
    pub matrix: MatrixLines,
}

pub struct SimdActivity {
    /// The last is empty, and later than any cycle.
    words: Vec<Word<UNITS>>,
    /// For each word, the cycles before it in which any unit was at work.
    busy_before: Vec<u64>,
    /// In order of time, from cycle 0 on.
    steps: Vec<Step>,
}

/// A change in the number of waves on the SIMD.
#[derive(Clone, Copy, Default)]
struct Step {
    time: u64,
    /// The cycles before `time` in which no unit was at work.
    unused: u64,
    /// What a wave that was always resident would have got of them.
    parts: u64,
    /// What each wave gets of an unused cycle from here on.
    rate: u64,
}

impl Activity {
    pub fn new(program: &Program, trace: &Trace, sample: &Sample) -> Self {
        let waves = busy::beside(trace, &sample.waves);
        let mut edges = BTreeMap::<Simd, Vec<(u64, i64)>>::new();
        for wave in &waves {
            let span = busy::span(trace, wave);
            edges.entry(busy::simd(wave)).or_default().extend([(span.start, 1), (span.end, -1)]);
        }
        let matrix = MatrixLines::new(program, &waves);
        let unit_of = |record: &Record| {
            Unit::occupied_by(record, &matrix).map(|(unit, cycles)| (unit as usize, cycles))
        };
        let work = busy::work(trace, waves.into_iter(), unit_of).into_par_iter();
        let simds = work.map(|(simd, words)| (simd, SimdActivity::new(words, &edges[&simd])));
        Self { simds: simds.collect(), matrix }
    }

    /// The SIMD of one of the sample's waves.
    pub fn of(&self, simd: Simd) -> &SimdActivity {
        &self.simds[&simd]
    }
}

impl SimdActivity {
    fn new(mut words: Vec<Word<UNITS>>, edges: &[(u64, i64)]) -> Self {
        let running = words.iter().scan(0, |sum, word| {
            *sum += u64::from(in_use(word).count_ones());
            Some(*sum)
        });
        let busy_before = std::iter::once(0).chain(running).collect();
        words.push(Word::empty(u64::MAX / 64 + 1));
        let simd = Self { words, busy_before, steps: vec![Step::default()] };

        let mut edges = edges.to_vec();
        edges.sort_unstable_by_key(|&(time, _)| time);
        let (mut steps, mut last) = (vec![Step::default()], Step::default());
        let (mut cursor, mut resident) = (simd.cursor(0), 0);
        for (time, change) in edges {
            resident += change;
            let unused = cursor.unused(time);
            let rate = PARTS.checked_div(resident.max(0) as u64).unwrap_or(0);
            last = Step { time, unused, parts: last.parts_at(unused), rate };
            steps.push(last);
        }
        Self { steps, ..simd }
    }

    /// For questions about `time` and later.
    pub fn cursor(&self, time: u64) -> Cursor<'_> {
        let word = self.words.partition_point(|word| word.index < time / 64);
        let step = self.steps.partition_point(|step| step.time <= time).saturating_sub(1);
        Cursor { simd: self, word, step, parts: 0, busy_until: 0 }
    }
}

impl Step {
    #[inline]
    fn parts_at(self, unused: u64) -> u64 {
        // Only differences matter, and those are of one wave's life.
        self.parts.wrapping_add((unused - self.unused).wrapping_mul(self.rate))
    }
}

#[inline]
fn in_use(word: &Word<UNITS>) -> u64 {
    word.any.iter().fold(0, |all, unit| all | unit)
}

/// Follows one wave along its SIMD. The times that it is asked about must not decrease.
pub struct Cursor<'a> {
    simd: &'a SimdActivity,
    /// No word before it reaches the last time.
    word: usize,
    step: usize,
    /// The last answer of [`Self::unused_parts`], and a time up to which it holds.
    parts: u64,
    busy_until: u64,
}

impl Cursor<'_> {
    #[inline]
    fn unused(&mut self, time: u64) -> u64 {
        let (words, index) = (&self.simd.words, time / 64);
        while words[self.word].index < index {
            self.word += 1;
        }
        let word = &words[self.word];
        let used = if word.index == index { in_use(word) } else { 0 };
        self.busy_until = time + u64::from((used >> (time % 64)).trailing_ones());
        let within = used & !(u64::MAX << (time % 64));
        time - self.simd.busy_before[self.word] - u64::from(within.count_ones())
    }

    /// A running sum of what a resident wave gets of the cycles before `time` in which no unit was
    /// at work. It may wrap. An earlier time than the last gives the same sum again.
    #[inline]
    pub fn unused_parts(&mut self, time: u64) -> u64 {
        if time > self.busy_until {
            let steps = &self.simd.steps;
            while steps.get(self.step + 1).is_some_and(|step| step.time <= time) {
                self.step += 1;
            }
            self.parts = steps[self.step].parts_at(self.unused(time));
        }
        self.parts
    }

    /// The words that reach into `cycles`, each with a mask of them.
    #[inline]
    fn words(&self, cycles: Range<u64>) -> impl Iterator<Item = (&Word<UNITS>, u64)> {
        let (first, end) = (cycles.start / 64, cycles.end);
        let words = self.simd.words[self.word..].iter().skip_while(move |word| word.index < first);
        let words = words.take_while(move |word| word.index < end.div_ceil(64));
        words.map(move |word| (word, busy::mask(word.index, &cycles)))
    }

    /// What an instruction gets for occupying `unit` during `cycles`. It gets half of a cycle in
    /// which another wave was on the same unit.
    #[inline]
    pub fn busy_parts(&self, unit: Unit, cycles: Range<u64>) -> u64 {
        let claimed = |word: &Word<UNITS>| {
            let [vector, scalar, _, matrix] = word.any;
            [matrix, matrix | vector, matrix | vector | scalar, 0][unit as usize]
        };
        // Most instructions have their few cycles to themselves.
        let (word, length) = (&self.simd.words[self.word], cycles.end - cycles.start);
        if word.index == cycles.start / 64 && length < 64 - cycles.start % 64 {
            let taken = (claimed(word) | word.many[unit as usize]) >> (cycles.start % 64);
            if taken & !(u64::MAX << length) == 0 {
                return length * PARTS;
            }
        }
        let halves = self.words(cycles).map(|(word, mask)| {
            let own = mask & !claimed(word);
            2 * own.count_ones() - (own & word.many[unit as usize]).count_ones()
        });
        u64::from(halves.sum::<u32>()) * (PARTS / 2)
    }

    /// How many of `cycles` had work on any of `units`.
    #[inline]
    pub fn working<const N: usize>(&self, units: [Unit; N], cycles: Range<u64>) -> u64 {
        let at_work =
            |word: &Word<UNITS>| units.iter().fold(0, |all, &it| all | word.any[it as usize]);
        self.words(cycles).map(|(word, mask)| u64::from((at_work(word) & mask).count_ones())).sum()
    }
}

/// How busy the SIMDs were while some waves were on them. All are cycles, summed over the SIMDs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Load {
    /// With at least one of the waves on the SIMD.
    pub resident: u64,
    /// The waves' summed lifetimes.
    pub wave_cycles: u64,
    /// Those of `resident` in which the unit worked for any wave at all.
    pub vector: u64,
    pub scalar: u64,
    pub matrix: u64,
    /// Those in which any of the three did.
    pub arithmetic: u64,
}

impl Load {
    pub fn new(trace: &Trace, activity: &Activity, waves: &[&Wave]) -> Self {
        let lives = waves.iter().map(|wave| busy::span(trace, wave));
        let mut load =
            Self { wave_cycles: lives.map(|it| it.end - it.start).sum(), ..Self::default() };
        for (simd, spans) in busy::residence(trace, waves) {
            for span in spans {
                let cursor = activity.of(simd).cursor(span.start);
                load.resident += span.end - span.start;
                load.vector += cursor.working([Unit::Vector], span.clone());
                load.scalar += cursor.working([Unit::Scalar], span.clone());
                load.matrix += cursor.working([Unit::Matrix], span.clone());
                load.arithmetic += cursor.working(Unit::ARITHMETIC, span);
            }
        }
        load
    }

    /// The mean number of the waves on a SIMD that had any. `None` without waves.
    pub fn waves_per_simd(&self) -> Option<f64> {
        (self.resident > 0).then(|| self.wave_cycles as f64 / self.resident as f64)
    }
}
