//! The frame around a pane, so that all views look alike.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Block, BorderType, Clear, Paragraph, Widget};

use super::action::Motion;
use super::query::Query;
use super::text;
use super::theme::Theme;

/// Clears `area`, draws a titled frame and returns the room inside. Only the focused pane's
/// title is bold.
pub fn frame(area: Rect, buffer: &mut Buffer, theme: &Theme, title: &str, focused: bool) -> Rect {
    let (border, heading) = match focused {
        true => (theme.accent, theme.accent.bold()),
        false => (theme.dim, Style::reset()),
    };
    let block = Block::bordered().border_type(BorderType::Rounded).border_style(border);
    let inner = block.inner(area);
    Clear.render(area, buffer);
    block.render(area, buffer);
    if !title.is_empty() && inner.width > 2 && area.height > 0 {
        let title = text::clip(title, usize::from(inner.width) - 2);
        buffer.set_string(inner.x, area.y, format!(" {title} "), heading);
    }
    inner
}

/// A titled line across a frame, on the screen's row `y`.
pub fn divider(area: Rect, y: u16, buffer: &mut Buffer, theme: &Theme, title: &str, focused: bool) {
    let cells = usize::from(area.width) - 2;
    let style = if focused { theme.accent } else { theme.dim };
    buffer.set_string(area.x, y, format!("├{}┤", "─".repeat(cells)), style);
    buffer.set_string(area.x + 1, y, format!(" {} ", text::clip(title, cells - 2)), Style::reset());
}

/// A few words at the right end of a frame's bottom edge.
pub fn footnote(area: Rect, buffer: &mut Buffer, theme: &Theme, note: &str) {
    if !note.is_empty() && area.width > 4 && area.height > 0 {
        let note = format!(" {} ", text::clip(note, usize::from(area.width) - 4));
        let x = area.right() - 1 - text::width(&note) as u16;
        buffer.set_string(x, area.bottom() - 1, note, theme.dim);
    }
}

/// Wrapped paragraphs in the middle of an empty pane, saying why it is empty.
pub fn notice(area: Rect, buffer: &mut Buffer, message: &str, style: Style) {
    let cells = usize::from(area.width).saturating_sub(2).min(72);
    let lines: Vec<_> = message.lines().flat_map(|line| text::wrap(line, cells)).collect();
    let widest = lines.iter().map(|line| text::width(line)).max().unwrap_or(0);
    let x = area.x + area.width.saturating_sub(widest as u16) / 2;
    let top = area.y + (usize::from(area.height).saturating_sub(lines.len()) / 3) as u16;
    for (y, line) in (top..area.bottom()).zip(lines) {
        buffer.set_stringn(x, y, line, usize::from(area.width), style);
    }
}

/// Marks the matches of a search in what is already drawn in `area`.
pub fn mark_matches(area: Rect, buffer: &mut Buffer, theme: &Theme, query: Option<&Query>) {
    let Some(query) = query else { return };
    for row in area.intersection(buffer.area).rows() {
        let (mut text, mut cells) = (String::new(), Vec::new());
        let mut x = row.x;
        while x < row.right() {
            let symbol = buffer[(x, row.y)].symbol();
            text.push_str(symbol);
            cells.resize(text.len(), x);
            x += text::width(symbol).max(1) as u16;
        }
        for byte in query.ranges(&text).into_iter().flatten() {
            buffer[(cells[byte], row.y)].set_style(theme.mark);
        }
    }
}

/// The first row to show, moved as little as keeps the cursor in sight with a margin.
pub fn scrolled(top: usize, cursor: usize, len: usize, page: usize) -> usize {
    let margin = (page / 6).min(3);
    let top = top.min(cursor.saturating_sub(margin));
    let top = top.max((cursor + margin + 1).saturating_sub(page.max(1)));
    top.min(len.saturating_sub(page))
}

/// A thumb on the right edge of a frame whose inside is `inner`, if there is more than a page.
pub fn scrollbar(inner: Rect, buffer: &mut Buffer, top: usize, len: usize) {
    let page = usize::from(inner.height);
    if len > page && page > 0 {
        let size = (page * page / len).max(1);
        let first = (top.min(len - page) * (page - size)).div_ceil(len - page);
        for y in first..first + size {
            if let Some(cell) = buffer.cell_mut((inner.right(), inner.y + y as u16)) {
                cell.set_char('▐');
            }
        }
    }
}

/// The position in a text that has no cursor.
#[derive(Clone, Copy, Default)]
pub struct Scroll {
    top: usize,
    page: usize,
    len: usize,
}

impl Scroll {
    pub fn apply(&mut self, motion: Motion) {
        self.top = motion.apply(self.top, self.len.saturating_sub(self.page) + 1, self.page);
    }

    /// Columns of text side by side in a frame's `inner`. Returns whether there is more below.
    pub fn draw<'a>(
        &mut self,
        inner: Rect,
        buffer: &mut Buffer,
        columns: impl IntoIterator<Item = (Vec<Line<'a>>, Rect)>,
    ) -> bool {
        let columns = Vec::from_iter(columns);
        self.len = columns.iter().map(|(lines, _)| lines.len()).max().unwrap_or(0);
        self.page = inner.height.into();
        self.top = self.top.min(self.len.saturating_sub(self.page));
        for (lines, area) in columns {
            Paragraph::new(lines).scroll((self.top as u16, 0)).render(area, buffer);
        }
        scrollbar(inner, buffer, self.top, self.len);
        self.top + self.page < self.len
    }
}
