//! Where each wave's cycles went: one parallel pass over all records.

use std::hint::select_unpredictable;
use std::ops::AddAssign;

use rayon::prelude::*;
use rgp_decoder::code::{FunctionId, Line, Listing, Program};
use rgp_decoder::isa::Class;
use rgp_decoder::trace::{Execution, Trace};

use super::breakdown::share;
use super::states::{self, State};
use crate::analysis::code::category::Category;
use crate::analysis::code::per_line::{Cursor, PerLine};

/// The most waves in one task. Each task has its own sums, which are then merged.
const WAVES_PER_TASK: usize = 2048;
/// At least this many, so that a few long waves keep all threads busy.
const TASKS: usize = 64;

/// Latency by `Category as usize`.
pub type Categories = [u64; Category::ALL.len()];

/// The summed figures of some records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cycles {
    pub stall: u64,
    pub duration: u64,
    pub latency: u64,
    /// The part of `latency` in which a unit did not accept a ready instruction.
    pub stalled: u64,
    /// The part of `latency` at waits and barriers.
    pub waiting: u64,
    /// The part of `latency` that no record covers.
    pub idle: u64,
}

impl Cycles {
    /// Executing, stalled, waiting and idle, which add up to `latency`.
    pub fn states(&self) -> [u64; 4] {
        let executing = self.latency - self.stalled - self.waiting - self.idle;
        [executing, self.stalled, self.waiting, self.idle]
    }

    /// From 0 to 1.
    pub fn wait_share(&self) -> Option<f64> {
        share(self.waiting, self.latency)
    }
}

impl AddAssign for Cycles {
    fn add_assign(&mut self, other: Self) {
        self.stall += other.stall;
        self.duration += other.duration;
        self.latency += other.latency;
        self.stalled += other.stalled;
        self.waiting += other.waiting;
        self.idle += other.idle;
    }
}

/// All that a [`Breakdown`](super::breakdown::Breakdown) needs from the records, so that one of a
/// pass reads none.
#[derive(Debug)]
pub struct Sums {
    /// By wave number, whatever the verdict.
    pub waves: Vec<Cycles>,
    /// By event, of the waves that enter statistics. Those of one event add up.
    pub(super) categories: Vec<(Option<u32>, Categories)>,
    /// In order of wave.
    pub(super) visits: Vec<Visit>,
}

#[derive(Clone, Copy)]
struct Fact {
    category: Category,
    is_wait: bool,
}

impl Fact {
    fn of(listing: &Listing, index: usize) -> Self {
        let class = listing.instructions()[index].class();
        Self { category: Category::of_class(class), is_wait: class == Class::Wait }
    }
}

/// What one wave ran of a function other than its shader.
#[derive(Clone, Copy, Debug)]
pub(super) struct Visit {
    pub wave: u32,
    pub function: FunctionId,
    pub records: u32,
    /// Those of them that a repair left ambiguous.
    pub ambiguous: u32,
    pub cycles: Cycles,
}

#[derive(Default)]
struct Task {
    categories: foldhash::HashMap<Option<u32>, Categories>,
    visits: Vec<Visit>,
    /// Those of the current wave. An unknown one is 0.
    latencies: Vec<u32>,
}

impl Sums {
    pub fn new(program: &Program, trace: &Trace) -> Self {
        let facts = PerLine::new(program, Fact::of);
        // Here all threads touch its pages first, which a `vec!` would leave to one.
        let mut waves: Vec<_> =
            rayon::iter::repeat_n(Cycles::default(), trace.waves.len()).collect();
        let per_task = waves.len().div_ceil(TASKS).clamp(1, WAVES_PER_TASK);
        let run = |(index, waves): (usize, &mut [Cycles])| {
            let (mut task, mut facts) = (Task::default(), facts.cursor());
            for (number, cycles) in (index * per_task..).zip(waves) {
                *cycles = task.add_records(trace, number as u32, &mut facts);
            }
            Task { latencies: Vec::new(), ..task }
        };
        let tasks: Vec<Task> =
            waves.par_chunks_mut(per_task).enumerate().with_max_len(1).map(run).collect();
        let mut all = Self { waves, categories: Vec::new(), visits: Vec::new() };
        for task in tasks {
            all.categories.extend(task.categories);
            all.visits.extend(task.visits);
        }
        all
    }
}

