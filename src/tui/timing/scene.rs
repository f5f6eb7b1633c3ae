//! All that is known about the listing on screen, for the panes that draw it.

use std::ops::Range;

use rgp_decoder::code::{FunctionId, Line, Listing};

use super::analyses::Results;
use super::position::Position;
use crate::analysis::lines::flow::Loop;
use crate::analysis::lines::measurements::Measurements;
use crate::analysis::lines::{LineFigures, Metric};
use crate::analysis::waves::shaders::ShaderKey;
use crate::tui::view::Context;
use crate::tui::{naming, text};

pub struct Scene<'a> {
    pub cx: &'a Context,
    pub function: FunctionId,
    pub listing: &'a Listing,
    pub position: &'a Position,
    pub results: &'a Results,
    /// Why there are no figures, and what to change.
    pub untimed: Option<&'a str>,
    pub with_registers: bool,
    pub with_source: bool,
}

impl<'a> Scene<'a> {
    /// `None` while they are worked out, and if there are none.
    pub fn measured(&self) -> Option<&'a Measurements> {
        self.results.measurements.as_deref().filter(|_| self.untimed.is_none())
    }

    /// Whether the trace counts active lanes.
    pub fn has_lanes(&self) -> bool {
        let streams = &self.cx.session.trace.streams;
        self.untimed.is_none() && streams.iter().any(|stream| stream.has_population_tokens)
    }

    pub fn line(&self, index: usize) -> Line {
        self.cx.session.program.line(self.function, index)
    }

    /// The cursor's line, unless it is on a label.
    pub fn cursor(&self) -> Option<Line> {
        (!self.position.row.is_label).then(|| self.line(self.position.row.index))
    }

    pub fn figures(&self, index: usize) -> Option<&'a LineFigures> {
        self.measured()?.figures.line(self.line(index))
    }

    pub fn hits(&self, index: usize) -> Option<u64> {
        self.measured()?.hits(&self.cx.session.program, self.function, index)
    }

    /// Some lines' part of a metric's sum, from 0 to 1.
    pub fn share(&self, lines: Range<usize>, metric: Metric) -> Option<f64> {
        let measured = self.measured()?;
        let total = measured.figures.range_total(self.line(0), lines, metric);
        Some(measured.figures.share_of(total, metric))
    }

    /// The chosen wave's total over some lines, and the sum of their medians. `None` unless one wave
    /// of several is chosen.
    pub fn against_median(&self, lines: Range<usize>) -> Option<(f64, f64)> {
        let (medians, figures) = (self.results.medians.as_ref()?, &self.measured()?.figures);
        let median = lines.clone().map(|index| f64::from(medians.line(self.line(index)))).sum();
        Some((figures.range_total(self.line(0), lines, medians.metric), median))
    }

    /// The loop that a block heads, with its number, if a wave entered it.
    pub fn loop_at(&self, block: usize) -> Option<(usize, &'a Loop)> {
        let loops = self.measured()?.paths.loops(self.function).iter().enumerate();
        loops.into_iter().find(|(_, it)| it.header == block && it.trips.count() > 0)
    }

    /// `+0x1a4`, after the function's name if the line is in another.
    pub fn place(&self, line: Line) -> String {
        let program = &self.cx.session.program;
        let Some((function, index)) = program.resolve(line) else { return text::UNKNOWN.into() };
        let name = if function == self.function { "" } else { &program.function(function).name };
        format!("{name}+{:#x}", program.listing(function).offset(index))
    }

    pub fn instruction(&self, line: Line) -> Option<String> {
        naming::instruction(&self.cx.session, line)
    }

    /// The name that its author knows a function by, or else its id.
    pub fn name(&self, function: FunctionId) -> &'a str {
        let session = &self.cx.session;
        let label = session.shader(ShaderKey::Code(function)).and_then(|row| row.label.as_deref());
        label.unwrap_or(&session.program.function(function).name)
    }

    /// The name of the function that holds a line.
    pub fn owner(&self, line: Line) -> &'a str {
        let function = self.cx.session.program.resolve(line);
        function.map_or("unrecorded code", |(function, _)| self.name(function))
    }

    pub fn cycles(&self, cycles: Option<f64>, cells: usize) -> String {
        cycles.map_or(text::UNKNOWN.into(), |cycles| self.cx.cycles(cycles, cells))
    }
}

/// `10 trips`, or `3-12 trips`.
pub fn trips(it: &Loop) -> String {
    match it.trips.min().zip(it.trips.max()) {
        Some((least, most)) if least < most => format!("{least}-{most} trips"),
        trips => text::count(trips.map_or(0, |(_, most)| most.into()), "trip"),
    }
}
