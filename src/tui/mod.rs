//! The viewer: keys become actions, actions change a view's state, and drawing reads that state.

mod action;
mod capturing;
mod carry_over;
pub mod diff;
mod event_loop;

#[cfg(test)]
mod harness;
mod highlight;
mod input;
mod jobs;
mod keys;
mod naming;
mod navigator;
mod options;
mod pane;
mod query;
mod selection;
mod shell;
mod table;
mod terminal;
mod text;
mod theme;
mod timing;
mod versions;
mod view;
mod views;

use anyhow::Result;

pub use capturing::Capturing;
pub use options::Options;
#[cfg(unix)]
pub use terminal::{raise_deferred_signal, restore as restore_terminal};

use crate::load::Request;
use crate::session::Start;
use event_loop::{EventLoop, open};
use navigator::Navigator;

/// Shows a capture, or a folder's list of captures, until the user quits.
pub fn run(
    request: Request,
    options: Options,
    start: Start,
    capturing: Option<Capturing>,
) -> Result<()> {
    Navigator::new(EventLoop::new(options)?, request, start, capturing).run()
}
