//! What the user has chosen, which every view follows.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::Result;
use rgp_decoder::ApiStage;
use rgp_decoder::code::Line;

use super::action::Direction;
use crate::analysis::frame::events::costliest_event;
use crate::analysis::frame::passes::Pass;
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::session::{Session, Start, costliest_with_waves};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    #[default]
    Cycles,
    /// At this shader clock.
    Time { hz: f64 },
}

/// Tells one choice of a pass from any other, for the keys of jobs. `None` is the whole frame.
pub type PassId = Option<u64>;

/// The session of a pass.
#[derive(Clone)]
pub struct Narrowed {
    id: u64,
    pub session: Arc<Session>,
}

impl PartialEq for Narrowed {
    fn eq(&self, other: &Self) -> bool {
        self.id == other.id
    }
}

impl std::fmt::Debug for Narrowed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.session.pass().fmt(f)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
    /// The shader, the event and the wave are within it.
    pub pass: Option<Narrowed>,
    pub shader: Option<ShaderKey>,
    /// Narrows the shader's waves to an event and a range of lifetimes.
    pub filter: WaveFilter,
    /// All of the waves that are left, or one of them.
    pub pick: Pick,
    /// Timing opens on it, or with `None` on the hottest line, and keeps it on its cursor.
    /// A view may set it so that `1` shows the ISA at its own cursor.
    pub line: Option<Line>,
    pub stage: Option<ApiStage>,
    pub metric: Metric,
    pub statistic: Statistic,
    pub unit: Unit,
}

impl Selection {
    /// The costliest shader, by frame time unless too little of that is known.
    pub fn first(session: &Session) -> Self {
        let metric = if session.ranks_by_frame_time() { Metric::Frame } else { Metric::Latency };
        let mut selection = Self { metric, ..Self::default() };
        _ = selection.go_to(session, &Start::default());
        selection
    }

    /// Chooses all that `start` names, its pass included.
    pub fn open_at(&mut self, whole: &Arc<Session>, start: &Start) -> Result<()> {
        if let Some(label) = &start.pass {
            self.choose_pass(whole, whole.find_pass(label)?);
        }
        let session = self.pass.as_ref().map_or(whole, |pass| &pass.session).clone();
        self.stage = start.stage;
        self.go_to(&session, start)
    }

    /// Narrows everything to a pass, and goes to its costliest shader.
    pub fn choose_pass(&mut self, whole: &Arc<Session>, pass: Pass) {
        static CHOICES: AtomicU64 = AtomicU64::new(0);
        let session = Arc::new(whole.narrow(pass));
        (self.shader, self.stage) = (None, None);
        _ = self.go_to(&session, &Start::default());
        self.pass = Some(Narrowed { id: CHOICES.fetch_add(1, Ordering::Relaxed), session });
    }

    pub fn pass_id(&self) -> PassId {
        self.pass.as_ref().map(|pass| pass.id)
    }

    /// Returns to the whole frame if a shader, an event or a wave outside the pass has been chosen.
    pub fn leave_pass_if_outside(&mut self) {
        let Some(Narrowed { session, .. }) = &self.pass else { return };
        let is_inside = self.shader.is_none_or(|shader| session.shader(shader).is_some())
            && self.event().is_none_or(|event| session.holds(Some(event)))
            && self
                .wave()
                .is_none_or(|wave| session.holds(session.trace.waves[wave as usize].event));
        self.pass.take_if(|_| !is_inside);
    }

