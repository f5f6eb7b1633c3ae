//! Two captures compared: the pairs of shaders, and under Enter one pair's aligned listings.
//!
//! ```text
//! ╭ pairs ─────────╮      ╭ summary ───────╮
//! │                │      ╰────────────────╯
//! ╰────────────────╯ ───▶ ╭ listing ───────╮
//! ╭ summary ───────╮      ╰────────────────╯
//! ╰────────────────╯       the cursor's line in full, or the range's totals
//! ```

mod aligned;
pub(super) mod embedded;
mod lines;
mod listing;
mod pairs;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};
use rgp_decoder::ApiStage;

use super::Options;
use super::action::{Action, Direction, Motion};
use super::event_loop::EventLoop;
use super::naming::stage_filter;
use super::query::Query;
use super::shell::Shell;
use super::table::{Pane, Queried, Table};
use super::view::{Context, Mouse, Rows, View};
use crate::analysis::diff::{AFTER, BEFORE, Captures, Pair};
use crate::analysis::lines::{Metric, Statistic};
use crate::load::Request;
use crate::session::{self, Session};
use listing::Listing;

/// Shows the pairs that `compare` finds, until the user quits.
pub fn run(
    requests: [Request; 2],
    options: Options,
    shown: (Metric, Statistic),
    compare: impl FnOnce([&Session; 2]) -> Result<Vec<Pair>> + Send + 'static,
) -> Result<()> {
    let mut viewer = EventLoop::new(options)?;
    let [before, after] = requests;
    let Some(before) = super::open(&mut viewer, before)? else { return Ok(()) };
    let Some(after) = super::open(&mut viewer, after)? else { return Ok(()) };
    let (mut cx, name) = (viewer.context(Arc::clone(&after)), after.name.clone());
    (cx.selection.metric, cx.selection.statistic) = shown;
    let pair = move |_: &_| {
        Ok(Comparison { pairs: compare([&before, &after])?, sessions: [before, after] })
    };
    let Some(comparison) = viewer.load::<Result<_>>(&name, pair)? else { return Ok(()) };
    viewer.show(&mut shell(cx, comparison?)).map(drop)
}

fn shell(mut cx: Context, comparison: Comparison) -> Shell {
    let sessions = comparison.sessions.each_ref().map(|session| &**session);
    let mut warnings = session::comparison_warnings(sessions);
    for session in sessions {
        warnings.extend(
            session.warnings().iter().map(|warning| format!("{}: {warning}", session.name)),
        );
    }
    match &warnings[..] {
        [] => {
            if let Some((name, note)) = sessions.iter().find_map(|it| Some((&it.name, it.note()?)))
            {
                cx.say(format!("Note: {name}: {note}"));
            }
        }
        [only] => cx.complain(format!("Warning: {only}")),
        [first, rest @ ..] => {
            cx.complain(format!("Warning: {first} (the report lists {} more)", rest.len()));
        }
    }
    let title = format!("{} → {}", sessions[BEFORE].name, sessions[AFTER].name);
    let is_open = comparison.pairs.len() == 1;
    let comparison = Arc::new(comparison);
    let (pairs, listing) = Default::default();
    let view = Diff { comparison, pairs, stage: None, listing, is_open, is_wide: false };
    Shell::single(cx, title, Box::new(view))
}

struct Comparison {
    sessions: [Arc<Session>; 2],
    pairs: Vec<Pair>,
}

impl Comparison {
    fn captures(&self) -> Captures<'_> {
        self.sessions.each_ref().map(|session| (&*session.program, &*session.trace))
    }
}

struct Diff {
    comparison: Arc<Comparison>,
    /// Its rows are indices into the comparison's pairs.
    pairs: Table<usize>,
    /// The stage that `pairs` was made for.
    stage: Option<ApiStage>,
    listing: Listing,
    /// The listing is shown in place of the pairs.
    is_open: bool,
    /// The summary is hidden.
    is_wide: bool,
}

impl Diff {
    fn pair(&self) -> Option<&Pair> {
        self.pairs.selected().map(|&pair| &self.comparison.pairs[pair])
    }

    fn table(&mut self) -> &mut dyn Queried {
        if self.is_open { &mut self.listing.table } else { &mut self.pairs }
    }
}

