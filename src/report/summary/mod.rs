//! A capture on one page: its GPU, where its time went, and how far its records can be trusted.

mod glance;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use indicatif::HumanCount;
use rgp_decoder::trace::DecidedBy::{Cursor, Library, Queue, Register, Search};
use rgp_decoder::trace::{Stream, Verdict};
use serde::Serialize;

use super::columns::Columns;
use super::counts::Counts;
use super::shaders;
use super::table::{Cell, Format, Table};
use crate::analysis::code::category::Category;
use crate::analysis::waves::breakdown::share;
use crate::analysis::waves::shaders::ShaderRow;
use crate::analysis::waves::states::State;
use crate::session::Session;
use glance::Glance;

/// The costliest shaders that it names.
const SHADERS: usize = 10;

/// The fields are the JSON keys.
#[derive(Serialize)]
pub struct Summary {
    file: String,
    modelled: bool,
    decoder_lib: Option<String>,
    container: &'static str,
    gpu: Option<String>,
    target: Option<&'static str>,
    api: Option<&'static str>,
    streams: usize,
    events: usize,
    shaders: usize,
    waves: usize,
    waves_counted: u64,
    waves_launched: Option<u64>,
    verdicts: BTreeMap<&'static str, u64>,
    decided_by: BTreeMap<&'static str, u64>,
    #[serde(flatten)]
    counts: Counts,
    data_losses: u64,
    unknown_tokens: u64,
    latency: Option<u64>,
    by_stage: Table,
    by_category: Table,
    by_state: Table,
    by_shader: Table,
    no_timing: Option<String>,
    warnings: Vec<String>,
    learned_rules: usize,
    repaired_waves: usize,
    shader_engines: Option<usize>,
    shader_engines_timed: Option<usize>,
    #[serde(flatten)]
    glance: Glance,
    #[serde(skip)]
    timed: String,
}

impl Summary {
    pub fn new(session: &Session, file: String) -> Self {
        let glance = Glance::new(session);
        let (trace, capture) = (&session.trace, session.capture.as_ref());
        let (breakdown, gpu) = (session.breakdown(), capture.and_then(|c| c.gpu.as_ref()));
        let (total, counts) = (&breakdown.total, session.wave_counts());

        let sum = |count: fn(&Stream) -> u64| trace.streams.iter().map(count).sum();
        let verdicts = [
            Verdict::Complete,
            Verdict::Partial,
            Verdict::Truncated,
            Verdict::Lost,
            Verdict::Failed,
        ];
        let deciders = [Register, Queue, Cursor, Search, Library];
        let verdicts = BTreeMap::from(verdicts.map(|it| (it.name(), counts.verdicts[it as usize])));
        let decided_by =
            BTreeMap::from(deciders.map(|it| (it.name(), counts.deciders[it as usize])));
        let states = State::ALL.map(State::name).into_iter().zip(total.cycles.states());
        let categories = Category::ALL.map(Category::name).into_iter().zip(breakdown.categories);
        let engines = session.timed_engines();
        let setting = session.setting_to_time_all_engines();
        let more = setting.map(|setting| format!("; for all, capture with {setting}"));
        Self {
            file,
            modelled: session.modelled,
            decoder_lib: session.library.clone(),
            container: capture.map_or("ELF", |capture| capture.format.name()),
            gpu: gpu.map(|gpu| gpu.name.clone()).filter(|name| !name.is_empty()),
            target: session.program.target().map(|target| target.name()),
            api: capture.and_then(|capture| trace.api(capture)).map(|api| api.kind.name()),
            streams: trace.streams.len(),
            events: session.pass().map_or(trace.events.len(), |pass| pass.events.len()),
            shaders: session
                .pass()
                .map_or(session.program.shaders().count(), |_| session.shaders().len()),
            waves: total.waves.len(),
            waves_counted: total.waves_counted,
            waves_launched: match session.pass() {
                Some(_) => Some(session.launched().map(|launched| launched.waves).sum()),
                None => (!trace.streams.is_empty()).then(|| sum(Stream::waves_launched)),
            },
            verdicts,
            decided_by,
            counts: Counts::of(counts.records),
            data_losses: sum(|stream| stream.losses),
            unknown_tokens: sum(|stream| stream.unknown_tokens),
            latency: total.known_cycles().map(|cycles| cycles.latency),
            by_stage: by_stage(session),
            by_category: parts("category", categories),
            by_state: parts("state", states),
            by_shader: by_shader(session),
            no_timing: session.why_no_timing(None),
            warnings: session.warnings(),
            learned_rules: trace.learned.len(),
            repaired_waves: counts.repaired_waves,
            shader_engines: (engines.all > 0).then_some(engines.all),
            shader_engines_timed: (engines.all > 0 && engines.unknown == 0)
                .then_some(engines.timed),
            glance,
            timed: format!("{engines}{}", more.unwrap_or_default()),
        }
    }

