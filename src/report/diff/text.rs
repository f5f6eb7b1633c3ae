//! The report of `diff` for people.

use std::io::{self, Write};

use super::listings::{self, from_to};
use super::{By, Entry, Report, elapsed, gates};
use crate::analysis::diff::{
    AFTER, BEFORE, Edit, MIN_WAVES, Outcome, Pair, RUNS_PER_FALSE_ALARM, relative_change,
};
use crate::report::table::{Cell, Format, Table};

/// The frame and the passes that changed, the shaders that changed, and a paragraph on each of
/// those whose code or waves did.
pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let comparison = report.comparison;
    write_files(report, out)?;
    let [mut shown, mut folded] = comparison.changed_and_unchanged(report.threshold());
    if folded.len() == 1 {
        shown.append(&mut folded);
    }
    let entries = report.entries(shown.iter().map(|&pair| &comparison.pairs[pair]));
    let folded: Vec<_> = folded.iter().map(|&pair| &comparison.pairs[pair]).collect();
    let table = if comparison.is_timed() {
        elapsed::write_text(comparison, By::Shader, out)?;
        writeln!(
            out,
            "\nShaders, with their frame time and their waves' mean lifetime in cycles:\n"
        )?;
        overview(report, &entries, &folded)
    } else {
        untimed_overview(&entries, folded.len())
    };
    table.write(Format::Text, out)?;
    for entry @ Entry { pair, .. } in entries.iter().filter(|entry| entry.pair.pairing.is_some()) {
        let moved = matches!(entry.outcome, Outcome::Slower | Outcome::Faster);
        if moved || comparison.code_differs(pair) || doubt(pair).is_some() {
            write_entry(report, entry, out)?;
        }
    }
    if comparison.is_timed() { write_outcomes(report, out) } else { Ok(()) }
}

/// For `--by pass` and `--by event`.
pub(super) fn write_elapsed(report: &Report, by: By, out: &mut dyn Write) -> io::Result<()> {
    write_files(report, out)?;
    elapsed::write_text(report.comparison, by, out)
}

