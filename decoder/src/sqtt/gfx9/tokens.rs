//! gfx9's tokens one by one, for people to read.

use bytes::Bytes;

use super::fields::{SIMD_SLOTS, TIME, event, inst, issue, misc, reg, types, wave};
use super::layout::{Lexer, TimedToken};
use crate::sqtt::{Family, RawToken};
use crate::trace::Stream;

const NAMES: [&str; 16] = [
    "MISC",
    "TIMESTAMP",
    "REG",
    "WAVE_START",
    "WAVE_ALLOC",
    "COMPUTE_REG",
    "WAVE_END",
    "EVENT",
    "EVENT_COMPUTE",
    "EVENT_GRAPHICS_2",
    "INST",
    "INST_PC",
    "SHADER_DATA",
    "ISSUE",
    "PERF",
    "COMPUTE_REG",
];

pub(in crate::sqtt) fn tokens(
    bytes: Bytes,
    stream: &Stream,
) -> impl Iterator<Item = RawToken> + use<> {
    let (start, generation) = (stream.bytes.start, stream.generation);
    Lexer::new(bytes, &stream.corrections).map(move |token| RawToken {
        offset: (start + token.offset) as u64,
        high_nibble: false,
        time: token.time,
        name: NAMES[usize::from(token.token_type())],
        bits: token.bits.into(),
        slots: slots(token),
        generation,
        family: Family::Gfx9,
    })
}

/// A bit for each of a SIMD's slots that the token speaks of.
fn slots(token: TimedToken) -> u32 {
    match token.token_type() {
        types::ISSUE => (0..SIMD_SLOTS)
            .map(|slot| u32::from(token.field(issue::state(slot)) > issue::STALLED) << slot)
            .sum(),
        types::WAVE_END => 1 << token.field(wave::SLOT),
        _ => 0,
    }
}

pub(in crate::sqtt) fn describe(bits: u64) -> String {
    let token = TimedToken { offset: 0, time: 0, bits, step: 0 };
    let f = |field| token.field(field);
    let place = || {
        format!(
            "sh={} cu={} simd={} slot={}",
            f(wave::SHADER_ARRAY),
            f(wave::COMPUTE_UNIT),
            f(wave::SIMD),
            f(wave::SLOT)
        )
    };
    let queue = || format!("me={} pipe={}", f(reg::ENGINE), f(reg::PIPE));
    match token.token_type() {
        types::MISC => format!("type={}", f(misc::TYPE)),
        types::TIMESTAMP => format!("value={}", TIME.wide(bits)),
        types::REG => {
            format!("{} address={:#x} value={:#x}", queue(), f(reg::ADDRESS), f(reg::VALUE))
        }
        types::COMPUTE_REG | types::COMPUTE_REG_PRIVILEGED => {
            format!(
                "{} offset={:#x} value={:#x}",
                queue(),
                f(reg::COMPUTE_OFFSET),
                f(reg::COMPUTE_VALUE)
            )
        }
        types::WAVE_START => {
            format!("{} launcher={:#x} count={}", place(), f(wave::LAUNCHER), f(wave::LANES))
        }
        types::WAVE_END => place(),
        types::EVENT..types::INST => format!("stage={} event={:#x}", f(event::STAGE), f(event::ID)),
        types::INST => {
            format!("simd={} slot={} kind={}", f(inst::SIMD), f(inst::SLOT), f(inst::KIND))
        }
        types::INST_PC => {
            format!(
                "simd={} slot={} pc={:#x}",
                f(inst::SIMD),
                f(inst::SLOT),
                4 * inst::ADDRESS_IN_DWORDS.wide(bits)
            )
        }
        types::ISSUE => {
            (0..SIMD_SLOTS).fold(format!("simd={}", f(issue::SIMD)), |text, slot| {
                match ["", "stalled", "issued", "immediate"][f(issue::state(slot)) as usize] {
                    "" => text,
                    state => format!("{text} {state}={slot}"),
                }
            })
        }
        _ => String::new(),
    }
}
