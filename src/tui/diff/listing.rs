//! The aligned listings of one pair, with the change of each line, block and chosen range.

use std::ops::{Range, RangeInclusive};
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};

use super::aligned::{Aligned, Entry, Passes, Shown};
use super::{Comparison, lines, pairs, visit};
use crate::analysis::diff::{AFTER, BEFORE, Edit};
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::action::{Action, Direction};
use crate::tui::jobs::Job;
use crate::tui::table::{Pane, Sheet, Table};
use crate::tui::text;
use crate::tui::view::{Context, Folds, Jump, Rows};

/// A sheet, and its rows with the largest change first.
type Arranged = (Arc<Sheet<Entry>>, Vec<usize>);

#[derive(Default)]
pub struct Listing {
    pub table: Table<Entry>,
    /// The pair that the table has rows of.
    shown: Option<usize>,
    aligned: Job<usize, Aligned>,
    arranged: Job<(usize, Shown), Arranged>,
    /// The entry at which `V` was pressed.
    anchor: Option<usize>,
    passes: Job<(usize, Range<usize>), Passes>,
}

impl Listing {
    pub fn update(&mut self, comparison: &Arc<Comparison>, pair: usize, cx: &mut Context) {
        if self.shown.take_if(|shown| *shown != pair).is_some() {
            (self.table, self.anchor) = Default::default();
        }
        let comparison = Arc::clone(comparison);
        let align = move || Aligned::new(comparison, pair);
        let Some(aligned) = self.aligned.get(&cx.jobs, "aligning", pair, align) else { return };

        let (shared, shown) = (Arc::clone(&aligned), shown(cx));
        let arrange = move || (Arc::new(lines::sheet(&shared, shown)), shared.by_change(shown));
        if let Some(arranged) = self.arranged.get(&cx.jobs, "comparing", (pair, shown), arrange) {
            self.table.show(&arranged.0, Entry::eq);
            if self.shown.replace(pair).is_none() {
                visit(&mut self.table, &arranged.1, Action::Hottest);
            }
        }
        self.table.update(cx);

        if let Some(rows) = self.range() {
            let key = (pair, rows.clone());
            self.passes.get(&cx.jobs, "summing", key, move || aligned.passes(&[rows]).remove(0));
        }
    }

    fn selected(&self) -> Option<RangeInclusive<usize>> {
        let (anchor, cursor) = (self.anchor?, self.table.index()?);
        Some(anchor.min(cursor)..=anchor.max(cursor))
    }

    /// The alignment's rows in the selection. A heading at its end brings its block only if folded.
    fn range(&self) -> Option<Range<usize>> {
        let (entries, selected) = (&self.aligned.value()?.entries, self.selected()?);
        let (first, last) = (entries.get(*selected.start())?, entries.get(*selected.end())?);
        let is_open = selected.start() != selected.end()
            && self.table.shown().contains(&(selected.end() + 1));
        Some(
            first.rows.start..if last.block.is_some() && is_open {
                last.rows.start
            } else {
                last.rows.end
            },
        )
    }

    /// Each side's line under the cursor. For a heading it is the block's first.
    pub fn places(&self) -> [Option<Jump>; 2] {
        [BEFORE, AFTER].map(|side| {
            let (aligned, entry) = (self.aligned.value()?, self.table.selected()?);
            let index = aligned.detail.alignment.lines(side, &entry.rows).next()?;
            let function = aligned.pair().versions[side].as_ref()?.function;
            let line = aligned.comparison.sessions[side].program.line(function, index);
            Some(Jump::Line { shader: ShaderKey::Code(function), line, wave: None })
        })
    }

