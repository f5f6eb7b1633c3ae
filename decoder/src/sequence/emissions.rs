//! Which tokens each instruction may emit: what hardware has confirmed, and then the rules.
//!
//! `docs/token-format.md` says which capture confirms what.

use std::collections::HashMap;

use super::rules::{RuleMask, Rules};
use crate::isa::{Class, Instruction};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::trace::Token;
use crate::{Effect, Emission, Generation, Subject, WaveSize};

/// The kind of an ordinary scalar instruction on RDNA.
const SCALAR: u8 = 0;
/// The kinds of `s_subvector_loop_begin` and `_end`, which do not say which way the loop went.
const SUBVECTOR_LOOP: [u8; 2] = [112, 113];

/// Whether an instruction can take a token of some kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Match {
    No,
    /// It takes the token and the walk goes on to the next instruction, with nothing to note.
    Plain,
    /// It can take the token, but the walk has a choice to make or something to note.
    Special,
}

/// Whether an instruction may go without a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Silence {
    Never,
    Possible,
    Likely,
}

/// Which of an instruction's tokens a set describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    First,
    /// The one after its first, in waves of this size or of any.
    Second(Option<WaveSize>),
    /// None: the step only leads on from the second token of a branch.
    Link,
}

/// The tokens that one sort of instruction may emit.
#[derive(Clone)]
pub(super) struct TokenSet {
    /// By kind.
    pub matches: [Match; 256],
    pub silence: Silence,
    pub class: Class,
    pub role: Role,
    /// The likeliest first.
    pub emissions: Vec<Emission>,
    /// Whether it takes another token of the kind before it.
    pub repeats: bool,
    /// The learned rule that it comes from, if any.
    pub learned: RuleMask,
    /// The set that the learned rule replaced.
    pub replaced: Option<SetId>,
    /// The walk notes each visit to such an instruction.
    pub is_watched: bool,
}

impl TokenSet {
    fn new(class: Class, role: Role, emissions: Vec<Emission>, kinds: &Kinds) -> Self {
        let silence = match emissions.iter().position(|&emission| emission == Emission::Nothing) {
            Some(0) => Silence::Likely,
            Some(_) => Silence::Possible,
            // No confirmed rule gives these a token. Stepping over them is a guess.
            None if emissions.is_empty() && class != Class::Unknown => Silence::Possible,
            None => Silence::Never,
        };
        let has_choice = steers(class) || silence != Silence::Never || role != Role::First;
        let matches = std::array::from_fn(|kind| {
            let token = kinds.tokens[kind];
            let named = [Emission::Token(token), Emission::Kind(kind as u8)];
            if kind == usize::from(pseudo::CONTEXT) {
                Match::Special
            } else if !emissions.iter().any(|emission| named.contains(emission)) {
                Match::No
            } else if has_choice || is_unconfirmed(class, token) {
                Match::Special
            } else {
                Match::Plain
            }
        });
        let repeats = emissions.contains(&Emission::Same);
        let (learned, replaced, is_watched) = (0, None, false);
        Self { matches, silence, class, role, emissions, repeats, learned, replaced, is_watched }
    }

    fn watch(&mut self) {
        self.is_watched = true;
        self.matches
            .iter_mut()
            .filter(|it| **it == Match::Plain)
            .for_each(|it| *it = Match::Special);
    }

    pub fn accepts(&self, kind: u8) -> bool {
        self.matches[usize::from(kind)] != Match::No
    }

    /// The walk never stands on such an instruction.
    pub fn is_invisible(&self) -> bool {
        self.emissions == [Emission::Nothing]
            && !matches!(self.class, Class::BarrierWait | Class::Branch)
            && !self.is_watched
    }

    pub fn in_words(&self) -> String {
        let words = self.emissions.iter().map(Emission::to_string);
        words
            .reduce(|all, word| format!("{all} or {word}"))
            .unwrap_or(Emission::Nothing.to_string())
    }
}

/// Whether execution may go elsewhere than to the next instruction.
pub(super) fn steers(class: Class) -> bool {
    matches!(class, Class::Branch | Class::Jump | Class::End)
}

/// Whether no capture from hardware has shown this class with this token. The evidence counts these.
fn is_unconfirmed(class: Class, token: Token) -> bool {
    use Class::*;
    matches!(class, Export | Gds)
        || token == Token::Immediate && matches!(class, Smem | Vmem | Flat | Lds | LdsParam | Bvh)
}

