//! One time axis for all shader engines.
//!
//! Each stream counts its own cycles from 0, and now and then samples a wall clock that all share.
//! The *frame clock* is the cycles of one engine, into which the wall clock translates the others',
//! counted from the start of the earliest stream. It is not the wall clock itself, because real
//! shader clocks change pace by half within microseconds, and an event would then be shorter
//! than its own waves.

use std::cmp::Reverse;

use rgp_decoder::container::{Capture, Format};
use rgp_decoder::trace::{ClockSample, Moment, Stream, Trace};

/// Damaged samples can say anything. Times are held below this, so that sums of them are safe.
const FURTHEST: f64 = (1u64 << 52) as f64;
/// A sample is late by up to one tick, and so is the sample that it is compared with.
const JITTER_TICKS: f64 = 3.0;
/// An engine that seems this much faster than most has damaged samples.
const FASTEST: f64 = 2.0;
/// Waves of a stream whose lives give the pace of its clock.
const PACED_WAVES: usize = 1000;
/// Mesa may sample the clock while the GPU sleeps, and then reports a few megahertz.
const SLOWEST_BUSY_HZ: u64 = 200_000_000;

/// A stretch of the frame clock. It may begin before 0, as a submission does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span {
    pub start: i64,
    pub end: i64,
}

impl Span {
    pub fn cycles(self) -> u64 {
        (self.end - self.start).max(0) as u64
    }

    /// The least span that holds both.
    pub fn join(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }

    /// The same cycles as disjoint spans, in order.
    pub fn union(mut spans: Vec<Self>) -> Vec<Self> {
        spans.sort_unstable();
        spans.dedup_by(|next, kept| {
            let touches = next.start <= kept.end;
            if touches {
                *kept = kept.join(*next);
            }
            touches
        });
        spans
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// How fast the shader clock ran, on average, while waves did.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frequency {
    pub hz: f64,
    /// From the wall-clock samples. Otherwise it is the driver's estimate.
    pub measured: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// For each stream, at least one pair of its cycle and the time on the frame clock there.
    anchors: Vec<Anchors>,
    /// For each stream that keeps in step with the frame clock, the time of its cycle 0.
    offsets: Vec<Option<i64>>,
    wall: Option<Wall>,
    frequency: Option<Frequency>,
    approximate: bool,
    end: i64,
}

/// Readings of one clock, each with another's at the same moment. Both rise.
type Anchors = Vec<(f64, f64)>;

/// Ties the wall clock to the frame clock.
#[derive(Clone, Debug)]
struct Wall {
    /// The reading that `anchors` count from.
    ticks: u64,
    bits: u32,
    anchors: Anchors,
    /// The pace where no stream was recorded.
    cycles_per_tick: f64,
}

impl Wall {
    /// Follows one sound stream of each recording: the fastest that ran waves, so that no engine's
    /// cycles are squeezed. `None` without samples.
    fn new(recordings: &[Recording], cycles_per_tick: f64) -> Option<Self> {
        let mut sampled: Vec<_> = recordings.iter().filter(|r| !r.samples.is_empty()).collect();
        sampled.sort_by_cached_key(|recording| {
            let pace = recording.cycles_per_tick().map(|pace| pace / cycles_per_tick);
            let percent =
                pace.filter(|&pace| pace < FASTEST).map(|pace| (pace * 100.0).round() as u32);
            let is_idle = recording.lives.is_empty();
            (
                recording.position,
                recording.is_damaged,
                is_idle,
                Reverse((percent, recording.samples.len())),
            )
        });
        sampled.dedup_by_key(|recording| recording.position);
        let (ticks, bits) = sampled.first().map(|first| (first.samples[0].ticks, first.bits))?;
        let mut wall = Self { ticks, bits, anchors: vec![(0.0, 0.0)], cycles_per_tick };
        for recording in sampled {
            let ClockSample { cycle: first, ticks } = recording.samples[0];
            let (begin, start) = (wall.elapsed(ticks), wall.time_of(ticks) - first as f64);
            if wall.anchors.last().is_some_and(|&(reached, _)| reached <= begin) {
                let anchors =
                    recording.elapsed().map(|(cycle, ticks)| (begin + ticks, start + cycle));
                wall.anchors.extend(anchors);
            }
        }
        Some(wall)
    }

