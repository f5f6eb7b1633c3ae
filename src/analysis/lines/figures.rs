//! Figures for each line of a listing.

use std::cmp::Reverse;
use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::trace::{Confidence, Record, Status, Token, Trace, Wave};

use super::frame_time::{LineTimes, Part};
use super::meter::{Meter, Reading};
use super::metric::{Measured, Metric, Statistic};
use crate::analysis::code::line_map::LineMap;
use crate::analysis::simd::cover::Cover;
use crate::analysis::waves::sample::Sample;

/// What a set of waves did on each line of every function that it reached.
#[derive(Clone, Debug, Default)]
pub struct Figures {
    /// The waves that were counted.
    pub waves: u32,
    /// The records that have no line, such as a prolog's and context switches.
    pub unplaced: Measured,
    totals: [f64; Metric::ALL.len()],
    lines: LineMap<Option<Box<LineFigures>>>,
}

#[derive(Clone, Debug, Default)]
pub struct LineFigures {
    pub measured: Measured,
    /// Hits on which a branch was taken.
    pub taken: u64,
    /// Hits by waves that fit other code just as well.
    pub ambiguous: u64,
    /// Summed over the hits. All zero without [`Metric::Uncovered`].
    pub cover: Cover,
    /// The part of its frame time in which it occupied a unit. In the rest no wave had anything to run.
    pub executing: f64,
    lane_sum: u64,
    lane_hits: u64,
}

impl LineFigures {
    /// The mean number of active lanes, where the trace counts them.
    pub fn lanes(&self) -> Option<f64> {
        (self.lane_hits > 0).then(|| self.lane_sum as f64 / self.lane_hits as f64)
    }

    /// From 0 to 1. It means something only for a branch.
    pub fn taken_share(&self) -> f64 {
        self.taken as f64 / self.measured.hits as f64
    }
}

/// What ran in one function, without the functions that it called.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FunctionCost {
    pub function: FunctionId,
    pub hits: u64,
    pub latency: u64,
    /// Its share of the waves' summed latency, from 0 to 1.
    pub cost: f64,
}

impl Figures {
    /// Measures latency and the other `metrics`. The rest stay unknown, and so does frame time
    /// until [`Self::with_frame_time`].
    pub fn new(program: &Program, trace: &Trace, waves: &[u32], metrics: &[Metric]) -> Self {
        Self::measure(program, trace, waves, 0..usize::MAX, metrics)
    }

    /// The figures of a stretch of one wave, such as an iteration of a loop.
    pub fn of_records(
        program: &Program,
        trace: &Trace,
        wave: u32,
        records: Range<usize>,
        metrics: &[Metric],
    ) -> Self {
        Self::measure(program, trace, &[wave], records, metrics)
    }

    fn measure(
        program: &Program,
        trace: &Trace,
        waves: &[u32],
        records: Range<usize>,
        metrics: &[Metric],
    ) -> Self {
        let sample = Sample::new(trace, waves);
        let meter = Meter::new(program, trace, &sample, metrics);
        let gather = |waves: &[&Wave]| {
            let (mut gathered, mut reading) = (Gathered::default(), Reading::default());
            for wave in waves {
                meter.read(wave, &mut reading);
                gathered.add(program, trace, wave, &meter, &reading, records.clone());
            }
            gathered
        };
        sample.fold(gather, Gathered::merge).finish(sample.waves.len() as u32)
    }

    /// Adds [`Metric::Frame`] from the times of the same records, unless those are all 0. That means
    /// that the trace ties none of the frame to their shader.
    pub fn with_frame_time(mut self, program: &Program, times: &LineTimes) -> Self {
        if times.total().cycles() == 0.0 {
            return self;
        }
        let mut sum = 0.0;
        for (function, index, time) in times.iter() {
            if let Some(Some(line)) = self.lines.entry(program, program.line(function, index)) {
                line.measured.frame = Some(time.cycles());
                line.executing = time.part(Part::Executing);
                sum += time.cycles();
            }
        }
        self.unplaced.frame = Some(times.unplaced.cycles());
        self.totals[Metric::Frame as usize] = sum + times.unplaced.cycles();
        self
    }

    fn with_totals(self) -> Self {
        let mut totals = [0.0; Metric::ALL.len()];
        for line in self.iter().map(|(.., line)| &line.measured).chain([&self.unplaced]) {
            totals.iter_mut().zip(Metric::ALL).for_each(|(sum, metric)| *sum += line.total(metric));
        }
        Self { totals, ..self }
    }

    /// `None` for a line with no record: it did not run, or leaves no token, as `s_delay_alu`.
    pub fn line(&self, line: Line) -> Option<&LineFigures> {
        self.lines.get(line)?.as_deref()
    }

    /// The lines that have records, in address order.
    pub fn iter(&self) -> impl Iterator<Item = (FunctionId, usize, &LineFigures)> {
        self.lines.functions().flat_map(|(function, lines)| {
            let lines = lines.iter().enumerate();
            lines.filter_map(move |(index, line)| Some((function, index, line.as_deref()?)))
        })
    }

    /// The functions that have records, in address order.
    pub fn reached(&self) -> impl Iterator<Item = FunctionId> {
        self.lines.functions().map(|(function, _)| function)
    }

