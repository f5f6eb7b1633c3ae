//! The list of shaders: what each is called, and what it costs.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::trace::{Confidence, Trace};
use rgp_decoder::{ApiStage, HwStage};

use super::breakdown::{Breakdown, Totals, share};
pub use super::shader_key::ShaderKey;
use crate::analysis::frame::events::label_of_event;
use crate::analysis::frame::passes::shared_labels;

#[derive(Clone, Debug)]
pub struct ShaderRow {
    pub key: ShaderKey,
    /// Unique in a capture. Where a stage has several unknown shaders, they are `unknown-ps.1`,
    /// `unknown-ps.2` and so on, in order of address.
    pub id: String,
    /// See [`ShaderKey::stage`].
    pub stage: String,
    pub hw_stage: Option<HwStage>,
    pub api_stages: Vec<ApiStage>,
    /// Its kernel's or pipeline's name, or else the debug label under which it cost most.
    pub label: Option<String>,
    /// If it runs under several debug labels: how many, and the innermost one around them all,
    /// unless that is around every event.
    pub labels: Option<(usize, Option<String>)>,
    pub pipeline_hash: Option<u64>,
    /// Traced waves, whatever their verdict.
    pub waves: u64,
    /// On all SIMDs.
    pub waves_launched: Option<u64>,
    /// The draws and dispatches that use it, in order.
    pub events: Vec<u32>,
    pub totals: Totals,
    /// Of the capture's summed latency, from 0 to 1. `None` unless a wave enters statistics.
    pub share: Option<f64>,
}

impl ShaderRow {
    /// Its label for people, such as `G-buffer: Sector 28 +39` for a shader that runs under 40.
    pub fn title(&self) -> Option<String> {
        let label = self.label.as_deref()?;
        Some(match &self.labels {
            Some((count, Some(shared))) if shared != label => {
                format!("{shared}: {label} +{}", count - 1)
            }
            Some((count, _)) => format!("{label} +{}", count - 1),
            None => label.into(),
        })
    }

    /// The share of its resolved records that have one confidence, from 0 to 1.
    pub fn confidence_share(&self, confidence: Confidence) -> Option<f64> {
        share(
            self.totals.records.by_confidence[confidence as usize],
            self.totals.records.resolved(),
        )
    }

    /// For an unknown shader, the name that selects it with all the others of its stage.
    pub fn shared_id(&self) -> Option<&str> {
        self.id.split('.').next().filter(|_| self.key.function().is_none())
    }
}

/// The traced waves of some shaders, in order of number.
pub fn waves_of(rows: &[&ShaderRow]) -> Vec<u32> {
    let mut waves: Vec<_> = rows.iter().flat_map(|row| &row.totals.waves).copied().collect();
    waves.sort_unstable();
    waves.dedup();
    waves
}

/// Each event that uses a shader, with the shader's latency there.
type Uses = BTreeMap<u32, u64>;

/// Costliest first, then those that were only launched, then the unused in address order.
pub fn all(program: &Program, trace: &Trace, breakdown: &Breakdown) -> Vec<ShaderRow> {
    let recorded = program.shaders().map(|(function, _)| ShaderKey::Code(function));
    let mut uses: BTreeMap<_, _> = recorded.map(|key| (key, Uses::new())).collect();
    for (number, event) in (0..).zip(&trace.events) {
        for &function in event.shaders.iter().flatten() {
            uses.entry(ShaderKey::Code(function)).or_default().insert(number, 0);
        }
    }
    for &key in breakdown.shaders.keys() {
        uses.entry(key).or_default();
    }
    for (&(key, event), &latency) in &breakdown.by_event {
        *uses.entry(key).or_default().entry(event).or_default() += latency;
    }
    let rows = uses
        .into_iter()
        .map(|(key, uses)| row(program, trace, breakdown, key, breakdown.shaders.get(&key), &uses));
    let mut rows: Vec<_> = rows.collect();
    let around_all = shared_labels(trace, trace.events.iter()).len();
    rows.iter_mut().for_each(|row| row.labels = labels(program, trace, row, around_all));
    for namesakes in rows.chunk_by_mut(|a, b| a.id == b.id).filter(|rows| rows.len() > 1) {
        (1..).zip(namesakes).for_each(|(number, row)| row.id = format!("{}.{number}", row.id));
    }
    ranked(rows.into_iter())
}

/// The functions that are no shaders, but are called or jumped to. Costliest first.
pub fn called(program: &Program, trace: &Trace, breakdown: &Breakdown) -> Vec<ShaderRow> {
    let is_called = |&id: &FunctionId| {
        !program.function(id).is_shader() && !breakdown.shaders.contains_key(&ShaderKey::Code(id))
    };
    ranked(program.iter().map(|(id, _)| id).filter(is_called).map(|id| {
        let totals = breakdown.called.get(&id);
        let waves = totals.into_iter().flat_map(|totals| &totals.waves);
        let uses = waves.filter_map(|&wave| Some((trace.waves[wave as usize].event?, 0)));
        row(program, trace, breakdown, ShaderKey::Code(id), totals, &uses.collect())
    }))
}

/// The row of a shader that no traced wave and no event names.
pub fn empty(program: &Program, trace: &Trace, key: ShaderKey) -> ShaderRow {
    row(program, trace, &Breakdown::default(), key, None, &Uses::new())
}

