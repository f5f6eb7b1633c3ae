//! The one pass over a gfx10 to gfx12 stream. A traced wave's tokens are collected in its slot,
//! and timed when it ends.

use std::hint::select_unpredictable as select;

use super::batch::{Batch, Cursor, Slots, Staged};
use super::layout::{self, Header, Name, Place, Shape, Timestamp};
use super::timing::{Pending, Timing};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::{Live, Recorder, Recording, Turnover};
use crate::sqtt::signal::{self, COMPUTE_BASE, DrawSign, QueueId, Signal, TRACE_MARKER};
use crate::sqtt::timeline::Timeline;
use crate::sqtt::{Checkpoint, RESTORED, field};
use crate::trace::{FaultKind, OutOfMemory};
use crate::{Generation, Progress, WaveSize};

/// Bytes between two checkpoints.
const STRETCH: usize = 1 << 15;

/// Finds the byte at which a token starts, which only a fault needs.
type Offset<'a> = &'a dyn Fn() -> usize;

/// The wave in a slot of the traced SIMD.
#[derive(Default)]
struct Occupant {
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
    timing: Timing,
    occupants: [Occupant; 32],
    slots: Slots,
    turnovers: [Turnover; 256],
    timeline: Timeline,
    /// Of the token in hand.
    clock: u64,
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
        timing: Timing::new(kinds, header.rates()),
        occupants: Default::default(),
        slots: Slots::new(&shapes, kinds),
        turnovers: [Turnover::default(); _],
        timeline: Timeline::default(),
        clock: 0,
    };
    let outcome = scan.run(bytes, progress);
    scan.recorder.finish(scan.clock, outcome)
}

