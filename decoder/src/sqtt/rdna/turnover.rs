//! The starts and ends of all waves of a shader engine, without branching on which is which.

use super::batch::{ROOM, Staged};
use super::layout::{self, Place, Start};
use crate::sqtt::recorder::Recorder;
use crate::trace::{OutOfMemory, RESTORED, Turnover};

/// A token's fields, in the same bits for a start and an end. A vector loop makes these.
#[derive(Clone, Copy)]
struct Digest(u32);

impl Digest {
    #[inline(always)]
    fn new(bits: u64, gfx12: bool, traced_unit: u32) -> Self {
        let place = Place::of_either(bits, gfx12);
        let is_special = (place.unit == traced_unit) | Start::is_switch(bits);
        let flags = u32::from(is_special) << 15 | u32::from(layout::is_start(bits)) << 31;
        Self(place.index() as u32 | u32::from(layout::launcher(bits, gfx12)) << 16 | flags)
    }

    /// Neither on the traced SIMD nor about a context switch.
    fn is_plain(self) -> bool {
        self.0 & 1 << 15 == 0
    }

    fn turnover(self, token: Staged) -> Turnover {
        let (place, launcher) = (self.0 as usize % 4096, (self.0 >> 16) as u8);
        Turnover { cycles: token.cycles() as u16, place, starts: self.0 >> 31 == 1, launcher }
    }
}

pub(super) struct Turnovers {
    gfx12: bool,
    traced_unit: u32,
    digests: [Digest; ROOM],
    /// For each token of the last batch, and for its end: the launches before it.
    launches_before: [u32; ROOM + 1],
    /// The indices of its tokens that are about the traced SIMD.
    traced: [u16; ROOM],
    traced_count: usize,
}

impl Turnovers {
    pub fn new(gfx12: bool, traced_unit: u32) -> Self {
        Self {
            gfx12,
            traced_unit,
            digests: [Digest(0); _],
            launches_before: [0; _],
            traced: [0; _],
            traced_count: 0,
        }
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
        let tokens = &tokens[..tokens.len().min(ROOM)];
        let (traced_unit, digests) = (self.traced_unit, &mut self.digests[..tokens.len()]);
        for (digest, token) in digests.iter_mut().zip(tokens) {
            *digest = Digest::new(token.word.into(), GFX12, traced_unit);
        }
        let mut index = 0;
        loop {
            while let Some(&token) = tokens.get(index)
                && digests[index].is_plain()
            {
                self.launches_before[index] = log.len();
                log.push(digests[index].turnover(token));
                index += 1;
            }
            let Some(&token) = tokens.get(index) else { break };
            let (bits, turnover) = (u64::from(token.word), digests[index].turnover(token));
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
