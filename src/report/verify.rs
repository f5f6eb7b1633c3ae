//! How far AMD's library agrees with our decoder.

use std::io::{self, Write};

use serde::Serialize;

use super::table::{Cell, Format, Object, Table, write_json};
use crate::amd::{Comparison, Counts, Example, Library, Side};

const PLACE: [&str; 5] = ["se", "simd", "slot", "wave", "seq"];
const SIDE: [&str; 6] = ["pc", "token", "time", "stall", "duration", "instruction"];

pub struct Verification<'a> {
    pub library: &'a Library,
    pub comparison: &'a Comparison,
    pub timed: bool,
}

impl Verification<'_> {
    pub fn write(&self, format: Format, out: &mut dyn Write) -> io::Result<()> {
        match format {
            Format::Text => self.text(out),
            Format::Csv => self.csv(out),
            Format::Json => self.json(out),
        }
    }

    fn parse_seconds(&self) -> Option<f64> {
        self.timed.then_some(self.library.parse_time.as_secs_f64())
    }

    fn counts(&self) -> [(&'static str, Counts); 3] {
        let Comparison { waves, records, placed, .. } = *self.comparison;
        [("waves", waves), ("records", records), ("resolved", placed)]
    }

    fn text(&self, out: &mut dyn Write) -> io::Result<()> {
        let comparison = self.comparison;
        writeln!(out, "Library: {}", self.library.path)?;
        for note in &self.library.notes {
            writeln!(out, "It says: {note}")?;
        }
        if let Some(seconds) = self.parse_seconds() {
            writeln!(out, "It took: {seconds:.3} s")?;
        }
        writeln!(out)?;
        let mut counts = Table::new(["", "ours", "library", "both"]);
        for (name, Counts { ours, library, both }) in self.counts() {
            counts.push(vec![name.into(), ours.into(), library.into(), both.into()]);
        }
        counts.write(Format::Text, out)?;
        writeln!(out)?;
        let paired = comparison.records.both;
        for (what, same) in
            [("address", comparison.same_address), ("timing", comparison.same_timing)]
        {
            // Rounded down, so that 100% means all.
            if let Some(share) = (same * 10_000).checked_div(paired) {
                let percent = share as f64 / 100.0;
                writeln!(
                    out,
                    "Same {what}: {same} of the {paired} records in both ({percent:.2}%)"
                )?;
            }
        }
        let all: u64 = comparison.differences.values().map(|group| group.count).sum();
        match (all, comparison.unexplained()) {
            (0, _) => writeln!(out, "No differences.")?,
            (all, 0) => writeln!(out, "Differences: {all}, all known and intended.")?,
            (all, unexplained) => {
                writeln!(out, "Differences: {all}, of which {unexplained} unexplained.")?
            }
        }
        for (&(reason, kind), group) in &comparison.differences {
            let known =
                reason.map_or("unexplained".into(), |reason| format!("known ({})", reason.name()));
            writeln!(out, "\n{}: {}, {known}", kind.name(), group.count)?;
            if let Some(reason) = reason {
                writeln!(out, "{}", reason.explanation())?;
            }
            let mut table = Table::new(PLACE.into_iter().chain(["decoder"]).chain(SIDE));
            for example in &group.first {
                for (decoder, version) in [("ours", &example.ours), ("library", &example.library)] {
                    table.push([&place(example)[..], &[decoder.into()], &side(version)].concat());
                }
            }
            if !group.first.is_empty() {
                table.write(Format::Text, out)?;
            }
        }
        Ok(())
    }

    fn csv(&self, out: &mut dyn Write) -> io::Result<()> {
        let group_columns = ["kind", "reason", "count"].map(String::from);
        let mut table = Table::new(group_columns.into_iter().chain(example_columns()));
        for (&(reason, kind), group) in &self.comparison.differences {
            let about =
                [kind.name().into(), reason.map(|reason| reason.name()).into(), group.count.into()];
            group
                .first
                .iter()
                .for_each(|example| table.push([&about[..], &cells(example)].concat()));
        }
        table.write(Format::Csv, out)
    }

    fn json(&self, out: &mut dyn Write) -> io::Result<()> {
        #[derive(Serialize)]
        struct Report<'a, C> {
            decoder_lib: &'a str,
            library_notes: Vec<&'a String>,
            #[serde(skip_serializing_if = "Option::is_none")]
            library_seconds: Option<f64>,
            #[serde(flatten)]
            counts: C,
            same_address: u64,
            same_timing: u64,
            unexplained: u64,
            differences: Vec<Difference>,
        }
        #[derive(Serialize)]
        struct Difference {
            kind: &'static str,
            reason: Option<&'static str>,
            count: u64,
            first: Table,
        }
        let comparison = self.comparison;
        let differences = comparison.differences.iter().map(|(&(reason, kind), group)| {
            let mut first = Table::new(example_columns());
            group.first.iter().for_each(|example| first.push(cells(example)));
            Difference {
                kind: kind.name(),
                reason: reason.map(|r| r.name()),
                count: group.count,
                first,
            }
        });
        let counts = self.counts().map(|(name, Counts { ours, library, both })| {
            (name, Object([("ours", ours), ("library", library), ("both", both)].into_iter()))
        });
        let report = Report {
            decoder_lib: &self.library.path,
            library_notes: self.library.notes.iter().collect(),
            library_seconds: self.parse_seconds(),
            counts: Object(counts.iter().map(|(name, counts)| (name, counts))),
            same_address: comparison.same_address,
            same_timing: comparison.same_timing,
            unexplained: comparison.unexplained(),
            differences: differences.collect(),
        };
        write_json(&report, out)
    }
}

fn example_columns() -> impl Iterator<Item = String> {
    let ours = PLACE.into_iter().chain(SIDE).map(String::from);
    ours.chain(SIDE.map(|column| format!("library_{column}")))
}

fn cells(example: &Example) -> Vec<Cell> {
    [&place(example)[..], &side(&example.ours), &side(&example.library)].concat()
}

fn place(example: &Example) -> [Cell; PLACE.len()] {
    let Example { shader_engine, simd, slot, wave, seq, .. } = *example;
    [shader_engine.into(), simd.into(), slot.into(), wave.into(), seq.into()]
}

fn side(side: &Option<Side>) -> [Cell; SIDE.len()] {
    let Some(side) = side else { return [const { Cell::Unknown }; SIDE.len()] };
    [
        side.address.into(),
        side.token.map(|token| token.name()).into(),
        side.time.into(),
        side.stall.into(),
        side.duration.into(),
        side.instruction.as_deref().into(),
    ]
}
