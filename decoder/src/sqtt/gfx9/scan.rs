//! The one pass over a gfx9 stream. All four SIMDs of one compute unit are traced.

use super::layout::{Lexeme, Lexer, types};
use super::timing::{STEP, Timer};

use crate::sqtt::kinds::{Kinds, pseudo};
use crate::sqtt::recorder::{Live, Recorder, Recording};
use crate::sqtt::signal::{self, COMPUTE_BASE, QueueId, Signal, TRACE_MARKER};
use crate::sqtt::timeline::Timeline;
use crate::trace::{FaultKind, OutOfMemory, RESTORED, Turnover};
use crate::{Progress, WaveSize};

const EVENT_INITIATOR: u16 = 0xa2a4;

/// A wave stays in its slot after its end, because its last tokens can come later.
struct Occupant {
    live: Live,
    end: Option<u64>,
    timer: Timer,
}

impl Occupant {
    fn since_start(&self, time: u64) -> u32 {
        time.saturating_sub(self.live.start).min(Timeline::MAX_CYCLES) as u32
    }
}

struct Scan<'a> {
    recorder: Recorder<'a>,
    kinds: &'a Kinds,
    traced_cu: Option<u32>,
    /// By SIMD, 16 each.
    slots: [Option<Occupant>; 64],
    phase: u32,
    last_launch: u64,
}

pub(in crate::sqtt) fn scan<'a>(
    bytes: &[u8],
    traced_cu: Option<u32>,
    kinds: &'a Kinds,
    recorder: Recorder<'a>,
    progress: &Progress,
) -> Recording {
    let mut scan =
        Scan { recorder, kinds, traced_cu, slots: [const { None }; 64], phase: 15, last_launch: 0 };
    let (mut lexer, mut reported) = (Lexer::new(bytes), 0);
    let outcome = lexer.try_for_each(|token| {
        if token.offset - reported >= 1 << 18 {
            progress.read(token.offset - std::mem::replace(&mut reported, token.offset));
        }
        scan.token(token)
    });
    progress.read(bytes.len() - reported);
    let outcome = outcome.and_then(|()| (0..64).try_for_each(|slot| scan.close(slot)));
    scan.recorder.finish(lexer.clock, outcome)
}

