//! The records that have no line, by cause and by shader, and the faults of the streams.

use std::collections::BTreeMap;
use std::io::{self, Write};

use indicatif::HumanCount;
use rgp_decoder::code::Line;
use rgp_decoder::trace::Cause;
use serde::Serialize;
use textwrap::{fill, indent};

use super::counts::Counts;
use super::repairs;
use super::summary::resolved_percent;
use super::table::{Cell, Column, Format, Table};
use crate::analysis::decoding::repairs::{ADVICE, Repairs};
use crate::analysis::decoding::unresolved::{
    Apart, Stop, Tally, Unresolved, faults, records_by_cause,
};
use crate::analysis::frame::passes::Scope;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

/// Groups that the text explains, and faults that it lists. JSON has them all.
const MAX_SHOWN: usize = 20;
/// Of paragraphs.
const WIDTH: usize = 80;

/// The fields are the JSON keys.
#[derive(Serialize)]
pub struct Report<'a> {
    #[serde(flatten)]
    counts: Counts,
    #[serde(flatten)]
    apart: BTreeMap<&'static str, u64>,
    by_cause: Table,
    by_shader: Table,
    pub groups: Table,
    faults: Table,
    learned: Table,
    repaired_waves: usize,
    repairs: u64,
    #[serde(skip)]
    source: (&'a Session, Unresolved, Repairs),
}

/// One cause in one shader, with a wave that shows it.
struct Group<'a> {
    session: &'a Session,
    cause: Cause,
    shader: ShaderKey,
    tally: &'a Tally,
    wave: u32,
    se: u32,
    stop: Stop,
}

impl Group<'_> {
    fn all<'a>(session: &'a Session, account: &'a Unresolved) -> impl Iterator<Item = Group<'a>> {
        account.by_cause_and_shader.iter().filter_map(move |&((cause, shader), ref tally)| {
            let (trace, number) = (&session.trace, *tally.waves.first()?);
            let wave = &trace.waves[number as usize];
            let se = trace.streams[wave.stream as usize].shader_engine;
            let stop = Stop::with_cause(trace, wave, cause)?;
            Some(Group { session, cause, shader, tally, wave: number, se, stop })
        })
    }

    /// A line's address and text.
    fn place(&self, line: Option<Line>) -> Option<(Cell, String)> {
        repairs::place(self.session, line)
    }

    fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { cause, wave, se, stop, .. } = self;
        let shader = self.session.shader_id(self.shader);
        writeln!(out, "\n{} in {shader}, as in wave {wave}", cause.name())?;
        let line = |line| self.place(line).map(|(pc, text)| format!("{}  {text}", pc.text()));
        let offset = stop.offset.map_or("unknown".into(), |offset| format!("byte {offset}"));
        for (name, text) in [
            ("last good", line(stop.last_good).or(Some("none".into()))),
            ("stopped at", line(stop.line)),
            ("expected", Some(stop.expected.clone())),
            ("arrived", Some(stop.arrived.clone())),
            ("offset", Some(format!("{offset} in the stream of SE {se}"))),
            ("resumes at", line(stop.resumes)),
        ] {
            text.map(|text| writeln!(out, "  {name:11}{text}")).transpose()?;
        }
        Ok(())
    }
}

