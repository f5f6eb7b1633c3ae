//! The keys and commands that lead to another capture. The shell only asks; whoever shows it acts.

use std::path::PathBuf;

use super::{Action, Effect, Exit, Shell, Tab, Tone};
use crate::tui::view::Jump;

#[derive(Debug, PartialEq, Eq)]
pub enum Errand {
    Capture,
    Newest,
    /// Opens a file, or with `None` the open one again.
    Edit(Option<PathBuf>),
    /// Compares the open capture with a file, or with `None` the newest with the one before.
    Compare(Option<PathBuf>),
}

/// Which errands are run for a shell.
#[derive(Clone, Copy, Default)]
pub struct Errands {
    pub can_open: bool,
    pub can_capture: bool,
    /// A frame has been asked for, and the keys that need it wait.
    pub awaits_frame: bool,
    pub can_compile: bool,
    pub is_compiling: bool,
    /// The source has changed, and does not compile.
    pub is_outdated: bool,
}

impl Shell {
    pub(super) fn ask_for(&mut self, errand: Errand) {
        match errand {
            Errand::Capture if !self.errands.can_capture => self.cx.complain(
                "There is no program to capture; start one with `rgp-tui record`, or attach with --trigger",
            ),
            _ if !self.errands.can_open => {
                self.cx.complain("This comparison keeps its two files; `rgp-tui FOLDER` follows new ones");
            }
            _ => self.effects.push(Effect::Exit(Exit::Errand(errand))),
        }
    }

    /// For the key bar, whichever view is open.
    pub(super) fn errand_hints(&self) -> &'static [(Action, &'static str)] {
        if self.errands.can_capture {
            &[(Action::Capture, "capture"), (Action::Compare, "diff")]
        } else if self.errands.is_outdated {
            &[(Action::Newest, "errors: this code is old")]
        } else if self.errands.can_compile {
            &[(Action::Compare, "diff")]
        } else {
            &[]
        }
    }

    /// Whether another screen can take its place without cutting a prompt or an export short.
    pub fn can_be_left(&self) -> bool {
        self.overlay.is_none() && self.task.is_none()
    }

    /// The open view of a capture.
    pub fn tab(&self) -> Tab {
        Tab::ALL[self.open]
    }

    pub fn starting_on(self, tab: Tab) -> Self {
        Self { open: tab as usize, ..self }
    }

    /// As after a jump, but with no earlier place for Esc to return to.
    pub fn starting_at(mut self, place: Option<Jump>) -> Self {
        if let Some(jump) = place {
            self.follow(jump);
            self.history.clear();
        }
        self
    }

    /// The last Esc leaves it with [`Exit::Back`].
    pub fn with_way_back(self) -> Self {
        Self { from_list: true, ..self }
    }

    pub fn set_title(&mut self, title: String) {
        self.title = Some(title);
    }

    /// Adds a line to the message, so that a warning there is not lost.
    pub fn also_say(&mut self, tone: Tone, text: impl Into<String>) {
        let text = text.into();
        self.cx.message = Some(match self.cx.message.take() {
            Some((Tone::Problem, first)) if first.contains(&text) => (Tone::Problem, first),
            Some((Tone::Problem, first)) => (Tone::Problem, format!("{first}\n{text}")),
            Some((Tone::Plain, first)) => (tone, format!("{first}\n{text}")),
            None => (tone, text),
        });
    }
}
