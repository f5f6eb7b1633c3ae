//! Waves that do not quite fit their code, and code that is not what ran.

use rgp_decoder::HwStage::{Cs, Gs, Ps};
use rgp_decoder::ProblemKind;
use rgp_decoder::testing::surprise::{Deviation, Surprise, Written};
use rgp_decoder::testing::{Decoded, Scenario, exercise};
use rgp_decoder::trace::RepairKind::{Missing, Replaced, Surplus};
use rgp_decoder::trace::{Cause, Confidence, RepairKind, Status, Verdict};

use crate::learn::{options, surprised};

/// Code in which no two neighbours give the same token, and its tokens.
const FILLER: (&str, &str) = ("s_mov_b32; v_nop; s_load_b32; ds_load_b32; ", "salu valu smem lds ");

/// One wave, with enough instructions around these to afford a few repairs.
fn scenario(target: &str, program: &str, tokens: &str) -> Scenario {
    let (code, filler) = (FILLER.0.repeat(6), FILLER.1.repeat(6));
    Scenario::new(target)
        .shader("a", Cs, &format!("{code} {program}; {code} s_endpgm"))
        .script(&format!("launch a; run queue {filler} {tokens} {filler}"))
}

/// Each repair with its record, counted from the end of the filler, and its mnemonic.
fn repairs(decoded: &Decoded, wave: usize) -> Vec<(RepairKind, u32, &'static str)> {
    exercise::check(decoded);
    let mnemonic = |line| {
        let (function, index) = decoded.program.resolve(line).unwrap();
        decoded.program.listing(function).instructions()[index].mnemonic().unwrap()
    };
    let repairs = decoded.trace.waves[wave].repairs.iter();
    repairs.map(|it| (it.kind, it.record - 24, mnemonic(it.line))).collect()
}

fn statuses(decoded: &Decoded) -> Vec<&'static str> {
    let wave = &decoded.trace.waves[0];
    decoded.trace.records(wave).iter().map(|record| wave.status(&record).name()).collect()
}

#[test]
fn one_waves_oddity_is_a_repair_and_no_rule() {
    for target in ["gfx900", "gfx1030", "gfx1100", "gfx1201"] {
        for (tokens, repair, verdict, unresolved) in [
            ("valu valu", (Missing, 1, "s_sendmsg"), Verdict::Complete, 0),
            ("valu message smem valu", (Surplus, 2, "v_add_f32"), Verdict::Partial, 1),
            ("valu smem valu", (Replaced, 1, "s_sendmsg"), Verdict::Complete, 0),
        ] {
            let scenario = scenario(target, "v_mov_b32; s_sendmsg; v_add_f32", tokens);
            let decoded = scenario.decode();
            let wave = &decoded.trace.waves[0];
            assert_eq!(repairs(&decoded, 0), [repair], "{target}: {tokens}");
            assert_eq!(
                (wave.verdict, wave.unresolved, wave.confidence),
                (verdict, unresolved, Confidence::Inferred)
            );
            assert_eq!(wave.cause, (unresolved > 0).then_some(Cause::Mismatch));
            assert!(decoded.trace.learned.is_empty() && wave.ambiguous_records().is_empty());
            let strict = Decoded::with(scenario.bytes(), &options(true, Vec::new()));
            assert_eq!(strict.trace.waves[0].verdict, Verdict::Failed);
        }
    }
}

#[test]
fn only_the_records_that_equal_alignments_place_differently_are_ambiguous() {
    let decoded = scenario("gfx1100", &"v_mov_b32; ".repeat(5), "valu*4").decode();
    assert_eq!(repairs(&decoded, 0), [(Missing, 2, "v_mov_b32")]);
    assert_eq!(decoded.trace.waves[0].ambiguous_records(), [24, 25, 26, 27]);
    assert_eq!(
        statuses(&decoded)[23..29],
        ["inferred", "ambiguous", "ambiguous", "ambiguous", "ambiguous", "inferred"]
    );
}

