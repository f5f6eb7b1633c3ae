//! Waves in flight over time, on all SIMDs.

use rayon::prelude::*;
use rgp_decoder::HwStage;
use rgp_decoder::trace::{Launch, Stream, Trace};

use super::clock::{Clock, Span};

/// Times between two stored running sums.
const STRIDE: usize = 32;

/// Sorted times, with the running sums that make the area under their count quick to find.
#[derive(Debug)]
struct Steps {
    times: Vec<i64>,
    /// The sum of the first `STRIDE * index` times.
    sums: Vec<i128>,
}

impl Steps {
    fn new(mut times: Vec<i64>) -> Self {
        times.sort_unstable();
        let running = times.chunks(STRIDE).scan(0, |total, chunk| {
            *total += sum(chunk);
            Some(*total)
        });
        Self { sums: std::iter::once(0).chain(running).collect(), times }
    }

    fn count(&self, until: i64) -> usize {
        self.times.partition_point(|&time| time <= until)
    }

    fn area(&self, until: i64) -> i128 {
        let count = self.count(until);
        let earlier = self.sums[count / STRIDE] + sum(&self.times[count - count % STRIDE..count]);
        i128::from(until) * count as i128 - earlier
    }
}

fn sum(times: &[i64]) -> i128 {
    times.iter().sum::<i64>().into()
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Split {
    #[default]
    Stage,
    ShaderEngine,
}

/// What the waves of one series have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Stage(HwStage),
    UnknownStage,
    ShaderEngine(u32),
}

/// The waves of one stage in one stream.
#[derive(Debug)]
struct Lane {
    stage: Option<HwStage>,
    shader_engine: u32,
    starts: Steps,
    ends: Steps,
}

impl Lane {
    fn group(&self, split: Split) -> Group {
        match split {
            Split::Stage => self.stage.map_or(Group::UnknownStage, Group::Stage),
            Split::ShaderEngine => Group::ShaderEngine(self.shader_engine),
        }
    }
}

/// An index of every launched wave. A question takes a few binary searches, whatever its span.
#[derive(Debug)]
pub struct Occupancy {
    lanes: Vec<Lane>,
    pub launched: u64,
    /// Waves whose end the trace lacks. They count for as long as their [`Ending`] says.
    pub unfinished: u64,
}

impl Occupancy {
    pub fn new(trace: &Trace, clock: &Clock) -> Self {
        let streams = trace.streams.par_iter().enumerate();
        let lanes = streams.flat_map_iter(|(index, stream)| lanes(stream, index as u32, clock));
        let endings = trace
            .streams
            .iter()
            .flat_map(|stream| stream.launches().map(|launch| Ending::of(stream, launch)));
        let unfinished =
            endings.filter(|ending| !matches!(ending, Ending::Ended(_))).count() as u64;
        let launched = trace.streams.iter().map(Stream::waves_launched).sum();
        Self { lanes: lanes.collect(), launched, unfinished }
    }

    pub fn is_empty(&self) -> bool {
        self.lanes.is_empty()
    }

    /// From the first wave's start to the last one's end. `None` without waves.
    pub fn busy(&self) -> Option<Span> {
        let span = |lane: &Lane| {
            Some(Span { start: *lane.starts.times.first()?, end: *lane.ends.times.last()? })
        };
        self.lanes.iter().filter_map(span).reduce(Span::join)
    }

    /// The groups that have waves, in order.
    pub fn groups(&self, split: Split) -> Vec<Group> {
        let mut groups: Vec<_> = self.lanes.iter().map(|lane| lane.group(split)).collect();
        groups.sort_unstable();
        groups.dedup();
        groups
    }

