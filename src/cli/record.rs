use std::ffi::OsString;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use clap::ValueHint;

use super::args::{self, Decoding, Sources};
use crate::exit::{self, wrong_call};
use crate::load::{Request, Source};
use crate::output;
use crate::patches::Patches;
use crate::paths::display_path;
use crate::record::{Mode, News, Outcome, Plan, Recorder};
use crate::report::command::dump_command;
use crate::session::Start;
use crate::source_files::SourceFiles;
use crate::tui::{self, Capturing};

/// After this long without a capture, a note says what may be wrong.
const PATIENCE: Duration = Duration::from_secs(15);

/// Run a program on RADV or radeonsi, and capture its frames
///
/// This opens the viewer, where C captures a frame, unless --frame or --per-submit is given. The
/// paths of the captures are printed, and the program's output goes to a log.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  rgp-tui record -- ./game --level 3       # C captures a frame, D compares the last two
  rgp-tui record --frame 100 -o before.rgp -- ./game
  rgp-tui record --dump-shaders --source-dir shaders -- ./game
  rgp-tui record --per-submit -o runs/ -- ./matmul
  rgp-tui /tmp --trigger /tmp/trigger      # for a game that Steam starts")]
pub struct Args {
    /// The program and its arguments, which pass through no shell
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    #[arg(value_hint = ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
    /// Capture this frame, counted from 1, and then end the program
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..1 << 31))]
    frame: Option<u32>,
    /// Capture every submission until the program ends, and keep those with traced waves
    #[arg(long, conflicts_with = "frame")]
    per_submit: bool,
    /// Hide VK_EXT_shader_object from the program, since RADV records no code for it
    #[arg(long)]
    no_shader_objects: bool,
    /// Have RADV print its shaders into the log, which gives the captures names, source lines and
    /// the code of shader objects
    #[arg(long, conflicts_with = "shader_dump")]
    dump_shaders: bool,
    /// The capture's file, or a folder for numbered captures
    #[arg(short, long, value_name = "PATH", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Write the program's output here, and not to a temporary file
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    log: Option<PathBuf>,
    /// Replace the output file and the log if they exist
    #[arg(long, help_heading = "Output")]
    force: bool,
    #[command(flatten)]
    viewer: tui::Options,
    #[command(flatten)]
    sources: Sources,
    #[command(flatten)]
    decoding: Decoding,
}

pub fn run(mut args: Args) -> Result<()> {
    let mode = match args.frame {
        Some(frame) => Mode::Frame(frame),
        None if args.per_submit => Mode::PerSubmit,
        None if io::stdout().is_terminal() => Mode::OnDemand,
        None => {
            return Err(wrong_call(
                "capturing by key needs a terminal; give --frame N or --per-submit",
            ));
        }
    };
    let mut request = args.decoding.request(Source::Demo);
    // A faulty patch file must not pass for a fault of each capture.
    Patches::load(&request.patch_files, false)?;
    SourceFiles::open(&args.sources.source_dir)?;
    args.viewer.source_dir = args.sources.source_dir;
    let is_interrupted = Arc::new(AtomicBool::new(false));
    #[cfg(unix)]
    crate::signals::set_when_interrupted(&is_interrupted)?;
    let mut recorder = Recorder::start(Plan {
        program: args.command.remove(0),
        arguments: args.command,
        mode,
        without_shader_objects: args.no_shader_objects,
        dumps_shaders: args.dump_shaders,
        output: args.output,
        log: args.log,
        overwrite: args.force,
        request: request.clone(),
    })?;
    if args.dump_shaders {
        request.shader_dump = Some(recorder.log().into());
    }

    let watched = if mode == Mode::OnDemand {
        let folder = request.with_path(recorder.folder().into());
        tui::run(folder, args.viewer, Start::default(), Some(Capturing::from(&recorder)))
    } else {
        wait(&recorder, &is_interrupted);
        Ok(())
    };
    let outcome = recorder.finish();
    let printed = output::write_stdout(&[], |out| {
        Ok(outcome.saved.iter().try_for_each(|path| writeln!(out, "{}", display_path(path)))?)
    });
    report(&recorder, mode, &outcome);
    if let Some(capture) = outcome.saved.last().filter(|_| args.dump_shaders) {
        let command = dump_command(capture, recorder.log());
        exit::say("note", format_args!("for names and source lines, open it with `{command}`"));
    }
    watched.and(printed)?;
    match (outcome.failure, mode, outcome.saved.first()) {
        (Some(failure), ..) => bail!(failure),
        (None, Mode::Frame(_), Some(path)) => check(&recorder, &request, path),
        _ => Ok(()),
    }
}

/// Returns when the recording is over, or the user has interrupted it.
fn wait(recorder: &Recorder, is_interrupted: &AtomicBool) {
    let mut silent_since = Some(Instant::now());
    while !is_interrupted.load(SeqCst) {
        match recorder.news().recv_timeout(Duration::from_millis(50)) {
            Ok(News::Ended(_)) | Err(RecvTimeoutError::Disconnected) => return,
            Ok(_) => silent_since = None,
            Err(RecvTimeoutError::Timeout) => {}
        }
        if silent_since.take_if(|time| time.elapsed() > PATIENCE).is_some() {
            exit::say("note", format_args!("still waiting: {}", recorder.why_waiting()));
        }
    }
}

fn report(recorder: &Recorder, mode: Mode, outcome: &Outcome) {
    let log = display_path(recorder.log());
    exit::say("note", format_args!("the output of {} is in {log}", recorder.name()));
    if let (Mode::PerSubmit, kept, rest) = (mode, outcome.saved.len(), outcome.without_waves)
        && kept + rest > 0
    {
        let all = kept + rest;
        let count =
            format!("kept {kept} of {all} submissions, and deleted {rest} without traced waves");
        exit::say("note", count);
    }
    args::warn_of_many(&outcome.warnings);
}

/// Says now what would otherwise be found only on opening the capture.
fn check(recorder: &Recorder, request: &Request, path: &Path) -> Result<()> {
    let session = args::open(&request.with_path(path.into()))?;
    session.why_no_timing(None).inspect(|why| exit::warn(format_args!("no timing: {why}")));
    recorder.advice(session).inspect(|advice| exit::warn(advice));
    Ok(())
}
