//! The tables of the Wave view.

use std::sync::Arc;

use rgp_decoder::trace::{Confidence, Record, Status};

use crate::analysis::code::category::Category;
use crate::analysis::waves::neighbours::{self, Neighbour};
use crate::analysis::waves::states::Timeline;
use crate::report::waves;
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Cell, Column, Ink, Reported, Sheet, Value};
use crate::tui::text;
use crate::tui::view::Context;

pub struct Life {
    pub number: u32,
    pub timeline: Timeline,
    pub records: Arc<Sheet<Row>>,
    /// In order of start.
    pub neighbours: Arc<Sheet<Neighbour>>,
    /// Each slot that others used, with their rows in order. The busiest slots come first.
    pub slots: Vec<(u8, Vec<usize>)>,
}

pub struct Row {
    pub seq: usize,
    /// From the wave's start.
    pub offset: u32,
    pub record: Record,
}

impl Row {
    /// Halfway through its latency, from the wave's start.
    pub fn middle(&self) -> i64 {
        i64::from(self.offset) + i64::from(self.record.latency.unwrap_or(0) / 2)
    }
}

impl Life {
    pub fn new(session: &Arc<Session>, number: u32) -> Self {
        let wave = &session.trace.waves[number as usize];
        let timeline = Timeline::new(&session.trace, &session.program, wave);
        let cycles = timeline.cycles().into();
        let neighbours = neighbours::of(&session.program, &session.trace, number, cycles);
        let slots = neighbours::by_slot(&session.trace, &neighbours);
        let records = records(session, number, timeline.cycles()).into();
        Self {
            number,
            timeline,
            records,
            neighbours: neighbour_sheet(session, neighbours).into(),
            slots,
        }
    }

    /// How far its records can be trusted, and where it ran.
    pub fn summary(&self, cx: &Context) -> String {
        let trace = &cx.session.trace;
        let wave = &trace.waves[self.number as usize];
        let mut summary = format!(
            "{} · {}",
            text::count(self.records.rows.len() as u64, "record"),
            wave.verdict.name()
        );
        if wave.resolved > 0 {
            summary += &format!(", {}", Status::Resolved(wave.confidence).name());
        }
        if let Some(by) = wave.decided_by.filter(|_| wave.resolved > 0) {
            summary += &format!(" by {}", by.name());
        }
        if !wave.repairs.is_empty() {
            summary += &format!(", {}", text::count(wave.repairs.len() as u64, "repair"));
        }
        let engine = trace.streams[wave.stream as usize].shader_engine;
        format!("{summary} · SE {engine} SIMD {} slot {}", wave.simd, wave.slot)
    }
}

fn neighbour_sheet(session: &Arc<Session>, rows: Vec<Neighbour>) -> Sheet<Neighbour> {
    let report = Reported::new(&waves::COLUMNS, |_, row: &Neighbour| &row.number);
    let shader = |session: &Session, row: &Neighbour| {
        Cell::text(naming::shader_of_wave(session, &session.trace.waves[row.number as usize]))
    };
    let columns = vec![
        report.id("wave"),
        report.id("slot"),
        Column::text("shader", shader).at_least(14),
        naming::event_column(&report).rank(2),
        Column::number("start", |_, row: &Neighbour| Value::Cycles(row.span.start as f64).into()),
        report.cycles("lifetime"),
        Column::figure("shared", |_, row: &Neighbour| Cell::cycles(row.shared)).rank(1),
        report.exported("event_certain"),
    ];
    Sheet::new(session, rows, columns).ordered_by("start").with_heat("shared")
}

fn records(session: &Arc<Session>, number: u32, lifetime: u32) -> Sheet<Row> {
    let wave = &session.trace.waves[number as usize];
    let records = session.trace.records(wave);
    let rows = records.iter().zip(records.offsets()).enumerate();
    let rows: Vec<_> = rows.map(|(seq, (record, &offset))| Row { seq, offset, record }).collect();
    let longest = rows.iter().filter_map(|row| row.record.latency).max().unwrap_or(0).max(1);

    let status = move |session: &Session, row: &Row| {
        session.trace.waves[number as usize].status(&row.record)
    };
    let instruction = move |session: &Session, row: &Row| {
        naming::instruction_cell(session, row.record.line).unwrap_or_else(|| {
            Cell::text(format!("({}: {})", row.record.token.name(), status(session, row).name()))
                .ink(Ink::Warning)
        })
    };
    let category = |session: &Session, row: &Row| {
        let place = session.program.resolve(row.record.line);
        let instruction =
            place.map(|(id, index)| &session.program.listing(id).instructions()[index]);
        Cell::text(Category::of(instruction, row.record.token).name()).ink(Ink::Dim)
    };
    let status = move |session: &Session, row: &Row| {
        let status = status(session, row);
        Cell::text(status.name()).ink(if status == Status::Resolved(Confidence::Exact) {
            Ink::Dim
        } else {
            Ink::Warning
        })
    };
    let heat = move |latency: u32| Ink::Heat(f64::from(latency) / f64::from(lifetime.max(1)));
    let latency = move |_: &_, row: &Row| {
        Cell::cycles(row.record.latency.map(u64::from))
            .ink(row.record.latency.map_or(Ink::Dim, heat))
    };
    let bar = move |_: &_, row: &Row| match row
        .record
        .latency
        .map(|l| (l, f64::from(l) / f64::from(longest)))
    {
        Some((latency, share @ 0.005..)) => Cell::bar(share).ink(heat(latency)),
        _ => Cell::blank(),
    };
    let cycles = |get: fn(&Record) -> u32| {
        move |_: &_, row: &Row| Cell::cycles(u64::from(get(&row.record))).dim_if_zero()
    };
    let line =
        |row: &Row| Some(row.record.line).filter(|it| !it.is_none()).map(|it| it.raw().into());
    let columns = vec![
        Column::number("seq", |_, row: &Row| Cell::id(row.seq as u64).ink(Ink::Dim)).titled("#"),
        Column::number("since_start", |_, row: &Row| Cell::cycles(u64::from(row.offset)))
            .titled("at"),
        Column::number("time", |_, row: &Row| Cell::count(row.record.time)).only_exported(),
        Column::number("pc", |s, row: &Row| Cell::hex(naming::address(s, row.record.line)))
            .same_for(line)
            .only_exported(),
        Column::number("offset", |s, row: &Row| {
            Cell::hex(naming::offset(s, row.record.line)).ink(Ink::Dim)
        })
        .same_for(line)
        .rank(5),
        Column::text("instruction", instruction).same_for(line).at_least(34),
        Column::text("category", category).same_for(line).rank(6),
        Column::text("status", status).rank(7),
        Column::figure("idle", cycles(|record| record.idle)).rank(3),
        Column::figure("stall", cycles(|record| record.stall)),
        Column::figure("duration", cycles(|record| record.duration)).rank(4),
        Column::figure("latency", latency),
        Column::bar("", bar).at_least(6).rank(1),
    ];
    Sheet::new(session, rows, columns).numbered_by("seq").with_heat("latency")
}
