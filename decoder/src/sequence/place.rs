//! Puts the lines on one stream's waves, and gives each its verdict.

use super::choose::{Choice, Chooser};
use super::confidence::Doubts;
use super::misfits::{Fate, Misfit};
use super::placement::{self, Placement};
use super::propose::is_only_a_hint;
use super::rules::RuleMask;
use super::search::Search;
use super::steps::Code;
use super::tokens::WaveTokens;
use super::unrecorded::{Gap, prolog_length};
use super::window::Draws;
use crate::code::Line;
use crate::sqtt::TimedStream;
use crate::sqtt::draws::{Commands, LaunchContext};
use crate::trace::{Cause, Draft, Observation, OutOfMemory, Store, Verdict, Wave};
use crate::{PerStage, Progress};

/// Waves between two reports of progress.
const PROGRESS_STEP: usize = 64;

/// What placing one stream's waves has found, for the judgements that need the whole capture.
#[derive(Default)]
pub(super) struct Findings {
    /// For each wave.
    pub doubts: Vec<Doubts>,
    /// The waves that wait for a second choice, each with the draws that were in flight.
    pub deferred: Vec<(usize, Draws)>,
    pub misfits: Vec<Misfit>,
    /// The waves that needed learned rules.
    pub explained: Vec<(usize, RuleMask)>,
    /// Waves that fit the head of their stage's queue, and waves that fit another draw instead.
    pub agreed: PerStage<u64>,
    pub contradicted: PerStage<u64>,
}

pub(super) struct Placer<'a> {
    chooser: Chooser<'a>,
    commands: &'a Commands,
    contexts: &'a [LaunchContext],
    findings: Findings,
    /// For each set, the instructions that took each kind, and last those that took no token.
    pairings: Vec<[u64; 257]>,
    /// Room to work in.
    flags: Vec<bool>,
    lines: Vec<Line>,
    draft: Draft,
}

impl<'a> Placer<'a> {
    pub fn new(
        code: &'a Code<'a>,
        (commands, contexts): (&'a Commands, &'a [LaunchContext]),
        search: Search,
        findings: Findings,
    ) -> Self {
        let (chooser, (flags, lines, draft)) =
            (Chooser::new(code, commands, search), Default::default());
        let pairings = vec![[0; _]; code.emissions.sets.len()];
        Self { chooser, commands, contexts, findings, pairings, flags, lines, draft }
    }

    /// Places the waves that fit their first choice, and defers the others.
    pub fn place_fitting(mut self, stream: &mut TimedStream, progress: &Progress) -> Findings {
        self.findings.doubts = vec![Doubts::default(); stream.waves.len()];
        for index in 0..stream.waves.len() {
            self.place(stream, index, None);
            if (index + 1) % PROGRESS_STEP == 0 {
                progress.placed(PROGRESS_STEP);
            }
        }
        progress.placed(stream.waves.len() % PROGRESS_STEP);
        self.finish(stream)
    }

    pub fn place_deferred(mut self, stream: &mut TimedStream) -> Findings {
        for (index, draws) in std::mem::take(&mut self.findings.deferred) {
            self.place(stream, index, Some(draws));
        }
        self.finish(stream)
    }

    fn finish(self, stream: &mut TimedStream) -> Findings {
        let code = self.chooser.walker.code;
        for (set, counts) in code.emissions.sets.iter().zip(&self.pairings) {
            for (kind, &count) in counts.iter().enumerate().filter(|entry| *entry.1 > 0) {
                let token = u8::try_from(kind).ok().map(|kind| code.kinds.token_kind(kind));
                stream
                    .evidence
                    .add(Observation::InstructionToken { class: set.class, token }, count);
            }
        }
        self.findings
    }

