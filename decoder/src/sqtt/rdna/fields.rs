//! What the bits of a gfx10 to gfx12 token mean. Where generations differ, a
//! [`Format`](super::Format) holds the numbers.

use std::ops::Range;

use crate::WaveSize;
use crate::sqtt::{Bits, field};
use crate::trace::WAVE_SLOTS;

/// The width of a slot's number, in any token.
pub(super) const SLOT_BITS: u32 = 5;
/// The wave slots that the tokens of one SIMD can name.
pub(super) const SIMD_SLOTS: usize = 1 << SLOT_BITS;
/// IMMED_MASK and WAVE_READY have a bit for each slot, from here to their end.
pub(super) const MASK_START: u32 = 8;

/// The slots that a mask of the documented length has room for.
pub(super) const SHORT_MASK_SLOTS: usize = 16;

/// The flags of MISC.
pub(super) mod misc {
    use crate::sqtt::Bits;

    pub const FLAGS: Bits = Bits(16, 8);
    pub const SAVE_CONTEXT: Bits = Bits(19, 1);
    /// The trace began to hold the shaders back, because its buffer was behind.
    pub const STALL_BEGIN: Bits = Bits(20, 1);
    pub const STALL_END: Bits = Bits(21, 1);
}

/// An instruction token has its wave64 flag, then its slot, and then its kind.
#[derive(Clone, Copy, Debug)]
pub(super) struct InstFields {
    /// The position of the wave64 flag.
    pub flag: u32,
    pub kind_bits: u32,
}

impl InstFields {
    /// IMMED_ONE has its slot in the same place.
    pub const VALU: Self = Self { flag: 6, kind_bits: 0 };

    /// The wave64 flag, the slot and the kind.
    pub fn read(self, bits: u64) -> (u32, u32, u8) {
        let Self { flag, kind_bits } = self;
        let kind = field(bits, flag + 1 + SLOT_BITS, kind_bits) as u8;
        (field(bits, flag, 1), field(bits, flag + 1, SLOT_BITS), kind)
    }
}

/// The layouts of WAVE_START and WAVE_END. The token pass has a loop compiled for each.
#[derive(Clone, Copy, Debug)]
pub(super) enum WaveLayout {
    /// gfx11 has it too.
    Gfx10,
    Gfx12,
}

struct WaveFields {
    start_unit: Bits,
    start_slot: Bits,
    launcher: Bits,
    end_unit: Bits,
    end_slot: Bits,
}

impl WaveLayout {
    #[inline(always)]
    const fn fields(self) -> WaveFields {
        match self {
            Self::Gfx10 => WaveFields {
                start_unit: Bits(7, 6),
                start_slot: Bits(13, SLOT_BITS),
                launcher: Bits(18, 7),
                end_unit: Bits(8, 6),
                end_slot: Bits(15, SLOT_BITS),
            },
            Self::Gfx12 => WaveFields {
                start_unit: Bits(7, 7),
                start_slot: Bits(15, SLOT_BITS),
                launcher: Bits(20, 5),
                end_unit: Bits(8, 7),
                end_slot: Bits(15, SLOT_BITS),
            },
        }
    }

    /// The slot of a start or an end. An end's fields only lie a little higher, so a start's are
    /// multiplied up to them, in 32 bits and without a branch, as a vector loop needs.
    #[inline(always)]
    pub fn slot(self, bits: u64) -> WaveSlot {
        let WaveFields { start_unit, start_slot, end_unit, end_slot, .. } = self.fields();
        let if_start = bits as u32 & u32::from(is_start(bits)).wrapping_neg();
        let read = |of_start: Bits, of_end: Bits| {
            let factor = 1 << (of_end.0 - of_start.0);
            of_end.of((bits as u32).wrapping_add(if_start.wrapping_mul(factor - 1)).into())
        };
        WaveSlot { unit: read(start_unit, end_unit), slot: read(start_slot, end_slot) }
    }

    /// The bits of a wave start that say which queue or stage launched it.
    #[inline(always)]
    pub fn launcher(self, bits: u64) -> u8 {
        self.fields().launcher.of(bits) as u8
    }
}

