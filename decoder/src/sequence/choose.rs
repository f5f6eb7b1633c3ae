//! Which shader a wave ran, and how sure that is.
//!
//! The queues and registers propose one, then the draws in flight propose theirs, then all recorded
//! shaders are tried. Each proposal stands or falls by its fit.

use std::rc::Rc;

use arrayvec::ArrayVec;

use super::memo::{Memo, Placement};
use super::path::{Path, Trail};
use super::rivals::{Rivals, Roster};
use super::search::Search;
use super::steps::Code;
use super::walk::{Stop, Walker};
use super::window::{Candidate, Draws, Window};
use crate::HwStage;
use crate::code::FunctionId;
use crate::sqtt::draws::{Commands, Entry, Origin, Sighting, Spot};
use crate::sqtt::kinds::pseudo;
use crate::trace::{Confidence, DecidedBy};

pub(super) struct Choice {
    pub candidate: Option<Candidate>,
    /// On success, the lines are in [`Chooser::placed`], or else in [`Chooser::walker`].
    pub outcome: Result<Path, Stop>,
    pub decided_by: Option<DecidedBy>,
    pub confidence: Confidence,
    pub event_is_certain: bool,
    /// Other shaders fit too.
    pub contested: bool,
}

impl Choice {
    fn new(candidate: Option<Candidate>, outcome: Result<Path, Stop>) -> Self {
        let confidence = Confidence::Inferred;
        Self {
            candidate,
            outcome,
            decided_by: None,
            confidence,
            event_is_certain: false,
            contested: false,
        }
    }

    fn decided(candidate: Candidate, outcome: Result<Path, Stop>, by: DecidedBy) -> Self {
        Self { decided_by: outcome.is_ok().then_some(by), ..Self::new(Some(candidate), outcome) }
    }
}

pub(super) struct Chooser<'a> {
    pub walker: Walker<'a>,
    /// Tries candidates without touching the lines of the chosen one.
    trial: Walker<'a>,
    pub placed: Memo<Placement>,
    tried: Memo<Result<Option<FunctionId>, Stop>>,
    rivals: Memo<Rc<Rivals>>,
    roster: Rc<Roster>,
    commands: &'a Commands,
    search: Search,
    /// By stage, and one more for waves of unknown stage.
    windows: [Window; 6],
    /// By stage: no wave can belong to a draw before this one.
    cursors: [u32; 5],
    /// Some draw's registers point at recorded code, so an address that does not is believable.
    draws_resolve: bool,
}

impl<'a> Chooser<'a> {
    pub fn new(code: &'a Code<'a>, commands: &'a Commands, search: Search) -> Self {
        let draws = commands.works.iter().filter(|work| !work.is_dispatch);
        let mut entries = draws.flat_map(|work| work.entries).filter_map(|id| commands.entry(id));
        let draws_resolve = entries.any(|entry| entry.shader().is_some());
        let (walker, trial, windows) = (Walker::new(code), Walker::new(code), Default::default());
        let (placed, tried, rivals) = Default::default();
        Self {
            walker,
            trial,
            placed,
            tried,
            rivals,
            roster: Rc::new(Roster::new(commands)),
            commands,
            search,
            windows,
            cursors: [0; 5],
            draws_resolve,
        }
    }

    /// What the queue's head and the compute register say, recorded code first.
    pub fn proposals(&self, sighting: &Sighting) -> ArrayVec<(Candidate, DecidedBy), 2> {
        let mut proposals = ArrayVec::new();
        let Some(stage) = sighting.origin.stage() else { return proposals };
        let of_head =
            sighting.head.and_then(|work| self.commands.work(work).entries[stage as usize]);
        let of_register = sighting.registers[stage as usize].filter(|_| stage == HwStage::Cs);

        for (id, by) in [(of_register, DecidedBy::Register), (of_head, DecidedBy::Queue)] {
            let believable = |entry: &Entry| {
                let is_sure = stage == HwStage::Cs || self.draws_resolve && !sighting.recovering;
                entry.spot.is_some() || !entry.stale && is_sure
            };
            if let Some(entry) = self.commands.entry(id).filter(believable) {
                let heads =
                    self.commands.entry(of_head).is_some_and(|head| head.spot == entry.spot);
                let work =
                    sighting.head.filter(|_| heads).or_else(|| self.dispatch_of(entry, sighting));
                proposals.push((Candidate::new(entry, stage, work), by));
            }
        }
        if matches!(&proposals[..], [first, second] if first.0.entry.spot == second.0.entry.spot) {
            proposals.pop();
        }
        // Where the two differ on the graphics queue, the register's copy may be late.
        let queue_first = matches!(sighting.origin, Origin::Stage(_));
        proposals.sort_by_key(|(it, by)| {
            (it.entry.spot.is_none(), queue_first != (*by == DecidedBy::Queue))
        });
        proposals
    }

