//! Where gfx9's tokens start and end, and what they do to the clock.

use super::fields::{BYTES, DELTA, TIME, misc, types};
use crate::sqtt::clock_check::LONG_STEP;
use crate::sqtt::{Bits, HEADER_BYTES, MAX_CLOCK};
use crate::trace::Corrections;

/// The cycles in one step of the clock, and so the shortest duration.
pub(crate) const STEP: u32 = 4;

/// What ROCm's tools put before a stream. Drivers write none.
pub(in crate::sqtt) struct SoftwareHeader {
    pub traced_cu: u32,
}

impl SoftwareHeader {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        const PREFIX: Bits = Bits(0, 13);
        /// 4 up to MI200, 5 for MI300 and 6 for MI350.
        const CHIP: Bits = Bits(13, 3);
        const TRACED_CU: Bits = Bits(20, 5);
        const ZERO: Bits = Bits(25, 1);
        let bits = u64::from_le_bytes(*bytes.first_chunk()?);
        let is_header = matches!(PREFIX.of(bits), 0 | 0x11) && (4..=6).contains(&CHIP.of(bits));
        (is_header && !ZERO.is_set(bits)).then(|| Self { traced_cu: TRACED_CU.of(bits) })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct TimedToken {
    pub offset: usize,
    pub time: u64,
    pub bits: u64,
    /// For a reset of the time: the cycles by which its TIMESTAMP moves the clock.
    pub step: i64,
}

impl TimedToken {
    pub fn token_type(self) -> u8 {
        self.bits as u8 & 15
    }

    pub fn field(self, field: Bits) -> u32 {
        field.of(self.bits)
    }

    fn resets_time(self) -> bool {
        self.token_type() == types::MISC && self.field(misc::TYPE) == misc::TIME_RESET
    }
}

/// A stream's tokens with their times.
pub(super) struct Lexer<B> {
    bytes: B,
    at: usize,
    pub clock: u64,
    /// The absolute time at which the clock read 0.
    origin: Option<i64>,
    corrections: Corrections,
}

impl<B: AsRef<[u8]>> Lexer<B> {
    pub fn new(bytes: B, corrections: &Corrections) -> Self {
        let at = if SoftwareHeader::read(bytes.as_ref()).is_some() { HEADER_BYTES } else { 0 };
        Self { bytes, at, clock: 0, origin: None, corrections: corrections.clone() }
    }

    /// The token at an offset and the offset after it, unless the stream ends first.
    fn read(&self, offset: usize) -> Option<(TimedToken, usize)> {
        let bytes = self.bytes.as_ref();
        let length = BYTES[usize::from(bytes.get(offset)? & 15)];
        let mut word = [0; 8];
        word[..length].copy_from_slice(bytes.get(offset..offset + length)?);
        Some((
            TimedToken { offset, time: 0, bits: u64::from_le_bytes(word), step: 0 },
            offset + length,
        ))
    }

    /// The timestamp that follows a reset already holds for the tokens before it. Returns the step
    /// that it makes, which for a long step back is only claimed.
    fn reset_time(&mut self, offset: usize) -> i64 {
        let ahead = std::iter::successors(self.read(self.at), |&(_, next)| self.read(next));
        let found = (ahead.map(|(token, _)| token).take_while(|token| !token.resets_time()))
            .find(|token| token.token_type() == types::TIMESTAMP);
        let Some(absolute) = found.map(|token| TIME.wide(token.bits) as i64) else { return 0 };
        let (from, whole_steps) = (self.clock as i64, !i64::from(STEP - 1));
        let origin = *self.origin.get_or_insert(absolute - from + i64::from(STEP));
        let time = (absolute - origin) & whole_steps;
        let corrected = self.corrections.steps.get(&offset).map(|&it| it as i64 & whole_steps);
        if corrected.is_some() || time <= from - LONG_STEP as i64 || time > MAX_CLOCK as i64 {
            // The time is wrong, so later ones count from this one.
            let step = corrected.unwrap_or(time - from);
            self.clock = ((from + step.max(0)) as u64).min(MAX_CLOCK).max(self.clock);
            self.origin = Some(absolute - self.clock as i64);
            return step;
        }
        if absolute > origin {
            self.clock = time as u64;
        }
        self.clock as i64 - from
    }
}

impl<B: AsRef<[u8]>> Iterator for Lexer<B> {
    type Item = TimedToken;

    fn next(&mut self) -> Option<TimedToken> {
        let token;
        (token, self.at) = self.read(self.at)?;
        let delta = if token.token_type() == types::MISC { misc::DELTA } else { DELTA };
        self.clock += u64::from(STEP * token.field(delta));
        let step = if token.resets_time() { self.reset_time(token.offset) } else { 0 };
        Some(TimedToken { time: self.clock, step, ..token })
    }
}
