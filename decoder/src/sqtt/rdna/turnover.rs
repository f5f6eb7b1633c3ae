//! The starts and ends of all waves of a shader engine, without branching on which is which.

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
        let mut log = recorder.launches(clock, tokens.len())?;
        let (traced_unit, mut index) = (self.traced_unit, 0);
        let turnover = |token: Staged| {
            let bits = u64::from(token.word);
            let place = Place::of_either(bits, GFX12);
            let (starts, launcher) = (layout::is_start(bits), layout::launcher(bits, GFX12));
            let is_plain = place.unit != traced_unit && !Start::is_switch(bits);
            (
                Turnover { cycles: token.cycles() as u16, place: place.index(), starts, launcher },
                is_plain,
            )
        };
        let tokens = &tokens[..tokens.len().min(ROOM)];
        loop {
            while let Some(&token) = tokens.get(index)
                && let (turnover, true) = turnover(token)
            {
                self.launches_before[index] = log.len();
                log.push(turnover);
                index += 1;
            }
            let Some(&token) = tokens.get(index) else { break };
            let (bits, turnover) = (u64::from(token.word), turnover(token).0);
            self.launches_before[index] = log.len();
            if Place::of_either(bits, GFX12).unit == traced_unit {
                self.traced[self.traced_count % ROOM] = index as u16;
                self.traced_count += 1;
            }
            match Start::is_switch(bits).then(|| Start::read(bits)) {
                Some(Start::Save) => log.push(Turnover { starts: false, ..turnover }),
                Some(Start::Restore) => log.push(Turnover { launcher: RESTORED, ..turnover }),
                Some(_) => {}
                None => log.push(turnover),
            }
            index += 1;
        }
        self.launches_before[tokens.len()] = log.finish();
        Ok(())
    }
}
