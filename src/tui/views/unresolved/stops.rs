//! The waves of one group, each with the place where its records stopped having lines.

use std::sync::Arc;

use rgp_decoder::code::Line;
use rgp_decoder::trace::{Status, Wave};

use crate::analysis::decoding::unresolved::{self, Stop};
use crate::analysis::waves::shaders::ShaderKey;
use crate::report;
use crate::session::Session;
use crate::tui::naming;
use crate::tui::table::{Cell, Column, Reported, Sheet};
use crate::tui::text;
use crate::tui::view::{Context, Jump};
use crate::tui::views::facts::Facts;

/// Repairs that are listed for a wave. The Wave view shows each beside its record.
const MAX_REPAIRS: usize = 50;

pub struct Row {
    pub number: u32,
    stop: Option<Stop>,
}

pub fn sheet(session: &Arc<Session>, waves: &[u32]) -> Sheet<Row> {
    let row = |&number: &u32| Row {
        number,
        stop: Stop::of(&session.trace, &session.trace.waves[number as usize]),
    };
    let of_stop = |cell: fn(&Session, &Stop) -> Cell| {
        move |session: &Session, row: &Row| {
            row.stop.as_ref().map_or(Cell::blank(), |stop| cell(session, stop))
        }
    };
    let of_wave = |cell: fn(&Session, &Wave) -> Cell| {
        move |session: &Session, row: &Row| cell(session, row.wave(session))
    };
    let last_good = |session: &Session, stop: &Stop| {
        stop.last_good.and_then(|line| naming::instruction_cell(session, line)).unwrap_or_default()
    };
    let is_repaired = waves.iter().any(|&it| !session.trace.waves[it as usize].repairs.is_empty());
    let report = Reported::new(&report::waves::COLUMNS, |_, row: &Row| &row.number);
    let repairs = report.count("repairs").dim_if_zero();
    let columns = vec![
        report.id("wave"),
        report.id("se").titled("SE"),
        naming::event_column(&report),
        Column::text(
            "shader",
            of_wave(|s, wave| Cell::text(naming::shader(s, ShaderKey::of(wave)))),
        )
        .at_least(14),
        report.text("verdict").rank(1),
        report.text("decided_by").rank(3),
        Column::figure(
            "resolved",
            of_wave(|_, wave| Cell::count(u64::from(wave.resolved)).dim_if_zero()),
        )
        .rank(2),
        report.count("unresolved").dim_if_zero(),
        Column::text("last_good", of_stop(last_good)).at_least(16).rank(5),
        Column::text("expected", of_stop(|_, stop| Cell::text(&stop.expected))).only_exported(),
        Column::text("arrived", of_stop(|_, stop| Cell::text(&stop.arrived))).rank(6),
        Column::number("offset", of_stop(|_, stop| Cell::hex(stop.offset))).rank(4),
        if is_repaired { repairs } else { repairs.only_exported() },
        report.exported("event_certain"),
    ];
    Sheet::new(session, waves.iter().map(row).collect(), columns).with_heat("unresolved")
}

impl Row {
    fn wave<'a>(&self, session: &'a Session) -> &'a Wave {
        &session.trace.waves[self.number as usize]
    }

    /// The line that Enter goes to, and what it is to the stop.
    fn target(&self) -> Option<(Line, &'static str)> {
        let Stop { last_good, line, resumes, .. } = self.stop.as_ref()?;
        let lines = [
            (last_good, "the last good line"),
            (line, "the line that did not fit"),
            (resumes, "where placing resumes"),
        ];
        lines
            .into_iter()
            .find_map(|(line, what)| Some((line.filter(|line| !line.is_none())?, what)))
    }

    pub fn open(&self, cx: &mut Context) {
        let session = Arc::clone(&cx.session);
        if let Some(repair) = self.wave(&session).repairs.iter().find(|it| !it.line.is_none()) {
            let (shader, wave) = (ShaderKey::of(self.wave(&session)), Some(self.number));
            cx.jump(Jump::Line { shader, line: repair.line, wave });
            return cx.say(format!("Wave {}: {}", self.number, naming::repair(&session, repair)));
        }
        let (Some((line, what)), Some(stop)) = (self.target(), &self.stop) else {
            return cx.jump(Jump::Wave(self.number));
        };
        let wave = self.wave(&cx.session);
        // A wave with no placed record has no figures to show.
        let (shader, own) = (ShaderKey::of(wave), (wave.resolved > 0).then_some(self.number));
        let holder =
            cx.session.program.resolve(line).map(|(function, _)| ShaderKey::Code(function));
        cx.jump(Jump::Line {
            shader: holder.filter(|_| own.is_none()).unwrap_or(shader),
            line,
            wave: own,
        });
        cx.say(format!(
            "Wave {}: {what}. Expected {}; arrived {}",
            self.number, stop.expected, stop.arrived
        ));
    }

    pub fn facts(&self, session: &Session) -> Facts {
        let wave = self.wave(session);
        let shader = naming::shader_of_wave(session, wave);
        if !wave.repairs.is_empty() {
            let repairs = text::count(wave.repairs.len() as u64, "repair");
            let mut facts = Facts::new(format!("Wave {} · {repairs} · {shader}", self.number));
            for repair in wave.repairs.iter().take(MAX_REPAIRS) {
                facts.line(&format!("record {}", repair.record), naming::repair(session, repair));
            }
            return facts;
        }
        let Some(stop) = &self.stop else {
            let mut facts = Facts::new(format!("Wave {} · {shader}", self.number));
            facts.add("verdict", wave.verdict.name().to_owned());
            facts.add("status", Status::Resolved(wave.confidence).name().to_owned());
            facts.add("shader chosen by", wave.decided_by.map(|by| by.name().to_owned()));
            facts.sentence("All its records have a line. Enter opens its timeline.");
            return facts;
        };
        let cause = unresolved::cause_of(wave).name();
        let mut facts = Facts::new(format!("Wave {} · {cause} · {shader}", self.number));
        let line = |line: Option<Line>| naming::placed_instruction(session, line?);
        facts.line(
            "last good line",
            line(stop.last_good).unwrap_or("none: no earlier record is placed".into()),
        );
        for (name, text) in
            [("stopped at    ", line(stop.line)), ("resumes at    ", line(stop.resumes))]
        {
            if text.is_some() {
                facts.line(name, text);
            }
        }
        facts
            .line("expected      ", stop.expected.clone())
            .line("arrived       ", stop.arrived.clone());
        facts.line("stream offset ", stop.offset.map(|offset| format!("{offset:#x}")));
        facts.add("SE", session.trace.streams[wave.stream as usize].shader_engine.to_string());
        facts.add("cycle", stop.cycle.map(text::grouped));
        if let Some(record) = stop.record {
            facts.add("record", record.to_string());
        }
        facts
    }
}
