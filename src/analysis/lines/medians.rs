//! What the median wave spends on each line, for one wave to be compared with.

use rgp_decoder::code::{Line, Program};
use rgp_decoder::trace::{Trace, Wave};

use super::distribution::Distribution;
use super::meter::{Meter, Reading};
use super::metric::Metric;
use crate::analysis::code::line_map::LineMap;
use crate::analysis::waves::sample::Sample;

/// For each line, the median of the waves' totals there. A wave that did not reach it counts as 0.
/// Totals, and not single hits, so that a wave that went round a loop more often shows too.
pub struct Medians {
    pub metric: Metric,
    /// The waves that were counted.
    pub waves: u32,
    lines: LineMap<u32>,
}

impl Medians {
    pub fn new(program: &Program, trace: &Trace, waves: &[u32], metric: Metric) -> Self {
        let metric = metric.per_record();
        let sample = Sample::new(trace, waves);
        let meter = Meter::new(program, trace, &sample, &[metric]);
        let gather = |waves: &[&Wave]| {
            let (mut totals, mut reading) =
                (LineMap::<Distribution>::default(), Reading::default());
            let mut values = Vec::new();
            for wave in waves {
                meter.read(wave, &mut reading);
                let value = |index| meter.values(&reading, index)[metric as usize].unwrap_or(0);
                values.extend(
                    reading.records.iter().enumerate().map(|(at, it)| (it.line, value(at))),
                );
                values.sort_unstable_by_key(|&(line, _)| line);
                for hits in values.chunk_by(|a, b| a.0 == b.0) {
                    if let Some(line) = totals.entry(program, hits[0].0) {
                        line.add(hits.iter().fold(0, |sum, hit| hit.1.saturating_add(sum)));
                    }
                }
                values.clear();
            }
            totals
        };
        let waves = sample.waves.len() as u32;
        let totals = sample.fold(gather, |all, more| all.merge(more, |own, more| own.merge(&more)));
        let lines = totals.map(|mut line| {
            line.pad_to(waves);
            line.finish();
            line.quantile(50).unwrap_or(0)
        });
        Self { metric, waves, lines }
    }

    pub fn line(&self, line: Line) -> u32 {
        self.lines.get(line).copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::analysis::fixture::Run;

    #[test]
    fn the_median_is_of_each_waves_total_and_counts_the_waves_that_skipped_the_line() {
        let source = "top: v_nop; s_cbranch_scc1 top; s_cbranch_scc0 done; v_nop; done: s_mov_b32";
        let script = "run ps valu +10 not-taken taken salu
            run ps valu +10 taken valu +10 not-taken taken salu
            run ps valu +90 not-taken not-taken valu +50 salu";
        let run = Run::new("gfx1100", source, script);
        let medians = Medians::new(&run.program, &run.trace, &run.waves, Metric::Frame);
        assert_eq!([0, 3].map(|index| medians.line(run.line(index))), [20, 0]);
    }
}
