//! The help: every key, every command, and what each figure means.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};

use super::glossary::GLOSSARY;
use crate::tui::theme::Theme;
use crate::tui::{keys, pane, text};

const TERM_CELLS: usize = 16;

#[rustfmt::skip]
const COMMANDS: &[(&str, &str)] = &[
    (":120", "go to line 120 of the listing"),
    (":0x1a40 :+0x40", "go to an address, or to an offset from the entry"),
    (":BB3", "go to a block"),
    (":waves p95..", "narrow the waves by lifetime: percentiles, cycles (2000..5000) or all"),
    (":wave 812", "choose one wave"),
    (":event 41", "narrow to one event; `:event all` undoes it"),
    (":pass Shadows", "narrow to the events under a label; `:pass all` undoes it"),
    (":shader 3fa9", "choose a shader by id, label or pipeline hash"),
    (":sort VGPRs", "sort a table by the column of that name"),
    (":e FILE", "open another capture at this place; `:e` reads this one again"),
    (":diff FILE", "compare this capture with an earlier one"),
    (":w FILE :q", "export the chosen waves; quit"),
];

#[derive(Default)]
pub struct Help {
    pub scroll: pane::Scroll,
}

impl Help {
    /// Keys beside figures where there is room, and else above them.
    pub fn draw(&mut self, area: Rect, buffer: &mut Buffer, theme: &Theme) {
        let inner = pane::frame(area, buffer, theme, "Help: keys, figures and commands", true);
        let count = if inner.width >= 130 { 2 } else { 1 };
        let areas = inner
            .layout_vec(&ratatui::layout::Layout::horizontal(vec![Constraint::Fill(1); count]));
        let cells = usize::from(inner.width) / count;
        let mut columns = vec![Vec::new(); count];
        for (title, bindings) in keys::GROUPS {
            let entries = bindings.iter().map(|binding| (binding.label, binding.help));
            section(&mut columns[0], title, entries, cells, theme);
        }
        for (title, entries) in GLOSSARY.iter().copied().chain([("Commands", COMMANDS)]) {
            section(&mut columns[count - 1], title, entries.iter().copied(), cells, theme);
        }
        if self.scroll.draw(inner, buffer, columns.into_iter().zip(areas)) {
            pane::footnote(
                area,
                buffer,
                theme,
                "more below: the figures are defined after the keys",
            );
        }
    }
}

fn section<'a>(
    lines: &mut Vec<Line<'a>>,
    title: &str,
    entries: impl Iterator<Item = (&'a str, &'a str)>,
    cells: usize,
    theme: &Theme,
) {
    if !lines.is_empty() {
        lines.push(Line::default());
    }
    lines.push(Line::styled(format!(" {title}"), theme.strong));
    for (mut term, meaning) in entries {
        for part in text::wrap(meaning, cells.saturating_sub(TERM_CELLS + 3)) {
            let term = format!("  {}", text::left(std::mem::take(&mut term), TERM_CELLS));
            lines.push(Line::from(vec![Span::styled(term, theme.accent), part.into()]));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_command_is_in_the_manual() {
        for (command, meaning) in COMMANDS {
            let row = format!("| `{command}` | {meaning} |");
            assert!(include_str!("../../../docs/keys.md").contains(&row), "{row}");
        }
    }
}
