//! Tries a wave on shaders other than the chosen one, without keeping their lines.

use std::cmp::Reverse;
use std::sync::Arc;

use super::cache::PathCache;
use super::confidence::Rivals;
use super::in_flight::DrawShaders;
use super::path::Start;
use super::propose::{Proposals, is_only_a_hint};
use super::steps::Code;
use super::tokens::WaveTokens;
use super::walk::{Stop, Walker};
use super::window::{Candidate, Draws, Window};
use crate::code::FunctionId;
use crate::sqtt::draws::{CodeOffset, Commands, LaunchContext};
use crate::{HwStage, PerStage};

/// The draws before a wave's start whose shaders test its stage bits.
const STAGE_PROBE_DRAWS: u32 = 24;

/// What trying a wave on the shaders of a window found.
#[derive(Default)]
pub(super) struct Survey {
    /// One candidate for each shader that fits.
    fitting: Vec<Candidate>,
    /// The first of the wave's stage whose code is not recorded.
    pub unrecorded: Option<Candidate>,
    /// Those of the wave's stage that do not fit, the one that came furthest first.
    pub failing: Vec<(Candidate, Stop)>,
}

pub(super) struct Trials<'a> {
    pub walker: Walker<'a>,
    /// The shader that a path is in, or where it stops.
    pub outcomes: PathCache<Result<Option<FunctionId>, Stop>>,
    shaders: Arc<DrawShaders>,
    commands: &'a Commands,
    windows: PerStage<Window>,
    window_of_no_stage: Window,
}

impl<'a> Trials<'a> {
    pub fn new(code: &'a Code<'a>, commands: &'a Commands) -> Self {
        let (outcomes, windows, window_of_no_stage) = Default::default();
        let (walker, shaders) = (Walker::new(code), Arc::new(DrawShaders::new(commands)));
        Self { walker, outcomes, shaders, commands, windows, window_of_no_stage }
    }

    /// The one stage whose shaders in flight fit a wave, whatever its launcher bits say.
    pub fn stage_by_fit(&mut self, context: &LaunchContext, tokens: WaveTokens) -> Option<HwStage> {
        let draws = Draws::new(context, context.issued.saturating_sub(STAGE_PROBE_DRAWS));
        let mut stages = Vec::new();
        self.for_each_in_flight(context, draws, |this, candidate| {
            if !stages.contains(&candidate.stage)
                && matches!(this.try_out(candidate, tokens), Ok(Some(_)))
            {
                stages.push(candidate.stage);
            }
        });
        (stages.len() == 1).then(|| stages[0])
    }

    /// Tries a wave on the other code at the proposed addresses, and on all shaders in flight.
    pub fn survey(
        &mut self,
        proposals: &Proposals,
        context: &LaunchContext,
        draws: Draws,
        tokens: WaveTokens,
    ) -> Survey {
        let (mut survey, mut shaders) = (Survey::default(), Vec::new());
        let mut try_out = |this: &mut Self, candidate: &Candidate| {
            let is_own_stage = context.origin.stage().is_none_or(|it| it == candidate.stage);
            match this.try_out(candidate, tokens) {
                Ok(Some(shader)) if !shaders.contains(&shader) => {
                    shaders.push(shader);
                    survey.fitting.push(*candidate);
                }
                Ok(None)
                    if is_own_stage && !candidate.entry.stale && candidate.command.is_some() =>
                {
                    survey.unrecorded.get_or_insert(*candidate);
                }
                Err(stop) if is_own_stage => survey.failing.push((*candidate, stop)),
                _ => {}
            }
        };
        for alias in proposals.iter().flat_map(|it| self.aliases(&it.0)).collect::<Vec<_>>() {
            try_out(self, &alias);
        }
        self.for_each_in_flight(context, draws, try_out);
        survey.failing.sort_by_key(|(_, stop)| Reverse(stop.record));
        survey
    }

