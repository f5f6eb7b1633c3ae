//! What `diff` says of whole frames: elapsed time, and what its gates see and do not see.

use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::Shader;
use rgp_decoder::{HwStage, WaveSize};

use crate::common::{Folder, Row, Run, run};

/// Compares two modelled captures.
fn diff(captures: &[Vec<u8>; 2], flags: &str) -> Run {
    let folder = Folder::default();
    let [before, after] = [0, 1].map(|side| folder.file(&format!("{side}.rgp"), &captures[side]));
    run(["diff", &before, &after].into_iter().chain(flags.split_whitespace()))
}

/// A frame whose script may draw with the shaders `a` to `d`.
fn frame(script: &str) -> Vec<u8> {
    let add = |scenario: Scenario, (number, name)| {
        scenario.shader(name, HwStage::Ps, &format!("s_mov_b32 s0, {number}; s_endpgm"))
    };
    (0..).zip(["a", "b", "c", "d"]).fold(Scenario::new("gfx1100"), add).script(script).bytes()
}

/// Ten waves, one after another. The draw takes `10 * wait + 19` cycles.
fn draw(shader: &str, wait: u32) -> String {
    format!("draw ps={shader}; {} drain;", format!("start ps; salu; +{wait} end;").repeat(10))
}

fn pass(label: &str, shader: &str, wait: u32) -> String {
    format!("push {label}; {} pop;", draw(shader, wait))
}

/// Only "Fog" depends on `wait`.
fn sky_fog_text(wait: u32) -> Vec<u8> {
    frame(&[pass("Sky", "a", 400), pass("Fog", "b", wait), pass("Text", "c", 400)].concat())
}

fn columns(rows: Vec<Row>, names: &str) -> Vec<String> {
    let cells = |row: &Row| names.split(' ').map(|name| &*row[name]).collect::<Vec<_>>().join(",");
    rows.iter().map(cells).collect()
}

#[test]
fn the_text_leads_with_elapsed_time_and_folds_what_did_not_change() {
    let captures = [200, 100].map(sky_fog_text);
    let report = diff(&captures, "");
    let lines =
        report.text().lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    let text = lines.collect::<Vec<_>>().join("\n");
    let place = |part: &str| text.find(part).unwrap_or_else(|| panic!("no {part:?} in\n{text}"));
    let parts = [
        " -1000 -9.9 frame",
        "2019 1019 -1000 -49.5 Fog\n2 unchanged passes",
        "2010 -> 1010 -49.8 201 -> 101 -49.8 10 ",
        "unchanged 2 shaders 8020 0.0",
        "Instructions: 2. Code bytes: 8.",
        "All of the shaders' frame time was judged.",
    ];
    assert!(parts.map(place).is_sorted() && !text.contains("Sky"), "{text}");
    assert!(diff(&captures, "--by pass").text().contains("Sky"));
    assert_eq!(diff(&captures, "--csv").csv().len(), 3, "CSV folds nothing");
}

#[test]
fn a_faster_shader_has_no_worst_line_and_a_tiny_change_no_sign() {
    let capture = |[first, second]: [u32; 2], last: u32| {
        let wave = |end| format!("start ps; salu; +{first} valu; +{second} valu; +{end} end;");
        let scenario = Scenario::new("gfx1100").shader(
            "a",
            HwStage::Ps,
            "s_mov_b32 s0, 0; v_nop; v_nop; s_endpgm",
        );
        scenario.script(&format!("draw ps=a; {} {}", wave(9).repeat(29), wave(last))).bytes()
    };
    let faster = [capture([10, 100], 9), capture([20, 10], 9)];
    let report = diff(&faster, "");
    assert!(report.text().contains(": faster") && !report.stdout.contains("Worst line"));
    assert_ne!(diff(&faster, "--csv").csv()[0]["worst_pc"], "", "CSV keeps its meaning");

    let nearly_same = diff(&[capture([10, 100], 9), capture([10, 100], 8)], "--by line");
    assert!(nearly_same.text().contains(" 0.0 cycles per wave (0.0%,"), "{}", nearly_same.stdout);
}

#[test]
fn passes_pair_by_label_and_an_inserted_draw_shifts_no_event() {
    let before = [pass("Sky", "a", 100), pass("Old", "d", 30), pass("Fog", "b", 100)].concat();
    let fog = format!("push Fog; {} {} pop;", draw("c", 10), draw("b", 150));
    let after = [pass("New", "d", 20), pass("Sky", "a", 100), fog].concat();
    // The label around each frame has its number.
    let captures =
        [(1, before), (2, after)].map(|(n, it)| frame(&format!("push Frame {n}; {it} pop")));
    let events = diff(&captures, "--by event --csv").csv();
    assert_eq!(
        columns(events, "event_before event_after pass change change_percent"),
        [",0,New,219,", "0,1,Sky,0,0", "1,,Old,-319,", ",2,Fog,119,", "2,3,Fog,500,49.068"]
    );
    let passes = diff(&captures, "--by pass --csv").csv();
    assert_eq!(
        columns(passes, "label events_before events_after"),
        ["New,,1", "Sky,1,1", "Fog,1,2", "Old,1,"]
    );
    assert!(diff(&captures, "--by event").text().contains("#3 Draw (was #2), Fog"));
}

