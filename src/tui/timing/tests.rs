//! The Timing pane, driven by keys.

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::{Elf, Shader};

use crate::analysis::lines::Metric;
use crate::session::Session;
use crate::tui::harness::Harness;
use crate::tui::theme::Depth;

const LOOP: &str = "s_mov_b32 s0, 0
    again: global_load_b32 v1, v0, s[2:3]
    global_load_b32 v2, v0, s[4:5]
    s_waitcnt vmcnt(0)
    v_add_f32_e32 v3, v1, v2
    s_cbranch_scc1 again
    s_cbranch_execz done
    v_rcp_f32_e32 v3, v3
    done: s_endpgm";

fn view(scenario: Scenario) -> Harness {
    by_latency(Harness::new(Session::from_bytes(scenario.bytes()), 80, 24))
}

fn by_latency(mut viewer: Harness) -> Harness {
    if viewer.cx().selection.metric == Metric::Frame {
        viewer.press("mH");
    }
    viewer
}

/// Four waves of ten trips. The first trip's loads take 100 cycles more for each wave before it.
fn looping() -> Harness {
    let mut script = String::from("draw ps=a");
    for wave in 0..4 {
        script += "; start ps; salu";
        for trip in 0..10 {
            let wait = if trip == 0 { 100 * wave + 50 } else { 50 };
            script += &format!(
                "; vmem; +4 vmem; +{wait} imm; valu; {}",
                if trip < 9 { "taken" } else { "not-taken" }
            );
        }
        script += "; taken; end";
    }
    view(Scenario::new("gfx1100").shader("a", HwStage::Ps, LOOP).script(&script))
}

fn demo(width: u16, height: u16) -> Harness {
    Harness::new(Session::demo(), width, height)
}

impl Harness {
    /// The listing's part of its cursor's row.
    #[track_caller]
    fn cursor(&self) -> String {
        let screen = self.screen();
        // The lists are above the listing or to its left.
        let is_listed = |left: &str| !left.is_empty() || !screen.contains("╭ Waves");
        let rows = screen.lines().skip_while(|row| {
            !row.contains(" hits ") && !row.contains(" token ") && !row.contains("no timing")
        });
        rows.filter_map(|row| row.rsplit_once("│▶").filter(|(left, _)| is_listed(left)))
            .map(|(_, row)| row.to_owned())
            .next()
            .unwrap_or_else(|| panic!("no cursor:\n{screen}"))
    }

    /// The words of the cursor's row after `text`.
    #[track_caller]
    fn figures_after(&self, text: &str) -> Vec<String> {
        let row = self.cursor();
        let (_, rest) = row.split_once(text).unwrap_or_else(|| panic!("{text} is not in {row}"));
        rest.split_whitespace().map(str::to_owned).collect()
    }
}

#[test]
fn screens() {
    let screens = [
        ("first", ""),
        ("causes", "d"),
        ("folded", "Z"),
        ("details", "i"),
        ("registers", "rH"),
        ("waves", "hjj"),
        ("range", "Vkkktttt"),
    ];
    for (name, keys) in screens {
        let mut viewer = demo(80, 24);
        insta::assert_snapshot!(format!("{name}_80x24"), viewer.press(keys).screen());
        insta::assert_snapshot!(format!("{name}_160x45"), viewer.resize(160, 45).screen());
    }
    insta::assert_snapshot!("first_200x60", demo(200, 60).screen());
    insta::assert_snapshot!("first_ascii", demo(80, 24).themed(Depth::NoColour, true).screen());
    insta::assert_snapshot!("shaders_widened", demo(80, 24).press("hhw").screen());
}

#[test]
fn share_stall_and_latency_stay_whatever_else_is_shown() {
    for keys in ["", "mm", "mmm", "r", "rmmmu", "tt"] {
        let mut viewer = looping();
        viewer.press(keys);
        for width in (40..130).step_by(7).chain([80]) {
            let screen = viewer.resize(width, 24).screen();
            let has_all = |row: &str| {
                ["stall", "latency"].iter().all(|name| row.contains(name))
                    && (row.contains("cost") || row.contains("share"))
            };
            assert!(screen.lines().take(7).any(has_all), "{keys}\n{screen}");
        }
    }
}

#[test]
fn a_title_never_cuts_a_count_of_waves_short() {
    let script = format!("dispatch a; {}", "run cs valu; ".repeat(1000));
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
    view(scenario.script(&script)).resize(73, 24).press("h").row_with("Waves 1,000 of ");
}

