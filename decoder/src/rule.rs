use crate::isa::Class;
use crate::trace::Token;
use crate::{Generation, WaveSize};

/// A statement about tokens that hardware has not confirmed. It replaces what the decoder, or an
/// earlier rule, says about the same instructions or kinds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    /// The generations on which it holds. With none, it never applies.
    pub generations: Vec<Generation>,
    /// What it says.
    pub effect: Effect,
}

impl Rule {
    /// On every generation, these kinds report the partner SIMD's memory instructions. No rule can
    /// give them to a wave.
    pub const PARTNER_KINDS: std::ops::RangeInclusive<u8> = 80..=102;

    /// What rgp-tui assumes about tokens. Without these rules exports have no records, and many
    /// waves of a draw do not fit their code.
    pub fn built_in() -> Vec<Self> {
        crate::built_in::rules()
    }

    /// The kinds that this rule names to no effect, because on a generation they report the partner
    /// SIMD. Each generation has some beyond [`Rule::PARTNER_KINDS`].
    pub fn dropped_kinds(&self, generation: Generation) -> Vec<u8> {
        let mut kinds = match &self.effect {
            Effect::NoInstruction(kinds) => kinds.clone(),
            Effect::Emits(_, emissions) | Effect::SecondToken { emissions, .. } => {
                let kind =
                    |it: &Emission| if let Emission::Kind(kind) = *it { Some(kind) } else { None };
                emissions.iter().filter_map(kind).collect()
            }
        };
        kinds.retain(|&kind| crate::sqtt::is_partner_kind(generation, kind));
        kinds.sort_unstable();
        kinds.dedup();
        kinds
    }
}

/// What a [`Rule`] says about instructions and their tokens.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Effect {
    /// These instructions may emit any of these tokens, the likeliest first.
    Emits(Subject, Vec<Emission>),
    /// Instruction tokens of these kinds stand for no instruction.
    NoInstruction(Vec<u8>),
    /// These instructions follow their token with one of these, the likeliest first. The two tokens
    /// make one record, which issues at the first and covers both.
    SecondToken {
        /// The instructions that emit two tokens.
        subject: Subject,
        /// What the second token may be. With [`Emission::Nothing`] among them, it may be absent.
        emissions: Vec<Emission>,
        /// The rule holds only in waves of this size, if it names one.
        wave_size: Option<WaveSize>,
    },
}

/// A rule for an opcode outranks one for its class.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// Every instruction of this class.
    Class(Class),
    /// As [`Instruction::mnemonic`](crate::isa::Instruction::mnemonic) spells it.
    Opcode(String),
}

/// One thing that an instruction may leave in the trace.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Emission {
    /// Any token of this sort.
    Token(Token),
    /// An instruction token of exactly this kind.
    Kind(u8),
    /// No token at all.
    Nothing,
    /// As a second token: another of the kind of the first.
    Same,
}

impl std::fmt::Display for Emission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Token(token) => f.write_str(token.name()),
            Self::Kind(kind) => write!(f, "kind {kind}"),
            Self::Nothing => f.write_str("no token"),
            Self::Same => f.write_str("another of the same kind"),
        }
    }
}

/// A rule that was learned from a capture, because its waves did not fit without it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LearnedRule {
    /// What was learned. It can be passed to a later decoding in [`Options::patches`].
    pub rule: Rule,
    /// The numbers of the waves that needed it.
    pub waves: Vec<u32>,
    /// The same rule about another opcode fits the capture as well, so these waves are ambiguous.
    pub is_ambiguous: bool,
}

/// How [`decode_with`](crate::decode_with) places instructions.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// What is assumed about tokens. A learned rule may replace one of these. It starts empty, so
    /// set it to [`Rule::built_in`].
    pub rules: Vec<Rule>,
    /// The user's own rules. They outrank the assumed ones and the learned ones.
    pub patches: Vec<Rule>,
    /// Neither learn rules nor repair waves. Two tokens for one vector instruction, which others
    /// have reported from hardware, are still accepted.
    pub strict: bool,
}
