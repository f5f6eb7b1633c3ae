//! The one pass over a gfx10 to gfx12 stream. A traced wave's tokens are collected in its slot,
//! and handed to the [`Timer`] when it ends.

use super::batch::{Batch, Cursor};
use super::command_tokens;
use super::fields::{self, SHORT_MASK_SLOTS, SIMD_SLOTS, Start, Timestamp, WaveSlot, misc};
use super::format::Format;
use super::header::Header;
use super::layout::{Name, window};
use super::slot_events::SlotEvents;
use super::slots::Slots;
use super::timer::{EndedWave, Handover, Timer};
use super::timing::{Timing, WaveToken};
use crate::sqtt::clock_check::Step;
use crate::sqtt::command_token::At;
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::{Recorder, TimedStream};
use crate::sqtt::wave_log::{LiveWave, WaveLog};
use crate::sqtt::{Checkpoint, HEADER_BYTES, after_step};
use crate::trace::{Cause, FaultKind, OutOfMemory};
use crate::{Progress, WaveSize};

/// Bytes between two checkpoints.
const CHECKPOINT_BYTES: usize = 1 << 15;
/// Checkpoints between two handovers: enough to be worth waking a thread, and few enough that the
/// tokens stay in the cache.
const CHECKPOINTS_PER_HANDOVER: usize = 4;

/// Finds the byte at which a token starts, which only a fault needs.
type Offset<'a> = &'a dyn Fn() -> usize;

/// The wave in a slot of the traced SIMD.
#[derive(Default)]
struct SlotState {
    live: Option<LiveWave>,
    /// The addresses of its NEW_PC tokens.
    addresses: Vec<Option<u64>>,
    /// The launch that ended here last.
    ended: Option<u32>,
    /// Its wave was switched out, so another may start here without that one ending.
    saved: bool,
}

/// What tells whether a pass kept in sync, beyond the counts that its stream has.
#[derive(Default)]
pub(in crate::sqtt) struct SyncSigns {
    /// Headers in the middle of the stream, and tokens for empty slots that only a long mask has.
    pub misfits: u64,
    /// Starts and ends that do not pair, whether or not a loss explains them.
    pub unpaired: u64,
    /// A traced wave ran in a slot that only a long mask has.
    pub uses_high_slots: bool,
}

struct Scan<'a> {
    recorder: Recorder<'a>,
    format: &'static Format,
    slot_events: SlotEvents,
    states: [SlotState; SIMD_SLOTS],
    slots: Slots,
    handover: Handover,
    signs: SyncSigns,
    /// The time of the token that is being read.
    clock: u64,
}

pub(in crate::sqtt) fn scan(
    bytes: &[u8],
    format: &'static Format,
    header: Header,
    kinds: &Kinds,
    mut recorder: Recorder,
    progress: &Progress,
) -> (TimedStream, SyncSigns) {
    recorder.timed.stream.clock_bits = format.timestamp.value.1;
    recorder.timed.hides_barrier_waits = header.hides_barrier_waits(format);
    let mut scan = Scan {
        recorder,
        format,
        slot_events: SlotEvents::new(format.waves, header.unit()),
        states: Default::default(),
        slots: Slots::new(format, kinds),
        handover: Handover::default(),
        signs: SyncSigns::default(),
        clock: 0,
    };
    let timing = Timing::new(format, kinds, header.rates(format));
    *scan.recorder.timed.unflagged_cycles = timing.unflagged_cycles();
    let mut timer = Timer::new(timing, WaveLog::new(kinds));
    let outcome = scan.run(bytes, &mut timer, progress);
    (scan.recorder.finish(timer.log, scan.clock, outcome), scan.signs)
}

