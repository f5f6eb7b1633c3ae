//! The lists that a capture holds.

use std::collections::BTreeMap;
use std::sync::Arc;

use rgp_decoder::container::{CounterKind, MarkerOperation};

use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::patches::Patch;
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Cell, Column, Ink, Sheet, Value};

pub struct Section {
    pub name: &'static str,
    pub if_empty: &'static str,
    pub sheet: fn(&Arc<Session>) -> Sheet<Row>,
}

/// Index into [`SECTIONS`].
pub const WARNINGS: usize = 1;
/// The last, which few files have and which shows only in those.
pub const MARKERS: usize = SECTIONS.len() - 1;

pub const SECTIONS: [Section; 8] = [
    Section { name: "Overview", if_empty: "", sheet: super::overview::sheet },
    Section { name: "Warnings", if_empty: "Nothing is damaged or missing.", sheet: warnings },
    Section {
        name: "Streams",
        if_empty: "The file holds no readable thread trace.",
        sheet: streams,
    },
    Section { name: "Pipelines", if_empty: "The file holds no code.", sheet: pipelines },
    Section {
        name: "Patches",
        if_empty: "No patch is in force: only rules that hardware has confirmed.",
        sheet: patches,
    },
    Section { name: "Chunks", if_empty: "The file has no chunks.", sheet: chunks },
    Section { name: "Counters", if_empty: "No counters were sampled.", sheet: counters },
    Section { name: "Markers", if_empty: "", sheet: markers },
];

#[derive(Default)]
pub struct Row {
    pub cells: Vec<Cell>,
    /// Where Enter leads: to a listing, or to another section.
    pub shader: Option<ShaderKey>,
    pub section: Option<usize>,
}

impl<const N: usize> From<[Cell; N]> for Row {
    fn from(cells: [Cell; N]) -> Self {
        Self { cells: cells.into(), ..Self::default() }
    }
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// With the cells that it needs at least.
    Text(usize),
    Number,
    Figure,
}
use Kind::{Figure, Number, Text};

/// Each column is its name, its kind and its rank, and shows the cell at its own position.
pub fn sheet(
    session: &Arc<Session>,
    columns: &[(&str, Kind, u8)],
    rows: impl Iterator<Item = impl Into<Row>>,
) -> Sheet<Row> {
    let column = |(index, &(name, kind, rank)): (usize, &(&str, Kind, u8))| {
        let cell = move |_: &_, row: &Row| row.cells[index].clone();
        let column = match kind {
            Text(least) => Column::text(name, cell).at_least(least),
            Number => Column::number(name, cell),
            Figure => Column::figure(name, cell),
        };
        column.rank(rank)
    };
    Sheet::new(
        session,
        rows.map(Into::into).collect(),
        columns.iter().enumerate().map(column).collect(),
    )
}

fn warnings(session: &Arc<Session>) -> Sheet<Row> {
    let rows =
        session.warnings().into_iter().map(|warning| [Cell::text(warning).ink(Ink::Warning)]);
    sheet(session, &[("warning", Text(20), 0)], rows)
}

fn streams(session: &Arc<Session>) -> Sheet<Row> {
    let mut traced = vec![(0, 0); session.trace.streams.len()];
    for wave in &session.trace.waves {
        let (waves, records) = &mut traced[wave.stream as usize];
        (*waves, *records) =
            (*waves + 1, *records + u64::from(wave.resolved) + u64::from(wave.unresolved));
    }
    let fault =
        |count: u64| Cell::count(count).ink(if count > 0 { Ink::Warning } else { Ink::Dim });
    let rows =
        (0..).zip(&session.trace.streams).zip(traced).map(|((index, stream), (waves, records))| {
            let payload =
                session.capture.as_ref().and_then(|capture| capture.streams.get(stream.payload));
            [
                Cell::id(u64::from(stream.shader_engine)),
                Cell::id(u64::from(stream.recording)),
                Value::Bytes(stream.bytes.len() as u64).into(),
                Value::Cycles(session.clock().time(index, 0) as f64).into(),
                Cell::cycles(stream.cycles),
                Cell::count(waves),
                Cell::count(stream.waves_launched()),
                Cell::count(records),
                fault(stream.losses),
                fault(stream.unknown_tokens),
                Cell::cycles(stream.stalled_cycles).dim_if_zero(),
                Cell::count(stream.clock_samples.len() as u64),
                Cell::text(if payload.is_some_and(|payload| payload.cut_short) {
                    "cut short"
                } else {
                    ""
                })
                .ink(Ink::Warning),
            ]
        });
    let columns = [
        ("SE", Number, 0),
        ("recording", Number, 7),
        ("size", Number, 0),
        ("start", Number, 3),
        ("length", Figure, 0),
        ("traced", Figure, 0),
        ("launched", Figure, 0),
        ("records", Figure, 0),
        ("losses", Figure, 1),
        ("unknown_tokens", Figure, 4),
        ("held_back", Figure, 6),
        ("clock_samples", Figure, 5),
        ("note", Text(9), 2),
    ];
    sheet(session, &columns, rows)
}

