//! Logs the starts and ends of all waves of a shader engine, without branching on which is which.

use super::batch::{BatchToken, CAPACITY};
use super::fields::{self, Start, WaveLayout};
use crate::sqtt::recorder::Recorder;
use crate::trace::{OutOfMemory, RESTORED, SlotEvent, WAVE_SLOTS};

/// A token's fields, in the same bits for a start and an end. A vector loop makes these.
#[derive(Clone, Copy)]
struct PackedEvent(u32);

impl PackedEvent {
    // The slot's index lies in the lowest bits, and these are the positions of the other fields.
    const IS_SPECIAL: u32 = 15;
    const LAUNCHER: u32 = 16;
    const IS_START: u32 = 31;

    #[inline(always)]
    fn new(bits: u64, layout: WaveLayout, traced_unit: u32) -> Self {
        let slot = layout.slot(bits);
        let is_special = (slot.unit == traced_unit) | Start::is_switch(bits);
        let flags = u32::from(is_special) << Self::IS_SPECIAL
            | u32::from(fields::is_start(bits)) << Self::IS_START;
        Self(slot.index() as u32 | u32::from(layout.launcher(bits)) << Self::LAUNCHER | flags)
    }

    /// Neither on the traced SIMD nor about a context switch.
    fn is_plain(self) -> bool {
        self.0 & 1 << Self::IS_SPECIAL == 0
    }

    fn unpack(self, token: BatchToken) -> SlotEvent {
        SlotEvent {
            cycles: token.cycles() as u16,
            slot: self.0 as usize % WAVE_SLOTS,
            starts: self.0 >> Self::IS_START == 1,
            launcher: (self.0 >> Self::LAUNCHER) as u8,
        }
    }
}

/// The starts and ends of the last batch.
pub(super) struct SlotEvents {
    layout: WaveLayout,
    traced_unit: u32,
    packed: [PackedEvent; CAPACITY],
    /// For each token, and for the end of the batch: the stream's launches before it.
    launches_before: [u32; CAPACITY + 1],
    /// The indices of the tokens that are about the traced SIMD.
    traced: [u16; CAPACITY],
    traced_count: usize,
}

impl SlotEvents {
    pub fn new(layout: WaveLayout, traced_unit: u32) -> Self {
        Self {
            layout,
            traced_unit,
            packed: [PackedEvent(0); _],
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
        tokens: &[BatchToken],
        clock: u64,
        recorder: &mut Recorder,
    ) -> Result<(), OutOfMemory> {
        self.traced_count = 0;
        // Each closure gets a copy of the loop in which the fields' positions are constants.
        match self.layout {
            WaveLayout::Gfx10 => self.record_as(|| WaveLayout::Gfx10, tokens, clock, recorder),
            WaveLayout::Gfx12 => self.record_as(|| WaveLayout::Gfx12, tokens, clock, recorder),
        }
    }

    #[inline(never)]
    fn record_as(
        &mut self,
        layout: impl Fn() -> WaveLayout,
        tokens: &[BatchToken],
        clock: u64,
        recorder: &mut Recorder,
    ) -> Result<(), OutOfMemory> {
        let mut log = recorder.launches(clock, tokens.len())?;
        let tokens = &tokens[..tokens.len().min(CAPACITY)];
        let (traced_unit, packed) = (self.traced_unit, &mut self.packed[..tokens.len()]);
        for (packed, token) in packed.iter_mut().zip(tokens) {
            *packed = PackedEvent::new(token.word.into(), layout(), traced_unit);
        }
        let mut index = 0;
        loop {
            while let Some(&token) = tokens.get(index)
                && packed[index].is_plain()
            {
                self.launches_before[index] = log.len();
                log.push(packed[index].unpack(token));
                index += 1;
            }
            let Some(&token) = tokens.get(index) else { break };
            let (bits, event) = (u64::from(token.word), packed[index].unpack(token));
            self.launches_before[index] = log.len();
            if layout().slot(bits).unit == traced_unit {
                self.traced[self.traced_count % CAPACITY] = index as u16;
                self.traced_count += 1;
            }
            let switch = Start::is_switch(bits).then(|| Start::read(bits));
            if switch.is_some() {
                log.switch(event.slot);
            }
            match switch {
                Some(Start::Save) => log.push(SlotEvent { starts: false, ..event }),
                Some(Start::Restore) => log.push(SlotEvent { launcher: RESTORED, ..event }),
                Some(_) => {}
                None => log.push(event),
            }
            index += 1;
        }
        self.launches_before[tokens.len()] = log.finish();
        Ok(())
    }
}
