//! The timed listing for people.

use std::fmt::Write as _;
use std::io::{self, Write};
use std::ops::Range;

use rgp_decoder::code::{FunctionId, SourceLine};
use rgp_decoder::printable;

use super::page::Page;
use super::{Annotated, Each, Options, Place};
use crate::analysis::code::limits::Limits;
use crate::analysis::code::liveness::Liveness;
use crate::analysis::code::resources;
use crate::analysis::code::source::{APPROXIMATE, SourceMap, is_approximate, legend, line_of};
use crate::analysis::lines::range;
use crate::analysis::lines::token_sequence::{Step, TokenSequence};
use crate::analysis::lines::{LineFigures, Metric};
use crate::report::table::{Cell, Format, Table, hex};
use crate::report::{frame, measured};

/// The lines of a listing to write.
pub(super) struct Part {
    pub function: FunctionId,
    pub lines: Range<usize>,
    pub marked: Option<usize>,
}

pub(super) fn write(each: Each, out: &mut dyn Write) -> io::Result<()> {
    let render = |shader: &Annotated| {
        let mut text = Vec::new();
        write_shader(shader, each.options, &mut text).map(|()| text)
    };
    for (number, text) in each.rendered(&metrics(each.options), render).enumerate() {
        if number > 0 {
            writeln!(out)?;
        }
        out.write_all(&text?)?;
    }
    Ok(())
}

fn write_shader(shader: &Annotated, options: &Options, out: &mut dyn Write) -> io::Result<()> {
    for line in heading(shader, options) {
        writeln!(out, "{}", printable(line.as_bytes()))?;
    }
    if let Some(tokens) = &shader.tokens {
        write_tokens(shader, tokens, options, out)?;
    }
    for (function, liveness) in &shader.functions {
        for line in function_heading(shader, *function, liveness.as_ref()) {
            writeln!(out, "{}", printable(line.as_bytes()))?;
        }
        writeln!(out)?;
        let all = Part { function: *function, lines: 0..usize::MAX, marked: None };
        write_listing(shader, &all, liveness.as_ref(), options, out)?;
        write_source_costs(shader, *function, options, out)?;
    }
    Ok(())
}

fn percent(share: f64) -> String {
    Cell::Float(100.0 * share).text().into_owned() + "%"
}

fn heading(annotated: &Annotated, options: &Options) -> Vec<String> {
    let Annotated { session, shader, figures, .. } = annotated;
    let label = shader.label.as_deref().unwrap_or_default();
    let mut lines = vec![format!("{} {}  {label}", shader.stage, shader.id).trim_end().to_owned()];
    if figures.waves == 0 {
        let why = session.why_no_timing(shader.key.function());
        lines.push(format!(
            "no timing: {}",
            why.as_deref().unwrap_or("no complete wave was chosen")
        ));
        return lines;
    }
    let launched = Cell::from(shader.waves_launched);
    lines.push(format!(
        "waves: {} counted, {} traced, {} launched; cycles: {}",
        figures.waves,
        shader.waves,
        launched.text(),
        options.statistic.name(),
    ));
    if let cycles @ f64::MIN_POSITIVE.. = figures.sum(Metric::Frame) {
        let bound = if session.is_lower_bound(shader) { "at least " } else { "" };
        let share = session.frame_time().share(cycles).map(percent).unwrap_or_default();
        lines.push(format!(
            "frame time: {bound}{}, {share} of the frame",
            frame::time(session, cycles)
        ));
    }
    lines.extend(annotated.verdict.iter().map(|verdict| format!("verdict: {verdict}")));
    if let Some(called) = shader.key.called_function(&session.program) {
        let cost = percent(figures.function_share(called, Metric::Latency));
        lines.push(format!(
            "cost: {cost} of these waves' latency; the next lines count their callers too"
        ));
    }
    let mix = annotated.mix();
    let counts = mix.counts.iter().map(|(category, count)| format!("{} {count}", category.name()));
    lines.push(format!("instructions: {} = {}", mix.total, Vec::from_iter(counts).join(" + ")));
    let units = mix.utilisation.iter().map(|&(unit, busy)| format!("{unit} {}", percent(busy)));
    lines.push(format!("utilisation: {}", Vec::from_iter(units).join(", ")));
    lines.extend(doubts(annotated));
    lines
}

/// What the figures of the lines leave out, or may have wrong.
pub(super) fn doubts(annotated: &Annotated) -> Vec<String> {
    let (figures, mut lines) = (&annotated.figures, Vec::new());
    let unlisted = figures.share(&figures.unplaced, Metric::Latency);
    if let Some(cost) = unlisted.filter(|_| annotated.tokens.is_none()) {
        let (hits, cost) = (figures.unplaced.hits, percent(cost));
        lines.push(format!("not listed: {hits} records with no line, which cost {cost}"));
    }
    let ambiguous: u64 = figures.iter().map(|(.., line)| line.ambiguous).sum();
    if ambiguous > 0 {
        let share = percent(ambiguous as f64 / annotated.mix().total as f64);
        lines.push(format!(
            "ambiguous: {share} of the records are of waves that fit other code too"
        ));
    }
    lines
}

