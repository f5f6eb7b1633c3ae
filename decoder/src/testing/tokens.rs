//! Writes token streams. It shares no table with the decoder, but it does share our reading of the
//! format, so only real captures can confirm that.

use crate::Generation;

/// Writes each token at [`Encoder::clock`]. Traced waves run on the first SIMD of unit 0.
#[derive(Clone, Debug)]
pub struct Encoder {
    generation: Generation,
    nibbles: Vec<u8>,
    /// Move it forward between tokens. On gfx9, by multiples of 4.
    pub clock: u64,
    written: u64,
    /// The length of IMMED_MASK and WAVE_READY.
    mask_bits: u32,
}

impl Encoder {
    pub fn new(generation: Generation) -> Self {
        let mut encoder =
            Self { generation, nibbles: Vec::new(), clock: 0, written: 0, mask_bits: 24 };
        let header: u64 = match generation {
            Generation::Gfx9 => return encoder,
            Generation::Gfx10_1 => 1 << 7 | 5 << 28,
            Generation::Gfx10_3 => 2 << 7 | 5 << 28,
            Generation::Gfx11 | Generation::Gfx11_5 => 3 << 7 | 6 << 28,
            Generation::Gfx12 => 4 << 7 | 6 << 28 | 4 << 33 | 1 << 59,
        };
        encoder.raw((header | 0x11).into(), 64);
        encoder
    }

    /// Writes masks for 20 slots, as gfx10 is reported to.
    pub fn with_long_masks(self) -> Self {
        Self { mask_bits: 28, ..self }
    }

    /// Sets bit 32 of the header, which may announce such masks.
    pub fn with_20_slot_flag(mut self) -> Self {
        self.nibbles[32 / 4] |= 1;
        self
    }

    /// Pads the stream as the hardware does.
    pub fn bytes(&self) -> Vec<u8> {
        let pair = |pair: &[u8]| pair[0] | pair.get(1).map_or(0, |high| high << 4);
        let mut bytes: Vec<u8> = self.nibbles.chunks(2).map(pair).collect();
        bytes.resize(bytes.len().next_multiple_of(32), 0);
        bytes
    }

    /// A length to [`Encoder::truncate`] to.
    pub fn position(&self) -> usize {
        self.nibbles.len()
    }

    /// Drops the tokens since a position, and with them the time that they carried.
    pub fn truncate(&mut self, position: usize, clock: u64) {
        self.nibbles.truncate(position);
        self.written = clock;
    }

    pub fn raw(&mut self, bits: u128, count: u32) {
        self.nibbles.extend((0..count / 4).map(|nibble| (bits >> (4 * nibble)) as u8 & 15));
    }

    fn is_gfx9(&self) -> bool {
        self.generation == Generation::Gfx9
    }

    /// Picks a value for gfx10, gfx11 or gfx12.
    fn pick<T: Copy>(&self, values: [T; 3]) -> T {
        values[usize::from(self.generation >= Generation::Gfx11)
            + usize::from(self.generation >= Generation::Gfx12)]
    }

    /// Writes the time that has passed, but for up to `room` cycles, which it returns.
    pub fn catch_up(&mut self, room: u64) -> u64 {
        let passed = self.clock - std::mem::replace(&mut self.written, self.clock);
        if self.is_gfx9() {
            assert_eq!(passed % 4, 0, "gfx9 counts time in steps of 4");
            (0..passed / 4)
                .step_by(255)
                .for_each(|done| self.raw(((passed / 4 - done).min(255) << 4).into(), 16));
        } else if passed <= room {
            return passed;
        } else if (4..20).contains(&passed) {
            self.raw((8 | (passed - 4) << 4).into(), 8);
        } else {
            self.timestamp(self.pick([1 << 14, 0, 0]), passed);
        }
        0
    }

    fn timestamp(&mut self, flags: u64, value: u64) {
        self.raw((1 | flags | value << self.pick([16, 12, 12])).into(), self.pick([64, 48, 64]));
    }

    fn token(&mut self, bits: u128, length: u32, delta_start: u32) {
        let delta = self.catch_up(3);
        self.raw(bits | u128::from(delta) << delta_start, length);
    }

    pub fn wall_clock(&mut self, ticks: u64) {
        self.catch_up(0);
        if !self.is_gfx9() {
            self.timestamp(self.pick([2 << 14, 1 << 9, 1 << 7]), ticks);
        }
    }

    pub fn loss(&mut self) {
        self.catch_up(0);
        match self.generation {
            Generation::Gfx9 => self.raw(2 << 13, 16),
            Generation::Gfx10_1 | Generation::Gfx10_3 => self.misc(1),
            _ => self.timestamp(1 << 8, 0),
        }
    }

    pub fn misc(&mut self, flags: u8) {
        self.token(0x51 | u128::from(flags) << 16, 24, 7);
    }

    /// `count` is the token's own field: 64 for a full wave64, 127 for a full wave32.
    pub fn wave_start(&mut self, unit: u8, slot: u8, launcher: u8, count: u8) {
        let [unit, slot, launcher, count] = [unit, slot, launcher, count].map(u128::from);
        if self.is_gfx9() {
            return self.token(3 | unit << 6 | slot << 10 | launcher << 16 | count << 22, 32, 4);
        }
        let rest =
            slot << self.pick([13, 13, 15]) | launcher << self.pick([18, 18, 20]) | count << 25;
        self.token(0x0c | unit << 10 | rest, 32, 5);
    }

