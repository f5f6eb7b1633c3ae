//! The table of paired shaders.

use std::sync::Arc;

use rgp_decoder::ApiStage;
use rgp_decoder::code::Function;

use super::{Comparison, both};
use crate::analysis::code::limits::Limits;
use crate::analysis::diff::{AFTER, BEFORE, Outcome, Pair, Threshold};
use crate::tui::table::{Branch, Cell, Column, Ink, Sheet, Value};
use crate::tui::text;

const GREEN: Ink = Ink::Series(1);
const LABEL_CELLS: usize = 15;

/// A row of the table.
#[derive(Clone, Copy)]
pub enum Row {
    /// A place among the comparison's pairs, and the row after this one.
    Pair { pair: usize, end: usize },
    /// The heading of the last `count` rows.
    Unchanged { count: usize, end: usize },
}

impl Row {
    pub fn pair(&self) -> Option<usize> {
        if let Self::Pair { pair, .. } = *self { Some(pair) } else { None }
    }

    fn branch(&self) -> Branch {
        let (Self::Pair { end, .. } | Self::Unchanged { end, .. }) = *self;
        Branch { depth: 0, end, is_leaf: self.pair().is_some() }
    }
}

impl Comparison {
    /// Something about the function of each side.
    pub fn describe(
        &self,
        pair: &Pair,
        fact: impl Fn(&Function) -> Option<String>,
    ) -> [Option<String>; 2] {
        [BEFORE, AFTER]
            .map(|side| Some(fact(self.function(pair, side)?).unwrap_or(text::UNKNOWN.into())))
    }
}

pub fn vgprs(function: &Function) -> Option<String> {
    function.resources.vgprs.map(|vgprs| vgprs.to_string())
}

pub fn occupancy(function: &Function) -> Option<String> {
    let limits = Limits::of(function).filter(|_| function.is_shader())?;
    Some(format!("{}{}", if limits.is_upper_bound { "≤" } else { "" }, limits.waves))
}

/// With no threshold, so that whatever is more than noise shows.
pub fn outcome(pair: &Pair) -> (&'static str, Ink) {
    match pair.outcome(Threshold::default()) {
        Outcome::Slower => ("slower", Ink::Bad),
        Outcome::Faster => ("faster", GREEN),
        Outcome::InNoise => ("in noise", Ink::Dim),
        Outcome::FewWaves => ("few waves", Ink::Dim),
        Outcome::WaveSize => ("wave size", Ink::Warning),
        outcome @ (Outcome::Added | Outcome::Removed) => (outcome.name(), Ink::Warning),
        outcome => (outcome.name(), Ink::Dim),
    }
}

/// A change that would read as `-0.0` or `+0.0` becomes 0.
pub fn visible(change: f64) -> f64 {
    if change.abs() < 0.05 { 0.0 } else { change }
}

/// With its sign, red for growth and green for a fall.
pub fn signed(change: Option<Value>) -> Cell {
    let cell = Cell::from(change.map(|change| match change {
        Value::Cycles(cycles) => Value::Cycles(visible(cycles)),
        Value::Share(share) if visible(100.0 * share) == 0.0 => Value::Share(0.0),
        other => other,
    }));
    match cell.value.number() {
        Some(change) if change > 0.0 => cell.prefix("+").ink(Ink::Bad),
        Some(change) if change < 0.0 => cell.ink(GREEN),
        _ => cell.ink(Ink::Dim),
    }
}

/// The pairs that changed, and under a heading the others. If none changed, there is no heading.
pub fn sheet(comparison: &Arc<Comparison>, stage: Option<ApiStage>) -> Sheet<Row> {
    let [changed, unchanged] = of_stage(comparison, stage);
    let (first, count) = (changed.len(), unchanged.len());
    let mut pairs: Vec<_> = changed.into_iter().chain(unchanged).map(Some).collect();
    let has_heading = first > 0 && count > 1;
    if has_heading {
        pairs.insert(first, None);
    }
    let heading = Row::Unchanged { count, end: pairs.len() };
    let rows = pairs
        .into_iter()
        .zip(1..)
        .map(|(pair, end)| pair.map_or(heading, |pair| Row::Pair { pair, end }));
    let sheet = Sheet::new(&comparison.sessions[AFTER], rows.collect(), columns(comparison));
    if has_heading { sheet.with_tree("label", Row::branch) } else { sheet }
}

/// The same with no heading.
pub fn export(comparison: &Arc<Comparison>, stage: Option<ApiStage>) -> Sheet<Row> {
    let rows = of_stage(comparison, stage).concat().into_iter().zip(1..);
    let rows = rows.map(|(pair, end)| Row::Pair { pair, end }).collect();
    Sheet::new(&comparison.sessions[AFTER], rows, columns(comparison))
}

fn of_stage(comparison: &Comparison, stage: Option<ApiStage>) -> [Vec<usize>; 2] {
    let is_of_stage = |&pair: &usize| {
        let pair = &comparison.pairs[pair];
        let function = comparison.function(pair, pair.latest().0);
        stage.is_none_or(|stage| function.is_some_and(|it| it.api_stages.contains(&stage)))
    };
    let both = comparison.changed_and_unchanged(Threshold::default());
    both.map(|pairs| pairs.into_iter().filter(is_of_stage).collect())
}

