//! What an excerpt is about: a place in a capture, and the waves that its figures are taken over.

use std::collections::BTreeSet;

use indicatif::HumanCount;
use rgp_decoder::GpuAddress;
use rgp_decoder::code::Line;
use rgp_decoder::trace::Stream;

use super::syntax::code;
use crate::analysis::frame::events::EventRange;
use crate::analysis::frame::passes::Scope;
use crate::analysis::frame::time;
use crate::analysis::waves::shaders::{self, ShaderKey, ShaderRow};
use crate::report::frame;
use crate::report::table::{Cell, Table};
use crate::session::{Session, Start, costliest_with_waves};

/// More passes than this are counted, and not named.
const MAX_PASSES: usize = 3;
const MAX_WARNINGS: usize = 2;
pub(super) const MODELLED: &str = "modelled: no GPU ran this";

/// Each fact's name, and its value in Markdown.
pub(super) type Facts = Vec<(&'static str, String)>;

pub struct Subject<'a> {
    pub(super) session: &'a Session,
    /// The viewer is known to open there.
    pub(super) start: Start,
    shader: Option<ShaderKey>,
    /// Why this place stands for the excerpt, such as `first row`.
    role: &'static str,
    /// Whatever their verdict. `None` for all of the session's.
    waves: Option<Vec<u32>>,
    /// The flags or the filter that chose the waves.
    choice: String,
}

impl<'a> Subject<'a> {
    /// The whole capture, or the session's pass.
    pub fn whole(session: &'a Session) -> Self {
        let (start, choice) = Default::default();
        Self { session, start, shader: None, role: "", waves: None, choice }
    }

    /// What the viewer would refuse of `start` is dropped, such as an address in code that was
    /// never loaded, or an event with no known shader.
    pub fn at(session: &'a Session, mut start: Start, role: &'static str) -> Self {
        start.pass.take_if(|name| session.find_pass(name).is_err());
        let drops: [fn(&mut Start); 4] =
            [|it| it.pc = None, |it| it.event = None, |it| it.shader = None, |it| it.wave = None];
        for drop in drops {
            if start.find(session).is_err() {
                drop(&mut start);
            }
        }
        let shader = match &start.shader {
            Some(id) => session.find_shader(id).ok(),
            None if start.event.is_none() && start.wave.is_none() => None,
            None => start.find(session).ok().and_then(|place| place.shader),
        };
        Self { start, shader, role, ..Self::whole(session) }
    }

    /// One shader and some of its waves, which are all of `event` if that is given.
    pub fn of_shader(
        session: &'a Session,
        (shader, line): (ShaderKey, Option<Line>),
        (waves, event): (&[u32], Option<u32>),
    ) -> Self {
        let line = line.and_then(|line| session.program.resolve(line));
        let start = Start {
            shader: Some(session.shader_id(shader)),
            pc: line.map(|(function, index)| session.program.listing(function).address(index)),
            ..Self::start_of_waves(session, shader, waves, event)
        };
        Self::at(session, start, "").over(waves)
    }

    /// Names the event, and the wave if it is the only one that was chosen of several.
    pub fn start_of_waves(
        session: &Session,
        shader: ShaderKey,
        waves: &[u32],
        event: Option<u32>,
    ) -> Start {
        let is_one = waves.len() == 1 && session.waves_of(shader).len() > 1;
        Start { event, wave: waves.first().copied().filter(|_| is_one), ..Start::default() }
    }

    /// The place that a table's row names, in its columns `shader`, `event`, `wave` and `pc`.
    /// Among events, the row of a label names a pass.
    pub fn start_of_row(table: &Table, row: usize) -> Start {
        let cell = |column| table.cells(column).nth(row).filter(|cell| **cell != Cell::Unknown);
        let number = |column| Some(cell(column)?.number()? as u32);
        let text = |column| cell(column).map(|cell| cell.text().into_owned());
        let address = |text: String| u64::from_str_radix(text.strip_prefix("0x")?, 16).ok();
        let is_pass = matches!(text("kind").as_deref(), Some("label" | "pass"));
        Start {
            pass: text("name").filter(|_| is_pass),
            shader: text("shader"),
            event: number("event"),
            wave: number("wave"),
            pc: text("pc").and_then(address).map(GpuAddress::new),
            stage: None,
        }
    }

    pub fn of_first_row(session: &'a Session, table: &Table) -> Self {
        Self::at(session, Self::start_of_row(table, 0), "first row")
    }