impl Task {
    /// Goes through each stretch in one function twice, since two short loops keep their sums in
    /// registers and one long one does not.
    fn add_records(&mut self, trace: &Trace, number: u32, facts: &mut Cursor<Fact>) -> Cycles {
        let wave = &trace.waves[number as usize];
        let records = trace.records(wave);
        let (lines, offsets) = (records.lines(), records.offsets());
        let end = wave.lifetime().map_or(0, |cycles| cycles.min(u32::MAX.into()) as u32);
        let latencies = &mut self.latencies;
        latencies.clear();
        latencies.extend(offsets.windows(2).map(|pair| pair[1].saturating_sub(pair[0])));
        latencies.extend(offsets.last().map(|&last| end.saturating_sub(last)));

        let (mut whole, mut categories) = (Cycles::default(), Categories::default());
        let (first_visit, mut start, mut ahead) = (self.visits.len(), 0, 0);
        while let Some(&line) = lines.get(start) {
            let count = if facts.get(line).is_some() {
                add_stretch(&lines[start..], &latencies[start..], facts, &mut categories)
            } else {
                let executions = records.executions(start..start + 1);
                for (run, &latency) in executions.zip(&latencies[start..]) {
                    categories[Category::of(None, run.token) as usize] += u64::from(latency);
                }
                1
            };
            let range = start..start + count;
            let stretch = records.executions(range.clone()).zip(&latencies[range.clone()]);
            let cycles = if states::tokens_open_waits(trace) {
                let is_wait = |&line| facts.here(line).is_some_and(|fact| fact.is_wait);
                sum(stretch.zip(lines[range].iter().map(is_wait)), &mut ahead)
            } else {
                sum(stretch.map(|record| (record, false)), &mut ahead)
            };
            whole += cycles;
            if let Some(function) = facts.function().filter(|&id| Some(id) != wave.shader) {
                let before = |end: usize| {
                    wave.ambiguous_records().partition_point(|&it| (it as usize) < end)
                };
                let ambiguous = (before(start + count) - before(start)) as u32;
                let visit =
                    Visit { wave: number, function, records: count as u32, ambiguous, cycles };
                add_visit(&mut self.visits, first_visit, visit);
            }
            start += count;
        }
        if wave.verdict.enters_statistics() {
            add_each(self.categories.entry(wave.event).or_default(), categories);
        }
        whole
    }
}

/// Adds the latencies of the lines up to the first outside the cursor's function, and counts them.
#[inline(never)]
fn add_stretch(
    lines: &[Line],
    latencies: &[u32],
    facts: &Cursor<Fact>,
    sums: &mut Categories,
) -> usize {
    for (index, (&line, &latency)) in lines.iter().zip(latencies).enumerate() {
        let Some(fact) = facts.here(line) else { return index };
        sums[fact.category as usize] += u64::from(latency);
    }
    lines.len()
}

/// Each record comes with its latency, and with whether the gap after it is waiting. `ahead` is
/// how far the earlier records reach past the start of the first.
#[inline(never)]
fn sum<'a>(records: impl Iterator<Item = ((Execution, &'a u32), bool)>, ahead: &mut u32) -> Cycles {
    // A wave's latencies add up to its life, so only stalls and durations need more than 32 bits.
    let (mut sums, mut left) = (Cycles::default(), *ahead);
    let (mut whole, mut stalled, mut all_held, mut idle) = (0, 0, 0, 0);
    for ((run, &latency), gap_waits) in records {
        let (state, held) = states::hold_up(run.token, run.stall, run.duration);
        let (held, covered) = (held.min(latency), left.max(run.duration));
        let busy = covered.min(latency);
        let gap = latency - busy;
        left = covered - busy;
        sums.stall += u64::from(run.stall);
        sums.duration += u64::from(run.duration);
        whole += latency;
        stalled += select_unpredictable(state == State::Waiting, 0, held);
        all_held += held + if gap_waits { gap } else { 0 };
        idle += if gap_waits { 0 } else { gap };
    }
    *ahead = left;
    let [latency, stalled, waiting, idle] =
        [whole, stalled, all_held - stalled, idle].map(u64::from);
    Cycles { latency, stalled, waiting, idle, ..sums }
}

pub(super) fn add_each<const N: usize>(sums: &mut [u64; N], parts: [u64; N]) {
    sums.iter_mut().zip(parts).for_each(|(sum, part)| *sum += part);
}

/// Keeps one visit for each function of a wave, in order of function, however often it is called.
fn add_visit(visits: &mut Vec<Visit>, first: usize, visit: Visit) {
    match visits[first..].binary_search_by_key(&visit.function, |earlier| earlier.function) {
        Ok(index) => {
            visits[first + index].records += visit.records;
            visits[first + index].ambiguous += visit.ambiguous;
            visits[first + index].cycles += visit.cycles;
        }
        Err(index) => visits.insert(first + index, visit),
    }
}
