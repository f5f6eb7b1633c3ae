//! Prompts, exports and help, whichever view is open.

use std::sync::mpsc;

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::*;
use crate::session::Session;
use crate::tui::harness::Harness;
use crate::tui::jobs::Jobs;

fn demo() -> Harness {
    Harness::new(Session::demo(), 80, 24)
}

#[test]
fn the_help_fits_small_and_large_screens() {
    insta::assert_snapshot!("help_80x24", demo().press("?").screen());
    insta::assert_snapshot!("help_160x45", demo().resize(160, 45).press("?").screen());
    let mut viewer = demo();
    let first = viewer.screen();
    viewer.press("?G").row_with(":waves p95..");
    assert_eq!(viewer.press("q").screen(), first);
    assert_eq!(viewer.effects, []);
}

#[test]
fn an_export_offers_a_name_and_replaces_a_file_only_when_told_to() {
    let mut viewer = demo();
    viewer.press(":wave 12<Enter>e").row_with("Export timeline to: demo-wave12.csv");
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    let (typed, written) = (path.to_str().unwrap(), || std::fs::read_to_string(&path).unwrap());
    std::fs::write(&path, "mine").unwrap();
    viewer.press(typed).press("<Enter>").row_with("Replace it?");
    viewer.press("<Enter>").row_with("Nothing was written");
    assert_eq!(written(), "mine");
    viewer.press("e").press(typed).press("<Enter>y").row_with("Wrote 1 wave");
    assert!(written().lines().skip(1).all(|row| row.starts_with("12,")));

    viewer.press(&format!(":w {typed}/nowhere.csv<Enter>")).row_with("cannot write");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn a_table_is_exported_as_its_name_says_and_copied_as_text() {
    let (mut viewer, folder) = (demo(), tempfile::tempdir().unwrap());
    let path = folder.path().join("shaders.json");
    viewer.press("hh&bloom<Enter>E").press(path.to_str().unwrap()).press("<Enter>");
    let json: serde_json::Value = std::fs::read_to_string(path).unwrap().parse().unwrap();
    assert_eq!(json["rows"].as_array().unwrap().len(), 1);
    assert_eq!(json["rows"][0]["name"], "Bloom");
    viewer.press("y").row_with("Copied 1 row");
    assert!(viewer.clipboard().unwrap().lines().nth(1).unwrap().contains("Bloom"));
}

#[test]
fn u_turns_cycles_into_time() {
    let mut viewer = demo();
    let cycles = viewer.screen();
    assert!(viewer.press("u").row_with("▶ 77").contains("ns"));
    assert_eq!(viewer.press("uH").screen(), cycles);
}

#[test]
fn a_wrong_command_says_what_would_be_right_and_changes_nothing() {
    let mut viewer = demo();
    let selection = viewer.cx().selection.clone();
    let wrong = [
        ("wave 99999", "they run from 0"),
        ("waves soon", "give a wave's number"),
        ("event x", "give its number"),
        ("shader nope", "no shader matches"),
        ("frob", "is no command"),
    ];
    for (command, advice) in wrong {
        viewer.press(&format!(":{command}<Enter>")).row_with(advice);
        assert_eq!(viewer.cx().selection, selection);
    }
}

#[test]
fn keys_typed_ahead_do_what_they_would_have_done_later() {
    for keys in ["S>>]jjd\t\tHmm\t", "hhjjsIjljjj}f", "Z)jVjjtr\t>>\t\t<"] {
        let (wake, woken) = mpsc::channel();
        let mut cx = Harness::context(Session::demo());
        cx.jobs = Jobs::in_background(move || _ = wake.send(()));
        let mut shell = Shell::tabbed(cx, false);
        let code = |key| if key == '\t' { KeyCode::Tab } else { KeyCode::Char(key) };
        let mut typed: VecDeque<_> =
            keys.chars().map(|key| Input::Key(Key::Plain(code(key)))).collect();
        while shell.advance(&mut typed).is_empty() && shell.is_busy() {
            woken.recv().unwrap();
        }
        assert!(typed.is_empty());
        assert_eq!(
            shell.cx.selection,
            demo().press(&keys.replace('\t', "<Tab>")).cx().selection,
            "{keys}"
        );
    }
}

#[test]
fn no_key_is_silent() {
    let keys = "H <Tab> d i m t r o u S < > { } [ ] ( ) f V * s I z Z + c <Enter>";
    let scenario = Scenario::new("gfx1100")
        .shader("a", HwStage::Ps, "v_nop; v_mov_b32_e32 v0, v1; s_endpgm")
        .script("push Pass; draw ps=a; run ps valu +90 valu; run ps valu +50 valu; drain; draw ps=a; run ps valu +70 valu; pop");
    let session = std::sync::Arc::new(Session::from_bytes(scenario.bytes()));
    let mut silent = Vec::new();
    for tab in ["1", "2", "3", "4", "5", "6", "7"] {
        for key in keys.split(' ') {
            let mut viewer = Harness::new(session.clone(), 80, 24);
            let before = viewer.press(tab).press("j").buffer().clone();
            silent.extend((*viewer.press(key).buffer() == before).then_some((tab, key)));
        }
    }
    assert_eq!(silent, []);
}

#[test]
fn a_key_of_another_view_changes_nothing() {
    let mut viewer = demo();
    let before = viewer.press("4").cx().selection.clone();
    viewer.press("Smt").row_with("Nothing for t to do here");
    assert_eq!(viewer.cx().selection, before);
}