/// One row for each loaded code object that has a shader, the costliest first.
fn pipelines(session: &Arc<Session>) -> Sheet<Row> {
    let mut objects = BTreeMap::<_, (usize, Vec<&ShaderRow>)>::new();
    for (rank, row) in session.shaders().iter().enumerate() {
        if let Some(function) = row.key.function() {
            objects
                .entry(session.program.function(function).object)
                .or_insert((rank, Vec::new()))
                .1
                .push(row);
        }
    }
    let mut objects: Vec<_> = objects.into_iter().collect();
    let latency =
        |shaders: &[&ShaderRow]| shaders.iter().map(|row| row.totals.cycles.latency).sum::<u64>();
    objects.sort_by_key(|(_, (rank, shaders))| (std::cmp::Reverse(latency(shaders)), *rank));
    let rows = objects.into_iter().map(|(object, (_, shaders))| {
        let (object, first) = (session.program.object(object), shaders[0]);
        let mut events: Vec<_> = shaders.iter().flat_map(|row| &row.events).collect();
        events.sort_unstable();
        events.dedup();
        let names: Vec<_> = shaders.iter().map(|row| naming::shader(session, row.key)).collect();
        let cells = [
            Cell::text(first.pipeline_hash.map_or(String::new(), |hash| format!("{hash:016x}"))),
            Cell::text(shaders.iter().find_map(|row| row.label.clone()).unwrap_or_default()),
            Cell::text(names.join(", ")),
            Cell::count(events.len() as u64).dim_if_zero(),
            Cell::count(shaders.iter().map(|row| row.waves).sum::<u64>()).dim_if_zero(),
            shaders
                .iter()
                .filter_map(|row| row.share)
                .reduce(|a, b| a + b)
                .map_or(Cell::blank(), Cell::share),
            Cell::hex(object.base.map(|base| base.get())),
            Value::Bytes(object.elf.len() as u64).into(),
            Cell::text(object.family.name()),
        ];
        Row { shader: Some(first.key), ..cells.into() }
    });
    let columns = [
        ("pipeline", Text(16), 0),
        ("label", Text(14), 0),
        ("shaders", Text(22), 0),
        ("events", Figure, 1),
        ("traced", Figure, 2),
        ("share", Figure, 0),
        ("address", Number, 3),
        ("size", Number, 4),
        ("metadata", Text(4), 5),
    ];
    sheet(session, &columns, rows)
}

fn patches(session: &Arc<Session>) -> Sheet<Row> {
    let generation =
        session.trace.generation.or(session.program.target().map(|it| it.generation()));
    let learned = session.learned();
    let mut patches: Vec<_> =
        generation.into_iter().flat_map(|it| session.patches.in_force(it, &learned)).collect();
    let waves_explained = |patch: &Patch| {
        let index = learned.iter().position(|it| std::ptr::eq(it, patch))?;
        Some(session.trace.learned[index].waves.len() as u64)
    };
    patches.sort_by_key(|patch| waves_explained(patch).is_none());
    let rows = patches.into_iter().map(|patch| {
        [
            Cell::text(&patch.name),
            Cell::text(&patch.summary),
            Cell::text(&patch.source),
            Cell::text(&patch.evidence),
            waves_explained(patch).map_or(Cell::blank(), Cell::count),
        ]
    });
    let mut columns = vec![
        ("patch", Text(20), 0),
        ("rule", Text(40), 0),
        ("source", Text(8), 0),
        ("evidence", Text(30), 1),
    ];
    columns.extend((!learned.is_empty()).then_some(("waves", Number, 0)));
    sheet(session, &columns, rows)
}

fn chunks(session: &Arc<Session>) -> Sheet<Row> {
    let rows = session.capture.iter().flat_map(|capture| &capture.chunks).map(|chunk| {
        let stored = Cell::text(if chunk.compressed { "zstd" } else { "" });
        [
            Cell::text(&chunk.name),
            Cell::text(&chunk.version),
            Cell::hex(chunk.offset),
            Value::Bytes(chunk.size).into(),
            stored,
        ]
    });
    let columns = [
        ("chunk", Text(20), 0),
        ("version", Text(7), 0),
        ("offset", Number, 0),
        ("size", Number, 0),
        ("compression", Text(11), 1),
    ];
    sheet(session, &columns, rows).ordered_by("offset")
}

fn counters(session: &Arc<Session>) -> Sheet<Row> {
    let mut counters: Vec<_> =
        session.capture.iter().flat_map(|capture| &capture.counters).collect();
    counters.sort_by_key(|counter| matches!(counter.kind, CounterKind::Hardware { .. }));
    let rows = counters.into_iter().map(|counter| {
        let [name, group, description] =
            [&counter.name, &counter.group, &counter.description].map(Cell::text);
        [
            name,
            group,
            Cell::text(counter.unit.name()),
            Cell::cycles(u64::from(counter.interval_cycles)),
            description,
        ]
    });
    let columns = [
        ("counter", Text(24), 0),
        ("group", Text(12), 0),
        ("unit", Text(7), 0),
        ("interval", Figure, 0),
        ("description", Text(16), 1),
    ];
    sheet(session, &columns, rows)
}

/// The labels of each command buffer's table, in order. They have no time.
fn markers(session: &Arc<Session>) -> Sheet<Row> {
    let mut rows = Vec::new();
    for table in session.capture.iter().flat_map(|capture| &capture.user_markers) {
        let mut depth = 0_u64;
        for operation in &table.operations {
            let (kind, label) = match operation {
                MarkerOperation::Push(label) => ("push", label),
                MarkerOperation::Set(label) => ("set", label),
                MarkerOperation::Pop => {
                    depth = depth.saturating_sub(1);
                    continue;
                }
            };
            rows.push([
                Cell::id(u64::from(table.command_buffer)),
                Cell::count(depth),
                Cell::text(kind).ink(Ink::Dim),
                label.as_deref().map_or(Value::Unknown.into(), Cell::text),
            ]);
            depth += u64::from(matches!(operation, MarkerOperation::Push(_)));
        }
    }
    let columns = [
        ("command_buffer", Number, 0),
        ("depth", Number, 0),
        ("kind", Text(4), 1),
        ("label", Text(24), 0),
    ];
    sheet(session, &columns, rows.into_iter())
}