    /// `deferred` is given for a second choice.
    fn place(&mut self, stream: &mut TimedStream, index: usize, deferred: Option<Draws>) {
        let (code, context) = (self.chooser.walker.code, &self.contexts[index]);
        if stream.waves[index].wave.verdict == Verdict::Lost {
            return self.name_lost(&mut stream.waves[index].wave, context);
        }
        let flags = code.emissions.has_second_tokens().then_some(&mut self.flags);
        let tokens = WaveTokens::of(stream, index, flags);
        let choice = match deferred {
            Some(draws) => self.chooser.second_choice(context, draws, tokens),
            None => match self.chooser.first_choice(context, tokens) {
                Ok(choice) => choice,
                Err(draws) => return self.findings.deferred.push((index, draws)),
            },
        };
        let key = choice.candidate.and_then(|candidate| tokens.key(&candidate.entry));
        let has_unknown_tokens = stream.waves[index].has_unknown_tokens;
        let (records, last_jump) = (tokens.kinds.len(), tokens.anchors.last().copied());
        let prolog = last_jump.and_then(|_| prolog_length(tokens, code.kinds));
        let mut new = match choice.outcome {
            Ok(_) if self.chooser.placed.get(key).is_some() => Ok(None),
            Ok(fit) => {
                let alignment = self.chooser.walker.alignment_of(&fit);
                let fit = (fit, choice.doubts.repaired);
                Ok(Some(Box::new(Placement::new(fit, alignment, tokens, code))))
            }
            Err(stop) => {
                Err(Box::new(placement::failure(stop, has_unknown_tokens, tokens.kinds, code)))
            }
        };
        let follows_queue = self.judge_queue(&choice, context);
        if deferred.is_some() {
            self.note_misfit(&choice, context);
        }

        let skipped = stream.waves[index].skipped().iter();
        let skipping_rules = skipped.fold(0, |all, token| all | code.rules.that_ignore(token.kind));
        let (wave, store) = (&mut stream.waves[index].wave, &mut stream.stream.store);
        self.name(wave, &choice, context);
        let placement = match &mut new {
            Ok(Some(placement)) => &**placement,
            Ok(None) => self.chooser.placed.get(key).expect("it was found above"),
            Err(_) => {
                let (cause, mismatch, observation) = *new.err().expect("it failed");
                (wave.verdict, wave.cause) = (Verdict::Failed, Some(cause));
                wave.mismatch = Some(Box::new(mismatch));
                return stream.evidence.add(observation, 1);
            }
        };
        if !placement.edits.is_empty()
            && let Err(OutOfMemory) =
                placement.edits.apply_to_records(wave, (store, code.kinds), &mut self.draft)
        {
            (wave.verdict, wave.cause) = (Verdict::Failed, Some(Cause::SearchLimit));
            return;
        }
        let lines = placement.lines.unwrap_or_else(|| {
            let lines = &self.chooser.walker.alignment_of(&placement.fit).lines[..records];
            store_lines(placement, lines, &mut self.lines, store)
        });
        let needed_rules = placement.needed_rules | skipping_rules;
        self.findings.doubts[index] = Doubts {
            follows_queue,
            guessed_path: placement.fit.guessed,
            incomplete: has_unknown_tokens || wave.verdict == Verdict::Truncated,
            learned: placement.passed_rules | skipping_rules != 0,
            learned_ambiguously: code.rules.any_is_ambiguous(needed_rules),
            ..choice.doubts
        };
        self.findings.explained.extend((needed_rules != 0).then_some((index, needed_rules)));
        wave.slab.lines = Some(lines);
        count_records(wave, placement);
        if let Some(first_record) = placement.fit.gap {
            let gap = Gap { first_record, last_jump, prolog, start: choice.candidate };
            gap.explain(wave, self.commands, code.program);
        }
        for pairing in &placement.pairings {
            let kind = pairing.kind.map_or(256, usize::from);
            self.pairings[usize::from(pairing.set)][kind] += u64::from(pairing.count);
        }
        if let Ok(Some(mut placement)) = new {
            placement.lines = Some(lines);
            let size = placement.size();
            self.chooser.placed.insert(key, placement, size);
        }
    }

    /// A lost wave has no lines, but the trace may still say whose it is.
    fn name_lost(&self, wave: &mut Wave, context: &LaunchContext) {
        wave.stage = context.origin.stage();
        if let Some((candidate, _)) = self.chooser.proposer.proposals(context).first() {
            wave.shader = candidate.entry.location.map(|location| location.function);
            (wave.entry, wave.event) = (candidate.entry.address, candidate.event(self.commands));
        }
    }

    /// Gives a wave its stage, shader and event.
    fn name(&self, wave: &mut Wave, choice: &Choice, context: &LaunchContext) {
        wave.stage = context.origin.stage();
        if let Some(candidate) = choice.candidate {
            (wave.stage, wave.entry) = (Some(candidate.stage), candidate.entry.address);
            wave.shader = candidate.entry.location.map(|location| location.function);
            wave.event = candidate.event(self.commands);
        }
        if let Ok(fit) = choice.outcome {
            wave.shader = fit.shader;
        }
        wave.event_is_certain = choice.event_is_certain && wave.event.is_some();
        wave.decided_by = choice.decided_by;
    }

    /// Counts whether the wave fits the head of its stage's queue, where that is a fair test.
    fn judge_queue(&mut self, choice: &Choice, context: &LaunchContext) -> bool {
        let (Some(stage), Some(head), Some(_), Ok(fit)) =
            (context.origin.stage(), context.head, context.position, choice.outcome)
        else {
            return false;
        };
        let proposed = self.commands.entry(self.commands.get(head).entries[stage]);
        if fit.shader.is_none() || proposed.is_some_and(|entry| entry.stale) {
            return false;
        }
        let agrees =
            choice.candidate.is_some_and(|it| it.command == Some(head) && it.stage == stage);
        let Findings { agreed, contradicted, .. } = &mut self.findings;
        (if agrees { agreed } else { contradicted })[stage] += 1;
        agrees
    }

    /// Keeps what became of a wave that does not fit the shader that the trace names for it.
    fn note_misfit(&mut self, choice: &Choice, context: &LaunchContext) {
        let proposals = self.chooser.proposer.proposals(context);
        let own = proposals.first().map(|it| it.0).filter(|own| !is_only_a_hint(own, context));
        let Some((location, own)) = own.and_then(|own| Some((own.entry.location?, own))) else {
            return;
        };
        let fate = Fate::of(choice);
        self.findings.misfits.push(Misfit { shader: location.function, stage: own.stage, fate });
    }
}

fn store_lines(
    placement: &Placement,
    lines: &[Line],
    edited: &mut Vec<Line>,
    store: &mut Store,
) -> crate::trace::LinesId {
    if placement.edits.is_empty() {
        return store.add_lines(lines);
    }
    placement.edits.apply_to_lines(lines, edited);
    store.add_lines(edited)
}

/// Sets a placed wave's counts, and takes any records without a line for surplus tokens.
fn count_records(wave: &mut Wave, placement: &Placement) {
    wave.unresolved = placement.without_line - wave.context_switches;
    wave.resolved = wave.slab.len() as u32 - placement.without_line;
    if wave.unresolved > 0 {
        wave.verdict = wave.verdict.max(Verdict::Partial);
        (wave.cause, wave.mismatch) = (Some(Cause::Mismatch), placement.gap.clone());
    }
    if !placement.repairs.is_empty() || !placement.ambiguous.is_empty() {
        wave.repairs = placement.repairs.clone();
        wave.slab.set_ambiguous(&placement.ambiguous);
    }
}
