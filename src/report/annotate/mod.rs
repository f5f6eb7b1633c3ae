//! Listings with their timing.

mod excerpt;
mod page;
mod rows;
mod text;

use std::io::{self, Write};

use rayon::prelude::*;
use rgp_decoder::GpuAddress;
use rgp_decoder::code::{FunctionId, Line, Listing};
use rgp_decoder::isa::{Flow, Instruction};

use super::table::Format;
use crate::analysis::bound::{Profile, Verdict};
use crate::analysis::code::liveness::Liveness;
use crate::analysis::frame::passes::Scope;
use crate::analysis::lines::blame::Blame;
use crate::analysis::lines::flow::{Loop, Paths};
use crate::analysis::lines::measurements;
use crate::analysis::lines::mix::Mix;
use crate::analysis::lines::token_sequence::TokenSequence;
use crate::analysis::lines::{Figures, LineFigures, Metric, Statistic};
use crate::analysis::waves::shaders::ShaderRow;
use crate::session::Session;
use crate::source_files::SourceFiles;

/// Shaders are annotated side by side until they have this much code.
const BATCH_BYTES: usize = 1 << 19;

/// Each shader with its chosen waves.
pub type Shaders<'a> = [(&'a ShaderRow, Vec<u32>)];

pub struct Options {
    pub metric: Metric,
    pub statistic: Statistic,
    pub live_regs: bool,
    pub sources: SourceFiles,
    /// The events whose frame time the waves stand for.
    pub scope: Scope<'static>,
}

/// One shader, with all that its waves tell about it.
pub struct Annotated<'a> {
    session: &'a Session,
    shader: &'a ShaderRow,
    waves: &'a [u32],
    figures: Figures,
    /// On all of the shader's waves in the scope, whichever were chosen. A called function has none.
    verdict: Option<Verdict>,
    blame: Blame,
    paths: Paths,
    /// Its own, and then those that it called, each with its live registers if they are wanted.
    functions: Vec<(FunctionId, Option<Liveness>)>,
    /// For a shader whose code is not known.
    tokens: Option<TokenSequence>,
}

impl<'a> Annotated<'a> {
    /// With the figures that the text shows.
    pub fn new(
        session: &'a Session,
        shader: &'a ShaderRow,
        waves: &'a [u32],
        options: &Options,
    ) -> Self {
        Self::with_metrics(session, shader, waves, options, &[Metric::Stall, options.metric])
    }

    /// It always has latency and frame time.
    fn with_metrics(
        session: &'a Session,
        shader: &'a ShaderRow,
        waves: &'a [u32],
        options: &Options,
        metrics: &[Metric],
    ) -> Self {
        let (program, trace) = (&session.program, &session.trace);
        let profile =
            (!session.is_called(shader.key)).then(|| session.profile(shader.key, options.scope));
        let verdict = profile.as_ref().map(|profile| profile.verdict.clone());
        // Most often all waves are chosen, and the verdict has already divided their time.
        let (times, blame) = match profile.filter(|it| it.waves == waves && it.cycles > 0.0) {
            Some(Profile { times, blame, .. }) => (times, Some(blame).filter(|it| !it.is_empty())),
            None => (session.line_times(waves, 0..usize::MAX, options.scope), None),
        };
        let figures = Figures::new(program, trace, waves, metrics).with_frame_time(program, &times);
        let own = shader.key.function();
        let others = figures.functions().into_iter().map(|cost| cost.function);
        let others = others.filter(|&id| Some(id) != own && shader.hw_stage.is_some());
        let live = |id| (id, options.live_regs.then(|| Liveness::of(program, id)));
        let functions = own.into_iter().chain(others).map(live).collect();
        let blame = blame.unwrap_or_else(|| Blame::new(program, trace, waves));
        let paths = Paths::new(program, trace, waves);
        let tokens =
            own.is_none().then(|| TokenSequence::most_common(program, trace, waves)).flatten();
        Self { session, shader, waves, figures, verdict, blame, paths, functions, tokens }
    }

