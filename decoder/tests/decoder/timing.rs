//! Tokens to timed records.

use rgp_decoder::HwStage::{Cs, Ps};
use rgp_decoder::testing::{Decoded, Scenario};
use rgp_decoder::trace::{FaultKind, LaneChange, Token, Verdict};

pub const RDNA: [&str; 5] = ["gfx1010", "gfx1030", "gfx1100", "gfx1151", "gfx1201"];

fn decode(target: &str, program: &str, trace: &str) -> Decoded {
    Scenario::new(target).shader("a", Cs, program).script(&format!("launch a; {trace}")).decode()
}

/// Time from the wave's start, stall, duration and idle.
fn figures(decoded: &Decoded, wave: usize) -> Vec<[u32; 4]> {
    let wave = &decoded.trace.waves[wave];
    let records = decoded.trace.records(wave);
    records
        .iter()
        .map(|it| [(it.time - wave.start) as u32, it.stall, it.duration, it.idle])
        .collect()
}

#[test]
fn a_wait_holds_the_time_since_the_last_record_as_its_stall() {
    for target in RDNA {
        let program = "s_load_b32; s_waitcnt; v_nop; s_endpgm";
        let decoded = decode(target, program, "start queue; +10 smem; +500 imm; +3 valu; +20 end");
        let expected = [[10, 0, 1, 10], [11, 499, 500, 0], [513, 0, 1, 2], [514, 0, 19, 0]];
        assert_eq!(figures(&decoded, 0), expected, "{target}");
        let records = decoded.trace.records(&decoded.trace.waves[0]);
        let latencies: Vec<_> = records.iter().map(|record| record.latency.unwrap()).collect();
        assert_eq!(latencies, [1, 502, 1, 19]);
    }
}

#[test]
fn a_stall_starts_a_cycle_before_its_token_until_gfx12() {
    let trace = "start queue; +10 ready; +5 valu; end";
    assert_eq!(figures(&decode("gfx1100", "v_nop; s_endpgm", trace), 0)[0], [9, 6, 7, 9]);
    assert_eq!(figures(&decode("gfx1201", "v_nop; s_endpgm", trace), 0)[0], [10, 5, 6, 10]);
}

#[test]
fn a_ready_token_goes_before_the_instruction_of_its_cycle() {
    let decoded = decode(
        "gfx1100",
        "v_nop; v_nop; s_endpgm",
        "start queue; +10 valu; +0 ready; +5 valu; end",
    );
    assert_eq!(figures(&decoded, 0)[..2], [[9, 1, 2, 9], [15, 0, 1, 4]]);
}

#[test]
fn only_the_last_ready_token_counts() {
    let decoded =
        decode("gfx1201", "v_nop; s_endpgm", "start queue; +10 ready; +7 ready; +2 valu; end");
    assert_eq!(figures(&decoded, 0)[0], [17, 2, 3, 17]);
}

#[test]
fn the_wave64_flag_doubles_the_cycles() {
    let decoded = decode(
        "gfx1100",
        "v_nop; v_nop; v_nop; s_endpgm",
        "run queue valu64 +9 kind64=11 +9 kind=11",
    );
    assert_eq!(figures(&decoded, 0).iter().map(|it| it[2]).collect::<Vec<_>>(), [2, 8, 4]);
}

#[test]
fn a_barrier_lasts_until_the_next_token_before_gfx12() {
    let decoded = decode(
        "gfx1100",
        "v_nop; s_barrier; v_nop; s_endpgm",
        "run queue valu +3 barrier +90 valu",
    );
    assert_eq!(figures(&decoded, 0)[1..3], [[2, 2, 92, 0], [94, 0, 1, 0]]);
}

#[test]
fn a_gfx12_barrier_wait_gets_a_record_without_a_token() {
    let program = "s_barrier_signal -1; s_barrier_wait -1; s_nop; v_nop; s_barrier_signal -1; s_barrier_wait -1; v_nop; s_endpgm";
    let decoded = decode("gfx1201", program, "run queue signal +50 imm valu signal +30 valu");
    assert_eq!(decoded.mnemonics(0)[..3], ["s_barrier_signal", "s_barrier_wait", "s_nop"]);
    let figures = figures(&decoded, 0);
    assert_eq!(figures[1..3], [[2, 0, 1, 0], [3, 49, 49, 0]]);
    assert_eq!(figures[5], [54, 0, 29, 0]);
    assert_eq!(decoded.trace.waves[0].resolved, 8);
}

