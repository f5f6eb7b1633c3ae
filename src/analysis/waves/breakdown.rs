//! Where the cycles went: one parallel pass over all records, by wave, shader and category.

use std::collections::BTreeMap;
use std::hint::select_unpredictable;
use std::ops::AddAssign;

use rayon::prelude::*;

use rgp_decoder::code::{FunctionId, Line, Listing, Program};
use rgp_decoder::isa::Class;
use rgp_decoder::trace::{Confidence, Execution, Trace, Wave};

use super::shader_key::ShaderKey;
use super::states::{self, State};
use crate::analysis::code::category::Category;
use crate::analysis::code::per_line::{Cursor, PerLine};
use crate::analysis::frame::passes::Pass;

/// The most waves in one task. Each task has its own sums, which are then merged.
const WAVES_PER_TASK: usize = 2048;
/// At least this many, so that a few long waves keep all threads busy.
const TASKS: usize = 64;

/// Latency by `Category as usize`.
type Categories = [u64; Category::ALL.len()];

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

/// From 0 to 1, or `None` of nothing.
pub fn share(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// Counts some resolved records of a wave by `Confidence as usize`. `ambiguous` of them are among
/// its [`Wave::ambiguous_records`].
pub fn add_by_confidence(counts: &mut [u64; 3], wave: &Wave, resolved: u32, ambiguous: u32) {
    counts[wave.confidence as usize] += u64::from(resolved - ambiguous);
    counts[Confidence::Ambiguous as usize] += u64::from(ambiguous);
}

/// The figures of a shader, of a function or of the whole capture.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// All its traced waves, in order of number.
    pub waves: Vec<u32>,
    /// How many of them enter statistics.
    pub waves_counted: u64,
    /// The records of all its waves that have a line, by `Confidence as usize`.
    pub by_confidence: [u64; 3],
    pub unresolved: u64,
    /// Of the waves that enter statistics.
    pub cycles: Cycles,
}

impl Totals {
    pub fn resolved(&self) -> u64 {
        self.by_confidence.iter().sum()
    }

    pub fn records(&self) -> u64 {
        self.resolved() + self.unresolved
    }

    /// `None` unless a wave enters statistics.
    pub fn known_cycles(&self) -> Option<Cycles> {
        (self.waves_counted > 0).then_some(self.cycles)
    }

    fn merge(&mut self, later: &Self) {
        self.waves.extend(&later.waves);
        self.waves_counted += later.waves_counted;
        add_each(&mut self.by_confidence, later.by_confidence);
        self.unresolved += later.unresolved;
        self.cycles += later.cycles;
    }

    fn add(
        &mut self,
        number: u32,
        wave: &Wave,
        [resolved, ambiguous, unresolved]: [u32; 3],
        cycles: Cycles,
    ) {
        let counted = wave.verdict.enters_statistics();
        if self.waves.last() != Some(&number) {
            self.waves.push(number);
            self.waves_counted += u64::from(counted);
        }
        add_by_confidence(&mut self.by_confidence, wave, resolved, ambiguous);
        self.unresolved += u64::from(unresolved);
        if counted {
            self.cycles += cycles;
        }
    }
}

