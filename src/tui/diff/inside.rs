//! The way from a comparison into either capture's own views.

use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::style::Style;

use super::Comparison;
use super::elapsed::Item;
use crate::analysis::diff::{AFTER, BEFORE};
use crate::analysis::frame::passes::Pass;
use crate::session::Session;
use crate::tui::action::Action;
use crate::tui::event_loop::EventLoop;
use crate::tui::shell::Shell;
use crate::tui::view::{Context, Jump, Side};
use crate::tui::{pane, text};

/// The views of one of the `whole` captures, from which Esc leads back. They take over the
/// figures that the comparison shows in `from`, if they open on a line.
pub fn shell(events: &EventLoop, whole: &[Arc<Session>; 2], side: Side, from: &Context) -> Shell {
    let mut cx = events.context(Arc::clone(&whole[side.index]));
    if let Some(pass) = side.pass {
        cx.selection.choose_pass(&whole[side.index], pass);
    }
    if matches!(side.place.as_deref(), Some(Jump::Line { .. })) {
        (cx.selection.metric, cx.selection.statistic) =
            (from.selection.metric, from.selection.statistic);
    }
    Shell::tabbed(cx, true).starting_at(side.place.map(|place| *place))
}

/// Asks which capture to open, if both have the place.
pub struct Question {
    sides: [Side; 2],
    chosen: usize,
}

impl Question {
    /// Goes there at once if only one side has a place. `None` is a side that lacks it, and
    /// `Some(None)` the place where a capture opens by itself.
    pub fn ask(
        comparison: &Comparison,
        mut places: [Option<Option<Jump>>; 2],
        cx: &mut Context,
    ) -> Option<Self> {
        let sides = [BEFORE, AFTER].map(|index| {
            let (place, pass) = (places[index].take()?, comparison.sessions[index].pass().cloned());
            Some(Side { index, pass, place: place.map(Box::new) })
        });
        match sides {
            [Some(before), Some(after)] => {
                return Some(Self { sides: [before, after], chosen: AFTER });
            }
            [Some(only), None] | [None, Some(only)] => cx.jump(Jump::Compared(only)),
            [None, None] => {}
        }
        None
    }

    /// Returns itself while it is still open.
    pub fn act(self, action: Action, cx: &mut Context) -> Option<Self> {
        match action {
            Action::Move(_) | Action::Left | Action::Right | Action::ByHeat(_) => {
                return Some(Self { chosen: 1 - self.chosen, ..self });
            }
            Action::Open => cx.jump(Jump::Compared(self.sides[self.chosen].clone())),
            _ => {}
        }
        None
    }

    pub fn draw(&self, comparison: &Comparison, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let lines = [(BEFORE, "before"), (AFTER, "after ")].map(|(side, word)| {
            let mark = if side == self.chosen { '▶' } else { ' ' };
            format!("{mark}{word}  {}", comparison.sessions[side].name)
        });
        let width =
            lines.iter().map(|line| text::width(line)).max().unwrap_or(0).clamp(28, 70) as u16;
        let area = area.centered(Constraint::Length(width + 3), Constraint::Length(4));
        let inner = pane::frame(area, buffer, &cx.theme, "Open this place in", true);
        for (side, row) in inner.rows().enumerate() {
            buffer.set_string(
                row.x,
                row.y,
                text::clip(&lines[side], row.width.into()),
                Style::new(),
            );
            if side == self.chosen {
                buffer.set_style(row, cx.theme.cursor);
            }
        }
    }
}

/// Where each capture shows a row of elapsed time.
pub fn places_of(comparison: &Comparison, item: Item) -> [Option<Option<Jump>>; 2] {
    [BEFORE, AFTER].map(|side| {
        let elapsed = item.elapsed(comparison)?;
        let events = &elapsed.sides[side].as_ref()?.events;
        Some(match item {
            Item::Event(_) => Some(Jump::InEvents(events[0])),
            Item::Pass(_) => {
                let own = comparison.sessions[side].passes().of_event(events[0]);
                let name = elapsed.label.clone().unwrap_or_default();
                let labelled = || Pass { name, is_label: true, events: events.clone() };
                Some(Jump::Pass(
                    own.filter(|it| it.events == *events).cloned().unwrap_or_else(labelled),
                ))
            }
            Item::Frame | Item::Unchanged(_) => None,
        })
    })
}