#[test]
fn a_stall_too_long_for_its_column_is_kept_whole() {
    let decoded = decode("gfx1100", "v_nop; s_waitcnt; s_endpgm", "run queue valu +3000000 imm");
    assert_eq!(figures(&decoded, 0)[1], [2, 2_999_999, 3_000_000, 0]);
}

#[test]
fn durations_around_the_limit_of_their_column_are_kept_whole() {
    let durations = [65_536, 65_534, 65_535, 9, 70_000];
    let waits = durations.map(|cycles| format!("+{cycles} imm")).join(" ");
    let program = format!("v_nop; {} s_barrier; v_nop; s_endpgm", "s_waitcnt;".repeat(5));
    let decoded =
        decode("gfx1100", &program, &format!("run queue valu {waits} barrier +80000 valu"));
    let figures = figures(&decoded, 0);
    let spans: Vec<_> = figures[1..6].iter().map(|it| [it[1], it[2]]).collect();
    assert_eq!(spans, durations.map(|cycles| [cycles - 1, cycles]));
    assert_eq!(figures[6][2], 80_000);
}

#[test]
fn the_partner_simds_tokens_reach_no_wave() {
    let decoded = decode("gfx1100", "v_nop; s_endpgm", "run queue kind=80 valu kind=95 kind=119");
    assert_eq!(decoded.mnemonics(0), ["v_nop", "s_endpgm"]);
    assert_eq!(decoded.trace.streams[0].unknown_tokens, 0);
}

#[test]
fn one_token_can_hold_an_immediate_for_several_waves() {
    let trace = "start queue slot=1; start queue slot=9; immediates=0x202; end; slot=1 end";
    let decoded = decode("gfx1100", "s_nop; s_endpgm", trace);
    assert_eq!([decoded.path(0), decoded.path(1)], ["2 s_nop; 3 s_endpgm", "1 s_nop; 2 s_endpgm"]);
}

#[test]
fn a_token_after_the_end_does_not_spoil_the_wave() {
    let decoded = decode("gfx1100", "v_nop; s_endpgm", "run queue valu; valu salu");
    assert_eq!(decoded.trace.waves[0].verdict, Verdict::Complete);
    assert_eq!(decoded.trace.streams[0].stray_tokens, 2);
}

#[test]
fn a_wave_with_no_end_has_no_lifetime_and_no_last_latency() {
    let decoded = decode("gfx1100", "v_nop; v_nop; v_nop; s_endpgm", "start queue; valu valu");
    let wave = &decoded.trace.waves[0];
    let latencies: Vec<_> = decoded.trace.records(wave).iter().map(|it| it.latency).collect();
    assert_eq!(
        (wave.verdict, wave.lifetime(), latencies),
        (Verdict::Truncated, None, vec![Some(1), None])
    );
}

#[test]
fn untraced_waves_count_as_launches() {
    let decoded =
        decode("gfx1201", "v_nop; s_endpgm", "start queue untraced; +50 end; run queue valu");
    let first = decoded.trace.streams[0].launches().next().unwrap();
    assert_eq!(first.end().unwrap() - first.start(), 50);
    assert_eq!(decoded.trace.waves_launched(decoded.trace.waves[0].shader.unwrap(), Cs), Some(2));
    assert_eq!(decoded.trace.events[0].waves_launched[Cs as usize], Some(2));
}

#[test]
fn a_launch_keeps_times_of_more_than_32_bits() {
    let trace = "+5000000000 start queue untraced; +9000000000 end; start queue untraced";
    let decoded = decode("gfx1100", "s_endpgm", trace);
    let [first, last] = decoded.trace.streams[0].launches().collect::<Vec<_>>()[..] else {
        panic!()
    };
    assert!((5_000_000_000..5_000_000_100).contains(&first.start()));
    assert_eq!((first.end(), last.end()), (Some(first.start() + 9_000_000_000), None));
}

