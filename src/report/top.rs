//! The frame's hottest instructions.

use rgp_decoder::HwStage;

use super::columns::{Columns, Definition};
use super::table::{Cell, Format, Table};
use super::{frame, measured};
use crate::analysis::code::category::Category;
use crate::analysis::lines::hot::HotLine;
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

pub struct Row {
    /// From 1.
    pub rank: u64,
    /// What the lines are ranked by.
    pub metric: Metric,
    pub hot: HotLine,
}

impl Row {
    /// `lines` come hottest first.
    pub fn ranked(lines: Vec<HotLine>, metric: Metric) -> impl Iterator<Item = Self> {
        lines.into_iter().zip(1..).map(move |(hot, rank)| Self { rank, metric, hot })
    }

    pub fn shader(&self) -> ShaderKey {
        ShaderKey::Code(self.hot.function)
    }

    fn total(&self, metric: Metric) -> Cell {
        measured::cell(Some(&self.hot.measured), metric, Statistic::Total)
    }

    fn figure(&self, statistic: Statistic) -> Cell {
        measured::cell(Some(&self.hot.measured), self.metric, statistic)
    }
}

pub static COLUMNS: Columns<Row> = Columns(&[
    ("rank", |_, row| row.rank.into()),
    ("shader", |s, row| row.shader().id(&s.program).into()),
    ("hw_stage", |s, row| row.shader().hw_stage(&s.program).map(HwStage::name).into()),
    ("api_stage", |s, row| row.shader().api_stage(&s.program).into()),
    ("label", |s, row| s.shader(row.shader()).and_then(|it| it.label.as_deref()).into()),
    ("pc", |s, row| s.program.listing(row.hot.function).address(row.hot.index).into()),
    ("instruction", |s, row| {
        let mut text = String::new();
        s.program.listing(row.hot.function).write_text(row.hot.index, &mut text);
        text.into()
    }),
    ("category", |s, row| {
        let instruction = &s.program.listing(row.hot.function).instructions()[row.hot.index];
        Category::of_class(instruction.class()).name().into()
    }),
    ("copies", |_, row| row.hot.copies.into()),
    ("waves", |_, row| row.hot.measured.waves.into()),
    ("hits", |_, row| row.hot.measured.hits.into()),
    ("ambiguous_percent", |_, row| Cell::percent(share(row.hot.ambiguous, row.hot.measured.hits))),
    ("cost_percent", |_, row| Cell::percent(row.hot.cost)),
    ("latency", |_, row| row.total(Metric::Latency)),
    ("stall", |_, row| row.total(Metric::Stall)),
    ("metric", |_, row| row.metric.name().into()),
    ("share_percent", |_, row| Cell::percent(row.hot.share)),
    ("total", |_, row| row.figure(Statistic::Total)),
    ("mean", |_, row| row.figure(Statistic::PerHit)),
    ("per_wave", |_, row| row.figure(Statistic::PerWave)),
    ("min", |_, row| row.figure(Statistic::Minimum)),
    ("median", |_, row| row.figure(Statistic::Median)),
    ("p95", |_, row| row.figure(Statistic::P95)),
    ("max", |_, row| row.figure(Statistic::Maximum)),
    ("frame_percent", |s, row| frame::percent(s, row.hot.measured.frame)),
    ("frame_cycles", |_, row| row.hot.measured.frame.into()),
    ("frame_us", |s, row| frame::microseconds(s, row.hot.measured.frame)),
]);

/// The text has fewer columns and shorter headings, so that it fits a terminal.
pub fn table(session: &Session, lines: Vec<HotLine>, metric: Metric, format: Format) -> Table {
    let rows: Vec<_> = Row::ranked(lines, metric).collect();
    if format != Format::Text {
        return COLUMNS.table(session, &rows);
    }
    let same = |name| (name, COLUMNS.get(name));
    let stage: Definition<Row> = |s, row| row.shader().stage(&s.program).into();
    let mut columns = match metric {
        Metric::Frame => {
            let time: Definition<Row> =
                |s, row| row.hot.measured.frame.map(|it| frame::time(s, it)).into();
            let share: Definition<Row> = |s, row| frame::fine_percent(s, row.hot.measured.frame);
            vec![("frame%", share), ("time", time), same("hits")]
        }
        _ => vec![
            ("share%", COLUMNS.get("share_percent")),
            (metric.name(), COLUMNS.get("total")),
            same("hits"),
            same("mean"),
        ],
    };
    if rows.iter().any(|row| row.hot.ambiguous > 0) {
        columns.push(("ambiguous%", COLUMNS.get("ambiguous_percent")));
    }
    columns.push(("stage", stage));
    columns.extend(["shader", "label", "pc", "instruction"].map(same));
    Columns(&columns).table(session, &rows)
}
