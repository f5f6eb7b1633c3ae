//! The list that `d` opens: the lines that the cursor's line waited for, fed or led to.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use rgp_decoder::code::Line;

use super::position::LinkKind;
use super::scene::Scene;
use crate::analysis::code::category::Category;
use crate::analysis::lines::Metric;
use crate::analysis::lines::blame::Link;
use crate::analysis::lines::dependencies::{Origin, Writer};
use crate::tui::{pane, text};

/// `d` explains the stall of a line that spends this part of its latency in it.
const STALLED: f64 = 0.25;

pub struct Entry {
    /// [`Line::NONE`] if there is none to go to.
    pub line: Line,
    /// The operand, or the callee.
    pub subject: String,
    /// Stands for the instruction where there is no line.
    pub remark: String,
    /// A distance in cycles, or a count.
    pub figure: Option<f64>,
    pub share: Option<f64>,
    pub uncertain: bool,
}

impl Entry {
    fn new(line: Line, figure: Option<f64>, share: Option<f64>) -> Self {
        let remark = "code that the capture lacks".into();
        Self { line, subject: String::new(), remark, figure, share, uncertain: false }
    }
}

impl LinkKind {
    /// The first list for the cursor's row, or the one that follows `self`.
    pub fn after(current: Option<Self>, scene: &Scene) -> Option<Self> {
        let kinds = [
            Self::Causes,
            Self::Waits,
            Self::Targets,
            Self::Branches,
            Self::Holders,
            Self::Writers,
        ];
        let instruction = &scene.listing.instructions()[scene.position.row.index];
        let reads = scene.cursor().is_some() && instruction.reads().next().is_some();
        let has_run = scene.figures(scene.position.row.index).is_some();
        let later = kinds.into_iter().skip(current.map_or(0, |kind| kind as usize + 1));
        later.into_iter().find(|&kind| match kind {
            Self::Holders => is_stalled(scene),
            Self::Writers => reads && has_run,
            kind => !kind.entries(scene).is_empty(),
        })
    }

    pub fn entries(self, scene: &Scene) -> Vec<Entry> {
        let link = |line, link: &Link, share| Entry {
            uncertain: link.uncertain,
            remark: format!("{} in code that the capture lacks", link.operation.name()),
            ..Entry::new(line, Some(link.distance), Some(share))
        };
        match (self, scene.cursor().zip(scene.measured())) {
            (Self::Branches, _) => branches(scene),
            (_, None) => Vec::new(),
            (Self::Causes, Some((line, measured))) => {
                measured.blame.causes(line).iter().map(|it| link(it.cause, it, it.share)).collect()
            }
            (Self::Waits, Some((line, measured))) => {
                measured.blame.waits(line).iter().map(|it| link(it.wait, it, it.share)).collect()
            }
            (Self::Targets, Some((line, measured))) => {
                let targets = measured.paths.targets(line);
                let all: u64 = targets.iter().map(|target| target.count).sum();
                let entry = |line, count| Entry {
                    subject: scene.owner(line).into(),
                    ..Entry::new(line, Some(count), Some(count / all as f64))
                };
                targets.iter().map(|target| entry(target.line, target.count as f64)).collect()
            }
            (Self::Holders, _) => holders(scene),
            (Self::Writers, _) => {
                scene.results.writers.iter().flat_map(|all| all.iter()).map(writer).collect()
            }
        }
    }

    pub fn title(self, scene: &Scene) -> String {
        let holders = scene.results.holders.as_deref().and_then(Option::as_ref);
        let title = match self {
            Self::Causes => "Waits for".into(),
            Self::Waits => "Waited for by".into(),
            Self::Targets => "Leads to".into(),
            Self::Branches => "Branches to here".into(),
            Self::Holders => holders.map_or("Stalled".into(), |it| {
                format!(
                    "Stalled on the {} unit, which other waves held with",
                    it.unit.name().to_uppercase()
                )
            }),
            Self::Writers => String::from("Operands written by"),
        };
        let is_iteration = scene.measured().is_some_and(|measured| measured.is_iteration);
        let scope =
            if is_iteration && self != Self::Branches { ", over the whole wave" } else { "" };
        title + scope
    }

    /// Of the figure and of the share.
    fn headings(self) -> [&'static str; 2] {
        match self {
            Self::Causes => ["distance", "share"],
            Self::Waits => ["distance", "of wait"],
            Self::Targets => ["count", "share"],
            Self::Branches => ["taken", "share"],
            Self::Holders => ["per hit", "of stall"],
            Self::Writers => ["distance", "of hits"],
        }
    }
}

fn branches(scene: &Scene) -> Vec<Entry> {
    let row = scene.position.row;
    let leads_here =
        |&index: &usize| row.is_label && scene.listing.branch_target(index) == Some(row.index);
    let entry = |index| {
        let figures = scene.figures(index);
        let taken = scene.measured().map(|_| figures.map_or(0.0, |line| line.taken as f64));
        Entry::new(scene.line(index), taken, figures.map(|line| line.taken_share()))
    };
    (0..scene.listing.len()).filter(leads_here).map(entry).collect()
}

