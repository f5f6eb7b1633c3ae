//! Puts the lines on one stream's waves, and gives each its verdict.

use super::choose::{Choice, Chooser};
use super::confidence::Doubts;
use super::misfits::{Fate, Misfit};
use super::placement::{self, Placement};
use super::propose::is_only_a_hint;
use super::rules::RuleMask;
use super::search::Search;
use super::steps::Code;
use super::tokens::{PathKey, WaveTokens};
use super::unrecorded::{Gap, prolog_length};
use super::window::Draws;
use crate::code::Line;
use crate::sqtt::draws::{Commands, LaunchContext};
use crate::sqtt::{Anchor, TimedStream, TimedWave};
use crate::trace::{Cause, Draft, Evidence, LinePool, Mismatch, Observation, Store, Verdict, Wave};
use crate::{HwStage, PerStage, Progress};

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

impl Findings {
    pub fn add(&mut self, more: Self) {
        self.deferred.extend(more.deferred);
        self.misfits.extend(more.misfits);
        self.explained.extend(more.explained);
        for stage in HwStage::ALL {
            self.agreed[stage] += more.agreed[stage];
            self.contradicted[stage] += more.contradicted[stage];
        }
    }
}

/// A stream's commands, and what they say about each of its waves.
pub(super) type Launches<'a> = (&'a Commands, &'a [LaunchContext]);

/// One thread's work on a stream.
pub(super) struct Placer<'a> {
    pub chooser: Chooser<'a>,
    commands: &'a Commands,
    contexts: &'a [LaunchContext],
    /// Without the doubts.
    findings: Findings,
    evidence: Evidence,
    /// For each set, the instructions that took each kind, and last those that took no token.
    pairings: Vec<[u64; 257]>,
    pool: LinePool,
    out_of_memory: bool,
    /// Waves that are done, and not yet counted as progress.
    pub unreported: usize,
    /// Room to work in.
    flags: Vec<bool>,
    lines: Vec<Line>,
    draft: Draft,
}

type Failure = (Cause, Mismatch, Observation);

/// A wave's shader and path, before anything is written to the wave.
struct Decision {
    choice: Choice,
    key: Option<PathKey>,
    /// `None` if an earlier wave took the same path. The error is that of a wave that does not fit.
    new: Result<Option<Box<Placement>>, Box<Failure>>,
    last_jump: Option<Anchor>,
    prolog: Option<u32>,
}

impl<'a> Placer<'a> {
    pub fn new(
        code: &'a Code<'a>,
        (commands, contexts): Launches<'a>,
        search: Search,
        store: &mut Store,
    ) -> Self {
        let (findings, evidence, flags, lines, draft) = Default::default();
        Self {
            chooser: Chooser::new(code, commands, search),
            commands,
            contexts,
            findings,
            evidence,
            pairings: vec![[0; _]; code.emissions.sets.len()],
            pool: store.new_line_pool(),
            out_of_memory: false,
            unreported: 0,
            flags,
            lines,
            draft,
        }
    }

    pub fn report(&mut self, is_done: bool, progress: &Progress) {
        self.unreported += usize::from(is_done);
        if self.unreported == PROGRESS_STEP {
            progress.placed(std::mem::take(&mut self.unreported));
        }
    }

    pub fn finish(self, stream: &mut TimedStream, findings: &mut Findings) {
        let code = self.chooser.walker.code;
        for (set, counts) in code.emissions.sets.iter().zip(&self.pairings) {
            for (kind, &count) in counts.iter().enumerate().filter(|entry| *entry.1 > 0) {
                let token = u8::try_from(kind).ok().map(|kind| code.kinds.token_kind(kind));
                stream
                    .evidence
                    .add(Observation::InstructionToken { class: set.class, token }, count);
            }
        }
        stream.evidence.merge(self.evidence);
        stream.stream.store.keep_lines(self.pool);
        stream.out_of_memory |= self.out_of_memory;
        findings.add(self.findings);
    }

    /// Places a wave if that depends on no other and changes no record. Else returns `None`.
    pub fn place_independent(
        &mut self,
        index: usize,
        timed: &mut TimedWave,
        records: (&Store, &[u32; 256]),
    ) -> Option<Doubts> {
        let has_flags = self.chooser.walker.code.emissions.has_second_tokens();
        let tokens = WaveTokens::new(timed, records, has_flags.then_some(&mut self.flags));
        let is_lost = timed.wave.verdict == Verdict::Lost;
        let choice = (!is_lost)
            .then(|| self.chooser.independent_choice(&self.contexts[index], tokens))??;
        let decision = Decision::new(choice, timed, tokens, &self.chooser);
        if matches!(&decision.new, Ok(Some(placement)) if !placement.edits.is_empty()) {
            return None;
        }
        Some(self.apply(decision, index, timed, None).unwrap_or_default())
    }

