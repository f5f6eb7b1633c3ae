//! Two captures compared: elapsed times and the pairs of shaders, and under Enter one pair's
//! aligned listings. Enter there leads into either capture's own views.
//!
//! ```text
//! ╭ elapsed ───────╮      ╭ summary ───────╮
//! ╰────────────────╯      ╰────────────────╯
//! ╭ pairs ─────────╮      ╭ listing ───────╮
//! ╰────────────────╯ ───▶ │                │
//! ╭ summary ───────╮      ╰────────────────╯
//! ╰────────────────╯       the cursor's line in full, or the range's totals
//! ```

mod aligned;
mod elapsed;
pub(super) mod inside;
mod lines;
mod listing;
mod overview;
mod pairs;
mod summary;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use anyhow::Result;
use ratatui::buffer::Buffer;
use ratatui::layout::{Constraint, Layout, Rect};

use super::Options;
use super::action::{Action, Direction, Motion};
use super::event_loop::EventLoop;
use super::query::Query;
use super::shell::{Exit, Shell};
use super::table::{Queried, Table};
use super::view::{Compared, Context, Mouse, Rows, View};
use crate::analysis::diff::{AFTER, BEFORE, Pair};
use crate::analysis::lines::{Metric, Statistic};
use crate::load::Request;
use crate::session::{self, Session};
use elapsed::Item;
use inside::Question;
use listing::Listing;
use overview::Overview;

type Comparison = session::Comparison<Arc<Session>>;

/// What a comparison starts on. These add up over lines.
pub(super) const FIRST_FIGURES: (Metric, Statistic) = (Metric::Latency, Statistic::PerWave);

/// Shows what `compare` makes of the two captures, until the user quits.
pub fn run(
    requests: [Request; 2],
    options: Options,
    shown: (Metric, Statistic),
    compare: impl FnOnce([Arc<Session>; 2]) -> Result<Comparison> + Send + 'static,
) -> Result<()> {
    let mut viewer = EventLoop::new(options)?;
    let [before, after] = requests;
    let Some(before) = super::open(&mut viewer, before)? else { return Ok(()) };
    let Some(after) = super::open(&mut viewer, after)? else { return Ok(()) };
    let (mut cx, name) = (viewer.context(Arc::clone(&after)), after.name.clone());
    (cx.selection.metric, cx.selection.statistic) = shown;
    let whole = [before, after];
    let both = whole.clone();
    let pair = move |_: &_| compare(both);
    let Some(comparison) = viewer.load::<Result<_>>(&name, pair)? else { return Ok(()) };
    let mut shell = shell(cx, comparison?);
    while let Exit::Compared(side) = viewer.show(&mut shell)? {
        let mut views = inside::shell(&viewer, &whole, side, &shell.cx);
        if viewer.show(&mut views)? != Exit::Back {
            break;
        }
    }
    Ok(())
}

pub(super) fn shell(mut cx: Context, comparison: Comparison) -> Shell {
    let sessions = comparison.sessions();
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
    let pass = sessions[AFTER].pass().map(|pass| format!(" · {}", pass.name)).unwrap_or_default();
    let title = format!("{} → {}{pass}", sessions[BEFORE].name, sessions[AFTER].name);
    let is_open = comparison.pairs.len() == 1;
    let comparison = Arc::new(comparison);
    let (overview, listing) = (Overview::new(Arc::clone(&comparison)), Listing::default());
    let view = Diff { comparison, overview, listing, is_open, is_wide: false, question: None };
    Shell::single(cx, title, Box::new(view))
}

struct Diff {
    comparison: Arc<Comparison>,
    overview: Overview,
    listing: Listing,
    /// The listing is shown in place of the overview.
    is_open: bool,
    /// Only the pane that has the keys is shown.
    is_wide: bool,
    question: Option<Question>,
}

impl Diff {
    fn pair(&self) -> Option<&Pair> {
        self.overview.pair().map(|pair| &self.comparison.pairs[pair])
    }

    fn table(&mut self) -> &mut dyn Queried {
        if self.is_open { &mut self.listing.table } else { self.overview.table() }
    }
}

impl View for Diff {
    fn update(&mut self, cx: &mut Context) {
        self.overview.update(cx);
        match self.overview.pair() {
            Some(pair) if self.is_open => self.listing.update(&self.comparison, pair, cx),
            Some(_) => {}
            None => self.is_open = false,
        }
    }

    fn act(&mut self, action: Action, cx: &mut Context) -> bool {
        if let Some(question) = self.question.take() {
            self.question = question.act(action, cx);
            return action != Action::Quit;
        }
        if self.is_open && self.listing.act(action, cx) {
            return true;
        }
        let item = self.overview.item().filter(|item| !matches!(item, Item::Unchanged(_)));
        match action {
            Action::Open if self.is_open => {
                let places = self.listing.places().map(|place| place.map(Some));
                self.question = Question::ask(&self.comparison, places, cx);
            }
            Action::Open if let Some(item) = item => {
                let places = inside::places_of(&self.comparison, item);
                self.question = Question::ask(&self.comparison, places, cx);
            }
            Action::Open | Action::Right if self.pair().is_some() => self.is_open = true,
            Action::Back | Action::Left if self.is_open => self.is_open = false,
            Action::Widen => self.is_wide = !self.is_wide,
            Action::Shader(direction) => self.overview.step(direction),
            Action::Metric | Action::Statistic | Action::SelectRange if !self.is_open => {
                cx.say("That is for lines: Enter on a shader shows them");
            }
            _ => return !self.is_open && self.overview.act(action),
        }
        true
    }

    fn has_line_figures(&self) -> bool {
        true
    }

    fn mouse(&mut self, mouse: Mouse, _: &mut Context) {
        self.question = None;
        if self.is_open { _ = self.listing.table.mouse(mouse) } else { self.overview.mouse(mouse) }
    }

    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context) {
        let has_summary =
            !self.is_wide && area.height >= 2 * summary::HEIGHT + 2 && self.pair().is_some();
        let summary = Constraint::Length(if has_summary { summary::HEIGHT } else { 0 });
        let summary = if self.is_open {
            let [summary, rest] = area.layout(&Layout::vertical([summary, Constraint::Fill(1)]));
            self.listing.draw(rest, buffer, cx);
            summary
        } else {
            let [rest, summary] = area.layout(&Layout::vertical([Constraint::Fill(1), summary]));
            self.overview.draw(rest, self.is_wide, buffer, cx);
            summary
        };
        if let Some(pair) = self.pair().filter(|_| has_summary) {
            summary::draw(&self.comparison, pair, summary, buffer, cx);
        }
        if let Some(question) = &self.question {
            question.draw(&self.comparison, area, buffer, cx);
        }
    }

    fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
        if self.question.is_some() {
            let other = (Action::Move(Motion::Down), "other capture");
            return vec![(Action::Open, "open"), other, (Action::Back, "cancel")];
        }
        if self.is_open { self.listing.hints() } else { self.overview.hints() }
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
        if self.is_open { self.listing.rows(cx) } else { self.overview.rows(cx) }
    }

    fn compared(&self) -> Option<Compared> {
        Some((Arc::clone(&self.comparison), self.overview.pair()))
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
