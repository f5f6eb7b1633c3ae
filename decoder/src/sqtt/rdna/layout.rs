//! Where the tokens of gfx10 to gfx12 start and end, and what they do to the clock.
//!
//! A stream is one little-endian string of nibbles. A token's first eight bits fix its length.

use super::fields::MASK_START;
use crate::sqtt::Bits;

/// The types of token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Name {
    Inst,
    Valu,
    Nop,
    Time,
    Reg,
    ImmedOne,
    AluExec,
    VmemExec,
    ImmedMask,
    WaveReady,
    WaveStart,
    WaveStartExt,
    WaveAlloc,
    WaveEnd,
    ShaderData,
    ShaderDataShort,
    Timestamp,
    Header,
    NewPc,
    UtilCounter,
    Misc,
    RegInit,
    Event,
    EventSync,
    Popcount1,
    Popcount3,
    /// Only its length and its delta are reported.
    Prefix41,
    Unknown,
}

impl Name {
    /// Whether it is about the instructions of the traced SIMD's waves.
    pub const fn is_instruction(self) -> bool {
        matches!(self, Self::Inst | Self::Valu | Self::ImmedOne | Self::ImmedMask | Self::WaveReady)
    }

    /// Whether it is a start or an end.
    pub const fn is_wave(self) -> bool {
        matches!(self, Self::WaveStart | Self::WaveStartExt | Self::WaveEnd)
    }

    /// Whether it tells of a register write or an event.
    pub const fn is_signal(self) -> bool {
        matches!(self, Self::Reg | Self::RegInit | Self::Event | Self::EventSync)
    }
}

/// What a token's first byte tells about it.
#[derive(Clone, Copy, Debug)]
pub(super) struct TokenLayout {
    pub name: Name,
    pub nibbles: u8,
    /// The field that holds the cycles since the last token.
    pub delta: Bits,
}

impl TokenLayout {
    /// AMD's decoder skips one nibble where it meets a prefix that it does not know.
    pub const UNKNOWN: Self = Self { name: Name::Unknown, nibbles: 1, delta: Bits(0, 0) };

    /// The cycles since the last token. Those of a TIMESTAMP are in its value instead.
    #[inline]
    pub const fn cycles(self, bits: u64) -> u64 {
        /// TIME leaves shorter steps to the delta of the next token.
        const LEAST_TIME: u64 = 4;
        self.delta.wide(bits) + if matches!(self.name, Name::Time) { LEAST_TIME } else { 0 }
    }

    /// In nibbles. gfx12's extended wave start has a longer form, which no capture has shown yet.
    #[inline]
    pub fn length(self, bits: u64) -> usize {
        const IS_LONG_START: Bits = Bits(32, 1);
        const LONG_START_NIBBLES: usize = 12;
        if self.name == Name::WaveStartExt && IS_LONG_START.is_set(bits) {
            LONG_START_NIBBLES
        } else {
            self.nibbles.into()
        }
    }

    /// For IMMED_MASK and WAVE_READY: a bit for each slot that the mask has room for.
    pub fn mask_slots(self) -> u32 {
        (1 << (4 * u32::from(self.nibbles) - MASK_START)) - 1
    }
}

/// The bits from a nibble on, with zeros past the end.
pub(super) fn window(bytes: &[u8], nibble: usize) -> u128 {
    let rest = &bytes[nibble / 2..];
    let word = rest.first_chunk().copied().unwrap_or_else(|| {
        let mut padded = [0; 16];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    });
    u128::from_le_bytes(word) >> (nibble % 2 * 4)
}
