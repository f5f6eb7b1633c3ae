//! What the user has chosen, which every view follows.

use anyhow::Result;
use rgp_decoder::ApiStage;
use rgp_decoder::code::Line;

use super::action::Direction;
use crate::analysis::frame::events::costliest_event;
use crate::analysis::lines::{Metric, Statistic};
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};
use crate::session::{Session, Start};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Unit {
    #[default]
    Cycles,
    /// At this shader clock.
    Time { hz: f64 },
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Selection {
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
    /// The costliest shader.
    pub fn first(session: &Session) -> Self {
        let mut selection = Self::default();
        _ = selection.go_to(session, &Start::default());
        selection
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
        let costliest = session.shaders().iter().find(|row| self.shows(row)).map(|row| row.key);
        if let Some(shader) = costliest.filter(|_| costliest != self.shader && !stages.is_empty()) {
            self.choose_shader(session, shader);
        }
        !stages.is_empty()
    }

    /// In order of cost, among those of the stage. False if there is no other.
    pub fn step_shader(&mut self, session: &Session, direction: Direction) -> bool {
        let shown = session.shaders().iter().filter(|row| self.shows(row));
        let keys: Vec<_> = shown.map(|row| row.key).collect();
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
