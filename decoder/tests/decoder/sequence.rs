//! Records and code to the executed path.

use rgp_decoder::HwStage::{Cs, Gs, Ps, Vs};
use rgp_decoder::isa::Class;
use rgp_decoder::testing::elf::Shader;
use rgp_decoder::testing::{Decoded, Scenario};
use rgp_decoder::trace::{Cause, Confidence, DecidedBy, Token, Verdict};
use rgp_decoder::{ApiStage, Effect, Emission, Generation, Rule, Subject};

fn decode(target: &str, program: &str, tokens: &str) -> Decoded {
    Scenario::new(target)
        .shader("a", Cs, program)
        .script(&format!("launch a; run queue {tokens}"))
        .decode()
}

#[track_caller]
fn check(target: &str, program: &str, tokens: &str, expected: &str) {
    let decoded = decode(target, program, tokens);
    assert_eq!(decoded.mnemonics(0).join(" "), expected, "{:?}", decoded.trace.waves[0]);
    assert_eq!(decoded.trace.waves[0].verdict, Verdict::Complete);
}

#[test]
fn a_loop_is_walked_as_its_branch_tokens_say() {
    for target in crate::timing::RDNA.into_iter().chain(["gfx900", "gfx950"]) {
        check(
            target,
            "top: v_nop; s_cbranch_scc1 top; s_branch done; s_nop; done: s_endpgm",
            "valu taken valu not-taken taken",
            "v_nop s_cbranch_scc1 v_nop s_cbranch_scc1 s_branch s_endpgm",
        );
    }
}

#[test]
fn waves_with_the_same_tokens_keep_their_own_shader_times_and_verdict() {
    let decoded = Scenario::new("gfx1100")
        .shader("a", Cs, "v_nop; s_endpgm")
        .shader("b", Cs, "v_mov_b32; s_endpgm")
        .shader("c", Cs, "v_nop; v_nop; s_endpgm")
        .script(
            "launch a; run queue valu +1; launch b; run queue +2 valu +1; \
             launch a; run queue +3 valu +1; launch c; start queue; +4 valu",
        )
        .decode();
    let paths: Vec<_> = (0..4).map(|wave| decoded.path(wave)).collect();
    assert_eq!(paths, ["1 v_nop", "2 v_mov_b32", "3 v_nop", "4 v_nop"]);
    let [a, b, again, c] = &decoded.trace.waves[..] else { panic!() };
    assert!(a.shader == again.shader && a.shader != b.shader && a.shader != c.shader);
    assert_eq!((again.verdict, c.verdict), (Verdict::Complete, Verdict::Truncated));
}

#[test]
fn each_of_more_ways_than_are_remembered_gets_its_own_lines() {
    const BRANCHES: usize = 16;
    let is_taken = |wave: usize, branch: usize| (wave % 33_000) >> branch & 1 == 1;
    let program = (0..BRANCHES).map(|at| format!("s_cbranch_scc1 past{at}; v_nop; past{at}:"));
    let script = (0..34_000).map(|wave| {
        let tokens =
            (0..BRANCHES).map(|at| if is_taken(wave, at) { "taken " } else { "not-taken valu " });
        format!("run queue {};", tokens.collect::<String>())
    });
    let Decoded { program, trace, .. } = Scenario::new("gfx1100")
        .shader("a", Cs, &(program.collect::<Vec<_>>().join(" ") + " s_endpgm"))
        .script(&format!("launch a; {}", script.collect::<String>()))
        .decode();
    assert_eq!(trace.waves.len(), 34_000);
    for (number, wave) in trace.waves.iter().enumerate() {
        let ran = |&line: &usize| line % 2 == 0 || !is_taken(number, line / 2);
        let lines = trace.records(wave).lines().iter();
        let indices = lines.map(|&line| program.resolve(line).unwrap().1);
        assert!(indices.eq((0..=2 * BRANCHES).filter(ran)), "wave {number}");
    }
}

#[test]
fn depctr_has_a_token_on_gfx11_and_none_on_gfx12() {
    check(
        "gfx1100",
        "s_delay_alu; s_waitcnt_depctr; v_nop; s_endpgm",
        "imm valu",
        "s_waitcnt_depctr v_nop s_endpgm",
    );
    check("gfx1201", "s_delay_alu; s_wait_alu; v_nop; s_endpgm", "valu", "v_nop s_endpgm");
}

#[test]
fn an_instruction_skipped_at_exec_zero_gives_an_immediate() {
    check(
        "gfx1100",
        "v_nop; v_mov_b32; s_nop; s_endpgm",
        "imm imm imm",
        "v_nop v_mov_b32 s_nop s_endpgm",
    );
}

