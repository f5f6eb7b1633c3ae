//! The figures to the right of each instruction.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::outline::Row;
use super::scene::Scene;
use crate::analysis::lines::{LineFigures, Measured, Metric, Statistic};
use crate::analysis::simd::cover::Cover;
use crate::tui::selection::Unit;
use crate::tui::text;
use crate::tui::theme::Theme;

/// Optional columns come only once the instruction has this many cells.
const CRAMPED: usize = 19;
const COMFORTABLE: usize = 52;
const BAR_CELLS: std::ops::RangeInclusive<usize> = 4..=20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    LiveVector,
    LiveScalar,
    Lanes,
    Hits,
    /// Of the chosen metric's total.
    Share,
    /// As time, if the capture gives a clock.
    FrameTime,
    Cycles(Metric),
    /// What the shader's median wave spent on the line in all.
    Median,
    /// The chosen wave's total less that.
    FromMedian,
    Bar,
}

/// The columns that fit in `room` beside the instruction, each with its width without the gap before it.
pub fn fit(scene: &Scene, room: usize) -> Vec<(Column, usize)> {
    use Column::*;
    let (metric, timed) = (scene.cx.selection.metric, scene.untimed.is_none());
    let roomy = usize::from(room >= 100);
    let figure = if scene.cx.selection.unit == Unit::Cycles { 5 + 2 * roomy } else { 6 + roomy };
    let has_lanes = scene.has_lanes();
    // On a narrow screen its heading runs on over the bar.
    let is_compared = timed && scene.results.medians.is_some();
    let is_sum = matches!(scene.cx.selection.statistic, Statistic::Total | Statistic::PerWave);
    let is_last = metric.per_record() == Metric::Latency && !scene.with_registers && !is_compared;
    let latency = if is_last && (48..100).contains(&room) { figure } else { 7 };
    let unless = |is_chosen: bool, least: usize| if is_chosen { 0 } else { least };
    // In the order shown, each with the cells that the instruction must keep beside it.
    let wanted = [
        (LiveVector, 4, scene.with_registers.then_some(0)),
        (LiveScalar, 4, scene.with_registers.then_some(CRAMPED - 3)),
        (Lanes, 5, has_lanes.then_some(CRAMPED + 14)),
        (Hits, 5 + 2 * roomy, timed.then_some(CRAMPED)),
        (Share, 5 + roomy, timed.then_some(0)),
        (FrameTime, 6, (timed && metric == Metric::Frame).then_some(COMFORTABLE)),
        (Cycles(Metric::Stall), figure, timed.then_some(0)),
        (
            Cycles(Metric::Idle),
            figure,
            timed.then_some(unless(metric == Metric::Idle, COMFORTABLE - 4)),
        ),
        (Cycles(Metric::Latency), latency, timed.then_some(0)),
        (
            Cycles(Metric::Uncovered),
            9,
            timed.then_some(unless(metric == Metric::Uncovered, COMFORTABLE + 30)),
        ),
        (
            Cycles(Metric::Blamed),
            7,
            timed.then_some(unless(metric == Metric::Blamed, COMFORTABLE + 30)),
        ),
        (Median, 6, (is_compared && is_sum).then_some(CRAMPED + 8)),
        (FromMedian, 7, is_compared.then_some(CRAMPED - 8)),
        (Bar, *BAR_CELLS.start(), timed.then_some(if latency < 7 { 0 } else { CRAMPED })),
    ];
    let mut by_need: Vec<_> =
        wanted.iter().filter_map(|&(column, cells, need)| Some((need?, column, cells))).collect();
    by_need.sort_by_key(|&(need, ..)| need);
    let mut left = room;
    by_need.retain(|&(need, _, cells)| {
        let fits = need == 0 || left > cells + need;
        left = left.saturating_sub(if fits { cells + 1 } else { 0 });
        fits
    });
    let growth = left.saturating_sub(CRAMPED + 16) / 5;
    let kept =
        wanted.into_iter().filter(|(column, ..)| by_need.iter().any(|kept| kept.1 == *column));
    let width = |column, cells: usize| {
        if column == Bar { (cells + growth).min(*BAR_CELLS.end()) } else { cells }
    };
    kept.map(|(column, cells, _)| (column, width(column, cells))).collect()
}