    /// The clock wraps, so this takes the reading that is nearest to `self.ticks`.
    fn elapsed(&self, ticks: u64) -> f64 {
        let unused = 64 - self.bits;
        ((ticks.wrapping_sub(self.ticks) << unused) as i64 >> unused) as f64
    }

    fn time_after(&self, elapsed: f64) -> f64 {
        interpolate(&self.anchors, elapsed, self.cycles_per_tick)
    }

    fn time_of(&self, ticks: u64) -> f64 {
        self.time_after(self.elapsed(ticks))
    }
}

/// What the clock needs to know of a stream.
struct Recording<'a> {
    position: u32,
    cycles: u64,
    samples: &'a [ClockSample],
    bits: u32,
    is_damaged: bool,
    /// The starts and ends of some of its waves.
    lives: Vec<[u64; 2]>,
}

impl<'a> Recording<'a> {
    fn of(stream: &'a Stream) -> Self {
        let launches = stream.launches().step_by(stream.launches().len() / PACED_WAVES + 1);
        Self {
            is_damaged: stream.faults.iter().any(|fault| fault.kind.spoils_running_waves()),
            lives: launches.filter_map(|launch| Some([launch.start(), launch.end()?])).collect(),
            position: stream.recording,
            cycles: stream.cycles,
            samples: &stream.clock_samples,
            bits: stream.clock_bits.clamp(1, 64),
        }
    }

    /// Each sample's cycle, and the ticks since the first.
    fn elapsed(&self) -> impl Iterator<Item = (f64, f64)> {
        let mask = u64::MAX >> (64 - self.bits);
        let first = self.samples.first().map_or(0, |sample| sample.ticks);
        self.samples.iter().scan((first, 0.0), move |(previous, total), sample| {
            *total += (sample.ticks.wrapping_sub(*previous) & mask) as f64;
            *previous = sample.ticks;
            Some((sample.cycle as f64, *total))
        })
    }

    /// The pace during its waves' lives, or without any during all of it.
    fn cycles_per_tick(&self) -> Option<f64> {
        let anchors: Anchors = self.elapsed().collect();
        let ratio = |cycles: f64, ticks: f64| (cycles > 0.0 && ticks > 0.0).then(|| cycles / ticks);
        let overall = ratio(anchors.last()?.0 - anchors[0].0, anchors.last()?.1)?;
        let (mut cycles, mut ticks) = (0.0, 0.0);
        for life in &self.lives {
            let [start, end] = life.map(|cycle| interpolate(&anchors, cycle as f64, 1.0 / overall));
            (cycles, ticks) = (cycles + (life[1] - life[0]) as f64, ticks + end - start);
        }
        ratio(cycles, ticks).or(Some(overall))
    }

    /// Empty without samples.
    fn anchors(&self, wall: &Wall) -> Anchors {
        let Some(first) = self.samples.first() else { return Vec::new() };
        let begin = wall.elapsed(first.ticks);
        let place = |(cycle, ticks)| (cycle, wall.time_after(begin + ticks));
        let anchors: Anchors = self.elapsed().map(place).collect();
        // A clock that kept in step needs only an offset, which leaves its durations exact.
        let offsets = anchors.iter().map(|&(cycle, time)| time - cycle);
        let least = offsets.clone().fold(f64::INFINITY, f64::min);
        let most = offsets.fold(f64::NEG_INFINITY, f64::max);
        let steady = most - least <= JITTER_TICKS * wall.cycles_per_tick;
        if steady { vec![(0.0, least.midpoint(most).round())] } else { anchors }
    }
}

impl Clock {
    pub fn new(trace: &Trace, capture: Option<&Capture>) -> Self {
        let gpu = capture.and_then(|capture| capture.gpu.as_ref());
        let recordings: Vec<_> = trace.streams.iter().map(Recording::of).collect();
        let estimates = gpu.iter().flat_map(|gpu| [gpu.shader_clock_hz, gpu.max_shader_clock_hz]);
        let shader_hz = estimates.flatten().find(|&hz| hz >= SLOWEST_BUSY_HZ);
        let mut clock = Self::align(&recordings, gpu.and_then(|gpu| gpu.timestamp_hz), shader_hz);
        if capture.is_some_and(|capture| capture.format == Format::Att) {
            clock.close_up(&trace.streams, &recordings);
        }
        clock
    }