#[test]
fn t_shows_each_statistic_of_a_line() {
    let waves = [1, 1, 1, 1, 996].map(|latency| format!("start ps; valu; +{latency} salu; end"));
    let scenario =
        Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; s_mov_b32 s0, 0; s_endpgm");
    let mut viewer = view(scenario.script(&format!("draw ps=a; {}", waves.join("; "))));
    let expected = [
        ("per hit", "200"),
        ("per wave", "200"),
        ("total", "1,000"),
        ("minimum", "1"),
        ("median", "1"),
        ("p95", "996"),
        ("maximum", "996"),
    ];
    for (statistic, latency) in expected {
        assert!(viewer.row_with("├ PS").contains(statistic));
        let figures = viewer.figures_after("v_nop");
        assert_eq!([&figures[0], &figures[3]], ["5", latency], "{statistic}");
        viewer.press("t");
    }
}

#[test]
fn a_loop_shows_its_hits_its_trips_and_how_often_it_branches_back() {
    let mut viewer = looping();
    assert_eq!(viewer.figures_after("s_waitcnt vmcnt(0)")[0], "40");
    viewer.row_with("→BB1: loop, 10 trips");
    viewer.press("jj").row_with("taken 36 of 40 times (90.0%)");
    assert_eq!(viewer.figures_after("BB1")[0], "90%");
    assert_eq!(viewer.press("/v_rcp<Enter>").figures_after("v3, v3")[0], "0");
    viewer.row_with("None of these waves ran it");
}

#[test]
fn a_wait_leads_to_its_loads_and_esc_comes_back_exactly() {
    let mut viewer = looping();
    let causes = viewer.press("dj").screen();
    assert_eq!(
        causes
            .lines()
            .filter(|row| row.contains("+0x") && row.contains("global_load_b32 v"))
            .count(),
        2
    );
    assert!(viewer.press("<Enter>").cursor().contains("global_load_b32 v"));
    viewer.press("d").row_with("Waited for by");
    viewer.press("d").row_with("set at launch");
    assert_eq!(viewer.press("<Esc><Esc>").screen(), causes);
}

#[test]
fn any_other_line_lists_the_writers_of_its_operands() {
    let mut viewer = looping();
    viewer.press("jd").row_with("Operands written by");
    viewer.row_with("v1 +0x4 global_load_b32 v1");
    viewer.row_with("v2 +0xc global_load_b32 v2");
}

#[test]
fn h_goes_by_the_metric_whatever_the_statistic_and_opens_a_fold() {
    let mut viewer = looping();
    assert!(viewer.press("gtttZH").cursor().contains("s_waitcnt"));
    viewer.row_with("BB0 ▸");
    assert!(viewer.press("mmmmH").cursor().contains("global_load"));
    let first = viewer.row_with("├ line");
    assert_ne!(viewer.press("<Tab>").row_with("├ line"), first);
    assert_eq!(viewer.press("<BackTab>").row_with("├ line"), first);
}

#[test]
fn every_figure_follows_the_set_of_waves() {
    let mut viewer = looping();
    let sets = [
        ("f", "fastest wave 0", "10"),
        ("f", "median wave 1", "10"),
        ("f", "slowest wave 3", "10"),
        ("f", "4 waves", "40"),
        (":waves p75..<Enter>", "2 waves, p75..", "20"),
        ("f", "fastest wave 2", "10"),
        ("[", "wave 3", "10"),
    ];
    for (keys, set, hits) in sets {
        assert!(viewer.press(keys).row_with("stall").contains(set), "{set}:\n{}", viewer.screen());
        assert_eq!(viewer.figures_after("vmcnt(0)")[0], hits);
    }
    viewer.press(":waves 1..2<Enter>").row_with("no complete wave is in this set");
    viewer.press("<Esc>").row_with("wave 3");
}

#[test]
fn brackets_step_through_the_trips_of_one_wave() {
    let mut viewer = looping();
    let latency = |viewer: &Harness| viewer.figures_after("vmcnt(0)")[3].parse::<u32>().unwrap();
    viewer.press("])").row_with("wave 3, trip 1 of 10");
    let first = latency(&viewer);
    viewer.press(")").row_with("trip 2 of 10");
    assert_eq!(first - latency(&viewer), 300);
    assert_eq!(viewer.press("((").figures_after("vmcnt(0)")[0], "10");
    viewer.press("(").row_with("trip 10 of 10");
    assert!(!viewer.press("]").screen().contains("trip 10 of"));
}

#[test]
fn a_range_is_measured_over_passes_and_copied_with_its_total() {
    let scenario = Scenario::new("gfx1100").shader(
        "a",
        HwStage::Ps,
        "v_nop; v_nop; s_mov_b32 s0, 0; s_endpgm",
    );
    let mut viewer = view(
        scenario.script("draw ps=a; run ps valu +90 valu +10 salu; run ps valu +10 valu +90 salu"),
    );
    viewer.press(":0<Enter>Vjttt").row_with("minimum: latency 100 ");
    let copied: Vec<_> = viewer.press("y").clipboard().unwrap().lines().collect();
    assert_eq!(copied.len(), 4);
    assert!(
        copied[0].contains("latency_minimum")
            && copied[1].contains(" 10 ")
            && copied[3].contains(" 100 ")
    );
}

