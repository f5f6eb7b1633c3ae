//! One table for each generation from gfx10 to gfx12: everything in which their tokens differ.
//!
//! The numbers are those of AMD's rocprof-trace-decoder, and for the two execution tokens those of
//! tinygrad's `sqtt.py`. `docs/token-format.md` says which of them real captures confirm.

use super::fields::{InstFields, TimestampFields, TimestampForm, WaveLayout};
use super::layout::Name::{self, *};
use super::layout::TokenLayout;
use crate::sqtt::Bits;
use crate::trace::Variant;

/// How one generation writes its tokens.
pub(in crate::sqtt) struct Format {
    /// By a token's first byte.
    pub(super) layouts: [TokenLayout; 256],
    pub(super) inst: InstFields,
    pub(super) waves: WaveLayout,
    pub(super) timestamp: TimestampFields,
    /// The bit of NEW_PC that says that its address is wrong.
    pub(super) new_pc_error: u32,
    /// The header's code for the rate of 64-bit floating point.
    pub(super) fp64_rate: Bits,
    /// The header's flag that a real wait at a barrier has no token.
    pub(super) hides_barrier_waits: Option<Bits>,
    /// The flag of MISC that says that tokens were lost. Without one, TIMESTAMP says so.
    pub(super) misc_loss: Option<Bits>,
    /// A wave is ready one cycle before its WAVE_READY token says so.
    pub(super) ready_is_late: bool,
    /// A barrier's token comes when the wave arrives, so the barrier lasts until the next token.
    pub(super) barriers_stay_open: bool,
    /// The formats of [`Variant::Prefix41`] and [`Variant::LongMasks`], where those are reported.
    pub variants: Option<[&'static Format; 2]>,
}

impl Format {
    pub fn variant(&'static self, variant: Variant) -> &'static Self {
        match (self.variants, variant) {
            (Some([format, _]), Variant::Prefix41) | (Some([_, format]), Variant::LongMasks) => {
                format
            }
            (None, _) | (_, Variant::Documented) => self,
        }
    }
}

impl std::fmt::Debug for Format {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Format").finish_non_exhaustive()
    }
}

/// A token's name, its prefix and the bits of that, its length in bits, and its time delta.
type Row = (Name, (u8, u32), u8, Bits);

const NO_DELTA: Bits = Bits(0, 0);

/// The tokens that are the same on every generation.
const SHARED_TOKENS: &[Row] = &[
    (Valu, (0x3, 3), 12, Bits(3, 3)),
    (Nop, (0x0, 4), 4, NO_DELTA),
    (Time, (0x8, 4), 8, Bits(4, 4)),
    (Reg, (0x9, 4), 64, Bits(4, 3)),
    (ImmedOne, (0xd, 4), 12, Bits(4, 3)),
    (AluExec, (0xe, 4), 8, Bits(4, 2)),
    (VmemExec, (0xf, 4), 8, Bits(4, 2)),
    (ImmedMask, (0x04, 5), 24, Bits(5, 3)),
    (WaveReady, (0x14, 5), 24, Bits(5, 3)),
    (WaveStart, (0x0c, 5), 32, Bits(5, 2)),
    (WaveEnd, (0x15, 5), 20, Bits(5, 3)),
    (Header, (super::header::PREFIX, 7), 64, NO_DELTA),
    (Misc, (0x51, 7), 24, Bits(7, 9)),
    (RegInit, (0x71, 7), 64, Bits(7, 3)),
    (Event, (0x61, 8), 24, Bits(8, 3)),
    (EventSync, (0xe1, 8), 32, Bits(8, 3)),
];

const GFX10_TOKENS: &[Row] = &[
    (Inst, (0x2, 3), 20, Bits(4, 3)),
    (WaveStartExt, (0x1c, 5), 48, Bits(5, 2)),
    (WaveAlloc, (0x05, 5), 20, Bits(5, 3)),
    (ShaderData, (0x06, 5), 52, Bits(5, 3)),
    (ShaderDataShort, (0x16, 5), 28, Bits(5, 3)),
    (Timestamp, (0x01, 7), 64, NO_DELTA),
    (NewPc, (0x21, 7), 64, Bits(8, 3)),
    (UtilCounter, (0x31, 7), 64, Bits(7, 2)),
];

const GFX10_DOCUMENTED: Format = Format {
    layouts: layouts(&[GFX10_TOKENS, SHARED_TOKENS]),
    inst: InstFields { flag: 7, kind_bits: 7 },
    waves: WaveLayout::Gfx10,
    timestamp: TimestampFields { value: Bits(16, 48), form: TimestampForm::Typed(Bits(14, 2)) },
    new_pc_error: 62,
    fp64_rate: Bits(28, 4),
    hides_barrier_waits: None,
    misc_loss: Some(Bits(16, 1)),
    ready_is_late: true,
    barriers_stay_open: true,
    variants: None,
};

// The parser `ishitatsuyuki/sqttv5` reads real gfx10.1 traces with these rows.
const PREFIX_41_TOKEN: &[Row] = &[(Prefix41, (0x41, 7), 96, Bits(7, 3))];
const LONG_MASK_TOKENS: &[Row] =
    &[(ImmedMask, (0x04, 5), 28, Bits(5, 3)), (WaveReady, (0x14, 5), 28, Bits(5, 3))];

pub(in crate::sqtt) static GFX10: Format = Format {
    variants: Some([
        &Format {
            layouts: layouts(&[PREFIX_41_TOKEN, GFX10_TOKENS, SHARED_TOKENS]),
            ..GFX10_DOCUMENTED
        },
        &Format {
            layouts: layouts(&[LONG_MASK_TOKENS, PREFIX_41_TOKEN, GFX10_TOKENS, SHARED_TOKENS]),
            ..GFX10_DOCUMENTED
        },
    ]),
    ..GFX10_DOCUMENTED
};

const GFX11_TOKENS: &[Row] = &[
    (Inst, (0x2, 3), 20, Bits(4, 3)),
    (WaveStartExt, (0x1c, 5), 48, Bits(5, 2)),
    (WaveAlloc, (0x05, 5), 20, Bits(5, 3)),
    (ShaderData, (0x06, 5), 52, Bits(5, 3)),
    (ShaderDataShort, (0x16, 5), 28, Bits(5, 3)),
    (Timestamp, (0x01, 7), 48, NO_DELTA),
    (NewPc, (0x21, 7), 64, Bits(8, 3)),
    (UtilCounter, (0x31, 7), 48, Bits(7, 2)),
];

pub(in crate::sqtt) static GFX11: Format = Format {
    layouts: layouts(&[GFX11_TOKENS, SHARED_TOKENS]),
    inst: InstFields { flag: 7, kind_bits: 7 },
    waves: WaveLayout::Gfx10,
    timestamp: TimestampFields {
        value: Bits(12, 36),
        form: TimestampForm::Flagged { wall_clock: Bits(9, 1), lost: Bits(8, 1) },
    },
    new_pc_error: 62,
    fp64_rate: Bits(28, 3),
    hides_barrier_waits: None,
    misc_loss: None,
    ready_is_late: true,
    barriers_stay_open: true,
    variants: None,
};

const GFX12_TOKENS: &[Row] = &[
    (Inst, (0x2, 3), 20, Bits(3, 3)),
    (WaveStartExt, (0x1c, 5), 40, Bits(5, 2)),
    (WaveAlloc, (0x05, 5), 24, Bits(5, 3)),
    (Popcount3, (0x16, 6), 48, Bits(6, 3)),
    (ShaderData, (0x06, 7), 56, Bits(7, 3)),
    (ShaderDataShort, (0x46, 7), 32, Bits(7, 3)),
    (Popcount1, (0x66, 7), 24, Bits(7, 3)),
    (Timestamp, (0x01, 7), 64, NO_DELTA),
    (NewPc, (0x21, 7), 72, Bits(8, 3)),
    (UtilCounter, (0x31, 7), 48, Bits(7, 2)),
];

pub(in crate::sqtt) static GFX12: Format = Format {
    layouts: layouts(&[GFX12_TOKENS, SHARED_TOKENS]),
    inst: InstFields { flag: 6, kind_bits: 8 },
    waves: WaveLayout::Gfx12,
    timestamp: TimestampFields {
        value: Bits(12, 52),
        form: TimestampForm::Flagged { wall_clock: Bits(7, 1), lost: Bits(8, 1) },
    },
    new_pc_error: 71,
    fp64_rate: Bits(28, 3),
    hides_barrier_waits: Some(Bits(59, 1)),
    misc_loss: None,
    ready_is_late: false,
    barriers_stay_open: false,
    variants: None,
};

/// Gives each first byte the first row whose prefix it has. A row that the batched pass could not
/// read fails to compile.
const fn layouts(tables: &[&[Row]]) -> [TokenLayout; 256] {
    let mut layouts = [TokenLayout::UNKNOWN; 256];
    let mut table = 0;
    while table < tables.len() {
        let mut rows = tables[table];
        while let [(name, (prefix, prefix_bits), bits, delta), later @ ..] = rows {
            assert!(*bits % 4 == 0, "a token is a whole number of nibbles");
            let layout = TokenLayout { name: *name, nibbles: *bits / 4, delta: *delta };
            super::batch::assert_fits(layout);
            let mut byte = *prefix as usize;
            while byte < layouts.len() {
                if matches!(layouts[byte].name, Unknown) {
                    layouts[byte] = layout;
                }
                byte += 1 << *prefix_bits;
            }
            rows = later;
        }
        table += 1;
    }
    layouts
}
