//! What the kind in an instruction token means.

use crate::trace::Token;
use crate::{Effect, Emission, Generation, Rule};

/// Kinds of our own, for tokens that have none. They borrow numbers from
/// [`Rule::PARTNER_KINDS`], which never reach a wave.
pub(crate) mod pseudo {
    pub const VALU: u8 = 80;
    pub const IMMEDIATE: u8 = 81;
    pub const END: u8 = 82;
    pub const CONTEXT: u8 = 83;
    pub const READY: u8 = 84;
    pub const NEW_PC: u8 = 85;
    pub const LANES: u8 = 86;
    pub const SUSPEND: u8 = 87;
    pub const SAVE: u8 = 88;
    pub const RESTORE: u8 = 89;
    /// No table or rule knows the kind.
    pub const UNKNOWN: u8 = 100;
    /// A rule says that the kind is no instruction.
    pub const IGNORED: u8 = 101;
    /// The token says nothing about a traced wave.
    pub const DROPPED: u8 = 102;
}

pub(super) const TRAP: u8 = 6;
pub(super) const BARRIER: u8 = 19;
pub(super) const TRAP_RETURN: u8 = 117;
pub(super) const BARRIER_SIGNAL: u8 = 122;

/// How slow a chip's 64-bit floating point is, as its stream's header says.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Rates {
    pub fp64: u32,
    pub derate: u32,
}

/// The kinds of one generation, with the rules applied.
#[derive(Debug)]
pub(crate) struct Kinds {
    pub generation: Generation,
    pub tokens: [Token; 256],
    /// Each kind itself, or the pseudo kind that says why it makes no record.
    pub(super) filter: [u8; 256],
}

impl Kinds {
    pub fn new(generation: Generation, rules: &[Rule]) -> Self {
        let mut kinds =
            Self { generation, tokens: [Token::Other; 256], filter: [pseudo::UNKNOWN; 256] };
        for kind in 0..=u8::MAX {
            let at = usize::from(kind);
            if let Some((token, _)) = describe(generation, kind, Rates::default()) {
                (kinds.tokens[at], kinds.filter[at]) = (token, kind);
            }
        }
        for rule in rules.iter().filter(|rule| rule.generations.contains(&generation)) {
            kinds.apply(&rule.effect);
        }
        for kind in (0..=u8::MAX).filter(|&kind| is_partners(generation, kind)) {
            kinds.filter[usize::from(kind)] = pseudo::DROPPED;
        }
        for (kind, token) in [
            (pseudo::VALU, Token::Valu),
            (pseudo::IMMEDIATE, Token::Immediate),
            (pseudo::END, Token::End),
            (pseudo::CONTEXT, Token::ContextSwitch),
        ] {
            kinds.tokens[usize::from(kind)] = token;
        }
        kinds
    }

    fn apply(&mut self, effect: &Effect) {
        match effect {
            Effect::NoInstruction(kinds) => {
                kinds.iter().for_each(|&kind| self.filter[usize::from(kind)] = pseudo::IGNORED);
            }
            Effect::Emits(_, emissions) => {
                let export = if self.generation == Generation::Gfx9 { 9 } else { 21 };
                for emission in emissions {
                    let kind = match *emission {
                        Emission::Kind(kind) => kind,
                        Emission::Token(Token::Export) => export,
                        _ => continue,
                    };
                    self.filter[usize::from(kind)] = kind;
                    if kind == export {
                        self.tokens[usize::from(kind)] = Token::Export;
                    }
                }
            }
        }
    }

    /// A record's token in words.
    pub fn name(&self, kind: u8) -> String {
        let name = self.tokens[usize::from(kind)].name();
        if Rule::PARTNER_KINDS.contains(&kind) {
            name.into()
        } else {
            format!("{name} (kind {kind})")
        }
    }
}

/// Two SIMDs share a memory path, and each reports the other's instructions under its own slots.
pub(super) fn is_partners(generation: Generation, kind: u8) -> bool {
    match kind {
        79..=102 => true,
        119 => generation >= Generation::Gfx11,
        120 | 188..=221 => generation >= Generation::Gfx12,
        _ => false,
    }
}

/// The token and its execution cycles, where AMD's decoder or a real capture gives them.
pub(super) fn describe(generation: Generation, kind: u8, rates: Rates) -> Option<(Token, u32)> {
    match generation {
        Generation::Gfx9 => gfx9(kind).map(|token| (token, 4)),
        Generation::Gfx10_1 | Generation::Gfx10_3 => gfx10(kind, rates),
        Generation::Gfx11 | Generation::Gfx11_5 => gfx11(kind, rates),
        Generation::Gfx12 => gfx12(kind, rates),
    }
}

