//! The batched pass against the plain reader, on random streams.

use std::collections::HashMap;

use super::fields::{self, InstFields, MASK_START, SIMD_SLOTS, Start};
use super::format::Format;
use super::header::Header;
use super::layout::Name;
use super::scan;
use super::timing::{Timing, WAVE64_FLAG, WaveToken};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::Recorder;
use crate::sqtt::timeline::Timeline;
use crate::sqtt::{Checkpoint, Family, RawToken, TimedStream, split};
use crate::testing::container::CaptureBuilder;
use crate::testing::tokens::Encoder;
use crate::trace::{Timed, Variant};
use crate::{Generation, Progress, Target};

/// Tokens with random fields. Each slot's starts and ends alternate, and half of the starts and
/// ends are on the traced SIMD. Stretches of one sort of token fill a batch to its limits.
fn random_stream(generation: Generation, format: &Format, random: &mut fastrand::Rng) -> Vec<u8> {
    let mut out = Encoder::new(generation);
    let mut is_running = [[false; SIMD_SLOTS]; 2];
    for _ in 0..600 {
        let first_byte = random.u8(..);
        let layout = format.layouts[usize::from(first_byte)];
        let repeats = if random.u8(..) == 0 { 1700 } else { 1 };
        for _ in 0..repeats {
            let bits = random.u128(..) << 8 | u128::from(first_byte);
            match layout.name {
                Name::Unknown | Name::Misc => out.misc(0),
                Name::Timestamp => out.clock += random.u64(..100_000),
                name if name.is_wave() => {
                    let (unit, slot) = (random.u8(..2), random.u8(..SIMD_SLOTS as u8));
                    let is_running = &mut is_running[usize::from(unit)][usize::from(slot)];
                    *is_running ^= true;
                    match is_running {
                        true => out.wave_start(unit, slot, random.u8(..32), 64),
                        false => out.wave_end(unit, slot),
                    }
                }
                _ => out.raw(bits, 4 * u32::from(layout.nibbles)),
            }
        }
    }
    out.bytes()
}

/// What a pass must find.
#[derive(Debug, Default, PartialEq)]
struct Found {
    cycles: u64,
    /// The start, the end and the launcher of every wave.
    launches: Vec<(u64, Option<u64>, u8)>,
    /// The start and the records of each traced wave that has any.
    waves: Vec<(u64, Vec<[u32; 4]>)>,
}

fn columns(Timed { time, stall, duration, kind }: Timed) -> [u32; 4] {
    [time, stall, duration, kind.into()]
}

impl Found {
    fn by_scan(TimedStream { stream, waves, .. }: &TimedStream) -> Self {
        let launches = stream.launches().zip(stream.launches.launchers());
        let waves = waves.iter().map(|timed| {
            let records = stream.store.records(&timed.wave);
            (timed.wave.start, (0..records.len()).map(|at| columns(records.timed(at))).collect())
        });
        Self {
            cycles: stream.cycles,
            launches: launches.map(|(it, &launcher)| (it.start(), it.end(), launcher)).collect(),
            waves: waves.collect(),
        }
    }

    fn token_by_token(tokens: &[RawToken], format: &Format, kinds: &Kinds) -> Self {
        let header = Header(tokens[0].bits as u64);
        let mut found = Self { cycles: tokens[tokens.len() - 1].time, ..Self::default() };
        // Each running launch by its unit and slot, and the tokens of each launch.
        let (mut running, mut collected) = (HashMap::new(), Vec::<Vec<WaveToken>>::new());
        for token in tokens {
            let (bits, name) = (token.bits as u64, format.layouts[token.bits as usize % 256].name);
            if name.is_wave() {
                let at = format.waves.slot(bits);
                if fields::is_start(bits) {
                    assert!(matches!(Start::read(bits), Start::Launch(..)));
                    running.insert((at.unit, at.slot), found.launches.len());
                    found.launches.push((token.time, None, format.waves.launcher(bits)));
                    collected.push(Vec::new());
                } else {
                    found.launches[running.remove(&(at.unit, at.slot)).unwrap()].1 =
                        Some(token.time);
                }
            }
            for (slot, token) in wave_tokens(name, token, format, kinds) {
                if let Some(&launch) = running.get(&(header.unit(), slot)) {
                    collected[launch].push(token);
                }
            }
        }
        let (timing, mut timeline) =
            (Timing::new(format, kinds, header.rates(format)), Timeline::default());
        for (&(start, end, _), tokens) in found.launches.iter().zip(&mut collected) {
            timing.run((start, end), tokens, &[], &mut timeline);
            let mut all = Vec::new();
            while let Some(last) = timeline.records.last() {
                all.push(columns(last));
                timeline.records.len -= 1;
            }
            all.reverse();
            found.waves.extend((!all.is_empty()).then_some((start, all)));
        }
        found
    }
}

