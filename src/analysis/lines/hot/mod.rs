//! Instructions ranked over the whole frame.
//!
//! A game's frame has millions of lines, and their figures would take gigabytes. So a few shaders
//! at a time are measured, and of each line only a [`HotLine`] is kept.

mod batches;
mod tally;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

use rayon::prelude::*;
use rgp_decoder::ApiStage;
use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::trace::{Trace, Wave};

use self::batches::{Code, batches, code, waves_by_code};
use self::tally::{Tallies, Tally};
use super::frame_time::LineTimes;
use super::{Metric, Statistic};
use crate::analysis::waves::breakdown::Breakdown;

/// One instruction, pooled over draws and over the copies of its function. A third of a ranking's
/// time goes to storing and sorting these, so they are kept small.
#[derive(Clone, Debug)]
pub struct HotLine {
    /// From 1.
    pub rank: u32,
    /// What it is ranked by.
    pub metric: Metric,
    /// The copy where the metric's total is highest.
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
    /// The metric's total, which is above zero.
    heat: f64,
    /// The values of the metric, or for frame time those of latency.
    count: u64,
    total: u64,
    quantiles: [u32; Statistic::PERCENTILES.len()],
    /// Its part of the metric's total over the given waves, from 0 to 1.
    pub share: f64,
    /// The metric's total on this line and all hotter ones.
    pub cumulative: f64,
    /// Only with [`Wanted::others`].
    pub others: Option<Box<Others>>,
}

/// A line's totals of other metrics than the one that it is ranked by.
#[derive(Clone, Debug)]
pub struct Others {
    pub latency: Option<u64>,
    pub stall: u64,
    /// `None` if the trace ties none of the frame to the given waves.
    frame: Option<f64>,
    /// Its part of their summed latency, from 0 to 1.
    pub cost: f64,
}

impl HotLine {
    pub fn index(&self) -> usize {
        self.index as usize
    }

    pub fn line(&self, program: &Program) -> Line {
        program.line(self.function, self.index())
    }

    /// Its frame time in cycles. `None` if that is unknown or was not asked for.
    pub fn frame(&self) -> Option<f64> {
        if self.metric == Metric::Frame { Some(self.heat) } else { self.others.as_ref()?.frame }
    }

    /// As [`Measured::value`](super::Measured::value), for the metric that it is ranked by.
    pub fn value(&self, statistic: Statistic) -> Option<f64> {
        match self.metric {
            Metric::Frame => statistic.of(self.heat, self.hits, self.waves, |_| None),
            _ => self.record_value(statistic),
        }
    }

    /// The same for [`Metric::per_record`].
    pub fn record_value(&self, statistic: Statistic) -> Option<f64> {
        statistic.of(self.total as f64, self.count, self.waves, |percent| {
            Some(self.quantiles[Statistic::PERCENTILES.iter().position(|&it| it == percent)?])
        })
    }

    /// The hottest is the least. Floats that are not negative order as their bits do.
    fn order(&self) -> (Reverse<u64>, FunctionId, u32) {
        (Reverse(self.heat.to_bits()), self.function, self.index)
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
    /// Whether each gets its [`Others`].
    pub others: bool,
}

impl Wanted {
    pub fn all(metric: Metric) -> Self {
        Self { metric, limit: usize::MAX, function: None, others: false }
    }