    /// rocprofv3 records each dispatch by itself, and seconds can pass between two that say nothing
    /// of the program. So the first wave of each is put at the end of the last wave before it.
    fn close_up(&mut self, streams: &[Stream], recordings: &[Recording]) {
        let mut order: Vec<usize> = (0..streams.len()).collect();
        order.sort_by_key(|&index| streams[index].recording);
        let (mut reached, mut cycles, mut ticks) = (None, 0.0, 0.0);
        for dispatch in order.chunk_by(|&a, &b| streams[a].recording == streams[b].recording) {
            let span = |&index: &usize| {
                let stream = &streams[index];
                let first = stream.launches().next()?.start();
                let last = stream.launches().map(|it| it.end().unwrap_or(stream.cycles)).max()?;
                let [start, end] = [first, last].map(|cycle| self.time(index as u32, cycle));
                Some(Span { start, end })
            };
            let begin = self.time(dispatch[0] as u32, 0);
            let work = dispatch.iter().filter_map(span).reduce(Span::join);
            let work = work.unwrap_or(Span { start: begin, end: begin });
            let shift = reached.map_or(0, |reached| reached - work.start);
            dispatch.iter().for_each(|&index| self.shift(index, shift));
            reached = Some(work.end + shift);
            if let Some(pace) = dispatch.iter().find_map(|&it| recordings[it].cycles_per_tick()) {
                (cycles, ticks) =
                    (cycles + work.cycles() as f64, ticks + work.cycles() as f64 / pace);
            }
        }
        let origin = order.iter().map(|&index| self.time(index as u32, 0)).min().unwrap_or(0);
        order.iter().for_each(|&index| self.shift(index, -origin));
        let ends = (0..).zip(streams).map(|(index, stream)| self.time(index, stream.cycles));
        self.end = ends.max().unwrap_or(0);
        // Each dispatch has a pace of its own. This is the one at which their times add up.
        if let Some((frequency, wall)) = self.frequency.as_mut().zip(self.wall.take())
            && ticks > 0.0
        {
            frequency.hz *= cycles / ticks / wall.cycles_per_tick;
        }
    }

    fn shift(&mut self, stream: usize, cycles: i64) {
        self.anchors[stream].iter_mut().for_each(|(_, time)| *time += cycles as f64);
        self.offsets[stream] = self.offsets[stream].map(|offset| offset + cycles);
    }

    fn align(recordings: &[Recording], wall_hz: Option<u64>, shader_hz: Option<u64>) -> Self {
        let (wall_hz, shader_hz) = (wall_hz.map(|hz| hz as f64), shader_hz.map(|hz| hz as f64));
        // The median, so that one damaged stream does not set the pace for all.
        let mut rates: Vec<_> = recordings.iter().filter_map(Recording::cycles_per_tick).collect();
        rates.sort_by(f64::total_cmp);
        let rate = rates.get(rates.len() / 2).copied();
        let measured =
            rate.zip(wall_hz).map(|(rate, hz)| Frequency { hz: rate * hz, measured: true });
        let frequency = measured.or(shader_hz.map(|hz| Frequency { hz, measured: false }));

        let cycles_per_tick = rate.or(shader_hz.zip(wall_hz).map(|(shader, wall)| shader / wall));
        let mut wall = cycles_per_tick.and_then(|pace| Wall::new(recordings, pace));
        let anchor = |recording: &Recording| wall.as_ref().map(|wall| recording.anchors(wall));
        let mut anchors: Vec<_> =
            recordings.iter().map(|r| anchor(r).unwrap_or_default()).collect();
        let approximate = anchors.iter().any(Vec::is_empty);
        place_unsampled(recordings, &mut anchors);

        let starts = anchors.iter().map(|anchors| time_at(anchors, 0));
        let origin = starts.min_by(f64::total_cmp).unwrap_or(0.0).round();
        let all = anchors.iter_mut().chain(wall.as_mut().map(|wall| &mut wall.anchors));
        all.flatten().for_each(|(_, time)| *time -= origin);
        let ends = recordings.iter().zip(&anchors).map(|(r, at)| whole(time_at(at, r.cycles)));
        let end = ends.max().unwrap_or(0);
        let offsets = anchors.iter().map(|at| (at.len() == 1).then(|| whole(time_at(at, 0))));
        Self { offsets: offsets.collect(), anchors, wall, frequency, approximate, end }
    }

