//! Keys that get past work in the background: Esc, which stops it, and those that leave the view.
//!
//! Keys that need the work's result wait for it in order, so that typing ahead does what it would
//! have done later. An Esc may be one of those. So it stops the work only once the user can have
//! seen that work running.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use super::history::Visit;
use super::{Action, Input, Shell};

/// Work that ends sooner than this is never cancelled.
const PATIENCE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Waiting {
    /// When the present work began, and how many keys had been typed ahead by then.
    since: Option<(Instant, usize)>,
    /// The last place at which nothing was awaited, and the length of the history there.
    settled: Option<(Visit, usize)>,
}

impl Shell {
    /// Call it before a key is acted on.
    pub(super) fn note_place(&mut self) {
        if self.cx.jobs.awaited().is_none() {
            self.waiting.settled = Some((self.visit(), self.history.len()));
        }
        self.waiting.since = self.waiting.since.filter(|_| self.task.is_some());
    }

    /// Drops the keys that wait before an Esc or a key that leaves the view, and acts on that Esc.
    /// Returns whether anything changed.
    pub(super) fn overtake(&mut self, typed: &mut VecDeque<Input>, now: Instant) -> bool {
        if self.cx.jobs.awaited().is_none() && self.task.is_none() {
            self.waiting.since = None;
            return false;
        }
        let (began, ahead) = *self.waiting.since.get_or_insert((now, typed.len()));
        let is_blocked = typed.front().is_some_and(|&first| !self.can_take(first));
        if now - began < PATIENCE || self.overlay.is_some() || !is_blocked && self.task.is_none() {
            return false;
        }
        // After a key that opens a prompt, a digit is text.
        let prompt = typed.iter().position(|input| input.opens_prompt()).unwrap_or(usize::MAX);
        let is_meant = |(place, input): (usize, &Input)| match input.action() {
            Some(Action::Back) => place == 0 || is_blocked && place >= ahead,
            Some(Action::Show(_) | Action::Help) => {
                is_blocked && (ahead.max(1)..prompt).contains(&place)
            }
            _ => false,
        };
        let Some(place) = typed.iter().enumerate().position(is_meant) else { return false };
        typed.drain(..place);
        if typed.pop_front_if(|input| input.action() == Some(Action::Back)).is_some() {
            self.cancel();
        }
        true
    }

    fn cancel(&mut self) {
        self.waiting.since = None;
        if let Some(task) = &self.task {
            return task.switch.cancel();
        }
        self.cx.jobs.cancel_all();
        let Some((visit, history)) = self.waiting.settled.take() else { return self.back() };
        self.history.truncate(history);
        self.return_to(visit);
        self.cx.say("Cancelled");
    }
}
