//! The timed listing for scripts: one row for each instruction.

use std::io::{self, Write};

use rgp_decoder::code::Line;
use serde_json::to_writer;

use super::{Annotated, Each, Options, Place};
use crate::analysis::code::category::Category;
use crate::analysis::code::liveness::{Live, Liveness};
use crate::analysis::lines::blame::Link;
use crate::analysis::lines::{LineFigures, Metric, Statistic};
use crate::report::frame;
use crate::report::measured::{self, LineCells, SPREAD};
use crate::report::table::{Cell, Object, SCHEMA_VERSION, Table, keyword, push_csv};

const PLACE: [&str; 8] =
    ["shader", "function", "block", "pc", "instruction", "category", "source_file", "source_line"];
const COUNTS: [&str; 7] =
    ["waves", "hits", "ambiguous_percent", "cost_percent", "taken_percent", "trips", "lanes"];
const WAITING: [&str; 3] = ["waited", "waits_for", "uncertain"];
const LIVE: [&str; 3] = ["live_vgprs", "live_agprs", "live_sgprs"];

fn columns(options: &Options) -> Vec<&'static str> {
    let live = if options.live_regs { &LIVE[..] } else { &[] };
    [
        &PLACE[..],
        &COUNTS,
        &Metric::PER_RECORD.map(Metric::name),
        &["metric"],
        &SPREAD,
        &WAITING,
        live,
        &frame::AMOUNTS,
        &["source_approximate"],
        if options.live_regs { &["live_is_estimate"] } else { &[] },
    ]
    .concat()
}

fn cells(place: &Place, live: Option<Live>, metric: Metric) -> Vec<Cell> {
    let Place { of, function, listing, index, line, figures, .. } = *place;
    let program = &of.session.program;
    let (source, measured) = (program.source_line(function, index), figures.map(|it| &it.measured));
    let timed = LineCells { all: &of.figures, line, hits: place.hits() };
    let causes = of.blame.causes(line);
    let pc = |link: &&Link| of.address(link.cause).map_or("?".into(), |pc| pc.to_string());
    let waits = figures.is_some() && place.instruction().waits().next().is_some();

    let mut cells = Vec::with_capacity(48);
    cells.extend([
        of.shader.id.as_str().into(),
        program.function(function).name.as_str().into(),
        listing.block_label(place.block).into(),
        listing.address(index).into(),
        place.text().into(),
        Category::of_class(place.instruction().class()).name().into(),
        source.map(|source| source.path).into(),
        source.map(|source| source.line).into(),
        of.figures.waves.into(),
        timed.hits.into(),
        timed.ambiguous_percent(),
        timed.cost_percent(),
        Cell::percent(place.taken_share()),
        place.heads().and_then(|found| found.trips.mean()).into(),
        figures.and_then(LineFigures::lanes).into(),
    ]);
    cells.extend(Metric::PER_RECORD.map(|metric| timed.figure(metric, Statistic::Total)));
    cells.push(metric.name().into());
    cells.extend(measured::spread(measured, metric));
    cells.extend([
        waits.then(|| of.blame.waited(line)).into(),
        (!causes.is_empty()).then(|| causes.iter().map(pc).collect::<Vec<_>>().join(" ")).into(),
        (!causes.is_empty()).then(|| causes.iter().any(|link| link.uncertain)).into(),
    ]);
    cells.extend(
        live.into_iter().flat_map(|live| [live.vgprs, live.agprs, live.sgprs].map(Cell::from)),
    );
    cells.extend(frame::cells(of.session, timed.frame_time()));
    cells.push(source.map(|source| source.is_approximate).into());
    cells
}

/// The rows of a shader whose code is not known. They have no function, block or address.
fn token_rows<'a>(
    shader: &'a Annotated,
    options: &Options,
) -> impl Iterator<Item = Vec<Cell>> + use<'a> {
    let (metric, width) = (options.metric, columns(options).len());
    shader.tokens.iter().flat_map(|tokens| &tokens.steps).map(move |step| {
        let (measured, none) = (Some(&step.measured), || Cell::Unknown);
        let mut cells = vec![shader.shader.id.as_str().into(), none(), none(), none()];
        cells.push(format!("no code: {}", step.token.name()).into());
        cells.push(Category::of(None, step.token).name().into());
        cells.resize(PLACE.len(), none());
        cells.extend([step.measured.waves.into(), step.measured.hits.into(), none()]);
        cells.push(Cell::percent(step.cost));
        cells.resize(PLACE.len() + COUNTS.len(), none());
        cells.extend(
            Metric::PER_RECORD.map(|metric| measured::cell(measured, metric, Statistic::Total)),
        );
        cells.push(metric.name().into());
        cells.extend(measured::spread(measured, metric));
        cells.resize(width, none());
        cells
    })
}

