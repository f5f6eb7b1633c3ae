//! Which shader a wave ran.
//!
//! The first choice is the shader that the trace names, or if it names none, the one in flight that
//! fits. A wave that has no such shader waits until all the others are placed and any rules are
//! learned. Its second choice is then the first of these that fits:
//!
//! 1. The shader that the trace names, with a small repair.
//! 2. Another shader in flight, or any recorded shader, as it is.
//! 3. The shader that the trace names, or else one in flight, with as many repairs as are allowed.

use super::cache::PathCache;
use super::confidence::{Doubts, Rivals};
use super::path::{Fit, Start};
use super::placement::Placement;
use super::propose::{Proposals, Proposer, is_only_a_hint};
use super::search::Search;
use super::steps::Code;
use super::tokens::WaveTokens;
use super::trials::{Survey, Trials};
use super::walk::{Stop, Walker};
use super::window::{Candidate, Draws};
use crate::code::FunctionId;
use crate::sqtt::draws::{Commands, LaunchContext};
use crate::sqtt::kinds::pseudo;
use crate::trace::DecidedBy;
use crate::{HwStage, PerStage};

/// With repairs of up to this weight, a draw's own shader outranks a neighbour's that needs none.
const SMALL_REPAIR: u32 = 2;
/// If the trace names no shader, a repair is tried on this many of those that came furthest.
const MAX_SUSPECTS: usize = 4;
pub(super) struct Choice {
    pub candidate: Option<Candidate>,
    /// The lines of a fit are in [`Chooser::placed`], or else in [`Chooser::walker`].
    pub outcome: Result<Fit, Stop>,
    pub decided_by: Option<DecidedBy>,
    pub doubts: Doubts,
    pub event_is_certain: bool,
}

impl Choice {
    fn new(
        candidate: Candidate,
        outcome: Result<Fit, Stop>,
        by: DecidedBy,
        doubts: Doubts,
    ) -> Self {
        let decided_by = outcome.is_ok().then_some(by);
        Self { candidate: Some(candidate), outcome, decided_by, doubts, event_is_certain: false }
    }
}

pub(super) struct Chooser<'a> {
    pub walker: Walker<'a>,
    pub placed: PathCache<Box<Placement>>,
    beyond_repair: PathCache<()>,
    trials: Trials<'a>,
    commands: &'a Commands,
    pub proposer: Proposer<'a>,
    search: Search,
    /// No wave of the stage can belong to a draw before this one.
    cursors: PerStage<u32>,
}

impl<'a> Chooser<'a> {
    pub fn new(code: &'a Code<'a>, commands: &'a Commands, search: Search) -> Self {
        Self {
            walker: Walker::new(code),
            trials: Trials::new(code, commands),
            placed: PathCache::default(),
            beyond_repair: PathCache::default(),
            commands,
            proposer: Proposer::new(commands, code.program),
            search,
            cursors: PerStage::default(),
        }
    }

    /// Waves must come in the order of their starts. For one that needs a second choice, this
    /// returns the draws that were in flight.
    pub fn first_choice(
        &mut self,
        context: &LaunchContext,
        tokens: WaveTokens,
    ) -> Result<Choice, Draws> {
        let proposals = self.proposer.proposals(context);
        if proposals.is_empty() {
            let draws = self.draws(context);
            return self.by_order(context, draws, tokens).ok_or(draws);
        }
        self.if_named_fits(&proposals, context, tokens).ok_or_else(|| self.draws(context))
    }

    /// The first choice, if earlier waves have no bearing on it. Then waves can come in any order,
    /// but [`Self::pass_over`] must stand in for them among the others.
    pub fn independent_choice(
        &mut self,
        context: &LaunchContext,
        tokens: WaveTokens,
    ) -> Option<Choice> {
        let needs_cursors = context.position.is_none() && context.origin.stage()? != HwStage::Cs;
        let proposals = (!needs_cursors).then(|| self.proposer.proposals(context))?;
        self.if_named_fits(&proposals, context, tokens)
    }