    /// The graphics queue's latest dispatch of a shader.
    fn dispatch_of(&self, entry: Entry, sighting: &Sighting) -> Option<u32> {
        let issued = &self.commands.graphics[..sighting.issued as usize];
        let mut recent =
            issued.iter().rev().take(64).filter(|_| matches!(sighting.origin, Origin::Stage(_)));
        let own =
            |work: u32| self.commands.entry(self.commands.work(work).entries[HwStage::Cs as usize]);
        recent.find(|&&work| own(work).is_some_and(|own| own.spot == entry.spot)).copied()
    }

    fn pipeline(&self, candidate: &Candidate) -> Option<u64> {
        candidate.work.and_then(|work| self.commands.work(work).pipeline)
    }

    fn follow(&mut self, candidate: &Candidate, trail: Trail) -> Result<Path, Stop> {
        match self.placed.get(trail.way(&candidate.entry)) {
            Some(placement) => Ok(placement.path),
            None => self.walker.follow(&candidate.entry, self.pipeline(candidate), trail),
        }
    }

    /// The shader that a wave would have run from this candidate, if one is recorded.
    fn try_out(&mut self, candidate: &Candidate, trail: Trail) -> Result<Option<FunctionId>, Stop> {
        if candidate.entry.spot.is_none() && trail.anchors.is_empty() {
            return Ok(None);
        }
        let way = trail.way(&candidate.entry);
        if let Some(&known) = self.tried.get(way) {
            return known;
        }
        let outcome = self.trial.follow(&candidate.entry, self.pipeline(candidate), trail);
        let outcome = outcome.map(|path| path.shader);
        self.tried.insert(way, outcome, 0);
        outcome
    }

    fn draws(&self, sighting: &Sighting) -> Draws {
        let stage = sighting.origin.stage();
        // No stage can be behind the pixel stage, but for compute.
        let own = self.cursors[stage.unwrap_or(HwStage::Ps) as usize];
        let pixels =
            if stage == Some(HwStage::Cs) { 0 } else { self.cursors[HwStage::Ps as usize] };
        Draws::new(sighting, sighting.position.unwrap_or(own.max(pixels)))
    }

    fn with_window<T>(
        &mut self,
        sighting: &Sighting,
        draws: Draws,
        work: impl FnOnce(&mut Self, &Window) -> T,
    ) -> T {
        let index = sighting.origin.stage().map_or(5, |stage| stage as usize);
        let mut window = std::mem::take(&mut self.windows[index]);
        window.update(self.commands, draws);
        let result = work(self, &window);
        self.windows[index] = window;
        result
    }

    pub fn choose(&mut self, sighting: &Sighting, trail: Trail) -> Choice {
        let proposals = self.proposals(sighting);
        let mut failure = None;
        for &(candidate, by) in &proposals {
            let outcome = self.follow(&candidate, trail);
            let mut choice = Choice::decided(candidate, outcome, by);
            if let Ok(path) = outcome {
                self.weigh(&mut choice, path.shader, &proposals, sighting, trail);
                return choice;
            }
            failure.get_or_insert(choice);
        }
        self.with_window(sighting, self.draws(sighting), |this, window| {
            this.among(window, &proposals, sighting, trail, failure)
        })
    }