impl Scan<'_> {
    /// While one stretch is read, the waves that ended in the last are timed. The two threads swap
    /// jobs each time, so that each times the tokens in its own cache. Moving those is slow between
    /// cores that share none.
    fn run(
        &mut self,
        bytes: &[u8],
        timer: &mut Timer,
        progress: &Progress,
    ) -> Result<(), OutOfMemory> {
        let (mut batch, mut handover) = (Batch::new(&self.format.layouts), Handover::default());
        let mut next = Cursor { clock: 0, position: 8 * HEADER_BYTES };
        let mut reads_here = true;
        while next.position / 8 < bytes.len() {
            let from = next.position / 8;
            let mut read_part = |_| self.read_to_checkpoint(bytes, &mut batch, &mut next);
            let read = || (0..CHECKPOINTS_PER_HANDOVER).try_for_each(&mut read_part);
            let time = || timer.take(&mut handover);
            let outcomes =
                if reads_here { rayon::join(read, time) } else { rayon::join(time, read) };
            reads_here = !reads_here;
            outcomes.0.and(outcomes.1)?;
            std::mem::swap(&mut self.handover, &mut handover);
            progress.read(next.position / 8 - from);
        }
        self.clock = next.clock;
        (0..self.states.len()).for_each(|slot| self.close(slot, None));
        timer.take(&mut handover)?;
        timer.take(&mut self.handover)
    }

    fn read_to_checkpoint(
        &mut self,
        bytes: &[u8],
        batch: &mut Batch,
        next: &mut Cursor,
    ) -> Result<(), OutOfMemory> {
        let until = bytes.len().min(next.position / 8 + CHECKPOINT_BYTES);
        let checkpoint = Checkpoint { nibble: next.position / 4, clock: next.clock };
        self.recorder.timed.checkpoints.extend((next.position / 8 < until).then_some(checkpoint));
        while next.position / 8 < until {
            let before = next.position;
            batch.fill(bytes, next);
            if next.position > before {
                self.batch(bytes, batch)?;
            } else {
                self.single(bytes, batch, next)?;
            }
        }
        self.slots.discard_dropped();
        Ok(())
    }

    /// Logs a batch's launches and commands, and hands its instruction tokens to their waves. A
    /// traced wave's start or end must be handled between the tokens before and after it.
    fn batch(&mut self, bytes: &[u8], batch: &Batch) -> Result<(), OutOfMemory> {
        let (clock, waves) = (batch.start.clock, batch.waves());
        let known = self.recorder.unpaired().len();
        self.slot_events.record(waves, clock, &mut self.recorder)?;
        if self.recorder.unpaired().len() > known {
            self.locate_unpaired(bytes, batch, known);
        }
        for token in &batch.command_tokens {
            let launches = self.slot_events.launches_before(token.waves_before);
            let at = At { cycle: clock + token.cycles, launches };
            command_tokens::record(token.name, token.bits, at, &mut self.recorder);
        }
        let mut done = 0;
        for traced in 0..self.slot_events.traced().len() {
            let index = usize::from(self.slot_events.traced()[traced]);
            let (token, launch) = (waves[index], self.slot_events.launches_before(index));
            self.distribute(bytes, batch, done..token.instructions_before());
            (done, self.clock) = (token.instructions_before(), clock + token.cycles());
            self.traced_wave(token.word.into(), launch, &|| {
                batch.offsets(bytes, true).nth(index).unwrap_or(0)
            });
        }
        self.distribute(bytes, batch, done..batch.instructions().len());
        Ok(())
    }

    /// Gives the unpaired starts and ends of this batch their offsets. `known` are older.
    #[cold]
    fn locate_unpaired(&mut self, bytes: &[u8], batch: &Batch, known: usize) {
        let mut tokens = batch.waves().iter().zip(batch.offsets(bytes, true));
        for unpaired in &mut self.recorder.unpaired()[known..] {
            let found = tokens.find(|(token, _)| {
                batch.start.clock + token.cycles() == unpaired.cycle
                    && self.format.waves.slot(token.word.into()).index() == unpaired.slot
            });
            unpaired.offset = found.map_or(0, |(_, offset)| offset);
            self.signs.unpaired += 1;
        }
    }

    fn distribute(&mut self, bytes: &[u8], batch: &Batch, range: std::ops::Range<usize>) {
        let offset = |index| batch.offsets(bytes, false).nth(range.start + index).unwrap_or(0);
        let tokens = &batch.instructions()[range.clone()];
        self.slots.distribute(tokens, batch.start.clock, &mut self.recorder, &offset);
    }

    /// Reads one token that a batch stopped at.
    fn single(
        &mut self,
        bytes: &[u8],
        batch: &mut Batch,
        next: &mut Cursor,
    ) -> Result<(), OutOfMemory> {
        let (position, wide) = (next.position, window(bytes, next.position / 4));
        let layout = self.format.layouts[wide as usize % 256];
        next.position += 4 * layout.length(wide as u64);
        if next.position > 8 * bytes.len() {
            return Ok(());
        }
        self.clock = next.clock + layout.cycles(wide as u64);
        if layout.name.is_instruction() || layout.name.is_wave() {
            batch.hold(wide as u32, Cursor { clock: self.clock, position });
            self.batch(bytes, batch)?;
        } else {
            self.rare(layout.name, wide, &|| position / 8);
        }
        next.clock = self.clock;
        Ok(())
    }

    fn push_kind(&mut self, slot: u32, kind: u8) {
        self.slots.tokens[slot as usize].push(WaveToken::new(self.clock, kind));
    }

    /// Reads a token that is no instruction, start, end or command.
    fn rare(&mut self, name: Name, wide: u128, offset: Offset) {
        let bits = wide as u64;
        match name {
            Name::Timestamp => match self.format.timestamp.read(bits) {
                Timestamp::Step { cycles, lost } => {
                    self.step(cycles, offset());
                    if lost {
                        self.lose(FaultKind::LostData, offset);
                    }
                }
                Timestamp::WallClock(ticks) => {
                    self.recorder.wall_clock(self.clock, ticks, offset())
                }
                Timestamp::Nothing => {}
            },
            Name::Header => self.signs.misfits += 1,
            Name::Misc => self.misc(bits, offset),
            Name::NewPc => {
                let (slot, address) = fields::new_pc(wide, self.format.new_pc_error);
                if self.states[slot as usize].live.is_some() {
                    self.push_kind(slot, pseudo::NEW_PC);
                    self.states[slot as usize].addresses.push(address);
                } else if let Some(launch) = self.states[slot as usize].ended {
                    self.handover.late_addresses.push((launch, address));
                }
            }
            Name::Popcount1 => self.population(bits, &[fields::POPCOUNT1_COUNT]),
            Name::Popcount3 => self.population(bits, &fields::POPCOUNT3_COUNTS),
            Name::Unknown => self.lose(FaultKind::UnknownPrefix(bits as u8), offset),
            _ => {}
        }
    }

    fn step(&mut self, cycles: u64, offset: usize) {
        let from = self.clock;
        self.clock = after_step(from, cycles, offset, &self.recorder.timed.stream.corrections);
        if self.recorder.step(Step { offset, from, cycles: (self.clock - from) as i64 }) {
            let running = self.states.iter_mut().filter_map(|slot| slot.live.as_mut());
            running.for_each(|live| live.lose(Cause::ImpossibleTime));
        }
    }

    fn misc(&mut self, bits: u64, offset: Offset) {
        if self.format.misc_loss.is_some_and(|flag| flag.is_set(bits)) {
            self.lose(FaultKind::LostData, offset);
        }
        if misc::SAVE_CONTEXT.is_set(bits) {
            (0..SIMD_SLOTS as u32).for_each(|slot| self.push_kind(slot, pseudo::SUSPEND));
        }
        if misc::STALL_BEGIN.is_set(bits) || misc::STALL_END.is_set(bits) {
            self.recorder.stall(self.clock, !misc::STALL_END.is_set(bits));
        }
    }

    fn population(&mut self, bits: u64, groups: &[u32]) {
        self.recorder.timed.stream.has_population_tokens = true;
        for &start in groups {
            let (slot, lanes) = fields::popcount(bits, start);
            self.slots.tokens[slot as usize].push(WaveToken::lanes(self.clock, lanes));
        }
    }

    /// A start or an end on the traced SIMD. `launch` is the index that a new wave has.
    fn traced_wave(&mut self, bits: u64, launch: u32, offset: Offset) {
        let place = self.format.waves.slot(bits);
        if !fields::is_start(bits) {
            return self.close(place.slot as usize, Some(self.clock));
        }
        match Start::read(bits) {
            Start::Launch(size, lanes) => self.open(place, launch, Some((size, lanes)), offset),
            Start::Restore => self.open(place, launch, None, offset),
            Start::Save => {
                self.push_kind(place.slot, pseudo::SAVE);
                self.states[place.slot as usize].saved = true;
            }
            Start::Other => {}
        }
    }

    /// Puts a wave in a slot. `size` has its size and live lanes, which the token of a restored
    /// wave does not tell.
    fn open(&mut self, place: WaveSlot, launch: u32, size: Option<(WaveSize, u8)>, offset: Offset) {
        let restored = size.is_none();
        let index = place.slot as usize;
        let saved = std::mem::take(&mut self.states[index].saved);
        if !restored || self.states[index].live.is_none() {
            if let Some(old) =
                self.states[index].live.as_mut().filter(|old| old.lost.is_none() && !saved)
            {
                old.lose(Cause::LostData);
                self.recorder.fault(FaultKind::Contradiction, self.clock, offset());
            }
            self.close(index, None);
            let (wave_size, lanes) = size.unwrap_or((WaveSize::Wave64, 64));
            let (start, simd, slot) = (self.clock, place.simd(), index as u8);
            let live =
                LiveWave { start, launch, simd, slot, wave_size, lanes, lost: None, restored };
            self.states[index].live = Some(live);
        }
        if restored {
            self.push_kind(place.slot, pseudo::RESTORE);
        }
    }

    /// Hands over a slot's wave. Without one, its tokens are strays.
    fn close(&mut self, index: usize, end: Option<u64>) {
        let (slot, tokens) = (&mut self.states[index], &mut self.slots.tokens[index]);
        slot.ended = None;
        if index >= SHORT_MASK_SLOTS {
            self.signs.uses_high_slots |= slot.live.is_some();
            self.signs.misfits += if slot.live.is_some() { 0 } else { tokens.len() as u64 };
        }
        if let Some(live) = slot.live.take() {
            self.handover.waves.push(EndedWave {
                live,
                end,
                tokens: std::mem::replace(tokens, self.handover.spare.pop().unwrap_or_default()),
                addresses: std::mem::take(&mut slot.addresses),
                skipped: std::mem::take(&mut self.slots.skipped[index]),
                long_steps: self.recorder.long_steps(),
            });
            slot.ended = Some(live.launch);
        } else {
            let is_instruction = |kind| !(pseudo::READY..=pseudo::RESTORE).contains(&kind);
            let strays = tokens.iter().filter(|token| is_instruction(token.kind())).count();
            let stream = &mut self.recorder.timed.stream;
            stream.stray_tokens += strays as u64;
            stream.has_instruction_tokens |= strays > 0;
        }
        tokens.clear();
        self.slots.skipped[index].clear();
        slot.addresses.clear();
    }

    fn lose(&mut self, kind: FaultKind, offset: Offset) {
        self.recorder.lose(kind, self.clock, offset());
        for slot in &mut self.states {
            slot.ended = None;
            slot.live.iter_mut().for_each(|live| live.lose(Cause::LostData));
        }
    }
}