    /// The frame's time, passes, idle time and first findings; without those, the whole page.
    pub fn write_glance(&self, out: &mut dyn Write) -> io::Result<()> {
        match &*self.glance.text {
            "" => self.write_text(out),
            glance => out.write_all(glance.as_bytes()),
        }
    }

    pub fn write_text(&self, out: &mut dyn Write) -> io::Result<()> {
        let count = |count: usize| HumanCount(count as u64);
        let mut line = |name: &str, text: String| writeln!(out, "{name:10} {text}");
        let modelled = if self.modelled { ", modelled: no GPU ran this" } else { "" };
        line("File", format!("{} ({}{modelled})", self.file, self.container))?;
        let gpu: Vec<_> =
            [self.gpu.as_deref(), self.target, self.api].into_iter().flatten().collect();
        line("GPU", if gpu.is_empty() { "unknown".into() } else { gpu.join(", ") })?;
        if let Some(library) = &self.decoder_lib {
            line("Decoder", library.clone())?;
        }
        out.write_all(self.glance.text.as_bytes())?;
        let mut line = |name: &str, text: String| writeln!(out, "{name:10} {text}");
        let [streams, events, shaders] = [self.streams, self.events, self.shaders].map(count);
        line(
            "Holds",
            format!("streams {streams}, draws and dispatches {events}, shaders {shaders}"),
        )?;
        if let Some(launched) = self.waves_launched.map(HumanCount) {
            let bound = if self.data_losses > 0 { "at least " } else { "" };
            let waves = format!("{} traced of {bound}{launched} launched", count(self.waves));
            line("Waves", waves + &in_brackets(self.verdicts.clone()))?;
            line("Timed", self.timed.clone())?;
        }
        let Counts { records, resolved, unresolved, .. } = self.counts;
        if let Some(resolved) = resolved_percent(resolved, records) {
            let [records, unresolved] = [records, unresolved].map(HumanCount);
            line("Records", format!("{records}, {resolved}% resolved, {unresolved} unresolved"))?;
            line("Resolved", self.counts.confidences())?;
        }
        if self.data_losses > 0 || self.unknown_tokens > 0 {
            let [losses, unknown] = [self.data_losses, self.unknown_tokens].map(HumanCount);
            line("Faults", format!("data losses {losses}, unknown tokens {unknown}"))?;
        }
        if let Some(why) = &self.no_timing {
            line("No timing", why.clone())?;
        }
        let Some(latency) = self.latency.map(HumanCount) else { return Ok(()) };
        let waves = HumanCount(self.waves_counted);
        line(
            "Latency",
            format!("{latency} cycles, summed over {waves} waves; this is not frame time"),
        )?;
        for table in [&self.by_shader, &self.by_stage, &self.by_category, &self.by_state] {
            writeln!(out)?;
            table.write(Format::Text, out)?;
        }
        Ok(())
    }
}

/// Rounded down to two decimals, so that 100 means all.
pub fn resolved_percent(resolved: u64, records: u64) -> Option<f64> {
    (resolved * 10_000).checked_div(records).map(|hundredths| hundredths as f64 / 100.0)
}

