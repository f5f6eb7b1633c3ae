//! How the viewer treats the terminal and the link to it.

use std::path::Path;
use std::process::Command;

use vt100::{Color, MouseProtocolMode};

use crate::common::terminal::{CTRL_C, CTRL_Z, ENTER, Terminal, command};
use crate::common::{BINARY, DEMO, Folder};
use crate::open;

fn demo() -> Terminal {
    let mut terminal = open(&["--demo"], &Folder::default());
    terminal.wait_for("H hottest");
    terminal
}

fn shell(script: &str, folder: &Folder) -> Terminal {
    Terminal::start(command("sh", &["-m", "-c", script, BINARY], Path::new(folder.root())), 80, 24)
}

fn with_environment(variables: &[(&str, &str)], arguments: &[&str]) -> Terminal {
    let mut command = command(BINARY, arguments, Path::new("/"));
    command.env_remove("COLORTERM");
    variables.iter().for_each(|(name, value)| command.env(name, value));
    let mut terminal = Terminal::start(command, 80, 24);
    terminal.wait_for("H hottest");
    terminal
}

fn colours(terminal: &Terminal) -> Vec<Color> {
    let cells = (0..24)
        .flat_map(|row| (0..80).filter_map(move |column| terminal.screen().cell(row, column)));
    cells
        .flat_map(|cell| [cell.fgcolor(), cell.bgcolor()])
        .filter(|&colour| colour != Color::Default)
        .collect()
}

#[test]
fn progress_is_shown_before_a_byte_is_read_and_can_be_left() {
    for key in ["q", CTRL_C] {
        let folder = Folder::default();
        assert!(Command::new("mkfifo").arg(folder.path("slow.rgp")).status().unwrap().success());
        let mut terminal =
            Terminal::start(command(BINARY, &["slow.rgp"], Path::new(folder.root())), 80, 24);
        terminal.wait_for("Opening slow.rgp");
        terminal.wait_for("reading");
        assert!(terminal.press(key).wait_for_exit().success());
        terminal.assert_restored();
    }
}

#[test]
fn esc_returns_from_a_load_that_takes_long() {
    let folder = Folder::default();
    folder.file("frame.rgp", std::fs::read(DEMO).unwrap());
    let pipes = Folder::default();
    assert!(Command::new("mkfifo").arg(pipes.path("slow.log")).status().unwrap().success());
    let arguments = [".", "--shader-dump", &pipes.path("slow.log")];
    let mut terminal =
        Terminal::start(command(BINARY, &arguments, Path::new(folder.root())), 80, 24);
    terminal.wait_for("frame.rgp");
    terminal.press(ENTER).wait_for("Esc cancel");
    // Backspace is Esc's twin, and need not wait for the spinner to fall silent.
    terminal.press("\x7f").wait_for("Cancelled");
    terminal.wait_for_row(&["frame.rgp", "gfx1100"]);
    terminal.quit();
}

#[test]
fn a_foreign_file_gets_its_error_on_the_restored_screen() {
    let folder = Folder::default();
    folder.file("notes.rgp", "not a capture at all");
    let mut terminal =
        Terminal::start(command(BINARY, &["notes.rgp"], Path::new(folder.root())), 80, 24);
    assert_eq!(terminal.wait_for_exit().exit_code(), 1);
    terminal.assert_restored();
    assert!(terminal.text().starts_with("error: notes.rgp"), "{}", terminal.text());
}

