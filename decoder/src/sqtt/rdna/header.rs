//! The first token of a gfx10 to gfx12 stream, which says how to read the others.

use std::ops::RangeInclusive;

use super::Format;
use crate::Generation;
use crate::sqtt::Bits;
use crate::sqtt::kind_tables::Rates;

pub(super) const PREFIX: u8 = 0x11;
const PREFIX_BITS: Bits = Bits(0, 7);
const VERSION: Bits = Bits(7, 6);
// These three name the traced SIMD.
const SIMD: Bits = Bits(13, 2);
const WGP: Bits = Bits(15, 3);
const SHADER_ARRAY: Bits = Bits(19, 1);
const TWENTY_SLOTS: Bits = Bits(32, 1);
const FP64_DERATE: Bits = Bits(33, 3);

#[derive(Clone, Copy, Debug)]
pub(in crate::sqtt) struct Header(pub u64);

impl Header {
    /// The versions that [`Self::generations`] knows.
    pub const VERSIONS: RangeInclusive<u32> = 1..=4;

    pub fn read(bytes: &[u8]) -> Option<Self> {
        let bits = u64::from_le_bytes(*bytes.first_chunk()?);
        (PREFIX_BITS.of(bits) == PREFIX.into()).then_some(Self(bits))
    }

    pub fn version(self) -> u32 {
        VERSION.of(self.0)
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

    /// The traced SIMD, in the form of [`WaveSlot::unit`](super::fields::WaveSlot::unit).
    pub fn unit(self) -> u32 {
        SHADER_ARRAY.of(self.0) | SIMD.of(self.0) << 1 | WGP.of(self.0) << 3
    }

    /// The same header for an engine that traced another WGP.
    pub fn with_wgp(self, wgp: u32) -> Self {
        let mask = ((1 << WGP.1) - 1) << WGP.0;
        Self(self.0 & !mask | u64::from(wgp) << WGP.0 & mask)
    }

    /// Whether a SIMD has 20 wave slots. That may mean that the stream has longer masks.
    pub fn has_20_slots(self) -> bool {
        TWENTY_SLOTS.is_set(self.0)
    }

    pub fn rates(self, format: &Format) -> Rates {
        let code = format.fp64_rate.of(self.0);
        Rates { fp64: 1 << code.saturating_sub(1), derate: 1 << FP64_DERATE.of(self.0) }
    }

    /// Whether a real wait at a barrier goes without a token.
    pub fn hides_barrier_waits(self, format: &Format) -> bool {
        format.hides_barrier_waits.is_some_and(|flag| flag.is_set(self.0))
    }
}
