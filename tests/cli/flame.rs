//! `flame`: its stacks add up, and text from a capture stays text.

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use crate::common::{DEMO, Folder, run, run_with_input};

/// Each stack's names, and its cycles.
fn stacks(capture: &[u8], flags: &[&str]) -> Vec<(Vec<String>, u64)> {
    let run = run_with_input([&["flame", "-", "--format", "folded"], flags].concat(), capture);
    let parse = |line: &str| {
        let (names, cycles) = line.rsplit_once(' ').unwrap();
        (names.split(';').map(Into::into).collect(), cycles.parse().unwrap())
    };
    run.text().lines().map(parse).collect()
}

/// Of the stacks that have a name with `part` in it.
fn cycles(stacks: &[(Vec<String>, u64)], part: &str) -> u64 {
    let has = |names: &[String]| names.iter().any(|name| name.contains(part));
    stacks.iter().filter(|(names, _)| has(names)).map(|(_, cycles)| cycles).sum()
}

#[test]
fn the_stacks_add_up_to_the_frame_and_agree_with_the_other_reports() {
    let demo = std::fs::read(DEMO).unwrap();
    let all = stacks(&demo, &[]);
    let frame = run(["diff", DEMO, DEMO, "--json"]).json()["elapsed_after"].as_u64().unwrap();
    assert_eq!(cycles(&all, ""), frame);
    let idle = run(["summary", DEMO, "--json"]).json()["idle_percent"].as_f64().unwrap();
    assert!((100.0 * cycles(&all, "[idle]") as f64 / frame as f64 - idle).abs() < 0.01);
    assert!(
        cycles(&all, "[no usable traced wave]") > 0 && cycles(&all, "[records with no line]") > 0
    );
    for row in run(["shaders", DEMO, "--csv"]).csv() {
        let is_own = |names: &[String]| names.get(1).is_some_and(|it| it.ends_with(&row["shader"]));
        let own: u64 =
            all.iter().filter(|(names, _)| is_own(names)).map(|(_, cycles)| cycles).sum();
        assert!((own as f64 - row["frame_cycles"].parse::<f64>().unwrap()).abs() < 2.0, "{row:?}");
    }

    let lighting =
        all.iter().filter(|(names, _)| names[0] == "Lighting").map(|it| it.1).sum::<u64>();
    for flags in [["--pass", "Lighting"], ["--event", "27"]] {
        assert!(cycles(&stacks(&demo, &flags), "").abs_diff(lighting) <= 1, "{flags:?}");
    }
    let compute = stacks(&demo, &["--stage", "cs"]);
    assert!(cycles(&compute, "").abs_diff(cycles(&all, " CS ")) <= 2);
}

#[test]
fn a_line_stands_on_its_loops_and_a_called_function_on_its_caller() {
    let source = "s_mov_b32 s0, 0; outer: v_nop; inner: v_rcp_f32 v0, v0; s_cbranch_scc1 inner
        s_cbranch_scc0 outer; s_swappc_b64 s[30:31], s[0:1]; s_mov_b32 s0, 1; s_endpgm";
    let wave = "run cs salu valu valu +50 taken valu +50 not-taken not-taken jump=f valu +70 jump=main+24 salu";
    let capture = Scenario::new("gfx1100")
        .shader("main", HwStage::Cs, source)
        .function("f", "v_sqrt_f32 v0, v0; s_setpc_b64 s[30:31]")
        .script(&format!("dispatch main; {wave}; drain"))
        .bytes();
    let all = stacks(&capture, &[]);
    let find =
        |text: &str| all.iter().find(|(names, _)| names.last().unwrap().starts_with(text)).unwrap();
    let (rcp, sqrt) = (find("v_rcp"), find("v_sqrt"));
    assert_eq!(rcp.0[2..4], ["loop BB1", "loop BB2"]);
    assert!(sqrt.0[2].starts_with("f RT "), "{sqrt:?}");
    assert!(rcp.1.abs_diff(100) <= 1 && sqrt.1.abs_diff(70) <= 1, "{all:?}");
    assert_eq!(cycles(&stacks(&capture, &["--shader", "f"]), ""), cycles(&all, " RT "));
}

#[test]
fn a_label_breaks_neither_a_stack_nor_the_xml() {
    // A script cannot hold a semicolon, so this label is spelled as its marker: a push, its length, its text.
    let label = "# <b>;&\"]]>\u{ffff}\x1b 12";
    let mut bytes = label.as_bytes().to_vec();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    let words = bytes.as_chunks().0.iter().map(|word| format!(" {}", u32::from_le_bytes(*word)));
    let push = format!("marker {} {}{}", 5 | 2 << 12, bytes.len(), String::from_iter(words));
    let draw = "draw ps=a; run ps +20 valu; drain; pop";
    let capture = Scenario::new("gfx1100")
        .shader("a", HwStage::Ps, "v_mov_b32 v0, 1; s_endpgm")
        .script(&format!("push Sky; {draw}; {push}; {draw}"))
        .bytes();
    let all = stacks(&capture, &[]);
    let line = all.iter().rfind(|(names, _)| names.last().unwrap().starts_with("v_mov")).unwrap();
    assert_eq!((line.0.len(), &*line.0[0]), (3, "\"# <b>:&\"]]>\u{fffd}\u{fffd} 12\""));

    let svg = run_with_input(["flame", "-"], &capture);
    assert!(svg.text().contains("&lt;b&gt;:&amp;") && !svg.stdout.contains("<b>"));
    assert!(!svg.stdout.contains(['\u{ffff}', '\x1b']));
    assert!(svg.stdout.contains(&format!("total_samples=\"{}\"", cycles(&all, ""))));
}

#[test]
fn the_output_s_name_picks_the_format_and_nothing_to_draw_is_an_error() {
    let folder = Folder::default();
    for (name, start) in [("a.svg", "<?xml"), ("a.folded", "Particles;")] {
        run(["flame", DEMO, "-o", &folder.path(name)]).text();
        assert!(std::fs::read_to_string(folder.path(name)).unwrap().starts_with(start));
    }
    let svg = run(["flame", "--demo"]);
    assert!(svg.text().contains("(modelled)") && svg.stdout == run(["flame", "--demo"]).stdout);

    let untimed = Scenario::new("gfx1100").shader("a", HwStage::Ps, "s_endpgm").bytes();
    run_with_input(["flame", "-", "-o", &folder.path("b.svg")], &untimed).says(1, "no frame time");
    run(["flame", DEMO, "--stage", "cs", "--event", "27"]).says(2, "no frame time");
    run(["flame", DEMO, "--event", "99"]).says(2, "no event 99");
    assert_eq!(folder.names(), ["a.folded", "a.svg"]);
}
