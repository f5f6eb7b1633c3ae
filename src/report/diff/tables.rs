//! The columns of `diff --csv` and `diff --json`.

use std::io::{self, Write};

use super::{Comparison, Entry, Report};
use crate::analysis::code::category::Category;
use crate::analysis::diff::{AFTER, BEFORE, Compared, Edit, Pair, Sample};
use crate::analysis::waves::shaders::ShaderKey;
use crate::report::frame;
use crate::report::table::{Cell, Column, Format, Layout, Table, write_rows};
use crate::session::Session;

/// A name, and how to get the cell of a side. It makes two columns, `NAME_before` and `NAME_after`.
type Sided<R> = (&'static str, fn(&R, usize) -> Cell);

pub(super) fn sided(name: &str) -> [String; 2] {
    ["before", "after"].map(|side| format!("{name}_{side}"))
}

/// The columns that say which pair a row is of.
fn identity_columns() -> impl Iterator<Item = String> {
    sided("shader").into_iter().chain(["hw_stage", "api_stage", "label"].map(String::from))
}

fn identity(sessions: [&Session; 2], pair: &Pair) -> Vec<Cell> {
    let id = |side: usize| {
        let version = pair.versions[side].as_ref();
        version.map(|version| ShaderKey::Code(version.function).id(&sessions[side].program)).into()
    };
    let (side, version) = pair.latest();
    let (key, program) = (ShaderKey::Code(version.function), &sessions[side].program);
    let hw_stage = key.hw_stage(program).map(|stage| stage.name());
    vec![id(BEFORE), id(AFTER), hw_stage.into(), key.api_stage(program).into(), pair.label().into()]
}

pub(super) fn shaders<'a>(entries: &[Entry<'a>]) -> Table {
    fn sample(entry: &Entry, side: usize) -> Option<Sample> {
        entry.pair.samples()[side]
    }
    let verdict: &[Column<Entry<'a>>] = &[
        ("outcome", |e| e.outcome.name().into()),
        ("change", |e| e.pair.change().map(|change| change.cycles).into()),
        ("change_percent", |e| Cell::percent(e.pair.change().and_then(|change| change.share))),
        ("standard_error", |e| e.pair.change().and_then(|change| change.standard_error).into()),
        ("paired_by", |e| e.pair.pairing.map(|pairing| pairing.basis.name()).into()),
        ("likeness_percent", |e| Cell::percent(e.pair.pairing.map(|pairing| pairing.likeness))),
        ("doubt", |e| e.pair.pairing.and_then(|pairing| pairing.doubt).map(|d| d.name()).into()),
        ("lines_added", |e| e.edits[Edit::Added as usize].into()),
        ("lines_removed", |e| e.edits[Edit::Removed as usize].into()),
        ("lines_moved", |e| e.edits[Edit::Moved as usize].into()),
        ("lines_changed", |e| e.edits[Edit::Changed as usize].into()),
        ("lines_renamed", |e| e.edits[Edit::Renamed as usize].into()),
        ("worst_pc", |e| e.worst.as_ref().map(|(pc, _)| *pc).into()),
        ("command", |e| e.worst.as_ref().map(|(_, command)| command.as_str()).into()),
    ];
    let sides: &[Sided<Entry<'a>>] = &[
        ("waves", |e, side| e.pair.versions[side].as_ref().map(|it| it.waves.len()).into()),
        ("mean", |e, side| sample(e, side).map(|sample| sample.mean).into()),
        ("deviation", |e, side| sample(e, side).and_then(|sample| sample.deviation).into()),
        ("min", |e, side| sample(e, side).map(|sample| sample.min).into()),
        ("median", |e, side| sample(e, side).map(|sample| sample.median).into()),
        ("p95", |e, side| sample(e, side).map(|sample| sample.p95).into()),
        ("max", |e, side| sample(e, side).map(|sample| sample.max).into()),
        ("ambiguous_percent", |e, side| Cell::percent(e.ambiguous(side))),
        ("wave_size", |e, side| e.function(side).map(|f| f.wave_size.lanes()).into()),
        ("vgprs", |e, side| e.function(side).and_then(|f| f.resources.vgprs).into()),
        ("sgprs", |e, side| e.function(side).and_then(|f| f.resources.sgprs).into()),
        ("live_vgprs", |e, side| e.live[side].map(|(live, _)| live.vgprs).into()),
        ("live_sgprs", |e, side| e.live[side].map(|(live, _)| live.sgprs).into()),
        ("lds_bytes", |e, side| e.function(side).and_then(|f| f.resources.lds_bytes).into()),
        ("scratch_bytes", |e, side| {
            e.function(side).and_then(|f| f.resources.scratch_bytes).into()
        }),
        ("occupancy", |e, side| e.occupancy(side).into()),
        ("waves_left_out", |e, side| e.pair.versions[side].as_ref().map(|it| it.left_out).into()),
        ("frame_cycles", |e, side| e.comparison.frame_cycles(e.pair)[side].into()),
        ("frame_percent", |e, side| {
            frame::percent(e.comparison.sessions[side], e.comparison.frame_cycles(e.pair)[side])
        }),
        ("frame_at_least", |e, side| {
            let is_known = e.comparison.frame_cycles(e.pair)[side].is_some();
            is_known.then(|| e.comparison.is_lower_bound(e.pair, side)).into()
        }),
        ("bound", |e, side| frame::bound(e.comparison.verdict(e.pair, side))),
        ("code_bytes", |e, side| e.code[side].map(|code| code.bytes).into()),
        ("instructions", |e, side| e.code[side].map(|code| code.instructions()).into()),
    ];
    let mut table = Table::new(
        identity_columns()
            .chain(verdict.iter().map(|&(name, _)| name.into()))
            .chain(sides.iter().flat_map(|(name, _)| sided(name)))
            .chain(Category::ALL.iter().flat_map(|category| sided(category.name()))),
    );
    for entry in entries {
        let mut row = identity(entry.comparison.sessions, entry.pair);
        row.extend(verdict.iter().map(|(_, cell)| cell(entry)));
        row.extend(sides.iter().flat_map(|(_, cell)| [cell(entry, BEFORE), cell(entry, AFTER)]));
        for category in Category::ALL {
            row.extend(
                entry.code.map(|code| code.map(|it| it.by_category[category as usize]).into()),
            );
        }
        table.push(row);
    }
    table
}

