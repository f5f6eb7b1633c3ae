//! `events` on frames in which one call is not one draw, or the draws are not launched in turn.

use rgp_decoder::HwStage::{Gs, Ps};
use rgp_decoder::testing::Scenario;

use crate::common::{DEMO, Folder, Row, corpus, run};

fn capture(folder: &Folder, script: &str) -> String {
    let scenario = Scenario::new("gfx1100")
        .shader("mesh", Gs, "s_load_b32; s_endpgm")
        .shader("brick", Ps, "v_nop; s_endpgm")
        .shader("metal", Ps, "s_mov_b32; s_endpgm");
    folder.file("frame.rgp", scenario.script(script).bytes())
}

fn events(file: &str) -> Vec<Row> {
    run(["events", file, "--csv"]).csv()
}

/// Each row as the cells of some columns, joined by spaces, with `-` for an empty cell.
fn cells(rows: &[Row], columns: &str) -> Vec<String> {
    let of_row = |row: &Row| {
        let cells = columns.split(',').map(|column| row[column].as_str());
        cells.map(|cell| if cell.is_empty() { "-" } else { cell }).collect::<Vec<_>>().join(" ")
    };
    rows.iter().map(of_row).collect()
}

#[test]
fn multi_draws_and_empty_calls_show_their_number_of_draws() {
    let folder = Folder::default();
    let file = capture(
        &folder,
        "draw ps=brick call=26 draws=4; draw indirect=0; draw ps=metal
         start ps; valu; +9 end; start ps untraced; +19 end; pass ps; start ps; salu; +6 end; drain",
    );
    assert_eq!(
        cells(&events(&file), "name,draws,duration,at_least,waves,waves_launched"),
        ["Draw 4 30 false 1 2", "DrawIndirect 0 - - 0 0", "Draw 1 7 false 1 1"]
    );
    assert!(run(["events", &file]).text().lines().next().unwrap().contains(" draws "));
    assert_eq!(run(["shaders", &file, "--csv"]).csv()[0]["waves_launched"], "2");
}

const BINNED: &str = "register 0xa311 0x19fc0130; push Walls; push Near; draw ps=brick gs=mesh; draw
                      pop; push Far; draw; pop; pop; push Floor; draw ps=metal; pop
                      run gs smem; pass gs; run gs smem; pass gs; run gs smem; pass gs
                      run ps valu; run ps valu; pass ps; run ps valu; pass ps ps; run ps salu; drain";

#[test]
fn binning_leaves_a_label_around_all_the_mixed_draws_certain() {
    let folder = Folder::default();
    let rows = run(["events", &capture(&folder, BINNED), "--all", "--csv"]).csv();
    assert_eq!(
        cells(&rows, "name,waves,waves_launched,at_least,mixed_with"),
        [
            "Walls 6 6 false -",
            "Near 5 5 false 0..2",
            "Draw 3 3 false 0..2",
            "Draw 2 2 false 0..2",
            "Far 1 1 false 0..2",
            "Draw 1 1 false 0..2",
            "Floor 1 1 false -",
            "Draw 1 1 false -",
        ]
    );
}

#[test]
fn no_report_shows_a_mixed_event_as_certain() {
    let folder = Folder::default();
    let file = capture(&folder, BINNED);
    assert_eq!(run(["events", &file]).text().matches("0..2").count(), 3);
    run(["events", &file, "--columns", "event,waves"]).says(0, "3 of these rows may hold waves");
    run(["top", &file, "--event", "1"]).says(0, "events 0 to 2 may be mixed");
    let perfetto = run(["export", &file, "--format", "perfetto"]);
    assert_eq!(perfetto.text().matches(r#""mixed_with":"0..2""#).count(), 5);
}

#[test]
fn an_unknown_count_is_not_left_out_of_a_sum_because_the_code_is_missing() {
    let folder = Folder::default();
    let script = "draw gs=0x7000 ps=0x8000 no-trace-marker; draw ps=0x9000
                  run gs smem; run ps valu; drain";
    assert_eq!(cells(&events(&capture(&folder, script)), "waves_launched"), ["-", "-"]);
}

#[test]
fn a_capture_from_radeonsi_is_headed_opengl() {
    let folder = Folder::default();
    let file = capture(&folder, "marker 0x103 0xc000000a; draw ps=brick; run ps valu");
    assert_eq!(run(["summary", &file, "--json"]).json()["api"], "OpenGL");
}

const FIGURES: &str = "name,label,start,duration,work,at_least,waves,waves_launched,shaders";

fn case(name: &str) -> String {
    corpus(&format!("../cases/frames/{name}.rgp"))
}

#[test]
#[ignore = "needs the corpus"]
fn the_demo_keeps_its_figures_with_a_second_draw_under_one_marker() {
    let rows = events(&case("multi-draw"));
    assert_eq!(cells(&rows, FIGURES), cells(&events(DEMO), FIGURES));
    assert_eq!(rows[27]["draws"], "2");
}

#[test]
#[ignore = "needs the corpus"]
fn the_demo_keeps_its_figures_beside_an_empty_call() {
    let mut rows = events(&case("empty-draw"));
    assert_eq!(cells(&[rows.remove(13)], "draws,duration,waves,waves_launched"), ["0 - 0 0"]);
    assert_eq!(cells(&rows, FIGURES), cells(&events(DEMO), FIGURES));
}

#[test]
#[ignore = "needs the corpus"]
fn radv_s_own_multi_draw_and_count_of_0_leave_every_launch_count_known() {
    for (file, label, expected) in [
        (case("radv-multi-draw"), "Multi-draw", "Draw 4 31"),
        (corpus("apps/count0-gfx1100.rgp"), "Count 0 of 8", "DrawIndexedIndirectCount 0 0"),
    ] {
        let mut rows = events(&file);
        assert!(rows.iter().all(|row| !row["waves_launched"].is_empty()), "{file}");
        rows.retain(|row| row["label"] == label);
        assert_eq!(cells(&rows, "name,draws,waves"), [expected]);
    }
}

#[test]
#[ignore = "needs the corpus"]
fn interleaved_pixel_waves_are_marked_and_their_pass_is_not() {
    let rows = run(["events", &case("binned"), "--all", "--csv"]).csv();
    let first = rows.iter().position(|row| row["name"] == "Brick").unwrap();
    assert_eq!(cells(&rows[first..][..1], "waves,at_least,mixed_with"), ["46 false -"]);
    assert_eq!(cells(&rows[first + 1..][..3], "event,mixed_with"), ["0 0..2", "1 0..2", "2 0..2"]);
}

#[test]
#[ignore = "needs the corpus"]
fn opengl_programs_have_draws_and_only_radeonsi_shows_their_api() {
    for (name, api) in [
        ("neverball-zink-gfx1030", "Vulkan"),
        ("glmark2-zink-gfx1100", "Vulkan"),
        ("glmark2-radeonsi-gfx1100", "OpenGL"),
    ] {
        let file = corpus(&format!("apps/{name}.rgp"));
        assert!(events(&file).iter().all(|row| row["name"] != "Internal"), "{name}");
        assert_eq!(run(["summary", &file, "--json"]).json()["api"], api);
    }
}
