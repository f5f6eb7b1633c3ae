//! The two rounds in which a stream's waves are placed.

use rayon::prelude::*;

use super::place::{Findings, Launches, Placer};
use super::search::Search;
use super::steps::Code;
use crate::Progress;
use crate::sqtt::TimedStream;
use crate::trace::Store;

/// Places the waves that fit their first choice, and defers the others.
///
/// Most waves fit the shader that the trace names, whatever became of earlier ones. So first up to
/// `threads` threads each place those in a part of the stream, and then one places the rest in order.
pub(super) fn place_fitting(
    stream: &mut TimedStream,
    launches: Launches,
    code: &Code,
    threads: usize,
    progress: &Progress,
) -> Findings {
    let placer = |store: &mut Store| Placer::new(code, launches, Search::new(1, 0), store);
    let mut doubts = vec![None; stream.waves.len()];
    let mut placers = Vec::new();
    if threads > 1 {
        let length = stream.waves.len().div_ceil(threads).max(1);
        placers.resize_with(threads, || placer(&mut stream.stream.store));
        let records = (&stream.stream.store, &*stream.unflagged_cycles);
        let parts = stream.waves.par_chunks_mut(length).zip(doubts.par_chunks_mut(length));
        parts.zip(&mut placers).enumerate().for_each(|(part, ((waves, doubts), placer))| {
            for (index, (timed, doubts)) in (part * length..).zip(waves.iter_mut().zip(doubts)) {
                *doubts = placer.place_independent(index, timed, records);
                placer.report(doubts.is_some(), progress);
            }
            // Here all threads free their caches at once.
            placer.chooser.placed = Default::default();
        });
    }
    let mut last = placer(&mut stream.stream.store);
    for (index, doubts) in doubts.iter_mut().enumerate() {
        if doubts.is_some() {
            last.chooser.pass_over(&launches.1[index]);
        } else {
            *doubts = last.place(stream, index, None);
            last.report(true, progress);
        }
    }
    let doubts = doubts.into_iter().map(Option::unwrap_or_default).collect();
    let mut findings = Findings { doubts, ..Findings::default() };
    for placer in placers.into_iter().chain([last]) {
        progress.placed(placer.unreported);
        placer.finish(stream, &mut findings);
    }
    findings
}

/// Gives the deferred waves their second choice.
pub(super) fn place_deferred(
    stream: &mut TimedStream,
    launches: Launches,
    code: &Code,
    search: Search,
    findings: &mut Findings,
) {
    let mut placer = Placer::new(code, launches, search, &mut stream.stream.store);
    for (index, draws) in std::mem::take(&mut findings.deferred) {
        findings.doubts[index] = placer.place(stream, index, Some(draws)).unwrap_or_default();
    }
    placer.finish(stream, findings);
}
