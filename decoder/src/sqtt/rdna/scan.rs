//! The one pass over a gfx10 to gfx12 stream.
//!
//! Most tokens are instruction tokens, in an order that no branch predictor can learn. So they are
//! staged without a branch, sorted into their slots in batches, and timed when their wave ends.

use std::hint::select_unpredictable;

use super::super::kinds::{Kinds, pseudo};
use super::super::recorder::{Live, Recorder, Recording, Timeline};
use super::super::signal::{self, COMPUTE_BASE, DrawSign, QueueId, Signal, TRACE_MARKER};
use super::super::{Checkpoint, RESTORED, field};
use super::layout::{self, Header, Name, Place, Shape, Timestamp};
use super::timing::{Pending, Timing};
use crate::trace::{FaultKind, OutOfMemory};
use crate::{Generation, Progress, WaveSize};

/// Nibbles between two checkpoints.
const STRIDE: usize = 1 << 16;
const BATCH: usize = 256;
/// In [`Scan::filter`], the pseudo kinds follow the real ones.
const PSEUDO: u16 = 256;

/// How to get past a token, by its first byte.
#[derive(Clone, Copy)]
struct Stride {
    /// 0 if the token needs more than staging. No other is longer than 24 bits.
    bits: u8,
    delta: u8,
    /// 1 if it can concern a traced wave.
    staged: u16,
}

/// How to read a staged token, by its first byte.
#[derive(Clone, Copy, Default)]
struct Recipe {
    /// The slot follows the wave64 flag.
    flag_bit: u8,
    kind_mask: u8,
    pseudo_kind: u16,
    /// A token has a mask of slots, or else names one.
    slots_mask: u16,
    names_slot: u16,
}

impl Recipe {
    fn new(name: Name, gfx12: bool) -> Option<Self> {
        let of = |kind: u8| Self {
            flag_bit: 6,
            pseudo_kind: PSEUDO + u16::from(kind),
            names_slot: 1,
            ..Self::default()
        };
        Some(match name {
            Name::Inst if gfx12 => Self { kind_mask: 0xff, pseudo_kind: 0, ..of(0) },
            Name::Inst => Self { flag_bit: 7, kind_mask: 0x7f, pseudo_kind: 0, ..of(0) },
            Name::Valu => of(pseudo::VALU),
            Name::ImmedOne => of(pseudo::IMMEDIATE),
            Name::ImmedMask => Self { slots_mask: 0xffff, names_slot: 0, ..of(pseudo::IMMEDIATE) },
            Name::WaveReady => Self { slots_mask: 0xffff, names_slot: 0, ..of(pseudo::READY) },
            _ => return None,
        })
    }
}

impl Stride {
    fn new(shape: Shape, first_byte: u8) -> Self {
        let staged = Recipe::new(shape.name, false).is_some();
        let only_time = matches!(
            shape.name,
            Name::Nop | Name::Time | Name::AluExec | Name::VmemExec | Name::WaveAlloc
        );
        let bits = if staged || only_time { 4 * shape.nibbles } else { 0 };
        Self { bits, delta: shape.delta(first_byte.into()) as u8, staged: staged.into() }
    }
}

#[derive(Clone, Copy, Default)]
struct Staged {
    clock: u64,
    word: u32,
    /// The low half of its position in bits.
    position: u32,
}

/// A wave slot of the traced SIMD.
#[derive(Default)]
struct Slot {
    live: Option<Live>,
    addresses: Vec<Option<u64>>,
    /// The stored wave that ended here last.
    ended: Option<usize>,
    /// Its wave was switched out, so another may start here without that one ending.
    saved: bool,
}

struct Scan<'a> {
    recorder: Recorder<'a>,
    generation: Generation,
    gfx12: bool,
    traced_unit: u32,
    shapes: [Shape; 256],
    strides: [Stride; 256],
    recipes: [Recipe; 256],
    filter: [u8; 512],
    timing: Timing,
    staged: [Staged; 2 * BATCH],
    staged_len: usize,
    slots: [Slot; 32],
    /// By slot. The last takes the tokens of no slot.
    tokens: [Vec<Pending>; 33],
    timeline: Timeline,
    clock: u64,
    /// The nibble at which the next token starts.
    at: usize,
}

