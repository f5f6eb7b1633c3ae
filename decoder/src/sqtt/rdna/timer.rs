//! Times and stores the waves that have ended. This is about half of the work on a stream, and a
//! second core can do it while the scan reads on.

use super::timing::{Timing, WaveToken};
use crate::sqtt::timeline::{SkippedToken, Timeline};
use crate::sqtt::wave_log::{LiveWave, WaveLog};
use crate::trace::OutOfMemory;

/// A longer list is freed, or else every list would in time be as long as the longest wave.
const MOST_KEPT_TOKENS: usize = 1 << 13;

/// A traced wave's tokens, as the scan collected them.
pub(super) struct EndedWave {
    pub live: LiveWave,
    pub end: Option<u64>,
    pub tokens: Vec<WaveToken>,
    /// Those of its NEW_PC tokens.
    pub addresses: Vec<Option<u64>>,
    /// The time and the kind of its tokens that make no record.
    pub skipped: Vec<(u64, u8)>,
    /// See [`WaveLog::keep`].
    pub long_steps: usize,
}

/// What the scan hands over.
#[derive(Default)]
pub(super) struct Handover {
    pub waves: Vec<EndedWave>,
    /// The addresses of last jumps that came after their waves' ends, by launch.
    pub late_addresses: Vec<(u32, Option<u64>)>,
    /// Empty lists of tokens, which go back to the scan.
    pub spare: Vec<Vec<WaveToken>>,
}

pub(super) struct Timer {
    timing: Timing,
    timeline: Timeline,
    pub log: WaveLog,
}

impl Timer {
    pub fn new(timing: Timing, log: WaveLog) -> Self {
        Self { timing, timeline: Timeline::default(), log }
    }

    /// Leaves only spare lists in `handover`.
    pub fn take(&mut self, handover: &mut Handover) -> Result<(), OutOfMemory> {
        for wave in handover.waves.drain(..) {
            let EndedWave { live, end, mut tokens, addresses, skipped, long_steps } = wave;
            self.timing.run((live.start, end), &mut tokens, &addresses, &mut self.timeline);
            let since_start = |(clock, kind): (u64, u8)| {
                Some(SkippedToken { time: clock.checked_sub(live.start)?.try_into().ok()?, kind })
            };
            self.timeline.skipped.extend(skipped.into_iter().filter_map(since_start));
            self.log.keep(live, end, &self.timeline, long_steps)?;
            tokens.clear();
            handover.spare.extend((tokens.capacity() <= MOST_KEPT_TOKENS).then_some(tokens));
        }
        for (launch, address) in handover.late_addresses.drain(..) {
            self.log.late_address(launch, address);
        }
        Ok(())
    }
}
