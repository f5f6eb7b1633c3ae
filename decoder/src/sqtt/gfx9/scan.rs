//! The one pass over a gfx9 stream. All four SIMDs of one compute unit are traced.

use super::fields::{NAMED_SLOTS, SIMD_SLOTS, event, inst, issue, misc, reg, types, wave};
use super::layout::{Lexer, STEP, TimedToken};
use super::timing::{FIRST_PHASE, Timer};
use crate::sqtt::RawStream;
use crate::sqtt::clock_check::Step;
use crate::sqtt::command_token::{COMPUTE_BASE, CommandToken, QueueId, StageNumber, TRACE_MARKER};
use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::{Recorder, TimedStream};
use crate::sqtt::timeline::Timeline;
use crate::sqtt::wave_log::{LiveWave, WaveLog};
use crate::trace::{Cause, FaultKind, OutOfMemory, RESTORED, SlotEvent};
use crate::{Progress, WaveSize};

const EVENT_INITIATOR: u16 = 0xa2a4;
/// The slots of the four SIMDs of the traced compute unit.
const TRACED_SLOTS: usize = 4 * NAMED_SLOTS;
/// Bytes between two reports of progress.
const PROGRESS_BYTES: usize = 1 << 18;

/// A wave stays in its slot after its end, because its last tokens can come later.
struct SlotState {
    live: LiveWave,
    end: Option<u64>,
    timer: Timer,
}

impl SlotState {
    fn since_start(&self, time: u64) -> u32 {
        time.saturating_sub(self.live.start).min(Timeline::MAX_CYCLES) as u32
    }
}

struct Scan<'a> {
    recorder: Recorder<'a>,
    waves: WaveLog,
    kinds: &'a Kinds,
    traced_cu: Option<u32>,
    /// By SIMD, then by slot.
    slots: [Option<SlotState>; TRACED_SLOTS],
    /// See [`Timer::complete`].
    phase: u32,
    /// The time of the latest start.
    last_launch: u64,
}

pub(in crate::sqtt) fn scan<'a>(
    raw: &RawStream,
    traced_cu: Option<u32>,
    kinds: &'a Kinds,
    recorder: Recorder<'a>,
    progress: &Progress,
) -> TimedStream {
    let mut scan = Scan {
        recorder,
        waves: WaveLog::new(kinds),
        kinds,
        traced_cu,
        slots: [const { None }; _],
        phase: FIRST_PHASE,
        last_launch: 0,
    };
    let (mut lexer, mut reported) = (Lexer::new(&raw.bytes[..], &raw.corrections), 0);
    let outcome = lexer.try_for_each(|token| {
        if token.offset - reported >= PROGRESS_BYTES {
            progress.read(token.offset - std::mem::replace(&mut reported, token.offset));
        }
        scan.token(token)
    });
    progress.read(raw.bytes.len() - reported);
    let outcome = outcome.and_then(|()| (0..TRACED_SLOTS).try_for_each(|slot| scan.close(slot)));
    scan.recorder.finish(scan.waves, lexer.clock, outcome)
}

