//! Divides a shader's frame time among its lines, by what the traced SIMD did while its waves were
//! on it. [`activity`](crate::analysis::simd::activity) has the rule for each cycle.

use std::num::Saturating;
use std::ops::{AddAssign, Range};

use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::trace::{Execution, Token, Trace, Wave};

use crate::analysis::code::line_map::LineMap;
use crate::analysis::simd::activity::{Activity, Cursor, UNITS, Unit};
use crate::analysis::simd::busy;
use crate::analysis::waves::sample::Sample;
use crate::analysis::waves::states::{self, State};
use crate::cancel;

/// No dependency between ordinary ALU instructions holds a wave for this many cycles.
pub const LONG_GAP_CYCLES: u64 = 64;

/// The parts of a line's frame time, in the order of [`LineTime::parts`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    /// Its instruction occupied a unit.
    Executing,
    /// No unit was at work, and the instruction stalled or waited.
    Held,
    /// No unit was at work, and the wave had not yet tried its next instruction.
    Gap,
    /// The same, for at least [`LONG_GAP_CYCLES`].
    LongGap,
}

const PARTS: usize = 4;

/// One line's frame time in cycles, with the counts that explain it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct LineTime<T = f64> {
    parts: [T; PARTS],
    pub hits: u64,
    /// Hits on which a branch was taken.
    pub taken: u64,
    /// The cycles for which its instruction occupied a unit, summed over the hits.
    pub unit_cycles: u64,
    /// The cycles at a wait or a barrier, summed over the hits.
    pub waited: u64,
    /// Those of them in which the SIMD did vector or scalar work.
    pub hidden: u64,
}

impl LineTime {
    pub fn part(&self, part: Part) -> f64 {
        self.parts[part as usize]
    }

    pub fn cycles(&self) -> f64 {
        self.parts.iter().sum()
    }
}

impl<T: AddAssign> AddAssign for LineTime<T> {
    fn add_assign(&mut self, other: Self) {
        self.parts.iter_mut().zip(other.parts).for_each(|(sum, more)| *sum += more);
        self.hits += other.hits;
        self.taken += other.taken;
        self.unit_cycles += other.unit_cycles;
        self.waited += other.waited;
        self.hidden += other.hidden;
    }
}

/// In the units of [`Activity`]. Only a damaged trace is long enough to saturate one.
type Weight = LineTime<Saturating<u64>>;

impl Weight {
    fn total(&self) -> f64 {
        self.parts.iter().map(|part| part.0 as f64).sum()
    }

    fn scaled(self, scale: f64) -> LineTime {
        let Self { parts, hits, taken, unit_cycles, waited, hidden } = self;
        let parts = parts.map(|part| part.0 as f64 * scale);
        LineTime { parts, hits, taken, unit_cycles, waited, hidden }
    }
}

#[derive(Clone, Debug, Default)]
pub struct LineTimes<T = f64> {
    lines: LineMap<LineTime<T>>,
    /// The records that have no line. With no record at all, it has the whole time.
    pub unplaced: LineTime<T>,
    /// The part of the time in which waves had not yet tried their first instruction, from 0 to 1.
    /// No line held them then, so it is spread over all. A merge does not keep it.
    pub before_first_line: f64,
}

impl<T: AddAssign> LineTimes<T> {
    pub fn merge(&mut self, other: Self) {
        self.lines.merge(other.lines, |sum, more| *sum += more);
        self.unplaced += other.unplaced;
    }
}

impl LineTimes {
    /// Divides `cycles` among the records of `sample`, and keeps those whose place in their wave is
    /// in `wanted`. `activity` must cover the sample.
    pub fn new(
        (program, trace): (&Program, &Trace),
        activity: &Activity,
        sample: &Sample,
        wanted: Range<usize>,
        cycles: f64,
    ) -> Self {
        let gather = |waves: &[&Wave]| {
            let mut weights = Weights::default();
            for wave in waves {
                weights.add(program, trace, wave, activity, &wanted);
            }
            weights
        };
        let Weights { kept, left_out, starting } = sample.fold(gather, |all, more| {
            all.kept.merge(more.kept);
            all.left_out += more.left_out;
            all.starting += more.starting;
        });
        let lines = kept.lines.functions().flat_map(|(_, lines)| lines);
        let total: f64 = lines.chain([&kept.unplaced, &left_out]).map(Weight::total).sum();
        let scale = if total > 0.0 { cycles / total } else { 0.0 };
        let mut unplaced = kept.unplaced.scaled(scale);
        if total == 0.0 {
            unplaced.parts[Part::Gap as usize] = cycles;
        }
        let before_first_line = starting.0 as f64 / (starting.0 as f64 + total).max(1.0);
        Self { lines: kept.lines.map(|line| line.scaled(scale)), unplaced, before_first_line }
    }

