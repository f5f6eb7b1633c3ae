//! The stages of a ray-tracing pipeline, which RADV stores as if each were a compute shader.

use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::Shader;
use rgp_decoder::{ApiStage, HwStage};

use crate::common::{Folder, Row, corpus, run};

/// Each of four waves spends 100 cycles in `rgen_0`, `cycles` in `traversal` and 300 in `chit_1`.
fn capture(cycles: u32) -> Scenario {
    let wave = format!(
        "run cs jump=rgen_0 valu +100 jump=traversal valu +{cycles} jump=chit_1 valu +300 salu;"
    );
    Scenario::new("gfx1100")
        .custom("launch", "s_setpc_b64", |code| Shader::new(HwStage::Cs, &[ApiStage::Rt], code))
        .shader("unused", HwStage::Ps, "s_endpgm")
        .function("rgen_0", "v_nop; s_setpc_b64")
        .function("traversal", "v_mov_b32 v0, v1; s_setpc_b64")
        .function("chit_1", "v_nop; s_mov_b32; s_endpgm")
        .script(&format!("dispatch launch; {}", wave.repeat(4)))
}

fn labelled<'a>(rows: &'a [Row], label: &str) -> &'a Row {
    rows.iter().find(|row| row["label"] == label).unwrap()
}

/// The part of the first shader's latency that `traversal` has, in per cent.
fn share_of_traversal(file: &str) -> f64 {
    let rows = run(["shaders", file, "--functions", "--csv"]).csv();
    let latency = |row: &Row| row["latency"].parse::<f64>().unwrap();
    100.0 * latency(labelled(&rows, "traversal")) / latency(&rows[0])
}

#[test]
fn each_stage_has_its_cost_in_every_report() {
    let (folder, scenario) = (Folder::default(), capture(600));
    let file = &folder.file("rays.rgp", scenario.bytes());
    let rows = run(["shaders", file, "--functions", "--csv"]).csv();
    let listed: Vec<_> =
        rows.iter().map(|row| [&row["label"], &row["hw_stage"], &row["waves"]]).collect();
    let ran = [["", "cs", "4"], ["traversal", "", "4"], ["chit_1", "", "4"], ["rgen_0", "", "4"]];
    assert_eq!(listed[..4], ran);
    assert_eq!(labelled(&rows, "traversal")["latency"], (4 * 601).to_string());
    run(["shaders", file]).says(0, "--functions lists them");

    let hottest = &run(["top", file, "--shader", "traversal", "--csv"]).csv()[0];
    assert_eq!([&hottest["label"], &hottest["latency"]], ["traversal", "2400"]);
    let colder = run(["top", file, "--shader", "chit_1", "--csv"]).csv();
    assert!(colder.len() == 3 && colder.iter().all(|line| line["label"] == "chit_1"));
    let lines = run(["annotate", file, "--shader", "traversal", "--csv"]).csv();
    let pc = format!("{:#x}", scenario.address("traversal"));
    assert_eq!([&lines[0]["pc"], &lines[0]["latency"]], [&pc, "2400"]);
    assert!(run(["annotate", file]).text().contains("traversal  cost 59."));
    assert!(run(["cfg", file, "--shader", "traversal"]).text().contains("this function has 59."));
    assert!(run(["annotate", file, "--shader", "traversal"]).text().contains("cost: 59."));

    let slower = &folder.file("slower.rgp", capture(900).bytes());
    let pairs = run(["diff", file, slower, "--csv"]).csv();
    assert_eq!(labelled(&pairs, "traversal")["change"], "300");
}

#[test]
#[ignore = "needs the corpus"]
fn the_traversal_of_radv_s_own_objects_has_its_share() {
    let share = |name| format!("{:.1}", share_of_traversal(&corpus(name)));
    assert_eq!(share("apps/rays-gfx1030.rgp"), "58.9");
    assert_eq!(share("../cases/frames/radv-ray-tracing.rgp"), "83.2");
}
