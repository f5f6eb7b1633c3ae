//! Turns one stream's command tokens into the draws and dispatches that its queues issued.
//!
//! For each API call a driver writes an event marker, the draw, and a trace marker. But one call is
//! not always one draw:
//!
//! | Call | Tokens | Commands |
//! |---|---|---|
//! | `vkCmdDrawMulti*`, multiview | marker, draw, draw, trace marker | One, of two draws |
//! | An indirect multi-draw | marker, draw, trace marker, draw, trace marker | Two |
//! | Skipped by conditional rendering, or an indirect count of 0 | marker | An empty one |
//!
//! The source is Mesa's `radv_cmd_buffer.c`.

use super::boundaries::Boundaries;
use super::commands::{Change, Command, Commands};
use super::names;
use super::registers::{BoundPipelines, EntryPoint, Registers};
use crate::PerStage;
use crate::code::Program;
use crate::sqtt::TimedStream;
use crate::sqtt::command_token::{Binning, CommandToken, LoggedToken, QueueId};
use crate::sqtt::marker::{EventMarker, Marker};

#[derive(Default)]
struct QueueState {
    bound: BoundPipelines,
    /// The command of the last event marker, until the hardware's own token for it arrives.
    marked: Option<usize>,
    /// A command buffer has ended since that marker.
    buffer_has_ended: bool,
    /// The draw command that a further draw would join, until its trace marker is sent.
    open: Option<usize>,
    /// The newest command.
    last: Option<usize>,
    /// The kernel name for the next command.
    object_name: Option<String>,
    follows_loss: bool,
}

struct Replay<'a> {
    commands: Commands,
    registers: Registers<'a>,
    queues: [QueueState; QueueId::COUNT],
    binning: Binning,
    boundaries: Boundaries,
    /// The driver markers and losses so far.
    markers: usize,
}

impl Commands {
    /// Leaves the stream only its driver markers and losses, which the labels need later.
    pub fn replay(timed: &mut TimedStream, program: &Program) -> Self {
        let TimedStream { command_tokens: tokens, evidence, stream, .. } = timed;
        let mut replay = Replay {
            commands: Self { changes: Vec::with_capacity(tokens.0.len()), ..Self::default() },
            registers: Registers::new(program, stream.generation, &tokens.0, evidence),
            queues: Default::default(),
            binning: Binning::default(),
            boundaries: Boundaries::survey(&tokens.0, evidence),
            markers: 0,
        };
        tokens.0.retain(|logged| {
            replay.token(logged);
            let keep = matches!(logged.token, CommandToken::Marker(_) | CommandToken::Loss);
            replay.markers += usize::from(keep);
            keep
        });
        tokens.0.shrink_to_fit();
        replay.finish();

        let (entries, mut known) = (replay.registers.entries, foldhash::HashMap::default());
        let code = |entry: &EntryPoint| {
            let next = known.len() as u32;
            *known.entry((entry.location, entry.main)).or_insert(next)
        };
        Self { codes: entries.iter().map(code).collect(), entries, ..replay.commands }
    }
}

