//! Ties each wave launch of one stream to its stage, its command and its shader.

use std::ops::Range;

use super::commands::{Change, Commands};
use super::mixing::Mixing;
use super::origins::{Origin, Origins};
use super::registers::{EntryPoint, EntryPointId, PerPair, RegisterPair};
use super::stage_queues::StageQueues;
use crate::code::FunctionId;
use crate::sqtt::TimedStream;
use crate::sqtt::command_token::{QueueId, StageNumber};
use crate::trace::{Attribution, LaunchLog, RESTORED};
use crate::{HwStage, PerStage};

/// A launch of an unknown command is taken to belong to one of this many newest ones.
const MAX_IN_FLIGHT: u32 = 128;
/// Where more commands than this share a trace marker, markers are taken to tell nothing of them.
const MAX_GROUP: usize = 32;
/// A shader engine holds no more waves than this, so those that a cut-off stream leaves running
/// are nearly always among this many last launches.
const MAX_RESIDENT_WAVES: usize = 4096;

/// What was in flight when a traced wave started.
#[derive(Clone, Copy, Debug)]
pub(crate) struct LaunchContext {
    /// The launcher bits of its start token.
    pub launcher: u8,
    pub origin: Origin,
    /// The index of the command that its stage or its compute queue was launching, if the trace
    /// tells. If that could be any of several commands with the same shader, it is the first.
    pub head: Option<u32>,
    /// Where its stage stood among [`Commands::graphics`], if trace markers tell.
    pub position: Option<u32>,
    /// How many of those had been issued.
    pub issued: u32,
    /// What each stage's registers held. For compute, that is where its waves do start.
    pub registers: PerStage<Option<EntryPointId>>,
    /// Data was lost, and the pipeline has not drained since. `head` may then be a later command
    /// than the wave's own.
    pub recovering: bool,
}

impl LaunchContext {
    /// Where the wave starts if it belongs to the head of its stage's queue.
    pub fn entry_of_head(&self, commands: &Commands) -> Option<EntryPoint> {
        commands.entry(commands.get(self.head?).entries[self.origin.stage()?])
    }

    /// `head`, unless a loss puts it in doubt.
    pub fn sure_head(&self) -> Option<u32> {
        self.head.filter(|_| !self.recovering)
    }
}

/// What one stream's launches belong to.
#[derive(Debug, Default)]
pub(crate) struct Attributions {
    /// One for each traced wave.
    pub contexts: Vec<LaunchContext>,
    /// The launches of each command. `None` where those of an unknown command may belong to it.
    pub(super) by_command: Vec<PerStage<Option<u32>>>,
    /// For each command.
    pub(super) mixing: Vec<Mixing>,
    /// The launches of each shader. `None` where those in unrecorded code may have gone on to it.
    pub(super) by_shader: foldhash::HashMap<FunctionId, Option<u64>>,
    /// The stages with launches of an unknown shader.
    pub(super) unattributed: PerStage<bool>,
}

/// The state of the queues at one point of the stream, and the results up to there.
struct Follower<'a> {
    commands: &'a Commands,
    origins: &'a Origins,
    registers: PerPair<Option<EntryPointId>>,
    /// The newest command of each compute queue, which is the one that it is launching.
    newest: [Option<u32>; QueueId::COUNT],
    stages: StageQueues,
    /// By stage number: the position up to which draws are already marked as binned together.
    binned_until: [u32; StageNumber::COUNT],
    /// From a loss until the pipeline drains: the latest end of the waves launched since the loss.
    recovering: Option<u64>,
    result: Attributions,
    /// For [`LaunchLog::attributions`].
    log: Vec<Attribution>,
}

impl Attributions {
    /// Also gives each launch in the stream's log its stage and event.
    pub fn follow(timed: &mut TimedStream, commands: &Commands, origins: &Origins) -> Self {
        let mut follower = Follower {
            commands,
            origins,
            registers: PerPair::default(),
            newest: [None; QueueId::COUNT],
            stages: StageQueues::new(commands, origins),
            binned_until: [0; _],
            recovering: None,
            result: Self {
                contexts: Vec::with_capacity(timed.waves.len()),
                by_command: vec![PerStage::all(Some(0)); commands.list.len()],
                mixing: vec![Mixing::default(); commands.list.len()],
                unattributed: PerStage::all(commands.has_losses),
                ..Self::default()
            },
            log: Vec::new(),
        };
        let launches = &mut timed.stream.launches;
        let mut traced = timed.waves.iter().map(|wave| wave.launch as usize).peekable();
        let changes =
            commands.changes.iter().map(|&(before, change)| (before as usize, Some(change)));
        // The launches between two changes all see the same state, so they are taken together.
        let mut done = 0;
        for (before, change) in changes.chain([(launches.len(), None)]) {
            while let Some(launch) = traced.next_if(|&launch| launch < before) {
                let context = follower.context(launches.launchers()[launch]);
                follower.result.contexts.push(context);
            }
            if done < before {
                follower.launch(launches, done..before);
            }
            done = before;
            if let Some(change) = change {
                follower.apply(change);
            }
        }
        // If the stream ends while waves run, the commands in flight may have had more to launch.
        let mut last_launches = (0..launches.len()).rev().take(MAX_RESIDENT_WAVES);
        if last_launches.any(|launch| launches.end(launch).is_none()) {
            follower.forget_all_counts_in_flight();
        }
        launches.attributions = follower.log;
        follower.result
    }
}

