//! One shader as the rules see it.

use std::cell::OnceCell;
use std::collections::BTreeMap;
use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line, Program};
use rgp_decoder::isa::Instruction;
use rgp_decoder::trace::{Confidence, Trace};

use super::finding::{Finding, Kind, percent};
use crate::analysis::bound::{Bound, Cause, Causes, Profile};
use crate::analysis::lines::distribution::Distribution;
use crate::analysis::lines::flow::{self, Loop, Paths};
use crate::analysis::lines::frame_time::LineTime;
use crate::analysis::waves::shaders::ShaderKey;

pub struct Shader<'a> {
    pub(super) program: &'a Program,
    pub(super) trace: &'a Trace,
    pub(super) key: ShaderKey,
    pub(super) profile: &'a Profile,
    /// The size of the instruction cache, if the capture gives it.
    pub(super) cache_bytes: Option<u32>,
    /// Those of each function that ran, without their trips.
    loops: OnceCell<BTreeMap<FunctionId, Vec<Loop>>>,
    paths: OnceCell<Paths>,
}

/// A line that ran.
#[derive(Clone, Copy)]
pub(super) struct Executed<'a> {
    pub function: FunctionId,
    /// In the function's listing.
    pub index: usize,
    pub line: Line,
    pub instruction: &'a Instruction,
    pub time: &'a LineTime,
}

impl Executed<'_> {
    pub fn mnemonic(&self) -> &'static str {
        self.instruction.mnemonic().unwrap_or("an unknown instruction")
    }
}

impl<'a> Shader<'a> {
    pub fn new(
        (program, trace): (&'a Program, &'a Trace),
        key: ShaderKey,
        profile: &'a Profile,
        cache_bytes: Option<u32>,
    ) -> Self {
        Self {
            program,
            trace,
            key,
            profile,
            cache_bytes,
            loops: OnceCell::new(),
            paths: OnceCell::new(),
        }
    }

    /// Whether its sample is large enough, has its time on lines, and is mostly of waves that fit no
    /// other code.
    pub(super) fn is_trusted(&self) -> bool {
        let waves = self.profile.waves.iter().map(|&wave| &self.trace.waves[wave as usize]);
        let ambiguous = waves.filter(|wave| wave.confidence == Confidence::Ambiguous).count();
        let verdict = &self.profile.verdict;
        verdict.is_sampled()
            && !verdict.is_mostly_starting()
            && 2 * ambiguous <= self.profile.waves.len()
    }

    /// Whether the SIMD had time to spare, with enough work launched to use it.
    pub(super) fn leaves_simd_idle(&self) -> bool {
        !matches!(
            self.profile.verdict.bound,
            Some(Bound::Valu | Bound::Salu | Bound::Matrix | Bound::Underfilled)
        )
    }

    /// In address order.
    pub(super) fn lines(&self) -> impl Iterator<Item = Executed<'a>> {
        let program = self.program;
        self.profile.times.iter().map(move |(function, index, time)| Executed {
            function,
            index,
            line: program.line(function, index),
            instruction: &program.listing(function).instructions()[index],
            time,
        })
    }

    /// The frame time of some lines of a function.
    pub(super) fn cycles_in(&self, function: FunctionId, indices: Range<usize>) -> f64 {
        let times =
            indices.filter_map(|it| self.profile.times.line(self.program.line(function, it)));
        times.map(LineTime::cycles).sum()
    }

    /// The part of a line's frame time that has one cause.
    pub(super) fn cycles_of(&self, line: &Executed, cause: Cause) -> f64 {
        let (blame, place) = (&self.profile.blame, (line.function, line.index));
        Causes::of_line(self.program, self.trace, blame, place, line.time).cycles(cause)
    }

    /// A line's own frame time, and its part in that of the waits for it.
    pub(super) fn cycles_with_waits(&self, line: &Executed) -> f64 {
        let waits = self.profile.blame.waits(line.line).into_iter();
        let waited =
            waits.filter_map(|it| Some(self.profile.times.line(it.wait)?.cycles() * it.share));
        line.time.cycles() + waited.sum::<f64>()
    }

    /// The innermost loop around a line. It has no trips: [`Self::trips`] counts them.
    pub(super) fn loop_around(&self, line: &Executed) -> Option<&Loop> {
        let find = |(function, _)| (function, flow::loops(self.program.listing(function)));
        let loops = self.loops.get_or_init(|| self.profile.times.functions().map(find).collect());
        let block = self.program.listing(line.function).block_of(line.index);
        loops.get(&line.function)?.iter().filter(|it| it.holds(block)).max_by_key(|it| it.depth)
    }

    /// The first call follows every wave's path, so a rule looks at the code first.
    pub(super) fn trips(&self, function: FunctionId, of: &Loop) -> Option<&Distribution> {
        let paths =
            self.paths.get_or_init(|| Paths::new(self.program, self.trace, &self.profile.waves));
        Some(&paths.loops(function).iter().find(|it| it.header == of.header)?.trips)
    }

    /// The part of the shader's frame time that `cycles` are, from 0 to 1.
    pub(super) fn share(&self, cycles: f64) -> f64 {
        if self.profile.cycles > 0.0 { cycles / self.profile.cycles } else { 0.0 }
    }

    /// Such as `35% of the shader's time`.
    pub(super) fn of_its_time(&self, cycles: f64) -> String {
        format!("{} of the shader's time", percent(self.share(cycles)))
    }

    /// Such as `image_sample at +0x380`. The offset is within the line's function.
    pub(super) fn name(&self, line: Line) -> String {
        let Some((function, index)) = self.program.resolve(line) else {
            return "an operation in unrecorded code".into();
        };
        let listing = self.program.listing(function);
        let mnemonic = listing.instructions()[index].mnemonic().unwrap_or("the instruction");
        let place = format!("{mnemonic} at +{:#x}", listing.offset(index));
        if self.key.function() == Some(function) {
            return place;
        }
        format!("{place} of {}", self.program.function(function).name)
    }

    pub(super) fn finding(
        &self,
        (kind, cycles, line): (Kind, f64, Line),
        evidence: String,
        remedy: impl Into<String>,
    ) -> Finding {
        let (shader, remedy) = (Some(self.key), remedy.into());
        Finding { kind, cycles, shader, line: Some(line), event: None, evidence, remedy }
    }
}

/// Some lines and the frame time that each has in a finding.
pub(super) struct Costs<'a> {
    /// Costliest first. There is at least one.
    pub lines: Vec<(Executed<'a>, f64)>,
    pub cycles: f64,
}

impl<'a> Costs<'a> {
    /// `None` unless the lines have at least the share `least` of the shader's time.
    pub fn new(
        shader: &Shader,
        least: f64,
        lines: impl Iterator<Item = (Executed<'a>, f64)>,
    ) -> Option<Self> {
        let mut lines: Vec<_> = lines.filter(|&(_, cycles)| cycles > 0.0).collect();
        lines.sort_by(|a, b| b.1.total_cmp(&a.1));
        let cycles = lines.iter().map(|(_, cycles)| cycles).sum();
        (shader.share(cycles) >= least).then_some(Self { lines, cycles })
    }

    pub fn worst(&self) -> &Executed<'a> {
        &self.lines[0].0
    }

    /// What [`Shader::finding`] takes.
    pub fn head(&self, kind: Kind) -> (Kind, f64, Line) {
        (kind, self.cycles, self.worst().line)
    }
}