#[test]
fn a_token_too_many_or_too_few_fails_the_whole_wave() {
    for (tokens, record, expected, arrived) in [
        ("valu valu salu", 1, "salu", "valu"),
        ("salu", 0, "valu or immediate", "salu (kind 0)"),
        ("valu", 1, "salu", "wave end"),
        ("valu salu valu", 2, "wave end", "valu"),
    ] {
        let decoded = decode("gfx1100", "v_nop; s_mov_b32; s_endpgm", tokens);
        let (wave, records) = (&decoded.trace.waves[0], decoded.mnemonics(0));
        assert_eq!(
            (wave.verdict, wave.cause, wave.resolved),
            (Verdict::Failed, Some(Cause::Mismatch), 0)
        );
        assert!(
            records.iter().all(|&name| name == "?") && wave.unresolved as usize == records.len()
        );
        let mismatch = wave.mismatch.as_ref().unwrap();
        assert_eq!(
            (mismatch.record, &*mismatch.expected, &*mismatch.arrived),
            (record, expected, arrived)
        );
        assert_eq!((mismatch.last_good.is_some(), mismatch.offset.is_some()), (record > 0, true));
    }
}

#[test]
fn a_wave_must_end_on_s_endpgm_even_without_a_record_for_it() {
    assert_eq!(
        decode("gfx1100", "v_nop; s_endpgm", "valu +1").trace.waves[0].verdict,
        Verdict::Complete
    );
    assert_eq!(
        decode("gfx1100", "v_nop; v_nop; s_endpgm", "valu +1").trace.waves[0].verdict,
        Verdict::Failed
    );
}

#[test]
fn a_program_without_tokens_cannot_spin() {
    let decoded = decode("gfx1100", "top: s_delay_alu; s_branch top", "valu");
    assert_eq!(decoded.trace.waves[0].verdict, Verdict::Failed);
    let decoded = decode("gfx1100", "s_delay_alu; s_delay_alu", "valu");
    assert_eq!(decoded.trace.waves[0].mismatch.as_ref().unwrap().line, None);
}

#[test]
fn backtracking_over_many_exports_is_bounded() {
    let program = "exp; ".repeat(3000) + "s_mov_b32; s_endpgm";
    let decoded = decode("gfx1100", &program, "imm*1500 valu");
    assert_eq!(decoded.trace.waves[0].cause, Some(Cause::SearchLimit));
}

#[test]
fn a_silent_export_does_not_take_the_next_waits_token() {
    let decoded = decode("gfx1100", "exp; exp; s_waitcnt; v_nop; s_endpgm", "imm valu");
    assert_eq!(decoded.mnemonics(0), ["s_waitcnt", "v_nop", "s_endpgm"]);
    assert_eq!(decoded.trace.waves[0].confidence, Confidence::Inferred);
}

#[test]
fn an_export_is_timed_and_its_grants_are_not() {
    let decoded = decode("gfx1201", "exp; s_endpgm", "ready +40 export kind=22 kind=23");
    let first = decoded.trace.records(&decoded.trace.waves[0]).iter().next().unwrap();
    assert_eq!((first.token, first.stall, first.duration), (Token::Export, 40, 41));
    assert_eq!((decoded.trace.waves[0].resolved, decoded.trace.streams[0].unknown_tokens), (2, 0));
}

#[test]
fn an_unknown_kind_is_named_as_the_cause_and_a_rule_places_it() {
    let scenario = Scenario::new("gfx1100").shader("a", Cs, "v_nop; v_mov_b32; s_endpgm");
    let file = scenario.script("launch a; run queue valu kind=124").bytes();
    assert_eq!(Decoded::new(file.clone(), &[]).trace.waves[0].cause, Some(Cause::UnknownToken));
    let rule = |subject, tokens| Rule {
        generations: vec![Generation::Gfx11],
        effect: Effect::Emits(subject, tokens),
    };
    let rules = [
        rule(Subject::Opcode("v_mov_b32".into()), vec![Emission::Kind(124)]),
        rule(Subject::Class(Class::Valu), vec![Emission::Token(Token::Valu)]),
    ];
    assert_eq!(Decoded::new(file, &rules).mnemonics(0), ["v_nop", "v_mov_b32", "s_endpgm"]);
}

#[test]
fn a_word_of_no_encoding_is_named_as_the_cause() {
    let decoded = decode("gfx1100", "v_nop; .long 0xffffffff; s_endpgm", "valu valu");
    assert_eq!(decoded.trace.waves[0].cause, Some(Cause::UnknownEncoding));
}

#[test]
fn a_ray_crosses_three_code_objects() {
    for target in ["gfx1030", "gfx1100", "gfx1201"] {
        let decoded = Scenario::new(target)
            .custom("launch", "s_mov_b32; s_setpc_b64", |code| Shader::new(Cs, &[ApiStage::Rt], code))
            .function("rgen", "v_nop; s_swappc_b64; v_mov_b32; s_endpgm")
            .function("chit", "buffer_load_b32; s_setpc_b64")
            // An address can come after later tokens, and after the wave's end.
            .script("dispatch launch; run cs salu jump=rgen valu jump vmem pc=chit jump valu; pc=rgen+8")
            .decode();
        let wave = &decoded.trace.waves[0];
        let lines = decoded.trace.records(wave).lines().iter();
        let places: Vec<_> = lines
            .map(|&line| decoded.program.resolve(line).unwrap())
            .map(|(f, i)| (f.index(), i))
            .collect();
        assert_eq!(places, [(0, 0), (0, 1), (1, 0), (1, 1), (2, 0), (2, 1), (1, 2), (1, 3)]);
        assert_eq!((wave.verdict, wave.confidence), (Verdict::Complete, Confidence::Exact));
    }
}