impl Scan<'_> {
    fn token(&mut self, token: Lexeme) -> Result<(), OutOfMemory> {
        let queue = QueueId::new(token.field(7, 2), token.field(5, 2));
        match token.token_type() {
            types::ISSUE => self.issue(token),
            types::INST => self.inst(token),
            types::INST_PC => {
                let address = (token.field(15, 1) == 0).then_some(token.bits >> 16 << 2);
                if let Some(wave) = &mut self.slots[token.field(5, 6) as usize] {
                    wave.timer.address(address);
                }
            }
            types::WAVE_START => return self.wave_start(token),
            types::WAVE_END => {
                let end = token.time + u64::from(STEP);
                self.turn_over(token, end, None)?;
                if let Some(wave) = self.traced(token).and_then(|slot| self.slots[slot].as_mut()) {
                    wave.end.get_or_insert(end.max(wave.live.start));
                }
            }
            types::REG if token.field(15, 1) == 1 => {
                self.register(token, queue, token.field(16, 16) as u16, token.field(32, 32), false);
            }
            types::COMPUTE_REG | types::COMPUTE_REG_PRIVILEGED => {
                let address = COMPUTE_BASE + token.field(9, 7) as u16;
                self.register(token, queue, address, token.field(16, 32), true);
            }
            types::EVENT if token.field(10, 6) == TRACE_MARKER && token.field(5, 1) == 0 => {
                if let Some(stage) = signal::stage_of(token.field(6, 3)) {
                    self.recorder.signal(
                        self.recorder.now(token.time),
                        QueueId::GRAPHICS,
                        Signal::Passed(stage),
                    );
                }
            }
            types::MISC => match token.field(13, 3) {
                2 => {
                    self.recorder.lose(FaultKind::LostData, token.time, token.offset);
                    let waves = self.slots.iter_mut().flatten();
                    waves.for_each(|wave| wave.live.lost |= wave.end.is_none());
                }
                flag @ (4 | 5) => self.recorder.stall(token.time, flag == 4),
                _ => {}
            },
            _ => {}
        }
        Ok(())
    }

    fn register(&mut self, token: Lexeme, queue: QueueId, address: u16, value: u32, flagged: bool) {
        let signal = match address {
            COMPUTE_BASE if value & 1 == 1 && flagged => Some(Signal::Dispatch),
            EVENT_INITIATOR => Signal::of_event(value),
            _ => {
                return self.recorder.register(
                    self.recorder.now(token.time),
                    queue,
                    address,
                    flagged,
                    value,
                );
            }
        };
        if let Some(signal) = signal {
            self.recorder.signal(self.recorder.now(token.time), queue, signal);
        }
    }

    fn issue(&mut self, token: Lexeme) {
        let simd = token.field(5, 2) as usize;
        for slot in 0..10 {
            let state = token.field(8 + 2 * slot, 2);
            match &mut self.slots[16 * simd + slot as usize] {
                _ if state == 0 => {}
                Some(wave) if wave.end.is_none() => {
                    let at = wave.since_start(token.time);
                    match state {
                        1 => wave.timer.stall(at),
                        2 => wave.timer.issue(at),
                        _ => wave.timer.immediate(at),
                    }
                }
                _ => self.recorder.recording.stream.stray_tokens += u64::from(state > 1),
            }
        }
    }

    fn inst(&mut self, token: Lexeme) {
        let raw_kind = token.field(11, 5) as u8;
        let kind = self.kinds.filter[usize::from(raw_kind)];
        if kind != raw_kind {
            self.recorder.skip_kind(raw_kind, kind == pseudo::UNKNOWN, token.time, || token.offset);
        }
        let wave = self.slots[token.field(5, 6) as usize].as_mut();
        if let Some(wave) = wave.filter(|_| kind != pseudo::IGNORED) {
            let at = wave.since_start(token.time);
            wave.timer.complete(at, kind, self.kinds, &mut self.phase, token.field(9, 2));
        }
    }

    /// Records an end, or a start with its launcher. Returns the launches so far.
    fn turn_over(
        &mut self,
        token: Lexeme,
        clock: u64,
        launcher: Option<u8>,
    ) -> Result<u32, OutOfMemory> {
        // Shader array, compute unit, slot and SIMD.
        let place = token.field(5, 11) as usize;
        let mut log = self.recorder.launches(clock, 1)?;
        log.push(Turnover {
            cycles: 0,
            place,
            starts: launcher.is_some(),
            launcher: launcher.unwrap_or(0),
        });
        Ok(log.finish())
    }

    /// The slot of a wave token, if that is on the traced compute unit.
    fn traced(&self, token: Lexeme) -> Option<usize> {
        let here = token.field(5, 1) == 0 && Some(token.field(6, 4)) == self.traced_cu;
        here.then(|| token.field(10, 6) as usize)
    }

    fn wave_start(&mut self, token: Lexeme) -> Result<(), OutOfMemory> {
        let lanes = token.field(22, 7) as u8;
        let restored = lanes > 64;
        let launcher = if restored { RESTORED } else { token.field(16, 5) as u8 };
        // A reset can turn the clock back, and launches must stay in order.
        self.last_launch = token.time.max(self.last_launch);
        let launch = self.turn_over(token, self.last_launch, Some(launcher))? - 1;
        let Some(index) = self.traced(token) else { return Ok(()) };
        let unended = self.slots[index].as_mut().filter(|old| old.end.is_none() && !old.live.lost);
        if let Some(old) = unended.filter(|old| !restored && !old.live.restored) {
            old.live.lost = true;
            self.recorder.fault(FaultKind::Contradiction, token.time, token.offset);
        }
        self.close(index)?;
        let (start, simd, slot) = (token.time, index as u8 / 16, index as u8 % 16);
        let (wave_size, lanes) = (WaveSize::Wave64, lanes.min(64));
        let live = Live { start, launch, simd, slot, wave_size, lanes, lost: false, restored };
        self.slots[index] = Some(Occupant { live, end: None, timer: Timer::default() });
        Ok(())
    }

    fn close(&mut self, index: usize) -> Result<(), OutOfMemory> {
        if let Some(Occupant { mut live, end, mut timer }) = self.slots[index].take() {
            timer.finish(end.is_some());
            live.lost |= timer.contradicted;
            self.recorder.keep(live, end, &timer.timeline)?;
        }
        Ok(())
    }
}
