//! Tests the guesses about graphics tokens against the fit of a capture's own waves.

use std::collections::BTreeMap;

use super::choose::Chooser;
use super::place::{QueueRecord, trail};
use super::search::Search;
use super::steps::Code;
use crate::HwStage;
use crate::sqtt::Recording;
use crate::sqtt::draws::{Commands, Origin, Origins, Sighting};
use crate::trace::{Confidence, Verdict};

/// Waves that are tried for each value of the launcher bits, in each stream.
const SAMPLE: usize = 16;

/// For each value of the launcher bits, the sampled waves that fit only one stage, by stage.
#[derive(Debug, Default)]
pub(super) struct Votes(pub BTreeMap<u8, [u64; 5]>);

impl Votes {
    pub fn cast(
        recording: &Recording,
        commands: &Commands,
        sightings: &[Sighting],
        code: &Code,
    ) -> Self {
        let Recording { waves, stream, .. } = recording;
        let mut by_launcher = vec![Vec::new(); 256];
        for (index, sighting) in sightings.iter().enumerate() {
            by_launcher[usize::from(sighting.launcher)].push(index);
        }
        let (mut chooser, mut votes) =
            (Chooser::new(code, commands, Search::new(1, 0)), Self::default());
        for (launcher, indices) in (0..=u8::MAX).zip(by_launcher) {
            let sample = indices.iter().step_by(indices.len().div_ceil(SAMPLE).max(1));
            for &index in sample.filter(|&&index| waves[index].wave.verdict == Verdict::Complete) {
                let kinds = stream.store.kinds(&waves[index].wave.slab);
                if let Some(stage) =
                    chooser.stage_by_fit(&sightings[index], trail(&waves[index], kinds))
                {
                    votes.0.entry(launcher).or_default()[stage as usize] += 1;
                }
            }
        }
        votes
    }

    pub fn merge(mut self, other: Self) -> Self {
        for (launcher, counts) in other.0 {
            self.0
                .entry(launcher)
                .or_default()
                .iter_mut()
                .zip(counts)
                .for_each(|(sum, count)| *sum += count);
        }
        self
    }

    /// Believes the fit over the guess. Returns whether anything changed.
    pub fn correct(&self, origins: &mut Origins) -> bool {
        let assumed = origins.clone();
        let mut overturned = false;
        for (&launcher, counts) in &self.0 {
            let all: u64 = counts.iter().sum();
            let stage =
                HwStage::ALL.into_iter().find(|&stage| 10 * counts[stage as usize] >= 9 * all);
            if stage != assumed.of(launcher).stage() {
                origins.by_launcher[usize::from(launcher)] =
                    stage.map_or(Origin::Unknown, Origin::Stage);
                overturned |= assumed.of(launcher) != Origin::Unknown;
            }
        }
        // What the guess says about bits that no traced wave had is no better.
        for launcher in
            (0..=u8::MAX).filter(|launcher| overturned && !self.0.contains_key(launcher))
        {
            if matches!(assumed.of(launcher), Origin::Stage(_)) {
                origins.by_launcher[usize::from(launcher)] = Origin::Unknown;
            }
        }
        *origins != assumed
    }
}

/// The stages in which more than one wave in twenty fits another shader than its queue's head.
pub(super) fn disproved_queues(records: &[QueueRecord]) -> Vec<HwStage> {
    let is_disproved = |stage: &HwStage| {
        let sum = |counts: fn(&QueueRecord) -> [u64; 5]| -> u64 {
            records.iter().map(|record| counts(record)[*stage as usize]).sum()
        };
        19 * sum(|record| record.contradicted) > sum(|record| record.agreed)
    };
    HwStage::ALL.into_iter().filter(is_disproved).collect()
}

/// Takes back what rested on the queues of these stages.
pub(super) fn distrust_queues(recording: &mut Recording, record: &QueueRecord, stages: &[HwStage]) {
    let is_affected = |stage: Option<HwStage>| stage.is_some_and(|stage| stages.contains(&stage));
    for timed in recording.waves.iter_mut().filter(|timed| is_affected(timed.wave.stage)) {
        timed.wave.event_is_certain = false;
    }
    for &index in &record.contested {
        let wave = &mut recording.waves[index].wave;
        if is_affected(wave.stage) {
            wave.confidence = Confidence::Ambiguous;
        }
    }
}
