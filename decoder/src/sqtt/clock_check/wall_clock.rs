//! Checks a stream's cycles against its samples of the wall clock.
//!
//! The pace of the shader clock, in cycles per tick, changes severalfold within a real trace. So an
//! interval between two samples is only suspect if it is clearly faster than the rest of its capture.

use super::{ClockLog, ENGINE_SKEW, Sample, Step};
use crate::container::QueueEvent;
use crate::trace::{Corrections, Stream};

/// No shader clock comes near this.
const FASTEST_HZ: f64 = 5e9;
const USUAL_WALL_HZ: u64 = 100_000_000;
/// Real samples move in steps of 4 ticks, and can be a few of those late.
const JITTER_TICKS: f64 = 16.0;
/// The factor by which an interval must be faster or slower than the others.
const MARGIN: f64 = 1.1;
/// The same for a first or last interval that is too slow, which has no neighbour to confirm it.
const EDGE_MARGIN: f64 = 4.0;
/// This many of a capture's fastest and slowest intervals may be the damaged ones.
const OUTLIERS: usize = 2;
/// The intervals that it takes to know a capture's paces. For the fastest they must have run waves.
const MIN_INTERVALS: usize = 8;

/// The time from one sample to the next.
#[derive(Clone, Copy)]
struct Interval {
    cycles: f64,
    /// Negative if the wall clock went back.
    ticks: f64,
    is_busy: bool,
}

impl Interval {
    fn all(stream: &Stream, samples: &[Sample]) -> Vec<Self> {
        let between = |pair: &[Sample]| Self {
            cycles: (pair[1].cycle - pair[0].cycle) as f64,
            ticks: ticks_between(stream, pair[0].ticks, pair[1].ticks),
            is_busy: pair[1].is_busy,
        };
        samples.windows(2).map(between).collect()
    }

    fn pace(self) -> Option<f64> {
        (self.ticks > 0.0).then(|| self.cycles / self.ticks)
    }

    /// The cycles that it has more than a clock at this pace could have counted.
    fn excess(self, pace: f64) -> f64 {
        self.cycles - pace * (self.ticks + JITTER_TICKS)
    }
}

/// The wall clock wraps, so this is the shorter way from one reading to the other.
fn ticks_between(stream: &Stream, from: u64, to: u64) -> f64 {
    let unused = u64::BITS - stream.clock_bits;
    ((to.wrapping_sub(from) << unused) as i64 >> unused) as f64
}

/// What a capture's shader clocks do, in cycles per tick.
pub(super) struct Paces {
    /// No GPU is faster.
    impossible: f64,
    /// Nothing else in the capture comes near this.
    too_fast: f64,
    median: f64,
    /// 0 if there are too few samples to tell.
    slowest: f64,
    sampled_streams: usize,
}

impl Paces {
    pub fn of(streams: &[(&Stream, &ClockLog)], wall_hz: Option<u64>) -> Self {
        let intervals =
            streams.iter().flat_map(|(stream, log)| Interval::all(stream, &log.samples));
        let mut busy = 0;
        let intervals = intervals.inspect(|interval| busy += usize::from(interval.is_busy));
        let mut paces: Vec<f64> = intervals.filter_map(Interval::pace).collect();
        let (count, is_known) = (paces.len(), paces.len() >= MIN_INTERVALS);
        let mut ranked = |rank: usize| *paces.select_nth_unstable_by(rank, f64::total_cmp).1;

        let wall_hz = wall_hz.map_or(USUAL_WALL_HZ, |hz| hz.clamp(1, USUAL_WALL_HZ));
        let physical = FASTEST_HZ / wall_hz as f64;
        let median = if is_known { ranked(count / 2) } else { physical / 2.0 };
        // The median keeps a wrong frequency in the container from condemning every interval.
        let impossible = physical.max(2.0 * median);
        let fastest = (is_known && busy >= MIN_INTERVALS).then(|| ranked(count - 1 - OUTLIERS));
        Self {
            impossible,
            too_fast: fastest.map_or(impossible, |pace| impossible.min(MARGIN * pace)),
            median,
            slowest: if is_known { ranked(OUTLIERS) } else { 0.0 },
            sampled_streams: streams.iter().filter(|(_, log)| !log.samples.is_empty()).count(),
        }
    }

    fn is_slow(&self, interval: Interval, margin: f64) -> bool {
        interval.cycles * margin < self.slowest * (interval.ticks - JITTER_TICKS)
    }

