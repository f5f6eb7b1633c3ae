//! Hands each instruction token to its wave slot, without branching on the token.

use super::batch::Staged;
use super::layout::{InstFields, Name, Shape};
use super::timing::Pending;
use crate::Generation;
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::Recorder;

/// In [`Slots::routes`], the pseudo kinds follow the real ones.
const PSEUDO: u32 = 256;

/// How to read an instruction token, by its first byte.
#[derive(Clone, Copy, Default)]
struct Recipe {
    /// Moves the wave64 flag to bit 7. The slot and the kind follow it.
    factor: u32,
    /// Keeps the fields that the token has.
    fields: u32,
    /// Adds a pseudo kind to a token that has none.
    pseudo_kind: u32,
    /// Keeps the token's mask of slots, if it has one.
    slots_mask: u32,
}

impl Recipe {
    fn new(name: Name, generation: Generation) -> Self {
        let (inst, valu) = (InstFields::of(generation), InstFields::VALU);
        let with = |InstFields { flag, kind_bits }| Self {
            factor: 1 << (7 - flag),
            fields: ((1 << (6 + kind_bits)) - 1) << 7,
            ..Self::default()
        };
        let of = |kind: u8| Self { pseudo_kind: (PSEUDO + u32::from(kind)) << 13, ..with(valu) };
        let masked = |kind| Self { slots_mask: 0xffff, fields: 0, ..of(kind) };
        match name {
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
    pending: Pending,
    /// 32 if they go to no slot.
    slot: u32,
    /// The recorder counts them.
    is_skipped: bool,
}

/// The tokens of each wave slot of the traced SIMD.
pub(super) struct Slots {
    recipes: [Recipe; 256],
    routes: [Route; 512],
    /// Those past the 32 slots take the tokens of no slot.
    pub tokens: [Vec<Pending>; 64],
}

impl Slots {
    pub fn new(shapes: &[Shape; 256], kinds: &Kinds) -> Self {
        let route = |raw: usize| {
            let kind = kinds.filter.get(raw).copied().unwrap_or(raw as u8);
            // Before gfx12, a wave is ready one cycle before its token says so.
            let leads = kind == pseudo::READY && kinds.generation < Generation::Gfx12;
            Route {
                pending: if leads { Pending::early(kind) } else { Pending::new(0, kind) },
                slot: if matches!(kind, pseudo::DROPPED | pseudo::IGNORED) { 32 } else { 0 },
                is_skipped: matches!(kind, pseudo::IGNORED | pseudo::UNKNOWN),
            }
        };
        Self {
            recipes: shapes.map(|shape| Recipe::new(shape.name, kinds.generation)),
            routes: std::array::from_fn(route),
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
        if !self.push(staged, clock) {
            return;
        }
        for (index, &token) in staged.iter().enumerate() {
            let (fields, route) = self.read(token);
            if route.is_skipped {
                let (kind, is_unknown) =
                    ((fields >> 13) as u8, route.pending.kind() == pseudo::UNKNOWN);
                recorder.skip_kind(kind, is_unknown, clock + token.cycles(), || offset(index));
            }
        }
    }

    #[inline]
    fn read(&self, Staged { word, .. }: Staged) -> (u32, &Route) {
        let recipe = &self.recipes[word as usize % 256];
        let fields = word.wrapping_mul(recipe.factor) & recipe.fields | recipe.pseudo_kind;
        (fields, &self.routes[(fields >> 13) as usize % 512])
    }

    /// Returns whether any token is skipped.
    #[inline(never)]
    fn push(&mut self, staged: &[Staged], clock: u64) -> bool {
        let mut any_skipped = false;
        for &token in staged {
            let (fields, &route) = self.read(token);
            any_skipped |= route.is_skipped;
            let pending = route.pending.at(clock + token.cycles(), fields);
            // An empty mask names slot 32, and no mask at all adds nothing to the slot's field.
            let slots_mask = self.recipes[token.word as usize % 256].slots_mask;
            let mut mask = token.word >> 8 & slots_mask;
            let slot = fields >> 8 & 31 | route.slot | mask.trailing_zeros() & slots_mask;
            self.tokens[slot as usize % 64].push(pending);
            while mask & mask.wrapping_sub(1) != 0 {
                mask &= mask - 1;
                self.tokens[mask.trailing_zeros() as usize].push(pending);
            }
        }
        any_skipped
    }

    pub fn discard_others(&mut self) {
        self.tokens[32..].iter_mut().for_each(Vec::clear);
    }
}
