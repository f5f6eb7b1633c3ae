//! What the shell asks of a view, and what a view may ask of the shell.

use std::any::Any;
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ratatui::buffer::Buffer;
use ratatui::layout::{Position, Rect};
use rgp_decoder::code::Line;

use super::Options;
use super::action::{Action, Direction};
use super::jobs::Jobs;
use super::query::Query;
use super::selection::{Selection, Unit};
use super::text;
use super::theme::Theme;
use crate::analysis::frame::passes::Pass;
use crate::analysis::waves::shaders::ShaderKey;
use crate::report::markdown::Excerpt;
use crate::report::table::LazyTable;
use crate::session::{Comparison, Session, Start};

/// One screen between the tab bar and the key bar.
pub trait View {
    /// Catches up with the selection and asks for background work. The shell calls it before
    /// every other method, so it must be cheap when nothing changed.
    fn update(&mut self, _cx: &mut Context) {}

    /// Returns false if the action means nothing here.
    fn act(&mut self, action: Action, cx: &mut Context) -> bool;

    /// Whether an action needs no result of a running job. Others wait, so that keys typed
    /// ahead do what they would have done later. Quitting never waits, and Esc cancels the job.
    fn acts_while_busy(&self, action: Action) -> bool {
        matches!(action, Action::Show(_) | Action::Help | Action::Unit)
    }

    /// Whether it follows the selection's stage, metric and statistic, so that their keys apply.
    fn has_line_figures(&self) -> bool {
        false
    }

    /// Whether [`Context::session`] is that of the chosen pass while this view is open. The keys of
    /// its jobs must then hold [`Selection::pass_id`].
    fn follows_pass(&self) -> bool {
        false
    }

    fn mouse(&mut self, _mouse: Mouse, _cx: &mut Context) {}

    /// `area` is at least 40 by 8. Draw in Unicode: the shell applies `--ascii`.
    fn draw(&mut self, area: Rect, buffer: &mut Buffer, cx: &Context);

    /// For the key bar, most useful first. The shell adds help and quit, and drops what does not fit.
    fn hints(&self, cx: &Context) -> Vec<(Action, &'static str)>;

    /// Moves the cursor to the next row that matches. Returns false if none does.
    fn search(&mut self, _query: &Query, _direction: Direction, _cx: &mut Context) -> bool {
        false
    }

    /// Shows only the rows that match, or all of them. Returns false if the view has no rows.
    fn filter(&mut self, _query: Option<Query>, _cx: &mut Context) -> bool {
        false
    }

    /// A `:` command that the shell does not know. Returns false if the view does not either.
    fn command(&mut self, _command: &str, _cx: &mut Context) -> bool {
        false
    }

    /// What `E` exports and `y` copies.
    fn rows(&self, _cx: &Context) -> Option<Rows> {
        None
    }

    /// For `Y`, if it shows a comparison.
    fn compared(&self) -> Option<Compared> {
        None
    }

    /// The waves whose timeline `e` exports, in order of number.
    fn waves(&self, cx: &Context) -> Vec<u32> {
        cx.selection.waves(&cx.session)
    }

    /// A [`Jump`] has set the selection and leads here.
    fn arrive(&mut self, _cx: &mut Context) {}

    /// Whatever brings the view back to exactly here. The shell saves the selection itself.
    fn place(&self) -> Place {
        Box::new(())
    }

    /// Takes what [`Self::place`] gave. The selection is already restored.
    fn restore(&mut self, _place: Place, _cx: &mut Context) {}
}

pub type Place = Box<dyn Any>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mouse {
    /// A double click arrives as a click and then [`Action::Open`].
    Click(Position),
    Scroll(Position, Direction),
}

/// What becomes of the rows that a fold hides.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Folds {
    /// An export has them.
    Opened,
    /// A copy has only what is shown.
    AsShown,
}

/// A table that is built in the background.
pub struct Rows {
    /// Goes into the file name that is offered: `events` gives `CAPTURE-events.csv`.
    pub name: String,
    pub build: Box<dyn FnOnce(Folds) -> LazyTable + Send>,
    pub at_cursor: Option<AtCursor>,
}

impl Rows {
    pub fn new<T: Into<LazyTable>>(
        name: impl Into<String>,
        build: impl FnOnce(Folds) -> T + Send + 'static,
    ) -> Self {
        Self { name: name.into(), build: Box::new(|folds| build(folds).into()), at_cursor: None }
    }
}

