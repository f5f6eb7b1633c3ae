//! What the chosen waves did, worked out in the background.

use std::ops::Range;
use std::sync::Arc;

use rgp_decoder::code::{FunctionId, Line};

use super::position::{Iteration, LinkKind, Position};
use crate::analysis::bound::Verdict;
use crate::analysis::code::liveness::Liveness;
use crate::analysis::lines::dependencies::{self, Writer};
use crate::analysis::lines::measurements::Measurements;
use crate::analysis::lines::medians::Medians;
use crate::analysis::lines::{Measured, Metric, range};
use crate::analysis::simd::holders::Holders;
use crate::analysis::waves::filter::{Pick, WaveFilter};
use crate::analysis::waves::shaders::ShaderKey;
use crate::session::Session;
use crate::tui::jobs::Job;
use crate::tui::selection::{PassId, Selection};
use crate::tui::view::Context;

pub const NARROWED: &str = "no complete wave is in this set; { and } change the event, f the pick, and :waves all the range";

/// All of a selection that decides its waves.
pub type WaveSet = (Option<ShaderKey>, WaveFilter, Pick, PassId);

pub fn wave_set(selection: &Selection) -> WaveSet {
    (selection.shader, selection.filter, selection.pick, selection.pass_id())
}

/// Each is `None` while it is worked out, or if nothing on screen needs it.
#[derive(Default)]
pub struct Results {
    pub measurements: Option<Arc<Measurements>>,
    /// On the shader's waves in the chosen event and pass, whichever of them are picked.
    pub verdict: Option<Arc<Verdict>>,
    /// Of those same waves, while one of them is chosen.
    pub medians: Option<Arc<Medians>>,
    pub holders: Option<Arc<Option<Holders>>>,
    pub liveness: Option<Arc<Liveness>>,
    /// The most vector registers that are live at one line.
    pub peak_registers: u16,
    /// Passes through each block, and then through each loop.
    pub blocks: Option<Arc<Vec<Measured>>>,
    pub range: Option<Arc<Measured>>,
    pub writers: Option<Arc<Vec<Writer>>>,
}

#[derive(Default)]
pub struct Analyses {
    pub results: Results,
    measuring: Job<(WaveSet, Option<Iteration>), Measurements>,
    verdict: Job<(ShaderKey, Option<u32>, PassId), Verdict>,
    medians: Job<(ShaderKey, Option<u32>, PassId, Metric), Medians>,
    holders: Job<(WaveSet, Line), Option<Holders>>,
    liveness: Job<FunctionId, Liveness>,
    blocks: Job<(WaveSet, FunctionId), Vec<Measured>>,
    range: Job<(WaveSet, FunctionId, Range<usize>), Measured>,
    writers: Job<(WaveSet, Line), Vec<Writer>>,
}

impl Analyses {
    pub fn measure(&mut self, iteration: Option<Iteration>, cx: &Context) {
        let (session, selection) = (Arc::clone(&cx.session), cx.selection.clone());
        let key = (wave_set(&selection), iteration.clone());
        let measure = move || {
            let (program, waves) = (&session.program, selection.waves(&session));
            let called = selection.shader.and_then(|key| key.called_function(program));
            let iteration = iteration.map(|it| (it.wave, it.records));
            let records = iteration.as_ref().map_or(0..usize::MAX, |it| it.1.clone());
            let times = session.line_times(&waves, records, selection.event().into());
            Measurements::new((program, &session.trace), waves, &times, called, iteration)
        };
        let measurements = self.measuring.get(&cx.jobs, "measuring lines", key, measure);
        self.results = Results { measurements, ..Results::default() };
        // The listing comes first, and has all cores until then.
        if let Some(shader) = cx.selection.shader.filter(|_| self.is_measured()) {
            self.judge(shader, cx);
        }
    }

    /// Whether the figures that were last asked for are there.
    pub fn is_measured(&self) -> bool {
        self.measuring.value().is_some()
    }

