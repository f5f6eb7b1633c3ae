//! `diff`: a row for each pass, event, pair of shaders, aligned block or aligned line.

mod elapsed;
mod gates;
mod listings;
mod tables;
mod text;

use std::io::{self, Write};

use rayon::prelude::*;
use rgp_decoder::GpuAddress;
use rgp_decoder::code::{Function, Listing};
use rgp_decoder::trace::Confidence;
use serde::Serialize;

pub use elapsed::event_name;
pub use gates::{Gates, coverage};

use super::table::{Cell, Format, Table, write_json};
use crate::analysis::code::limits::Limits;
use crate::analysis::code::liveness::{Live, Liveness};
use crate::analysis::diff::{
    AFTER, BEFORE, Compared, Composition, Detail, Edit, Outcome, Pair, Threshold,
};
use crate::analysis::lines::{Metric, Statistic};
use crate::session::{self, Session};

/// How many of the largest changes the text report shows for a shader.
const EXCERPT: usize = 10;

type Comparison<'a> = session::Comparison<&'a Session>;

/// What a row is a pair of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Shader,
    Block,
    Line,
    Pass,
    Event,
}

impl By {
    pub const ALL: [Self; 5] = [Self::Shader, Self::Block, Self::Line, Self::Pass, Self::Event];

    pub fn name(self) -> &'static str {
        ["shader", "block", "line", "pass", "event"][self as usize]
    }
}

pub struct Report<'a> {
    pub comparison: &'a Comparison<'a>,
    /// As the command line gave them.
    pub files: [String; 2],
    /// The command that opens the viewer on AFTER.
    pub viewer: String,
    pub gates: Gates,
    pub metric: Metric,
    pub statistic: Statistic,
}

/// One pair's figures. It keeps no listing-sized part, since a frame has thousands of pairs.
struct Entry<'a> {
    comparison: &'a Comparison<'a>,
    pair: &'a Pair,
    outcome: Outcome,
    /// By `Edit as usize`.
    edits: [usize; Edit::ALL.len()],
    /// The peak, and whether it is an estimate.
    live: [Option<(Live, bool)>; 2],
    code: [Option<Composition>; 2],
    worst: Option<(GpuAddress, String)>,
}

impl<'a> Report<'a> {
    pub fn write(&self, by: By, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let table = match (by, format) {
            (By::Shader, Format::Text) => return text::write(self, out),
            (By::Pass | By::Event, Format::Text) => return text::write_elapsed(self, by, out),
            (By::Block | By::Line, Format::Text) => return text::write_listings(self, by, out),
            (By::Block, _) => return tables::write_blocks(self, format, out),
            (By::Line, _) => return tables::write_lines(self, format, out),
            (By::Shader, _) => {
                self.comparison.examine(self.comparison.pairs.iter());
                tables::shaders(&self.entries(self.comparison.pairs.iter()))
            }
            (By::Pass, _) => elapsed::passes(self.comparison),
            (By::Event, _) => elapsed::events(self.comparison),
        };
        if format == Format::Json { self.write_json(table, out) } else { table.write(format, out) }
    }

