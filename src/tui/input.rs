//! The terminal's events, reduced to keys, clicks and pasted text.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crossterm::event::{
    Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseButton, MouseEventKind,
};
use ratatui::layout::Position;

use super::action::{Action, Direction};
use super::keys::Key;
use super::view::Mouse;

const DOUBLE_CLICK: Duration = Duration::from_millis(400);
/// As long as the longest path.
const MAX_PASTED_CHARS: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    Key(Key),
    Mouse(Mouse),
    /// The second of two clicks on one cell.
    DoubleClick(Position),
    /// A character of pasted text, which only a prompt takes.
    Pasted(char),
}

impl Input {
    pub fn action(self) -> Option<Action> {
        match self {
            Self::Key(key) => key.action(),
            _ => None,
        }
    }

    /// Whether the keys after it may be text, or answers to a question.
    pub fn opens_prompt(self) -> bool {
        use Action::*;
        matches!(self.action(), Some(Search | Filter | Command | ExportWaves | ExportTable))
    }

    /// Whether keys that wait their turn hold a `q` with nothing before it that could make it
    /// mean something else, or that should still happen.
    pub fn asks_to_quit(typed: &VecDeque<Self>) -> bool {
        use Action::*;
        let is_decisive = |input: &&Self| {
            input.opens_prompt()
                || matches!(input.action(), Some(Quit | Copy | CopyMarkdown | Help))
        };
        typed.iter().find(is_decisive).and_then(|input| input.action()) == Some(Quit)
    }
}

#[derive(Default)]
pub struct Reader {
    last_click: Option<(Position, Instant)>,
}

impl Reader {
    pub fn read(&mut self, event: &Event) -> Vec<Input> {
        match *event {
            Event::Key(key) if key.kind == KeyEventKind::Release => vec![],
            // Nothing is bound to Alt, and Esc with a key close behind it arrives as that.
            Event::Key(KeyEvent {
                code: code @ (KeyCode::Char(_) | KeyCode::Enter | KeyCode::Tab),
                modifiers,
                ..
            }) if modifiers.contains(KeyModifiers::ALT) && cfg!(unix) => {
                let key = KeyEvent::new(code, modifiers - KeyModifiers::ALT);
                vec![Input::Key(Key::Plain(KeyCode::Esc)), Input::Key(key.into())]
            }
            Event::Key(key) => vec![Input::Key(key.into())],
            Event::Paste(ref text) => {
                let first_line = text.trim_start_matches(['\r', '\n']).split(['\r', '\n']).take(1);
                first_line.flat_map(str::chars).take(MAX_PASTED_CHARS).map(Input::Pasted).collect()
            }
            Event::Mouse(mouse) => {
                let at = Position::new(mouse.column, mouse.row);
                vec![match mouse.kind {
                    MouseEventKind::ScrollUp => {
                        Input::Mouse(Mouse::Scroll(at, Direction::Previous))
                    }
                    MouseEventKind::ScrollDown => Input::Mouse(Mouse::Scroll(at, Direction::Next)),
                    MouseEventKind::Down(MouseButton::Left) => self.click(at),
                    _ => return vec![],
                }]
            }
            _ => vec![],
        }
    }

    fn click(&mut self, at: Position) -> Input {
        let last = self.last_click.take();
        if last.is_some_and(|(place, time)| place == at && time.elapsed() < DOUBLE_CLICK) {
            return Input::DoubleClick(at);
        }
        self.last_click = Some((at, Instant::now()));
        Input::Mouse(Mouse::Click(at))
    }
}