/// The draws differ in length, so that their tokens fall on every side of the scanner's batches.
#[test]
fn each_launch_of_a_long_stream_has_its_own_draw_and_life() {
    let untraced = |draw: usize| draw * 7 % 61;
    for target in RDNA {
        let (mut script, mut expected) = (String::new(), Vec::new());
        for draw in 0..150 {
            script += &format!("draw ps={};", ["a", "b"][draw % 2]);
            for life in 1..=untraced(draw) as u64 {
                script += &format!("start ps untraced; +{life} end;");
                expected.push((Some(draw as u32), Some(Ps), life));
            }
            script += &format!("start ps; {} +3 end; drain;", ["valu", "salu"][draw % 2]);
            expected.push((Some(draw as u32), Some(Ps), 4));
        }
        let scenario = Scenario::new(target).shader("a", Ps, "v_nop; s_endpgm");
        let trace = scenario.shader("b", Ps, "s_mov_b32; s_endpgm").script(&script).decode().trace;
        let launches = trace.streams[0].launches();
        let seen = launches.map(|it| (it.event(), it.stage(), it.end().unwrap() - it.start()));
        assert_eq!(seen.collect::<Vec<_>>(), expected, "{target}");
        assert_eq!((trace.events.len(), trace.waves.len()), (150, 150));
        for (draw, (event, wave)) in trace.events.iter().zip(&trace.waves).enumerate() {
            assert_eq!(event.waves_launched[Ps as usize], Some(untraced(draw) as u32 + 1));
            assert_eq!((wave.event, wave.verdict), (Some(draw as u32), Verdict::Complete));
        }
    }
}

#[test]
fn population_tokens_give_the_active_lanes() {
    let decoded =
        decode("gfx1201", "v_nop; v_nop; s_endpgm", "run queue valu lanes=7 valu lanes=127");
    let expected =
        [LaneChange { record: 1, lanes: Some(7) }, LaneChange { record: 2, lanes: None }];
    assert_eq!(decoded.trace.records(&decoded.trace.waves[0]).lane_changes(), expected);
}

#[test]
fn a_trap_is_counted_apart_and_the_wave_goes_on_where_it_returns() {
    let trace = "run queue valu kind=6 salu salu +20 kind=117 pc=a+4 valu";
    let decoded = decode("gfx1100", "v_nop; v_mov_b32; s_endpgm", trace);
    let wave = &decoded.trace.waves[0];
    assert_eq!(decoded.mnemonics(0), ["v_nop", "?", "v_mov_b32", "s_endpgm"]);
    assert_eq!(
        (wave.verdict, wave.resolved, wave.unresolved, wave.context_switches),
        (Verdict::Complete, 3, 0, 1)
    );
    assert_eq!(figures(&decoded, 0)[1], [2, 0, 23, 0]);
}

#[test]
fn a_context_switch_is_no_launch_and_no_fault() {
    let trace = "run queue valu save +900 restore kind=117 pc=a+4 valu";
    let decoded = decode("gfx1100", "v_nop; v_mov_b32; s_endpgm", trace);
    let wave = &decoded.trace.waves[0];
    assert_eq!(decoded.mnemonics(0), ["v_nop", "?", "v_mov_b32", "s_endpgm"]);
    assert_eq!(decoded.trace.waves_launched(wave.shader.unwrap(), Cs), Some(1));
    let stream = &decoded.trace.streams[0];
    assert_eq!((stream.launches().len(), stream.waves_launched()), (2, 1));
    assert_eq!(decoded.trace.problems, []);
}

#[test]
fn a_wave_restored_into_another_slot_is_placed_but_not_counted_whole() {
    let trace = "start queue; valu save; slot=3 restore kind=117 pc=a+4 valu end";
    let decoded = decode("gfx1100", "v_nop; v_mov_b32; s_endpgm", trace);
    assert_eq!(decoded.mnemonics(1), ["v_mov_b32", "s_endpgm"]);
    assert!(decoded.trace.waves.iter().all(|wave| wave.verdict == Verdict::Truncated));
}

