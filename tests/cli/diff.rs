//! `diff`'s reports and exit statuses.

use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::assembler::assemble;
use rgp_decoder::testing::elf::{Elf, Shader};
use rgp_decoder::{HwStage, Target};
use serde_json::Value;

use crate::common::{BINARY, DEMO, Folder, Row, Run, corpus, run, run_with_input};

/// An ELF of kernels, each a name, its VGPRs and its code.
fn elf(kernels: &[(&str, u32, &str)]) -> Vec<u8> {
    let target = Target::from_name("gfx1100").unwrap();
    let kernel = |&(name, vgprs, source): &(&str, u32, &str)| {
        Shader::kernel(name, &assemble(target, source)).vgprs(vgprs)
    };
    kernels.iter().map(kernel).fold(Elf::hsa(target), Elf::with).build()
}

/// A modelled frame. Twelve waves of "Fog" wait `wait` cycles, one more each than the last, and
/// three waves of "Sky" take `wait` cycles on their one line.
fn frame(wait: u32, fog: &str, fog_tokens: &str) -> Vec<u8> {
    let fog_waves =
        (0..12).map(|wave| format!("run ps vmem +2 imm +{} {fog_tokens};", wait + wave));
    let (fog_waves, sky_waves) =
        (String::from_iter(fog_waves), format!("start ps; salu; +{wait} end;").repeat(3));
    Scenario::new("gfx1100")
        .shader("fog", HwStage::Ps, &format!("global_load_b32 v0, v1, s[0:1]; s_nop 0; {fog}; s_endpgm"))
        .shader("sky", HwStage::Ps, "s_mov_b32 s0, 0; s_endpgm")
        .script(&format!("push Fog; draw ps=fog; {fog_waves} drain; pop; push Sky; draw ps=sky; {sky_waves} drain; pop"))
        .bytes()
}

fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

#[test]
fn a_capture_against_itself_is_all_zeros_and_passes() {
    let report = run(["diff", DEMO, DEMO, "--json", "--fail-above", "5%"]).json();
    assert_eq!((&report["schema_version"], &report["failed"]), (&1.into(), &false.into()));
    let rows = report["rows"].as_array().unwrap();
    for row in rows {
        assert_eq!(row["shader_before"], row["shader_after"]);
        assert_eq!(
            (&row["paired_by"], &row["doubt"], &row["command"]),
            (&"hash".into(), &Value::Null, &Value::Null)
        );
        let waves = row["waves_after"].as_u64().unwrap();
        assert_eq!(row["change"].as_f64(), (waves > 0).then_some(0.0), "unknown is not 0");
        assert_eq!(row["outcome"], if waves < 10 { "few-waves" } else { "steady" });
    }
    assert!(
        ["steady", "few-waves"]
            .iter()
            .all(|&outcome| rows.iter().any(|row| row["outcome"] == outcome))
    );
    for by in ["block", "line"] {
        let rows = run(["diff", DEMO, DEMO, "--csv", "--by", by]).csv();
        assert!(
            rows.iter()
                .all(|row| row["pc_before"] == row["pc_after"]
                    && ["0", ""].contains(&&*row["change"]))
        );
        assert!(rows.iter().any(|row| row["change"] == "0" && number(row, "cycles_after") > 0.0));
    }
}

#[test]
fn one_inserted_instruction_is_one_added_line() {
    let folder = Folder::default();
    let code = |more: &str| {
        format!("s_cbranch_scc1 end; v_mov_b32 v0, 1; {more} v_add_f32 v1, v0, v0; end: s_endpgm")
    };
    let before = folder.file("a.elf", elf(&[("k", 96, &code(""))]));
    let after =
        folder.file("b.elf", elf(&[("pad", 8, "s_nop 0"), ("k", 200, &code("v_mov_b32 v9, 2;"))]));
    let lines = run(["diff", &before, &after, "--csv", "--by", "line", "--shader", "k"]).csv();
    assert_eq!(
        lines.iter().map(|row| &*row["edit"]).collect::<Vec<_>>(),
        ["same", "same", "added", "same", "same"]
    );
    assert_eq!(
        (&*lines[2]["instruction_after"], &*lines[2]["change"]),
        ("v_mov_b32_e32 v9, 2", "")
    );
    assert_ne!(lines[0]["pc_before"], lines[0]["pc_after"]);

    let shaders = run(["diff", &before, &after, "--csv"]).csv();
    let find = |label: &str| shaders.iter().find(|row| row["label"] == label).unwrap();
    assert_eq!(
        (&*find("pad")["outcome"], &*find("k")["lines_added"], &*find("k")["vgprs_after"]),
        ("added", "1", "200")
    );
    assert!(number(find("k"), "occupancy_after") < number(find("k"), "occupancy_before"));
    let text = run(["diff", &before, &after]);
    assert!(
        text.text().contains("Lines: 4 same, 1 added.") && text.stdout.contains("96 -> 200"),
        "{}",
        text.stdout
    );
}

