//! One column of a table: where its cells come from, and how it takes its room.

use rgp_decoder::code::FunctionId;

use super::cell::{Cell, Ink};
use crate::report::table as report;
use crate::session::Session;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Number,
    /// A number that sorts with the largest first, and can be abbreviated.
    Figure,
    Bar,
}

/// Gives a function, and an index in its listing.
type Locator<R> = fn(&R) -> (FunctionId, usize);

/// What a cell shows of its row's instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shows {
    Address,
    Offset,
    Text,
}

type Getter<R, C> = Box<dyn Fn(&Session, &R) -> C + Send + Sync>;

pub struct Column<R> {
    pub(super) title: String,
    /// Its heading in an export.
    pub(super) name: String,
    pub(super) kind: Kind,
    /// On a narrow screen the highest go first, and 0 stays. `None` is only exported and searched.
    pub(super) rank: Option<u8>,
    /// Hidden while the rows are a tree, which says the same.
    pub(super) only_when_flat: bool,
    pub(super) is_exported: bool,
    pub(super) least: usize,
    /// The width at which a bar stops growing.
    pub(super) most: usize,
    /// Its width when there is room.
    pub(super) natural: usize,
    pub(super) get: Getter<R, Cell>,
    /// Rows for which this gives one number have one cell, so a search need look at only one.
    pub(super) sameness: Option<fn(&R) -> Option<u64>>,
    /// See [`Self::of_instruction`].
    pub(super) instruction: Option<(Locator<R>, Shows)>,
    /// Without it, an export has the values that are shown.
    export: Option<Getter<R, report::Cell>>,
}

/// Makes one constructor for each kind of column.
macro_rules! kinds {
    ($($(#[$doc:meta])* $constructor:ident: $kind:ident;)*) => {$(
        $(#[$doc])*
        pub fn $constructor(
            name: &str,
            get: impl Fn(&Session, &R) -> Cell + Send + Sync + 'static,
        ) -> Self {
            Self::new(name, Kind::$kind, get)
        }
    )*};
}

impl<R> Column<R> {
    kinds! {
        text: Text;
        /// Ids, addresses and start times: never abbreviated, and sorted with the smallest first.
        number: Number;
        /// Counts, cycles and shares: sorted with the largest first.
        figure: Figure;
        /// Takes the room that is left, and is not exported.
        bar: Bar;
    }

    pub(super) fn new(
        name: &str,
        kind: Kind,
        get: impl Fn(&Session, &R) -> Cell + Send + Sync + 'static,
    ) -> Self {
        let least = match kind {
            Kind::Text => 10,
            Kind::Bar => 8,
            Kind::Number | Kind::Figure => 0,
        };
        Self {
            title: name.replace('_', " "),
            name: name.into(),
            kind,
            rank: Some(0),
            only_when_flat: false,
            is_exported: kind != Kind::Bar,
            least,
            most: usize::MAX,
            natural: 0,
            get: Box::new(get),
            sameness: None,
            instruction: None,
            export: None,
        }
    }

    /// Speeds up a search of many rows that share few cells. Rows with one `key` must have one cell.
    pub fn same_for(self, key: fn(&R) -> Option<u64>) -> Self {
        Self { sameness: Some(key), ..self }
    }

    /// Says that a row's cell depends only on this instruction, which must be the same in all such
    /// columns. That speeds up a search or a sort of rows from all over the code.
    pub fn of_instruction(self, locate: Locator<R>, shows: Shows) -> Self {
        Self { instruction: Some((locate, shows)), ..self }
    }

    pub fn exported_as(
        self,
        export: impl Fn(&Session, &R) -> report::Cell + Send + Sync + 'static,
    ) -> Self {
        Self { export: Some(Box::new(export)), ..self }
    }

    pub(super) fn export(&self, session: &Session, row: &R) -> report::Cell {
        match &self.export {
            Some(export) => export(session, row),
            None => (self.get)(session, row).value.export(),
        }
    }

    /// For a column whose heading in an export is not the report's.
    pub fn named(self, name: &str) -> Self {
        Self { title: name.replace('_', " "), name: name.into(), ..self }
    }

    /// Never abbreviated, and sorted with the smallest first.
    pub fn rising(self) -> Self {
        Self { kind: Kind::Number, ..self }
    }

    pub fn titled(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Lets it go on a narrow screen, before the columns of lower rank.
    pub fn rank(self, rank: u8) -> Self {
        Self { rank: Some(rank), ..self }
    }

    pub fn only_exported(self) -> Self {
        Self { rank: None, ..self }
    }

    /// For a column whose place on screen is not its place in an export, where new ones go last.
    pub fn only_shown(self) -> Self {
        Self { is_exported: false, ..self }
    }

    pub fn only_when_flat(self) -> Self {
        Self { only_when_flat: true, ..self }
    }

    /// The cells that text or a bar gets before any column of higher rank is shown.
    pub fn at_least(self, least: usize) -> Self {
        Self { least, ..self }
    }

    pub fn at_most(self, most: usize) -> Self {
        Self { most, ..self }
    }
}

impl<R: 'static> Column<R> {
    /// Changes how each cell looks.
    pub fn styled(
        self,
        style: impl Fn(&Session, &R, Cell) -> Cell + Send + Sync + 'static,
    ) -> Self {
        let get = self.get;
        Self { get: Box::new(move |session, row| style(session, row, get(session, row))), ..self }
    }

    /// Colours the cells that have a value.
    pub fn ink(self, ink: Ink) -> Self {
        self.styled(move |_, _, cell| if cell.value.is_missing() { cell } else { cell.ink(ink) })
    }

    pub fn dim_if_zero(self) -> Self {
        self.styled(|_, _, cell| cell.dim_if_zero())
    }

    /// Puts a mark such as `≥` before the value, in place of an earlier one. An export drops the
    /// mark, so the table needs a column that says the same.
    pub fn marked(
        self,
        mark: &'static str,
        applies: impl Fn(&Session, &R) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.styled(move |s, row, cell| if applies(s, row) { cell.prefix(mark) } else { cell })
    }

    /// In these rows a missing value does not apply, rather than being unknown.
    pub fn blank_if(self, is_moot: impl Fn(&Session, &R) -> bool + Send + Sync + 'static) -> Self {
        self.styled(move |session, row, cell| {
            if cell.value.is_missing() && is_moot(session, row) { Cell::blank() } else { cell }
        })
    }
}