    /// A cycle of one stream, on the frame clock. It never decreases as the cycle grows.
    #[inline]
    pub fn time(&self, stream: u32, cycle: u64) -> i64 {
        match self.offsets[stream as usize] {
            Some(offset) => offset.saturating_add_unsigned(cycle).min(FURTHEST as i64),
            None => whole(time_at(&self.anchors[stream as usize], cycle)),
        }
    }

    pub fn time_of(&self, moment: Moment) -> i64 {
        self.time(moment.stream, moment.cycle)
    }

    /// A counter's or a queue's timestamp, on the frame clock. `None` without wall-clock samples.
    pub fn time_of_timestamp(&self, ticks: u64) -> Option<i64> {
        self.wall.as_ref().map(|wall| whole(wall.time_of(ticks)))
    }

    /// From the first token of any stream to the last.
    pub fn frame(&self) -> Span {
        Span { start: 0, end: self.end }
    }

    /// Whether a stream has no wall-clock sample, and was taken to start with the others.
    pub fn is_approximate(&self) -> bool {
        self.approximate
    }

    pub fn frequency(&self) -> Option<Frequency> {
        self.frequency
    }

    /// `None` if the capture gives no clock.
    pub fn nanoseconds(&self, cycles: f64) -> Option<f64> {
        self.frequency.map(|frequency| cycles * 1e9 / frequency.hz)
    }
}

/// Starts each stream without samples together with the other engines of its recording, or else
/// where the earlier recordings end.
fn place_unsampled(recordings: &[Recording], anchors: &mut [Anchors]) {
    let mut order: Vec<_> = (0..recordings.len()).collect();
    order.sort_by_key(|&stream| recordings[stream].position);
    let mut reached = 0.0;
    for streams in order.chunk_by(|&a, &b| recordings[a].position == recordings[b].position) {
        let sampled = streams.iter().map(|&stream| &anchors[stream]).filter(|at| !at.is_empty());
        let start = sampled.map(|at| time_at(at, 0)).min_by(f64::total_cmp).unwrap_or(reached);
        for &stream in streams {
            if anchors[stream].is_empty() {
                anchors[stream].push((0.0, start));
            }
            reached = time_at(&anchors[stream], recordings[stream].cycles).max(reached);
        }
    }
}

fn time_at(anchors: &[(f64, f64)], cycle: u64) -> f64 {
    interpolate(anchors, cycle as f64, 1.0)
}

/// The second clock's reading when the first shows `reading`. Beyond the anchors it runs at `pace`.
fn interpolate(anchors: &[(f64, f64)], reading: f64, pace: f64) -> f64 {
    let after = anchors.partition_point(|&(at, _)| at <= reading);
    let (from, time) = anchors[after.saturating_sub(1)];
    let pace = match anchors.get(after) {
        Some(&(to, next)) if to > from => (next - time) / (to - from),
        _ => pace,
    };
    time + (reading - from) * pace
}

fn whole(time: f64) -> i64 {
    // Rounds halves one way on both sides of 0, so that a shift leaves durations as they are.
    (time.clamp(-FURTHEST, FURTHEST) + 0.5).floor() as i64
}

#[cfg(test)]
mod tests {
    use super::*;

    const WALL_HZ: Option<u64> = Some(100_000_000);

    /// Each stream is its recording's position and its samples as cycle and ticks. All last 10,000
    /// cycles, and the wall clock has 36 bits.
    fn clock(streams: &[(u32, &[(u64, u64)])], shader_hz: Option<u64>) -> Clock {
        let sample = |&(cycle, ticks): &(u64, u64)| ClockSample { cycle, ticks };
        let samples: Vec<Vec<_>> =
            streams.iter().map(|stream| stream.1.iter().map(sample).collect()).collect();
        let recordings: Vec<_> = (streams.iter().zip(&samples))
            .map(|(stream, samples)| Recording {
                position: stream.0,
                cycles: 10_000,
                samples,
                bits: 36,
                is_damaged: false,
                lives: Vec::new(),
            })
            .collect();
        Clock::align(&recordings, WALL_HZ, shader_hz)
    }