/// What a token gives to the slots of the traced SIMD.
fn wave_tokens(
    name: Name,
    token: &RawToken,
    format: &Format,
    kinds: &Kinds,
) -> Vec<(u32, WaveToken)> {
    let (bits, time) = (token.bits as u64, token.time);
    let one =
        |(flag, slot, _), kind| vec![(slot, WaveToken::new(time, kind).at(0, flag << WAVE64_FLAG))];
    let each = |token| {
        let slots = (0..SIMD_SLOTS as u32).filter(|slot| bits >> MASK_START >> slot & 1 == 1);
        slots.map(|slot| (slot, token)).collect()
    };
    let lanes = |start| {
        let (slot, lanes) = fields::popcount(bits, start);
        (slot, WaveToken::lanes(time, lanes))
    };
    match name {
        Name::Inst => match kinds.filter[usize::from(format.inst.read(bits).2)] {
            pseudo::DROPPED => Vec::new(),
            kind => one(format.inst.read(bits), kind),
        },
        Name::Valu => one(InstFields::VALU.read(bits), pseudo::VALU),
        Name::ImmedOne => one((0, InstFields::VALU.read(bits).1, 0), pseudo::IMMEDIATE),
        Name::ImmedMask => each(WaveToken::new(time, pseudo::IMMEDIATE)),
        Name::WaveReady if format.ready_is_late => {
            each(WaveToken::early(pseudo::READY).at(time, 0))
        }
        Name::WaveReady => each(WaveToken::new(time, pseudo::READY)),
        Name::NewPc => one((0, fields::new_pc(token.bits, 0).0, 0), pseudo::NEW_PC),
        Name::Popcount1 => vec![lanes(fields::POPCOUNT1_COUNT)],
        Name::Popcount3 => fields::POPCOUNT3_COUNTS.map(lanes).into(),
        _ => Vec::new(),
    }
}

#[test]
fn the_batched_pass_finds_what_the_plain_reader_does() {
    let mut records = 0;
    let documented = Generation::ALL.iter().map(|&generation| (generation, Variant::Documented));
    let reported = [Variant::Prefix41, Variant::LongMasks].map(|it| (Generation::Gfx10_1, it));
    for (generation, variant) in documented.chain(reported) {
        let Family::Rdna(format) = Family::of(generation) else { continue };
        let format = format.variant(variant);
        let (kinds, entries) = (Kinds::new(generation, &[]), Default::default());
        for seed in 0..12 {
            let bytes = random_stream(generation, format, &mut fastrand::Rng::with_seed(seed));
            let capture =
                CaptureBuilder::new(Target::typical(generation)).stream(0, &bytes).build();
            let (_, raw) = split(&capture, Some(generation), &mut Vec::new()).unwrap();
            let (header, recorder) =
                (Header::read(&bytes).unwrap(), Recorder::new(&raw[0], variant, &kinds, &entries));
            let (timed, _) = scan(&bytes, format, header, &kinds, recorder, &Progress::default());

            let read = |from| super::tokens(raw[0].bytes.clone(), &timed.stream, format, from);
            let tokens: Vec<_> = read(Checkpoint::default()).collect();
            let expected = Found::token_by_token(&tokens, format, &kinds);
            assert_eq!(Found::by_scan(&timed), expected, "{generation:?}, seed {seed}");
            for &from in &timed.checkpoints {
                assert!(read(from).last().is_none_or(|last| last.time == expected.cycles));
            }
            records += expected.waves.iter().map(|wave| wave.1.len()).sum::<usize>();
        }
    }
    assert!(records > 10_000, "the streams made only {records} records");
}