impl View for Diff {
    fn update(&mut self, cx: &mut Context) {
        if self.pairs.sheet().is_none() || self.stage != cx.selection.stage {
            self.stage = cx.selection.stage;
            self.pairs.show(&Arc::new(pairs::sheet(&self.comparison, self.stage)), usize::eq);
        }
        self.pairs.update(cx);
        match self.pairs.selected() {
            Some(&pair) if self.is_open => self.listing.update(&self.comparison, pair, cx),
            Some(_) => {}
            None => self.is_open = false,
        }
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        if self.is_open && self.listing.act(action, cx) {
            return true;
        }
        match action {
            Action::Open | Action::Right => self.is_open = true,
            Action::Back | Action::Left if self.is_open => self.is_open = false,
            Action::Widen => self.is_wide = !self.is_wide,
            Action::Shader(Direction::Previous) => return self.pairs.act(Action::Move(Motion::Up)),
            Action::Shader(Direction::Next) => return self.pairs.act(Action::Move(Motion::Down)),
            // The pairs come with the largest change over all their waves first.
            Action::Hottest | Action::ByHeat(_) if !self.is_open => {
                let mut order = self.pairs.shown().to_vec();
                order.sort_unstable();
                visit(&mut self.pairs, &order, action);
            }
            Action::Metric | Action::Statistic | Action::SelectRange if !self.is_open => {
                cx.say("That is for lines: Enter shows them");
            }
            _ => return !self.is_open && self.pairs.act(action),
        }
        true
    }

    fn has_line_figures(&self) -> bool {
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        _ = if self.is_open { self.listing.table.mouse(mouse) } else { self.pairs.mouse(mouse) };
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let has_summary =
            !self.is_wide && area.height >= 2 * summary::HEIGHT && self.pair().is_some();
        let summary = Constraint::Length(if has_summary { summary::HEIGHT } else { 0 });
        let summary = if self.is_open {
            let [summary, rest] = area.layout(&Layout::vertical([summary, Constraint::Fill(1)]));
            self.listing.draw(rest, buffer, cx);
            summary
        } else {
            let [rest, summary] = area.layout(&Layout::vertical([Constraint::Fill(1), summary]));
            let stage = stage_filter(self.stage);
            let title = format!("Shaders: {stage} · mean cycles per wave");
            let pane = Pane { title: &title, focused: true, if_empty: "No shader to compare." };
            self.pairs.draw(rest, buffer, cx, pane);
            summary
        };
        if let Some(pair) = self.pair().filter(|_| has_summary) {
            summary::draw(&self.comparison, pair, summary, buffer, cx);
        }
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        if self.is_open {
            return self.listing.hints();
        }
        vec![
            (Action::Open, "lines"),
            (Action::ByHeat(Direction::Next), "next change"),
            (Action::Stage, "stage"),
            (Action::Sort, "sort"),
            (Action::Search, "find"),
            (Action::Copy, "copy"),
            (Action::ExportTable, "export"),
        ]
    }

    fn search(&mut self, query: &Query, direction: Direction, _: &mut Context) -> bool {
        self.table().search(query, direction)
    }

    fn filter(&mut self, query: Option<Query>, _: &mut Context) -> bool {
        self.table().filter(query)
    }

    fn command(&mut self, command: &str, cx: &mut Context) -> bool {
        self.table().command(command, cx)
    }

    fn rows(&self, cx: &Context) -> Option<Rows> {
        if self.is_open { self.listing.rows(cx) } else { self.pairs.rows("diff", cx) }
    }

    fn waves(&self, _: &Context) -> Vec<u32> {
        let after = self.pair().and_then(|pair| pair.versions[AFTER].as_ref());
        after.map(|version| version.waves.clone()).unwrap_or_default()
    }
}

/// A figure of each side, once if they are equal, and else as `48→56`.
fn both(figures: [Option<String>; 2]) -> Option<String> {
    match figures {
        [Some(before), Some(after)] if before != after => Some(format!("{before}→{after}")),
        [before, after] => after.or(before),
    }
}

/// `H` goes to the first of the rows in `order`, and Tab to the neighbours of the cursor's.
/// Returns the place in `order`.
fn visit<R: Send + Sync + 'static>(
    table: &mut Table<R>,
    order: &[usize],
    action: Action,
) -> Option<usize> {
    let here = order.iter().position(|&row| Some(row) == table.index());
    let place = match action {
        Action::ByHeat(direction) => direction.wrap(here, order.len()),
        _ => Direction::Next.wrap(None, order.len()),
    };
    place.inspect(|&place| table.select(order[place]))
}
