//! How far the lines of a wave can be trusted.

use crate::trace::Confidence;

/// Whether other shaders fit a wave as well as the one that was chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Rivals {
    #[default]
    None,
    /// Some do, but the trace points at the chosen one.
    Outranked,
    /// Some do, and nothing reliable chose among them.
    Tied,
}

/// Everything that speaks against a wave's lines. The default is a wave beyond doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Doubts {
    pub rivals: Rivals,
    /// The shader is that of the draw at the head of its stage's queue.
    pub follows_queue: bool,
    /// The wave may have run a shader that could not be tried: its code is not recorded, its draw
    /// was too far back, or lost data may have hidden it.
    pub untried_shaders: bool,
    /// The trace names another shader, which does not fit, or only a search found this one.
    pub is_substitute: bool,
    /// The path took a reading that its rule does not list first, an address that several code
    /// objects held, or the recorded copy of a shader behind a prolog.
    pub guessed_path: bool,
    /// The wave is cut off, or had tokens of an unknown kind.
    pub incomplete: bool,
    /// It ran an instruction, or had a token, that a learned rule is about.
    pub learned: bool,
    /// It needed a learned rule that could as well be about another opcode.
    pub learned_ambiguously: bool,
    /// It fits only by the repair's alignment.
    pub repaired: bool,
}

/// What only the whole capture tells about a wave.
#[derive(Clone, Copy, Debug)]
pub(super) struct CaptureDoubts {
    /// The waves of its stage do not start in the order of their draws.
    pub queue_is_disproved: bool,
    /// Other waves both lack tokens and have surplus ones. In this one, two such faults may cancel.
    pub tokens_are_unreliable: bool,
}

/// The one policy for the status of a wave's resolved records.
///
/// - `Exact` is a promise, and must never be wrong: the wave fits its shader token for token, by
///   the rules as they were given, and every other shader that it could have run was tried and
///   does not fit.
/// - `Ambiguous` means that another answer is as good as the one shown.
/// - `Inferred` is everything between: one answer is better than the others, but something that
///   hardware has not confirmed makes it so.
///
/// Beside a repair, single records can be ambiguous in a wave that is otherwise inferred.
pub(super) fn confidence(doubts: Doubts, capture: CaptureDoubts) -> Confidence {
    let rests_on_disproved_queue =
        doubts.rivals == Rivals::Outranked && doubts.follows_queue && capture.queue_is_disproved;
    let beyond_doubt = Doubts { follows_queue: doubts.follows_queue, ..Doubts::default() };
    if doubts.rivals == Rivals::Tied || rests_on_disproved_queue || doubts.learned_ambiguously {
        Confidence::Ambiguous
    } else if doubts == beyond_doubt && !capture.tokens_are_unreliable {
        Confidence::Exact
    } else {
        Confidence::Inferred
    }
}