/// Whether the cursor's line spends a good part of its latency until its unit accepts it.
fn is_stalled(scene: &Scene) -> bool {
    let (index, waits) = (scene.position.row.index, [Category::Wait, Category::Other]);
    let has_unit =
        !waits.contains(&Category::of_class(scene.listing.instructions()[index].class()));
    let figures = scene.figures(index).filter(|_| has_unit && scene.cursor().is_some());
    figures.is_some_and(|it| {
        it.measured.total(Metric::Stall) > STALLED * it.measured.total(Metric::Latency)
    })
}

fn holders(scene: &Scene) -> Vec<Entry> {
    let Some(holders) = scene.results.holders.as_deref().and_then(Option::as_ref) else {
        return Vec::new();
    };
    let hits = scene.hits(scene.position.row.index).unwrap_or(1) as f64;
    let entry = |line, cycles: u64| {
        Entry::new(line, Some(cycles as f64 / hits), Some(cycles as f64 / holders.stalled as f64))
    };
    let mut entries: Vec<_> =
        holders.lines.iter().map(|&(line, cycles)| entry(line, cycles)).collect();
    if let rest @ 1.. = holders.stalled - holders.explained() {
        let place = holders.lines.partition_point(|&(_, cycles)| cycles >= rest);
        let remark = "no wave of this SIMD: a full queue, or the other SIMD".into();
        entries.insert(place, Entry { remark, ..entry(Line::NONE, rest) });
    }
    entries
}

fn writer(writer: &Writer) -> Entry {
    let (line, remark) = match writer.origin {
        Origin::Line(line) => (line, ""),
        Origin::Launch => (Line::NONE, "set at launch"),
        Origin::Unknown => (Line::NONE, "unknown: code is missing"),
    };
    let entry = Entry::new(line, writer.distance, Some(writer.share));
    Entry { subject: writer.operand.to_string(), remark: remark.into(), ..entry }
}

/// Headings, then the entries. Returns the first entry that it shows.
pub fn draw(area: Rect, buffer: &mut Buffer, scene: &Scene, entries: &[Entry]) -> usize {
    let (Some((kind, cursor)), theme) = (scene.position.links, &scene.cx.theme) else { return 0 };
    let [figure, share] = kind.headings();
    let figures = |figure: &str, share: &str| text::right(figure, 9) + &text::right(share, 9) + " ";
    let right = area.right().saturating_sub(19).max(area.x);
    if entries.iter().any(|entry| entry.uncertain) {
        let note =
            ["~ uncertain: they can finish in any order", "~ uncertain: any order", "~ uncertain"];
        let room = usize::from(right - area.x);
        let note = note.into_iter().find(|note| note.len() < room).unwrap_or_default();
        buffer.set_string(area.x + 1, area.y, note, theme.warning);
    }
    buffer.set_stringn(right, area.y, figures(figure, share), area.width.into(), theme.dim);

    let page = usize::from(area.height).saturating_sub(1);
    let top = pane::scrolled(0, cursor, entries.len(), page);
    let place = |entry: &Entry| match kind {
        LinkKind::Targets => entry.subject.clone(),
        _ if entry.line.is_none() => entry.subject.clone(),
        _ => format!("{} {}", entry.subject, scene.place(entry.line)).trim_start().to_owned(),
    };
    let widest = entries.iter().map(|entry| text::width(&place(entry))).max().unwrap_or(0);
    let place_cells = widest.min(usize::from(right - area.x) * 3 / 5);
    for (row, (number, entry)) in area.rows().skip(1).zip(entries.iter().enumerate().skip(top)) {
        let place = text::left(&place(entry), place_cells);
        let (x, _) = buffer.set_stringn(row.x + 1, row.y, place + " ", row.width.into(), theme.dim);
        let cells = right.saturating_sub(x);
        let instruction = match scene.instruction(entry.line) {
            Some(instruction) => scene.cx.highlight(&text::clip(&instruction, cells.into())),
            None => text::clip(&entry.remark, cells.into()).into(),
        };
        buffer.set_line(x, row.y, &instruction, cells);
        let figure = entry.figure.map(|figure| match kind {
            LinkKind::Targets | LinkKind::Branches => text::number(figure, 8),
            _ => scene.cx.cycles(figure, 8),
        });
        let doubt = if entry.uncertain { "~" } else { "" };
        let share = entry.share.map(|share| format!("{doubt}{}", text::percent(share)));
        let shown = figures(&figure.unwrap_or_default(), &share.unwrap_or_default());
        buffer.set_stringn(right, row.y, shown, row.width.into(), Style::new());
        if number == cursor {
            buffer.set_string(row.x, row.y, "▶", Style::new());
            buffer.set_style(row, theme.cursor);
        }
    }
    pane::scrollbar(
        Rect { y: area.y + 1, height: page as u16, ..area },
        buffer,
        top,
        entries.len(),
    );
    top
}
