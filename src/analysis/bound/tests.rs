use rgp_decoder::testing::AttRun;
use rgp_decoder::testing::elf::Shader;

use super::*;
use crate::analysis::fixture::{SIMDS, dispatch_of, repeated};
use crate::session::Session;

fn verdict(session: &Session) -> (Option<Bound>, String) {
    let verdict = session.verdict(session.shaders()[0].key).unwrap();
    (verdict.bound, verdict.to_string())
}

const LOAD: &str = "buffer_load_b32 v1, v0, s[0:3], 0 offen; s_waitcnt vmcnt(0)";

#[test]
fn each_bound_has_a_trace_that_gives_it() {
    let mixed = format!("{LOAD}; {}", "v_nop;".repeat(45));
    for (source, tokens, bound, text) in [
        (&*"v_nop;".repeat(95), "valu*95", Bound::Valu, "VALU-bound: 96% busy"),
        (&"s_mov_b32;".repeat(95), "salu*95", Bound::Salu, "SALU-bound: 96% busy"),
        (LOAD, "vmem +95 imm", Bound::Memory, "Memory-bound: 96% of its time, VALU 0% busy"),
        // One counter serves both, so blame must tell them apart.
        ("s_load_b32 s0, s[2:3], 0; s_waitcnt lgkmcnt(0)", "smem +95 imm", Bound::Memory, "Memory"),
        ("ds_load_b32 v1, v0; s_waitcnt lgkmcnt(0)", "lds +95 imm", Bound::Lds, "LDS-bound"),
        ("exp mrt0 v0, v0, v0, v0", "ready +95 export", Bound::Export, "Export-bound"),
        ("s_barrier; v_nop", "barrier +95 valu", Bound::Barrier, "Barrier-bound"),
        ("v_nop; v_nop", "valu +95 valu", Bound::Fetch, "Fetch-bound"),
        (LOAD, "+300 vmem +95 imm", Bound::Mixed, "Mixed: 75% of its time precedes its first line"),
        (&mixed, "vmem +40 imm valu*45", Bound::Mixed, "Mixed: VALU 51%, memory 45% of its time"),
    ] {
        let (found, said) = verdict(&repeated(source, tokens));
        assert!(found == Some(bound) && said.starts_with(text), "{source}: {said}");
    }
}

#[test]
fn the_matrix_unit_works_on_while_its_wave_waits() {
    let step = "v_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]; ds_read_b32 v4, v5; \
                s_waitcnt lgkmcnt(0);";
    let said = |wait: u32| {
        let script = format!("run cs {};", format!("valu lds +{wait} imm ").repeat(20));
        verdict(&dispatch_of("gfx942", &step.repeat(20), Shader::cs, &script.repeat(2 * SIMDS)))
    };
    let (bound, text) = said(24);
    assert!(bound == Some(Bound::Matrix) && text.starts_with("Matrix-bound: 9"), "{text}");
    let (bound, text) = said(312);
    assert!(bound == Some(Bound::Lds) && text.ends_with("matrix 10% busy"), "{text}");
}

#[test]
fn on_gfx10_the_waiting_after_a_waits_token_is_the_waits() {
    let source = format!("{LOAD}; s_nop 0; v_nop");
    let script = "run cs vmem imm +95 imm valu;".repeat(SIMDS);
    let session = dispatch_of("gfx1030", &source, Shader::cs, &script);
    assert_eq!(verdict(&session).0, Some(Bound::Memory));
}

#[test]
fn a_small_sample_gets_no_verdict_but_underfilled() {
    let few = "run cs vmem +95 imm;".repeat(FEWEST_WAVES - 1);
    let alone = verdict(&dispatch_of("gfx1100", LOAD, Shader::cs, &few));
    assert_eq!(alone, (Some(Bound::Underfilled), "Underfilled: 7 waves for 16 SIMDs".into()));
    let script = few + &"start cs untraced; end;".repeat(SIMDS);
    let wide = verdict(&dispatch_of("gfx1100", LOAD, Shader::cs, &script));
    assert_eq!(wide, (None, "No verdict: it takes 8 waves, and the trace has 7".into()));
}

#[test]
fn an_engine_that_a_dispatch_of_rocprofv3_lacks_adds_no_simds() {
    let script = "load k; launch k; run queue";
    let run = AttRun::new("gfx950").kernel("k", "s_endpgm").stream(1, 0, script);
    let simds = |run: &AttRun| {
        let decoded = run.decode();
        Capacity::new(&decoded.trace, decoded.capture.gpu.as_ref()).to_string()
    };
    assert_eq!(simds(&run), "at least 8 SIMDs");
    let run = run.stream(1, 1, script);
    assert_eq!(simds(&run), "at least 48 SIMDs");
    assert_eq!(simds(&run.stream(2, 0, script)), "at least 24 SIMDs");
}

#[test]
fn a_verdict_needs_no_tie_between_launches_and_events() {
    let script = "without stage-markers;".to_owned() + &"run cs vmem +95 imm;".repeat(SIMDS);
    let session = dispatch_of("gfx1100", LOAD, Shader::cs, &script);
    assert!(session.unattributed().is_some() && session.findings().is_empty());
    assert_eq!(verdict(&session).0, Some(Bound::Memory));
}

#[test]
#[ignore = "needs the corpus"]
fn the_real_gemm_is_underfilled_and_the_frames_lighting_is_bound_by_the_vector_alu() {
    assert_eq!(verdict(&Session::corpus("tinygrad/gfx1100-gemm")).0, Some(Bound::Underfilled));
    let lighting = verdict(&Session::corpus("modelled/frame-gfx1100"));
    assert_eq!(lighting.1, "VALU-bound: 98% busy, waits 99% hidden");
}
