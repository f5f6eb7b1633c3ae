//! Which of a sheet's rows hold some text. A sheet can have millions, so few cells are spelled out.

use std::sync::OnceLock;

use foldhash::HashMap;
use rayon::prelude::*;
use rgp_decoder::code::{FunctionId, Listing};

use super::cell::{Cell, Value};
use super::column::{Kind, Shows};
use super::sheet::{CHUNK_ROWS, Sheet};
use crate::cancel;
use crate::report::table::hex;
use crate::tui::query::Query;
use crate::tui::selection::Unit;
use crate::tui::text;

impl<R: Send + Sync> Sheet<R> {
    /// Whether each row matches. Columns that do not fit on the screen count too.
    pub(super) fn matches(&self, query: &Query, unit: Unit) -> Vec<bool> {
        let mut found = vec![false; self.rows.len()];
        let columns = (self.columns.iter().enumerate())
            .filter(|(_, column)| column.kind != Kind::Bar && column.instruction.is_none());
        let (locators, shown): (Vec<_>, Vec<_>) =
            self.columns.iter().filter_map(|column| column.instruction).unzip();
        let matcher = Matcher::new(query, unit);
        let program = &*self.session.program;
        let listings = vec![OnceLock::new(); program.functions().len()];
        let instruction_matches = |(function, index): (FunctionId, usize)| {
            let search = || matcher.matches_in(program.listing(function), &shown);
            listings[function.index()].get_or_init(search)[index]
        };
        let search = |known: &mut Vec<HashMap<_, _>>, (chunk, found): (usize, &mut [bool])| {
            cancel::check();
            let first = chunk * CHUNK_ROWS;
            let rows = first..first + found.len();
            if let Some(locate) = locators.first() {
                let each = self.rows[rows.clone()].iter().zip(&mut *found);
                each.for_each(|(row, found)| *found = instruction_matches(locate(row)));
            }
            for (index, column) in columns.clone() {
                let shared = matcher.matches_all_alike(rows.clone().map(|it| self.cell(it, index)));
                for (row, found) in rows.clone().zip(&mut *found).filter(|it| !*it.1) {
                    let matches =
                        || shared.unwrap_or_else(|| matcher.matches(&self.cell(row, index)));
                    *found = match column.sameness.and_then(|key| key(&self.rows[row])) {
                        Some(key) => *known[index].entry(key).or_insert_with(matches),
                        None => matches(),
                    };
                }
            }
        };
        let chunks = found.par_chunks_mut(CHUNK_ROWS).enumerate();
        let share = chunks.len().div_ceil(16 * rayon::current_num_threads()).max(1);
        let known = || vec![HashMap::default(); self.columns.len()];
        chunks.with_min_len(share).with_max_len(share).for_each_init(known, search);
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
                if !self.has_commas
                    && self.unit == Unit::Cycles
                    && (cycles >= text::WHOLE_FROM || cycles.fract() == 0.0) =>
            {
                digits(cycles.round() as u64)
            }
            Value::Hex(number) => self.query.matches(hex(number, &mut [0; _])),
            _ => self.matches_as_shown(cell),
        }
    }

    /// For each instruction. Their own order is far quicker than that of a ranking.
    fn matches_in(&self, listing: &Listing, shown: &[Shows]) -> Vec<bool> {
        let mut text = String::new();
        let matches = |index| {
            shown.iter().any(|shows| match shows {
                Shows::Address => self.matches(&Cell::hex(listing.address(index).get())),
                Shows::Offset => self.matches(&Cell::hex(u64::from(listing.offset(index)))),
                Shows::Text => {
                    text.clear();
                    listing.write_text(index, &mut text);
                    self.query.matches(&text)
                }
            })
        };
        (0..listing.len()).map(matches).collect()
    }

    /// The answer for all of these shares or times, if they read the same. They do if the least and
    /// the greatest do, as is usual in a long ranking.
    fn matches_all_alike(&self, cells: impl Iterator<Item = Cell>) -> Option<bool> {
        let (mut least, mut greatest, mut is_share) = (f64::INFINITY, 0.0_f64, None);
        for cell in cells {
            let (Value::Share(number @ 0.0..) | Value::Seconds(number @ 0.0..)) = cell.value else {
                return None;
            };
            let own = matches!(cell.value, Value::Share(_));
            if !cell.prefix.is_empty() || *is_share.get_or_insert(own) != own {
                return None;
            }
            (least, greatest) = (least.min(number), greatest.max(number));
        }
        let kind = if is_share? { Value::Share } else { Value::Seconds };
        let [low, high] = [least, greatest].map(|number| Cell::from(kind(number)));
        let reads = |cell: &Cell| cell.show(self.unit, usize::MAX);
        (!self.may_be_number || reads(&low) == reads(&high)).then(|| self.matches(&low))
    }

    fn matches_as_shown(&self, cell: &Cell) -> bool {
        let shown = cell.show(self.unit, usize::MAX);
        let is_grouped = cell.value.number().is_some() && shown.contains(',');
        self.query.matches(&shown) || is_grouped && self.query.matches(shown.replace(',', ""))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_share_an_answer_only_if_each_has_it() {
        let (mut random, mut shared) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let kind = [Value::Share, Value::Seconds][random.usize(..2)];
            let (from, spread) = (random.f64().powi(9), random.f64().powi(9));
            let cells = [(); 4].map(|()| Cell::from(kind(from + random.f64() * from * spread)));
            let query = Query::new(&random.u8(..10).to_string()).unwrap();
            let matcher = Matcher::new(&query, Unit::Cycles);
            if let Some(answer) = matcher.matches_all_alike(cells.iter().cloned()) {
                assert!(cells.iter().all(|cell| matcher.matches(cell) == answer), "{cells:?}");
                shared += 1;
            }
        }
        assert!((1000..4900).contains(&shared), "{shared}");
    }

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