/// Index into [`Emissions::sets`]. The first sets are those of [`Class::ALL`].
pub(super) type SetId = u16;

type Condition = fn(&Instruction) -> bool;

/// The sets of all instructions of one generation.
pub(super) struct Emissions {
    pub sets: Vec<TokenSet>,
    by_opcode: HashMap<String, SetId>,
    /// Instructions that differ from their class, unless a rule has replaced that.
    exceptions: Vec<(Class, Condition, SetId)>,
    second_by_opcode: HashMap<String, SetId>,
    second_by_class: HashMap<Class, SetId>,
    /// gfx9's `s_barrier` has a second token, of this set. An edit then joins the two records.
    pub after_barrier: Option<SetId>,
    /// The set of [`Role::Link`].
    pub link: SetId,
}

impl Emissions {
    pub fn new(kinds: &Kinds, rules: Rules, hides_barrier_waits: bool) -> Self {
        let generation = kinds.generation;
        let hardware = Hardware::of(generation);
        let set = |&class| TokenSet::new(class, Role::First, confirmed(class, hardware), kinds);
        let mut all = Self {
            sets: Class::ALL.iter().map(set).collect(),
            by_opcode: HashMap::new(),
            exceptions: Vec::new(),
            second_by_opcode: HashMap::new(),
            second_by_class: HashMap::new(),
            after_barrier: hardware.barrier_has_two_records.then_some(Class::Immediate as SetId),
            link: 0,
        };
        all.link =
            all.add(TokenSet::new(Class::Branch, Role::Link, vec![Emission::Nothing], kinds));
        for (class, applies, emissions) in exceptions(hides_barrier_waits) {
            let id = all.add(TokenSet::new(class, Role::First, emissions, kinds));
            all.exceptions.push((class, applies, id));
        }
        for (rule, learned) in rules.in_order(generation) {
            match &rule.effect {
                Effect::Emits(subject, emissions) => {
                    all.apply(subject, Role::First, emissions, learned, kinds);
                }
                Effect::SecondToken { subject, emissions, wave_size } => {
                    all.apply(subject, Role::Second(*wave_size), emissions, learned, kinds);
                }
                Effect::NoInstruction(_) => {}
            }
        }
        all
    }

    /// Has the walk note every instruction that it passes, even one that never has a token.
    pub fn watch_all(&mut self) {
        self.sets.iter_mut().for_each(TokenSet::watch);
    }

    fn apply(
        &mut self,
        subject: &Subject,
        role: Role,
        emissions: &[Emission],
        learned: RuleMask,
        kinds: &Kinds,
    ) {
        let class = match subject {
            Subject::Class(class) => Some(*class),
            Subject::Opcode(name) => {
                crate::isa::mnemonics(kinds.generation).find(|it| it.0 == name).map(|it| it.1)
            }
        };
        let Some(class) = class else { return };
        let mut set = TokenSet::new(class, role, emissions.to_vec(), kinds);
        if learned != 0 {
            let own = match subject {
                Subject::Opcode(name) => self.by_opcode.get(name).copied(),
                Subject::Class(_) => None,
            };
            let mut replaced = self.set(own.unwrap_or(class as SetId));
            // What is new about a rule is measured against what was given, not against another lesson.
            replaced = replaced.replaced.map_or(replaced, |given| self.set(given));
            let replaced = replaced.clone();
            (set.learned, set.replaced) = (learned, Some(self.add(replaced)));
            set.watch();
        }
        match (subject, role) {
            (Subject::Class(_), Role::First) => {
                self.sets[class as usize] = set;
                self.exceptions.retain(|exception| exception.0 != class);
            }
            (Subject::Class(_), _) => {
                let id = self.add(set);
                self.second_by_class.insert(class, id);
            }
            (Subject::Opcode(name), _) => {
                let id = self.add(set);
                let sets = match role {
                    Role::First => &mut self.by_opcode,
                    _ => &mut self.second_by_opcode,
                };
                sets.insert(name.clone(), id);
            }
        }
    }

    fn add(&mut self, set: TokenSet) -> SetId {
        self.sets.push(set);
        (self.sets.len() - 1) as SetId
    }