fn ranked(rows: impl Iterator<Item = ShaderRow>) -> Vec<ShaderRow> {
    let mut rows: Vec<_> = rows.collect();
    rows.sort_by_key(|row| {
        let launched = row.waves_launched.unwrap_or(0);
        Reverse((row.totals.cycles.latency, row.waves, launched, !row.events.is_empty()))
    });
    rows
}

fn row(
    program: &Program,
    trace: &Trace,
    breakdown: &Breakdown,
    key: ShaderKey,
    totals: Option<&Totals>,
    uses: &Uses,
) -> ShaderRow {
    let totals = totals.cloned().unwrap_or_default();
    let function = key.function().map(|function| program.function(function));
    let hw_stage = key.hw_stage(program);
    let launcher = key.function().zip(hw_stage).filter(|_| !trace.streams.is_empty());
    let name = function.and_then(|function| function.display_name());
    let whole = breakdown.total.cycles.latency;
    ShaderRow {
        key,
        id: key.id(program),
        stage: key.stage(program),
        hw_stage,
        api_stages: key.api_stages(program).to_vec(),
        label: name.or_else(|| label(trace, uses)).map(|name| match function {
            Some(it) if program.has_several_gpus() => format!("{name} ({})", it.target.name()),
            _ => name.to_owned(),
        }),
        labels: None,
        pipeline_hash: function.and_then(|function| function.pipeline_hash),
        waves: totals.waves.len() as u64,
        waves_launched: launcher.and_then(|(shader, stage)| trace.waves_launched(shader, stage)),
        events: uses.keys().copied().collect(),
        share: totals.known_cycles().and_then(|cycles| share(cycles.latency, whole)),
        totals,
    }
}

fn label<'a>(trace: &'a Trace, uses: &Uses) -> Option<&'a str> {
    let mut labels = BTreeMap::new();
    for (&number, &latency) in uses {
        if let Some(text) = label_of_event(trace, number) {
            labels.entry(text).or_insert((0, Reverse(number))).0 += latency;
        }
    }
    labels.into_iter().max_by_key(|&(_, rank)| rank).map(|(text, _)| text)
}

/// See [`ShaderRow::labels`]. `around_all` labels enclose every event.
fn labels(
    program: &Program,
    trace: &Trace,
    row: &ShaderRow,
    around_all: usize,
) -> Option<(usize, Option<String>)> {
    let texts: BTreeSet<_> =
        row.events.iter().filter_map(|&it| label_of_event(trace, it)).collect();
    let has_name =
        row.key.function().is_some_and(|it| program.function(it).display_name().is_some());
    (texts.len() > 1 && !has_name).then(|| {
        let shared =
            shared_labels(trace, row.events.iter().filter_map(|&it| trace.events.get(it as usize)));
        (texts.len(), shared.iter().skip(around_all).next_back().map(|&text| text.to_owned()))
    })
}

/// The rows that a user's text names. A whole id comes before a whole label or pipeline hash, and
/// those before the start of an id, the start of a pipeline hash and a part of a label. An id with
/// `0x` in front comes last, since that is how pipeline hashes are written.
pub fn matching<'a>(
    rows: impl Iterator<Item = &'a ShaderRow> + Clone,
    query: &str,
) -> Vec<&'a ShaderRow> {
    let query = query.trim().to_lowercase();
    let digits = query.strip_prefix("0x").unwrap_or(&query);
    let label = |row: &ShaderRow| row.label.as_deref().unwrap_or_default().to_lowercase();
    let hash = |row: &ShaderRow| row.pipeline_hash.map(|hash| format!("{hash:016x}"));
    let whole_hash = u64::from_str_radix(digits, 16).ok().filter(|_| digits.len() > 8);
    let tests: [&dyn Fn(&ShaderRow) -> bool; 7] = [
        &|row| row.id == query || row.shared_id() == Some(&query),
        &|row| label(row) == query || (whole_hash.is_some() && row.pipeline_hash == whole_hash),
        &|row| row.id.starts_with(&query),
        &|row| hash(row).is_some_and(|hash| hash.starts_with(digits)),
        &|row| label(row).contains(&query),
        &|row| row.id == digits || (digits != query && row.id == format!("{digits:0>8}")),
        &|row| row.id.starts_with(digits),
    ];
    let mut found =
        tests.iter().map(|test| rows.clone().filter(|row| test(row)).collect::<Vec<_>>());
    found.find(|rows| !rows.is_empty() && !digits.is_empty()).unwrap_or_default()
}

/// Of several `rows` that `query` names by the label that they share, the only one with traced waves.
/// A full-screen pass labels its pixel shader, and also a vertex shader that has one wave in all.
pub fn only_traced<'a>(rows: &[&'a ShaderRow], query: &str) -> Option<&'a ShaderRow> {
    let label = |row: &ShaderRow| row.label.as_deref().map(str::to_lowercase);
    let shared = label(rows.first()?).filter(|it| it.contains(&query.trim().to_lowercase()))?;
    let mut traced = rows.iter().filter(|row| row.waves > 0);
    let only = traced.next().filter(|_| traced.next().is_none())?;
    rows.iter().all(|row| label(row).as_ref() == Some(&shared)).then_some(only)
}
