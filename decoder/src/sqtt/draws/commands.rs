//! One stream's signals to the draws and dispatches that its queues issued.

use super::names;
use super::registers::{Entry, EntryId, Registers};
use crate::HwStage;
use crate::code::Program;
use crate::sqtt::Recording;
use crate::sqtt::marker::{EventMarker, Marker};
use crate::sqtt::signal::{DrawSign, Logged, QueueId, Signal};
use crate::trace::Evidence;

/// A draw or a dispatch, as one stream saw it.
#[derive(Clone, Debug)]
pub(crate) struct Work {
    pub(super) queue: QueueId,
    pub(super) cycle: u64,
    /// How many markers and losses came before it.
    pub(super) signal: usize,
    pub is_dispatch: bool,
    pub(super) marker: Option<EventMarker>,
    /// Data was lost since the queue's last work.
    pub(super) follows_loss: bool,
    pub(super) object_name: Option<String>,
    pub(super) draw_size: Option<[u32; 2]>,
    pub pipeline: Option<u64>,
    /// By stage. Those of stages that it does not use are left over from earlier work.
    pub entries: [Option<EntryId>; 5],
    /// Its number in the capture. `None` if a loss hides that.
    pub event: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Change {
    /// Index into [`Commands::works`].
    Issued(u32),
    /// A register pair's index, and what it now holds.
    Written(u8, Option<EntryId>),
    TraceMarker,
    Passed(HwStage),
    Loss,
}

#[derive(Debug, Default)]
pub(crate) struct Commands {
    pub entries: Vec<Entry>,
    /// For each entry, a small number that it shares with those that lead to the same code.
    pub codes: Vec<u32>,
    pub works: Vec<Work>,
    /// Indices of the graphics queue's works.
    pub graphics: Vec<u32>,
    /// Each with the number of launches before it.
    pub(super) changes: Vec<(u32, Change)>,
    pub(super) has_losses: bool,
}

#[derive(Default)]
struct QueueState {
    /// The graphics and the compute pipeline.
    bound: [Option<u64>; 2],
    /// The work of the last event marker, if the hardware has not announced it yet.
    marked: Option<usize>,
    last: Option<usize>,
    object_name: Option<String>,
    follows_loss: bool,
}

struct Replay<'a> {
    commands: Commands,
    registers: Registers<'a>,
    queues: [QueueState; QueueId::COUNT],
}

impl Commands {
    pub fn replay(recording: &mut Recording, program: &Program) -> Self {
        let Recording { signals, evidence, stream, .. } = recording;
        let signs = signals.0.iter().filter_map(|logged| match logged.signal {
            Signal::Draw(sign) => Some(sign),
            _ => None,
        });
        // A draw can show in several ways, and must count once.
        let sign = signs.min();
        count_boundaries(&signals.0, evidence);
        let registers = Registers::new(program, stream.generation, &signals.0, evidence);
        let mut replay =
            Replay { commands: Self::default(), registers, queues: Default::default() };
        replay.commands.changes.reserve_exact(signals.0.len());
        // Only markers and losses are needed again, for the labels.
        let mut kept = 0;
        signals.0.retain(|logged| {
            replay.signal(kept, logged, sign);
            let keep = matches!(logged.signal, Signal::Marker(_) | Signal::Loss);
            kept += usize::from(keep);
            keep
        });
        signals.0.shrink_to_fit();
        let (entries, mut known) = (replay.registers.entries, foldhash::HashMap::default());
        let code = |entry: &Entry| {
            let next = known.len() as u32;
            *known.entry((entry.spot, entry.main)).or_insert(next)
        };
        Self { codes: entries.iter().map(code).collect(), entries, ..replay.commands }
    }

    pub fn entry(&self, id: Option<EntryId>) -> Option<Entry> {
        id.map(|id| self.entries[id.index()])
    }

    pub fn work(&self, index: u32) -> &Work {
        &self.works[index as usize]
    }
}

