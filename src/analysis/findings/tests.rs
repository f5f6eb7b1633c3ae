//! Each finding has a modelled trace that raises it, and a near twin that does not.

use rgp_decoder::HwStage;
use rgp_decoder::testing::Scenario;
use rgp_decoder::testing::elf::Shader;

use super::finding::{Finding, Kind};
use crate::analysis::fixture::{SIMDS, dispatch_of, repeated};
use crate::session::Session;

fn of_kind(session: &Session, kind: Kind) -> Vec<&Finding> {
    session.findings().iter().filter(|finding| finding.kind == kind).collect()
}

/// Checks that the first session has one finding of the kind, at this index and with these words,
/// and that its twins have none.
#[track_caller]
fn check(kind: Kind, (session, index, words): (Session, Option<usize>, &str), twins: &[Session]) {
    let [finding] = of_kind(&session, kind)[..] else { panic!("{:#?}", session.findings()) };
    let found = finding.line.and_then(|line| session.program.resolve(line));
    assert_eq!(found.map(|(_, index)| index), index, "{finding:?}");
    assert!(finding.sentence().contains(words), "{}", finding.sentence());
    assert!(
        0.0 < finding.cycles && finding.cycles <= session.frame_time().span.cycles() as f64 + 0.01
    );
    for (number, twin) in twins.iter().enumerate() {
        assert!(twin.trace.waves.iter().all(|wave| wave.unresolved == 0), "twin {number}");
        assert_eq!(of_kind(twin, kind), [] as [&Finding; 0], "twin {number}");
    }
}

fn compute(script: &str) -> Session {
    let scenario = Scenario::new("gfx1100").shader("a", HwStage::Cs, "v_nop; s_endpgm");
    Session::from_bytes(scenario.script(&format!("{script}; drain")).bytes())
}

const LOAD: &str = "buffer_load_b32 v1, v0, s[0:3], 0 offen; s_waitcnt vmcnt(0); v_nop";

#[test]
fn a_wait_is_exposed_unless_other_waves_work_meanwhile() {
    let exposed = repeated(LOAD, "vmem +200 imm valu");
    let source = format!("{LOAD}; {}", "v_nop;".repeat(99));
    // Two waves take turns: each waits while the other computes.
    let turns = "start cs slot=0; vmem; slot=1; valu*100; +1 end; slot=0; imm
        start cs slot=1; vmem; slot=0; valu*100; +1 end; slot=1; imm;";
    let script = format!("start cs slot=1; vmem imm; {} valu*100; end", turns.repeat(10));
    let hidden = dispatch_of("gfx1100", &source, Shader::cs, &script);
    assert!(hidden.verdict(hidden.shaders()[0].key).unwrap().hidden > Some(0.9));
    let words = "(0% hidden), which waits for buffer_load_b32 at +0x0, issued 1 cycle earlier";
    check(Kind::ExposedWait, (exposed, Some(1), words), &[hidden]);
}

#[test]
fn a_wait_for_a_store_is_not_told_to_load_earlier() {
    let source = "buffer_store_b32 v1, v0, s[0:3], 0 offen; s_waitcnt_vscnt null, 0";
    check(Kind::ExposedWait, (repeated(source, "vmem +200 imm"), Some(1), "store earlier"), &[]);
}

#[test]
fn too_few_waves_give_no_finding_about_lines() {
    let script = "run cs vmem +200 imm valu;".repeat(7) + &"start cs untraced; end;".repeat(SIMDS);
    assert_eq!(dispatch_of("gfx1100", LOAD, Shader::cs, &script).findings(), []);
}

#[test]
fn occupancy_counts_only_if_the_shader_reaches_its_limit() {
    let together = |shader: fn(&[u8]) -> Shader, waves: usize| {
        let each = |statement: &str| -> String {
            (0..waves).map(|slot| statement.replace('N', &slot.to_string())).collect()
        };
        let round = each("start cs slot=N; vmem;") + "+500 " + &each("slot=N; imm valu end;");
        dispatch_of("gfx1100", LOAD, shader, &round.repeat(SIMDS))
    };
    let hungry = |code: &[u8]| Shader::cs(code).vgprs(160);
    let words = "160 VGPRs allow 4 of 16 waves per SIMD";
    let twins = [together(hungry, 2), together(|code| Shader::cs(code).vgprs(24), 4)];
    check(Kind::Occupancy, (together(hungry, 4), Some(1), words), &twins);
}