    /// Asks for what is taken over all of the shader's waves.
    fn judge(&mut self, shader: ShaderKey, cx: &Context) {
        let (event, pass, results) =
            (cx.selection.event(), cx.selection.pass_id(), &mut self.results);
        if cx.session.frame_time().cycles().is_some() && !cx.session.is_called(shader) {
            let session = Arc::clone(&cx.session);
            let judge = move || session.profile(shader, event.into()).verdict;
            results.verdict =
                self.verdict.get(&cx.jobs, "measuring lines", (shader, event, pass), judge);
        }
        let is_one_wave = |it: &Arc<Measurements>| it.only_wave().is_some() && !it.is_iteration;
        if results.measurements.as_ref().is_some_and(is_one_wave) {
            let (session, metric) = (Arc::clone(&cx.session), cx.selection.metric.per_record());
            let measure = move || {
                let all = WaveFilter { event, pick: Pick::All };
                let waves = all.apply(&session.trace, session.waves_of(shader));
                Medians::new(&session.program, &session.trace, &waves, metric)
            };
            let medians = self.medians.get(
                &cx.jobs,
                "measuring lines",
                (shader, event, pass, metric),
                measure,
            );
            results.medians = medians.filter(|medians| medians.waves > 1);
        }
    }

    /// Asks for what the cursor's surroundings need.
    pub fn look_around(&mut self, position: &Position, cx: &Context) {
        let Some(function) = position.function else { return };
        let (set, jobs, results) = (wave_set(&cx.selection), &cx.jobs, &mut self.results);
        let session = Arc::clone(&cx.session);
        let count = move || Liveness::of(&session.program, function);
        results.liveness = self.liveness.get(jobs, "counting live registers", function, count);
        let lines = results.liveness.iter().flat_map(|liveness| liveness.lines());
        results.peak_registers = lines.map(|live| live.vector()).max().unwrap_or(0);

        let Some(measured) = &results.measurements else { return };
        let shared = || (Arc::clone(&cx.session), Arc::clone(measured));
        let passes = move |session: &Session, measured: &Measurements, ranges: &[Range<usize>]| {
            let (program, trace, waves) = (&session.program, &session.trace, &measured.waves);
            let mut all =
                range::passes(program, trace, waves, function, ranges, &Metric::PER_RECORD);
            for (passes, lines) in all.iter_mut().zip(ranges) {
                measured.figures.add_frame_time(passes, program.line(function, 0), lines.clone());
            }
            all
        };
        if !measured.is_iteration && (position.row.is_label || !position.folded.is_empty()) {
            let (session, measured) = shared();
            results.blocks = self.blocks.get(jobs, "summing blocks", (set, function), move || {
                let blocks =
                    session.program.listing(function).blocks().iter().map(|it| it.range.clone());
                let loops = measured.paths.loops(function).iter().map(|it| it.lines.clone());
                passes(&session, &measured, &blocks.chain(loops).collect::<Vec<_>>())
            });
        }
        if let Some(lines) = position.range(&cx.session.program).filter(|_| !measured.is_iteration)
        {
            let ((session, measured), key) = (shared(), (set, function, lines.clone()));
            let sum = move || passes(&session, &measured, &[lines]).remove(0);
            results.range = self.range.get(jobs, "summing the range", key, sum);
        }
        let lists = |kind| position.line(&cx.session.program).filter(|_| position.lists(kind));
        if let Some(line) = lists(LinkKind::Holders) {
            let (session, measured) = shared();
            let find = move || Holders::new(&session.trace, &measured.waves, line);
            results.holders = self.holders.get(jobs, "tracing the stall", (set, line), find);
        }
        if let Some(line) = lists(LinkKind::Writers) {
            let (session, measured) = shared();
            results.writers = self.writers.get(jobs, "tracing operands", (set, line), move || {
                dependencies::writers(&session.program, &session.trace, &measured.waves, line)
            });
        }
    }
}

/// Why the chosen waves give no figures. `measured` is `None` while it is worked out.
pub fn why_untimed(cx: &Context, measured: Option<&Measurements>) -> Option<String> {
    let (session, shader) = (&cx.session, cx.selection.shader);
    let has_waves = shader.is_some_and(|shader| !session.waves_of(shader).is_empty());
    if measured.map_or(has_waves, Measurements::has_figures) {
        return None;
    }
    if let Some(wave) = measured.and_then(Measurements::only_wave) {
        let verdict = session.trace.waves[wave as usize].verdict.name();
        return Some(format!(
            "wave {wave} is {verdict}, and none of its records has a line; 3 shows its timeline, and 6 the cause"
        ));
    }
    session.why_no_timing(shader.and_then(ShaderKey::function)).or(Some(NARROWED.into()))
}
