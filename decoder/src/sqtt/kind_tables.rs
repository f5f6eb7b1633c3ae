//! The instruction kinds of each generation, as AMD's decoder (rocprof-trace-decoder) has them.
//! `docs/token-format.md` says which of them real captures confirm.

use std::ops::RangeInclusive;

use Cycles::{DeratedFp64, Fixed, Fp64, RisingFrom};

use crate::Generation;
use crate::trace::Token::{self, *};

// The kinds of gfx10 to gfx12 that have timing rules of their own.
pub(super) const TRAP: u8 = 6;
pub(super) const BARRIER: u8 = 19;
pub(super) const TRAP_RETURN: u8 = 117;
pub(super) const BARRIER_SIGNAL: u8 = 122;

/// The same for gfx9.
pub(super) mod gfx9 {
    pub const JUMP: u8 = 7;
    pub const MESSAGE: u8 = 15;
    /// A memory instruction is issued again.
    pub const REPLAYS: std::ops::RangeInclusive<u8> = 19..=24;
    pub const TRAP: u8 = 29;
}

/// How slow a chip's 64-bit floating point is, as its stream's header says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rates {
    pub fp64: u32,
    pub derate: u32,
}

/// How long an instruction executes in one pass.
#[derive(Clone, Copy)]
enum Cycles {
    Fixed(u32),
    /// This many for the row's first kind, and one more for each kind after it.
    RisingFrom(u32),
    /// This many times [`Rates::fp64`].
    Fp64(u32),
    /// [`Rates::fp64`] times [`Rates::derate`].
    DeratedFp64,
}

type Row = (RangeInclusive<u8>, Token, Cycles);

/// What the kinds of one generation mean.
pub(super) struct KindTable {
    /// The first row that has a kind describes it.
    rows: &'static [&'static [Row]],
    /// Two SIMDs share a memory path, and each reports the other's instructions with these kinds.
    partner_kinds: &'static [RangeInclusive<u8>],
    /// The request that a graphics export makes. AMD's decoder drops it, so a rule must ask for it.
    pub export: u8,
}

impl KindTable {
    pub fn of(generation: Generation) -> Self {
        match generation {
            Generation::Gfx9 => Self { rows: &[GFX9], partner_kinds: &[79..=102], export: 9 },
            Generation::Gfx10_1 | Generation::Gfx10_3 => {
                Self { rows: &[GFX10, RDNA], partner_kinds: &[79..=102], export: 21 }
            }
            Generation::Gfx11 | Generation::Gfx11_5 => Self {
                rows: &[GFX11, GFX11_AND_GFX12, RDNA],
                partner_kinds: &[79..=102, 119..=119],
                export: 21,
            },
            Generation::Gfx12 => Self {
                rows: &[GFX12, GFX11_AND_GFX12, RDNA],
                partner_kinds: &[79..=102, 119..=120, 188..=221],
                export: 21,
            },
        }
    }

    /// Whether the kind reports an instruction of the other SIMD, and so belongs to no traced wave.
    pub fn is_partners(&self, kind: u8) -> bool {
        self.partner_kinds.iter().any(|kinds| kinds.contains(&kind))
    }

    /// The sort of token that a kind is, and its execution cycles.
    pub fn describe(&self, kind: u8, rates: Rates) -> Option<(Token, u32)> {
        let mut rows = self.rows.iter().copied().flatten();
        let (kinds, token, cycles) = rows.find(|row| row.0.contains(&kind))?;
        let cycles = match *cycles {
            Fixed(cycles) => cycles,
            RisingFrom(first) => first + u32::from(kind - kinds.start()),
            Fp64(passes) => passes * rates.fp64,
            DeratedFp64 => rates.fp64 * rates.derate,
        };
        Some((*token, cycles))
    }
}

const fn only(kind: u8) -> RangeInclusive<u8> {
    kind..=kind
}

const GFX9: &[Row] = &[
    (only(0), Smem, Fixed(4)), // Read
    (only(1), Salu, Fixed(4)),
    (2..=3, Vmem, Fixed(4)),   // Read, write
    (only(4), Flat, Fixed(4)), // Write
    (only(5), Valu, Fixed(4)),
    (only(6), Lds, Fixed(4)),
    (only(gfx9::JUMP), Jump, Fixed(4)),
    (only(12), BranchTaken, Fixed(4)),
    (only(13), BranchNotTaken, Fixed(4)),
    (only(14), Flat, Fixed(4)), // Read
    (only(gfx9::MESSAGE), Message, Fixed(4)),
    (only(16), Smem, Fixed(4)), // Write
    (only(17), Salu, Fixed(4)),
    (only(18), Valu, Fixed(4)),          // 64-bit
    (19..=20, Smem, Fixed(4)),           // Replay
    (21..=22, Vmem, Fixed(4)),           // Replay
    (23..=24, Flat, Fixed(4)),           // Replay
    (only(25), ContextSwitch, Fixed(4)), // Fatal halt
    (only(28), Valu, Fixed(4)),          // Matrix
    (only(gfx9::TRAP), ContextSwitch, Fixed(4)),
];

