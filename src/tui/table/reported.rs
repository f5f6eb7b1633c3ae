//! Columns whose figures a report defines. The viewer adds only how they look.

use super::cell::{Cell, Value};
use super::column::{Column, Kind};
use crate::report::columns::Columns;
use crate::report::table as report;
use crate::session::Session;

/// Finds the report's row for one of the viewer's.
type Lookup<R, D> = for<'a> fn(&'a Session, &'a R) -> &'a D;

/// Makes columns for rows of `R` from those of a report, whose rows are `D`. Each method takes a
/// column's name there. However a column is styled, it exports the report's own cells.
pub struct Reported<R: 'static, D: 'static> {
    columns: &'static Columns<'static, D>,
    lookup: Lookup<R, D>,
}

impl<R, D> Reported<R, D> {
    pub fn new(columns: &'static Columns<D>, lookup: Lookup<R, D>) -> Self {
        Self { columns, lookup }
    }

    /// Blank where the report has nothing.
    pub fn text(&self, name: &str) -> Column<R> {
        self.column(name, Kind::Text, |cell| match cell {
            report::Cell::Text(text) => Cell::text(text),
            _ => Cell::blank(),
        })
    }

    /// A number, an address or a hash that names something.
    pub fn id(&self, name: &str) -> Column<R> {
        self.column(name, Kind::Number, |cell| match cell {
            report::Cell::Integer(id) => Cell::id(id as u64),
            report::Cell::Hex(address) => Cell::hex(address),
            report::Cell::Text(hash) => Cell::text(hash),
            _ => None.into(),
        })
    }

    pub fn count(&self, name: &str) -> Column<R> {
        self.column(name, Kind::Figure, |cell| Cell::count(cell.number().map(|it| it as u64)))
    }

    pub fn cycles(&self, name: &str) -> Column<R> {
        self.column(name, Kind::Figure, |cell| cell.number().map(Value::Cycles).into())
    }

    /// Inked by its heat.
    pub fn percent(&self, name: &str) -> Column<R> {
        self.column(name, Kind::Figure, |cell| {
            cell.number().map_or(None.into(), |percent| Cell::share(percent / 100.0))
        })
    }

    /// Neither shown nor searched, such as a column that the screen has as a mark on another.
    pub fn exported(&self, name: &str) -> Column<R> {
        Column::text(name, |_, _| Cell::blank()).exported_as(self.cell(name)).only_exported()
    }

    /// Whether a column of yes and no has `value`, for [`Column::marked`].
    pub fn is(&self, name: &str, value: bool) -> impl Fn(&Session, &R) -> bool + Copy + use<R, D> {
        let cell = self.cell(name);
        move |session, row| cell(session, row) == report::Cell::Bool(value)
    }

    fn cell(&self, name: &str) -> impl Fn(&Session, &R) -> report::Cell + Copy + use<R, D> {
        let (definition, lookup) = (self.columns.get(name), self.lookup);
        move |session, row| definition(session, lookup(session, row))
    }

    fn column(&self, name: &str, kind: Kind, show: fn(report::Cell) -> Cell) -> Column<R> {
        let cell = self.cell(name);
        Column::new(name, kind, move |session, row| show(cell(session, row))).exported_as(cell)
    }
}