impl Column {
    /// The one that `H` and Tab go by stands out.
    pub fn heading(self, scene: &Scene, cells: usize) -> Span<'static> {
        let (name, ranks) = match self {
            Self::LiveVector => ("vgpr", true),
            Self::LiveScalar => ("sgpr", false),
            Self::Lanes => ("lanes", false),
            Self::Hits => ("hits", false),
            Self::Share => match scene.cx.selection.metric {
                Metric::Latency => ("cost", false),
                metric => ("share", metric == Metric::Frame && !scene.with_registers),
            },
            Self::FrameTime => ("frame", false),
            Self::Median => ("median", false),
            Self::FromMedian => ("Δmedian", false),
            Self::Cycles(metric) => {
                (metric.name(), metric == scene.cx.selection.metric && !scene.with_registers)
            }
            Self::Bar => ("", false),
        };
        let theme = &scene.cx.theme;
        let cells = if name.is_empty() { 0 } else { cells.max(text::width(name)) };
        Span::styled(text::right(name, cells), if ranks { theme.accent.bold() } else { theme.dim })
    }

    /// `None` leaves the cell blank.
    pub fn cell(self, scene: &Scene, row: Row, cells: usize) -> Option<Line<'static>> {
        let (theme, lines) = (&scene.cx.theme, row.lines(scene.listing));
        let block = scene.listing.block_of(row.index);
        let is_folded = row.is_label && scene.position.folded.contains(&block);
        let has_own_figures = is_folded || !row.is_label;
        let has_run = || lines.clone().any(|index| scene.figures(index).is_some());
        let (figure, style) = match self {
            Self::LiveVector | Self::LiveScalar => {
                let liveness = scene.results.liveness.as_ref().filter(|_| has_own_figures)?;
                let count = |live: &crate::analysis::code::liveness::Live| {
                    if self == Self::LiveVector { live.vector() } else { live.sgprs }
                };
                let most = liveness.lines()[lines].iter().map(count).max()?;
                let is_peak = self == Self::LiveVector && most == scene.results.peak_registers;
                (
                    most.to_string(),
                    if is_peak {
                        theme.bad.bold()
                    } else {
                        theme.series[usize::from(self == Self::LiveScalar)]
                    },
                )
            }
            Self::Lanes => {
                let lanes = scene.figures(row.index).filter(|_| !row.is_label)?.lanes();
                (lanes.map_or(text::UNKNOWN.into(), |lanes| format!("{lanes:.1}")), theme.dim)
            }
            Self::Hits if row.is_label => {
                let entries =
                    scene.measured()?.entries(&scene.cx.session.program, scene.function, block);
                (text::number(entries as f64, cells), theme.dim)
            }
            Self::Hits => {
                let hits = scene.measured().map(|_| scene.hits(row.index))?;
                (hits.map_or(text::UNKNOWN.into(), |it| text::number(it as f64, cells)), theme.dim)
            }
            Self::FrameTime => {
                let figures = &scene.measured().filter(|_| has_run())?.figures;
                let cycles = figures.range_total(scene.line(0), lines, Metric::Frame);
                let time = scene.cx.session.clock().nanoseconds(cycles).filter(|_| cycles > 0.0);
                let time = time.map(|time| text::duration_within(time / 1e9, cells));
                (time.unwrap_or_else(|| text::number(cycles, cells)), theme.dim)
            }
            Self::Median => (scene.cx.cycles(scene.against_median(lines)?.1, cells), theme.dim),
            Self::FromMedian => {
                let (own, median) = scene.against_median(lines).filter(|it| it.0 != it.1)?;
                let (sign, style) = if own > median { ("+", theme.bad) } else { ("-", theme.good) };
                let difference = scene.cx.cycles((own - median).abs(), cells - 1);
                (
                    format!("{sign}{difference}"),
                    if has_own_figures { style } else { theme.dim.italic() },
                )
            }
            Self::Share => {
                let metric = scene.cx.selection.metric;
                let total = |line: &LineFigures| line.measured.value(metric, Statistic::Total);
                let is_unknown = scene.figures(row.index).is_some_and(|line| total(line).is_none());
                let share = scene.share(lines.clone(), metric).filter(|_| has_run())?;
                match has_own_figures {
                    _ if is_unknown && (!row.is_label || metric == Metric::Frame) => {
                        (text::UNKNOWN.into(), theme.dim)
                    }
                    true => (text::percent(share), theme.heat(share)),
                    false => (text::percent(share), theme.dim.italic()),
                }
            }
            Self::Cycles(metric) => {
                let measured: &Measured = match row.is_label {
                    true => scene
                        .results
                        .blocks
                        .as_ref()
                        .filter(|_| is_folded && has_run())?
                        .get(block)?,
                    false => &scene.figures(row.index)?.measured,
                };
                let value = measured.value(metric, scene.cx.selection.statistic);
                (
                    scene.cycles(value, cells),
                    if value == Some(0.0) { theme.dim } else { Style::new() },
                )
            }
            Self::Bar => return bar(scene, row, cells).filter(|_| has_own_figures),
        };
        Some(Span::styled(text::right(&figure, cells), style).into())
    }
}

