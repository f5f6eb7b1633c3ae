//! The loose files of rocprofv3 as one capture. All runs here are modelled.

use rgp_decoder::AttStream;
use rgp_decoder::container::{Capture, Error};
use rgp_decoder::testing::{AttRun, Decoded};
use rgp_decoder::trace::{Cause, Confidence, Verdict};

const TARGETS: [&str; 5] = ["gfx90a", "gfx950", "gfx1030", "gfx1100", "gfx1201"];

fn kernels(target: &str) -> AttRun {
    AttRun::new(target)
        .kernel("fill", "v_nop; s_endpgm")
        .kernel("_Z4gemmPfi", "s_mov_b32; v_nop; s_endpgm")
        .kernel("unused", "s_endpgm")
}

fn script(kernel: &str, ticks: u64) -> String {
    let tokens = if kernel == "fill" { "valu" } else { "salu valu" };
    format!(
        "load fill; load _Z4gemmPfi; load unused; clock {ticks}; launch {kernel}; \
         run queue {tokens}; +2000 start queue untraced; end; clock {}",
        ticks + 100
    )
}

fn events(decoded: &Decoded) -> Vec<String> {
    let events = decoded.trace.events.iter();
    events.map(|it| format!("{} {}", it.call, it.object_name.as_deref().unwrap_or("?"))).collect()
}

#[test]
fn dispatches_are_events_in_the_order_of_the_wall_clock() {
    for target in TARGETS {
        let decoded = kernels(target)
            .stream(10, 1, &script("fill", 5000))
            .stream(9, 0, &script("_Z4gemmPfi", 9000))
            .stream(10, 0, &script("fill", 5000))
            .stream(9, 1, &script("_Z4gemmPfi", 9000))
            .decode();
        let Decoded { capture, trace, .. } = &decoded;
        assert_eq!(events(&decoded), ["dispatch 10 fill", "dispatch 9 gemm(float*, int)"]);
        assert!(capture.problems.is_empty() && trace.problems.is_empty(), "{:?}", trace.problems);
        let waves = trace.waves.iter().map(|wave| {
            assert_eq!((wave.verdict, wave.confidence), (Verdict::Complete, Confidence::Exact));
            let stream = &trace.streams[wave.stream as usize];
            (stream.shader_engine, stream.clock_samples[0].ticks, wave.event.unwrap())
        });
        let expected = [(0, 5000, 0), (0, 9000, 1), (1, 5000, 0), (1, 9000, 1)];
        assert_eq!(waves.collect::<Vec<_>>(), expected, "{target}");
        assert!(trace.events.iter().all(|event| event.waves_launched[4] == Some(4)));
    }
}

#[test]
fn only_a_dispatch_or_a_jump_enters_a_code_object() {
    for target in TARGETS {
        let run = kernels(target).kernel("caller", "s_setpc_b64").stream(
            1,
            0,
            "load fill; load unused; load caller; launch caller; run queue jump=fill valu",
        );
        let mut asked = Vec::new();
        let note = |id, is_entered| {
            asked.push((id, is_entered));
            None
        };
        Capture::from_att(run.streams.clone(), None, note).unwrap();
        assert_eq!(asked, [(1, true), (3, false), (4, true)], "{target}");
        assert_eq!(run.decode().mnemonics(0)[..2], ["s_setpc_b64", "v_nop"]);
    }
}

#[test]
fn an_address_means_the_code_that_was_there_at_the_launch() {
    let run = AttRun::new("gfx950")
        .kernel_at("old", 0x7000_0000, "v_nop; s_endpgm")
        .kernel_at("new", 0x7000_0000, "v_mov_b32; s_endpgm")
        .stream(1, 0, "load old; launch old; run queue valu; unload old; load new; launch new; run queue valu");
    let decoded = run.decode();
    assert_eq!([0, 1].map(|wave| decoded.mnemonics(wave)[0]), ["v_nop", "v_mov_b32"]);
    assert_eq!(events(&decoded), ["dispatch 1 old", "dispatch new"]);

    let only_old = |id, _| run.code_object(id).filter(|_| id == 1).map(Into::into);
    let capture = Capture::from_att(run.streams.clone(), None, only_old).unwrap();
    let program = rgp_decoder::code::Program::from_capture(&capture);
    let trace = rgp_decoder::decode(&capture, &program, &[], &Default::default());
    assert_eq!([0, 1].map(|wave| trace.waves[wave].cause), [None, Some(Cause::NoCode)]);
}

#[test]
fn a_kernel_gets_the_workgroup_and_the_lds_that_its_launches_agree_on() {
    let launch = |threads: u32| {
        let lds = 4 << 15;
        format!(
            "load fill; compute 7 {threads}; compute 8 2; compute 9 1; compute 0x13 {lds}; launch fill"
        )
    };
    let resources = |target, second| {
        let run = kernels(target).stream(1, 0, &launch(64)).stream(2, 0, &launch(second));
        let resources = run.decode().program.functions()[0].resources;
        (resources.workgroup_size, resources.lds_bytes)
    };
    assert_eq!(resources("gfx950", 64), (Some([64, 2, 1]), Some(5120)));
    assert_eq!(resources("gfx1100", 64), (Some([64, 2, 1]), Some(2048)));
    assert_eq!(resources("gfx950", 128), (None, Some(0)));
}

#[test]
fn a_wave_may_enter_past_the_code_that_loads_its_arguments() {
    let source = format!(
        "s_load_b32; s_waitcnt; s_branch body; {} body: v_nop; s_endpgm",
        "s_nop;".repeat(60)
    );
    let decoded = AttRun::new("gfx942")
        .kernel("k", &source)
        .stream(1, 0, "load k; launch k+256; run queue valu")
        .stream(2, 0, "load k; launch k+256 draws=0; run queue valu")
        .decode();
    for wave in 0..2 {
        assert_eq!(decoded.mnemonics(wave), ["v_nop", "s_endpgm"]);
    }
    assert_eq!(events(&decoded), ["dispatch 1 k"]);
}

#[test]
fn damage_to_one_stream_is_named_and_spares_the_others() {
    type Damage = fn(&mut Vec<u8>);
    let cases: [(Damage, &str, usize); 3] = [
        (|bytes| bytes.clear(), "is empty", 1),
        (|bytes| bytes.truncate(bytes.len() - 1), "is cut short", 2),
        (|bytes| bytes[0] = 0xff, "has a damaged header", 2),
    ];
    for (target, (damage, message, waves)) in
        TARGETS.into_iter().flat_map(|it| cases.map(|c| (it, c)))
    {
        let mut run =
            kernels(target).stream(3, 0, &script("fill", 50)).stream(3, 1, &script("fill", 50));
        let mut bytes = run.streams[1].bytes.to_vec();
        damage(&mut bytes);
        run.streams[1].bytes = bytes.into();
        let Decoded { capture, trace, .. } = run.decode();
        let mut problems = capture.problems.iter().chain(&trace.problems);
        let expected = format!("shader engine 1 of dispatch 3 {message}");
        assert!(problems.any(|it| it.message.contains(&expected)), "{target}: {expected}");
        assert_eq!(trace.waves.iter().filter(|wave| wave.resolved > 0).count(), waves, "{target}");
    }
}

#[test]
fn files_that_hold_no_stream_are_refused() {
    let error = |bytes: &'static [u8]| {
        let stream = AttStream { dispatch: 1, shader_engine: 0, bytes: bytes.into() };
        Capture::from_att(vec![stream], None, |_, _| None).unwrap_err()
    };
    assert_eq!([error(b""), error(b"some other file")], [Error::Empty, Error::NotAtt]);
}
