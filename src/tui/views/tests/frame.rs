//! From the frame to a pass, a shader, a verdict and a line.

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::{cursor_row, demo};
use crate::analysis::lines::{Metric, Statistic};
use crate::session::Session;
use crate::tui::harness::Harness;

#[test]
fn three_keys_lead_to_the_costliest_pass_and_esc_undoes_it() {
    let mut viewer = demo("4Z");
    let folded = viewer.screen();
    assert!(cursor_row(&viewer).contains("G-buffer") && cursor_row(&viewer).contains("31.8%"));
    viewer.press("<Enter>").row_with("G-buffer 31.8% of frame");
    viewer.row_with("Shaders: all · G-buffer · 1 of 19");
    viewer.row_with("waves per SIMD");
    viewer.row_with("· hottest");
    for keys in ["hhy", "2y", "8y"] {
        let copied = viewer.press(keys).clipboard().unwrap();
        assert!(copied.contains("Terrain") && !copied.contains("Particles"), "{keys}");
    }
    assert_eq!(viewer.press("<Esc><Esc><Esc>").screen(), folded);
    assert!(viewer.press("2y").clipboard().unwrap().contains("Particles"));
}

#[test]
fn a_pass_narrows_the_waves_of_a_shader_until_something_outside_it_is_chosen() {
    let mut viewer = demo(":pass plaster<Enter>");
    assert_eq!(viewer.cx().session.pass().unwrap().events, [8, 10, 12]);
    viewer.press(":pass Tiny props<Enter>").row_with("No verdict: no wave was traced");
    viewer.press(":shader 80e247ef<Enter>").row_with("49 waves");
    assert_eq!(viewer.cx().selection.pass, None);
    viewer.press(":pass nope<Enter>").row_with("no event of demo is under a label");
    assert_eq!(viewer.press(":pass Post<Enter>:pass all<Enter>").cx().selection.pass, None);
}

#[test]
fn without_labels_the_events_fold_to_the_groups_between_barriers() {
    let work = |cycles| format!("dispatch a; run cs valu +{cycles}; drain;");
    let script =
        [work(10), work(10), "marker 3 0; marker 4 0;".into(), work(90), work(90)].concat();
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
    let mut viewer = Harness::new(Session::from_bytes(scenario.script(&script).bytes()), 80, 24);
    assert!(cursor_row(viewer.press("4Z")).contains("▸ events 2-3"), "{}", viewer.screen());
    viewer.row_with("▸ events 0-1");
    viewer.press("<Enter>").row_with("2 waves");
}

#[test]
fn each_finding_leads_to_its_place() {
    let (session, mut viewer) = (Session::demo(), demo("8"));
    for finding in session.findings() {
        let before = viewer.screen();
        let selection = viewer.press("<Enter>").cx().selection.clone();
        match finding.line {
            Some(line) => {
                assert_eq!((selection.shader, selection.line), (finding.shader, Some(line)))
            }
            None => assert_eq!(selection.event(), finding.event),
        }
        viewer.row_with(if finding.shader.is_some() { "[1 Timing]" } else { "[4 Events]" });
        assert_eq!(viewer.press("<Esc>").screen(), before);
        viewer.press("j");
    }
    assert!(session.findings().len() > 5);
}

#[test]
fn m_and_t_show_their_choices_and_the_arrows_go_both_ways() {
    let mut viewer = demo("m");
    viewer.row_with(" frame [latency] stall ");
    viewer.row_with("cost▾");
    assert_eq!(viewer.press("<Left><Left>").cx().selection.metric, Metric::Blamed);
    assert!(viewer.row_with("▶").contains("Lighting") || viewer.screen().contains("blamed▾"));
    assert_eq!(viewer.press("t<Left><Left>").cx().selection.statistic, Statistic::Maximum);
    viewer.press("j<Left>").row_with("╭ Waves");
    assert_eq!(viewer.cx().selection.statistic, Statistic::Maximum);
}

#[test]
fn d_names_the_unit_and_the_instructions_that_held_it() {
    let script =
        "draw ps=a; start ps slot=0; start ps slot=1; slot=0; ready; slot=1; kind=11; +4 valu
        slot=0; +1 kind=11; +4 valu; end; slot=1; end; drain";
    let scenario =
        Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_rcp_f32 v0, v0; v_nop; s_endpgm");
    let mut viewer = Harness::new(Session::from_bytes(scenario.script(script).bytes()), 80, 24);
    viewer.press(":0<Enter>d").row_with("Stalled on the VALU unit");
    assert!(viewer.row_with("▶+0x0").contains("v_rcp_f32"));
    viewer.row_with("no wave of this SIMD");
}

#[test]
fn one_wave_is_compared_with_the_median_of_its_shader() {
    let waves = [10, 20, 500].map(|latency| format!("run ps valu +{latency} salu;")).concat();
    let scenario =
        Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; s_mov_b32 s0, 0; s_endpgm");
    let session =
        Session::from_bytes(scenario.script(&format!("draw ps=a; {waves} drain")).bytes());
    let mut viewer = Harness::new(session, 80, 24);
    assert!(!viewer.screen().contains("Δmedian"));
    viewer.press(":wave 2<Enter>").row_with("Δmedian");
    assert!(viewer.row_with("v_nop").contains(" +480"));
    viewer.row_with("latency in all 500  median of 3 waves 20");
    assert!(viewer.press(":wave 0<Enter>").row_with("v_nop").contains(" -10"));
}

#[test]
fn a_copy_that_is_too_long_keeps_its_first_rows_and_says_so() {
    let viewer = demo("2y");
    viewer.row_with("Copied only the first");
    assert!((600_000..=700_000).contains(&viewer.clipboard().unwrap().len()));
}
