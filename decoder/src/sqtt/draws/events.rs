//! One list of events from the copies that the shader engines saw, some of them with gaps.

use foldhash::{HashMap, HashMapExt};

use super::annotations::annotate;
use super::commands::{Commands, Work};
use super::flight::Flight;
use super::names;
use crate::HwStage;
use crate::code::Program;
use crate::container::ApiKind;
use crate::sqtt::Recording;
use crate::sqtt::signal::QueueId;
use crate::trace::{Event, Moment, Trace};

/// Events that losses may be taken to have hidden in one capture. Damage can claim any number.
const MAX_LOST_EVENTS: u32 = 1 << 16;

/// A command buffer and the number of an event in it.
type Key = (u32, u32);

fn key(work: &Work) -> Option<Key> {
    work.marker.map(|marker| (marker.command_buffer, marker.number))
}

/// The events of one recording's queues.
#[derive(Default)]
struct Ledger {
    by_queue: [Vec<u32>; QueueId::COUNT],
    /// Positions in `by_queue`, rising. A command buffer that is submitted twice repeats its keys.
    by_key: HashMap<(QueueId, Key), Vec<usize>>,
}

struct Numbering<'a> {
    trace: &'a mut Trace,
    api: ApiKind,
    lost: u32,
}

/// Fills the trace's events, labels, barriers and command buffers, and numbers each work.
pub(crate) fn number_events(
    recordings: &[Recording],
    commands: &mut [Commands],
    api: ApiKind,
    trace: &mut Trace,
) {
    let mut order: Vec<usize> = (0..recordings.len()).collect();
    let recording = |stream: usize| recordings[stream].stream.recording;
    // In each recording, the stream that saw most goes first, and the others follow its numbers.
    order.sort_by_key(|&stream| {
        let Commands { has_losses, works, .. } = &commands[stream];
        (recording(stream), *has_losses, std::cmp::Reverse(works.len()))
    });
    let mut numbering = Numbering { trace, api, lost: 0 };
    for streams in order.chunk_by(|&a, &b| recording(a) == recording(b)) {
        let mut ledger = Ledger::default();
        for &stream in streams {
            numbering.enter(&mut ledger, stream as u32, &mut commands[stream].works);
            if stream == streams[0] {
                let (signals, works) = (&recordings[stream].signals, &commands[stream].works);
                annotate(signals, works, stream as u32, api, numbering.trace);
            }
        }
    }
}

impl Numbering<'_> {
    fn enter(&mut self, ledger: &mut Ledger, stream: u32, works: &mut [Work]) {
        // For each queue: the next position, the last key, and whether the position is sure.
        let mut states = [(0, None::<Key>, true); QueueId::COUNT];
        let mut last_marker = None;
        for work in works {
            let (next, last_key, in_step) = &mut states[work.queue.index()];
            let events = &mut ledger.by_queue[work.queue.index()];
            *in_step &= !work.follows_loss;
            if let Some(key) = key(work) {
                let known = ledger.by_key.get(&(work.queue, key)).map_or(&[][..], Vec::as_slice);
                if let Some(&found) = known.get(known.partition_point(|&at| at < *next)) {
                    *next = found;
                } else if !*in_step {
                    let hidden = hidden_between(*last_key, key);
                    let missing = (*next + hidden as usize).saturating_sub(events.len());
                    let missing = (missing as u32).min(MAX_LOST_EVENTS - self.lost);
                    self.lost += missing;
                    events.extend((0..missing).map(|_| self.add(Event::lost(work.queue.queue()))));
                    *next = events.len().min(*next + hidden as usize);
                }
                (*last_key, *in_step) = (Some(key), true);
            } else if !*in_step && (last_key.is_some() || !ledger.by_key.is_empty()) {
                // The next marker will tell how many were missed, this one among them.
                continue;
            }
            // An indirect command holds many draws under one marker.
            last_marker = work.marker.or(last_marker.filter(|_| !work.is_dispatch));
            let call =
                last_marker.filter(|marker| work.marker.is_some() || names::is_indirect(marker));
            let event =
                || describe(work, stream, call.map(|marker| names::call(self.api, marker.call)));
            if *next == events.len() {
                if let Some(key) = key(work) {
                    ledger.by_key.entry((work.queue, key)).or_default().push(*next);
                }
                let event = event();
                events.push(self.add(event));
            } else if self.trace.events[events[*next] as usize].issued.is_none() {
                self.trace.events[events[*next] as usize] = event();
            }
            work.event = Some(events[*next]);
            *next += 1;
        }
    }

    fn add(&mut self, event: Event) -> u32 {
        self.trace.events.push(event);
        self.trace.events.len() as u32 - 1
    }
}