    /// `None` for a line with no record.
    pub fn line(&self, line: Line) -> Option<&LineTime> {
        self.lines.get(line).filter(|line| line.hits > 0)
    }

    /// Each function that has records, with a value for each index in its listing.
    pub fn functions(&self) -> impl Iterator<Item = (FunctionId, &[LineTime])> {
        self.lines.functions()
    }

    /// The lines that have records, in address order.
    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, usize, &LineTime)> {
        self.functions().flat_map(|(function, lines)| {
            let lines = lines.iter().enumerate().filter(|(_, line)| line.hits > 0);
            lines.map(move |(index, line)| (function, index, line))
        })
    }

    /// Of all records, those without a line included.
    pub fn total(&self) -> LineTime {
        let mut total = self.unplaced;
        self.iter().for_each(|(.., &line)| total += line);
        total
    }
}

#[derive(Default)]
struct Weights {
    kept: LineTimes<Saturating<u64>>,
    left_out: Weight,
    starting: Saturating<u64>,
}

impl Weights {
    fn add(
        &mut self,
        program: &Program,
        trace: &Trace,
        wave: &Wave,
        activity: &Activity,
        wanted: &Range<usize>,
    ) {
        cancel::check();
        let mut simd = activity.of(busy::simd(wave)).cursor(wave.start);
        let opens_waits = states::tokens_open_waits(trace);
        let records = trace.records(wave);
        let at_start = simd.unused_parts(wave.start);
        let first = wave.start + records.offsets().first().map_or(0, |&it| u64::from(it));
        let mut reached = simd.unused_parts(first);
        self.starting += reached.wrapping_sub(at_start);
        let mut units_free = [0; UNITS];
        for (index, record) in records.iter().enumerate() {
            let line = match self.kept.lines.entry(program, record.line) {
                _ if !wanted.contains(&index) => &mut self.left_out,
                Some(line) => line,
                None => &mut self.kept.unplaced,
            };
            // Gives the line what the wave gets of the unused cycles since the last charge.
            let mut charge = |line: &mut Weight, simd: &mut Cursor, part: Part, end: u64| {
                let before = std::mem::replace(&mut reached, simd.unused_parts(end));
                line.parts[part as usize] += reached.wrapping_sub(before);
            };
            line.hits += 1;
            line.taken += u64::from(record.token == Token::BranchTaken);

            // On gfx10 the waiting follows a wait's token, and the next immediate has it as stall.
            let stall_at = |index: usize| {
                let next = opens_waits.then(|| records.executions(index..records.len()).next());
                let immediate =
                    |it: &Execution| matches!(it.token, Token::Immediate | Token::Barrier);
                next.flatten().filter(immediate).map_or(0, |it| u64::from(it.stall))
            };
            let latency = record.latency.unwrap_or(record.duration);
            let end = record.time + u64::from(latency) + stall_at(index + 1);
            let (state, held) = states::hold_up(record.token, record.stall, record.duration);
            let issue = record.time + u64::from(held.min(latency));
            if state == State::Waiting {
                let start = (record.time + stall_at(index)).min(end);
                let waiting = start..if opens_waits { end } else { issue };
                line.waited += waiting.end - waiting.start;
                line.hidden += simd.working(Unit::ARITHMETIC, waiting);
            }
            charge(line, &mut simd, Part::Held, issue);
            if let Some((unit, cycles)) = Unit::occupied_by(&record, &activity.matrix) {
                line.unit_cycles += cycles.end - cycles.start;
                // A cycle in which two instructions of the wave overlap stays the earlier one's.
                let free = &mut units_free[unit as usize];
                let own = cycles.start.max(*free)..cycles.end.max(*free);
                *free = own.end;
                line.parts[Part::Executing as usize] += simd.busy_parts(unit, own);
            }
            let gap = end.saturating_sub(record.time + u64::from(record.duration));
            let part = if gap >= LONG_GAP_CYCLES { Part::LongGap } else { Part::Gap };
            charge(line, &mut simd, part, end);
        }
    }
}
