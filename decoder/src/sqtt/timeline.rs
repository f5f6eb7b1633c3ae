//! One wave's records and jumps while they are being worked out.

use crate::GpuAddress;
use crate::trace::{LaneChange, Timed};

/// From this record on, the wave ran at this address.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Anchor {
    pub record: u32,
    /// `None` if the token with the address never came.
    pub address: Option<GpuAddress>,
}

/// In order of record.
#[derive(Clone, Debug, Default)]
pub(super) struct Anchors {
    pub list: Vec<Anchor>,
    resolved: usize,
}

impl Anchors {
    pub fn open(&mut self, record: usize) {
        self.list.push(Anchor { record: record as u32, address: None });
    }

    /// An address belongs to the oldest jump that lacks one, or else to the next record.
    pub fn resolve(&mut self, next_record: usize, address: Option<u64>) {
        if self.resolved == self.list.len() {
            self.open(next_record);
        }
        self.list[self.resolved].address = address.map(GpuAddress::new);
        self.resolved += 1;
    }
}

/// One wave's records before they are stored.
#[derive(Default)]
pub(super) struct Timeline {
    records: Vec<Timed>,
    pub len: usize,
    pub anchors: Anchors,
    pub lane_changes: Vec<LaneChange>,
    pub barrier_signals: u32,
    pub suspended: bool,
    pub has_unknown_tokens: bool,
}

impl Timeline {
    /// The longest wave whose times fit a record: over a second on any GPU.
    pub const MAX_CYCLES: u64 = 4_000_000_000;

    /// Starts over, with a buffer for at least this many records.
    pub fn reset(&mut self, room: usize) {
        let mut records = std::mem::take(&mut self.records);
        records.resize(room.max(records.len()), Timed::default());
        *self = Self { records, ..Self::default() };
    }

    /// The records, and the room after them.
    pub fn buffer(&mut self) -> &mut [Timed] {
        &mut self.records
    }

    pub fn records(&mut self) -> &mut [Timed] {
        &mut self.records[..self.len]
    }

    pub fn push(&mut self, record: Timed) {
        match self.records.get_mut(self.len) {
            Some(room) => *room = record,
            None => self.records.push(record),
        }
        self.len += 1;
    }

    pub fn last_mut(&mut self) -> Option<&mut Timed> {
        self.records().last_mut()
    }
}
