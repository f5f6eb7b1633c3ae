use crate::Generation;
use crate::isa::Class;
use crate::trace::Token;

/// A statement about tokens that hardware has not confirmed. It replaces what the decoder, or an
/// earlier rule, says about the same instructions or kinds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub generations: Vec<Generation>,
    pub effect: Effect,
}

impl Rule {
    /// These kinds report the partner SIMD's memory instructions. No rule can give them to a wave.
    pub const PARTNER_KINDS: std::ops::RangeInclusive<u8> = 80..=102;
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// These instructions may emit any of these tokens, the likeliest first.
    Emits(Subject, Vec<Emission>),
    /// Instruction tokens of these kinds stand for no instruction.
    NoInstruction(Vec<u8>),
}

/// A rule for an opcode outranks one for its class.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    Class(Class),
    /// As [`Instruction::mnemonic`](crate::isa::Instruction::mnemonic) spells it.
    Opcode(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emission {
    /// Any token of this sort.
    Token(Token),
    /// An instruction token of exactly this kind.
    Kind(u8),
    /// No token at all.
    Nothing,
}