fn rows<'a>(shader: &'a Annotated, metric: Metric) -> impl Iterator<Item = (Place<'a>, Vec<Cell>)> {
    shader.functions.iter().flat_map(move |(function, liveness)| {
        shader.places(*function).map(move |place| {
            let live = liveness.as_ref().map(Liveness::lines).map(|lines| lines[place.index]);
            let mut cells = cells(&place, live, metric);
            cells.extend(liveness.as_ref().map(|liveness| liveness.is_estimate().into()));
            (place, cells)
        })
    })
}

pub(super) fn write_csv(each: Each, out: &mut dyn Write) -> io::Result<()> {
    let options = each.options;
    let render = |shader: &Annotated| {
        let mut text = String::new();
        let lines = rows(shader, options.metric).map(|(_, cells)| cells);
        token_rows(shader, options).chain(lines).for_each(|row| push_csv(&row, &mut text));
        text
    };
    writeln!(out, "{}", columns(options).join(","))?;
    each.rendered(&Metric::ALL, render).try_for_each(|text| out.write_all(text.as_bytes()))
}

/// A row of the CSV, with the lists that a CSV cell cannot hold.
#[derive(serde::Serialize)]
struct JsonRow<T> {
    #[serde(flatten)]
    cells: T,
    causes: Table,
    targets: Table,
}

#[derive(serde::Serialize)]
struct JsonShader {
    shader: String,
    waves: u32,
    waves_launched: Option<u64>,
    mix: Table,
    utilisation: Table,
    bound: Cell,
    verdict: Option<String>,
}

pub(super) fn write_json(each: Each, out: &mut dyn Write) -> io::Result<()> {
    let (options, columns) = (each.options, columns(each.options));
    // Each row follows a comma, which is left out before the very first.
    let render = |shader: &Annotated| {
        let tokens = token_rows(shader, options).map(|cells| (Line::NONE, cells));
        let lines = rows(shader, options.metric).map(|(place, cells)| (place.line, cells));
        let mut text = Vec::new();
        for (line, cells) in tokens.chain(lines) {
            text.extend(b",\n");
            let cells = Object(columns.iter().zip(&cells));
            let (causes, targets) = (causes(shader, line), targets(shader, line));
            to_writer(&mut text, &JsonRow { cells, causes, targets })?;
        }
        io::Result::Ok((text, summary(shader)))
    };
    write!(out, "{{\"schema_version\":{SCHEMA_VERSION},\"rows\":[")?;
    let (mut summaries, mut is_first) = (Vec::new(), true);
    for rendered in each.rendered(&Metric::ALL, render) {
        let (text, summary) = rendered?;
        out.write_all(text.get(usize::from(is_first)..).unwrap_or_default())?;
        is_first &= text.is_empty();
        summaries.push(summary);
    }
    write!(out, "\n],\"shaders\":")?;
    to_writer(&mut *out, &summaries)?;
    writeln!(out, "}}")
}

fn causes(shader: &Annotated, line: Line) -> Table {
    let mut table =
        Table::new(["pc", "operation", "hits", "cycles", "share_percent", "distance", "uncertain"]);
    for link in shader.blame.causes(line) {
        table.push(vec![
            shader.address(link.cause).into(),
            keyword(link.operation.name()).into(),
            link.hits.into(),
            link.cycles.into(),
            Cell::percent(link.share),
            link.distance.into(),
            link.uncertain.into(),
        ]);
    }
    table
}

fn targets(shader: &Annotated, line: Line) -> Table {
    let mut table = Table::new(["pc", "count"]);
    for target in shader.paths.targets(line) {
        table.push(vec![shader.address(target.line).into(), target.count.into()]);
    }
    table
}

fn summary(shader: &Annotated) -> JsonShader {
    let mix = shader.mix();
    JsonShader {
        shader: shader.shader.id.clone(),
        waves: shader.figures.waves,
        waves_launched: shader.shader.waves_launched,
        mix: Table::from_rows::<(Category, u64)>(
            &[("category", |row| row.0.name().into()), ("hits", |row| row.1.into())],
            mix.counts,
        ),
        utilisation: Table::from_rows::<(&str, f64)>(
            &[("unit", |row| row.0.into()), ("busy_percent", |row| Cell::percent(row.1))],
            mix.utilisation,
        ),
        bound: frame::bound(shader.verdict.as_ref()),
        verdict: shader.verdict.as_ref().map(ToString::to_string),
    }
}
