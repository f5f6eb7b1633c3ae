//! The readings of a gfx10 stream: masks of 24 or 28 bits, and the prefix 0x41.

use rgp_decoder::HwStage::Cs;
use rgp_decoder::Target;
use rgp_decoder::testing::tokens::Encoder;
use rgp_decoder::testing::{Decoded, Scenario};
use rgp_decoder::trace::{Observation, Verdict};

const TARGETS: [&str; 2] = ["gfx1010", "gfx1030"];
const PROGRAM: &str = "s_nop; v_nop; s_nop; s_mov_b32; s_endpgm";
const COMPUTE_QUEUE: u8 = 0x20;

fn encoder(target: &str) -> Encoder {
    Encoder::new(Target::from_name(target).unwrap().generation())
}

/// Runs a wave in each slot, `rounds` times over. `between` writes more within each round.
fn stream(
    target: &str,
    mut out: Encoder,
    slots: &[u8],
    rounds: usize,
    mut between: impl FnMut(&mut Encoder, usize),
) -> Vec<u8> {
    let address = scenario(target).address("a");
    out.compute_register(1, 0xd, (address >> 40) as u32);
    out.compute_register(1, 0xc, (address >> 8) as u32);
    out.dispatch(1);
    let each = |out: &mut Encoder, write: fn(&mut Encoder, u8)| {
        for &slot in slots {
            out.clock += 2;
            write(out, slot);
        }
    };
    for round in 0..rounds {
        each(&mut out, |out, slot| out.wave_start(0, slot, COMPUTE_QUEUE, 64));
        out.immediates(slots.iter().map(|slot| 1 << slot).sum());
        each(&mut out, Encoder::ready);
        between(&mut out, round);
        each(&mut out, |out, slot| out.valu(slot, false));
        each(&mut out, |out, slot| out.immediates(1 << slot));
        each(&mut out, |out, slot| out.inst(slot, 0, false));
        out.clock += 9;
        each(&mut out, |out, slot| out.wave_end(0, slot));
    }
    out.bytes()
}

fn scenario(target: &str) -> Scenario {
    Scenario::new(target).shader("a", Cs, PROGRAM)
}

fn decode(target: &str, stream: &[u8]) -> Decoded {
    Decoded::new(scenario(target).builder().stream(0, stream).b00p(), &[])
}

/// Whether the stream was read with long masks, and with the prefix 0x41.
fn reading(decoded: &Decoded) -> (bool, bool) {
    let reading = decoded.trace.evidence.observations().find_map(|it| match it.0 {
        Observation::Gfx10Reading { has_long_masks, has_prefix_41 } => {
            Some((has_long_masks, has_prefix_41))
        }
        _ => None,
    });
    reading.unwrap()
}

fn paths(decoded: &Decoded) -> Vec<String> {
    assert_eq!(decoded.trace.problems, []);
    assert!(decoded.trace.waves.iter().all(|wave| wave.verdict == Verdict::Complete));
    (0..decoded.trace.waves.len()).map(|wave| decoded.path(wave)).collect()
}

#[test]
fn either_length_of_mask_is_read_whatever_the_header_says() {
    for (target, rounds) in TARGETS.into_iter().flat_map(|it| [(it, 1), (it, 40)]) {
        let read =
            |out, slots: &[u8]| decode(target, &stream(target, out, slots, rounds, |_, _| {}));
        let expected = paths(&read(encoder(target), &[0, 1]));
        assert_eq!(expected.len(), 2 * rounds);
        for header in [encoder(target), encoder(target).with_20_slot_flag()] {
            let short = read(header.clone(), &[3, 15]);
            assert_eq!((paths(&short), reading(&short)), (expected.clone(), (false, false)));
            for slots in [[0, 16], [17, 2], [18, 15], [5, 19], [16, 19]] {
                let long = read(header.clone().with_long_masks(), &slots);
                assert_eq!(reading(&long), (true, true), "{target} {slots:?}");
                assert_eq!(paths(&long), expected, "{target} {slots:?}");
            }
        }
    }
}

#[test]
fn the_prefix_0x41_is_a_token_with_either_length_of_mask() {
    let mut random = fastrand::Rng::with_seed(3);
    for target in TARGETS {
        let plain = stream(target, encoder(target), &[0, 1], 6, |out, _| out.clock += 3);
        for has_long_masks in [false, true].repeat(10) {
            let header = encoder(target);
            let header = if random.bool() { header.with_20_slot_flag() } else { header };
            let out = if has_long_masks { header.with_long_masks() } else { header };
            let bytes = stream(target, out, &[0, 1], 6, |out, _| {
                out.clock += 3;
                out.prefix_41(random.u128(..1 << 86));
            });
            let decoded = decode(target, &bytes);
            assert_eq!(reading(&decoded), (has_long_masks, true));
            assert_eq!(paths(&decoded), paths(&decode(target, &plain)));
        }
    }
}

#[test]
fn the_dump_and_the_offset_of_a_mismatch_follow_the_reading() {
    let out = encoder("gfx1010").with_long_masks();
    let bytes = stream("gfx1010", out, &[18], 4, |out, round| {
        out.prefix_41(u128::MAX >> 42);
        out.clock += 1;
        if round == 3 {
            out.inst(18, 41, false);
        }
    });
    let decoded = decode("gfx1010", &bytes);
    let tokens: Vec<_> = rgp_decoder::tokens(&decoded.capture, &decoded.trace.streams[0]).collect();
    let named = |name| tokens.iter().filter(move |token| token.name == name);
    assert_eq!((named("PREFIX_41").count(), named("UNKNOWN").count()), (4, 0));
    assert!(named("IMMED_MASK").all(|token| token.detail() == "slots=0x40000"));
    let stray = named("INST").find(|token| token.detail().contains("kind=41")).unwrap();
    assert_eq!(decoded.trace.waves[3].mismatch.as_ref().unwrap().offset, Some(stray.offset));
}

#[test]
fn damage_does_not_change_the_reading() {
    let mut random = fastrand::Rng::with_seed(4);
    let sound = stream("gfx1030", encoder("gfx1030"), &[0, 7, 15], 8, |_, _| {});
    for _ in 0..300 {
        let mut bytes = sound.clone();
        for _ in 0..random.usize(1..3) {
            let at = random.usize(8..bytes.len());
            bytes[at] = [0x41, random.u8(..), bytes[at] ^ 1 << random.u8(..8)][random.usize(..3)];
        }
        assert_eq!(reading(&decode("gfx1030", &bytes)), (false, false));
    }
}

#[test]
fn gfx11_has_no_token_at_0x41() {
    let bytes = stream("gfx1100", encoder("gfx1100"), &[0], 6, |out, _| out.prefix_41(0));
    assert_eq!(decode("gfx1100", &bytes).trace.streams[0].unknown_tokens, 6);
}
