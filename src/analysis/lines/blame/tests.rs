use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::*;
use crate::analysis::fixture::Run;
use crate::analysis::lines::Metric;

/// Each link as `wait<cause`, by index, with `?` if it is uncertain. It also checks the sums.
#[track_caller]
fn links(run: &Run) -> String {
    let (blame, figures) = (Blame::new(&run.program, &run.trace, &run.waves), run.figures());
    let lines = (0..run.program.listing(run.shader).len()).map(|index| run.line(index));
    assert_eq!(
        lines.map(|line| blame.waited(line)).sum::<u64>() as f64,
        figures.sum(Metric::Blamed)
    );
    let mut links = blame.links.clone();
    links.sort_by_key(|link| (link.wait, link.cause));
    let name = |line| run.index(line).map_or("none".into(), |index| index.to_string());
    let link = |it: &Link| {
        format!("{}<{}{}", name(it.wait), name(it.cause), if it.uncertain { "?" } else { "" })
    };
    links.iter().map(link).collect::<Vec<_>>().join(" ")
}

/// One wave, in which `tokens` come 20 cycles apart.
#[track_caller]
fn check(chip: &str, source: &str, tokens: &str, expected: &str) {
    let script = format!("run ps +20 {}", tokens.replace(' ', " +20 "));
    assert_eq!(links(&Run::new(chip, source, &script)), expected, "{chip}: {source}");
}

const BEFORE_GFX12: [&str; 4] = ["gfx900", "gfx1010", "gfx1030", "gfx1100"];

#[test]
fn a_wait_for_one_links_all_but_the_youngest_load() {
    let three = |chip, load: &str, waits| {
        let source = format!("{}{waits}", format!("{load};").repeat(3));
        check(chip, &source, "vmem vmem vmem imm imm", "3<0 3<1 4<2");
    };
    for chip in BEFORE_GFX12 {
        for load in ["global_load_b32", "image_sample"] {
            three(chip, load, "s_waitcnt vmcnt(1); s_waitcnt vmcnt(0)");
        }
    }
    three("gfx1201", "global_load_b32", "s_wait_loadcnt 1; s_wait_loadcnt 0");
    three("gfx1201", "image_sample", "s_wait_samplecnt 1; s_wait_samplecnt 0");
}

#[test]
fn links_cross_a_loop_edge() {
    for (chip, wait) in [("gfx1100", "s_waitcnt vmcnt(1)"), ("gfx1201", "s_wait_loadcnt 1")] {
        let last = wait.replace('1', "0");
        let source =
            format!("top: {wait}; global_load_b32; global_load_b32; s_cbranch_scc1 top; {last}");
        check(chip, &source, "imm vmem vmem taken imm vmem vmem not-taken imm", "0<1 4<1 4<2");
    }
}

#[test]
fn gfx12_counts_each_kind_apart() {
    let source = "global_load_b32; image_sample; global_store_b32; ds_load_b32; s_load_b32; exp; \
        s_wait_expcnt 0; s_wait_kmcnt 0; s_wait_dscnt 0; s_wait_storecnt 0; s_wait_samplecnt 0; s_wait_loadcnt 0";
    let tokens = "vmem vmem vmem lds smem export imm imm imm imm imm imm";
    check("gfx1201", source, tokens, "6<5 7<4 8<3 9<2 10<1 11<0");
    let source = "global_load_b32; ds_load_b32; s_wait_loadcnt_dscnt 0";
    check("gfx1201", source, "vmem lds imm", "2<0? 2<1?");
}

#[test]
fn only_gfx9_counts_stores_with_loads() {
    let source = "global_store_b32; s_waitcnt vmcnt(0)";
    check("gfx900", source, "vmem imm", "1<0");
    check("gfx1030", &format!("{source}; s_waitcnt_vscnt null, 0"), "vmem imm imm", "2<0");
}

#[test]
fn messages_exports_and_parameter_loads_are_causes() {
    check("gfx1030", "s_sendmsg; s_waitcnt lgkmcnt(0)", "message imm", "1<0");
    check("gfx1030", "exp; exp; s_waitcnt expcnt(1)", "export export imm", "2<0");
    let source = "lds_param_load v1; lds_param_load v2
        v_interp_p10_f32 v3, v1, v0, v1 wait_exp:1; v_interp_p10_f32 v4, v2, v0, v2 wait_exp:0";
    check("gfx1100", source, "kind=111 kind=111 kind=18 kind=18", "2<0 3<1");
}

