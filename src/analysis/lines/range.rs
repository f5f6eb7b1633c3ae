//! Figures for passes through ranges of lines: blocks, loops, or what the user selects.
//!
//! A pass starts when a wave enters the range or branches back to its first line. Calls out of the
//! range do not end a pass, and their time is not part of it.

use std::ops::Range;

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::trace::{Trace, Wave};
use smallvec::SmallVec;

use super::meter::{Meter, Reading};
use super::metric::{Measured, Metric, Values};
use crate::analysis::waves::sample::Sample;

/// A pass that has not ended yet.
#[derive(Clone, Copy)]
struct Pass {
    sums: Values,
    /// Which of the wave's records in the function was its last.
    last_step: usize,
}

/// One result for each of `ranges`, which are indices in the function's listing and may overlap.
/// Its `hits` are passes.
pub fn passes(
    program: &Program,
    trace: &Trace,
    waves: &[u32],
    function: FunctionId,
    ranges: &[Range<usize>],
    metrics: &[Metric],
) -> Vec<Measured> {
    let (listing, first_line) = (program.listing(function), program.line(function, 0));
    let mut ranges_at = vec![SmallVec::<[usize; 2]>::new(); listing.len()];
    for (number, range) in ranges.iter().enumerate() {
        ranges_at.iter_mut().take(range.end).skip(range.start).for_each(|at| at.push(number));
    }
    let sample = Sample::new(trace, waves);
    let meter = Meter::new(program, trace, &sample, metrics);

    let gather = |waves: &[&Wave]| {
        let mut measured = vec![Measured::default(); ranges.len()];
        let mut open = vec![None::<Pass>; ranges.len()];
        let (mut reading, mut entered) = (Reading::default(), Vec::new());
        for wave in waves {
            meter.read(wave, &mut reading);
            let indices = reading.records.iter().map(|record| record.line.raw());
            let indices = indices.map(|line| line.wrapping_sub(first_line.raw()) as usize);
            let mut previous = None;
            let inside = indices.enumerate().filter(|&(_, index)| index < listing.len());
            for (step, (record, index)) in inside.enumerate() {
                // Going back without a branch means that the function was called again.
                let back = previous.replace((record, index)).filter(|&(_, from)| index <= from);
                let restarts = |range: &Range<usize>| {
                    back.is_some_and(|(last_record, from)| match listing.branch_target(from) {
                        Some(target) => target <= range.start,
                        None => last_record + 1 != record,
                    })
                };
                let values = meter.values(&reading, record);
                for &number in &ranges_at[index] {
                    match &mut open[number] {
                        Some(pass) if pass.last_step + 1 == step && !restarts(&ranges[number]) => {
                            *pass = Pass { sums: add(pass.sums, values), last_step: step };
                        }
                        pass => match pass.replace(Pass { sums: values, last_step: step }) {
                            Some(ended) => measured[number].add(ended.sums),
                            None => entered.push(number),
                        },
                    }
                }
            }
            for number in entered.drain(..) {
                open[number].take().into_iter().for_each(|pass| measured[number].add(pass.sums));
            }
        }
        measured
    };
    let mut measured = sample.fold(gather, |all, more| {
        all.iter_mut().zip(more).for_each(|(measured, more)| measured.merge(&more));
    });
    measured.resize_with(ranges.len(), Measured::default);
    measured.iter_mut().for_each(|it| it.finish(sample.waves.len() as u32));
    measured
}

#[inline]
fn add(sums: Values, values: Values) -> Values {
    std::array::from_fn(|metric| Some(sums[metric]?.saturating_add(values[metric]?)))
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::Scenario;

    use super::*;
    use crate::analysis::fixture::Run;

    /// For each range, its passes and their least, median and greatest latency.
    fn spread(run: &Run, function: FunctionId, ranges: &[Range<usize>]) -> Vec<[u64; 4]> {
        let describe = |measured: Measured| {
            let quantile = |percent| {
                measured.distribution(Metric::Latency).quantile(percent).map_or(0, u64::from)
            };
            [measured.hits, quantile(0), quantile(50), quantile(100)]
        };
        passes(&run.program, &run.trace, &run.waves, function, ranges, &[])
            .into_iter()
            .map(describe)
            .collect()
    }

    #[test]
    fn quantiles_are_of_passes_and_not_sums_of_the_lines_own() {
        let script = "run ps valu +1 valu +50 salu; run ps valu +50 valu +1 salu; run ps valu +2 valu +2 salu";
        let run = Run::new("gfx1100", "v_nop; v_nop; s_mov_b32", script);
        let expected = [[3, 1, 2, 50], [3, 1, 2, 50], [3, 4, 51, 51], [0; 4]];
        assert_eq!(spread(&run, run.shader, &[0..1, 1..2, 0..2, 9..9]), expected);
    }

    #[test]
    fn a_loop_is_passed_once_an_iteration_and_a_range_around_it_once() {
        let source = "s_mov_b32; top: s_delay_alu; v_nop; s_cbranch_scc1 top; s_mov_b32";
        let run = Run::new(
            "gfx1100",
            source,
            "run ps salu valu +2 taken valu +4 taken valu +6 not-taken salu",
        );
        assert_eq!(
            spread(&run, run.shader, &[1..4, 0..4, 2..4]),
            [[3, 3, 5, 7], [1, 16, 16, 16], [3, 3, 5, 7]]
        );
    }

    #[test]
    fn a_call_is_no_part_of_a_pass_and_each_call_is_a_pass_of_the_callee() {
        let script = "dispatch a; run cs jump=f +10 valu +100 jump=a+4 +10 jump=f +10 valu +200 jump=a+8 +10 salu";
        let scenario = Scenario::new("gfx1100")
            .shader("a", HwStage::Cs, "s_swappc_b64; s_swappc_b64; s_mov_b32; s_endpgm")
            .function("f", "v_nop; s_setpc_b64")
            .script(script);
        let run = Run::of(&scenario);
        let callee = run.program.iter().find(|(_, function)| !function.is_shader()).unwrap().0;
        assert_eq!(spread(&run, run.shader, &[0..2, 0..1]), [[1, 20, 20, 20], [1, 10, 10, 10]]);
        assert_eq!(spread(&run, callee, &[0..2, 0..1]), [[2, 110, 110, 210], [2, 100, 100, 200]]);
    }
}
