//! The counts of records that several reports open with.

use serde::Serialize;

use crate::analysis::waves::counts::RecordCounts;

/// The fields are the JSON keys.
#[derive(Clone, Copy, Serialize)]
pub struct Counts {
    pub records: u64,
    pub resolved: u64,
    pub unresolved: u64,
    exact: u64,
    inferred: u64,
    ambiguous: u64,
}

impl Counts {
    pub fn of(counts: RecordCounts) -> Self {
        let [exact, inferred, ambiguous] = counts.by_confidence;
        let (records, resolved) = (counts.all(), counts.resolved());
        Self { records, resolved, unresolved: counts.unresolved, exact, inferred, ambiguous }
    }

    /// The resolved records by confidence, in words.
    pub fn confidences(self) -> String {
        let [exact, inferred, ambiguous] =
            [self.exact, self.inferred, self.ambiguous].map(indicatif::HumanCount);
        format!("{exact} exact, {inferred} inferred, {ambiguous} ambiguous")
    }
}
