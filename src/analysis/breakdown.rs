//! Where the cycles went: one parallel pass over all records, by wave, shader and category.

use std::collections::BTreeMap;
use std::ops::AddAssign;

use rayon::prelude::*;

use rgp_decoder::code::{FunctionId, Listing, Program};
use rgp_decoder::isa::Class;
use rgp_decoder::trace::{Record, Trace, Wave};

use super::category::Category;
use super::per_line::{Cursor, PerLine};
use super::shaders::ShaderKey;
use super::states::{self, State};

/// Waves in one task. Each task has its own sums, which are then merged.
const WAVES_PER_TASK: usize = 128;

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

    fn add(&mut self, number: u32, wave: &Wave, [resolved, unresolved]: [u32; 2], cycles: Cycles) {
        let counted = wave.verdict.enters_statistics();
        if self.waves.last() != Some(&number) {
            self.waves.push(number);
            self.waves_counted += u64::from(counted);
        }
        self.by_confidence[wave.confidence as usize] += u64::from(resolved);
        self.unresolved += u64::from(unresolved);
        if counted {
            self.cycles += cycles;
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Breakdown {
    pub total: Totals,
    /// With the functions that a shader's waves called.
    pub shaders: BTreeMap<ShaderKey, Totals>,
    /// The functions that waves ran outside their own shader, each with its own lines only.
    pub called: BTreeMap<FunctionId, Totals>,
    /// Latency by `Category as usize`, of the waves that enter statistics.
    pub categories: [u64; Category::ALL.len()],
    /// By wave number, whatever the verdict.
    pub waves: Vec<Cycles>,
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
    cycles: Cycles,
}

#[derive(Default)]
struct Task {
    categories: [u64; Category::ALL.len()],
    visits: Vec<Visit>,
}

impl Breakdown {
    pub fn new(program: &Program, trace: &Trace) -> Self {
        let facts = PerLine::new(program, Fact::of);
        let mut waves = vec![Cycles::default(); trace.waves.len()];
        let tasks: Vec<Task> = (waves.par_chunks_mut(WAVES_PER_TASK).enumerate())
            .map(|(index, waves)| {
                let (mut task, mut facts) = (Task::default(), facts.cursor());
                for (number, cycles) in ((index * WAVES_PER_TASK) as u32..).zip(waves) {
                    *cycles = task.add_wave(trace, number, &mut facts);
                }
                task
            })
            .collect();

        let mut all = Self { waves, ..Self::default() };
        for ((number, wave), &cycles) in (0..).zip(&trace.waves).zip(&all.waves) {
            for totals in [&mut all.total, all.shaders.entry(ShaderKey::of(wave)).or_default()] {
                totals.add(number, wave, [wave.resolved, wave.unresolved], cycles);
            }
        }
        for task in tasks {
            all.categories.iter_mut().zip(task.categories).for_each(|(sum, part)| *sum += part);
            for Visit { wave, function, records, cycles } in task.visits {
                let totals = all.called.entry(function).or_default();
                totals.add(wave, &trace.waves[wave as usize], [records, 0], cycles);
            }
        }
        all
    }
}

impl Task {
    fn add_wave(&mut self, trace: &Trace, number: u32, facts: &mut Cursor<Fact>) -> Cycles {
        let wave = &trace.waves[number as usize];
        let gaps_wait = states::tokens_open_waits(trace);
        let mut ignored = [0; Category::ALL.len()];
        let categories =
            if wave.verdict.enters_statistics() { &mut self.categories } else { &mut ignored };
        let first_visit = self.visits.len();
        let (mut whole, mut run, mut run_start) = (Cycles::default(), Cycles::default(), 0);
        let mut end_run = |function: Option<FunctionId>, records: usize, cycles: Cycles| {
            whole += cycles;
            if let Some(function) = function.filter(|&id| Some(id) != wave.shader && records > 0) {
                let visit = Visit { wave: number, function, records: records as u32, cycles };
                add_visit(&mut self.visits, first_visit, visit);
            }
        };
        let (records, mut reach) = (trace.records(wave), 0);
        for (index, record) in records.iter().enumerate() {
            let fact = match facts.here(record.line) {
                Some(fact) => *fact,
                None => {
                    end_run(facts.function(), index - run_start, std::mem::take(&mut run));
                    run_start = index;
                    let unplaced =
                        Fact { category: Category::of(None, record.token), is_wait: false };
                    facts.get(record.line).copied().unwrap_or(unplaced)
                }
            };
            let cycles = split(&record, &mut reach, gaps_wait && fact.is_wait);
            categories[fact.category as usize] += cycles.latency;
            run += cycles;
        }
        end_run(facts.function(), records.len() - run_start, run);
        whole
    }
}

/// Keeps one visit for each function of a wave, in order of function, however often it is called.
fn add_visit(visits: &mut Vec<Visit>, first: usize, visit: Visit) {
    match visits[first..].binary_search_by_key(&visit.function, |earlier| earlier.function) {
        Ok(index) => {
            visits[first + index].records += visit.records;
            visits[first + index].cycles += visit.cycles;
        }
        Err(index) => visits.insert(first + index, visit),
    }
}

#[inline]
fn split(record: &Record, reach: &mut u64, opens_wait: bool) -> Cycles {
    let (stall, duration) = (u64::from(record.stall), u64::from(record.duration));
    let Some(latency) = record.latency.map(u64::from) else {
        return Cycles { stall, duration, ..Cycles::default() };
    };
    let [(state, held), _, (_, gap)] = states::split(record, reach, opens_wait);
    let (held, gap) = (u64::from(held), u64::from(gap));
    let (stalled, waiting) = if state == State::Waiting { (0, held) } else { (held, 0) };
    let (idle, waiting) = if opens_wait { (0, waiting + gap) } else { (gap, waiting) };
    Cycles { stall, duration, latency, stalled, waiting, idle }
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;

    fn breakdown(scenario: Scenario) -> Breakdown {
        let decoded = scenario.decode();
        Breakdown::new(&decoded.program, &decoded.trace)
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
