//! The draws that may have been in flight when a wave started, and their shaders.

use std::ops::Range;

use super::path::Start;
use crate::sqtt::draws::{Commands, EntryPoint, EntryPointId, LaunchContext};
use crate::{HwStage, PerStage};

/// Binning can interleave the pixel waves of neighbouring draws, so this many earlier ones count.
const BEHIND: u32 = 8;
/// The most draws that are taken to be in flight.
const MAX_DRAWS: u32 = 128;

/// Where a wave may have started.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub entry: EntryPoint,
    pub stage: HwStage,
    /// The draw or dispatch that would have launched it, as an index into [`Commands::list`].
    pub command: Option<u32>,
    /// That command's index into [`Commands::graphics`].
    pub position: Option<u32>,
    /// Another command in the window has the same shader.
    pub repeated: bool,
}

impl Candidate {
    pub fn new(entry: EntryPoint, stage: HwStage, command: Option<u32>) -> Self {
        Self { entry, stage, command, position: None, repeated: false }
    }

    pub fn start(&self, commands: &Commands) -> Start {
        let pipeline = self.command.and_then(|command| commands.get(command).pipeline);
        Start { entry: self.entry, pipeline }
    }

    pub fn event(&self, commands: &Commands) -> Option<u32> {
        self.command.and_then(|command| commands.get(command).event)
    }
}

/// The commands of the graphics queue that may have been in flight, and the one to come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Draws {
    /// The oldest that the wave's stage may still have been launching.
    pub cursor: u32,
    issued: u32,
    /// The addresses that are written for the command to come.
    pub registers: PerStage<Option<EntryPointId>>,
    /// There were more than [`MAX_DRAWS`], and the oldest are left out.
    pub clipped: bool,
}

impl Draws {
    pub fn new(&LaunchContext { issued, registers, .. }: &LaunchContext, cursor: u32) -> Self {
        let oldest = issued.saturating_sub(MAX_DRAWS);
        Self { cursor: cursor.clamp(oldest, issued), issued, registers, clipped: cursor < oldest }
    }

    /// Among [`Commands::graphics`].
    pub fn positions(&self) -> Range<usize> {
        self.cursor.saturating_sub(BEHIND) as usize..self.issued as usize
    }

    /// Those of all stages, since the wave's own is a guess: first from the cursor on, in order,
    /// then those behind it, then what the registers hold. Each comes with its [`Commands::codes`].
    fn candidates(self, commands: &Commands) -> impl Iterator<Item = (u32, Candidate)> {
        let behind = (self.positions().start as u32..self.cursor).rev();
        let positions = (self.cursor..self.issued).chain(behind).map(Some).chain([None]);
        positions.flat_map(move |position| {
            let command = position.map(|position| commands.graphics[position as usize]);
            let entries = command.map_or(self.registers, |command| commands.get(command).entries);
            HwStage::ALL.into_iter().filter_map(move |stage| {
                let index = entries[stage]?.index();
                let candidate = Candidate::new(commands.entries[index], stage, command);
                Some((commands.codes[index], Candidate { position, ..candidate }))
            })
        })
    }
}

/// The candidates of some draws, each once. It is kept while they do not change, since most waves
/// start under the same draws as the last.
#[derive(Default)]
pub(super) struct Window {
    draws: Draws,
    pub candidates: Vec<Candidate>,
    /// Indices into `candidates`, by code and stage.
    indices: foldhash::HashMap<(u32, HwStage), usize>,
}

impl Window {
    pub fn update(&mut self, commands: &Commands, draws: Draws) {
        if std::mem::replace(&mut self.draws, draws) == draws && super::cache::is_enabled() {
            return;
        }
        self.candidates.clear();
        self.indices.clear();
        draws.candidates(commands).for_each(|(code, candidate)| {
            let index =
                self.indices.entry((code, candidate.stage)).or_insert(self.candidates.len());
            match self.candidates.get_mut(*index) {
                Some(first) => first.repeated |= candidate.command.is_some(),
                None => self.candidates.push(candidate),
            }
        });
    }
}