    /// Returns false if the action is none of the listing's.
    pub fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        match action {
            Action::SelectRange => self.anchor = self.anchor.xor(self.table.index()),
            Action::Back => return self.anchor.take().is_some(),
            Action::Hottest | Action::ByHeat(_) => {
                let Some(arranged) = self.arranged.value() else { return true };
                if visit(&mut self.table, &arranged.1, action).is_none() {
                    cx.say("No line has changed");
                }
            }
            _ => return self.table.act(action),
        }
        true
    }

    pub fn hints(&self) -> Vec<(Action, &'static str)> {
        if self.anchor.is_some() {
            let statistic = (Action::Statistic, "statistic");
            return vec![
                (Action::Copy, "copy range"),
                statistic,
                (Action::Metric, "metric"),
                (Action::Back, "cancel"),
            ];
        }
        vec![
            (Action::ByHeat(Direction::Next), "next"),
            (Action::Statistic, "statistic"),
            (Action::Metric, "metric"),
            (Action::Open, "open"),
            (Action::Back, "back"),
            (Action::SelectRange, "range"),
            (Action::Copy, "copy"),
            (Action::FoldAll, "blocks"),
            (Action::Shader(Direction::Next), "shader"),
            (Action::Search, "find"),
        ]
    }

    pub fn rows(&self, cx: &Context) -> Option<Rows> {
        let Some(rows) = self.range() else { return self.table.rows("diff-lines", cx) };
        let (aligned, passes) =
            (Arc::clone(self.aligned.value()?), Arc::clone(self.passes.value()?));
        let shown = shown(cx);
        let on_screen = self.table.shown().to_vec();
        Some(Rows::new("diff-range", move |folds| {
            let entries = match folds {
                Folds::Opened => (0..aligned.entries.len()).collect(),
                Folds::AsShown => on_screen,
            };
            lines::excerpt(&aligned, &entries, &rows, &passes, shown)
        }))
    }

    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let [table, below] =
            area.layout(&Layout::vertical([Constraint::Fill(1), Constraint::Length(2)]));
        let aligned = self.aligned.value().cloned();
        let mut title =
            format!("{} · {}", cx.selection.metric.name(), cx.selection.statistic.name());
        if let Some(aligned) = &aligned {
            title += &format!(" · {}", edits(aligned));
        }
        self.table.draw(
            table,
            buffer,
            cx,
            Pane { title: &title, focused: true, if_empty: "No code." },
        );
        if let Some(selected) = self.selected() {
            for (_, line) in self.table.on_screen().filter(|(row, _)| selected.contains(row)) {
                buffer.set_string(table.x, line.y, "█", cx.theme.warning);
            }
        }
        let Some(aligned) = aligned else { return };
        let lines = match (self.range(), self.table.selected()) {
            (Some(rows), _) => {
                self.passes.value().map(|passes| totals(&aligned, &rows, passes, cx))
            }
            (None, entry) => entry.map(|entry| in_full(&aligned, entry, cx)),
        };
        for (row, line) in below.rows().zip(lines.into_iter().flatten()) {
            buffer.set_line(row.x + 1, row.y, &line, row.width - 1);
        }
    }
}

/// Such as `3 added, 1 moved`.
fn edits(aligned: &Aligned) -> String {
    let edits = [Edit::Added, Edit::Removed, Edit::Changed, Edit::Moved, Edit::Renamed];
    let counts = edits.into_iter().map(|edit| (aligned.detail.alignment.count(edit), edit.name()));
    let counts: Vec<_> = counts
        .filter(|&(count, _)| count > 0)
        .map(|(count, name)| format!("{count} {name}"))
        .collect();
    if counts.is_empty() { "same code".into() } else { counts.join(", ") }
}

fn shown(cx: &Context) -> Shown {
    (cx.selection.metric, cx.selection.statistic)
}

fn side_name(side: usize, cx: &Context) -> Span<'static> {
    Span::styled(["before ", "after  "][side], cx.theme.dim)
}

/// Each side's hits and whole text.
fn in_full(aligned: &Aligned, entry: &Entry, cx: &Context) -> [Line<'static>; 2] {
    let hits = aligned.compare(entry, shown(cx)).hits.map(|hits| {
        hits.filter(|&hits| hits > 0)
            .map(|hits| text::count(hits, "hit") + "  ")
            .unwrap_or_default()
    });
    let cells = hits.iter().map(String::len).max().unwrap_or(0);
    [BEFORE, AFTER].map(|side| {
        let mut line =
            Line::from(vec![side_name(side, cx), text::right(&hits[side], cells).into()]);
        line.extend(match aligned.text(side, entry) {
            Some(text) => cx.highlight(&text).spans,
            None => vec![Span::styled("not there", cx.theme.dim)],
        });
        line
    })
}

fn totals(
    aligned: &Aligned,
    rows: &Range<usize>,
    passes: &Passes,
    cx: &Context,
) -> [Line<'static>; 2] {
    let (metric, statistic) = shown(cx);
    let both = aligned.detail.range(rows, passes, metric, statistic);
    let cycles =
        |cycles: Option<f64>| cycles.map_or(text::UNKNOWN.into(), |cycles| cx.cycles(cycles, 9));
    [BEFORE, AFTER].map(|side| {
        let lines = text::count(aligned.detail.alignment.lines(side, rows).len() as u64, "line");
        let timing = both.hits[side].map(|hits| {
            format!(
                ", {}, {} {}",
                text::count(hits, "hit"),
                statistic.name(),
                cycles(both.values[side])
            )
        });
        let figures = format!("range of {lines}{}", timing.unwrap_or_default());
        let mut line = Line::from(vec![side_name(side, cx), figures.into()]);
        if let Some(change) = both.change.filter(|_| side == AFTER).map(pairs::visible) {
            let plus = if change > 0.0 { "+" } else { "" };
            line.push_span(Span::styled(
                format!(", change {plus}{}", cycles(Some(change))),
                cx.theme.strong,
            ));
        }
        line
    })
}
