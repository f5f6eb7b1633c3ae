//! The first screen of a comparison: elapsed times above, and the pairs of shaders below.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use rgp_decoder::ApiStage;

use super::{Comparison, elapsed, pairs, visit};
use crate::analysis::diff::Reason;
use crate::tui::action::{Action, Direction, Motion};
use crate::tui::naming::stage_filter;
use crate::tui::table::{Pane, Queried, Table};
use crate::tui::text;
use crate::tui::view::{Context, Folds, Mouse, Rows};

/// A table's frame and titles.
const FRAME_ROWS: u16 = 3;

pub struct Overview {
    comparison: Arc<Comparison>,
    /// Empty unless both captures have timing.
    times: Table<elapsed::Row>,
    pairs: Table<pairs::Row>,
    /// The stage that `pairs` was made for.
    stage: Option<ApiStage>,
    /// The keys go to `times`.
    on_times: bool,
}

impl Overview {
    pub fn new(comparison: Arc<Comparison>) -> Self {
        let (mut times, pairs) = <(Table<_>, _)>::default();
        if comparison.is_timed() {
            times.show(&Arc::new(elapsed::sheet(&comparison)), |_, _| false);
            times.act(Action::FoldAll);
        }
        Self { comparison, times, pairs, stage: None, on_times: false }
    }

    /// The place among the comparison's pairs of the one under the cursor.
    pub fn pair(&self) -> Option<usize> {
        self.pairs.selected().filter(|_| !self.on_times)?.pair()
    }

    /// The row of elapsed time under the cursor.
    pub fn item(&self) -> Option<elapsed::Item> {
        Some(self.times.selected().filter(|_| self.on_times)?.item)
    }

    pub fn table(&mut self) -> &mut dyn Queried {
        if self.on_times { &mut self.times } else { &mut self.pairs }
    }

    pub fn update(&mut self, cx: &mut Context) {
        if self.pairs.sheet().is_none() || self.stage != cx.selection.stage {
            self.stage = cx.selection.stage;
            let (pair, sheet) = (self.pair(), Arc::new(pairs::sheet(&self.comparison, self.stage)));
            // A table keeps its folds by the number of the row, so this takes a new one.
            self.pairs = Table::default();
            self.pairs.show(&sheet, |_, _| false);
            self.pairs.act(Action::FoldAll);
            if let Some(row) =
                sheet.rows.iter().position(|row| pair.is_some() && row.pair() == pair)
            {
                self.pairs.select(row);
            }
        }
        self.pairs.update(cx);
        self.times.update(cx);
    }

    /// Goes to the next or the previous pair, and opens the fold that it is in.
    pub fn step(&mut self, direction: Direction) {
        let motion = if direction == Direction::Next { Motion::Down } else { Motion::Up };
        self.on_times = false;
        self.pairs.act(Action::Move(motion));
        if let (Some(heading), None) = (self.pairs.index(), self.pair()) {
            // A heading always has pairs before and after it.
            self.pairs.select(if direction == Direction::Next { heading + 1 } else { heading - 1 });
        }
    }

    /// Returns false if the action is none of the overview's.
    pub fn act(&mut self, action: Action) -> bool {
        let has_times = self.times.sheet().is_some();
        let is_at_end = self.times.position() + 1 >= self.times.shown().len();
        match action {
            Action::Left if has_times => self.on_times = true,
            Action::Move(Motion::Up)
                if has_times && !self.on_times && self.pairs.position() == 0 =>
            {
                self.on_times = true;
                self.times.act(Action::Move(Motion::Last));
            }
            Action::Move(Motion::Down) if self.on_times && is_at_end => {
                self.on_times = false;
                self.pairs.act(Action::Move(Motion::First));
            }
            Action::Right | Action::Back if self.on_times => self.on_times = false,
            Action::Open | Action::Right => return self.act(Action::Fold),
            Action::Hottest | Action::ByHeat(_) if self.on_times => {
                let mut order = self.times.shown().to_vec();
                let sheet =
                    self.times.sheet().cloned().expect("only a table with rows has the keys");
                let size = |row: usize| {
                    Some(sheet.rows[row].item.elapsed(&self.comparison)?.change()?.abs() as u64)
                };
                order.retain(|&row| sheet.rows[row].item != elapsed::Item::Frame);
                order.sort_by_key(|&row| std::cmp::Reverse(size(row)));
                visit(&mut self.times, &order, action);
            }
            // The pairs come with the largest change first.
            Action::Hottest | Action::ByHeat(_) => {
                let mut order = self.pairs.shown().to_vec();
                order.sort_unstable();
                visit(&mut self.pairs, &order, action);
            }
            _ if self.on_times => return self.times.act(action),
            _ => return self.pairs.act(action),
        }
        true
    }

