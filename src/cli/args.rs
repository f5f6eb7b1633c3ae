//! The groups of arguments that commands share, so that a flag means the same everywhere.

use std::io::Write;
use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueHint};
use rgp_decoder::{ApiStage, HwStage};

use super::progress;
use crate::analysis::shaders::{ShaderKey, ShaderRow};
use crate::analysis::waves::{Pick, WaveFilter};
use crate::exit::{self, wrong_call};
use crate::load::{self, FileId, Request, Source};
use crate::output;
use crate::report::table::{Format, Table};
use crate::session::Session;

/// Warnings that a command prints. `summary --json` and the Capture view have them all.
const MAX_WARNINGS: usize = 10;

/// One capture, and how to decode it.
#[derive(Args)]
pub struct Input {
    /// A capture, plain, gzip or zstd, or an AMDGPU ELF; - reads standard input
    #[arg(required_unless_present = "demo", value_hint = ValueHint::AnyPath)]
    pub file: Option<PathBuf>,
    /// Use the built-in modelled capture in place of FILE
    #[arg(long, conflicts_with = "file")]
    demo: bool,
    #[command(flatten)]
    pub decoding: Decoding,
}

impl Input {
    pub fn request(&self) -> Request {
        self.decoding.request(self.file.clone().map_or(Source::Demo, Source::from))
    }

    pub fn open(&self) -> Result<&'static Session> {
        open(&self.request())
    }

    /// For a report on timing: it also warns if there is none.
    pub fn open_timed(&self) -> Result<&'static Session> {
        let session = self.open()?;
        session.why_no_timing(None).inspect(|why| exit::warn(format_args!("no timing: {why}")));
        Ok(session)
    }
}

/// Loads with a progress bar and prints the warnings. The session is never freed, since the
/// process ends sooner without that.
pub fn open(request: &Request) -> Result<&'static Session> {
    let loading = load::Progress::default();
    let watch = || (loading.phase(), loading.fraction());
    let session = progress::during(watch, || load::open(request, &loading))?;
    warn_of(&session, &request.source);
    Ok(Box::leak(Box::new(session)))
}

fn warn_of(session: &Session, source: &Source) {
    if let Some(library) = &session.library {
        exit::say("note", format_args!("the waves are those of {library}, not of our own decoder"));
    }
    let warnings = session.warnings();
    for warning in warnings.iter().take(MAX_WARNINGS) {
        exit::warn(format_args!("{source}: {warning}"));
    }
    if let Some(more @ 1..) = warnings.len().checked_sub(MAX_WARNINGS) {
        exit::warn(format_args!("{source}: {more} more, which `rgp-tui summary --json` lists"));
    }
}

#[derive(Args)]
pub struct Decoding {
    /// Add token rules, which override the built-in ones; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Decoding")]
    patch: Vec<PathBuf>,
    /// Drop the built-in token rules that hardware has not confirmed
    #[arg(long, help_heading = "Decoding")]
    no_patches: bool,
    /// Take the waves from your copy of AMD's rocprof-trace-decoder
    #[arg(long, value_name = "PATH", help_heading = "Decoding")]
    pub decoder_lib: Option<PathBuf>,
}

impl Decoding {
    pub fn request(&self, source: Source) -> Request {
        Request {
            source,
            patch_files: self.patch.clone(),
            built_in_patches: !self.no_patches,
            decoder_lib: self.decoder_lib.clone(),
        }
    }
}

/// Where a report goes.
#[derive(Args, Default)]
pub struct Output {
    /// Write to this file, whole or not at all, in place of standard output
    #[arg(short = 'o', long = "output", id = "output", value_name = "PATH")]
    #[arg(help_heading = "Output")]
    pub path: Option<PathBuf>,
    /// Replace the output file if it exists
    #[arg(long, help_heading = "Output")]
    pub force: bool,
}

impl Output {
    /// `captures` are the files that it must not replace: [`Session::files`].
    pub fn write(
        &self,
        captures: &[FileId],
        fill: impl FnOnce(&mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        match self.file() {
            Some(path) => output::write_file(path, self.force, captures, fill),
            None => output::write_stdout(captures, fill),
        }
    }

    /// As [`Self::write`], with a progress bar: `fill` says how many of `total` steps are done.
    /// A pipe gets no bar, since a pager at its other end owns the terminal.
    pub fn write_long(
        &self,
        captures: &[FileId],
        total: u64,
        fill: impl FnOnce(&dyn Fn(u64), &mut dyn Write) -> Result<()>,
    ) -> Result<()> {
        let write = |done: &dyn Fn(u64)| self.write(captures, |out| fill(done, out));
        if self.file().is_some() || FileId::of_stdout().is_some() {
            progress::counting("writing", total, write)
        } else {
            write(&|_| {})
        }
    }

    /// `None` for standard output.
    pub fn file(&self) -> Option<&std::path::Path> {
        self.path.as_deref().filter(|path| path.as_os_str() != "-")
    }
}

/// The format of a report, and where it goes.
#[derive(Args, Default)]
pub struct Report {
    /// Print CSV
    #[arg(long, conflicts_with = "json", help_heading = "Output")]
    csv: bool,
    /// Print JSON
    #[arg(long, help_heading = "Output")]
    json: bool,
    #[command(flatten)]
    pub output: Output,
}

impl Report {
    pub fn format(&self) -> Format {
        match (self.csv, self.json) {
            (true, _) => Format::Csv,
            (_, true) => Format::Json,
            _ => Format::Text,
        }
    }

