//! Finds the few rules that make a capture's failed waves fit.
//!
//! Branch tokens alone say which instructions a wave ran, even when its other tokens do not fit
//! them. So the learner has pairs of an instruction sequence and a token sequence to explain:
//!
//! 1. [`sample`] picks some waves of each shader, both failed ones and ones that fit.
//! 2. [`segments`] cuts them at their branches, and keeps each distinct piece once.
//! 3. [`select`] adds one [`hypothesis`] at a time, as long as one saves more bits in describing
//!    the tokens than it takes to state. [`shortlist`] says which are worth trying, and
//!    [`likelihood`] counts the bits.
//! 4. [`verify`] walks real waves by the resulting rules, and keeps those that explain several
//!    waves and break none.

mod hypothesis;
mod likelihood;
mod sample;
mod segments;
mod select;
mod shortlist;
mod verify;

use super::rules::Lesson;
use super::steps::Code;
use super::streams::Streams;

/// Returns no rule if all waves fit, or if no few rules would help.
pub(crate) fn learn(streams: &Streams, code: &Code) -> Vec<Lesson> {
    let cases = sample::cases(streams, code);
    if !cases.iter().any(|case| case.is_troubled) {
        return Vec::new();
    }
    let mut watching = Code::new(code.program, code.kinds, code.rules, code.hides_barrier_waits);
    watching.emissions.watch_all();
    let data = segments::Data::new(&cases, &watching);
    let hypotheses = select::select(&data);
    verify::lessons(hypotheses, &data, &cases, streams, code)
}
