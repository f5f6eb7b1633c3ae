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
pub const PATIENCE: Duration = Duration::from_millis(300);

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
        (self.waiting.since, self.chooser) = (None, None);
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

#[cfg(test)]
mod tests {
    use crossterm::event::KeyCode;
    use ratatui::buffer::Buffer;
    use ratatui::layout::Rect;

    use super::*;
    use crate::analysis::lines::Metric;
    use crate::session::Session;
    use crate::tui::harness::Harness;
    use crate::tui::jobs::{Job, Jobs};
    use crate::tui::keys::Key;
    use crate::tui::view::{Context, View};

    /// Its work for the metric `stall` never ends.
    #[derive(Default)]
    struct Endless(Job<Metric, ()>);

    impl View for Endless {
        fn update(&mut self, cx: &mut Context) {
            let metric = cx.selection.metric;
            if metric == Metric::Stall {
                self.0.get(&cx.jobs, "ranking", metric, work_for_ever);
            }
        }

        fn draw(&mut self, _: Rect, _: &mut Buffer, _: &Context) {}

        fn act(&mut self, _: Action, _: &mut Context) -> bool {
            false
        }

        fn hints(&self, _: &Context) -> Vec<(Action, &'static str)> {
            Vec::new()
        }

        fn has_line_figures(&self) -> bool {
            true
        }
    }

    fn work_for_ever<T>() -> T {
        loop {
            crate::cancel::check();
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn keys(text: &str) -> VecDeque<Input> {
        let code = |key| if key == '\x1b' { KeyCode::Esc } else { KeyCode::Char(key) };
        text.chars().map(|key| Input::Key(Key::Plain(code(key)))).collect()
    }

    fn shell(wake: impl Fn() + Send + Sync + 'static) -> Shell {
        let mut cx = Harness::context(Session::demo());
        (cx.jobs, cx.selection.metric) = (Jobs::in_background(wake), Metric::Latency);
        Shell::single(cx, "test".into(), Box::<Endless>::default())
    }

    #[test]
    fn esc_stops_work_that_has_been_seen_running_and_undoes_its_key() {
        let (mut shell, mut typed) = (shell(|| ()), keys("mj\x1b"));
        shell.advance(&mut typed);
        let later = Instant::now() + PATIENCE;
        assert!(!shell.overtake(&mut typed, later), "that Esc was typed ahead");
        assert_eq!((shell.cx.selection.metric, typed.len()), (Metric::Stall, 2));

        typed.extend(keys("\x1b"));
        assert!(shell.overtake(&mut typed, later));
        shell.advance(&mut typed);
        assert_eq!((shell.cx.selection.metric, shell.is_busy()), (Metric::Latency, false));
    }

    #[test]
    fn help_does_not_wait_behind_keys_that_do() {
        let (mut shell, mut typed) = (shell(|| ()), keys("mj"));
        shell.advance(&mut typed);
        typed.extend(keys("?"));
        assert!(shell.overtake(&mut typed, Instant::now() + PATIENCE));
        shell.advance(&mut typed);
        assert!(shell.overlay.is_some() && typed.is_empty());
    }

    #[test]
    fn leaving_a_view_stops_its_work() {
        let (wake, woken) = std::sync::mpsc::channel();
        let mut shell = shell(move || _ = wake.send(()));
        shell.views.push(Box::<Endless>::default());
        shell.title = None;
        shell.advance(&mut keys("m"));
        shell.advance(&mut keys("2"));
        // Endless work wakes nobody unless it is stopped.
        assert_eq!((woken.recv_timeout(Duration::from_secs(60)), shell.open), (Ok(()), 1));
    }

    #[test]
    fn esc_stops_an_export() {
        let (wake, woken) = std::sync::mpsc::channel();
        let mut shell = shell(move || _ = wake.send(()));
        shell.start("exporting", work_for_ever);
        shell.advance(&mut keys(""));
        assert!(shell.overtake(&mut keys("\x1b"), Instant::now() + PATIENCE));
        woken.recv().unwrap();
        shell.advance(&mut keys(""));
        assert!(!shell.is_busy() && shell.cx.message.unwrap().1.starts_with("Cancelled"));
    }
}
