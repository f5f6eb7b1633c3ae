//! A time axis that zooms and pans under a cursor, and the lanes that are drawn along it.
//!
//! ```text
//! label   ▁▃▆██▇▅│▂▁     reading
//!        ╰0──────▲──╰20k──
//! ```

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;

use crate::analysis::frame::clock::Span;
use crate::tui::action::{Action, Direction};
use crate::tui::selection::Unit;
use crate::tui::text;
use crate::tui::view::Context;

/// The deepest zoom shows this many cycles.
const NARROWEST: i64 = 16;
const CELLS_PER_TICK: f64 = 9.0;

#[derive(Clone, Debug, PartialEq)]
pub struct Axis {
    bounds: Span,
    /// What `0` shows.
    home: Span,
    window: Span,
    cursor: i64,
    /// The screen columns that it was last drawn on.
    x: u16,
    width: u16,
}

impl Default for Axis {
    fn default() -> Self {
        Self::new(Span::default(), Span::default())
    }
}

impl Axis {
    pub fn new(bounds: Span, home: Span) -> Self {
        let home = Span { end: home.end.max(home.start + 1), ..home };
        Self { bounds: bounds.join(home), home, window: home, cursor: home.start, x: 0, width: 50 }
    }

    pub fn cursor(&self) -> i64 {
        self.cursor
    }

    pub fn window(&self) -> Span {
        self.window
    }

    pub fn lay_out(&mut self, x: u16, width: u16) {
        (self.x, self.width) = (x, width.max(1));
    }

    fn edge(&self, column: u16) -> i64 {
        let cycles = i128::from(self.window.cycles()) * i128::from(column) / i128::from(self.width);
        self.window.start + cycles as i64
    }

    /// Where each column starts, and where the last ends. Several columns may share a cycle.
    pub fn edges(&self) -> Vec<i64> {
        (0..=self.width).map(|column| self.edge(column)).collect()
    }

    fn cell(&self, column: u16) -> Span {
        let start = self.edge(column);
        Span { start, end: self.edge(column + 1).max(start + 1) }
    }

    /// The time that each column stands for.
    pub fn cells(&self) -> impl Iterator<Item = Span> {
        (0..self.width).map(|column| self.cell(column))
    }

    pub fn column_of(&self, time: i64) -> usize {
        let (mut first, mut last) = (0, self.width - 1);
        while first < last {
            let middle = first.midpoint(last);
            if time < self.cell(middle).end { last = middle } else { first = middle + 1 }
        }
        first.into()
    }

    pub fn cursor_cell(&self) -> Span {
        self.cell(self.column_of(self.cursor) as u16)
    }

    /// Moves the cursor, and the window too if the cursor leaves it.
    pub fn go_to(&mut self, time: i64) {
        self.cursor = time.clamp(self.bounds.start, self.bounds.end - 1);
        if !(self.window.start..self.window.end).contains(&self.cursor) {
            let length = self.window.cycles() as i64;
            self.frame(self.cursor - length / 2, length);
        }
    }

    fn frame(&mut self, start: i64, length: i64) {
        let length = length.max(NARROWEST).min(self.bounds.cycles() as i64);
        let start = start.clamp(self.bounds.start, self.bounds.end - length);
        self.window = Span { start, end: start + length };
    }

    /// Zooms to `span`, with a margin.
    pub fn focus(&mut self, span: Span) {
        let cycles = span.cycles() as i64;
        self.frame(span.start - cycles / 8, cycles + cycles / 4);
        self.go_to(span.start.midpoint(span.end));
    }

    /// Keeps the cursor in its column.
    fn zoom(&mut self, length: i64) {
        let length = length.max(NARROWEST);
        let share = (self.cursor - self.window.start) as f64 / self.window.cycles() as f64;
        self.frame(self.cursor - (share * length as f64) as i64, length);
    }

    /// Moves the window and the cursor by `cycles`.
    pub fn pan(&mut self, cycles: i64) {
        self.frame(self.window.start + cycles, self.window.cycles() as i64);
        self.go_to(self.cursor + cycles);
    }

