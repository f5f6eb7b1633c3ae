//! Instructions ranked over the whole frame.
//!
//! A game's frame has millions of lines, and their [`Figures`] would take gigabytes. So a few
//! shaders at a time are measured, and of each line only a [`HotLine`] is kept.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;

use rayon::prelude::*;
use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::trace::{Trace, Wave};
use rgp_decoder::{ApiStage, HwStage, WaveSize};

use super::{Figures, LineFigures, Measured, Metric, Statistic};
use crate::analysis::code::per_line::PerLine;
use crate::analysis::waves::breakdown::Breakdown;
use crate::analysis::waves::sample::Sample;

/// Shaders are measured together until they have this much code, so that the figures fit the cache.
const BATCH_BYTES: u32 = 1 << 15;

/// One instruction, pooled over draws and over the copies of its function.
#[derive(Clone, Copy, Debug)]
pub struct HotLine {
    /// From 1.
    pub rank: u32,
    /// What it is ranked by.
    pub metric: Metric,
    /// In the copy where the metric's total is highest.
    pub line: Line,
    pub function: FunctionId,
    /// In that function's listing.
    index: u32,
    /// The copies in which it ran.
    pub copies: u32,
    /// Those that ran any copy of the function.
    pub waves: u32,
    pub hits: u64,
    /// Hits by waves that fit other code just as well.
    pub ambiguous: u64,
    pub latency: Total,
    pub stall: Total,
    pub frame: Total,
    /// The values of the metric, or for frame time those of latency.
    count: u64,
    total: u64,
    quantiles: [u32; Statistic::PERCENTILES.len()],
    /// Its part of the metric's total over the given waves, from 0 to 1.
    pub share: f64,
    /// Its part of their summed latency.
    pub cost: f64,
    /// The metric's total on this line and all hotter ones.
    pub cumulative: f64,
}

/// An `Option<f64>` in half the room, since ranking moves millions of them about.
#[derive(Clone, Copy, Debug)]
pub struct Total(f64);

impl Total {
    fn new(cycles: Option<f64>) -> Self {
        Self(cycles.unwrap_or(f64::NAN))
    }

    /// `None` if it is unknown or was not asked for.
    pub fn get(self) -> Option<f64> {
        Some(self.0).filter(|cycles| !cycles.is_nan())
    }
}

impl HotLine {
    pub fn index(&self) -> usize {
        self.index as usize
    }

    /// As [`Measured::value`], for the metric that it is ranked by.
    pub fn value(&self, statistic: Statistic) -> Option<f64> {
        match self.metric {
            Metric::Frame => statistic.of(self.frame.get()?, self.hits, self.waves, |_| None),
            _ => self.record_value(statistic),
        }
    }

    /// The same for [`Metric::per_record`].
    pub fn record_value(&self, statistic: Statistic) -> Option<f64> {
        statistic.of(self.total as f64, self.count, self.waves, |percent| {
            Some(self.quantiles[Statistic::PERCENTILES.iter().position(|&it| it == percent)?])
        })
    }

    /// The metric's total, which is known and above zero for a line that is ranked.
    fn heat(&self) -> f64 {
        if self.metric == Metric::Frame { self.frame.0 } else { self.total as f64 }
    }

    /// The hottest is the least. Floats that are not negative order as their bits do.
    fn order(&self) -> (Reverse<u64>, Line) {
        (Reverse(self.heat().to_bits()), self.line)
    }
}

/// Which lines to rank.
#[derive(Clone, Copy)]
pub struct Wanted {
    pub metric: Metric,
    /// Only the hottest so many.
    pub limit: usize,
    /// Only those of this function and its copies.
    pub function: Option<FunctionId>,
}

