//! Collects what a pass over one stream keeps, whichever generation's tokens it reads.

use foldhash::HashSet;

use super::kinds::Kinds;
use super::marker::Assembler;
use super::signal::{At, QueueId, Signal, Signals};
use super::timeline::{Anchor, Anchors, Timeline};
use crate::WaveSize;
use crate::trace::{
    Cause, ClockSample, Confidence, Evidence, Fault, FaultKind, LaunchLog, LaunchWriter,
    OutOfMemory, Residents, Slab, Store, Stream, Verdict, Wave, large_vec,
};

const MAX_FAULTS: usize = 1000;

/// A stream with its waves timed, but not yet placed.
pub(crate) struct Recording {
    pub stream: Stream,
    /// In order of start.
    pub waves: Vec<TimedWave>,
    pub signals: Signals,
    pub checkpoints: Vec<super::Checkpoint>,
    pub hides_barrier_waits: bool,
    pub evidence: Evidence,
    /// The stream was read only as far as memory allowed.
    pub out_of_memory: bool,
}

pub(crate) struct TimedWave {
    /// Its verdict is `Lost`, `Truncated` or else `Complete`, until the walk finds otherwise.
    pub wave: Wave,
    /// Index into the stream's launches.
    pub launch: u32,
    /// Few waves jump.
    anchors: Option<Box<Anchors>>,
    pub has_unknown_tokens: bool,
}

impl TimedWave {
    pub fn anchors(&self) -> &[Anchor] {
        self.anchors.as_ref().map_or(&[], |anchors| &anchors.list)
    }
}

/// A wave on the traced SIMD that has not ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct Live {
    pub start: u64,
    pub launch: u32,
    pub simd: u8,
    pub slot: u8,
    pub wave_size: WaveSize,
    pub lanes: u8,
    pub lost: bool,
    /// It came back from a context switch, so the trace lacks its beginning.
    pub restored: bool,
}

pub(super) struct Recorder<'a> {
    pub recording: Recording,
    /// Bits 8 to 39 of every shader's address, as a register would hold them.
    entries: &'a HashSet<u32>,
    residents: Box<Residents>,
    markers: [Assembler; QueueId::COUNT],
    skipped_kinds: [u64; 256],
    stalled_since: Option<u64>,
}

impl<'a> Recorder<'a> {
    pub fn new(part: &super::Part, kinds: &Kinds, entries: &'a HashSet<u32>) -> Self {
        let stream = Stream {
            shader_engine: part.shader_engine,
            recording: part.recording,
            payload: part.payload,
            bytes: part.range.clone(),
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
            launches: LaunchLog::expecting(part.range.len() / 6),
            store: Store::new(part.range.len() / 2, kinds.tokens),
        };
        let recording = Recording {
            stream,
            // Room that is never touched costs nothing, and growing would leave copies behind.
            waves: large_vec((part.range.len() / 256).min(1 << 16)),
            signals: Signals(Vec::with_capacity((part.range.len() / 128).min(1 << 17))),
            checkpoints: Vec::new(),
            hides_barrier_waits: false,
            evidence: Evidence::default(),
            out_of_memory: false,
        };

        Self {
            recording,
            entries,
            residents: Box::default(),
            markers: Default::default(),
            skipped_kinds: [0; 256],
            stalled_since: None,
        }
    }

