//! Which event each launch belongs to, when a driver or the hardware does not give one draw for
//! each marker, or does not launch the draws strictly in turn.

use rgp_decoder::HwStage::{self, Cs, Gs, Ps};
use rgp_decoder::container::ApiKind;
use rgp_decoder::testing::{Decoded, Scenario};
use rgp_decoder::trace::{Confidence, Trace};

const RDNA: [&str; 3] = ["gfx1030", "gfx1100", "gfx1201"];
const TARGETS: [&str; 4] = ["gfx900", "gfx1030", "gfx1100", "gfx1201"];

/// `red` and `green` give the same tokens, so only trace markers can tell their waves apart.
fn scenario(target: &str) -> Scenario {
    Scenario::new(target)
        .shader("mesh", Gs, "s_load_b32; s_endpgm")
        .shader("red", Ps, "v_mov_b32 v0, 1; s_endpgm")
        .shader("green", Ps, "v_mov_b32 v0, 2; s_endpgm")
        .shader("lit", Ps, "s_mov_b32; s_endpgm")
        .shader("cull", Cs, "s_mov_b32; v_nop; s_endpgm")
}

fn decode(target: &str, script: &str) -> Trace {
    let trace = scenario(target).script(script).decode().trace;
    assert_eq!(trace.problems, [], "{target}");
    trace
}

/// The launches of each event in one stage.
fn launched(trace: &Trace, stage: HwStage) -> Vec<Option<u32>> {
    trace.events.iter().map(|event| event.waves_launched[stage as usize]).collect()
}

fn draws(trace: &Trace) -> Vec<Option<u32>> {
    trace.events.iter().map(|event| event.draws).collect()
}

fn calls(trace: &Trace) -> Vec<&str> {
    trace.events.iter().map(|event| event.call.as_str()).collect()
}

fn mixed_with(trace: &Trace) -> Vec<Option<std::ops::RangeInclusive<u32>>> {
    trace.events.iter().map(|event| event.mixed_with.clone()).collect()
}

/// The event of each traced wave, with `~` before an uncertain one.
fn events_of_waves(trace: &Trace) -> String {
    let event = |wave: &rgp_decoder::trace::Wave| {
        let doubt = if wave.event_is_certain { "" } else { "~" };
        format!("{doubt}{}", wave.event.unwrap())
    };
    trace.waves.iter().map(event).collect::<Vec<_>>().join(" ")
}

#[test]
fn each_number_of_the_pixel_stage_follows_its_own_trace_markers() {
    let script = "draw ps=red; draw ps=green; draw ps=lit
                  pass ps7 ps7 ps8; run ps7 salu; run ps valu; run ps8 valu; run ps9 valu
                  pass ps; run ps valu; start ps9 untraced; end; pass ps9; run ps9 valu; drain";
    for target in RDNA {
        let trace = decode(target, script);
        assert_eq!(events_of_waves(&trace), "2 0 1 0 1 1", "{target}");
        assert_eq!(launched(&trace, Ps), [Some(3), Some(3), Some(1)]);
        let launches = trace.streams[0].launches();
        let launches: Vec<_> = launches.map(|launch| (launch.stage(), launch.event())).collect();
        assert_eq!(launches, [2, 0, 1, 0, 1, 0, 1].map(|event| (Some(Ps), Some(event))));
        assert_eq!(trace.waves[0].confidence, Confidence::Exact);
        assert_eq!(trace.waves_launched(trace.waves[1].shader.unwrap(), Ps), Some(3));
    }
}

#[test]
fn pixel_waves_follow_stage_0_if_no_marker_passes_their_own_number() {
    let script = "draw ps=red; draw ps=green; run ps7 valu; run ps8 valu; pass ps
                  run ps9 valu; run ps valu; run ps7 valu; drain";
    for target in RDNA {
        let trace = decode(target, script);
        assert_eq!(events_of_waves(&trace), "0 0 1 1 1", "{target}");
        assert_eq!(launched(&trace, Ps), [Some(2), Some(3)]);
    }
}

#[test]
fn markers_at_numbers_that_no_wave_uses_move_no_wave() {
    let script = "draw ps=red; draw ps=green; pass ps7 ps8 ps9; run ps valu; pass ps; run ps valu";
    assert_eq!(events_of_waves(&decode("gfx1100", script)), "0 1");
}

#[test]
fn draws_under_one_trace_marker_are_one_event() {
    let frame = "draw ps=red; draw ps=green draws=40; draw ps=red
                 run ps valu; pass ps; run ps valu; run ps valu; pass ps; run ps valu; drain";
    for target in TARGETS {
        for without in ["", "markers", "trace-markers"] {
            let trace = decode(target, &format!("without {without}; {frame}"));
            assert_eq!(draws(&trace), [Some(1), Some(40), Some(1)], "{target} {without}");
            assert_eq!(events_of_waves(&trace), "0 1 1 2");
            assert_eq!(launched(&trace, Ps), [Some(1), Some(2), Some(1)]);
            assert_eq!(trace.waves_launched(trace.waves[1].shader.unwrap(), Ps), Some(2));
        }
    }
}

