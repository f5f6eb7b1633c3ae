//! Which of a sheet's rows hold some text. A sheet can have millions, so few cells are spelled out.

use rayon::prelude::*;

use super::cell::{Cell, Value};
use super::column::Kind;
use super::sheet::Sheet;
use crate::cancel;
use crate::tui::query::Query;
use crate::tui::selection::Unit;

/// A thread takes this many rows at a time.
const CHUNK_ROWS: usize = 1 << 15;

impl<R: Send + Sync> Sheet<R> {
    /// Whether each row matches. Columns that do not fit on the screen count too.
    pub(super) fn matches(&self, query: &Query, unit: Unit) -> Vec<bool> {
        let mut found = vec![false; self.rows.len()];
        let columns = self.columns.iter().enumerate().filter(|it| it.1.kind != Kind::Bar);
        let matcher = Matcher::new(query, unit);
        found.par_chunks_mut(CHUNK_ROWS).enumerate().for_each(|(chunk, found)| {
            for (index, column) in columns.clone() {
                cancel::check();
                let mut known = foldhash::HashMap::default();
                for (row, found) in (chunk * CHUNK_ROWS..).zip(&mut *found).filter(|it| !*it.1) {
                    let matches = || matcher.matches(&self.cell(row, index));
                    *found = match column.sameness.and_then(|key| key(&self.rows[row])) {
                        Some(key) => *known.entry(key).or_insert_with(matches),
                        None => matches(),
                    };
                }
            }
        });
        found
    }
}

struct Matcher<'a> {
    query: &'a Query,
    unit: Unit,
    /// It has only characters that some number, address, share or time is written with.
    may_be_number: bool,
    has_commas: bool,
}

impl<'a> Matcher<'a> {
    fn new(query: &'a Query, unit: Unit) -> Self {
        let is_numeric = |c: char| c.is_ascii_hexdigit() || "x,.-<%nµms".contains(c);
        let (may_be_number, has_commas) =
            (query.text().chars().all(is_numeric), query.text().contains(','));
        Self { query, unit, may_be_number, has_commas }
    }

    /// A number matches with or without its commas.
    fn matches(&self, cell: &Cell) -> bool {
        let digits = |number: u64| self.query.matches(itoa::Buffer::new().format(number));
        match cell.value {
            Value::Unknown | Value::Bytes(_) | Value::Age(_) => self.matches_as_shown(cell),
            _ if !cell.prefix.is_empty() => self.matches_as_shown(cell),
            Value::Text(ref text) => self.query.matches(text),
            _ if !self.may_be_number => false,
            Value::Id(number) | Value::Count(number) if !self.has_commas => digits(number),
            Value::Cycles(cycles @ 0.0..)
                if !self.has_commas && self.unit == Unit::Cycles && cycles.fract() == 0.0 =>
            {
                digits(cycles as u64)
            }
            _ => self.matches_as_shown(cell),
        }
    }

    fn matches_as_shown(&self, cell: &Cell) -> bool {
        let shown = cell.show(self.unit, usize::MAX);
        let is_grouped = cell.value.number().is_some() && shown.contains(',');
        self.query.matches(&shown) || is_grouped && self.query.matches(&shown.replace(',', ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_cuts_match_what_is_shown() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut cell = || {
            let whole = random.u64(..) >> random.u32(20..64);
            let real = whole as f64 / [1.0, 7.0, -3.0, 1e9][random.usize(..4)];
            let values = [
                Value::Id(whole),
                Value::Hex(whole),
                Value::Count(whole),
                Value::Bytes(whole),
                Value::Cycles(real),
                Value::Real(real),
                Value::Seconds(real),
                Value::Share(real.fract()),
                Value::Text(format!("v_add {whole}")),
                Value::Unknown,
            ];
            Cell::from(random.choice(values).unwrap()).prefix(["", "", "≥"][random.usize(..3)])
        };
        let cells: Vec<_> = (0..150).map(|_| cell()).collect();
        for unit in [Unit::Cycles, Unit::Time { hz: 2e9 }] {
            for shown in cells.iter().map(|cell| cell.show(unit, usize::MAX)) {
                let tail = shown.chars().skip(shown.chars().count().saturating_sub(3));
                for text in [String::from_iter(tail), shown.replace(',', ""), shown] {
                    let query = Query::new(&text).unwrap();
                    let matcher = Matcher::new(&query, unit);
                    let agrees =
                        |cell: &&Cell| matcher.matches(cell) == matcher.matches_as_shown(cell);
                    assert_eq!(cells.iter().find(|cell| !agrees(cell)), None, "{text}");
                }
            }
        }
    }
}
