//! Going from one view or place to another, and back with Esc.

use super::{Effect, Exit, Shell};
use crate::tui::action::Tab;
use crate::tui::selection::Selection;
use crate::tui::view::{Jump, Place};

/// Places that Esc can go back through.
const MAX_HISTORY: usize = 256;

pub(super) struct Visit {
    view: usize,
    selection: Selection,
    place: Place,
}

impl Shell {
    pub(super) fn show(&mut self, tab: Tab) {
        if self.title.is_none() && tab as usize != self.open {
            self.depart();
            // The old view's work would slow down the new one's. It starts again on a return.
            self.cx.jobs.cancel_all();
            self.open = tab as usize;
        }
    }

    pub(super) fn depart(&mut self) {
        let Visit { selection, place, .. } = self.visit();
        self.remember(selection, place);
    }

    pub(super) fn visit(&self) -> Visit {
        let (selection, place) = (self.cx.selection.clone(), self.views[self.open].place());
        Visit { view: self.open, selection, place }
    }

    pub(super) fn return_to(&mut self, Visit { view, selection, place }: Visit) {
        (self.open, self.cx.selection) = (view, selection);
        self.views[view].restore(place, &mut self.cx);
    }

    pub(super) fn remember(&mut self, selection: Selection, place: Place) {
        if self.history.len() == MAX_HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Visit { view: self.open, selection, place });
    }

    pub(super) fn back(&mut self) {
        match self.history.pop_back() {
            Some(visit) => {
                let Selection { unit, statistic, .. } = self.cx.selection;
                let selection = Selection { unit, statistic, ..visit.selection };
                self.return_to(Visit { selection, ..visit });
            }
            None if self.cx.query.is_some() => self.cx.query = None,
            None if self.from_list => self.effects.push(Effect::Exit(Exit::Back)),
            None => {}
        }
    }

    pub(super) fn follow(&mut self, jump: Jump) {
        let (session, mut selection) = (&self.cx.whole, self.cx.selection.clone());
        let tab = match jump {
            Jump::Wave(_) => Tab::Wave,
            Jump::InEvents(_) => Tab::Events,
            _ => Tab::Timing,
        };
        match jump {
            Jump::Pass(pass) => selection.choose_pass(session, pass),
            Jump::InEvents(event) => {
                _ = selection.choose_event(session, event);
                selection.filter.event = Some(event);
            }
            Jump::Capture(path) => return self.effects.push(Effect::Exit(Exit::Open(path))),
            Jump::Compared(side) => return self.effects.push(Effect::Exit(Exit::Compared(side))),
            Jump::Shader(shader) => selection.choose_shader(session, shader),
            Jump::Wave(wave) => selection.choose_wave(session, wave),
            Jump::Event(event) => {
                if let Err(error) = selection.choose_event(session, event) {
                    return self.complain(&error);
                }
            }
            Jump::Line { shader, line, wave } => {
                match wave {
                    Some(wave) => selection.choose_wave(session, wave),
                    None => selection.choose_shader(session, shader),
                }
                selection.line = Some(line);
            }
        }
        if self.title.is_none() {
            self.depart();
            (self.open, self.cx.selection) = (tab as usize, selection);
            self.views[self.open].arrive(&mut self.cx);
        }
    }
}
