//! Checks each stream's clock against the other clocks of its capture.
//!
//! A delta has too few bits to do much harm, but one wrong bit in a token that carries a long step
//! can add hours. A real trace idles for milliseconds too, so a step is only called impossible
//! when another clock contradicts it. The stream is then read again with the step set to what that
//! clock suggests, which keeps later times in place, and the waves that were running are left out.

mod wall_clock;

use foldhash::HashMap;

use super::{RawStream, TimedStream};
use crate::container::Capture;
use crate::trace::{Corrections, Stream};
use wall_clock::Paces;

/// Shorter steps are within the error of every check, and are not logged.
pub(super) const LONG_STEP: u64 = 512;
/// About half a minute. No trace is that long without a token.
pub(super) const LONGEST_STEP: u64 = 1 << 36;
/// Idle engines slow their clocks, so one may count this many times the cycles of another.
const ENGINE_RATIO: u64 = 4;
/// Cycles by which engines may differ in when they start and stop tracing.
const ENGINE_SKEW: u64 = 1 << 14;
/// While all engines are idle they keep to this ratio, and to this skew.
const IDLE_RATIO: f64 = 1.25;
const IDLE_SKEW: u64 = 1 << 12;
/// The most engines that one is compared with.
const MAX_WITNESSES: usize = 8;

/// What a pass over a stream notes about its clock. Each list is in the order of the stream.
#[derive(Debug, Default)]
pub(super) struct ClockLog {
    pub steps: Vec<Step>,
    pub samples: Vec<Sample>,
    /// The cycle of each draw and dispatch. All engines see the same ones at the same time.
    pub commands: Vec<u64>,
}

/// A token that moves the clock by at least [`LONG_STEP`].
#[derive(Clone, Copy, Debug)]
pub(super) struct Step {
    pub offset: usize,
    /// The clock before it.
    pub from: u64,
    /// Only gfx9's can be negative, because its tokens hold absolute times.
    pub cycles: i64,
}

/// A sample of the wall clock, as its token has it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Sample {
    pub offset: usize,
    pub cycle: u64,
    pub ticks: u64,
    /// Waves ran since the sample before it.
    pub is_busy: bool,
}

/// Drops the wall-clock samples that are wrong. For a stream with a wrong step it notes how to read
/// it instead, and the caller must [`read`](super::read) it again. Returns their indices, in order.
pub(crate) fn correct_clocks(
    capture: &Capture,
    raw: &mut [RawStream],
    timed: &mut [TimedStream],
) -> Vec<usize> {
    let logs: Vec<_> = timed.iter_mut().map(|it| std::mem::take(&mut it.clock_log)).collect();
    let streams: Vec<_> = timed.iter().map(|it| &it.stream).zip(&logs).collect();
    let paces = Paces::of(&streams, capture.gpu.as_ref().and_then(|gpu| gpu.timestamp_hz));
    let commands_seen =
        |(stream, log): (&Stream, &ClockLog)| (stream.recording, log.commands.len());
    let mut alike = HashMap::<_, Vec<usize>>::default();
    for (index, &stream) in streams.iter().enumerate() {
        alike.entry(commands_seen(stream)).or_default().push(index);
    }

    let (mut damaged, mut wrongly_sampled) = (Vec::new(), Vec::new());
    for (index, &(stream, log)) in streams.iter().enumerate() {
        let mut found = Corrections::default();
        if !undo_steps_back(&log.steps, &mut found) {
            paces.check(stream, log, &mut found);
            let others = alike[&commands_seen((stream, log))].iter().filter(|&&it| it != index);
            let witnesses: Vec<_> = others.take(MAX_WITNESSES).map(|&it| streams[it]).collect();
            check_against_engines(log, &witnesses, &mut found);
            check_idle_beginning(stream, log, &witnesses, &mut found);
            paces.check_against_submissions(stream, log, &capture.queue_events, &mut found);
        }
        for step in log.steps.iter().filter(|step| step.cycles > LONGEST_STEP as i64) {
            found.steps.entry(step.offset).or_insert(0);
        }
        if !found.steps.is_empty() {
            damaged.push(index);
        } else if !found.ignored_samples.is_empty() {
            wrongly_sampled.push(index);
        }
        // A stream that is checked again keeps what was found before.
        raw[index].corrections.steps.extend(found.steps);
        raw[index].corrections.ignored_samples.extend(found.ignored_samples);
    }
    for index in wrongly_sampled {
        let (stream, corrections) = (&mut timed[index].stream, &raw[index].corrections);
        (stream.clock_samples, stream.corrections) = (Vec::new(), corrections.clone());
        let samples = logs[index].samples.iter();
        for sample in samples.filter(|it| !corrections.ignored_samples.contains(&it.offset)) {
            stream.add_clock_sample(sample.cycle, sample.ticks);
        }
    }
    damaged
}

