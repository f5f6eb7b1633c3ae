//! Every wave of a shader engine, traced or not. A frame has millions, so they are packed.

use super::lives::{LifeWriter, Lives, Residents};
use super::{Buffer, OutOfMemory};
use crate::HwStage;

/// In place of a launch's launcher bits: the wave came back from a context switch.
pub(crate) const RESTORED: u8 = 0x80;

/// The life of one wave on any SIMD.
#[derive(Clone, Copy, Debug)]
pub struct Launch {
    start: u64,
    end: Option<u64>,
    origin: Origin,
}

impl Launch {
    pub fn start(&self) -> u64 {
        self.start
    }

    /// `None` if the stream ends first. If data was lost during its life, this is only the latest
    /// that it can have ended.
    pub fn end(&self) -> Option<u64> {
        self.end
    }

    pub fn stage(&self) -> Option<HwStage> {
        self.origin.stage
    }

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
pub(crate) struct Turnover {
    /// After its writer's clock.
    pub cycles: u16,
    /// Below 4,096.
    pub place: usize,
    pub starts: bool,
    pub launcher: u8,
}

/// In order of start.
#[derive(Debug)]
pub(crate) struct LaunchLog {
    lives: Lives,
    /// The bits of each start token that say who launched the wave, in step with `lives`.
    launchers: Buffer<u8>,
    /// In order of `first`.
    pub attributions: Vec<Attribution>,
}

impl LaunchLog {
    pub fn expecting(launches: usize) -> Self {
        let (lives, launchers) = (Lives::expecting(launches), Buffer::expecting(launches));
        Self { lives, launchers, attributions: Vec::new() }
    }

    pub fn len(&self) -> usize {
        self.lives.len()
    }

    pub fn end(&self, launch: usize) -> Option<u64> {
        self.lives.get(launch).1
    }

    pub fn launchers(&self) -> &[u8] {
        &self.launchers.as_slice()[..self.len()]
    }

    /// Makes room for up to `most` more starts.
    #[inline]
    pub fn writer<'a>(
        &'a mut self,
        residents: &'a mut Residents,
        clock: u64,
        most: usize,
    ) -> Result<LaunchWriter<'a>, OutOfMemory> {
        let launchers = self.launchers.resize(self.lives.len() + most)?;
        Ok(LaunchWriter { lives: self.lives.writer(residents, clock, most)?, launchers })
    }

    pub fn trim(&mut self) {
        self.lives.trim();
        self.launchers.trim();
    }

    pub fn iter(&self) -> Launches<'_> {
        Launches {
            lives: &self.lives,
            launchers: self.launchers(),
            next: 0,
            attributions: &self.attributions,
            origins: [Origin::default(); 256],
        }
    }
}

pub(crate) struct LaunchWriter<'a> {
    lives: LifeWriter<'a>,
    launchers: &'a mut [u8],
}

impl LaunchWriter<'_> {
    /// The stream's launches so far.
    #[inline]
    pub fn len(&self) -> u32 {
        self.lives.len()
    }

    #[inline]
    pub fn push(&mut self, Turnover { cycles, place, starts, launcher }: Turnover) {
        self.launchers[self.lives.len() as usize] = launcher;
        self.lives.push(cycles, place, starts);
    }

    /// Keeps what was pushed, and returns the stream's launches so far.
    #[inline]
    pub fn finish(self) -> u32 {
        self.lives.finish()
    }
}

pub(crate) struct Launches<'a> {
    lives: &'a Lives,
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
        let (&launcher, (start, end)) = (self.launchers.get(self.next)?, self.lives.get(self.next));
        while let [Attribution { first, launcher, stage, event }, ref later @ ..] =
            *self.attributions
            && first as usize <= self.next
        {
            self.origins[usize::from(launcher)] = Origin { stage, event };
            self.attributions = later;
        }
        self.next += 1;
        Some(Launch { start, end, origin: self.origins[usize::from(launcher)] })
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
