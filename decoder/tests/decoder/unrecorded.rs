//! Waves in code that the capture lacks: what is blamed, and which shader they belong to.

use rgp_decoder::HwStage::{Gs, Ps};
use rgp_decoder::testing::Scenario;
use rgp_decoder::trace::Cause;

/// The cause and the missing shader of the last wave. A first draw has recorded code throughout.
fn last_wave(script: &str) -> (Option<Cause>, Option<u64>) {
    let decoded = Scenario::new("gfx1030")
        .shader("vs", Gs, "v_nop; exp; s_endpgm")
        .shader("ps", Ps, "v_nop; s_setpc_b64")
        .script(&format!("draw gs=vs ps=ps; run gs valu export; drain; {script}"))
        .decode();
    let wave = decoded.trace.waves.last().unwrap();
    let missing = wave.mismatch.as_ref().and_then(|mismatch| mismatch.missing_shader);
    (wave.cause, missing.map(|address| address.get()))
}

#[test]
fn a_prolog_is_blamed_only_before_a_recorded_shader() {
    let recorded = "draw gs=vs gs=0x7000; run gs vmem jump=0x9000 valu export";
    assert_eq!(last_wave(recorded), (Some(Cause::VertexProlog), None));
    let shader_object = "draw gs=0x9000 gs=0x7000; run gs vmem jump=0x9000 salu salu export";
    assert_eq!(last_wave(shader_object), (Some(Cause::NoCode), Some(0x9000)));
}

#[test]
fn a_recorded_shader_that_does_not_fit_after_its_prolog_is_not_called_missing() {
    let script = "draw gs=vs gs=0x7000; run gs vmem jump=0x9000 lds lds lds lds lds lds";
    assert_eq!(last_wave(script).0, Some(Cause::Mismatch));
}

#[test]
fn an_epilog_is_blamed_only_after_a_recorded_shader() {
    let recorded = "draw ps=ps; run ps valu jump=0x9000 export";
    assert_eq!(last_wave(recorded), (Some(Cause::PixelEpilog), None));
    let shader_object = "draw ps=0x7000; run ps salu jump=0x9000 export";
    assert_eq!(last_wave(shader_object), (Some(Cause::NoCode), Some(0x7000)));
}

#[test]
fn a_vertex_shader_without_code_is_no_copy_shader() {
    assert_eq!(
        last_wave("draw vs=0x7000; run vs vmem export"),
        (Some(Cause::NoCode), Some(0x7000))
    );
}

#[test]
fn a_prolog_before_a_shader_that_is_not_recorded_keeps_its_own_cause() {
    for (first, causes) in [
        ("vmem imm", &[(Cause::NoCode, 3), (Cause::VertexProlog, 3)][..]),
        ("vmem lds", &[(Cause::NoCode, 6)]),
    ] {
        let script = format!("draw ps=a gs=0x7000; run gs {first} jump=0x9000 valu export");
        let scenario = Scenario::new("gfx1100").shader("a", rgp_decoder::HwStage::Ps, "s_endpgm");
        let decoded = scenario.script(&script).decode();
        rgp_decoder::testing::exercise::check(&decoded);
        assert_eq!(Vec::from_iter(decoded.trace.waves[0].causes()), causes);
    }
}