impl Replay<'_> {
    fn signal(&mut self, index: usize, logged: &Logged, sign: Option<DrawSign>) {
        let queue = &mut self.queues[logged.queue.index()];
        match &logged.signal {
            Signal::Register { .. } => {
                if let Some(pair) = self.registers.write(logged, queue.bound) {
                    self.written(logged, pair.index());
                }
            }
            Signal::Draw(seen) if Some(*seen) != sign => {}
            Signal::Draw(_) | Signal::Dispatch => {
                let is_dispatch = matches!(logged.signal, Signal::Dispatch);
                let work =
                    queue.marked.take().unwrap_or_else(|| self.announce(index, logged, None));
                self.commands.works[work].cycle = logged.cycle;
                self.latch(work, is_dispatch);
            }
            Signal::TraceMarker => {
                // With no sign from the hardware, this is the first sure moment after the
                // draw's registers: a driver may write some of them after its marker.
                if let Some(work) = queue.marked.take() {
                    self.latch(work, self.commands.works[work].is_dispatch);
                }
                if logged.queue == QueueId::GRAPHICS {
                    self.commands.changes.push((logged.launches, Change::TraceMarker));
                }
            }
            Signal::Passed(stage) => {
                self.commands.changes.push((logged.launches, Change::Passed(*stage)));
            }
            Signal::Marker(marker) => match &**marker {
                Marker::Bind { compute, hash } => queue.bound[usize::from(*compute)] = Some(*hash),
                Marker::ObjectName(name) => queue.object_name = Some(name.clone()),
                Marker::DrawSize(size) => {
                    if let Some(work) = queue.last {
                        self.commands.works[work].draw_size = Some(*size);
                    }
                }
                Marker::Event(marker) => {
                    let work = self.announce(index, logged, Some(*marker));
                    self.queues[logged.queue.index()].marked = Some(work);
                    self.latch(
                        work,
                        logged.queue != QueueId::GRAPHICS || names::is_dispatch(marker),
                    );
                }
                _ => {}
            },
            Signal::Loss => {
                self.queues.fill_with(|| QueueState { follows_loss: true, ..Default::default() });
                self.registers.doubt().into_iter().for_each(|pair| self.written(logged, pair));
                self.commands.has_losses = true;
                self.commands.changes.push((logged.launches, Change::Loss));
            }
        }
    }

    fn written(&mut self, logged: &Logged, pair: usize) {
        let change = Change::Written(pair as u8, self.registers.current[pair]);
        self.commands.changes.push((logged.launches, change));
    }

    fn announce(&mut self, signal: usize, logged: &Logged, marker: Option<EventMarker>) -> usize {
        let (queue, index) = (&mut self.queues[logged.queue.index()], self.commands.works.len());
        queue.last = Some(index);
        self.commands.works.push(Work {
            queue: logged.queue,
            cycle: logged.cycle,
            signal,
            is_dispatch: false,
            marker,
            follows_loss: std::mem::take(&mut queue.follows_loss),
            object_name: queue.object_name.take(),
            draw_size: None,
            pipeline: None,
            entries: [None; 5],
            event: None,
        });
        if logged.queue == QueueId::GRAPHICS {
            self.commands.graphics.push(index as u32);
        }
        self.commands.changes.push((logged.launches, Change::Issued(index as u32)));
        index
    }

    fn latch(&mut self, work: usize, is_dispatch: bool) {
        let work = &mut self.commands.works[work];
        work.is_dispatch = is_dispatch;
        work.entries = self.registers.snapshot(work.queue, is_dispatch);
        work.pipeline = self.queues[work.queue.index()].bound[usize::from(is_dispatch)];
    }
}

fn count_boundaries(signals: &[Logged], evidence: &mut Evidence) {
    const ITEMS: [&str; 12] = [
        "REG_INIT of type 1",
        "writes to 0xa1fc",
        "event 0x36",
        "dispatch initiators",
        "trace markers sent",
        "driver markers of draws",
        "driver markers of dispatches",
        "trace markers at ps",
        "trace markers at vs",
        "trace markers at gs",
        "trace markers at hs",
        "trace markers at cs",
    ];
    let mut counts = [0; ITEMS.len()];
    for logged in signals {
        counts[match &logged.signal {
            Signal::Draw(sign) => *sign as usize,
            Signal::Dispatch => 3,
            Signal::TraceMarker => 4,
            Signal::Marker(marker) => match &**marker {
                Marker::Event(marker) => 5 + usize::from(names::is_dispatch(marker)),
                _ => continue,
            },
            Signal::Passed(stage) => 7 + *stage as usize,
            _ => continue,
        }] += 1;
    }
    ITEMS
        .iter()
        .zip(counts)
        .for_each(|(item, count)| evidence.add("draw boundaries", *item, count));
}
