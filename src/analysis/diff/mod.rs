//! Two captures compared: which shader is which, what changed in its code, and what that cost.
//!
//! Whatever both captures have is an array of two, indexed by [`BEFORE`] and [`AFTER`].

mod alignment;
mod composition;
mod detail;
mod elapsed;
mod fingerprint;
mod matching;
mod pairing;
mod spread;
mod unjudged;

pub use alignment::{Alignment, Edit, Row};
pub use composition::Composition;
pub use detail::{Captures, Compared, Detail};
pub use elapsed::{Elapsed, ElapsedTimes, Frame, Work, relative_change};
pub use pairing::Pairing;
pub use spread::{Change, MIN_WAVES, Outcome, RUNS_PER_FALSE_ALARM, Sample, Threshold};
pub use unjudged::{Reason, Unjudged, intended_shader};

use fingerprint::{Census, Fingerprint};
use pairing::{Basis, Identity};
use rgp_decoder::code::{FunctionId, Listing, Program};
use rgp_decoder::trace::Trace;
use std::sync::OnceLock;

pub const BEFORE: usize = 0;
pub const AFTER: usize = 1;

/// One of the two captures.
pub struct Side<'a> {
    pub program: &'a Program,
    pub trace: &'a Trace,
    /// In address order.
    pub subjects: Vec<Subject<'a>>,
}

/// A shader or a called function.
pub struct Subject<'a> {
    pub function: FunctionId,
    pub label: Option<&'a str>,
    /// The traced waves that ran it, whatever their verdict.
    pub waves: &'a [u32],
    /// Its traced waves that do not enter statistics, those that fit no code included.
    pub left_out: usize,
    /// Whether to report it. One that is not wanted appears only beside a partner that is.
    pub wanted: bool,
}

/// A shader as one capture has it.
#[derive(Clone, Debug)]
pub struct Version {
    pub function: FunctionId,
    pub label: Option<String>,
    /// Those that enter statistics.
    pub waves: Vec<u32>,
    /// See [`Subject::left_out`].
    pub left_out: usize,
    /// Of the waves' lifetimes; for a called function, of the cycles that each spent in it.
    pub cycles: Option<Sample>,
    is_shader: bool,
    lanes: u32,
}

#[derive(Clone, Debug)]
pub struct Pair {
    /// At least one is there.
    pub versions: [Option<Version>; 2],
    /// `None` if one is missing.
    pub pairing: Option<Pairing>,
    /// How many pairs are judged in its comparison. Each is one more chance of a false alarm.
    judged: usize,
}

impl Pair {
    /// The side and the version that name the pair: the one after, if there is one.
    pub fn latest(&self) -> (usize, &Version) {
        let version = |side: usize| Some((side, self.versions[side].as_ref()?));
        version(AFTER).or(version(BEFORE)).expect("a pair has a version")
    }

    /// A side's version, if it has waves to measure.
    fn timed(&self, side: usize) -> Option<&Version> {
        self.versions[side].as_ref().filter(|version| !version.waves.is_empty())
    }

    pub fn label(&self) -> Option<&str> {
        self.versions.iter().flatten().rev().find_map(|version| version.label.as_deref())
    }

    pub fn samples(&self) -> [Option<Sample>; 2] {
        self.versions.each_ref().map(|version| version.as_ref()?.cycles)
    }

    /// In cycles per wave. `None` unless both sides have waves.
    pub fn change(&self) -> Option<Change> {
        let [before, after] = self.samples();
        Some(Change::between(&before?, &after?))
    }

    pub fn outcome(&self, threshold: Threshold) -> Outcome {
        match &self.versions {
            [None, _] => Outcome::Added,
            [_, None] => Outcome::Removed,
            [_, Some(after)] if !after.is_shader => Outcome::Called,
            _ if self.changed_wave_size() => Outcome::WaveSize,
            _ => Outcome::judge(self.samples(), threshold, self.judged),
        }
    }

    /// Whether a side has too few waves to be judged only because some were left out.
    pub fn lost_its_waves(&self) -> bool {
        let is_short =
            |it: &Version| (it.waves.len() + 1..=it.waves.len() + it.left_out).contains(&MIN_WAVES);
        self.versions.iter().flatten().any(is_short)
    }

    /// The change in cycles per wave, unless waves of different sizes make it meaningless.
    pub fn comparable_change(&self) -> Option<Change> {
        self.change().filter(|_| !self.changed_wave_size())
    }

    fn changed_wave_size(&self) -> bool {
        matches!(&self.versions, [Some(before), Some(after)] if before.lanes != after.lanes)
    }