    pub fn write(&self, session: &Session, table: &Table) -> Result<()> {
        self.output.write(session.files(), |out| Ok(table.write(self.format(), out)?))
    }
}

/// Which shaders.
#[derive(Args)]
pub struct Shaders {
    /// Only this shader: an id, a unique prefix of one, a label or a pipeline hash
    #[arg(long, value_name = "ID", help_heading = "Selection")]
    pub shader: Option<String>,
    /// Only shaders of this API stage
    #[arg(long, ignore_case = true, value_parser = one_of(ApiStage::ALL, ApiStage::name))]
    #[arg(help_heading = "Selection")]
    pub stage: Option<ApiStage>,
    /// Only shaders of this hardware stage
    #[arg(long, value_name = "STAGE", ignore_case = true, help_heading = "Selection")]
    #[arg(value_parser = one_of(&HwStage::ALL, HwStage::name))]
    pub hw_stage: Option<HwStage>,
}

impl Shaders {
    /// The one that `--shader` names. The stages help to tell several matches apart.
    pub fn named(&self, session: &Session) -> Result<Option<ShaderKey>> {
        let find = |query| session.find_shader_among(query, |row| self.has_stage(row));
        self.shader.as_deref().map(find).transpose()
    }

    /// Costliest first.
    pub fn rows<'a>(&self, session: &'a Session) -> Result<Vec<&'a ShaderRow>> {
        Ok(match self.named(session)? {
            Some(key) => Vec::from_iter(session.shader(key)),
            None => session.shaders().iter().filter(|row| self.has_stage(row)).collect(),
        })
    }

    pub fn has_stage(&self, row: &ShaderRow) -> bool {
        self.stage.is_none_or(|stage| row.api_stages.contains(&stage))
            && self.hw_stage.is_none_or(|stage| row.hw_stage == Some(stage))
    }
}

/// Which waves.
#[derive(Args)]
pub struct Waves {
    #[command(flatten)]
    pub shaders: Shaders,
    /// Only the waves of this draw or dispatch
    #[arg(long, value_name = "N", help_heading = "Selection")]
    pub event: Option<u32>,
    /// A wave's number, all, fastest, median, slowest, or lifetimes such as p95.. or 1000..2000
    #[arg(long, value_name = "WAVES", default_value = "all", help_heading = "Selection")]
    pub wave: Pick,
}

impl Waves {
    /// Fails if the event or the wave does not exist.
    pub fn filter(&self, session: &Session) -> Result<WaveFilter> {
        if let Pick::One(number) = self.wave {
            session.find_wave(number)?;
        }
        let event = self.event.map(|event| session.find_event(event)).transpose()?;
        Ok(WaveFilter { event, pick: self.wave })
    }

    /// In order of number, whatever their verdict. Warns if there are none.
    pub fn numbers(&self, session: &Session) -> Result<Vec<u32>> {
        let (rows, filter) = (self.shaders.rows(session)?, self.filter(session)?);
        let mut waves: Vec<_> = rows.iter().flat_map(|row| &row.totals.waves).copied().collect();
        waves.sort_unstable();
        let waves = filter.apply(&session.trace, &waves);
        if waves.is_empty() && !session.trace.waves.is_empty() {
            if let Pick::One(number) = self.wave {
                let message = format!("wave {number} is not of that shader, stage or event");
                return Err(wrong_call(format!("{message}; `rgp-tui waves` lists those that are")));
            }
            let shader = self.shaders.named(session)?.and_then(ShaderKey::function);
            let why = shader.and_then(|shader| session.why_no_timing(Some(shader)));
            let why = why.as_deref().unwrap_or("only one SIMD of each shader engine is traced");
            exit::warn(format_args!("no traced wave matches: {why}"));
        }
        Ok(waves)
    }

    /// Those that enter statistics, or the one that was asked for by its number.
    pub fn counted(&self, session: &Session) -> Result<Vec<u32>> {
        let mut waves = self.numbers(session)?;
        let (all, verdict) = (waves.len(), |wave: u32| session.trace.waves[wave as usize].verdict);
        if let Pick::One(wave) = self.wave {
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

/// Parses one of a few named values, which the help and the completions then list.
pub fn one_of<T: Copy + Send + Sync + 'static>(
    all: &'static [T],
    name: fn(T) -> &'static str,
) -> impl TypedValueParser<Value = T> {
    PossibleValuesParser::new(all.iter().map(|&value| name(value))).map(move |text| {
        let named = all.iter().find(|&&value| name(value).eq_ignore_ascii_case(&text));
        *named.expect("clap accepts only these names")
    })
}

/// Prints the first few warnings, and counts the rest.
pub fn warn_of_many(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    let mut warnings = warnings.into_iter();
    warnings.by_ref().take(MAX_WARNINGS).for_each(exit::warn);
    if let more @ 1.. = warnings.count() {
        exit::warn(format_args!("{more} more of that kind"));
    }
}
