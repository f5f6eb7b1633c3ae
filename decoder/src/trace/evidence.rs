use std::collections::BTreeMap;

/// Counts that settle what is still a guess about graphics tokens. They hold no shader code,
/// address or name, so a user can share them without sharing the capture.
#[derive(Clone, Debug, Default)]
pub struct Evidence(BTreeMap<(&'static str, String), u64>);

impl Evidence {
    /// Topic, what was counted and how many, in a fixed order.
    pub fn counts(&self) -> impl Iterator<Item = (&'static str, &str, u64)> {
        self.0.iter().map(|((topic, item), &count)| (*topic, item.as_str(), count))
    }

    pub(crate) fn add(&mut self, topic: &'static str, item: impl Into<String>, count: u64) {
        *self.0.entry((topic, item.into())).or_default() += count;
    }

    pub(crate) fn merge(&mut self, other: Self) {
        for ((topic, item), count) in other.0 {
            self.add(topic, item, count);
        }
    }
}
