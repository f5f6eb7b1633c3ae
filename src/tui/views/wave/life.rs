//! What the Wave view works out for one wave.

use std::collections::BTreeMap;
use std::sync::Arc;

use rgp_decoder::trace::{Confidence, Record, Status, Wave};

use crate::analysis::code::category::Category;
use crate::analysis::frame::clock::Span;
use crate::analysis::waves::shaders::ShaderKey;
use crate::analysis::waves::states::Timeline;
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Cell, Column, Ink, Sheet, Value};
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

/// A wave that shared the SIMD with the chosen one.
pub struct Neighbour {
    pub number: u32,
    /// From the chosen wave's start.
    pub span: Span,
    /// The cycles in which both were alive.
    shared: u64,
    pub timeline: Timeline,
}

impl Life {
    pub fn new(session: &Arc<Session>, number: u32) -> Self {
        let wave = &session.trace.waves[number as usize];
        let timeline = Timeline::new(&session.trace, &session.program, wave);
        let neighbours = neighbours(session, number, timeline.cycles().into());
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for (row, neighbour) in neighbours.iter().enumerate() {
            slots.entry(neighbour.wave(session).slot).or_default().push(row);
        }
        let mut slots: Vec<_> = slots.into_iter().collect();
        slots.sort_by_key(|(_, rows)| {
            std::cmp::Reverse(rows.iter().map(|&row| neighbours[row].shared).sum::<u64>())
        });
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

impl Neighbour {
    fn wave<'a>(&self, session: &'a Session) -> &'a Wave {
        &session.trace.waves[self.number as usize]
    }
}

fn neighbours(session: &Session, number: u32, cycles: i64) -> Vec<Neighbour> {
    let (trace, own) = (&session.trace, &session.trace.waves[number as usize]);
    let life = Span { start: 0, end: cycles.max(1) };
    let since = |cycle: u64| cycle as i64 - own.start as i64;
    let mates = (0..).zip(&trace.waves).filter(|&(other, wave)| {
        let alive = Span { start: since(wave.start), end: wave.end.map_or(i64::MAX, since) };
        other != number
            && (wave.stream, wave.simd) == (own.stream, own.simd)
            && alive.overlaps(life)
    });
    let neighbour = |(number, wave): (u32, &Wave)| {
        let timeline = Timeline::new(trace, &session.program, wave);
        let span = Span {
            start: since(wave.start),
            end: since(wave.start) + i64::from(timeline.cycles()),
        };
        let shared = Span { start: span.start.max(0), end: span.end.min(life.end) }.cycles();
        span.overlaps(life).then_some(Neighbour { number, span, shared, timeline })
    };
    mates.filter_map(neighbour).collect()
}

fn neighbour_sheet(session: &Arc<Session>, rows: Vec<Neighbour>) -> Sheet<Neighbour> {
    let shader = |session: &Session, row: &Neighbour| {
        Cell::text(naming::labelled_shader(session, ShaderKey::of(row.wave(session))))
    };
    let columns = vec![
        Column::number("wave", |_, row: &Neighbour| Cell::id(u64::from(row.number))),
        Column::number("slot", |s, row: &Neighbour| Cell::id(u64::from(row.wave(s).slot))),
        Column::text("shader", shader).at_least(14),
        Column::number("event", |s, row: &Neighbour| Cell::id(row.wave(s).event.map(u64::from)))
            .rank(2),
        Column::number("start", |_, row: &Neighbour| Value::Cycles(row.span.start as f64).into()),
        Column::figure("lifetime", |s, row: &Neighbour| Cell::cycles(row.wave(s).lifetime())),
        Column::figure("shared", |_, row: &Neighbour| Cell::cycles(row.shared)).rank(1),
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
    let columns = vec![
        Column::number("seq", |_, row: &Row| Cell::id(row.seq as u64).ink(Ink::Dim)).titled("#"),
        Column::number("since_start", |_, row: &Row| Cell::cycles(u64::from(row.offset)))
            .titled("at"),
        Column::number("time", |_, row: &Row| Cell::count(row.record.time)).only_exported(),
        Column::number("pc", |s, row: &Row| Cell::hex(naming::address(s, row.record.line)))
            .only_exported(),
        Column::number("offset", |s, row: &Row| {
            Cell::hex(naming::offset(s, row.record.line)).ink(Ink::Dim)
        })
        .rank(5),
        Column::text("instruction", instruction).at_least(34),
        Column::text("category", category).rank(6),
        Column::text("status", status).rank(7),
        Column::figure("idle", cycles(|record| record.idle)).rank(3),
        Column::figure("stall", cycles(|record| record.stall)),
        Column::figure("duration", cycles(|record| record.duration)).rank(4),
        Column::figure("latency", latency),
        Column::bar("", bar).at_least(6).rank(1),
    ];
    Sheet::new(session, rows, columns).ordered_by("seq").with_heat("latency")
}
