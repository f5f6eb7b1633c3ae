//! The viewer without a terminal, for tests: keys in, the screen as text out.

use std::collections::VecDeque;
use std::sync::Arc;

use crossterm::event::KeyCode;
use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};

use super::action::Direction;
use super::input::Input;
use super::jobs::Jobs;
use super::keys::Key;
use super::shell::{Effect, Shell};
use super::theme::{Background, Depth, Theme};
use super::view::{Context, Mouse};
use super::{Options, text};
use crate::session::Session;

/// Jobs run on the spot, and a frame is drawn after every key.
pub struct Harness {
    shell: Shell,
    buffer: Buffer,
    /// All that the shell has asked of the terminal.
    pub effects: Vec<Effect>,
}

impl Harness {
    pub fn new(session: impl Into<Arc<Session>>, width: u16, height: u16) -> Self {
        Self::around(Shell::tabbed(Self::context(session.into()), false), width, height)
    }

    /// In true colour.
    pub fn context(session: Arc<Session>) -> Context {
        let theme = Theme::new(Depth::TrueColour, Background::Auto, false);
        Context::new(session, theme, Options::default(), Jobs::immediate())
    }

    pub fn around(shell: Shell, width: u16, height: u16) -> Self {
        let mut harness = Self { shell, buffer: Buffer::default(), effects: Vec::new() };
        harness.resize(width, height);
        harness
    }

    pub fn themed(mut self, depth: Depth, ascii: bool) -> Self {
        self.shell.cx.theme = Theme::new(depth, Background::Auto, ascii);
        self.send([]);
        self
    }

    pub fn cx(&self) -> &Context {
        &self.shell.cx
    }

    pub fn resize(&mut self, width: u16, height: u16) -> &mut Self {
        self.buffer.resize(Rect::new(0, 0, width, height));
        self.send([])
    }

    /// Characters stand for themselves, and `<Enter>`, `<Esc>`, `<Tab>` and so on for other keys.
    pub fn press(&mut self, mut keys: &str) -> &mut Self {
        use KeyCode::*;
        let named = [Enter, Esc, Tab, BackTab, Backspace, Up, Down, Left, Right, PageUp, PageDown];
        let named = named.map(|code| (format!("<{code:?}>"), code));
        while let Some(first) = keys.chars().next() {
            let found = named.iter().find(|(name, _)| keys.starts_with(name));
            let (code, bytes) =
                found.map_or((Char(first), first.len_utf8()), |(name, code)| (*code, name.len()));
            self.send([Input::Key(Key::Plain(code))]);
            keys = &keys[bytes..];
        }
        self
    }

    pub fn click(&mut self, column: u16, row: u16) -> &mut Self {
        self.send([Input::Mouse(Mouse::Click(Position::new(column, row)))])
    }

    pub fn scroll(&mut self, column: u16, row: u16, direction: Direction) -> &mut Self {
        self.send([Input::Mouse(Mouse::Scroll(Position::new(column, row), direction))])
    }

    pub fn send(&mut self, inputs: impl Into<VecDeque<Input>>) -> &mut Self {
        self.effects.extend(self.shell.advance(&mut inputs.into()));
        self.buffer.reset();
        self.shell.draw(&mut self.buffer, 0);
        self
    }

    pub fn buffer(&self) -> &Buffer {
        &self.buffer
    }

    pub fn screen(&self) -> String {
        let row = |row: Rect| {
            let (mut line, mut x) = (String::new(), 0);
            while x < row.width {
                let symbol = self.buffer[(x, row.y)].symbol();
                line += symbol;
                x += text::width(symbol).max(1) as u16;
            }
            line.trim_end().to_owned() + "\n"
        };
        self.buffer.area.rows().map(row).collect()
    }

    /// The first row that holds `text`.
    #[track_caller]
    pub fn row_with(&self, text: &str) -> String {
        let screen = self.screen();
        let Some(row) = screen.lines().find(|row| row.contains(text)) else {
            panic!("no row holds {text:?}:\n{screen}")
        };
        row.to_owned()
    }

    /// What `y` last copied.
    pub fn clipboard(&self) -> Option<&str> {
        self.effects.iter().rev().find_map(|effect| match effect {
            Effect::Copy(text) => Some(text.as_str()),
            _ => None,
        })
    }
}