#[test]
fn keys_come_from_the_terminal_while_the_capture_comes_from_a_pipe() {
    let mut terminal = shell(&format!("cat '{DEMO}' | \"$0\" -"), &Folder::default());
    terminal.wait_for("[1 Timing]");
    terminal.press("7").wait_for("[7 Capture]");
    terminal.quit();
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_viewer_writes_nothing_and_never_wakes() {
    let mut terminal = demo();
    let tasks = format!("/proc/{}/task", terminal.process_id());
    let switches = || {
        let status = |task: std::io::Result<std::fs::DirEntry>| {
            std::fs::read_to_string(task.ok()?.path().join("status")).ok()
        };
        let all: String = std::fs::read_dir(&tasks).unwrap().filter_map(status).collect();
        all.lines().filter(|line| line.contains("ctxt_switches")).collect::<String>()
    };
    // Threads may still be winding down at first. One that spins or ticks never does.
    let is_still = (0..20).any(|_| {
        let before = (switches(), terminal.written().len());
        terminal.settle().settle().settle();
        before == (switches(), terminal.written().len())
    });
    assert!(is_still);
}

#[test]
fn a_cursor_step_writes_little_and_held_keys_share_a_frame() {
    let mut terminal = demo();
    terminal.press("g").wait_for("Block BB0");
    let mut cost = |keys: &str, line: &str| {
        let before = terminal.settle().written().len();
        terminal.press(keys).wait_for(line);
        terminal.settle().written().len() - before
    };
    for line in 0..8 {
        let step = cost("j", &format!("line {line} "));
        assert!(step < 2000, "{step} bytes");
    }
    let whole_frame = cost("\x0c", "line 7 ");
    let held = cost(&("jk".repeat(100) + "k"), "line 6 ");
    assert!(held < 2 * whole_frame, "{held} bytes, and a whole frame has {whole_frame}");
}

#[test]
fn a_screen_that_is_too_small_says_so_and_a_large_one_is_used() {
    let mut terminal = demo();
    terminal.resize(30, 8).wait_for("Too small");
    terminal.resize(1, 1).settle();
    terminal.resize(200, 60).wait_for("Unit utilisation");
    assert!(
        terminal.rows()[2..59]
            .iter()
            .all(|row| unicode_width::UnicodeWidthStr::width(&**row) == 200)
    );
    terminal.quit();
}

#[test]
fn colours_fit_the_terminal() {
    let true_colour = colours(&with_environment(&[("COLORTERM", "truecolor")], &["--demo"]));
    assert!(
        !true_colour.is_empty()
            && true_colour.iter().all(|colour| matches!(colour, Color::Rgb(..)))
    );
    let indexed = colours(&with_environment(&[], &["--demo"]));
    assert!(!indexed.is_empty() && indexed.iter().all(|colour| matches!(colour, Color::Idx(16..))));
    let basic = colours(&with_environment(&[("TERM", "linux")], &["--demo"]));
    assert!(!basic.is_empty() && basic.iter().all(|colour| matches!(colour, Color::Idx(..16))));

    let light = colours(&with_environment(&[("COLORFGBG", "0;15")], &["--demo"]));
    assert_eq!(light, colours(&with_environment(&[], &["--demo", "--theme", "light"])));
    assert_ne!(light, colours(&with_environment(&[], &["--demo", "--theme", "dark"])));
}

#[test]
fn without_colour_the_screen_says_the_same() {
    let plain = with_environment(&[("NO_COLOR", "1")], &["--demo"]);
    assert_eq!(colours(&plain), []);
    assert_eq!(plain.text(), demo().text());
}

#[test]
fn ascii_has_a_stand_in_for_every_glyph() {
    let mut terminal = with_environment(&[], &["--demo", "--ascii"]);
    for keys in ["d", "Z", "rV", "i", "2", "3", "4", "5", "6", "7", "?", "G"] {
        terminal.press(keys).settle();
    }
    assert!(terminal.written().is_ascii());
    assert!(!String::from_utf8_lossy(terminal.written()).contains("??"));
}

#[test]
fn the_mouse_selects_and_scrolls_and_can_be_switched_off() {
    let mut terminal = demo();
    terminal.press("g").wait_for("Block BB0");
    terminal.click(50, 12).wait_for("line 2 ");
    terminal.wheel_down(50, 12).wait_for("line 5 ");
    let (column, row) = terminal.position_of("7 Capture").unwrap();
    terminal.click(column, row).wait_for("[7 Capture]");
    terminal.press("M").wait_for("Mouse off");
    assert_eq!(terminal.screen().mouse_protocol_mode(), MouseProtocolMode::None);
    terminal.press("M").wait_for("Mouse on");
    assert_eq!(terminal.screen().mouse_protocol_mode(), MouseProtocolMode::PressRelease);
    terminal.quit();

    let terminal = with_environment(&[], &["--demo", "--no-mouse"]);
    assert_eq!(terminal.screen().mouse_protocol_mode(), MouseProtocolMode::None);
}

#[test]
fn ctrl_z_gives_the_terminal_back_and_fg_takes_it_again() {
    let mut terminal = shell("\"$0\" --demo; echo suspended; read line; fg", &Folder::default());
    terminal.wait_for("[1 Timing]");
    terminal.press(CTRL_Z).wait_for("suspended");
    terminal.assert_restored();
    terminal.press(ENTER).wait_for("[1 Timing]");
    terminal.press("7").wait_for("[7 Capture]");
    terminal.quit();
}

#[test]
fn fatal_signals_restore_the_terminal() {
    for signal in ["TERM", "INT", "HUP"] {
        let mut terminal = demo();
        assert!(terminal.signal(signal).wait_for_exit().signal().is_some());
        terminal.assert_restored();
    }
}

#[test]
fn a_dropped_connection_leaves_no_process() {
    demo().hang_up().wait_for_exit();

    // Under this shell no SIGHUP arrives, and the shell ends only when the viewer has.
    let script = ["-c", "trap '' HUP; \"$0\" --demo; :", BINARY];
    let mut terminal = Terminal::start(command("sh", &script, Path::new("/")), 80, 24);
    terminal.wait_for("[1 Timing]");
    terminal.hang_up().wait_for_exit();
}

#[test]
fn pasted_text_goes_into_a_prompt_and_never_acts_as_keys() {
    let folder = Folder::default();
    let mut terminal = open(&["--demo"], &folder);
    terminal.paste("80e247ef\r").wait_for("press / or : first");
    terminal.press(":shader ").paste("Bloom\rq\r").press("!").wait_for(":shader Bloom!");
    terminal.press(ENTER).wait_for("no shader matches \"Bloom!\"");
    assert_eq!(folder.names(), [""; 0]);

    let mine = folder.file("mine.csv", "mine");
    terminal.press("e").paste("mine.csv").press(ENTER).wait_for("Replace it?");
    terminal.paste("y").press("n").wait_for("Nothing was written");
    terminal.quit();
    assert_eq!(std::fs::read_to_string(mine).unwrap(), "mine");
}
