//! The common tokens, a batch at a time.
//!
//! They come in an order that no branch predictor can learn. So one loop only finds them and sorts
//! them into two lists, and a loop for each list then reads them, all without branching on a token.

use std::hint::select_unpredictable as select;

use super::layout::{Name, Shape};
use super::timing::Pending;
use crate::Generation;
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::Recorder;

const FULL: usize = 250;
/// In [`Slots::filter`], the pseudo kinds follow the real ones.
const PSEUDO: u16 = 256;

/// How to get past a token, by its first byte.
#[derive(Clone, Copy)]
struct Stride {
    /// 0 if the token is not a common one. None of those is longer than 32 bits.
    bits: u8,
    delta: u8,
    is_instruction: u8,
    is_wave: u8,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Staged {
    pub clock: u64,
    /// In bits from the start of the stream.
    pub position: usize,
}

impl Staged {
    /// The token's bits, and some after it.
    #[inline]
    pub fn word(self, bytes: &[u8]) -> u64 {
        match bytes[self.position / 8..].first_chunk() {
            Some(word) => u64::from_le_bytes(*word) >> (self.position % 8),
            None => super::layout::window(bytes, self.position / 4) as u64,
        }
    }
}

pub(super) struct Batch {
    strides: [Stride; 256],
    instructions: [Staged; 256],
    waves: [Staged; 256],
    lengths: [usize; 2],
}

impl Batch {
    pub fn new(shapes: &[Shape; 256]) -> Self {
        let stride = |byte: usize| {
            let shape = shapes[byte];
            let is_instruction = Recipe::new(shape.name, Generation::Gfx12).is_some();
            let is_wave = matches!(shape.name, Name::WaveStart | Name::WaveEnd);
            let only_time = matches!(
                shape.name,
                Name::Nop | Name::Time | Name::AluExec | Name::VmemExec | Name::WaveAlloc
            );
            Stride {
                bits: if is_instruction || is_wave || only_time { 4 * shape.nibbles } else { 0 },
                delta: shape.delta(byte as u64) as u8,
                is_instruction: is_instruction.into(),
                is_wave: is_wave.into(),
            }
        };
        let empty = [Staged::default(); 256];
        Self {
            strides: std::array::from_fn(stride),
            instructions: empty,
            waves: empty,
            lengths: [0; 2],
        }
    }

    /// Starts a new batch after `last`, which moves on. Stops when the batch is full, at a token
    /// that is not common, and a few bytes before the end.
    pub fn fill(&mut self, bytes: &[u8], last: &mut Staged) {
        let (Staged { mut clock, mut position }, [mut instructions, mut waves]) = (*last, [0; 2]);
        'tokens: while instructions + waves < FULL
            && let Some(word) = bytes.get(position / 8..position / 8 + 9)
        {
            let mut word = u64::from_le_bytes(*word.first_chunk().unwrap()) >> (position % 8);
            // Each token waits for the length of the last. One load for two shortens that chain.
            for _ in 0..2 {
                let stride = self.strides[word as usize % 256];
                if stride.bits == 0 {
                    break 'tokens;
                }
                clock += u64::from(stride.delta);
                self.instructions[instructions % 256] = Staged { clock, position };
                self.waves[waves % 256] = Staged { clock, position };
                instructions += usize::from(stride.is_instruction);
                waves += usize::from(stride.is_wave);
                position += usize::from(stride.bits);
                word >>= stride.bits;
            }
        }
        (*last, self.lengths) = (Staged { clock, position }, [instructions, waves]);
    }

    pub fn instructions(&self) -> &[Staged] {
        &self.instructions[..self.lengths[0]]
    }

    /// Starts and ends.
    pub fn waves(&self) -> &[Staged] {
        &self.waves[..self.lengths[1]]
    }
}

/// How to read an instruction token, by its first byte.
#[derive(Clone, Copy, Default)]
struct Recipe {
    /// The slot follows the wave64 flag.
    flag_bit: u8,
    kind_mask: u8,
    pseudo_kind: u16,
    /// A token has a mask of slots, or else names one.
    slots_mask: u16,
    names_slot: u8,
    /// Before gfx12, a wave is ready one cycle before its token says so.
    lead: u8,
}

impl Recipe {
    fn new(name: Name, generation: Generation) -> Option<Self> {
        let of = |kind: u8| Self {
            flag_bit: 6,
            pseudo_kind: PSEUDO + u16::from(kind),
            names_slot: 1,
            ..Self::default()
        };
        let masked = |kind| Self { slots_mask: 0xffff, names_slot: 0, ..of(kind) };
        let gfx12 = generation >= Generation::Gfx12;
        Some(match name {
            Name::Inst if gfx12 => Self { kind_mask: 0xff, pseudo_kind: 0, ..of(0) },
            Name::Inst => Self { flag_bit: 7, kind_mask: 0x7f, pseudo_kind: 0, ..of(0) },
            Name::Valu => of(pseudo::VALU),
            Name::ImmedOne => of(pseudo::IMMEDIATE),
            Name::ImmedMask => masked(pseudo::IMMEDIATE),
            Name::WaveReady => Self { lead: (!gfx12).into(), ..masked(pseudo::READY) },
            _ => return None,
        })
    }
}

/// The tokens of each wave slot of the traced SIMD.
pub(super) struct Slots {
    recipes: [Recipe; 256],
    filter: [u8; 512],
    kind_start: u32,
    /// The last takes the tokens of no slot.
    pub tokens: [Vec<Pending>; 33],
}

impl Slots {
    pub fn new(shapes: &[Shape; 256], kinds: &Kinds) -> Self {
        Self {
            recipes: shapes
                .map(|shape| Recipe::new(shape.name, kinds.generation).unwrap_or_default()),
            filter: std::array::from_fn(|kind| {
                kinds.filter.get(kind).copied().unwrap_or(kind as u8)
            }),
            kind_start: if kinds.generation >= Generation::Gfx12 { 12 } else { 13 },
            tokens: [const { Vec::new() }; _],
        }
    }

    pub fn distribute(&mut self, bytes: &[u8], staged: &[Staged], recorder: &mut Recorder) {
        for token in staged {
            let word = token.word(bytes) as u32;
            let recipe = self.recipes[word as usize % 256];
            let raw_kind = word >> self.kind_start & u32::from(recipe.kind_mask);
            let kind = self.filter[(raw_kind | u32::from(recipe.pseudo_kind)) as usize % 512];
            if matches!(kind, pseudo::UNKNOWN | pseudo::IGNORED) {
                recorder.skip_kind(
                    raw_kind as u8,
                    kind == pseudo::UNKNOWN,
                    token.clock,
                    token.position / 8,
                );
            }
            let flag_and_slot = word >> recipe.flag_bit;
            let named = u32::from(recipe.names_slot) << (flag_and_slot >> 1 & 31);
            let masked = word >> 8 & u32::from(recipe.slots_mask);
            let mut slots =
                select(matches!(kind, pseudo::IGNORED | pseudo::DROPPED), 0, named | masked);
            let time = token.clock.saturating_sub(recipe.lead.into());
            let pending = Pending::new(time, u32::from(kind) | (flag_and_slot & 1) << 8);
            loop {
                self.tokens[slots.trailing_zeros() as usize].push(pending);
                slots &= slots.wrapping_sub(1);
                if slots == 0 {
                    break;
                }
            }
        }
        self.tokens[32].clear();
    }
}
