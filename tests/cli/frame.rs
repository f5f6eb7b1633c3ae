//! Frame time, verdicts, findings and passes in the reports.

use serde_json::Value;

use crate::common::{DEMO, corpus, run};

fn rows(args: &[&str]) -> Vec<Value> {
    json(&[args, &["--json"]].concat())["rows"].as_array().unwrap().clone()
}

fn json(args: &[&str]) -> Value {
    run(args).json()
}

fn sum(rows: &[Value], column: &str) -> f64 {
    rows.iter().filter_map(|row| row[column].as_f64()).sum()
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    assert!((found - expected).abs() < 0.1, "{found} is not {expected}");
}

#[test]
fn the_reports_add_up_and_agree() {
    let summary = json(&["summary", DEMO, "--json"]);
    let (idle, passes) = (summary["idle_percent"].as_f64().unwrap(), &summary["by_pass"]);
    let shaders = rows(&["shaders", DEMO]);
    for parts in [&shaders, passes.as_array().unwrap(), &rows(&["events", DEMO])] {
        assert_close(sum(parts, "frame_percent") + idle, 100.0);
    }
    assert_close(sum(summary["idle"].as_array().unwrap(), "frame_percent"), idle);
    let particles = shaders.iter().find(|row| row["label"] == "Particles").unwrap();
    assert_close(particles["frame_percent"].as_f64().unwrap(), 21.0);

    let placed = sum(&shaders, "frame_percent") - sum(&shaders, "frame_unplaced_percent");
    let cycles = summary["frame_cycles"].as_f64().unwrap();
    for lines in [rows(&["annotate", DEMO]), rows(&["top", DEMO, "--metric", "frame", "-n", "0"])] {
        assert_close(100.0 * sum(&lines, "frame_cycles") / cycles, placed);
    }
    let event = rows(&["annotate", DEMO, "--event", "27"]);
    let own = &rows(&["shaders", DEMO, "--shader", "80e247ef"])[0];
    assert_close(sum(&event, "frame_percent"), own["frame_percent"].as_f64().unwrap());
}

#[test]
fn every_report_keeps_to_a_pass_at_any_depth() {
    let in_pass = |command: &str| rows(&[command, DEMO, "--pass", "Brick"]);
    let events = in_pass("events");
    assert_eq!(
        events.iter().map(|row| row["event"].as_u64().unwrap()).collect::<Vec<_>>(),
        [7, 9, 11]
    );
    let (shaders, waves) = (in_pass("shaders"), in_pass("waves"));
    assert_close(sum(&shaders, "frame_percent"), sum(&events, "frame_percent"));
    assert_close(sum(&shaders, "cost_percent"), 100.0);
    assert_eq!([sum(&shaders, "waves"), sum(&events, "waves")], [waves.len() as f64; 2]);
    assert!(waves.iter().all(|wave| wave["label"] == "Brick"));
    for command in ["top", "annotate", "findings"] {
        let is_its = |row: &Value| shaders.iter().any(|shader| shader["shader"] == row["shader"]);
        let rows = in_pass(command);
        assert!(rows.iter().any(is_its), "{command}");
        assert!(rows.iter().all(|row| is_its(row) || row["kind"] == "idle-gpu"), "{command}");
    }
    let summary = json(&["summary", DEMO, "--pass", "brick", "--json"]);
    assert_eq!((&summary["pass"], &summary["waves"]), (&"Brick".into(), &waves.len().into()));
    assert_eq!(
        json(&["unresolved", DEMO, "--pass", "Brick", "--json"])["records"],
        summary["records"]
    );
    let listed = run(["disasm", DEMO, "--pass", "Lighting"]).text().to_owned();
    assert!(listed.contains("80e247ef") && !listed.contains("41623126"));
}

#[test]
fn a_wrong_pass_lists_the_passes() {
    for args in [&["top", DEMO, "--pass", "Shadows"][..], &[DEMO, "--pass", "Shadows"]] {
        run(args).says(2, "the passes are:\n  Particles\n  Depth pre-pass");
    }
    run(["top", DEMO, "--pass", "Post", "--event", "3"]).says(2, "not in the pass");
}

#[test]
fn findings_rank_by_frame_time_and_follow_the_selection() {
    let all = rows(&["findings", DEMO]);
    assert!(all.is_sorted_by(|a, b| a["frame_percent"].as_f64() >= b["frame_percent"].as_f64()));
    assert_eq!(json(&["summary", DEMO, "--json"])["findings"].as_array(), Some(&all));
    let first = &rows(&["findings", DEMO, "--shader", "Bloom", "-n", "1"])[..];
    assert_eq!(first, &all[..1]);
    let listing = rows(&["annotate", DEMO, "--shader", "Bloom"]);
    let wait = listing.iter().find(|line| line["pc"] == first[0]["pc"]).unwrap();
    assert_eq!((&wait["category"], &first[0]["kind"]), (&"wait".into(), &"exposed-wait".into()));
}

#[test]
#[ignore = "needs the corpus"]
fn the_frame_leads_with_its_costliest_pass_and_lighting_with_arithmetic() {
    let frame = corpus("modelled/frame-gfx1100.rgp");
    let summary = json(&["summary", &frame, "--json"]);
    assert_eq!(summary["by_pass"][0]["pass"], "G-buffer");
    assert!(summary["findings"].as_array().unwrap().len() >= 3);
    assert_eq!(rows(&["shaders", &frame, "--pass", "Lighting"])[0]["bound"], "valu");
    let lines = rows(&["top", &frame, "--shader", "80e247ef", "--metric", "frame"]);
    assert_eq!(lines[0]["category"], "valu");
}
