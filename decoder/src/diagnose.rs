//! Says what is wrong with a decoded trace, and where.

use crate::container::Capture;
use crate::sqtt::{self, TimedStream, TimedWave};
use crate::trace::{FaultKind, Observation, Token, Verdict};
use crate::{Problem, ProblemKind};

/// Waves of each verdict in a stream whose offset is found, which takes a second pass over it.
const MAX_LOCATED: [(Verdict, usize); 3] =
    [(Verdict::Failed, usize::MAX), (Verdict::Partial, 32), (Verdict::Truncated, 32)];

/// Finds the token at which each walk stopped. Tokens are not stored, so they are read again.
pub(crate) fn locate_mismatches(capture: &Capture, recording: &mut TimedStream) {
    let TimedStream { waves, stream, checkpoints, .. } = recording;
    let stop = |(index, timed): (usize, &TimedWave)| {
        Some((index, timed.wave.mismatch.as_ref()?.record as usize))
    };
    let stopped: Vec<_> = waves.iter().enumerate().filter_map(stop).collect();
    let mut wanted = Vec::new();
    for (verdict, most) in MAX_LOCATED {
        let stopped = stopped.iter().map(|&(index, record)| (index, &waves[index].wave, record));
        for (index, wave, record) in stopped.filter(|it| it.1.verdict == verdict).take(most) {
            let records = stream.store.records(wave);
            let is_end = records.iter().nth(record).is_none_or(|it| it.token == Token::End);
            let time = match wave.end {
                Some(end) if is_end => sqtt::time_of_end_token(stream.generation, end),
                _ if is_end => continue,
                _ => {
                    wave.start
                        + u64::from(records.timed(record).time)
                        + u64::from(records.timed(record).stall)
                }
            };
            wanted.push((time, wave.slot, index));
        }
    }
    wanted.sort_unstable();
    let (mut tokens, mut here) =
        (sqtt::tokens_from(capture, stream, Default::default()).peekable(), Vec::new());
    for group in wanted.chunk_by(|a, b| a.0 == b.0) {
        let nearest = checkpoints[..checkpoints.partition_point(|it| it.clock < group[0].0)].last();
        if let Some(&from) =
            nearest.filter(|it| tokens.peek().is_some_and(|next| next.time < it.clock))
        {
            tokens = sqtt::tokens_from(capture, stream, from).peekable();
        }
        while tokens.next_if(|token| token.time < group[0].0).is_some() {}
        here.clear();
        here.extend(
            std::iter::from_fn(|| tokens.next_if(|token| token.time == group[0].0))
                .filter(|it| it.slots != 0),
        );
        for &(_, slot, index) in group {
            let token = here.iter().find(|token| token.slots >> slot & 1 == 1);
            if let Some(mismatch) = &mut waves[index].wave.mismatch {
                mismatch.offset = token.map(|token| token.offset);
            }
        }
    }
}

/// One token in a wrong slot gives both faults of pairing, so they share a warning.
fn sort_of(kind: FaultKind) -> std::mem::Discriminant<FaultKind> {
    let is_end = kind == FaultKind::EndWithoutStart;
    std::mem::discriminant(&if is_end { FaultKind::Contradiction } else { kind })
}

/// One warning for each sort of fault in a stream.
pub(crate) fn report(capture: &Capture, recording: &TimedStream, problems: &mut Vec<Problem>) {
    let (stream, payload) = (&recording.stream, &capture.streams[recording.stream.payload]);
    let engine = payload.describe();
    let is_lost = |timed: &&TimedWave| timed.wave.verdict == Verdict::Lost;
    let lost = std::cell::LazyCell::new(|| recording.waves.iter().filter(is_lost).count());
    let mut said = Vec::new();
    for fault in &stream.faults {
        let sort = sort_of(fault.kind);
        if said.contains(&sort) {
            continue;
        }
        said.push(sort);
        let lost = *lost;
        let more = stream.faults.iter().filter(|it| sort_of(it.kind) == sort).count() > 1;
        let consequence = match fault.kind {
            FaultKind::UnknownKind(_) => {
                "such tokens make no record until a patch file gives them a meaning".to_owned()
            }
            FaultKind::LostData => {
                format!("traced waves left out: {lost}; capture less work, or with a larger buffer")
            }
            FaultKind::ImpossibleTime => format!(
                "the stream is damaged, and its times from there on rest on an estimate; traced waves \
                 left out: {lost}; copy the file again, or capture again"
            ),
            FaultKind::Contradiction | FaultKind::EndWithoutStart => format!(
                "starts and ends of waves do not pair, so the stream may be damaged; traced waves left \
                 out: {lost}; copy the file again, or capture again"
            ),
            _ => format!("the stream may be damaged; traced waves left out: {lost}"),
        };
        let (kind, cycle, offset) = (fault.kind, fault.cycle, fault.offset);
        let later = if more { ", and more later" } else { "" };
        let problem = ProblemKind::StreamFault { shader_engine: stream.shader_engine, fault: kind };
        problems.push(Problem::of_kind(problem, format!(
            "{engine}: {kind} at cycle {cycle} (stream offset {offset:#x}){later}; {consequence}"
        )));
    }
    let ignored = &stream.corrections.ignored_samples;
    if let Some(first) = ignored.first() {
        let (count, offset) = (ignored.len(), stream.bytes.start + first);
        let kind = ProblemKind::ClockSamples { shader_engine: stream.shader_engine, count };
        problems.push(Problem::of_kind(kind, format!(
            "{engine}: a sample of the wall clock contradicts its neighbours (stream offset {offset:#x}), \
             so the stream may be damaged; samples ignored: {count}"
        )));
    }
    if recording.out_of_memory {
        let message =
            format!("{engine}: part of the trace does not fit in memory, and is left out");
        problems.insert(0, Problem::of_kind(ProblemKind::OutOfMemory, message));
    }
    if stream.stalled_cycles > stream.cycles / 100 {
        let (shader_engine, cycles) = (stream.shader_engine, stream.stalled_cycles);
        problems.push(Problem::of_kind(ProblemKind::Stalled { shader_engine, cycles }, format!(
            "{engine}: tracing held the shaders back for {} of {} cycles, which lengthens their stalls",
            stream.stalled_cycles, stream.cycles
        )));
    }
}

pub(crate) fn count_waves(recording: &mut TimedStream) {
    let mut counts = std::collections::BTreeMap::new();
    let key = |timed: &TimedWave| (timed.wave.stage, timed.wave.verdict, timed.wave.decided_by);
    for run in recording.waves.chunk_by(|a, b| key(a) == key(b)) {
        *counts.entry(key(&run[0])).or_insert(0) += run.len() as u64;
    }
    for ((stage, verdict, decided_by), count) in counts {
        recording.evidence.add(Observation::Waves { stage, verdict, decided_by }, count);
    }
}
