//! Where gfx9's tokens start and end, and what they do to the clock.

use crate::sqtt::{MAX_CLOCK, field};

/// The types of token, by the first four bits.
pub(super) mod types {
    pub const MISC: u8 = 0;
    pub const TIMESTAMP: u8 = 1;
    pub const REG: u8 = 2;
    pub const WAVE_START: u8 = 3;
    pub const COMPUTE_REG: u8 = 5;
    pub const WAVE_END: u8 = 6;
    pub const EVENT: u8 = 7;
    pub const INST: u8 = 10;
    pub const INST_PC: u8 = 11;
    pub const ISSUE: u8 = 13;
    pub const COMPUTE_REG_PRIVILEGED: u8 = 15;
}

const BYTES: [usize; 16] = [2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6];
const TIME_RESET: u32 = 1;

/// What ROCm's tools put before a stream. Drivers write none.
pub(in crate::sqtt) struct SoftwareHeader {
    pub traced_cu: u32,
}

impl SoftwareHeader {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let bits = u64::from_le_bytes(*bytes.first_chunk()?);
        let shaped =
            matches!(field(bits, 0, 13), 0 | 0x11) && (4..=6).contains(&field(bits, 13, 3));
        (shaped && field(bits, 25, 1) == 0).then(|| Self { traced_cu: field(bits, 20, 5) })
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Lexeme {
    pub offset: usize,
    pub time: u64,
    pub bits: u64,
}

impl Lexeme {
    pub fn token_type(self) -> u8 {
        self.bits as u8 & 15
    }

    pub fn field(self, start: u32, bits: u32) -> u32 {
        field(self.bits, start, bits)
    }

    fn resets_time(self) -> bool {
        self.token_type() == types::MISC && self.field(13, 3) == TIME_RESET
    }
}

/// A stream's tokens with their times.
pub(super) struct Lexer<B> {
    bytes: B,
    at: usize,
    pub clock: u64,
    /// The absolute time at which the clock read 0.
    origin: Option<i64>,
}

impl<B: AsRef<[u8]>> Lexer<B> {
    pub fn new(bytes: B) -> Self {
        let at = if SoftwareHeader::read(bytes.as_ref()).is_some() { 8 } else { 0 };
        Self { bytes, at, clock: 0, origin: None }
    }

    /// The token at an offset and the offset after it, unless the stream ends first.
    fn read(&self, offset: usize) -> Option<(Lexeme, usize)> {
        let bytes = self.bytes.as_ref();
        let length = BYTES[usize::from(bytes.get(offset)? & 15)];
        let mut word = [0; 8];
        word[..length].copy_from_slice(bytes.get(offset..offset + length)?);
        Some((Lexeme { offset, time: 0, bits: u64::from_le_bytes(word) }, offset + length))
    }

    /// The timestamp that follows a reset already holds for the tokens before it.
    fn reset_time(&mut self) {
        let ahead = std::iter::successors(self.read(self.at), |&(_, next)| self.read(next));
        let found = (ahead.map(|(token, _)| token).take_while(|token| !token.resets_time()))
            .find(|token| token.token_type() == types::TIMESTAMP);
        if let Some(absolute) = found.map(|token| (token.bits >> 16) as i64) {
            let origin = *self.origin.get_or_insert(absolute - self.clock as i64 + 4);
            if absolute > origin {
                self.clock = ((absolute - origin) as u64).min(MAX_CLOCK) & !3;
            }
        }
    }
}

impl<B: AsRef<[u8]>> Iterator for Lexer<B> {
    type Item = Lexeme;

    fn next(&mut self) -> Option<Lexeme> {
        let token;
        (token, self.at) = self.read(self.at)?;
        let delta_bits = if token.token_type() == types::MISC { 8 } else { 1 };
        self.clock += 4 * u64::from(token.field(4, delta_bits));
        if token.resets_time() {
            self.reset_time();
        }
        Some(Lexeme { time: self.clock, ..token })
    }
}
