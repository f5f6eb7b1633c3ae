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

pub fn shader(line: &HotLine) -> ShaderKey {
    ShaderKey::Code(line.function)
}

fn figure(line: &HotLine, statistic: Statistic) -> Cell {
    measured::of_value(line.value(statistic), line.metric, statistic)
}

pub static COLUMNS: Columns<HotLine> = Columns(&[
    ("rank", |_, row| row.rank.into()),
    ("shader", |s, row| shader(row).id(&s.program).into()),
    ("hw_stage", |s, row| shader(row).hw_stage(&s.program).map(HwStage::name).into()),
    ("api_stage", |s, row| shader(row).api_stage(&s.program).into()),
    ("label", |s, row| s.shader(shader(row)).and_then(|it| it.label.as_deref()).into()),
    ("pc", |s, row| s.program.listing(row.function).address(row.index()).into()),
    ("instruction", |s, row| {
        let mut text = String::with_capacity(64);
        s.program.listing(row.function).write_text(row.index(), &mut text);
        text.into()
    }),
    ("category", |s, row| {
        let instruction = &s.program.listing(row.function).instructions()[row.index()];
        Category::of_class(instruction.class()).name().into()
    }),
    ("copies", |_, row| row.copies.into()),
    ("waves", |_, row| row.waves.into()),
    ("hits", |_, row| row.hits.into()),
    ("ambiguous_percent", |_, row| Cell::percent(share(row.ambiguous, row.hits))),
    ("cost_percent", |_, row| Cell::percent(row.others.as_ref().map(|it| it.cost))),
    ("latency", |_, row| row.others.as_ref().and_then(|it| it.latency).into()),
    ("stall", |_, row| row.others.as_ref().map(|it| it.stall).into()),
    ("metric", |_, row| row.metric.name().into()),
    ("share_percent", |_, row| Cell::percent(row.share)),
    ("total", |_, row| figure(row, Statistic::Total)),
    ("mean", |_, row| figure(row, Statistic::PerHit)),
    ("per_wave", |_, row| figure(row, Statistic::PerWave)),
    ("min", |_, row| figure(row, Statistic::Minimum)),
    ("median", |_, row| figure(row, Statistic::Median)),
    ("p95", |_, row| figure(row, Statistic::P95)),
    ("max", |_, row| figure(row, Statistic::Maximum)),
    ("frame_percent", |s, row| frame::percent(s, row.frame())),
    ("frame_cycles", |_, row| row.frame().into()),
    ("frame_us", |s, row| frame::microseconds(s, row.frame())),
]);

/// The text has fewer columns and shorter headings, so that it fits a terminal.
pub fn table(session: &Session, rows: &[HotLine], metric: Metric, format: Format) -> Table {
    if format != Format::Text {
        return COLUMNS.table(session, rows);
    }
    let same = |name| (name, COLUMNS.get(name));
    let stage: Definition<HotLine> = |s, row| shader(row).stage(&s.program).into();
    let mut columns = match metric {
        Metric::Frame => {
            let time: Definition<HotLine> =
                |s, row| row.frame().map(|it| frame::time(s, it)).into();
            let share: Definition<HotLine> = |s, row| frame::fine_percent(s, row.frame());
            vec![("frame%", share), ("time", time), same("hits")]
        }
        _ => vec![
            ("share%", COLUMNS.get("share_percent")),
            (metric.name(), COLUMNS.get("total")),
            same("hits"),
            same("mean"),
        ],
    };
    if rows.iter().any(|row| row.ambiguous > 0) {
        columns.push(("ambiguous%", COLUMNS.get("ambiguous_percent")));
    }
    columns.push(("stage", stage));
    columns.extend(["shader", "label", "pc", "instruction"].map(same));
    Columns(&columns).table(session, rows)
}
