//! The rules that were learned, and the repairs.

use rgp_decoder::code::Line;
use rgp_decoder::trace::{Repair, Wave};

use super::table::{Cell, Column, Table};
use crate::analysis::decoding::repairs::time_of;
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;

struct Row<'a> {
    session: &'a Session,
    number: u32,
    wave: &'a Wave,
    repair: &'a Repair,
}

/// One row for each of the first `most` repairs.
pub fn table(session: &Session, most: usize) -> Table {
    let columns: &[Column<Row>] = &[
        ("wave", |r| r.number.into()),
        ("shader", |r| r.session.shader_id(ShaderKey::of(r.wave)).into()),
        ("seq", |r| r.repair.record.into()),
        ("time", |r| time_of(r.repair, r.wave, &r.session.trace).into()),
        ("token", |r| r.repair.kind.name().into()),
        ("pc", |r| place(r.session, Some(r.repair.line)).map(|(pc, _)| pc).into()),
        ("instruction", |r| place(r.session, Some(r.repair.line)).map(|(_, text)| text).into()),
    ];
    let rows = (0..)
        .zip(&session.trace.waves)
        .filter(|(_, wave)| session.holds(wave.event))
        .flat_map(|(number, wave)| {
            wave.repairs.iter().map(move |repair| Row { session, number, wave, repair })
        });
    Table::from_rows(columns, rows.take(most))
}

/// One row for each learned rule.
pub fn learned(session: &Session) -> Table {
    let mut table = Table::new(["waves", "ambiguous", "rule"]);
    for (patch, learned) in session.learned().into_iter().zip(&session.trace.learned) {
        table.push(vec![
            learned.waves.len().into(),
            learned.is_ambiguous.into(),
            patch.summary.into(),
        ]);
    }
    table
}

/// A line's address and text.
pub fn place(session: &Session, line: Option<Line>) -> Option<(Cell, String)> {
    let (function, index) = session.program.resolve(line?)?;
    let (listing, mut text) = (session.program.listing(function), String::new());
    listing.write_text(index, &mut text);
    Some((listing.address(index).into(), text))
}