/// For `--by block` and `--by line`.
pub(super) fn write_listings(report: &Report, by: By, out: &mut dyn Write) -> io::Result<()> {
    write_files(report, out)?;
    for pair in &report.comparison.pairs {
        write_heading(report, pair, pair.outcome(report.threshold()), out)?;
        listings::whole(report, pair, by).write(Format::Text, out)?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_outcomes(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let comparison = report.comparison;
    let outcomes: Vec<_> =
        comparison.pairs.iter().map(|it| it.outcome(report.threshold())).collect();
    let counts = Outcome::ALL.into_iter().filter_map(|outcome| {
        let count = outcomes.iter().filter(|&&other| other == outcome).count();
        (count > 0).then(|| format!("{count} {}", outcome.name()))
    });
    let counts = counts.reduce(|all, more| format!("{all}, {more}"));
    writeln!(out, "\n{}.", counts.as_deref().unwrap_or("No shaders"))?;
    let threshold = report.gates.fail_above.map(|it| format!("{}% and more than ", it.percent()));
    writeln!(
        out,
        "Slower or faster is per wave, by more than {}chance gives 1 time in {RUNS_PER_FALSE_ALARM}.\n\
         Judging takes {MIN_WAVES} waves on each side.\n{}",
        threshold.unwrap_or_default(),
        gates::coverage(comparison),
    )
}

fn write_files(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (side, name) in [(BEFORE, "before"), (AFTER, "after ")] {
        let session = report.comparison.sessions[side];
        let target = session.program.target().map_or("", |target| target.name());
        writeln!(out, "{}", format!("{name}  {}  {target}", report.files[side]).trim_end())?;
    }
    writeln!(out)
}

fn overview(report: &Report, entries: &[Entry], folded: &[&Pair]) -> Table {
    let comparison = report.comparison;
    let figures = ["frame time", "change%", "per wave", "change%", "waves", "bound"];
    let mut table =
        Table::new(["outcome", "stage", "shader"].into_iter().chain(figures).chain(["label"]));
    comparison.examine(entries.iter().map(|entry| entry.pair));
    for entry @ Entry { pair, .. } in entries {
        let mut row = overview_row(entry, entry.outcome.name());
        row.extend([
            from_to(|side| {
                let mark = if comparison.is_lower_bound(pair, side) { ">=" } else { "" };
                Some(format!("{mark}{}", whole(comparison.frame_cycles(pair)[side])?))
            })
            .into(),
            Cell::percent(comparison.frame_change(pair)),
            from_to(|side| whole(pair.samples()[side].map(|sample| sample.mean))).into(),
            Cell::percent(pair.comparable_change().and_then(|change| change.share)),
            from_to(|side| Some(pair.versions[side].as_ref()?.waves.len())).into(),
            from_to(|side| Some(comparison.verdict(pair, side)?.bound?.name())).into(),
            pair.label().into(),
        ]);
        table.push(row);
    }
    if !folded.is_empty() {
        // A called function's time is its callers' too.
        let shaders =
            folded.iter().filter(|pair| pair.outcome(report.threshold()) != Outcome::Called);
        let times: Option<Vec<_>> =
            shaders.map(|pair| comparison.comparable_frame_cycles(pair)).collect();
        let mut row = folded_row(folded.len(), table.columns().len());
        if let Some(times) = times {
            let sums = [BEFORE, AFTER].map(|side| times.iter().map(|it| it[side]).sum());
            row[3] = from_to(|side| whole(Some(sums[side]))).into();
            row[4] = Cell::percent(relative_change(sums));
        }
        table.push(row);
    }
    table
}

fn untimed_overview(entries: &[Entry], folded: usize) -> Table {
    let mut table = Table::new([
        "code",
        "stage",
        "shader",
        "instructions",
        "bytes",
        "VGPRs",
        "occupancy",
        "label",
    ]);
    for entry in entries {
        let code = match entry.pair.pairing {
            None => entry.outcome.name(),
            Some(_) if entry.comparison.code_differs(entry.pair) => "changed",
            Some(_) => "same",
        };
        let mut row = overview_row(entry, code);
        row.extend([
            from_to(|side| Some(entry.code[side]?.instructions())).into(),
            from_to(|side| Some(entry.code[side]?.bytes)).into(),
            from_to(|side| entry.function(side)?.resources.vgprs).into(),
            from_to(|side| entry.occupancy(side)).into(),
            entry.pair.label().into(),
        ]);
        table.push(row);
    }
    if folded > 0 {
        table.push(folded_row(folded, table.columns().len()));
    }
    table
}

/// A word, with `?` if the pair is doubtful, then the stage and the id.
fn overview_row(entry: &Entry, word: &str) -> Vec<Cell> {
    let Entry { comparison, pair, .. } = entry;
    let mark = if doubt(pair).is_some() { "?" } else { "" };
    vec![format!("{word}{mark}").into(), comparison.stage(pair).into(), comparison.id(pair).into()]
}

fn folded_row(shaders: usize, columns: usize) -> Vec<Cell> {
    let mut row = vec!["unchanged".into(), "".into(), format!("{shaders} shaders").into()];
    row.resize(columns, "".into());
    row
}

fn whole(cycles: Option<f64>) -> Option<u64> {
    cycles.map(|cycles| cycles.round() as u64)
}

/// With one decimal, and with a sign unless it rounds to 0.
fn signed(value: f64) -> String {
    let text = Cell::from(value).text().into_owned();
    if value >= 0.05 { format!("+{text}") } else { text }
}

fn doubt(pair: &Pair) -> Option<&'static str> {
    Some(pair.pairing?.doubt?.reason())
}

fn write_heading(
    report: &Report,
    pair: &Pair,
    outcome: Outcome,
    out: &mut dyn Write,
) -> io::Result<()> {
    write!(out, "{}: {}", report.comparison.name(pair), outcome.name())?;
    if let Some(change) = pair.comparable_change() {
        write!(out, ", {} cycles per wave", signed(change.cycles))?;
        let share = change.share.map(|share| signed(100.0 * share) + "%");
        let error = Cell::from(change.standard_error);
        write!(out, " ({}, standard error {})", Cell::from(share).text(), error.text())?;
    }
    writeln!(out)?;
    doubt(pair).map_or(Ok(()), |reason| writeln!(out, "Doubtful pair: {reason}."))
}

fn write_entry(report: &Report, entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
    let pair = entry.pair;
    writeln!(out)?;
    write_heading(report, pair, entry.outcome, out)?;
    let columns = [
        "",
        "shader",
        "waves",
        "mean",
        "sd",
        "min",
        "median",
        "p95",
        "max",
        "VGPRs",
        "live",
        "SGPRs",
        "occupancy",
    ];
    let mut table = Table::new(columns);
    for (side, name) in [(BEFORE, "before"), (AFTER, "after")] {
        let (function, sample) = (entry.function(side), pair.samples()[side]);
        let spread =
            [0, 1, 2, 3].map(|n| sample.map(|it| [it.min, it.median, it.p95, it.max][n]).into());
        let mut row = vec![name.into(), function.map(|function| function.name.as_str()).into()];
        row.push(sample.map_or(0, |sample| sample.count).into());
        row.extend(
            [sample.map(|it| it.mean), sample.and_then(|it| it.deviation)]
                .map(|it| whole(it).into()),
        );
        row.extend(spread);
        row.extend([
            function.and_then(|function| function.resources.vgprs).into(),
            entry.live[side].map(|(live, _)| live.vector()).into(),
            function.and_then(|function| function.resources.sgprs).into(),
            entry.occupancy(side).into(),
        ]);
        table.push(row);
    }
    table.write(Format::Text, out)?;
    if entry.live.iter().flatten().any(|&(_, is_estimate)| is_estimate) {
        writeln!(out, "the live VGPRs are an estimate; `rgp-tui disasm` says why")?;
    }
    write_differences(entry, out)?;
    write_verdicts(entry, out)?;

    let excerpt = listings::excerpt(report, pair);
    if !excerpt.is_empty() {
        excerpt.write(Format::Text, out)?;
    }
    let has_grown = pair.comparable_change().is_some_and(|change| change.cycles > 0.0);
    let worst = entry.worst.as_ref().filter(|_| has_grown);
    worst.map_or(Ok(()), |(_, command)| writeln!(out, "Worst line: {command}"))
}

fn write_verdicts(entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
    for (side, name) in [(BEFORE, "Before:"), (AFTER, "After: ")] {
        let verdict = entry.comparison.verdict(entry.pair, side);
        if let Some(left_out @ 1..) = entry.pair.versions[side].as_ref().map(|it| it.left_out) {
            writeln!(
                out,
                "{name} waves left out, which fit no code or are incomplete: {left_out}."
            )?;
        }
        if let Some(verdict) = verdict.filter(|verdict| verdict.bound.is_some()) {
            writeln!(out, "{name} {verdict}.")?;
        }
    }
    Ok(())
}

/// What changed in the code, and in the resources that seldom do.
fn write_differences(entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
    let edits = Edit::ALL.into_iter().zip(entry.edits).filter(|&(_, count)| count > 0);
    let edits: Vec<_> = edits.map(|(edit, count)| format!("{count} {}", edit.name())).collect();
    writeln!(out, "Lines: {}.", edits.join(", "))?;
    if let [Some(before), Some(after)] = entry.code {
        let kinds = after.changes_since(&before).map(|it| format!(" ({it})")).unwrap_or_default();
        let count = from_to(|side| Some(entry.code[side]?.instructions()));
        let bytes = from_to(|side| Some(entry.code[side]?.bytes));
        writeln!(out, "Instructions: {count}{kinds}. Code bytes: {bytes}.")?;
    }
    let resources = [BEFORE, AFTER].map(|side| {
        let function = entry.function(side)?;
        let lanes = function.wave_size.lanes().into();
        Some([Some(lanes), function.resources.lds_bytes, function.resources.scratch_bytes])
    });
    for (index, name) in ["Wave size", "LDS bytes", "Scratch bytes a lane"].into_iter().enumerate()
    {
        let value = |side: usize| resources[side]?[index];
        if value(BEFORE) != value(AFTER) {
            writeln!(out, "{name}: {}.", from_to(value))?;
        }
    }
    if [BEFORE, AFTER].iter().any(|&side| entry.ambiguous(side).is_some_and(|share| share > 0.0)) {
        let percent = |side| Some(format!("{:.1}%", 100.0 * entry.ambiguous(side)?));
        writeln!(out, "Records that fit other code as well: {}.", from_to(percent))?;
    }
    Ok(())
}