#[test]
fn a_dispatch_underfills_unless_it_is_wide_or_other_work_runs_beside_it() {
    let starts = |origin: &str, slots: std::ops::Range<usize>| -> String {
        slots.map(|slot| format!("start {origin} slot={slot} untraced;")).collect()
    };
    let ends = |slots: std::ops::Range<usize>| -> String {
        slots.map(|slot| format!("end-untraced={slot};")).collect()
    };
    let small = format!("dispatch a; {} +5000 {}", starts("cs", 0..4), ends(0..4));
    let wide = format!("dispatch a; {} +5000 {}", starts("cs", 0..SIMDS), ends(0..SIMDS));
    let beside = format!(
        "launch a; {} dispatch a; {} +5000 {}",
        starts("queue", 0..SIMDS),
        starts("cs", SIMDS..SIMDS + 4),
        ends(0..SIMDS + 4)
    );
    let raised = (compute(&small), None, "Event 0 launches 4 waves for 16 SIMDs");
    check(Kind::Underfilled, raised, &[compute(&wide), compute(&beside)]);

    let all = starts("cs", 0..SIMDS);
    let tail = format!("dispatch a; {all} +2000 {} +3000 {}", ends(1..SIMDS), ends(0..1));
    let short = format!("dispatch a; {all} +4500 {} +500 {}", ends(1..SIMDS), ends(0..1));
    let cut_off = format!("dispatch a; {all} +2000 {} +3000 wall-clock 5", ends(1..SIMDS));
    let twins = [compute(&short), compute(&small), compute(&cut_off)];
    check(Kind::LongTail, (compute(&tail), None, "For the last 60% of event 0"), &twins);
}

#[test]
fn slow_arithmetic_counts_only_where_the_vector_alu_is_the_limit() {
    // Interpolation runs on the vector ALU too.
    let others = "v_nop; v_interp_p2_f32 v5, v2, v1, v4;".repeat(20);
    let source = format!("{} {others}", "v_rcp_f32 v1, v1;".repeat(10));
    let slow = "kind=11 +4 ".repeat(10);
    let waiting =
        repeated(&format!("{source} {LOAD}"), &format!("{slow} valu*40 vmem +200 imm valu"));
    // The same names at the ordinary rate.
    let quick = repeated(&source, "valu*50");
    let raised = repeated(&source, &format!("{slow} valu*40"));
    let words = "Transcendentals are 20% of the vector instructions but take 4";
    check(Kind::SlowArithmetic, (raised, Some(0), words), &[waiting, quick]);
}

#[test]
fn a_branch_diverges_if_most_waves_run_both_sides() {
    let shader = |flip: &str| {
        let side = "v_nop;".repeat(20);
        format!(
            "s_and_saveexec_b64 s[0:1], vcc; s_cbranch_execz else; {side}
            else: {flip}; s_cbranch_execz done; {side} done: s_mov_b64 exec, s[0:1]"
        )
    };
    let both = "salu not-taken valu*20 salu not-taken valu*20 salu";
    for flip in ["s_and_not1_b64 exec, s[0:1], exec", "s_and_not1_saveexec_b64 s[0:1], s[0:1]"] {
        let either = "run cs salu not-taken valu*20 salu taken salu
            run cs salu taken salu not-taken valu*20 salu;";
        let coherent = dispatch_of("gfx1100", &shader(flip), Shader::cs, &either.repeat(SIMDS));
        // Two `if`s in a row, and lanes that leave early.
        let others = ["s_and_b64 exec, s[0:1], vcc", "s_and_not1_b64 exec, exec, s[0:1]"];
        let [second_if, exit] = others.map(|other| repeated(&shader(other), both));
        let raised = (repeated(&shader(flip), both), Some(1), "At least 100% of the executions");
        check(Kind::Divergence, raised, &[coherent, second_if, exit]);
    }
}

