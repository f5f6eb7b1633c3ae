//! Hands each instruction token to its wave slot, without branching on the token.

use super::batch::BatchToken;
use super::fields::{InstFields, MASK_START, SIMD_SLOTS, SLOT_BITS};
use super::format::Format;
use super::layout::{Name, TokenLayout};
use super::timing::{WAVE64_FLAG, WaveToken};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::Recorder;

// A `FieldMask` moves any token's fields to these positions, which follow the wave64 flag.
const SLOT: u32 = WAVE64_FLAG + 1;
const KIND: u32 = SLOT + SLOT_BITS;
/// In [`Slots::routes`], the pseudo kinds follow the real ones.
const FIRST_PSEUDO: u32 = 256;
const ROUTES: usize = 2 * FIRST_PSEUDO as usize;

/// How to take the fields out of an instruction token.
#[derive(Clone, Copy, Default)]
struct FieldMask {
    /// Multiplying by this moves the token's wave64 flag to [`WAVE64_FLAG`].
    factor: u32,
    /// Keeps the fields that the token has.
    fields: u32,
    /// Adds a pseudo kind to a token that has none.
    pseudo_kind: u32,
    /// Keeps the token's mask of slots, if it has one.
    slots_mask: u32,
}

impl FieldMask {
    fn new(layout: TokenLayout, inst: InstFields) -> Self {
        let with = |InstFields { flag, kind_bits }| Self {
            factor: 1 << (WAVE64_FLAG - flag),
            fields: ((1 << (1 + SLOT_BITS + kind_bits)) - 1) << WAVE64_FLAG,
            ..Self::default()
        };
        let of = |kind: u8| Self {
            pseudo_kind: (FIRST_PSEUDO + u32::from(kind)) << KIND,
            ..with(InstFields::VALU)
        };
        let masked = |kind| Self { slots_mask: layout.mask_slots(), fields: 0, ..of(kind) };
        match layout.name {
            Name::Inst => with(inst),
            Name::Valu => of(pseudo::VALU),
            Name::ImmedOne => of(pseudo::IMMEDIATE),
            Name::ImmedMask => masked(pseudo::IMMEDIATE),
            Name::WaveReady => masked(pseudo::READY),
            _ => Self::default(),
        }
    }
}

/// What becomes of the tokens of one kind.
#[derive(Clone, Copy)]
struct Route {
    /// A token of this kind at cycle 0.
    token: WaveToken,
    /// Is added to the token's slot: [`SIMD_SLOTS`] for a kind that goes to no wave, and else 0.
    slot_offset: u32,
    /// The token makes no record, and the recorder counts it.
    is_skipped: bool,
}

/// The tokens of each wave slot of the traced SIMD.
pub(super) struct Slots {
    /// By a token's first byte.
    masks: [FieldMask; 256],
    /// By its kind.
    routes: [Route; ROUTES],
    /// The second half takes the tokens that go to no wave, which spares a branch.
    pub tokens: [Vec<WaveToken>; 2 * SIMD_SLOTS],
    /// The time and the kind of each slot's tokens that make no record.
    pub skipped: [Vec<(u64, u8)>; SIMD_SLOTS],
}

impl Slots {
    pub fn new(format: &Format, kinds: &Kinds) -> Self {
        let route = |raw: usize| {
            let kind = kinds.filter.get(raw).copied().unwrap_or(raw as u8);
            let is_late = kind == pseudo::READY && format.ready_is_late;
            let is_dropped = matches!(kind, pseudo::DROPPED | pseudo::IGNORED);
            Route {
                token: if is_late { WaveToken::early(kind) } else { WaveToken::new(0, kind) },
                slot_offset: if is_dropped { SIMD_SLOTS as u32 } else { 0 },
                is_skipped: matches!(kind, pseudo::IGNORED | pseudo::UNKNOWN),
            }
        };
        Self {
            masks: format.layouts.map(|layout| FieldMask::new(layout, format.inst)),
            routes: std::array::from_fn(route),
            tokens: [const { Vec::new() }; _],
            skipped: [const { Vec::new() }; _],
        }
    }

    /// `clock` is that of the start of the batch, and `offset` finds a token by its index.
    pub fn distribute(
        &mut self,
        tokens: &[BatchToken],
        clock: u64,
        recorder: &mut Recorder,
        offset: &dyn Fn(usize) -> usize,
    ) {
        if !self.push(tokens, clock) {
            return;
        }
        for (index, &token) in tokens.iter().enumerate() {
            let (fields, route) = self.read(token);
            if route.is_skipped {
                let (kind, is_unknown) =
                    ((fields >> KIND) as u8, route.token.kind() == pseudo::UNKNOWN);
                recorder.skip_kind(kind, is_unknown, clock + token.cycles(), || offset(index));
                self.skipped[(fields >> SLOT) as usize % SIMD_SLOTS]
                    .push((clock + token.cycles(), kind));
            }
        }
    }

    #[inline]
    fn read(&self, BatchToken { word, .. }: BatchToken) -> (u32, &Route) {
        let masks = &self.masks[word as usize % 256];
        let fields = word.wrapping_mul(masks.factor) & masks.fields | masks.pseudo_kind;
        (fields, &self.routes[(fields >> KIND) as usize % ROUTES])
    }

    /// Returns whether any token is skipped.
    #[inline(never)]
    fn push(&mut self, tokens: &[BatchToken], clock: u64) -> bool {
        let mut any_skipped = false;
        for &token in tokens {
            let (fields, &route) = self.read(token);
            any_skipped |= route.is_skipped;
            let timed = route.token.at(clock + token.cycles(), fields);
            // A token has a slot field or a mask, and the other adds nothing here. An empty mask
            // has 32 trailing zeros, which sends it to no wave.
            const { assert!(u32::BITS as usize == SIMD_SLOTS) };
            let slots_mask = self.masks[token.word as usize % 256].slots_mask;
            let mut mask = token.word >> MASK_START & slots_mask;
            let slot = fields >> SLOT & (SIMD_SLOTS as u32 - 1)
                | route.slot_offset
                | mask.trailing_zeros() & slots_mask;
            self.tokens[slot as usize % (2 * SIMD_SLOTS)].push(timed);
            while mask & mask.wrapping_sub(1) != 0 {
                mask &= mask - 1;
                self.tokens[mask.trailing_zeros() as usize].push(timed);
            }
        }
        any_skipped
    }

    /// Frees the tokens that went to no wave.
    pub fn discard_dropped(&mut self) {
        self.tokens[SIMD_SLOTS..].iter_mut().for_each(Vec::clear);
    }
}
