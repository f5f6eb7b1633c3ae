//! The starts and ends of all waves of a shader engine, without branching on which is which.

use std::hint::{cold_path, select_unpredictable as select};

use super::batch::{ROOM, Staged};
use super::layout::{self, Place, Start};
use crate::sqtt::recorder::Recorder;
use crate::trace::{OutOfMemory, RESTORED, Turnover};

pub(super) struct Turnovers {
    gfx12: bool,
    traced_unit: u32,
    /// For each token of the last batch, and for its end: the launches before it.
    launches_before: [u32; ROOM + 1],
    /// The indices of its tokens that are about the traced SIMD.
    traced: [u16; ROOM],
    traced_count: usize,
}

impl Turnovers {
    pub fn new(gfx12: bool, traced_unit: u32) -> Self {
        Self { gfx12, traced_unit, launches_before: [0; _], traced: [0; _], traced_count: 0 }
    }

    pub fn traced(&self) -> &[u16] {
        &self.traced[..self.traced_count]
    }

    pub fn launches_before(&self, index: usize) -> u32 {
        self.launches_before[index]
    }

    /// `clock` is that of the start of the batch.
    pub fn record(
        &mut self,
        tokens: &[Staged],
        clock: u64,
        recorder: &mut Recorder,
    ) -> Result<(), OutOfMemory> {
        self.traced_count = 0;
        let record = if self.gfx12 { Self::record_all::<true> } else { Self::record_all::<false> };
        record(self, tokens, clock, recorder)
    }

    fn record_all<const GFX12: bool>(
        &mut self,
        tokens: &[Staged],
        clock: u64,
        recorder: &mut Recorder,
    ) -> Result<(), OutOfMemory> {
        let mut log = recorder.launches(tokens.len())?;
        let traced_unit = self.traced_unit;
        for (index, (token, before)) in tokens.iter().zip(&mut self.launches_before).enumerate() {
            *before = log.len();
            let bits = u64::from(token.word);
            let mut starts = layout::is_start(bits);
            let place = select(starts, Place::of_start(bits, GFX12), Place::of_end(bits, GFX12));
            let mut launcher = layout::launcher(bits, GFX12);
            if place.unit == traced_unit {
                cold_path();
                self.traced[self.traced_count % ROOM] = index as u16;
                self.traced_count += 1;
            }
            if Start::is_switch(bits) {
                cold_path();
                match Start::read(bits) {
                    Start::Save => starts = false,
                    Start::Restore => launcher = RESTORED,
                    _ => continue,
                }
            }
            let clock = clock + token.cycles();
            log.push(Turnover { clock, place: place.index(), starts, launcher });
        }
        self.launches_before[tokens.len()] = log.finish();
        Ok(())
    }
}
