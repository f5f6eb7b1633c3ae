//! What `/` and `&` look for.

use std::ops::Range;

/// Plain text, matched whatever its ASCII case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query(String);

impl Query {
    /// `None` for empty text.
    pub fn new(text: &str) -> Option<Self> {
        (!text.is_empty()).then(|| Self(text.to_ascii_lowercase()))
    }

    pub fn text(&self) -> &str {
        &self.0
    }

    pub fn matches(&self, text: impl AsRef<[u8]>) -> bool {
        let wanted = self.0.as_bytes();
        let starts = |at: &[u8]| at[0].to_ascii_lowercase() == wanted[0];
        text.as_ref().windows(wanted.len()).any(|at| starts(at) && at.eq_ignore_ascii_case(wanted))
    }

    /// The bytes of each match.
    pub fn ranges(&self, text: &str) -> Vec<Range<usize>> {
        let text = text.to_ascii_lowercase();
        text.match_indices(&self.0).map(|(at, found)| at..at + found.len()).collect()
    }
}
