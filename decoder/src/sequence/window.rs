//! The shaders of the draws that may have been in flight.

use std::ops::Range;

use crate::HwStage;
use crate::sqtt::draws::{Commands, Entry, EntryId, Sighting};

/// Binning can interleave the pixel waves of neighbouring draws, so this many earlier ones count.
const BEHIND: u32 = 8;
/// The most draws that are taken to be in flight.
const MAX_DRAWS: u32 = 128;

/// Where a wave may have started.
#[derive(Clone, Copy, Debug)]
pub(super) struct Candidate {
    pub entry: Entry,
    pub stage: HwStage,
    pub work: Option<u32>,
    /// Of its work, among the graphics queue's.
    pub position: Option<u32>,
    /// Another work in the window has it too.
    pub repeated: bool,
}

impl Candidate {
    pub fn new(entry: Entry, stage: HwStage, work: Option<u32>) -> Self {
        Self { entry, stage, work, position: None, repeated: false }
    }
}

/// The works of the graphics queue that may have been in flight, and the one to come.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Draws {
    pub cursor: u32,
    issued: u32,
    pub registers: [Option<EntryId>; 5],
    /// Draws past [`MAX_DRAWS`] are left out.
    pub clipped: bool,
}

impl Draws {
    pub fn new(&Sighting { issued, registers, .. }: &Sighting, cursor: u32) -> Self {
        let oldest = issued.saturating_sub(MAX_DRAWS);
        Self { cursor: cursor.clamp(oldest, issued), issued, registers, clipped: cursor < oldest }
    }

    /// Among [`Commands::graphics`].
    pub fn positions(&self) -> Range<usize> {
        self.cursor.saturating_sub(BEHIND) as usize..self.issued as usize
    }

    /// Of all stages, since the wave's own is a guess: first those from the cursor on, in order,
    /// then those behind it, then what the registers hold. Each comes with its code.
    fn candidates(self, commands: &Commands) -> impl Iterator<Item = (u32, Candidate)> {
        let behind = (self.positions().start as u32..self.cursor).rev();
        let positions = (self.cursor..self.issued).chain(behind).map(Some).chain([None]);
        positions.flat_map(move |position| {
            let work = position.map(|position| commands.graphics[position as usize]);
            let entries = work.map_or(self.registers, |work| commands.work(work).entries);
            HwStage::ALL.into_iter().filter_map(move |stage| {
                let index = entries[stage as usize]?.index();
                let candidate = Candidate::new(commands.entries[index], stage, work);
                Some((commands.codes[index], Candidate { position, ..candidate }))
            })
        })
    }
}

/// The candidates of some draws, each once. It is kept while they do not change, since most waves
/// start under the same draws as the last.
#[derive(Default)]
pub(super) struct Window {
    pub draws: Draws,
    pub candidates: Vec<Candidate>,
    /// By code and stage.
    indices: foldhash::HashMap<(u32, HwStage), usize>,
}

impl Window {
    pub fn update(&mut self, commands: &Commands, draws: Draws) {
        if std::mem::replace(&mut self.draws, draws) == draws {
            return;
        }
        self.candidates.clear();
        self.indices.clear();
        draws.candidates(commands).for_each(|(code, candidate)| {
            let index =
                self.indices.entry((code, candidate.stage)).or_insert(self.candidates.len());
            match self.candidates.get_mut(*index) {
                Some(first) => first.repeated |= candidate.work.is_some(),
                None => self.candidates.push(candidate),
            }
        });
    }
}
