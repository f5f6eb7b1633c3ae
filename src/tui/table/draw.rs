//! Fits a table's columns to the room there is, and draws it in its frame.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::column::{Column, Kind};
use super::sheet::{Sheet, Sort};
use super::{Cell, Ink, Table, Value};
use crate::tui::view::Context;
use crate::tui::{pane, text};

/// Text grows to this before bars get more than their least.
const COMFORTABLE_TEXT: usize = 44;
const COMFORTABLE_BAR: usize = 30;

impl<R: Send + Sync + 'static> Table<R> {
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context, pane: Pane) {
        let inner = pane::frame(area, buffer, &cx.theme, pane.title, pane.focused);
        if self.sheet.as_ref().is_some_and(|sheet| sheet.rows.is_empty()) {
            pane::notice(inner, buffer, pane.if_empty, cx.theme.dim);
        }
        self.draw_inside(
            inner,
            buffer,
            cx,
            if pane.focused { Cursor::Focused } else { Cursor::Hidden },
        );
        pane::footnote(area, buffer, &cx.theme, &self.note());
    }

    /// The titles and rows, with a scrollbar on the frame to their right.
    pub fn draw_inside(&mut self, inner: Rect, buffer: &mut Buffer, cx: &Context, cursor: Cursor) {
        self.area = inner;
        self.titles.clear();
        let has_room = inner.height > 1 && inner.width > 2;
        let Some(sheet) = self.sheet.clone().filter(|sheet| has_room && !sheet.rows.is_empty())
        else {
            return;
        };
        self.place_titles(&sheet, inner);
        let body = Rect { y: inner.y + 1, height: inner.height - 1, ..inner };
        self.state.top =
            pane::scrolled(self.state.top, self.position, self.order.len(), self.page());
        self.window = self.window_on_screen(&sheet);
        self.draw_titles(&sheet, buffer, cx);
        for (line, position) in body.rows().zip(self.state.top..self.order.len()) {
            for &(column, title) in &self.titles {
                let place = Rect { y: line.y, ..title };
                self.draw_cell(&sheet, self.order[position], column, place, buffer, cx);
            }
            if position == self.position && cursor != Cursor::Hidden {
                buffer.set_string(line.x, line.y, "▶", cx.theme.accent);
            }
            if position == self.position && cursor == Cursor::Focused {
                buffer.set_style(line, cx.theme.cursor);
            }
        }
        pane::mark_matches(body, buffer, &cx.theme, cx.query.as_ref());
        pane::scrollbar(body, buffer, self.state.top, self.order.len());
        if self.order.is_empty() && self.state.arrangement.filter.is_some() && self.is_settled() {
            pane::notice(
                body,
                buffer,
                "No row matches. & and Enter shows all again.",
                cx.theme.dim,
            );
        }
    }

    /// The sheet's rows that were last drawn, each with its place on the screen.
    pub fn on_screen(&self) -> impl Iterator<Item = (usize, Rect)> {
        self.order.iter().copied().skip(self.state.top).zip(self.area.rows().skip(1))
    }

    /// Where a column's heading was last drawn.
    pub fn heading_area(&self, name: &str) -> Option<Rect> {
        let column = self.sheet.as_ref()?.column(name)?;
        self.titles.iter().find(|title| title.0 == column).map(|title| title.1)
    }

    /// Says that it is not on the screen, so that it takes no clicks.
    pub fn hide(&mut self) {
        self.area.width = 0;
    }

    /// The filter, or else the cursor's place if the rows do not all fit.
    pub fn note(&self) -> String {
        let shown = text::grouped(self.order.len() as u64);
        match (&self.state.arrangement.filter, &self.sheet) {
            (Some(query), Some(sheet)) => {
                format!("&{}: {shown} of {}", query.text(), text::grouped(sheet.rows.len() as u64))
            }
            (_, Some(sheet)) if sheet.is_numbered && self.order.len() > self.page() => {
                format!("#{} · last #{}", self.index().unwrap_or(0), sheet.rows.len() - 1)
            }
            _ if self.order.len() > self.page() => {
                format!("{} of {shown}", text::grouped(self.position as u64 + 1))
            }
            _ => String::new(),
        }
    }

    /// Sorted rows are far apart in time, so their spans are drawn from one start.
    fn compares_lengths(&self, sheet: &Sheet<R>) -> bool {
        let is_span = |sort: Sort| matches!(sheet.columns[sort.column].kind, Kind::Bar);
        self.state.arrangement.sort.is_some_and(|sort| !is_span(sort))
    }

    /// The cycles that the spans on screen cover, without those of open branches if there are others.
    fn window_on_screen(&self, sheet: &Sheet<R>) -> Option<(f64, f64)> {
        let column = sheet.timeline?;
        let span = |row: usize| match sheet.cell(row, column).value {
            Value::Span(start, end) if self.compares_lengths(sheet) => Some((0.0, end - start)),
            Value::Span(start, end) => Some((start, end)),
            _ => None,
        };
        let is_closed = |row: &usize| {
            sheet.branch(*row).is_none_or(|branch| branch.is_leaf)
                || self.state.arrangement.folded.contains(row)
        };
        let join = |a: (f64, f64), b: (f64, f64)| (a.0.min(b.0), a.1.max(b.1));
        let rows = || self.on_screen().map(|(row, _)| row);
        rows()
            .filter(is_closed)
            .filter_map(span)
            .reduce(join)
            .or_else(|| rows().filter_map(span).reduce(join))
    }

    fn place_titles(&mut self, sheet: &Sheet<R>, inner: Rect) {
        // The first cell is the cursor's.
        let room = usize::from(inner.width) - 1;
        let (widths, gap) = fit(&sheet.columns, room, self.sort().map(|sort| sort.column));
        let mut x = inner.x + 1;
        for (column, width) in widths {
            let title = Rect::new(x, inner.y, width as u16, 1).intersection(inner);
            self.titles.extend((!title.is_empty()).then_some((column, title)));
            x = x.saturating_add((width + gap) as u16);
        }
    }

    fn draw_titles(&self, sheet: &Sheet<R>, buffer: &mut Buffer, cx: &Context) {
        for &(index, place) in &self.titles {
            let column = &sheet.columns[index];
            let (title, style) = match self.sort().filter(|sort| sort.column == index) {
                Some(sort) if sort.descending => (format!("{}▾", column.title), cx.theme.accent),
                Some(_) => (format!("{}▴", column.title), cx.theme.accent),
                None if sheet.timeline == Some(index)
                    && let Some((start, end)) = self.window =>
                {
                    let [start, end] = [start, end].map(|cycles| cx.cycles(cycles, 6));
                    let line = usize::from(place.width)
                        .saturating_sub(text::width(&start) + text::width(&end) + 2);
                    (format!("{start} {} {end}", "─".repeat(line)), cx.theme.dim)
                }
                None => (column.title.clone(), cx.theme.dim),
            };
            buffer.set_string(place.x, place.y, aligned(&title, column.kind, place.width), style);
        }
    }

    fn draw_cell(
        &self,
        sheet: &Sheet<R>,
        row: usize,
        column: usize,
        place: Rect,
        buffer: &mut Buffer,
        cx: &Context,
    ) {
        let cell = sheet.cell(row, column);
        let cells = usize::from(place.width);
        let shown = match cell.value {
            Value::Bar(share) => bar(0.0, share, cells),
            Value::Span(start, end) => {
                let (first, last) = self.window.unwrap_or((start, end));
                let origin = if self.compares_lengths(sheet) { start } else { first };
                let [start, end] =
                    [start, end].map(|time| (time - origin) / (last - first).max(1.0));
                match (start, end) {
                    (_, ..0.0) => "◂".into(),
                    (start, _) if start > 1.0 => text::right("▸", cells),
                    _ => bar(start, end, cells),
                }
            }
            _ => self.indent(sheet, row, column, cells) + &cell.show(cx.selection.unit, cells),
        };
        let shown = aligned(&shown, sheet.columns[column].kind, place.width);
        match cell {
            Cell { ink: Ink::Code, .. } => {
                _ = buffer.set_line(place.x, place.y, &cx.highlight(&shown), place.width)
            }
            _ => buffer.set_string(place.x, place.y, shown, cell.ink.style(&cx.theme)),
        }
    }

    fn indent(&self, sheet: &Sheet<R>, row: usize, column: usize, cells: usize) -> String {
        let in_tree = sheet.tree.is_some_and(|tree| tree.0 == column) && !self.is_sorted();
        let Some(branch) = sheet.branch(row).filter(|_| in_tree) else { return String::new() };
        let handle = match sheet.has_children(row) {
            true if self.state.arrangement.folded.contains(&row) => "▸ ",
            true => "▾ ",
            false => "  ",
        };
        " ".repeat((branch.depth as usize * if cells >= 32 { 2 } else { 1 }).min(cells / 3))
            + handle
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cursor {
    Hidden,
    /// Only the `▶`.
    Marked,
    Focused,
}

/// What a table's frame says.
#[derive(Clone, Copy)]
pub struct Pane<'a> {
    pub title: &'a str,
    pub focused: bool,
    /// Why there are no rows, if there are none.
    pub if_empty: &'a str,
}

