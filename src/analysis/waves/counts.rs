//! How many waves and records were placed, and how. Counting them reads no record.

use rgp_decoder::trace::{Confidence, Trace, Verdict, Wave};

use crate::analysis::frame::passes::Scope;

#[derive(Debug, Default)]
pub struct WaveCounts {
    /// The records that have a line, by `Confidence as usize`.
    pub by_confidence: [u64; 3],
    pub unresolved: u64,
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
            let ambiguous = wave.ambiguous_records().len() as u32;
            add_by_confidence(&mut counts.by_confidence, wave, wave.resolved, ambiguous);
            counts.unresolved += u64::from(wave.unresolved);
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

    pub fn resolved(&self) -> u64 {
        self.by_confidence.iter().sum()
    }

    pub fn records(&self) -> u64 {
        self.resolved() + self.unresolved
    }
}

/// Counts some resolved records of a wave by `Confidence as usize`. `ambiguous` of them are among
/// its [`Wave::ambiguous_records`].
pub fn add_by_confidence(counts: &mut [u64; 3], wave: &Wave, resolved: u32, ambiguous: u32) {
    counts[wave.confidence as usize] += u64::from(resolved - ambiguous);
    counts[Confidence::Ambiguous as usize] += u64::from(ambiguous);
}
