//! The table that the views share: sorting, folding, search, filter, export and the mouse.

mod cell;
mod column;
mod draw;
mod excerpt;
mod reported;
mod search;
mod sheet;
#[cfg(test)]
mod tests;

use std::collections::BTreeSet;
use std::sync::Arc;

use ratatui::layout::Rect;

pub use cell::{Cell, Ink, Value, size};
pub use column::{Column, Shows};
pub use draw::{Cursor, Pane};
pub use reported::Reported;
use sheet::{Arrangement, Sort};
pub use sheet::{Branch, Sheet};

use super::action::{Action, Direction, Motion};
use super::jobs::{Job, Jobs};
use super::query::Query;
use super::selection::Unit;
use super::view::{Context, Folds, Mouse, Rows};

/// Up to this many rows are arranged on the spot, so that a small table never flickers.
const QUICK_ROWS: usize = 500;
const ROWS_PER_WHEEL_STEP: usize = 3;

/// All that the user has done to a table, which Esc brings back.
#[derive(Clone, Debug, Default)]
pub struct State {
    arrangement: Arrangement,
    /// The cursor's row in the sheet, so that it stays there when the order changes.
    /// `None` keeps it on whichever row comes first.
    row: Option<usize>,
    top: usize,
}

/// A move that waits for a job.
enum Pending {
    Search(Query, Direction),
    /// `None` is the hottest.
    Heat(Option<Direction>),
}

/// The order of the rows, and whether each matches.
type Found = (Arc<Vec<usize>>, Vec<bool>);

pub struct Table<R> {
    sheet: Option<Arc<Sheet<R>>>,
    /// Tells the jobs of one sheet from those of the next.
    edition: u64,
    state: State,
    order: Arc<Vec<usize>>,
    /// The cursor's index in `order`.
    position: usize,
    pending: Option<Pending>,
    arranging: Job<(u64, Arrangement, Unit), Vec<usize>>,
    searching: Job<(u64, Arrangement, Unit, Query), Found>,
    ranking: Job<(u64, Option<Query>), Vec<usize>>,
    /// Where the titles and rows together, and each column's title, were last drawn.
    area: Rect,
    titles: Vec<(usize, Rect)>,
    /// The cycles at the two ends of the timeline, as it was last drawn.
    window: Option<(f64, f64)>,
}

impl<R> Default for Table<R> {
    fn default() -> Self {
        Self {
            sheet: None,
            edition: 0,
            state: State::default(),
            order: Arc::default(),
            position: 0,
            pending: None,
            arranging: Job::default(),
            searching: Job::default(),
            ranking: Job::default(),
            area: Rect::ZERO,
            titles: Vec::new(),
            window: None,
        }
    }
}

