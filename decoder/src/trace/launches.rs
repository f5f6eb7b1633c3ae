//! Every wave of a shader engine, traced or not. A frame has millions, so they are packed.

use super::launch_times::{LaunchTimes, SlotTable, TimesWriter};
use super::{Buffer, OutOfMemory};
use crate::HwStage;

/// In place of a launch's launcher bits: the wave came back from a context switch.
pub(crate) const RESTORED: u8 = 0x80;

/// The life of one wave on any SIMD.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    start: u64,
    end: Option<u64>,
    is_paired: bool,
    origin: Origin,
}

impl Launch {
    /// In its stream's clock.
    pub fn start(&self) -> u64 {
        self.start
    }

    /// `None` if the stream ends first. If data was lost during its life, this is only the latest
    /// that it can have ended.
    pub fn end(&self) -> Option<u64> {
        self.end
    }

    /// False if damage has left its start without an end that surely belongs to it. It then ends
    /// where it starts, which is the earliest that it can have ended.
    pub fn is_paired(&self) -> bool {
        self.is_paired
    }

    /// `None` if its start token names no known stage.
    pub fn stage(&self) -> Option<HwStage> {
        self.origin.stage
    }

    /// The number of its draw or dispatch, if the trace tells for certain.
    pub fn event(&self) -> Option<u32> {
        self.origin.event
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Origin {
    stage: Option<HwStage>,
    event: Option<u32>,
}

/// From the launch `first` on, the waves of one launcher have this stage and event.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Attribution {
    pub first: u32,
    pub launcher: u8,
    pub stage: Option<HwStage>,
    pub event: Option<u32>,
}

/// A wave starts or ends in any slot of the shader engine.
#[derive(Clone, Copy, Debug)]
pub(crate) struct SlotEvent {
    /// The cycles since the clock that its writer was made with.
    pub cycles: u16,
    /// The slot's number in the shader engine, below [`WAVE_SLOTS`](super::WAVE_SLOTS).
    pub slot: usize,
    pub starts: bool,
    pub launcher: u8,
}

/// The launches of one stream, in order of start.
#[derive(Debug, Default)]
pub(crate) struct LaunchLog {
    times: LaunchTimes,
    /// The bits of each start token that say who launched the wave, in step with `times`.
    launchers: Buffer<u8>,
    /// In order of `first`.
    pub attributions: Vec<Attribution>,
    /// The launches that are not [paired](Launch::is_paired), in order.
    pub unpaired: Vec<u32>,
}

impl LaunchLog {
    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn start(&self, launch: usize) -> u64 {
        self.times.get(launch).0
    }

    pub fn end(&self, launch: usize) -> Option<u64> {
        self.times.get(launch).1
    }

    pub fn launchers(&self) -> &[u8] {
        &self.launchers.as_slice()[..self.len()]
    }

    /// Makes room for up to `most` more starts.
    #[inline]
    pub fn writer<'a>(
        &'a mut self,
        slots: &'a mut SlotTable,
        clock: u64,
        most: usize,
    ) -> Result<LaunchWriter<'a>, OutOfMemory> {
        let launchers = self.launchers.resize(self.times.len() + most)?;
        Ok(LaunchWriter { times: self.times.writer(slots, clock, most)?, launchers })
    }

    pub fn trim(&mut self) {
        self.times.trim();
        self.launchers.trim();
    }

    pub fn iter(&self) -> Launches<'_> {
        Launches {
            times: &self.times,
            launchers: self.launchers(),
            next: 0,
            attributions: &self.attributions,
            unpaired: &self.unpaired,
            origins: [Origin::default(); 256],
        }
    }
}

pub(crate) struct LaunchWriter<'a> {
    times: TimesWriter<'a>,
    launchers: &'a mut [u8],
}

impl LaunchWriter<'_> {
    /// The stream's launches so far.
    #[inline]
    pub fn len(&self) -> u32 {
        self.times.len()
    }

    #[inline]
    pub fn push(&mut self, SlotEvent { cycles, slot, starts, launcher }: SlotEvent) {
        self.launchers[self.times.len() as usize] = launcher;
        self.times.push(cycles, slot, starts);
    }

    /// Notes a step of a context switch in a slot.
    pub fn switch(&mut self, slot: usize) {
        self.times.switch(slot);
    }

    /// Keeps what was pushed, and returns the stream's launches so far.
    #[inline]
    pub fn finish(self) -> u32 {
        self.times.finish()
    }
}

pub(crate) struct Launches<'a> {
    times: &'a LaunchTimes,
    launchers: &'a [u8],
    next: usize,
    /// The attributions that have not been applied to `origins` yet.
    attributions: &'a [Attribution],
    unpaired: &'a [u32],
    /// By launcher.
    origins: [Origin; 256],
}

impl Iterator for Launches<'_> {
    type Item = Launch;

    #[inline]
    fn next(&mut self) -> Option<Launch> {
        let (&launcher, (start, end)) = (self.launchers.get(self.next)?, self.times.get(self.next));
        while let [Attribution { first, launcher, stage, event }, ref later @ ..] =
            *self.attributions
            && first as usize <= self.next
        {
            self.origins[usize::from(launcher)] = Origin { stage, event };
            self.attributions = later;
        }
        let is_paired = self.unpaired.binary_search(&(self.next as u32)).is_err();
        let end = if is_paired { end } else { Some(start) };
        self.next += 1;
        Some(Launch { start, end, is_paired, origin: self.origins[usize::from(launcher)] })
    }

    fn nth(&mut self, skipped: usize) -> Option<Launch> {
        self.next += skipped.min(self.len());
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.times.len() - self.next;
        (left, Some(left))
    }
}

impl ExactSizeIterator for Launches<'_> {}