#[test]
fn two_starts_in_one_slot_lose_the_first_wave() {
    let decoded = decode("gfx1100", "v_nop; s_endpgm", "start queue; valu; run queue valu");
    let verdicts: Vec<_> = decoded.trace.waves.iter().map(|wave| wave.verdict).collect();
    assert_eq!(verdicts, [Verdict::Lost, Verdict::Complete]);
    assert_eq!(decoded.trace.streams[0].faults[0].kind, FaultKind::Contradiction);
}

#[test]
fn an_unknown_prefix_loses_the_waves_that_were_alive() {
    let decoded = decode(
        "gfx1100",
        "v_nop; s_endpgm",
        "start queue; raw 7 4; valu end; launch a; run queue valu",
    );
    assert_eq!(
        (decoded.trace.waves[0].verdict, decoded.trace.waves[1].verdict),
        (Verdict::Lost, Verdict::Complete)
    );
    assert!(decoded.trace.problems[0].message.contains("unknown token"));
}

#[test]
fn joined_recordings_are_read_apart_even_when_one_ends_inside_a_token() {
    let scenario = Scenario::new("gfx1100").shader("a", Cs, "v_nop; s_endpgm");
    let mut first = scenario.tokens("launch a; run queue valu");
    first.extend([0; 32]);
    *first.last_mut().unwrap() = 0x01;
    let joined = [first, scenario.tokens("launch a; run queue +7 valu")].concat();
    let decoded = Decoded::new(scenario.builder().stream(0, &joined).b00p(), &[]);
    assert_eq!([decoded.path(0), decoded.path(1)], ["1 v_nop; 2 s_endpgm", "7 v_nop; 8 s_endpgm"]);
    assert_eq!((decoded.trace.events.len(), decoded.trace.waves[1].event), (2, Some(1)));
}

#[test]
fn a_stream_with_a_damaged_header_is_read_by_its_neighbours() {
    let scenario = Scenario::new("gfx1100").shader("a", Cs, "v_nop; s_endpgm");
    let good = scenario.tokens("launch a; run queue valu");
    let bad = [&[0xff, 0xff], &good[2..]].concat();
    let decoded = Decoded::new(scenario.builder().stream(0, &bad).stream(1, &good).b00p(), &[]);
    assert_eq!(decoded.trace.waves.len(), 2);
    assert!(decoded.trace.problems[0].message.contains("damaged header"));
}

#[test]
fn wall_clock_samples_rise_across_the_wrap_of_their_counter() {
    let trace = "wall-clock 0; +9 wall-clock 0xffffffffe; +100 wall-clock 3; +100 wall-clock 3";
    let decoded = decode("gfx1100", "s_endpgm", trace);
    let ticks: Vec<_> = decoded.trace.streams[0].clock_samples.iter().map(|it| it.ticks).collect();
    assert_eq!(ticks, [0xf_ffff_fffe, 0x10_0000_0003]);
}

#[test]
fn gfx9_times_in_steps_of_four_and_ends_with_a_message() {
    let program = "s_load_b32; s_waitcnt; v_nop; s_barrier; s_endpgm";
    let decoded = decode(
        "gfx900",
        program,
        "start queue; +8 smem; +400 imm; ready; +12 valu; barrier +40 imm; +8 end",
    );
    let expected =
        [[8, 0, 4, 8], [12, 400, 400, 0], [412, 12, 16, 0], [428, 44, 44, 0], [472, 0, 8, 0]];
    assert_eq!(figures(&decoded, 0), expected);
    assert_eq!(decoded.mnemonics(0)[3..], ["s_barrier", "s_endpgm"]);
    assert_eq!(
        decoded.trace.records(&decoded.trace.waves[0]).iter().last().unwrap().token,
        Token::End
    );
}

#[test]
fn a_stall_before_a_gfx9_barrier_is_idle_time() {
    let decoded =
        decode("gfx950", "v_nop; s_barrier; s_endpgm", "run queue valu ready +12 barrier +40 imm");
    assert_eq!(figures(&decoded, 0)[1], [20, 44, 44, 12]);
    let records = decoded.trace.records(&decoded.trace.waves[0]);
    assert_eq!(records.iter().nth(1).unwrap().token, Token::Barrier);
}

