//! The viewer: keys become actions, actions change a view's state, and drawing reads that state.

mod action;
mod capturing;
mod carry_over;
mod compiling;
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

use crate::compile::{Compiled, Plan};
use crate::load::Request;
use crate::session::Start;
use compiling::Compiling;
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

/// Shows compiled code, and compiles it again when its source is saved. `request` is for the files
/// that the user opens from there.
pub fn run_compiled(
    plan: Plan,
    first: Compiled,
    request: Request,
    options: Options,
    start: Start,
) -> Result<()> {
    let events = EventLoop::new(options)?;
    let compiling = Compiling::start(plan, first, events.news_waker())?;
    Navigator::new(events, request, start, None).compiling(compiling).run()
}
