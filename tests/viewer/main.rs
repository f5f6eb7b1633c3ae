//! The real binary, through a pseudo-terminal.

#[path = "../common/mod.rs"]
mod common;

#[cfg(target_os = "linux")]
mod compiling;
mod diff;
#[cfg(unix)]
mod manners;
#[cfg(target_os = "linux")]
mod recording;
mod rocprofv3;
mod timing;
mod views;

use std::path::Path;

use common::terminal::{Terminal, command};
use common::{BINARY, Folder};

/// The viewer at 80x24, once its first full screen is drawn.
fn open(arguments: &[&str], folder: &Folder) -> Terminal {
    let mut terminal =
        Terminal::start(command(BINARY, arguments, Path::new(folder.root())), 80, 24);
    terminal.wait_for("[1 Timing]");
    terminal
}
