//! Capture, look, edit a shader, capture again and compare, all in one viewer.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::time::{Duration, SystemTime};

use crate::common::recording::{Machine, frame, wait_until};
use crate::common::terminal::{ENTER, ESC, Terminal, command};
use crate::common::{BINARY, DEMO, Folder, run};

fn record(machine: &Machine, fault: &str, captures: &[Vec<u8>]) -> Terminal {
    let arguments = [vec!["record".into(), "--".into()], machine.program(captures)].concat();
    let mut command = command(BINARY, &arguments, Path::new(machine.home.root()));
    command.env("TMPDIR", machine.tmp.root());
    command.env("FAULT", fault);
    Terminal::start(command, 120, 30)
}

fn view(arguments: &[&str], folder: &Folder) -> Terminal {
    Terminal::start(command(BINARY, arguments, Path::new(folder.root())), 120, 30)
}

/// Writes a capture that is some minutes old.
fn old_file(folder: &Folder, name: &str, bytes: &[u8], minutes: u64) {
    let file = File::options().append(true).open(folder.file(name, bytes)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(60 * minutes)).unwrap();
}

/// Leaves the hottest shader and line, where a new capture would open anyway.
fn go_to_blur_s_last_line(terminal: &mut Terminal) {
    terminal.press(":shader Blur\r/v_max\r").wait_for_row(&["▶", "v_max_f32_e32 v3, v2, v2"]);
}

#[test]
fn two_frames_are_captured_reopened_and_compared_without_leaving_the_viewer() {
    let machine = Machine::default();
    let mut terminal = record(&machine, "", &[frame(false), frame(true)]);
    terminal.wait_for("game is running");
    terminal.wait_for("C capture");
    terminal.press("C").wait_for("[1 Timing]");
    terminal.wait_for("game-001.rgp");
    go_to_blur_s_last_line(&mut terminal);
    terminal.press("7C").wait_for("game-002.rgp");
    terminal.wait_for("[7 Capture]");
    terminal.press("1").wait_for_row(&["▶", "v_max_f32_e32 v3, v5, v5"]);

    terminal.press(":e game-001.rgp\r").wait_for_row(&["▶", "v3, v2, v2"]);
    terminal.press("R").wait_for_row(&["▶", "v3, v5, v5"]);
    terminal.press("R").wait_for("This is the newest capture");
    terminal.press("D").wait_for("game-001.rgp → game-002.rgp");
    terminal.press(ESC).wait_for_row(&["▶", "v3, v5, v5"]);
    terminal.press(ESC).press(ESC).wait_for("2 captures");

    assert!(terminal.press("q").wait_for_exit().success());
    terminal.assert_restored();
    terminal.wait_for("the output of game is in");
    let written = String::from_utf8_lossy(terminal.written());
    assert!(!["level", "on the terminal", "radv:"].iter().any(|output| written.contains(output)));
    machine.assert_program_ends();
    assert_eq!(machine.home.names(), ["game-001.rgp", "game-002.rgp"]);
    assert!(fs::read(machine.home.path("game-002.rgp")).unwrap() == frame(true));
    assert_eq!(machine.captures_in_tmp(), [""; 0]);
}

#[test]
fn the_viewer_says_why_a_frame_does_not_come() {
    for (fault, why, code) in
        [("clocks", "profile_peak", 0), ("hidden", "has not presented", 0), ("crash", "SIGSEGV", 1)]
    {
        let machine = Machine::default();
        let mut terminal = record(&machine, fault, &[frame(false)]);
        machine.process("helper");
        terminal.wait_for("0 captures");
        terminal.press("C").wait_for(why);
        assert_eq!(terminal.press("q").wait_for_exit().exit_code(), code, "{fault}");
        machine.assert_program_ends();
    }
}

#[test]
fn a_signal_or_a_dropped_connection_ends_the_program_too() {
    for signal in [Some("TERM"), Some("ABRT"), None] {
        let machine = Machine::default();
        let mut terminal = record(&machine, "hidden", &[]);
        terminal.wait_for("game is running");
        machine.process("helper");
        match signal {
            Some(signal) => terminal.signal(signal).wait_for_exit(),
            None => terminal.hang_up().wait_for_exit(),
        };
        machine.assert_program_ends();
    }
}

