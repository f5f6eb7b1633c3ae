//! A user's patch file changes how records are placed.

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use crate::common::{DEMO, Folder, run};

const PATCH: &str = r#"version = 1

[[rule]]
name = "my-export"
generations = ["gfx11"]
class = "export"
tokens = [20]
evidence = "What my GPU écrit."
"#;

/// Its GPU emits another token for an export than the built-in rule expects.
fn capture(folder: &Folder) -> String {
    let scenario = Scenario::new("gfx1100")
        .shader("a", HwStage::Ps, "v_nop; exp; s_endpgm")
        .script("draw ps=a; run ps valu kind=20");
    folder.file("frame.rgp", scenario.bytes())
}

fn resolved_and_unresolved(args: &[&str]) -> [u64; 2] {
    let summary = run([&["summary", "--json"], args].concat()).json();
    ["resolved", "unresolved"].map(|key| summary[key].as_u64().unwrap())
}

#[test]
fn a_patch_turns_unresolved_records_into_resolved_ones() {
    let folder = Folder::default();
    let capture = capture(&folder);
    assert_eq!(resolved_and_unresolved(&[&capture]), [0, 3]);
    let group = run(["unresolved", &capture, "--csv"]).csv().remove(0);
    assert!(group["arrived"].contains("20") && group["last_good_instruction"].starts_with("v_nop"));

    let utf16 = [0xfeff].into_iter().chain(PATCH.encode_utf16()).flat_map(u16::to_le_bytes);
    let windows = format!("\u{feff}{}", PATCH.replace('\n', "\r\n"));
    for saved in [PATCH.into(), windows.into_bytes(), utf16.collect()] {
        let patch = folder.file("mine.toml", saved);
        assert_eq!(resolved_and_unresolved(&[&capture, "--patch", &patch]), [3, 0]);
    }
}

#[test]
fn a_mistake_in_a_patch_is_reported_once_with_its_line() {
    let folder = Folder::default();
    let patch = folder.file("mine.toml", PATCH.replace("\"export\"", "\"exprot\""));
    let run = run(["summary", DEMO, DEMO, "--patch", &patch]);
    assert_eq!(run.says(1, "line 6").stderr.matches("mine.toml").count(), 1);
}

#[test]
fn without_patches_the_demos_exports_are_unknown_tokens() {
    let exports =
        run(["export", DEMO]).csv().iter().filter(|row| row["category"] == "export").count();
    let bare = run(["summary", DEMO, "--no-patches", "--json"]);
    let summary = bare.says(0, "unknown instruction token of kind 21").json();
    assert!((1..=exports as u64).contains(&summary["unknown_tokens"].as_u64().unwrap()));
    assert!(summary["records"].as_u64().unwrap() < 94_725);
}

#[test]
fn a_patch_that_names_a_kind_of_the_partner_simd_loads_with_a_warning() {
    let folder = Folder::default();
    let capture = capture(&folder);
    for (generation, kind, warns) in
        [("gfx12", 79, true), ("gfx12", 119, true), ("gfx12", 200, true), ("gfx11", 200, false)]
    {
        let patch = PATCH.replace("gfx11", generation).replace("[20]", &format!("[20, {kind}]"));
        let run = run(["summary", &capture, "--patch", &folder.file("mine.toml", patch)]);
        let warning =
            format!("mine.toml, my-export: kind {kind} on {generation} reports the partner");
        assert_eq!((run.code, run.stderr.contains(&warning)), (0, warns), "{}", run.stderr);
    }
}
