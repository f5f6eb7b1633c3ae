//! Collects what a pass over one stream keeps, whichever generation's tokens it reads.

use foldhash::HashSet;

use super::clock_check::{ClockLog, LONG_STEP, Sample, Step};
use super::command_token::{At, CommandToken, CommandTokens, QueueId};
use super::kinds::Kinds;
use super::marker::Assembler;
use super::pairing;
use super::rocm;
use super::wave_log::{TimedWave, WaveLog};
use crate::trace::{
    Cause, Evidence, Fault, FaultKind, LaunchLog, LaunchWriter, Observation, OutOfMemory,
    SlotTable, Store, Stream, Unpaired, Variant, Verdict,
};

const MAX_FAULTS: usize = 1000;

// Drivers write their markers to these thread-trace USERDATA registers (Mesa's `ac_sqtt.c`).
const USERDATA_2: u16 = 0xc342;
const USERDATA_3: u16 = 0xc343;
const USERDATA_7: u16 = 0xc347;

/// A stream with its waves timed, but not yet placed.
pub(crate) struct TimedStream {
    pub stream: Stream,
    /// In order of start.
    pub waves: Vec<TimedWave>,
    pub command_tokens: CommandTokens,
    pub checkpoints: Vec<super::Checkpoint>,
    /// Whether a real wait at a gfx12 barrier goes without a token.
    pub hides_barrier_waits: bool,
    /// By kind, the cycles that a token takes without the wave64 flag. A record that executes for
    /// longer had the flag. `u32::MAX` for the kinds, and on the generations, that have no flag.
    pub unflagged_cycles: Box<[u32; 256]>,
    pub evidence: Evidence,
    /// The stream was read or placed only as far as memory allowed.
    pub out_of_memory: bool,
    /// Only for a stream of ROCm's.
    pub rocm: Option<Box<rocm::Reader>>,
    pub(super) clock_log: ClockLog,
}

/// Builds a [`TimedStream`] from what a scan reports.
pub(super) struct Recorder<'a> {
    pub timed: TimedStream,
    /// Bits 8 to 39 of every shader's address, as a register would hold them.
    entries: &'a HashSet<u32>,
    slots: Box<SlotTable>,
    markers: [Assembler; QueueId::COUNT],
    skipped_kinds: [u64; 256],
    stalled_since: Option<u64>,
    /// The cycle of each loss of data.
    losses: Vec<u64>,
    /// The launches before the last sample of the wall clock.
    sampled_launches: usize,
}

impl<'a> Recorder<'a> {
    pub fn new(
        raw: &super::RawStream,
        variant: Variant,
        kinds: &Kinds,
        entries: &'a HashSet<u32>,
    ) -> Self {
        let stream = Stream {
            shader_engine: raw.shader_engine,
            recording: raw.recording,
            payload: raw.payload,
            bytes: raw.range.clone(),
            cycles: 0,
            waves_on_traced_simd: 0,
            has_instruction_tokens: false,
            has_population_tokens: false,
            clock_samples: Vec::new(),
            clock_bits: 48,
            faults: Vec::new(),
            losses: 0,
            unknown_tokens: 0,
            stray_tokens: 0,
            stalled_cycles: 0,
            generation: kinds.generation,
            variant,
            corrections: raw.corrections.clone(),
            launches: LaunchLog::default(),
            store: Store::new(kinds.tokens),
        };
        let timed = TimedStream {
            stream,
            waves: Vec::new(),
            command_tokens: CommandTokens::default(),
            checkpoints: Vec::new(),
            hides_barrier_waits: false,
            unflagged_cycles: Box::new([u32::MAX; _]),
            evidence: Evidence::default(),
            out_of_memory: false,
            rocm: raw.is_from_rocm.then(Box::default),
            clock_log: ClockLog::default(),
        };

        Self {
            timed,
            entries,
            slots: Box::default(),
            markers: Default::default(),
            skipped_kinds: [0; 256],
            stalled_since: None,
            losses: Vec::new(),
            sampled_launches: 0,
        }
    }

