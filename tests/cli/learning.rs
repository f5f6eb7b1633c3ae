//! Captures that break our rules: what is learned, what is repaired, and what the user is told.

use rgp_decoder::HwStage::Ps;
use rgp_decoder::testing::Scenario;

use crate::common::{DEMO, Folder, run};

/// In its eight waves `s_clause` has no token. The last also has one token too many.
fn surprising(folder: &Folder) -> String {
    let wave = |more| format!("run ps {} {more};", "salu valu smem ".repeat(8));
    let scenario = Scenario::new("gfx1100")
        .shader("a", Ps, &("s_mov_b32; s_clause; v_nop; s_load_b32; ".repeat(8) + "s_endpgm"))
        .script(&format!("push Secret; draw ps=a; {} {}", wave("").repeat(7), wave("lds")));
    folder.file("frame.rgp", scenario.bytes())
}

#[test]
fn learned_rules_as_a_patch_place_the_same_records_in_waves_without_repairs() {
    let folder = Folder::default();
    let capture = surprising(&folder);
    let learned = run(["unresolved", &capture, "--learned"]);
    let patch =
        &learned.says(0, "learned 1 rule about this GPU's tokens, and repaired 1 wave").stdout;
    assert!(patch.contains("opcode = \"s_clause\"\ntokens = [\"none\"]"), "{patch}");
    assert!(
        !patch.contains("Secret") && !patch.contains("0x") && !patch.contains("frame"),
        "{patch}"
    );

    let patch = folder.file("learned.toml", patch);
    let places = |args: &[&str]| {
        let rows = run([&["export", &capture, "--wave", "all"], args].concat()).csv().into_iter();
        let unrepaired = rows.filter(|row| row["wave"] != "7");
        unrepaired
            .map(|row| ["pc", "time", "duration"].map(|it| row[it].clone()))
            .collect::<Vec<_>>()
    };
    assert!(places(&[]).iter().all(|[pc, ..]| !pc.is_empty()));
    assert_eq!(places(&["--strict", "--patch", &patch]), places(&[]));
    assert_ne!(places(&["--strict"]), places(&[]));
}

#[test]
fn the_reports_say_how_many_repairs_a_wave_needed_and_where() {
    let folder = Folder::default();
    let capture = surprising(&folder);
    let waves = run(["waves", &capture, "--csv"]).csv();
    let cells =
        |wave: usize| ["repairs", "verdict", "status", "cause"].map(|it| waves[wave][it].clone());
    assert_eq!(cells(0), ["0", "complete", "inferred", ""]);
    assert_eq!(cells(7), ["1", "partial", "inferred", "mismatch"]);
    let repair = run(["unresolved", &capture, "--repairs", "--csv"]).csv().remove(0);
    assert_eq!(
        ["wave", "seq", "token", "instruction"].map(|it| &*repair[it]),
        ["7", "24", "surplus", "s_endpgm"]
    );
    let report = run(["unresolved", &capture, "--json"]).json();
    assert_eq!((&report["learned"][0]["waves"], &report["repairs"]), (&8.into(), &1.into()));
    assert_eq!(
        (&report["resolved"], &report["inferred"], &report["unresolved"]),
        (&200.into(), &200.into(), &1.into())
    );
}

#[test]
fn every_report_warns_when_over_one_percent_of_the_records_are_missing() {
    let folder = Folder::default();
    let capture = surprising(&folder);
    for command in [
        "summary",
        "summary --csv",
        "shaders",
        "top",
        "waves",
        "events",
        "unresolved",
        "tokens",
        "diff",
    ] {
        let mut args: Vec<_> = command.split(' ').chain([&*capture, "--strict"]).collect();
        args.extend((command == "diff").then_some(DEMO));
        let warning =
            "frame.rgp: 100% of the records are unresolved or left out, mainly as mismatch";
        run(args).says(0, warning).says(0, "Try without --strict");
    }
    assert!(!run(["summary", &capture]).stderr.contains("warning"));

    let scenario = Scenario::new("gfx1100").shader("a", Ps, "v_nop; v_nop; s_endpgm");
    let cut_off = folder
        .file("cut.rgp", scenario.script("draw ps=a; run ps valu valu; start ps; valu").bytes());
    run(["shaders", &cut_off])
        .says(0, "25% of the records are unresolved or left out, mainly as cut-off waves");
}

#[test]
fn the_demo_needs_no_rule_and_no_repair() {
    let learned = run(["unresolved", DEMO, "--learned"]);
    assert!(learned.stderr.is_empty() && !learned.stdout.contains("[[rule]]"));
    let patch = Folder::default();
    run(["summary", DEMO, "--patch", &patch.file("none.toml", &learned.stdout)]).says(0, "");
}

#[test]
#[ignore = "needs the corpus"]
fn no_capture_of_the_corpus_needs_a_rule_or_a_repair() {
    for folder in ["radv", "tinygrad", "more", "apps", "modelled"] {
        let report = run(["summary", &crate::common::corpus(folder), "--json"]).json();
        for file in report["files"].as_array().unwrap() {
            assert_eq!(
                (&file["learned_rules"], &file["repaired_waves"]),
                (&0.into(), &0.into()),
                "{}",
                file["file"]
            );
        }
    }
}

#[test]
#[ignore = "needs the corpus"]
fn a_stale_shader_is_named_and_a_sub_vector_loop_is_placed() {
    let case = |name| crate::common::corpus(&format!("../cases/{name}.rgp"));
    let waves = run(["waves", &case("damage/stale-brick"), "--stage", "ps", "--csv"]);
    let waves = waves.says(0, "Brick: shader 4fe851bb does not fit 62 of its 62").csv();
    assert_eq!(
        waves.iter().filter(|it| it["label"] == "Brick" && it["status"] == "inferred").count(),
        62
    );
    run(["diff", DEMO, &case("damage/stale-lighting")]).says(0, "Lighting: shader");
    let summary = run(["summary", &case("frames/subvector-loop"), "--json"]).json();
    assert_eq!((&summary["exact"], &summary["unresolved"]), (&6.into(), &0.into()));
}
