//! gfx9's tokens one by one, for people to read.

use bytes::Bytes;

use super::layout::{Lexeme, Lexer, types};
use crate::Generation;
use crate::sqtt::RawToken;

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

pub(in crate::sqtt) fn tokens(bytes: Bytes, start: usize) -> impl Iterator<Item = RawToken> {
    Lexer::new(bytes).map(move |token| RawToken {
        offset: (start + token.offset) as u64,
        high_nibble: false,
        time: token.time,
        name: NAMES[usize::from(token.token_type())],
        bits: token.bits.into(),
        slots: slots(token),
        generation: Generation::Gfx9,
        describe: |token| describe(Lexeme { offset: 0, time: 0, bits: token.bits as u64 }),
    })
}

/// A bit for each of a SIMD's slots that the token speaks of.
fn slots(token: Lexeme) -> u32 {
    match token.token_type() {
        types::ISSUE => {
            (0..10).map(|slot| u32::from(token.field(8 + 2 * slot, 2) > 1) << slot).sum()
        }
        types::WAVE_END => 1 << token.field(10, 4),
        _ => 0,
    }
}

fn describe(token: Lexeme) -> String {
    let f = |start, bits| token.field(start, bits);
    let place = || format!("sh={} cu={} simd={} slot={}", f(5, 1), f(6, 4), f(14, 2), f(10, 4));
    let queue = || format!("me={} pipe={}", f(7, 2), f(5, 2));
    match token.token_type() {
        types::MISC => format!("type={}", f(13, 3)),
        types::TIMESTAMP => format!("value={}", token.bits >> 16),
        types::REG => format!("{} address={:#x} value={:#x}", queue(), f(16, 16), f(32, 32)),
        types::COMPUTE_REG | types::COMPUTE_REG_PRIVILEGED => {
            format!("{} offset={:#x} value={:#x}", queue(), f(9, 7), f(16, 32))
        }
        types::WAVE_START => format!("{} launcher={:#x} count={}", place(), f(16, 5), f(22, 7)),
        types::WAVE_END => place(),
        types::EVENT..types::INST => format!("stage={} event={:#x}", f(6, 3), f(10, 6)),
        types::INST => format!("simd={} slot={} kind={}", f(9, 2), f(5, 4), f(11, 5)),
        types::INST_PC => {
            format!("simd={} slot={} pc={:#x}", f(9, 2), f(5, 4), token.bits >> 16 << 2)
        }
        types::ISSUE => (0..10).fold(format!("simd={}", f(5, 2)), |text, slot| {
            match ["", "stalled", "issued", "immediate"][f(8 + 2 * slot, 2) as usize] {
                "" => text,
                state => format!("{text} {state}={slot}"),
            }
        }),
        _ => String::new(),
    }
}
