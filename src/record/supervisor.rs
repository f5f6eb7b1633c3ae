//! Moves each capture to its destination, and decides when the recording is over.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use anyhow::Result;
use tempfile::TempPath;

use super::destination::Destination;
use super::diagnosis;
use super::log::{Claim, Signs};
use super::plan::{Mode, Plan};
use super::program::Program;
use crate::load::{self, Entry, Request, Writing};
use crate::paths::display_path;

const POLL: Duration = Duration::from_millis(50);
/// How long output is awaited after the program is killed. A daemon may hold the pipe for ever.
const LAST_OUTPUT: Duration = Duration::from_secs(1);
/// How long a program that a launcher left behind gets to start its driver.
const LAUNCH: Duration = Duration::from_secs(30);

pub enum News {
    Saved(PathBuf),
    /// A frame was not captured, for this reason.
    Problem(String),
    /// The recording is over. With a capture this says how the program ended, and else why there
    /// is none.
    Ended(String),
}

#[derive(Default)]
pub struct Outcome {
    pub saved: Vec<PathBuf>,
    /// Submissions that were deleted because they had no traced wave.
    pub without_waves: usize,
    pub warnings: Vec<String>,
    /// Why the recording failed, if it did.
    pub failure: Option<String>,
}

/// What the supervisor and its [`Recorder`](super::Recorder) both see.
pub struct Shared {
    pub plan: Plan,
    pub log: PathBuf,
    pub must_stop: AtomicBool,
    pub wake: OnceLock<Box<dyn Fn() + Send + Sync>>,
    signs: Arc<Mutex<Signs>>,
}

impl Shared {
    pub fn new(plan: Plan, log: PathBuf, signs: Arc<Mutex<Signs>>) -> Self {
        Self { plan, log, must_stop: AtomicBool::new(false), wake: OnceLock::new(), signs }
    }

    pub fn signs(&self) -> Signs {
        self.signs.lock().unwrap().clone()
    }
}

pub struct Supervisor {
    shared: Arc<Shared>,
    destination: Destination,
    news: Sender<News>,
    outcome: Outcome,
    /// Why captures that the driver announced did not reach the destination.
    errors: Vec<String>,
    /// Submissions that the driver wrote over before they could be claimed.
    overwritten: usize,
    /// The size of the largest submission without waves, and why it has none.
    largest_without_waves: (u64, String),
    advice: Option<&'static str>,
}

impl Supervisor {
    pub fn new(shared: Arc<Shared>, destination: Destination, news: Sender<News>) -> Self {
        let (outcome, errors, largest_without_waves) = Default::default();
        Self {
            shared,
            destination,
            news,
            outcome,
            errors,
            overwritten: 0,
            largest_without_waves,
            advice: None,
        }
    }

    pub fn run(mut self, mut program: Program, claims: &Receiver<Claim>) -> Outcome {
        let status = self.follow(&mut program, claims);
        program.end(|| self.shared.signs().is_closed);
        while let Ok(claim) = claims.recv_timeout(LAST_OUTPUT) {
            self.take(claim);
        }
        self.conclude(status);
        let ending = status.map(|status| diagnosis::ending(&self.shared.plan, status));
        self.tell(News::Ended(self.outcome.failure.clone().or(ending).unwrap_or_default()));
        self.outcome
    }

    /// Returns when the recording is over, with the program's status if it has ended by itself.
    fn follow(&mut self, program: &mut Program, claims: &Receiver<Claim>) -> Option<ExitStatus> {
        let (mode, mut cancelled) = (self.shared.plan.mode, 0);
        // When the process that we started ended, if others went on and no driver had started.
        let mut launched: Option<Instant> = None;
        while !self.shared.must_stop.load(SeqCst) {
            // It is asked before the wait, so that its last output has been read by the end of it.
            let status = program.status();
            match claims.recv_timeout(POLL) {
                Ok(claim) => self.take(claim),
                Err(RecvTimeoutError::Disconnected) if status.is_none() => std::thread::sleep(POLL),
                Err(_) => {}
            }
            let signs = self.shared.signs();
            if let Some(status) = status {
                let is_over = match launched {
                    None => !status.success() || signs.is_tracing,
                    Some(time) => !signs.is_tracing && time.elapsed() > LAUNCH,
                };
                if is_over || signs.is_closed {
                    return Some(status);
                }
                launched.get_or_insert_with(Instant::now);
            }
            let is_refused = std::mem::replace(&mut cancelled, signs.cancelled) < signs.cancelled;
            match mode {
                Mode::OnDemand if is_refused => {
                    self.tell(News::Problem(diagnosis::CLOCK_STATE.into()))
                }
                Mode::OnDemand => {}
                _ if is_refused || !self.errors.is_empty() => break,
                Mode::Frame(_) if !self.outcome.saved.is_empty() => break,
                _ => {}
            }
        }
        None
    }