    pub fn total(&self, line: Line, metric: Metric) -> f64 {
        self.line(line).map_or(0.0, |line| line.measured.total(metric))
    }

    /// A metric's total over all records, those without a line included.
    pub fn sum(&self, metric: Metric) -> f64 {
        self.totals[metric as usize]
    }

    /// The share of a metric's sum that `cycles` are, from 0 to 1. It is 0 if the sum is.
    pub fn share_of(&self, cycles: f64, metric: Metric) -> f64 {
        if self.sum(metric) > 0.0 { cycles / self.sum(metric) } else { 0.0 }
    }

    /// A line's or a range's share of a metric's sum, from 0 to 1.
    pub fn share(&self, measured: &Measured, metric: Metric) -> Option<f64> {
        let is_known = measured.value(metric, Statistic::Total).is_some();
        is_known.then(|| self.share_of(measured.total(metric), metric))
    }

    /// A line's share of the summed latency, from 0 to 1.
    pub fn cost(&self, line: Line) -> Option<f64> {
        self.share(&self.line(line)?.measured, Metric::Latency)
    }

    /// The share of a metric's sum that one function's own lines have, from 0 to 1.
    pub fn function_share(&self, function: FunctionId, metric: Metric) -> f64 {
        self.share_of(self.function_total(function, metric), metric)
    }

    pub fn function_total(&self, function: FunctionId, metric: Metric) -> f64 {
        let own = self.iter().filter(|line| line.0 == function);
        own.fold(0.0, |sum, (.., line)| sum + line.measured.total(metric))
    }

    /// A metric's total over some indices of a function's listing.
    pub fn range_total(&self, first: Line, indices: Range<usize>, metric: Metric) -> f64 {
        let lines = indices.map(|index| Line::from_raw(first.raw() + index as u32));
        lines.fold(0.0, |sum, line| sum + self.total(line, metric))
    }

    /// Gives the passes through some indices of a listing their frame time, which is their lines'.
    pub fn add_frame_time(&self, passes: &mut Measured, first: Line, indices: Range<usize>) {
        let is_known = self.sum(Metric::Frame) > 0.0;
        passes.frame = is_known.then(|| self.range_total(first, indices, Metric::Frame));
    }

    /// Costliest first.
    pub fn functions(&self) -> Vec<FunctionCost> {
        let cost = |(function, lines): (FunctionId, &[Option<Box<LineFigures>>])| {
            let lines = lines.iter().flatten().map(|line| &line.measured);
            let latency: u64 =
                lines.clone().map(|it| it.distribution(Metric::Latency).total()).sum();
            let cost = self.share_of(latency as f64, Metric::Latency);
            FunctionCost { function, hits: lines.map(|line| line.hits).sum(), latency, cost }
        };
        let mut functions: Vec<_> = self.lines.functions().map(cost).collect();
        functions.sort_by_key(|function| Reverse(function.latency));
        functions
    }
}

/// Whether a record is of a wave that fits other code just as well.
#[inline]
pub(super) fn is_ambiguous(wave: &Wave, record: &Record) -> bool {
    wave.status(record) == Status::Resolved(Confidence::Ambiguous)
}

/// One thread's share of [`Figures`].
#[derive(Default)]
struct Gathered {
    lines: LineMap<Option<Box<LineFigures>>>,
    unplaced: Measured,
}

impl Gathered {
    fn add(
        &mut self,
        program: &Program,
        trace: &Trace,
        wave: &Wave,
        meter: &Meter,
        reading: &Reading,
        wanted: Range<usize>,
    ) {
        let counts_lanes = trace.streams[wave.stream as usize].has_population_tokens;
        let mut lanes = counts_lanes.then_some(wave.lanes);
        let mut changes = trace.records(wave).lane_changes().iter().peekable();
        for index in wanted.start..wanted.end.min(reading.records.len()) {
            while let Some(change) = changes.next_if(|change| change.record as usize <= index) {
                lanes = change.lanes;
            }
            let (record, values) = (&reading.records[index], meter.values(reading, index));
            let Some(line) = self.lines.entry(program, record.line) else {
                self.unplaced.add(values);
                continue;
            };
            let line = line.get_or_insert_default();
            line.measured.add(values);
            line.taken += u64::from(record.token == Token::BranchTaken);
            line.ambiguous += u64::from(is_ambiguous(wave, record));
            if let Some(&cover) = reading.covers.get(index) {
                line.cover += cover;
            }
            if let Some(lanes) = lanes {
                line.lane_sum += u64::from(lanes);
                line.lane_hits += 1;
            }
        }
    }

    fn merge(&mut self, other: Self) {
        self.unplaced.merge(&other.unplaced);
        self.lines.merge(other.lines, |line, more| {
            let Some(more) = more else { return };
            let line = line.get_or_insert_default();
            line.measured.merge(&more.measured);
            line.taken += more.taken;
            line.ambiguous += more.ambiguous;
            line.cover += more.cover;
            line.lane_sum += more.lane_sum;
            line.lane_hits += more.lane_hits;
        });
    }

    fn finish(self, waves: u32) -> Figures {
        let Self { mut lines, mut unplaced } = self;
        lines.values_mut().flatten().for_each(|line| line.measured.finish(waves));
        unplaced.finish(waves);
        Figures { waves, unplaced, totals: Default::default(), lines }.with_totals()
    }
}
