//! Where the tokens of gfx10 to gfx12 start and end, and what they do to the clock.
//!
//! A stream is one little-endian string of nibbles. A token's first eight bits fix its length.

use crate::sqtt::kinds::Rates;
use crate::sqtt::{MAX_CLOCK, field};
use crate::{Generation, WaveSize};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Name {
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
    Unknown,
}

impl Name {
    /// Whether it is about the instructions of the traced SIMD's waves.
    pub fn is_instruction(self) -> bool {
        matches!(self, Self::Inst | Self::Valu | Self::ImmedOne | Self::ImmedMask | Self::WaveReady)
    }

    /// Whether it is a start or an end.
    pub fn is_wave(self) -> bool {
        matches!(self, Self::WaveStart | Self::WaveStartExt | Self::WaveEnd)
    }

    /// Whether it tells of a register write or an event.
    pub fn is_signal(self) -> bool {
        matches!(self, Self::Reg | Self::RegInit | Self::Event | Self::EventSync)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Shape {
    pub name: Name,
    pub nibbles: u8,
    pub delta_start: u8,
    pub delta_bits: u8,
}

impl Shape {
    pub fn of(generation: Generation, first_byte: u8) -> Self {
        let gfx12 = generation >= Generation::Gfx12;
        let by_family = |lengths: [u8; 3]| match generation {
            Generation::Gfx11 | Generation::Gfx11_5 => lengths[1],
            Generation::Gfx12 => lengths[2],
            _ => lengths[0],
        };
        let low = |bits: u32| u32::from(first_byte) & ((1 << bits) - 1);
        let (name, bits, delta_start, delta_bits) = match (low(3), low(4), low(5), low(7)) {
            (2, ..) => (Name::Inst, 20, if gfx12 { 3 } else { 4 }, 3),
            (3, ..) => (Name::Valu, 12, 3, 3),
            (_, 0x0, ..) => (Name::Nop, 4, 0, 0),
            (_, 0x8, ..) => (Name::Time, 8, 4, 4),
            (_, 0x9, ..) => (Name::Reg, 64, 4, 3),
            (_, 0xd, ..) => (Name::ImmedOne, 12, 4, 3),
            (_, 0xe, ..) => (Name::AluExec, 8, 4, 2),
            (_, 0xf, ..) => (Name::VmemExec, 8, 4, 2),
            (.., 0x04, _) => (Name::ImmedMask, 24, 5, 3),
            (.., 0x14, _) => (Name::WaveReady, 24, 5, 3),
            (.., 0x0c, _) => (Name::WaveStart, 32, 5, 2),
            (.., 0x1c, _) => (Name::WaveStartExt, by_family([48, 48, 40]), 5, 2),
            (.., 0x05, _) => (Name::WaveAlloc, by_family([20, 20, 24]), 5, 3),
            (.., 0x15, _) => (Name::WaveEnd, 20, 5, 3),
            (.., 0x06, _) if !gfx12 => (Name::ShaderData, 52, 5, 3),
            (.., 0x16, _) if !gfx12 => (Name::ShaderDataShort, 28, 5, 3),
            (.., 0x06) => (Name::ShaderData, 56, 7, 3),
            (.., 0x46) => (Name::ShaderDataShort, 32, 7, 3),
            (.., 0x66) => (Name::Popcount1, 24, 7, 3),
            (.., 0x16 | 0x56) => (Name::Popcount3, 48, 6, 3),
            (.., 0x01) => (Name::Timestamp, by_family([64, 48, 64]), 0, 0),
            (.., 0x11) => (Name::Header, 64, 0, 0),
            (.., 0x21) => (Name::NewPc, by_family([64, 64, 72]), 8, 3),
            (.., 0x31) => (Name::UtilCounter, by_family([64, 48, 48]), 7, 2),
            (.., 0x51) => (Name::Misc, 24, 7, 9),
            (.., 0x71) => (Name::RegInit, 64, 7, 3),
            (.., 0x61) if first_byte == 0x61 => (Name::Event, 24, 8, 3),
            (.., 0x61) => (Name::EventSync, 32, 8, 3),
            _ => (Name::Unknown, 4, 0, 0),
        };
        Self { name, nibbles: bits / 4, delta_start, delta_bits }
    }

    /// The cycles since the last token. A [`Timestamp`] has its own way.
    #[inline]
    pub fn delta(self, bits: u64) -> u64 {
        let delta = bits >> self.delta_start & ((1 << self.delta_bits) - 1);
        delta + if self.name == Name::Time { 4 } else { 0 }
    }

    /// gfx12's extended wave start has a longer form, which no capture has shown yet.
    #[inline]
    pub fn length(self, bits: u64) -> usize {
        if self.name == Name::WaveStartExt && field(bits, 32, 1) == 1 {
            12
        } else {
            self.nibbles.into()
        }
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

/// The first token of a stream.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Header(pub u64);

impl Header {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let bits = u64::from_le_bytes(*bytes.first_chunk()?);
        (field(bits, 0, 7) == 0x11).then_some(Self(bits))
    }

    pub fn version(self) -> u32 {
        field(self.0, 7, 6)
    }

    /// The generations that write this version, the likelier first.
    pub fn generations(self) -> Option<[Generation; 2]> {
        match self.version() {
            1 => Some([Generation::Gfx10_1, Generation::Gfx10_3]),
            2 => Some([Generation::Gfx10_3, Generation::Gfx10_1]),
            3 => Some([Generation::Gfx11, Generation::Gfx11_5]),
            4 => Some([Generation::Gfx12; 2]),
            _ => None,
        }
    }

    /// The traced SIMD, in the form of [`Place::unit`].
    pub fn unit(self) -> u32 {
        field(self.0, 19, 1) | field(self.0, 13, 5) << 1
    }

    pub fn with_wgp(self, wgp: u32) -> Self {
        Self(self.0 & !(7 << 15) | u64::from(wgp & 7) << 15)
    }

    pub(in crate::sqtt) fn rates(self) -> Rates {
        let code = field(self.0, 28, if self.version() <= 2 { 4 } else { 3 });
        Rates { fp64: 1 << code.saturating_sub(1), derate: 1 << field(self.0, 33, 3) }
    }

    /// Whether a real wait at a gfx12 barrier goes without a token.
    pub fn hides_barrier_waits(self) -> bool {
        self.version() >= 4 && field(self.0, 59, 1) == 1
    }
}

/// An instruction token has its wave64 flag, then five bits of slot, and then its kind.
#[derive(Clone, Copy, Debug)]
pub(super) struct InstFields {
    pub flag: u32,
    pub kind_bits: u32,
}

impl InstFields {
    /// IMMED_ONE has its slot in the same place.
    pub const VALU: Self = Self { flag: 6, kind_bits: 0 };

    /// Those of INST.
    pub fn of(generation: Generation) -> Self {
        let (flag, kind_bits) = if generation >= Generation::Gfx12 { (6, 8) } else { (7, 7) };
        Self { flag, kind_bits }
    }

    /// The wave64 flag, the slot and the kind.
    pub fn read(self, bits: u64) -> (u32, u32, u8) {
        let Self { flag, kind_bits } = self;
        (field(bits, flag, 1), field(bits, flag + 1, 5), field(bits, flag + 6, kind_bits) as u8)
    }
}

/// Where a wave runs within its shader engine.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Place {
    /// From the lowest bit: shader array, SIMD (two bits), WGP.
    pub unit: u32,
    pub slot: u32,
}

impl Place {
    #[inline]
    pub fn of_start(bits: u64, gfx12: bool) -> Self {
        let (unit_bits, slot_start) = if gfx12 { (7, 15) } else { (6, 13) };
        Self { unit: field(bits, 7, unit_bits), slot: field(bits, slot_start, 5) }
    }

    #[inline]
    pub fn of_end(bits: u64, gfx12: bool) -> Self {
        Self { unit: field(bits, 8, if gfx12 { 7 } else { 6 }), slot: field(bits, 15, 5) }
    }

    /// Of a start or an end. An end's fields only lie a little higher, so a start's are multiplied
    /// up to them, in 32 bits and without a branch, as a vector loop needs.
    #[inline]
    pub fn of_either(bits: u64, gfx12: bool) -> Self {
        let of_start = bits as u32 & u32::from(is_start(bits)).wrapping_neg();
        let times = |factor: u32| (bits as u32).wrapping_add(of_start.wrapping_mul(factor - 1));
        let (unit, slot) = (times(2).into(), times(if gfx12 { 1 } else { 4 }).into());
        Self { unit: Self::of_end(unit, gfx12).unit, slot: Self::of_end(slot, gfx12).slot }
    }

    pub fn simd(self) -> u8 {
        (self.unit >> 1 & 3) as u8
    }

    /// Below 4,096.
    #[inline]
    pub fn index(self) -> usize {
        (self.slot << 7 | self.unit) as usize
    }
}

/// Tells a wave's start from its end.
#[inline]
pub(super) fn is_start(bits: u64) -> bool {
    bits & 1 == 0
}

/// What the count in a wave start says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Start {
    /// With its live lanes.
    Launch(WaveSize, u8),
    /// The slot's wave is switched out.
    Save,
    Restore,
    /// Another step of a context switch.
    Other,
}

impl Start {
    pub fn count(bits: u64) -> u8 {
        field(bits, 25, 7) as u8
    }