#[derive(Debug, Default)]
pub struct Breakdown {
    pub total: Totals,
    /// With the functions that a shader's waves called.
    pub shaders: BTreeMap<ShaderKey, Totals>,
    /// The functions that waves ran outside their own shader, each with its own lines only.
    pub called: BTreeMap<FunctionId, Totals>,
    /// Latency by `Category as usize`, of the waves that enter statistics.
    pub categories: Categories,
    /// By wave number, whatever the verdict. Those outside the pass are zero.
    pub waves: Vec<Cycles>,
    /// Latencies by shader and event, whatever the verdict and in no order. Those of one pair add up.
    pub by_event: Vec<((ShaderKey, u32), u64)>,
    /// Waves by `Verdict as usize`.
    pub verdicts: [u64; 5],
    /// Waves by `DecidedBy as usize`.
    pub deciders: [u64; 5],
    pub repaired_waves: usize,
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

/// A stretch of one wave in a function other than its shader.
struct Visit {
    wave: u32,
    function: FunctionId,
    records: u32,
    /// Those of them that a repair left ambiguous.
    ambiguous: u32,
    cycles: Cycles,
}

#[derive(Default)]
struct Task {
    shaders: foldhash::HashMap<ShaderKey, Totals>,
    by_event: foldhash::HashMap<(ShaderKey, u32), u64>,
    verdicts: [u64; 5],
    deciders: [u64; 5],
    repaired_waves: usize,
    categories: Categories,
    visits: Vec<Visit>,
    /// Those of the current wave. An unknown one is 0.
    latencies: Vec<u32>,
}

impl Breakdown {
    /// Of the waves of a pass, or of all.
    pub fn new(program: &Program, trace: &Trace, pass: Option<&Pass>) -> Self {
        let is_wanted =
            |number: usize| pass.is_none_or(|pass| pass.holds(trace.waves[number].event));
        let facts = PerLine::new(program, Fact::of);
        // Here all threads touch its pages first, which a `vec!` would leave to one.
        let mut waves: Vec<_> =
            rayon::iter::repeat_n(Cycles::default(), trace.waves.len()).collect();
        let per_task = waves.len().div_ceil(TASKS).clamp(1, WAVES_PER_TASK);
        let run = |(index, waves): (usize, &mut [Cycles])| {
            let (mut task, mut facts) = (Task::default(), facts.cursor());
            for (number, cycles) in (index * per_task..).zip(waves).filter(|it| is_wanted(it.0)) {
                *cycles = task.add_records(trace, number as u32, &mut facts);
                task.add_wave(number as u32, &trace.waves[number], *cycles);
            }
            Task { latencies: Vec::new(), ..task }
        };
        let tasks: Vec<Task> =
            waves.par_chunks_mut(per_task).enumerate().with_max_len(1).map(run).collect();

        let mut all = Self { waves, ..Self::default() };
        for task in tasks {
            add_each(&mut all.categories, task.categories);
            for (key, part) in task.shaders {
                all.shaders.entry(key).or_default().merge(&part);
            }
            all.by_event.extend(task.by_event);
            add_each(&mut all.verdicts, task.verdicts);
            add_each(&mut all.deciders, task.deciders);
            all.repaired_waves += task.repaired_waves;
            for Visit { wave, function, records, ambiguous, cycles } in task.visits {
                let totals = all.called.entry(function).or_default();
                totals.add(wave, &trace.waves[wave as usize], [records, ambiguous, 0], cycles);
            }
        }
        all.shaders.values().for_each(|shader| all.total.merge(shader));
        all.total.waves =
            (0..trace.waves.len() as u32).filter(|&it| is_wanted(it as usize)).collect();
        all
    }
}

impl Task {
    fn add_wave(&mut self, number: u32, wave: &Wave, cycles: Cycles) {
        let key = ShaderKey::of(wave);
        self.shaders.entry(key).or_default().add(
            number,
            wave,
            [wave.resolved, wave.ambiguous_records().len() as u32, wave.unresolved],
            cycles,
        );
        if let Some(event) = wave.event {
            *self.by_event.entry((key, event)).or_default() += cycles.latency;
        }
        self.verdicts[wave.verdict as usize] += 1;
        self.repaired_waves += usize::from(!wave.repairs.is_empty());
        if let Some(decider) = wave.decided_by {
            self.deciders[decider as usize] += 1;
        }
    }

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
            add_each(&mut self.categories, categories);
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

fn add_each<const N: usize>(sums: &mut [u64; N], parts: [u64; N]) {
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

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;

    fn breakdown(scenario: Scenario) -> Breakdown {
        let decoded = scenario.decode();
        Breakdown::new(&decoded.program, &decoded.trace, None)
    }

    #[test]
    fn each_cycle_is_in_one_state_and_one_category() {
        let all = breakdown(
            Scenario::new("gfx1100")
                .shader("a", HwStage::Cs, "v_nop; v_nop; s_waitcnt vmcnt(0); s_endpgm")
                .script("dispatch a; start cs; +5 valu; +11 ready; +6 valu; +101 imm; +2 end"),
        );
        let [executing, stalled, waiting, idle] = all.total.cycles.states();
        assert_eq!([executing, stalled, waiting, idle], [4, 7, 100, 9]);
        assert_eq!(all.categories[Category::Wait as usize], 101);
        assert_eq!(all.categories.iter().sum::<u64>(), all.total.cycles.latency);
    }

    #[test]
    fn a_function_has_its_own_lines_and_its_caller_has_all() {
        let all = breakdown(
            Scenario::new("gfx1100")
                .shader("a", HwStage::Cs, "s_swappc_b64; s_swappc_b64; s_endpgm")
                .function("f", "v_nop; s_setpc_b64")
                .script(
                    "dispatch a; run cs jump=f +10 valu +7 jump=a+4 +3 jump=f +10 valu +7 jump=a+8",
                ),
        );
        let function = all.called.values().next().unwrap();
        assert_eq!(
            (function.records(), &function.waves[..], function.waves_counted),
            (4, &[0][..], 1)
        );
        assert!((17..all.total.cycles.latency - 20).contains(&function.cycles.latency));
        assert_eq!(all.shaders.values().next(), Some(&all.total));
    }

    #[test]
    fn a_wave_with_no_end_is_counted_but_costs_nothing() {
        let all = breakdown(
            Scenario::new("gfx1100")
                .shader("a", HwStage::Cs, "v_nop; v_nop; s_endpgm")
                .script("dispatch a; start cs; valu; +50 valu"),
        );
        assert_eq!((all.total.records(), all.total.known_cycles()), (2, None));
        assert_eq!(all.categories, [0; Category::ALL.len()]);
    }
}
