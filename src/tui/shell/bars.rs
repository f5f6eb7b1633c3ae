//! The tab bar, the key bar and the status line.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Clear, Widget};

use crate::tui::action::{Action, Tab};
use crate::tui::theme::Theme;
use crate::tui::{keys, text};

/// The cells of the screen that stand for an action when clicked.
pub type Buttons = Vec<(Rect, Action)>;

pub fn spinner(tick: usize) -> char {
    ['|', '/', '-', '\\'][tick % 4]
}

pub fn tabs(row: Rect, buffer: &mut Buffer, theme: &Theme, open: Tab) -> Buttons {
    let full: usize = Tab::ALL.iter().map(|tab| tab.name().len() + 4).sum();
    let is_roomy = full <= usize::from(row.width);
    let has_names = full - Tab::ALL.len() < usize::from(row.width);
    let mut rest = row;
    let button = |tab: Tab| {
        let named = tab == open || has_names;
        let name = if named { format!(" {}", tab.name()) } else { String::new() };
        let number = keys::label(Action::Show(tab));
        let line = match tab == open {
            true => Line::from(Span::styled(format!("[{number}{name}]"), theme.cursor.bold())),
            false => Line::from(vec![
                " ".into(),
                Span::styled(number, theme.accent),
                (name + if is_roomy || !has_names { " " } else { "" }).into(),
            ]),
        };
        (put(&mut rest, buffer, line), Action::Show(tab))
    };
    Tab::ALL.map(button).into()
}

/// As many of `hints` as fit before `always`.
pub fn keys(
    row: Rect,
    buffer: &mut Buffer,
    theme: &Theme,
    hints: &[(Action, &str)],
    always: &[(Action, &str)],
) -> Buttons {
    let line = |&(action, word): &(Action, &str)| {
        let key = Span::styled(format!(" {}", keys::label(action)), theme.accent.bold());
        (Line::from(vec![key, format!(" {word} ").into()]), action)
    };
    let always: Vec<_> = always.iter().map(line).collect();
    let mut used: usize = always.iter().map(|(line, _)| line.width()).sum();
    let fitting = hints.iter().map(line).take_while(|(line, _)| {
        used += line.width();
        used <= usize::from(row.width) + 1
    });
    let mut rest = row;
    fitting.chain(always).map(|(line, action)| (put(&mut rest, buffer, line), action)).collect()
}

/// Draws at the start of `rest`, and takes those cells from it.
fn put(rest: &mut Rect, buffer: &mut Buffer, line: Line) -> Rect {
    let taken = Rect { width: rest.width.min(line.width() as u16), ..*rest };
    line.render(taken, buffer);
    *rest = Rect { x: taken.right(), width: rest.width - taken.width, ..*rest };
    taken
}

pub fn status_lines(screen: Rect, message: &str) -> Vec<String> {
    let cells = usize::from(screen.width).saturating_sub(2);
    let lines = message.lines().flat_map(|line| text::wrap(line, cells));
    lines.take(usize::from(screen.height / 2)).collect()
}

/// On the screen's last row, and on those above it if it is long.
pub fn status(screen: Rect, buffer: &mut Buffer, message: &str, style: Style) {
    for (row, line) in screen.rows().rev().zip(status_lines(screen, message).iter().rev()) {
        Clear.render(row, buffer);
        buffer.set_string(row.x + 1, row.y, line, style);
    }
}