    /// Whether a start or an end is a step of a context switch.
    #[inline]
    pub fn is_switch(bits: u64) -> bool {
        // This puts the bit that marks an end above the count, which spares a branch.
        (66..90).contains(&((bits as u32).rotate_right(1) >> 24))
    }

    pub fn read(bits: u64) -> Self {
        match Self::count(bits) {
            count @ 96.. => Self::Launch(WaveSize::Wave32, count - 95),
            count if !Self::is_switch(bits) => Self::Launch(WaveSize::Wave64, count.min(64)),
            66 | 67 | 70 | 71 => Self::Save,
            68 | 69 | 72..=75 => Self::Restore,
            _ => Self::Other,
        }
    }
}

/// The bits of a wave start that say who launched it.
#[inline]
pub(super) fn launcher(bits: u64, gfx12: bool) -> u8 {
    (if gfx12 { field(bits, 20, 5) } else { field(bits, 18, 7) }) as u8
}

/// A NEW_PC token's address, unless the hardware flagged it as wrong.
pub(super) fn new_pc(bits: u128, gfx12: bool) -> Option<u64> {
    let error = bits >> if gfx12 { 71 } else { 62 } & 1 == 1;
    (!error).then_some(((bits >> 16) as u64 & ((1 << 46) - 1)) << 2)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timestamp {
    Step { cycles: u64, lost: bool },
    WallClock(u64),
    Nothing,
}

impl Timestamp {
    /// The width of its value.
    pub fn bits(generation: Generation) -> u32 {
        match generation {
            Generation::Gfx11 | Generation::Gfx11_5 => 36,
            Generation::Gfx12 => 52,
            _ => 48,
        }
    }

    pub fn read(generation: Generation, bits: u64) -> Self {
        let flag = |bit| field(bits, bit, 1) == 1;
        if generation < Generation::Gfx11 {
            return match field(bits, 14, 2) {
                1 => Self::Step { cycles: bits >> 16, lost: false },
                2 => Self::WallClock(bits >> 16),
                _ => Self::Nothing,
            };
        }
        let value = bits >> 12 & ((1 << Self::bits(generation)) - 1);
        match (flag(if generation >= Generation::Gfx12 { 7 } else { 9 }), flag(8)) {
            (false, lost) => Self::Step { cycles: value, lost },
            (true, false) => Self::WallClock(value),
            (true, true) => Self::Nothing,
        }
    }

    pub fn advance(self, clock: u64) -> u64 {
        match self {
            Self::Step { cycles, .. } => (clock + cycles).min(MAX_CLOCK).max(clock),
            _ => clock,
        }
    }
}
