//! Where the cycles of a frame or a pass went, by shader and category.

use std::collections::BTreeMap;

use rgp_decoder::code::FunctionId;
use rgp_decoder::trace::{Trace, Wave};

use super::counts::RecordCounts;
use super::shader_key::ShaderKey;
use super::sums::{Categories, Cycles, Sums, Visit, add_each};
use crate::analysis::frame::passes::Scope;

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
    /// Of all its waves.
    pub records: RecordCounts,
    /// Of the waves that enter statistics.
    pub cycles: Cycles,
}

impl Totals {
    /// `None` unless a wave enters statistics.
    pub fn known_cycles(&self) -> Option<Cycles> {
        (self.waves_counted > 0).then_some(self.cycles)
    }

    fn add(&mut self, number: u32, wave: &Wave, records: RecordCounts, cycles: Cycles) {
        let counted = wave.verdict.enters_statistics();
        if self.waves.last() != Some(&number) {
            self.waves.push(number);
            self.waves_counted += u64::from(counted);
        }
        self.records += records;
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
    /// Latencies by shader and event, whatever the verdict.
    pub by_event: foldhash::HashMap<(ShaderKey, u32), u64>,
}

impl Breakdown {
    pub fn new(trace: &Trace, sums: &Sums, scope: Scope) -> Self {
        let mut all = Self::default();
        let waves = (0..).zip(&trace.waves).filter(|(_, wave)| scope.holds(wave.event));
        for (number, wave) in waves {
            let (key, cycles) = (ShaderKey::of(wave), sums.waves[number as usize]);
            let records = RecordCounts::of(wave);
            all.total.add(number, wave, records, cycles);
            all.shaders.entry(key).or_default().add(number, wave, records, cycles);
            if let Some(event) = wave.event {
                *all.by_event.entry((key, event)).or_default() += cycles.latency;
            }
        }
        for &Visit { wave: number, function, records, ambiguous, cycles } in &sums.visits {
            let wave = &trace.waves[number as usize];
            if scope.holds(wave.event) {
                let totals = all.called.entry(function).or_default();
                totals.add(
                    number,
                    wave,
                    RecordCounts::resolved_in(wave, records, ambiguous),
                    cycles,
                );
            }
        }
        for &(_, categories) in sums.categories.iter().filter(|it| scope.holds(it.0)) {
            add_each(&mut all.categories, categories);
        }
        all
    }
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;
    use crate::analysis::code::category::Category;

    fn breakdown(scenario: Scenario) -> Breakdown {
        let decoded = scenario.decode();
        let sums = Sums::new(&decoded.program, &decoded.trace);
        Breakdown::new(&decoded.trace, &sums, Scope::All)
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
            (function.records.all(), &function.waves[..], function.waves_counted),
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
        assert_eq!((all.total.records.all(), all.total.known_cycles()), (2, None));
        assert_eq!(all.categories, [0; Category::ALL.len()]);
    }
}