    /// `deferred` is given for a second choice. Returns the doubts of a wave that got lines.
    pub fn place(
        &mut self,
        stream: &mut TimedStream,
        index: usize,
        deferred: Option<Draws>,
    ) -> Option<Doubts> {
        let (code, context) = (self.chooser.walker.code, &self.contexts[index]);
        if stream.waves[index].wave.verdict == Verdict::Lost {
            self.name_lost(&mut stream.waves[index].wave, context);
            return None;
        }
        let flags = code.emissions.has_second_tokens().then_some(&mut self.flags);
        let tokens = WaveTokens::of(stream, index, flags);
        let choice = match deferred {
            Some(draws) => self.chooser.second_choice(context, draws, tokens),
            None => (self.chooser.first_choice(context, tokens))
                .map_err(|draws| self.findings.deferred.push((index, draws)))
                .ok()?,
        };
        let decision = Decision::new(choice, &stream.waves[index], tokens, &self.chooser);
        if deferred.is_some() {
            self.note_misfit(&decision.choice, context);
        }
        self.apply(decision, index, &mut stream.waves[index], Some(&mut stream.stream.store))
    }

    /// Writes a decision to its wave. Only one with edits needs the `store`.
    fn apply(
        &mut self,
        Decision { choice, key, mut new, last_jump, prolog }: Decision,
        index: usize,
        timed: &mut TimedWave,
        store: Option<&mut Store>,
    ) -> Option<Doubts> {
        let (code, context) = (self.chooser.walker.code, &self.contexts[index]);
        let follows_queue = self.judge_queue(&choice, context);
        let skipped = timed.skipped().iter();
        let skipping_rules = skipped.fold(0, |all, token| all | code.rules.that_ignore(token.kind));
        let (wave, has_unknown_tokens) = (&mut timed.wave, timed.has_unknown_tokens);
        self.name(wave, &choice, context);
        let placement = match &mut new {
            Ok(Some(placement)) => &**placement,
            Ok(None) => self.chooser.placed.get(key).expect("it was found above"),
            Err(_) => {
                let (cause, mismatch, observation) = *new.err().expect("it failed");
                (wave.verdict, wave.cause) = (Verdict::Failed, Some(cause));
                wave.mismatch = Some(Box::new(mismatch));
                self.evidence.add(observation, 1);
                return None;
            }
        };
        let (records, edits) = (wave.slab.len(), &placement.edits);
        let edited = store.filter(|_| !edits.is_empty()).map_or(Ok(()), |store| {
            edits.apply_to_records(wave, (store, code.kinds), &mut self.draft)
        });
        let store_lines = || {
            let mut lines = &self.chooser.walker.alignment_of(&placement.fit).lines[..records];
            if !edits.is_empty() {
                edits.apply_to_lines(lines, &mut self.lines);
                lines = &self.lines;
            }
            self.pool.add(lines)
        };
        let Ok(lines) = edited.and_then(|()| placement.lines.map_or_else(store_lines, Ok)) else {
            (wave.verdict, wave.cause) = (Verdict::Failed, Some(Cause::SearchLimit));
            self.out_of_memory = true;
            return None;
        };
        let needed_rules = placement.needed_rules | skipping_rules;
        let doubts = Doubts {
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
        Some(doubts)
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
        let proposed = context.entry_of_head(self.commands);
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

impl Decision {
    fn new(choice: Choice, timed: &TimedWave, tokens: WaveTokens, chooser: &Chooser) -> Self {
        let code = chooser.walker.code;
        let key = choice.candidate.and_then(|candidate| tokens.key(&candidate.entry));
        let last_jump = tokens.anchors.last().copied();
        let prolog = last_jump.and_then(|_| prolog_length(tokens, code.kinds));
        let new = match choice.outcome {
            Ok(_) if chooser.placed.get(key).is_some() => Ok(None),
            Ok(fit) => {
                let alignment = chooser.walker.alignment_of(&fit);
                let fit = (fit, choice.doubts.repaired);
                Ok(Some(Box::new(Placement::new(fit, alignment, tokens, code))))
            }
            Err(stop) => {
                let has_unknown_tokens = timed.has_unknown_tokens;
                Err(Box::new(placement::failure(stop, has_unknown_tokens, tokens.kinds, code)))
            }
        };
        Self { choice, key, new, last_jump, prolog }
    }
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
