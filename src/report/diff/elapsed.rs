//! The elapsed times of the frame, its passes and its events.

use std::io::{self, Write};

use super::tables::sided;
use super::{By, Comparison};
use crate::analysis::diff::{AFTER, BEFORE, Elapsed, Work};
use crate::report::frame;
use crate::report::table::{Cell, Format, Table};
use crate::session::Session;

/// The columns that passes and events end with, in the order of [`figures`].
fn figure_columns() -> impl Iterator<Item = String> {
    let changes = ["change", "change_percent", "uncertain"].map(String::from);
    sided("elapsed").into_iter().chain(changes).chain(sided("frame_cycles"))
}

fn figures(comparison: &Comparison, elapsed: &Elapsed) -> Vec<Cell> {
    let mut cells = times(elapsed).to_vec();
    cells.push(elapsed.is_uncertain().into());
    cells.extend(each_side(comparison, elapsed, |session, work| {
        let cycles = work.events.iter().map(|&it| session.frame_time().event_cycles(Some(it)));
        work.cycles.map(|_| cycles.sum::<f64>()).into()
    }));
    cells
}

fn times(elapsed: &Elapsed) -> [Cell; 4] {
    let [before, after] = elapsed.cycles().map(Cell::from);
    [before, after, elapsed.change().map(|it| it as i64).into(), Cell::percent(elapsed.share())]
}

fn each_side(
    comparison: &Comparison,
    elapsed: &Elapsed,
    cell: impl Fn(&Session, &Work) -> Cell,
) -> [Cell; 2] {
    [BEFORE, AFTER].map(|side| {
        elapsed.sides[side].as_ref().map(|work| cell(comparison.sessions[side], work)).into()
    })
}

pub(super) fn passes(comparison: &Comparison) -> Table {
    let own = ["first_event", "events"].into_iter().flat_map(sided);
    let mut table = Table::new(["label".into()].into_iter().chain(own).chain(figure_columns()));
    for pass in &comparison.elapsed.passes {
        let mut row = vec![pass.label.as_deref().into()];
        row.extend(pass.first_events().map(Cell::from));
        row.extend(each_side(comparison, pass, |_, work| work.events.len().into()));
        row.extend(figures(comparison, pass));
        table.push(row);
    }
    table
}

pub(super) fn events(comparison: &Comparison) -> Table {
    let names = ["name", "label", "pass"].map(String::from);
    let own = sided("event").into_iter().chain(names).chain(sided("shaders"));
    let mut table = Table::new(own.chain(figure_columns()));
    for (event, pass) in &comparison.elapsed.events {
        let mut row = event.first_events().map(Cell::from).to_vec();
        row.extend([
            call(comparison.sessions, event).into(),
            event.label.as_deref().into(),
            comparison.elapsed.passes[*pass].label.as_deref().into(),
        ]);
        row.extend(each_side(comparison, event, |session, work| {
            let shaders = session.trace.events[work.events[0] as usize].shaders.iter().flatten();
            Cell::list(shaders.map(|&shader| &session.program.function(shader).name), " ")
        }));
        row.extend(figures(comparison, event));
        table.push(row);
    }
    table
}

fn call<'a>(sessions: [&'a Session; 2], event: &Elapsed) -> Option<&'a str> {
    let mut sides = sessions.into_iter().zip(event.first_events());
    sides.find_map(|(session, number)| Some(&*session.trace.events[number? as usize].call))
}

/// Such as `#27 Draw, Lighting`, or `#28 Draw (was #27), Lighting`.
pub fn event_name(sessions: [&Session; 2], event: &Elapsed) -> String {
    let [before, after] = event.first_events();
    let was = before.filter(|&before| after.is_some_and(|after| after != before));
    format!(
        "#{} {}{}{}",
        after.or(before).unwrap_or(0),
        call(sessions, event).unwrap_or_default(),
        was.map(|number| format!(" (was #{number})")).unwrap_or_default(),
        event.label.as_ref().map(|label| format!(", {label}")).unwrap_or_default()
    )
}

/// The frame, and under it every pass `By::Pass`, the events that changed `By::Event`, and
/// otherwise the passes that changed.
pub(super) fn write_text(comparison: &Comparison, by: By, out: &mut dyn Write) -> io::Result<()> {
    let all = &comparison.elapsed;
    let (noun, mut rows): (_, Vec<_>) = match by {
        By::Event => (
            "events",
            all.events.iter().map(|(it, _)| (it, event_name(comparison.sessions, it))).collect(),
        ),
        _ => (
            "passes",
            all.passes.iter().map(|it| (it, it.label.clone().unwrap_or_default())).collect(),
        ),
    };
    let unchanged = rows.iter().filter(|(elapsed, _)| all.is_unchanged(elapsed)).count();
    let is_folded = by != By::Pass && unchanged > 1;
    rows.retain(|(elapsed, _)| !is_folded || !all.is_unchanged(elapsed));

    let mut table = Table::new(["before", "after", "change", "change%", ""]);
    let mut push = |elapsed: &Elapsed, name: String| {
        let name = name + &elapsed.note().map(|note| format!(" ({note})")).unwrap_or_default();
        table.push(times(elapsed).into_iter().chain([name.into()]).collect());
    };
    push(&all.frame, frame_name(comparison));
    rows.into_iter().for_each(|(elapsed, name)| push(elapsed, format!("  {name}")));
    if is_folded {
        let name = format!("  {unchanged} unchanged {noun}");
        table.push(["", "", "", "", &name].map(Cell::from).into());
    }
    writeln!(out, "Elapsed cycles, from the first wave's start to the last one's end:\n")?;
    table.write(Format::Text, out)
}

/// With each side's time by its own clock, if both have one.
fn frame_name(comparison: &Comparison) -> String {
    let time = |side: usize| {
        let (session, cycles) =
            (comparison.sessions[side], comparison.elapsed.frame.cycles()[side]?);
        session.clock().frequency().map(|_| frame::time(session, cycles as f64))
    };
    match [BEFORE, AFTER].map(time) {
        [Some(before), Some(after)] => format!("frame, {before} -> {after}"),
        _ => "frame".into(),
    }
}
