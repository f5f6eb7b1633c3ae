//! All that a set of waves, or one trip of a wave through a loop, tells about its lines.

use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::trace::{Status, Trace};

use super::blame::Blame;
use super::figures::{Figures, LineFigures};
use super::flow::Paths;
use super::frame_time::LineTimes;
use super::metric::Metric;
use super::mix::Mix;
use crate::analysis::waves::counts::RecordCounts;
use crate::analysis::waves::sample::Sample;

pub struct Measurements {
    pub waves: Vec<u32>,
    /// Of the iteration, if one is chosen. All else is of whole waves.
    pub figures: Figures,
    pub is_iteration: bool,
    pub blame: Blame,
    pub paths: Paths,
    pub mix: Mix,
    /// The resolved records of the waves that were counted, by `Confidence as usize`.
    pub by_confidence: [u64; 3],
    /// The latency in `figures` of unresolved records. The rest that has no line is context switches'.
    pub unresolved_latency: u64,
    /// For each metric, the lines that have any of it, hottest first. A shader has those of every
    /// function that its waves ran, and a called function only its own.
    rankings: [Vec<Line>; Metric::ALL.len()],
}

impl Measurements {
    /// `called` is the function to rank alone. `iteration` is a wave and the records of its trip.
    /// `times` are of the same records.
    pub fn new(
        (program, trace): (&Program, &Trace),
        waves: Vec<u32>,
        times: &LineTimes,
        called: Option<FunctionId>,
        iteration: Option<(u32, Range<usize>)>,
    ) -> Self {
        let is_iteration = iteration.is_some();
        let records = iteration.as_ref().map_or(0..usize::MAX, |(_, records)| records.clone());
        let figures = match iteration {
            Some((wave, records)) => {
                Figures::of_records(program, trace, wave, records, &Metric::ALL)
            }
            None => Figures::new(program, trace, &waves, &Metric::ALL),
        };
        let figures = figures.with_frame_time(program, times);
        let rankings = Metric::ALL.map(|metric| {
            let lines = figures.iter().filter(|line| called.is_none_or(|called| called == line.0));
            let totals = lines.map(|(function, index, line)| {
                (line.measured.total(metric), program.line(function, index))
            });
            let mut totals: Vec<_> = totals.filter(|(total, _)| *total > 0.0).collect();
            totals.sort_by(|a, b| b.0.total_cmp(&a.0));
            totals.into_iter().map(|(_, line)| line).collect()
        });
        let blame = Blame::new(program, trace, &waves);
        let (paths, mix) = (Paths::new(program, trace, &waves), Mix::new(program, trace, &waves));
        let (mut counts, mut unresolved_latency) = (RecordCounts::default(), 0);
        for wave in Sample::new(trace, &waves).waves {
            counts += RecordCounts::of(wave);
            if wave.unresolved > 0 {
                let all = trace.records(wave);
                unresolved_latency += (all.iter().take(records.end).skip(records.start))
                    .filter(|record| matches!(wave.status(record), Status::Unresolved(_)))
                    .filter_map(|record| record.latency.map(u64::from))
                    .sum::<u64>();
            }
        }

        Self {
            waves,
            figures,
            is_iteration,
            blame,
            paths,
            mix,
            by_confidence: counts.by_confidence,
            unresolved_latency,
            rankings,
        }
    }

    pub fn ranking(&self, metric: Metric) -> &[Line] {
        &self.rankings[metric as usize]
    }

    /// Whether any record that was counted has a line.
    pub fn has_figures(&self) -> bool {
        self.figures.iter().next().is_some()
    }

    /// The wave, if the set has just one.
    pub fn only_wave(&self) -> Option<u32> {
        self.waves.first().copied().filter(|_| self.waves.len() == 1)
    }

    /// How often a block ran.
    pub fn entries(&self, program: &Program, function: FunctionId, block: usize) -> u64 {
        if !self.is_iteration {
            return self.paths.entries(function, block);
        }
        let lines = program.listing(function).blocks()[block].range.clone();
        let recorded = lines.filter_map(|index| self.figures.line(program.line(function, index)));
        recorded.map(|line| line.measured.hits).min().unwrap_or(0)
    }

    /// See [`hits`].
    pub fn hits(&self, program: &Program, function: FunctionId, index: usize) -> Option<u64> {
        let entries = || self.entries(program, function, program.listing(function).block_of(index));
        hits(&self.figures, self.figures.line(program.line(function, index)), entries)
    }
}

/// A line's records, or 0 if its block has no `entries`. Unknown without waves, and for a line
/// that leaves no record in a block that ran, such as `s_delay_alu`.
pub fn hits(
    all: &Figures,
    own: Option<&LineFigures>,
    entries: impl FnOnce() -> u64,
) -> Option<u64> {
    let recorded = own.map(|line| line.measured.hits);
    recorded.or_else(|| (all.waves > 0 && entries() == 0).then_some(0))
}