    /// Those that the stage filter lets through, costliest first.
    fn shaders<'a>(&self, session: &'a Session) -> Vec<&'a ShaderRow> {
        let mut rows = session.costliest_first(self.metric == Metric::Frame);
        rows.retain(|row| self.shows(row));
        rows
    }

    /// Chooses what `start` names, in place of the shader, its waves and the line.
    pub fn go_to(&mut self, session: &Session, start: &Start) -> Result<()> {
        let place = start.find(session)?;
        if let Some(shader) = place.shader {
            self.choose_shader(session, shader);
        }
        (self.filter.event, self.pick) = (place.filter.event, place.filter.pick);
        self.line = place.line;
        Ok(())
    }

    /// The shader's waves that pass the filter, in order of number.
    pub fn candidates(&self, session: &Session) -> Vec<u32> {
        let all = self.shader.map_or(&[][..], |shader| session.waves_of(shader));
        self.filter.apply(&session.trace, all)
    }

    /// The current set of waves, in order of number.
    pub fn waves(&self, session: &Session) -> Vec<u32> {
        match self.pick {
            Pick::One(wave) => vec![wave],
            pick => {
                WaveFilter { event: None, pick }.apply(&session.trace, &self.candidates(session))
            }
        }
    }

    /// The wave, if the set is one that was chosen by number.
    pub fn wave(&self) -> Option<u32> {
        if let Pick::One(wave) = self.pick { Some(wave) } else { None }
    }

    pub fn event(&self) -> Option<u32> {
        self.filter.event
    }

    /// The chosen event, the chosen wave's, or the one in which the chosen shader cost most.
    pub fn nearest_event(&self, session: &Session) -> Option<u32> {
        let of_wave = || session.trace.waves[self.wave()? as usize].event;
        let of_shader = || costliest_event(&session.trace, session.waves_of(self.shader?));
        self.event().or_else(of_wave).or_else(of_shader)
    }

    /// All waves of a shader. A stage filter that would hide it is dropped.
    pub fn choose_shader(&mut self, session: &Session, shader: ShaderKey) {
        (self.shader, self.line) = (Some(shader), None);
        (self.filter, self.pick) = Default::default();
        self.stage = self.stage.filter(|stage| shader.api_stages(&session.program).contains(stage));
    }

    /// One wave, and with it its shader. The filter and the line stay if they fit it.
    pub fn choose_wave(&mut self, session: &Session, wave: u32) {
        let Some(found) = session.trace.waves.get(wave as usize) else { return };
        let ran = |shader| session.waves_of(shader).binary_search(&wave).is_ok();
        if !self.shader.is_some_and(ran) {
            self.choose_shader(session, ShaderKey::of(found));
        }
        if self.filter != WaveFilter::default() && !self.candidates(session).contains(&wave) {
            self.filter = WaveFilter::default();
        }
        self.pick = Pick::One(wave);
    }

    /// The costliest shader of an event, narrowed to that event.
    pub fn choose_event(&mut self, session: &Session, event: u32) -> Result<()> {
        self.go_to(session, &Start { event: Some(event), ..Start::default() })
    }

    /// Whether the stage filter lets a shader through.
    pub fn shows(&self, shader: &ShaderRow) -> bool {
        self.stage.is_none_or(|stage| shader.api_stages.contains(&stage))
    }

    /// Goes from all stages to PS, through the others that there are, and back, each time to the
    /// costliest shader. False if no shader has a stage.
    pub fn next_stage(&mut self, session: &Session) -> bool {
        let has =
            |stage: &ApiStage| session.shaders().iter().any(|row| row.api_stages.contains(stage));
        let mut stages: Vec<_> = ApiStage::ALL.iter().copied().filter(has).collect();
        stages.sort_by_key(|&stage| stage != ApiStage::Ps);
        let position = stages.iter().position(|&stage| Some(stage) == self.stage);
        self.stage = stages.get(position.map_or(0, |position| position + 1)).copied();
        let costliest = costliest_with_waves(self.shaders(session)).map(|row| row.key);
        if let Some(shader) = costliest.filter(|_| costliest != self.shader && !stages.is_empty()) {
            self.choose_shader(session, shader);
        }
        !stages.is_empty()
    }

    /// In order of cost, among those of the stage. False if there is no other.
    pub fn step_shader(&mut self, session: &Session, direction: Direction) -> bool {
        let keys: Vec<_> = self.shaders(session).into_iter().map(|row| row.key).collect();
        let next = direction.neighbour(&keys, self.shader).filter(|&key| Some(key) != self.shader);
        next.inspect(|&shader| self.choose_shader(session, shader)).is_some()
    }

    /// Through the events of the shader, with all of them as one more step. False if it has none.
    pub fn step_event(&mut self, session: &Session, direction: Direction) -> bool {
        let row = self.shader.and_then(|shader| session.shader(shader));
        let events = row.iter().flat_map(|row| &row.events).map(|&event| Some(event));
        let steps: Vec<_> = [None].into_iter().chain(events).collect();
        self.filter.event = direction.neighbour(&steps, Some(self.filter.event)).flatten();
        if self.wave().is_some() && steps.len() > 1 {
            self.pick = Pick::All;
        }
        steps.len() > 1
    }
}
