//! The draws and dispatches that one stream's queues issued.

use super::registers::{EntryPoint, EntryPointId, RegisterPair};
use crate::sqtt::command_token::{Binning, QueueId, StageNumber};
use crate::sqtt::marker::EventMarker;
use crate::{HwStage, PerStage};

/// A dispatch, or the draws of one call that share a trace marker, as one stream saw them.
#[derive(Clone, Debug)]
pub(crate) struct Command {
    pub(super) queue: QueueId,
    /// When it was issued.
    pub(super) cycle: u64,
    /// How many of the stream's driver markers and losses came before it.
    pub(super) markers_before: usize,
    pub is_dispatch: bool,
    /// How many draws or dispatches the hardware started for it, if the stream tells.
    pub(super) draws: Option<u32>,
    pub(super) binning: Binning,
    pub(super) marker: Option<EventMarker>,
    /// Data was lost since the queue's last command.
    pub(super) follows_loss: bool,
    pub(super) object_name: Option<String>,
    pub(super) draw_size: Option<[u32; 2]>,
    /// The API hash of the bound pipeline.
    pub pipeline: Option<u64>,
    /// Where its waves start. A stage that it does not use keeps an earlier command's address.
    pub entries: PerStage<Option<EntryPointId>>,
    /// Its number in the capture. `None` if a loss hides that.
    pub event: Option<u32>,
}

impl Command {
    /// Whether the call drew nothing. Such a command is never in flight.
    pub(super) fn is_empty(&self) -> bool {
        self.draws == Some(0)
    }

    /// Whether a command of its sort can launch waves in a stage.
    pub(super) fn can_use(&self, stage: HwStage) -> bool {
        self.is_dispatch == (stage == HwStage::Cs)
    }
}

/// Something that changes which command a stage is launching, or where its waves start.
#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    /// Index into [`Commands::list`]. The command may turn out to be empty.
    Issued(u32),
    /// A pair of entry registers, and what it now holds.
    Written(RegisterPair, Option<EntryPointId>),
    /// The graphics queue sent a trace marker.
    TraceMarker,
    /// A trace marker passed a stage.
    Passed(StageNumber),
    Loss,
}

/// The commands of one stream. A *command index* is an index into `list`, and a *position* is an
/// index into `graphics`.
#[derive(Debug, Default)]
pub(crate) struct Commands {
    /// By [`EntryPointId::index`].
    pub entries: Vec<EntryPoint>,
    /// For each entry point, a small number that it shares with those that lead to the same code.
    pub codes: Vec<u32>,
    /// Those of all queues, in the order of the stream.
    pub list: Vec<Command>,
    /// The indices of the graphics queue's commands, without the empty ones.
    pub graphics: Vec<u32>,
    /// In the order of the stream, each with the number of wave launches before it.
    pub(super) changes: Vec<(u32, Change)>,
    pub(super) has_losses: bool,
}

impl Commands {
    pub fn entry(&self, id: Option<EntryPointId>) -> Option<EntryPoint> {
        id.map(|id| self.entries[id.index()])
    }

    /// The queue of each command, and of each entry point that was set through a compute pipe.
    pub(super) fn queues(&self) -> impl Iterator<Item = QueueId> {
        let pipes = self.changes.iter().filter_map(|(_, change)| match change {
            Change::Written(RegisterPair::Pipe(queue), _) => Some(*queue),
            _ => None,
        });
        self.list.iter().map(|command| command.queue).chain(pipes)
    }

    pub fn get(&self, index: u32) -> &Command {
        &self.list[index as usize]
    }

    /// Whether two commands' waves of a stage start at the same address.
    pub(super) fn have_same_entry(&self, commands: [u32; 2], stage: HwStage) -> bool {
        let [first, second] = commands.map(|index| self.entry(self.get(index).entries[stage]));
        first == second
    }

    /// Whether the binner may put two neighbouring commands of the graphics queue in one batch.
    pub(super) fn may_share_batch(&self, commands: [u32; 2]) -> bool {
        let [first, second] = commands.map(|index| self.get(index));
        let are_draws = !first.is_dispatch && !second.is_dispatch;
        are_draws
            && match first.binning.min(second.binning) {
                Binning::Off => false,
                Binning::WithinPipeline => {
                    first.pipeline == second.pipeline && self.have_same_entry(commands, HwStage::Ps)
                }
                Binning::AcrossPipelines => true,
            }
    }
}