    /// Returns false if the action is none of an axis's.
    pub fn act(&mut self, action: Action) -> bool {
        match action {
            Action::Left => self.go_to(self.cursor_cell().start - 1),
            Action::Right => self.go_to(self.cursor_cell().end),
            Action::ZoomIn => self.zoom(self.window.cycles() as i64 / 2),
            Action::ZoomOut => self.zoom(self.window.cycles() as i64 * 2),
            Action::ZoomReset => {
                self.window = self.home;
                self.cursor = self.cursor.clamp(self.home.start, self.home.end - 1);
            }
            _ => return false,
        }
        true
    }

    /// Puts the cursor under the mouse. Returns false if that is beside the axis.
    pub fn point(&mut self, at: Position) -> bool {
        let column = at.x.checked_sub(self.x).filter(|&column| column < self.width);
        column.map(|column| self.go_to(self.cell(column).start)).is_some()
    }

    /// The wheel zooms where it points.
    pub fn wheel(&mut self, at: Position, direction: Direction) {
        self.point(at);
        self.act(if direction == Direction::Next { Action::ZoomOut } else { Action::ZoomIn });
    }

    /// Such as `zoom ×8`. Empty when there is none.
    pub fn zoom_note(&self) -> String {
        let factor = self.home.cycles() as f64 / self.window.cycles() as f64;
        if factor > 1.05 { format!("zoom ×{}", text::number(factor, 9)) } else { String::new() }
    }

    /// A column chart that fills the rows of `lane`. Each share is from 0 to 1, and `ink` styles
    /// the cell of a column that is at a share of the height.
    pub fn draw_chart(
        &self,
        lane: Rect,
        buffer: &mut Buffer,
        shares: &[f64],
        ink: impl Fn(usize, f64) -> Style,
    ) {
        let height = f64::from(lane.height);
        for (column, (x, &share)) in (self.x..).zip(shares).enumerate() {
            for (below, y) in (0..).zip((lane.top()..lane.bottom()).rev()) {
                let filled = (share * height - f64::from(below)).min(1.0);
                if let Some(cell) = buffer.cell_mut((x, y)).filter(|_| filled > 1e-9) {
                    let middle = (f64::from(below) + filled / 2.0) / height;
                    cell.set_char(text::level(filled)).set_style(ink(column, middle));
                }
            }
        }
    }

    /// One row with a glyph for each column.
    pub fn draw_strip(
        &self,
        y: u16,
        buffer: &mut Buffer,
        glyph: impl Fn(Span) -> Option<(char, Style)>,
    ) {
        for (x, span) in (self.x..).zip(self.cells()) {
            if let Some((cell, (glyph, style))) = buffer.cell_mut((x, y)).zip(glyph(span)) {
                cell.set_char(glyph).set_style(style);
            }
        }
    }

    /// The ruler in the last row of `area`, and the cursor's line through the empty cells above it.
    pub fn draw_ruler(&self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let Some(y) = area.rows().next_back().map(|row| row.y) else { return };
        let cells = usize::from(self.width);
        buffer.set_stringn(self.x, y, "─".repeat(cells), cells, cx.theme.dim);
        let cursor = self.column_of(self.cursor);
        let mut free = 0;
        for (time, label) in self.ticks(cx.selection.unit) {
            let (column, label) = (self.column_of(time), format!("┴{label}"));
            let end = column + text::width(&label);
            if column >= free && end <= cells && !(column + 1..end).contains(&cursor) {
                buffer.set_string(self.x + column as u16, y, label, cx.theme.dim);
                free = end + 1;
            }
        }
        let x = self.x + cursor as u16;
        for row in area.top()..=y {
            match buffer.cell_mut((x, row)) {
                Some(cell) if row == y => _ = cell.set_char('▲').set_style(cx.theme.accent.bold()),
                Some(cell) if cell.symbol() == " " => {
                    _ = cell.set_char('┆').set_style(cx.theme.accent)
                }
                _ => {}
            }
        }
    }

