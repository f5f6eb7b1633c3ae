//! Finds the starts and ends of waves that do not pair up, and the waves that this puts in doubt.
//!
//! Each slot's starts and ends must alternate. One token with a wrong slot breaks that twice:
//!
//! ```text
//! slot A   start---end          end       an end in an empty slot
//! slot B                 start-------...  a wave that never ends, or that a later start replaces
//! ```
//!
//! A sound trace has both signs too, at its edges and after a loss of data. Those are no faults.

use crate::trace::{FaultKind, LaunchLog, SlotTable, Unpaired};

/// A trace that begins and ends among running waves has early ends and late starts, and rarely as
/// many of one as of the other. Up to this many of each are taken for damage, if they could be pairs.
const MAX_CHANCE_PAIRS: usize = 3;

#[derive(Default)]
pub(super) struct Findings {
    pub faults: Vec<(FaultKind, Unpaired)>,
    /// The launches whose ends are unknown, in order.
    pub doubtful: Vec<u32>,
}

/// `losses` has the cycle of each loss of data, in order.
pub(super) fn check(launches: &LaunchLog, slots: &SlotTable, losses: &[u64]) -> Findings {
    let start = |launch: u32| launches.start(launch as usize);
    let end = |launch: u32| launches.end(launch as usize).unwrap_or(0);
    let spans_loss = |from: u64, to: u64| {
        losses.get(losses.partition_point(|&loss| loss < from)).is_some_and(|&loss| loss <= to)
    };
    // When the slot took the state that an unpaired token contradicts.
    let since =
        |it: &Unpaired| it.last.map_or(0, |last| if it.starts { start(last) } else { end(last) });
    let (second_starts, ends): (Vec<Unpaired>, Vec<_>) = (slots.unpaired.iter())
        .filter(|it| !slots.has_switched(it.slot) && !spans_loss(since(it), it.cycle))
        .partition(|it| it.starts);
    if second_starts.is_empty() && ends.is_empty() {
        return Findings::default();
    }
    let mut unended: Vec<u32> =
        slots.running().filter(|&launch| !spans_loss(start(launch), u64::MAX)).collect();
    unended.sort_unstable();

    // The first end in a slot may be that of a wave which is older than the trace.
    let are_pairs = ends.len() == unended.len()
        && ends.len() <= MAX_CHANCE_PAIRS
        && unended.iter().zip(&ends).all(|(&launch, end)| start(launch) <= end.cycle);
    let false_ends: Vec<_> = ends.iter().filter(|it| it.last.is_some() || are_pairs).collect();
    unended.retain(|&launch| false_ends.last().is_some_and(|end| start(launch) <= end.cycle));

    // The waves that lack an end, each with the latest cycle at which it can have had one.
    let replaced = second_starts.iter().filter_map(|it| Some((it.last?, it.cycle)));
    let endless: Vec<_> = replaced.chain(unended.iter().map(|&it| (it, u64::MAX))).collect();
    // The wave before an end in an empty slot may have taken the end of one of those.
    let lives = Spans::new(endless.iter().map(|&(launch, until)| (start(launch), until)));
    let cut_short = false_ends
        .iter()
        .filter_map(|it| it.last)
        .filter(|&it| lives.cover(end(it).saturating_sub(1)));
    // A second start may belong in a slot that was empty then, and has an end too many.
    let vacancies = Spans::new(ends.iter().map(|it| (since(it), it.cycle)));
    let misplaced = second_starts.iter().filter(|it| vacancies.cover(it.cycle)).map(|it| it.next);

    let mut doubtful: Vec<_> =
        endless.iter().map(|it| it.0).chain(cut_short).chain(misplaced).collect();
    doubtful.sort_unstable();
    let faults = (second_starts.iter().map(|&it| (FaultKind::Contradiction, it)))
        .chain(false_ends.iter().map(|&&it| (FaultKind::EndWithoutStart, it)));
    Findings { faults: faults.collect(), doubtful }
}

/// Spans of cycles in order of start, each with the latest end so far in place of its own.
struct Spans(Vec<(u64, u64)>);

impl Spans {
    fn new(spans: impl Iterator<Item = (u64, u64)>) -> Self {
        let mut spans: Vec<_> = spans.collect();
        spans.sort_unstable();
        let mut latest = 0;
        for (_, end) in &mut spans {
            latest = latest.max(*end);
            *end = latest;
        }
        Self(spans)
    }

    fn cover(&self, cycle: u64) -> bool {
        let started = &self.0[..self.0.partition_point(|span| span.0 <= cycle)];
        started.last().is_some_and(|span| cycle <= span.1)
    }
}
