//! A table whose rows are made when they are asked for. The viewer's can have millions.

use std::io::{self, Write};

use super::{Cell, Format, Layout, Table, write_rows};
use crate::cancel;

pub struct LazyTable {
    pub columns: Vec<String>,
    pub len: usize,
    pub row: Box<dyn Fn(usize) -> Vec<Cell> + Send>,
}

impl LazyTable {
    /// At most the first `rows`.
    pub fn first(&self, rows: usize) -> Table {
        let rows = (0..self.len.min(rows)).map(&self.row).collect();
        Table { columns: self.columns.clone(), rows }
    }

    /// For CSV and JSON, which need no widths.
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let layout = Vec::from_iter(self.columns.iter().map(|name| Layout::left(name, 0)));
        write_rows(&layout, (0..self.len).inspect(|_| cancel::check()).map(&self.row), format, out)
    }
}

impl From<Table> for LazyTable {
    fn from(Table { columns, rows }: Table) -> Self {
        Self { columns, len: rows.len(), row: Box::new(move |row| rows[row].clone()) }
    }
}
