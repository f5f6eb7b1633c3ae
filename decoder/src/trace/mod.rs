//! A decoded thread trace: plain data, whichever decoder made it.

mod buffer;
mod event;
mod evidence;
mod foreign;
mod launch_times;
mod launches;
mod pool;
mod records;
mod store;
mod stream;
mod wave;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::OnceLock;

pub(crate) use buffer::{Buffer, OutOfMemory, large_vec};
pub use event::{Barrier, CommandBuffer, Event, Label, LabelId, Moment, Queue};
pub use evidence::{Boundary, Evidence, Observation};
pub use foreign::{ForeignRecord, ForeignWave};
pub(crate) use launch_times::{SlotTable, Unpaired, WAVE_SLOTS};
pub use launches::Launch;
pub(crate) use launches::{Attribution, LaunchLog, LaunchWriter, RESTORED, SlotEvent};
pub use records::{Execution, LaneChange, Record, Records, Token, TokenKind};
pub(crate) use store::{Draft, KindsId, LONG, LinePool, LinesId, Slab, Store, Timed};
pub use stream::{ClockSample, Fault, FaultKind, Stream};
pub(crate) use stream::{Corrections, Variant};
pub use wave::{Cause, Confidence, DecidedBy, Mismatch, Repair, RepairKind, Status, Verdict, Wave};

use crate::code::FunctionId;
use crate::{Generation, LearnedRule, PerStage, Problem};

/// Everything that a capture's token streams say. Times are shader clock cycles.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Trace {
    /// `None` if no stream could be read.
    pub generation: Option<Generation>,
    /// By shader engine, then by recording.
    pub streams: Vec<Stream>,
    /// The waves that have timed records, by stream and then by start. The index is the wave's number.
    pub waves: Vec<Wave>,
    /// Draws and dispatches. The index is the event's number.
    pub events: Vec<Event>,
    /// From the driver's markers, in the order in which the command processor reached them.
    pub barriers: Vec<Barrier>,
    /// The application's debug labels, one for each use. A [`LabelId`] is an index into them.
    pub labels: Vec<Label>,
    /// From the driver's markers, one for each execution, in order of beginning.
    pub command_buffers: Vec<CommandBuffer>,
    /// Counts of how this capture's tokens behaved, where hardware has not confirmed the rules.
    pub evidence: Evidence,
    /// What was wrong with the streams, or with the fit of their waves to the code.
    pub problems: Vec<Problem>,
    /// The rules that had to be learned to make the waves fit. Most captures need none.
    pub learned: Vec<LearnedRule>,
    /// The API that the driver's markers belong to.
    pub(crate) api: Option<crate::container::ApiKind>,
    pub(crate) launched: BTreeMap<FunctionId, Option<u64>>,
    /// Stages with launches that could not be traced back to a shader.
    pub(crate) unattributed: PerStage<bool>,
    /// By stream, SIMD and slot.
    pub(crate) by_slot: OnceLock<BTreeMap<(u32, u8, u8), SlotWaves>>,
}

/// The start and the number of each wave of one slot, in order.
type SlotWaves = Vec<(u64, u32)>;

impl Trace {
    /// The timed records of one of this trace's waves.
    pub fn records<'a>(&'a self, wave: &'a Wave) -> Records<'a> {
        self.streams[wave.stream as usize].store.records(wave)
    }

    /// The numbers of the waves that may have been on a SIMD during `cycles` or at their end, in no
    /// order. Of the waves whose end is unknown, some may have ended before.
    pub fn waves_on_simd(&self, stream: u32, simd: u8, cycles: Range<u64>) -> Vec<u32> {
        let slots = self.by_slot.get_or_init(|| {
            let mut slots = BTreeMap::<_, SlotWaves>::new();
            for (number, wave) in (0..).zip(&self.waves) {
                let slot = slots.entry((wave.stream, wave.simd, wave.slot)).or_default();
                slot.push((wave.start, number));
            }
            slots
        });
        let reaches = |&it: &u32| self.waves[it as usize].end.is_none_or(|end| end >= cycles.start);
        let mut found = Vec::new();
        for (_, waves) in slots.range((stream, simd, 0)..=(stream, simd, u8::MAX)) {
            // A slot holds one wave at a time, but a gfx9 wave may end just after the next starts.
            let first = waves.partition_point(|&(start, _)| start < cycles.start).saturating_sub(2);
            let started = waves[first..].iter().take_while(|&&(start, _)| start <= cycles.end);
            found.extend(started.map(|&(_, number)| number).filter(reaches));
        }
        found
    }

    /// How many waves of a shader were launched on all SIMDs, if the trace tells.
    pub fn waves_launched(&self, shader: FunctionId, stage: crate::HwStage) -> Option<u64> {
        let known = !self.unattributed[stage];
        self.launched.get(&shader).copied().unwrap_or(Some(0)).filter(|_| known)
    }

    /// A label and those around it, outermost first.
    pub fn label_path(&self, label: LabelId) -> Vec<&Label> {
        let parent = |label: &&Label| label.parent.map(|id| &self.labels[id.index()]);
        let mut path: Vec<_> =
            std::iter::successors(Some(&self.labels[label.index()]), parent).collect();
        path.reverse();
        path
    }
}
