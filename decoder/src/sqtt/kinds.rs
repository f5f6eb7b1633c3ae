//! What the kind in an instruction token means, once the rules are applied to the tables.

use super::kind_tables::{KindTable, Rates, gfx9};
use crate::trace::{Token, TokenKind};
use crate::{Effect, Emission, Generation, Rule};

/// Kinds of our own, for tokens that have none. They borrow numbers from
/// [`Rule::PARTNER_KINDS`], which never reach a wave.
pub(crate) mod pseudo {
    use crate::Rule;

    pub const VALU: u8 = 80;
    pub const IMMEDIATE: u8 = 81;
    /// The record that stands for `s_endpgm`.
    pub const END: u8 = 82;
    /// The record of a trap or a context switch.
    pub const CONTEXT: u8 = 83;
    /// The wave has an instruction that could not issue.
    pub const READY: u8 = 84;
    pub const NEW_PC: u8 = 85;
    /// A count of the active lanes.
    pub const LANES: u8 = 86;
    /// All waves are asked to save their context.
    pub const SUSPEND: u8 = 87;
    pub const SAVE: u8 = 88;
    pub const RESTORE: u8 = 89;
    /// The one record that is made of the two tokens of a gfx9 barrier.
    pub const BARRIER: u8 = 90;
    /// No table or rule knows the kind.
    pub const UNKNOWN: u8 = 100;
    /// A rule says that the kind is no instruction.
    pub const IGNORED: u8 = 101;
    /// The token says nothing about a traced wave.
    pub const DROPPED: u8 = 102;

    // The token pass tests for `READY..=RESTORE`, which stand for no instruction, and for
    // `NEW_PC..=DROPPED`, which its fast loop does not time. Both ranges need this order.
    const _: () = {
        #[rustfmt::skip]
        let kinds = [
            VALU, IMMEDIATE, END, CONTEXT, READY, NEW_PC, LANES, SUSPEND, SAVE, RESTORE, BARRIER,
            UNKNOWN, IGNORED, DROPPED,
        ];
        let mut next = 1;
        while next < kinds.len() {
            assert!(kinds[next - 1] < kinds[next]);
            next += 1;
        }
        assert!(*Rule::PARTNER_KINDS.start() <= VALU && DROPPED <= *Rule::PARTNER_KINDS.end());
    };
}

/// The kinds of the two tokens behind a record of [`pseudo::BARRIER`].
pub(crate) const BARRIER_TOKENS: [u8; 2] = [gfx9::MESSAGE, pseudo::IMMEDIATE];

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
        let table = KindTable::of(generation);
        let mut kinds =
            Self { generation, tokens: [Token::Other; 256], filter: [pseudo::UNKNOWN; 256] };
        for kind in 0..=u8::MAX {
            let at = usize::from(kind);
            if let Some((token, _)) = table.describe(kind, Rates::default()) {
                (kinds.tokens[at], kinds.filter[at]) = (token, kind);
            }
        }
        for rule in rules.iter().filter(|rule| rule.generations.contains(&generation)) {
            kinds.apply(&rule.effect);
        }
        for kind in (0..=u8::MAX).filter(|&kind| table.is_partners(kind)) {
            kinds.filter[usize::from(kind)] = pseudo::DROPPED;
        }
        for (kind, token) in [
            (pseudo::BARRIER, Token::Barrier),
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
            Effect::Emits(_, emissions) | Effect::SecondToken { emissions, .. } => {
                let export = KindTable::of(self.generation).export;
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

    /// The token that a record of this kind stands for.
    pub fn token_kind(&self, kind: u8) -> TokenKind {
        let is_pseudo = Rule::PARTNER_KINDS.contains(&kind);
        TokenKind { token: self.tokens[usize::from(kind)], kind: (!is_pseudo).then_some(kind) }
    }

    /// Whether a rule says that tokens of this kind are no instructions.
    pub fn is_ignored(&self, kind: u8) -> bool {
        self.filter[usize::from(kind)] == pseudo::IGNORED
    }

    /// Whether tokens of this kind make no record because no table or rule knows the kind.
    pub fn is_unknown(&self, kind: u8) -> bool {
        self.filter[usize::from(kind)] == pseudo::UNKNOWN
    }
}