    fn write_json(&self, rows: Table, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Json<'a> {
            before: &'a str,
            after: &'a str,
            fail_above_percent: Cell,
            failed: bool,
            fail_elapsed_above_percent: Cell,
            require_judged_percent: Cell,
            pass: Cell,
            elapsed_before: Cell,
            elapsed_after: Cell,
            elapsed_change_percent: Cell,
            judged_percent: Cell,
            unjudged: Table,
            rows: Table,
        }
        let (comparison, [before, after]) = (self.comparison, &self.files);
        let [elapsed_before, elapsed_after] = comparison.overall.cycles().map(Cell::from);
        let json = Json {
            before,
            after,
            fail_above_percent: self.gates.fail_above.map(Threshold::percent).into(),
            failed: !self.gates.failures(comparison).is_empty(),
            fail_elapsed_above_percent: self
                .gates
                .fail_elapsed_above
                .map(Threshold::percent)
                .into(),
            require_judged_percent: self.gates.require_judged.into(),
            pass: comparison.overall.label.as_deref().into(),
            elapsed_before,
            elapsed_after,
            elapsed_change_percent: Cell::percent(comparison.overall.share()),
            judged_percent: Cell::percent(comparison.unjudged.judged),
            unjudged: tables::unjudged(comparison),
            rows,
        };
        write_json(&json, out)
    }

    fn threshold(&self) -> Threshold {
        self.gates.fail_above.unwrap_or_default()
    }

    fn detail(&self, pair: &Pair) -> Detail {
        self.comparison.detail(pair, &[self.metric])
    }

    fn row(&self, detail: &Detail, row: usize) -> Compared {
        detail.row(row, self.metric, self.statistic)
    }

    /// In the order of the alignment's blocks.
    fn blocks(&self, pair: &Pair, detail: &Detail) -> Vec<Compared> {
        let ranges: Vec<_> =
            detail.alignment.blocks.iter().map(|block| block.rows.clone()).collect();
        let passes = detail.passes(self.comparison.captures(), pair, &ranges, &[self.metric]);
        let compare = |(rows, passes)| detail.range(rows, passes, self.metric, self.statistic);
        ranges.iter().zip(&passes).map(compare).collect()
    }

    fn listing(&self, pair: &Pair, side: usize) -> Option<&'a Listing> {
        pair.listing(side, &self.comparison.sessions[side].program)
    }

    /// The address and the text of one side of a row.
    fn instruction(
        &self,
        pair: &Pair,
        lines: [Option<usize>; 2],
        side: usize,
    ) -> Option<(GpuAddress, String)> {
        let (listing, index, mut text) = (self.listing(pair, side)?, lines[side]?, String::new());
        listing.write_text(index, &mut text);
        Some((listing.address(index), text))
    }

    fn entries(&self, pairs: impl Iterator<Item = &'a Pair>) -> Vec<Entry<'a>> {
        Vec::from_iter(pairs).into_par_iter().map(|pair| self.entry(pair)).collect()
    }

    fn entry(&self, pair: &'a Pair) -> Entry<'a> {
        let detail = self.comparison.detail(pair, &[]);
        let program = &self.comparison.sessions[AFTER].program;
        let worst = detail.worst_line(self.comparison.captures(), &self.comparison.pairs);
        let worst = worst.and_then(|line| program.resolve(line)).map(|(function, index)| {
            let (id, pc) =
                (&program.function(function).name, program.listing(function).address(index));
            (pc, format!("{} --shader {id} --pc {pc}", self.viewer))
        });
        Entry {
            comparison: self.comparison,
            pair,
            outcome: pair.outcome(self.threshold()),
            edits: Edit::ALL.map(|edit| detail.alignment.count(edit)),
            live: [BEFORE, AFTER].map(|side| {
                let program = &self.comparison.sessions[side].program;
                let liveness = Liveness::of(program, pair.versions[side].as_ref()?.function);
                Some((liveness.peak(), liveness.is_estimate()))
            }),
            code: [BEFORE, AFTER].map(|side| self.comparison.composition(pair, side)),
            worst,
        }
    }

    /// The largest changes, and the added and removed lines if they are few or nothing else is known.
    fn excerpt(&self, detail: &Detail) -> Vec<usize> {
        let largest = detail.largest_changes(self.metric, self.statistic).into_iter().take(EXCERPT);
        let mut rows: Vec<_> = largest.map(|(row, _)| row).collect();
        let all = &detail.alignment.rows;
        let edited = (0..all.len()).filter(|&row| all[row].lines.contains(&None));
        if rows.is_empty() || edited.clone().count() <= EXCERPT {
            rows.extend(edited.take(EXCERPT));
        }
        rows.sort_unstable();
        rows.dedup();
        rows
    }
}

impl<'a> Entry<'a> {
    fn function(&self, side: usize) -> Option<&'a Function> {
        self.comparison.function(self.pair, side)
    }

    fn occupancy(&self, side: usize) -> Option<u32> {
        Some(Limits::of(self.function(side)?)?.waves)
    }

    /// The share of a side's resolved records that fit other code as well.
    fn ambiguous(&self, side: usize) -> Option<f64> {
        self.comparison.row(self.pair, side)?.confidence_share(Confidence::Ambiguous)
    }
}
