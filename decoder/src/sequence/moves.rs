//! The ways in which the rules let one step meet the next token. The walk and the repair share them.

use arrayvec::ArrayVec;

use super::emissions::{Role, Silence, TokenSet};
use super::steps::{Code, Position};
use super::tokens::WaveTokens;
use crate::isa::Class;
use crate::sqtt::kinds::pseudo;
use crate::trace::Token;

#[derive(Clone, Copy)]
pub(super) struct Move<'a> {
    /// `None` after a jump or `s_endpgm`, which must take the last record of a leg.
    pub to: Option<Position<'a>>,
    /// Whether the step takes the token, or goes without one.
    pub takes: bool,
    /// This is not the reading that the step's rule lists first.
    pub is_guess: bool,
}

/// The likeliest first. A branch has the most: with and without the token, each both ways.
pub(super) type Moves<'a> = ArrayVec<Move<'a>, 4>;

impl Code<'_> {
    /// `tokens` end with the leg, and `record` may be just past their end.
    #[inline]
    pub(super) fn moves<'a>(
        &'a self,
        from: Position<'a>,
        tokens: &WaveTokens,
        record: usize,
    ) -> Moves<'a> {
        let (step, mut moves) = (from.step(), Moves::new());
        let (set, kind) = (self.emissions.set(step.set), tokens.kinds.get(record).copied());
        if step.line.is_none() {
            return moves;
        } else if !applies(set, tokens, record) {
            moves.push(Move { to: Some(from.ahead(1)), takes: false, is_guess: false });
            return moves;
        }
        let repeats = set.repeats && tokens.repeats(record);
        let can_take = repeats || kind.is_some_and(|kind| set.accepts(kind));
        let lists_token_first = set.silence != Silence::Likely;
        let token_first = match repeats {
            true => repeat_is_likely(tokens, record).unwrap_or(lists_token_first),
            false => lists_token_first,
        };
        for takes in [token_first, !token_first] {
            if if takes { can_take } else { set.silence != Silence::Never } {
                let token = kind.filter(|_| takes).map(|kind| self.kinds.tokens[usize::from(kind)]);
                let is_last = record + 1 == tokens.kinds.len();
                let is_guess = takes != lists_token_first;
                let mut add = |to| moves.push(Move { to, takes, is_guess });
                match (set.class, set.role) {
                    (Class::Jump | Class::End, _) if takes && is_last => add(None),
                    (Class::Jump | Class::End, _) if takes => {}
                    (Class::Branch, Role::First | Role::Link) => {
                        self.successors(from, token).for_each(|to| add(Some(to)));
                    }
                    _ => add(Some(from.ahead(1))),
                }
            }
        }
        moves
    }

    /// The only move of a branch that must have a token, if `kind` is one that says where it went.
    #[inline]
    pub(super) fn plain_branch<'a>(&'a self, from: Position<'a>, kind: u8) -> Option<Position<'a>> {
        let set = self.emissions.set(from.step().set);
        let is_plain = (set.class, set.role, set.silence, set.is_watched)
            == (Class::Branch, Role::First, Silence::Never, false);
        match self.kinds.tokens[usize::from(kind)] {
            _ if !is_plain || !set.accepts(kind) => None,
            Token::BranchTaken => self.taken(from),
            Token::BranchNotTaken => Some(from.ahead(1)),
            _ => None,
        }
    }

    /// Where execution can go after a step. A branch goes either way unless its token says which.
    #[inline]
    pub(super) fn successors<'a>(
        &'a self,
        from: Position<'a>,
        token: Option<Token>,
    ) -> impl Iterator<Item = Position<'a>> {
        let (step, set) = (from.step(), self.emissions.set(from.step().set));
        let is_branch = set.class == Class::Branch && !matches!(set.role, Role::Second(_));
        let (goes_on, is_taken) = match token {
            _ if !is_branch => (true, false),
            Some(Token::BranchTaken) => (false, true),
            Some(Token::BranchNotTaken) => (true, false),
            _ => (!step.always_taken, true),
        };
        let taken = is_taken.then(|| self.taken(from)).flatten();
        goes_on.then(|| from.ahead(1)).into_iter().chain(taken)
    }
}

/// Whether a set has any say at this record. A rule for a second token can be for the other wave
/// size, and an instruction that was skipped does not repeat its immediate.
#[inline]
pub(super) fn applies(set: &TokenSet, tokens: &WaveTokens, record: usize) -> bool {
    let Role::Second(wave_size) = set.role else { return true };
    let was_skipped = tokens.kinds.get(record.wrapping_sub(1)) == Some(&pseudo::IMMEDIATE);
    wave_size.is_none_or(|size| size == tokens.wave_size) && !(set.repeats && was_skipped)
}

/// What the wave64 flags say about whether a record belongs with the one before it, if anything.
fn repeat_is_likely(tokens: &WaveTokens, record: usize) -> Option<bool> {
    if tokens.is_second_half(record) {
        Some(true)
    } else if tokens.is_flagged(record - 1) != tokens.is_flagged(record)
        || tokens.is_second_half(record + 1)
    {
        Some(false)
    } else {
        None
    }
}
