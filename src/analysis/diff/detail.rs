//! The aligned listings of one pair, with what each line and each range of rows cost.

use super::{AFTER, Alignment, BEFORE, Pair};
use crate::analysis::lines::range;
use crate::analysis::lines::{Figures, Measured, Metric, Statistic};
use rgp_decoder::code::{Line, Program};
use rgp_decoder::trace::Trace;
use std::ops::Range;
use std::sync::Arc;

/// The two captures that a [`Pair`] is from.
pub type Captures<'a> = [(&'a Program, &'a Trace); 2];

/// One line or range on both sides. A side is `None` if it lacks the code, or its figure is unknown.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Compared {
    pub hits: [Option<u64>; 2],
    pub values: [Option<f64>; 2],
    /// After less before. Code that one side lacks counts as 0 there.
    pub change: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Detail {
    pub alignment: Alignment,
    is_shader: bool,
    /// If the side has waves: the function's first line, and their figures in all functions.
    timing: [Option<(Option<Line>, Arc<Figures>)>; 2],
}

impl Detail {
    /// `measure` gives the figures of some waves of one side.
    pub fn new(
        captures: Captures,
        pair: &Pair,
        measure: impl Fn(usize, &[u32]) -> Figures,
    ) -> Self {
        let figures =
            [BEFORE, AFTER].map(|side| Some(Arc::new(measure(side, &pair.timed(side)?.waves))));
        Self::with(captures, pair, figures)
    }

    fn with(captures: Captures, pair: &Pair, mut figures: [Option<Arc<Figures>>; 2]) -> Self {
        let timing = [BEFORE, AFTER].map(|side| {
            let first =
                pair.versions[side].as_ref().map(|it| captures[side].0.line(it.function, 0));
            Some((first, figures[side].take()?))
        });
        let listings = [BEFORE, AFTER].map(|side| pair.listing(side, captures[side].0));
        Self { alignment: Alignment::of(listings), is_shader: pair.latest().1.is_shader, timing }
    }

    pub fn row(&self, row: usize, metric: Metric, statistic: Statistic) -> Compared {
        let lines = self.alignment.rows[row].lines;
        let measured = [BEFORE, AFTER].map(|side| {
            let (_, figures) = self.timing[side].as_ref()?;
            Some(&figures.line(self.line(row, side)?)?.measured)
        });
        self.compare(lines.map(|line| line.is_some()), measured, metric, statistic)
    }

    /// Passes through ranges of rows, such as blocks, for [`Detail::range`].
    pub fn passes(
        &self,
        captures: Captures,
        pair: &Pair,
        ranges: &[Range<usize>],
        metrics: &[Metric],
    ) -> Vec<[Option<Measured>; 2]> {
        let mut passes = vec![[None, None]; ranges.len()];
        for (side, (program, trace)) in captures.into_iter().enumerate() {
            let Some(version) = pair.timed(side) else { continue };
            let lines: Vec<_> =
                ranges.iter().map(|rows| self.alignment.lines(side, rows)).collect();
            let mut measured =
                range::passes(program, trace, &version.waves, version.function, &lines, metrics);
            if let Some((Some(first), figures)) = &self.timing[side] {
                for (passes, lines) in measured.iter_mut().zip(lines) {
                    figures.add_frame_time(passes, *first, lines);
                }
            }
            passes
                .iter_mut()
                .zip(measured)
                .for_each(|(both, measured)| both[side] = Some(measured));
        }
        passes
    }

    pub fn range(
        &self,
        rows: &Range<usize>,
        passes: &[Option<Measured>; 2],
        metric: Metric,
        statistic: Statistic,
    ) -> Compared {
        let present = [BEFORE, AFTER].map(|side| !self.alignment.lines(side, rows).is_empty());
        self.compare(present, passes.each_ref().map(Option::as_ref), metric, statistic)
    }

    fn compare(
        &self,
        present: [bool; 2],
        measured: [Option<&Measured>; 2],
        metric: Metric,
        statistic: Statistic,
    ) -> Compared {
        let timed = self.timing.each_ref().map(Option::is_some);
        let hits = [BEFORE, AFTER].map(|side| {
            (present[side] && timed[side])
                .then(|| measured[side].map_or(0, |measured| measured.hits))
        });
        // What never ran adds nothing to a sum, but has no mean and no median.
        let is_sum = matches!(statistic, Statistic::PerWave | Statistic::Total);
        let values = [BEFORE, AFTER].map(|side| match hits[side]? {
            0 => is_sum.then_some(0.0),
            _ => measured[side]?.value(metric, statistic),
        });
        let [before, after] = [BEFORE, AFTER]
            .map(|side| if present[side] { values[side] } else { timed[side].then_some(0.0) });
        Compared { hits, values, change: after.zip(before).map(|(after, before)| after - before) }
    }

    /// The rows whose figure changed, each with its change, largest first in either direction.
    pub fn largest_changes(&self, metric: Metric, statistic: Statistic) -> Vec<(usize, f64)> {
        let change = |row| Some((row, self.row(row, metric, statistic).change?));
        let mut changes: Vec<_> = (0..self.alignment.rows.len()).filter_map(change).collect();
        changes.retain(|&(_, change)| change != 0.0);
        changes.sort_by(|a, b| b.1.abs().total_cmp(&a.1.abs()));
        changes
    }

    /// The line of AFTER whose latency per wave grew most, if any grew. It can be in one of the
    /// functions among `pairs` that this one's waves called.
    pub fn worst_line(&self, captures: Captures, pairs: &[Pair]) -> Option<Line> {
        let reached = self.timing[AFTER].as_ref()?.1.functions();
        let is_callee = |pair: &&Pair| {
            let version = pair.versions[AFTER].as_ref().filter(|version| !version.is_shader);
            self.is_shader
                && version.is_some_and(|it| reached.iter().any(|cost| cost.function == it.function))
        };
        let callees = pairs.iter().filter(is_callee).filter_map(|pair| {
            let figures = self.timing.each_ref().map(|side| Some(side.as_ref()?.1.clone()));
            Self::with(captures, pair, figures).most_grown()
        });
        callees.chain(self.most_grown()).max_by(|a, b| a.1.total_cmp(&b.1)).map(|(line, _)| line)
    }

    fn most_grown(&self) -> Option<(Line, f64)> {
        let changes = self.largest_changes(Metric::Latency, Statistic::PerWave).into_iter();
        let mut grown = changes.filter(|&(_, change)| change > 0.0);
        grown.find_map(|(row, change)| Some((self.line(row, AFTER)?, change)))
    }

    /// `None` if the side lacks the row's instruction, or has no waves.
    fn line(&self, row: usize, side: usize) -> Option<Line> {
        let first = self.timing[side].as_ref()?.0?;
        Some(Line::from_raw(first.raw() + self.alignment.rows[row].lines[side]? as u32))
    }
}