fn function_heading(
    shader: &Annotated,
    id: FunctionId,
    liveness: Option<&Liveness>,
) -> Vec<String> {
    let (session, mut lines) = (shader.session, Vec::new());
    let function = session.program.function(id);
    if Some(id) != shader.shader.key.function() {
        let cost = shader.figures.functions().into_iter().find(|cost| cost.function == id);
        let (name, cost) =
            (function.display_name().unwrap_or_default(), cost.map_or(0.0, |it| it.cost));
        lines.extend([
            String::new(),
            format!("called: {}  {name}  cost {}", function.name, percent(cost)),
        ]);
    }
    if let Some(limits) = Limits::of(function).filter(|_| function.is_shader()) {
        let achieved = shader.verdict.as_ref().and_then(|verdict| verdict.load.waves_per_simd());
        let achieved = achieved.map(|waves| format!("; {waves:.1} achieved")).unwrap_or_default();
        lines.push(format!("occupancy: {limits}{achieved}"));
    }
    if let Some(liveness) = liveness {
        let (peak, why) = (liveness.peak(), liveness.why_estimated());
        let why = why.map(|why| format!(" (an estimate: {why})")).unwrap_or_default();
        lines.push(format!("most live: {} VGPRs, {} SGPRs{why}", peak.vector(), peak.sgprs));
    }
    let gpu = session.capture.as_ref().and_then(|capture| capture.gpu.as_ref());
    let cache_bytes = gpu.and_then(|gpu| gpu.instruction_cache_bytes);
    let warnings = resources::warnings(function, session.program.listing(id), cache_bytes);
    lines.extend(warnings.iter().map(|warning| format!("warning: {warning}")));
    lines
}

fn metrics(options: &Options) -> Vec<Metric> {
    let mut metrics = vec![Metric::Stall, Metric::Latency];
    metrics.extend(Some(options.metric).filter(|metric| !metrics.contains(metric)));
    metrics
}

pub(super) fn write_tokens(
    shader: &Annotated,
    tokens: &TokenSequence,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "no code: in place of instructions, {}", tokens.description())?;
    writeln!(out, "why: {}\n", shader.session.advice(tokens.cause))?;
    let metrics = metrics(options);
    let figures = metrics.iter().map(|metric| metric.name());
    let mut table =
        Table::new(["hits", "cost%"].into_iter().chain(figures).chain(["seq", "token"]));
    for Step { number, token, measured, cost } in &tokens.steps {
        let mut row = vec![measured.hits.into(), Cell::percent(*cost)];
        row.extend(metrics.iter().map(|&it| measured::cell(Some(measured), it, options.statistic)));
        row.extend([(*number).into(), token.name().into()]);
        table.push(row);
    }
    table.write(Format::Text, out)
}

pub(super) fn write_listing(
    shader: &Annotated,
    &Part { function, ref lines, marked }: &Part,
    liveness: Option<&Liveness>,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (program, figures) = (&shader.session.program, &shader.figures);
    let metrics = metrics(options);
    let has_lanes = figures.iter().any(|(.., line)| line.lanes().is_some());
    let mut names = vec!["hits", "cost%"];
    names.extend(metrics.iter().map(|&it| if it == Metric::Frame { "frame%" } else { it.name() }));
    names.retain(|_| figures.waves > 0);
    names.extend(has_lanes.then_some("lanes"));
    names.extend(liveness.into_iter().flat_map(|_| ["vgprs", "sgprs"]));

    let blocks = program.listing(function).blocks().iter().map(|block| block.range.clone());
    let (trace, blocks) = (&shader.session.trace, Vec::from_iter(blocks));
    let mut passes = range::passes(program, trace, shader.waves, function, &blocks, &metrics);
    for (passes, block) in passes.iter_mut().zip(blocks) {
        figures.add_frame_time(passes, program.line(function, 0), block);
    }
    let set_timing = |cells: &mut Vec<Cell>, hits: Option<u64>, measured| {
        cells.clear();
        if figures.waves == 0 {
            return;
        }
        let cost = Option::and_then(measured, |measured| figures.share(measured, Metric::Latency));
        cells.extend([hits.into(), Cell::percent(cost)]);
        cells.extend(metrics.iter().map(|&metric| match metric {
            Metric::Frame => frame::fine_percent(shader.session, measured.and_then(|it| it.frame)),
            _ => measured::cell(measured, metric, options.statistic),
        }));
    };

    let mut page = Page::new(&names);
    // A frame has millions of rows, so these two are used again for each.
    let (mut cells, mut text) = (Vec::new(), String::new());
    let mut last_source = None;
    for place in shader.places(function).filter(|place| lines.contains(&place.index)) {
        if place.starts_block() {
            let passes = &passes[place.block];
            set_timing(&mut cells, Some(passes.hits), Some(passes));
            page.push(&cells, None, &label(&place));
        }
        let source = line_of(program, function, place.index);
        if std::mem::replace(&mut last_source, source) != source {
            page.note(&source.map_or("  ; no source line".into(), |source| {
                let text = source_text(source, options).unwrap_or_default();
                format!("  ; {}:{}  {text}", source.path, source.line)
            }));
        }
        set_timing(&mut cells, place.hits(), place.figures.map(|figures| &figures.measured));
        cells.extend(has_lanes.then(|| place.figures.and_then(LineFigures::lanes).into()));
        if let Some(live) = liveness.map(|liveness| liveness.lines()[place.index]) {
            cells.extend([live.vector().into(), live.sgprs.into()]);
        }
        text.clear();
        text.push(if marked == Some(place.index) { '>' } else { ' ' });
        text.push(if is_approximate(program, function, place.index) { APPROXIMATE } else { ' ' });
        place.listing.write_text(place.index, &mut text);
        if let Some(share) = place.taken_share() {
            text.extend(["  ; ", &percent(share), " taken"]);
        }
        page.push(&cells, Some(place.listing.address(place.index)), &text);
        add_remarks(&place, &mut page, &mut text);
    }
    page.write(out)?;
    legend(program, function).map_or(Ok(()), |legend| writeln!(out, "{legend}"))
}

