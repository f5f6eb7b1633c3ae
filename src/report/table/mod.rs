//! The one tabular output: aligned text, CSV or JSON.

mod cell;
mod lazy;

use std::io::{self, Write};

use serde::{Serialize, Serializer};
use unicode_width::UnicodeWidthStr;

pub use cell::{Cell, hex};
pub use lazy::LazyTable;

/// In every JSON report. It rises only if a key changes its meaning.
pub const SCHEMA_VERSION: u32 = 1;
/// One long kernel name must not pad every other row. It is still printed in full.
const MAX_PADDED_WIDTH: usize = 80;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Text,
    Csv,
    Json,
}

/// A column's name, and how to get its cell from a row.
pub type Column<R> = (&'static str, fn(&R) -> Cell);

/// As part of a larger JSON report, it is an array of objects.
#[derive(Clone, Debug, Default)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), rows: Vec::new() }
    }

    pub fn from_rows<R>(columns: &[Column<R>], rows: impl IntoIterator<Item = R>) -> Self {
        let cells = |row| columns.iter().map(|(_, cell)| cell(&row)).collect();
        let rows = rows.into_iter().map(cells).collect();
        Self { rows, ..Self::new(columns.iter().map(|&(name, _)| name)) }
    }

    pub fn push(&mut self, row: Vec<Cell>) {
        assert_eq!(row.len(), self.columns.len(), "one cell for each column");
        self.rows.push(row);
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|name| name == column)
    }

    /// A column's cells, or none if there is no such column.
    pub fn cells(&self, column: &str) -> impl Iterator<Item = &Cell> {
        let position = self.position(column);
        self.rows.iter().filter_map(move |row| row.get(position?))
    }

    /// The rows that have `value` in a column.
    pub fn count(&self, column: usize, value: &Cell) -> usize {
        self.rows.iter().filter(|row| row[column] == *value).count()
    }

    /// The rows that have any value in a column.
    pub fn count_known(&self, column: usize) -> usize {
        self.rows.len() - self.count(column, &Cell::Unknown)
    }

    pub fn truncate(&mut self, rows: usize) {
        self.rows.truncate(rows);
    }

    /// Numbers fall and all else rises, unless `reverse`. Unknown cells come last either way.
    pub fn sort(&mut self, column: usize, reverse: bool) {
        let falling = self.is_numeric(column) != reverse;
        self.rows.sort_by(|a, b| {
            let (a, b) = (&a[column], &b[column]);
            let known_first = (*a == Cell::Unknown).cmp(&(*b == Cell::Unknown));
            known_first.then_with(|| if falling { b.compare(a) } else { a.compare(b) })
        });
    }

    /// Only these columns, in this order.
    pub fn select(&self, columns: &[usize]) -> Self {
        let cells = |row: &Vec<Cell>| columns.iter().map(|&column| row[column].clone()).collect();
        let names = columns.iter().map(|&column| self.columns[column].clone());
        Self { rows: self.rows.iter().map(cells).collect(), ..Self::new(names) }
    }

    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        let layout = self.columns.iter().enumerate().map(|(column, name)| {
            let shown = if format == Format::Text { &self.rows[..] } else { &[] };
            let widths = shown.iter().map(|row| row[column].text().width());
            let width = widths.max().unwrap_or(0).min(MAX_PADDED_WIDTH);
            Layout { name, width, right: self.is_numeric(column) }
        });
        write_rows(&layout.collect::<Vec<_>>(), &self.rows, format, out)
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| row[column].number().is_some())
    }
}

impl Serialize for Table {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.rows.iter().map(|row| Object(self.columns.iter().zip(row))))
    }
}

/// Pairs of key and value, as a JSON object that keeps their order.
pub struct Object<I>(pub I);

impl<K: Serialize, V: Serialize, I: Iterator<Item = (K, V)> + Clone> Serialize for Object<I> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.clone())
    }
}

/// A value of a keyword column: `LDS access` becomes `lds-access`.
pub fn keyword(name: &str) -> String {
    name.to_lowercase().replace(' ', "-")
}

/// A C++ kernel's name can fill pages. As text, a longer one is cut to its column and marked.
const MAX_NAME_BYTES: usize = 400;
const CUT: &str = "...";

