//! What the chosen waves did, worked out in the background.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;

use rgp_decoder::code::{FunctionId, Line};
use rgp_decoder::isa::Class;
use rgp_decoder::trace::Status;

use super::position::{Iteration, Position};
use crate::analysis::code::liveness::Liveness;
use crate::analysis::lines::blame::Blame;
use crate::analysis::lines::dependencies::{self, Writer};
use crate::analysis::lines::flow::Paths;
use crate::analysis::lines::mix::Mix;
use crate::analysis::lines::range;
use crate::analysis::lines::{Figures, Measured, Metric};
use crate::analysis::waves::breakdown::add_by_confidence;
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::sample::Sample;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;
use crate::tui::jobs::Job;
use crate::tui::selection::Selection;
use crate::tui::view::Context;

/// All of a selection that decides its waves.
pub type WaveSet = (Option<ShaderKey>, WaveFilter, Pick);

pub fn wave_set(selection: &Selection) -> WaveSet {
    (selection.shader, selection.filter, selection.pick)
}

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
    fn new(session: &Session, selection: &Selection, iteration: Option<Iteration>) -> Self {
        let (program, trace, waves) = (&session.program, &session.trace, selection.waves(session));
        let called = selection.shader.and_then(|key| key.called_function(program));
        let is_iteration = iteration.is_some();
        let records = iteration.as_ref().map_or(0..usize::MAX, |it| it.records.clone());
        let figures = match iteration {
            Some(it) => Figures::of_records(program, trace, it.wave, it.records, &Metric::ALL),
            None => Figures::new(program, trace, &waves, &Metric::ALL),
        };
        let rankings = Metric::ALL.map(|metric| {
            let lines = figures.iter().filter(|line| called.is_none_or(|called| called == line.0));
            let totals = lines.map(|(function, index, line)| {
                (Reverse(line.measured.total(metric)), program.line(function, index))
            });
            let mut totals: Vec<_> = totals.filter(|(total, _)| total.0 > 0).collect();
            totals.sort_unstable();
            totals.into_iter().map(|(_, line)| line).collect()
        });
        let blame = Blame::new(program, trace, &waves);
        let (paths, mix) = (Paths::new(program, trace, &waves), Mix::new(program, trace, &waves));
        let (mut by_confidence, mut unresolved_latency) = ([0; 3], 0);
        for wave in Sample::new(trace, &waves).waves {
            add_by_confidence(
                &mut by_confidence,
                wave,
                wave.resolved,
                wave.ambiguous_records().len() as u32,
            );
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
            by_confidence,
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

    /// A metric's total over some lines of a function.
    pub fn total(&self, first: Line, lines: Range<usize>, metric: Metric) -> u64 {
        lines
            .map(|index| self.figures.total(Line::from_raw(first.raw() + index as u32), metric))
            .sum()
    }

    /// How often a block ran.
    pub fn entries(&self, session: &Session, function: FunctionId, block: usize) -> u64 {
        if !self.is_iteration {
            return self.paths.entries(function, block);
        }
        let lines = session.program.listing(function).blocks()[block].range.clone();
        let recorded =
            lines.filter_map(|index| self.figures.line(session.program.line(function, index)));
        recorded.map(|line| line.measured.hits).min().unwrap_or(0)
    }

    /// How often a line ran. One that leaves no token ran as often as its block.
    pub fn hits(&self, session: &Session, function: FunctionId, index: usize) -> u64 {
        let (program, listing) = (&session.program, session.program.listing(function));
        let recorded = |index| self.figures.line(program.line(function, index));
        if let Some(line) = recorded(index) {
            return line.measured.hits;
        }
        let block = listing.block_of(index);
        let entries = self.entries(session, function, block);
        let is_passed =
            || (index..listing.blocks()[block].range.end).any(|later| recorded(later).is_some());
        let is_silent = listing.instructions()[index].class() == Class::Delay;
        if entries > 0 && (is_silent || is_passed()) { entries } else { 0 }
    }
}

/// Each is `None` while it is worked out, or if nothing on screen needs it.
#[derive(Default)]
pub struct Results {
    pub measurements: Option<Arc<Measurements>>,
    pub liveness: Option<Arc<Liveness>>,
    /// The most vector registers that are live at one line.
    pub peak_registers: u16,
    /// Passes through each block, and then through each loop.
    pub blocks: Option<Arc<Vec<Measured>>>,
    pub range: Option<Arc<Measured>>,
    pub writers: Option<Arc<Vec<Writer>>>,
}

#[derive(Default)]
pub struct Analyses {
    pub results: Results,
    measuring: Job<(WaveSet, Option<Iteration>), Measurements>,
    liveness: Job<FunctionId, Liveness>,
    blocks: Job<(WaveSet, FunctionId), Vec<Measured>>,
    range: Job<(WaveSet, FunctionId, Range<usize>), Measured>,
    writers: Job<(WaveSet, Line), Vec<Writer>>,
}

impl Analyses {
    pub fn measure(&mut self, iteration: Option<Iteration>, cx: &Context) {
        let (session, selection) = (Arc::clone(&cx.session), cx.selection.clone());
        let key = (wave_set(&selection), iteration.clone());
        let measure = move || Measurements::new(&session, &selection, iteration);
        let measurements = self.measuring.get(&cx.jobs, "measuring lines", key, measure);
        self.results = Results { measurements, ..Results::default() };
    }

    /// Asks for what the cursor's surroundings need.
    pub fn look_around(&mut self, position: &Position, cx: &Context) {
        let Some(function) = position.function else { return };
        let (set, jobs, results) = (wave_set(&cx.selection), &cx.jobs, &mut self.results);
        let session = Arc::clone(&cx.session);
        let count = move || Liveness::of(session.program.listing(function));
        results.liveness = self.liveness.get(jobs, "counting live registers", function, count);
        let lines = results.liveness.iter().flat_map(|liveness| liveness.lines());
        results.peak_registers = lines.map(|live| live.vector()).max().unwrap_or(0);

        let Some(measured) = &results.measurements else { return };
        let shared = || (Arc::clone(&cx.session), Arc::clone(measured));
        let passes = move |session: &Session, waves: &[u32], ranges: &[Range<usize>]| {
            range::passes(&session.program, &session.trace, waves, function, ranges, &Metric::ALL)
        };
        if !measured.is_iteration && (position.row.is_label || !position.folded.is_empty()) {
            let (session, measured) = shared();
            results.blocks = self.blocks.get(jobs, "summing blocks", (set, function), move || {
                let blocks =
                    session.program.listing(function).blocks().iter().map(|it| it.range.clone());
                let loops = measured.paths.loops(function).iter().map(|it| it.lines.clone());
                passes(&session, &measured.waves, &blocks.chain(loops).collect::<Vec<_>>())
            });
        }
        if let Some(lines) = position.range(&cx.session.program).filter(|_| !measured.is_iteration)
        {
            let ((session, measured), key) = (shared(), (set, function, lines.clone()));
            let sum = move || passes(&session, &measured.waves, &[lines]).remove(0);
            results.range = self.range.get(jobs, "summing the range", key, sum);
        }
        if let Some(line) = position.line(&cx.session.program).filter(|_| position.lists_writers())
        {
            let (session, measured) = shared();
            results.writers = self.writers.get(jobs, "tracing operands", (set, line), move || {
                dependencies::writers(&session.program, &session.trace, &measured.waves, line)
            });
        }
    }
}
