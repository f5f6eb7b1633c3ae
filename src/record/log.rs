//! The program's output: it goes to a log, and the driver's messages in it are understood.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, PipeReader, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use tempfile::TempPath;

use super::plan::{Mode, Plan};
use crate::output;
use crate::paths::display_path;

/// A longer line is taken in pieces.
const MAX_LINE_BYTES: u64 = 1 << 16;
const LAST_LINES: usize = 5;
const LAST_LINE_BYTES: usize = 200;
/// File systems round the times of files.
const CLOCK_SLACK: Duration = Duration::from_secs(2);

/// What the output has shown so far. The messages are those of Mesa's `radv_device.c`,
/// `radv_sqtt.c`, `si_sqtt.c` and `ac_rgp.c`.
#[derive(Clone, Default)]
pub struct Signs {
    /// RADV or radeonsi has started with tracing on.
    pub is_tracing: bool,
    pub is_gpu_unsupported: bool,
    /// Captures that the driver cancelled because the GPU was in no profiling state.
    pub cancelled: usize,
    pub failed_to_set_clocks: bool,
    /// Traces that did not fit the buffer.
    pub overflows: usize,
    pub last_lines: VecDeque<String>,
    /// No process is left that could write more.
    pub is_closed: bool,
}

impl Signs {
    fn read(&mut self, line: &[u8]) {
        let text = String::from_utf8_lossy(line);
        let says = |messages: &[&str]| messages.iter().any(|message| text.contains(message));
        self.is_tracing |= says(&["Thread trace support is", "RGP capture saved to"]);
        self.is_gpu_unsupported |=
            says(&["GPU hardware not supported", "Thread trace is not supported"]);
        self.cancelled += usize::from(says(&["Canceling RGP trace request"]));
        self.failed_to_set_clocks |= says(&["failed to set new pstate"]);
        self.overflows += usize::from(says(&[
            "Failed to get the thread trace because the buffer",
            "Failed to capture RGP for this submit",
        ]));
        if let line @ [_, ..] = line.trim_ascii_end() {
            self.last_lines
                .push_back(rgp_decoder::printable(&line[..line.len().min(LAST_LINE_BYTES)]));
            if self.last_lines.len() > LAST_LINES {
                self.last_lines.pop_front();
            }
        }
    }
}

/// A capture that the driver has announced, under a temporary name of ours, or else why not.
pub type Claim = Result<TempPath>;

pub struct Log {
    file: File,
    path: PathBuf,
    /// Removes a log that nobody named, if the program cannot be started.
    unnamed: Option<TempPath>,
    created: SystemTime,
}

impl Log {
    /// A shader dump belongs with the captures, so unless it is named it goes into their `folder`.
    pub fn create(plan: &Plan, folder: &Path) -> Result<Self> {
        let created = SystemTime::now();
        let Some(path) = plan.log.clone() else {
            let (prefix, folder) = match plan.dumps_shaders {
                true => (format!("{}-shaders-", plan.stem()), folder.to_owned()),
                false => (format!("rgp-tui-{}-", plan.stem()), std::env::temp_dir()),
            };
            let log = tempfile::Builder::new().prefix(&prefix).suffix(".log").tempfile_in(&folder);
            let (file, path) = log.context("cannot make a log; name one with --log")?.into_parts();
            let named = folder.join(path.file_name().unwrap_or_default());
            return Ok(Self { file, path: named, unnamed: Some(path), created });
        };
        let name = display_path(&path);
        let is_stream = output::check(&path, plan.overwrite, &[])?.is_none();
        ensure!(
            !is_stream || plan.mode != Mode::OnDemand,
            "{name} is no ordinary file, and could be the viewer's screen; name a file with --log"
        );
        ensure!(
            !is_stream || !plan.dumps_shaders,
            "{name} is no ordinary file, so the shaders could not be read back; name a file with --log"
        );
        let file =
            if is_stream { File::options().append(true).open(&path) } else { File::create(&path) };
        let file = file.with_context(|| format!("cannot write {name}"))?;
        Ok(Self { file, path, unnamed: None, created })
    }

    /// Reads each of `outputs` on a thread of its own, to its end. Returns the log's path first.
    pub fn follow(self, outputs: Vec<PipeReader>) -> (PathBuf, Arc<Mutex<Signs>>, Receiver<Claim>) {
        let Self { file, path, unnamed, created } = self;
        _ = unnamed.map(TempPath::keep);
        let (signs, (claims, claimed)) = (Arc::<Mutex<Signs>>::default(), mpsc::channel());
        let seen = Arc::clone(&signs);
        let copy = move |output: PipeReader, file: &Mutex<File>, seen: &Mutex<Signs>| {
            let (mut output, mut line) = (BufReader::new(output), Vec::new());
            while let Ok(1..) = output.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut line) {
                if let Some(path) = announced(&line) {
                    _ = claims.send(claim(&path, created - CLOCK_SLACK));
                }
                // A full disk costs the log, but must not hold the program up.
                _ = file.lock().unwrap().write_all(&line);
                seen.lock().unwrap().read(&line);
                line.clear();
            }
        };
        std::thread::spawn(move || {
            let file = Mutex::new(file);
            std::thread::scope(|scope| {
                for output in outputs {
                    scope.spawn(|| copy(output, &file, &seen));
                }
            });
            seen.lock().unwrap().is_closed = true;
        });
        (path, signs, claimed)
    }
}

/// The path in `RGP capture saved to 'PATH'`, which may follow an unfinished line of the program's.
fn announced(line: &[u8]) -> Option<PathBuf> {
    const BEFORE: &[u8] = b"RGP capture saved to '";
    let start = line.windows(BEFORE.len()).position(|window| window == BEFORE)? + BEFORE.len();
    let path = line[start..].trim_ascii_end().strip_suffix(b"'")?;
    #[cfg(unix)]
    let path = <std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(path);
    #[cfg(not(unix))]
    let path = str::from_utf8(path).ok()?;
    Some(path.into())
}

/// Renames the file, at once: Mesa before 26.1 names captures by the second, so the next one may
/// be written over it. A program can print anything, so only a new `.rgp` file is taken.
fn claim(path: &Path, since: SystemTime) -> Claim {
    let rename = || {
        let file = fs::symlink_metadata(path)?;
        let is_new = [file.modified(), file.created()].into_iter().flatten().any(|it| it >= since);
        if !(file.is_file() && is_new && path.extension() == Some("rgp".as_ref())) {
            return Err(io::Error::other("it is no capture of this run"));
        }
        let mut names = tempfile::Builder::new();
        let folder = path.parent().unwrap_or(path);
        names.prefix("rgp-tui-").suffix(".rgp").make_in(folder, |name| fs::rename(path, name))
    };
    let claimed = rename().with_context(|| format!("cannot take {}", display_path(path)))?;
    Ok(claimed.into_temp_path())
}
