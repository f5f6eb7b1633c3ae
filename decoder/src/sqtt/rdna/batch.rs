//! The common tokens, a batch at a time.
//!
//! They come in an order that no branch predictor can learn. So one loop only finds them and sorts
//! them into two lists, and a loop for each list then reads them, all without branching on a token.

use super::layout::{self, Name, Shape};
use super::timing::Pending;
use crate::Generation;
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::Recorder;

const FULL: u8 = 250;
/// In [`Slots::filter`], the pseudo kinds follow the real ones.
const PSEUDO: u32 = 256;

/// How to get past a token, by its first byte.
#[derive(Clone, Copy)]
struct Stride {
    /// 0 if the token is not a common one. None of those is longer than 32 bits.
    bits: u8,
    delta: u8,
    is_instruction: u8,
    is_wave: u8,
}

/// A place between two tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub clock: u64,
    /// In bits from the start of the stream.
    pub position: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Staged {
    /// Since the start of the batch.
    pub cycles: u32,
    /// The token's bits, and some after it.
    pub word: u32,
}

pub(super) struct Batch {
    strides: [Stride; 256],
    pub start: Cursor,
    instructions: [Staged; 256],
    waves: [Staged; 256],
    /// For each of `waves`, the number of instruction tokens before it.
    earlier: [u8; 256],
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
            start: Cursor::default(),
            earlier: [0; 256],
            instructions: empty,
            waves: empty,
            lengths: [0; 2],
        }
    }

    /// Starts a new batch after `last`, which moves on. Stops when the batch is full, at a token
    /// that is not common, and a few bytes before the end.
    pub fn fill(&mut self, bytes: &[u8], last: &mut Cursor) {
        let (mut position, mut cycles, mut instructions, mut waves) = (last.position, 0, 0u8, 0u8);
        'tokens: while instructions < FULL
            && waves < FULL
            && cycles < 1 << 30
            && let Some(word) = bytes.get(position / 8..position / 8 + 9)
        {
            let whole = u128::from(u64::from_le_bytes(*word.first_chunk().unwrap()))
                | u128::from(word[8]) << 64;
            let mut word = (whole >> (position % 8)) as u64;
            // Each token waits for the length of the last. One load for two shortens that chain.
            for _ in 0..2 {
                let stride = self.strides[word as usize % 256];
                if stride.bits == 0 {
                    break 'tokens;
                }
                cycles += u32::from(stride.delta);
                let token = Staged { cycles, word: word as u32 };
                self.instructions[usize::from(instructions)] = token;
                self.waves[usize::from(waves)] = token;
                self.earlier[usize::from(waves)] = instructions;
                instructions += stride.is_instruction;
                waves += stride.is_wave;
                position += usize::from(stride.bits);
                word >>= stride.bits;
            }
        }
        (self.start, self.lengths) = (*last, [instructions, waves].map(usize::from));
        *last = Cursor { clock: last.clock + u64::from(cycles), position };
    }

    pub fn instructions(&self) -> &[Staged] {
        &self.instructions[..self.lengths[0]]
    }

    /// Starts and ends.
    pub fn waves(&self) -> &[Staged] {
        &self.waves[..self.lengths[1]]
    }

    pub fn instructions_before(&self, wave: usize) -> usize {
        self.earlier[wave].into()
    }

    /// The byte at which the token with this index among the instructions, or the waves, starts.
    #[cold]
    pub fn offset(&self, bytes: &[u8], is_wave: bool, index: usize) -> usize {
        let stride =
            |position: usize| self.strides[layout::window(bytes, position / 4) as usize % 256];
        let positions = std::iter::successors(Some(self.start.position), |&at| {
            Some(at + usize::from(stride(at).bits))
        });
        let is_wanted = |&at: &usize| {
            if is_wave { stride(at).is_wave == 1 } else { stride(at).is_instruction == 1 }
        };
        positions.filter(is_wanted).nth(index).unwrap_or(0) / 8
    }
}

