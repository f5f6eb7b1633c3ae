//! The types of gfx9's tokens and their fields, as AMD's decoder and Mesa's register headers have
//! them. `docs/token-format.md` says which of them real captures confirm.

use crate::sqtt::Bits;

/// The slots that one SIMD has, and those that a token can name.
pub const SIMD_SLOTS: u32 = 10;
pub const NAMED_SLOTS: usize = 16;

/// The types of token, by the first four bits.
pub mod types {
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

/// The length of each type.
pub const BYTES: [usize; 16] = [2, 8, 8, 4, 2, 6, 2, 2, 2, 2, 2, 8, 6, 4, 8, 6];
/// The steps of the clock since the last token, in every type but MISC.
pub const DELTA: Bits = Bits(4, 1);
/// The absolute time of a TIMESTAMP.
pub const TIME: Bits = Bits(16, 48);

pub mod misc {
    use super::Bits;

    pub const DELTA: Bits = Bits(4, 8);
    /// One of the values below.
    pub const TYPE: Bits = Bits(13, 3);
    pub const TIME_RESET: u32 = 1;
    pub const LOSS: u32 = 2;
    pub const STALL_BEGIN: u32 = 4;
    pub const STALL_END: u32 = 5;
}

/// REG, and the two types for the compute pipe.
pub mod reg {
    use super::Bits;

    pub const PIPE: Bits = Bits(5, 2);
    pub const ENGINE: Bits = Bits(7, 2);
    pub const IS_WRITE: Bits = Bits(15, 1);
    pub const ADDRESS: Bits = Bits(16, 16);
    pub const VALUE: Bits = Bits(32, 32);
    pub const COMPUTE_OFFSET: Bits = Bits(9, 7);
    pub const COMPUTE_VALUE: Bits = Bits(16, 32);
}

pub mod event {
    use super::Bits;

    pub const SHADER_ARRAY: Bits = Bits(5, 1);
    pub const STAGE: Bits = Bits(6, 3);
    pub const ID: Bits = Bits(10, 6);
}

/// WAVE_START and WAVE_END.
pub mod wave {
    use super::Bits;

    pub const SHADER_ARRAY: Bits = Bits(5, 1);
    pub const COMPUTE_UNIT: Bits = Bits(6, 4);
    pub const SLOT: Bits = Bits(10, 4);
    pub const SIMD: Bits = Bits(14, 2);
    /// The last two together, and all four.
    pub const SLOT_IN_UNIT: Bits = Bits(10, 6);
    pub const SLOT_IN_ENGINE: Bits = Bits(5, 11);
    pub const LAUNCHER: Bits = Bits(16, 5);
    /// Above 64, the start is a step of a context switch.
    pub const LANES: Bits = Bits(22, 7);
}

/// INST and INST_PC.
pub mod inst {
    use super::Bits;

    pub const SLOT: Bits = Bits(5, 4);
    pub const SIMD: Bits = Bits(9, 2);
    /// Those two together.
    pub const SLOT_IN_UNIT: Bits = Bits(5, 6);
    pub const KIND: Bits = Bits(11, 5);
    pub const ADDRESS_IS_WRONG: Bits = Bits(15, 1);
    pub const ADDRESS_IN_DWORDS: Bits = Bits(16, 48);
}

pub mod issue {
    use super::Bits;

    pub const SIMD: Bits = Bits(5, 2);
    pub const NOTHING: u32 = 0;
    pub const STALLED: u32 = 1;
    pub const ISSUED: u32 = 2;

    /// What a slot did: one of the values above, or else an immediate.
    pub const fn state(slot: u32) -> Bits {
        Bits(8 + 2 * slot, 2)
    }
}
