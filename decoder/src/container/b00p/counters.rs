//! The two counter chunks. Each is timestamps, then descriptions, then an array of values a counter.

use super::report_damage;
use super::walk::RawChunk;
use crate::container::counter::Sampling;
use crate::container::derived::{self, Derived, Group, MAX_TEXT};
use crate::container::fields::Fields;
use crate::container::{Blob, Capture, Counter, CounterKind, MAX_COUNTERS, Unit};
use bytes::Bytes;

/// `count` values of `size` bytes at the start of `fields`, if they are all there.
fn array(file: &Bytes, fields: Fields, count: usize, size: usize) -> Option<Blob> {
    Some(Blob::plain(file.slice_ref(fields.0.get(..count.checked_mul(size)?)?)))
}

pub(super) fn read_hardware(file: &Bytes, chunk: RawChunk, capture: &mut Capture) {
    if hardware(file, chunk, &mut capture.counters).is_none() {
        report_damage(chunk, "some of its counters are left out", capture);
    }
}

pub(super) fn read_derived(file: &Bytes, chunk: RawChunk, capture: &mut Capture) {
    if derived(file, chunk.fields, &mut capture.counters).is_none() {
        report_damage(chunk, "some of its counters are left out", capture);
    }
}

/// Adds counters until one is damaged, and then returns `None`.
fn hardware(file: &Bytes, chunk: RawChunk, counters: &mut Vec<Counter>) -> Option<()> {
    let (fields, old) = (chunk.fields, chunk.version().0 < 2);
    let (body, samples, count, stride, interval_cycles) = if old {
        (fields.skip(32), fields.size(20), fields.size(24), 16, fields.u32(28))
    } else {
        let stride = Some(fields.size(32)).filter(|&stride| stride >= 20)?;
        (fields.skip(fields.size(20)), fields.size(24), fields.size(28), stride, fields.u32(36))
    };
    let sampling = Sampling { interval_cycles, timestamps: array(file, body, samples, 8)? };
    let mut descriptors = body.skip(samples * 8).records(stride);
    // Counters that shared their values could make a small file stand for any number of samples.
    let mut unclaimed = body.len();
    for _ in 0..count.min((MAX_COUNTERS + 1).saturating_sub(counters.len())) {
        let about = descriptors.next()?;
        // The offset counts from the body, although the writers' headers say that it is from the chunk.
        let (event, offset, size) = match old {
            true => (about.u32(12), about.size(8), 2),
            false => (about.u32(8), about.size(12), about.size(16)),
        };
        let values = array(file, body.skip(offset), samples, size)?;
        unclaimed = unclaimed.checked_sub(samples * size)?;
        counters.push(Counter::hardware(
            [about.u32(0), about.u32(4), event],
            &sampling,
            values,
            size,
        )?);
    }
    Some(())
}

/// A group, a counter or a component. A group lists its counters, and a counter its components.
#[derive(Clone, Copy)]
struct Record<'a>(Fields<'a>);

impl<'a> Record<'a> {
    fn take_many(rest: &mut Fields<'a>, count: usize) -> Option<Vec<Self>> {
        let take = |_| {
            let record = rest.0.get(..rest.size(0)).filter(|record| record.len() >= 20)?;
            *rest = rest.skip(record.len());
            Some(Self(Fields(record)))
        };
        (0..count.min(MAX_COUNTERS + 1)).map(take).collect()
    }

    fn name(self) -> String {
        self.0.text(self.0.size(4), self.0.size(8).min(MAX_TEXT))
    }

    fn after_name(self) -> Fields<'a> {
        self.0.skip(self.0.size(4)).skip(self.0.size(8))
    }

    fn description(self) -> String {
        self.after_name().text(0, self.0.size(12).min(MAX_TEXT))
    }

    fn members(self) -> impl Iterator<Item = usize> {
        let ids = self.after_name().skip(self.0.size(12)).records(4);
        ids.take(self.0.size(16)).map(|id| id.size(0))
    }
}

/// Adds the counters whose values are there, and returns `None` if those of some are not.
fn derived(file: &Bytes, fields: Fields, counters: &mut Vec<Counter>) -> Option<()> {
    let (body, samples) = (fields.skip(fields.size(16)), fields.size(24));
    let timestamps = array(file, body, samples, 8)?;
    let mut rest = body.skip(samples * 8);
    let groups = Record::take_many(&mut rest, fields.size(28))?;
    let figures = Record::take_many(&mut rest, fields.size(32))?;
    let components = Record::take_many(&mut rest, fields.size(36))?;

    // The file numbers the components by themselves. Here they follow the counters.
    let figures_first = figures.iter().map(|record| {
        let components = record.members().map(|id| id.saturating_add(figures.len())).collect();
        (record, CounterKind::Derived, record.0.u8(20), components)
    });
    let then_components = (components.iter())
        .map(|record| (record, CounterKind::Component, record.0.u8(16), Vec::new()));
    let with_values = |(record, kind, unit, components): (&Record, _, u8, _)| {
        let values = array(file, rest, samples, 8)?;
        rest = rest.skip(samples * 8);
        let (name, description) = (record.name(), record.description());
        let unit = Unit::from_number(unit.into());
        Some(Derived { kind, name, description, unit, components, values })
    };
    let wanted = (MAX_COUNTERS + 1).saturating_sub(counters.len());
    let wanted = wanted.min(figures.len() + components.len());
    let all: Vec<_> =
        figures_first.chain(then_components).take(wanted).map_while(with_values).collect();

    let group =
        |record: &Record| Group { name: record.name(), members: record.members().collect() };
    let groups: Vec<_> = groups.iter().map(group).collect();
    let sampling = Sampling { interval_cycles: fields.u32(40), timestamps };
    counters.extend(derived::counters(&groups, &all, &sampling));
    (all.len() == wanted).then_some(())
}
