//! The sampled counters: each sample, or one row for each counter.

use std::io::{self, Write};

use rgp_decoder::container::{Counter, CounterKind};

use super::table::{Cell, Column, Format, Layout, Table, write_rows};
use crate::analysis::frame::clock::Clock;
use crate::analysis::frame::counters::{Sample, mean};

pub type Sampled<'a> = (&'a Counter, Vec<Sample>);

pub fn write_samples<'a>(
    counters: impl Iterator<Item = Sampled<'a>>,
    clock: &Clock,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    const COLUMNS: [Layout; 7] = [
        Layout::left("counter", 28),
        Layout::left("group", 16),
        Layout::left("kind", 9),
        Layout::left("unit", 7),
        Layout::right("timestamp", 16),
        Layout::right("time", 10),
        Layout::right("value", 12),
    ];
    let rows = counters.flat_map(|(counter, samples)| {
        samples.into_iter().map(|Sample { timestamp, value, .. }| -> [Cell; COLUMNS.len()] {
            [
                counter.name.as_str().into(),
                counter.group.as_str().into(),
                kind(counter).into(),
                counter.unit.name().into(),
                timestamp.into(),
                clock.time_of_timestamp(timestamp).into(),
                value.into(),
            ]
        })
    });
    write_rows(&COLUMNS, rows, format, out)
}

pub fn list<'a>(counters: impl Iterator<Item = Sampled<'a>>) -> Table {
    fn values<'a>((_, samples): &'a Sampled) -> impl Iterator<Item = f64> + 'a {
        samples.iter().filter_map(|sample| sample.value)
    }
    let columns: &[Column<Sampled>] = &[
        ("counter", |r| r.0.name.as_str().into()),
        ("group", |r| r.0.group.as_str().into()),
        ("kind", |r| kind(r.0).into()),
        ("unit", |r| r.0.unit.name().into()),
        ("interval", |r| r.0.interval_cycles.into()),
        ("samples", |r| r.1.len().into()),
        ("min", |r| values(r).reduce(f64::min).into()),
        ("mean", |r| mean(&r.1).into()),
        ("max", |r| values(r).reduce(f64::max).into()),
        ("description", |r| Some(r.0.description.as_str()).filter(|text| !text.is_empty()).into()),
    ];
    Table::from_rows(columns, counters)
}

fn kind(counter: &Counter) -> &'static str {
    match counter.kind {
        CounterKind::Derived => "derived",
        CounterKind::Component => "component",
        _ => "hardware",
    }
}
