//! Times that other clocks contradict, and starts and ends that do not pair.

use rgp_decoder::HwStage::Cs;
use rgp_decoder::container::{QueueEventKind, QueueKind};
use rgp_decoder::testing::tokens::Encoder;
use rgp_decoder::testing::{Decoded, Scenario};
use rgp_decoder::trace::{Cause, FaultKind, Trace, Verdict};
use rgp_decoder::{Generation, ProblemKind};

use crate::timing::RDNA;

fn scenario(target: &str) -> Scenario {
    Scenario::new(target).shader("a", Cs, "v_nop; s_endpgm")
}

/// One script for each engine.
fn decode(target: &str, scripts: &[&str]) -> Decoded {
    let add = |scenario: Scenario, script| scenario.script(&format!("launch a; {script}"));
    scripts.iter().fold(scenario(target), add).decode()
}

fn faults(trace: &Trace) -> Vec<FaultKind> {
    trace.streams.iter().flat_map(|stream| &stream.faults).map(|fault| fault.kind).collect()
}

/// The index and the cause of each wave that is lost. All others must be complete.
fn lost(trace: &Trace) -> Vec<(usize, Cause)> {
    let waves = trace.waves.iter().enumerate().filter(|it| it.1.verdict != Verdict::Complete);
    let waves = waves.inspect(|it| assert_eq!((it.1.verdict, it.1.end), (Verdict::Lost, None)));
    waves.map(|(index, wave)| (index, wave.cause.unwrap())).collect()
}

/// Twelve intervals of 200 ticks with a wave each, which take 4,000 cycles unless `edit` changes
/// the wave's step or the ticks of the sample after it.
fn sampled(edit: impl Fn(usize, &mut u64, &mut u64)) -> String {
    let interval = |index: usize| {
        let (mut step, mut ticks) = (3000, (1 << 30) + 200 * index as u64);
        edit(index, &mut step, &mut ticks);
        format!("start queue; +{step} valu; +9 end; +990 wall-clock {ticks};")
    };
    (0..12).map(interval).collect()
}

#[test]
fn a_step_that_the_wall_clock_contradicts_loses_its_wave_and_moves_no_other() {
    for target in RDNA {
        let sound = decode(target, &[&sampled(|_, _, _| {})]).trace;
        assert_eq!((&sound.problems[..], lost(&sound)), (&[][..], vec![]));
        for bit in [10, 12, 20, 26, 32, 35] {
            let script = sampled(|index, step, _| *step += u64::from(index == 5) << bit);
            let Decoded { trace, capture, .. } = decode(target, &[&script]);
            assert_eq!(lost(&trace), [(5, Cause::ImpossibleTime)], "{target}, bit {bit}");
            assert!(trace.problems[0].message.contains("impossible step"));
            assert_eq!(trace.waves[6].start, sound.waves[6].start);

            let stream = &trace.streams[0];
            let tokens: Vec<_> = rgp_decoder::tokens(&capture, stream).collect();
            let damaged = tokens.iter().find(|it| it.offset == stream.faults[0].offset).unwrap();
            assert_eq!(damaged.detail(), format!("step={}", 3000 + (1u64 << bit)));
            assert_eq!(tokens.last().unwrap().time, sound.streams[0].cycles);
        }
    }
}

#[test]
fn a_wrong_sample_of_the_wall_clock_is_ignored_and_loses_no_wave() {
    let cases = [(5, 100), (5, -100), (5, 1 << 20), (5, -(1 << 30)), (0, -99_999), (11, 1 << 31)];
    for (wrong, error) in cases {
        let script = sampled(|index, _, ticks| {
            *ticks = ticks.wrapping_add_signed(if index == wrong { error } else { 0 });
        });
        let trace = decode("gfx1100", &[&script]).trace;
        let kinds: Vec<_> = trace.problems.iter().map(|problem| problem.kind).collect();
        assert_eq!(kinds, [ProblemKind::ClockSamples { shader_engine: 0, count: 1 }], "{error}");
        assert_eq!((lost(&trace), trace.streams[0].clock_samples.len()), (vec![], 11));
    }
}

#[test]
fn a_clock_that_changes_pace_or_idles_for_long_is_sound() {
    let faster = sampled(|index, step, _| *step += if (4..7).contains(&index) { 4000 } else { 0 });
    let slower = sampled(|index, step, _| *step -= if index == 5 { 2900 } else { 0 });
    let idle = sampled(|index, step, ticks| {
        *step += if index == 5 { 20_000_000 } else { 0 };
        *ticks += if index >= 5 { 1_000_000 } else { 0 };
    });
    for script in [faster, slower, idle] {
        assert_eq!(decode("gfx1100", &[&script]).trace.problems, []);
    }
}

#[test]
fn without_samples_the_other_engines_contradict_a_step() {
    let script = |[first, last]: [u64; 2]| {
        format!("run queue +{first} valu; launch a; run queue valu; run queue +{last} valu")
    };
    let sound = script([2000, 2000]);
    for (steps, wave) in [([1 << 20, 2000], 0), ([2000, 1 << 20], 2)] {
        let trace = decode("gfx1201", &[&script(steps), &sound]).trace;
        assert_eq!(lost(&trace), [(wave, Cause::ImpossibleTime)]);
        assert_eq!(trace.waves[1].start, trace.waves[4].start);
        assert!(trace.streams[0].cycles < 5000);
        assert_eq!(decode("gfx1201", &[&script(steps), &script(steps)]).trace.problems, []);
    }
}