#[test]
fn a_waterfall_loop_counts_if_it_goes_round() {
    let source = |compared: &str| {
        format!(
            "top: v_readfirstlane_b32 s4, v0; v_cmp_eq_u32 vcc, s4, {compared}
            s_and_saveexec_b64 s[0:1], vcc; v_nop; s_xor_b64 exec, exec, s[0:1]; s_cbranch_execnz top"
        )
    };
    let trips = |count: usize| {
        "valu valu salu valu salu taken ".repeat(count - 1) + "valu valu salu valu salu not-taken"
    };
    let twins = [repeated(&source("v0"), &trips(1)), repeated(&source("v1"), &trips(3))];
    check(Kind::Waterfall, (repeated(&source("v0"), &trips(3)), Some(0), "3.0 trips"), &twins);
}

#[test]
fn scratch_counts_by_its_cost() {
    let spill = "scratch_load_b32 v1, off, s0; s_waitcnt vmcnt(0)";
    let cheap = repeated(&format!("{spill}; {}", "v_nop;".repeat(99)), "vmem imm valu*99");
    let twins = [cheap, repeated(LOAD, "vmem +200 imm valu")];
    let raised =
        (repeated(spill, "vmem +200 imm"), Some(0), "most of all scratch_load_b32 at +0x0");
    check(Kind::Scratch, raised, &twins);
}

#[test]
fn a_scalar_load_is_repeated_only_if_its_address_cannot_change() {
    let looped = |load: &str, counter: &str| {
        let source = format!(
            "top: {load}; s_waitcnt lgkmcnt(0); s_add_u32 {counter}, {counter}, 4; s_cbranch_scc1 top"
        );
        repeated(&source, &("smem +30 imm salu taken ".repeat(3) + "smem +30 imm salu not-taken"))
    };
    let load = "s_load_b32 s8, s[2:3], 0x10";
    let twins = [looped(load, "s2"), looped(&format!("{load} glc"), "s9")];
    let raised = (looped(load, "s9"), Some(0), "loads the same address 4 times");
    check(Kind::RepeatedScalarLoad, raised, &twins);
}

#[test]
fn exports_count_if_they_stall() {
    let draw = |tokens: &str| {
        let source = "v_nop; exp mrt0 v0, v0, v0, v0; s_endpgm";
        let script = format!("draw ps=a; {} drain", format!("run ps valu {tokens};").repeat(SIMDS));
        let scenario = Scenario::new("gfx1100").shader("a", HwStage::Ps, source);
        Session::from_bytes(scenario.script(&script).bytes())
    };
    let raised = (draw("ready +100 export"), Some(1), "narrower render targets");
    check(Kind::ExportStall, raised, &[draw("export")]);
}

#[test]
fn a_barrier_counts_if_waves_wait_at_it() {
    let source = format!("s_barrier; {}", "v_nop;".repeat(20));
    let raised = (repeated(&source, "barrier +200 valu*20"), Some(0), "on s_barrier at +0x0");
    check(Kind::BarrierImbalance, raised, &[repeated(&source, "barrier valu*20")]);
}

#[test]
fn a_long_pause_is_fetch_only_if_nothing_else_explains_it() {
    let matrix = "v_wmma_f32_16x16x16_f16 v[0:3], v[8:15], v[16:23], v[0:3]; v_nop";
    let twins = [repeated("v_nop; v_nop", "valu +40 valu"), repeated(matrix, "valu +200 valu")];
    let raised = (repeated("v_nop; v_nop", "valu +200 valu"), Some(0), "after v_nop at +0x0");
    check(Kind::InstructionFetch, raised, &twins);
}

#[test]
fn a_pause_between_passes_counts_unless_it_is_short_or_data_was_lost_in_it() {
    let passes = |pause: &str| {
        let work = "dispatch a; run cs valu +5000; drain; pop";
        compute(&format!("push First; {work}; {pause} push Second; {work}"))
    };
    let raised = (passes("+2000"), None, "at the gap before Second (event 1)");
    check(Kind::IdleGpu, raised, &[passes("+20"), passes("lose; +2000")]);
}
