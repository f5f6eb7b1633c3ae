//! The labels, barriers and command buffers around one stream's events.

use super::commands::Command;
use super::names;
use crate::container::ApiKind;
use crate::sqtt::command_token::{CommandToken, CommandTokens, QueueId};
use crate::sqtt::marker::Marker;
use crate::trace::{Barrier, CommandBuffer, Label, LabelId, Moment, Trace};

/// Labels and command buffers nested deeper than this are left out.
const MAX_DEPTH: usize = 64;

/// What has begun on one queue and not yet ended, outermost first.
#[derive(Default)]
struct Open {
    labels: Vec<LabelId>,
    /// Pushes past [`MAX_DEPTH`], whose pops must close nothing.
    excess: usize,
    barrier: Option<usize>,
    buffers: Vec<usize>,
}

/// Adds one stream's labels, barriers and command buffers to the trace, and gives each event its
/// label. The commands must have their event numbers, and the trace their events.
/// A barrier of radeonsi's corrects the trace's API.
pub(super) fn annotate(
    tokens: &CommandTokens,
    commands: &[Command],
    stream: u32,
    api: ApiKind,
    trace: &mut Trace,
) {
    let mut queues: [Open; QueueId::COUNT] = Default::default();
    let mut commands =
        commands.iter().filter_map(|command| Some((command, command.event?))).peekable();
    for index in 0..=tokens.0.len() {
        while let Some((command, event)) = commands.next_if(|(it, _)| it.markers_before <= index) {
            trace.events[event as usize].label =
                queues[command.queue.index()].labels.last().copied();
        }
        let Some(logged) = tokens.0.get(index) else { break };
        let open = &mut queues[logged.queue.index()];
        let label = open.labels.last().copied();

        let next_event = commands.peek().map_or(trace.events.len() as u32, |&(_, event)| event);
        let (queue, now) = (logged.queue.queue(), Moment { stream, cycle: logged.cycle });
        let marker = match &logged.token {
            CommandToken::Marker(marker) => &**marker,
            // Pops may be missing, and a wrong label is worse than none.
            CommandToken::Loss => {
                queues = Default::default();
                continue;
            }
            _ => continue,
        };
        match marker {
            Marker::Push(_) if open.labels.len() == MAX_DEPTH => open.excess += 1,
            Marker::Pop if open.excess > 0 => open.excess -= 1,
            Marker::Pop => _ = open.labels.pop(),
            Marker::Push(text) | Marker::Point(text) => {
                let is_point = matches!(marker, Marker::Point(_));
                open.labels.extend((!is_point).then_some(LabelId(trace.labels.len() as u32)));
                let text = text.clone();
                trace.labels.push(Label { text, parent: label, is_point, begin: now, next_event });
            }
            Marker::BarrierStart { reason } => {
                if api == ApiKind::Vulkan && *reason == names::RADEONSI_BARRIER {
                    trace.api = Some(ApiKind::OpenGl);
                }
                open.barrier = Some(trace.barriers.len());
                let (reason, by_driver) = names::barrier_reason(api, *reason).unzip();
                trace.barriers.push(Barrier {
                    queue,
                    begin: now,
                    end: None,
                    next_event,
                    label,
                    reason,
                    by_driver,
                    waits: None,
                    flushes: None,
                    invalidations: None,
                    layout_transitions: Vec::new(),
                });
            }
            Marker::LayoutTransition(flags) => {
                if let Some(barrier) = open.barrier {
                    trace.barriers[barrier].layout_transitions.extend(names::transitions(*flags));
                }
            }
            Marker::BarrierEnd(bits) => {
                if let Some(barrier) = open.barrier.take().map(|index| &mut trace.barriers[index]) {
                    let names::BarrierActions { waits, flushes, invalidations } =
                        names::barrier_actions(*bits);
                    let has_cache_actions = flushes.len() + invalidations.len() > 0;
                    barrier.end = Some(now);
                    barrier.waits = (!waits.is_empty()).then_some(waits);
                    barrier.flushes = has_cache_actions.then_some(flushes);
                    barrier.invalidations = has_cache_actions.then_some(invalidations);
                }
            }
            Marker::BufferStart(id) if open.buffers.len() < MAX_DEPTH => {
                open.buffers.push(trace.command_buffers.len());
                trace.command_buffers.push(CommandBuffer { id: *id, queue, begin: now, end: None });
            }
            Marker::BufferEnd(id) => {
                let buffers = &mut trace.command_buffers;
                if let Some(depth) = open.buffers.iter().rposition(|&at| buffers[at].id == *id) {
                    buffers[open.buffers[depth]].end = Some(now);
                    open.buffers.truncate(depth);
                }
            }
            _ => {}
        }
    }
}