/// A column, and how the text format pads it.
pub struct Layout<'a> {
    pub name: &'a str,
    pub width: usize,
    pub right: bool,
}

impl<'a> Layout<'a> {
    pub const fn left(name: &'a str, width: usize) -> Self {
        Self { name, width, right: false }
    }

    pub const fn right(name: &'a str, width: usize) -> Self {
        Self { name, width, right: true }
    }
}

/// Writes rows as they come, for reports that are too long to hold.
pub fn write_rows(
    columns: &[Layout],
    rows: impl IntoIterator<Item = impl AsRef<[Cell]>>,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut rows = rows.into_iter();
    if format == Format::Json {
        write!(out, "{{\"schema_version\":{SCHEMA_VERSION},\"rows\":[")?;
        for (index, row) in rows.enumerate() {
            let object = Object(columns.iter().map(|column| column.name).zip(row.as_ref()));
            out.write_all(if index == 0 { b"\n" } else { b",\n" })?;
            out.write_all(&serde_json::to_vec(&object)?)?;
        }
        return out.write_all(b"\n]}\n");
    }
    let mut line = String::new();
    let mut write = |row: &[Cell]| {
        line.clear();
        if format == Format::Csv {
            push_csv(row, &mut line);
            return out.write_all(line.as_bytes());
        }
        for (cell, column) in row.iter().zip(columns) {
            let mut text = cell.text();
            if let Some((end, _)) = text.char_indices().nth(MAX_PADDED_WIDTH - CUT.len())
                && matches!(column.name, "label" | "name")
                && text.len() > MAX_NAME_BYTES
            {
                text = format!("{}{CUT}", &text[..end]).into();
            }
            let padding =
                " ".repeat(column.width.max(column.name.width()).saturating_sub(text.width()));
            line.extend(if column.right {
                [&*padding, &text, "  "]
            } else {
                [&*text, &padding, "  "]
            });
        }
        writeln!(out, "{}", line.trim_end())
    };
    write(&columns.iter().map(|column| column.name.into()).collect::<Vec<_>>())?;
    rows.try_for_each(|row| write(row.as_ref()))
}

/// Appends a line of CSV.
pub fn push_csv(row: &[Cell], out: &mut String) {
    for (index, cell) in row.iter().enumerate() {
        out.push_str(if index == 0 { "" } else { "," });
        cell.write_csv(out);
    }
    out.push('\n');
}

/// Writes a JSON report that is more than one table. `report` is an object, and gets `schema_version`.
pub fn write_json(report: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    #[derive(Serialize)]
    struct Versioned<T> {
        schema_version: u32,
        #[serde(flatten)]
        report: T,
    }
    serde_json::to_writer_pretty(&mut *out, &Versioned { schema_version: SCHEMA_VERSION, report })?;
    writeln!(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(table: &Table, format: Format) -> String {
        let mut out = Vec::new();
        table.write(format, &mut out).unwrap();
        String::from_utf8(out).unwrap()
    }

    fn sample() -> Table {
        let mut table = Table::new(["label", "n", "cost"]);
        table.push(vec!["影, \"a\"".into(), 5.into(), Cell::Unknown]);
        table.push(vec![" =cmd\x1b\n".into(), (-120).into(), Cell::percent(1.0 / 3.0)]);
        table
    }

    #[test]
    fn each_format_keeps_text_as_text() {
        let text = "label       n  cost\n影, \"a\"     5     -\n =cmd\u{fffd}   -120  33.3\n";
        assert_eq!(written(&sample(), Format::Text), text);
        let csv = "label,n,cost\n\"影, \"\"a\"\"\",5,\n' =cmd\u{fffd} ,-120,33.333\n";
        assert_eq!(written(&sample(), Format::Csv), csv);
        let json: serde_json::Value = written(&sample(), Format::Json).parse().unwrap();
        assert_eq!(
            json["rows"][0],
            serde_json::json!({"label": "影, \"a\"", "n": 5, "cost": null})
        );
    }

    #[test]
    fn unknown_sorts_last_both_ways() {
        for reverse in [false, true] {
            let mut table = sample();
            table.sort(2, reverse);
            assert_eq!(table.rows[1][2], Cell::Unknown);
        }
    }
}
