//! Every view but Timing, and the list of a folder's captures.

/// The methods of [`View`] that go straight to the view's focused table.
macro_rules! ask_table {
    (|$view:ident| $table:expr) => {
        fn search(
            &mut self,
            query: &$crate::tui::query::Query,
            direction: $crate::tui::action::Direction,
            _: &mut Context,
        ) -> bool {
            let $view = self;
            $crate::tui::table::Queried::search($table, query, direction)
        }

        fn filter(&mut self, query: Option<$crate::tui::query::Query>, _: &mut Context) -> bool {
            let $view = self;
            $crate::tui::table::Queried::filter($table, query)
        }

        fn command(&mut self, command: &str, cx: &mut Context) -> bool {
            let $view = self;
            $crate::tui::table::Queried::command($table, command, cx)
        }
    };
}

mod axis;
mod capture;
mod events;
mod facts;
mod findings;
mod folder;
mod hot;
mod occupancy;
#[cfg(test)]
mod tests;
mod unresolved;
mod wave;

use super::action::Tab;
use super::view::View;
use crate::load::{Entry, Request};

pub fn new(tab: Tab) -> Box<dyn View> {
    match tab {
        Tab::Timing => Box::<super::timing::Timing>::default(),
        Tab::Hot => Box::<hot::Hot>::default(),
        Tab::Wave => Box::<wave::Wave>::default(),
        Tab::Events => Box::<events::Events>::default(),
        Tab::Occupancy => Box::<occupancy::Occupancy>::default(),
        Tab::Unresolved => Box::<unresolved::Unresolved>::default(),
        Tab::Capture => Box::<capture::Capture>::default(),
        Tab::Findings => Box::<findings::Findings>::default(),
    }
}

pub fn folder(entries: Vec<Entry>, request: Request) -> Box<dyn View> {
    Box::new(folder::Folder::new(entries, request))
}
