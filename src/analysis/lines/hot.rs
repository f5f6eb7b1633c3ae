//! Instructions ranked over the whole frame.

use std::collections::HashMap;

use rayon::prelude::*;
use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::trace::{Trace, Wave};
use rgp_decoder::{ApiStage, HwStage, WaveSize};

use super::{Figures, LineFigures, Measured, Metric};
use crate::analysis::code::per_line::PerLine;
use crate::analysis::waves::sample::Sample;

/// One instruction, pooled over draws and over the copies of its function.
#[derive(Clone, Debug)]
pub struct HotLine {
    /// In the copy where the metric's total is highest.
    pub line: Line,
    pub function: FunctionId,
    /// In that function's listing.
    pub index: usize,
    /// The copies in which it ran.
    pub copies: u32,
    /// Has latency, stall and the metric. Its waves are those that ran any copy of the function.
    pub measured: Measured,
    /// Hits by waves that fit other code just as well.
    pub ambiguous: u64,
    /// Its part of the metric's total over the given waves, from 0 to 1.
    pub share: f64,
    /// Its part of their summed latency.
    pub cost: f64,
}

/// What the copies of a function have in common.
type Code = (u64, WaveSize, Option<HwStage>);

fn code(program: &Program, function: FunctionId) -> Code {
    let function = program.function(function);
    (function.code_hash, function.wave_size, function.hw_stage)
}

/// Those of `waves` that enter statistics: all, or those whose shader holds an API stage.
pub fn waves_in(
    (program, trace): (&Program, &Trace),
    waves: &[u32],
    stage: Option<ApiStage>,
) -> Vec<u32> {
    let holds = |wave: &Wave, stage| {
        wave.shader.is_some_and(|shader| program.function(shader).api_stages.contains(&stage))
    };
    let is_wanted = |wave: &Wave| {
        wave.verdict.enters_statistics() && stage.is_none_or(|stage| holds(wave, stage))
    };
    waves.iter().copied().filter(|&wave| is_wanted(&trace.waves[wave as usize])).collect()
}

/// The lines whose total of `metric` is above zero, hottest first. `figures` are those of `waves`.
pub fn rank(
    (program, trace): (&Program, &Trace),
    waves: &[u32],
    figures: &Figures,
    metric: Metric,
) -> Vec<HotLine> {
    let waves = waves_by_code(program, trace, waves);
    let mut pools = HashMap::<(Code, usize), Vec<(FunctionId, &LineFigures)>>::new();
    for (function, index, line) in figures.iter() {
        pools.entry((code(program, function), index)).or_default().push((function, line));
    }
    let hotter = |a: &Measured, b: &Measured| b.total(metric).total_cmp(&a.total(metric));
    let pool = |((code, index), copies): ((Code, usize), Vec<(FunctionId, &LineFigures)>)| {
        let parts: Vec<_> = copies.iter().map(|(_, line)| &line.measured).collect();
        let measured = Measured::pool(&parts, waves[&code]);
        let &(function, _) = copies.iter().min_by(|a, b| hotter(&a.1.measured, &b.1.measured))?;
        Some(HotLine {
            line: program.line(function, index),
            function,
            index,
            copies: copies.len() as u32,
            ambiguous: copies.iter().map(|(_, line)| line.ambiguous).sum(),
            share: figures.share(&measured, metric).filter(|&share| share > 0.0)?,
            cost: figures.share(&measured, Metric::Latency)?,
            measured,
        })
    };
    let mut lines: Vec<_> = pools.into_par_iter().filter_map(pool).collect();
    lines.sort_unstable_by(|a, b| hotter(&a.measured, &b.measured).then(a.line.cmp(&b.line)));
    lines
}

fn waves_by_code(program: &Program, trace: &Trace, waves: &[u32]) -> HashMap<Code, u32> {
    let lines = PerLine::new(program, |_, _| ());
    let gather = |waves: &[&Wave]| {
        // With each count goes the last wave that was counted.
        let mut counts = HashMap::<Code, (u32, Option<usize>)>::new();
        for (number, wave) in waves.iter().enumerate() {
            let mut cursor = lines.cursor();
            for &line in trace.records(wave).lines() {
                if cursor.here(line).is_none()
                    && let Some(function) = cursor.get(line).and(cursor.function())
                {
                    let (count, last) = counts.entry(code(program, function)).or_default();
                    *count += u32::from(last.replace(number) != Some(number));
                }
            }
        }
        counts.into_iter().map(|(code, (count, _))| (code, count)).collect::<HashMap<_, _>>()
    };
    Sample::new(trace, waves).fold(gather, |all, more| {
        more.into_iter().for_each(|(code, count)| *all.entry(code).or_default() += count);
    })
}

#[cfg(test)]
mod tests {
    use rgp_decoder::testing::Scenario;

    use super::*;
    use crate::analysis::fixture::Run;
    use crate::analysis::lines::Statistic;

    #[test]
    fn copies_of_one_code_are_pooled_and_stages_are_ranked_apart() {
        let scenario = Scenario::new("gfx1100")
            .shader("a", HwStage::Ps, "v_nop; s_mov_b32; s_endpgm")
            .shader("copy", HwStage::Ps, "v_nop; s_mov_b32; s_endpgm")
            .shader("c", HwStage::Cs, "s_mov_b32; v_nop; s_endpgm")
            .script(
                "draw ps=a; run ps valu +10 salu; run ps valu +20 salu; drain
                draw ps=copy; run ps valu +60 salu; drain
                dispatch c; run cs salu +70 valu",
            );
        let run = Run::of(&scenario);
        let (program, trace) = (&*run.program, &*run.trace);
        let ranked = |stage| {
            let waves = waves_in((program, trace), &run.waves, stage);
            rank(
                (program, trace),
                &waves,
                &Figures::new(program, trace, &waves, &[]),
                Metric::Latency,
            )
        };
        let [hottest, second, ..] = &ranked(None)[..] else { panic!() };
        let address = |line: &HotLine| program.listing(line.function).address(line.index).get();
        assert_eq!(
            [hottest, second].map(address),
            ["copy", "c"].map(|name| scenario.address(name))
        );
        assert_eq!((hottest.copies, hottest.measured.hits, hottest.measured.waves), (2, 3, 3));
        assert_eq!(hottest.measured.value(Metric::Latency, Statistic::Median), Some(20.0));
        assert_eq!(hottest.share, 90.0 / 176.0);

        assert_eq!(ranked(Some(ApiStage::Cs))[0].share, 70.0 / 74.0);
        assert!(ranked(Some(ApiStage::Vs)).is_empty());
    }
}
