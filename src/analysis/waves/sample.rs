//! The waves that figures are taken over.

use rayon::prelude::*;
use rgp_decoder::trace::{Trace, Wave};

/// Each share has its own accumulators, so more of them would cost more memory than they save time.
const MAX_SHARES: usize = 8;
/// Fewer records are not worth a thread, or its accumulators.
const RECORDS_PER_SHARE: usize = 1 << 14;

pub struct Sample<'a> {
    pub waves: Vec<&'a Wave>,
}

impl<'a> Sample<'a> {
    /// Leaves out the waves that do not enter statistics. One wave by itself is no statistic, and
    /// is kept whatever its verdict.
    pub fn new(trace: &'a Trace, numbers: &[u32]) -> Self {
        let waves = numbers.iter().map(|&number| &trace.waves[number as usize]);
        let counts = |wave: &&Wave| numbers.len() == 1 || wave.verdict.enters_statistics();
        Self { waves: waves.filter(counts).collect() }
    }

    /// Shares the waves out between threads, and merges the results in the order of the waves.
    pub fn fold<T: Default + Send>(
        &self,
        gather: impl Fn(&[&'a Wave]) -> T + Sync + Send,
        merge: impl Fn(&mut T, T),
    ) -> T {
        let parts: Vec<T> = shares(&self.waves).map(gather).collect();
        let mut parts = parts.into_iter();
        let mut whole = parts.next().unwrap_or_default();
        parts.for_each(|part| merge(&mut whole, part));
        whole
    }
}

/// Divides waves among as many threads as are worth it, in order.
pub fn shares<'a, 'w>(waves: &'a [&'w Wave]) -> rayon::slice::Chunks<'a, &'w Wave> {
    let records: usize = waves.iter().map(|it| it.resolved as usize + it.unresolved as usize).sum();
    let threads = rayon::current_num_threads().min(MAX_SHARES);
    waves.par_chunks(waves.len().div_ceil((records / RECORDS_PER_SHARE).clamp(1, threads)).max(1))
}