    pub fn needs_frame_time(self) -> bool {
        self.metric == Metric::Frame || self.others
    }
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

/// The lines of `waves` whose total of the metric is above zero, hottest first. `breakdown` must
/// cover the waves, and `times` gives the frame time of some of them.
pub fn rank(
    (program, trace): (&Program, &Trace),
    (waves, breakdown): (&[u32], &Breakdown),
    wanted: Wanted,
    times: impl Fn(&[u32]) -> LineTimes + Sync,
) -> Vec<HotLine> {
    let batches = batches(program, trace, waves, breakdown);
    // One list is filled and then sorted in place, since a second would take as long to allocate.
    let all = Mutex::new(Vec::with_capacity(expected_lines(program, trace, &batches, wanted)));
    let finished = Mutex::new(Vec::new());
    let waiting = || finished.lock().expect("pushing cannot panic");
    let of_batch = |waves: Vec<u32>| {
        let mut tallies = Tallies::new(program, trace, &waves, wanted.metric);
        if wanted.needs_frame_time() {
            tallies.add_frame_time(program, &times(&waves));
        }
        let mut lines = pooled(program, &tallies, &waves_by_code(program, trace, &waves), wanted);
        if lines.len() > wanted.limit {
            lines.select_nth_unstable_by_key(wanted.limit, HotLine::order);
            lines.truncate(wanted.limit);
            lines.shrink_to_fit();
        }
        // A thread that finds the list in use goes on, and leaves its lines to the next.
        waiting().push(lines);
        if let Ok(mut all) = all.try_lock() {
            let taken = std::mem::take(&mut *waiting());
            taken.into_iter().for_each(|lines| all.extend(lines));
        }
        let heat = tallies.sum(|line| line.heat(wanted.metric));
        [heat, tallies.sum(|line| line.latency.unwrap_or(0) as f64), tallies.sum(|line| line.frame)]
    };
    let sums: Vec<_> = batches.into_par_iter().with_max_len(1).map(of_batch).collect();
    let [whole, latency, frame] = [0, 1, 2].map(|at| sums.iter().map(|it| it[at]).sum::<f64>());

    let mut lines = all.into_inner().expect("appending cannot panic");
    lines.extend(waiting().drain(..).flatten());
    lines.par_sort_unstable_by_key(HotLine::order);
    lines.truncate(wanted.limit);
    let mut cumulative = 0.0;
    for (line, rank) in lines.iter_mut().zip(1..) {
        cumulative += line.heat;
        (line.rank, line.cumulative, line.share) = (rank, cumulative, line.heat / whole);
        if let Some(others) = &mut line.others {
            others.cost = others.latency.unwrap_or(0) as f64 / latency.max(1.0);
            others.frame = others.frame.filter(|_| frame > 0.0);
        }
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

/// The wanted lines in no order, without what depends on other batches.
fn pooled(
    program: &Program,
    tallies: &Tallies,
    waves: &HashMap<Code, u32>,
    Wanted { metric, function: only, others, .. }: Wanted,
) -> Vec<HotLine> {
    let mut copies = BTreeMap::<FunctionId, Vec<_>>::new();
    let mut first_copies = HashMap::new();
    for (function, lines) in tallies.lines.functions() {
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
            let ran = copies.iter().filter_map(|(id, lines)| Some((*id, lines.get(index)?)));
            let ran = ran.filter(|(_, line)| line.hits > 0);
            let hottest = ran.clone().min_by(|a, b| b.1.heat(metric).total_cmp(&a.1.heat(metric)));
            let Some((function, own)) = hottest.filter(|(_, own)| own.heat(metric) > 0.0) else {
                continue;
            };
            let pool = (copies.len() > 1).then(|| {
                let mut pool = Tally::default();
                ran.clone().for_each(|(_, line)| pool.merge(line));
                pool.values.finish();
                pool
            });
            let tally @ &Tally { hits, ambiguous, ref values, latency, stall, frame } =
                pool.as_ref().unwrap_or(own);
            hot.push(HotLine {
                rank: 0,
                metric,
                function,
                index: index as u32,
                copies: ran.count() as u32,
                waves,
                hits,
                ambiguous,
                heat: tally.heat(metric),
                count: values.count(),
                total: values.total(),
                quantiles: Statistic::PERCENTILES.map(|it| values.quantile(it).unwrap_or(0)),
                share: 0.0,
                cumulative: 0.0,
                others: others
                    .then(|| Box::new(Others { latency, stall, frame: Some(frame), cost: 0.0 })),
            });
        }
    }
    hot
}

#[cfg(test)]
mod tests {
    use rgp_decoder::HwStage;
    use rgp_decoder::testing::{Branching, Scenario};

    use super::*;
    use crate::analysis::frame::passes::Scope;
    use crate::session::Session;

    #[test]
    fn batches_give_the_figures_of_all_waves_at_once_and_a_limit_gives_the_first() {
        let mut random = fastrand::Rng::with_seed(1);
        let size = Branching { stage: HwStage::Ps, pipelines: 40, commands: 60, waves: 3 };
        let session = Session::from_bytes(size.scenario(&mut |below| random.u32(..below)).bytes());
        let (program, waves) = (&*session.program, &session.breakdown().total.waves);
        assert!(batches(program, &session.trace, waves, session.breakdown()).len() > 3);

        let whole = session.figures(waves, &Metric::ALL, Scope::All);
        for metric in Metric::ALL {
            let wanted = Wanted { others: true, ..Wanted::all(metric) };
            let all = session.hot_lines(waves, wanted, Scope::All);
            let warm = whole.iter().filter(|it| it.2.measured.total(metric) > 0.0);
            assert_eq!(all.len(), warm.count());
            assert!(all.is_sorted_by_key(HotLine::order));
            for hot in &all {
                let (line, others) = (hot.line(program), hot.others.as_ref().unwrap());
                let measured = &whole.line(line).unwrap().measured;
                assert!((hot.share - whole.share(measured, metric).unwrap()).abs() < 1e-12);
                for statistic in Statistic::ALL.into_iter().filter(|&it| it != Statistic::PerWave) {
                    assert_eq!(hot.value(statistic), measured.value(metric, statistic));
                }
                let totals = [others.latency.unwrap(), others.stall].map(|it| it as f64);
                assert_eq!(totals, [Metric::Latency, Metric::Stall].map(|it| measured.total(it)));
                assert_eq!((hot.frame(), Some(others.cost)), (measured.frame, whole.cost(line)));
            }
            let first = session.hot_lines(waves, Wanted { limit: 20, ..wanted }, Scope::All);
            assert_eq!(format!("{first:?}"), format!("{:?}", &all[..20]));
        }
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
        let session = Session::from_bytes(scenario.bytes());
        let (program, trace) = (&*session.program, &*session.trace);
        let of_stage = |stage| {
            let waves = waves_in((program, trace), &session.breakdown().total.waves, stage);
            session.hot_lines(&waves, Wanted::all(Metric::Latency), Scope::All)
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