    /// For up to `most` starts and ends, from `clock` on.
    #[inline]
    pub fn launches(&mut self, clock: u64, most: usize) -> Result<LaunchWriter<'_>, OutOfMemory> {
        self.recording.stream.launches.writer(&mut self.residents, clock, most)
    }

    /// This cycle, after all launches so far.
    pub fn now(&self, cycle: u64) -> At {
        At { cycle, launches: self.recording.stream.launches.len() as u32 }
    }

    /// Stores a traced wave, unless it has no records.
    pub fn keep(
        &mut self,
        live: Live,
        end: Option<u64>,
        timeline: &Timeline,
    ) -> Result<(), OutOfMemory> {
        let Recording { stream, waves, .. } = &mut self.recording;
        stream.waves_on_traced_simd += 1;
        let Some(last) = timeline.records.last() else { return Ok(()) };
        stream.has_instruction_tokens = true;
        let lifetime = end.map_or(last.end().into(), |end| end - live.start);
        // Only a damaged clock gives a wave such a life.
        let lost = live.lost || !(last.time.into()..Timeline::MAX_CYCLES).contains(&lifetime);
        let verdict = match end {
            _ if lost => Verdict::Lost,
            Some(_) if !timeline.suspended && !live.restored => Verdict::Complete,
            _ => Verdict::Truncated,
        };
        let mut slab = Slab::default();
        let spare = timeline.barrier_signals;
        stream.store.write(&mut slab, &timeline.records, spare)?;
        slab.set_lane_changes(&timeline.lane_changes);
        let context_switches = timeline.context_switches;
        let wave = Wave {
            stream: 0,
            simd: live.simd,
            slot: live.slot,
            start: live.start,
            end: end.filter(|_| !lost),
            wave_size: live.wave_size,
            lanes: live.lanes,
            stage: None,
            shader: None,
            entry: None,
            event: None,
            event_is_certain: false,
            verdict,
            confidence: Confidence::Inferred,
            cause: lost.then_some(Cause::LostData),
            decided_by: None,
            mismatch: None,
            resolved: 0,
            unresolved: slab.len() as u32 - context_switches,
            context_switches,
            slab,
        };
        let Timeline { ref anchors, has_unknown_tokens, .. } = *timeline;
        let anchors = (!anchors.list.is_empty()).then(|| Box::new(anchors.clone()));
        // Only the few waves that were alive at a wave's end can be put before it.
        let later = waves.iter().rev().take_while(|other| other.launch > live.launch).count();
        let timed = TimedWave { wave, launch: live.launch, anchors, has_unknown_tokens };
        waves.insert(waves.len() - later, timed);
        Ok(())
    }

    /// The address of a wave's last jump can arrive after its end.
    pub fn late_address(&mut self, launch: u32, address: Option<u64>) {
        let waves = &mut self.recording.waves;
        if let Ok(index) = waves.binary_search_by_key(&launch, |timed| timed.launch) {
            let TimedWave { wave, anchors, .. } = &mut waves[index];
            anchors.get_or_insert_default().resolve(wave.slab.len(), address);
        }
    }

    pub fn signal(&mut self, at: At, queue: QueueId, signal: Signal) {
        self.recording.signals.push(at, queue, signal);
    }

    /// `address` is the register's dword address. `flagged` writes come through the compute pipe.
    pub fn register(&mut self, at: At, queue: QueueId, address: u16, flagged: bool, value: u32) {
        let assembler = &mut self.markers[queue.index()];
        let marker = match address {
            0xc342 | 0xc343 => assembler.word(at.cycle, value, address == 0xc343),
            0xc347 => assembler.draw_size(at.cycle, value),
            _ => {
                if let Some(signal) = Signal::of_register(address, flagged, value, self.entries) {
                    self.signal(at, queue, signal);
                }
                None
            }
        };
        if let Some((cycle, marker)) = marker {
            self.signal(At { cycle, ..at }, queue, Signal::Marker(Box::new(marker)));
        }
    }

    pub fn wall_clock(&mut self, cycle: u64, ticks: u64) {
        let stream = &mut self.recording.stream;
        let wrap = 1 << stream.clock_bits;
        let last = stream.clock_samples.last().copied().unwrap_or(ClockSample { cycle, ticks });
        let step = ticks.wrapping_sub(last.ticks) & (wrap - 1);
        let advances = cycle > last.cycle && (1..wrap / 2).contains(&step);
        if ticks != 0 && (advances || stream.clock_samples.is_empty()) {
            stream
                .clock_samples
                .push(ClockSample { cycle, ticks: last.ticks.saturating_add(step) });
        }
    }

    /// The trace began or stopped holding shaders back.
    pub fn stall(&mut self, clock: u64, begins: bool) {
        if let Some(since) = std::mem::replace(&mut self.stalled_since, begins.then_some(clock)) {
            self.recording.stream.stalled_cycles += clock.saturating_sub(since);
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
        self.recording.stream.unknown_tokens += u64::from(unknown);
        if unknown && self.skipped_kinds[usize::from(kind)] == 1 {
            self.fault(FaultKind::UnknownKind(kind), clock, offset());
        }
    }

    /// Any token may be missing here. The caller marks its live waves.
    #[cold]
    pub fn lose(&mut self, kind: FaultKind, clock: u64, offset: usize) {
        match kind {
            FaultKind::LostData => self.recording.stream.losses += 1,
            FaultKind::UnknownPrefix(_) => self.recording.stream.unknown_tokens += 1,
            _ => {}
        }
        self.fault(kind, clock, offset);
        self.markers.iter_mut().for_each(Assembler::lose);
        self.signal(self.now(clock), QueueId::GRAPHICS, Signal::Loss);
    }

    /// `offset` counts from the start of this recording.
    pub fn fault(&mut self, kind: FaultKind, cycle: u64, offset: usize) {
        let stream = &mut self.recording.stream;
        if stream.faults.len() < MAX_FAULTS {
            stream.faults.push(Fault { kind, cycle, offset: (stream.bytes.start + offset) as u64 });
        }
    }

    pub fn finish(mut self, clock: u64, outcome: Result<(), OutOfMemory>) -> Recording {
        self.stall(clock, false);
        let mut recording = self.recording;
        recording.stream.cycles = clock;
        recording.stream.launches.trim();
        recording.stream.store.trim_times();
        recording.out_of_memory = outcome.is_err();

        for (kind, &count) in self.skipped_kinds.iter().enumerate().filter(|entry| *entry.1 > 0) {
            recording.evidence.add("tokens without a record", format!("kind {kind}"), count);
        }
        let prefixes = recording.stream.faults.iter().filter_map(|fault| match fault.kind {
            FaultKind::UnknownPrefix(bits) => Some(format!("{bits:#04x}")),
            _ => None,
        });
        recording.evidence.add("unassigned prefixes", "all", prefixes.clone().count() as u64);
        prefixes.for_each(|prefix| recording.evidence.add("unassigned prefixes", prefix, 1));
        recording
    }
}