#[test]
fn search_filter_and_commands_find_lines_and_esc_undoes_them() {
    let mut viewer = looping();
    let start = viewer.screen();
    for (command, line) in [
        ("7", "line 7 "),
        ("BB1", "line 1 "),
        ("+0xc", "line 2 "),
        ("0x800000100004", "line 1 "),
        ("999", "line 8 "),
    ] {
        viewer.press(&format!(":{command}<Enter>")).row_with(line);
        assert_eq!(viewer.press("<Esc>").screen(), start);
    }
    viewer.press(":+0x8<Enter>").row_with("No instruction starts at +0x8");
    assert!(!viewer.press("&GLOBAL<Enter>").screen().contains("v_add_f32"));
    assert_eq!(viewer.press("<Esc>").screen(), start);
    viewer.press("Z/s_cbranch<Enter>").row_with("line 5 ");
    viewer.press("n").row_with("line 6 ");
    viewer.press("<Enter>").row_with("line 8 ");
    viewer.press("<Esc>N").row_with("line 5 ");
}

#[test]
fn a_marked_register_is_followed_through_its_uses() {
    let mut viewer = looping();
    viewer.press(":4<Enter>*").row_with("v3 is marked");
    viewer.press("n").row_with("line 7 ");
    let marked = viewer
        .buffer()
        .content
        .iter()
        .filter(|cell| cell.modifier == viewer.cx().theme.mark.add_modifier);
    assert_eq!(marked.map(|cell| cell.symbol()).collect::<String>(), "v3v3v3");
}

#[test]
fn live_registers_rank_their_peaks() {
    let mut viewer = looping();
    viewer.press("GrH").row_with("(the peak)");
    viewer.row_with("vgpr");
}

#[test]
fn a_call_lists_its_targets_and_each_function_has_its_cost() {
    let mut viewer = view(
        Scenario::new("gfx1100")
            .shader("a", HwStage::Cs, "s_swappc_b64 s[30:31], s[0:1]; s_endpgm")
            .function("hit", "v_nop; s_setpc_b64 s[30:31]")
            .function("miss", "s_setpc_b64 s[30:31]")
            .script("dispatch a; run cs jump=hit valu +500 jump=a+4; run cs jump=hit valu jump=a+4; run cs jump=miss jump=a+4"),
    );
    assert!(viewer.row_with("├ RT").contains("hit"));
    assert!(viewer.press("j<Enter>").cursor().contains("s_endpgm"));
    viewer.press("kd");
    assert!(viewer.row_with("▶hit").contains("2    66.7%"));
    assert!(viewer.press("j<Enter>").row_with("├ RT").contains("miss"));
    viewer.press("iG").row_with("% hit");
}

#[test]
fn an_incomplete_wave_is_flagged_and_never_the_fastest() {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, "v_nop; v_nop; s_endpgm");
    let mut viewer = view(
        scenario.script("draw ps=a; run ps valu +50 valu; run ps valu +90 valu; start ps; valu"),
    );
    viewer.row_with("1 incomplete wave left out");
    assert!(viewer.press("h").row_with("!2").contains('?'));
    viewer.press("lf").row_with("fastest wave 0");
    viewer.press(":wave 2<Enter>").row_with("wave 2, truncated");
    assert_eq!(viewer.figures_after("v_nop")[..4], ["1", "?", "0", "?"]);
}

#[test]
fn stages_shaders_and_events_are_stepped_through() {
    let mut viewer = demo(80, 24);
    let first = viewer.screen();
    viewer.press("SS").row_with("Shaders: VS");
    assert!(!viewer.screen().contains(" PS "));
    while viewer.press("S").cx().selection.stage.is_some() {}
    assert_eq!(viewer.screen(), first);
    viewer.press(">").row_with("· Lighting");
    viewer.press("<}").row_with("10 waves, event 0");
    assert_eq!(viewer.press("}").screen(), first);
}

#[test]
fn sorting_keeps_the_choice_and_a_search_in_a_list_makes_one() {
    let mut viewer = demo(80, 24);
    viewer.press("hh:sort vgprs<Enter>").row_with("VGPRs▾");
    assert!(viewer.row_with("│▶").contains("Particles"));
    viewer.press("/bloom<Enter>").row_with("· Bloom");
    viewer.press("lsI");
    assert_eq!(viewer.cx().selection.wave(), None);
    let wave = viewer.press("j").cx().selection.wave();
    assert_eq!(viewer.press("sI").cx().selection.wave(), wave);
    assert_eq!(viewer.press("g").cx().selection.wave(), None);
}

