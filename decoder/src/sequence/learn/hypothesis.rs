//! The ways in which hardware may differ from the rules, and the rules that they amount to.

use super::segments::{Data, Opcode};
use crate::isa::Class;
use crate::sequence::emissions::{Role, Silence};
use crate::sqtt::kinds::pseudo;
use crate::trace::Token;
use crate::{Effect, Emission, Generation, Subject, WaveSize};

/// The odds of an immediate from an instruction that was skipped, against its usual token's 1.
const SKIPPED: f64 = 0.25;
/// The odds of any other token that a rule does not list first.
const ALTERNATIVE: f64 = 0.5;
/// The odds of a token where none is likeliest, and of none where a token is.
const UNLIKELY: f64 = 0.05;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scope {
    Class(Class),
    Opcode(&'static str),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Change {
    /// These instructions emit this in place of their usual token, which may be none.
    First(Scope, Emission),
    /// They emit this after their token, in waves of this size or of any.
    Second(Scope, Emission, Option<WaveSize>),
    /// Tokens of this kind stand for no instruction.
    NoInstruction(u8),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Rate {
    Always,
    /// With this probability.
    Sometimes(f64),
    /// Only for [`Emission::Same`]: wherever the wave64 flags mark two tokens as halves.
    ByFlag,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Hypothesis {
    pub change: Change,
    pub rate: Rate,
    /// The same change to another opcode explains the tokens as well.
    pub is_ambiguous: bool,
}

impl Scope {
    pub fn covers(self, opcode: &Opcode) -> bool {
        match self {
            Self::Class(class) => class == opcode.class,
            Self::Opcode(name) => Some(name) == opcode.name,
        }
    }

    fn subject(self) -> Subject {
        match self {
            Self::Class(class) => Subject::Class(class),
            Self::Opcode(name) => Subject::Opcode(name.into()),
        }
    }
}

impl Change {
    pub fn scope(self) -> Option<Scope> {
        match self {
            Self::First(scope, _) | Self::Second(scope, ..) => Some(scope),
            Self::NoInstruction(_) => None,
        }
    }

    pub fn with_scope(self, scope: Scope) -> Self {
        match self {
            Self::First(_, emission) => Self::First(scope, emission),
            Self::Second(_, emission, size) => Self::Second(scope, emission, size),
            Self::NoInstruction(_) => self,
        }
    }

    /// The kind that it gives a meaning.
    pub fn kind(self) -> Option<u8> {
        match self {
            Self::First(_, Emission::Kind(kind))
            | Self::Second(_, Emission::Kind(kind), _)
            | Self::NoInstruction(kind) => Some(kind),
            _ => None,
        }
    }

    /// Whether both go into one rule.
    pub fn shares_rule(self, other: Self) -> bool {
        match (self, other) {
            (Self::First(a, _), Self::First(b, _)) | (Self::Second(a, ..), Self::Second(b, ..)) => {
                a == b
            }
            _ => self == other,
        }
    }

    /// Whether others have reported this from hardware: on RDNA, a vector instruction gives its token
    /// twice in a wave64, and a memory instruction can do so in any wave.
    pub fn is_reported(self, generation: Generation) -> bool {
        use Class::*;
        let Self::Second(Scope::Class(class), Emission::Same, size) = self else { return false };
        let is_vector = matches!(class, Valu | Interp | Lds | LdsParam);
        let is_memory = matches!(class, Vmem | Flat | Bvh);
        generation != Generation::Gfx9 && (is_memory || is_vector && size == Some(WaveSize::Wave64))
    }
}

impl Hypothesis {
    pub fn new(change: Change, rate: Rate) -> Self {
        Self { change, rate, is_ambiguous: false }
    }

    pub fn probability(&self) -> f64 {
        match self.rate {
            Rate::Always => 1.0,
            Rate::Sometimes(probability) => probability,
            Rate::ByFlag => 0.0,
        }
    }

    /// Whether it allows tokens without saying exactly where, so that it could hide a firmer one.
    pub fn is_loose(&self, data: &Data) -> bool {
        matches!(self.rate, Rate::Sometimes(_))
            || matches!(self.change, Change::NoInstruction(kind) if !data.is_skipped(kind))
    }

    /// The bits that it must save. They are about what it takes to pick one hypothesis among the
    /// thousands, and their small differences break ties towards the narrowest and the reported.
    pub fn price(&self, data: &Data) -> f64 {
        let subject = match self.change {
            Change::NoInstruction(kind) if data.is_skipped(kind) => 8.0,
            Change::NoInstruction(_) => 14.0,
            Change::Second(Scope::Class(_), Emission::Same, Some(_)) => 11.0,
            Change::Second(Scope::Class(_), Emission::Same, None) => 11.5,
            Change::First(Scope::Class(_), _) | Change::Second(Scope::Class(_), ..) => 13.0,
            Change::Second(_, Emission::Same, _) => 11.75,
            Change::First(..) | Change::Second(..) => 12.0,
        };
        subject + if matches!(self.rate, Rate::Sometimes(_)) { 6.0 } else { 0.0 }
    }
}

/// How a patch file names the tokens of one kind.
pub(super) fn emission_of(kind: u8) -> Emission {
    match kind {
        pseudo::VALU => Emission::Token(Token::Valu),
        pseudo::IMMEDIATE => Emission::Token(Token::Immediate),
        _ => Emission::Kind(kind),
    }
}

/// The hypotheses that hold for an opcode's first token, or for its second. As with rules, those
/// about the opcode hide those about its class.
pub(super) fn about<'a>(
    opcode: &Opcode,
    is_second: bool,
    hypotheses: &'a [Hypothesis],
    data: &Data,
) -> Vec<&'a Hypothesis> {
    let of = |scope| -> Vec<_> {
        let is_about = |it: &&Hypothesis| {
            it.change.scope() == Some(scope) && matches!(it.change, Change::Second(..)) == is_second
        };
        hypotheses.iter().filter(is_about).collect()
    };
    let own = opcode.name.map(|name| of(Scope::Opcode(name))).unwrap_or_default();
    let has_own_rule =
        !is_second && opcode.name.is_some_and(|it| data.code.emissions.has_rule_for(it));
    if own.is_empty() && !has_own_rule { of(Scope::Class(opcode.class)) } else { own }
}

/// One of the things that an instruction may emit.
#[derive(Clone, Copy, Debug)]
pub(super) struct Outcome {
    pub emission: Emission,
    pub odds: f64,
    /// It is the usual one, or one that a hypothesis gives. The odds of those add up to 1.
    pub is_main: bool,
}

/// What an instruction may emit first, given its rule's list and the hypotheses about it.
pub(super) fn first_outcomes(given: &[Emission], hypotheses: &[&Hypothesis]) -> Vec<Outcome> {
    let usual = (1.0 - hypotheses.iter().map(|it| it.probability()).sum::<f64>()).max(0.0);
    let scale = hypotheses.iter().map(|it| it.probability()).sum::<f64>().max(1.0);
    let is_direction =
        |it| matches!(it, Emission::Token(Token::BranchTaken | Token::BranchNotTaken));
    let given = given.iter().enumerate().map(|(index, &emission)| {
        let is_main = index == 0 || is_direction(emission) && is_direction(given[0]);
        let odds = match emission {
            _ if is_main => usual,
            _ if emission == Emission::Nothing || given[0] == Emission::Nothing => UNLIKELY,
            Emission::Token(Token::Immediate) => SKIPPED,
            _ => ALTERNATIVE,
        };
        Outcome { emission, odds, is_main }
    });
    let new = hypotheses.iter().filter_map(|it| match it.change {
        Change::First(_, emission) => {
            Some(Outcome { emission, odds: it.probability() / scale, is_main: true })
        }
        _ => None,
    });
    let mut outcomes: Vec<_> = given.chain(new).filter(|it| it.odds > 0.0).collect();
    if outcomes.iter().any(|it| it.emission == Emission::Nothing && it.odds >= 1.0) && usual == 0.0
    {
        outcomes.retain(|it| it.is_main);
    } else if outcomes.is_empty() {
        outcomes.push(Outcome { emission: Emission::Nothing, odds: UNLIKELY, is_main: false });
    }
    outcomes
}

/// The rule for all the hypotheses that [share one](Change::shares_rule).
pub(super) fn effect(hypotheses: &[&Hypothesis], data: &Data) -> Effect {
    match hypotheses[0].change {
        Change::NoInstruction(kind) => Effect::NoInstruction(vec![kind]),
        Change::First(scope, _) => {
            let mut given = Vec::new();
            for opcode in data.opcodes.iter().filter(|opcode| scope.covers(opcode)) {
                given.extend(&data.code.emissions.set(opcode.first).emissions);
            }
            let mut outcomes = first_outcomes(&distinct(given), hypotheses);
            // The walk takes a token if it can, because a token that fits is the better evidence.
            outcomes.sort_by_key(|it| (it.emission == Emission::Nothing, !it.is_main));
            Effect::Emits(scope.subject(), distinct(outcomes.iter().map(|it| it.emission)))
        }
        Change::Second(scope, _, size) => {
            let token = |it: &&Hypothesis| match it.change {
                Change::Second(_, emission, _) => emission,
                _ => Emission::Nothing,
            };
            let mut emissions = distinct(hypotheses.iter().map(token));
            let probability: f64 = hypotheses.iter().map(|it| it.probability()).sum();
            if probability < 1.0 {
                // In a run of like instructions a repeat nearly always fits, so it proves nothing.
                let is_rare_repeat = emissions == [Emission::Same] && probability <= 0.5;
                emissions
                    .insert(if is_rare_repeat { 0 } else { emissions.len() }, Emission::Nothing);
            }
            let has_size =
                |it: &&Hypothesis| matches!(it.change, Change::Second(.., own) if own == size);
            let wave_size = size.filter(|_| hypotheses.iter().all(has_size));
            Effect::SecondToken { subject: scope.subject(), emissions, wave_size }
        }
    }
}

fn distinct(emissions: impl IntoIterator<Item = Emission>) -> Vec<Emission> {
    let mut list = Vec::new();
    emissions.into_iter().for_each(|it| list.extend((!list.contains(&it)).then_some(it)));
    list
}

impl Data<'_> {
    /// Whether a change says anything new, and leaves the user's patches alone.
    pub fn allows(&self, change: Change) -> bool {
        let (code, generation) = (self.code, self.code.kinds.generation);
        let options = code.rules.options;
        if options.strict && !change.is_reported(generation) {
            return false;
        }
        let covered = || {
            self.opcodes.iter().filter(|it| change.scope().is_some_and(|scope| scope.covers(it)))
        };
        let names = |emissions: &[Emission]| match change {
            Change::NoInstruction(kind) => emissions
                .iter()
                .any(|&it| it == Emission::Kind(kind) || it == Emission::Token(self.token(kind))),
            _ => false,
        };
        // A patch for one opcode outranks a learned rule for its class, so those two can stand together.
        let is_overruled = |subject: &Subject| match (subject, change.scope()) {
            (Subject::Class(class), _) => covered().any(|opcode| opcode.class == *class),
            (Subject::Opcode(name), Some(Scope::Opcode(own))) => name == own,
            _ => false,
        };
        let mut patches = options.patches.iter().filter(|it| it.generations.contains(&generation));
        let is_patched = patches.any(|patch| match &patch.effect {
            Effect::NoInstruction(kinds) => change.kind().is_some_and(|kind| kinds.contains(&kind)),
            Effect::Emits(subject, emissions) => {
                names(emissions) || matches!(change, Change::First(..)) && is_overruled(subject)
            }
            Effect::SecondToken { subject, emissions, .. } => {
                names(emissions) || matches!(change, Change::Second(..)) && is_overruled(subject)
            }
        });
        let first = |opcode: &Opcode| code.emissions.set(opcode.first);
        let is_new = match change {
            Change::NoInstruction(kind) => {
                emission_of(kind) == Emission::Kind(kind) && !code.kinds.is_ignored(kind)
            }
            Change::First(_, Emission::Nothing) => {
                covered().any(|it| first(it).silence == Silence::Never)
            }
            Change::First(_, emission) => {
                let mut kinds = self.kinds.iter().filter(|&&kind| emission_of(kind) == emission);
                kinds.any(|&kind| covered().any(|opcode| !first(opcode).accepts(kind)))
            }
            // A token that made no record is better left without one than made part of another's.
            Change::Second(..) if change.kind().is_some_and(|kind| self.is_skipped(kind)) => false,
            Change::Second(..) => {
                covered().all(|it| it.second.is_none() && first(it).role == Role::First)
            }
        };
        is_new && !is_patched
    }
}
