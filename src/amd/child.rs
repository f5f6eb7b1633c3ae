//! Starts the child process, and turns each way in which it can go wrong into an error.

use std::io::{BufRead, BufReader, BufWriter, Read};
use std::path::Path;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use rgp_decoder::printable;

use super::host;
use super::wire::{self, Kind, Message};

/// What the library may take to load, and for any stream.
const PATIENCE: Duration = Duration::from_secs(10);
/// A wait counts in steps of at most this, so that time spent suspended is not taken for a hang.
const STEP: Duration = Duration::from_millis(100);
/// Of a line that the library prints, in bytes.
const MAX_LINE: u64 = 300;

pub struct Child {
    process: std::process::Child,
    requests: BufWriter<ChildStdin>,
    replies: Receiver<Message>,
    last_words: Arc<Mutex<String>>,
    /// Disconnects when all that it printed has been read.
    silence: Receiver<()>,
    allowed: Duration,
    taken: Duration,
    counted_to: Instant,
}

impl Child {
    pub fn start(library: &Path) -> Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.env(host::VARIABLE, library);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut process = command.spawn().context("cannot start a process for it")?;
        let (Some(stdin), Some(stdout), Some(stderr)) =
            (process.stdin.take(), process.stdout.take(), process.stderr.take())
        else {
            unreachable!("all three are piped")
        };
        let (sender, replies) = mpsc::sync_channel(64);
        std::thread::spawn(move || {
            let mut stdout = BufReader::new(stdout);
            std::iter::from_fn(|| wire::receive(&mut stdout))
                .try_for_each(|reply| sender.send(reply))
        });
        let ((speaking, silence), last_words) = (mpsc::channel(), Arc::default());
        let words = Arc::clone(&last_words);
        std::thread::spawn(move || {
            keep_last_line(BufReader::new(stderr), &words);
            drop(speaking);
        });
        Ok(Self {
            process,
            requests: BufWriter::new(stdin),
            replies,
            last_words,
            silence,
            allowed: PATIENCE,
            taken: Duration::ZERO,
            counted_to: Instant::now(),
        })
    }

    /// Restarts the clock. A library may read all of a stream's bytes before it hands over a wave.
    pub fn allow_for(&mut self, bytes: usize) {
        self.allowed = PATIENCE + Duration::from_secs(bytes as u64 >> 20);
        self.taken = Duration::ZERO;
    }

    pub fn send(&mut self, kind: Kind, parts: &[&[u8]]) {
        // This fails only if the child has ended, and the next `receive` says how.
        _ = wire::send(&mut self.requests, kind, parts);
    }

    pub fn receive(&mut self) -> Result<Message> {
        while self.taken < self.allowed {
            let reply = self.replies.recv_timeout(STEP);
            self.taken +=
                std::mem::replace(&mut self.counted_to, Instant::now()).elapsed().min(STEP);
            match reply {
                Ok(Message { kind: Kind::Failed, body }) => bail!("{}", printable(&body)),
                Ok(message) => return Ok(message),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(self.how_it_ended()),
            }
        }
        bail!("it hung: it made no progress for {} seconds; {ADVICE}", self.allowed.as_secs())
    }

    fn how_it_ended(&mut self) -> anyhow::Error {
        _ = self.silence.recv_timeout(10 * STEP);
        // One that is already ending keeps its own status.
        _ = self.process.kill();
        let status = self.process.wait().map_or_else(|error| error.to_string(), |s| s.to_string());
        let words = self.last_words.lock().map(|words| words.clone()).unwrap_or_default();
        let words = if words.is_empty() { words } else { format!(" after printing \"{words}\"") };
        anyhow!("it crashed ({status}){words}; {ADVICE}")
    }
}

const ADVICE: &str =
    "try another release of it, or leave --decoder-lib out to use the built-in decoder";

impl Drop for Child {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}

fn keep_last_line(mut output: impl BufRead, last: &Mutex<String>) {
    let mut line = Vec::new();
    while output.by_ref().take(MAX_LINE).read_until(b'\n', &mut line).is_ok_and(|size| size > 0) {
        if let (Ok(mut last), text @ [_, ..]) = (last.lock(), line.trim_ascii()) {
            *last = printable(text);
        }
        line.clear();
    }
}