    /// The set of an instruction's first token.
    pub fn of(&self, instruction: &Instruction) -> SetId {
        let class = instruction.class();
        let by_opcode = instruction.mnemonic().and_then(|name| self.by_opcode.get(name)).copied();
        let exception = || {
            let mut exceptions = self.exceptions.iter();
            exceptions.find(|(of, applies, _)| *of == class && applies(instruction)).map(|it| it.2)
        };
        by_opcode.or_else(exception).unwrap_or(class as SetId)
    }

    /// The set of its second token, if a rule gives it one.
    pub fn second_of(&self, instruction: &Instruction) -> Option<SetId> {
        let class = instruction.class();
        if !self.has_second_tokens() || matches!(class, Class::Jump | Class::End) {
            return None;
        }
        let by_opcode = instruction.mnemonic().and_then(|name| self.second_by_opcode.get(name));
        by_opcode.or(self.second_by_class.get(&class)).copied()
    }

    pub fn has_second_tokens(&self) -> bool {
        !self.second_by_opcode.is_empty() || !self.second_by_class.is_empty()
    }

    /// Whether a rule for this opcode hides those for its class.
    pub fn has_rule_for(&self, opcode: &str) -> bool {
        self.by_opcode.contains_key(opcode)
    }

    pub fn set(&self, id: SetId) -> &TokenSet {
        &self.sets[usize::from(id)]
    }
}

/// Where generations differ in the tokens of their instructions.
#[derive(Clone, Copy)]
struct Hardware {
    /// `s_barrier` gives a message and then an immediate.
    barrier_has_two_records: bool,
    /// Vector arithmetic that is skipped at EXEC = 0 is known to give an immediate.
    skipped_valu_is_immediate: bool,
    /// `s_wait_alu` has no token, while the same opcode as `s_waitcnt_depctr` has an immediate.
    alu_wait_is_silent: bool,
}

impl Hardware {
    fn of(generation: Generation) -> Self {
        let (barrier_has_two_records, skipped_valu_is_immediate, alu_wait_is_silent) =
            match generation {
                Generation::Gfx9 => (true, false, false),
                Generation::Gfx10_1 | Generation::Gfx10_3 => (false, false, false),
                Generation::Gfx11 | Generation::Gfx11_5 => (false, true, false),
                Generation::Gfx12 => (false, true, true),
            };
        Self { barrier_has_two_records, skipped_valu_is_immediate, alu_wait_is_silent }
    }
}

/// What real captures, or AMD's decoder for compute, show. The likeliest comes first.
fn confirmed(class: Class, hardware: Hardware) -> Vec<Emission> {
    use Token::*;
    let tokens: &[Token] = match class {
        Class::Delay => return vec![Emission::Nothing],
        Class::AluWait if hardware.alu_wait_is_silent => return vec![Emission::Nothing],
        Class::Valu | Class::Interp if hardware.skipped_valu_is_immediate => &[Valu, Immediate],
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
        Class::Barrier if hardware.barrier_has_two_records => &[Message],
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

/// The instructions that emit other tokens than the rest of their class. The first that applies counts.
fn exceptions(hides_barrier_waits: bool) -> Vec<(Class, Condition, Vec<Emission>)> {
    use Emission::{Kind, Nothing, Token as Any};
    fn starts(instruction: &Instruction, prefix: &str) -> bool {
        instruction.mnemonic().is_some_and(|name| name.starts_with(prefix))
    }
    let immediate = Any(Token::Immediate);
    let subvector_loop =
        [SUBVECTOR_LOOP.map(Kind), [Token::BranchTaken, Token::BranchNotTaken].map(Any)];
    let mut all: Vec<(Class, Condition, _)> = vec![
        (Class::Branch, |it| it.mnemonic() == Some("s_branch"), vec![Any(Token::BranchTaken)]),
        (Class::Branch, |it| starts(it, "s_subvector_loop_"), subvector_loop.concat()),
        // The waits with a register operand can go through the scalar unit.
        (Class::Wait, |it| starts(it, "s_waitcnt_"), vec![immediate, Kind(SCALAR)]),
        (Class::Immediate, Instruction::is_raw, vec![immediate, Any(Token::Salu)]),
    ];
    if hides_barrier_waits {
        // Only a wait for the workgroup's own barrier, whose id is -1, has something to wait for.
        all.push((
            Class::BarrierWait,
            |it| it.simm16() == Some(u16::MAX),
            vec![Nothing, immediate],
        ));
        all.push((Class::BarrierWait, |_| true, vec![immediate, Nothing]));
    }
    all
}
