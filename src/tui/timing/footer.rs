//! The rows under the listing: the cursor's instruction in full, and why it takes its time.

use std::ops::Range;

use ratatui::text::{Line, Span};
use rgp_decoder::isa::Flow;

use super::links::Entry;
use super::position::LinkKind;
use super::scene::{self, Scene};
use crate::analysis::lines::{Measured, Metric, Statistic};
use crate::tui::naming::instruction_at;
use crate::tui::{naming, text};

/// It keeps this height so that the listing holds still, and grows only for what must be shown.
pub const USUAL_ROWS: usize = 3;

pub struct Footer {
    pub title: String,
    pub lines: Vec<Line<'static>>,
}

pub fn footer(scene: &Scene, cells: usize) -> Footer {
    let (row, theme) = (scene.position.row, &scene.cx.theme);
    let wrapped = |text: &str, style| {
        text::wrap(text, cells).into_iter().map(move |part| Line::styled(part, style))
    };
    let mut lines: Vec<Line> = Vec::new();
    let (title, notes) = match scene.position.range(&scene.cx.session.program) {
        Some(range) => {
            (format!("Range: lines {} to {}", range.start, range.end - 1), of_range(scene, range))
        }
        None if row.is_label => of_block(scene),
        None => {
            let parts = text::wrap(&instruction_at(scene.listing, row.index), cells);
            lines.extend(parts.iter().map(|part| scene.cx.highlight(part)));
            (title_of_line(scene), of_line(scene, cells))
        }
    };
    let has_more_to_say = (scene.with_registers || scene.with_source) && !notes.is_empty();
    if let Some(reason) = scene.untimed.filter(|_| !has_more_to_say) {
        lines.extend(wrapped(&format!("No timing: {reason}."), theme.warning));
    }
    let spare = USUAL_ROWS.saturating_sub(lines.len()).max(usize::from(scene.untimed.is_none()));
    lines.extend(notes.into_iter().take(spare).map(|note| fitted(note, cells)));
    lines.resize(lines.len().max(USUAL_ROWS), Line::default());
    Footer { title, lines }
}

/// Phrases, of which those at the end are dropped to fit.
type Note = Vec<Line<'static>>;

fn fitted(note: Note, cells: usize) -> Line<'static> {
    let mut line = Line::default();
    for phrase in note {
        if line.spans.is_empty() {
            line = phrase;
        } else if line.width() + 2 + phrase.width() <= cells {
            line.push_span("  ");
            line.extend(phrase.spans);
        }
    }
    line
}

/// A dim name and its value.
fn phrase(scene: &Scene, name: &str, value: impl Into<String>) -> Line<'static> {
    Line::from(vec![Span::styled(format!("{name} "), scene.cx.theme.dim), Span::raw(value.into())])
}

fn title_of_line(scene: &Scene) -> String {
    let (index, metric) = (scene.position.row.index, scene.cx.selection.metric);
    let ranking = scene.measured().map(|measured| measured.ranking(metric));
    let rank =
        ranking.and_then(|ranking| ranking.iter().position(|&line| line == scene.line(index)));
    let heat = match rank {
        _ if scene.with_registers => String::new(),
        Some(0) => " · hottest".into(),
        Some(rank) => format!(" · hot #{}", rank + 1),
        None => String::new(),
    };
    format!(
        "line {index} · {} · {}{heat}",
        scene.place(scene.line(index)),
        scene.listing.address(index)
    )
}