#[test]
fn code_without_timing_opens_and_says_why() {
    let target = rgp_decoder::Target::from_name("gfx1100").unwrap();
    let code = rgp_decoder::testing::assembler::assemble(target, LOOP);
    let elf = Elf::hsa(target).with(Shader::kernel("_Z3sumPf", &code).vgprs(200)).build();
    let mut viewer = Harness::new(Session::from_bytes(elf), 80, 24);
    insta::assert_snapshot!("bare_elf", viewer.screen());
    viewer.press("rH").row_with("(the peak)");
    viewer.press("i").row_with("must go");
    viewer.row_with("VGPRs     200 used");
    viewer.press("<Esc>o").row_with("No source");

    let mut viewer = demo(80, 24);
    viewer.press("hhG<Enter>").row_with("No timing: this shader is loaded");
}

#[test]
fn active_lanes_show_where_the_trace_counts_them() {
    let run = |script| {
        let shader = Scenario::new("gfx1201").shader("a", HwStage::Ps, "v_nop; v_nop; s_endpgm");
        let mut viewer = view(shader.script(script));
        viewer.resize(160, 45).press(":1<Enter>");
        viewer
    };
    let mut viewer = run("draw ps=a; run ps valu lanes=16 valu; run ps valu lanes=32 valu");
    assert!(viewer.row_with("stall").contains("lanes"));
    assert_eq!(viewer.figures_after("v_nop")[..2], ["24.0", "2"]);
    viewer.row_with("24.0 active on average");
    let copied: Vec<_> = viewer.press("y").clipboard().unwrap().lines().collect();
    assert!(copied[0].contains(" active_lanes ") && copied[2].contains(" 24.0 "), "{copied:#?}");
    assert_eq!(viewer.press("k").figures_after("v_nop")[0], "64.0");
    viewer.resize(80, 24).press("w").row_with("lanes");
    assert!(!run("draw ps=a; run ps valu valu").screen().contains("lanes"));
}

#[test]
fn a_context_switch_is_not_called_unresolved() {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; v_nop; s_endpgm");
    let script = "launch a; run queue valu save +900 restore kind=117 pc=a+4 valu";
    let viewer = view(scenario.script(script));
    viewer.row_with("% of cost in context switches");
    assert!(!viewer.screen().contains("of cost unresolved"));
    demo(160, 45).press(":shader 5c10d4bd<Enter>").row_with("% of cost unresolved");
}

#[test]
fn mesas_register_counts_are_not_called_used() {
    let mut viewer = demo(200, 60);
    viewer.press(">iw").row_with("VGPRs     ≤36 used, 36 allocated");
    viewer.row_with("SGPRs     108 allocated");
}

/// Three waves of a pixel shader that the capture lacks, two of which give the same tokens.
fn without_code() -> Harness {
    view(Scenario::new("gfx1100").shader("blit", HwStage::Ps, "v_nop; s_endpgm").script(
        "draw ps=blit; run ps valu; drain; draw ps=0x9000
        run ps salu vmem +100 valu export; run ps salu vmem +300 valu export; run ps lds +900 export",
    ))
}

#[test]
fn a_shader_without_code_lists_its_most_common_tokens() {
    let mut viewer = without_code();
    insta::assert_snapshot!("no_code_80x24", viewer.screen());
    assert!(viewer.cursor().contains("vmem") && viewer.cursor().contains("200"));
    assert!(viewer.press("j").cursor().contains("valu"));
    assert!(viewer.press("Ht").cursor().contains("vmem"));
    viewer.press("y");
    assert!(viewer.clipboard().unwrap().contains("latency_per_wave"));

    viewer.press(":wave 3<Enter>").row_with("the tokens of one wave");
    assert!(viewer.press("H").cursor().contains("lds"));
}

#[test]
fn a_ray_tracing_stage_has_its_timing_and_comes_before_unused_shaders() {
    let launch = |code: &[u8]| Shader::new(HwStage::Cs, &[rgp_decoder::ApiStage::Rt], code);
    let scenario = Scenario::new("gfx1100")
        .custom("launch", "s_setpc_b64", launch)
        .shader("unused", HwStage::Ps, "s_endpgm")
        .function("traversal", "v_nop; s_setpc_b64")
        .function("miss_1", "s_mov_b32 s0, 0; v_rcp_f32 v0, v1; s_mov_b32 s1, 0; s_endpgm")
        .script("dispatch launch; run cs jump=traversal valu +900 jump=miss_1 salu valu +90 salu");
    let go_to_address = format!(":{:#x}<Enter>", scenario.address("traversal"));
    let mut viewer = view(scenario);
    assert!(viewer.cursor().contains("v_nop") && viewer.cursor().contains("900"));
    // Each function opens on the hottest line of its own.
    assert!(viewer.press(">>").cursor().contains("v_rcp_f32"));
    assert!(viewer.press(&go_to_address).cursor().contains("900"));
}