/// What `Y` quotes of some [`Rows`].
pub enum AtCursor {
    /// The place that a table's row names, and the rows around it.
    Row {
        start: Start,
        excerpt: Excerpt,
    },
    Line(ListingCursor),
}

pub struct ListingCursor {
    pub line: Line,
    /// The selected lines of the same function.
    pub range: Option<Range<usize>>,
    pub with_registers: bool,
    pub shows_one_trip: bool,
}

/// A comparison, and the place among its pairs of the one at the cursor.
pub type Compared = (Arc<Comparison<Arc<Session>>>, Option<usize>);

/// A place in another view, from which Esc comes back.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Jump {
    /// Timing, on the hottest line of all its waves.
    Shader(ShaderKey),
    /// Timing, on the costliest shader of this event and narrowed to it.
    Event(u32),
    /// Timing, on this line. `shader` is that of the waves, and the line may be in a callee.
    /// With `wave`, the figures are that wave's.
    Line { shader: ShaderKey, line: Line, wave: Option<u32> },
    /// Timing, on the costliest shader of this pass and narrowed to it.
    Pass(Pass),
    /// The Events view, on this event.
    InEvents(u32),
    /// The Wave view, on this wave.
    Wave(u32),
    /// Another capture. Esc does not come back from it, but returns to a folder's list.
    Capture(PathBuf),
    /// From a comparison into the views of one of its captures.
    Compared(Side),
}

/// One capture of a comparison, and where to open it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Side {
    /// `BEFORE` or `AFTER`.
    pub index: usize,
    pub pass: Option<Pass>,
    pub place: Option<Box<Jump>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Problem,
}

/// What all views share.
pub struct Context {
    /// In a comparison it is AFTER. While a folder is listed it is empty.
    pub session: Arc<Session>,
    /// The same, but never narrowed to a pass.
    pub whole: Arc<Session>,
    pub selection: Selection,
    pub theme: Theme,
    pub options: Options,
    pub jobs: Jobs,
    /// The last search, whose matches views mark.
    pub query: Option<Query>,
    pub(super) warnings: usize,
    pub(super) message: Option<(Tone, String)>,
    pub(super) jump: Option<Jump>,
    pub(super) departure: Option<(Selection, Place)>,
}

impl Context {
    pub fn new(session: Arc<Session>, theme: Theme, options: Options, jobs: Jobs) -> Self {
        let selection = Selection::first(&session);
        let (query, message, jump, departure) = (None, None, None, None);
        Self {
            whole: Arc::clone(&session),
            session,
            selection,
            theme,
            options,
            jobs,
            query,
            warnings: 0,
            message,
            jump,
            departure,
        }
    }

    /// An instruction's text in colour.
    pub fn highlight(&self, instruction: &str) -> ratatui::text::Line<'static> {
        super::highlight::instruction(instruction, &self.theme)
    }

    /// Shows a line in place of the key bar until the next key.
    pub fn say(&mut self, message: impl Into<String>) {
        self.message = Some((Tone::Plain, message.into()));
    }

    /// The same, for something that could not be done.
    pub fn complain(&mut self, message: impl Into<String>) {
        self.message = Some((Tone::Problem, message.into()));
    }

    /// Narrows the shader's waves to its next event, or says that it has none and returns false.
    pub fn step_event(&mut self, direction: Direction) -> bool {
        let has_events = self.selection.step_event(&self.session, direction);
        if !has_events {
            self.complain("No draw or dispatch is known to use this shader");
        }
        has_events
    }

    /// Goes there once the current action is over.
    pub fn jump(&mut self, jump: Jump) {
        self.jump = Some(jump);
    }

    /// Call it with [`View::place`] before a move within a view that Esc should undo.
    pub fn remember(&mut self, place: Place) {
        self.departure = Some((self.selection.clone(), place));
    }

    /// Cycles in the chosen unit, in at most `cells` cells if that is 6 or more.
    pub fn cycles(&self, cycles: f64, cells: usize) -> String {
        match self.selection.unit {
            Unit::Cycles => text::number(cycles, cells),
            Unit::Time { hz } => text::duration(cycles / hz),
        }
    }
}