/// A part of a bar: its glyph, its name and its colour.
type Segment = (&'static str, &'static str, Style);

/// The parts of the latency bar, in order.
pub fn segments(theme: &Theme) -> [Segment; 4] {
    [
        ("█", "exposed", theme.bad),
        ("▓", "vector", theme.good),
        ("▒", "both", theme.series[4]),
        ("░", "scalar", theme.warning),
    ]
}

/// The parts of the bar of frame time, in order.
fn frame_segments(theme: &Theme) -> [Segment; 2] {
    [("█", "exposed", theme.bad), ("▓", "executing", theme.accent)]
}

/// What the parts of a metric's bar mean, from the longest spelling to the shortest.
pub fn legends(metric: Metric, theme: &Theme) -> Vec<Line<'static>> {
    let ([exposed, vector, both, scalar], [_, executing]) =
        (segments(theme), frame_segments(theme));
    let legend = |parts: &[(Segment, &'static str)]| {
        let spans = parts.iter().flat_map(|&((glyph, _, style), words)| {
            [Span::styled(glyph, style), Span::styled(words, theme.dim)]
        });
        std::iter::once(" ".into()).chain(spans).collect()
    };
    let words = ("", "", theme.dim);
    match metric {
        Metric::Frame => vec![
            legend(&[
                (exposed, " exposed: other waves hid none of it  "),
                (executing, " executing "),
            ]),
            legend(&[(exposed, " exposed "), (executing, " executing ")]),
        ],
        Metric::Latency => vec![
            legend(&[
                (exposed, " exposed, or hidden by other waves' "),
                (vector, " vector "),
                (both, " both "),
                (scalar, " scalar work "),
            ]),
            legend(&[
                (words, "other waves: "),
                (exposed, " exposed "),
                (vector, ""),
                (both, ""),
                (scalar, " hidden "),
            ]),
        ],
        _ => Vec::new(),
    }
}

pub fn parts(cover: Cover) -> [u64; 4] {
    [cover.uncovered, cover.vector, cover.both, cover.scalar]
}

/// The row's total of the chosen metric, against that of the hottest line or, among folds, of all.
fn bar(scene: &Scene, row: Row, cells: usize) -> Option<Line<'static>> {
    let (measured, metric, theme) = (scene.measured()?, scene.cx.selection.metric, &scene.cx.theme);
    let longest = match scene.position.folded.is_empty() {
        true => measured.figures.total(*measured.ranking(metric).first()?, metric),
        false => measured.figures.sum(metric),
    };
    let lines = row.lines(scene.listing);
    let share = measured.figures.range_total(scene.line(0), lines.clone(), metric)
        / longest.max(f64::MIN_POSITIVE);
    let lines = lines.filter_map(|index| scene.figures(index));
    Some(match metric {
        Metric::Latency => {
            let mut cover = Cover::default();
            lines.for_each(|line| cover += line.cover);
            divided_bar(parts(cover).map(|part| part as f64), segments(theme), share, cells)
        }
        Metric::Frame => {
            let all: f64 = lines.clone().map(|line| line.measured.total(metric)).sum();
            let executing: f64 = lines.map(|line| line.executing).sum();
            divided_bar([all - executing, executing], frame_segments(theme), share, cells)
        }
        Metric::Uncovered => Span::styled(text::bar(share, cells), theme.bad).into(),
        _ => Span::styled(text::bar(share, cells), theme.accent).into(),
    })
}

/// Each cell takes the segment that lies at its middle. Less than a cell takes the largest.
fn divided_bar<const N: usize>(
    parts: [f64; N],
    segments: [Segment; N],
    share: f64,
    cells: usize,
) -> Line<'static> {
    let length = share * cells as f64;
    if length < 0.9 {
        let largest =
            (0..parts.len()).rev().max_by(|&a, &b| parts[a].total_cmp(&parts[b])).unwrap_or(0);
        return Span::styled(text::bar(share, cells), segments[largest].2).into();
    }
    let (whole, total) = (length.round(), parts.iter().sum::<f64>());
    let (mut sum, mut drawn) = (0.0, 0);
    let span = |(part, (glyph, _, style)): (f64, Segment)| {
        sum += part;
        let end = ((whole * sum / total).round() as usize).max(drawn);
        Span::styled(glyph.repeat(end - std::mem::replace(&mut drawn, end)), style)
    };
    parts.into_iter().zip(segments).map(span).collect()
}