    /// `program` is that side's.
    pub fn listing<'a>(&self, side: usize, program: &'a Program) -> Option<&'a Listing> {
        Some(program.listing(self.versions[side].as_ref()?.function))
    }

    /// The change over all its waves, and then their cycles, for ranking.
    fn weight(&self) -> [f64; 2] {
        let totals = self.samples().map(|side| side.map_or(0.0, |s| s.mean * s.count as f64));
        let waves = self.latest().1.waves.len() as f64;
        let change = self.change().map_or(totals[AFTER] - totals[BEFORE], |c| c.cycles * waves);
        [change.abs(), totals[AFTER] + totals[BEFORE]]
    }
}

/// Pairs the subjects one to one. The pairs that changed their capture's cycles most come first.
pub fn compare(sides: [&Side; 2]) -> Vec<Pair> {
    let identities = sides.map(Side::identities);
    let censuses =
        sides.map(|side| side.subjects.iter().map(|_| OnceLock::new()).collect::<Vec<_>>());
    let census = |side: usize, index: usize| {
        censuses[side][index].get_or_init(|| {
            let listing = sides[side].program.listing(sides[side].subjects[index].function);
            Census::of(&Fingerprint::of_listing(listing))
        })
    };
    let likeness =
        |[before, after]: [usize; 2]| census(BEFORE, before).likeness(census(AFTER, after));
    let paired = pairing::pair([&identities[BEFORE], &identities[AFTER]], likeness);

    let mut unpaired = sides.map(|side| side.subjects.iter().map(Some).collect::<Vec<_>>());
    let mut found = Vec::new();
    for (indices, pairing) in paired {
        found.push((
            [BEFORE, AFTER].map(|side| unpaired[side][indices[side]].take()),
            Some(pairing),
        ));
    }
    let [removed, added] = unpaired;
    found.extend(added.into_iter().map(|subject| ([None, subject], None)));
    found.extend(removed.into_iter().map(|subject| ([subject, None], None)));

    let mut pairs: Vec<_> = (found.into_iter())
        .filter(|(subjects, _)| subjects.iter().flatten().any(|subject| subject.wanted))
        .map(|(subjects, pairing)| {
            let versions = [BEFORE, AFTER].map(|side| Some(sides[side].version(subjects[side]?)));
            Pair { versions, pairing, judged: 1 }
        })
        .collect();
    // Floats that are not negative order as their bits do.
    pairs.sort_by_cached_key(|pair| {
        let same_code = pair.pairing.is_some_and(|pairing| pairing.basis == Basis::Hash);
        (pair.weight().map(|weight| !weight.to_bits()), same_code, pair.latest().1.function)
    });
    pairs
}

/// Has each pair's outcome allow for the number of pairs that are judged with it.
pub fn judge_together(pairs: &mut [Pair]) {
    let is_judged = |pair: &&Pair| pair.outcome(Threshold::default()).is_judged();
    let judged = pairs.iter().filter(is_judged).count();
    pairs.iter_mut().for_each(|pair| pair.judged = judged);
}

impl Side<'_> {
    fn identities(&self) -> Vec<Identity<'_>> {
        (self.subjects.iter())
            .map(|subject| {
                let function = self.program.function(subject.function);
                Identity {
                    stage: (function.hw_stage, &function.api_stages),
                    code_hash: function.code_hash,
                    label: subject.label,
                    pipeline_hash: function.pipeline_hash,
                    size: function.size,
                    wanted: subject.wanted,
                }
            })
            .collect()
    }

    fn version(&self, subject: &Subject) -> Version {
        let wave = |number: u32| &self.trace.waves[number as usize];
        let mut waves = subject.waves.to_vec();
        waves.retain(|&number| wave(number).verdict.enters_statistics());
        let is_shader = self.program.function(subject.function).is_shader();
        let cycles: Vec<u64> = if is_shader {
            waves.iter().filter_map(|&number| wave(number).lifetime()).collect()
        } else {
            let line = |index| self.program.line(subject.function, index);
            let lines = line(0)..line(self.program.listing(subject.function).len());
            let spent = |&number: &u32| {
                let records = self.trace.records(wave(number)).iter();
                let inside = records.filter(|record| lines.contains(&record.line));
                inside.filter_map(|record| record.latency).map(u64::from).sum()
            };
            waves.iter().map(spent).collect()
        };
        let (function, label) = (subject.function, subject.label.map(str::to_owned));
        let lanes = self.program.function(function).wave_size.lanes().into();
        let (cycles, left_out) = (Sample::of(&cycles), subject.left_out);
        Version { function, label, waves, left_out, cycles, is_shader, lanes }
    }
}