impl Scan<'_> {
    fn run(&mut self, bytes: &[u8], progress: &Progress) -> Result<(), OutOfMemory> {
        let (mut batch, mut next) = (Batch::new(&self.shapes), Cursor { clock: 0, position: 64 });
        while next.position / 8 < bytes.len() {
            let (from, until) = (next.position / 8, bytes.len().min(next.position / 8 + STRETCH));
            let checkpoint = Checkpoint { nibble: next.position / 4, clock: next.clock };
            self.recorder.recording.checkpoints.push(checkpoint);
            while next.position / 8 < until {
                let before = next.position;
                batch.fill(bytes, &mut next);
                if next.position > before {
                    self.batch(bytes, &batch)?;
                } else {
                    self.single(bytes, &mut next)?;
                }
            }
            self.slots.discard_others();
            progress.read(next.position / 8 - from);
        }
        self.clock = next.clock;
        (0..self.occupants.len()).try_for_each(|slot| self.close(slot, None))
    }

    fn batch(&mut self, bytes: &[u8], batch: &Batch) -> Result<(), OutOfMemory> {
        let (clock, waves) = (batch.start.clock, batch.waves());
        let untraced = if self.gfx12 { Self::untraced::<true> } else { Self::untraced::<false> };
        let (mut instruction, mut wave) = (0, 0);
        loop {
            wave += untraced(self, &waves[wave..], clock)?;
            let end = if wave < waves.len() {
                batch.instructions_before(wave)
            } else {
                batch.instructions().len()
            };
            let offset = |index| batch.offset(bytes, false, instruction + index);
            self.slots.distribute(
                &batch.instructions()[instruction..end],
                clock,
                &mut self.recorder,
                &offset,
            );
            let Some(&Staged { cycles, word }) = waves.get(wave) else { return Ok(()) };
            self.clock = clock + u64::from(cycles);
            self.token(self.shapes[word as usize % 256].name, word.into(), &|| {
                batch.offset(bytes, true, wave)
            })?;
            (instruction, wave) = (end, wave + 1);
        }
    }

    /// Records starts and ends up to the first that is traced or no plain launch, and counts them.
    fn untraced<const GFX12: bool>(
        &mut self,
        tokens: &[Staged],
        clock: u64,
    ) -> Result<usize, OutOfMemory> {
        let mut count = 0;
        for (token, turnover) in tokens.iter().zip(&mut self.turnovers) {
            let bits = u64::from(token.word);
            let starts = bits & 1 == 0;
            let place = select(starts, Place::of_start(bits, GFX12), Place::of_end(bits, GFX12));
            let switches = select(starts, field(bits, 25, 7), 0).wrapping_sub(66) < 24;
            if place.unit == self.traced_unit || switches {
                break;
            }
            let launcher = layout::launcher(bits, GFX12);
            *turnover = Turnover {
                clock: clock + u64::from(token.cycles),
                place: place.index() as u16,
                starts,
                launcher,
            };
            count += 1;
        }
        self.recorder.turn_over(&self.turnovers[..count])?;
        Ok(count)
    }

    /// Reads any one token.
    fn single(&mut self, bytes: &[u8], next: &mut Cursor) -> Result<(), OutOfMemory> {
        let (position, wide) = (next.position, layout::window(bytes, next.position / 4));
        let shape = self.shapes[wide as usize % 256];
        next.position += 4 * shape.length(wide as u64);
        if next.position > 8 * bytes.len() {
            return Ok(());
        }
        self.clock = next.clock + shape.delta(wide as u64);
        match shape.name {
            Name::Inst | Name::Valu | Name::ImmedOne | Name::ImmedMask | Name::WaveReady => {
                let token = Staged { cycles: 0, word: wide as u32 };
                self.slots.distribute(&[token], self.clock, &mut self.recorder, &|_| position / 8);
            }
            name => self.token(name, wide, &|| position / 8)?,
        }
        next.clock = self.clock;
        Ok(())
    }

    fn push_kind(&mut self, slot: u32, kind: u8) {
        self.slots.tokens[slot as usize].push(Pending::new(self.clock, kind.into()));
    }

    fn token(&mut self, name: Name, wide: u128, offset: Offset) -> Result<(), OutOfMemory> {
        let bits = wide as u64;
        match name {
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
                if self.occupants[slot as usize].live.is_some() {
                    self.push_kind(slot, pseudo::NEW_PC);
                    self.occupants[slot as usize].addresses.push(address);
                } else if let Some(wave) = self.occupants[slot as usize].ended {
                    self.recorder.late_address(wave, address);
                }
            }
            Name::Popcount1 => self.population(bits, &[10]),
            Name::Popcount3 => self.population(bits, &[9, 22, 35]),
            Name::Unknown => self.lose(FaultKind::UnknownPrefix(bits as u8), offset),
            _ => {}
        }
        Ok(())
    }

    fn misc(&mut self, bits: u64, offset: Offset) {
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
            let token = Pending::lanes(self.clock, field(bits, start + 5, 7));
            self.slots.tokens[field(bits, start, 5) as usize].push(token);
        }
    }

    fn wave_start(&mut self, bits: u64, offset: Offset) -> Result<(), OutOfMemory> {
        let (place, count) = (Place::of_start(bits, self.gfx12), field(bits, 25, 7) as u8);
        let launcher = match count {
            66 | 67 | 70 | 71 => {
                self.recorder.retire(place.index(), self.clock);
                if place.unit == self.traced_unit {
                    self.push_kind(place.slot, pseudo::SAVE);
                    self.occupants[place.slot as usize].saved = true;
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

    fn open(
        &mut self,
        place: Place,
        launch: u32,
        count: u8,
        restored: bool,
        offset: Offset,
    ) -> Result<(), OutOfMemory> {
        let index = place.slot as usize;
        let saved = std::mem::take(&mut self.occupants[index].saved);
        if !restored || self.occupants[index].live.is_none() {
            if let Some(old) = self.occupants[index].live.as_mut().filter(|old| !old.lost && !saved)
            {
                old.lost = true;
                self.recorder.fault(FaultKind::Contradiction, self.clock, offset());
            }
            self.close(index, None)?;
            let (wave_size, lanes) = match count {
                96.. => (WaveSize::Wave32, count - 95),
                _ => (WaveSize::Wave64, count.min(64)),
            };
            let (start, simd, slot) = (self.clock, place.simd(), index as u8);
            let live = Live { start, launch, simd, slot, wave_size, lanes, lost: false, restored };
            self.occupants[index].live = Some(live);
        }
        if restored {
            self.push_kind(place.slot, pseudo::RESTORE);
        }
        Ok(())
    }

    /// Times and stores a slot's wave. Without one, its tokens are strays.
    fn close(&mut self, index: usize, end: Option<u64>) -> Result<(), OutOfMemory> {
        let (slot, tokens) = (&mut self.occupants[index], &mut self.slots.tokens[index]);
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

    fn lose(&mut self, kind: FaultKind, offset: Offset) {
        self.recorder.lose(kind, self.clock, offset());
        for slot in &mut self.occupants {
            slot.ended = None;
            slot.live.iter_mut().for_each(|live| live.lost = true);
        }
    }
}
