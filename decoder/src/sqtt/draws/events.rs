//! Makes one list of events from the copies that the shader engines saw, some of them with gaps.

use foldhash::HashMap;

use super::annotations::annotate;
use super::commands::{Command, Commands};
use super::names;
use crate::container::ApiKind;
use crate::sqtt::TimedStream;
use crate::sqtt::command_token::QueueId;
use crate::sqtt::marker::EventMarker;
use crate::trace::{Event, Moment, Trace};

/// Events that losses may be taken to have hidden in one capture. Damage can claim any number.
const MAX_LOST_EVENTS: u32 = 1 << 16;

/// How the driver's marker names an event. A command buffer that is submitted twice repeats its keys.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Key {
    command_buffer: u32,
    number: u32,
}

impl Key {
    fn of(command: &Command) -> Option<Self> {
        command.marker.map(|it| Self { command_buffer: it.command_buffer, number: it.number })
    }

    /// How many events must lie between an earlier key and this one. A driver numbers the events
    /// of a command buffer one by one, and RADV starts each buffer at 0.
    fn events_since(self, last: Option<Self>) -> u32 {
        match last {
            Some(last) if last.command_buffer != self.command_buffer => self.number,
            Some(last) if self.number > last.number => self.number - last.number - 1,
            _ => 0,
        }
    }
}

/// The events that the streams of one recording have shown so far.
#[derive(Default)]
struct KnownEvents {
    /// The event numbers of each queue, in order.
    by_queue: [Vec<u32>; QueueId::COUNT],
    /// The indices into `by_queue` at which each key occurs, in rising order.
    by_key: HashMap<(QueueId, Key), Vec<usize>>,
}

/// Where one stream stands in the known events of one queue.
#[derive(Clone, Copy, Default)]
struct Cursor {
    /// The index of the event that its next command is a copy of.
    next: usize,
    last_key: Option<Key>,
    /// The last marker, if it was of an indirect draw. It names the commands up to the next one.
    indirect: Option<EventMarker>,
    /// Data was lost, and no marker has come since to say how many commands were.
    is_adrift: bool,
}

struct Numbering<'a> {
    trace: &'a mut Trace,
    api: ApiKind,
    /// How many events have been added of which only the number is known.
    lost: u32,
}

/// Fills the trace's events, labels, barriers and command buffers, and gives each command the
/// number of its event.
pub(crate) fn number_events(
    streams: &[TimedStream],
    commands: &mut [Commands],
    api: ApiKind,
    trace: &mut Trace,
) {
    let mut order: Vec<usize> = (0..streams.len()).collect();
    let recording = |stream: usize| streams[stream].stream.recording;
    // In each recording, the stream that saw most goes first, and the others follow its numbers.
    order.sort_by_key(|&stream| {
        let Commands { has_losses, list, .. } = &commands[stream];
        (recording(stream), *has_losses, std::cmp::Reverse(list.len()))
    });
    trace.api = Some(api);
    let mut numbering = Numbering { trace, api, lost: 0 };
    for of_recording in order.chunk_by(|&a, &b| recording(a) == recording(b)) {
        let mut known = KnownEvents::default();
        for &stream in of_recording {
            let list = &mut commands[stream].list;
            numbering.number(&mut known, stream as u32, list);
            if stream == of_recording[0] {
                annotate(
                    &streams[stream].command_tokens,
                    list,
                    stream as u32,
                    api,
                    numbering.trace,
                );
            }
        }
    }
}

impl Numbering<'_> {
    /// Matches one stream's commands with the known events, and adds those that are new.
    fn number(&mut self, known: &mut KnownEvents, stream: u32, commands: &mut [Command]) {
        let mut cursors = [Cursor::default(); QueueId::COUNT];
        for command in commands {
            let cursor = &mut cursors[command.queue.index()];
            cursor.is_adrift |= command.follows_loss;
            if let Some(key) = Key::of(command) {
                self.seek(known, cursor, command.queue, key);
            } else if cursor.is_adrift && (cursor.last_key.is_some() || !known.by_key.is_empty()) {
                // The next marker will tell how many were missed, this one among them.
                continue;
            }
            let api = self.api;
            if let Some(marker) = command.marker {
                let is_indirect = names::has_vulkan_numbers(api) && names::may_be_indirect(&marker);
                cursor.indirect = is_indirect.then_some(marker);
            } else if command.is_dispatch && command.queue == QueueId::GRAPHICS {
                // Only on a compute queue can a draw call dispatch, for its task shader.
                cursor.indirect = None;
            }
            let marker = command.marker.or(cursor.indirect);
            let event = || describe(command, stream, marker.map(|it| names::call(api, it.call)));

            let numbers = &mut known.by_queue[command.queue.index()];
            if cursor.next == numbers.len() {
                if let Some(key) = Key::of(command) {
                    known.by_key.entry((command.queue, key)).or_default().push(cursor.next);
                }
                numbers.push(self.add(event()));
            }
            let number = numbers[cursor.next];
            let known_event = &mut self.trace.events[number as usize];
            // An earlier stream may have lost what this one saw.
            if known_event.issued.is_none() {
                *known_event = event();
            }
            command.event = Some(number);
            cursor.next += 1;
        }
    }

    /// Moves a cursor to the event that a marker names. If no stream has shown that event and data
    /// was lost, it first adds the events that the marker's number says were missed.
    fn seek(&mut self, known: &mut KnownEvents, cursor: &mut Cursor, queue: QueueId, key: Key) {
        let indices = known.by_key.get(&(queue, key)).map_or(&[][..], Vec::as_slice);
        if let Some(&found) = indices.get(indices.partition_point(|&at| at < cursor.next)) {
            cursor.next = found;
        } else if cursor.is_adrift {
            let numbers = &mut known.by_queue[queue.index()];
            let wanted = cursor.next + key.events_since(cursor.last_key) as usize;
            let missing = wanted.saturating_sub(numbers.len()) as u32;
            let missing = missing.min(MAX_LOST_EVENTS - self.lost);
            self.lost += missing;
            numbers.extend((0..missing).map(|_| self.add(Event::lost(queue.queue()))));
            cursor.next = wanted.min(numbers.len());
        }
        (cursor.last_key, cursor.is_adrift) = (Some(key), false);
    }

    fn add(&mut self, event: Event) -> u32 {
        self.trace.events.push(event);
        self.trace.events.len() as u32 - 1
    }
}

/// The event of a command, as yet without its label, its shaders and its counts.
fn describe(command: &Command, stream: u32, call: Option<String>) -> Event {
    Event {
        call: call.unwrap_or_else(|| if command.is_dispatch { "dispatch" } else { "draw" }.into()),
        is_dispatch: command.is_dispatch,
        issued: Some(Moment { stream, cycle: command.cycle }),
        command_buffer: command.marker.map(|marker| marker.command_buffer),
        object_name: command.object_name.clone(),
        pipeline_hash: command.pipeline,
        dimensions: command.marker.and_then(|marker| marker.dimensions),
        draw_size: command.draw_size,
        ..Event::lost(command.queue.queue())
    }
}