#[test]
fn an_idle_engine_reaches_the_first_command_with_the_others() {
    let decode = |step: u64| {
        let script = |step| format!("+{step} misc=0; +9000 launch a; run queue valu");
        scenario("gfx1201").script(&script(step)).script(&script(7000)).decode().trace
    };
    assert_eq!(decode(9000).problems, []);
    for bit in [14, 30, 50] {
        let trace = decode(7000 + (1 << bit));
        assert_eq!((faults(&trace), lost(&trace)), (vec![FaultKind::ImpossibleTime], vec![]));
        assert_eq!(trace.waves[0].start, trace.waves[1].start, "bit {bit}");
    }
}

#[test]
fn a_wave_cannot_outlast_the_last_submission() {
    let scenario = scenario("gfx1030").script("launch a; wall-clock 1000; run queue +900000 valu");
    for (end, expected) in [(1500, vec![(0, Cause::ImpossibleTime)]), (50_000, vec![])] {
        let builder = scenario.builder();
        let builder = builder.queue_event(QueueKind::Compute, QueueEventKind::Submit, 900, end);
        assert_eq!(lost(&Decoded::new(builder.b00p(), &[]).trace), expected);
    }
}

#[test]
fn a_wave_of_seconds_is_impossible_with_no_other_clock() {
    for step in [1u64 << 33, 1 << 40] {
        let trace =
            decode("gfx1201", &[&format!("run queue valu +{step} imm; run queue valu")]).trace;
        assert_eq!(lost(&trace), [(0, Cause::ImpossibleTime)]);
        assert_eq!(faults(&trace), [FaultKind::ImpossibleTime]);
    }
}

#[test]
fn a_wrong_absolute_time_on_gfx9_moves_no_later_wave() {
    let decode = |error: i64| {
        let mut out = Encoder::new(Generation::Gfx9);
        for index in 0..8 {
            out.wave_start(0, 0, 0, 64);
            out.clock += 2000;
            let error = if index == 3 { error } else { 0 };
            out.reset_time((out.clock + (1 << 40)).wrapping_add_signed(error));
            out.valu(0, false);
            out.inst(0, 15, false);
            out.wave_end(0, 0);
            out.clock += 8;
        }
        Decoded::new(scenario("gfx900").builder().stream(0, &out.bytes()).b00p(), &[]).trace
    };
    let sound = decode(0);
    assert_eq!(sound.problems, []);
    for error in [1 << 14, -(1 << 14), 1 << 33, -(1 << 40), 1 << 47] {
        let trace = decode(error);
        // The step back is at wave 3 or 4. Where both steps beside it could cancel it, both count.
        let waves = 3..if error > 0 { 6 } else { 5 };
        let expected: Vec<_> = waves.map(|wave| (wave, Cause::ImpossibleTime)).collect();
        assert_eq!(lost(&trace), expected, "{error}");
        assert_eq!(trace.waves[6].start, sound.waves[6].start, "{error}");
    }
}

/// Whether each launch is paired.
fn paired(trace: &Trace) -> Vec<bool> {
    trace.streams[0].launches().map(|launch| launch.is_paired()).collect()
}

#[test]
fn a_start_in_the_wrong_slot_has_no_end() {
    for target in ["gfx900", "gfx1030", "gfx1100", "gfx1201"] {
        // The second wave belongs in slot 0, and the third runs beside it.
        let script = "run queue valu; start queue slot=8; valu; start queue slot=1; slot=0 end; \
                      slot=1 valu end; +900 start queue slot=0; valu end";
        let Decoded { trace, capture, .. } = decode(target, &[script]);
        assert_eq!(paired(&trace), [true, false, true, true], "{target}");
        assert_eq!(lost(&trace), [(1, Cause::LostData)]);
        assert_eq!(faults(&trace), [FaultKind::EndWithoutStart]);
        let stream = &trace.streams[0];
        let launch = stream.launches().nth(1).unwrap();
        assert_eq!(launch.end(), Some(launch.start()));
        let mut ends = rgp_decoder::tokens(&capture, stream).filter(|it| it.name == "WAVE_END");
        assert_eq!(ends.nth(1).unwrap().offset, stream.faults[0].offset);
    }
}

#[test]
fn a_start_in_an_occupied_slot_puts_both_waves_in_doubt() {
    let script = "start queue untraced; start queue untraced; end; \
                  raw 0x8815 20; run queue valu";
    let trace = decode("gfx1100", &[script]).trace;
    assert_eq!((paired(&trace), lost(&trace)), (vec![false, false, true], vec![]));
    assert_eq!(faults(&trace), [FaultKind::Contradiction]);
}

#[test]
fn an_end_in_the_wrong_slot_cuts_one_wave_short_and_leaves_another_running() {
    let script = "start queue slot=0; valu; start queue slot=1; valu; end; +50 end; \
                  start queue slot=2; valu end";
    let trace = decode("gfx1100", &[script]).trace;
    assert_eq!(lost(&trace), [(0, Cause::LostData), (1, Cause::LostData)]);
    assert_eq!(paired(&trace), [false, false, true]);
}

#[test]
fn the_only_wave_of_a_trace_cannot_change_its_slot() {
    let trace = decode("gfx1100", &["start queue slot=4; valu; slot=0 end"]).trace;
    assert_eq!((lost(&trace), trace.problems.len()), (vec![(0, Cause::LostData)], 1));
}

#[test]
fn the_edges_of_a_trace_and_a_loss_explain_what_does_not_pair() {
    let edges = "slot=3 end; slot=4 end; run queue valu; start queue slot=3; start queue slot=5";
    assert_eq!(decode("gfx1100", &[edges]).trace.problems, []);
    let loss = "run queue valu; start queue slot=1; lose; slot=0 end; start queue slot=1; valu end";
    let trace = decode("gfx1100", &[loss]).trace;
    assert_eq!((faults(&trace), paired(&trace)), (vec![FaultKind::LostData], vec![true; 3]));
}
