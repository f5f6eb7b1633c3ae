//! All streams of a capture, placed under one set of rules and guesses.

use rayon::prelude::*;

use super::confidence::{CaptureDoubts, confidence};
use super::misfits::{self, Noise};
use super::place::Findings;
use super::probe::{self, StageVotes};
use super::rounds;
use super::search::Search;
use super::steps::Code;
use crate::sqtt::TimedStream;
use crate::sqtt::draws::{Attributions, CodeOffset, Commands, Origins};
use crate::trace::{Confidence, Trace, Verdict};
use crate::{LearnedRule, PerStage, Problem, ProblemKind, Progress};

/// Each thread stores the paths that it finds, so more of them would cost much memory.
const MAX_THREADS_PER_STREAM: usize = 8;

/// The streams between the two rounds of placing. All but `origins` are by stream.
pub(crate) struct Streams<'a> {
    pub(super) timed: &'a mut [TimedStream],
    pub(super) commands: &'a [Commands],
    pub(super) attributions: Vec<Attributions>,
    pub(super) findings: Vec<Findings>,
    origins: Origins,
}

impl<'a> Streams<'a> {
    /// Corrects the stage bits if the waves' fit contradicts them, and then places every wave that
    /// fits the shader that the trace names for it.
    pub fn place_fitting(
        (timed, commands): (&'a mut [TimedStream], &'a [Commands]),
        code: &Code,
        progress: &Progress,
        trace: &mut Trace,
    ) -> Self {
        let origins = Origins::assumed(code.kinds.generation, commands.iter());
        let mut streams =
            Self { timed, commands, attributions: Vec::new(), findings: Vec::new(), origins };
        streams.attribute();
        streams.decode_named_shaders(code);
        let votes = (streams.timed.par_iter().zip(commands).zip(&streams.attributions))
            .map(|((timed, commands), it)| StageVotes::cast(timed, commands, &it.contexts, code))
            .reduce(StageVotes::default, StageVotes::merge);
        votes.add_to(&mut trace.evidence);
        if votes.correct(&mut streams.origins) {
            let message = "the waves' stage bits are not as assumed, so stages were taken from the \
                           shaders that fit";
            trace.problems.push(Problem::of_kind(ProblemKind::StageBits, message));
            streams.attribute();
        }
        let waves: usize = streams.timed.iter().map(|timed| timed.waves.len()).sum();
        let each = streams.timed.par_iter_mut().zip(commands).zip(&streams.attributions);
        let place = |((timed, commands), it): ((&mut TimedStream, _), &Attributions)| {
            // Each stream gets threads for its part of the waves. Often only one has any.
            let part = timed.waves.len() as f64 / waves.max(1) as f64;
            let threads = (part * rayon::current_num_threads() as f64).round() as usize;
            let threads = threads.min(MAX_THREADS_PER_STREAM);
            rounds::place_fitting(timed, (commands, &it.contexts), code, threads, progress)
        };
        streams.findings = each.with_max_len(1).map(place).collect();
        streams
    }

    /// Places the remaining waves, and settles everything that depends on the whole capture.
    pub fn finish(mut self, code: &Code, trace: &mut Trace) -> Vec<Attributions> {
        let count = self.timed.len();
        let each = self.timed.par_iter_mut().zip(self.commands).zip(&self.attributions);
        each.zip(&mut self.findings).with_max_len(1).for_each(
            |(((timed, commands), it), found)| {
                if !found.deferred.is_empty() {
                    let records =
                        timed.waves.iter().map(|timed| timed.wave.slab.len() as u64).sum();
                    let (launches, search) =
                        ((commands, &it.contexts[..]), Search::new(count, records));
                    rounds::place_deferred(timed, launches, code, search, found);
                }
                timed.stream.store.trim();
            },
        );

        let disproved = probe::disproved_queues(&self.findings, &mut trace.evidence);
        for (stage, _) in disproved.iter().filter(|(_, is_disproved)| **is_disproved) {
            self.origins.queues_hold[stage] = false;
            let message = format!(
                "{} waves do not start in the order of their draws, so their events are uncertain",
                stage.name().to_uppercase()
            );
            trace.problems.push(Problem::of_kind(ProblemKind::DrawOrder(stage), message));
        }
        let misfits = self.findings.iter().flat_map(|findings| &findings.misfits);
        let waves = self.timed.iter().flat_map(|stream| &stream.waves).map(|timed| &timed.wave);
        trace.problems.extend(misfits::report(misfits, waves, disproved, code));
        self.judge_waves(disproved);
        trace.learned = self.learned_rules(code);
        if disproved != PerStage::all(false) {
            self.attribute();
        }
        self.attributions
    }

    /// Each shader is decoded by the first thread that needs it. Threads that meet the shaders in the
    /// same order would wait for each other at every one, so the work is shared out beforehand.
    fn decode_named_shaders(&self, code: &Code) {
        let mut shaders = foldhash::HashSet::default();
        for (commands, attributions) in self.commands.iter().zip(&self.attributions) {
            let entries = attributions.contexts.iter().filter_map(|it| it.entry_of_head(commands));
            shaders.extend(entries.filter_map(|entry| entry.shader()));
        }
        shaders.into_par_iter().for_each(|shader| _ = code.enter(CodeOffset::start(shader)));
    }

    /// Ties each launch to its draw, by the present guesses.
    fn attribute(&mut self) {
        let each = self.timed.par_iter_mut().zip(self.commands);
        let follow = |(timed, commands)| Attributions::follow(timed, commands, &self.origins);
        self.attributions = each.map(follow).collect();
    }

    fn judge_waves(&mut self, disproved: PerStage<bool>) {
        let waves = self.timed.iter().zip(&self.findings).flat_map(|(stream, findings)| {
            stream.waves.iter().zip(&findings.doubts).filter(|(_, doubts)| doubts.repaired)
        });
        let noise = Noise::of(waves.map(|(timed, _)| &timed.wave));
        self.timed.par_iter_mut().zip(&self.findings).for_each(|(stream, findings)| {
            for (timed, &doubts) in stream.waves.iter_mut().zip(&findings.doubts) {
                let wave = &mut timed.wave;
                let capture = CaptureDoubts {
                    queue_is_disproved: wave.stage.is_some_and(|stage| disproved[stage]),
                    tokens_are_unreliable: noise.reaches(wave.shader),
                };
                wave.event_is_certain &= !capture.queue_is_disproved;
                wave.confidence = match wave.verdict {
                    Verdict::Lost | Verdict::Failed => Confidence::Inferred,
                    _ => confidence(doubts, capture),
                };
            }
        });
    }

    /// Each with the waves that needed it. Waves are numbered through the streams in order.
    fn learned_rules(&self, code: &Code) -> Vec<LearnedRule> {
        let rule = |(lesson, bit): (&super::rules::Lesson, u32)| {
            let (mut waves, mut first) = (Vec::new(), 0);
            for (stream, findings) in self.timed.iter().zip(&self.findings) {
                let explained =
                    findings.explained.iter().filter(|(_, rules)| rules >> bit & 1 == 1);
                waves.extend(explained.map(|(index, _)| (first + index) as u32));
                first += stream.waves.len();
            }
            waves.sort_unstable();
            LearnedRule { rule: lesson.rule.clone(), waves, is_ambiguous: lesson.is_ambiguous }
        };
        code.rules.learned.iter().zip(0..).map(rule).collect()
    }
}