fn aligned(text: &str, kind: Kind, cells: u16) -> String {
    match kind {
        Kind::Text | Kind::Bar => text::left(text, cells.into()),
        Kind::Number | Kind::Figure => text::right(text, cells.into()),
    }
}

/// A bar starts on a whole cell, and keeps its length. However short it is, it shows.
fn bar(start: f64, end: f64, cells: usize) -> String {
    let start = start.clamp(0.0, 1.0);
    let length = (end.min(1.0) - start).max(0.125 / cells as f64);
    let last_start = cells.saturating_sub((length * cells as f64).ceil() as usize);
    let first = ((start * cells as f64).round() as usize).min(last_start);
    " ".repeat(first) + &text::bar(length, cells)
}

/// The columns that fit in `room`, with their widths, and the gap between them.
pub(super) fn fit<R>(
    columns: &[Column<R>],
    room: usize,
    sorted: Option<usize>,
) -> (Vec<(usize, usize)>, usize) {
    let rank = |index: usize| match &columns[index] {
        _ if Some(index) == sorted => Some(0),
        column => column.rank.filter(|_| sorted.is_some() || !column.only_when_flat),
    };
    let least = |index: usize| {
        let column = &columns[index];
        let marked = if Some(index) == sorted { text::width(&column.title) + 1 } else { 0 };
        column.least.max(marked)
    };
    let mut by_rank: Vec<_> = (0..columns.len()).filter(|&index| rank(index).is_some()).collect();
    by_rank.sort_by_key(|&index| rank(index));
    let mut widths = Vec::new();
    // The last column needs no gap after it.
    let mut spare = room as isize + 1;
    for index in by_rank {
        if rank(index) == Some(0) || least(index) < spare.max(0) as usize {
            widths.push((index, least(index)));
            spare -= least(index) as isize + 1;
        }
    }
    widths.sort_unstable();

    // Where even the columns that stay do not fit, text gives way.
    while spare < 0 {
        let texts = widths.iter_mut().filter(|(index, _)| columns[*index].kind == Kind::Text);
        let Some((_, width @ 5..)) = texts.max_by_key(|(_, width)| *width) else { break };
        *width -= 1;
        spare += 1;
    }
    let mut spare = spare.max(0) as usize;
    let mut grow = |spare: &mut usize, limit: &dyn Fn(&Column<R>) -> usize| {
        while *spare > 0 {
            let growing =
                widths.iter_mut().filter(|(index, width)| *width < limit(&columns[*index]));
            let Some((_, width)) = growing.min_by_key(|(_, width)| *width) else { break };
            *width += 1;
            *spare -= 1;
        }
        widths.len()
    };
    let is_bar = |column: &Column<R>| column.kind == Kind::Bar;
    let shown = grow(&mut spare, &|column| {
        if is_bar(column) { 0 } else { column.natural.min(COMFORTABLE_TEXT) }
    });
    let gap = if spare >= shown { 2 } else { 1 };
    spare -= (gap - 1) * shown;
    grow(&mut spare, &|column| {
        if is_bar(column) { COMFORTABLE_BAR.min(column.most) } else { column.natural }
    });
    grow(&mut spare, &|column| if is_bar(column) { column.most } else { 0 });
    (widths, gap)
}
