//! Tests the guesses about graphics tokens against the fit of a capture's own waves.

use std::collections::BTreeMap;

use super::place::Findings;
use super::steps::Code;
use super::tokens::WaveTokens;
use super::trials::Trials;
use crate::sqtt::TimedStream;
use crate::sqtt::draws::{Commands, LaunchContext, Origin, Origins};
use crate::trace::{Evidence, Observation, Verdict};
use crate::{HwStage, PerStage};

/// Waves that are tried for each value of the launcher bits, in each stream.
const SAMPLE: usize = 16;
/// The share of the votes that a stage needs, in percent.
const MAJORITY: u64 = 90;
/// The share of the sample that must vote, in percent. If most waves fit nothing, the few that fit
/// a shader of another stage do so by chance.
const QUORUM: u64 = 25;
/// A stage's queue is disproved if a larger share of its waves fit another draw, in percent.
const MAX_CONTRADICTED: u64 = 5;

/// The sampled waves with one value of the launcher bits.
#[derive(Debug, Default)]
struct Poll {
    sampled: u64,
    /// Those that fit the shaders of only this stage.
    votes: PerStage<u64>,
}

/// By the value of the launcher bits.
#[derive(Debug, Default)]
pub(super) struct StageVotes(BTreeMap<u8, Poll>);

impl StageVotes {
    pub fn cast(
        stream: &TimedStream,
        commands: &Commands,
        contexts: &[LaunchContext],
        code: &Code,
    ) -> Self {
        let mut by_launcher = vec![Vec::new(); 256];
        for (index, context) in contexts.iter().enumerate() {
            by_launcher[usize::from(context.launcher)].push(index);
        }
        let (mut trials, mut flags) = (Trials::new(code, commands), Vec::new());
        let mut polls = BTreeMap::<u8, Poll>::new();
        for (launcher, indices) in (0..=u8::MAX).zip(by_launcher) {
            let sample = indices.iter().step_by(indices.len().div_ceil(SAMPLE).max(1));
            for &index in sample.filter(|&&it| stream.waves[it].wave.verdict == Verdict::Complete) {
                let flags = code.emissions.has_second_tokens().then_some(&mut flags);
                let stage =
                    trials.stage_by_fit(&contexts[index], WaveTokens::of(stream, index, flags));
                let poll = polls.entry(launcher).or_default();
                poll.sampled += 1;
                stage.into_iter().for_each(|stage| poll.votes[stage] += 1);
            }
        }
        Self(polls)
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (launcher, other) in other.0 {
            let poll = self.0.entry(launcher).or_default();
            poll.sampled += other.sampled;
            other.votes.iter().for_each(|(stage, votes)| poll.votes[stage] += votes);
        }
        self
    }

    pub fn add_to(&self, evidence: &mut Evidence) {
        for (&launcher, poll) in &self.0 {
            for (stage, &count) in poll.votes.iter().filter(|(_, count)| **count > 0) {
                evidence.add(Observation::StageFit { launcher, stage }, count);
            }
        }
    }

    /// Believes the fit over the guess. Returns whether anything changed.
    pub fn correct(&self, origins: &mut Origins) -> bool {
        let assumed = origins.clone();
        let (mut overturned, mut tested) = (false, [false; 256]);
        for (&launcher, Poll { sampled, votes }) in &self.0 {
            let all: u64 = votes.0.iter().sum();
            if 100 * all < QUORUM * sampled {
                continue;
            }
            tested[usize::from(launcher)] = true;
            let stage = HwStage::ALL.into_iter().find(|&it| 100 * votes[it] >= MAJORITY * all);
            if stage != assumed.of(launcher).stage() {
                origins.by_launcher[usize::from(launcher)] =
                    stage.map_or(Origin::Unknown, Origin::Stage);
                overturned |= assumed.of(launcher) != Origin::Unknown;
            }
        }
        // If the guess is wrong about some bits, it cannot be trusted about those that were not tested.
        for launcher in (0..=u8::MAX).filter(|&it| overturned && !tested[usize::from(it)]) {
            if matches!(assumed.of(launcher), Origin::Stage(_)) {
                origins.by_launcher[usize::from(launcher)] = Origin::Unknown;
            }
        }
        *origins != assumed
    }
}

/// Whether too many of a stage's waves fit another draw than the head of its queue.
pub(super) fn disproved_queues(streams: &[Findings], evidence: &mut Evidence) -> PerStage<bool> {
    PerStage::from_fn(|stage| {
        let agreed: u64 = streams.iter().map(|it| it.agreed[stage]).sum();
        let contradicted: u64 = streams.iter().map(|it| it.contradicted[stage]).sum();
        for (fits_head, count) in [(true, agreed), (false, contradicted)] {
            if !streams.is_empty() {
                evidence.add(Observation::QueueFit { stage, fits_head }, count);
            }
        }
        100 * contradicted > MAX_CONTRADICTED * (agreed + contradicted)
    })
}