impl Scan<'_> {
    fn token(&mut self, token: TimedToken) -> Result<(), OutOfMemory> {
        let queue = QueueId::new(token.field(reg::ENGINE), token.field(reg::PIPE));
        match token.token_type() {
            types::ISSUE => self.issue(token),
            types::INST => self.inst(token),
            types::INST_PC => {
                let address = (token.field(inst::ADDRESS_IS_WRONG) == 0)
                    .then_some(4 * inst::ADDRESS_IN_DWORDS.wide(token.bits));
                if let Some(wave) = &mut self.slots[token.field(inst::SLOT_IN_UNIT) as usize] {
                    wave.timer.address(address);
                }
            }
            types::WAVE_START => return self.wave_start(token),
            types::WAVE_END => {
                let end = token.time + u64::from(STEP);
                self.log_slot_event(token, end, None)?;
                if let Some(wave) = self.traced(token).and_then(|slot| self.slots[slot].as_mut()) {
                    wave.end.get_or_insert(end.max(wave.live.start));
                }
            }
            types::REG if token.field(reg::IS_WRITE) == 1 => {
                self.register(
                    token,
                    queue,
                    token.field(reg::ADDRESS) as u16,
                    token.field(reg::VALUE),
                    false,
                );
            }
            types::COMPUTE_REG | types::COMPUTE_REG_PRIVILEGED => {
                let address = COMPUTE_BASE + token.field(reg::COMPUTE_OFFSET) as u16;
                self.register(token, queue, address, token.field(reg::COMPUTE_VALUE), true);
            }
            types::EVENT
                if token.field(event::ID) == TRACE_MARKER
                    && token.field(event::SHADER_ARRAY) == 0 =>
            {
                if let Some(stage) = StageNumber::new(token.field(event::STAGE)) {
                    self.recorder.command_token(
                        self.recorder.now(token.time),
                        QueueId::GRAPHICS,
                        CommandToken::Passed(stage),
                    );
                }
            }
            types::MISC => match token.field(misc::TYPE) {
                misc::LOSS => {
                    self.recorder.lose(FaultKind::LostData, token.time, token.offset);
                    self.lose_running(Cause::LostData);
                }
                misc::TIME_RESET => {
                    let from = token.time.saturating_sub(token.step.max(0) as u64);
                    if self.recorder.step(Step { offset: token.offset, from, cycles: token.step }) {
                        self.lose_running(Cause::ImpossibleTime);
                    }
                }
                misc::STALL_BEGIN => self.recorder.stall(token.time, true),
                misc::STALL_END => self.recorder.stall(token.time, false),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn register(
        &mut self,
        token: TimedToken,
        queue: QueueId,
        address: u16,
        value: u32,
        flagged: bool,
    ) {
        let command = match address {
            COMPUTE_BASE if value & 1 == 1 && flagged => Some(CommandToken::Dispatch),
            EVENT_INITIATOR => CommandToken::of_event(value),
            _ => {
                self.recorder.clock_register(token.time, address, value, token.offset);
                return self.recorder.register(
                    self.recorder.now(token.time),
                    queue,
                    address,
                    flagged,
                    value,
                );
            }
        };
        if let Some(command) = command {
            self.recorder.command_token(self.recorder.now(token.time), queue, command);
        }
    }

    fn lose_running(&mut self, cause: Cause) {
        let running = self.slots.iter_mut().flatten().filter(|wave| wave.end.is_none());
        running.for_each(|wave| wave.live.lose(cause));
    }

    fn issue(&mut self, token: TimedToken) {
        let simd = token.field(issue::SIMD) as usize;
        for slot in 0..SIMD_SLOTS {
            let state = token.field(issue::state(slot));
            match &mut self.slots[NAMED_SLOTS * simd + slot as usize] {
                _ if state == issue::NOTHING => {}
                Some(wave) if wave.end.is_none() => {
                    let at = wave.since_start(token.time);
                    match state {
                        issue::STALLED => wave.timer.stall(at),
                        issue::ISSUED => wave.timer.issue(at),
                        _ => wave.timer.immediate(at),
                    }
                }
                _ => self.recorder.timed.stream.stray_tokens += u64::from(state != issue::STALLED),
            }
        }
    }

    fn inst(&mut self, token: TimedToken) {
        let raw_kind = token.field(inst::KIND) as u8;
        let kind = self.kinds.filter[usize::from(raw_kind)];
        if kind != raw_kind {
            self.recorder.skip_kind(raw_kind, kind == pseudo::UNKNOWN, token.time, || token.offset);
        }
        let wave = self.slots[token.field(inst::SLOT_IN_UNIT) as usize].as_mut();
        if let Some(wave) = wave.filter(|_| kind != pseudo::IGNORED) {
            let at = wave.since_start(token.time);
            wave.timer.complete(at, raw_kind, self.kinds, &mut self.phase, token.field(inst::SIMD));
        }
    }

    /// Records an end, or a start with its launcher. Returns the launches so far.
    fn log_slot_event(
        &mut self,
        token: TimedToken,
        clock: u64,
        launcher: Option<u8>,
    ) -> Result<u32, OutOfMemory> {
        let slot = token.field(wave::SLOT_IN_ENGINE) as usize;
        let known = self.recorder.unpaired().len();
        let mut log = self.recorder.launches(clock, 1)?;
        if launcher == Some(RESTORED) {
            log.switch(slot);
        }
        log.push(SlotEvent {
            cycles: 0,
            slot,
            starts: launcher.is_some(),
            launcher: launcher.unwrap_or(0),
        });
        let launches = log.finish();
        self.recorder.unpaired()[known..].iter_mut().for_each(|it| it.offset = token.offset);
        Ok(launches)
    }

    /// The slot of a wave token, if that is on the traced compute unit.
    fn traced(&self, token: TimedToken) -> Option<usize> {
        let here = token.field(wave::SHADER_ARRAY) == 0
            && Some(token.field(wave::COMPUTE_UNIT)) == self.traced_cu;
        here.then(|| token.field(wave::SLOT_IN_UNIT) as usize)
    }

    fn wave_start(&mut self, token: TimedToken) -> Result<(), OutOfMemory> {
        let lanes = token.field(wave::LANES) as u8;
        let restored = lanes > 64;
        let launcher = if restored { RESTORED } else { token.field(wave::LAUNCHER) as u8 };
        // A reset can turn the clock back, and launches must stay in order.
        self.last_launch = token.time.max(self.last_launch);
        let launch = self.log_slot_event(token, self.last_launch, Some(launcher))? - 1;
        let Some(index) = self.traced(token) else { return Ok(()) };
        let unended =
            self.slots[index].as_mut().filter(|old| old.end.is_none() && old.live.lost.is_none());
        if let Some(old) = unended.filter(|old| !restored && !old.live.restored) {
            old.live.lose(Cause::LostData);
            self.recorder.fault(FaultKind::Contradiction, token.time, token.offset);
        }
        self.close(index)?;
        let (start, simd, slot) =
            (token.time, (index / NAMED_SLOTS) as u8, (index % NAMED_SLOTS) as u8);
        let (wave_size, lanes) = (WaveSize::Wave64, lanes.min(64));
        let live = LiveWave { start, launch, simd, slot, wave_size, lanes, lost: None, restored };
        self.slots[index] = Some(SlotState { live, end: None, timer: Timer::default() });
        Ok(())
    }

    fn close(&mut self, index: usize) -> Result<(), OutOfMemory> {
        if let Some(SlotState { mut live, end, mut timer }) = self.slots[index].take() {
            timer.finish(end.is_some());
            if timer.contradicted {
                live.lose(Cause::LostData);
            }
            self.waves.keep(live, end, &timer.timeline, self.recorder.long_steps())?;
        }
        Ok(())
    }
}