impl Replay<'_> {
    fn token(&mut self, logged: &LoggedToken) {
        let queue = &mut self.queues[logged.queue.index()];
        match &logged.token {
            CommandToken::Register { .. } => {
                if let Some(pair) = self.registers.write(logged, queue.bound) {
                    self.log(logged, Change::Written(pair, self.registers.current[pair]));
                }
            }
            CommandToken::Binning(binning) => self.binning = *binning,
            CommandToken::Draw(token) => {
                if Some(*token) == self.boundaries.draw_token
                    && !self.join_open_command(logged.queue)
                {
                    self.initiator(logged, false);
                }
            }
            CommandToken::Dispatch => self.initiator(logged, true),
            CommandToken::TraceMarker => {
                queue.open = None;
                // Where the hardware gives no token for a draw, this is the first moment at which
                // its registers are surely written: a driver may write some after its marker.
                if let Some(index) = queue.marked.take() {
                    self.read_state(index, self.commands.list[index].is_dispatch);
                }
                if logged.queue == QueueId::GRAPHICS {
                    self.log(logged, Change::TraceMarker);
                }
            }
            CommandToken::Passed(number) => self.log(logged, Change::Passed(*number)),
            CommandToken::Marker(marker) => self.marker(logged, marker),
            CommandToken::Loader(marker) => self.registers.loaded.apply(marker),
            CommandToken::Loss => {
                self.forget_open_count();
                self.binning = self.binning.max(Binning::default());
                self.queues.fill_with(|| QueueState { follows_loss: true, ..Default::default() });
                for pair in self.registers.mark_stale() {
                    self.log(logged, Change::Written(pair, self.registers.current[pair]));
                }
                self.commands.has_losses = true;
                self.log(logged, Change::Loss);
            }
        }
    }

    /// The hardware starts a dispatch, or the first draw of a command.
    fn initiator(&mut self, logged: &LoggedToken, is_dispatch: bool) {
        let marked = self.queues[logged.queue.index()].marked.take();
        let index = marked.unwrap_or_else(|| self.add(logged, None));
        self.read_state(index, is_dispatch);
        self.queues[logged.queue.index()].open = (!is_dispatch).then_some(index);
        let command = &mut self.commands.list[index];
        command.cycle = logged.cycle;
        // The loss may have taken this command's marker and its first draws.
        let may_lack_draws = command.follows_loss && command.marker.is_none() && !is_dispatch;
        command.draws = (!may_lack_draws).then_some(1);
    }

    /// Counts a draw for the queue's open command if it is part of that, and says whether it is.
    fn join_open_command(&mut self, queue: QueueId) -> bool {
        let Some(index) = self.queues[queue.index()].open else { return false };
        let command = &mut self.commands.list[index];
        // Without trace markers, only the marker of a direct call shows that draws belong together.
        let is_one_call = self.boundaries.sends_trace_markers(queue)
            || command.marker.is_some_and(|marker| !names::may_be_indirect(&marker));
        let joins = is_one_call && self.registers.still_hold(&command.entries);
        if joins {
            command.draws = command.draws.map(|draws| draws.saturating_add(1));
        }
        joins
    }

    /// The tokens break off before the open command's trace marker, so it may have had more draws.
    fn forget_open_count(&mut self) {
        if let Some(index) = self.queues[QueueId::GRAPHICS.index()].open
            && self.boundaries.sends_trace_markers(QueueId::GRAPHICS)
        {
            self.commands.list[index].draws = None;
        }
    }

    /// No token from the hardware followed the queue's last event marker. If this stream has such
    /// tokens for other commands, then that call drew nothing.
    fn abandon_marker(&mut self, queue: QueueId) {
        let Some(index) = self.queues[queue.index()].marked.take() else { return };
        let command = &mut self.commands.list[index];
        if self.boundaries.shows_commands(queue, command.is_dispatch) {
            command.draws = Some(0);
            self.commands.graphics.pop_if(|last| *last as usize == index);
        }
    }

    /// The stream ends. A last marker with no draw is an empty call only if its command buffer has
    /// ended, because otherwise the stream may just be cut off.
    fn finish(&mut self) {
        self.forget_open_count();
        for queue in QueueId::all() {
            if self.queues[queue.index()].buffer_has_ended {
                self.abandon_marker(queue);
            }
        }
    }

    fn marker(&mut self, logged: &LoggedToken, marker: &Marker) {
        let queue = &mut self.queues[logged.queue.index()];
        // A driver writes no other marker between the draws of one call.
        if !matches!(marker, Marker::DrawSize(_)) {
            queue.open = None;
        }
        match marker {
            Marker::Bind { compute: true, hash } => queue.bound.compute = Some(*hash),
            Marker::Bind { compute: false, hash } => queue.bound.graphics = Some(*hash),
            Marker::ObjectName(name) => queue.object_name = Some(name.clone()),
            Marker::DrawSize(size) => {
                if let Some(index) = queue.last {
                    self.commands.list[index].draw_size.get_or_insert(*size);
                }
            }
            Marker::BufferEnd(_) => queue.buffer_has_ended = true,
            Marker::Event(marker) => {
                queue.buffer_has_ended = false;
                self.abandon_marker(logged.queue);
                let index = self.add(logged, Some(*marker));
                self.queues[logged.queue.index()].marked = Some(index);
                let is_dispatch = logged.queue != QueueId::GRAPHICS || names::is_dispatch(marker);
                self.read_state(index, is_dispatch);
            }
            _ => {}
        }
    }

    fn log(&mut self, logged: &LoggedToken, change: Change) {
        self.commands.changes.push((logged.launches, change));
    }

    /// Adds a command, and returns its index.
    fn add(&mut self, logged: &LoggedToken, marker: Option<EventMarker>) -> usize {
        let (queue, index) = (&mut self.queues[logged.queue.index()], self.commands.list.len());
        queue.last = Some(index);
        self.commands.list.push(Command {
            queue: logged.queue,
            cycle: logged.cycle,
            markers_before: self.markers,
            is_dispatch: false,
            draws: None,
            binning: self.binning,
            marker,
            follows_loss: std::mem::take(&mut queue.follows_loss),
            object_name: queue.object_name.take(),
            draw_size: None,
            pipeline: None,
            entries: PerStage::default(),
            event: None,
        });
        if logged.queue == QueueId::GRAPHICS {
            self.commands.graphics.push(index as u32);
        }
        self.log(logged, Change::Issued(index as u32));
        index
    }

    /// Gives a command the shaders, the pipeline and the binning that are set now.
    fn read_state(&mut self, index: usize, is_dispatch: bool) {
        let command = &mut self.commands.list[index];
        command.is_dispatch = is_dispatch;
        command.binning = self.binning;
        command.entries = self.registers.issue(command.queue, is_dispatch);
        command.pipeline = self.queues[command.queue.index()].bound.get(is_dispatch);
    }
}
