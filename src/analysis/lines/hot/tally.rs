//! The few figures of a line that a ranking needs. All of its [`Figures`](super::super::Figures)
//! take twice as long.

use rgp_decoder::code::Program;
use rgp_decoder::trace::{Trace, Wave};

use crate::analysis::code::line_map::LineMap;
use crate::analysis::lines::Metric;
use crate::analysis::lines::distribution::Distribution;
use crate::analysis::lines::figures::is_ambiguous;
use crate::analysis::lines::frame_time::LineTimes;
use crate::analysis::lines::meter::{Meter, Reading};
use crate::analysis::waves::sample::Sample;

#[derive(Default)]
pub struct Tally {
    pub hits: u64,
    /// Hits by waves that fit other code just as well.
    pub ambiguous: u64,
    /// Of the ranking's metric, or for frame time of latency.
    pub values: Distribution,
    /// `None` if that of no hit is known.
    pub latency: Option<u64>,
    pub stall: u64,
    pub frame: f64,
}

impl Tally {
    /// The total of the ranking's metric.
    pub fn heat(&self, metric: Metric) -> f64 {
        if metric == Metric::Frame { self.frame } else { self.values.total() as f64 }
    }

    pub fn merge(&mut self, other: &Self) {
        self.hits += other.hits;
        self.ambiguous += other.ambiguous;
        self.values.merge(&other.values);
        self.add_latency(other.latency);
        self.stall += other.stall;
        self.frame += other.frame;
    }

    #[inline]
    fn add_latency(&mut self, cycles: Option<u64>) {
        if let Some(cycles) = cycles {
            *self.latency.get_or_insert(0) += cycles;
        }
    }
}

#[derive(Default)]
pub struct Tallies {
    pub lines: LineMap<Tally>,
    /// The records that have no line.
    unplaced: Tally,
}

impl Tallies {
    /// They have no frame time until [`Self::add_frame_time`].
    pub fn new(program: &Program, trace: &Trace, waves: &[u32], metric: Metric) -> Self {
        let sample = Sample::new(trace, waves);
        let meter = Meter::new(program, trace, &sample, &[metric]);
        let gather = |waves: &[&Wave]| {
            let (mut all, mut reading) = (Self::default(), Reading::default());
            for wave in waves {
                meter.read(wave, &mut reading);
                for (index, record) in reading.records.iter().enumerate() {
                    let line = all.lines.entry(program, record.line).unwrap_or(&mut all.unplaced);
                    line.hits += 1;
                    line.ambiguous += u64::from(is_ambiguous(wave, record));
                    line.add_latency(record.latency.map(u64::from));
                    line.stall += u64::from(record.stall);
                    if let Some(value) = meter.value(&reading, index, metric.per_record()) {
                        line.values.add(value);
                    }
                }
            }
            all
        };
        let mut all = sample.fold(gather, |all, more| {
            all.unplaced.merge(&more.unplaced);
            all.lines.merge(more.lines, |line, more| line.merge(&more));
        });
        all.lines.values_mut().for_each(|line| line.values.finish());
        all
    }

    /// `times` are of the same records.
    pub fn add_frame_time(&mut self, program: &Program, times: &LineTimes) {
        for (function, index, time) in times.iter() {
            if let Some(line) = self.lines.entry(program, program.line(function, index)) {
                line.frame = time.cycles();
            }
        }
        self.unplaced.frame = times.unplaced.cycles();
    }

    /// Over all records, those without a line included.
    pub fn sum(&self, figure: impl Fn(&Tally) -> f64) -> f64 {
        let lines = self.lines.functions().flat_map(|(_, lines)| lines);
        lines.chain([&self.unplaced]).fold(0.0, |sum, line| sum + figure(line))
    }
}