    /// The one of `rows` that the viewer would open on.
    pub fn of_costliest(session: &'a Session, rows: &[&ShaderRow]) -> Self {
        let keys: BTreeSet<_> = rows.iter().map(|row| row.key).collect();
        let mut ranked = session.costliest_first(session.ranks_by_frame_time());
        ranked.retain(|row| keys.contains(&row.key));
        let costliest = costliest_with_waves(ranked);
        let start = Start { shader: costliest.map(|row| row.id.clone()), ..Start::default() };
        Self::at(session, start, "costliest")
    }

    /// The excerpt's figures are those of these waves only.
    pub fn over(self, waves: &[u32]) -> Self {
        Self { waves: Some(waves.to_vec()), ..self }
    }

    /// The same for all the waves of some shaders.
    pub fn over_shaders(self, rows: &[&ShaderRow]) -> Self {
        Self { waves: Some(shaders::waves_of(rows)), ..self }
    }

    pub fn chosen_by(self, choice: String) -> Self {
        Self { choice, ..self }
    }

    pub(super) fn shader(&self) -> Option<&'a ShaderRow> {
        self.session.shader(self.shader?)
    }

    pub(super) fn facts(&self) -> Facts {
        let session = self.session;
        let warnings = session.warnings();
        let mut shown: Vec<_> = warnings.iter().take(MAX_WARNINGS).map(|it| code(it)).collect();
        shown.extend(
            (warnings.len() > MAX_WARNINGS)
                .then(|| format!("{} more", warnings.len() - MAX_WARNINGS)),
        );
        let facts = [
            ("Capture", Some(self.capture())),
            ("GPU", Some(self.gpu())),
            ("Frame", session.frame_time().cycles().map(|it| frame::time(session, it as f64))),
            ("Pass", self.pass()),
            ("Event", self.event()),
            ("Shader", self.shader().map(|row| self.describe(row))),
            ("Verdict", self.shader.and_then(|key| self.verdict(key))),
            ("Sample", Some(self.sample())),
            ("Decoder", session.library.as_deref().map(code)),
            ("Decoding", session.note()),
            ("Warnings", Some(shown.join("; ")).filter(|text| !text.is_empty())),
        ];
        facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    pub(super) fn capture(&self) -> String {
        let name = code(&self.session.name);
        if self.session.modelled { format!("{name} ({MODELLED})") } else { name }
    }

    pub(super) fn gpu(&self) -> String {
        let Session { program, trace, capture, .. } = self.session;
        let name = self.session.gpu().filter(|gpu| !gpu.name.is_empty()).map(|gpu| code(&gpu.name));
        let api =
            capture.as_ref().and_then(|capture| trace.api(capture)).map(|api| api.kind.name());
        let others = [program.target().map(|target| target.name()), api].into_iter().flatten();
        let parts: Vec<_> = name.into_iter().chain(others.map(String::from)).collect();
        if parts.is_empty() { "unknown".into() } else { parts.join(", ") }
    }

    fn waves(&self) -> &[u32] {
        self.waves.as_deref().unwrap_or(&self.session.breakdown().total.waves)
    }

    fn event_of(&self, wave: u32) -> Option<u32> {
        self.session.trace.waves[wave as usize].event
    }

    fn count(&self, waves: &[u32]) -> usize {
        let counts =
            |&&wave: &&u32| self.session.trace.waves[wave as usize].verdict.enters_statistics();
        waves.iter().filter(counts).count()
    }

    /// The shader's waves in the place's event, or all of them.
    fn waves_of(&self, key: ShaderKey) -> Vec<u32> {
        let scope = Scope::from(self.start.event);
        let all = self.session.waves_of(key).iter().copied();
        all.filter(|&wave| scope.holds(self.event_of(wave))).collect()
    }

    /// Whether the excerpt has figures of the place's shader alone.
    fn is_of_one_shader(&self) -> bool {
        let own = self.shader.map(|key| self.waves_of(key)).zip(self.waves.as_ref());
        own.is_some_and(|(own, waves)| waves.iter().all(|wave| own.binary_search(wave).is_ok()))
    }

    /// Such as `5.75 µs, 14.9% of the frame`.
    fn time(&self, cycles: f64) -> Option<String> {
        let share = self.session.frame_time().share(cycles).filter(|_| cycles > 0.0)?;
        Some(format!("{}, {:.1}% of the frame", frame::time(self.session, cycles), 100.0 * share))
    }

    fn pass(&self) -> Option<String> {
        let session = self.session;
        if let Some(pass) = session.pass() {
            let time = self.time(time::total(session.launched())).map(|time| format!(", {time}"));
            return Some(code(&pass.name) + &time.unwrap_or_default());
        }
        let events: Vec<u32> = match (&self.waves, self.shader()) {
            (Some(waves), Some(row)) if waves.is_empty() => row.events.clone(),
            (Some(waves), _) => waves.iter().filter_map(|&wave| self.event_of(wave)).collect(),
            (None, _) => (0..session.trace.events.len() as u32).collect(),
        };
        let passes = events.into_iter().filter_map(|event| session.passes().of_event(event));
        let passes: BTreeSet<_> = passes.map(|pass| (pass.events[0], &pass.name)).collect();
        let text = match (passes.len(), session.passes().all.len()) {
            (0, _) => return None,
            (..=MAX_PASSES, _) => Vec::from_iter(passes.iter().map(|it| code(it.1))).join(", "),
            (count, all) if count == all => return Some(format!("all {all}")),
            (count, all) => format!("{count} of {all}"),
        };
        let has_others = self.waves.iter().flatten().any(|&wave| self.event_of(wave).is_none());
        Some(if has_others { text + ", and waves of no known event" } else { text })
    }

    fn event(&self) -> Option<String> {
        let number = self.start.event?;
        let is_whole = self.waves().iter().all(|&wave| self.event_of(wave) == Some(number));
        let mut text =
            if is_whole { number.to_string() } else { format!("{number} ({})", self.role) };
        let event = &self.session.trace.events[number as usize];
        if let Some(EventRange(first, last)) = EventRange::mixed_with(event) {
            text += &format!("; the waves of events {first} to {last} may be mixed");
        }
        Some(text)
    }

    fn describe(&self, row: &ShaderRow) -> String {
        let session = self.session;
        let mut text =
            code(&format!("{} {} {}", row.stage, row.id, row.title().unwrap_or_default()));
        if self.start.shader.is_none() && self.start.wave.is_none() {
            text += " (the event's costliest)";
        } else if !self.is_of_one_shader() && !self.role.is_empty() {
            text += &format!(" ({})", self.role);
        }
        let cycles = match self.start.event {
            Some(event) => Some(session.shader_cycles(row.key, Scope::Event(event))),
            None => session.frame_cycles(row),
        };
        if let Some(time) = cycles.and_then(|cycles| self.time(cycles)) {
            let bound = if session.is_lower_bound(row) { "at least " } else { "" };
            let scope = if self.start.event.is_some() { "in this event " } else { "" };
            text += &format!(", {scope}{bound}{time}");
        }
        text
    }

    /// It is on all of the shader's waves in the event or pass, whichever were chosen.
    fn verdict(&self, key: ShaderKey) -> Option<String> {
        let session = self.session;
        if session.is_called(key) || session.trace.streams.is_empty() {
            return None;
        }
        let verdict = session.profile(key, self.start.event.into()).verdict;
        let own = self.count(&self.waves_of(key));
        let is_sample = self.is_of_one_shader() && own == self.count(self.waves());
        Some(match is_sample || !verdict.is_sampled() {
            true => verdict.to_string(),
            false => format!("{verdict} (over this shader's {})", waves(own)),
        })
    }

    fn sample(&self) -> String {
        let (session, chosen) = (self.session, self.waves());
        let shader = self.shader().filter(|_| self.is_of_one_shader());
        let function = shader.and_then(|row| row.key.function());
        if let Some(why) = session.why_no_timing(function).filter(|_| chosen.is_empty()) {
            return format!("no timing: {}", code(&why));
        }
        let mut text = match (chosen, self.count(chosen)) {
            (&[wave], 1) => format!("wave {wave}"),
            (&[wave], _) => format!("wave {wave}, which is incomplete"),
            (_, counted) => waves(counted),
        };
        if !self.choice.is_empty() {
            text += &format!(" ({})", code(&self.choice));
        }
        let launches = |key, event| session.launched_by(key, Scope::Event(event));
        let (traced, launched) = match (shader, self.start.event) {
            (Some(row), None) => (row.waves as usize, row.waves_launched),
            (Some(row), Some(event)) => {
                let launched = launches(row.key, event).iter().map(|it| it.waves).sum();
                (self.waves_of(row.key).len(), Some(launched))
            }
            (None, _) => (
                session.breakdown().total.waves.len(),
                Some(match session.pass() {
                    Some(_) => session.launched().map(|launched| launched.waves).sum(),
                    None => session.trace.streams.iter().map(Stream::waves_launched).sum(),
                }),
            ),
        };
        text += &format!(", of {} traced", HumanCount(traced as u64));
        if let Some(launched @ 1..) = launched {
            let has_losses = session.trace.streams.iter().any(|stream| stream.losses > 0);
            let bound = if has_losses { "at least " } else { "" };
            text += &format!(" and {bound}{} launched", HumanCount(launched));
        }
        text
    }
}

fn waves(count: usize) -> String {
    format!("{} wave{}", HumanCount(count as u64), if count == 1 { "" } else { "s" })
}