    pub fn wave_end(&mut self, unit: u8, slot: u8) {
        let [unit, slot] = [unit, slot].map(u128::from);
        if self.is_gfx9() {
            return self.token(6 | unit << 6 | slot << 10, 16, 4);
        }
        self.token(0x15 | unit << 11 | slot << 15, 20, 5);
    }

    fn gfx9_issue(&mut self, slot: u8, state: u128) {
        self.token(13 | state << (8 + 2 * slot), 32, 4);
    }

    pub fn inst(&mut self, slot: u8, kind: u8, wave64: bool) {
        let bits = u128::from(wave64) | u128::from(slot) << 1 | u128::from(kind) << 6;
        if self.is_gfx9() {
            self.gfx9_issue(slot, 2);
            return self.token(10 | u128::from(slot) << 5 | u128::from(kind) << 11, 16, 4);
        }
        self.token(2 | bits << self.pick([7, 7, 6]), 20, self.pick([4, 4, 3]));
    }

    pub fn valu(&mut self, slot: u8, wave64: bool) {
        if self.is_gfx9() {
            return self.inst(slot, 5, false);
        }
        self.token(3 | u128::from(wave64) << 6 | u128::from(slot) << 7, 12, 3);
    }

    pub fn immediate(&mut self, slot: u8) {
        if self.is_gfx9() {
            return self.gfx9_issue(slot, 3);
        }
        self.token(0xd | u128::from(slot) << 7, 12, 4);
    }

    /// An immediate in each of several slots.
    pub fn immediates(&mut self, slots: u32) {
        self.token(0x04 | u128::from(slots) << 8, self.mask_bits, 5);
    }

    pub fn ready(&mut self, slot: u8) {
        if self.is_gfx9() {
            return self.gfx9_issue(slot, 1);
        }
        self.token(0x14 | 1 << (8 + slot), self.mask_bits, 5);
    }

    pub fn new_pc(&mut self, slot: u8, address: u64) {
        let (slot, address) = (u128::from(slot), u128::from(address >> 2) << 16);
        if self.is_gfx9() {
            return self.token(11 | slot << 5 | address, 64, 4);
        }
        self.token(0x21 | slot << 11 | address, self.pick([64, 64, 72]), 8);
    }

    /// The token that gfx10 is reported to have at the prefix 0x41. It takes 86 bits of `payload`.
    pub fn prefix_41(&mut self, payload: u128) {
        self.token(0x41 | payload << 10, 96, 7);
    }

    /// gfx9 only: sets the clock by an absolute time.
    pub fn reset_time(&mut self, absolute: u64) {
        self.written = self.clock;
        self.raw(1 << 13, 16);
        self.raw((1 | absolute << 16).into(), 64);
    }

    /// gfx12 only.
    pub fn lanes(&mut self, slot: u8, lanes: u8) {
        self.token(0x66 | u128::from(slot) << 10 | u128::from(lanes) << 15, 24, 7);
    }

    /// `engine` 0 is the graphics queue.
    pub fn register(&mut self, engine: u8, address: u16, value: u32) {
        let rest = u128::from(address) << 16 | u128::from(value) << 32;
        if self.is_gfx9() {
            return self.token(2 | u128::from(engine) << 7 | 1 << 15 | rest, 64, 4);
        }
        self.token(9 | u128::from(engine) << 9 | rest, 64, 4);
    }

    /// A write through the compute pipe.
    pub fn compute_register(&mut self, engine: u8, offset: u8, value: u32) {
        let [engine, offset, value] = [engine.into(), offset.into(), value].map(u128::from);
        if self.is_gfx9() {
            return self.token(5 | engine << 7 | offset << 9 | value << 16, 48, 4);
        }
        self.token(9 | engine << 9 | 1 << 15 | offset << 16 | value << 32, 64, 4);
    }

    fn initiator(&mut self, engine: u8, sort: u8, value: u32) {
        let rest = u128::from(engine) << 16 | u128::from(sort) << 18 | u128::from(value) << 20;
        match sort {
            0 if self.is_gfx9() => self.register(engine, 0xa2a4, value),
            1 if self.is_gfx9() => self.register(engine, 0xa1fc, value),
            _ if self.is_gfx9() => self.compute_register(engine, 0, value),
            _ => self.token(0x71 | rest, 64, 7),
        }
    }

    pub fn event(&mut self, engine: u8, id: u8) {
        self.initiator(engine, 0, id.into());
    }

    pub fn draw(&mut self) {
        self.initiator(0, 1, 2);
    }

    pub fn dispatch(&mut self, engine: u8) {
        self.initiator(engine, 2, 1);
    }

    /// A trace marker passes the stage with this hardware number.
    pub fn passed(&mut self, stage: u8) {
        if self.is_gfx9() {
            return self.token(7 | u128::from(stage) << 6 | 0x35 << 10, 16, 4);
        }
        self.token(0xe1 | u128::from(stage) << 14, 32, 8);
    }

    /// A driver's marker.
    pub fn marker(&mut self, engine: u8, words: &[u32]) {
        for (index, &word) in words.iter().enumerate() {
            self.register(engine, 0xc342 + index as u16 % 2, word);
        }
    }

    /// `sort` is 0 for a single label, 2 for a push and 3 for an object's name.
    pub fn label(&mut self, engine: u8, sort: u32, text: &[u8]) {
        let word =
            |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | u32::from(byte));
        let head = [5 | sort << 12, text.len() as u32];
        self.marker(engine, &head.into_iter().chain(text.chunks(4).map(word)).collect::<Vec<_>>());
    }
}
