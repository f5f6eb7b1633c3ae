//! How far each stage has come through the graphics queue's commands.
//!
//! A trace marker follows each command, and passes every stage after that command's last wave has
//! started there. So the markers that a stage has seen say which command it is launching:
//!
//! ```text
//! issued     draw 0 | draw 1 | draw 2 | draw 3        | is a trace marker
//! stages        PS ^              GS ^
//! ```
//!
//! The commands between two trace markers are a *group*, which normally has one member. Hardware
//! has confirmed all this for dispatches only.
//!
//! Each [`StageNumber`] has its own place in the commands, so the pixel stage can have four.

use std::ops::Range;

use super::commands::{Change, Commands};
use super::origins::{Origins, stage_number};
use crate::HwStage;
use crate::sqtt::command_token::StageNumber;

/// Commands are named by their positions in [`Commands::graphics`].
pub(super) struct StageQueues {
    /// How many commands the graphics queue has issued.
    pub issued: u32,
    /// The position at which each group starts. The last group is still open.
    group_starts: Vec<u32>,
    /// The group that each stage number is launching. `None` if trace markers do not tell.
    reached: [Option<usize>; StageNumber::COUNT],
    /// If the stream does not show trace markers being sent, one is assumed after each command.
    shows_sending: bool,
}

impl StageQueues {
    /// The state at the start of a stream.
    pub fn new(commands: &Commands, origins: &Origins) -> Self {
        let (mut reached, mut shows_sending) = ([None; StageNumber::COUNT], false);
        for (_, change) in &commands.changes {
            match *change {
                Change::Passed(number) if origins.queues_hold[number.stage()] => {
                    reached[number.index()] = Some(0)
                }
                Change::TraceMarker => shows_sending = true,
                _ => {}
            }
        }
        Self { issued: 0, group_starts: vec![0], reached, shows_sending }
    }

    fn open_group(&self) -> usize {
        self.group_starts.len() - 1
    }

    pub fn issue(&mut self) {
        self.issued += 1;
        if !self.shows_sending {
            self.send_marker();
        }
    }

    pub fn send_marker(&mut self) {
        self.group_starts.push(self.issued);
    }

    /// A trace marker passes a stage. One that was sent before the trace began is ignored.
    pub fn pass(&mut self, number: StageNumber) {
        let open = self.open_group();
        if let Some(reached) = &mut self.reached[number.index()] {
            *reached = (*reached + 1).min(open);
        }
    }

    /// Moves every stage past the commands so far, because a loss hides where the stages are.
    /// A stage can then only be ahead of the truth, and is right again once the pipeline drains.
    pub fn skip_to_end(&mut self) {
        self.send_marker();
        let open = self.open_group();
        self.reached.iter_mut().flatten().for_each(|reached| *reached = open);
    }

    /// Whether every trace marker that was sent has passed every stage.
    pub fn all_passed(&self) -> bool {
        self.reached.iter().flatten().all(|&reached| reached == self.open_group())
    }

    /// The stage number whose trace markers the waves with these launcher bits follow. That is the
    /// waves' own if markers pass it, and else the first of the stage's numbers that they do pass.
    pub fn number_for(&self, launcher: u8, stage: HwStage) -> Option<StageNumber> {
        // The fit of the waves can have given them another stage than their bits name.
        let own = stage_number(launcher).filter(|number| number.stage() == stage);
        let mut numbers = own.into_iter().chain(StageNumber::all_of(stage));
        numbers.find(|number| self.reached[number.index()].is_some())
    }

    /// The group that a stage number is launching.
    pub fn group(&self, number: StageNumber) -> Option<Range<u32>> {
        let reached = self.reached[number.index()]?;
        let end = self.group_starts.get(reached + 1).copied().unwrap_or(self.issued);
        Some(self.group_starts[reached]..end)
    }

    /// The commands that a stage may not have finished launching.
    pub fn in_flight(&self, stage: HwStage) -> Range<u32> {
        let groups = StageNumber::all_of(stage).filter_map(|number| self.group(number));
        groups.map(|group| group.start).min().unwrap_or(0)..self.issued
    }
}