    /// For each interval that is too fast, blames either a sample or the long steps within it.
    pub fn check(&self, stream: &Stream, log: &ClockLog, found: &mut Corrections) {
        let intervals = Interval::all(stream, &log.samples);
        let is_fast = |interval: &Interval| interval.excess(self.too_fast) > 0.0;
        for (index, &interval) in intervals.iter().enumerate().filter(|(_, it)| is_fast(it)) {
            let ends = [log.samples[index].offset, log.samples[index + 1].offset];
            let neighbours = [intervals[..index].last(), intervals.get(index + 1)];
            // A wrong sample gives one interval the ticks that it takes from the next.
            let is_slow = |it: Option<&Interval>| it.is_some_and(|&it| self.is_slow(it, MARGIN));
            if let Some(side) = neighbours.into_iter().position(is_slow) {
                found.ignored_samples.insert(ends[side]);
                continue;
            }
            let [first, last] = ends.map(|end| log.steps.partition_point(|it| it.offset < end));
            let steps = &log.steps[first..last];
            let in_steps: f64 = steps.iter().map(|step| step.cycles as f64).sum();
            if interval.ticks >= 0.0 && in_steps >= interval.excess(self.too_fast) {
                let sound = neighbours.into_iter().flatten().filter(|it| !is_fast(it));
                let (cycles, ticks) =
                    sound.fold((0.0, 0.0), |sum, it| (sum.0 + it.cycles, sum.1 + it.ticks));
                let pace = if ticks > JITTER_TICKS { cycles / ticks } else { self.median };
                self.shorten(steps, interval, pace.min(self.too_fast), found);
            } else if interval.excess(self.impossible) > 0.0 {
                found.ignored_samples.extend(ends);
            }
        }
        // An idle GPU may stop its clock, and a lone engine has no other to show that it did not.
        let is_wrong = |it: &Interval| {
            self.is_slow(*it, EDGE_MARGIN) && (it.is_busy || self.sampled_streams > 1)
        };
        for (interval, sample) in
            [(intervals.first(), log.samples.first()), (intervals.last(), log.samples.last())]
        {
            let wrong = sample.filter(|_| interval.is_some_and(is_wrong));
            found.ignored_samples.extend(wrong.map(|sample| sample.offset));
        }
    }

    /// Takes the cycles that an interval has too many at this pace from its longest steps. Any
    /// other step that is long enough to be the damaged one keeps its length, but is marked too.
    fn shorten(&self, steps: &[Step], mut interval: Interval, pace: f64, found: &mut Corrections) {
        let mut steps = steps.to_vec();
        steps.sort_by_key(|step| -step.cycles);
        let surplus = |interval: Interval| interval.cycles - pace * interval.ticks;
        let suspect = surplus(interval) / MARGIN;
        for step in steps {
            let cycles = step.cycles as f64;
            let is_needed = interval.excess(self.too_fast) > 0.0;
            let cut = if is_needed { surplus(interval).min(cycles) } else { 0.0 };
            if is_needed || cycles >= suspect {
                found.steps.insert(step.offset, (cycles - cut) as u64);
            }
            interval.cycles -= cut;
        }
    }

    /// After a stream's last sample, a wave must still end before the last submission does.
    pub fn check_against_submissions(
        &self,
        stream: &Stream,
        log: &ClockLog,
        submissions: &[QueueEvent],
        found: &mut Corrections,
    ) {
        let Some(sample) = log.samples.last() else { return };
        let later = &log.steps[log.steps.partition_point(|it| it.offset < sample.offset)..];
        let Some(step) = later.iter().max_by_key(|step| step.cycles) else { return };
        let after_sample = |ticks: u64| ticks_between(stream, sample.ticks, ticks);
        let has_begun =
            submissions.iter().filter_map(|it| it.gpu_start).any(|it| after_sample(it) <= 0.0);
        let ends = submissions.iter().filter_map(|it| it.gpu_end).map(after_sample);
        let Some(ticks) = ends.reduce(f64::max).filter(|&it| has_begun && it >= 0.0) else {
            return;
        };
        let is_running = |launch: crate::trace::Launch| {
            launch.start() <= step.from && launch.end().is_some_and(|end| end > step.from)
        };
        if step.cycles as f64 > self.impossible * ticks + ENGINE_SKEW as f64
            && !found.ignored_samples.contains(&sample.offset)
            && stream.launches().any(is_running)
        {
            found.steps.insert(step.offset, 0);
        }
    }
}
