//! Two sessions, compared.

use std::collections::HashMap;
use std::ops::Deref;

use anyhow::Result;
use rgp_decoder::code::Function;

use super::Session;
use crate::analysis::bound::Verdict;
use crate::analysis::diff::{
    self, AFTER, BEFORE, Captures, Composition, Detail, Elapsed, ElapsedTimes, Frame, Outcome,
    Pair, Side, Subject, Threshold, Unjudged, Version, intended_shader,
};
use crate::analysis::frame::passes::Scope;
use crate::analysis::lines::Metric;
use crate::analysis::waves::shaders::{ShaderKey, ShaderRow};

/// Shader clocks that differ by more than this part get a warning.
const CLOCK_TOLERANCE: f64 = 0.05;

/// All that `diff` shows of two sessions, each of which is a reference or an `Arc`.
pub struct Comparison<S> {
    pub sessions: [S; 2],
    pub pairs: Vec<Pair>,
    pub elapsed: ElapsedTimes,
    pub unjudged: Unjudged,
    /// What the gate on elapsed time looks at: the sessions' pass, or else the frame.
    pub overall: Elapsed,
}

impl<S: Deref<Target = Session>> Comparison<S> {
    /// `query` and `filter` choose as in [`compare`]. They also leave out the events and passes
    /// that use no chosen shader.
    pub fn new(
        sessions: [S; 2],
        query: Option<&str>,
        filter: impl Fn(&ShaderRow) -> bool,
    ) -> Result<Self> {
        let both = sessions.each_ref().map(|session| &**session);
        let pairs = compare(both, query, &filter)?;
        let mut elapsed = ElapsedTimes::new(both.map(frame).each_ref());
        let overall =
            both[AFTER].pass().and(elapsed.passes.first()).unwrap_or(&elapsed.frame).clone();
        if query.is_some() || !both.iter().flat_map(|session| session.shaders()).all(&filter) {
            elapsed.retain([BEFORE, AFTER].map(|side| {
                let rows = pairs.iter().filter_map(|pair| both[side].shader(key(pair, side)?));
                rows.flat_map(|row| &row.events).copied().collect()
            }));
        }
        let after = both[AFTER];
        let counts_unknown = |key| query.is_none() && after.shader(key).is_some_and(&filter);
        let unjudged = Unjudged::new(&after.trace, after.launched(), &pairs, counts_unknown);
        Ok(Self { sessions, pairs, elapsed, unjudged, overall })
    }

    /// With the verdicts of all pairs, so that no thread that draws waits for them.
    pub fn examined(self) -> Self {
        self.examine(self.pairs.iter());
        self
    }