#[test]
fn a_gfx9_message_and_the_wait_after_it_stay_two_records() {
    let decoded = decode("gfx950", "s_sendmsg; s_waitcnt; s_endpgm", "run queue message +40 imm");
    assert_eq!(decoded.mnemonics(0), ["s_sendmsg", "s_waitcnt", "s_endpgm"]);
}

#[test]
fn a_stalled_gfx9_end_keeps_its_start() {
    let decoded = decode("gfx950", "v_nop; s_endpgm", "start queue; valu; +20 ready; +8 end");
    assert_eq!(figures(&decoded, 0)[1], [24, 8, 12, 16]);
}

/// ISSUE and INST tokens of slot 0, each after so many cycles.
fn gfx9_pipeline(tokens: &[(u32, Option<u32>)]) -> String {
    let token = |&(cycles, kind): &(u32, Option<u32>)| {
        let token = kind.map_or("0x20d 32".into(), |kind| format!("{} 16", 10 | kind << 11));
        format!("raw {} 16; raw {token};", (cycles / 4) << 4)
    };
    format!("start queue; {} raw 6 16", tokens.iter().map(token).collect::<String>())
}

#[test]
fn the_gfx9_phase_counts_records_that_await_their_kind_and_s_endpgm_takes_one_step() {
    const SALU: Option<u32> = Some(1);
    // The first INST comes with two more records queued. That takes the phase from 15 to 16, at
    // which a scalar token trails its issue by one step, and not by two.
    let scalar = [(4, None), (4, None), (4, None), (0, SALU), (0, SALU), (8, SALU)];
    let script = gfx9_pipeline(&[&scalar[..], &[(16, None), (16, Some(15))]].concat());
    let decoded = decode("gfx950", "s_mov_b32; s_mov_b32; s_mov_b32; s_endpgm", &script);
    assert_eq!(figures(&decoded, 0)[2..], [[12, 0, 8, 0], [20, 0, 20, 0]]);
}

#[test]
fn a_scaled_matrix_instruction_is_one_record_that_widens_into_its_gaps() {
    let scaled = "v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v[82:89], v[78:81], a[0:3], v14, v12 \
                  op_sel_hi:[0,0,0] cbsz:1 blgp:4";
    let program = format!("v_nop; {scaled}; v_nop; s_endpgm");
    for (before, after, expected) in [
        (4, 4, [8, 0, 4, 0]),
        (4, 20, [8, 0, 8, 0]),
        (20, 4, [20, 0, 8, 12]),
        (20, 20, [20, 0, 12, 12]),
    ] {
        let decoded =
            decode("gfx950", &program, &format!("run queue valu +{before} kind=28 +{after} valu"));
        assert_eq!(decoded.mnemonics(0)[1..3], ["v_mfma_scale_f32_16x16x128_f8f6f4", "v_nop"]);
        assert_eq!(figures(&decoded, 0)[1], expected);
    }
}

#[test]
fn a_gfx9_replay_lengthens_the_first_try() {
    let decoded =
        decode("gfx900", "buffer_load_b32; v_nop; s_endpgm", "run queue vmem +20 kind=21 valu");
    assert_eq!(figures(&decoded, 0)[..2], [[4, 20, 24, 4], [28, 0, 4, 0]]);
    assert_eq!(decoded.trace.waves[0].verdict, Verdict::Complete);
}

#[test]
fn the_dump_shows_each_token_with_its_offset_and_time() {
    let decoded = decode("gfx1100", "v_nop; s_endpgm", "run queue +2 kind=33");
    let tokens: Vec<_> = rgp_decoder::tokens(&decoded.capture, &decoded.trace.streams[0]).collect();
    let inst = tokens.iter().find(|token| token.name == "INST").unwrap();
    assert_eq!(
        (tokens[0].name, inst.time, inst.detail().as_str()),
        ("HEADER", 4, "slot=0 kind=33 wave64=0")
    );
    assert_eq!(decoded.trace.waves[0].mismatch.as_ref().unwrap().offset, Some(inst.offset));
}