#[test]
fn operations_that_finish_in_any_order_are_uncertain() {
    let (wait_1, wait_0) = ("s_waitcnt lgkmcnt(1)", "s_waitcnt lgkmcnt(0)");
    let two = |first, second, tokens: &str, expected| {
        let source = format!("{first}; {second}; {wait_1}; {wait_0}");
        check("gfx1100", &source, &format!("{tokens} imm imm"), expected);
    };
    two("ds_load_b32", "ds_load_b32", "lds lds", "2<0 3<1");
    two("s_load_b32", "s_load_b32", "smem smem", "2<0? 2<1? 3<0? 3<1?");
    two("ds_load_b32", "s_load_b32", "lds smem", "2<0? 2<1? 3<0? 3<1?");
    check("gfx1100", &format!("s_load_b32; {wait_1}; {wait_0}"), "smem imm imm", "2<0");
    check("gfx1100", &format!("s_load_b32; s_load_b32; {wait_0}"), "smem smem imm", "2<0? 2<1?");
    // The first LDS access has finished, since the second cannot have done so before it.
    let source = format!("ds_load_b32; ds_load_b32; s_load_b32; {wait_1}; {wait_0}");
    check("gfx1100", &source, "lds lds smem imm imm", "3<0? 3<1? 3<2? 4<1? 4<2?");
}

#[test]
fn a_flat_access_is_on_two_counters_but_one_cause() {
    check("gfx1100", "flat_load_b32; s_waitcnt vmcnt(0) lgkmcnt(0)", "flat imm", "1<0");
    check(
        "gfx1100",
        "flat_load_b32; s_waitcnt vmcnt(0); s_waitcnt lgkmcnt(0)",
        "flat imm imm",
        "1<0 2<0",
    );
}

#[test]
fn a_skipped_load_is_not_waited_for() {
    check("gfx1100", "global_load_b32; s_waitcnt vmcnt(0)", "imm imm", "");
}

#[test]
fn causes_share_the_waiting_to_the_cycle() {
    let source = "image_sample; image_sample; image_sample; v_nop; s_waitcnt vmcnt(0)";
    let run = Run::new("gfx1100", source, "run ps vmem +10 vmem +10 vmem +10 valu +102 imm");
    let (blame, figures) = (Blame::new(&run.program, &run.trace, &run.waves), run.figures());
    assert_eq!(blame.waited(run.line(4)), 101);
    let causes = blame
        .causes(run.line(4))
        .into_iter()
        .map(|it| (run.index(it.cause), it.cycles, it.distance));
    assert_eq!(
        Vec::from_iter(causes),
        [(Some(1), 34, 21.0), (Some(2), 34, 11.0), (Some(0), 33, 31.0)]
    );
    assert_eq!(
        [0, 1, 2, 4].map(|index| figures.total(run.line(index), Metric::Blamed) as u64),
        [33, 34, 34, 0]
    );
    assert_eq!(blame.waits(run.line(0))[0].wait, run.line(4));
}

#[test]
fn on_gfx10_the_waiting_is_found_on_the_next_record() {
    let load = "global_load_b32; v_nop; s_waitcnt vmcnt(0)";
    for (next, token, stall) in [("s_clause", "imm", 500), ("v_nop", "valu", 0)] {
        let script = format!("run ps vmem +9 valu +3 imm +501 {token}");
        let run = Run::new("gfx1030", &format!("{load}; {next}"), &script);
        assert_eq!(links(&run), "2<0");
        assert_eq!(run.figures().total(run.line(3), Metric::Stall) as u64, stall);
        assert_eq!(run.figures().total(run.line(0), Metric::Blamed), 502.0);
    }
}

#[test]
fn on_gfx10_a_second_wait_is_not_charged_with_the_first_ones_waiting() {
    let source =
        "global_load_b32; s_load_b32; v_nop; s_waitcnt vmcnt(0); s_waitcnt lgkmcnt(0); v_nop";
    let run = Run::new("gfx1030", source, "run ps vmem +9 smem +9 valu imm +501 imm +31 valu");
    assert_eq!(
        [0, 1].map(|index| run.figures().total(run.line(index), Metric::Blamed) as u64),
        [500, 30]
    );
}

#[test]
fn a_load_in_code_that_was_not_recorded_is_an_uncertain_cause() {
    let scenario = Scenario::new("gfx1100")
        .shader("a", HwStage::Cs, "s_swappc_b64; s_waitcnt vmcnt(0); s_endpgm")
        .script("dispatch a; run cs jump=0x1000 +9 vmem +9 jump=a+4 +200 imm");
    let run = Run::of(&scenario);
    assert_eq!(links(&run), "1<none?");
    assert!(run.figures().unplaced.total(Metric::Blamed) > 190.0);
}
