//! The row that `m` and `t` show in place of the key bar: all the choices, with the current one marked.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::analysis::lines::{Metric, Statistic};
use crate::tui::action::Direction;
use crate::tui::selection::Selection;
use crate::tui::text;
use crate::tui::theme::Theme;

/// In the order in which `m` visits them.
const METRICS: [Metric; Metric::ALL.len()] = [
    Metric::Frame,
    Metric::Latency,
    Metric::Stall,
    Metric::Idle,
    Metric::Uncovered,
    Metric::Blamed,
];
const HINT: &str = " ← → choose";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chooser {
    Metric,
    Statistic,
}

impl Chooser {
    pub fn step(self, selection: &mut Selection, direction: Direction) {
        let Selection { metric, statistic, .. } = selection;
        match self {
            Self::Metric => {
                *metric = direction.neighbour(&METRICS, Some(*metric)).unwrap_or(*metric)
            }
            Self::Statistic => {
                *statistic =
                    direction.neighbour(&Statistic::ALL, Some(*statistic)).unwrap_or(*statistic);
            }
        }
    }

    /// `busy` takes the place of the hint while the choice is being worked out.
    pub fn draw(
        self,
        row: Rect,
        buffer: &mut Buffer,
        selection: &Selection,
        theme: &Theme,
        busy: Option<String>,
    ) {
        let (names, current) = match self {
            Self::Metric => (METRICS.map(Metric::name).to_vec(), selection.metric.name()),
            Self::Statistic => {
                (Statistic::ALL.map(Statistic::name).to_vec(), selection.statistic.name())
            }
        };
        let span = |&name: &&str| match name == current {
            true => Span::styled(format!("[{name}]"), theme.cursor.bold()),
            false => Span::raw(format!(" {name} ")),
        };
        // On a narrow screen the first choices give way, so that the current one shows.
        let here = names.iter().position(|&name| name == current).unwrap_or(0);
        let cells =
            |from: usize| names[from..=here].iter().map(|it| text::width(it) + 2).sum::<usize>();
        let first = (0..here).find(|&from| cells(from) <= row.width.into()).unwrap_or(here);
        let mut line: Line = names[first..].iter().map(span).collect();
        line.push_span(
            busy.map_or(Span::styled(HINT, theme.dim), |it| Span::styled(it, theme.accent)),
        );
        buffer.set_line(row.x, row.y, &line, row.width);
    }
}