    /// Works out the verdicts of some pairs together, which is faster than one by one.
    pub fn examine<'a>(&self, pairs: impl Iterator<Item = &'a Pair> + Clone) {
        for side in [BEFORE, AFTER] {
            self.sessions[side].examine(pairs.clone().filter_map(|pair| key(pair, side)));
        }
    }

    pub fn sessions(&self) -> [&Session; 2] {
        self.sessions.each_ref().map(|session| &**session)
    }

    pub fn captures(&self) -> Captures<'_> {
        self.sessions().map(|session| (&*session.program, &*session.trace))
    }

    /// Whether both captures have traced waves.
    pub fn is_timed(&self) -> bool {
        self.sessions.iter().all(|session| !session.trace.waves.is_empty())
    }

    /// Such as `PS 3fa9c2d1 "Lighting"`.
    pub fn name(&self, pair: &Pair) -> String {
        let label = pair.label().map(|label| format!(" \"{label}\"")).unwrap_or_default();
        format!("{} {}{label}", self.stage(pair), self.id(pair))
    }

    /// As AFTER has it, if it does.
    pub fn id(&self, pair: &Pair) -> &str {
        let (side, version) = pair.latest();
        &self.sessions[side].program.function(version.function).name
    }

    /// Such as `VS/GS`.
    pub fn stage(&self, pair: &Pair) -> String {
        let (side, version) = pair.latest();
        ShaderKey::Code(version.function).stage(&self.sessions[side].program)
    }

    pub fn function(&self, pair: &Pair, side: usize) -> Option<&Function> {
        Some(self.sessions[side].program.function(pair.versions[side].as_ref()?.function))
    }

    pub fn row(&self, pair: &Pair, side: usize) -> Option<&ShaderRow> {
        self.sessions[side].shader(key(pair, side)?)
    }

    pub fn verdict(&self, pair: &Pair, side: usize) -> Option<&Verdict> {
        self.sessions[side].verdict(key(pair, side)?)
    }

    pub fn composition(&self, pair: &Pair, side: usize) -> Option<Composition> {
        Some(Composition::of(&self.sessions[side].program, pair.versions[side].as_ref()?.function))
    }

    /// Each side's frame time. If all its waves failed, an unknown shader has it, and this is `None`.
    pub fn frame_cycles(&self, pair: &Pair) -> [Option<f64>; 2] {
        [BEFORE, AFTER].map(|side| {
            let cycles = self.sessions[side].frame_cycles(self.row(pair, side)?)?;
            (cycles > 0.0 || pair.versions[side].as_ref()?.left_out == 0).then_some(cycles)
        })
    }

    /// Whether waves of no known event may hold more of a side's frame time.
    pub fn is_lower_bound(&self, pair: &Pair, side: usize) -> bool {
        self.row(pair, side).is_some_and(|row| self.sessions[side].is_lower_bound(row))
    }

    /// Both frame times, unless the time of no known event could make up their difference.
    pub fn comparable_frame_cycles(&self, pair: &Pair) -> Option<[f64; 2]> {
        let [before, after] = self.frame_cycles(pair);
        let (before, after) = (before?, after?);
        let less = if before < after { BEFORE } else { AFTER };
        let unknown = self.sessions[less].frame_time().event_cycles(None);
        let is_doubtful =
            before != after && self.is_lower_bound(pair, less) && unknown >= (after - before).abs();
        (!is_doubtful).then_some([before, after])
    }

    /// The change in frame time, as a part of that before.
    pub fn frame_change(&self, pair: &Pair) -> Option<f64> {
        diff::relative_change(self.comparable_frame_cycles(pair)?)
    }

    pub fn code_differs(&self, pair: &Pair) -> bool {
        let code =
            |side| self.function(pair, side).map(|it| (it.code_hash, it.wave_size, it.resources));
        code(BEFORE) != code(AFTER)
    }

    /// Whether the pair is the same code, surely paired, and took the same time as far as is known.
    pub fn is_unchanged(&self, pair: &Pair, threshold: Threshold) -> bool {
        self.comparable_frame_cycles(pair).is_none_or(|both| self.elapsed.is_negligible(both))
            && !matches!(pair.outcome(threshold), Outcome::Slower | Outcome::Faster)
            && !pair.lost_its_waves()
            && !self.code_differs(pair)
            && pair.pairing.is_some_and(|pairing| pairing.doubt.is_none())
    }

    /// The places of the pairs that changed, with the largest change in frame time first, and
    /// those of the others.
    pub fn changed_and_unchanged(&self, threshold: Threshold) -> [Vec<usize>; 2] {
        let is_changed = |&pair: &usize| !self.is_unchanged(&self.pairs[pair], threshold);
        let (mut changed, unchanged): (Vec<_>, _) = (0..self.pairs.len()).partition(is_changed);
        changed.sort_by_cached_key(|&pair| {
            let [before, after] = self.frame_cycles(&self.pairs[pair]).map(|it| it.unwrap_or(0.0));
            std::cmp::Reverse((after - before).abs() as u64)
        });
        [changed, unchanged]
    }

    /// A pair's aligned listings, with latency and the other `metrics`.
    pub fn detail(&self, pair: &Pair, metrics: &[Metric]) -> Detail {
        let measure =
            |side: usize, waves: &[u32]| self.sessions[side].figures(waves, metrics, Scope::All);
        Detail::new(self.captures(), pair, measure)
    }
}

fn key(pair: &Pair, side: usize) -> Option<ShaderKey> {
    Some(ShaderKey::Code(pair.versions[side].as_ref()?.function))
}