/// Where a wave runs within its shader engine.
#[derive(Clone, Copy, Debug)]
pub(super) struct WaveSlot {
    /// From the lowest bit: shader array, SIMD (two bits), WGP.
    pub unit: u32,
    pub slot: u32,
}

impl WaveSlot {
    const UNIT_BITS: u32 = 7;

    pub fn simd(self) -> u8 {
        (self.unit >> 1 & 3) as u8
    }

    /// Its number among all slots of the shader engine.
    #[inline]
    pub fn index(self) -> usize {
        const { assert!(SIMD_SLOTS << Self::UNIT_BITS == WAVE_SLOTS) };
        (self.slot << Self::UNIT_BITS | self.unit) as usize
    }
}

/// Tells a wave's start from its end, whose prefix is odd.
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
    pub const COUNT: Bits = Bits(25, 7);
    /// The counts that are steps of a context switch.
    const SWITCH_COUNTS: Range<u32> = 66..90;
    /// The count of a wave32 with one live lane.
    const FIRST_WAVE32: u8 = 96;

    /// Whether a start or an end is a step of a context switch.
    #[inline]
    pub fn is_switch(bits: u64) -> bool {
        // This puts the bit that marks an end above the count, which spares a branch.
        const { assert!(Self::COUNT.0 + Self::COUNT.1 == u32::BITS) };
        Self::SWITCH_COUNTS.contains(&((bits as u32).rotate_right(1) >> (Self::COUNT.0 - 1)))
    }

    pub fn read(bits: u64) -> Self {
        match Self::COUNT.of(bits) as u8 {
            count @ Self::FIRST_WAVE32.. => {
                Self::Launch(WaveSize::Wave32, count - Self::FIRST_WAVE32 + 1)
            }
            count if !Self::is_switch(bits) => Self::Launch(WaveSize::Wave64, count.min(64)),
            66 | 67 | 70 | 71 => Self::Save,
            68 | 69 | 72..=75 => Self::Restore,
            _ => Self::Other,
        }
    }
}

/// A NEW_PC token's slot, and its address unless the hardware flagged that as wrong.
pub(super) fn new_pc(bits: u128, error_bit: u32) -> (u32, Option<u64>) {
    const SLOT: Bits = Bits(11, SLOT_BITS);
    const ADDRESS_IN_DWORDS: Bits = Bits(16, 46);
    let address = (bits >> error_bit & 1 == 0).then_some(4 * ADDRESS_IN_DWORDS.wide(bits as u64));
    (SLOT.of(bits as u64), address)
}

/// Where the one count of POPCOUNT1 starts, and the three of POPCOUNT3.
pub(super) const POPCOUNT1_COUNT: u32 = 10;
pub(super) const POPCOUNT3_COUNTS: [u32; 3] = [9, 22, 35];

/// The slot and its active lanes, from the count that starts at this bit.
pub(super) fn popcount(bits: u64, start: u32) -> (u32, u32) {
    (field(bits, start, SLOT_BITS), field(bits, start + SLOT_BITS, 7))
}

/// What a TIMESTAMP token says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Timestamp {
    /// A step of time too long for a delta. If `lost`, tokens were dropped during it.
    Step {
        cycles: u64,
        lost: bool,
    },
    WallClock(u64),
    Nothing,
}

pub(super) struct TimestampFields {
    pub value: Bits,
    pub form: TimestampForm,
}

/// How a TIMESTAMP token tells a step from a sample of the wall clock.
pub(super) enum TimestampForm {
    /// This field is 1 for a step and 2 for a sample.
    Typed(Bits),
    Flagged {
        wall_clock: Bits,
        lost: Bits,
    },
}

impl TimestampFields {
    pub fn read(&self, bits: u64) -> Timestamp {
        let value = self.value.wide(bits);
        match self.form {
            TimestampForm::Typed(sort) => match sort.of(bits) {
                1 => Timestamp::Step { cycles: value, lost: false },
                2 => Timestamp::WallClock(value),
                _ => Timestamp::Nothing,
            },
            TimestampForm::Flagged { wall_clock, lost } => {
                match (wall_clock.is_set(bits), lost.is_set(bits)) {
                    (false, lost) => Timestamp::Step { cycles: value, lost },
                    (true, false) => Timestamp::WallClock(value),
                    (true, true) => Timestamp::Nothing,
                }
            }
        }
    }
}
