//! One time axis for all shader engines.
//!
//! Each stream counts its own cycles from 0, and now and then samples a wall clock that all share.
//! *Frame time* is that wall clock, counted from the start of the earliest stream in cycles of the
//! mean shader clock.

use rgp_decoder::container::Capture;
use rgp_decoder::trace::{ClockSample, Moment, Stream, Trace};

/// Damaged samples can say anything. Times are held below this, so that sums of them are safe.
const FURTHEST: f64 = (1u64 << 52) as f64;
/// A sample is late by up to one tick, and so is the sample that it is compared with.
const JITTER_TICKS: f64 = 3.0;
/// Mesa may sample the clock while the GPU sleeps, and then reports a few megahertz.
const SLOWEST_BUSY_HZ: u64 = 200_000_000;

/// A stretch of frame time. It may begin before 0, as a submission does.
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

    pub fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }
}

/// How fast the shader clock ran.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Frequency {
    pub hz: f64,
    /// From the wall-clock samples. Otherwise it is the driver's estimate.
    pub measured: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Clock {
    /// For each stream, at least one pair of its cycle and the frame time there.
    anchors: Vec<Vec<(u64, f64)>>,
    wall: Option<Wall>,
    frequency: Option<Frequency>,
    approximate: bool,
    end: i64,
}

/// Ties the wall clock to frame time.
#[derive(Clone, Copy, Debug)]
struct Wall {
    ticks: u64,
    time: f64,
    bits: u32,
    cycles_per_tick: f64,
}

impl Wall {
    /// The clock wraps, so this takes the reading that is nearest to `self.ticks`.
    fn time_of(&self, ticks: u64) -> f64 {
        let unused = 64 - self.bits;
        let elapsed = (ticks.wrapping_sub(self.ticks) << unused) as i64 >> unused;
        self.time + elapsed as f64 * self.cycles_per_tick
    }
}

/// What the clock needs to know of a stream.
struct Recording<'a> {
    position: u32,
    cycles: u64,
    samples: &'a [ClockSample],
    bits: u32,
}

impl<'a> Recording<'a> {
    fn of(stream: &'a Stream) -> Self {
        Self {
            position: stream.recording,
            cycles: stream.cycles,
            samples: &stream.clock_samples,
            bits: stream.clock_bits.clamp(1, 64),
        }
    }

    /// Each sample's cycle, and the ticks since the first.
    fn elapsed(&self) -> impl Iterator<Item = (u64, f64)> {
        let mask = u64::MAX >> (64 - self.bits);
        let first = self.samples.first().map_or(0, |sample| sample.ticks);
        self.samples.iter().scan((first, 0.0), move |(previous, total), sample| {
            *total += (sample.ticks.wrapping_sub(*previous) & mask) as f64;
            *previous = sample.ticks;
            Some((sample.cycle, *total))
        })
    }

    fn cycles_per_tick(&self) -> Option<f64> {
        let (last, ticks) = self.elapsed().last()?;
        let cycles = last.saturating_sub(self.samples[0].cycle);
        (ticks > 0.0 && cycles > 0).then(|| cycles as f64 / ticks)
    }

    /// Empty without samples.
    fn anchors(&self, wall: &Wall) -> Vec<(u64, f64)> {
        let Some(first) = self.samples.first() else { return Vec::new() };
        let begin = wall.time_of(first.ticks);
        let place = |(cycle, ticks)| (cycle, begin + ticks * wall.cycles_per_tick);
        let anchors: Vec<_> = self.elapsed().map(place).collect();
        // A clock that kept its pace needs only an offset, which leaves its durations exact.
        let offsets = anchors.iter().map(|&(cycle, time)| time - cycle as f64);
        let least = offsets.clone().fold(f64::INFINITY, f64::min);
        let most = offsets.fold(f64::NEG_INFINITY, f64::max);
        let steady = most - least <= JITTER_TICKS * wall.cycles_per_tick;
        if steady { vec![(0, least.midpoint(most).round())] } else { anchors }
    }
}