#[test]
fn an_attached_viewer_sets_the_trigger_and_opens_what_comes() {
    let folder = Folder::default();
    let mut terminal = view(&[".", "--trigger", "trigger"], &folder);
    terminal.wait_for("C capture");
    terminal.press("C").wait_for("waiting for a frame");
    fs::remove_file(folder.path("trigger")).unwrap();
    folder.file("steam.rgp", frame(false));
    terminal.wait_for("[1 Timing]");
    terminal.press("C");
    wait_until("the trigger", || folder.names().len() == 2);
    terminal.quit();
    assert_eq!(folder.names(), ["steam.rgp"]);
}

#[test]
fn the_list_shows_a_capture_only_once_it_is_finished() {
    let (folder, bytes) = (Folder::default(), frame(true));
    old_file(&folder, "first.rgp", &frame(false), 5);
    let mut early = File::create(folder.path("early.rgp")).unwrap();
    early.write_all(&bytes[..500]).unwrap();
    let mut terminal = view(&["."], &folder);
    terminal.wait_for_row(&["first.rgp", "Sky"]);
    let mut late = File::create(folder.path("late.rgp")).unwrap();
    late.write_all(&bytes[..500]).unwrap();
    old_file(&folder, "whole.rgp", &bytes, 1);
    terminal.wait_for_row(&["whole.rgp", "Sky"]);
    terminal.wait_for("2 captures");
    terminal.press("R").wait_for("is still being written");

    [early, late].into_iter().for_each(|mut file| file.write_all(&bytes[500..]).unwrap());
    terminal.wait_for_row(&["early.rgp", "Sky"]);
    terminal.wait_for_row(&["late.rgp", "Sky"]);
    fs::remove_file(folder.path("first.rgp")).unwrap();
    terminal.wait_until_gone("first.rgp");
    terminal.quit();
}

#[test]
fn a_replaced_file_is_read_again_and_compared_with_what_it_was() {
    let folder = Folder::default();
    old_file(&folder, "frame.rgp", &frame(false), 5);
    let mut terminal = view(&["frame.rgp"], &folder);
    terminal.wait_for("[1 Timing]");
    go_to_blur_s_last_line(&mut terminal);
    folder.file("frame.rgp", frame(true));
    terminal.wait_for("The file has changed");
    terminal.press(":e\r").wait_for_row(&["▶", "v3, v5, v5"]);
    terminal.press("D").wait_for("frame.rgp → frame.rgp");
    terminal.press("/Blur\r").press(ENTER).wait_for_row(&["+", "v_mov_b32"]);
    terminal.quit();
}

#[test]
fn a_file_that_shrinks_leaves_the_viewer_with_its_copy() {
    let folder = Folder::default();
    folder.file("frame.rgp", fs::read(DEMO).unwrap());
    let last = run(["shaders", DEMO, "--csv"]).csv().pop().unwrap();
    let mut terminal = view(&["frame.rgp"], &folder);
    terminal.wait_for("hits");
    folder.file("frame.rgp", "");
    // The last shader never ran, so its code has not been decoded yet.
    terminal.press(&format!(":shader {}\rG", last["shader"])).wait_for_row(&["▶", "s_endpgm"]);
    terminal.press(":e\r").wait_for_row(&["frame.rgp:", "empty"]);
    terminal.wait_for_row(&["▶", "s_endpgm"]);
    terminal.quit();
}

#[test]
fn files_are_opened_and_compared_by_name_and_a_wrong_one_changes_nothing() {
    let folder = Folder::default();
    fs::create_dir(folder.path("runs")).unwrap();
    old_file(&folder, "runs/a b.rgp", &frame(false), 9);
    old_file(&folder, "runs/c.rgp", &frame(true), 5);
    let mut terminal = view(&["runs/a b.rgp"], &folder);
    terminal.wait_for("[1 Timing]");
    terminal.press("C").wait_for("no program to capture");
    terminal.press(":e gone.rgp\r").wait_for("gone.rgp: cannot open it");
    terminal.press(":diff runs\r").wait_for("no ordinary file");
    terminal.press(":e c.rgp\r:diff runs/a b.rgp\r").wait_for("a b.rgp → c.rgp");
    terminal.press(ESC).wait_for("[1 Timing]");
    old_file(&folder, "runs/d.rgp", &frame(false), 1);
    terminal.wait_for("New capture d.rgp");
    terminal.press("D").wait_for("c.rgp → d.rgp");
    terminal.quit();
}
