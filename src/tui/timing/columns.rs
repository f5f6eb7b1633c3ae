//! The figures to the right of each instruction.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::outline::Row;
use super::scene::Scene;
use crate::analysis::lines::{Measured, Metric};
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
    Cost,
    Cycles(Metric),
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
    let is_last = metric == Metric::Latency && !scene.with_registers;
    let latency = if is_last && (48..100).contains(&room) { figure } else { 7 };
    let unless = |is_chosen: bool, least: usize| if is_chosen { 0 } else { least };
    // In the order shown, each with the cells that the instruction must keep beside it.
    let wanted = [
        (LiveVector, 4, scene.with_registers.then_some(0)),
        (LiveScalar, 4, scene.with_registers.then_some(CRAMPED - 3)),
        (Lanes, 5, has_lanes.then_some(CRAMPED + 14)),
        (Hits, 5 + 2 * roomy, timed.then_some(CRAMPED)),
        (Cost, 5 + roomy, timed.then_some(0)),
        (Cycles(Metric::Stall), figure, timed.then_some(0)),
        (
            Cycles(Metric::Idle),
            figure,
            timed.then_some(unless(metric == Metric::Idle, COMFORTABLE - 12)),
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
            Self::Cost => ("cost", false),
            Self::Cycles(metric) => {
                (metric.name(), metric == scene.cx.selection.metric && !scene.with_registers)
            }
            Self::Bar => ("", false),
        };
        let theme = &scene.cx.theme;
        let cells = if name.is_empty() { 0 } else { cells.max(name.len()) };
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
            Self::Cost => {
                let is_unknown = scene
                    .figures(row.index)
                    .is_some_and(|line| line.measured.distribution(Metric::Latency).count() == 0);
                let share = scene.share(lines.clone(), Metric::Latency).filter(|_| has_run())?;
                match has_own_figures {
                    true if is_unknown && !row.is_label => (text::UNKNOWN.into(), theme.dim),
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

/// The parts of the latency bar, in order.
pub fn segments(theme: &Theme) -> [(&'static str, &'static str, Style); 4] {
    [
        ("█", "uncovered", theme.bad),
        ("▓", "vector", theme.good),
        ("▒", "both", theme.series[4]),
        ("░", "scalar", theme.warning),
    ]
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
    if metric != Metric::Latency {
        let style = if metric == Metric::Uncovered { theme.bad } else { theme.accent };
        return Some(Span::styled(text::bar(share, cells), style).into());
    }
    let mut cover = Cover::default();
    lines.filter_map(|index| scene.figures(index)).for_each(|line| cover += line.cover);
    Some(cover_bar(cover, share, cells, theme))
}

/// Each cell takes the segment that lies at its middle. Less than a cell takes the largest.
pub fn cover_bar(cover: Cover, share: f64, cells: usize, theme: &Theme) -> Line<'static> {
    let (parts, segments) = (parts(cover), segments(theme));
    let length = share * cells as f64;
    if length < 0.9 {
        let largest = (0..parts.len()).rev().max_by_key(|&part| parts[part]).unwrap_or(0);
        return Span::styled(text::bar(share, cells), segments[largest].2).into();
    }
    let (whole, total) = (length.round(), parts.iter().sum::<u64>().max(1) as f64);
    let (mut sum, mut drawn) = (0, 0);
    let span = |(part, (glyph, _, style)): (u64, (&str, &str, Style))| {
        sum += part;
        let end = (whole * sum as f64 / total).round() as usize;
        Span::styled(glyph.repeat(end - std::mem::replace(&mut drawn, end)), style)
    };
    parts.into_iter().zip(segments).map(span).collect()
}