    pub fn mouse(&mut self, mouse: Mouse) {
        let on_times = self.times.mouse(mouse);
        if on_times || self.pairs.mouse(mouse) {
            self.on_times = on_times;
        }
    }

    pub fn rows(&self, cx: &Context) -> Option<Rows> {
        if self.on_times {
            return self.times.rows("diff-passes", cx);
        }
        // A program reads these, so they have every pair and no heading.
        let mut flat = Table::default();
        flat.show(&Arc::new(pairs::export(&self.comparison, self.stage)), |_, _| false);
        flat.restore(self.pairs.state());
        let Rows { name, build, .. } = flat.rows("diff", cx)?;
        let at_cursor = self.pairs.at_cursor(cx);
        Some(Rows { at_cursor, ..Rows::new(name, move |_| build(Folds::Opened)) })
    }

    /// With `is_alone`, only the table that has the keys.
    pub fn draw(&mut self, area: Rect, is_alone: bool, buffer: &mut Buffer, cx: &Context) {
        let wanted =
            FRAME_ROWS.saturating_add(self.times.shown().len().try_into().unwrap_or(u16::MAX));
        let height = match (self.on_times, is_alone || area.height < 3 * FRAME_ROWS + 1) {
            _ if self.times.sheet().is_none() => 0,
            (true, true) => area.height,
            (false, true) => 0,
            (true, false) => wanted.clamp(FRAME_ROWS + 1, area.height - FRAME_ROWS - 2),
            (false, false) => wanted.clamp(FRAME_ROWS + 1, area.height / 2),
        };
        let [top, rest] =
            area.layout(&Layout::vertical([Constraint::Length(height), Constraint::Fill(1)]));
        self.times.hide();
        self.pairs.hide();
        if !top.is_empty() {
            let title = "Elapsed: from the first wave's start to the last one's end";
            self.times.draw(top, buffer, cx, Pane { title, focused: self.on_times, if_empty: "" });
        }
        if !rest.is_empty() {
            let stage = stage_filter(self.stage);
            let title = format!("Shaders: {stage} · change in frame time · mean cycles per wave");
            let pane =
                Pane { title: &title, focused: !self.on_times, if_empty: "No shader to compare." };
            self.pairs.draw(rest, buffer, cx, pane);
            self.draw_unjudged(rest, buffer, cx);
        }
    }

    /// On the left of the pane's bottom edge.
    fn draw_unjudged(&self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let (unjudged, is_timed) = (&self.comparison.unjudged, self.comparison.is_timed());
        let Some(largest) = unjudged.parts.first().filter(|_| is_timed) else { return };
        let share = text::percent((1.0 - unjudged.judged).max(0.001));
        let mostly = if unjudged.parts.len() > 1 { "mostly " } else { "" };
        let note =
            format!(" {share} of the time not judged: {mostly}{} ", largest.reason.description());
        let room = usize::from(area.width).saturating_sub(text::width(&self.pairs.note()) + 4);
        let style =
            if largest.reason == Reason::FewWaves { cx.theme.dim } else { cx.theme.warning };
        buffer.set_string(area.x + 1, area.bottom() - 1, text::clip(&note, room), style);
    }

    pub fn hints(&self) -> Vec<(Action, &'static str)> {
        let mut hints = match (self.item(), self.pair()) {
            (Some(elapsed::Item::Unchanged(_)), _) | (None, None) => vec![(Action::Open, "unfold")],
            (Some(_), _) => vec![(Action::Open, "open a capture"), (Action::Fold, "events")],
            (None, Some(_)) => vec![(Action::Open, "lines")],
        };
        hints.push((Action::ByHeat(Direction::Next), "next change"));
        hints.extend(self.times.sheet().map(|_| (Action::Left, "panes")));
        hints.extend([
            (Action::Stage, "stage"),
            (Action::Sort, "sort"),
            (Action::Search, "find"),
            (Action::Copy, "copy"),
            (Action::ExportTable, "export"),
        ]);
        hints
    }
}