/// How to read an instruction token, by its first byte.
#[derive(Clone, Copy, Default)]
struct Recipe {
    /// Moves the wave64 flag to bit 7. The slot and the kind follow it.
    factor: u32,
    /// Keeps the fields that the token has.
    fields: u32,
    /// Adds a pseudo kind to a token that has none.
    pseudo_kind: u32,
    /// Not 0 if the token has a mask of slots.
    slots_mask: u16,
    /// Before gfx12, a wave is ready one cycle before its token says so.
    lead: u16,
}

impl Recipe {
    fn new(name: Name, generation: Generation) -> Option<Self> {
        let of = |kind: u8| Self {
            factor: 2,
            fields: 0x1f80,
            pseudo_kind: (PSEUDO + u32::from(kind)) << 13,
            ..Self::default()
        };
        let masked = |kind| Self { slots_mask: 0xffff, fields: 0, ..of(kind) };
        let gfx12 = generation >= Generation::Gfx12;
        Some(match name {
            Name::Inst if gfx12 => Self { factor: 2, fields: 0x1f_ff80, ..Self::default() },
            Name::Inst => Self { factor: 1, fields: 0xf_ff80, ..Self::default() },
            Name::Valu => of(pseudo::VALU),
            Name::ImmedOne => of(pseudo::IMMEDIATE),
            Name::ImmedMask => masked(pseudo::IMMEDIATE),
            Name::WaveReady => Self { lead: (!gfx12).into(), ..masked(pseudo::READY) },
            _ => return None,
        })
    }
}

/// In [`Slots::filter`], beside the kind: the token goes to no slot, or the recorder counts it.
const NO_SLOT: u16 = 32 << 8;
const COUNTED: u16 = 1 << 15;

/// The tokens of each wave slot of the traced SIMD.
pub(super) struct Slots {
    recipes: [Recipe; 256],
    filter: [u16; 512],
    /// Those past the 32 slots take the tokens of no slot.
    pub tokens: [Vec<Pending>; 64],
}

impl Slots {
    pub fn new(shapes: &[Shape; 256], kinds: &Kinds) -> Self {
        let filter = |raw: usize| {
            let kind = kinds.filter.get(raw).copied().unwrap_or(raw as u8);
            u16::from(kind)
                | match kind {
                    pseudo::DROPPED => NO_SLOT,
                    pseudo::IGNORED => NO_SLOT | COUNTED,
                    pseudo::UNKNOWN => COUNTED,
                    _ => 0,
                }
        };
        Self {
            recipes: shapes
                .map(|shape| Recipe::new(shape.name, kinds.generation).unwrap_or_default()),
            filter: std::array::from_fn(filter),
            tokens: [const { Vec::new() }; _],
        }
    }

    /// `clock` is that of the start of the batch, and `offset` finds a token by its index.
    pub fn distribute(
        &mut self,
        staged: &[Staged],
        clock: u64,
        recorder: &mut Recorder,
        offset: &dyn Fn(usize) -> usize,
    ) {
        for (index, &Staged { cycles, word }) in staged.iter().enumerate() {
            let recipe = &self.recipes[word as usize % 256];
            let fields = word.wrapping_mul(recipe.factor) & recipe.fields | recipe.pseudo_kind;
            let filtered = self.filter[(fields >> 13) as usize % 512];
            let time = clock + u64::from(cycles);
            if filtered & COUNTED != 0 {
                recorder.skip_kind(
                    (fields >> 13) as u8,
                    filtered as u8 == pseudo::UNKNOWN,
                    time,
                    || offset(index),
                );
            }
            let code = u32::from(filtered as u8) | fields << 1 & 1 << 8;
            let pending = Pending::new(time.saturating_sub(recipe.lead.into()), code);
            // An empty mask names slot 32, and no mask at all adds nothing to the slot's field.
            let mut mask = word >> 8 & u32::from(recipe.slots_mask);
            let of_mask = mask.trailing_zeros() & u32::from(recipe.slots_mask);
            let slot = (fields & 0x1f00 | u32::from(filtered)) >> 8 | of_mask;
            self.tokens[slot as usize % 64].push(pending);
            while mask & mask.wrapping_sub(1) != 0 {
                mask &= mask - 1;
                self.tokens[mask.trailing_zeros() as usize].push(pending);
            }
        }
    }

    pub fn discard_others(&mut self) {
        self.tokens[32..].iter_mut().for_each(Vec::clear);
    }
}