fn frame(session: &Session) -> Frame<'_> {
    Frame {
        program: &session.program,
        trace: &session.trace,
        events: session.events(),
        passes: session.passes(),
        time: session.frame_time(),
        pass: session.pass(),
    }
}

/// The pairs of shaders that either capture uses, or of all if one has no trace, and that pass
/// `filter`. `query` names a single one, as AFTER has it or else as BEFORE does. The functions
/// that it called come with it.
pub fn compare(
    sessions: [&Session; 2],
    query: Option<&str>,
    filter: impl Fn(&ShaderRow) -> bool,
) -> Result<Vec<Pair>> {
    let find = |side: usize, query| {
        sessions[side].find_shader_among(query, &filter).map(|key| (side, key))
    };
    let find = |query| find(AFTER, query).or_else(|error| find(BEFORE, query).or(Err(error)));
    let named = query.map(find).transpose()?;
    let everything = sessions.iter().any(|session| session.trace.waves.is_empty());
    let [before, after] = [BEFORE, AFTER].map(|side| {
        let session = sessions[side];
        let rows = session.shaders().iter().chain(session.called()).filter(|row| filter(row));
        let mut left_out = HashMap::<_, usize>::new();
        for wave in session.trace.waves.iter().filter(|wave| session.holds(wave.event)) {
            if !wave.verdict.enters_statistics() {
                *left_out.entry(intended_shader(&session.trace, wave)).or_default() += 1;
            }
        }
        let mut subjects: Vec<_> = rows
            .filter_map(|row| {
                let used = row.waves > 0 || !row.events.is_empty();
                Some(Subject {
                    function: row.key.function()?,
                    label: row.label.as_deref(),
                    waves: &row.totals.waves,
                    left_out: left_out.get(&row.key.function()).copied().unwrap_or(0),
                    wanted: used || everything || named == Some((side, row.key)),
                })
            })
            .collect();
        subjects.sort_by_key(|subject| subject.function);
        Side { program: &session.program, trace: &session.trace, subjects }
    });
    let mut pairs = diff::compare([&before, &after]);
    if let Some((side, key)) = named {
        let waves = sessions[side].waves_of(key);
        let is_shader = |function| sessions[side].program.function(function).is_shader();
        let is_callee = |version: &Version| {
            key.function().is_some_and(is_shader)
                && !is_shader(version.function)
                && version.waves.iter().any(|wave| waves.binary_search(wave).is_ok())
        };
        pairs.retain(|pair| {
            let version = pair.versions[side].as_ref();
            version.is_some_and(|it| ShaderKey::Code(it.function) == key || is_callee(it))
        });
    }
    diff::judge_together(&mut pairs);
    Ok(pairs)
}

/// What a comparison leaves out or cannot be trusted for.
pub fn comparison_warnings(sessions: [&Session; 2]) -> Vec<String> {
    let mut warnings = Vec::new();
    if let [Some(before), Some(after)] = sessions.map(|session| session.program.target())
        && before != after
    {
        warnings.push(format!("the GPUs differ: {} and {}", before.name(), after.name()));
    }
    let measured =
        |session: &Session| Some(session.clock().frequency().filter(|it| it.measured)?.hz);
    if let [Some(before), Some(after)] = sessions.map(measured)
        && (after / before - 1.0).abs() > CLOCK_TOLERANCE
    {
        let [before, after] = [before / 1e6, after / 1e6];
        warnings.push(format!(
            "the shader clock ran at {before:.0} and at {after:.0} MHz, so cycles and time change differently"
        ));
    }
    for session in sessions {
        let unknown = session.shaders().iter().filter(|row| row.key.function().is_none());
        if let Some(why) = session.why_no_timing(None) {
            warnings.push(format!("{} has no timing: {why}", session.name));
        } else if let waves @ 1.. = unknown.map(|row| row.waves).sum::<u64>() {
            let name = &session.name;
            warnings
                .push(format!("{name}: traced waves of no known shader are not compared: {waves}"));
        }
    }
    warnings
}
