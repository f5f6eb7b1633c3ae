//! How many waves and records were placed, and how. Counting them reads no record.

use std::ops::AddAssign;

use rgp_decoder::trace::{Confidence, Trace, Verdict, Wave};

use super::sums::add_each;
use crate::analysis::frame::passes::Scope;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RecordCounts {
    /// Those that have a line, by `Confidence as usize`.
    pub by_confidence: [u64; 3],
    pub unresolved: u64,
}

impl RecordCounts {
    pub fn of(wave: &Wave) -> Self {
        let resolved =
            Self::resolved_in(wave, wave.resolved, wave.ambiguous_records().len() as u32);
        Self { unresolved: wave.unresolved.into(), ..resolved }
    }

    /// Some resolved records of a wave. `ambiguous` of them are among its
    /// [`Wave::ambiguous_records`].
    pub fn resolved_in(wave: &Wave, resolved: u32, ambiguous: u32) -> Self {
        let mut by_confidence = [0; 3];
        by_confidence[wave.confidence as usize] += u64::from(resolved - ambiguous);
        by_confidence[Confidence::Ambiguous as usize] += u64::from(ambiguous);
        Self { by_confidence, unresolved: 0 }
    }

    pub fn resolved(&self) -> u64 {
        self.by_confidence.iter().sum()
    }

    pub fn all(&self) -> u64 {
        self.resolved() + self.unresolved
    }
}

impl AddAssign for RecordCounts {
    fn add_assign(&mut self, other: Self) {
        add_each(&mut self.by_confidence, other.by_confidence);
        self.unresolved += other.unresolved;
    }
}

#[derive(Debug, Default)]
pub struct WaveCounts {
    pub records: RecordCounts,
    /// The resolved records of waves that their stream's end cut off.
    pub cut_off: u64,
    /// Waves by `Verdict as usize`.
    pub verdicts: [u64; 5],
    /// Waves by `DecidedBy as usize`.
    pub deciders: [u64; 5],
    pub repaired_waves: usize,
}

impl WaveCounts {
    pub fn new(trace: &Trace, scope: Scope) -> Self {
        let mut counts = Self::default();
        for wave in trace.waves.iter().filter(|wave| scope.holds(wave.event)) {
            counts.records += RecordCounts::of(wave);
            if wave.verdict == Verdict::Truncated {
                counts.cut_off += u64::from(wave.resolved);
            }
            counts.verdicts[wave.verdict as usize] += 1;
            if let Some(decider) = wave.decided_by {
                counts.deciders[decider as usize] += 1;
            }
            counts.repaired_waves += usize::from(!wave.repairs.is_empty());
        }
        counts
    }
}
