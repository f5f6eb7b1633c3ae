//! The least that any decoder must do: find each gfx11 token's length and add up the time.

use std::time::Instant;

use bytes::Bytes;

/// A prefix and its width, the token's nibbles, and the start and width of its time field.
const TOKENS: [(u8, u32, u8, u8, u8); 23] = [
    (0x02, 3, 5, 4, 3),
    (0x03, 3, 3, 3, 3),
    (0x08, 4, 2, 4, 4),
    (0x09, 4, 16, 4, 3),
    (0x0d, 4, 3, 4, 3),
    (0x0e, 4, 2, 4, 2),
    (0x0f, 4, 2, 4, 2),
    (0x04, 5, 6, 5, 3),
    (0x14, 5, 6, 5, 3),
    (0x0c, 5, 8, 5, 2),
    (0x1c, 5, 12, 5, 2),
    (0x05, 5, 5, 5, 3),
    (0x15, 5, 5, 5, 3),
    (0x06, 5, 13, 5, 3),
    (0x16, 5, 7, 5, 3),
    (0x01, 7, 12, 12, 36),
    (0x11, 7, 16, 0, 0),
    (0x21, 7, 16, 8, 3),
    (0x31, 7, 12, 7, 2),
    (0x51, 7, 6, 7, 9),
    (0x71, 7, 16, 7, 3),
    (0x61, 8, 6, 8, 3),
    (0xe1, 8, 8, 8, 3),
];

pub fn seconds(streams: &[Bytes]) -> f64 {
    let table: [(u8, u8, u64); 256] = std::array::from_fn(|byte| {
        let token =
            TOKENS.iter().find(|token| byte as u32 & ((1 << token.1) - 1) == u32::from(token.0));
        token.map_or((1, 0, 0), |&(.., nibbles, start, bits)| (nibbles, start, (1 << bits) - 1))
    });
    let start = Instant::now();
    for stream in streams {
        let (mut at, mut clock) = (0, 0u64);
        while let Some(word) = stream.get(at / 2..).and_then(<[u8]>::first_chunk) {
            let bits = u64::from_le_bytes(*word) >> (at % 2 * 4);
            let (nibbles, start, mask) = table[bits as usize % 256];
            clock = clock.wrapping_add(bits >> start & mask);
            at += usize::from(nibbles);
        }
        std::hint::black_box(clock);
    }
    start.elapsed().as_secs_f64()
}