    /// The shader that a wave would have run from this candidate, if one is recorded.
    pub fn try_out(
        &mut self,
        candidate: &Candidate,
        tokens: WaveTokens,
    ) -> Result<Option<FunctionId>, Stop> {
        if candidate.entry.location.is_none() && tokens.anchors.is_empty() {
            return Ok(None);
        }
        let key = tokens.key(&candidate.entry);
        if let Some(&known) = self.outcomes.get(key) {
            return known;
        }
        let outcome = self.walker.follow(&candidate.start(self.commands), tokens);
        let outcome = outcome.map(|fit| fit.shader);
        self.outcomes.insert(key, outcome, 0);
        outcome
    }

    pub fn any_fits_too(
        &mut self,
        draws: Draws,
        chosen: (&Candidate, FunctionId),
        tokens: WaveTokens,
    ) -> bool {
        let shaders = self.shaders.clone();
        let mut rivals = shaders.candidates(self.commands, &draws);
        rivals.any(|rival| self.fits_too(&rival, chosen, tokens))
    }

    /// Whether a rival fits, and is another shader than the chosen one.
    pub fn fits_too(
        &mut self,
        rival: &Candidate,
        (chosen, shader): (&Candidate, FunctionId),
        tokens: WaveTokens,
    ) -> bool {
        let program = self.walker.code.program;
        let code_at = |at: CodeOffset| (program.function(at.function).code_hash, at.offset);
        match rival.entry.location {
            Some(at) if at.function == shader => false,
            Some(at) if chosen.entry.location.map(code_at) == Some(code_at(at)) => true,
            Some(at) if self.walker.fails_at_once(at, tokens) => false,
            _ => matches!(self.try_out(rival, tokens), Ok(Some(other)) if other != shader),
        }
    }

    /// See [`Doubts::untried_shaders`](super::confidence::Doubts::untried_shaders).
    pub fn has_untried_shaders(
        &self,
        chosen: &Candidate,
        draws: Option<Draws>,
        context: &LaunchContext,
    ) -> bool {
        let stage = context.origin.stage();
        let counts = |other| other == chosen.stage || stage.is_none_or(|stage| stage == other);
        is_only_a_hint(chosen, context)
            || draws.is_some_and(|draws| draws.clipped || self.shaders.lacks_code(&draws, counts))
    }

    /// Other code that was loaded at a candidate's address.
    pub fn aliases(&self, candidate: &Candidate) -> Vec<Candidate> {
        let Start { entry, pipeline } = candidate.start(self.commands);
        let locations = entry.location.map(|at| self.walker.code.aliases(at, pipeline));
        let alias = |at| {
            let mut alias = *candidate;
            alias.entry.location = Some(at);
            alias
        };
        locations.into_iter().flatten().map(alias).collect()
    }

    fn for_each_in_flight(
        &mut self,
        context: &LaunchContext,
        draws: Draws,
        mut visit: impl FnMut(&mut Self, &Candidate),
    ) {
        let stage = context.origin.stage();
        let mut window = std::mem::take(self.window(stage));
        window.update(self.commands, draws);
        window.candidates.iter().for_each(|candidate| visit(self, candidate));
        *self.window(stage) = window;
    }

    fn window(&mut self, stage: Option<HwStage>) -> &mut Window {
        stage.map_or(&mut self.window_of_no_stage, |stage| &mut self.windows[stage])
    }
}

impl Survey {
    /// Of those that fit, one of the wave's own stage is better, and then one that is not behind
    /// the cursor. Among equals, the first in the window counts.
    pub fn best(&self, context: &LaunchContext, draws: Draws) -> Option<(Candidate, Rivals)> {
        let rank = |it: &&Candidate| {
            let is_foreign = context.origin.stage().is_some_and(|stage| stage != it.stage);
            (is_foreign, it.position.is_none_or(|position| position < draws.cursor))
        };
        let best = self.fitting.iter().min_by_key(rank)?;
        let rivals = match self.fitting.iter().filter(|it| rank(it) == rank(&best)).count() {
            2.. => Rivals::Tied,
            _ if self.fitting.len() > 1 => Rivals::Outranked,
            _ => Rivals::None,
        };
        Some((*best, rivals))
    }
}