    /// The mean number of a group's waves in flight between each of `edges` and the next that
    /// is greater. They must be in order.
    pub fn means(&self, group: Group, edges: &[i64]) -> Vec<f64> {
        let split =
            if let Group::ShaderEngine(_) = group { Split::ShaderEngine } else { Split::Stage };
        let mut areas = vec![0; edges.len()];
        for lane in self.lanes.iter().filter(|lane| lane.group(split) == group) {
            for (area, &edge) in areas.iter_mut().zip(edges) {
                *area += lane.starts.area(edge) - lane.ends.area(edge);
            }
        }
        let mean = |at: usize| {
            let next = edges.partition_point(|&edge| edge <= edges[at]).min(edges.len() - 1);
            (areas[next] - areas[at]) as f64 / (edges[next] - edges[at]).max(1) as f64
        };
        (0..edges.len().saturating_sub(1)).map(mean).collect()
    }
}

fn lanes(stream: &Stream, index: u32, clock: &Clock) -> Vec<Lane> {
    let mut times: [(Vec<i64>, Vec<i64>); HwStage::ALL.len() + 1] = Default::default();
    for launch in stream.launches() {
        let (starts, ends) = &mut times[launch.stage().map_or(HwStage::ALL.len(), |s| s as usize)];
        starts.push(clock.time(index, launch.start()));
        ends.push(clock.time(index, Ending::of(stream, launch).last_seen()));
    }
    let used = times.into_iter().enumerate().filter(|(_, (starts, _))| !starts.is_empty());
    used.map(|(stage, (starts, ends))| Lane {
        stage: HwStage::ALL.get(stage).copied(),
        shader_engine: stream.shader_engine,
        starts: Steps::new(starts),
        ends: Steps::new(ends),
    })
    .collect()
}

/// How long a wave is known to have run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Ended(u64),
    /// It was running when its stream ended.
    CutOff(u64),
    /// It was alive before the loss of data or the damage at this cycle. A later end in its slot
    /// may be another wave's, or at a wrong time.
    Lost(u64),
}

impl Ending {
    pub fn of(stream: &Stream, launch: Launch) -> Self {
        if !launch.is_paired() {
            return Self::Lost(launch.start());
        }
        let later = stream.faults.partition_point(|fault| fault.cycle <= launch.start());
        let during = stream.faults[later..]
            .iter()
            .take_while(|fault| launch.end().is_none_or(|end| fault.cycle <= end));
        let loss = during
            .filter(|fault| fault.kind.spoils_running_waves())
            .map(|fault| fault.cycle)
            .next();
        let cut_off = Self::CutOff(stream.cycles.max(launch.start()));
        loss.map(Self::Lost).or(launch.end().map(Self::Ended)).unwrap_or(cut_off)
    }

    pub fn last_seen(self) -> u64 {
        let (Self::Ended(cycle) | Self::CutOff(cycle) | Self::Lost(cycle)) = self;
        cycle
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn means_equal_a_count_cycle_by_cycle() {
        let mut random = fastrand::Rng::with_seed(5);
        let starts: Vec<i64> = (0..200).map(|_| random.i64(0..900)).collect();
        let ends: Vec<i64> = starts.iter().map(|start| start + random.i64(0..100)).collect();
        let (stage, shader_engine) = (Some(HwStage::Ps), 2);
        let (sorted_starts, sorted_ends) = (Steps::new(starts.clone()), Steps::new(ends.clone()));
        let lane = Lane { stage, shader_engine, starts: sorted_starts, ends: sorted_ends };
        let occupancy = Occupancy { lanes: vec![lane], launched: 3, unfinished: 0 };

        let in_flight = |at| starts.iter().zip(&ends).filter(|&(&s, &e)| s <= at && at < e).count();
        let edges = [-20, 0, 1, 2, 333, 334, 950, 1200];
        let mean = |edge: &[i64]| {
            (edge[0]..edge[1]).map(in_flight).sum::<usize>() as f64 / (edge[1] - edge[0]) as f64
        };
        let expected: Vec<_> = edges.windows(2).map(mean).collect();
        assert_eq!(occupancy.means(Group::Stage(HwStage::Ps), &edges), expected);
        assert_eq!(occupancy.means(Group::ShaderEngine(2), &edges), expected);
        assert_eq!(occupancy.means(Group::ShaderEngine(1), &edges), [0.0; 7]);
    }
}
