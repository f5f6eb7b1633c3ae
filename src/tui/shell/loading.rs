//! The screen while a capture is read.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Widget};

use super::bars;
use crate::load::Progress;
use crate::tui::action::Action;
use crate::tui::theme::Theme;
use crate::tui::{pane, text};

pub fn draw(
    buffer: &mut Buffer,
    theme: &Theme,
    name: &str,
    progress: &Progress,
    tick: usize,
    can_cancel: bool,
) {
    let area = buffer.area;
    let card = area.centered(Constraint::Length(56), Constraint::Length(7));
    let inner = pane::frame(card, buffer, theme, "rgp-tui", true);
    let cells = usize::from(inner.width).saturating_sub(9);
    let fraction = progress.fraction().clamp(0.0, 1.0);
    let done = (fraction * cells as f64) as usize;
    let lines = vec![
        Line::styled(
            format!("  Opening {}", text::clip(name, cells.saturating_sub(3))),
            theme.strong,
        ),
        Line::default(),
        Line::from(vec![
            Span::styled(format!("  {}", "█".repeat(done)), theme.accent),
            Span::styled("░".repeat(cells - done), theme.dim),
            Span::raw(format!(" {:3.0}%", fraction * 100.0)),
        ]),
        Line::default(),
        Line::raw(format!("  {} {}", bars::spinner(tick), progress.phase())),
    ];
    Paragraph::new(lines).render(inner, buffer);
    let last_row = Rect { y: area.bottom().saturating_sub(1), height: area.height.min(1), ..area };
    let cancel = can_cancel.then_some((Action::Back, "cancel"));
    bars::keys(last_row, buffer, theme, cancel.as_slice(), &[(Action::Quit, "quit")]);
    theme.finish(buffer);
}