    /// Round times in the window, each with as many digits as tell it from the next.
    fn ticks(&self, unit: Unit) -> Vec<(i64, String)> {
        let (scale, suffixes) = match unit {
            Unit::Cycles => (1.0, ["", "k", "M", "G"]),
            Unit::Time { hz } => (1e9 / hz, ["ns", "µs", "ms", "s"]),
        };
        let (start, end) = (self.window.start as f64 * scale, self.window.end as f64 * scale);
        let least = ((end - start) * CELLS_PER_TICK / f64::from(self.width)).max(1.0);
        let decade = 10f64.powf(least.log10().floor());
        let step = [1.0, 2.0, 5.0].into_iter().find(|step| step * decade >= least).unwrap_or(10.0)
            * decade;
        let thousands =
            ((step.log10() + 1.0).min(end.max(1.0).log10()) / 3.0).floor().clamp(0.0, 3.0);
        let size = 1000f64.powf(thousands);
        let label = |time: f64| match (time / size, suffixes[thousands as usize]) {
            (0.0, _) => "0".to_owned(),
            (value, suffix) if step < size => format!("{value:.1}{suffix}"),
            (value, suffix) => text::number(value, usize::MAX) + suffix,
        };
        let times = (0..self.width).map(|tick| ((start / step).ceil() + f64::from(tick)) * step);
        times
            .take_while(|&time| time < end)
            .map(|time| ((time / scale) as i64, label(time)))
            .collect()
    }
}

/// Splits the inside of a frame into labels, the axis's own room and readings.
pub fn gutters(inner: Rect, labels: u16, readings: u16) -> [Rect; 3] {
    use ratatui::layout::{Constraint, Layout};
    let widths = [Constraint::Length(labels), Constraint::Min(8), Constraint::Length(readings)];
    Layout::horizontal(widths).spacing(1).areas(inner)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn axis(end: i64, width: u16) -> Axis {
        let mut axis = Axis::new(Span { start: 0, end }, Span { start: 0, end });
        axis.lay_out(0, width);
        axis
    }

    #[test]
    fn zooming_keeps_the_cursor_in_its_column() {
        let mut axis = axis(100_000, 50);
        axis.go_to(30_000);
        axis.act(Action::ZoomIn);
        assert_eq!(axis.window(), Span { start: 15_000, end: 65_000 });
        assert_eq!(axis.column_of(30_000), 15);
        axis.act(Action::ZoomReset);
        assert_eq!(axis.window().cycles(), 100_000);
    }

    #[test]
    fn the_cursor_reaches_every_cycle_when_columns_outnumber_them() {
        let mut axis = axis(7, 50);
        let step = |_| (axis.act(Action::Right), axis.cursor()).1;
        assert_eq!((0..8).map(step).collect::<Vec<_>>(), [1, 2, 3, 4, 5, 6, 6, 6]);
    }

    #[test]
    fn the_cursor_never_leaves_the_window_nor_the_window_its_bounds() {
        let mut random = fastrand::Rng::with_seed(1);
        let actions = [Action::Left, Action::Right, Action::ZoomIn, Action::ZoomOut];
        let mut axis = axis(5000, 37);
        for _ in 0..5000 {
            match random.usize(..5) {
                4 => axis.pan(random.i64(-900..900)),
                action => _ = axis.act(actions[action]),
            }
            let Span { start, end } = axis.window();
            assert!(0 <= start && start <= axis.cursor() && axis.cursor() < end && end <= 5000);
        }
    }

    #[test]
    fn ticks_are_round_and_differ() {
        let labels =
            |axis: &Axis, unit| axis.ticks(unit).into_iter().map(|tick| tick.1).collect::<Vec<_>>();
        let mut axis = axis(90_000, 55);
        assert_eq!(labels(&axis, Unit::Cycles), ["0", "20k", "40k", "60k", "80k"]);
        assert_eq!(labels(&axis, Unit::Time { hz: 2e9 }), ["0", "10µs", "20µs", "30µs", "40µs"]);
        axis.frame(70_000, 620);
        assert_eq!(labels(&axis, Unit::Cycles), ["70.0k", "70.2k", "70.4k", "70.6k"]);
    }
}