#[test]
fn an_indirect_multi_draw_is_one_event_for_each_draw() {
    let frame = "draw ps=red indirect=3; launch cull call=43 draws=2; drain";
    for without in ["", "trace-markers"] {
        let trace = decode("gfx1100", &format!("without {without}; {frame}"));
        assert_eq!(draws(&trace), [Some(1); 5]);
        assert_eq!(calls(&trace)[..3], ["DrawIndirect"; 3]);
        assert_eq!(calls(&trace)[3..], ["DrawMeshTasksIndirect"; 2]);
    }
}

#[test]
fn a_count_of_draws_that_a_loss_cuts_is_unknown() {
    let lossy = "draw ps=red draws=2 no-trace-marker; lose; draw ps=lit draws=3; drain";
    let whole = "draw ps=red draws=5; draw ps=lit draws=3; drain";
    let scenario = scenario("gfx1100").script(lossy);
    assert_eq!(draws(&scenario.decode().trace), [None, Some(3)]);
    assert_eq!(draws(&scenario.script(whole).decode().trace), [Some(5), Some(3)]);
}

#[test]
fn a_call_that_drew_nothing_is_an_empty_event_and_leaves_its_neighbours_alone() {
    let frame = "draw ps=red; draw ps=lit indirect=0; dispatch cull draws=0; draw ps=green
                 launch cull; launch cull draws=0; launch cull draws=0; marker 0x102 0 0
                 run ps valu; pass ps; run ps valu; run queue salu valu; drain";
    for target in TARGETS {
        for without in ["", "initiator"] {
            let trace = decode(target, &format!("without {without}; {frame}"));
            let one = Some(1).filter(|_| without.is_empty());
            assert_eq!(draws(&trace)[..6], [one, Some(0), Some(0), one, Some(1), Some(0)]);
            assert_eq!(launched(&trace, Ps)[..4], [1, 0, 0, 1].map(Some), "{target} {without}");
            assert!(events_of_waves(&trace).starts_with("0 3 "));
            assert_eq!(trace.waves_launched(trace.waves[1].shader.unwrap(), Ps), Some(1));
        }
    }
    let script = "launch cull; launch cull draws=0; run queue salu valu; launch cull";
    assert_eq!(launched(&decode("gfx1100", script), Cs), [Some(1), Some(0), Some(0)]);
}

#[test]
fn a_call_is_empty_only_where_the_trace_would_have_shown_its_draw() {
    let draws_of = |script| draws(&decode("gfx1100", script));
    assert_eq!(draws_of("without initiator trace-markers; draw ps=red; draw ps=lit"), [None; 2]);
    assert_eq!(draws_of("draw ps=red; draw draws=0"), [Some(1), None]);
    assert_eq!(draws_of("draw ps=red; draw draws=0; marker 0x102 0 0"), [Some(1), Some(0)]);
}

#[test]
fn doubt_about_two_draws_with_no_trace_marker_between_stays_with_them() {
    let script = |second: &str| {
        format!(
            "draw ps=green; draw ps=red no-trace-marker; draw ps={second}; draw ps=green
             pass gs; start gs untraced; end
             run ps valu; pass ps; start ps untraced; end; pass ps; run ps valu; drain"
        )
    };
    let trace = decode("gfx1100", &script("lit"));
    assert_eq!(launched(&trace, Ps), [Some(1), None, None, Some(1)]);
    let of_shader =
        |event: usize| trace.waves_launched(trace.events[event].shaders[Ps as usize].unwrap(), Ps);
    assert_eq!([0, 1, 2].map(of_shader), [Some(2), None, None]);

    let trace = decode("gfx1100", &script("red"));
    assert_eq!(launched(&trace, Ps), [1, 1, 0, 1].map(Some));
    assert_eq!(mixed_with(&trace), [None, Some(1..=2), Some(1..=2), None]);
}

/// PA_SC_BINNER_CNTL_0 as RADV writes it.
const BINNING_ON: &str = "register 0xa311 0x19fc0130";

/// Three draws of one pipeline and one of another, all issued before any pixel wave starts.
fn binned(target: &str, setting: &str) -> Trace {
    let script = format!(
        "{setting}; draw ps=lit gs=mesh; draw; draw; draw ps=red; {}
         run ps salu; run ps salu; pass ps; run ps salu; pass ps; pass ps; run ps valu; drain",
        "run gs smem; pass gs;".repeat(4)
    );
    decode(target, &script)
}

#[test]
fn binning_makes_the_split_between_draws_of_one_pipeline_uncertain() {
    for target in TARGETS {
        // A trace that does not show the register does not rule binning out.
        for setting in [BINNING_ON, ""] {
            let trace = binned(target, setting);
            assert_eq!(mixed_with(&trace), [Some(0..=2), Some(0..=2), Some(0..=2), None]);
            assert_eq!(events_of_waves(&trace), "0 1 2 3 ~0 ~0 ~1 3", "{target}");
            assert_eq!(launched(&trace, Ps), [2, 1, 0, 1].map(Some));
            assert!(trace.waves.iter().all(|wave| wave.confidence == Confidence::Exact));
            assert_eq!(trace.waves_launched(trace.waves[4].shader.unwrap(), Ps), Some(3));
        }
    }
}