#[test]
fn a_label_that_comes_back_does_not_own_the_time_between() {
    let captures = [100, 900].map(|wait| {
        frame(&[pass("Shadow", "a", 50), pass("Main", "b", wait), pass("Shadow", "a", 50)].concat())
    });
    let passes = diff(&captures, "--by pass --csv").csv();
    assert_eq!(columns(passes, "label elapsed_after change"), ["Shadow,1038,0", "Main,9019,8000"]);
}

#[test]
fn without_labels_passes_pair_by_their_events_unless_one_was_split() {
    let (a, b, c) = (draw("a", 100), draw("b", 100), draw("c", 100));
    let barrier = "marker 3 0; marker 4 0;";
    let before = frame(&format!("{a} {barrier} {b} {c}"));
    let shifted = frame(&format!("{} {a} {barrier} {b} {c}", draw("d", 5)));
    let rows = diff(&[before.clone(), shifted], "--by pass --csv").csv();
    assert_eq!(columns(rows, "label first_event_before"), ["events 0-1,0", "events 2-3,1"]);

    let split = frame(&format!("{a} {barrier} {b} {barrier} {c}"));
    let rows = diff(&[before, split], "--by pass --csv").csv();
    assert_eq!(
        columns(rows, "label change_percent"),
        ["event 0,0", "event 1,", "event 2,", "events 1-2,"]
    );
}

#[test]
fn a_pass_or_a_shader_narrows_both_captures() {
    let captures = [100, 200].map(|wait| {
        frame(&[pass("Near", "a", 100), pass("Far", "a", wait), pass("Text", "b", 9)].concat())
    });
    let shaders = |flags: &str| {
        columns(diff(&captures, &format!("--csv {flags}")).csv(), "waves_after change")
    };
    assert_eq!([shaders("--pass Near"), shaders("--pass far")], [["10,0"], ["10,100"]]);
    let passes =
        |flags: &str| columns(diff(&captures, &format!("--csv --by pass {flags}")).csv(), "label");
    assert_eq!([passes("--pass Far"), passes("--shader Text")], [["Far"], ["Text"]]);
    assert!(diff(&captures, "--pass Far").text().contains(" --pass Far --shader "));
    diff(&[sky_fog_text(9), frame(&draw("a", 9))], "--pass Fog").says(2, "1.rgp");
}

#[test]
fn the_frame_time_of_lines_and_of_blocks_adds_up_to_the_shader_s() {
    let captures = [200, 100].map(sky_fog_text);
    for by in ["line", "block"] {
        let rows = diff(&captures, &format!("--csv --shader Fog --metric frame --by {by}")).csv();
        let sum =
            |name: &str| rows.iter().map(|row| row[name].parse::<f64>().unwrap()).sum::<f64>();
        assert!(
            (sum("cycles_after") - 1010.0).abs() < 0.01 && (sum("change") + 1000.0).abs() < 0.01
        );
    }
    diff(&captures, "--metric frame --statistic median").says(2, "only sums");
}

#[test]
fn the_elapsed_time_of_the_frame_or_of_a_pass_has_a_gate() {
    let captures = [100, 150].map(sky_fog_text);
    let failed = diff(&captures, "--fail-elapsed-above 5% --json");
    let report: serde_json::Value = failed.says(3, "the frame took longer").stdout.parse().unwrap();
    let cycles = |name: &str| report[name].as_u64().unwrap();
    assert!(report["failed"] == true && cycles("elapsed_after") - cycles("elapsed_before") == 500);
    diff(&captures, "--fail-elapsed-above 6%").text();
    diff(&captures, "--fail-elapsed-above 6% --pass Fog")
        .says(3, "\"Fog\" took longer by more than 6%: +49.1%");
    diff(&captures, "--fail-elapsed-above 0% --pass Sky").text();
    diff(&[150, 100].map(sky_fog_text), "--fail-elapsed-above 0%").text();
    diff(&[sky_fog_text(9), frame("")], "--fail-elapsed-above 5%").says(1, "needs timing");
}