/// What gfx10 to gfx12 share.
const RDNA: &[Row] = &[
    (only(0), Salu, Fixed(1)),
    (1..=2, Smem, Fixed(1)), // Read, write
    (only(3), BranchTaken, Fixed(1)),
    (only(4), BranchNotTaken, Fixed(1)),
    (only(5), Jump, Fixed(1)),
    (only(TRAP), ContextSwitch, Fixed(1)),
    (only(7), Salu, Fixed(1)),
    (only(8), ContextSwitch, Fixed(1)), // Fatal halt
    (only(9), Message, Fixed(1)),
    (only(10), Valu, Fixed(1)),
    (only(11), Valu, Fixed(4)), // Transcendental
    (only(12), Valu, Fixed(1)),
    (only(13), Valu, Fixed(2)), // 64-bit shifts and compares
    (only(14), Valu, Fixed(4)), // 32-bit integer multiplies
    (only(18), Valu, Fixed(1)), // Interpolation
    (only(BARRIER), Barrier, Fixed(1)),
    (only(41), Lds, Fixed(1)),      // Read
    (42..=46, Lds, RisingFrom(1)),  // Write or atomic
    (47..=48, Vmem, RisingFrom(1)), // Buffer read
    (49..=54, Vmem, RisingFrom(1)), // Buffer write
    (55..=66, Vmem, RisingFrom(1)), // Image sample
    (68..=71, Vmem, RisingFrom(1)), // Image read
    (72..=78, Vmem, RisingFrom(2)), // Image write
    (103..=104, Bvh, RisingFrom(8)),
    (105..=106, Bvh, RisingFrom(11)),
    (110..=111, Lds, Fixed(1)), // Direct load, parameter load
    (only(TRAP_RETURN), ContextSwitch, Fixed(1)),
];

const GFX10: &[Row] = &[
    (only(12), Valu, Fp64(1)),
    (only(13), Valu, Fp64(2)),
    (only(14), Valu, Fp64(4)),
    (only(15), Valu, Fp64(16)),
    (16..=17, Valu, Fp64(1)),
    (30..=34, Flat, RisingFrom(1)),
    (only(35), Vmem, Fixed(1)),     // Global or scratch read
    (36..=40, Vmem, RisingFrom(1)), // Global or scratch write
    (112..=113, Salu, Fixed(1)),    // Sub-vector loop begin, end
];

const GFX11_AND_GFX12: &[Row] = &[
    (28..=32, Flat, RisingFrom(2)),
    (33..=34, Vmem, RisingFrom(1)),   // Global or scratch read
    (35..=40, Vmem, RisingFrom(1)),   // Global or scratch write
    (only(114), Salu, Fixed(1)),      // Writes EXEC
    (115..=116, Valu, RisingFrom(1)), // Writes EXEC
];

const GFX11: &[Row] = &[
    (only(10), Valu, Fp64(1)),
    (only(15), Valu, Fp64(1)),
    (16..=17, Valu, Fixed(1)),
    (112..=113, Salu, Fixed(1)), // Sub-vector loop begin, end
    (only(118), Lds, Fixed(6)),  // Ray stack
];

const GFX12: &[Row] = &[
    (only(15), Valu, Fixed(16)),
    (only(118), Bvh, Fixed(6)),  // Ray stack
    (only(121), Bvh, Fixed(10)), // Ray stack
    (only(BARRIER_SIGNAL), Message, Fixed(1)),
    (135..=137, Salu, Fixed(1)),    // Dynamic VGPRs
    (only(138), Message, Fixed(1)), // Barrier join
    (only(140), Valu, Fixed(8)),    // Matrix, as are the next three
    (only(141), Valu, Fixed(16)),
    (only(142), Valu, Fixed(32)),
    (only(143), Valu, Fixed(64)),
    (only(146), Valu, Fp64(1)),
    (only(147), Valu, DeratedFp64),
    (150..=151, Smem, Fixed(1)),      // Prefetch
    (only(152), Salu, Fixed(3)),      // Scalar float
    (only(153), Valu, Fixed(1)),      // Pseudo-scalar transcendental
    (only(155), Salu, Fixed(2)),      // 32-bit multiply
    (only(156), Salu, Fixed(5)),      // 64-bit multiply
    (222..=255, Vmem, RisingFrom(1)), // Block store
];