#[test]
fn the_binner_s_register_says_which_draws_can_be_mixed() {
    let off = binned("gfx1100", "register 0xa311 0x11fc0122");
    assert_eq!(events_of_waves(&off), "0 1 2 3 0 0 1 3");
    assert_eq!(mixed_with(&off), [const { None }; 4]);
    let several_states = binned("gfx1100", "register 0xa311 0x19fc2130");
    assert_eq!(mixed_with(&several_states), [const { Some(0..=3) }; 4]);
}

#[test]
fn draws_whose_pixels_cannot_meet_are_not_mixed() {
    for frame in [
        // The first has launched its pixel waves before the second is issued.
        "draw ps=lit; run ps salu; drain; draw; run ps salu",
        // They have no pixel waves.
        "draw gs=mesh; draw; run gs smem; pass gs; run gs smem",
        // The second has no geometry.
        "draw ps=lit gs=mesh; draw; run gs smem; pass gs; run ps salu",
        "draw ps=lit; dispatch cull; draw; run ps salu; pass ps ps; run ps salu",
    ] {
        let trace = decode("gfx1100", &format!("{BINNING_ON}; {frame}; drain"));
        assert!(mixed_with(&trace).iter().all(Option::is_none), "{frame}");
        assert!(!events_of_waves(&trace).contains('~'), "{frame}");
    }
}

#[test]
fn a_call_that_radv_does_not_wrap_is_internal_only_if_it_runs_the_driver_s_shaders() {
    let script = "draw ps=red call=26; run ps valu; drain
                  draw ps=lit call=26 no-bind; run ps salu; drain
                  draw ps=0x7000 call=26; run ps vmem; drain
                  dispatch cull call=26; drain
                  push vkCmdBuildAccelerationStructuresKHR(); dispatch cull call=26; drain";
    assert_eq!(
        calls(&decode("gfx1100", script)),
        ["Draw", "Internal", "Draw", "Dispatch", "Internal"]
    );
}

fn decode_as(api: ApiKind, script: &str) -> Decoded {
    Decoded::new(scenario("gfx1100").script(script).builder().api(api).b00p(), &[])
}

#[test]
fn each_api_has_its_own_call_numbers() {
    let script = "draw; dispatch cull call=2; draw call=9; draw call=34; draw call=1";
    assert_eq!(
        calls(&decode_as(ApiKind::DirectX12, script).trace),
        ["DrawInstanced", "Dispatch", "ClearRenderTargetView", "Overlay", "call 1"]
    );
    assert_eq!(calls(&decode_as(ApiKind::Hip, "launch cull call=26").trace), ["Internal"]);
}

#[test]
fn a_barrier_of_radeonsi_shows_that_a_capture_is_of_opengl() {
    for (reason, api) in [("0xc000000a", ApiKind::OpenGl), ("1", ApiKind::Vulkan)] {
        let script = format!("marker 0x103 {reason}; marker 0x104 0; draw ps=red");
        let Decoded { capture, trace, .. } = decode_as(ApiKind::Vulkan, &script);
        assert_eq!(trace.api(&capture).unwrap().kind, api);
    }
}

/// Random calls, and four pixel stage numbers that work through them each at its own pace.
#[test]
fn launch_counts_are_right_for_any_mix_of_calls() {
    const NUMBERS: [&str; 4] = ["ps", "ps7", "ps8", "ps9"];
    for seed in 0..40 {
        let mut random = fastrand::Rng::with_seed(seed);
        // Every number sees a first marker, so that none falls back on another's.
        let mut script = String::from("draw ps=red; pass ps ps7 ps8 ps9;");
        let (mut expected, mut drawn, mut reached) = (vec![Some(0)], vec![0], [1; 4]);
        for _ in 0..120 {
            let number = random.usize(..NUMBERS.len());
            match (random.u8(..8), drawn.get(reached[number])) {
                (0, _) => {
                    let (shader, draws) = (["red", "green"][random.usize(..2)], random.usize(..4));
                    let is_indirect = random.bool();
                    let option = if is_indirect { "indirect" } else { "draws" };
                    script += &format!("draw ps={shader} {option}={draws};");
                    let events = if is_indirect { draws.max(1) } else { 1 };
                    drawn.extend((expected.len()..).take(events.min(draws)));
                    expected.extend(vec![Some(0); events]);
                }
                (1..=3, Some(_)) => {
                    script += &format!("pass {};", NUMBERS[number]);
                    reached[number] += 1;
                }
                (_, Some(&event)) => {
                    script += &format!("run {} valu;", NUMBERS[number]);
                    expected[event] = expected[event].map(|count| count + 1);
                }
                (_, None) => {}
            }
        }
        assert_eq!(launched(&decode("gfx1100", &script), Ps), expected, "seed {seed}");
    }
}