    /// Notes a wave that fits the shader that the trace names.
    pub fn pass_over(&mut self, context: &LaunchContext) {
        if let Some((stage, position)) = context.origin.stage().zip(context.position) {
            self.cursors[stage] = position;
        }
    }

    fn if_named_fits(
        &mut self,
        proposals: &Proposals,
        context: &LaunchContext,
        tokens: WaveTokens,
    ) -> Option<Choice> {
        let &(own, by) = proposals.first()?;
        let fit = self.follow(&own, tokens).ok().filter(|fit| !fit.misses_main)?;
        self.pass_over(context);
        Some(self.as_named((own, by), fit, proposals, context, self.draws(context), tokens))
    }

    pub fn second_choice(
        &mut self,
        context: &LaunchContext,
        draws: Draws,
        tokens: WaveTokens,
    ) -> Choice {
        let proposals = self.proposer.proposals(context);
        let own = proposals.first().copied();
        let repaired = own.and_then(|own| Some((own, self.repair(&own.0, tokens)?)));
        let as_repaired = |this: &mut Self, own, fit| {
            let mut choice = this.as_named(own, fit, &proposals, context, draws, tokens);
            choice.doubts.repaired = true;
            choice
        };
        match (own, repaired) {
            (_, Some((own, (fit, ..=SMALL_REPAIR)))) if !is_only_a_hint(&own.0, context) => {
                return as_repaired(self, own, fit);
            }
            // The wave started in a prolog, so no other shader can fit it.
            (Some(own), _) if own.0.entry.location.is_none() => {
                if let Some((own, (fit, _))) = repaired {
                    return as_repaired(self, own, fit);
                } else if let Ok(fit) = self.follow(&own.0, tokens) {
                    return self.as_named(own, fit, &proposals, context, draws, tokens);
                }
            }
            _ => {}
        }
        let mut survey = self.trials.survey(&proposals, context, draws, tokens);
        let substitute = self.substitute(&proposals, &mut survey, context, draws, tokens);
        let doubts = |rivals| Doubts { rivals, is_substitute: true, ..Doubts::default() };
        if let Ok(Some((candidate, by, rivals))) = substitute {
            return Choice::new(candidate, self.follow(&candidate, tokens), by, doubts(rivals));
        } else if let Some((own, (fit, _))) = repaired {
            return as_repaired(self, own, fit);
        } else if let Some(&(other, by)) =
            proposals.get(1).filter(|it| it.0.entry.location.is_none())
        {
            return Choice::new(other, self.follow(&other, tokens), by, doubts(Rivals::None));
        }
        if own.is_none_or(|own| is_only_a_hint(&own.0, context))
            && let Some((candidate, fit, rivals)) = self.least_repaired(&survey, tokens)
        {
            let doubts = Doubts { repaired: true, ..doubts(rivals) };
            return Choice::new(candidate, Ok(fit), DecidedBy::Cursor, doubts);
        }
        let closest = own.map(|own| own.0).or(survey.failing.first().map(|it| it.0));
        let outcome = match (closest, substitute) {
            (Some(closest), _) => self.follow(&closest, tokens),
            (None, Ok(_)) => self.walker.follow(&Start::default(), tokens),
            (None, Err(out_of_steps)) => Err(out_of_steps),
        };
        let doubts = doubts(Rivals::None);
        Choice { candidate: closest, outcome, decided_by: None, doubts, event_is_certain: false }
    }

    /// The candidates that a wave without a first choice should have fitted, the likeliest first.
    /// There are none if it fits some other recorded shader as it is.
    pub fn suspects(
        &mut self,
        context: &LaunchContext,
        draws: Draws,
        tokens: WaveTokens,
    ) -> Vec<Candidate> {
        let proposals = self.proposer.proposals(context);
        let mut survey = self.trials.survey(&proposals, context, draws, tokens);
        match (self.substitute(&proposals, &mut survey, context, draws, tokens), proposals.first())
        {
            (Ok(Some(_)), _) => Vec::new(),
            (_, Some(own)) => vec![own.0],
            (_, None) => survey.failing.into_iter().map(|it| it.0).collect(),
        }
    }