impl<R: Send + Sync + 'static> Table<R> {
    /// Shows `sheet`, unless it already does. The cursor moves to the first row that is the `same`
    /// as the one it was on. Call [`Self::update`] next.
    pub fn show(&mut self, sheet: &Arc<Sheet<R>>, same: impl Fn(&R, &R) -> bool) {
        if self.sheet.as_ref().is_some_and(|shown| Arc::ptr_eq(shown, sheet)) {
            return;
        }
        let old = self.state.row.and_then(|row| self.sheet.as_ref()?.rows.get(row));
        self.state.row = old.and_then(|old| sheet.rows.iter().position(|new| same(old, new)));
        (self.sheet, self.order, self.position) = (Some(Arc::clone(sheet)), Arc::default(), 0);
        self.edition += 1;
    }

    /// Shows newer values of the same rows. The old order stands until the new one is known.
    pub fn revise(&mut self, sheet: Sheet<R>) {
        self.sheet = Some(Arc::new(sheet));
        self.edition += 1;
    }

    pub fn sheet(&self) -> Option<&Arc<Sheet<R>>> {
        self.sheet.as_ref()
    }

    /// The cursor's row in the sheet.
    pub fn index(&self) -> Option<usize> {
        self.order.get(self.position).copied()
    }

    /// The row that the cursor was last put on, even if that is hidden or not yet arranged.
    pub fn cursor(&self) -> Option<usize> {
        self.state.row
    }

    /// Whether no arrangement or move waits for a job.
    pub fn is_settled(&self) -> bool {
        self.pending.is_none() && self.arranging.value().is_some()
    }

    /// The sheet's rows that are shown, in order.
    pub fn shown(&self) -> &[usize] {
        &self.order
    }

    /// The cursor's index in [`Self::shown`].
    pub fn position(&self) -> usize {
        self.position
    }

    pub fn selected(&self) -> Option<&R> {
        self.sheet.as_ref()?.rows.get(self.index()?)
    }

    pub fn is_sorted(&self) -> bool {
        self.state.arrangement.sort.is_some()
    }

    pub fn state(&self) -> State {
        self.state.clone()
    }

    pub fn restore(&mut self, state: State) {
        (self.state, self.pending) = (state, None);
    }

    /// Puts the cursor on a row of the sheet, and opens the folds around it.
    pub fn select(&mut self, row: usize) {
        if let Some(sheet) = &self.sheet
            && !self.state.arrangement.folded.is_empty()
        {
            let folded = Arc::make_mut(&mut self.state.arrangement.folded);
            sheet.ancestors(row).for_each(|ancestor| _ = folded.remove(&ancestor));
        }
        self.state.row = Some(row);
        self.find_cursor();
    }

    /// Brings the order up to date, and makes the move that waited for it.
    pub fn update(&mut self, cx: &mut Context) {
        let Some(sheet) = self.sheet.clone() else { return };
        let on_the_spot = Jobs::immediate();
        let jobs = if sheet.rows.len() <= QUICK_ROWS { &on_the_spot } else { &cx.jobs };
        if let Some(found) = self.pending_target(&sheet, jobs, cx.selection.unit) {
            match (found, self.pending.take()) {
                (Some(row), _) => self.select(row),
                (None, Some(Pending::Search(query, _))) => {
                    cx.complain(format!("No match for \"{}\"", query.text()))
                }
                (None, _) => {}
            }
        }
        self.arrange(cx);
    }

    /// Only brings the order up to date, for a sheet that changes as it is drawn.
    pub fn arrange(&mut self, cx: &Context) {
        let Some(sheet) = self.sheet.clone() else { return };
        let on_the_spot = Jobs::immediate();
        let jobs = if sheet.rows.len() <= QUICK_ROWS { &on_the_spot } else { &cx.jobs };
        let (arrangement, unit) = (self.state.arrangement.clone(), cx.selection.unit);
        let key = (self.edition, arrangement.clone(), unit);
        let arrange = move || sheet.arrange(&arrangement, unit);
        if let Some(order) = self.arranging.get(jobs, "arranging rows", key, arrange) {
            self.order = order;
            self.find_cursor();
        }
    }

    /// Gives the rows in some arrangement, which is work only if that is not the one shown.
    fn order_by(
        &self,
        sheet: &Arc<Sheet<R>>,
        arrangement: Arrangement,
        unit: Unit,
    ) -> impl FnOnce() -> Arc<Vec<usize>> + use<R> {
        let known = self.arranging.value_for(&(self.edition, arrangement.clone(), unit)).cloned();
        let sheet = Arc::clone(sheet);
        move || known.unwrap_or_else(|| sheet.arrange(&arrangement, unit).into())
    }

    /// Where the pending move leads, once that is known.
    fn pending_target(
        &mut self,
        sheet: &Arc<Sheet<R>>,
        jobs: &Jobs,
        unit: Unit,
    ) -> Option<Option<usize>> {
        let (sheet, here) = (Arc::clone(sheet), self.index());
        let open = Arrangement { folded: Arc::default(), ..self.state.arrangement.clone() };
        match self.pending.as_ref()? {
            Pending::Search(query, direction) => {
                let (key, query) =
                    ((self.edition, open.clone(), unit, query.clone()), query.clone());
                let order = self.order_by(&sheet, open, unit);
                let search = move || (order(), sheet.matches(&query, unit));
                let (rows, matches) = &*self.searching.get(jobs, "searching", key, search)?;
                let from = rows.iter().position(|&row| Some(row) == here).unwrap_or(0);
                Some(direction.find(from, rows.len(), |at| matches[rows[at]]).map(|at| rows[at]))
            }
            Pending::Heat(direction) => {
                let key = (self.edition, open.filter.clone());
                let sort = sheet.heat.map(|column| Sort { column, descending: true });
                let rank = move || sheet.arrange(&Arrangement { sort, ..open }, unit);
                let rows = self.ranking.get(jobs, "ranking rows", key, rank)?;
                let from = direction.and(rows.iter().position(|&row| Some(row) == here));
                Some(direction.unwrap_or(Direction::Next).wrap(from, rows.len()).map(|at| rows[at]))
            }
        }
    }

    /// If its row is not shown, the cursor stands on the nearest one before it.
    fn find_cursor(&mut self) {
        let Some(row) = self.state.row else { return self.position = 0 };
        if self.index() != Some(row) {
            let exact = self.order.iter().position(|&shown| shown == row);
            let before =
                || self.order.iter().rposition(|&shown| shown < row).filter(|_| !self.is_sorted());
            self.position = exact.or_else(before).unwrap_or(0);
        }
    }

    fn move_to(&mut self, position: usize) {
        self.position = position;
        self.state.row = self.index().or(self.state.row);
    }

    fn page(&self) -> usize {
        usize::from(self.area.height).saturating_sub(1).max(1)
    }

    /// Returns false if the action is none of a table's.
    pub fn act(&mut self, action: Action) -> bool {
        let Some(sheet) = self.sheet.clone() else { return false };
        match action {
            Action::Move(motion) => {
                self.move_to(motion.apply(self.position, self.order.len(), self.page()))
            }
            Action::Sort => self.sort_by(self.next_sort(&sheet)),
            Action::ReverseSort => {
                let first = sheet.heat.or(sheet.tree.map(|tree| tree.0)).unwrap_or(0);
                let sort = self.sort().unwrap_or(sheet.first_sort(first));
                self.sort_by(Some(Sort { descending: !sort.descending, ..sort }));
            }
            Action::Hottest if sheet.heat.is_some() => self.pending = Some(Pending::Heat(None)),
            Action::ByHeat(direction) if sheet.heat.is_some() && sheet.rows.len() > 1 => {
                self.pending = Some(Pending::Heat(Some(direction)));
            }
            Action::Fold if sheet.tree.is_some() => self.fold(&sheet),
            Action::FoldAll if sheet.tree.is_some() => _ = self.fold_from(0),
            _ => return false,
        }
        true
    }

    /// The order that is shown, whether it was asked for or the rows came in it.
    fn sort(&self) -> Option<Sort> {
        self.state.arrangement.sort.or(self.sheet.as_ref()?.given_order)
    }

    fn sort_by(&mut self, sort: Option<Sort>) {
        self.move_to(self.position);
        self.state.arrangement.sort = sort;
    }

    /// Goes once round the columns, from the most telling, and then back to the given order.
    fn next_sort(&self, sheet: &Sheet<R>) -> Option<Sort> {
        let given = sheet.given_order.map(|sort| sort.column);
        let first = sheet.heat.or(given).unwrap_or(0);
        let round = (first..sheet.columns.len()).chain(0..first);
        let mut round = round.filter(|&at| sheet.columns[at].rank.is_some() && Some(at) != given);
        if let Some(sort) = self.state.arrangement.sort.filter(|sort| Some(sort.column) != given) {
            round.find(|&column| column == sort.column);
        }
        round.next().map(|column| sheet.first_sort(column))
    }

    /// Folds or unfolds the cursor's row, or else folds the row that encloses it.
    fn fold(&mut self, sheet: &Sheet<R>) {
        let Some(row) = self.index() else { return };
        if self.is_sorted() {
            self.sort_by(None);
            return self.select(row);
        }
        let parent = Some(row).filter(|&row| sheet.has_children(row));
        let Some(parent) = parent.or_else(|| sheet.ancestors(row).next()) else { return };
        let folded = Arc::make_mut(&mut self.state.arrangement.folded);
        if !folded.remove(&parent) {
            folded.insert(parent);
        }
        self.state.row = Some(parent);
    }

    /// Folds the rows of a tree from `depth` down, or unfolds all if any is folded. True if it folded.
    pub fn fold_from(&mut self, depth: u32) -> bool {
        let Some(sheet) = self.sheet.clone() else { return false };
        self.sort_by(None);
        let is_deep = |&row: &usize| sheet.branch(row).is_some_and(|branch| branch.depth >= depth);
        let parents = (0..sheet.rows.len()).filter(|&row| sheet.has_children(row)).filter(is_deep);
        let folded = &mut self.state.arrangement.folded;
        let folds = folded.is_empty();
        *folded = Arc::new(if folds { parents.collect() } else { BTreeSet::new() });
        folds
    }

    /// Returns false if the mouse is not over the table. A click on a title sorts by it.
    pub fn mouse(&mut self, mouse: Mouse) -> bool {
        let (Mouse::Click(at) | Mouse::Scroll(at, _)) = mouse;
        let Some(sheet) = self.sheet.clone().filter(|_| self.area.contains(at)) else {
            return false;
        };
        if let Mouse::Scroll(_, direction) = mouse {
            let motion = if direction == Direction::Next { Motion::Down } else { Motion::Up };
            (0..ROWS_PER_WHEEL_STEP).for_each(|_| _ = self.act(Action::Move(motion)));
        } else if let Some(&(column, _)) = self.titles.iter().find(|(_, title)| title.contains(at))
        {
            match self.sort() {
                Some(sort) if sort.column == column => _ = self.act(Action::ReverseSort),
                _ => self.sort_by(Some(sheet.first_sort(column))),
            }
        } else if let Some(line) = usize::from(at.y - self.area.y).checked_sub(1)
            && line < self.page()
            && self.state.top + line < self.order.len()
        {
            self.move_to(self.state.top + line);
        }
        true
    }

    /// For `E` and `y`: every column of the rows that pass the filter, in the order shown.
    pub fn rows(&self, name: impl Into<String>, cx: &Context) -> Option<Rows> {
        let (sheet, unit) = (self.sheet.clone()?, cx.selection.unit);
        let shown = self.state.arrangement.clone();
        let opened =
            self.order_by(&sheet, Arrangement { folded: Arc::default(), ..shown.clone() }, unit);
        let shown = self.order_by(&sheet, shown, unit);
        let rows = Rows::new(name, move |folds| {
            sheet.export(if folds == Folds::Opened { opened() } else { shown() })
        });
        Some(Rows { at_cursor: self.at_cursor(cx), ..rows })
    }
}