    fn tell(&self, news: News) {
        _ = self.news.send(news);
        self.shared.wake.get().inspect(|wake| wake());
    }

    fn take(&mut self, claim: Claim) {
        let is_missing = |error: &anyhow::Error| {
            error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == ErrorKind::NotFound)
        };
        let has_claimed = self.outcome.saved.len() + self.outcome.without_waves > 0;
        let error = match claim {
            Ok(capture) => match self.keep(capture) {
                Ok(()) => return,
                Err(error) => format!("{error:#}"),
            },
            Err(error) if !is_missing(&error) => format!("{error:#}"),
            Err(_) if has_claimed && self.shared.plan.mode == Mode::PerSubmit => {
                return self.overwritten += 1;
            }
            Err(error) => format!(
                "{error:#}; a program in a sandbox, such as a Flatpak, has a /tmp of its own, so \
                 look for the capture there"
            ),
        };
        if self.shared.plan.mode == Mode::OnDemand {
            self.tell(News::Problem(error.clone()));
        }
        self.errors.push(error);
    }

    fn keep(&mut self, capture: TempPath) -> Result<()> {
        let mut writing = Writing::default();
        while Entry::of_file(&capture).is_some_and(|entry| !writing.is_over(&entry)) {
            std::thread::sleep(Duration::from_millis(5));
        }
        if self.shared.plan.mode == Mode::PerSubmit && !self.has_waves(&capture) {
            self.outcome.without_waves += 1;
            return Ok(());
        }
        match self.destination.add(&capture) {
            Ok(path) => {
                self.outcome.saved.push(path.clone());
                self.tell(News::Saved(path));
                Ok(())
            }
            Err(error) => {
                anyhow::bail!("{error:#}; the capture stays at {}", display_path(&capture.keep()?))
            }
        }
    }

    fn has_waves(&mut self, capture: &Path) -> bool {
        let plan = &self.shared.plan;
        // Which waves there are depends on neither learning nor repair.
        let request = Request {
            strict: true,
            decoder_lib: None,
            shader_dump: None,
            ..plan.request.with_path(capture.into())
        };
        let why = match load::open(&request, &Default::default()) {
            Ok(session) if !session.trace.waves.is_empty() => {
                self.advice = self.advice.or_else(|| diagnosis::advice(plan, &session));
                return true;
            }
            Ok(session) => session.why_no_timing(None).unwrap_or_default(),
            Err(error) => error.root_cause().to_string(),
        };
        let size = capture.metadata().map_or(0, |file| file.len());
        if size >= self.largest_without_waves.0 {
            self.largest_without_waves = (size, why);
        }
        false
    }

    fn conclude(&mut self, status: Option<ExitStatus>) {
        let (plan, signs, outcome) = (&self.shared.plan, self.shared.signs(), &mut self.outcome);
        let has_seen_any = outcome.saved.len() + outcome.without_waves > 0;
        let crash = status.filter(|status| !status.success());
        outcome.failure = match self.errors.pop() {
            Some(error) => Some(error),
            None if !outcome.saved.is_empty() => None,
            None if has_seen_any => Some(format!(
                "no submission has a traced wave; of the largest: {}",
                self.largest_without_waves.1
            )),
            // The user quit, and has been told of any frame that did not come.
            None if plan.mode == Mode::OnDemand && status.is_none() => None,
            None => {
                let mut why = diagnosis::why_no_capture(plan, &signs, status);
                if crash.is_some() && !signs.last_lines.is_empty() {
                    why += ". Its output ends with:";
                    why.extend(signs.last_lines.iter().map(|line| format!("\n  {line}")));
                }
                Some(why)
            }
        };
        let warnings = &mut outcome.warnings;
        warnings.append(&mut self.errors);
        warnings.extend(self.advice.map(String::from));
        warnings.extend(crash.filter(|_| has_seen_any).map(|it| diagnosis::ending(plan, it)));
        if has_seen_any && plan.mode == Mode::PerSubmit && signs.overflows > 0 {
            let (count, remedy) = (signs.overflows, diagnosis::LARGER_BUFFER);
            warnings.push(format!("submissions whose trace did not fit: {count}; {remedy}"));
        }
        if let count @ 1.. = self.overwritten {
            warnings.push(format!(
                "submissions that the next one was written over: {count}; Mesa before 26.1 gives \
                 all of one second the same name"
            ));
        }
    }
}