    /// The choice of the shader that the trace names, with what speaks against it.
    fn as_named(
        &mut self,
        (own, by): (Candidate, DecidedBy),
        fit: Fit,
        proposals: &Proposals,
        context: &LaunchContext,
        draws: Draws,
        tokens: WaveTokens,
    ) -> Choice {
        // Hardware has confirmed where compute waves start, so other draws do not come into it.
        let draws = (own.stage != HwStage::Cs).then_some(draws);
        let mut doubts = Doubts { untried_shaders: true, ..Doubts::default() };
        if let Some(shader) = fit.shader {
            let aliases = self.trials.aliases(&own);
            let mut nearest = proposals.iter().map(|it| &it.0).chain(&aliases);
            let has_rival = nearest
                .any(|rival| self.trials.fits_too(rival, (&own, shader), tokens))
                || draws
                    .is_some_and(|draws| self.trials.any_fits_too(draws, (&own, shader), tokens));
            doubts.rivals = match has_rival {
                false => Rivals::None,
                true if context.recovering => Rivals::Tied,
                true => Rivals::Outranked,
            };
            doubts.untried_shaders = self.trials.has_untried_shaders(&own, draws, context);
        }
        let event_is_certain = own.command == context.sure_head();
        Choice { event_is_certain, ..Choice::new(own, Ok(fit), by, doubts) }
    }

    /// Chooses among the draws in flight for a wave whose shader the trace does not name.
    fn by_order(
        &mut self,
        context: &LaunchContext,
        draws: Draws,
        tokens: WaveTokens,
    ) -> Option<Choice> {
        let survey = self.trials.survey(&Proposals::new(), context, draws, tokens);
        let Some((best, rivals)) = survey.best(context, draws) else {
            let candidate = survey.unrecorded.filter(|_| self.proposer.draws_resolve)?;
            let doubts = Doubts { untried_shaders: true, ..Doubts::default() };
            let outcome = self.follow(&candidate, tokens);
            return Some(Choice::new(candidate, outcome, DecidedBy::Cursor, doubts));
        };
        let untried_shaders =
            best.position.is_none() || self.trials.has_untried_shaders(&best, Some(draws), context);
        let doubts = Doubts { rivals, untried_shaders, ..Doubts::default() };
        let mut choice = Choice::new(best, self.follow(&best, tokens), DecidedBy::Cursor, doubts);
        if rivals == Rivals::None && !untried_shaders {
            choice.event_is_certain = !best.repeated;
            self.cursors[best.stage] = self.cursors[best.stage].max(best.position.unwrap_or(0));
        }
        Some(choice)
    }

