//! The Timing pane.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;

use super::action::Action;
use super::pane;
use super::view::{Context, View};

#[derive(Default)]
pub struct Timing {}

impl View for Timing {
    fn act(&mut self, _: Action, _: &mut Context) -> bool {
        false
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        pane::frame(area, buffer, &cx.theme, "", true);
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        Vec::new()
    }
}
