//! The rules in force while a capture is decoded.

use crate::code::Line;
use crate::sqtt::kinds::Kinds;
use crate::{Effect, Generation, Options, Rule};

/// A set of learned rules: bit `n` stands for `Rules::learned[n]`.
pub(super) type RuleMask = u32;
/// More rules than this are not learned from one capture.
pub(super) const MAX_LEARNED: usize = RuleMask::BITS as usize;

/// A rule that the learner found, with what limits trust in it.
#[derive(Clone, Debug)]
pub(crate) struct Lesson {
    pub rule: Rule,
    /// See [`LearnedRule::is_ambiguous`](crate::LearnedRule::is_ambiguous).
    pub is_ambiguous: bool,
    /// All the evidence for it is at this one instruction, where stale code would look the same.
    pub only_line: Option<Line>,
}

#[derive(Clone, Copy)]
pub(crate) struct Rules<'a> {
    pub options: &'a Options,
    pub learned: &'a [Lesson],
}

impl<'a> Rules<'a> {
    /// In the order in which they apply, so that a later one replaces an earlier one. Each comes
    /// with its own bit if it was learned, and else with 0.
    pub(super) fn in_order(
        self,
        generation: Generation,
    ) -> impl Iterator<Item = (&'a Rule, RuleMask)> {
        let given = |rules: &'a [Rule]| rules.iter().map(|rule| (rule, 0));
        let learned = self.learned.iter().zip(0..).map(|(lesson, bit)| (&lesson.rule, 1 << bit));
        (given(&self.options.rules).chain(learned).chain(given(&self.options.patches)))
            .filter(move |(rule, _)| rule.generations.contains(&generation))
    }

    /// The learned rules that say that this kind is no instruction.
    pub(super) fn that_ignore(self, kind: u8) -> RuleMask {
        self.mask(|it| matches!(&it.rule.effect, Effect::NoInstruction(all) if all.contains(&kind)))
    }

    pub(super) fn any_is_ambiguous(self, rules: RuleMask) -> bool {
        rules != 0 && rules & self.mask(|lesson| lesson.is_ambiguous) != 0
    }

    fn mask(self, is_wanted: impl Fn(&Lesson) -> bool) -> RuleMask {
        self.learned.iter().rev().fold(0, |mask, it| mask << 1 | RuleMask::from(is_wanted(it)))
    }

    pub fn kinds(self, generation: Generation) -> Kinds {
        let rules: Vec<_> = self.in_order(generation).map(|(rule, _)| rule.clone()).collect();
        Kinds::new(generation, &rules)
    }
}
