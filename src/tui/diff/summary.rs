//! One pair in a few lines: both samples with their spread, the resources, the code and the outcome.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::pairs::{occupancy, outcome, signed, vgprs, wave_counts};
use super::{Comparison, both};
use crate::analysis::diff::{
    AFTER, BEFORE, Composition, MIN_WAVES, Outcome, Pair, Reason, Sample, Threshold,
};
use crate::tui::table::Value;
use crate::tui::view::Context;
use crate::tui::{pane, text};

/// The frame, the titles, two sides, the outcome, the code and the pairing.
pub const HEIGHT: u16 = 8;
const FIGURE_CELLS: usize = 7;

/// A title and what each side has under it. On a narrow screen the highest rank goes first.
struct Fact {
    title: &'static str,
    rank: u8,
    sides: [Option<String>; 2],
}

pub fn draw(comparison: &Comparison, pair: &Pair, area: Rect, buffer: &mut Buffer, cx: &Context) {
    let names = both(comparison.describe(pair, |function| Some(function.name.clone())));
    let title = [Some(comparison.stage(pair)), names, pair.label().map(str::to_owned)];
    let title = title.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let inner = pane::frame(area, buffer, &cx.theme, &title, false);
    let room = usize::from(inner.width).saturating_sub(2);

    let mut facts = facts(comparison, pair, cx);
    let width = |fact: &Fact| {
        let sides = fact.sides.iter().flatten().map(|side| text::width(side));
        sides.max().unwrap_or(0).max(fact.title.len()) + 2
    };
    while "before".len() + facts.iter().map(width).sum::<usize>() > room
        && let Some(last) = (0..facts.len()).max_by_key(|&fact| facts[fact].rank)
    {
        facts.remove(last);
    }
    let titles = facts.iter().map(|fact| text::right(fact.title, width(fact)));
    let mut lines =
        vec![Line::styled(format!("{:6}{}", "", String::from_iter(titles)), cx.theme.dim)];
    for (side, name) in [(BEFORE, "before"), (AFTER, "after ")] {
        let cell =
            |fact: &Fact| text::right(fact.sides[side].as_deref().unwrap_or_default(), width(fact));
        lines.push(Line::from(vec![
            Span::styled(name, cx.theme.dim),
            String::from_iter(facts.iter().map(cell)).into(),
        ]));
    }
    lines.extend([
        judgement(pair, cx),
        text::clip(&code(comparison, pair), room).into(),
        pairing(pair, cx),
    ]);
    for (row, line) in inner.rows().zip(lines) {
        buffer.set_line(row.x + 1, row.y, &line, room as u16);
    }
}

fn facts(comparison: &Comparison, pair: &Pair, cx: &Context) -> Vec<Fact> {
    let cycles = |title, rank, get: fn(&Sample) -> Option<f64>| {
        let side = |side: usize| {
            let cycles = pair.versions[side].as_ref()?.cycles.as_ref().and_then(get);
            Some(cycles.map_or(text::UNKNOWN.into(), |cycles| cx.cycles(cycles, FIGURE_CELLS)))
        };
        Fact { title, rank, sides: [BEFORE, AFTER].map(side) }
    };
    let stated = |title, rank, sides| Fact { title, rank, sides };
    let sgprs = comparison.describe(pair, |it| it.resources.sgprs.map(|n| n.to_string()));
    let lds =
        comparison.describe(pair, |it| it.resources.lds_bytes.map(|n| text::grouped(n.into())));
    let scratch =
        comparison.describe(pair, |it| it.resources.scratch_bytes.map(|n| text::grouped(n.into())));
    let frame = [BEFORE, AFTER].map(|side| {
        let mark = if comparison.is_lower_bound(pair, side) { "≥" } else { "" };
        Some(format!("{mark}{}", cx.cycles(comparison.frame_cycles(pair)[side]?, FIGURE_CELLS)))
    });
    let verdicts = [BEFORE, AFTER].map(|side| Some(comparison.verdict(pair, side)?.to_string()));
    vec![
        stated("waves", 0, wave_counts(pair)),
        cycles("mean", 0, |sample| Some(sample.mean)),
        cycles("std dev", 1, |sample| sample.deviation),
        cycles("min", 5, |sample| Some(sample.min.into())),
        cycles("median", 3, |sample| Some(sample.median.into())),
        cycles("p95", 4, |sample| Some(sample.p95.into())),
        cycles("max", 6, |sample| Some(sample.max.into())),
        stated("frame time", 1, frame),
        stated("verdict", 6, verdicts),
        stated("VGPRs", 2, comparison.describe(pair, vgprs)),
        stated("SGPRs", 7, sgprs),
        stated("LDS", 8, lds),
        stated("scratch", 8, scratch),
        stated("occupancy", 2, comparison.describe(pair, occupancy)),
    ]
}

fn judgement(pair: &Pair, cx: &Context) -> Line<'static> {
    let (word, ink) = outcome(pair);
    let mut parts = Vec::new();
    if let Some(change) = pair.comparable_change() {
        let show = |value| signed(Some(value)).show(cx.selection.unit, 1 + FIGURE_CELLS);
        let share = change.share.map(|share| format!(" ({})", show(Value::Share(share))));
        parts.push(format!(
            "{} per wave{}",
            show(Value::Cycles(change.cycles)),
            share.unwrap_or_default()
        ));
        let error = change.standard_error.map(|error| cx.cycles(error, FIGURE_CELLS));
        parts.extend(error.map(|error| format!("standard error {error}")));
    }
    parts.extend(match pair.outcome(Threshold::default()) {
        Outcome::FewWaves if pair.lost_its_waves() => {
            Some(Reason::FailedWaves.description().into())
        }
        Outcome::FewWaves => Some(format!("judging needs {MIN_WAVES} a side")),
        Outcome::Added => Some("only the capture after has it".into()),
        Outcome::Removed => Some("only the capture before has it".into()),
        Outcome::Called => Some("its callers are judged".into()),
        Outcome::WaveSize => Some("waves of different sizes are not compared".into()),
        Outcome::InNoise => Some("chance can explain it".into()),
        Outcome::Steady | Outcome::Slower | Outcome::Faster => None,
    });
    let word = Span::styled(format!("{word}: "), ink.style(&cx.theme).bold());
    Line::from(vec![word, Span::styled(parts.join(", "), Style::new())])
}

/// Such as `285→251 instructions, 1,500→1,300 bytes: valu -20, wait -3`.
fn code(comparison: &Comparison, pair: &Pair) -> String {
    let sides = [BEFORE, AFTER].map(|side| comparison.composition(pair, side));
    let count = |get: fn(Composition) -> u64| {
        both(sides.map(|side| side.map(|it| text::grouped(get(it))))).unwrap_or_default()
    };
    let kinds =
        sides[AFTER].zip(sides[BEFORE]).and_then(|(after, before)| after.changes_since(&before));
    format!(
        "{} instructions, {} bytes{}",
        count(|code| code.instructions() as u64),
        count(|code| code.bytes.into()),
        kinds.map(|kinds| format!(": {kinds}")).unwrap_or_default()
    )
}

fn pairing(pair: &Pair, cx: &Context) -> Line<'static> {
    let Some(pairing) = pair.pairing else { return Line::default() };
    let alike = format!("{:.0}% alike", (100.0 * pairing.likeness).floor());
    match pairing.doubt {
        Some(doubt) => {
            Line::styled(format!("doubtful pair, {alike}: {}", doubt.reason()), cx.theme.warning)
        }
        None => Line::styled(format!("paired by {}, {alike}", pairing.basis.name()), cx.theme.dim),
    }
}
