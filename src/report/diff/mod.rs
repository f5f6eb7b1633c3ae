//! `diff`: a row for each pair of shaders, each aligned block or each aligned line.

mod tables;
mod text;

use std::io::{self, Write};

use rayon::prelude::*;
use rgp_decoder::GpuAddress;
use rgp_decoder::code::{Function, Listing};
use rgp_decoder::trace::Confidence;
use serde::Serialize;

use super::table::{Cell, Format, Table, write_json};
use crate::analysis::code::limits::Limits;
use crate::analysis::code::liveness::{Live, Liveness};
use crate::analysis::diff::{
    AFTER, BEFORE, Captures, Compared, Detail, Edit, Outcome, Pair, Threshold,
};
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

/// How many of the largest changes the text report shows for a shader.
const EXCERPT: usize = 10;

/// What a row is a pair of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum By {
    Shader,
    Block,
    Line,
}

impl By {
    pub const ALL: [Self; 3] = [Self::Shader, Self::Block, Self::Line];

    pub fn name(self) -> &'static str {
        ["shader", "block", "line"][self as usize]
    }
}

pub struct Report<'a> {
    pub sessions: [&'a Session; 2],
    pub pairs: &'a [Pair],
    /// As the command line gave them.
    pub files: [String; 2],
    /// The command that opens the viewer on AFTER.
    pub viewer: String,
    pub fail_above: Option<Threshold>,
    pub metric: Metric,
    pub statistic: Statistic,
}

/// One pair's figures. It keeps no listing-sized part, since a frame has thousands of pairs.
struct Entry<'a> {
    sessions: [&'a Session; 2],
    pair: &'a Pair,
    outcome: Outcome,
    /// By `Edit as usize`.
    edits: [usize; Edit::ALL.len()],
    live: [Option<Live>; 2],
    worst: Option<(GpuAddress, String)>,
}

impl<'a> Report<'a> {
    pub fn write(&self, by: By, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let entries = || self.pairs.par_iter().map(|pair| self.entry(pair)).collect::<Vec<_>>();
        match (by, format) {
            (By::Shader, Format::Text) => text::write(self, &entries(), out),
            (By::Shader, Format::Csv) => tables::shaders(&entries()).write(format, out),
            (By::Shader, Format::Json) => self.write_json(tables::shaders(&entries()), out),
            (_, Format::Text) => text::write_listings(self, by, out),
            (By::Block, _) => tables::write_blocks(self, format, out),
            (By::Line, _) => tables::write_lines(self, format, out),
        }
    }

    /// The pairs that `--fail-above` fails on.
    pub fn failures(&self) -> Vec<&'a Pair> {
        let fails =
            |pair: &&Pair| self.fail_above.is_some_and(|t| pair.outcome(t) == Outcome::Slower);
        self.pairs.iter().filter(fails).collect()
    }

    /// Such as `PS 3fa9c2d1 "Lighting"`.
    pub fn name(&self, pair: &Pair) -> String {
        let (side, version) = pair.latest();
        let (key, program) = (ShaderKey::Code(version.function), &self.sessions[side].program);
        let label = pair.label().map(|label| format!(" \"{label}\"")).unwrap_or_default();
        format!("{} {}{label}", key.stage(program), key.id(program))
    }

    fn write_json(&self, rows: Table, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Json<'a> {
            before: &'a str,
            after: &'a str,
            fail_above_percent: Cell,
            failed: bool,
            rows: Table,
        }
        let [before, after] = &self.files;
        let fail_above_percent = self.fail_above.map(Threshold::percent).into();
        let failed = !self.failures().is_empty();
        write_json(&Json { before, after, fail_above_percent, failed, rows }, out)
    }

    fn captures(&self) -> Captures<'a> {
        self.sessions.map(|session| (&*session.program, &*session.trace))
    }

    fn detail(&self, pair: &Pair) -> Detail {
        Detail::new(self.captures(), pair, &[self.metric])
    }

    fn row(&self, detail: &Detail, row: usize) -> Compared {
        detail.row(row, self.metric, self.statistic)
    }

    /// In the order of the alignment's blocks.
    fn blocks(&self, pair: &Pair, detail: &Detail) -> Vec<Compared> {
        let ranges: Vec<_> =
            detail.alignment.blocks.iter().map(|block| block.rows.clone()).collect();
        let passes = detail.passes(self.captures(), pair, &ranges, &[self.metric]);
        let compare = |(rows, passes)| detail.range(rows, passes, self.metric, self.statistic);
        ranges.iter().zip(&passes).map(compare).collect()
    }

    fn listing(&self, pair: &Pair, side: usize) -> Option<&'a Listing> {
        pair.listing(side, &self.sessions[side].program)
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

    fn entry(&self, pair: &'a Pair) -> Entry<'a> {
        let detail = Detail::new(self.captures(), pair, &[]);
        let program = &self.sessions[AFTER].program;
        let worst = detail.worst_line(self.captures(), self.pairs);
        let worst = worst.and_then(|line| program.resolve(line)).map(|(function, index)| {
            let (id, pc) =
                (&program.function(function).name, program.listing(function).address(index));
            (pc, format!("{} --shader {id} --pc {pc}", self.viewer))
        });
        Entry {
            sessions: self.sessions,
            pair,
            outcome: pair.outcome(self.fail_above.unwrap_or_default()),
            edits: Edit::ALL.map(|edit| detail.alignment.count(edit)),
            live: [BEFORE, AFTER].map(|side| Some(Liveness::of(self.listing(pair, side)?).peak())),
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
        Some(self.sessions[side].program.function(self.pair.versions[side].as_ref()?.function))
    }

    fn occupancy(&self, side: usize) -> Option<u32> {
        Some(Limits::of(self.function(side)?)?.waves)
    }

    /// The share of a side's resolved records that fit other code as well.
    fn ambiguous(&self, side: usize) -> Option<f64> {
        let key = ShaderKey::Code(self.pair.versions[side].as_ref()?.function);
        let totals = &self.sessions[side].shader(key)?.totals;
        share(totals.by_confidence[Confidence::Ambiguous as usize], totals.resolved())
    }

    fn code_differs(&self) -> bool {
        let [before, after] = [BEFORE, AFTER].map(|side| self.function(side).map(|f| f.code_hash));
        before != after
    }
}
