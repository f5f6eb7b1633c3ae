//! One wave's records and jumps while they are being worked out.

use crate::GpuAddress;
use crate::trace::{Draft, LaneChange};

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

/// An instruction token that made no record, because its kind is unknown or a rule says that it is
/// no instruction. The sequencer may yet find that it is one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SkippedToken {
    /// From the wave's start.
    pub time: u32,
    pub kind: u8,
}

/// One wave's records before they are stored.
#[derive(Default)]
pub(super) struct Timeline {
    pub records: Draft,
    pub anchors: Anchors,
    pub skipped: Vec<SkippedToken>,
    pub lane_changes: Vec<LaneChange>,
    pub barrier_signals: u32,
    /// Records of traps and context switches.
    pub context_switches: u32,
    pub suspended: bool,
    pub has_unknown_tokens: bool,
}

impl Timeline {
    /// The longest wave whose times fit a record: over a second on any GPU.
    pub const MAX_CYCLES: u64 = 4_000_000_000;

    /// Starts over, with room for at least this many records.
    pub fn reset(&mut self, room: usize) {
        self.records.reset(room);
        self.anchors = Anchors::default();
        self.skipped.clear();
        self.lane_changes.clear();
        (self.barrier_signals, self.context_switches) = (0, 0);
        (self.suspended, self.has_unknown_tokens) = (false, false);
    }
}
