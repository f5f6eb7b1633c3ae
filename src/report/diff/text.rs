//! The report of `diff` for people.

use std::fmt::Display;
use std::io::{self, Write};

use super::{By, Entry, Report};
use crate::analysis::diff::{
    AFTER, BEFORE, Compared, Detail, Edit, MIN_WAVES, Outcome, Pair, RUNS_PER_FALSE_ALARM,
};
use crate::analysis::waves::shaders::ShaderKey;
use crate::report::table::{Cell, Format, Table};

/// Every pair in a table, then a paragraph for each one that changed or is in doubt.
pub(super) fn write(report: &Report, entries: &[Entry], out: &mut dyn Write) -> io::Result<()> {
    write_files(report, out)?;
    let is_timed = report.sessions.iter().all(|session| !session.trace.waves.is_empty());
    if is_timed {
        writeln!(out, "Cycles per wave, as mean and standard deviation:\n")?;
    }
    if is_timed { overview(entries) } else { untimed_overview(entries) }
        .write(Format::Text, out)?;
    for entry in entries.iter().filter(|entry| entry.pair.pairing.is_some()) {
        let moved = matches!(entry.outcome, Outcome::Slower | Outcome::Faster);
        if moved || entry.code_differs() || doubt(entry.pair).is_some() {
            write_entry(report, entry, out)?;
        }
    }
    if is_timed { write_verdict(report, entries, out) } else { Ok(()) }
}

fn write_verdict(report: &Report, entries: &[Entry], out: &mut dyn Write) -> io::Result<()> {
    let counts = Outcome::ALL.into_iter().filter_map(|outcome| {
        let count = entries.iter().filter(|entry| entry.outcome == outcome).count();
        (count > 0).then(|| format!("{count} {}", outcome.name()))
    });
    let counts = counts.reduce(|all, more| format!("{all}, {more}"));
    writeln!(out, "\n{}.", counts.as_deref().unwrap_or("No shaders"))?;
    let threshold = report.fail_above.map(|threshold| format!("{}% and ", threshold.percent()));
    writeln!(
        out,
        "Slower or faster means by more than {}chance gives in one of {RUNS_PER_FALSE_ALARM} runs.\n\
         A shader with fewer than {MIN_WAVES} waves on either side is not judged.",
        threshold.unwrap_or_default()
    )
}

/// Each pair's blocks with their totals, and by line their instructions too.
pub(super) fn write_listings(report: &Report, by: By, out: &mut dyn Write) -> io::Result<()> {
    write_files(report, out)?;
    for pair in report.pairs {
        let (detail, outcome) =
            (report.detail(pair), pair.outcome(report.fail_above.unwrap_or_default()));
        write_heading(report, pair, outcome, out)?;
        let mut table = listing_table(report);
        for (block, compared) in detail.alignment.blocks.iter().zip(report.blocks(pair, &detail)) {
            let label =
                |side: usize| Some(report.listing(pair, side)?.block_label(block.blocks[side]?));
            let lines = detail.alignment.lines(AFTER, &block.rows);
            let listing = report.listing(pair, AFTER).filter(|_| !lines.is_empty());
            let offset = listing.map(|listing| listing.offset(lines.start));
            let (edit, name) = match [BEFORE, AFTER].map(label) {
                [Some(name), None] => (Edit::Removed, name),
                [None, Some(name)] => (Edit::Added, name),
                _ => (Edit::Same, from_to(label)),
            };
            table.push(listing_row(compared, offset, edit.mark(), format!("{name}:")));
            let rows = block.rows.clone().filter(|_| by == By::Line);
            rows.for_each(|row| table.push(line_row(report, pair, &detail, row)));
        }
        table.write(Format::Text, out)?;
        writeln!(out)?;
    }
    Ok(())
}

fn write_files(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    for (side, name) in [(BEFORE, "before"), (AFTER, "after ")] {
        let session = report.sessions[side];
        let target = session.program.target().map_or("", |target| target.name());
        writeln!(out, "{}", format!("{name}  {}  {target}", report.files[side]).trim_end())?;
    }
    writeln!(out)
}

fn overview(entries: &[Entry]) -> Table {
    let columns =
        ["outcome", "stage", "shader", "waves", "before", "sd", "after", "sd", "change%", "label"];
    let mut table = Table::new(columns);
    for entry @ Entry { pair, .. } in entries {
        let waves =
            pair.versions.each_ref().map(|it| Cell::from(it.as_ref().map(|it| it.waves.len())));
        let mut row = overview_row(entry, entry.outcome.name());
        row.push(format!("{}/{}", waves[BEFORE].text(), waves[AFTER].text()).into());
        for sample in pair.samples() {
            let figures = [sample.map(|it| it.mean), sample.and_then(|it| it.deviation)];
            row.extend(figures.map(|figure| figure.map(|figure| figure.round() as u64).into()));
        }
        row.extend([
            Cell::percent(pair.change().and_then(|change| change.share)),
            pair.label().into(),
        ]);
        table.push(row);
    }
    table
}