impl<'a> Follower<'a> {
    fn apply(&mut self, change: Change) {
        match change {
            Change::Issued(index) if self.commands.get(index).is_empty() => {}
            Change::Issued(index) => {
                let command = self.commands.get(index);
                let has_drained =
                    |&mut last_end: &mut u64| self.stages.all_passed() && last_end < command.cycle;
                self.recovering.take_if(has_drained);
                if self.recovering.is_some() {
                    self.result.by_command[index as usize] = PerStage::all(None);
                }
                match command.queue {
                    QueueId::GRAPHICS => self.stages.issue(),
                    queue => self.newest[queue.index()] = Some(index),
                }
            }
            Change::Written(pair, entry) => self.registers[pair] = entry,
            Change::TraceMarker => self.stages.send_marker(),
            Change::Passed(number) => self.stages.pass(number),
            Change::Loss => {
                self.forget_all_counts_in_flight();
                self.stages.skip_to_end();
                self.recovering = Some(0);
            }
        }
    }

    /// The stage number that a graphics wave follows, and the group that it is launching.
    fn group(&self, launcher: u8, stage: HwStage) -> Option<(StageNumber, Range<u32>)> {
        let number = self.stages.number_for(launcher, stage)?;
        Some((number, self.stages.group(number)?))
    }

