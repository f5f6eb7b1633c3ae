//! The shaders and waves that a command is about.

use anyhow::Result;
use clap::Args;
use rgp_decoder::{ApiStage, HwStage};

use super::stage::stage_of;
use crate::analysis::frame::events::EventRange;
use crate::analysis::frame::passes::Scope;
use crate::analysis::waves::filter::{Lifetimes, Pick, WaveChoice, WaveFilter, parse_number};
use crate::analysis::waves::shaders::{ShaderRow, waves_of};
use crate::exit::{self, wrong_call};
use crate::report::markdown::Subject;
use crate::session::Session;

pub const NO_SUCH_STAGE: &str = "no shader is of that stage; `rgp-tui shaders` lists them";

/// Which shaders.
#[derive(Args)]
pub struct Shaders {
    /// Only this shader: an id, a unique prefix of one, a label or a pipeline hash
    #[arg(long, value_name = "ID", help_heading = "Selection")]
    pub shader: Option<String>,
    /// Only shaders of these API stages, such as ps,vs or pixel
    #[arg(long, ignore_case = true, value_delimiter = ',', help_heading = "Selection")]
    #[arg(value_parser = stage_of(ApiStage::ALL, ApiStage::name))]
    stage: Vec<ApiStage>,
    /// Only shaders of these hardware stages
    #[arg(long, value_name = "STAGE", ignore_case = true, help_heading = "Selection")]
    #[arg(value_delimiter = ',', value_parser = stage_of(&HwStage::ALL, HwStage::name))]
    hw_stage: Vec<HwStage>,
}

impl Shaders {
    /// Costliest first. The stages help to tell several matches of `--shader` apart.
    pub fn rows<'a>(&self, session: &'a Session) -> Result<Vec<&'a ShaderRow>> {
        match &self.shader {
            Some(query) => session.find_shaders_among(query, |row| self.has_stage(row)),
            None => Ok(session.shaders().iter().filter(|row| self.has_stage(row)).collect()),
        }
    }

    pub fn is_given(&self) -> bool {
        self.shader.is_some() || !self.stage.is_empty() || !self.hw_stage.is_empty()
    }

    /// The stage flags, as they would be typed.
    pub fn stage_flags(&self) -> Vec<String> {
        let api = Vec::from_iter(self.stage.iter().map(|stage| stage.name()));
        let hardware = Vec::from_iter(self.hw_stage.iter().map(|stage| stage.name()));
        let given =
            [("--stage", api), ("--hw-stage", hardware)].into_iter().filter(|it| !it.1.is_empty());
        given.map(|(flag, names)| format!("{flag} {}", names.join(","))).collect()
    }

    /// Narrows a subject to the waves of the chosen shaders, if any were chosen.
    pub fn narrow<'a>(&self, subject: Subject<'a>, rows: &[&ShaderRow]) -> Subject<'a> {
        match self.is_given() {
            true => subject.over_shaders(rows).chosen_by(self.stage_flags().join(" ")),
            false => subject,
        }
    }

    pub fn has_stage(&self, row: &ShaderRow) -> bool {
        (self.stage.is_empty() || row.api_stages.iter().any(|it| self.stage.contains(it)))
            && (self.hw_stage.is_empty()
                || row.hw_stage.is_some_and(|it| self.hw_stage.contains(&it)))
    }
}

/// Which waves.
#[derive(Args)]
pub struct Waves {
    #[command(flatten)]
    pub shaders: Shaders,
    /// Only the waves of this draw or dispatch
    #[arg(long, value_name = "N", value_parser = parse_number, help_heading = "Selection")]
    pub event: Option<u32>,
    /// Numbers such as 812 or 1,2,3; all, fastest, median, slowest; or lifetimes such as p95.. or
    /// 1000..2000
    #[arg(long, value_name = "WAVES", default_value = "all", help_heading = "Selection")]
    pub wave: WaveChoice,
}