    /// Sets the confidence of a proposal that fits.
    fn weigh(
        &mut self,
        choice: &mut Choice,
        shader: Option<FunctionId>,
        proposals: &[(Candidate, DecidedBy)],
        sighting: &Sighting,
        trail: Trail,
    ) {
        let Some(chosen) = choice.candidate else { return };
        choice.event_is_certain = chosen.work == sighting.sure_head();
        if let Some(position) = sighting.position {
            self.cursors[chosen.stage as usize] = position;
        }
        let Some(shader) = shader else { return };
        // Hardware has confirmed where compute waves start, so other draws do not come into it.
        let draws = (chosen.stage != HwStage::Cs).then(|| self.draws(sighting));
        let (tenants, fit) = (self.tenants(&chosen), (&chosen, shader));
        let mut nearest = proposals.iter().map(|it| &it.0).chain(&tenants);
        choice.contested = nearest.any(|rival| self.fits_too(rival, fit, trail))
            || draws.is_some_and(|draws| self.any_fits_too(draws, fit, trail));
        if !choice.contested && self.is_alone(&chosen, draws, sighting) {
            choice.confidence = Confidence::Exact;
        } else if choice.contested && sighting.recovering {
            choice.confidence = Confidence::Ambiguous;
        }
    }

    fn any_fits_too(&mut self, draws: Draws, fit: (&Candidate, FunctionId), trail: Trail) -> bool {
        let (commands, way) = (self.commands, trail.way(&fit.0.entry));
        let rivals = self.rivals.get(way).cloned().unwrap_or_else(|| {
            let rivals = Rc::new(Rivals::new());
            self.rivals.insert(way, rivals.clone(), Rivals::SLOTS / 16);
            rivals
        });
        let roster = self.roster.clone();
        roster.any_fits((commands, &draws), &rivals, |rival| self.fits_too(&rival, fit, trail))
    }

    /// Whether a rival fits as another shader than the chosen one's.
    fn fits_too(
        &mut self,
        rival: &Candidate,
        (chosen, shader): (&Candidate, FunctionId),
        trail: Trail,
    ) -> bool {
        let program = self.walker.code.program;
        let code_of = |spot: Spot| (program.function(spot.function).code_hash, spot.offset);
        match rival.entry.spot {
            Some(spot) if spot.function == shader => false,
            Some(spot) if chosen.entry.spot.map(code_of) == Some(code_of(spot)) => true,
            Some(spot) if self.trial.parts_at_once(spot, trail) => false,
            _ => self
                .try_out(rival, trail)
                .is_ok_and(|other| other.is_some_and(|other| other != shader)),
        }
    }

    /// Other code that was loaded at a candidate's address.
    fn tenants(&self, candidate: &Candidate) -> Vec<Candidate> {
        let spots = candidate
            .entry
            .spot
            .map(|spot| self.walker.other_tenants(spot, self.pipeline(candidate)));
        let tenant =
            |spot| Candidate { entry: Entry { spot: Some(spot), ..candidate.entry }, ..*candidate };
        spots.into_iter().flatten().map(tenant).collect()
    }

    /// Chooses when no proposal fits.
    fn among(
        &mut self,
        window: &Window,
        proposals: &[(Candidate, DecidedBy)],
        sighting: &Sighting,
        trail: Trail,
        mut failure: Option<Choice>,
    ) -> Choice {
        let stage = sighting.origin.stage();
        let is_own = |candidate: &Candidate| stage.is_none_or(|stage| stage == candidate.stage);
        let tenants: Vec<_> =
            proposals.iter().flat_map(|proposal| self.tenants(&proposal.0)).collect();
        let (mut fitting, mut unrecorded) = (Vec::<(Candidate, FunctionId)>::new(), None);
        for candidate in tenants.iter().chain(&window.candidates) {
            match self.try_out(candidate, trail) {
                Ok(Some(shader)) if fitting.iter().any(|fit| fit.1 == shader) => {}
                Ok(Some(shader)) => fitting.push((*candidate, shader)),
                Ok(None)
                    if is_own(candidate) && !candidate.entry.stale && candidate.work.is_some() =>
                {
                    unrecorded.get_or_insert(*candidate);
                }
                Err(stop) if proposals.is_empty() && is_own(candidate) => {
                    let reach = |choice: &Choice| choice.outcome.err().map(|stop| stop.record);
                    if failure.as_ref().and_then(reach) < Some(stop.record) {
                        failure = Some(Choice::new(Some(*candidate), Err(stop)));
                    }
                }
                _ => {}
            }
        }
        let rank =
            |it: &Candidate| (!is_own(it), it.position.is_none_or(|at| at < window.draws.cursor));
        if let Some(&(best, _)) = fitting.iter().min_by_key(|fit| rank(&fit.0)) {
            let mut choice = Choice::decided(best, self.follow(&best, trail), DecidedBy::Cursor);
            choice.contested = fitting.len() > 1;
            if fitting.iter().filter(|fit| rank(&fit.0) == rank(&best)).count() > 1 {
                choice.confidence = Confidence::Ambiguous;
            } else if !choice.contested
                && best.position.is_some()
                && self.is_alone(&best, Some(window.draws), sighting)
            {
                (choice.confidence, choice.event_is_certain) = (Confidence::Exact, !best.repeated);
                let cursor = &mut self.cursors[best.stage as usize];
                *cursor = best.position.unwrap_or(0).max(*cursor);
            }
            return choice;
        }
        // A wave that fails on the proposed shader is not excused by a neighbour without code.
        if let Some(candidate) = unrecorded.filter(|_| self.draws_resolve && proposals.is_empty()) {
            return Choice::decided(candidate, self.follow(&candidate, trail), DecidedBy::Cursor);
        }
        self.search(stage, trail, failure)
    }

