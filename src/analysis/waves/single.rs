//! Figures of one wave.

use rgp_decoder::trace::{Confidence, Status, Trace, Wave};

use super::breakdown::share;
use super::states::State;
use super::sums::Cycles;

/// The share of a wave's latency that it spent in a state, from 0 to 1. `cycles` are the wave's own.
/// `None` if its end is unknown, because its last record could have lasted any time.
pub fn state_share(wave: &Wave, cycles: Cycles, state: State) -> Option<f64> {
    wave.end.and(share(cycles.states()[state as usize], cycles.latency))
}

/// The count and the summed latency of those of a wave's records whose status is wanted.
pub fn records_with(trace: &Trace, wave: &Wave, is_wanted: impl Fn(Status) -> bool) -> (u64, u64) {
    let records = trace.records(wave).iter().filter(|it| is_wanted(wave.status(it)));
    records.fold((0, 0), |(count, cycles), it| {
        (count + 1, cycles + u64::from(it.latency.unwrap_or(0)))
    })
}

/// The count and the summed latency of its inferred records and of its ambiguous ones, if it has any.
pub fn guessed_records(
    trace: &Trace,
    wave: &Wave,
) -> impl Iterator<Item = (Confidence, (u64, u64))> {
    let is_guessed = wave.resolved > 0 && wave.confidence != Confidence::Exact;
    [Confidence::Inferred, Confidence::Ambiguous]
        .into_iter()
        .filter(move |&it| {
            is_guessed && (it == wave.confidence || !wave.ambiguous_records().is_empty())
        })
        .map(|it| (it, records_with(trace, wave, |status| status == Status::Resolved(it))))
        .filter(|(_, (records, _))| *records > 0)
}
