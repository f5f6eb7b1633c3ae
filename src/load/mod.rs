//! From a path to a [`Session`], with progress that another thread can watch.

mod att;
mod code;
mod folder;
mod runs;
mod source;
mod watch;
mod writing;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU8, AtomicU64, Ordering};

use anyhow::{Context, Result};
use bytes::Bytes;
use rgp_decoder::ProblemKind;
use rgp_decoder::code::{Program, is_bundle, is_elf};
use rgp_decoder::container::Capture;

pub use folder::{Entry, captures_in, list_folder};
pub use source::Source;
pub use watch::{Change, Watch};
pub use writing::Writing;

use crate::cancel;
use crate::patches::Patches;
use crate::paths::{FileId, display_path};
use crate::session::Session;
use code::Dump;

/// What to open, and how to decode it.
#[derive(Clone, Debug)]
pub struct Request {
    pub source: Source,
    pub patch_files: Vec<PathBuf>,
    pub built_in_patches: bool,
    /// Learn no rule and repair no wave.
    pub strict: bool,
    /// AMD's decoder library, whose waves then take the place of ours.
    pub decoder_lib: Option<PathBuf>,
    /// What RADV printed of its shaders, which gives them names and source lines.
    pub shader_dump: Option<PathBuf>,
    /// Of a file with code for several GPUs, the one to read, or `all`.
    pub offload_arch: Option<String>,
    /// Without it the streams are not read, and the session has only code.
    pub with_trace: bool,
    pub analyses: Analyses,
    /// Of a run of rocprofv3, also read the code objects that no wave enters.
    pub all_code: bool,
    /// Copy the file into memory, so that it may change or shrink while the session is open.
    pub copy: bool,
}

/// What is worked out at loading. There it has a progress bar, and no thread that draws or that
/// works for rayon waits for it.
#[derive(Clone, Copy, Debug)]
pub enum Analyses {
    None,
    /// Each shader's sums, which take a pass over all records.
    Shaders,
    /// Those, and beside them frame time.
    FrameTime,
}

impl Request {
    #[cfg(test)]
    pub fn new(source: Source) -> Self {
        Self {
            source,
            patch_files: Vec::new(),
            built_in_patches: true,
            strict: false,
            decoder_lib: None,
            shader_dump: None,
            offload_arch: None,
            with_trace: true,
            analyses: Analyses::Shaders,
            all_code: false,
            copy: false,
        }
    }

    /// The same settings for another file.
    pub fn with_path(&self, path: PathBuf) -> Self {
        Self { source: Source::File(path), ..self.clone() }
    }

    /// The folder, if one was named in place of a capture. rocprofv3's folder of one run is a capture.
    pub fn folder(&self) -> Option<&Path> {
        self.source.path().filter(|path| path.is_dir() && !att::is_one_capture(path))
    }

    fn decoding_flags(&self) -> Vec<(&'static str, Option<PathBuf>)> {
        let mut flags =
            Vec::from_iter(self.patch_files.iter().map(|it| ("--patch", Some(it.clone()))));
        flags.extend((!self.built_in_patches).then_some(("--no-patches", None)));
        flags.extend(self.strict.then_some(("--strict", None)));
        flags.extend(self.decoder_lib.clone().map(|path| ("--decoder-lib", Some(path))));
        flags.extend(self.shader_dump.clone().map(|path| ("--shader-dump", Some(path))));
        flags
    }

    /// What [`Session::name`] will be.
    pub fn name(&self) -> String {
        self.source.name()
    }
}

/// The present state of what [`open`] would read at a path. `None` unless that is a file or a run.
pub fn entry_at(path: &Path) -> Option<Entry> {
    Entry::of_file(path).or_else(|| Some(Entry::of_run(&att::find(path).ok()??)))
}

#[derive(Clone, Copy)]
enum Phase {
    Reading,
    Decompressing,
    Extracting,
    Decoding,
    Library,
}

/// How far [`open`] has come.
pub struct Progress {
    phase: AtomicU8,
    bytes_read: AtomicU64,
    /// 0 for a pipe.
    bytes_total: AtomicU64,
    decoder: rgp_decoder::Progress,
}

impl Default for Progress {
    fn default() -> Self {
        Self {
            phase: AtomicU8::default(),
            bytes_read: AtomicU64::default(),
            bytes_total: AtomicU64::default(),
            decoder: rgp_decoder::Progress::calling(cancel::check),
        }
    }
}

impl Progress {
    pub fn phase(&self) -> &'static str {
        let decoding = self.decoder.phase();
        ["reading", "decompressing", "extracting code", decoding, "running the decoder library"]
            [usize::from(self.phase.load(Ordering::Relaxed))]
    }

    /// Of the current phase, from 0 to 1.
    pub fn fraction(&self) -> f64 {
        let total = self.bytes_total.load(Ordering::Relaxed);
        if self.phase.load(Ordering::Relaxed) > Phase::Decompressing as u8 || total == 0 {
            return self.decoder.fraction();
        }
        (self.bytes_read.load(Ordering::Relaxed) as f64 / total as f64).min(1.0)
    }

    fn enter(&self, phase: Phase) {
        self.phase.store(phase as u8, Ordering::Relaxed);
    }
}

