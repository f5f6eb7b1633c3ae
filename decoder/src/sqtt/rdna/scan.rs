//! The one pass over a gfx10 to gfx12 stream. A traced wave's tokens are collected in its slot,
//! and timed when it ends.

use super::batch::{Batch, Cursor};
use super::layout::{self, Header, Name, Place, Shape, Start, Timestamp};
use super::signals;
use super::slots::Slots;
use super::timing::{Pending, Timing};
use super::turnover::Turnovers;
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::{Live, Recorder, Recording};
use crate::sqtt::signal::At;
use crate::sqtt::timeline::Timeline;
use crate::sqtt::{Checkpoint, field};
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
    /// The launch that ended here last.
    ended: Option<u32>,
    /// Its wave was switched out, so another may start here without that one ending.
    saved: bool,
}

struct Scan<'a> {
    recorder: Recorder<'a>,
    generation: Generation,
    gfx12: bool,
    turnovers: Turnovers,
    shapes: [Shape; 256],
    timing: Timing,
    occupants: [Occupant; 32],
    slots: Slots,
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
        turnovers: Turnovers::new(gfx12, header.unit()),
        shapes,
        timing: Timing::new(kinds, header.rates()),
        occupants: Default::default(),
        slots: Slots::new(&shapes, kinds),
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
                    self.single(bytes, &mut batch, &mut next)?;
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
        self.turnovers.record(waves, clock, &mut self.recorder)?;
        for signal in &batch.signals {
            let launches = self.turnovers.launches_before(signal.waves_before);
            let at = At { cycle: clock + signal.cycles, launches };
            signals::record(signal.name, signal.bits, at, &mut self.recorder);
        }
        let mut done = 0;
        for traced in 0..self.turnovers.traced().len() {
            let index = usize::from(self.turnovers.traced()[traced]);
            let (token, launch) = (waves[index], self.turnovers.launches_before(index));
            self.distribute(bytes, batch, done..token.instructions_before());
            (done, self.clock) = (token.instructions_before(), clock + token.cycles());
            self.traced_wave(token.word.into(), launch, &|| batch.offset(bytes, true, index))?;
        }
        self.distribute(bytes, batch, done..batch.instructions().len());
        Ok(())
    }

    fn distribute(&mut self, bytes: &[u8], batch: &Batch, range: std::ops::Range<usize>) {
        let offset = |index| batch.offset(bytes, false, range.start + index);
        let tokens = &batch.instructions()[range.clone()];
        self.slots.distribute(tokens, batch.start.clock, &mut self.recorder, &offset);
    }

    /// Reads any one token but a signal.
    fn single(
        &mut self,
        bytes: &[u8],
        batch: &mut Batch,
        next: &mut Cursor,
    ) -> Result<(), OutOfMemory> {
        let (position, wide) = (next.position, layout::window(bytes, next.position / 4));
        let shape = self.shapes[wide as usize % 256];
        next.position += 4 * shape.length(wide as u64);
        if next.position > 8 * bytes.len() {
            return Ok(());
        }
        self.clock = next.clock + shape.delta(wide as u64);
        if shape.name.is_instruction() || shape.name.is_wave() {
            batch.hold(wide as u32, Cursor { clock: self.clock, position });
            self.batch(bytes, batch)?;
        } else {
            self.rare(shape.name, wide, &|| position / 8);
        }
        next.clock = self.clock;
        Ok(())
    }

    fn push_kind(&mut self, slot: u32, kind: u8) {
        self.slots.tokens[slot as usize].push(Pending::new(self.clock, kind));
    }

    fn rare(&mut self, name: Name, wide: u128, offset: Offset) {
        let bits = wide as u64;
        match name {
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
                } else if let Some(launch) = self.occupants[slot as usize].ended {
                    self.recorder.late_address(launch, address);
                }
            }
            Name::Popcount1 => self.population(bits, &[10]),
            Name::Popcount3 => self.population(bits, &[9, 22, 35]),
            Name::Unknown => self.lose(FaultKind::UnknownPrefix(bits as u8), offset),
            _ => {}
        }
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

    /// A start or an end on the traced SIMD. `launch` is the index that a new wave has.
    fn traced_wave(&mut self, bits: u64, launch: u32, offset: Offset) -> Result<(), OutOfMemory> {
        if !layout::is_start(bits) {
            return self.close(Place::of_end(bits, self.gfx12).slot as usize, Some(self.clock));
        }
        let place = Place::of_start(bits, self.gfx12);
        match Start::read(bits) {
            Start::Launch(size, lanes) => self.open(place, launch, Some((size, lanes)), offset)?,
            Start::Restore => self.open(place, launch, None, offset)?,
            Start::Save => {
                self.push_kind(place.slot, pseudo::SAVE);
                self.occupants[place.slot as usize].saved = true;
            }
            Start::Other => {}
        }
        Ok(())
    }

    /// The token of a restored wave does not tell its size and lanes.
    fn open(
        &mut self,
        place: Place,
        launch: u32,
        size: Option<(WaveSize, u8)>,
        offset: Offset,
    ) -> Result<(), OutOfMemory> {
        let restored = size.is_none();
        let index = place.slot as usize;
        let saved = std::mem::take(&mut self.occupants[index].saved);
        if !restored || self.occupants[index].live.is_none() {
            if let Some(old) = self.occupants[index].live.as_mut().filter(|old| !old.lost && !saved)
            {
                old.lost = true;
                self.recorder.fault(FaultKind::Contradiction, self.clock, offset());
            }
            self.close(index, None)?;
            let (wave_size, lanes) = size.unwrap_or((WaveSize::Wave64, 64));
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
            self.recorder.keep(live, end, &self.timeline)?;
            slot.ended = Some(live.launch);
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