pub(in crate::sqtt) fn scan(
    bytes: &[u8],
    header: Header,
    kinds: &Kinds,
    mut recorder: Recorder,
    progress: &Progress,
) -> Recording {
    let (generation, gfx12) = (kinds.generation, kinds.generation >= Generation::Gfx12);
    recorder.recording.stream.clock_bits = Timestamp::bits(generation);
    recorder.recording.hides_barrier_waits = header.hides_barrier_waits();
    let shapes: [Shape; 256] = std::array::from_fn(|byte| Shape::of(generation, byte as u8));
    let mut scan = Scan {
        recorder,
        generation,
        gfx12,
        traced_unit: header.unit(),
        shapes,
        strides: std::array::from_fn(|byte| Stride::new(shapes[byte], byte as u8)),
        recipes: shapes.map(|shape| Recipe::new(shape.name, gfx12).unwrap_or_default()),
        filter: std::array::from_fn(|kind| kinds.filter.get(kind).copied().unwrap_or(kind as u8)),
        timing: Timing::new(kinds, header.rates()),
        staged: [Staged::default(); _],
        staged_len: 0,
        slots: Default::default(),
        tokens: [const { Vec::new() }; _],
        timeline: Timeline::default(),
        clock: 0,
        at: 16,
    };
    let outcome = scan.run(bytes, progress);
    scan.recorder.finish(scan.clock, outcome)
}