    #[test]
    fn engines_that_started_apart_meet_on_the_wall_clock() {
        let clock =
            clock(&[(0, &[(100, 5050), (2100, 5150)]), (0, &[(600, 5050), (2600, 5150)])], None);
        assert_eq!([clock.time(1, 0), clock.time(0, 0)], [0, 500]);
        assert_eq!(clock.time(0, 1000), clock.time(1, 1500));
        assert_eq!(clock.frame(), Span { start: 0, end: 10_500 });
        assert_eq!(clock.frequency(), Some(Frequency { hz: 2e9, measured: true }));
        assert_eq!(clock.nanoseconds(500.0), Some(250.0));
        assert!(!clock.is_approximate());
    }

    #[test]
    fn the_jitter_of_samples_does_not_change_durations() {
        let steady = [(0, 1000), (1000, 1050), (2000, 1100), (4000, 1200)];
        let clock = clock(&[(0, &steady), (0, &[(0, 1000), (1010, 1050), (1990, 1100)])], None);
        assert_eq!(clock.time(1, 1900) - clock.time(1, 1100), 800);
    }

    #[test]
    fn a_change_of_pace_leaves_cycles_as_they_are() {
        let first = [(0, 1000), (1000, 1100), (4000, 1200)];
        let clock = clock(&[(0, &first), (0, &[(300, 1000), (1300, 1100), (4300, 1200)])], None);
        assert_eq!([500, 2500].map(|cycle| clock.time(0, cycle)), [800, 2800]);
        assert_eq!([800, 2800].map(|cycle| clock.time(1, cycle)), [800, 2800]);
        assert_eq!(clock.time_of_timestamp(1150), Some(2800));
    }

    #[test]
    fn an_engine_with_a_pace_of_its_own_is_stretched() {
        let clock =
            clock(&[(0, &[(0, 1000), (4000, 1200)]), (0, &[(0, 1000), (2000, 1200)])], None);
        assert_eq!(clock.time(1, 500), 1000);
    }

    #[test]
    fn the_frequency_is_that_while_waves_ran() {
        let samples =
            [(0, 0), (1000, 100), (4000, 200)].map(|(cycle, ticks)| ClockSample { cycle, ticks });
        let lives = vec![[1500, 3000]];
        let stream = Recording {
            position: 0,
            cycles: 4000,
            samples: &samples,
            bits: 36,
            is_damaged: false,
            lives,
        };
        assert!((stream.cycles_per_tick().unwrap() - 30.0).abs() < 1e-9);
    }

    #[test]
    fn the_wall_clock_may_wrap_within_and_between_streams() {
        let wrap = 1 << 36;
        let clock =
            clock(&[(0, &[(0, wrap - 50), (2000, 50)]), (0, &[(0, 10), (2000, 110)])], None);
        assert_eq!([clock.time(0, 2000), clock.time(1, 0)], [2000, 1200]);
        // Counters and queues keep the high bits that the tokens lack.
        assert_eq!(clock.time_of_timestamp(7 * wrap + 10), Some(1200));
        assert_eq!(clock.time_of_timestamp(7 * wrap - 60), Some(-200));
    }

    #[test]
    fn joined_recordings_keep_their_distance() {
        let clock =
            clock(&[(0, &[(0, 1000), (2000, 1100)]), (1, &[(0, 9000), (2000, 9100)])], None);
        assert_eq!(clock.time(1, 0), 160_000);
    }

    #[test]
    fn without_samples_engines_start_together_and_recordings_follow_each_other() {
        let estimated = clock(&[(0, &[]), (1, &[]), (0, &[])], Some(1_000_000_000));
        assert_eq!([0, 1, 2].map(|stream| estimated.time(stream, 5)), [5, 10_005, 5]);
        assert!(estimated.is_approximate());
        assert_eq!(estimated.frequency(), Some(Frequency { hz: 1e9, measured: false }));
        assert_eq!(estimated.time_of_timestamp(1234), None);
        assert_eq!(clock(&[(0, &[])], None).nanoseconds(1.0), None);
    }
}
