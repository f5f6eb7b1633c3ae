//! One line of text to edit, in place of the key bar.

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::Line;
use ratatui::widgets::{Paragraph, Widget};
use tui_input::{Input, InputRequest};

use crate::tui::keys::Key::{self, Ctrl, Plain};
use crate::tui::text;
use crate::tui::theme::Theme;

pub struct Prompt {
    label: &'static str,
    /// Shown while nothing is typed.
    hint: &'static str,
    input: Input,
    /// The text is only an offer, which typing replaces.
    offered: bool,
}

pub enum Reply {
    Editing,
    Cancelled,
    Entered(String),
}

impl Prompt {
    pub fn new(label: &'static str, hint: &'static str, offer: String) -> Self {
        Self { label, hint, offered: !offer.is_empty(), input: Input::new(offer) }
    }

    pub fn press(&mut self, key: Key) -> Reply {
        let request = match key {
            Plain(KeyCode::Enter) => return Reply::Entered(self.input.value().to_owned()),
            Plain(KeyCode::Esc) | Ctrl('g') => return Reply::Cancelled,
            Plain(KeyCode::Char(c)) if !c.is_control() => {
                if self.offered {
                    self.input.reset();
                }
                InputRequest::InsertChar(c)
            }
            Plain(KeyCode::Backspace) => InputRequest::DeletePrevChar,
            Plain(KeyCode::Delete) | Ctrl('d') => InputRequest::DeleteNextChar,
            Plain(KeyCode::Left) | Ctrl('b') => InputRequest::GoToPrevChar,
            Plain(KeyCode::Right) | Ctrl('f') => InputRequest::GoToNextChar,
            Plain(KeyCode::Home) | Ctrl('a') => InputRequest::GoToStart,
            Plain(KeyCode::End) | Ctrl('e') => InputRequest::GoToEnd,
            Ctrl('u') => InputRequest::DeleteLine,
            Ctrl('k') => InputRequest::DeleteTillEnd,
            Ctrl('w') => InputRequest::DeletePrevWord,
            _ => return Reply::Editing,
        };
        self.offered = false;
        self.input.handle(request);
        Reply::Editing
    }

    pub fn draw(&self, row: Rect, buffer: &mut Buffer, theme: &Theme) {
        let (x, _) =
            buffer.set_stringn(row.x, row.y, self.label, row.width.into(), theme.accent.bold());
        let field = Rect { x, width: row.right() - x, ..row };
        let scroll = self.input.visual_scroll(usize::from(field.width).saturating_sub(2));
        let style = if self.offered { Style::new().underlined() } else { Style::new() };
        let line = match self.input.value() {
            "" => {
                Line::styled(text::clip(&format!("  {}", self.hint), field.width.into()), theme.dim)
            }
            value => Line::styled(value, style),
        };
        Paragraph::new(line).scroll((0, scroll as u16)).render(field, buffer);
        let caret = self.input.visual_cursor().saturating_sub(scroll) as u16;
        if let Some(cell) = buffer.cell_mut((x.saturating_add(caret), row.y)) {
            cell.set_style(Style::reset().reversed());
        }
    }
}
