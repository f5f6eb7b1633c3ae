//! A pane of named values about the cursor's row, which flow like text.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::tui::action::Action;
use crate::tui::theme::Theme;
use crate::tui::{pane, text};

const GAP: &str = "   ";

#[derive(Default)]
pub struct Facts {
    pub title: String,
    facts: Vec<Fact>,
    breaks: bool,
}

struct Fact {
    name: String,
    value: Option<String>,
    starts_line: bool,
}

impl Facts {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }

    /// Follows the last fact if it fits beside it. `None` shows as unknown.
    pub fn add(&mut self, name: &str, value: impl Into<Option<String>>) -> &mut Self {
        let starts_line = std::mem::take(&mut self.breaks);
        self.facts.push(Fact { name: name.into(), value: value.into(), starts_line });
        self
    }

    /// The same, at the start of a line.
    pub fn line(&mut self, name: &str, value: impl Into<Option<String>>) -> &mut Self {
        self.break_line().add(name, value)
    }

    pub fn break_line(&mut self) -> &mut Self {
        self.breaks = true;
        self
    }

    pub fn sentence(&mut self, sentence: impl Into<String>) -> &mut Self {
        self.line("", sentence.into())
    }

    fn lines(&self, cells: usize, theme: &Theme) -> Vec<Line<'static>> {
        let mut lines: Vec<Line> = Vec::new();
        for fact in &self.facts {
            let name = if fact.name.is_empty() { String::new() } else { format!("{} ", fact.name) };
            let indent = text::width(&name);
            let (value, style) = match &fact.value {
                Some(value) => (value.as_str(), Default::default()),
                None => ("unknown", theme.dim.italic()),
            };
            let needed = GAP.len() + indent + text::width(value);
            let mut head = Span::styled(name, theme.dim);
            match lines
                .last_mut()
                .filter(|line| !fact.starts_line && line.width() + needed <= cells)
            {
                Some(line) => {
                    line.extend([GAP.into(), head, Span::styled(value.to_owned(), style)])
                }
                None => {
                    for part in text::wrap(value, cells.saturating_sub(indent)) {
                        let head = std::mem::replace(&mut head, " ".repeat(indent).into());
                        lines.push(Line::from(vec![head, Span::styled(part, style)]));
                    }
                }
            }
        }
        lines
    }

    /// The height of a frame of this width that shows every fact.
    pub fn height(&self, width: u16, theme: &Theme) -> u16 {
        self.lines(usize::from(width).saturating_sub(4), theme).len().min(1000) as u16 + 2
    }

    pub fn draw(&self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let inner = pane::frame(area, buffer, theme, &self.title, false);
        let cells = inner.width.saturating_sub(2);
        let lines = self.lines(cells.into(), theme);
        for (y, line) in (inner.top()..inner.bottom()).zip(&lines) {
            buffer.set_line(inner.x + 1, y, line, cells);
        }
        if lines.len() > inner.height.into() {
            pane::footnote(area, buffer, theme, "i shows all");
        }
    }

    /// Draws it at the foot of `area`, and returns the room above. It is `least` high, so that the
    /// screen keeps still under a moving cursor, and grows if it must.
    pub fn draw_below(
        &self,
        area: Rect,
        buffer: &mut Buffer,
        theme: &Theme,
        least: u16,
        room: Room,
    ) -> Rect {
        let most = match room {
            Room::None => return area,
            Room::Shared => area.height / 2,
            Room::All => area.height,
        };
        let height = if room == Room::All {
            most
        } else {
            self.height(area.width, theme).max(least).min(most)
        };
        self.draw(Rect { y: area.bottom() - height, height, ..area }, buffer, theme);
        Rect { height: area.height - height, ..area }
    }
}

/// How much of a view the facts get: `w` takes it away, and `i` gives them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Room {
    None,
    #[default]
    Shared,
    All,
}

impl Room {
    /// Returns false if the action is about something else.
    pub fn act(&mut self, action: Action) -> bool {
        *self = match (action, *self) {
            (Action::Widen, Self::None) | (Action::Details | Action::Back, Self::All) => {
                Self::Shared
            }
            (Action::Widen, _) => Self::None,
            (Action::Details, _) => Self::All,
            _ => return false,
        };
        true
    }
}