/// What is typed at a prompt, for a table of any kind of row. Each returns what the
/// [`View`](super::view::View) method of its name does.
pub trait Queried {
    /// Moves at the next [`Table::update`], which also says if nothing matches.
    fn search(&mut self, query: &Query, direction: Direction) -> bool;
    fn filter(&mut self, query: Option<Query>) -> bool;
    /// `:sort COLUMN`.
    fn command(&mut self, command: &str, cx: &mut Context) -> bool;
}

impl<R: Send + Sync + 'static> Queried for Table<R> {
    fn search(&mut self, query: &Query, direction: Direction) -> bool {
        self.pending = self.sheet.is_some().then(|| Pending::Search(query.clone(), direction));
        self.sheet.is_some()
    }

    fn filter(&mut self, query: Option<Query>) -> bool {
        self.state.arrangement.filter = query;
        true
    }

    fn command(&mut self, command: &str, cx: &mut Context) -> bool {
        let (Some(name), Some(sheet)) = (command.strip_prefix("sort"), self.sheet.clone()) else {
            return false;
        };
        match sheet.column(name.trim()).filter(|&column| sheet.columns[column].rank.is_some()) {
            Some(column) => self.sort_by(Some(sheet.first_sort(column))),
            None => {
                let shown = sheet.columns.iter().filter(|column| column.rank.is_some());
                let titles: Vec<_> = shown.map(|column| column.title.as_str()).collect();
                cx.complain(format!("Sort by one of: {}", titles.join(", ")));
            }
        }
        true
    }
}