fn in_brackets(counts: BTreeMap<&str, u64>) -> String {
    let counts = counts.into_iter().filter(|&(_, count)| count > 0);
    let counts: Vec<_> =
        counts.map(|(name, count)| format!("{} {name}", HumanCount(count))).collect();
    if counts.is_empty() { String::new() } else { format!(" ({})", counts.join(", ")) }
}

/// The parts of the summed latency, largest first.
fn parts<'a>(column: &str, parts: impl Iterator<Item = (&'a str, u64)>) -> Table {
    let mut parts: Vec<_> = parts.filter(|&(_, latency)| latency > 0).collect();
    parts.sort_by_key(|&(_, latency)| Reverse(latency));
    let whole = parts.iter().map(|&(_, latency)| latency).sum();
    let mut table = Table::new([column, "latency", "cost_percent"]);
    for (name, latency) in parts {
        table.push(vec![name.into(), latency.into(), Cell::percent(share(latency, whole))]);
    }
    table
}

fn by_stage(session: &Session) -> Table {
    let mut stages = BTreeMap::<_, u64>::new();
    for (key, totals) in &session.breakdown().shaders {
        let stage = key.api_stage(&session.program).unwrap_or_else(|| "unknown".into());
        *stages.entry(stage).or_default() += totals.cycles.latency;
    }
    parts("api_stage", stages.iter().map(|(stage, &latency)| (stage.as_str(), latency)))
}

fn by_shader(session: &Session) -> Table {
    let names =
        "shader api_stage waves waves_launched latency cost_percent label frame_percent bound";
    let columns: Vec<_> = names.split(' ').map(|name| (name, shaders::COLUMNS.get(name))).collect();
    let rows = session.shaders().iter().filter(|row| row.share.is_some());
    let rows = rows.take(SHADERS);
    session.examine(rows.clone().map(|row| row.key));
    Columns(&columns).table(session, rows)
}

/// The columns of the list of many files.
pub const LIST_COLUMNS: [&str; 9] =
    ["file", "target", "waves", "records", "resolved", "latency", "shader", "label", "note"];

/// The shaders that `query` names, or all.
pub fn matching<'a>(session: &'a Session, query: Option<&str>) -> Vec<&'a ShaderRow> {
    let shaders = session.shaders().iter();
    match query {
        Some(query) => crate::analysis::waves::shaders::matching(shaders, query),
        None => shaders.collect(),
    }
}

/// One file's row in that list. With `query`, it counts only the shaders that match.
pub fn list_row(session: &Session, file: &str, query: Option<&str>) -> Vec<Cell> {
    let rows = matching(session, query);
    let totals = || rows.iter().map(|row| &row.totals);
    let latencies = totals().filter_map(|totals| Some(totals.known_cycles()?.latency));
    let costliest = rows.first().filter(|row| row.waves > 0);
    let why = session.why_no_timing(None);
    // The advice after the cause would be the same on thousands of rows. A comma can be in
    // the middle of a cause.
    let cause = why.as_deref().and_then(|why| why.split([';', ':']).next());
    let cause = cause.or(rows.is_empty().then_some("no shader matches"));
    vec![
        file.into(),
        session.program.target().map(|target| target.name()).into(),
        rows.iter().map(|row| row.waves).sum::<u64>().into(),
        totals().map(|totals| totals.records.all()).sum::<u64>().into(),
        totals().map(|totals| totals.records.resolved()).sum::<u64>().into(),
        latencies.reduce(|a, b| a + b).into(),
        costliest.map(|row| row.id.as_str()).into(),
        costliest.and_then(|row| row.label.as_deref()).into(),
        cause.or((!session.warnings().is_empty()).then_some("has warnings")).into(),
    ]
}

/// The row of a file that cannot be read.
pub fn failed_row(file: &str) -> Vec<Cell> {
    let mut row = vec![Cell::Unknown; LIST_COLUMNS.len()];
    (row[0], row[LIST_COLUMNS.len() - 1]) = (file.into(), "cannot be read".into());
    row
}
