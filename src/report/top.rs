//! The frame's hottest instructions.

use std::collections::HashMap;

use rgp_decoder::HwStage;

use super::measured::{self, SPREAD};
use super::table::{Cell, Format, Table};
use crate::analysis::code::category::Category;
use crate::analysis::lines::hot::HotLine;
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

const COLUMNS: [&str; 17] = [
    "rank",
    "shader",
    "hw_stage",
    "api_stage",
    "label",
    "pc",
    "instruction",
    "category",
    "copies",
    "waves",
    "hits",
    "ambiguous_percent",
    "cost_percent",
    "latency",
    "stall",
    "metric",
    "share_percent",
];

/// The text has fewer columns, so that it fits a terminal.
pub fn table(session: &Session, lines: &[HotLine], metric: Metric, format: Format) -> Table {
    let rows = session.shaders().iter().chain(session.called());
    let labels: HashMap<_, _> = rows.map(|row| (row.key, row.label.as_deref())).collect();
    let is_ambiguous = lines.iter().any(|line| line.ambiguous > 0);
    let mut table = match format {
        Format::Text => {
            let figures = ["share%", metric.name(), "hits", "mean", "ambiguous%"];
            let figures = &figures[..figures.len() - usize::from(!is_ambiguous)];
            Table::new([figures, &["stage", "shader", "label", "pc", "instruction"]].concat())
        }
        _ => Table::new([&COLUMNS[..], &SPREAD].concat()),
    };
    for (rank, line) in (1_usize..).zip(lines) {
        let (program, key) = (&session.program, ShaderKey::Code(line.function));
        let listing = program.listing(line.function);
        let mut text = String::new();
        listing.write_text(line.index, &mut text);
        let (label, pc) = (labels.get(&key).copied().flatten(), listing.address(line.index));
        let figure = |metric, statistic| measured::cell(Some(&line.measured), metric, statistic);
        let ambiguous = Cell::percent(share(line.ambiguous, line.measured.hits));
        let mut row = Vec::new();
        if format == Format::Text {
            row.extend([Cell::percent(line.share), figure(metric, Statistic::Total)]);
            row.extend([line.measured.hits.into(), figure(metric, Statistic::PerHit)]);
            row.extend(is_ambiguous.then_some(ambiguous));
            row.extend([key.stage(program).into(), key.id(program).into(), label.into()]);
            row.extend([pc.into(), text.into()]);
        } else {
            row.extend([
                rank.into(),
                key.id(program).into(),
                key.hw_stage(program).map(HwStage::name).into(),
                key.api_stage(program).into(),
                label.into(),
                pc.into(),
                text.into(),
                Category::of_class(listing.instructions()[line.index].class()).name().into(),
                line.copies.into(),
                line.measured.waves.into(),
                line.measured.hits.into(),
                ambiguous,
                Cell::percent(line.cost),
                figure(Metric::Latency, Statistic::Total),
                figure(Metric::Stall, Statistic::Total),
                metric.name().into(),
                Cell::percent(line.share),
            ]);
            row.extend(measured::spread(Some(&line.measured), metric));
        }
        table.push(row);
    }
    table
}