fn columns(comparison: &Arc<Comparison>) -> Vec<Column<Row>> {
    let of = |get: fn(&Comparison, &Pair) -> Cell| {
        let comparison = Arc::clone(comparison);
        move |_: &_, row: &Row| {
            row.pair().map(|pair| get(&comparison, &comparison.pairs[pair])).unwrap_or_default()
        }
    };
    let label = of(|_, pair| Cell::text(pair.label().unwrap_or_default()));
    vec![
        Column::text("stage", of(|all, pair| Cell::text(all.stage(pair)))),
        Column::text("shader", of(|all, pair| Cell::text(all.id(pair)))).rank(2),
        Column::text("label", move |session, row| match row {
            Row::Unchanged { count, .. } => Cell::text(format!("{count} unchanged")).ink(Ink::Dim),
            Row::Pair { .. } => label(session, row),
        })
        // The title keeps room for the heading and the handle of its fold.
        .titled(text::left("label", LABEL_CELLS))
        .at_least(LABEL_CELLS),
        Column::figure("frame_change", of(frame_change)).titled("time").only_shown(),
        Column::number(
            "waves",
            of(|_, pair| Cell::text(both(wave_counts(pair)).unwrap_or_default())),
        )
        .rank(1),
        Column::figure("waves_before", of(|_, pair| waves(pair, BEFORE))).only_exported(),
        Column::figure("waves_after", of(|_, pair| waves(pair, AFTER))).only_exported(),
        Column::figure("before", of(|_, pair| mean(pair, BEFORE))),
        Column::figure("after", of(|_, pair| mean(pair, AFTER))),
        Column::figure("change", of(|_, pair| change(pair))),
        Column::text("outcome", of(|_, pair| Cell::text(outcome(pair).0).ink(outcome(pair).1)))
            .rank(1),
        Column::text("pairing", of(|_, pair| pairing(pair))).rank(3),
        Column::text("vgprs", of(|all, pair| fact(all, pair, vgprs))).titled("VGPRs").rank(4),
        Column::text("occupancy", of(|all, pair| fact(all, pair, occupancy))).rank(5),
        Column::text("bound", of(|all, pair| compared(bounds(all, pair)))).at_least(6).rank(1),
        Column::text("instructions", of(|all, pair| compared(instructions(all, pair)))).rank(6),
        Column::figure("frame_cycles_before", of(|all, pair| frame_cycles(all, pair, BEFORE)))
            .only_exported(),
        Column::figure("frame_cycles_after", of(|all, pair| frame_cycles(all, pair, AFTER)))
            .only_exported(),
    ]
}

fn bounds(comparison: &Comparison, pair: &Pair) -> [Option<String>; 2] {
    let bounds = [BEFORE, AFTER].map(|side| Some(comparison.verdict(pair, side)?.bound?.name()));
    let is_any_known = bounds.iter().any(Option::is_some);
    [BEFORE, AFTER].map(|side| {
        pair.versions[side].as_ref().filter(|_| is_any_known)?;
        Some(bounds[side].unwrap_or(text::UNKNOWN).into())
    })
}

fn instructions(comparison: &Comparison, pair: &Pair) -> [Option<String>; 2] {
    [BEFORE, AFTER].map(|side| {
        Some(text::grouped(pair.listing(side, &comparison.sessions[side].program)?.len() as u64))
    })
}

fn frame_cycles(comparison: &Comparison, pair: &Pair, side: usize) -> Cell {
    comparison.frame_cycles(pair)[side].map(Value::Cycles).into()
}

fn frame_change(comparison: &Comparison, pair: &Pair) -> Cell {
    pair.pairing.map_or(Cell::blank(), |_| signed(comparison.frame_change(pair).map(Value::Share)))
}

pub fn wave_counts(pair: &Pair) -> [Option<String>; 2] {
    pair.versions.each_ref().map(|side| Some(text::grouped(side.as_ref()?.waves.len() as u64)))
}

fn waves(pair: &Pair, side: usize) -> Cell {
    pair.versions[side].as_ref().map_or(Cell::blank(), |it| Cell::count(it.waves.len() as u64))
}

fn mean(pair: &Pair, side: usize) -> Cell {
    let version = pair.versions[side].as_ref();
    version.map_or(Cell::blank(), |it| it.cycles.map(|sample| Value::Cycles(sample.mean)).into())
}

fn change(pair: &Pair) -> Cell {
    let share = pair.comparable_change().and_then(|change| change.share);
    match pair.pairing {
        Some(_) => signed(share.map(Value::Share)).ink(outcome(pair).1),
        None => Cell::blank(),
    }
}

fn pairing(pair: &Pair) -> Cell {
    match pair.pairing {
        Some(pairing) if pairing.doubt.is_some() => Cell::text("doubtful").ink(Ink::Warning),
        Some(pairing) => Cell::text(pairing.basis.name()).ink(Ink::Dim),
        None => Cell::text("none").ink(Ink::Warning),
    }
}

fn fact(comparison: &Comparison, pair: &Pair, fact: fn(&Function) -> Option<String>) -> Cell {
    compared(comparison.describe(pair, fact))
}

fn compared(facts: [Option<String>; 2]) -> Cell {
    let ink = if facts[BEFORE] == facts[AFTER] { Ink::Dim } else { Ink::Strong };
    Cell::text(both(facts).unwrap_or_default()).ink(ink)
}
