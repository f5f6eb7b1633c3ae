//! Which shader and which draw, with each guess about graphics tokens overturned in turn.

use rgp_decoder::HwStage::{Cs, Gs, Ps};
use rgp_decoder::testing::elf::Shader;
use rgp_decoder::testing::{Decoded, Scenario};
use rgp_decoder::trace::{Confidence, DecidedBy, Queue, Verdict};
use rgp_decoder::{ApiStage, GpuAddress};

const TARGETS: [&str; 4] = ["gfx900", "gfx1030", "gfx1100", "gfx1201"];

/// `red` and `green` give the same tokens.
const SHADERS: [(&str, &str, &str); 5] = [
    ("mesh", "buffer_load_b32; v_nop; exp; s_endpgm", "vmem valu EXP"),
    ("skin", "s_mov_b32; v_nop; exp; s_endpgm", "salu valu EXP"),
    ("red", "v_mov_b32 v0, 1; exp; s_endpgm", "valu EXP"),
    ("green", "v_mov_b32 v0, 2; exp; s_endpgm", "valu EXP"),
    ("lit", "s_load_b32; s_waitcnt; v_nop; exp; s_endpgm", "smem imm valu EXP"),
];
const DRAWS: [[&str; 2]; 4] =
    [["mesh", "red"], ["skin", "lit"], ["mesh", "green"], ["skin", "lit"]];