#[test]
fn changes_per_line_block_and_wave_match_a_worked_case() {
    let folder = Folder::default();
    let before =
        folder.file("a.rgp", frame(100, "v_mov_b32 v2, v0; s_mov_b32 s2, 0", "valu +3 salu"));
    let after =
        folder.file("b.rgp", frame(150, "v_mov_b32 v7, v0; v_rcp_f32 v7, v7", "valu +3 valu"));
    let report = |flags: &str| {
        run(["diff", &before, &after, "--shader", "Fog", "--csv"]
            .into_iter()
            .chain(flags.split(' ')))
        .csv()
    };
    let lines = report("--by line");
    let lines: Vec<_> =
        lines.iter().map(|row| format!("{} {}", row["edit"], row["change"])).collect();
    assert_eq!(lines[..5], ["same 0", "same 50", "renamed 0", "removed -1", "added 1"]);
    let block = &report("--by block --statistic min")[0];
    assert_eq!(
        [&block["hits_after"], &block["cycles_before"], &block["cycles_after"]],
        ["12", "109", "159"]
    );
    let shader = &report("--by shader")[0];
    // The variance of twelve consecutive numbers is 13.
    let figures =
        ["change", "deviation_before", "standard_error", "paired_by"].map(|name| &shader[name]);
    assert_eq!(figures, ["50", "3.606", "1.472", "label"]);
}

/// A nightly job, with no terminal and nothing in its environment.
#[test]
fn a_maintainer_catches_a_regression_overnight() {
    let folder = Folder::default();
    folder.file("base.rgp", frame(100, "v_mov_b32 v2, v0", "valu"));
    folder.file("it's new.rgp", frame(150, "v_mov_b32 v2, v0", "valu"));
    let job = |args: &[&str]| {
        let once = |threads| {
            let mut command = std::process::Command::new(BINARY);
            Run::of(
                command
                    .args(args)
                    .current_dir(folder.root())
                    .env_clear()
                    .env("RAYON_NUM_THREADS", threads),
                &[],
            )
        };
        let (first, second) = (once("1"), once("3"));
        assert_eq!(first.stdout, second.stdout);
        assert!(!first.stdout.contains('\x1b'));
        first
    };
    let top = job(&["top", "it's new.rgp", "--stage", "ps", "-n", "20", "--csv"]).csv();
    assert_eq!(top[0]["instruction"], "s_nop 0");
    assert!(
        job(&["annotate", "it's new.rgp", "--shader", &top[0]["shader"][..4]])
            .text()
            .contains("s_nop 0")
    );

    let diff = job(&["diff", "base.rgp", "it's new.rgp", "--json", "--fail-above", "5%"]);
    let report: Value = diff.says(3, "\"Fog\" +").stdout.parse().unwrap();
    assert_eq!((&report["schema_version"], &report["failed"]), (&1.into(), &true.into()));
    let (fog, sky) = (&report["rows"][0], &report["rows"][1]);
    assert_eq!(
        (&fog["outcome"], &fog["worst_pc"]),
        (&"slower".into(), &top[0]["pc"].as_str().into())
    );
    assert_eq!((&sky["outcome"], &sky["change"]), (&"few-waves".into(), &50.0.into()));
    let command = shlex::split(fog["command"].as_str().unwrap()).unwrap();
    assert_eq!(
        command,
        ["rgp-tui", "it's new.rgp", "--shader", &top[0]["shader"], "--pc", &top[0]["pc"]]
    );
    job(&command[1..].iter().map(String::as_str).collect::<Vec<_>>()).text();

    job(&["diff", "base.rgp", "it's new.rgp", "--shader", "Sky", "--fail-above", "5%"])
        .says(0, "enough waves");
    job(&["diff", "it's new.rgp", "base.rgp", "--fail-above", "5%"]).text();
    folder.file("bad.rgp", "B00P");
    job(&["diff", "base.rgp", "bad.rgp", "--json", "--fail-above", "5%"]).says(1, "bad.rgp");
}

#[test]
fn a_called_function_has_its_own_cycles_and_its_caller_is_judged() {
    let folder = Folder::default();
    let [before, after] = [10, 60].map(|cycles| {
        let waves = format!("run cs jump=hit valu +{cycles} jump=main+4 salu;").repeat(10);
        let scenario = Scenario::new("gfx1100")
            .shader("main", HwStage::Cs, "s_swappc_b64 s[30:31], s[0:1]; s_mov_b32 s0, 0; s_endpgm")
            .function("hit", "v_nop; s_setpc_b64 s[30:31]");
        folder.file(
            &format!("{cycles}.rgp"),
            scenario.script(&format!("dispatch main; {waves}")).bytes(),
        )
    });
    let rows = run(["diff", &before, &after, "--csv"]).csv();
    let found: Vec<_> =
        rows.iter().map(|row| [&*row["outcome"], &row["change"], &row["worst_pc"]]).collect();
    assert_eq!(found, [["slower", "50", "0x800000200000"], ["called", "50", "0x800000200000"]]);
}

