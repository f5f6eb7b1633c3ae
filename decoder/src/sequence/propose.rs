//! The shader that the trace itself names for a wave.

use arrayvec::ArrayVec;

use super::window::Candidate;
use crate::HwStage;
use crate::code::Program;
use crate::sqtt::draws::{Commands, EntryPoint, LaunchContext, Origin};
use crate::trace::DecidedBy;

/// How many commands back a compute wave's dispatch is looked for.
const RECENT_COMMANDS: usize = 64;

/// What the compute register and the head of the stage's queue say, the likelier first.
pub(super) type Proposals = ArrayVec<(Candidate, DecidedBy), 2>;

pub(super) struct Proposer<'a> {
    commands: &'a Commands,
    /// Some draw's registers point at recorded code. So we read the right registers, and an address
    /// in them that points at none is code that the driver did not record. A shader dump says
    /// the same of a game that uses only shader objects, since only RADV writes one.
    pub draws_resolve: bool,
}

impl<'a> Proposer<'a> {
    pub fn new(commands: &'a Commands, program: &Program) -> Self {
        let draws = commands.list.iter().filter(|command| !command.is_dispatch);
        let mut entries = draws.flat_map(|draw| draw.entries.0).filter_map(|id| commands.entry(id));
        let draws_resolve = program.has_dump() || entries.any(|entry| entry.shader().is_some());
        Self { commands, draws_resolve }
    }

    /// One that believes every address, which spares a pass over the commands.
    pub fn trusting(commands: &'a Commands) -> Self {
        Self { commands, draws_resolve: true }
    }

    pub fn proposals(&self, context: &LaunchContext) -> Proposals {
        let mut proposals = Proposals::new();
        let Some(stage) = context.origin.stage() else { return proposals };
        let of_head = context.head.and_then(|head| self.commands.get(head).entries[stage]);
        let of_register = context.registers[stage].filter(|_| stage == HwStage::Cs);
        // Recorded code is checked by its fit. An address with no code must be taken on trust.
        let is_believable = |entry: &EntryPoint| {
            let is_sure = stage == HwStage::Cs || self.draws_resolve && !context.recovering;
            entry.location.is_some() || !entry.stale && is_sure
        };
        for (id, by) in [(of_register, DecidedBy::Register), (of_head, DecidedBy::Queue)] {
            if let Some(entry) = self.commands.entry(id).filter(is_believable) {
                let head = self.commands.entry(of_head);
                let is_heads = head.is_some_and(|head| head.location == entry.location);
                let command =
                    context.head.filter(|_| is_heads).or_else(|| self.dispatch_of(entry, context));
                proposals.push((Candidate::new(entry, stage, command), by));
            }
        }
        if matches!(&proposals[..], [a, b] if a.0.entry.location == b.0.entry.location) {
            proposals.pop();
        }
        // Recorded code comes first. Where both are recorded, the register is right on a compute
        // queue, but on the graphics queue its copy may be late.
        let queue_first = matches!(context.origin, Origin::Stage(_));
        proposals.sort_by_key(|(it, by)| {
            (it.entry.location.is_none(), queue_first != (*by == DecidedBy::Queue))
        });
        proposals
    }

    /// The graphics queue's latest dispatch of a shader.
    fn dispatch_of(&self, entry: EntryPoint, context: &LaunchContext) -> Option<u32> {
        let Origin::Stage(_) = context.origin else { return None };
        let issued = &self.commands.graphics[..context.issued as usize];
        let runs_it = |&command: &u32| {
            let own = self.commands.entry(self.commands.get(command).entries[HwStage::Cs]);
            own.is_some_and(|own| own.location == entry.location)
        };
        issued.iter().copied().rev().take(RECENT_COMMANDS).find(runs_it)
    }
}

/// Whether lost data may have hidden the command or the address that a wave really belongs to.
/// A compute wave starts where its register says, so it does not depend on the queues.
pub(super) fn is_only_a_hint(candidate: &Candidate, context: &LaunchContext) -> bool {
    let is_compute = candidate.stage == HwStage::Cs && context.origin.stage() == Some(HwStage::Cs);
    candidate.entry.stale || context.recovering && !is_compute
}
