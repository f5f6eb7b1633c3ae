//! The viewer: keys become actions, actions change a view's state, and drawing reads that state.

mod action;
pub mod diff;
mod event_loop;

#[cfg(test)]
mod harness;
mod highlight;
mod input;
mod jobs;
mod keys;
mod naming;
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
mod view;
mod views;

use std::sync::Arc;

use anyhow::Result;

pub use options::Options;
#[cfg(unix)]
pub use terminal::restore as restore_terminal;

use crate::load::{self, Request};
use crate::session::{Session, Start};
use event_loop::EventLoop;
use shell::{Exit, Shell};

/// Shows a capture, or a folder's list of captures, until the user quits.
pub fn run(request: Request, options: Options, start: Start) -> Result<()> {
    let mut viewer = EventLoop::new(options)?;
    let Some(folder) = request.folder().map(ToOwned::to_owned) else {
        return show(&mut viewer, request, &start, false).map(drop);
    };
    let name = crate::paths::display_path(&folder);
    let Some(entries) = viewer.load(&name, move |_| load::list_folder(&folder))? else {
        return Ok(());
    };
    let cx = viewer.context(Arc::new(Session::empty(name.clone())));
    let mut list = Shell::single(cx, name, views::folder(entries?, request.clone()));
    while let Exit::Open(path) = viewer.show(&mut list)? {
        match show(&mut viewer, request.with_path(path), &start, true) {
            Ok(Exit::Back) => {}
            Ok(_) => break,
            Err(error) => list.complain(&error),
        }
    }
    Ok(())
}

fn show(viewer: &mut EventLoop, request: Request, start: &Start, from_list: bool) -> Result<Exit> {
    let Some(session) = open(viewer, request)? else { return Ok(Exit::Quit) };
    let mut cx = viewer.context(session);
    cx.selection.go_to(&cx.session, start)?;
    viewer.show(&mut Shell::tabbed(cx, from_list))
}

/// Loads behind a progress screen. `None` if the user quits first.
fn open(viewer: &mut EventLoop, request: Request) -> Result<Option<Arc<Session>>> {
    let session = viewer.load(&request.name(), move |progress| {
        highlight::prepare();
        let session = load::open(&request, progress)?;
        // The first frame needs these, and they take a pass over every record.
        session.shaders();
        session.called();
        Ok(Arc::new(session))
    })?;
    session.transpose()
}
