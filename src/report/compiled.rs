//! Compiled code: its resources on each GPU, and what an edit changed.

use std::collections::HashMap;

use rgp_decoder::code::Listing;

use super::shaders;
use super::table::{Cell, Table};
use crate::analysis::code::limits::Limits;
use crate::analysis::diff::{AFTER, Alignment, BEFORE, Edit, Pair};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::session::Session;

/// The columns of the text format, unless the user names others.
pub const BRIEF: &str = "label,gpu,api_stage,wave_size,vgprs,sgprs,lds_bytes,scratch_bytes,\
    occupancy,wave_slots,limiter,instructions";

/// The columns of `shaders` that need no trace.
const SHARED: [&str; 19] = [
    "shader",
    "label",
    "symbol",
    "api_stage",
    "hw_stage",
    "wave_size",
    "vgprs",
    "sgprs",
    "lds_bytes",
    "scratch_bytes",
    "vgpr_spills",
    "sgpr_spills",
    "occupancy",
    "occupancy_at_most",
    "wave_slots",
    "limiter",
    "vgprs_to_shed",
    "code_bytes",
    "warnings",
];

/// The columns whose changes are told, and what they are called there.
const WATCHED: [(&str, &str); 8] = [
    ("vgprs", "VGPRs"),
    ("sgprs", "SGPRs"),
    ("lds_bytes", "LDS"),
    ("scratch_bytes", "scratch"),
    ("vgpr_spills", "VGPR spills"),
    ("sgpr_spills", "SGPR spills"),
    ("wave_size", "wave size"),
    ("occupancy", "occupancy"),
];

/// Shaders that a message tells of one by one.
const MAX_TOLD: usize = 3;

/// The code for one GPU.
pub struct Build<'a> {
    pub session: &'a Session,
    pub shaders: Vec<&'a ShaderRow>,
    pub compiler: &'a str,
}

fn listing<'a>(session: &'a Session, row: &ShaderRow) -> Option<&'a Listing> {
    row.key.function().map(|function| session.program.listing(function))
}

/// A shader's rows follow each other, one for each GPU.
pub fn table(builds: &[Build]) -> Table {
    let mut table =
        Table::new(["gpu"].into_iter().chain(SHARED).chain(["instructions", "compiler"]));
    let mut rows =
        Vec::from_iter(builds.iter().flat_map(|it| it.shaders.iter().map(move |row| (it, row))));
    let mut places = HashMap::new();
    rows.iter().for_each(|(_, row)| {
        let next = places.len();
        places.entry(&row.label).or_insert(next);
    });
    rows.sort_by_key(|(_, row)| places[&row.label]);
    for (&Build { session, compiler, .. }, row) in rows {
        let mut cells: Vec<Cell> = vec![session.program.target().map(|it| it.name()).into()];
        cells.extend(SHARED.map(|name| shaders::COLUMNS.get(name)(session, row)));
        cells.extend([listing(session, row).map(Listing::len).into(), compiler.into()]);
        table.push(cells);
    }
    table
}

/// A line for each shader, such as `blur.comp: 24 VGPRs, 16 of 16 waves per SIMD`.
pub fn overview(session: &Session) -> Vec<String> {
    let line = |row: &ShaderRow| {
        let function = session.program.function(row.key.function()?);
        let (vgprs, limits) = (function.resources.vgprs?, Limits::of(function)?);
        Some(format!("{}: {vgprs} VGPRs, {limits}", row.label.as_ref()?))
    };
    first_few(session.shaders().iter().filter_map(line).collect())
}

fn first_few(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MAX_TOLD + 1 {
        let more = lines.drain(MAX_TOLD..).count();
        lines.push(format!("And {more} more shaders"));
    }
    lines
}

/// A line for each shader that differs, such as `blur.comp: VGPRs 24 → 32, instructions 80 → 91`.
pub fn changes(sessions: [&Session; 2], pairs: &[Pair]) -> Vec<String> {
    first_few(pairs.iter().filter_map(|pair| change(sessions, pair)).collect())
}

fn change(sessions: [&Session; 2], pair: &Pair) -> Option<String> {
    let name = pair.label().unwrap_or("The shader");
    let row = |side: usize| {
        sessions[side].shader(ShaderKey::Code(pair.versions[side].as_ref()?.function))
    };
    let rows = match [BEFORE, AFTER].map(row) {
        [Some(before), Some(after)] => [before, after],
        [None, _] => return Some(format!("{name} is new")),
        [_, None] => return Some(format!("{name} is gone")),
    };
    let figure = |&(column, word): &(&str, &str)| {
        let cell = |side: usize| shaders::COLUMNS.get(column)(sessions[side], rows[side]);
        let [before, after] = [BEFORE, AFTER].map(cell);
        (before != after).then(|| format!("{word} {} → {}", before.text(), after.text()))
    };
    let mut parts = Vec::from_iter(WATCHED.iter().filter_map(figure));
    let listings = [BEFORE, AFTER].map(|side| listing(sessions[side], rows[side]));
    let [before, after] = listings.map(|listing| listing.map_or(0, Listing::len));
    if before != after {
        parts.push(format!("instructions {before} → {after}"));
    } else {
        let edits = Alignment::of(listings).rows;
        let differing = edits.iter().filter(|row| !matches!(row.edit, Edit::Same | Edit::Removed));
        parts.extend(
            Some(differing.count())
                .filter(|&n| n > 0)
                .map(|n| format!("{n} of {after} instructions changed")),
        );
    }
    (!parts.is_empty()).then(|| format!("{name}: {}", parts.join(", ")))
}
