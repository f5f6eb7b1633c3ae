use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;

use super::*;
use crate::analysis::fixture::Run;

/// Each loop's lines, depth, entries, and least and most trips.
fn loops(run: &Run) -> Vec<(Range<usize>, usize, u64, [u32; 2])> {
    let paths = Paths::new(&run.program, &run.trace, &run.waves);
    let describe = |it: &Loop| {
        (
            it.lines.clone(),
            it.depth,
            it.trips.count(),
            [it.trips.min(), it.trips.max()].map(Option::unwrap),
        )
    };
    paths.loops(run.shader).iter().map(describe).collect()
}

#[test]
fn four_waves_run_a_loop_ten_times() {
    let wave = format!("run ps salu {}valu not-taken;", "valu taken ".repeat(9));
    let run = Run::new(
        "gfx1100",
        "s_mov_b32; top: s_delay_alu; v_nop; s_cbranch_scc1 top",
        &wave.repeat(4),
    );
    let figures = run.figures();
    let [body, edge] = [2, 3].map(|index| figures.line(run.line(index)).unwrap());
    assert_eq!((body.measured.hits, edge.taken, edge.measured.hits), (40, 36, 40));
    assert_eq!(loops(&run), [(1..4, 1, 4, [10, 10])]);
    let paths = Paths::new(&run.program, &run.trace, &run.waves);
    assert_eq!([0, 1].map(|block| paths.entries(run.shader, block)), [4, 40]);
}

#[test]
fn nested_loops_count_their_own_trips_and_iterations() {
    let source = "outer: s_mov_b32; inner: v_nop; s_cbranch_scc1 inner; s_cbranch_scc0 outer";
    let script =
        "run ps salu valu taken valu taken valu not-taken taken salu valu not-taken not-taken";
    let run = Run::new("gfx1100", source, script);
    assert_eq!(loops(&run), [(0..4, 1, 1, [2, 2]), (1..3, 2, 2, [1, 3])]);
    let iterations = |index| iterations(&run.program, &run.trace, 0, run.line(index));
    assert_eq!(iterations(0), [0..8, 8..12]);
    assert_eq!(iterations(1), [1..3, 3..5, 5..7, 9..11]);
    assert!(iterations(4).is_empty());
}

#[test]
fn a_loop_that_is_entered_in_its_middle_counts_its_header() {
    let source =
        "s_branch head; latch: s_cbranch_scc1 done; head: v_nop; s_branch latch; done: s_nop";
    let run = Run::new("gfx1100", source, "run ps taken valu taken not-taken valu taken taken imm");
    assert_eq!(loops(&run), [(1..4, 1, 1, [2, 2])]);
}

#[test]
fn a_backward_branch_that_closes_no_cycle_is_no_loop() {
    let source = "s_branch rare; back: s_branch done; rare: s_branch back; done: s_nop";
    assert_eq!(loops(&Run::new("gfx1100", source, "run ps taken taken taken imm")), []);
}

#[test]
fn a_call_counts_its_targets_and_does_not_leave_its_loop() {
    let call = |name| format!("jump={name} +9 valu jump=a+4 +9");
    let script = format!(
        "dispatch a; run cs {} taken {} taken {} not-taken",
        call("f"),
        call("g"),
        call("g")
    );
    let scenario = Scenario::new("gfx1100")
        .shader("a", HwStage::Cs, "top: s_swappc_b64; s_cbranch_scc1 top; s_endpgm")
        .function("f", "v_nop; s_setpc_b64")
        .function("g", "v_mov_b32; s_setpc_b64")
        .script(&script);
    let run = Run::of(&scenario);
    let name = |line| &*run.program.function(run.program.resolve(line).unwrap().0).symbol;
    let targets = Paths::new(&run.program, &run.trace, &run.waves).targets(run.line(0));
    assert_eq!(
        Vec::from_iter(targets.iter().map(|it| (name(it.line), it.count))),
        [("g", 2), ("f", 1)]
    );
    assert_eq!(loops(&run), [(0..2, 1, 1, [3, 3])]);
    assert_eq!(iterations(&run.program, &run.trace, 0, run.line(0)), [0..4, 4..8, 8..12]);
}

#[test]
fn a_long_branch_closes_a_loop() {
    let source = "v_nop; s_cbranch_scc1 done; s_getpc_b64 s[0:1]; s_add_u32 s0, s0, -12
        s_addc_u32 s1, s1, -1; s_setpc_b64 s[0:1]; done: s_endpgm";
    let again = "valu not-taken salu salu salu jump=a +9";
    let script = format!("dispatch a; run cs {again} {again} valu taken");
    let run = Run::of(&Scenario::new("gfx1100").shader("a", HwStage::Cs, source).script(&script));
    assert_eq!(loops(&run), [(0..6, 1, 1, [3, 3])]);
}