impl<'a> Report<'a> {
    pub fn new(session: &'a Session) -> Self {
        let account = Unresolved::within(&session.trace, session.scope());
        let cells =
            |tally: &Tally| [tally.records, tally.cycles, tally.waves.len() as u64].map(Cell::from);
        let mut by_cause = Table::new(["cause", "records", "latency", "waves"]);
        for (cause, tally) in &account.by_cause {
            by_cause.push([&[cause.name().into()][..], &cells(tally)].concat());
        }
        let mut by_shader = Table::new(["shader", "records", "latency", "waves", "label"]);
        for (key, tally) in &account.by_shader {
            let label = session.shader(*key).and_then(|row| row.label.as_deref());
            by_shader.push(
                [&[session.shader_id(*key).into()][..], &cells(tally), &[label.into()]].concat(),
            );
        }
        let mut listed = Table::new(["se", "offset", "time", "fault"]);
        for (stream, fault) in faults(&session.trace) {
            let (se, kind) = (stream.shader_engine, fault.kind.to_string());
            listed.push(vec![se.into(), fault.offset.into(), fault.cycle.into(), kind.into()]);
        }
        let repaired = Repairs::within(&session.trace, session.scope());
        let key = |kind| match kind {
            Apart::Losses => "data_losses",
            Apart::UnknownTokens => "unknown_tokens",
            Apart::StrayTokens => "stray_tokens",
            Apart::CutOffWaves => "truncated_waves",
            Apart::ContextSwitches => "context_switches",
        };
        Self {
            counts: Counts::of(session.wave_counts().records),
            apart: account.apart.iter().map(|&(kind, count)| (key(kind), count)).collect(),
            by_cause,
            by_shader,
            groups: groups(Group::all(session, &account)),
            faults: listed,
            learned: repairs::learned(session),
            repaired_waves: repaired.waves.len(),
            repairs: repaired.count(),
            source: (session, account, repaired),
        }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let (session, account, repaired) = &self.source;
        let Counts { records, resolved, unresolved, .. } = self.counts;
        let percent = resolved_percent(resolved, records).map(|percent| format!(" ({percent}%)"));
        let [records, resolved, unresolved] = [records, resolved, unresolved].map(HumanCount);
        let percent = percent.unwrap_or_default();
        writeln!(out, "{records} records: {resolved} resolved{percent}, {unresolved} unresolved")?;
        writeln!(out, "Of the resolved: {}", self.counts.confidences())?;
        if !self.learned.is_empty() {
            writeln!(
                out,
                "\nRules learned from this capture; --learned prints them as a patch file"
            )?;
            self.learned.write(Format::Text, out)?;
        }
        if self.repairs > 0 {
            let waves = HumanCount(self.repaired_waves as u64);
            let text = format!("Repaired waves: {waves} ({}). {ADVICE}", repaired.in_words());
            writeln!(out, "\n{}", fill(&text, WIDTH))?;
            repairs::table(session, MAX_SHOWN).write(Format::Text, out)?;
            if self.repairs > MAX_SHOWN as u64 {
                writeln!(out, "--repairs lists all {}.", HumanCount(self.repairs))?;
            }
        }
        for table in [&self.by_cause, &self.by_shader].into_iter().filter(|t| !t.is_empty()) {
            writeln!(out)?;
            table.write(Format::Text, out)?;
        }
        for (cause, _) in &account.by_cause {
            writeln!(
                out,
                "\n{}",
                fill(&format!("{}: {}", cause.name(), session.advice(*cause)), WIDTH)
            )?;
        }
        Group::all(session, account).take(MAX_SHOWN).try_for_each(|group| group.write_text(out))?;
        writeln!(out, "\nCounted apart")?;
        for &(kind, count) in &account.apart {
            writeln!(out, "  {:17}{count}", kind.name())?;
            if count > 0 {
                writeln!(out, "{}", indent(&fill(kind.advice(), WIDTH - 4), "    "))?;
            }
        }
        if !self.faults.is_empty() {
            let mut first = self.faults.clone();
            first.truncate(MAX_SHOWN);
            writeln!(out)?;
            first.write(Format::Text, out)?;
        }
        if account.by_cause_and_shader.len().max(faults(&session.trace).count()) > MAX_SHOWN {
            writeln!(out, "\nOnly {MAX_SHOWN} groups and faults are shown; --json has the rest.")?;
        }
        Ok(())
    }
}

fn groups<'a>(groups: impl Iterator<Item = Group<'a>>) -> Table {
    let columns: &[Column<Group>] = &[
        ("cause", |r| r.cause.name().into()),
        ("shader", |r| r.session.shader_id(r.shader).into()),
        ("records", |r| r.tally.records.into()),
        ("latency", |r| r.tally.cycles.into()),
        ("waves", |r| r.tally.waves.len().into()),
        ("wave", |r| r.wave.into()),
        ("seq", |r| r.stop.record.into()),
        ("se", |r| r.se.into()),
        ("offset", |r| r.stop.offset.into()),
        ("time", |r| r.stop.cycle.into()),
        ("last_good_pc", |r| r.place(r.stop.last_good).map(|(pc, _)| pc).into()),
        ("last_good_instruction", |r| r.place(r.stop.last_good).map(|(_, text)| text).into()),
        ("pc", |r| r.place(r.stop.line).map(|(pc, _)| pc).into()),
        ("instruction", |r| r.place(r.stop.line).map(|(_, text)| text).into()),
        ("expected", |r| r.stop.expected.as_str().into()),
        ("arrived", |r| r.stop.arrived.as_str().into()),
        ("advice", |r| r.session.advice(r.cause).into()),
    ];
    Table::from_rows(columns, groups)
}

/// Counts that settle guesses about the tokens. Nothing in it is code, an address or a name.
pub fn evidence(session: &Session) -> Table {
    let trace = &session.trace;
    let mut counts = BTreeMap::<_, u64>::new();
    let mut add = |topic, item, count| *counts.entry((topic, item)).or_default() += count;
    if let Some(generation) = trace.generation {
        add("streams", generation.name(), trace.streams.len() as u64);
    }
    for (cause, records) in records_by_cause(trace, Scope::All) {
        add("unresolved records", cause.name(), records);
    }
    for (kind, count) in Repairs::new(trace).by_kind {
        add("repaired tokens", kind.name(), count);
    }
    let ours = counts.into_iter().map(|((topic, item), count)| (topic, item, count));
    let mut table = Table::new(["topic", "item", "count"]);
    for (topic, item, count) in ours.chain(trace.evidence.counts()) {
        table.push(vec![topic.into(), item.into(), count.into()]);
    }
    table
}