/// A wrong absolute time gives a step forward and a step back, in either order. It cancels them,
/// and returns whether there were any.
fn undo_steps_back(steps: &[Step], found: &mut Corrections) -> bool {
    let length = |step: &Step| step.cycles.max(0) as u64;
    for (index, back) in steps.iter().enumerate().filter(|(_, step)| step.cycles < 0) {
        let mut excess = back.cycles.unsigned_abs();
        let mut neighbours = [steps[..index].last(), steps.get(index + 1)];
        if neighbours[0].is_none_or(|before| length(before) < excess) {
            neighbours[0] = None;
        }
        found.steps.insert(back.offset, 0);
        for step in neighbours.into_iter().flatten() {
            let cycles = found.steps.entry(step.offset).or_insert(length(step));
            *cycles = cycles.saturating_sub(std::mem::take(&mut excess));
        }
    }
    !found.steps.is_empty()
}

/// Checks the steps that lie outside the stream's wall-clock samples. Each `witness` is an engine
/// that saw the same commands.
fn check_against_engines(
    log: &ClockLog,
    witnesses: &[(&Stream, &ClockLog)],
    found: &mut Corrections,
) {
    let sampled = log.samples.first().zip(log.samples.last());
    let is_sampled =
        |step: &Step| sampled.is_some_and(|(a, b)| (a.offset..b.offset).contains(&step.offset));
    for step in log.steps.iter().filter(|step| !is_sampled(step)) {
        // A stream has a stretch before each command, and a last one up to its end.
        let stretch = log.commands.partition_point(|&cycle| cycle <= step.from);
        let begin = |log: &ClockLog| log.commands[..stretch].last().copied().unwrap_or(0);
        let spans = witnesses.iter().map(|(stream, log)| {
            let end = log.commands.get(stretch).copied().unwrap_or(stream.cycles);
            (end.saturating_sub(begin(log)), end)
        });
        let Some((span, end)) = spans.max() else { return };
        // A full buffer can cut a witness's last stretch to nothing, so that one is given more room.
        let longest = if stretch == log.commands.len() { end } else { span };
        if step.cycles as u64 > ENGINE_RATIO * longest + ENGINE_SKEW {
            let own_end = log.commands.get(stretch).map(|end| end.saturating_sub(begin(log)));
            let rest = own_end.map_or(span, |own| own.saturating_sub(step.cycles as u64));
            found.steps.insert(step.offset, span.saturating_sub(rest));
        }
    }
}

/// An engine that has run no wave yet cannot reach the first command much later than the others.
/// This matters because an engine without samples is taken to start when they do.
fn check_idle_beginning(
    stream: &Stream,
    log: &ClockLog,
    witnesses: &[(&Stream, &ClockLog)],
    found: &mut Corrections,
) {
    let theirs = witnesses.iter().filter_map(|(_, log)| log.commands.first()).max();
    let Some((&own, &theirs)) = log.commands.first().zip(theirs) else { return };
    let is_idle = stream.launches().next().is_none_or(|launch| launch.start() >= own);
    let steps = &log.steps[..log.steps.partition_point(|step| step.from < own)];
    let is_explained = steps.iter().any(|step| found.steps.contains_key(&step.offset));
    let unsampled =
        steps.iter().filter(|step| log.samples.first().is_none_or(|it| step.offset < it.offset));
    let excess = own.saturating_sub((theirs as f64 * IDLE_RATIO) as u64 + IDLE_SKEW);
    if let Some(step) = unsampled.max_by_key(|step| step.cycles)
        && is_idle
        && !is_explained
        && (1..=step.cycles as u64).contains(&excess)
    {
        found.steps.insert(step.offset, (step.cycles as u64).saturating_sub(own - theirs));
    }
}
