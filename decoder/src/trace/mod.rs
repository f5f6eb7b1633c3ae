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

pub(crate) use buffer::{Buffer, OutOfMemory, large_vec};
pub use event::{Barrier, CommandBuffer, Event, Label, LabelId, Moment, Queue};
pub use evidence::{Boundary, Evidence, Observation};
pub use foreign::{ForeignRecord, ForeignWave};
pub(crate) use launch_times::{SlotTable, Unpaired, WAVE_SLOTS};
pub use launches::Launch;
pub(crate) use launches::{Attribution, LaunchLog, LaunchWriter, RESTORED, SlotEvent};
pub use records::{Execution, LaneChange, Record, Records, Token, TokenKind};
pub(crate) use store::{Draft, KindsId, LONG, LinesId, Slab, Store, Timed};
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
    pub barriers: Vec<Barrier>,
    pub labels: Vec<Label>,
    pub command_buffers: Vec<CommandBuffer>,
    pub evidence: Evidence,
    pub problems: Vec<Problem>,
    /// The rules that had to be learned to make the waves fit. Most captures need none.
    pub learned: Vec<LearnedRule>,
    /// The API that the driver's markers belong to.
    pub(crate) api: Option<crate::container::ApiKind>,
    pub(crate) launched: BTreeMap<FunctionId, Option<u64>>,
    /// Stages with launches that could not be traced back to a shader.
    pub(crate) unattributed: PerStage<bool>,
}

impl Trace {
    /// The timed records of one of this trace's waves.
    pub fn records<'a>(&'a self, wave: &'a Wave) -> Records<'a> {
        self.streams[wave.stream as usize].store.records(wave)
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
