//! Every wave of a shader engine, traced or not. A frame has millions, so they are packed.

use bytemuck::{Pod, Zeroable};

use super::{Buffer, OutOfMemory};
use crate::HwStage;

/// In place of a launch's launcher bits: the wave came back from a context switch.
pub(crate) const RESTORED: u8 = 0x80;

/// The life of one wave on any SIMD.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    life: Life,
    origin: Origin,
}

impl Launch {
    pub fn start(&self) -> u64 {
        self.life.start()
    }

    /// `None` if the stream ends first. If data was lost during its life, this is only the latest
    /// that it can have ended.
    pub fn end(&self) -> Option<u64> {
        self.life.end()
    }

    pub fn stage(&self) -> Option<HwStage> {
        self.origin.stage
    }

    pub fn event(&self) -> Option<u32> {
        self.origin.event
    }
}

/// Two times of 48 bits, laid out so that setting either needs no load.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(crate) struct Life {
    /// The start, and above it the top 16 bits of the end.
    head: [u8; 8],
    end_low: u32,
}

impl Life {
    /// As the top bits of the end.
    const NO_END: u64 = 0xffff;

    #[inline]
    fn set_start(&mut self, start: u64) {
        self.head = (start | Self::NO_END << 48).to_le_bytes();
    }

    #[inline]
    fn set_end(&mut self, end: u64) {
        self.head[6..].copy_from_slice(&((end >> 32) as u16).to_le_bytes());
        self.end_low = end as u32;
    }

    fn start(&self) -> u64 {
        u64::from_le_bytes(self.head) << 16 >> 16
    }

    pub fn end(&self) -> Option<u64> {
        let high = u64::from_le_bytes(self.head) >> 48;
        (high != Self::NO_END).then(|| (high << 32 | u64::from(self.end_low)).max(self.start()))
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
pub(crate) struct Turnover {
    pub clock: u64,
    /// Below 4,096.
    pub place: usize,
    pub starts: bool,
    pub launcher: u8,
}

/// For each wave slot of a shader engine, its wave's position in [`LaunchLog::lives`].
pub(crate) type Residents = [u32; 4096];

/// In order of start.
#[derive(Debug)]
pub(crate) struct LaunchLog {
    /// The first is no wave's. It takes the ends in empty slots, so that they need no branch.
    lives: Buffer<Life>,
    /// The bits of each start token that say who launched the wave, in step with `lives`.
    launchers: Buffer<u8>,
    len: usize,
    /// In order of `first`.
    pub attributions: Vec<Attribution>,
}

impl LaunchLog {
    pub fn expecting(launches: usize) -> Self {
        let (lives, launchers) = (Buffer::expecting(launches), Buffer::expecting(launches));
        Self { lives, launchers, len: 0, attributions: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.len
    }

    pub fn lives(&self) -> &[Life] {
        self.lives.as_slice().get(1..=self.len).unwrap_or_default()
    }

    pub fn launchers(&self) -> &[u8] {
        self.launchers.as_slice().get(1..=self.len).unwrap_or_default()
    }

    /// Makes room for up to `most` more starts.
    #[inline]
    pub fn writer<'a>(
        &'a mut self,
        residents: &'a mut Residents,
        most: usize,
    ) -> Result<LaunchWriter<'a>, OutOfMemory> {
        let room = u32::try_from(self.len + 1 + most).or(Err(OutOfMemory))? as usize;
        let (lives, launchers) = (self.lives.resize(room)?, self.launchers.resize(room)?);
        Ok(LaunchWriter { lives, launchers, residents, next: self.len + 1, len: &mut self.len })
    }

    pub fn trim(&mut self) {
        self.lives.trim();
        self.launchers.trim();
    }

    pub fn iter(&self) -> Launches<'_> {
        Launches {
            lives: self.lives(),
            launchers: self.launchers(),
            next: 0,
            attributions: &self.attributions,
            origins: [Origin::default(); 256],
        }
    }
}

pub(crate) struct LaunchWriter<'a> {
    lives: &'a mut [Life],
    launchers: &'a mut [u8],
    residents: &'a mut Residents,
    next: usize,
    len: &'a mut usize,
}

impl LaunchWriter<'_> {
    /// The stream's launches so far.
    #[inline]
    pub fn len(&self) -> u32 {
        self.next as u32 - 1
    }

    /// Starts and ends alternate at random. So each writes a launch, which only a start keeps.
    #[inline]
    pub fn push(&mut self, Turnover { clock, place, starts, launcher }: Turnover) {
        let resident = &mut self.residents[place % 4096];
        // A start ends the slot's last wave, if the token for that was lost.
        self.lives[*resident as usize].set_end(clock.wrapping_sub(starts.into()));
        self.lives[self.next].set_start(clock);
        self.launchers[..self.lives.len()][self.next] = launcher;
        *resident = std::hint::select_unpredictable(starts, self.next as u32, 0);
        self.next += usize::from(starts);
    }

    /// Keeps what was pushed, and returns the stream's launches so far.
    #[inline]
    pub fn finish(self) -> u32 {
        *self.len = self.next - 1;
        self.len()
    }
}

pub(crate) struct Launches<'a> {
    lives: &'a [Life],
    launchers: &'a [u8],
    next: usize,
    /// Those that are not in `origins` yet.
    attributions: &'a [Attribution],
    /// By launcher.
    origins: [Origin; 256],
}

impl Iterator for Launches<'_> {
    type Item = Launch;

    #[inline]
    fn next(&mut self) -> Option<Launch> {
        let (&life, launcher) = (self.lives.get(self.next)?, self.launchers[self.next]);
        while let [Attribution { first, launcher, stage, event }, ref later @ ..] =
            *self.attributions
            && first as usize <= self.next
        {
            self.origins[usize::from(launcher)] = Origin { stage, event };
            self.attributions = later;
        }
        self.next += 1;
        Some(Launch { life, origin: self.origins[usize::from(launcher)] })
    }

    fn nth(&mut self, skipped: usize) -> Option<Launch> {
        self.next += skipped.min(self.len());
        self.next()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.lives.len() - self.next;
        (left, Some(left))
    }
}

impl ExactSizeIterator for Launches<'_> {}
