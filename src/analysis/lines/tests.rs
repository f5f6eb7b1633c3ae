use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::*;
use crate::analysis::fixture::Run;

fn latencies(run: &Run, index: usize) -> [Option<f64>; 7] {
    let figures = run.figures();
    Statistic::ALL
        .map(|statistic| figures.line(run.line(index))?.measured.value(Metric::Latency, statistic))
}

#[test]
fn one_slow_hit_moves_the_mean_but_not_the_median() {
    let script = "run ps valu salu;".repeat(4) + "run ps valu +996 salu";
    let run = Run::new("gfx1100", "v_nop; s_mov_b32", &script);
    assert_eq!(latencies(&run, 0), [200., 200., 1000., 1., 1., 996., 996.].map(Some));
}

#[test]
fn a_block_that_only_one_wave_ran_has_figures() {
    let script = "run ps taken salu;".repeat(3) + "run ps not-taken valu +8 salu";
    let run = Run::new("gfx1100", "s_cbranch_scc1 join; v_nop; join: s_mov_b32", &script);
    assert_eq!(latencies(&run, 1), [8., 2., 8., 8., 8., 8., 8.].map(Some));
    assert_eq!(run.figures().line(run.line(0)).unwrap().taken_share(), 0.75);
}

#[test]
fn a_wait_carries_its_stall_and_a_delay_is_idle_on_the_next_line() {
    let source = "v_nop; s_waitcnt vmcnt(0); s_delay_alu; v_nop";
    let run = Run::new("gfx1100", source, "run ps valu +101 imm +6 valu");
    let figures = run.figures();
    let totals = |index| {
        [Metric::Latency, Metric::Stall, Metric::Idle]
            .map(|m| figures.total(run.line(index), m) as u64)
    };
    assert_eq!([totals(1), totals(3)], [[106, 100, 0], [1, 0, 5]]);
    assert!(figures.line(run.line(2)).is_none());
    assert_eq!(figures.cost(run.line(1)), Some(106.0 / 111.0));
}

#[test]
fn a_wave_with_no_end_is_left_out_of_a_set_and_has_an_unknown_last_latency() {
    let run =
        Run::new("gfx1100", "v_nop; s_mov_b32", "run ps valu +5 salu; start ps; valu +50 salu");
    assert_eq!(run.trace.waves[1].lifetime(), None);
    assert_eq!((run.figures().waves, latencies(&run, 0)[6]), (1, Some(5.0)));

    let alone = Figures::new(&run.program, &run.trace, &[1], &Metric::ALL);
    let value =
        |index, metric| alone.line(run.line(index))?.measured.value(metric, Statistic::Total);
    assert_eq!(value(0, Metric::Latency), Some(50.0));
    assert_eq!(
        [Metric::Latency, Metric::Uncovered, Metric::Stall].map(|m| value(1, m)),
        [None, None, Some(0.0)]
    );
}

#[test]
fn a_metric_that_was_not_measured_is_unknown() {
    let run = Run::new("gfx1100", "v_nop", "run ps valu");
    let figures = Figures::new(&run.program, &run.trace, &run.waves, &[]);
    let known = Metric::PER_RECORD.map(|metric| {
        figures.line(run.line(0)).unwrap().measured.value(metric, Statistic::Total).is_some()
    });
    assert_eq!(known, [true, false, false, false, false]);
}

#[test]
fn active_lanes_follow_the_population_tokens() {
    let script = "run ps valu lanes=16 valu; run ps valu lanes=32 valu";
    let lanes =
        |run: &Run| [0, 1].map(|index| run.figures().line(run.line(index)).unwrap().lanes());
    assert_eq!(lanes(&Run::new("gfx1201", "v_nop; v_nop", script)), [Some(64.0), Some(24.0)]);
    assert_eq!(lanes(&Run::new("gfx1100", "v_nop; v_nop", "run ps valu valu")), [None, None]);
}

#[test]
fn a_called_function_has_its_own_cost() {
    let scenario = Scenario::new("gfx1100")
        .shader("a", HwStage::Cs, "s_swappc_b64; s_endpgm")
        .function("f", "v_nop; s_setpc_b64")
        .script("dispatch a; run cs jump=f +10 valu +70 jump=a+4 +20 end");
    let run = Run::of(&scenario);
    let functions = run.figures().functions();
    assert_eq!(functions[1].function, run.shader);
    assert_eq!(functions[0].hits, 2);
    assert!(functions[0].latency > 70);
    assert_eq!(functions[0].latency + functions[1].latency, 100);
}