#[derive(Clone, Copy, Default)]
struct Hardware {
    without: &'static str,
    /// In place of `gs` and `ps`.
    launchers: Option<[&'static str; 2]>,
    registers: Option<[&'static str; 2]>,
    interleaves: bool,
    silent_exports: bool,
}

/// All four draws are issued before any wave starts. Returns each wave's shader and draw too.
fn frame(target: &str, hardware: Hardware) -> (Decoded, Vec<(GpuAddress, &'static str, u32)>) {
    let scenario =
        SHADERS.iter().enumerate().fold(Scenario::new(target), |scenario, (index, shader)| {
            scenario.shader(shader.0, if index < 2 { Gs } else { Ps }, shader.1)
        });
    let [gs, ps] = hardware.registers.unwrap_or(["gs", "ps"]);
    let mut script = format!("without {};", hardware.without);
    DRAWS.iter().for_each(|[vertex, pixel]| script += &format!("draw {gs}={vertex} {ps}={pixel};"));
    let mut truth = Vec::new();
    let mut run = |script: &mut String, stage: usize, draw: usize| {
        let name = DRAWS[draw][stage];
        let tokens = SHADERS.iter().find(|shader| shader.0 == name).unwrap().2;
        let tokens = tokens.replace("EXP", if hardware.silent_exports { "" } else { "export" });
        *script += &format!("run {} {tokens};", hardware.launchers.unwrap_or(["gs", "ps"])[stage]);
        truth.push((GpuAddress::new(scenario.address(name)), name, draw as u32));
    };
    for draw in 0..DRAWS.len() {
        run(&mut script, 0, draw);
        script += "pass gs;";
        run(&mut script, 1, draw);
        if hardware.interleaves && draw > 0 {
            run(&mut script, 1, draw - 1);
        }
        script += "pass ps;";
    }
    (scenario.script(&script).decode(), truth)
}

/// Every wave is placed, on its own shader if no other fits, and never exactly on a wrong one.
#[track_caller]
fn survives(hardware: Hardware) {
    for target in TARGETS {
        let (decoded, truth) = frame(target, hardware);
        assert_eq!(decoded.trace.waves.len(), truth.len());
        for (wave, (entry, name, draw)) in decoded.trace.waves.iter().zip(truth) {
            let context = format!("{target}, {name} of draw {draw}: {wave:?}");
            assert_eq!((wave.verdict, wave.unresolved), (Verdict::Complete, 0), "{context}");
            assert_eq!(
                wave.stage,
                Some(if matches!(name, "mesh" | "skin") { Gs } else { Ps }),
                "{context}"
            );
            if matches!(name, "red" | "green") {
                assert!(
                    wave.entry == Some(entry) || wave.confidence != Confidence::Exact,
                    "{context}"
                );
            } else {
                assert_eq!(wave.entry, Some(entry), "{context}");
            }
            assert!(wave.event == Some(draw) || !wave.event_is_certain, "{context}");
        }
    }
}

#[test]
fn the_queues_tell_apart_draws_whose_shaders_give_the_same_tokens() {
    for target in TARGETS {
        let (decoded, truth) = frame(target, Hardware::default());
        for (wave, (entry, name, draw)) in decoded.trace.waves.iter().zip(truth) {
            let confidence = if matches!(name, "red" | "green") {
                Confidence::Inferred
            } else {
                Confidence::Exact
            };
            let found = (wave.entry, wave.event, wave.confidence, wave.decided_by);
            assert_eq!(
                found,
                (Some(entry), Some(draw), confidence, Some(DecidedBy::Queue)),
                "{target}"
            );
        }
        assert_eq!(decoded.trace.problems, []);
        assert_eq!(
            decoded.trace.events[2].waves_launched,
            [Some(1), Some(0), Some(1), Some(0), Some(0)]
        );
    }
}

#[test]
fn wrong_stage_bits() {
    for launchers in
        [["ps", "gs"], ["hs", "cs"], ["ps", "ps"], ["queue", "queue"], ["0x1f", "0x17"]]
    {
        survives(Hardware { launchers: Some(launchers), ..Hardware::default() });
    }
    let (decoded, _) =
        frame("gfx1100", Hardware { launchers: Some(["ps", "gs"]), ..Hardware::default() });
    assert!(decoded.trace.problems[0].message.contains("stage bits"));
    assert_eq!(decoded.trace.streams[0].launches().next().unwrap().stage(), Some(Gs));
}

#[test]
fn no_markers_at_the_stages() {
    let hardware = Hardware { without: "stage-markers", ..Hardware::default() };
    survives(hardware);
    let (decoded, _) = frame("gfx1100", hardware);
    let waves = &decoded.trace.waves;
    assert_eq!(
        (waves[1].confidence, waves[1].decided_by),
        (Confidence::Ambiguous, Some(DecidedBy::Cursor))
    );
    assert_eq!(decoded.trace.waves_launched(waves[0].shader.unwrap(), Gs), None);
    assert_eq!(decoded.trace.events[0].waves_launched[Gs as usize], None);
}

#[test]
fn no_draw_initiator() {
    survives(Hardware { without: "initiator", ..Hardware::default() });
    survives(Hardware { without: "initiator trace-markers stage-markers", ..Hardware::default() });
    survives(Hardware { without: "initiator markers", ..Hardware::default() });
}

#[test]
fn no_driver_markers_or_no_trace_markers() {
    survives(Hardware { without: "markers", ..Hardware::default() });
    survives(Hardware { without: "trace-markers", ..Hardware::default() });
}

#[test]
fn neighbouring_draws_pixel_waves_interleaved() {
    let hardware = Hardware { interleaves: true, ..Hardware::default() };
    survives(hardware);
    assert!(
        frame("gfx1100", hardware).0.trace.problems[0].message.contains("order of their draws")
    );
}

#[test]
fn exports_with_no_token() {
    survives(Hardware { silent_exports: true, ..Hardware::default() });
}

#[test]
fn entry_addresses_in_other_registers() {
    let hardware = Hardware { registers: Some(["0x2c90", "0x2c10"]), ..Hardware::default() };
    survives(hardware);
    assert_eq!(frame("gfx1100", hardware).0.trace.waves[0].decided_by, Some(DecidedBy::Queue));
    survives(Hardware { registers: Some(["0x100", "0x101"]), ..Hardware::default() });
}

#[test]
fn a_wave_is_not_exact_beside_a_draw_whose_code_is_missing() {
    let scenario = Scenario::new("gfx1100").shader("a", Ps, "v_nop; s_endpgm");
    let decoded =
        scenario.script("draw ps=a; draw ps=0x7000; run ps valu; pass ps; run ps valu").decode();
    let [first, second] = &decoded.trace.waves[..] else { panic!() };
    assert_eq!((first.confidence, first.resolved), (Confidence::Inferred, 2));
    assert_eq!((second.verdict, second.shader, second.event), (Verdict::Partial, None, Some(1)));
}

#[test]
fn events_keep_their_numbers_after_a_loss() {
    for target in TARGETS {
        let scenario = Scenario::new(target).shader("a", Ps, "v_nop; s_endpgm").shader(
            "b",
            Ps,
            "s_mov_b32; s_endpgm",
        );
        let lossy = "draw ps=a; start ps; valu; mute; end; drain; draw; draw; drain; lose
                     +400 draw ps=b; run ps salu; drain; draw ps=a; run ps valu";
        let whole = "draw ps=a; drain; draw; draw; drain; draw ps=b; drain; draw ps=a";
        for (scenario, call) in [
            (scenario.clone().script(lossy), "lost"),
            (scenario.script(lossy).script(whole), "Draw"),
        ] {
            let trace = scenario.decode().trace;
            let waves: Vec<_> = trace.waves.iter().map(|wave| (wave.verdict, wave.event)).collect();
            assert_eq!(
                waves,
                [
                    (Verdict::Lost, Some(0)),
                    (Verdict::Complete, Some(3)),
                    (Verdict::Complete, Some(4))
                ]
            );
            assert_eq!((trace.events.len(), trace.events[1].call.as_str()), (5, call));
            assert_eq!((trace.waves[0].resolved, trace.streams[0].losses), (0, 1));
        }
    }
}

#[test]
fn an_address_from_before_a_loss_is_not_exact() {
    let scenario = Scenario::new("gfx1100").shader("a", Ps, "v_nop; s_endpgm").shader(
        "b",
        Ps,
        "v_mov_b32; s_endpgm",
    );
    let decoded = scenario
        .script("draw ps=a; drain; mute; draw ps=b; drain; lose; +99 draw; run ps valu")
        .decode();
    assert_ne!(decoded.trace.waves[0].confidence, Confidence::Exact);
}

#[test]
fn a_task_shader_on_a_compute_queue_runs_beside_its_mesh_shader() {
    let decoded = Scenario::new("gfx1100")
        .custom("task", "v_nop; s_endpgm", |code| Shader::new(Cs, &[ApiStage::Task], code))
        .custom("mesh", "v_mov_b32; s_endpgm", |code| Shader::new(Gs, &[ApiStage::Mesh], code))
        .script("name cull; launch task; draw gs=mesh; run queue valu; run gs valu")
        .decode();
    let trace = &decoded.trace;
    assert_eq!([decoded.mnemonics(0)[0], decoded.mnemonics(1)[0]], ["v_nop", "v_mov_b32"]);
    assert_eq!((trace.waves[0].event, trace.waves[1].event), (Some(0), Some(1)));
    assert_eq!(
        (trace.events[0].queue, trace.events[1].queue),
        (Queue::Compute { engine: 1, pipe: 0 }, Queue::Graphics)
    );
    assert_eq!(
        (trace.events[0].object_name.as_deref(), trace.events[0].dimensions),
        (Some("cull"), Some([4, 2, 1]))
    );
}

#[test]
fn markers_give_labels_barriers_and_command_buffers() {
    let script = "marker 0x101 0 0 7; pop; push Frame; push Sky; draw ps=a; pop
                  marker 0x103 1; marker 0x409 0; marker 0x40000104 0x04000002; label Done; draw
                  marker 0x103 0xffffffff; marker 0x104 0; marker 0x102 0 0";
    let trace = Scenario::new("gfx1100").shader("a", Ps, "s_endpgm").script(script).decode().trace;
    let path = |event: usize| {
        trace
            .label_path(trace.events[event].label.unwrap())
            .iter()
            .map(|it| it.text.clone())
            .collect::<Vec<_>>()
    };
    assert_eq!((path(0).join("/"), path(1).join("/")), ("Frame/Sky".into(), "Frame".into()));
    let [known, unknown] = &trace.barriers[..] else { panic!() };
    assert_eq!(
        (known.reason.as_deref(), known.by_driver, known.next_event),
        (Some("pipeline barrier"), Some(false), 1)
    );
    assert_eq!(
        (known.waits.clone(), known.invalidations.clone()),
        (Some(vec!["compute waves"]), Some(vec!["vector", "GL1"]))
    );
    assert_eq!(known.layout_transitions, ["DCC decompress"]);
    assert_eq!((&unknown.reason, &unknown.waits, &unknown.flushes), (&None, &None, &None));
    assert!(trace.command_buffers[0].id == 2 && trace.command_buffers[0].end.is_some());
}

#[test]
fn an_event_lists_no_shader_that_an_earlier_draw_left_behind() {
    let scenario =
        Scenario::new("gfx1100").shader("vs", Gs, "v_nop; s_endpgm").shader("ps", Ps, "s_endpgm");
    let trace = scenario.script("draw ps=ps; drain; draw gs=vs; run gs valu").decode().trace;
    assert_eq!(
        trace.events[1].shaders.map(|shader| shader.is_some()),
        [false, false, true, false, false]
    );
}

#[test]
fn launches_in_unrecorded_code_count_for_a_shader_only_behind_its_prolog() {
    let launched = |second_draw: &str| {
        let script =
            format!("draw gs=a; run gs valu; drain; draw {second_draw}; start gs untraced");
        let scenario = Scenario::new("gfx1100").shader("a", Gs, "v_nop; s_endpgm");
        let trace = scenario.shader("b", Ps, "s_endpgm").script(&script).decode().trace;
        trace.waves_launched(trace.waves[0].shader.unwrap(), Gs)
    };
    assert_eq!(launched("gs=a gs=0x7000"), Some(2));
    assert_eq!(launched("ps=b gs=0x7000"), Some(1));
    assert_eq!(launched("gs=0x7000"), None);
}

#[test]
fn before_a_drain_the_queue_is_only_a_hint() {
    let scenario = Scenario::new("gfx1100").shader("a", Ps, "v_nop; s_endpgm").shader(
        "b",
        Ps,
        "v_mov_b32; s_endpgm",
    );
    let script = "draw ps=a; drain; lose; start ps untraced slot=5; draw ps=a; drain; draw ps=b
                  start ps slot=0; valu end; start ps untraced slot=5";
    let trace = scenario.script(script).decode().trace;
    let wave = &trace.waves[0];
    assert_eq!(
        (wave.event, wave.event_is_certain, wave.confidence),
        (Some(2), false, Confidence::Ambiguous)
    );
}

#[test]
fn the_same_way_is_contested_only_while_a_rival_is_in_flight() {
    let scenario = Scenario::new("gfx1100")
        .shader("a", Ps, "v_nop; s_endpgm")
        .shader("twin", Ps, "v_mov_b32; s_endpgm")
        .shader("other", Ps, "s_mov_b32; s_endpgm");
    let wave = "draw ps=a; run ps valu; drain;";
    let filler = "draw ps=other; drain;".repeat(20);
    let beside_twin = format!("draw ps=twin; drain; {wave}");
    let script = [wave, &beside_twin, &filler, wave, &beside_twin].concat();
    let trace = scenario.script(&script).decode().trace;
    let confidences: Vec<_> = trace.waves.iter().map(|wave| wave.confidence).collect();
    assert_eq!(confidences, [Confidence::Exact, Confidence::Inferred].repeat(2));
}
