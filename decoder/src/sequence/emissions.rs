//! Which tokens each instruction may emit: what hardware has confirmed, and then the rules.

use std::collections::HashMap;

use crate::isa::{Class, Instruction};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::trace::Token;
use crate::{Effect, Emission, Generation, Rule, Subject};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Match {
    No,
    /// The instruction takes the record, the walk goes on to the next, and there is no more to it.
    Plain,
    Special,
}

/// Whether an instruction may go without a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Silence {
    Never,
    Possible,
    Likely,
}

/// The tokens of one sort of instruction.
pub(super) struct Set {
    /// By kind.
    pub matches: [Match; 256],
    pub silence: Silence,
    pub class: Class,
    emissions: Vec<Emission>,
}

impl Set {
    fn new(class: Class, emissions: Vec<Emission>, kinds: &Kinds) -> Self {
        let silence = match emissions.iter().position(|&emission| emission == Emission::Nothing) {
            Some(0) => Silence::Likely,
            Some(_) => Silence::Possible,
            // No confirmed rule gives these a token. Stepping over them is a guess.
            None if emissions.is_empty() && class != Class::Unknown => Silence::Possible,
            None => Silence::Never,
        };
        let matches = std::array::from_fn(|kind| {
            let token = kinds.tokens[kind];
            let named = [Emission::Token(token), Emission::Kind(kind as u8)];
            let steers = matches!(class, Class::Branch | Class::Jump | Class::End);
            if kind == usize::from(pseudo::CONTEXT) {
                Match::Special
            } else if !emissions.iter().any(|emission| named.contains(emission)) {
                Match::No
            } else if steers || silence != Silence::Never || is_open_point(class, token) {
                Match::Special
            } else {
                Match::Plain
            }
        });
        Self { matches, silence, class, emissions }
    }

    /// The walk never stands on such an instruction.
    pub fn is_invisible(&self) -> bool {
        self.emissions == [Emission::Nothing] && self.class != Class::BarrierWait
    }

    pub fn in_words(&self) -> String {
        let words = self.emissions.iter().map(|emission| match emission {
            Emission::Token(token) => token.name().to_owned(),
            Emission::Kind(kind) => format!("kind {kind}"),
            Emission::Nothing => "no token".to_owned(),
        });
        words
            .reduce(|all, word| format!("{all} or {word}"))
            .unwrap_or_else(|| "no token".to_owned())
    }
}

/// Whether the evidence counts this pairing, which no capture of a draw has confirmed.
pub(super) fn is_open_point(class: Class, token: Token) -> bool {
    use Class::*;
    matches!(class, Export | Gds)
        || token == Token::Immediate && matches!(class, Smem | Vmem | Flat | Lds | LdsParam | Bvh)
}

/// Index into [`Emissions::sets`]. The first sets are those of [`Class::ALL`].
pub(super) type SetId = u16;

type Condition = fn(&Instruction) -> bool;

pub(super) struct Emissions {
    pub sets: Vec<Set>,
    by_opcode: HashMap<String, SetId>,
    /// Those that a rule has not replaced.
    exceptions: Vec<(Class, Condition, SetId)>,
    /// gfx9's `s_barrier` makes a second record, of this set.
    pub after_barrier: Option<SetId>,
}