#[test]
fn waves_of_another_size_are_not_judged() {
    let captures = [(WaveSize::Wave32, "wave32", 100), (WaveSize::Wave64, "", 180)].map(
        |(size, flag, wait)| {
            let waves = format!("start cs {flag}; salu; +{wait} end;").repeat(10);
            let scenario =
                Scenario::new("gfx1100").custom("a", "s_mov_b32 s0, 0; s_endpgm", |code| {
                    Shader::cs(code).wave_size(size)
                });
            scenario.script(&format!("dispatch a; {waves} drain")).bytes()
        },
    );
    let report = diff(&captures, "--fail-above 5% --csv");
    assert_eq!(
        report.says(0, "100.0% because the wave size changed").csv()[0]["outcome"],
        "wave-size"
    );
    let text = diff(&captures, "");
    assert!(
        text.text().contains("Wave size: 32 -> 64") && !text.stdout.contains("cycles per wave")
    );
}

#[test]
fn a_slower_shader_whose_waves_cannot_be_repaired_does_not_pass_in_silence() {
    // These tokens have nothing to do with the code.
    let wrong = "start ps; vmem*9 lds*9 smem*9; +773 end;".repeat(10);
    let after = format!("{} push Fog; draw ps=b; {wrong} drain; pop", pass("Sky", "a", 199));
    let captures = [frame(&(pass("Sky", "a", 199) + &pass("Fog", "b", 100))), frame(&after)];
    let why = "80.0% because waves fit no code or are incomplete: PS";
    assert!(diff(&captures, "--fail-above 5%").says(0, why).stdout.contains(why));
    diff(&captures, "--csv").says(0, why);
    let report = diff(&captures, "--json").json();
    assert_eq!(
        (&report["judged_percent"], &report["unjudged"][0]["reason"]),
        (&20.0.into(), &"failed-waves".into())
    );

    diff(&captures, "--require-judged 21%").says(3, "only 20% of the frame time was judged");
    diff(&captures, "--require-judged 19").text();
    diff(&captures, "--require-judged 100% --pass Sky").text();
    diff(&captures, "--require-judged 1% --shader Fog").says(3, "only 0%");
    diff(&[captures[1].clone(), captures[0].clone()], "--require-judged 90%")
        .says(3, "waves fit no code");
    for wrong in ["0.9", "101%", "most"] {
        diff(&captures, &format!("--require-judged {wrong}")).says(2, "such as 80%");
    }
}

#[test]
fn new_and_unknown_shaders_and_the_failed_waves_of_a_judged_one_are_not_judged() {
    let some_failed = format!(
        "draw ps=a; {} start ps; vmem*9 lds*9 smem*9; +373 end; drain;",
        "start ps; salu; +9 end;".repeat(10)
    );
    let added = "dispatch k; start cs; valu; +299 end; drain; draw ps=0x9000; start ps; lds; +199 end; drain";
    let scenario =
        || Scenario::new("gfx1100").shader("a", HwStage::Ps, "s_mov_b32 s0, 0; s_endpgm");
    let after =
        scenario().shader("k", HwStage::Cs, "v_nop; s_endpgm").script(&(some_failed + added));
    let report = diff(&[scenario().script(&draw("a", 9)).bytes(), after.bytes()], "--json").json();
    let parts = report["unjudged"].as_array().unwrap().iter();
    let parts: Vec<_> =
        parts.map(|part| format!("{} {}", part["reason"], part["percent"])).collect();
    assert_eq!(parts, ["\"failed-waves\" 40.0", "\"added\" 30.0", "\"unknown-shader\" 20.0"]);
}

#[test]
fn two_runs_of_three_hundred_equal_shaders_pass_and_one_slower_shader_fails() {
    let mut random = fastrand::Rng::with_seed(17);
    let mut capture = |slowdown: u32| {
        let (mut scenario, mut script) = (Scenario::new("gfx1100"), String::new());
        for shader in 0..300 {
            let name = format!("s{shader}");
            scenario =
                scenario.shader(&name, HwStage::Ps, &format!("s_mov_b32 s0, {shader}; s_endpgm"));
            let least = 500 + if shader == 7 { slowdown } else { 0 };
            let waves =
                (0..10).map(|_| format!("start ps; salu; +{} end;", least + random.u32(..500)));
            script +=
                &format!("push {name}; draw ps={name}; {} drain; pop;", String::from_iter(waves));
        }
        scenario.script(&script).bytes()
    };
    let base = capture(0);
    let mut rerun = || diff(&[base.clone(), capture(0)], "--fail-above 5% --csv").csv();
    let equal = [rerun(), rerun(), rerun()].concat();
    let errors = |row: &Row| {
        row["change"].parse::<f64>().unwrap() / row["standard_error"].parse::<f64>().unwrap()
    };
    assert!(equal.iter().any(|row| errors(row) > 3.0), "three standard errors alone would fail");
    let failed = diff(&[base, capture(700)], "--fail-above 5%");
    assert_eq!(failed.says(3, "\"s7\" +").stderr.matches(" PS ").count(), 1);
}