impl Clock {
    pub fn new(trace: &Trace, capture: Option<&Capture>) -> Self {
        let gpu = capture.and_then(|capture| capture.gpu.as_ref());
        let recordings: Vec<_> = trace.streams.iter().map(Recording::of).collect();
        let estimates = gpu.iter().flat_map(|gpu| [gpu.shader_clock_hz, gpu.max_shader_clock_hz]);
        let shader_hz = estimates.flatten().find(|&hz| hz >= SLOWEST_BUSY_HZ);
        Self::align(&recordings, gpu.and_then(|gpu| gpu.timestamp_hz), shader_hz)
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
        let sampled = recordings.iter().find(|recording| !recording.samples.is_empty());
        let mut wall = sampled.zip(cycles_per_tick).map(|(first, cycles_per_tick)| Wall {
            ticks: first.samples[0].ticks,
            time: 0.0,
            bits: first.bits,
            cycles_per_tick,
        });
        let anchor = |recording: &Recording| wall.map(|wall| recording.anchors(&wall));
        let mut anchors: Vec<_> =
            recordings.iter().map(|r| anchor(r).unwrap_or_default()).collect();
        let approximate = anchors.iter().any(Vec::is_empty);
        place_unsampled(recordings, &mut anchors);

        let starts = anchors.iter().map(|anchors| interpolate(anchors, 0));
        let origin = starts.min_by(f64::total_cmp).unwrap_or(0.0).round();
        anchors.iter_mut().flatten().for_each(|(_, time)| *time -= origin);
        wall.iter_mut().for_each(|wall| wall.time -= origin);
        let ends = recordings.iter().zip(&anchors).map(|(r, at)| whole(interpolate(at, r.cycles)));
        let end = ends.max().unwrap_or(0);
        Self { anchors, wall, frequency, approximate, end }
    }

    /// The frame time of a cycle of one stream. It never decreases as the cycle grows.
    pub fn time(&self, stream: u32, cycle: u64) -> i64 {
        whole(interpolate(&self.anchors[stream as usize], cycle))
    }

    pub fn time_of(&self, moment: Moment) -> i64 {
        self.time(moment.stream, moment.cycle)
    }

    /// The frame time of a counter's or a queue's GPU timestamp. `None` without wall-clock samples.
    pub fn time_of_timestamp(&self, ticks: u64) -> Option<i64> {
        self.wall.map(|wall| whole(wall.time_of(ticks)))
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
fn place_unsampled(recordings: &[Recording], anchors: &mut [Vec<(u64, f64)>]) {
    let mut order: Vec<_> = (0..recordings.len()).collect();
    order.sort_by_key(|&stream| recordings[stream].position);
    let mut reached = 0.0;
    for streams in order.chunk_by(|&a, &b| recordings[a].position == recordings[b].position) {
        let sampled = streams.iter().map(|&stream| &anchors[stream]).filter(|at| !at.is_empty());
        let start = sampled.map(|at| interpolate(at, 0)).min_by(f64::total_cmp).unwrap_or(reached);
        for &stream in streams {
            if anchors[stream].is_empty() {
                anchors[stream].push((0, start));
            }
            reached = interpolate(&anchors[stream], recordings[stream].cycles).max(reached);
        }
    }
}

/// Outside its anchors a stream is taken to run at the mean pace.
fn interpolate(anchors: &[(u64, f64)], cycle: u64) -> f64 {
    let after = anchors.partition_point(|&(at, _)| at <= cycle);
    let (from, time) = anchors[after.saturating_sub(1)];
    let pace = match anchors.get(after) {
        Some(&(to, next)) if to > from => (next - time) / (to - from) as f64,
        _ => 1.0,
    };
    time + (cycle as f64 - from as f64) * pace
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
        let clock = clock(&[(0, &[(0, 1000), (1010, 1050), (1990, 1100), (4000, 1200)])], None);
        assert_eq!(clock.time(0, 1900) - clock.time(0, 1100), 800);
    }

    #[test]
    fn a_change_of_pace_is_followed() {
        let clock = clock(&[(0, &[(0, 1000), (1000, 1100), (4000, 1200)])], None);
        assert_eq!(
            [500, 1000, 2500, 4000].map(|cycle| clock.time(0, cycle)),
            [1000, 2000, 3000, 4000]
        );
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