impl Waves {
    /// The events whose frame time the waves stand for.
    pub fn scope(&self) -> Scope<'static> {
        self.event.into()
    }

    /// The flags that a Markdown block has no other line for, as they would be typed.
    pub fn flags(&self) -> String {
        let mut flags = self.shaders.stage_flags();
        let is_told = matches!(self.wave, WaveChoice::Pick(Pick::All | Pick::One(_)));
        flags.extend((!is_told).then(|| format!("--wave {}", self.wave)));
        flags.join(" ")
    }

    /// Fails if the event or a wave does not exist.
    fn check(&self, session: &Session) -> Result<()> {
        for &number in self.wave.numbers() {
            session.find_wave(number)?;
        }
        let event = self.event.map(|event| session.find_event(event)).transpose()?;
        let mixed = event.and_then(|it| EventRange::mixed_with(&session.trace.events[it as usize]));
        if let Some(EventRange(first, last)) = mixed {
            exit::say(
                "note",
                format_args!(
                    "the waves of events {first} to {last} may be mixed, so some of these may be a neighbour's"
                ),
            );
        }
        Ok(())
    }

    /// In order of number, whatever their verdict. Warns if there are none.
    pub fn numbers(&self, session: &Session) -> Result<Vec<u32>> {
        let rows = self.shaders.rows(session)?;
        self.check(session)?;
        let waves = waves_of(&rows);
        let (of_shaders, waves) = (&waves, self.wave.apply(&session.trace, self.event, &waves));
        if let Some(number) = self.wave.numbers().iter().find(|it| waves.binary_search(it).is_err())
        {
            let message = format!("wave {number} is not of that shader, stage, event or pass");
            return Err(wrong_call(format!("{message}; `rgp-tui waves` lists those that are")));
        }
        if waves.is_empty() && !session.trace.waves.is_empty() {
            let why = if rows.is_empty() {
                NO_SUCH_STAGE.into()
            } else {
                self.why_none(session, &rows, of_shaders)
            };
            exit::warn(format_args!("no traced wave matches: {why}"));
        }
        Ok(waves)
    }

    /// Blames the first flag that leaves none of `waves`, which are those of `rows`.
    fn why_none(&self, session: &Session, rows: &[&ShaderRow], waves: &[u32]) -> String {
        let trace = &session.trace;
        let untraced = format!("this capture timed {}", session.timed_engines());
        let in_event = WaveFilter { event: self.event, pick: Pick::All }.apply(trace, waves);
        if let (Some(event), false, true) = (self.event, waves.is_empty(), in_event.is_empty()) {
            return if trace.waves.iter().any(|wave| wave.event == self.event) {
                format!("those of event {event} ran other shaders; `rgp-tui events` lists them")
            } else {
                format!("event {event} has none, and {untraced}")
            };
        }
        if waves.is_empty() {
            let only = if let [row] = rows { row.key.function() } else { None };
            return only.and_then(|id| session.why_no_timing(Some(id))).unwrap_or(untraced);
        }
        let lifetimes = Lifetimes::new(trace, &in_event).0;
        match lifetimes.first().zip(lifetimes.last()) {
            Some((least, most)) => format!("the lifetimes run from {least} to {most} cycles"),
            None => "all are incomplete; `rgp-tui unresolved` says why".into(),
        }
    }

    /// Those that enter statistics, or the one that was asked for by its number.
    pub fn counted(&self, session: &Session) -> Result<Vec<u32>> {
        let mut waves = self.numbers(session)?;
        let (all, verdict) = (waves.len(), |wave: u32| session.trace.waves[wave as usize].verdict);
        if let &[wave] = self.wave.numbers() {
            if !verdict(wave).enters_statistics() {
                exit::warn(format_args!("wave {wave} is incomplete: {}", verdict(wave).name()));
            }
            return Ok(waves);
        }
        waves.retain(|&wave| verdict(wave).enters_statistics());
        if let left_out @ 1.. = all - waves.len() {
            let advice = "`rgp-tui unresolved` says why";
            exit::warn(format_args!(
                "{left_out} of {all} waves are incomplete and left out; {advice}"
            ));
        }
        Ok(waves)
    }
}
