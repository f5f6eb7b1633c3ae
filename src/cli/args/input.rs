//! What a command reads.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, ValueHint};

use super::MAX_WARNINGS;
use crate::cli::progress;
use crate::exit;
use crate::load::{self, Analyses, Request, Source};
use crate::session::Session;

/// One capture, and how to decode it.
#[derive(Args)]
pub struct File {
    /// A capture, plain, gzip or zstd, rocprofv3's folder or .att, an AMDGPU ELF, or a HIP program or bundle; - reads standard input
    #[arg(required_unless_present = "demo", value_hint = ValueHint::AnyPath)]
    pub file: Option<PathBuf>,
    /// Use the built-in modelled capture in place of FILE
    #[arg(long, conflicts_with = "file")]
    demo: bool,
    #[command(flatten)]
    pub decoding: Decoding,
}

impl File {
    pub fn request(&self) -> Request {
        self.decoding.request(self.file.clone().map_or(Source::Demo, Source::from))
    }

    pub fn open(&self) -> Result<&'static Session> {
        open(&self.request())
    }
}

/// A capture, or one pass of it.
#[derive(Args)]
pub struct Input {
    #[command(flatten)]
    pub file: File,
    #[command(flatten)]
    pub pass: InPass,
}

impl Input {
    pub fn request(&self) -> Request {
        self.file.request()
    }

    pub fn open(&self) -> Result<&'static Session> {
        self.pass.open(&self.request())
    }

    /// For a report on timing: it also warns if there is none.
    pub fn open_timed(&self) -> Result<&'static Session> {
        self.open_timed_with(Analyses::Shaders)
    }

    pub fn open_timed_with(&self, analyses: Analyses) -> Result<&'static Session> {
        let session = self.pass.open(&Request { analyses, ..self.request() })?;
        session.why_no_timing(None).inspect(|why| exit::warn(format_args!("no timing: {why}")));
        Ok(session)
    }
}

#[derive(Args, Default)]
pub struct InPass {
    /// Only the events under this debug label, at any depth, or of a pass that `summary` names
    #[arg(long = "pass", id = "pass", value_name = "LABEL", help_heading = "Selection")]
    pub label: Option<String>,
}

impl InPass {
    /// As [`open`], narrowed to the pass.
    pub fn open(&self, request: &Request) -> Result<&'static Session> {
        Ok(Box::leak(Box::new(self.narrow(load_and_warn(request)?)?)))
    }

    pub fn narrow(&self, session: Session) -> Result<Session> {
        let Some(label) = &self.label else { return Ok(session) };
        let pass = session.find_pass(label)?;
        Ok(Arc::new(session).narrow(pass))
    }
}

/// Loads with a progress bar and prints the warnings. The session is never freed, since the
/// process ends sooner without that.
pub fn open(request: &Request) -> Result<&'static Session> {
    InPass::default().open(request)
}

fn load_and_warn(request: &Request) -> Result<Session> {
    let loading = load::Progress::default();
    let watch = || (loading.phase(), loading.fraction());
    let session = progress::during(watch, || load::open(request, &loading))?;
    warn_of(&session, &request.source);
    Ok(session)
}

fn warn_of(session: &Session, source: &Source) {
    if let Some(library) = &session.library {
        exit::say("note", format_args!("the waves are those of {library}, not of our own decoder"));
    }
    if let Some(note) = session.note() {
        exit::say("note", format_args!("{source}: {note}; `rgp-tui unresolved` has the details"));
    }
    let warnings = session.warnings();
    for warning in warnings.iter().take(MAX_WARNINGS) {
        exit::warn(format_args!("{source}: {warning}"));
    }
    if let Some(more @ 1..) = warnings.len().checked_sub(MAX_WARNINGS) {
        exit::warn(format_args!("{source}: {more} more, which `rgp-tui summary --json` lists"));
    }
}

#[derive(Args, Default)]
pub struct Decoding {
    /// Add token rules, which override the built-in ones; may be repeated
    #[arg(long, value_name = "FILE", help_heading = "Decoding")]
    patch: Vec<PathBuf>,
    /// Neither learn token rules from the capture nor repair waves that do not fit
    #[arg(long, help_heading = "Decoding")]
    strict: bool,
    /// Drop the built-in token rules that hardware has not confirmed; implies --strict
    #[arg(long, help_heading = "Decoding")]
    no_patches: bool,
    /// Take the waves from your copy of AMD's rocprof-trace-decoder
    #[arg(long, value_name = "PATH", help_heading = "Decoding")]
    pub decoder_lib: Option<PathBuf>,
    /// Take names, source lines and missing code from what RADV printed in the captured run, under
    /// RADV_DEBUG=nirdebuginfo,shaders
    #[arg(long, value_name = "FILE", value_hint = ValueHint::FilePath, help_heading = "Decoding")]
    shader_dump: Option<PathBuf>,
    /// Of a HIP program or bundle, read the code for this GPU, such as gfx942, or for all
    /// [default: its first]
    #[arg(long, value_name = "GPU", help_heading = "Decoding")]
    offload_arch: Option<String>,
}

impl Decoding {
    pub fn request(&self, source: Source) -> Request {
        Request {
            source,
            patch_files: self.patch.clone(),
            built_in_patches: !self.no_patches,
            strict: self.strict,
            decoder_lib: self.decoder_lib.clone(),
            shader_dump: self.shader_dump.clone(),
            offload_arch: self.offload_arch.clone(),
            with_trace: true,
            analyses: Analyses::Shaders,
            all_code: false,
            copy: false,
        }
    }
}

#[derive(Args)]
pub struct Sources {
    /// Look here for the source files that line tables or a shader dump name; may be repeated
    #[arg(long, value_name = "FOLDER", value_hint = ValueHint::DirPath)]
    pub source_dir: Vec<PathBuf>,
}