/// The frame time that was not judged, by reason.
pub(super) fn unjudged(comparison: &Comparison) -> Table {
    let mut table = Table::new(["reason", "percent", "shaders"]);
    for part in &comparison.unjudged.parts {
        let ids = part.pairs.iter().map(|&pair| comparison.id(&comparison.pairs[pair]));
        table.push(vec![
            part.reason.name().into(),
            Cell::percent(part.share),
            Cell::list(ids, " "),
        ]);
    }
    table
}

pub(super) fn write_blocks(report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let columns = ["block", "pc", "instructions"].into_iter().flat_map(sided);
    write(report, columns, format, out, |pair| {
        let detail = report.detail(pair);
        let blocks = detail.alignment.blocks.iter().zip(report.blocks(pair, &detail));
        let rows = blocks.map(|(block, compared)| {
            let [before, after] = [BEFORE, AFTER].map(|side| {
                let Some((listing, number)) = report.listing(pair, side).zip(block.blocks[side])
                else {
                    return [const { Cell::Unknown }; 3];
                };
                let lines = detail.alignment.lines(side, &block.rows);
                [
                    listing.block_label(number).into(),
                    listing.address(lines.start).into(),
                    lines.len().into(),
                ]
            });
            (before.into_iter().zip(after).flat_map(<[Cell; 2]>::from).collect(), compared)
        });
        rows.collect()
    })
}

pub(super) fn write_lines(report: &Report, format: Format, out: &mut dyn Write) -> io::Result<()> {
    let columns =
        ["edit".into()].into_iter().chain(["pc", "instruction"].into_iter().flat_map(sided));
    write(report, columns, format, out, |pair| {
        let detail = report.detail(pair);
        let rows = detail.alignment.rows.iter().enumerate().map(|(number, row)| {
            let [before, after] =
                [BEFORE, AFTER].map(|side| report.instruction(pair, row.lines, side).unzip());
            let cells = vec![
                row.edit.name().into(),
                before.0.into(),
                after.0.into(),
                before.1.into(),
                after.1.into(),
            ];
            (cells, report.row(&detail, number))
        });
        rows.collect()
    })
}

/// Streams each pair's rows: its identity, the cells of `columns`, and the figures.
fn write(
    report: &Report,
    columns: impl Iterator<Item = String>,
    format: Format,
    out: &mut dyn Write,
    rows_of: impl Fn(&Pair) -> Vec<(Vec<Cell>, Compared)>,
) -> io::Result<()> {
    let figures = ["hits", "cycles"].into_iter().flat_map(sided).chain(["change".into()]);
    let names: Vec<_> = identity_columns().chain(columns).chain(figures).collect();
    let layout: Vec<_> = names.iter().map(|name| Layout { name, width: 0, right: false }).collect();
    let rows = report.comparison.pairs.iter().flat_map(|pair| {
        let identity = identity(report.comparison.sessions, pair);
        rows_of(pair).into_iter().map(move |(cells, Compared { hits, values, change })| {
            let figures = hits.map(Cell::from).into_iter().chain(values.map(Cell::from));
            identity
                .iter()
                .cloned()
                .chain(cells)
                .chain(figures)
                .chain([change.into()])
                .collect::<Vec<_>>()
        })
    });
    write_rows(&layout, rows, format, out)
}