#[test]
fn a_stray_immediate_is_the_surplus_and_not_a_skipped_instruction() {
    let decoded = scenario("gfx1100", &"v_mov_b32; ".repeat(5), "valu imm valu*4").decode();
    assert_eq!(repairs(&decoded, 0), [(Surplus, 1, "v_mov_b32")]);
    assert_eq!(statuses(&decoded)[24..27], ["inferred", "mismatch", "inferred"]);
}

#[test]
fn a_branch_without_its_token_is_followed_the_way_that_fits() {
    let program = "top: s_sendmsg; s_cbranch_execz past; buffer_load_b32; exp; past: v_mov_b32; s_cbranch_scc1 top";
    let (whole, short) = ("message not-taken vmem export valu", "message taken valu");
    for (tokens, repair) in [
        (format!("{whole} {short} not-taken"), (Missing, 5, "s_cbranch_scc1")),
        (format!("{short} taken {whole}"), (Missing, 9, "s_cbranch_scc1")),
        (format!("message valu taken {whole} not-taken"), (Missing, 1, "s_cbranch_execz")),
        (format!("{short} taken taken {whole} not-taken"), (Surplus, 4, "s_sendmsg")),
    ] {
        let found = repairs(&scenario("gfx1100", program, &tokens).decode(), 0);
        assert!(
            matches!(found[..], [(kind, at, _)] if kind == repair.0 && at.abs_diff(repair.1) <= 1),
            "{found:?}"
        );
        assert!(repair.0 == Surplus || found == [repair]);
    }
}

#[test]
fn repairs_reach_into_a_called_function_and_behind_a_prolog() {
    let (code, filler) = (FILLER.0.repeat(6), FILLER.1.repeat(6));
    let decoded = Scenario::new("gfx1100")
        .shader("a", Cs, "s_swappc_b64; v_nop; s_endpgm")
        .function("f", &format!("{code} s_sendmsg; s_setpc_b64"))
        .shader("vs", Gs, &format!("{code} s_sendmsg; s_endpgm"))
        .script(&format!(
            "dispatch a; run cs jump=f {filler} jump=a+4 valu; drain
             draw gs=vs gs=0x7000; run gs vmem jump=0x9000 {filler} vmem message"
        ))
        .decode();
    assert_eq!(repairs(&decoded, 0), [(Missing, 1, "s_sendmsg")]);
    assert_eq!(repairs(&decoded, 1), [(Surplus, 2, "s_sendmsg")]);
    let wave = &decoded.trace.waves[1];
    let unresolved = decoded.trace.records(wave).iter().filter(|record| record.line.is_none());
    let causes: Vec<_> = unresolved.map(|record| wave.status(&record)).collect();
    assert_eq!(
        causes,
        [Cause::VertexProlog, Cause::VertexProlog, Cause::Mismatch].map(Status::Unresolved)
    );
}

#[test]
fn a_long_wave_is_repaired_all_the_way_through() {
    let trip =
        |trip: usize| if trip % 100 == 50 { "salu smem taken;" } else { "salu valu smem taken;" };
    let tokens: String = (0..2000).map(trip).collect();
    let decoded = Scenario::new("gfx1100")
        .shader("a", Cs, "top: s_mov_b32; v_nop; s_load_b32; s_cbranch_scc1 top; s_endpgm")
        .script(&format!("launch a; start queue; {tokens} salu valu smem not-taken end"))
        .decode();
    let found = repairs(&decoded, 0);
    assert!(found.len() == 20 && found.iter().all(|it| (it.0, it.2) == (Missing, "v_nop")));
}

#[test]
fn a_wave_that_needs_many_repairs_for_its_length_fails() {
    let decoded = scenario("gfx1100", "s_sendmsg", "message vmem*4").decode();
    assert_eq!(
        (decoded.trace.waves[0].verdict, decoded.trace.waves[0].resolved),
        (Verdict::Failed, 0)
    );
    assert_eq!(repairs(&scenario("gfx1100", "s_sendmsg", "message vmem*3").decode(), 0).len(), 3);
}

