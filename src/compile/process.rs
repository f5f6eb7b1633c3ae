//! Runs a compiler, and turns each way in which it can go wrong into an error.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use rgp_decoder::printable;

use super::plan::Plan;
use crate::paths::display_path;
use crate::record::system;

/// The wait is counted in these steps, so that time spent suspended is not taken for a hang.
const STEP: Duration = Duration::from_millis(4);
/// The driver prints a few megabytes for the largest shaders.
const MAX_OUTPUT_BYTES: u64 = 256 << 20;

/// A compiler's refusal of the source.
#[derive(Debug)]
pub struct Rejected {
    /// As the compiler wrote them.
    pub diagnostics: String,
    pub summary: String,
}

impl fmt::Display for Rejected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary)
    }
}

impl std::error::Error for Rejected {}

pub struct Ended {
    pub status: ExitStatus,
    /// Standard output and standard error together.
    pub output: Vec<u8>,
}

impl Ended {
    pub fn text(&self) -> String {
        printable_lines(&self.output)
    }

    /// Returns what the compiler called `name` printed, if it accepted the source.
    pub fn accepted(&self, name: &str) -> Result<String, Rejected> {
        let summary = match self.status.code() {
            Some(0) => return Ok(self.text()),
            Some(_) => format!("{name} could not compile the source"),
            None => format!("{name} crashed ({}); try another release of it", self.status),
        };
        Err(Rejected { diagnostics: self.text(), summary })
    }
}

/// Compilers quote the source, which can hold control codes. Each line ends in a line feed.
pub fn printable_lines(bytes: &[u8]) -> String {
    let line = |line: &str| {
        Vec::from_iter(line.split('\t').map(|part| printable(part.as_bytes()))).join("\t") + "\n"
    };
    String::from_utf8_lossy(bytes).trim_end().lines().map(line).collect()
}

/// Runs the program that messages call `name` to its end. Nothing that it started outlives it.
pub fn run(command: &mut Command, name: &str, plan: &Plan) -> Result<Ended> {
    let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
    command.stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log.try_clone()?);
    system::isolate(command);
    let program = display_path(command.get_program().as_ref());
    let mut child = command.spawn().with_context(|| format!("cannot start {program}"))?;
    let status = wait(&mut child, &log, name, plan);
    system::kill(child.id());
    _ = child.kill();
    _ = child.wait();
    Ok(Ended { status: status?, output: read(&mut log)? })
}

fn wait(
    child: &mut std::process::Child,
    log: &File,
    name: &str,
    plan: &Plan,
) -> Result<ExitStatus> {
    for _ in 0..plan.timeout.as_millis() / STEP.as_millis() {
        if let Some(status) = system::status(child) {
            return Ok(status);
        } else if plan.is_cancelled.load(SeqCst) {
            bail!("interrupted while {name} ran");
        } else if log.metadata()?.len() > MAX_OUTPUT_BYTES {
            bail!("{name} printed more than {} MiB, and was stopped", MAX_OUTPUT_BYTES >> 20);
        }
        std::thread::sleep(STEP);
    }
    bail!(
        "{name} hung: it had not finished after {} s; if the shader is only large, raise --timeout",
        plan.timeout.as_secs()
    )
}

fn read(log: &mut File) -> io::Result<Vec<u8>> {
    let mut output = Vec::new();
    log.rewind()?;
    log.take(MAX_OUTPUT_BYTES).read_to_end(&mut output)?;
    Ok(output)
}

/// The program on `PATH` whose name ranks highest. Of equals, it is the one that a shell would run.
pub fn find_program<R: Ord>(rank: impl Fn(&str) -> Option<R>) -> Option<PathBuf> {
    let folders = Vec::from_iter(std::env::split_paths(&std::env::var_os("PATH")?));
    let entries = folders.iter().rev().filter_map(|folder| folder.read_dir().ok()).flatten();
    let ranked = entries.filter_map(|entry| {
        let path = entry.ok()?.path();
        let name = path.file_name()?.to_str()?.trim_end_matches(std::env::consts::EXE_SUFFIX);
        Some((rank(name).filter(|_| path.is_file())?, path))
    });
    ranked.max_by(|a, b| a.0.cmp(&b.0)).map(|(_, path)| path)
}