    fn mix(&self) -> Mix {
        Mix::new(&self.session.program, &self.session.trace, self.waves)
    }

    fn places(&self, function: FunctionId) -> impl Iterator<Item = Place<'_>> {
        let listing = self.session.program.listing(function);
        let blocks = listing.blocks().iter().enumerate();
        let indices = blocks.flat_map(|(block, it)| it.range.clone().map(move |at| (block, at)));
        indices.map(move |(block, index)| {
            let line = self.session.program.line(function, index);
            let figures = self.figures.line(line);
            Place { of: self, function, listing, block, index, line, figures }
        })
    }

    /// `None` for code that the capture lacks.
    fn address(&self, line: Line) -> Option<GpuAddress> {
        let (function, index) = self.session.program.resolve(line)?;
        Some(self.session.program.listing(function).address(index))
    }
}

/// One line of a listing.
struct Place<'a> {
    of: &'a Annotated<'a>,
    function: FunctionId,
    listing: &'a Listing,
    block: usize,
    index: usize,
    line: Line,
    figures: Option<&'a LineFigures>,
}

impl<'a> Place<'a> {
    fn instruction(&self) -> &'a Instruction {
        &self.listing.instructions()[self.index]
    }

    fn text(&self) -> String {
        let mut text = String::new();
        self.listing.write_text(self.index, &mut text);
        text
    }

    fn starts_block(&self) -> bool {
        self.listing.blocks()[self.block].range.start == self.index
    }

    fn hits(&self) -> Option<u64> {
        let entries = || self.of.paths.entries(self.function, self.block);
        measurements::hits(&self.of.figures, self.figures, entries)
    }

    /// For a conditional branch that ran.
    fn taken_share(&self) -> Option<f64> {
        let chooses = matches!(self.instruction().flow(), Flow::Branch { conditional: true, .. });
        self.figures.filter(|_| chooses).map(LineFigures::taken_share)
    }

    /// The loop whose header starts here.
    fn heads(&self) -> Option<&'a Loop> {
        let loops = self.starts_block().then(|| self.of.paths.loops(self.function))?;
        loops.iter().find(|found| found.header == self.block)
    }
}

pub fn write(
    session: &Session,
    shaders: &Shaders,
    options: &Options,
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    // Now, so that no thread that works for rayon waits for it.
    session.frame_time();
    let each = Each { session, shaders, options };
    match format {
        Format::Text => text::write(each, out),
        Format::Csv => rows::write_csv(each, out),
        Format::Json => rows::write_json(each, out),
    }
}

/// The shaders of one report.
#[derive(Clone, Copy)]
struct Each<'a> {
    session: &'a Session,
    shaders: &'a Shaders<'a>,
    options: &'a Options,
}

impl<'a> Each<'a> {
    /// What `render` makes of each shader, in order. A few at a time are shared out between
    /// threads, so that a whole frame needs little more memory than its largest shader.
    fn rendered<T: Send>(
        self,
        metrics: &[Metric],
        render: impl Fn(&Annotated<'a>) -> T + Sync,
    ) -> impl Iterator<Item = T> {
        let Self { session, shaders: mut rest, options } = self;
        let batches = std::iter::from_fn(move || {
            let sizes = rest.iter().scan(0, |sum, (row, _)| {
                let size = row.key.function().map_or(0, |id| session.program.function(id).size);
                Some(std::mem::replace(sum, *sum + size as usize))
            });
            let count = sizes.take_while(|&before| before < BATCH_BYTES).count();
            let annotate = |(row, waves): &'a (&ShaderRow, Vec<u32>)| {
                render(&Annotated::with_metrics(session, row, waves, options, metrics))
            };
            let batch = rest.split_off(..count).filter(|batch| !batch.is_empty())?;
            Some(batch.par_iter().with_max_len(1).map(annotate).collect::<Vec<_>>())
        });
        batches.flatten()
    }
}
