//! Figures for passes through ranges of lines: blocks, loops, or what the user selects.
//!
//! A pass starts when a wave enters the range or branches back to its first line. Calls out of the
//! range do not end a pass, and their time is not part of it.

use std::ops::Range;

use rgp_decoder::code::{FunctionId, Program};
use rgp_decoder::trace::{Trace, Wave};

use super::lines::{Measured, Meter, Metric, Reading, Tallies, Values};
use super::sample::Sample;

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
    let mut ranges_at = vec![Vec::new(); listing.len()];
    for (number, range) in ranges.iter().enumerate() {
        ranges_at.iter_mut().take(range.end).skip(range.start).for_each(|at| at.push(number));
    }
    let sample = Sample::new(trace, waves);
    let meter = Meter::new(program, trace, &sample, metrics);

    let gather = |waves: &[&Wave]| {
        let mut tallies = vec![Tallies::default(); ranges.len()];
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
                            Some(ended) => tallies[number].add(ended.sums),
                            None => entered.push(number),
                        },
                    }
                }
            }
            for number in entered.drain(..) {
                open[number].take().into_iter().for_each(|pass| tallies[number].add(pass.sums));
            }
        }
        tallies
    };
    let mut tallies = sample.fold(gather, |all, more| {
        all.iter_mut().zip(more).for_each(|(tallies, more)| tallies.merge(more));
    });
    tallies.resize_with(ranges.len(), Tallies::default);
    tallies.into_iter().map(|tallies| tallies.finish(sample.waves.len() as u32)).collect()
}

#[inline]
fn add(sums: Values, values: Values) -> Values {
    std::array::from_fn(|metric| Some(sums[metric]?.saturating_add(values[metric]?)))
}
