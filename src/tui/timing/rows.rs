//! The listing as a table, for `E` and `y`, and its cursor for `Y`.

use std::ops::Range;
use std::sync::Arc;

use rgp_decoder::code::FunctionId;

use super::scene::Scene;
use crate::analysis::code::liveness::Liveness;
use crate::analysis::lines::measurements::Measurements;
use crate::analysis::lines::{Measured, Metric, Statistic};
use crate::report::frame;
use crate::report::measured::{self, LineCells};
use crate::report::table::{Cell, Table};
use crate::session::Session;
use crate::tui::naming::instruction_at;
use crate::tui::text;
use crate::tui::view::{AtCursor, Folds, ListingCursor, Rows};

/// What the rows are made from. The figures are those of the chosen statistic, and each heading
/// says which.
struct Excerpt {
    session: Arc<Session>,
    function: FunctionId,
    measured: Option<Arc<Measurements>>,
    metrics: Vec<Metric>,
    statistic: Statistic,
    has_lanes: bool,
    liveness: Option<Arc<Liveness>>,
}

/// The range with its totals, or else every line that passes the filter. In a copy, one row
/// stands for each folded block.
pub fn of_listing(scene: &Scene) -> Rows {
    let (session, selection, position) = (&scene.cx.session, &scene.cx.selection, scene.position);
    let (range, filter) = (position.range(&session.program), position.filter.clone());
    let is_shown = |metric: &Metric| {
        (*metric as usize) <= Metric::Idle as usize
            || *metric == selection.metric
            || range.is_none()
    };
    let excerpt = Excerpt {
        session: Arc::clone(session),
        function: scene.function,
        measured: scene.measured().and(scene.results.measurements.clone()),
        metrics: Metric::PER_RECORD.into_iter().filter(is_shown).collect(),
        statistic: selection.statistic,
        has_lanes: scene.has_lanes(),
        liveness: scene.results.liveness.clone().filter(|_| scene.with_registers),
    };
    let (passes, blocks) = (scene.results.range.clone(), scene.results.blocks.clone());
    let folded = Arc::clone(&position.folded);
    Rows::new(format!("{}-listing", session.program.function(scene.function).name), move |folds| {
        let listing = excerpt.session.program.listing(excerpt.function);
        let mut table = Table::new(excerpt.headings());
        let width = table.columns().len();
        let mut push = |mut row: Vec<Cell>| {
            row.resize(width, Cell::Unknown);
            table.push(row);
        };
        let shows_folds = folds == Folds::AsShown && filter.is_none();
        for index in range.clone().unwrap_or(0..listing.len()) {
            let (block, text) = (listing.block_of(index), instruction_at(listing, index));
            let lines = listing.blocks()[block].range.clone();
            if !shows_folds || !folded.contains(&block) {
                if range.is_some() || filter.as_ref().is_none_or(|filter| filter.matches(&text)) {
                    push(excerpt.line(index, text));
                }
            } else if index == lines.start {
                push(excerpt.fold(block, lines, blocks.as_ref().map(|all| &all[block])));
            }
        }
        if let Some((passes, all)) = passes.zip(excerpt.measured.as_ref()) {
            let mut row = vec![Cell::Unknown; 3];
            row.extend(["passes through the range".into(), passes.hits.into()]);
            row.push(Cell::percent(all.figures.share(&passes, Metric::Latency)));
            row.extend(excerpt.of_passes(Some(&passes)));
            excerpt.end_with_frame_time(&mut row, Some(&passes));
            push(row);
        }
        table
    })
}

pub fn at_cursor(scene: &Scene) -> AtCursor {
    AtCursor::Line(ListingCursor {
        line: scene.line(scene.position.row.index),
        range: scene.position.range(&scene.cx.session.program),
        with_registers: scene.with_registers,
        shows_one_trip: scene.position.iteration.is_some(),
    })
}

impl Excerpt {
    fn headings(&self) -> Vec<String> {
        let mut names = ["line", "block", "pc", "instruction"].map(String::from).to_vec();
        if self.measured.is_some() {
            let name = |it: &Metric| format!("{} {}", it.name(), self.statistic.name());
            names.extend(["hits", "cost_percent"].map(String::from));
            names.extend(self.metrics.iter().map(|it| name(it).replace(' ', "_")));
            names.extend(self.has_lanes.then(|| "active_lanes".into()));
        }
        let live = ["live_vgprs", "live_sgprs"].map(String::from);
        names.extend(live.into_iter().filter(|_| self.liveness.is_some()));
        names.extend(self.measured.is_some().then(|| "ambiguous_percent".into()));
        names.extend(
            frame::AMOUNTS.into_iter().filter(|_| self.measured.is_some()).map(String::from),
        );
        names.extend(self.liveness.is_some().then(|| "live_is_estimate".into()));
        names
    }

    fn place(&self, index: usize, text: String) -> Vec<Cell> {
        let listing = self.session.program.listing(self.function);
        let block = listing.block_label(listing.block_of(index));
        vec![index.into(), block.into(), listing.address(index).into(), text.into()]
    }

    fn line(&self, index: usize, text: String) -> Vec<Cell> {
        let (program, mut row) = (&self.session.program, self.place(index, text));
        let timed = self.measured.as_ref().map(|all| LineCells {
            all: &all.figures,
            line: program.line(self.function, index),
            hits: all.hits(program, self.function, index),
        });
        if let Some(timed) = timed {
            row.extend([timed.hits.into(), timed.cost_percent()]);
            row.extend(self.metrics.iter().map(|&metric| timed.figure(metric, self.statistic)));
            row.extend(self.has_lanes.then(|| timed.own().and_then(|own| own.lanes()).into()));
        }
        let live = self.liveness.iter().map(|liveness| liveness.lines()[index]);
        row.extend(live.flat_map(|live| [live.vgprs, live.sgprs].map(Cell::from)));
        row.extend(timed.map(LineCells::ambiguous_percent));
        row.extend(timed.into_iter().flat_map(|it| frame::cells(&self.session, it.frame_time())));
        row.extend(self.liveness.as_ref().map(|liveness| liveness.is_estimate().into()));
        row
    }

    fn fold(&self, block: usize, lines: Range<usize>, passes: Option<&Measured>) -> Vec<Cell> {
        let (program, size) = (&self.session.program, text::count(lines.len() as u64, "line"));
        let mut row = self.place(lines.start, format!("({size} folded)"));
        if let Some(all) = &self.measured {
            let latency =
                all.figures.range_total(program.line(self.function, 0), lines, Metric::Latency);
            row.push(all.entries(program, self.function, block).into());
            row.push(Cell::percent(all.figures.share_of(latency, Metric::Latency)));
            row.extend(self.of_passes(passes));
            self.end_with_frame_time(&mut row, passes);
        }
        row
    }

    fn end_with_frame_time(&self, row: &mut Vec<Cell>, passes: Option<&Measured>) {
        row.resize(self.headings().len() - frame::AMOUNTS.len(), Cell::Unknown);
        row.extend(frame::cells(&self.session, passes.and_then(|passes| passes.frame)));
    }

    fn of_passes(&self, passes: Option<&Measured>) -> impl Iterator<Item = Cell> {
        self.metrics.iter().map(move |&metric| measured::cell(passes, metric, self.statistic))
    }
}