fn of_line(scene: &Scene, cells: usize) -> Vec<Note> {
    let (index, program) = (scene.position.row.index, &scene.cx.session.program);
    let mut notes = Vec::from_iter(registers(scene));
    if let Some(source) = program.source_line(scene.function, index).filter(|_| scene.with_source) {
        let name = source.path.rsplit(['/', '\\']).next().unwrap_or_default();
        let from = if source.is_approximate { "approximately from" } else { "from" };
        notes.push(vec![phrase(scene, from, format!("{name}:{}", source.line))]);
    }
    let Some(figures) = scene.figures(index) else {
        let remark = scene.measured().map(|_| match scene.hits(index) {
            Some(0) => "None of these waves ran it.",
            _ => "No token: any delay is the next line's idle.",
        });
        notes.extend(remark.map(|remark| vec![Line::styled(remark, scene.cx.theme.dim)]));
        return notes;
    };
    if let Flow::Branch { conditional: true, .. } = scene.listing.instructions()[index].flow() {
        let [taken, hits] = [figures.taken, figures.measured.hits].map(text::grouped);
        let share = text::strict_percent(figures.taken, figures.measured.hits, 1);
        notes.push(vec![phrase(scene, "taken", format!("{taken} of {hits} times ({share})"))]);
    }
    let links = [
        (LinkKind::Causes, "waits for"),
        (LinkKind::Waits, "waited for by"),
        (LinkKind::Targets, "leads to"),
    ];
    for (kind, verb) in links {
        notes.extend(of_links(scene, kind, verb, cells));
    }
    notes.extend(against_median(scene, index..index + 1));
    let metric = scene.cx.selection.metric;
    if metric == Metric::Frame {
        notes.extend([frame_time(scene, index..index + 1), spread(scene, &figures.measured)]);
        return notes;
    }
    let share = scene.share(index..index + 1, metric).unwrap_or(0.0);
    let total = scene.cycles(figures.measured.value(metric, Statistic::Total), 13);
    notes.push(spread(scene, &figures.measured));
    notes.push(vec![
        phrase(scene, "total", total),
        phrase(scene, &format!("of all {}", metric.name()), text::percent(share)),
    ]);
    notes
}

/// Some lines' frame time, and its share of the frame.
fn frame_time(scene: &Scene, lines: Range<usize>) -> Note {
    let (session, figures) = (&scene.cx.session, scene.measured().map(|it| &it.figures));
    let known = figures.filter(|figures| figures.sum(Metric::Frame) > 0.0);
    let cycles = known.map(|figures| figures.range_total(scene.line(0), lines, Metric::Frame));
    let text = cycles.and_then(|cycles| {
        let share = match 100.0 * session.frame_time().share(cycles)? {
            1e-12..0.005 => "<0.01".into(),
            percent => format!("{percent:.2}"),
        };
        Some(format!("{}, {share}% of the frame", naming::frame_time(session, cycles)))
    });
    vec![phrase(scene, "frame time", text.unwrap_or("unknown".into()))]
}

fn against_median(scene: &Scene, lines: Range<usize>) -> Option<Note> {
    let (medians, (own, median)) =
        scene.results.medians.as_ref().zip(scene.against_median(lines))?;
    let name = format!("median of {}", text::count(medians.waves.into(), "wave"));
    Some(vec![
        phrase(scene, &format!("{} in all", medians.metric.name()), scene.cx.cycles(own, 7)),
        phrase(scene, &name, scene.cx.cycles(median, 7)),
    ])
}

fn registers(scene: &Scene) -> Option<Note> {
    let liveness = scene.results.liveness.as_ref().filter(|_| scene.with_registers)?;
    let (live, peak) = (liveness.lines()[scene.position.row.index], scene.results.peak_registers);
    let name = if liveness.why_estimated().is_some() { "live (estimate)" } else { "live" };
    let place = if live.vector() == peak { "the peak".into() } else { format!("peak {peak}") };
    Some(vec![phrase(
        scene,
        name,
        format!("{} VGPRs ({place}), {} SGPRs", live.vector(), live.sgprs),
    )])
}

fn of_links(scene: &Scene, kind: LinkKind, verb: &str, cells: usize) -> Option<Note> {
    let entries = kind.entries(scene);
    let Entry { line, subject, remark, .. } = entries.first()?;
    let name = match scene.instruction(*line) {
        _ if kind == LinkKind::Targets => subject.clone(),
        Some(instruction) => {
            format!(
                "{} at {}",
                instruction.split(' ').next().unwrap_or_default(),
                scene.place(*line)
            )
        }
        None => remark.clone(),
    };
    let more =
        if entries.len() > 1 { format!(" and {} more", entries.len() - 1) } else { String::new() };
    let doubt = entries.iter().any(|entry| entry.uncertain);
    let verb = if doubt { format!("~ {verb}") } else { verb.into() };
    let name = text::clip(&name, cells.saturating_sub(verb.len() + more.len() + 1));
    let mut note = vec![phrase(scene, &verb, name + &more)];
    note.extend(doubt.then(|| Span::styled("uncertain", scene.cx.theme.warning).into()));
    Some(note)
}