#[test]
fn a_direct_call_needs_no_address() {
    check(
        "gfx1100",
        "s_call_b64 s[0:1], f; s_nop; f: v_nop; s_endpgm",
        "jump valu",
        "s_call_b64 v_nop s_endpgm",
    );
}

#[test]
fn the_main_part_after_a_prolog_lands_on_its_recorded_copy() {
    let decoded = Scenario::new("gfx1100")
        .shader("vs", Gs, "v_nop; exp; s_endpgm")
        .script("draw gs=vs gs=0x7000; run gs vmem jump=0x9000 valu export")
        .decode();
    let wave = &decoded.trace.waves[0];
    assert_eq!(decoded.mnemonics(0), ["?", "?", "v_nop", "exp", "s_endpgm"]);
    assert_eq!((wave.verdict, wave.cause), (Verdict::Partial, Some(Cause::VertexProlog)));
    assert_eq!((wave.confidence, wave.resolved, wave.unresolved), (Confidence::Inferred, 3, 2));
    assert!(wave.shader.is_some());
}

#[test]
fn an_epilog_and_a_copy_shader_keep_their_timing() {
    let decoded = Scenario::new("gfx1030")
        .shader("ps", Ps, "v_nop; s_setpc_b64")
        .custom("gs", "s_endpgm", |code| Shader::new(Gs, &[ApiStage::Gs], code))
        .script("draw ps=ps gs=gs vs=0x7000; run vs vmem export; run ps valu jump=0x9000 +6 export")
        .decode();
    assert_eq!(decoded.path(1), "1 v_nop; 2 s_setpc_b64; 8 ?; 9 ?");
    let [copy, pixel] = &decoded.trace.waves[..] else { panic!() };
    assert_eq!((copy.stage, copy.shader, copy.cause), (Some(Vs), None, Some(Cause::CopyShader)));
    assert_eq!((pixel.cause, pixel.confidence), (Some(Cause::PixelEpilog), Confidence::Exact));
}

#[test]
fn the_bind_marker_tells_which_code_held_a_reused_address() {
    let scenario = Scenario::new("gfx1100")
        .custom_at("old", 0x10000, "v_nop; s_endpgm", Shader::cs)
        .custom_at("new", 0x10000, "v_mov_b32; s_endpgm", Shader::cs);
    let decoded =
        scenario.clone().script("launch old; run queue valu; launch new; run queue valu").decode();
    assert_eq!([decoded.mnemonics(0)[0], decoded.mnemonics(1)[0]], ["v_nop", "v_mov_b32"]);
    assert!(decoded.trace.waves.iter().all(|wave| wave.confidence == Confidence::Exact));
    let unbound = scenario.script("without markers; launch old; run queue valu").decode();
    assert_ne!(unbound.trace.waves[0].confidence, Confidence::Exact);
}

#[test]
fn a_search_finds_a_shader_among_thousands_when_no_register_names_it() {
    let scenario = Scenario::new("gfx1100").shader("a", Ps, "v_nop; s_mov_b32; exp; s_endpgm");
    let target = rgp_decoder::Target::from_name("gfx1100").unwrap();
    let builder = scenario.script("run ps valu salu export").builder().unused_pipelines(
        target,
        1 << 32,
        2000,
    );
    let decoded = Decoded::new(builder.b00p(), &Rule::built_in());
    let wave = &decoded.trace.waves[0];
    assert_eq!(
        (wave.decided_by, wave.confidence, wave.resolved),
        (Some(DecidedBy::Search), Confidence::Inferred, 4)
    );
}

#[test]
fn a_search_that_finds_two_shaders_is_ambiguous() {
    let scenario = Scenario::new("gfx1100").shader("a", Ps, "v_nop; s_endpgm").shader(
        "b",
        Ps,
        "v_mov_b32; s_endpgm",
    );
    assert_eq!(
        scenario.script("run ps valu").decode().trace.waves[0].confidence,
        Confidence::Ambiguous
    );
}

#[test]
fn a_foreign_wave_that_was_given_up_stays_out_of_the_figures() {
    use rgp_decoder::trace::{ForeignRecord, ForeignWave};
    for (placed, verdict, resolved) in [(2, Verdict::Complete, 2), (1, Verdict::Failed, 0)] {
        let Decoded { program, mut trace, .. } = decode("gfx1100", "v_nop; s_endpgm", "valu");
        let (start, entry) = (trace.waves[0].start, trace.waves[0].entry.unwrap());
        let record = |index: i64| {
            let address = (index < placed).then(|| entry.offset(4 * index));
            ForeignRecord { time: start + 1, stall: 0, duration: 1, token: Token::Valu, address }
        };
        let records = vec![record(0), record(1)];
        let theirs = ForeignWave { stream: 0, simd: 0, slot: 0, start, end: start + 5, records };
        trace.replace_waves(&program, vec![theirs]);
        let wave = &trace.waves[0];
        assert_eq!((wave.verdict, wave.resolved, wave.event), (verdict, resolved, Some(0)));
    }
}