#[test]
fn tokens_that_are_dropped_and_added_at_random_leave_nothing_exact_and_wrong() {
    let rarely =
        |opcodes, deviation| Surprise { permille: 8, ..Surprise::always(opcodes, deviation) };
    let noise = [rarely("", Deviation::Silent), rarely("", Deviation::After(Written::Immediate))];
    for seed in 0..8 {
        let (surprised, decoded) = surprised("gfx1100", seed, &noise);
        let score = surprised.score(&decoded);
        assert!(score.percent() >= 95.0 && score.exact_and_wrong == 0, "seed {seed}: {score:?}");
        assert!(decoded.trace.learned.is_empty(), "seed {seed}: {:?}", decoded.trace.learned);
    }
}

/// `brick` and `plaster` gave the same tokens, but the capture has other code for `brick`.
fn stale(brick: &str) -> Scenario {
    let (code, filler) = (FILLER.0.repeat(6), FILLER.1.repeat(6));
    let waves = format!("run ps salu {filler};").repeat(4);
    Scenario::new("gfx1100")
        .shader("brick", Ps, &format!("{brick}; {code} s_endpgm"))
        .shader("plaster", Ps, &format!("s_mov_b32; {code} s_endpgm"))
        .script(&format!("draw ps=brick; draw ps=plaster; {waves} pass ps; {waves}"))
}

#[test]
fn a_stale_shaders_waves_are_never_exact_and_a_problem_names_it() {
    for (brick, strict, stays) in [
        ("v_nop", false, true),
        ("v_nop", true, false),
        ("v_mov_b32", false, true),
        ("v_nop; v_nop; s_load_b32; ds_load_b32; v_nop", false, false),
    ] {
        let scenario = stale(brick);
        let Decoded { program, trace, .. } =
            Decoded::with(scenario.bytes(), &options(strict, Vec::new()));
        let own =
            program.shaders().find(|it| it.1.address.get() == scenario.address("brick")).unwrap().0;
        for wave in &trace.waves[..4] {
            assert_eq!(
                (wave.shader == Some(own), wave.confidence),
                (stays, Confidence::Inferred),
                "{brick}"
            );
        }
        let problem = trace.problems.iter().find(|it| it.kind == ProblemKind::ShaderMisfit(own));
        assert!(
            problem.is_some_and(|it| it.message.contains(&program.function(own).name)),
            "{brick}"
        );
        assert!(trace.learned.is_empty());
    }
}

#[test]
fn a_rule_that_rests_on_one_line_comes_with_a_problem_that_names_the_shader() {
    let (code, filler) = (FILLER.0.repeat(6), FILLER.1.repeat(6));
    let trace = Scenario::new("gfx1100")
        .shader("a", Ps, &format!("v_mov_b32; {code} s_endpgm"))
        .script(&format!("draw ps=a; {}", format!("run ps salu {filler};").repeat(4)))
        .decode()
        .trace;
    assert_eq!(trace.learned.len(), 1);
    assert_eq!(trace.problems[0].kind, ProblemKind::ShaderMisfit(trace.waves[0].shader.unwrap()));
}

#[test]
fn a_sub_vector_loop_is_walked_although_its_tokens_do_not_say_which_way_it_went() {
    for trips in [1, 2] {
        let decoded = Scenario::new("gfx1030")
            .shader("a", Cs, "s_subvector_loop_begin s0, past; top: v_nop; s_subvector_loop_end s0, top; past: s_nop; s_endpgm")
            .script(&format!("launch a; run queue kind=112 {} imm", "valu kind=113 ".repeat(trips)))
            .decode();
        let body = ["v_nop", "s_subvector_loop_end"].repeat(trips);
        assert_eq!(
            decoded.mnemonics(0),
            [&["s_subvector_loop_begin"], &body[..], &["s_nop", "s_endpgm"]].concat()
        );
        assert!(decoded.trace.waves[0].repairs.is_empty());
    }
}
