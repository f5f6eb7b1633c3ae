//! The shaders of the draws that may have been in flight.

use crate::HwStage;
use crate::sqtt::draws::{Commands, Entry, EntryId, Sighting};
use crate::trace::KindsId;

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

/// Kept while it does not change, since most waves start under the same draws as the last.
#[derive(Default)]
pub(super) struct Window {
    key: Option<(u32, u32, [Option<EntryId>; 5])>,
    /// Of all stages, since the wave's own is a guess: first those from the cursor on, in order,
    /// then those behind it, then what the registers hold for a draw to come.
    pub candidates: Vec<Candidate>,
    pub cursor: u32,
    /// By [`Commands::codes`] and stage: the index of that candidate, if `codes` agrees.
    indices: Vec<[u32; 5]>,
    /// Of each candidate.
    codes: Vec<(u32, HwStage)>,
    /// Draws past [`MAX_DRAWS`] are left out.
    pub clipped: bool,
    /// Whether another candidate fits too, by the wave's work and the kinds of the records. The waves of a
    /// draw mostly take the same path.
    pub contests: foldhash::HashMap<(Option<u32>, KindsId), bool>,
}

impl Window {
    pub fn update(&mut self, commands: &Commands, sighting: &Sighting, cursor: u32) {
        let key = Some((cursor, sighting.issued, sighting.registers));
        if std::mem::replace(&mut self.key, key) == key {
            return;
        }
        let oldest = sighting.issued.saturating_sub(MAX_DRAWS);
        (self.cursor, self.clipped) = (cursor.clamp(oldest, sighting.issued), cursor < oldest);
        self.candidates.clear();
        self.codes.clear();
        self.contests.clear();
        let behind = (self.cursor.saturating_sub(BEHIND)..self.cursor).rev();
        for position in (self.cursor..sighting.issued).chain(behind) {
            let work = commands.graphics[position as usize];
            self.add(commands, &commands.work(work).entries, Some(work), Some(position));
        }
        self.add(commands, &sighting.registers, None, None);
    }

    #[inline(always)]
    fn add(
        &mut self,
        commands: &Commands,
        entries: &[Option<EntryId>; 5],
        work: Option<u32>,
        position: Option<u32>,
    ) {
        for (&stage, &id) in HwStage::ALL.iter().zip(entries) {
            let Some(id) = id else { continue };
            let code = commands.codes[id.index()];
            if self.indices.len() <= code as usize {
                self.indices.resize(code as usize + 1, [0; 5]);
            }
            let index = &mut self.indices[code as usize][stage as usize];
            if self.codes.get(*index as usize) == Some(&(code, stage)) {
                self.candidates[*index as usize].repeated |= work.is_some();
            } else {
                *index = self.codes.len() as u32;
                self.codes.push((code, stage));
                let entry = commands.entries[id.index()];
                self.candidates.push(Candidate { position, ..Candidate::new(entry, stage, work) });
            }
        }
    }
}