fn untimed_overview(entries: &[Entry]) -> Table {
    let mut table =
        Table::new(["code", "stage", "shader", "instructions", "VGPRs", "occupancy", "label"]);
    for entry in entries {
        let code = match entry.pair.pairing {
            None => entry.outcome.name(),
            Some(_) if entry.code_differs() => "changed",
            Some(_) => "same",
        };
        let listing = |side: usize| entry.pair.listing(side, &entry.sessions[side].program);
        let mut row = overview_row(entry, code);
        row.extend([
            from_to(|side| listing(side).map(|listing| listing.len())).into(),
            from_to(|side| entry.function(side)?.resources.vgprs).into(),
            from_to(|side| entry.occupancy(side)).into(),
            entry.pair.label().into(),
        ]);
        table.push(row);
    }
    table
}

/// A word, with `?` if the pair is doubtful, then the stage and the id.
fn overview_row(entry: &Entry, word: &str) -> Vec<Cell> {
    let (side, version) = entry.pair.latest();
    let (key, program) = (ShaderKey::Code(version.function), &entry.sessions[side].program);
    let mark = if doubt(entry.pair).is_some() { "?" } else { "" };
    vec![format!("{word}{mark}").into(), key.stage(program).into(), key.id(program).into()]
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
    write!(out, "{}: {}", report.name(pair), outcome.name())?;
    if let Some(change) = pair.change() {
        write!(out, ", {:+.1} cycles per wave", change.cycles)?;
        let share = change.share.map(|share| format!("{:+.1}%", 100.0 * share));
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
        row.extend(spread);
        row.extend([
            function.and_then(|function| function.resources.vgprs).into(),
            entry.live[side].map(|live| live.vector()).into(),
            function.and_then(|function| function.resources.sgprs).into(),
            entry.occupancy(side).into(),
        ]);
        table.push(row);
    }
    table.write(Format::Text, out)?;
    write_differences(entry, out)?;

    let detail = report.detail(pair);
    let rows = report.excerpt(&detail);
    if !rows.is_empty() {
        let mut table = listing_table(report);
        rows.into_iter().for_each(|row| table.push(line_row(report, pair, &detail, row)));
        table.write(Format::Text, out)?;
    }
    entry.worst.iter().try_for_each(|(_, command)| writeln!(out, "Worst line: {command}"))
}

/// What changed in the code, and in the resources that seldom do.
fn write_differences(entry: &Entry, out: &mut dyn Write) -> io::Result<()> {
    let edits = Edit::ALL.into_iter().zip(entry.edits).filter(|&(_, count)| count > 0);
    let edits: Vec<_> = edits.map(|(edit, count)| format!("{count} {}", edit.name())).collect();
    writeln!(out, "Lines: {}.", edits.join(", "))?;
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

/// `a -> b`, or one value if both sides have it.
fn from_to<T: Display>(value: impl Fn(usize) -> Option<T>) -> String {
    let [before, after] =
        [BEFORE, AFTER].map(|side| value(side).map_or("-".into(), |it| it.to_string()));
    if before == after { after } else { format!("{before} -> {after}") }
}

fn listing_table(report: &Report) -> Table {
    let figure = format!("instruction ({} {})", report.metric.name(), report.statistic.name());
    Table::new(["before", "after", "change", "offset", "", &figure])
}

/// `offset` is in AFTER's code.
fn listing_row(compared: Compared, offset: Option<u32>, mark: &str, text: String) -> Vec<Cell> {
    let ([before, after], offset) =
        (compared.values, offset.map(|offset| Cell::Hex(offset.into())));
    vec![
        before.into(),
        after.into(),
        compared.change.into(),
        offset.into(),
        mark.into(),
        text.into(),
    ]
}

fn line_row(report: &Report, pair: &Pair, detail: &Detail, number: usize) -> Vec<Cell> {
    let row = detail.alignment.rows[number];
    let text = |side| report.instruction(pair, row.lines, side).map(|(_, text)| text);
    let mut shown = format!("  {}", text(AFTER).or_else(|| text(BEFORE)).unwrap_or_default());
    if row.edit == Edit::Changed {
        shown += &format!("  ; was {}", text(BEFORE).unwrap_or_default());
    }
    let offset = report
        .listing(pair, AFTER)
        .zip(row.lines[AFTER])
        .map(|(listing, index)| listing.offset(index));
    listing_row(report.row(detail, number), offset, row.edit.mark(), shown)
}
