//! Runs a program under Mesa's tracing, and collects the captures that its driver saves.
//!
//! The driver saves to `/tmp` and prints the path. One thread reads the program's output into a
//! log and claims each such file at once. Another moves the files to their destination, and ends
//! the program when the recording is over.

mod destination;
mod diagnosis;
mod environment;
mod log;
mod plan;
mod program;
mod supervisor;
mod trigger;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::mpsc::{self, Receiver};
use std::thread::JoinHandle;

use anyhow::{Context, Result};
use tempfile::TempDir;

pub use plan::{Mode, Plan};
pub use program::{kill_program, system};
pub use supervisor::{News, Outcome};
pub use trigger::Trigger;

use crate::session::Session;
use destination::Destination;
use log::Log;
use program::Program;
use supervisor::{Shared, Supervisor};

/// Dropping it ends the program.
pub struct Recorder {
    shared: Arc<Shared>,
    news: Receiver<News>,
    supervisor: Option<JoinHandle<Outcome>>,
    folder: PathBuf,
    trigger: PathBuf,
    _trigger_folder: TempDir,
}

impl Recorder {
    /// Call it on the main thread: the program does not outlive the thread that started it.
    pub fn start(plan: Plan) -> Result<Self> {
        let trigger_folder = tempfile::Builder::new().prefix("rgp-tui-").tempdir();
        let trigger_folder = trigger_folder.context("cannot make a folder for the trigger file")?;
        let inherited = |name: &str| std::env::var_os(name).filter(|value| !value.is_empty());
        let trigger = environment::inherited_trigger(inherited);
        let trigger = trigger.unwrap_or_else(|| trigger_folder.path().join("trigger"));
        let variables = environment::variables(&plan, &trigger, inherited)?;
        let destination = Destination::new(&plan)?;
        let log = Log::create(&plan, destination.folder())?;
        let (program, output) = Program::start(&plan, variables)?;

        let folder = destination.folder().to_owned();
        let (log_path, signs, claims) = log.follow(output);
        let (sender, news) = mpsc::channel();
        let shared = Arc::new(Shared::new(plan, log_path, signs));
        let supervisor = Supervisor::new(Arc::clone(&shared), destination, sender);
        let supervisor = Some(std::thread::spawn(move || supervisor.run(program, &claims)));
        Ok(Self { shared, news, supervisor, folder, trigger, _trigger_folder: trigger_folder })
    }

    /// The program's file name.
    pub fn name(&self) -> String {
        self.shared.plan.name()
    }

    /// Where the captures go.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// The file that makes the driver capture a frame, in [`Mode::OnDemand`].
    pub fn trigger(&self) -> &Path {
        &self.trigger
    }

    pub fn log(&self) -> &Path {
        &self.shared.log
    }

    pub fn news(&self) -> &Receiver<News> {
        &self.news
    }

    /// Has `wake` called whenever there is news.
    pub fn wake_with(&self, wake: impl Fn() + Send + Sync + 'static) {
        _ = self.shared.wake.set(Box::new(wake));
    }

    /// Why no capture has come from a program that still runs, and what to do.
    pub fn why_waiting(&self) -> String {
        diagnosis::why_no_capture(&self.shared.plan, &self.shared.signs(), None)
    }

    /// What to record differently, going by one of the captures.
    pub fn advice(&self, session: &Session) -> Option<&'static str> {
        diagnosis::advice(&self.shared.plan, session)
    }

    /// Ends the program if it still runs, and moves the last captures. Their news can be read
    /// afterwards.
    pub fn finish(&mut self) -> Outcome {
        self.shared.must_stop.store(true, SeqCst);
        let outcome = self.supervisor.take().map(JoinHandle::join);
        outcome.map_or_else(Outcome::default, |outcome| outcome.expect("the supervisor ends well"))
    }
}

impl Drop for Recorder {
    fn drop(&mut self) {
        self.finish();
    }
}