#[test]
fn a_doubtful_pair_is_flagged_and_its_label_stays_text() {
    let (folder, name) = (Folder::default(), "=cmd\x1b[2J");
    let before = folder.file("a.elf", elf(&[(name, 8, "s_nop 0; s_nop 1; s_endpgm")]));
    let after =
        folder.file("b.elf", elf(&[(name, 8, "v_mov_b32 v0, 0; v_mov_b32 v1, 0; s_endpgm")]));
    let text = run(["diff", &before, &after]);
    assert!(
        text.text().contains("changed?")
            && text.stdout.contains("Doubtful pair")
            && !text.stdout.contains('\x1b')
    );
    let row = &run(["diff", &before, &after, "--csv"]).csv()[0];
    assert_eq!((&*row["doubt"], &*row["label"]), ("unlike", "'=cmd\u{fffd}[2J"));
}

#[test]
fn the_exit_status_tells_a_bad_file_from_a_wrong_call() {
    let folder = Folder::default();
    run(["diff", DEMO, &folder.path("missing.rgp"), "--fail-above", "5%"]).says(1, "missing.rgp");
    let untimed = folder.file("k.elf", elf(&[("k", 8, "s_endpgm")]));
    run(["diff", DEMO, &untimed, "--fail-above", "5%"]).says(1, "needs timing");
    run(["diff", DEMO, DEMO, "--fail-above", "0.05"]).says(2, "such as 5%");
    run(["diff", DEMO, DEMO, "--shader", "nothing"]).says(2, "no shader matches");
    run(["diff", "-", "-"]).says(2, "standard input");
}

#[test]
fn a_report_goes_to_a_file_but_never_over_either_capture() {
    let (folder, demo) = (Folder::default(), std::fs::read(DEMO).unwrap());
    let [before, after] = ["a.rgp", "b.rgp"].map(|name| folder.file(name, &demo));
    for capture in [&before, &after] {
        assert_ne!(run(["diff", &before, &after, "-o", capture, "--force"]).code, 0);
        assert_eq!(std::fs::read(capture).unwrap(), demo);
    }
    assert_eq!(run(["diff", &before, &after, "--csv", "-o", &folder.path("out.csv")]).text(), "");
    let piped = run_with_input(["diff", &before, "-", "--csv"], &demo);
    assert_eq!(std::fs::read_to_string(folder.path("out.csv")).unwrap(), piped.text());
}

#[test]
#[ignore = "needs the corpus"]
fn the_costlier_lighting_shader_fails_and_is_named() {
    let cheaper = corpus("modelled/scene-gfx1100-after.rgp");
    let failed = run(["diff", &cheaper, DEMO, "--fail-above", "5%"]);
    failed.says(3, "\"Lighting\" +");
    assert!(failed.stdout.contains("\"Lighting\": slower") && failed.stdout.contains(" --pc 0x"));
    assert!(
        run(["diff", DEMO, &cheaper, "--fail-above", "5%"]).text().contains("\"Lighting\": faster")
    );
    run(["diff", &cheaper, DEMO, "--fail-above", "500%"]).text();

    let helped = run(["diff", DEMO, &cheaper]);
    let row = |name: &str| helped.text().lines().find(|line| line.contains(name)).unwrap();
    assert!(row("frame").contains(" -2.4 ") && row("Lighting").contains(" -15.6 "));

    let stale = corpus("../cases/damage/stale-lighting.rgp");
    let gate = ["diff", &cheaper, &stale, "--fail-above", "5%"];
    run(gate).says(3, "\"Lighting\" +");
    run([&gate[..], &["--strict"]].concat()).says(0, "15.9% because waves fit no code");
    run([&gate[..], &["--strict", "--require-judged", "85%"]].concat()).says(3, "only 75.6%");

    let total = |by| {
        let rows = run([
            "diff", &cheaper, DEMO, "--shader", "Lighting", "--stage", "ps", "--csv", "--by", by,
        ]);
        rows.csv().iter().map(|row| number(row, "change")).sum::<f64>()
    };
    assert!(!run(["diff", &cheaper, DEMO, "--by", "line"]).text().contains(" -0.0 "));
    assert!((total("line") - total("block")).abs() < 0.5);
    assert!((total("line") / total("shader") - 1.0).abs() < 0.02);
}
