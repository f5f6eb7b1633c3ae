//! Follows one stream's work down the pipeline, and ties each launch to it.
//!
//! A trace marker follows each draw and passes every stage after that draw's last wave has started
//! there. So the markers that a stage has seen say which draw it is launching:
//!
//! ```text
//! issued     draw 0 | draw 1 | draw 2 | draw 3        | is a trace marker
//! stages        PS ^              GS ^
//! ```

use std::ops::Range;

use super::commands::{Change, Commands};
use super::origins::{Origin, Origins};
use super::registers::{EntryId, Pair};
use crate::HwStage;
use crate::code::FunctionId;
use crate::sqtt::Recording;
use crate::sqtt::signal::QueueId;
use crate::trace::{Attribution, LaunchLog, RESTORED};

/// Draws that a launch of unknown draw is taken to reach back over.
const REACH: u32 = 128;

/// What was in flight when a traced wave started.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Sighting {
    pub launcher: u8,
    pub origin: Origin,
    /// The work that its stage or its compute queue was launching, if the trace tells.
    pub head: Option<u32>,
    /// Where its stage stood among [`Commands::graphics`], if trace markers tell.
    pub position: Option<u32>,
    /// How many of those had been issued.
    pub issued: u32,
    /// What each stage's registers held. For compute, that is where its waves do start.
    pub registers: [Option<EntryId>; 5],
    /// Data was lost, and the pipeline has not drained since. `head` may then be too late a work.
    pub recovering: bool,
}

impl Sighting {
    pub fn sure_head(&self) -> Option<u32> {
        self.head.filter(|_| !self.recovering)
    }
}

#[derive(Debug, Default)]
pub(crate) struct Flight {
    /// One for each traced wave.
    pub sightings: Vec<Sighting>,
    /// By work and stage. `None` where launches of unknown work may belong to it.
    pub(super) by_work: Vec<[Option<u32>; 5]>,
    /// `None` where launches in unrecorded code may have gone on to it.
    pub(super) by_shader: foldhash::HashMap<FunctionId, Option<u64>>,
    /// Stages with launches of an unknown shader.
    pub(super) unattributed: [bool; 5],
}

struct Pipeline<'a> {
    commands: &'a Commands,
    flight: Flight,
    registers: [Option<EntryId>; Pair::COUNT],
    latest: [Option<u32>; QueueId::COUNT],
    issued: u32,
    /// Where the work after each trace marker starts among [`Commands::graphics`].
    groups: Vec<u32>,
    /// Stages that trace markers pass, each with the group that it has reached.
    reached: [Option<usize>; 5],
    /// After a loss, the latest end of the launches since.
    recovering: Option<u64>,
    attributions: Vec<Attribution>,
}

impl Flight {
    /// Also gives each of the stream's launches its stage and event.
    pub fn follow(recording: &mut Recording, commands: &Commands, origins: &Origins) -> Self {
        let by_work = vec![[Some(0); 5]; commands.works.len()];
        let mut pipeline = Pipeline {
            commands,
            flight: Self {
                sightings: Vec::with_capacity(recording.waves.len()),
                by_work,
                unattributed: [commands.has_losses; 5],
                ..Self::default()
            },
            registers: [None; Pair::COUNT],
            latest: [None; QueueId::COUNT],
            issued: 0,
            groups: vec![0],
            reached: [None; 5],
            recovering: None,
            attributions: Vec::new(),
        };
        let mut markers_are_sent = false;
        for (_, change) in &commands.changes {
            match *change {
                Change::Passed(stage) if origins.queues_hold[stage as usize] => {
                    pipeline.reached[stage as usize] = Some(0);
                }
                Change::TraceMarker => markers_are_sent = true,
                _ => {}
            }
        }
        let launches = &mut recording.stream.launches;
        let mut traced = recording.waves.iter().map(|wave| wave.launch as usize).peekable();
        let changes =
            commands.changes.iter().map(|&(before, change)| (before as usize, Some(change)));
        let mut done = 0;
        for (before, change) in changes.chain([(launches.len(), None)]) {
            while let Some(launch) = traced.next_if(|&launch| launch < before) {
                let sighting = pipeline.sighting(launches.launchers()[launch], origins);
                pipeline.flight.sightings.push(sighting);
            }
            if done < before {
                pipeline.launch(launches, done..before, origins);
            }
            done = before;
            change.into_iter().for_each(|change| pipeline.change(change, markers_are_sent));
        }
        if (0..launches.len()).rev().take(4096).any(|launch| launches.end(launch).is_none()) {
            HwStage::ALL.into_iter().for_each(|stage| pipeline.doubt(stage));
        }
        launches.attributions = pipeline.attributions;
        pipeline.flight
    }
}