    /// The commands of a group that can launch waves in a stage. Normally there is just one.
    fn candidates(&self, group: Range<u32>, stage: HwStage) -> impl Iterator<Item = u32> + use<'a> {
        let commands = self.commands;
        let group = &commands.graphics[group.start as usize..group.end as usize];
        let searched = if group.len() <= MAX_GROUP { group } else { &[] };
        searched.iter().copied().filter(move |&index| commands.get(index).can_use(stage))
    }

    /// See [`LaunchContext::head`].
    fn head(&self, group: Range<u32>, stage: HwStage) -> Option<u32> {
        let mut candidates = self.candidates(group, stage);
        let first = candidates.next()?;
        candidates
            .all(|other| self.commands.have_same_entry([first, other], stage))
            .then_some(first)
    }

    /// What is in flight for a wave that starts now with these launcher bits.
    #[inline(always)]
    fn context(&self, launcher: u8) -> LaunchContext {
        let origin = self.origins.of(launcher);
        let mut registers = PerStage::from_fn(|stage| self.registers[RegisterPair::Stage(stage)]);
        let queue = if let Origin::Queue(queue) = origin { queue } else { QueueId::GRAPHICS };
        let of_stage = registers[HwStage::Cs].filter(|_| queue == QueueId::GRAPHICS);
        registers[HwStage::Cs] = self.registers[RegisterPair::Pipe(queue)].or(of_stage);
        let (head, position) = match origin {
            Origin::Queue(queue) => (self.newest[queue.index()], None),
            Origin::Stage(stage) => match self.group(launcher, stage) {
                Some((_, group)) => (self.head(group.clone(), stage), Some(group.start)),
                None => (None, None),
            },
            Origin::Unknown => (None, None),
        };
        let (issued, recovering) = (self.stages.issued, self.recovering.is_some());
        let position = position.filter(|_| !recovering);
        LaunchContext { launcher, origin, head, position, issued, registers, recovering }
    }

    /// Attributes a range of the log's launches, between which nothing changed.
    fn launch(&mut self, log: &LaunchLog, range: Range<usize>) {
        if let Some(last_end) = &mut self.recovering {
            let ends = range.clone().filter_map(|launch| log.end(launch));
            *last_end = ends.fold(*last_end, u64::max);
        }
        // A range has many launches but few distinct launchers, and counting one is a vector loop.
        let mut rest = &log.launchers()[range.clone()];
        let (mut uncounted, mut seen) = (rest.len() as u32, [false; 256]);
        while uncounted > 0
            && let Some(first) = rest.iter().position(|&launcher| !seen[usize::from(launcher)])
        {
            let launcher = rest[first];
            (rest, seen[usize::from(launcher)]) = (&rest[first..], true);
            let count = bytecount::count(rest, launcher) as u32;
            uncounted -= count;
            if launcher != RESTORED {
                let context = self.context(launcher);
                let event = context.sure_head().and_then(|index| self.commands.get(index).event);
                let (first, stage) = (range.start as u32, context.origin.stage());
                self.log.push(Attribution { first, launcher, stage, event });
                self.count(&context, count);
            }
        }
    }

    /// Adds launches to their command and to their shader.
    fn count(&mut self, context: &LaunchContext, count: u32) {
        let Some(stage) = context.origin.stage() else {
            self.result.unattributed = PerStage::all(true);
            return self.forget_all_counts_in_flight();
        };
        let follows_markers = matches!(context.origin, Origin::Stage(_)) && !context.recovering;
        let group = self.group(context.launcher, stage).filter(|_| follows_markers);
        let of_register = context.registers[stage].filter(|_| stage == HwStage::Cs);
        let Some(head) = context.sure_head() else {
            return self.count_without_command(group.map(|it| it.1), stage, of_register, count);
        };
        let total = &mut self.result.by_command[head as usize][stage];
        *total = total.map(|total| total.saturating_add(count));
        if let Some((number, group)) = group {
            for other in self.candidates(group.clone(), stage).skip(1) {
                self.mix([head, other], stage);
            }
            if stage == HwStage::Ps {
                self.mix_binned(number, group.end);
            }
        }
        let entries = [self.commands.get(head).entries[stage], of_register];
        let entries = entries.into_iter().filter_map(|id| self.commands.entry(id));
        self.count_shader(entries.max_by_key(|entry| entry.shader().is_some()), stage, Some(count));
    }

    /// Launches whose command is not known. If they can only belong to the commands of one group,
    /// the counts of all other commands and shaders stay known.
    fn count_without_command(
        &mut self,
        group: Option<Range<u32>>,
        stage: HwStage,
        of_register: Option<EntryPointId>,
        count: u32,
    ) {
        let commands = self.commands;
        let mut is_confined = false;
        for index in self.candidates(group.unwrap_or_default(), stage) {
            is_confined = true;
            self.result.by_command[index as usize][stage] = None;
            if of_register.is_none() {
                self.count_shader(commands.entry(commands.get(index).entries[stage]), stage, None);
            }
        }
        if !is_confined {
            self.forget_counts_in_flight(stage);
        }
        if !is_confined || of_register.is_some() {
            self.count_shader(commands.entry(of_register), stage, Some(count));
        }
    }

    /// Adds launches to the shader of an entry point. A count of `None` makes its total unknown.
    fn count_shader(&mut self, entry: Option<EntryPoint>, stage: HwStage, count: Option<u32>) {
        let Some(entry) = entry else {
            self.result.unattributed[stage] = true;
            return;
        };
        match (entry.shader(), entry.main) {
            (Some(shader), _) => {
                let total = self.result.by_shader.entry(shader).or_insert(Some(0));
                *total = total.zip(count).map(|(total, count)| total + u64::from(count));
            }
            // The unrecorded code may or may not be a prolog of this shader.
            (None, Some(shader)) => _ = self.result.by_shader.insert(shader, None),
            (None, None) => {}
        }
    }

    /// A pixel wave starts for the command before the position `next`. It may as well belong to
    /// any later draw that is already issued and that can be in the same batch of the binner.
    fn mix_binned(&mut self, number: StageNumber, next: u32) {
        let mut position = next.max(self.binned_until[number.index()]);
        while position < self.stages.issued {
            let pair = [position - 1, position].map(|at| self.commands.graphics[at as usize]);
            if !self.commands.may_share_batch(pair) {
                break;
            }
            self.mix(pair, HwStage::Ps);
            position += 1;
        }
        self.binned_until[number.index()] = position;
    }

    /// Notes that two commands' waves of a stage may be mixed.
    fn mix(&mut self, [earlier, later]: [u32; 2], stage: HwStage) {
        self.result.mixing[earlier as usize].stages[stage] = true;
        let mixing = &mut self.result.mixing[later as usize];
        mixing.stages[stage] = true;
        mixing.earlier = Some(mixing.earlier.map_or(earlier, |other| other.min(earlier)));
    }

    /// Makes a stage's launch count unknown for every command in flight, because launches are
    /// missing or could belong to any of them.
    fn forget_counts_in_flight(&mut self, stage: HwStage) {
        let Range { start, end } = self.stages.in_flight(stage);
        let start = start.max(end.saturating_sub(MAX_IN_FLIGHT));
        let graphics = &self.commands.graphics[start as usize..end as usize];
        for &index in graphics.iter().chain(self.newest.iter().flatten()) {
            self.result.by_command[index as usize][stage] = None;
        }
    }

    fn forget_all_counts_in_flight(&mut self) {
        HwStage::ALL.into_iter().for_each(|stage| self.forget_counts_in_flight(stage));
    }
}
