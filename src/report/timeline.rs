//! Waves as CSV: one row for each timed record, in execution order.

use std::io::{self, Write};

use rgp_decoder::code::Listing;

use super::table::{Cell, push_csv};
use super::waves::COLUMNS;
use crate::analysis::code::category::Category;
use crate::analysis::code::per_line::PerLine;
use crate::cancel;
use crate::session::Session;

/// The columns of `waves` that come before a record's own, and after them.
const BEFORE: [&str; 9] =
    ["wave", "se", "simd", "slot", "wave_start", "hw_stage", "api_stage", "shader", "event"];
const AFTER: [&str; 3] = ["verdict", "label", "frame_start"];
const OWN: &str = "seq,pc,instruction,category,time,stall,duration,idle,latency,status";
/// Rows are handed on once they fill this many bytes.
const CHUNK_BYTES: usize = 1 << 16;

/// Both `export` and the viewer write with this. It makes millions of rows a second, so the cells
/// of a wave and of an instruction are each formatted once.
pub fn write<'a>(
    session: &Session,
    waves: impl IntoIterator<Item = &'a u32>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let lines = PerLine::new(&session.program, line_cells);
    let mut lines = lines.cursor();
    let mut rows = format!("{},{OWN},{}\n", BEFORE.join(","), AFTER.join(",")).into_bytes();
    let (before, after) = (BEFORE.map(|it| COLUMNS.get(it)), AFTER.map(|it| COLUMNS.get(it)));
    for number in waves {
        let wave = &session.trace.waves[*number as usize];
        let start = joined(before.map(|cell| cell(session, number))) + ",";
        let end = format!(",{}\n", joined(after.map(|cell| cell(session, number))));
        for (seq, record) in session.trace.records(wave).iter().enumerate() {
            rows.extend_from_slice(start.as_bytes());
            push_number(&mut rows, seq);
            match lines.get(record.line) {
                Some(cells) => rows.extend_from_slice(cells.as_bytes()),
                None => write!(rows, ",,{},", Category::of(None, record.token).name())?,
            }
            push_number(&mut rows, record.time);
            for cycles in [record.stall, record.duration, record.idle] {
                push_number(&mut rows, cycles);
            }
            match record.latency {
                Some(latency) => push_number(&mut rows, latency),
                None => rows.push(b','),
            }
            rows.extend_from_slice(wave.status(&record).name().as_bytes());
            rows.extend_from_slice(end.as_bytes());
            if rows.len() >= CHUNK_BYTES {
                cancel::check();
                out.write_all(&rows)?;
                rows.clear();
            }
        }
    }
    out.write_all(&rows)
}

#[inline]
fn push_number(rows: &mut Vec<u8>, number: impl itoa::Integer) {
    rows.extend_from_slice(itoa::Buffer::new().format(number).as_bytes());
    rows.push(b',');
}

fn line_cells(listing: &Listing, index: usize) -> String {
    let mut text = String::new();
    listing.write_text(index, &mut text);
    let category = Category::of_class(listing.instructions()[index].class());
    joined([listing.address(index).into(), text.into(), category.name().into()]) + ","
}

fn joined<const N: usize>(cells: [Cell; N]) -> String {
    let mut line = String::new();
    push_csv(&cells, &mut line);
    line.pop();
    line
}