impl Emissions {
    pub fn new(kinds: &Kinds, rules: &[Rule], hides_barrier_waits: bool) -> Self {
        use Emission::{Kind, Nothing, Token as Any};
        let generation = kinds.generation;
        let set = |&class| Set::new(class, confirmed(class, generation), kinds);
        let mut all = Self {
            sets: Class::ALL.iter().map(set).collect(),
            by_opcode: HashMap::new(),
            exceptions: Vec::new(),
            after_barrier: (generation == Generation::Gfx9).then_some(Class::Immediate as SetId),
        };
        let immediate = Any(Token::Immediate);
        let mut except = |class, applies: Condition, emissions| {
            let id = all.add(Set::new(class, emissions, kinds));
            all.exceptions.push((class, applies, id));
        };
        except(
            Class::Branch,
            |it| it.mnemonic() == Some("s_branch"),
            vec![Any(Token::BranchTaken)],
        );
        // The waits with a register operand can go through the scalar unit.
        let names_a_register =
            |it: &Instruction| it.mnemonic().is_some_and(|name| name.starts_with("s_waitcnt_"));
        except(Class::Wait, names_a_register, vec![immediate, Kind(0)]);
        except(Class::Immediate, Instruction::is_raw, vec![immediate, Any(Token::Salu)]);
        if hides_barrier_waits {
            // Only a wait for the workgroup's own barrier has something to wait for.
            except(
                Class::BarrierWait,
                |it| it.simm16() == Some(u16::MAX),
                vec![Nothing, immediate],
            );
            except(Class::BarrierWait, |_| true, vec![immediate, Nothing]);
        }
        for rule in rules.iter().filter(|rule| rule.generations.contains(&generation)) {
            match &rule.effect {
                Effect::Emits(Subject::Class(class), emissions) => {
                    all.sets[*class as usize] = Set::new(*class, emissions.clone(), kinds);
                    all.exceptions.retain(|exception| exception.0 != *class);
                }
                Effect::Emits(Subject::Opcode(name), emissions) => {
                    if let Some((_, class)) =
                        crate::isa::mnemonics(generation).find(|it| it.0 == name)
                    {
                        let id = all.add(Set::new(class, emissions.clone(), kinds));
                        all.by_opcode.insert(name.clone(), id);
                    }
                }
                Effect::NoInstruction(_) => {}
            }
        }
        all
    }

    fn add(&mut self, set: Set) -> SetId {
        self.sets.push(set);
        (self.sets.len() - 1) as SetId
    }

    pub fn of(&self, instruction: &Instruction) -> SetId {
        let class = instruction.class();
        let by_opcode = instruction.mnemonic().and_then(|name| self.by_opcode.get(name)).copied();
        let exception = || {
            let mut exceptions = self.exceptions.iter();
            exceptions.find(|(of, applies, _)| *of == class && applies(instruction)).map(|it| it.2)
        };
        by_opcode.or_else(exception).unwrap_or(class as SetId)
    }

    pub fn set(&self, id: SetId) -> &Set {
        &self.sets[usize::from(id)]
    }
}

/// What real captures, or AMD's decoder for compute, show. The likeliest comes first.
fn confirmed(class: Class, generation: Generation) -> Vec<Emission> {
    use Token::*;
    let tokens: &[Token] = match class {
        Class::Delay => return vec![Emission::Nothing],
        Class::AluWait if generation >= Generation::Gfx12 => return vec![Emission::Nothing],
        // An instruction that is skipped at EXEC = 0 gives an immediate.
        Class::Valu | Class::Interp if generation >= Generation::Gfx11 => &[Valu, Immediate],
        Class::Valu | Class::Interp => &[Valu],
        Class::Salu => &[Salu],
        Class::Smem => &[Smem],
        Class::Vmem => &[Vmem, Flat],
        Class::Flat => &[Flat],
        Class::Lds | Class::LdsParam => &[Lds],
        Class::Bvh => &[Bvh],
        Class::Branch => &[BranchTaken, BranchNotTaken],
        Class::Jump => &[Jump],
        Class::Wait | Class::AluWait => &[Immediate],
        Class::Barrier if generation == Generation::Gfx9 => &[Message],
        Class::Barrier | Class::BarrierWait => &[Barrier, Immediate],
        Class::Message | Class::BarrierSignal => &[Message, Immediate],
        Class::Immediate => &[Immediate, Message],
        Class::Prefetch => &[Smem, Immediate],
        Class::CacheControl => &[Vmem, Flat, Immediate],
        Class::End => &[End],
        Class::Export | Class::Gds | Class::Unknown => &[],
    };
    tokens.iter().copied().map(Emission::Token).collect()
}
