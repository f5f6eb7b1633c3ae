//! Joins a capture's code objects with its loader events and its pipelines.

use crate::GpuAddress;
use crate::container::{Capture, Correlation, LoaderEvent, QueueEventKind};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// One address at which the driver loaded something.
#[derive(Clone, Copy)]
pub(super) struct Load {
    pub hash: u128,
    pub base: GpuAddress,
    /// Not there at the trace's last submission.
    pub unloaded: bool,
    /// Rises with the time of the last load at this address.
    pub order: usize,
}

/// Replays the loader events, and returns each hash and address once, in the order of the file.
///
/// Drivers go on recording until they write the file, but what was loaded or unloaded after the last
/// submission had no bearing on the trace.
pub(super) fn loads(capture: &Capture) -> Vec<Load> {
    let events = &capture.loader_events;
    let submissions = capture.queue_events.iter().filter(|e| e.kind == QueueEventKind::Submit);
    // If nothing at all was loaded by then, the two lists do not share a clock.
    let last_submission = (submissions.map(|event| event.cpu_timestamp).max())
        .filter(|&last| events.iter().any(|event| event.cpu_timestamp <= last));
    let mut loads = Vec::new();
    let mut positions = HashMap::with_capacity(events.len());
    for event in events.iter().filter(|event| !event.unload) {
        positions.entry((event.hash, event.base)).or_insert_with(|| {
            loads.push(Load { hash: event.hash, base: event.base, unloaded: true, order: 0 });
            loads.len() - 1
        });
    }
    let mut in_time: Vec<&LoaderEvent> = events.iter().collect();
    in_time.retain(|event| last_submission.is_none_or(|last| event.cpu_timestamp <= last));
    in_time.sort_by_key(|event| event.cpu_timestamp);
    for (order, event) in (1..).zip(in_time) {
        if let Some(&position) = positions.get(&(event.hash, event.base)) {
            let load = &mut loads[position];
            load.unloaded = event.unload;
            load.order = if event.unload { load.order } else { order };
        }
    }
    loads
}

/// Gives a hash to each object that states none, as B00P's HSA objects and damaged ones do not.
///
/// Drivers list objects in the order of their first loads, so the hashes that nothing claims belong to
/// these objects in turn. Nothing is assigned unless the counts agree.
pub(super) fn assign_by_order(hashes: &mut [Option<u128>], events: &[LoaderEvent]) {
    let wanted = hashes.iter().filter(|hash| hash.is_none()).count();
    if wanted == 0 {
        return;
    }
    let mut seen: HashSet<u128> = hashes.iter().flatten().copied().collect();
    let loaded = events.iter().filter(|event| !event.unload).map(|event| event.hash);
    let mut unclaimed: Vec<u128> = loaded.filter(|hash| !seen.contains(hash)).collect();
    // A writer may store an object once for each load, or once for all of them.
    if unclaimed.len() != wanted {
        unclaimed.retain(|&hash| seen.insert(hash));
    }
    if unclaimed.len() == wanted {
        let lacking = hashes.iter_mut().filter(|hash| hash.is_none());
        lacking.zip(unclaimed).for_each(|(hash, assigned)| *hash = Some(assigned));
    }
}

/// Each object's loads. Where several objects share a hash, each takes one load and the last the rest.
pub(super) fn loads_by_object(hashes: &[Option<u128>], loads: &[Load]) -> Vec<Vec<Load>> {
    let mut owners: HashMap<u128, Vec<usize>> = HashMap::with_capacity(hashes.len());
    for (object, hash) in hashes.iter().enumerate().rev() {
        if let Some(hash) = hash {
            owners.entry(*hash).or_default().push(object);
        }
    }
    let mut by_object = vec![Vec::new(); hashes.len()];
    for load in loads {
        if let Some(owners) = owners.get_mut(&load.hash) {
            let owner = if owners.len() > 1 { owners.pop() } else { owners.first().copied() };
            by_object[owner.expect("a hash keeps its last owner")].push(*load);
        }
    }
    by_object
}

/// The pipelines that one code object belongs to.
#[derive(Clone, Default)]
pub(super) struct Membership {
    pub api_hashes: Arc<[u64]>,
    pub name: Option<Arc<str>>,
}

pub(super) struct Pipelines {
    by_hash: HashMap<u128, Membership>,
}

impl Pipelines {
    pub fn new(correlations: &[Correlation]) -> Self {
        let mut sorted: Vec<&Correlation> = correlations.iter().collect();
        sorted.sort_by_key(|known| (known.hash, known.api_hash));
        sorted.dedup_by_key(|known| (known.hash, known.api_hash));
        let mut by_hash = HashMap::with_capacity(2 * sorted.len());
        for group in sorted.chunk_by(|a, b| a.hash == b.hash) {
            let membership = Membership {
                api_hashes: group.iter().map(|known| known.api_hash).collect(),
                name: group.iter().find_map(|known| known.name.as_deref()).map(Arc::from),
            };
            by_hash.entry(low_half(group[0].hash)).or_insert_with(|| membership.clone());
            by_hash.insert(group[0].hash, membership);
        }
        Self { by_hash }
    }

    /// For HIP through PAL, only the low half of a correlation's hash is the code object's.
    pub fn of(&self, hash: u128) -> Membership {
        let known = self.by_hash.get(&hash).or_else(|| self.by_hash.get(&low_half(hash)));
        known.cloned().unwrap_or_default()
    }
}

fn low_half(hash: u128) -> u128 {
    hash & u128::from(u64::MAX)
}
