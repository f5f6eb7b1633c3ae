//! Did my scheduling patch help?

use std::path::Path;

use crate::common::terminal::{ESC, Terminal, command};
use crate::common::{BINARY, DEMO, Folder, corpus, run};

fn diff(arguments: &[&str], folder: &Folder) -> Terminal {
    let arguments = [&["diff"], arguments].concat();
    Terminal::start(command(BINARY, &arguments, Path::new(folder.root())), 80, 24)
}

#[test]
#[ignore = "needs the corpus"]
fn a_compiler_developer_finds_the_largest_change_and_copies_an_excerpt() {
    let (folder, after) = (Folder::default(), corpus("modelled/scene-gfx1100-after.rgp"));
    let report = run(["diff", DEMO, &after, "--csv"]).csv().remove(0);
    let mut terminal = diff(&[DEMO, &after], &folder);
    terminal.wait_for_row(&["▶", "PS", "Lighting", "faster"]);

    terminal.press("\r").wait_for("latency · per wave");
    terminal.wait_for_row(&["waves", "mean", "std dev", "median", "VGPRs", "occupancy"]);
    for side in ["before", "after"] {
        let row = terminal.wait_for(&format!("│ {side} "));
        let cells: Vec<_> = row.split_whitespace().rev().skip(1).collect();
        let stated = |column: &str| report[&format!("{column}_{side}")].as_str();
        assert_eq!(
            [cells[cells.len() - 3], cells[1], cells[0]],
            ["waves", "vgprs", "occupancy"].map(stated)
        );
    }
    terminal.wait_for_row(&["faster", "standard error"]);

    terminal.press("tttH").wait_for("latency · median");
    let largest = terminal.settle().wait_for("▶");
    terminal.press("\t").wait_until_gone(&largest);
    terminal.press("Vjj").wait_for_row(&["range of", "median", "change"]);
    let excerpt = terminal.press("y").wait_for_clipboard();
    for part in ["(latency, median)", "these lines together", "whole wave: mean cycles"] {
        assert!(excerpt.contains(part), "{excerpt}");
    }
    terminal.press(ESC).wait_until_gone("range of");
    terminal.press(ESC).wait_for("mean cycles per wave");
    terminal.quit();
}

#[test]
fn a_named_shader_opens_on_its_lines() {
    let folder = Folder::default();
    let mut terminal =
        diff(&[DEMO, DEMO, "--shader", "Lighting", "--stage", "ps", "--metric", "stall"], &folder);
    terminal.wait_for("stall · per wave · same code");
    terminal.quit();
}

#[test]
fn enter_leads_into_either_capture_and_esc_comes_back() {
    let folder = Folder::default();
    for name in ["old.rgp", "new.rgp"] {
        folder.file(name, std::fs::read(DEMO).unwrap());
    }
    let alone = diff(&["old.rgp", "new.rgp", "--pass", "Lighting"], &folder);
    let mut opened =
        Terminal::start(command(BINARY, &["new.rgp"], Path::new(folder.root())), 80, 24);
    opened.wait_for("1 Timing");
    opened.press(":diff old.rgp\r");
    for mut terminal in [alone, opened] {
        terminal.wait_for("mean cycles per wave");
        terminal.press("/80e247ef\r\r").wait_for("latency · per wave");
        terminal.press("/v_sin_f32\r").wait_for_row(&["▶", "v_sin_f32"]);
        for (keys, name) in [("\r", "new.rgp"), ("k\r", "old.rgp")] {
            terminal.press("\r").wait_for("Open this place in");
            terminal.press(keys).wait_for("1 Timing");
            terminal.wait_for(name);
            terminal.wait_for_row(&["▶", "v_sin_f32"]);
            terminal.press(ESC).wait_for("old.rgp → new.rgp");
        }
        terminal.press("hh").wait_for_row(&["▶", "frame"]);
        terminal.press("/#27\r").wait_for_row(&["▶", "#27 Draw"]);
        terminal.press("\r\r").wait_for("[4 Events]");
        terminal.wait_for_row(&["▶", "27", "Draw"]);
        terminal.quit();
    }
}

#[test]
fn a_wrong_shader_or_file_ends_with_a_message_and_a_sane_terminal() {
    let folder = Folder::default();
    let cases: [(&[&str], _, _); 2] = [
        (&[DEMO, DEMO, "--shader", "nothing"], 2, "no shader matches"),
        (&[DEMO, "gone.rgp"], 1, "gone.rgp"),
    ];
    for (arguments, code, message) in cases {
        let mut terminal = diff(arguments, &folder);
        assert_eq!(terminal.wait_for_exit().exit_code(), code);
        terminal.wait_for(message);
        terminal.assert_restored();
    }
}