fn gfx9(kind: u8) -> Option<Token> {
    Some(match kind {
        0 | 16 | 19 | 20 => Token::Smem,
        1 | 17 => Token::Salu,
        2 | 3 | 21 | 22 => Token::Vmem,
        4 | 14 | 23 | 24 => Token::Flat,
        5 | 18 | 28 => Token::Valu,
        6 => Token::Lds,
        7 => Token::Jump,
        12 => Token::BranchTaken,
        13 => Token::BranchNotTaken,
        15 => Token::Message,
        25 | 29 => Token::ContextSwitch,
        _ => return None,
    })
}

/// What gfx10 to gfx12 share. In a run of memory kinds, each takes a cycle more than the last.
fn rdna(kind: u8) -> Option<(Token, u32)> {
    let number = u32::from(kind);
    Some(match kind {
        0 | 7 => (Token::Salu, 1),
        1 | 2 => (Token::Smem, 1),
        3 => (Token::BranchTaken, 1),
        4 => (Token::BranchNotTaken, 1),
        5 => (Token::Jump, 1),
        TRAP | 8 | TRAP_RETURN => (Token::ContextSwitch, 1),
        9 => (Token::Message, 1),
        10 | 12 | 18 => (Token::Valu, 1),
        11 | 14 => (Token::Valu, 4),
        13 => (Token::Valu, 2),
        BARRIER => (Token::Barrier, 1),
        41 | 110 | 111 => (Token::Lds, 1),
        42..=46 => (Token::Lds, number - 41),
        47..=48 => (Token::Vmem, number - 46),
        49..=54 => (Token::Vmem, number - 48),
        55..=66 => (Token::Vmem, number - 54),
        68..=71 => (Token::Vmem, number - 67),
        72..=78 => (Token::Vmem, number - 70),
        103..=106 => (Token::Bvh, [8, 9, 11, 12][usize::from(kind - 103)]),
        _ => return None,
    })
}

fn gfx10(kind: u8, rates: Rates) -> Option<(Token, u32)> {
    let number = u32::from(kind);
    Some(match kind {
        12 | 16 | 17 => (Token::Valu, rates.fp64),
        13 => (Token::Valu, 2 * rates.fp64),
        14 => (Token::Valu, 4 * rates.fp64),
        15 => (Token::Valu, 16 * rates.fp64),
        30..=34 => (Token::Flat, number - 29),
        35 => (Token::Vmem, 1),
        36..=40 => (Token::Vmem, number - 35),
        112 | 113 => (Token::Salu, 1),
        _ => return rdna(kind),
    })
}

fn gfx11(kind: u8, rates: Rates) -> Option<(Token, u32)> {
    Some(match kind {
        10 | 15 => (Token::Valu, rates.fp64),
        16 | 17 => (Token::Valu, 1),
        112 | 113 => (Token::Salu, 1),
        118 => (Token::Lds, 6),
        _ => return since_gfx11(kind),
    })
}

fn since_gfx11(kind: u8) -> Option<(Token, u32)> {
    let number = u32::from(kind);
    Some(match kind {
        28..=32 => (Token::Flat, number - 26),
        33..=34 => (Token::Vmem, number - 32),
        35..=40 => (Token::Vmem, number - 34),
        114 => (Token::Salu, 1),
        115..=116 => (Token::Valu, number - 114),
        _ => return rdna(kind),
    })
}

fn gfx12(kind: u8, rates: Rates) -> Option<(Token, u32)> {
    Some(match kind {
        15 => (Token::Valu, 16),
        118 => (Token::Bvh, 6),
        121 => (Token::Bvh, 10),
        BARRIER_SIGNAL | 138 => (Token::Message, 1),
        135..=137 => (Token::Salu, 1),
        140..=143 => (Token::Valu, 8 << (kind - 140)),
        146 => (Token::Valu, rates.fp64),
        147 => (Token::Valu, rates.fp64 * rates.derate),
        150 | 151 => (Token::Smem, 1),
        152 => (Token::Salu, 3),
        153 => (Token::Valu, 1),
        155 => (Token::Salu, 2),
        156 => (Token::Salu, 5),
        222.. => (Token::Vmem, u32::from(kind) - 221),
        _ => return since_gfx11(kind),
    })
}
