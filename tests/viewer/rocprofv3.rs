//! The viewer on encoded runs of `rocprofv3 --att`.

use std::path::Path;

use crate::common::rocprofv3::{two_dispatches, write_run};
use crate::common::terminal::{ENTER, ESC, Terminal, command};
use crate::common::{BINARY, Folder};

#[test]
fn one_run_opens_at_once_and_can_be_read_again() {
    let out = Folder::default();
    write_run(&out, "host/382", &two_dispatches("gfx1100"));
    let mut terminal = crate::open(&[out.root()], &out);
    terminal.press("4").wait_for_row(&["dispatch 12", "gemm"]);
    terminal.press(":e").press(ENTER).wait_for("382_7");
    terminal.quit();
}

#[test]
fn several_runs_are_a_list() {
    let out = Folder::default();
    write_run(&out, "host/382", &two_dispatches("gfx1100"));
    write_run(&out, "host/383", &two_dispatches("gfx1100"));
    let mut terminal =
        Terminal::start(command(BINARY, &[out.root()], Path::new(out.root())), 80, 24);
    terminal.wait_for_row(&["host/382_7", "gemm"]);
    terminal.wait_for_row(&["host/383_7", "gemm"]);
    terminal.press(ENTER).wait_for("[1 Timing]");
    terminal.press(ESC).wait_for("2 captures");
    terminal.quit();
}