    /// A writer for up to `most` starts and ends, whose times count from `clock`.
    #[inline]
    pub fn launches(&mut self, clock: u64, most: usize) -> Result<LaunchWriter<'_>, OutOfMemory> {
        self.timed.stream.launches.writer(&mut self.slots, clock, most)
    }

    /// The starts and ends so far that do not pair. The scan must give each its offset.
    pub fn unpaired(&mut self) -> &mut [Unpaired] {
        &mut self.slots.unpaired
    }

    /// The position in the stream of a token at this cycle that follows all launches so far.
    pub fn now(&self, cycle: u64) -> At {
        At { cycle, launches: self.timed.stream.launches.len() as u32 }
    }

    pub fn command_token(&mut self, at: At, queue: QueueId, token: CommandToken) {
        if matches!(token, CommandToken::Dispatch | CommandToken::Draw(_)) {
            self.timed.clock_log.commands.push(at.cycle);
        }
        if let (Some(rocm), CommandToken::Dispatch) = (&mut self.timed.rocm, &token) {
            rocm.dispatch(queue);
        }
        self.timed.command_tokens.push(at, queue, token);
    }

    /// `address` is the register's dword address. `flagged` writes come through the compute pipe.
    pub fn register(&mut self, at: At, queue: QueueId, address: u16, flagged: bool, value: u32) {
        if let Some(rocm) = &mut self.timed.rocm {
            rocm.register(queue, address, value);
            if address == USERDATA_2
                && let Some(marker) = rocm.word(queue, value)
            {
                self.command_token(at, queue, CommandToken::Loader(Box::new(marker)));
            }
            if matches!(address, USERDATA_2 | USERDATA_3 | USERDATA_7) {
                return;
            }
        }
        let assembler = &mut self.markers[queue.index()];
        let marker = match address {
            USERDATA_2 | USERDATA_3 => assembler.word(at.cycle, value, address == USERDATA_3),
            USERDATA_7 => assembler.draw_size(at.cycle, value),
            _ => {
                if let Some(token) =
                    CommandToken::of_register(address, flagged, value, self.entries)
                {
                    self.command_token(at, queue, token);
                }
                None
            }
        };
        if let Some((cycle, marker)) = marker {
            self.command_token(At { cycle, ..at }, queue, CommandToken::Marker(Box::new(marker)));
        }
    }

    /// gfx9 has no token for the wall clock, so ROCm writes it to a register.
    pub fn clock_register(&mut self, cycle: u64, address: u16, value: u32, offset: usize) {
        let rocm = self.timed.rocm.as_mut().filter(|_| address == USERDATA_3);
        if let Some(ticks) = rocm.and_then(|rocm| rocm.clock_word(value)) {
            self.wall_clock(cycle, ticks & ((1 << self.timed.stream.clock_bits) - 1), offset);
        }
    }

    /// Notes a token that moves the clock. Returns whether it is known to be damaged: the caller
    /// then marks its running waves.
    pub fn step(&mut self, step: Step) -> bool {
        if step.cycles.unsigned_abs() >= LONG_STEP {
            self.timed.clock_log.steps.push(step);
        }
        let is_damaged = self.timed.stream.corrections.steps.contains_key(&step.offset);
        if is_damaged {
            // A wave that ended at `from` is sound, and one that started there is not.
            self.fault(FaultKind::ImpossibleTime, step.from + 1, step.offset);
        }
        is_damaged
    }

    pub fn wall_clock(&mut self, cycle: u64, ticks: u64, offset: usize) {
        let stream = &mut self.timed.stream;
        if ticks == 0 || stream.corrections.ignored_samples.contains(&offset) {
            return;
        }
        let launches = stream.launches.len();
        let is_busy = std::mem::replace(&mut self.sampled_launches, launches) < launches
            || launches.checked_sub(1).is_some_and(|last| stream.launches.end(last).is_none());
        self.timed.clock_log.samples.push(Sample { offset, cycle, ticks, is_busy });
        stream.add_clock_sample(cycle, ticks);
    }

    /// The trace began or stopped holding shaders back.
    pub fn stall(&mut self, clock: u64, begins: bool) {
        if let Some(since) = std::mem::replace(&mut self.stalled_since, begins.then_some(clock)) {
            self.timed.stream.stalled_cycles += clock.saturating_sub(since);
        }
    }

    /// An instruction token that makes no record, because of a rule or for want of one.
    #[cold]
    pub fn skip_kind(
        &mut self,
        kind: u8,
        unknown: bool,
        clock: u64,
        offset: impl FnOnce() -> usize,
    ) {
        self.skipped_kinds[usize::from(kind)] += 1;
        self.timed.stream.unknown_tokens += u64::from(unknown);
        if unknown && self.skipped_kinds[usize::from(kind)] == 1 {
            self.fault(FaultKind::UnknownKind(kind), clock, offset());
        }
    }

    /// Any token may be missing here. The caller marks its live waves.
    #[cold]
    pub fn lose(&mut self, kind: FaultKind, clock: u64, offset: usize) {
        match kind {
            FaultKind::LostData => self.timed.stream.losses += 1,
            FaultKind::UnknownPrefix(_) => self.timed.stream.unknown_tokens += 1,
            _ => {}
        }
        self.fault(kind, clock, offset);
        self.losses.push(clock);
        self.markers.iter_mut().for_each(Assembler::lose);
        self.timed.rocm.iter_mut().for_each(|rocm| rocm.lose());
        self.command_token(self.now(clock), QueueId::GRAPHICS, CommandToken::Loss);
    }

    /// `offset` counts from the start of this recording.
    pub fn fault(&mut self, kind: FaultKind, cycle: u64, offset: usize) {
        let stream = &mut self.timed.stream;
        if stream.faults.len() < MAX_FAULTS {
            stream.faults.push(Fault { kind, cycle, offset: (stream.bytes.start + offset) as u64 });
        }
    }

    /// Reports the starts and ends that do not pair, and leaves their waves out.
    fn check_pairs(&mut self) {
        let findings = pairing::check(&self.timed.stream.launches, &self.slots, &self.losses);
        for (kind, Unpaired { cycle, offset, .. }) in findings.faults {
            self.fault(kind, cycle, offset);
        }
        let TimedStream { stream, waves, .. } = &mut self.timed;
        stream.faults.sort_by_key(|fault| (fault.cycle, fault.offset));
        // The scan has already reported a second start on the traced SIMD.
        stream.faults.dedup();
        for launch in &findings.doubtful {
            if let Ok(index) = waves.binary_search_by_key(launch, |timed| timed.launch) {
                let wave = &mut waves[index].wave;
                (wave.verdict, wave.end) = (Verdict::Lost, None);
                wave.cause.get_or_insert(Cause::LostData);
            }
        }
        stream.launches.unpaired = findings.doubtful;
    }

    /// How many long steps of the clock there have been, for [`WaveLog::keep`].
    pub fn long_steps(&self) -> usize {
        self.timed.clock_log.steps.len()
    }

    /// Takes the traced waves, and blames each impossible life on the longest step during it.
    fn add_waves(&mut self, WaveLog { waves, store, count, impossible }: WaveLog) {
        for (start, long_steps) in impossible {
            let steps = &self.timed.clock_log.steps[..long_steps];
            let during = &steps[steps.partition_point(|step| step.from < start)..];
            let longest = during.iter().max_by_key(|step| step.cycles);
            let (cycle, offset) = longest.map_or((start, 0), |step| (step.from, step.offset));
            self.fault(FaultKind::ImpossibleTime, cycle + 1, offset);
        }
        let stream = &mut self.timed.stream;
        stream.has_instruction_tokens |= !waves.is_empty();
        (stream.store, stream.waves_on_traced_simd, self.timed.waves) = (store, count, waves);
    }

    pub fn finish(
        mut self,
        waves: WaveLog,
        clock: u64,
        outcome: Result<(), OutOfMemory>,
    ) -> TimedStream {
        self.add_waves(waves);
        self.stall(clock, false);
        self.check_pairs();
        let mut timed = self.timed;
        timed.stream.cycles = clock;
        timed.stream.launches.trim();
        timed.stream.store.trim_times();
        timed.out_of_memory = outcome.is_err();

        for (kind, &count) in self.skipped_kinds.iter().enumerate().filter(|entry| *entry.1 > 0) {
            timed.evidence.add(Observation::SkippedKind(kind as u8), count);
        }
        let prefixes = timed.stream.faults.iter().filter_map(|fault| match fault.kind {
            FaultKind::UnknownPrefix(bits) => Some(bits),
            _ => None,
        });
        timed.evidence.add(Observation::UnassignedPrefix(None), prefixes.clone().count() as u64);
        prefixes
            .for_each(|prefix| timed.evidence.add(Observation::UnassignedPrefix(Some(prefix)), 1));
        timed
    }
}
