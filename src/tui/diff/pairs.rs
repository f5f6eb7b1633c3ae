//! The table of paired shaders.

use std::sync::Arc;

use rgp_decoder::ApiStage;
use rgp_decoder::code::Function;

use super::{Comparison, both};
use crate::analysis::code::limits::Limits;
use crate::analysis::diff::{AFTER, BEFORE, Outcome, Pair, Threshold};
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::table::{Cell, Column, Ink, Sheet, Value};
use crate::tui::text;

const GREEN: Ink = Ink::Series(1);

impl Comparison {
    pub fn function(&self, pair: &Pair, side: usize) -> Option<&Function> {
        Some(self.sessions[side].program.function(pair.versions[side].as_ref()?.function))
    }

    /// Such as `VS/GS`.
    pub fn stage(&self, pair: &Pair) -> String {
        let (side, version) = pair.latest();
        ShaderKey::Code(version.function).stage(&self.sessions[side].program)
    }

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
        outcome @ (Outcome::Added | Outcome::Removed) => (outcome.name(), Ink::Warning),
        outcome => (outcome.name(), Ink::Dim),
    }
}

/// With its sign, red for growth and green for a fall.
pub fn signed(change: Option<Value>) -> Cell {
    let cell = Cell::from(change);
    match cell.value.number() {
        Some(change) if change > 0.0 => cell.prefix("+").ink(Ink::Bad),
        Some(change) if change < 0.0 => cell.ink(GREEN),
        _ => cell.ink(Ink::Dim),
    }
}

pub fn sheet(comparison: &Arc<Comparison>, stage: Option<ApiStage>) -> Sheet<usize> {
    let of = |get: fn(&Comparison, &Pair) -> Cell| {
        let comparison = Arc::clone(comparison);
        move |_: &_, &pair: &usize| get(&comparison, &comparison.pairs[pair])
    };
    let columns = vec![
        Column::text("stage", of(|all, pair| Cell::text(all.stage(pair)))),
        Column::text(
            "shader",
            of(|all, pair| {
                Cell::text(
                    all.function(pair, pair.latest().0).map_or("", |function| &function.name),
                )
            }),
        )
        .rank(2),
        Column::text("label", of(|_, pair| Cell::text(pair.label().unwrap_or_default()))),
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
        Column::text("pairing", of(|_, pair| pairing(pair))).rank(1),
        Column::text("vgprs", of(|all, pair| fact(all, pair, vgprs))).titled("VGPRs").rank(3),
        Column::text("occupancy", of(|all, pair| fact(all, pair, occupancy))).rank(4),
    ];
    let is_of_stage = |&pair: &usize| {
        let pair = &comparison.pairs[pair];
        let function = comparison.function(pair, pair.latest().0);
        stage.is_none_or(|stage| function.is_some_and(|it| it.api_stages.contains(&stage)))
    };
    let rows = (0..comparison.pairs.len()).filter(is_of_stage).collect();
    Sheet::new(&comparison.sessions[AFTER], rows, columns)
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
    let share = pair.change().and_then(|change| change.share);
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
    let facts = comparison.describe(pair, fact);
    let ink = if facts[BEFORE] == facts[AFTER] { Ink::Dim } else { Ink::Strong };
    Cell::text(both(facts).unwrap_or_default()).ink(ink)
}