    fn search(&mut self, stage: Option<HwStage>, trail: Trail, failure: Option<Choice>) -> Choice {
        let program = self.walker.code.program;
        // A wave that was restored after a context switch has no start to go by.
        let starts_blind = trail.anchors.first().is_some_and(|anchor| {
            trail.kinds.iter().take(anchor.record as usize).all(|&kind| kind == pseudo::CONTEXT)
        });
        let found =
            if starts_blind { Some(Vec::new()) } else { self.search.run(&mut self.trial, trail) };
        let is_foreign =
            |id: &FunctionId| stage.is_some_and(|it| program.function(*id).hw_stage != Some(it));
        if let Some((found, &best)) =
            found.as_ref().and_then(|all| Some((all, all.iter().min_by_key(|id| is_foreign(id))?)))
        {
            let function = program.function(best);
            let entry = Entry {
                address: Some(function.address),
                spot: Some(Spot::start(best)),
                ..Entry::default()
            };
            let candidate = Candidate::new(entry, function.hw_stage.unwrap_or(HwStage::Cs), None);
            let mut choice =
                Choice::decided(candidate, self.follow(&candidate, trail), DecidedBy::Search);
            if found.iter().filter(|id| is_foreign(id) == is_foreign(&best)).count() > 1 {
                choice.confidence = Confidence::Ambiguous;
            }
            if choice.outcome.is_ok() || failure.is_none() {
                return choice;
            }
        }
        failure.unwrap_or_else(|| {
            let out_of_steps = Stop { record: 0, last_good: None, step: None, out_of_steps: true };
            let outcome = self.walker.follow(&Entry::default(), None, trail);
            Choice::new(None, if found.is_some() { outcome } else { Err(out_of_steps) })
        })
    }

    /// The one stage whose shaders in flight fit a wave, whatever its launcher bits say.
    pub fn stage_by_fit(&mut self, sighting: &Sighting, trail: Trail) -> Option<HwStage> {
        let (draws, mut stages) =
            (Draws::new(sighting, sighting.issued.saturating_sub(24)), Vec::new());
        self.with_window(sighting, draws, |this, window| {
            for candidate in &window.candidates {
                if !stages.contains(&candidate.stage)
                    && matches!(this.try_out(candidate, trail), Ok(Some(_)))
                {
                    stages.push(candidate.stage);
                }
            }
        });
        (stages.len() == 1).then(|| stages[0])
    }

    /// Whether every shader that the wave could have run was there to be tried.
    fn is_alone(&self, chosen: &Candidate, draws: Option<Draws>, sighting: &Sighting) -> bool {
        let stage = sighting.origin.stage();
        let counts = |other| other == chosen.stage || stage.is_none_or(|stage| stage == other);
        let confirmed = chosen.stage == HwStage::Cs && stage == Some(HwStage::Cs);
        let in_doubt = chosen.entry.stale || sighting.recovering && !confirmed;
        !in_doubt && draws.is_none_or(|it| !it.clipped && !self.roster.lacks_code(&it, counts))
    }
}
