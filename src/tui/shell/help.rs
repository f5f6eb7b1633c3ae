//! The help: every key, every command, and what each figure means.

use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Rect};
use ratatui::text::{Line, Span};

use crate::tui::theme::Theme;
use crate::tui::{keys, pane, text};

const TERM_CELLS: usize = 16;

#[rustfmt::skip]
const FIGURES: &[(&str, &str)] = &[
    ("frame", "frame time: each cycle of the frame counted once, shared among the waves in flight and then among their lines. It says where the time went, not what a change saves"),
    ("hits", "how often the chosen waves ran the line"),
    ("cost", "the line's share of the chosen waves' summed latency"),
    ("latency", "cycles from this instruction's first attempt to issue until the wave's next. A load looks cheap, and the wait after it carries the delay"),
    ("stall", "cycles from that first attempt until it issued"),
    ("idle", "cycles just before it that no instruction accounts for"),
    ("uncovered", "latency during which no other wave of the SIMD did vector or scalar work"),
    ("blamed", "cycles of waiting, shared equally among the loads, stores and exports that the wait released"),
    ("distance", "mean cycles from a cause's issue to the line that waited for it or read its result"),
    ("~", "uncertain: a cause that need not be the one that held the wave, or a wave's likeliest event"),
    ("•", "a line that the cursor's line waited for, or that waited for it"),
    ("bar", "the line's total of the metric. Latency is divided by what the SIMD's other waves did: █ nothing, ▓ vector work, ░ scalar work, ▒ both"),
    ("taken", "the share of a branch's hits that jumped"),
    ("trips", "runs of a loop's first block each time that a wave entered the loop"),
    ("per hit", "the mean of one execution. Minimum, median, p95 and maximum are also over executions"),
    ("per wave", "the total divided by all chosen waves, even those that skipped the line"),
    ("range", "its minimum, median and p95 are over passes through it, never sums of lines"),
    ("lanes", "mean active lanes, where the trace counts them (gfx12)"),
    ("live", "VGPRs and SGPRs that hold a value that is still to be read"),
    ("occupancy", "waves per SIMD that the shader's registers and LDS leave room for"),
    ("waves", "traced, of launched. At most one SIMD per engine is traced and waves overlap, so summed cycles are not frame time"),
    ("lifetime", "cycles from a wave's start to its end. A wave marked ! is incomplete, and enters no statistics"),
    ("wait", "the share of a wave's latency at waits and barriers"),
    ("exact", "no other code fits the wave's tokens"),
    ("inferred", "a rule that hardware has not confirmed chose between candidates"),
    ("ambiguous", "several candidates fit, and nothing chose"),
    ("?", "unknown, which is never shown as 0"),
];

#[rustfmt::skip]
const COMMANDS: &[(&str, &str)] = &[
    (":120", "go to line 120 of the listing"),
    (":0x1a40 :+0x40", "go to an address, or to an offset from the entry"),
    (":BB3", "go to a block"),
    (":waves p95..", "narrow the waves by lifetime: percentiles, cycles (2000..5000) or all"),
    (":wave 812", "choose one wave"),
    (":event 41", "narrow to one event; `:event all` undoes it"),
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
        for (title, entries) in
            [("Figures, in shader clock cycles", FIGURES), ("Commands", COMMANDS)]
        {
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
    use crate::analysis::lines::Metric;

    #[test]
    fn every_metric_is_defined_and_every_command_is_in_the_manual() {
        for metric in Metric::ALL {
            assert!(FIGURES.iter().any(|(name, _)| *name == metric.name()), "{metric:?}");
        }
        for (command, meaning) in COMMANDS {
            let row = format!("| `{command}` | {meaning} |");
            assert!(include_str!("../../../docs/keys.md").contains(&row), "{row}");
        }
    }
}
