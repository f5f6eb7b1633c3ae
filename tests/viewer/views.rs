//! Whole tasks across the views, at 80x24.

use std::path::Path;

use crate::common::terminal::{ENTER, ESC, LEFT, TAB, Terminal, command};
use crate::common::{BINARY, DEMO, Folder, run};
use crate::open;

/// The digits after `before`.
fn number_after(before: &str, row: &str) -> String {
    let (_, rest) = row.split_once(before).unwrap_or_else(|| panic!("no {before:?} in {row:?}"));
    rest.chars().take_while(char::is_ascii_digit).collect()
}

fn mnemonic(instruction: &str) -> &str {
    instruction.split(' ').next().unwrap()
}

#[test]
fn pass_shader_and_instruction_are_known_within_a_dozen_keys() {
    let hottest = &run(["top", DEMO, "--stage", "ps", "-n", "1", "--csv"]).csv()[0];
    let folder = Folder::default();
    let mut terminal = open(&[DEMO], &folder);
    terminal.press("S").wait_for_row(&["PS", &hottest["shader"], "Lighting"]);
    terminal
        .press(TAB)
        .press(TAB)
        .press("H")
        .wait_for_row(&["▶", mnemonic(&hottest["instruction"])]);
    terminal.press("d").wait_for("image_");
    terminal.press("4").wait_for_row(&["▶", "27", "Draw"]);
    terminal.wait_for_row(&["Event 27", "Lighting"]);
    terminal.wait_for(&hottest["shader"]);
    terminal.quit();
}

#[test]
fn a_slow_wave_is_found_and_exported_as_the_command_would() {
    let folder = Folder::default();
    let mut terminal = open(&[DEMO], &folder);
    terminal.press(">:waves p95..").press(ENTER).wait_for("p95..");
    terminal.press(LEFT).press("j").press(ENTER);
    let wave = number_after("Wave ", &terminal.wait_for_row(&["Wave ", "lifetime"]));
    let expected = run(["export", DEMO, "--wave", &wave]);
    let rows = expected.csv();
    let longest =
        rows.iter().rev().max_by_key(|row| row["latency"].parse::<u32>().unwrap()).unwrap();

    terminal.press("gH").wait_for_row(&["▶", &longest["seq"], mnemonic(&longest["instruction"])]);
    terminal.press("1").wait_for("[1 Timing]");
    terminal.wait_for_row(&["▶", mnemonic(&longest["instruction"])]);
    terminal.press(ESC).wait_for("[3 Wave]");
    terminal.press("]").wait_until_gone(&format!("Wave {wave} "));
    terminal.press("[").wait_for(&format!("Wave {wave} "));

    let name = format!("scene-gfx1100-wave{wave}.csv");
    terminal.press("e").wait_for(&name);
    terminal.press(ENTER).wait_for("Wrote 1 wave");
    assert_eq!(std::fs::read_to_string(folder.path(&name)).unwrap(), expected.text());

    let path = folder.file(&name, "mine");
    terminal.press("e").press(ENTER).wait_for("y/N");
    terminal.press("n").wait_for("Nothing was written");
    assert_eq!(std::fs::read_to_string(path).unwrap(), "mine");
    terminal.quit();
}

#[test]
fn the_numbers_can_be_checked_down_to_the_first_unresolved_record() {
    let report = run(["unresolved", DEMO, "--json"]).json();
    assert_eq!(
        [&report["records"], &report["resolved"], &report["unresolved"]],
        [94_725, 94_640, 85]
    );
    let folder = Folder::default();
    let mut terminal = open(&[DEMO], &folder);
    terminal.wait_for("frame 38.6µs");
    terminal.press("6").wait_for("94,725 records = 94,640 resolved + 85 unresolved");
    terminal.wait_for_row(&["exact", "inferred", "ambiguous 0"]);
    terminal.wait_for_row(&["▶", "vertex-prolog", "85"]);
    terminal.press(ENTER);
    for fact in ["last good line", "expected", "arrived", "stream offset"] {
        terminal.wait_for(fact);
    }
    terminal.press(ENTER).wait_for("[1 Timing]");
    terminal.press(ESC).wait_for("last good line");
    terminal.press(ESC).press("/inferred").press(ENTER).wait_for_row(&["▶", "inferred"]);
    terminal.press("G").wait_for("not launched");
    terminal.wait_for("capture a frame");
    terminal.quit();
}

#[test]
fn a_table_is_exported_and_copied_as_it_is_sorted_and_filtered() {
    let folder = Folder::default();
    let mut terminal = open(&[DEMO], &folder);
    terminal.press("4s&dispatch").press(ENTER).press("E").press(ENTER).wait_for("Wrote the table");
    let mut reader = csv::Reader::from_path(folder.path("scene-gfx1100-events.csv")).unwrap();
    let rows: Vec<crate::common::Row> = reader.deserialize().map(Result::unwrap).collect();
    assert!(rows.len() >= 3 && rows.iter().all(|row| row["name"].contains("Dispatch")), "{rows:?}");
    assert!(rows.iter().map(|row| row["duration"].parse::<u64>().unwrap()).rev().is_sorted());
    assert_eq!(terminal.press("y").wait_for_clipboard().lines().count(), rows.len() + 1);
    terminal.quit();
}

#[test]
fn a_folder_lists_its_captures_and_esc_returns_to_the_list() {
    let folder = Folder::default();
    let old = folder.file("old.rgp", std::fs::read(DEMO).unwrap());
    let yesterday = std::time::SystemTime::now() - std::time::Duration::from_secs(86_400);
    std::fs::File::options().write(true).open(old).unwrap().set_modified(yesterday).unwrap();
    folder.file("new.rgp", "");
    let waves = run(["waves", DEMO, "--csv"]).csv().len();
    let mut terminal =
        Terminal::start(command(BINARY, &[folder.root()], Path::new(folder.root())), 80, 24);
    assert!(
        terminal
            .wait_for_row(&["old.rgp", "KiB", "Lighting"])
            .replace(',', "")
            .contains(&waves.to_string())
    );
    terminal.wait_for_row(&["▶", "new.rgp"]);
    terminal.press("j").press(ENTER).wait_for("[1 Timing]");
    terminal.press(ESC).wait_for_row(&["▶", "old.rgp"]);
    terminal.quit();
}