/// A driver numbers the events of a command buffer one by one. RADV starts each buffer at 0.
fn hidden_between(last: Option<Key>, (buffer, number): Key) -> u32 {
    match last {
        Some((last_buffer, last)) if last_buffer == buffer && number > last => number - last - 1,
        Some((last_buffer, _)) if last_buffer != buffer => number,
        _ => 0,
    }
}

fn describe(work: &Work, stream: u32, call: Option<String>) -> Event {
    Event {
        call: call.unwrap_or_else(|| if work.is_dispatch { "dispatch" } else { "draw" }.into()),
        is_dispatch: work.is_dispatch,
        issued: Some(Moment { stream, cycle: work.cycle }),
        command_buffer: work.marker.map(|marker| marker.command_buffer),
        object_name: work.object_name.clone(),
        pipeline_hash: work.pipeline,
        dimensions: work.marker.and_then(|marker| marker.dimensions),
        draw_size: work.draw_size,
        ..Event::lost(work.queue.queue())
    }
}

/// Adds up the launches of each event and each shader, and gives the events their shaders.
/// The trace must have its streams and waves.
pub(crate) fn count_launches(
    commands: &[Commands],
    flights: &[Flight],
    program: &Program,
    trace: &mut Trace,
) {
    let mut engines = HashMap::new();
    for stream in trace.streams.iter().filter(|stream| stream.launches.len() > 0) {
        *engines.entry(stream.recording).or_insert(0) += 1;
    }
    // For each event: the launches, and the streams with launches that have yet to show it.
    let mut totals = vec![([Some(0u32); 5], None); trace.events.len()];
    let mut used = vec![[false; 5]; trace.events.len()];
    for ((commands, flight), stream) in commands.iter().zip(flights).zip(&trace.streams) {
        for (work, counts) in commands.works.iter().zip(&flight.by_work) {
            let Some(event) = work.event.map(|event| event as usize) else { continue };
            let (sums, missing) = &mut totals[event];
            let missing =
                missing.get_or_insert(engines.get(&stream.recording).copied().unwrap_or(0));
            *missing -= i64::from(stream.launches.len() > 0);
            for stage in 0..5 {
                let possible = (stage == HwStage::Cs as usize) == work.is_dispatch;
                let count = if possible { counts[stage] } else { Some(0) };
                sums[stage] = sums[stage].zip(count).map(|(sum, count)| sum.saturating_add(count));
                used[event][stage] |= possible && (work.is_dispatch || count > Some(0));
                let entry = commands.entry(work.entries[stage]).filter(|entry| !entry.stale);
                let shader = &mut trace.events[event].shaders[stage];
                *shader = shader.or(entry.and_then(|entry| entry.shader()));
            }
        }
        for (&shader, count) in &flight.by_shader {
            let total = trace.launched.entry(shader).or_insert(Some(0));
            *total = total.zip(*count).map(|(total, count)| total + count);
        }
        (0..5).for_each(|stage| trace.unattributed[stage] |= flight.unattributed[stage]);
    }
    for (event, stage) in trace.waves.iter().filter_map(|wave| wave.event.zip(wave.stage)) {
        used[event as usize][stage as usize] = true;
    }
    for ((event, (sums, missing)), used) in trace.events.iter_mut().zip(totals).zip(used) {
        event.waves_launched =
            if missing.is_some_and(|missing| missing <= 0) { sums } else { [None; 5] };
        keep_used_shaders(event, used, program);
    }
}

/// The registers of unused stages keep earlier draws' shaders. And a driver runs its own shaders
/// with no bind marker, so where the two disagree, the addresses are right.
fn keep_used_shaders(event: &mut Event, used: [bool; 5], program: &Program) {
    let pipeline = event.pipeline_hash.map_or(&[][..], |hash| program.pipeline(hash));
    let is_bound = |shader| pipeline.binary_search(&shader).is_ok();
    let mut running =
        event.shaders.iter().zip(used).filter_map(|(shader, used)| shader.filter(|_| used));
    let foreign = !pipeline.is_empty() && !running.all(is_bound);
    event.pipeline_hash.take_if(|_| foreign);
    for (shader, used) in event.shaders.iter_mut().zip(used) {
        shader.take_if(|shader| !used && (foreign || !is_bound(*shader)));
    }
}