fn label(place: &Place) -> String {
    let label = place.listing.block_label(place.block);
    let trips = place.heads().map(|found| &found.trips);
    match trips.and_then(|trips| Some((trips.mean()?, trips.min()?, trips.max()?))) {
        Some((_, min, max)) if min == max => format!("{label}:  ; loop, trips {min}"),
        Some((mean, min, max)) => format!("{label}:  ; loop, trips {mean:.1} ({min} to {max})"),
        None => label + ":",
    }
}

/// Adds what a wait waited for, and where a jump led. `text` is room to write in.
fn add_remarks(place: &Place, page: &mut Page, text: &mut String) {
    let program = &place.of.session.program;
    let start = |text: &mut String, words: &str, line| {
        words.clone_into(text);
        let Some((function, index)) = program.resolve(line) else {
            return text.push_str("code that was not recorded");
        };
        let listing = program.listing(function);
        text.extend([hex(listing.address(index).get(), &mut [0; _]), " "]);
        let name = text.len();
        listing.write_text(index, text);
        text.truncate(text[name..].find(' ').map_or(text.len(), |end| name + end));
    };
    for link in place.of.blame.causes(place.line) {
        start(text, "    ; waits for ", link.cause);
        let doubt = if link.uncertain { ", uncertain" } else { "" };
        let distance = link.distance.round_ties_even() as u64;
        _ = write!(text, ": {}, distance {distance}{doubt}", percent(link.share));
        page.push(&[], None, text);
    }
    for target in place.of.paths.targets(place.line) {
        start(text, "    ; goes to ", target.line);
        _ = write!(text, ": hits {}", target.count);
        page.push(&[], None, text);
    }
}

/// `None` without `--source-dir`, or if the file is not there.
fn source_text(source: SourceLine, options: &Options) -> Option<String> {
    Some(options.sources.get(source.path).ok()?.line(source.line)?.trim().to_owned())
}

fn write_source_costs(
    shader: &Annotated,
    function: FunctionId,
    options: &Options,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (program, figures) = (&shader.session.program, &shader.figures);
    let Some(map) = SourceMap::of(program, function) else { return Ok(()) };
    let mut costs =
        map.costs(|index| figures.total(program.line(function, index), Metric::Latency));
    let mut paths: Vec<_> = costs.iter().filter_map(|cost| Some(cost.source?.path)).collect();
    paths.dedup();
    for path in paths.into_iter().filter(|_| !options.sources.is_empty()) {
        if let Err(why) = options.sources.get(path) {
            writeln!(out, "no source text: {}", printable(why.as_bytes()))?;
        }
    }
    if figures.waves == 0 {
        return Ok(());
    }
    costs.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
    // The source text is of any width, so it stays last.
    let has_doubt = costs.iter().any(|cost| cost.approximate_cycles > 0.0);
    let doubt = has_doubt.then_some("approximate");
    let mut table = Table::new(["cost%", "latency"].into_iter().chain(doubt).chain(["source", ""]));
    for cost in costs.iter().filter(|cost| cost.cycles > 0.0) {
        let share = Cell::percent(figures.share_of(cost.cycles, Metric::Latency));
        let mut cells = vec![share, (cost.cycles as u64).into()];
        cells.extend(has_doubt.then(|| (cost.approximate_cycles as u64).into()));
        cells.extend([
            cost.source.map(|source| format!("{}:{}", source.path, source.line)).into(),
            cost.source.and_then(|source| source_text(source, options)).unwrap_or_default().into(),
        ]);
        table.push(cells);
    }
    writeln!(out)?;
    table.write(Format::Text, out)
}
