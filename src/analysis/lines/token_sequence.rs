//! What stands in for a listing where a shader has timing but no code: the sequence of tokens that
//! most of its waves gave, with the figures of each step.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};

use rgp_decoder::code::Program;
use rgp_decoder::trace::{Cause, Token, Trace, Wave};

use super::meter::{Meter, Reading};
use super::metric::{Measured, Metric};
use crate::analysis::decoding::unresolved::cause_of;
use crate::analysis::waves::sample::Sample;

/// Loops are not rolled up, and each step costs about 600 bytes, so a very long wave is cut here.
const MAX_STEPS: usize = 1 << 16;

/// Without instructions nothing tells what a wait was for, so no waiting can be blamed.
pub const METRICS: [Metric; 4] = [Metric::Latency, Metric::Stall, Metric::Idle, Metric::Uncovered];

#[derive(Clone, Debug)]
pub struct Step {
    /// From 0, as `seq` counts a wave's records.
    pub number: usize,
    pub token: Token,
    /// One hit for each wave that gave the sequence.
    pub measured: Measured,
    /// Its share of the summed latency of those waves, from 0 to 1.
    pub cost: f64,
}

#[derive(Clone, Debug)]
pub struct TokenSequence {
    pub steps: Vec<Step>,
    /// Of the whole sequence, which may have more than `steps` holds.
    length: usize,
    /// The waves that gave exactly these tokens.
    pub waves: u32,
    /// The waves that it was chosen among.
    candidates: usize,
    /// None of them enters statistics.
    is_incomplete: bool,
    /// Why the first of its waves has no lines.
    pub cause: Cause,
}

impl TokenSequence {
    /// Of sequences that are equally common, this takes the one whose waves lived longest. Incomplete
    /// waves count only if there are no others. `None` without waves.
    pub fn most_common(program: &Program, trace: &Trace, waves: &[u32]) -> Option<Self> {
        let mut candidates = Sample::new(trace, waves).waves;
        if candidates.is_empty() {
            candidates.extend(waves.iter().map(|&number| &trace.waves[number as usize]));
        }
        let mut by_tokens = HashMap::<_, Vec<&Wave>>::new();
        for wave in &candidates {
            by_tokens.entry(fingerprint(trace, wave)).or_default().push(wave);
        }
        let rank = |waves: &Vec<&Wave>| {
            let lived: u64 = waves.iter().filter_map(|wave| wave.lifetime()).sum();
            (waves.len(), lived, Reverse((waves[0].stream, waves[0].start, waves[0].slot)))
        };
        let sample = Sample { waves: by_tokens.into_values().max_by_key(rank)? };

        let (first, count) = (sample.waves[0], sample.waves.len() as u32);
        let meter = Meter::new(program, trace, &sample, &METRICS);
        let length = trace.records(first).len();
        let mut steps = vec![Measured::default(); length.min(MAX_STEPS)];
        let (mut reading, mut latency) = (Reading::default(), 0);
        for wave in &sample.waves {
            meter.read(wave, &mut reading);
            latency +=
                reading.records.iter().filter_map(|it| it.latency).map(u64::from).sum::<u64>();
            for (index, step) in steps.iter_mut().enumerate() {
                step.add(meter.values(&reading, index));
            }
        }
        let step = |(number, mut measured): (usize, Measured)| {
            measured.finish(count);
            let cost = measured.total(Metric::Latency) / latency.max(1) as f64;
            Step { number, token: reading.records[number].token, measured, cost }
        };
        Some(Self {
            steps: steps.into_iter().enumerate().map(step).collect(),
            length,
            waves: count,
            candidates: candidates.len(),
            is_incomplete: !first.verdict.enters_statistics(),
            cause: cause_of(first),
        })
    }

    /// Whose tokens these are, such as `the most common tokens, of 3 in 11 waves`.
    pub fn description(&self) -> String {
        let Self { waves, candidates, length, .. } = *self;
        let sort = if self.is_incomplete { "incomplete " } else { "" };
        let whose = match (waves as usize, candidates) {
            (_, 1) => format!("the tokens of one {sort}wave"),
            (1, _) => {
                format!("the tokens of the slowest of {candidates} {sort}waves, which all differ")
            }
            (waves, _) if waves == candidates => format!("the tokens of all {waves} {sort}waves"),
            _ => format!("the most common tokens, from {waves} of {candidates} {sort}waves"),
        };
        match self.steps.len() {
            shown if shown < length => format!("{whose}; the first {shown} of {length}"),
            _ => whose,
        }
    }
}

/// Waves that agree in this gave the same tokens, but for a chance of one in 2^64.
fn fingerprint(trace: &Trace, wave: &Wave) -> (usize, u64) {
    let records = trace.records(wave);
    let mut hasher = foldhash::quality::FixedState::default().build_hasher();
    records.executions(0..records.len()).for_each(|run| run.token.hash(&mut hasher));
    (records.len(), hasher.finish())
}