impl Wanted {
    pub fn all(metric: Metric) -> Self {
        Self { metric, limit: usize::MAX, function: None }
    }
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

/// The lines of `waves` whose total of the metric is above zero, hottest first. `measure` gives the
/// figures of some of the waves, and `breakdown` must cover them all.
pub fn rank(
    (program, trace): (&Program, &Trace),
    (waves, breakdown): (&[u32], &Breakdown),
    wanted: Wanted,
    measure: impl Fn(&[u32]) -> Figures + Sync,
) -> Vec<HotLine> {
    let batches = batches(program, trace, waves, breakdown);
    // One list is filled and then sorted in place, since a second would take as long to allocate.
    let all = Mutex::new(Vec::with_capacity(expected_lines(program, trace, &batches, wanted)));
    let of_batch = |(mut waiting, mut sums): (Vec<_>, Vec<_>), waves: Vec<u32>| {
        let figures = measure(&waves);
        let mut lines = pooled(program, &figures, &waves_by_code(program, trace, &waves), wanted);
        if lines.len() > wanted.limit {
            lines.select_nth_unstable_by_key(wanted.limit, HotLine::order);
            lines.truncate(wanted.limit);
        }
        // A thread that finds the list in use goes on, and adds its lines later.
        waiting.push(lines);
        if let Ok(mut all) = all.try_lock() {
            waiting.drain(..).for_each(|lines| all.extend(lines));
        }
        sums.push(Metric::ALL.map(|metric| figures.sum(metric)));
        (waiting, sums)
    };
    let parts = batches.into_par_iter().with_max_len(8).fold(Default::default, of_batch);
    let (waiting, sums): (Vec<_>, Vec<_>) = parts.unzip();
    let sum = |metric: Metric| sums.iter().flatten().map(|sums| sums[metric as usize]).sum::<f64>();
    let [whole, latency, frame] = [wanted.metric, Metric::Latency, Metric::Frame].map(sum);

    let mut lines = all.into_inner().expect("appending cannot panic");
    lines.extend(waiting.into_iter().flatten().flatten());
    lines.par_sort_unstable_by_key(HotLine::order);
    lines.truncate(wanted.limit);
    let mut cumulative = 0.0;
    for (line, rank) in lines.iter_mut().zip(1..) {
        cumulative += line.heat();
        (line.rank, line.cumulative, line.share) = (rank, cumulative, line.heat() / whole);
        line.cost = line.latency.get().unwrap_or(0.0) / latency.max(1.0);
        // A batch with no frame time has none on any line, but here that is known to be 0.
        line.frame = Total::new(line.frame.get().or((frame > 0.0).then_some(0.0)));
    }
    lines
}

/// Enough for nearly all lines that the batches give.
fn expected_lines(program: &Program, trace: &Trace, batches: &[Vec<u32>], wanted: Wanted) -> usize {
    let of_batch = |waves: &Vec<u32>| {
        let waves = waves.iter().map(|&number| &trace.waves[number as usize]);
        let records: usize = waves.clone().map(|wave| wave.resolved as usize).sum();
        let shaders = foldhash::HashSet::from_iter(waves.filter_map(|wave| wave.shader));
        let lines: usize = shaders.into_iter().map(|shader| program.listing(shader).len()).sum();
        lines.min(records).min(wanted.limit)
    };
    batches.iter().map(of_batch).sum()
}

/// Divides the waves that count so that no two batches run the same code.
fn batches(program: &Program, trace: &Trace, waves: &[u32], all: &Breakdown) -> Vec<Vec<u32>> {
    let wave = |number: u32| &trace.waves[number as usize];
    let calls = all.called.iter().flat_map(|(&function, totals)| {
        totals.waves.iter().filter_map(|&number| wave(number).shader).chain([function])
    });
    let shared: HashSet<Code> = calls.map(|function| code(program, function)).collect();
    // Whatever calls or is called is in the first batch, with the waves of no known shader.
    let (mut batches, mut places, mut bytes) = (vec![Vec::new()], HashMap::new(), BATCH_BYTES);
    for &number in waves {
        let own = wave(number).shader.filter(|&shader| !shared.contains(&code(program, shader)));
        let place = own.map_or(0, |shader| {
            *places.entry(code(program, shader)).or_insert_with(|| {
                if bytes >= BATCH_BYTES {
                    bytes = 0;
                    batches.push(Vec::new());
                }
                bytes = bytes.saturating_add(program.function(shader).size);
                batches.len() - 1
            })
        });
        if waves.len() == 1 || wave(number).verdict.enters_statistics() {
            batches[place].push(number);
        }
    }
    batches
}

/// The wanted lines in no order, without what depends on other batches.
fn pooled(
    program: &Program,
    figures: &Figures,
    waves: &HashMap<Code, u32>,
    Wanted { metric, function: only, .. }: Wanted,
) -> Vec<HotLine> {
    let mut copies = BTreeMap::<FunctionId, Vec<_>>::new();
    let mut first_copies = HashMap::new();
    for (function, lines) in figures.by_function() {
        let own = code(program, function);
        if only.is_none_or(|only| code(program, only) == own) {
            let first = *first_copies.entry(own).or_insert(function);
            copies.entry(first).or_default().push((function, lines));
        }
    }
    let mut hot = Vec::with_capacity(copies.values().map(|copies| copies[0].1.len()).sum());
    for (first, copies) in copies {
        let waves = waves[&code(program, first)];
        for index in 0..copies[0].1.len() {
            let ran =
                copies.iter().filter_map(|(id, lines)| Some((*id, lines.get(index)?.as_deref()?)));
            let heat = |line: &LineFigures| line.measured.total(metric);
            let hottest = ran.clone().min_by(|a, b| heat(b.1).total_cmp(&heat(a.1)));
            let Some((function, own)) = hottest.filter(|(_, own)| heat(own) > 0.0) else {
                continue;
            };
            let pool = (copies.len() > 1).then(|| {
                let mut pool = Measured::default();
                ran.clone().for_each(|(_, line)| pool.merge(&line.measured));
                pool.finish(waves);
                pool
            });
            let measured = pool.as_ref().unwrap_or(&own.measured);
            let values = measured.distribution(metric.per_record());
            hot.push(HotLine {
                rank: 0,
                metric,
                line: program.line(function, index),
                function,
                index: index as u32,
                copies: ran.clone().count() as u32,
                waves,
                hits: measured.hits,
                ambiguous: ran.map(|(_, line)| line.ambiguous).sum(),
                latency: Total::new(measured.value(Metric::Latency, Statistic::Total)),
                stall: Total::new(measured.value(Metric::Stall, Statistic::Total)),
                frame: Total::new(measured.frame),
                count: values.count(),
                total: values.total(),
                quantiles: Statistic::PERCENTILES.map(|it| values.quantile(it).unwrap_or(0)),
                share: 0.0,
                cost: 0.0,
                cumulative: 0.0,
            });
        }
    }
    hot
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
    use rgp_decoder::testing::{Branching, Scenario};

    use super::*;
    use crate::analysis::fixture::Run;
    use crate::analysis::waves::sums::Sums;

    fn ranked(run: &Run, waves: &[u32], wanted: Wanted) -> Vec<HotLine> {
        let (program, trace) = (&*run.program, &*run.trace);
        let measure = |waves: &[u32]| Figures::new(program, trace, waves, &[wanted.metric]);
        let all = Breakdown::new(trace, &Sums::new(program, trace), Default::default());
        rank((program, trace), (waves, &all), wanted, measure)
    }

    #[test]
    fn batches_give_the_figures_of_all_waves_at_once_and_a_limit_gives_the_first() {
        let mut random = fastrand::Rng::with_seed(1);
        let size = Branching { stage: HwStage::Ps, pipelines: 40, commands: 60, waves: 3 };
        let run = Run::of(&size.scenario(&mut |below| random.u32(..below)));
        let (program, trace, metric) = (&*run.program, &*run.trace, Metric::Uncovered);
        assert!(batches(program, trace, &run.waves, &Breakdown::default()).len() > 3);

        let whole = Figures::new(program, trace, &run.waves, &[metric]);
        let all = ranked(&run, &run.waves, Wanted::all(metric));
        assert_eq!(all.len(), whole.iter().filter(|it| it.2.measured.total(metric) > 0.0).count());
        assert!(all.is_sorted_by_key(HotLine::order));
        for hot in &all {
            let measured = &whole.line(hot.line).unwrap().measured;
            assert_eq!(Some(hot.share), whole.share(measured, metric));
            for statistic in Statistic::ALL.into_iter().filter(|&it| it != Statistic::PerWave) {
                assert_eq!(hot.value(statistic), measured.value(metric, statistic));
            }
        }
        let first = ranked(&run, &run.waves, Wanted { limit: 20, ..Wanted::all(metric) });
        assert_eq!(format!("{first:?}"), format!("{:?}", &all[..20]));
    }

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
        let of_stage = |stage| {
            let waves = waves_in((program, trace), &run.waves, stage);
            ranked(&run, &waves, Wanted::all(Metric::Latency))
        };
        let [hottest, second, ..] = &of_stage(None)[..] else { panic!() };
        let address = |line: &HotLine| program.listing(line.function).address(line.index()).get();
        assert_eq!(
            [hottest, second].map(address),
            ["copy", "c"].map(|name| scenario.address(name))
        );
        assert_eq!((hottest.copies, hottest.hits, hottest.waves), (2, 3, 3));
        assert_eq!(hottest.value(Statistic::Median), Some(20.0));
        assert_eq!(hottest.share, 90.0 / 176.0);

        assert_eq!(of_stage(Some(ApiStage::Cs))[0].share, 70.0 / 74.0);
        assert!(of_stage(Some(ApiStage::Vs)).is_empty());
    }
}