/// Fails only if there is nothing to show. Everything else is in [`Session::warnings`].
pub fn open(request: &Request, progress: &Progress) -> Result<Session> {
    let patches =
        Patches::load(&request.patch_files, request.built_in_patches)?.strict_if(request.strict);
    let dump = request.shader_dump.as_ref().map(|path| Dump::read(path, request.copy, progress));
    let dump = dump.transpose()?;
    progress.bytes_read.store(0, Ordering::Relaxed);
    open_with(request, patches, dump.as_ref(), progress).with_context(|| request.source.to_string())
}

fn open_with(
    request: &Request,
    patches: Patches,
    dump: Option<&Dump>,
    progress: &Progress,
) -> Result<Session> {
    progress.enter(Phase::Reading);
    let session = Session::new(request.name(), patches);
    // Both continue on one of rayon's threads, so that the pool does not fall asleep between the
    // parallel steps.
    if let Some(run) = request.source.path().map(att::find).transpose()?.flatten() {
        return rayon::scope(|_| {
            let mut session =
                with_capture(session, att::read(&run, request.all_code, request.copy)?);
            session.file = request.source.path().and_then(FileId::of_path);
            session.run_files = run.file_ids();
            finish(request, session, dump, progress)
        });
    }
    let contents = request.source.read(request.copy, progress)?;
    rayon::scope(|_| {
        let gpu = request.offload_arch.as_deref();
        let mut session = extract(session, contents.bytes.clone(), gpu, progress)?;
        (session.file, session.modelled) = (contents.id.clone(), contents.bytes == source::DEMO);
        let mut session = finish(request, session, dump, progress)?;
        session.file_warnings.splice(..0, contents.warnings());
        Ok(session)
    })
}

/// Gives a session that has its code all else that the request asks for.
fn finish(
    request: &Request,
    mut session: Session,
    dump: Option<&Dump>,
    progress: &Progress,
) -> Result<Session> {
    session.path = request.source.path().map(Path::to_owned);
    session.decoding_flags = request.decoding_flags();
    session.offload_arch.clone_from(&request.offload_arch);
    if let Some(dump) = dump {
        dump.attach(&mut session, request.with_trace, progress);
    } else if request.with_trace {
        add_trace(&mut session, progress);
    }
    if let Some(library) = request.decoder_lib.as_ref().filter(|_| request.with_trace) {
        progress.enter(Phase::Library);
        crate::amd::replace_waves(library, &mut session)?;
        session.library = Some(display_path(library));
    }
    let ran_out = session.trace.problems.iter().any(|it| it.kind == ProblemKind::OutOfMemory);
    anyhow::ensure!(!ran_out, crate::exit::OUT_OF_MEMORY);
    match request.analyses {
        Analyses::None => {}
        Analyses::Shaders => _ = session.shaders(),
        Analyses::FrameTime => _ = rayon::join(|| session.frame_time(), || session.shaders()),
    }
    Ok(session)
}

/// The container and its code.
fn extract(
    mut session: Session,
    bytes: Bytes,
    gpu: Option<&str>,
    progress: &Progress,
) -> Result<Session> {
    progress.enter(Phase::Extracting);
    if is_elf(&bytes) || is_bundle(&bytes) {
        let (program, warning) = code::program(bytes, gpu)?;
        session.program = program.into();
        session.file_warnings.extend(warning);
        return Ok(session);
    }
    Ok(with_capture(session, Capture::parse(bytes)?))
}

fn with_capture(mut session: Session, capture: Capture) -> Session {
    session.program = Program::from_capture(&capture).into();
    session.capture = Some(capture);
    session
}

fn add_trace(session: &mut Session, progress: &Progress) {
    if let Some(capture) = &session.capture {
        progress.enter(Phase::Decoding);
        let options = session.patches.options();
        session.trace =
            rgp_decoder::decode_with(capture, &session.program, &options, &progress.decoder).into();
    }
}

/// A file's bytes, with their trace.
#[cfg(test)]
pub fn decode(
    name: String,
    bytes: Bytes,
    patches: Patches,
    progress: &Progress,
) -> Result<Session> {
    let mut session = extract(Session::new(name, patches), bytes, None, progress)?;
    add_trace(&mut session, progress);
    Ok(session)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cancelled_load_stops_decoding() {
        let (switch, progress) = (cancel::Switch::default(), Progress::default());
        switch.cancel();
        assert!(switch.run(|| open(&Request::new(Source::Demo), &progress)).is_none());
        assert_eq!(progress.phase(), "reading tokens");
    }
}
