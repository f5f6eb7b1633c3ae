//! The columns of a report that the viewer shows too. Each figure is defined once, in such a table.

use super::table::{Cell, Table};
use crate::session::Session;

pub type Definition<R> = fn(&Session, &R) -> Cell;

/// Each column's name and definition, in the order of the report. New ones go at the end.
pub struct Columns<'a, R>(pub &'a [(&'static str, Definition<R>)]);

impl<R> Columns<'_, R> {
    /// Panics if there is no such column, so `name` must not come from the user.
    pub fn get(&self, name: &str) -> Definition<R> {
        let found = self.0.iter().find(|&&(own, _)| own == name);
        found.unwrap_or_else(|| panic!("the report has no column {name}")).1
    }

    pub fn table<'r>(&self, session: &Session, rows: impl IntoIterator<Item = &'r R>) -> Table
    where
        R: 'r,
    {
        let mut table = Table::new(self.0.iter().map(|&(name, _)| name));
        for row in rows {
            table.push(self.0.iter().map(|(_, cell)| cell(session, row)).collect());
        }
        table
    }
}