    /// Recorded code that fits as it is, in place of what the trace names: the other proposal, a
    /// shader in flight, or any shader. The error says that the search ran out of steps.
    fn substitute(
        &mut self,
        proposals: &Proposals,
        survey: &mut Survey,
        context: &LaunchContext,
        draws: Draws,
        tokens: WaveTokens,
    ) -> Result<Option<(Candidate, DecidedBy, Rivals)>, Stop> {
        if let Some(&(other, by)) = proposals.get(1)
            && matches!(self.trials.try_out(&other, tokens), Ok(Some(_)))
        {
            return Ok(Some((other, by, Rivals::Outranked)));
        } else if let Some((best, rivals)) = survey.best(context, draws) {
            return Ok(Some((best, DecidedBy::Cursor, rivals)));
        }
        // A wave that was restored after a context switch has no start to go by.
        let before_jump = tokens.before_first_jump().kinds;
        if !tokens.anchors.is_empty() && before_jump.iter().all(|&kind| kind == pseudo::CONTEXT) {
            return Ok(None);
        }
        let out_of_steps = Stop { record: 0, last_good: None, step: None, out_of_steps: true };
        let found = self.search.run(&mut self.trials.walker, tokens).ok_or(out_of_steps)?;
        let (code, stage) = (self.walker.code, context.origin.stage());
        let stage_of = |id: &FunctionId| code.program.function(*id).hw_stage;
        let is_foreign = |id: &FunctionId| stage.is_some() && stage_of(id) != stage;
        let Some(best) = found.iter().min_by_key(|id| is_foreign(id)) else { return Ok(None) };
        let entry = Start::of(code, *best).entry;
        let candidate = Candidate::new(entry, stage_of(best).unwrap_or(HwStage::Cs), None);
        if let Err(stop) = self.trials.try_out(&candidate, tokens) {
            survey.failing.push((candidate, stop));
            return Ok(None);
        }
        let equals = found.iter().filter(|id| is_foreign(id) == is_foreign(best)).count();
        Ok(Some((
            candidate,
            DecidedBy::Search,
            if equals > 1 { Rivals::Tied } else { Rivals::None },
        )))
    }

    /// Of the shaders that came furthest, the one that needs the fewest repairs.
    fn least_repaired(
        &mut self,
        survey: &Survey,
        tokens: WaveTokens,
    ) -> Option<(Candidate, Fit, Rivals)> {
        let suspects = survey.failing.iter().take(MAX_SUSPECTS);
        let repairable: Vec<_> =
            suspects.filter_map(|(it, _)| Some((it, self.repair(it, tokens)?.1))).collect();
        let &(best, least) = repairable.iter().min_by_key(|it| it.1)?;
        let is_tied = repairable.iter().filter(|it| it.1 == least).count() > 1;
        let rivals = if is_tied { Rivals::Tied } else { Rivals::None };
        Some((*best, self.repair(best, tokens)?.0, rivals))
    }

    /// Walks the wave from a candidate that may become the choice.
    fn follow(&mut self, candidate: &Candidate, tokens: WaveTokens) -> Result<Fit, Stop> {
        let key = tokens.key(&candidate.entry);
        if let Some(placement) = self.placed.get(key).filter(|it| !it.is_repaired) {
            return Ok(placement.fit);
        } else if let Some(&Err(stop)) = self.trials.outcomes.get(key) {
            return Err(stop);
        }
        let start = candidate.start(self.commands);
        let outcome = self.walker.follow(&start, tokens);
        if outcome.is_ok() && !self.walker.code.rules.learned.is_empty() {
            self.walker.mark_open_readings(&start, tokens, &mut self.trials.walker);
        }
        outcome.inspect_err(|&stop| self.trials.outcomes.insert(key, Err(stop), 0))
    }

    /// As [`Self::follow`] for a wave that does not fit, with the weight of its repairs.
    fn repair(&mut self, candidate: &Candidate, tokens: WaveTokens) -> Option<(Fit, u32)> {
        let key = tokens.key(&candidate.entry);
        if self.walker.code.rules.options.strict || self.beyond_repair.get(key).is_some() {
            return None;
        } else if let Some(placement) = self.placed.get(key) {
            return Some((placement.fit, placement.repair_weight));
        }
        let fit = self.walker.repair(&candidate.start(self.commands), tokens);
        let Some(fit) = fit.filter(|fit| !fit.misses_main) else {
            self.beyond_repair.insert(key, (), 0);
            return None;
        };
        Some((fit, self.walker.alignment_of(&fit).repair_weight()))
    }

    fn draws(&self, context: &LaunchContext) -> Draws {
        let stage = context.origin.stage();
        // No graphics stage can be behind the pixel stage.
        let own = self.cursors[stage.unwrap_or(HwStage::Ps)];
        let pixels = if stage == Some(HwStage::Cs) { 0 } else { self.cursors[HwStage::Ps] };
        Draws::new(context, context.position.unwrap_or(own.max(pixels)))
    }
}