/// The chosen metric from its least to its most.
fn spread(scene: &Scene, measured: &Measured) -> Note {
    let metric = scene.cx.selection.metric.per_record();
    let value = |statistic| scene.cycles(measured.value(metric, statistic), 6);
    if measured.hits == 1 {
        return vec![phrase(scene, metric.name(), value(Statistic::Total))];
    }
    vec![
        phrase(scene, &format!("{} min", metric.name()), value(Statistic::Minimum)),
        phrase(scene, "median", value(Statistic::Median)),
        phrase(scene, "p95", value(Statistic::P95)),
        phrase(scene, "max", value(Statistic::Maximum)),
        phrase(scene, "mean", value(Statistic::PerHit)),
    ]
}

/// Latency, stall, idle and the chosen metric, as `t` says.
fn sums(scene: &Scene, name: &str, value: impl Fn(Metric) -> Option<f64>) -> Note {
    let chosen = scene.cx.selection.metric.per_record();
    let mut metrics = vec![chosen];
    metrics.extend(Metric::PER_RECORD.into_iter().filter(|&metric| metric != chosen));
    let names = metrics.iter().enumerate().map(|(position, metric)| match position {
        0 => format!("{name}: {}", metric.name()),
        _ => metric.name().into(),
    });
    names
        .zip(&metrics)
        .map(|(name, &metric)| phrase(scene, &name, scene.cycles(value(metric), 7)))
        .collect()
}

fn overview(scene: &Scene, lines: Range<usize>, passes: Option<&Measured>) -> Note {
    let mut note: Note = vec![text::count(lines.len() as u64, "line").into()];
    let metric = scene.cx.selection.metric;
    let name = if metric == Metric::Latency { "cost" } else { "share" };
    note.extend(
        scene.share(lines.clone(), metric).map(|it| phrase(scene, name, text::percent(it))),
    );
    note.extend(passes.map(|passes| phrase(scene, "runs", text::grouped(passes.hits))));
    if metric == Metric::Frame && scene.measured().is_some() {
        note.extend(frame_time(scene, lines));
    }
    note
}

fn of_passes(scene: &Scene, lines: Range<usize>, passes: Option<&Measured>) -> Vec<Note> {
    let mut notes = vec![overview(scene, lines.clone(), passes)];
    if let Some(passes) = passes.filter(|passes| passes.hits > 0) {
        let statistic = scene.cx.selection.statistic;
        let name = if statistic == Statistic::PerHit { "per run" } else { statistic.name() };
        notes.extend([
            sums(scene, name, |metric| passes.value(metric, statistic)),
            spread(scene, passes),
        ]);
    } else if let Some(measured) = scene.measured().filter(|measured| measured.is_iteration) {
        let total =
            |metric| Some(measured.figures.range_total(scene.line(0), lines.clone(), metric));
        notes.push(sums(scene, "this trip", total));
    }
    notes
}

fn of_range(scene: &Scene, range: Range<usize>) -> Vec<Note> {
    of_passes(scene, range, scene.results.range.as_deref().filter(|_| scene.measured().is_some()))
}

fn of_block(scene: &Scene) -> (String, Vec<Note>) {
    let block = scene.listing.block_of(scene.position.row.index);
    let (name, passes) = (scene.listing.block_label(block), scene.results.blocks.as_ref());
    let passes =
        |number: usize| passes.filter(|_| scene.measured().is_some()).map(|all| &all[number]);
    match scene.loop_at(block) {
        Some((number, it)) => {
            let passes = passes(scene.listing.blocks().len() + number);
            let mut notes = of_passes(scene, it.lines.clone(), passes);
            notes[0].push(phrase(scene, "entries", text::grouped(it.trips.count())));
            (format!("Loop at {name}: {}", scene::trips(it)), notes)
        }
        None => (
            format!("Block {name}"),
            of_passes(scene, scene.position.row.lines(scene.listing), passes(block)),
        ),
    }
}
