//! Stores a stream's traced waves as they end. It needs nothing else of the scan, so another thread
//! can do it meanwhile.

use super::kinds::Kinds;
use super::timeline::{Anchor, Anchors, SkippedToken, Timeline};
use crate::WaveSize;
use crate::trace::{Cause, Confidence, OutOfMemory, Slab, Store, Verdict, Wave};

/// A traced wave with its records timed, but not yet placed.
pub(crate) struct TimedWave {
    /// Its verdict is `Lost`, `Truncated` or else `Complete`, until the walk finds otherwise.
    pub wave: Wave,
    /// Index into the stream's launches.
    pub launch: u32,
    /// Few waves jump, or have tokens that make no record.
    extras: Option<Box<Extras>>,
    pub has_unknown_tokens: bool,
}

#[derive(Default)]
struct Extras {
    anchors: Anchors,
    skipped: Vec<SkippedToken>,
}

impl TimedWave {
    pub fn anchors(&self) -> &[Anchor] {
        self.extras.as_ref().map_or(&[], |extras| &extras.anchors.list)
    }

    /// In order of time.
    pub fn skipped(&self) -> &[SkippedToken] {
        self.extras.as_ref().map_or(&[], |extras| &extras.skipped)
    }
}

/// A wave on the traced SIMD that has not ended.
#[derive(Clone, Copy, Debug)]
pub(super) struct LiveWave {
    pub start: u64,
    pub launch: u32,
    pub simd: u8,
    pub slot: u8,
    pub wave_size: WaveSize,
    pub lanes: u8,
    /// Why its records cannot be trusted.
    pub lost: Option<Cause>,
    /// It came back from a context switch, so the trace lacks its beginning.
    pub restored: bool,
}

impl LiveWave {
    /// The first cause stays.
    pub fn lose(&mut self, cause: Cause) {
        self.lost.get_or_insert(cause);
    }
}

pub(super) struct WaveLog {
    /// In order of start.
    pub waves: Vec<TimedWave>,
    pub store: Store,
    /// All waves, also those with no record.
    pub count: u64,
    /// The start of each wave whose life is impossible, and the clock's long steps up to its end.
    pub impossible: Vec<(u64, usize)>,
}

impl WaveLog {
    pub fn new(kinds: &Kinds) -> Self {
        Self {
            waves: Vec::new(),
            store: Store::new(kinds.tokens),
            count: 0,
            impossible: Vec::new(),
        }
    }

    /// Stores a traced wave, unless it has no records. `long_steps` are those of the clock up to
    /// its end.
    pub fn keep(
        &mut self,
        mut live: LiveWave,
        end: Option<u64>,
        timeline: &Timeline,
        long_steps: usize,
    ) -> Result<(), OutOfMemory> {
        self.count += 1;
        let Some(last) = timeline.records.last() else { return Ok(()) };
        let lifetime = end.map_or(last.end().into(), |end| end - live.start);
        // Only a damaged clock gives a wave such a life.
        if live.lost.is_none() && !(last.time.into()..Timeline::MAX_CYCLES).contains(&lifetime) {
            live.lose(Cause::ImpossibleTime);
            self.impossible.push((live.start, long_steps));
        }
        let (Self { store, waves, .. }, lost) = (self, live.lost.is_some());
        let verdict = match end {
            _ if lost => Verdict::Lost,
            Some(_) if !timeline.suspended && !live.restored => Verdict::Complete,
            _ => Verdict::Truncated,
        };
        let mut slab = Slab::default();
        let spare = timeline.barrier_signals;
        store.write(&mut slab, &timeline.records, spare)?;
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
            cause: live.lost,
            decided_by: None,
            mismatch: None,
            repairs: Box::default(),
            resolved: 0,
            unresolved: slab.len() as u32 - context_switches,
            context_switches,
            slab,
        };
        let Timeline { ref anchors, ref skipped, has_unknown_tokens, .. } = *timeline;
        let extras = (!anchors.list.is_empty() || !skipped.is_empty())
            .then(|| Box::new(Extras { anchors: anchors.clone(), skipped: skipped.clone() }));
        // Only the few waves that were alive at a wave's end can be put before it.
        let later = waves.iter().rev().take_while(|other| other.launch > live.launch).count();
        let timed = TimedWave { wave, launch: live.launch, extras, has_unknown_tokens };
        waves.insert(waves.len() - later, timed);
        Ok(())
    }

    /// The address of a wave's last jump can arrive after its end.
    pub fn late_address(&mut self, launch: u32, address: Option<u64>) {
        let waves = &mut self.waves;
        if let Ok(index) = waves.binary_search_by_key(&launch, |timed| timed.launch) {
            let TimedWave { wave, extras, .. } = &mut waves[index];
            extras.get_or_insert_default().anchors.resolve(wave.slab.len(), address);
        }
    }
}