impl Scan<'_> {
    fn run(&mut self, bytes: &[u8], progress: &Progress) -> Result<(), OutOfMemory> {
        let end = 2 * bytes.len();
        while self.at < end {
            let (from, until) = (self.at, end.min(self.at + STRIDE));
            self.recorder
                .recording
                .checkpoints
                .push(Checkpoint { nibble: from, clock: self.clock });
            while self.at < until {
                if self.stage(bytes, until) && self.staged_len >= BATCH {
                    self.distribute();
                } else if self.at < until {
                    self.single(bytes)?;
                }
            }
            progress.read((self.at - from) / 2);
        }
        (0..self.slots.len()).try_for_each(|slot| self.close(slot, None))
    }

    /// Stages tokens until the batch is full or the stream nearly over. Returns false at a token
    /// that needs more.
    #[inline]
    fn stage(&mut self, bytes: &[u8], until: usize) -> bool {
        let (mut position, mut clock, mut len) = (4 * self.at, self.clock, self.staged_len);
        let bytes = &bytes[..bytes.len().min(until / 2 + 8)];
        let staged_all = 'tokens: loop {
            let word = bytes.get(position / 8..).and_then(<[u8]>::first_chunk);
            let Some(word) = word.filter(|_| len < BATCH) else { break true };
            let mut word = u64::from_le_bytes(*word) >> (position % 8);
            // Each token waits for the length of the last. One load for two shortens that chain.
            for _ in 0..2 {
                let stride = self.strides[word as usize % 256];
                if stride.bits == 0 {
                    break 'tokens false;
                }
                clock += u64::from(stride.delta);
                self.staged[len % (2 * BATCH)] =
                    Staged { clock, word: word as u32, position: position as u32 };
                len += usize::from(stride.staged);
                position += usize::from(stride.bits);
                word >>= stride.bits;
            }
        };
        (self.at, self.clock, self.staged_len) = (position / 4, clock, len);
        staged_all
    }

    /// Hands the staged tokens to their slots.
    fn distribute(&mut self) {
        let kind_start = if self.gfx12 { 12 } else { 13 };
        for &Staged { clock, word, position } in &self.staged[..self.staged_len] {
            let recipe = self.recipes[word as usize % 256];
            let raw_kind = word >> kind_start & u32::from(recipe.kind_mask);
            let kind = self.filter[(raw_kind | u32::from(recipe.pseudo_kind)) as usize % 512];
            if matches!(kind, pseudo::UNKNOWN | pseudo::IGNORED) {
                let behind = (4 * self.at as u64 - u64::from(position)) as u32;
                let offset = (4 * self.at - behind as usize) / 8;
                self.recorder.skip_kind(raw_kind as u8, kind == pseudo::UNKNOWN, clock, offset);
            }
            let flag_and_slot = word >> recipe.flag_bit;
            let named = u32::from(recipe.names_slot) << (flag_and_slot >> 1 & 31);
            let masked = word >> 8 & u32::from(recipe.slots_mask);
            let mut slots = select_unpredictable(
                kind < pseudo::IGNORED || kind > pseudo::DROPPED,
                named | masked,
                0,
            );
            let token = Pending::new(clock, u32::from(kind) | (flag_and_slot & 1) << 8);
            loop {
                self.tokens[slots.trailing_zeros() as usize].push(token);
                slots &= slots.wrapping_sub(1);
                if slots == 0 {
                    break;
                }
            }
        }
        self.staged_len = 0;
        self.tokens[32].clear();
    }

    /// Gives a slot a token that does not go through staging.
    fn push(&mut self, slot: u32, token: Pending) {
        self.distribute();
        self.tokens[slot as usize].push(token);
    }

    fn push_kind(&mut self, slot: u32, kind: u8) {
        self.push(slot, Pending::new(self.clock, kind.into()));
    }

    /// Reads any one token.
    #[inline]
    fn single(&mut self, bytes: &[u8]) -> Result<(), OutOfMemory> {
        let wide = layout::window(bytes, self.at);
        let (bits, offset) = (wide as u64, self.at / 2);
        let shape = self.shapes[bits as usize % 256];
        self.at += shape.length(bits);
        if self.at > 2 * bytes.len() {
            return Ok(());
        }
        self.clock += shape.delta(bits);
        match shape.name {
            Name::WaveStart | Name::WaveStartExt => return self.wave_start(bits, offset),
            Name::WaveEnd => {
                let place = Place::of_end(bits, self.gfx12);
                self.recorder.retire(place.index(), self.clock);
                if place.unit == self.traced_unit {
                    return self.close(place.slot as usize, Some(self.clock));
                }
            }
            Name::Reg => {
                let queue = QueueId::new(field(bits, 9, 2), field(bits, 7, 2));
                let (flagged, address) = (field(bits, 15, 1) == 1, field(bits, 16, 16) as u16);
                // gfx10 can set the flag on a full address.
                let address = address + if flagged && address < 0x200 { COMPUTE_BASE } else { 0 };
                self.recorder.register(self.clock, queue, address, flagged, (bits >> 32) as u32);
            }
            _ if self.strides[bits as usize % 256].staged == 1 => {
                let position = 8 * offset as u64;
                self.staged[self.staged_len] =
                    Staged { clock: self.clock, word: bits as u32, position: position as u32 };
                self.staged_len += 1;
            }
            _ => self.rare(shape.name, wide, offset),
        }
        Ok(())
    }

    #[inline(never)]
    fn rare(&mut self, name: Name, wide: u128, offset: usize) {
        let bits = wide as u64;
        match name {
            Name::RegInit => {
                let value = field(bits, 20, 32);
                let signal = match field(bits, 18, 2) {
                    0 => Signal::of_event(value),
                    1 => Some(Signal::Draw(DrawSign::Initiator)),
                    2 if value & 1 == 1 => Some(Signal::Dispatch),
                    _ => None,
                };
                if let Some(signal) = signal {
                    let queue = QueueId::new(field(bits, 16, 2), field(bits, 14, 2));
                    self.recorder.signal(self.clock, queue, signal);
                }
            }
            Name::Event | Name::EventSync if field(bits, 12, 2) == 0 => {
                let is_marker = name == Name::EventSync || field(bits, 18, 6) == TRACE_MARKER;
                if let Some(stage) = signal::stage_of(field(bits, 14, 4)).filter(|_| is_marker) {
                    self.recorder.signal(self.clock, QueueId::GRAPHICS, Signal::Passed(stage));
                }
            }
            Name::Timestamp => {
                let timestamp = Timestamp::read(self.generation, bits);
                self.clock = timestamp.advance(self.clock);
                match timestamp {
                    Timestamp::Step { lost: true, .. } => self.lose(FaultKind::LostData, offset),
                    Timestamp::WallClock(ticks) => self.recorder.wall_clock(self.clock, ticks),
                    _ => {}
                }
            }
            Name::Misc => self.misc(bits, offset),
            Name::NewPc => {
                let (slot, address) = (field(bits, 11, 5), layout::new_pc(wide, self.gfx12));
                if self.slots[slot as usize].live.is_some() {
                    self.push_kind(slot, pseudo::NEW_PC);
                    self.slots[slot as usize].addresses.push(address);
                } else if let Some(wave) = self.slots[slot as usize].ended {
                    self.recorder.late_address(wave, address);
                }
            }
            Name::Popcount1 => self.population(bits, &[10]),
            Name::Popcount3 => self.population(bits, &[9, 22, 35]),
            Name::Unknown => self.lose(FaultKind::UnknownPrefix(bits as u8), offset),
            _ => {}
        }
    }

    fn misc(&mut self, bits: u64, offset: usize) {
        let flag = |bit| field(bits, bit, 1) == 1;
        if flag(16) && self.generation < Generation::Gfx11 {
            self.lose(FaultKind::LostData, offset);
        }
        if flag(19) {
            (0..32).for_each(|slot| self.push_kind(slot, pseudo::SUSPEND));
        }
        if flag(20) || flag(21) {
            self.recorder.stall(self.clock, !flag(21));
        }
    }

    fn population(&mut self, bits: u64, groups: &[u32]) {
        self.recorder.recording.stream.has_population_tokens = true;
        for &start in groups {
            self.push(field(bits, start, 5), Pending::lanes(self.clock, field(bits, start + 5, 7)));
        }
    }

    #[inline]
    fn wave_start(&mut self, bits: u64, offset: usize) -> Result<(), OutOfMemory> {
        let (place, count) = (Place::of_start(bits, self.gfx12), field(bits, 25, 7) as u8);
        let launcher = match count {
            66 | 67 | 70 | 71 => {
                self.recorder.retire(place.index(), self.clock);
                if place.unit == self.traced_unit {
                    self.push_kind(place.slot, pseudo::SAVE);
                    self.slots[place.slot as usize].saved = true;
                }
                return Ok(());
            }
            68 | 69 | 72..=75 => RESTORED,
            76..=89 => return Ok(()),
            _ => layout::launcher(bits, self.gfx12),
        };
        let launch = self.recorder.launch(place.index(), self.clock, launcher)?;
        if place.unit == self.traced_unit {
            self.open(place, launch, count, launcher == RESTORED, offset)?;
        }
        Ok(())
    }

    #[inline(never)]
    fn open(
        &mut self,
        place: Place,
        launch: u32,
        count: u8,
        restored: bool,
        offset: usize,
    ) -> Result<(), OutOfMemory> {
        let index = place.slot as usize;
        let saved = std::mem::take(&mut self.slots[index].saved);
        if !restored || self.slots[index].live.is_none() {
            if let Some(old) = self.slots[index].live.as_mut().filter(|old| !old.lost && !saved) {
                old.lost = true;
                self.recorder.fault(FaultKind::Contradiction, self.clock, offset);
            }
            self.close(index, None)?;
            let (wave_size, lanes) = match count {
                96.. => (WaveSize::Wave32, count - 95),
                _ => (WaveSize::Wave64, count.min(64)),
            };
            let (start, simd, slot) = (self.clock, place.simd(), index as u8);
            let live = Live { start, launch, simd, slot, wave_size, lanes, lost: false, restored };
            self.slots[index].live = Some(live);
        }
        if restored {
            self.push_kind(place.slot, pseudo::RESTORE);
        }
        Ok(())
    }

    /// Times and stores a slot's wave. Without one, its tokens are strays.
    #[inline(never)]
    fn close(&mut self, index: usize, end: Option<u64>) -> Result<(), OutOfMemory> {
        self.distribute();
        let (slot, tokens) = (&mut self.slots[index], &mut self.tokens[index]);
        slot.ended = None;
        if let Some(live) = slot.live.take() {
            self.timing.run((live.start, end), tokens, &slot.addresses, &mut self.timeline);
            slot.ended = self.recorder.keep(live, end, &mut self.timeline)?;
        } else {
            let is_instruction = |kind| !(pseudo::READY..=pseudo::RESTORE).contains(&kind);
            let strays = tokens.iter().filter(|token| is_instruction(token.kind())).count();
            let stream = &mut self.recorder.recording.stream;
            stream.stray_tokens += strays as u64;
            stream.has_instruction_tokens |= strays > 0;
        }
        tokens.clear();
        slot.addresses.clear();
        Ok(())
    }

    fn lose(&mut self, kind: FaultKind, offset: usize) {
        self.recorder.lose(kind, self.clock, offset);
        for slot in &mut self.slots {
            slot.ended = None;
            slot.live.iter_mut().for_each(|live| live.lost = true);
        }
    }
}
