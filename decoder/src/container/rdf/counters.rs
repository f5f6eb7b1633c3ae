//! The sampled counters: the driver's raw ones, and those that the Radeon Developer Panel works out
//! from them and appends to the file.

use super::index::Entry;
use super::{Reader, split_gpu_id};
use crate::container::counter::Sampling;
use crate::container::derived::{self, Derived, Group, MAX_TEXT, first_listed_by};
use crate::container::fields::Fields;
use crate::container::{Blob, Counter, CounterKind, MAX_COUNTERS, Unit};
use std::collections::HashMap;

/// The first `count` indices of counters in `fields`, and what follows them.
fn indices(fields: Fields, count: usize) -> Option<(Vec<usize>, Fields)> {
    let (list, rest) = fields.0.split_at_checked(count.checked_mul(4)?)?;
    Some((Fields(list).records(4).map(|index| index.size(0)).collect(), Fields(rest)))
}

impl Reader<'_> {
    pub(super) fn read_counters(&mut self) {
        let sampling = self.named("SpmSession").find_map(|entry| {
            let (gpu_id, header) = split_gpu_id(entry, entry.header, 4);
            let sampling =
                Sampling { interval_cycles: header.u32(4), timestamps: entry.data.clone() };
            self.is_traced(gpu_id).then_some(sampling)
        });
        let is_traced = |entry: &&Entry| self.is_traced(split_gpu_id(entry, entry.header, 4).0);
        let raw: Vec<_> = self.named("SpmCounterData").filter(is_traced).collect();
        let Some(sampling) = sampling else {
            if let Some(entry) = raw.into_iter().chain(self.named("DerivedSpmCtr")).next() {
                let message = "the counters are left out because their timestamps are missing";
                self.capture.report(entry.offset, message);
            }
            return;
        };
        // The named ones come first, so that they outlast the limit on counters.
        self.read_derived_counters(&sampling);
        for entry in raw {
            let header = split_gpu_id(entry, entry.header, 4).1;
            let source = [0, 4, 8].map(|at| header.u32(at));
            match Counter::hardware(source, &sampling, entry.data.clone(), header.size(12)) {
                Some(counter) => self.capture.counters.push(counter),
                None => self.leave_out(entry),
            }
        }
    }

    /// The Panel writes GPU id 0 in these chunks whichever GPU it traced, so the id is not checked.
    fn read_derived_counters(&mut self, sampling: &Sampling) {
        let samples = usize::try_from(sampling.timestamps.len() / 8).unwrap_or(usize::MAX);
        let (mut all, mut positions) = (Vec::new(), HashMap::new());
        for entry in self.named("DerivedSpmCtr").take(MAX_COUNTERS + 1) {
            if let Some(derived) =
                self.read_or_leave_out(entry, |data| counter(entry, data, samples))
            {
                positions.insert(entry.header.size(4), all.len());
                all.push(derived);
            }
        }
        let mut groups = Vec::new();
        for entry in self.named("DerivedSpmGroup").take(MAX_COUNTERS) {
            groups.extend(self.read_or_leave_out(entry, |data| group(entry, data)));
        }

        // The lists hold the indices that the chunks state, which need not be their order.
        let components = all.iter_mut().map(|derived| &mut derived.components);
        for list in components.chain(groups.iter_mut().map(|group| &mut group.members)) {
            *list = list.iter().filter_map(|index| positions.get(index).copied()).collect();
        }
        // A component's chunk is like any counter's, but a counter lists it and no group does.
        let group_of = first_listed_by(all.len(), groups.iter().map(|group| &group.members));
        let user_of = first_listed_by(all.len(), all.iter().map(|derived| &derived.components));
        for (derived, (group, user)) in all.iter_mut().zip(group_of.into_iter().zip(user_of)) {
            if group.is_none() && user.is_some() {
                derived.kind = CounterKind::Component;
            }
        }
        self.capture.counters.extend(derived::counters(&groups, &all, sampling));
    }

    fn read_or_leave_out<T>(
        &mut self,
        entry: &Entry,
        read: impl FnOnce(&bytes::Bytes) -> Option<T>,
    ) -> Option<T> {
        let value = read(&self.data(entry, 0)?);
        if value.is_none() {
            self.leave_out(entry);
        }
        value
    }
}

/// The header has the GPU's id, an index, the number of components, the unit and the lengths of the
/// name and the description. The data has the values, the components' indices and those two texts.
fn counter(entry: &Entry, data: &bytes::Bytes, samples: usize) -> Option<Derived> {
    let header = Fields(entry.header.0.get(..24)?);
    let (values, rest) = data.split_at_checked(samples.checked_mul(8)?)?;
    let (components, texts) = indices(Fields(rest), header.size(8))?;
    let (name, description) = (header.size(16), header.size(20));
    // With another number of samples than the session's, the texts would be read from the values.
    (name.checked_add(description) == Some(texts.len())).then(|| Derived {
        kind: CounterKind::Derived,
        name: texts.text(0, name.min(MAX_TEXT)),
        description: texts.text(name, description.min(MAX_TEXT)),
        unit: Unit::from_number(header.size(12)),
        components,
        values: Blob::plain(data.slice_ref(values)),
    })
}

/// The header has the GPU's id, an index, the number of members and the lengths of the name and the
/// description. The data has the members' indices and those two texts.
fn group(entry: &Entry, data: &[u8]) -> Option<Group> {
    let header = Fields(entry.header.0.get(..20)?);
    let (members, texts) = indices(Fields(data), header.size(8))?;
    Some(Group { name: texts.text(0, header.size(12).min(MAX_TEXT)), members })
}