impl Pipeline<'_> {
    fn change(&mut self, change: Change, markers_are_sent: bool) {
        match change {
            Change::Issued(index) => {
                let work = self.commands.work(index);
                self.latest[work.queue.index()] = Some(index);
                let emptied = self.reached.iter().flatten().all(|&at| at + 1 == self.groups.len());
                self.recovering.take_if(|busy_until| emptied && *busy_until < work.cycle);
                if self.recovering.is_some() {
                    self.flight.by_work[index as usize] = [None; 5];
                }
                if work.queue == QueueId::GRAPHICS {
                    self.issued += 1;
                    self.groups.extend((!markers_are_sent).then_some(self.issued));
                }
            }
            Change::Written(pair, entry) => self.registers[usize::from(pair)] = entry,
            Change::TraceMarker => self.groups.push(self.issued),
            Change::Passed(stage) => {
                if let Some(reached) = &mut self.reached[stage as usize] {
                    *reached = (*reached + 1).min(self.groups.len() - 1);
                }
            }
            // With its queue emptied a stage can only be ahead, and a drain puts it right.
            Change::Loss => {
                HwStage::ALL.into_iter().for_each(|stage| self.doubt(stage));
                self.groups.push(self.issued);
                self.reached.iter_mut().flatten().for_each(|at| *at = self.groups.len() - 1);
                self.recovering = Some(0);
            }
        }
    }

    /// The positions of the works between the last trace marker that passed a stage and the next.
    fn group(&self, stage: HwStage) -> Option<Range<u32>> {
        let reached = self.reached[stage as usize]?;
        Some(self.groups[reached]..self.groups.get(reached + 1).copied().unwrap_or(self.issued))
    }

    #[inline(always)]
    fn sighting(&self, launcher: u8, origins: &Origins) -> Sighting {
        let origin = origins.of(launcher);
        let mut registers: [_; 5] = std::array::from_fn(|stage| self.registers[stage]);
        let queue = if let Origin::Queue(queue) = origin { queue } else { QueueId::GRAPHICS };
        let own = registers[HwStage::Cs as usize].filter(|_| queue == QueueId::GRAPHICS);
        registers[HwStage::Cs as usize] = self.registers[Pair::Pipe(queue).index()].or(own);
        let (head, position) = match origin {
            Origin::Queue(queue) => (self.latest[queue.index()], None),
            Origin::Stage(stage) => self.group(stage).map_or((None, None), |group| {
                let works = &self.commands.graphics[group.start as usize..group.end as usize];
                let mut fitting = (works.iter().filter(|_| works.len() <= 8)).filter(|&&work| {
                    self.commands.work(work).is_dispatch == (stage == HwStage::Cs)
                });
                (fitting.next().copied().filter(|_| fitting.next().is_none()), Some(group.start))
            }),
            Origin::Unknown => (None, None),
        };
        let recovering = self.recovering.is_some();
        let position = position.filter(|_| !recovering);
        Sighting { launcher, origin, head, position, issued: self.issued, registers, recovering }
    }

    fn launch(&mut self, log: &LaunchLog, range: Range<usize>, origins: &Origins) {
        let launchers = &log.launchers()[range.clone()];
        if let Some(busy_until) = &mut self.recovering {
            let ends = range.clone().filter_map(|launch| log.end(launch));
            *busy_until = ends.fold(*busy_until, u64::max);
        }
        // Few launchers are at work at once, and counting one of them is a vector loop.
        let (mut rest, mut left, mut seen) = (launchers, launchers.len() as u32, [false; 256]);
        while left > 0
            && let Some(first) = rest.iter().position(|&launcher| !seen[usize::from(launcher)])
        {
            let launcher = rest[first];
            (rest, seen[usize::from(launcher)]) = (&rest[first..], true);
            let count = bytecount::count(rest, launcher) as u32;
            left -= count;
            if launcher != RESTORED {
                let sighting = self.sighting(launcher, origins);
                let event = sighting.sure_head().and_then(|work| self.commands.work(work).event);
                let (first, stage) = (range.start as u32, sighting.origin.stage());
                self.attributions.push(Attribution { first, launcher, stage, event });
                self.count(sighting, count);
            }
        }
    }

    fn count(&mut self, sighting: Sighting, count: u32) {
        let Some(stage) = sighting.origin.stage() else {
            self.flight.unattributed = [true; 5];
            return HwStage::ALL.into_iter().for_each(|stage| self.doubt(stage));
        };
        let (head, registers) = (sighting.sure_head(), sighting.registers);
        match head {
            Some(work) => {
                let total = &mut self.flight.by_work[work as usize][stage as usize];
                *total = total.map(|total| total.saturating_add(count));
            }
            None => self.doubt(stage),
        }
        let of_head = head.and_then(|work| self.commands.work(work).entries[stage as usize]);
        let of_register = registers[stage as usize].filter(|_| stage == HwStage::Cs);
        let entries = [of_head, of_register].into_iter().filter_map(|id| self.commands.entry(id));
        let Some(entry) = entries.max_by_key(|entry| entry.shader().is_some()) else {
            return self.flight.unattributed[stage as usize] = true;
        };
        if let Some(shader) = entry.shader().or(entry.main) {
            let total = self.flight.by_shader.entry(shader).or_insert(Some(0));
            *total =
                total.filter(|_| entry.shader().is_some()).map(|total| total + u64::from(count));
        }
    }

    /// Launches of a stage may belong to any work in flight, or be missing.
    fn doubt(&mut self, stage: HwStage) {
        let floor = self.issued.saturating_sub(REACH);
        let first =
            self.reached[stage as usize].map_or(0, |reached| self.groups[reached]).max(floor);
        let in_flight = &self.commands.graphics[first as usize..self.issued as usize];
        for &work in in_flight.iter().chain(self.latest[1..].iter().flatten()) {
            self.flight.by_work[work as usize][stage as usize] = None;
        }
    }
}
