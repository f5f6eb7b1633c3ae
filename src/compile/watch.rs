//! Compiles again whenever a source, or a file that it includes, is saved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::JoinHandle;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::compiled::{Compiled, compile};
use super::gpu::Gpu;
use super::plan::Plan;
use super::process::Rejected;
use crate::paths::{display_path, folder_of};

/// An editor saves in several steps, which follow each other more closely than this.
const SETTLE: Duration = Duration::from_millis(60);

enum Order {
    Changed(Vec<PathBuf>),
    Compile,
    Stop,
}

/// Dropping it ends the watch, and a compiler that is running.
pub struct Recompiler {
    orders: Sender<Order>,
    results: Receiver<Result<Compiled>>,
    is_busy: Arc<AtomicBool>,
    is_cancelled: Arc<AtomicBool>,
    thread: Option<JoinHandle<()>>,
}

impl Recompiler {
    /// Calls `wake` when a compilation starts, and when it ends.
    pub fn start(plan: Plan, first: &Compiled, wake: impl Fn() + Send + 'static) -> Result<Self> {
        let ((orders, ordered), (finished, results)) = (mpsc::channel(), mpsc::channel());
        let events = orders.clone();
        let forward = move |event: notify::Result<Event>| {
            // When events were lost, any file may have changed.
            let known = event.ok().filter(|event| !event.need_rescan());
            _ = events.send(known.map_or(Order::Compile, |event| Order::Changed(event.paths)));
        };
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watcher =
            RecommendedWatcher::new(forward, config).context("cannot watch the source")?;
        let (is_busy, is_cancelled) =
            (Arc::<AtomicBool>::default(), Arc::clone(&plan.is_cancelled));
        let mut follower = Follower {
            watcher,
            plan,
            gpu: first.gpu,
            files: HashSet::new(),
            errors: String::new(),
        };
        if follower.follow(&first.build.files, first.started)? {
            _ = orders.send(Order::Compile);
        }
        let (busy, again) = (Arc::clone(&is_busy), orders.clone());
        let thread = std::thread::spawn(move || {
            while follower.wait(&ordered).is_some() {
                busy.store(true, SeqCst);
                wake();
                let (result, is_outdated) = follower.compile();
                _ = finished.send(result);
                busy.store(false, SeqCst);
                wake();
                if is_outdated {
                    _ = again.send(Order::Compile);
                }
            }
        });
        Ok(Self { orders, results, is_busy, is_cancelled, thread: Some(thread) })
    }

    pub fn compile_now(&self) {
        _ = self.orders.send(Order::Compile);
    }

    pub fn is_busy(&self) -> bool {
        self.is_busy.load(SeqCst)
    }

    /// The oldest that has not been taken.
    pub fn result(&self) -> Option<Result<Compiled>> {
        self.results.try_recv().ok()
    }
}

impl Drop for Recompiler {
    fn drop(&mut self) {
        self.is_cancelled.store(true, SeqCst);
        _ = self.orders.send(Order::Stop);
        // It removes its temporary files.
        _ = self.thread.take().map(JoinHandle::join);
    }
}

struct Follower {
    watcher: RecommendedWatcher,
    plan: Plan,
    gpu: Gpu,
    /// As events name them.
    files: HashSet<PathBuf>,
    /// Of the last compilation.
    errors: String,
}

impl Follower {
    /// Returns when it is time to compile, or `None` when it is time to stop.
    fn wait(&self, orders: &Receiver<Order>) -> Option<()> {
        let mut due = None::<std::time::Instant>;
        loop {
            let order = match due {
                None => orders.recv().ok()?,
                Some(due) => match orders.recv_timeout(SETTLE.saturating_sub(due.elapsed())) {
                    Ok(order) => order,
                    Err(_) => return Some(()),
                },
            };
            match order {
                Order::Stop => return None,
                Order::Changed(paths) if !paths.iter().any(|path| self.matters(path)) => {}
                Order::Changed(_) | Order::Compile => due = Some(std::time::Instant::now()),
            }
        }
    }

    /// A file that the errors name matters too: it may be an include that was missing.
    fn matters(&self, path: &Path) -> bool {
        let is_named = |word: &str| Path::new(word).file_name() == path.file_name();
        self.files.contains(path) || words(&self.errors).any(is_named)
    }

    /// Also returns whether a file changed before it was followed.
    fn compile(&mut self) -> (Result<Compiled>, bool) {
        let (started, result) = (SystemTime::now(), compile(&self.plan, self.gpu));
        let rejected = result.as_ref().err().and_then(|error| error.downcast_ref::<Rejected>());
        self.errors = rejected.map(|it| it.diagnostics.clone()).unwrap_or_default();
        let files = match &result {
            Ok(compiled) => {
                self.files.clear();
                compiled.build.files.clone()
            }
            // A compiler that fails does not list what it included.
            Err(_) => words(&self.errors).map(PathBuf::from).filter(|it| it.is_file()).collect(),
        };
        match self.follow(&files, started) {
            Ok(is_outdated) => (result, is_outdated),
            Err(error) => (result.and(Err(error)), false),
        }
    }

    /// Folders are watched, since many editors save by putting a new file in the old one's place.
    /// Returns whether one of the files has changed `since` a time.
    fn follow(&mut self, files: &[PathBuf], since: SystemTime) -> Result<bool> {
        let mut folders = HashSet::new();
        for file in files {
            let (Ok(folder), Some(name)) = (folder_of(file).canonicalize(), file.file_name())
            else {
                continue;
            };
            for path in [folder.join(name)].into_iter().chain(file.canonicalize()) {
                folders.insert(folder_of(&path).to_owned());
                self.files.insert(path);
            }
        }
        folders.extend(self.plan.include_folders.iter().filter_map(|it| it.canonicalize().ok()));
        for folder in folders {
            (self.watcher.watch(&folder, RecursiveMode::NonRecursive))
                .with_context(|| format!("cannot watch {}", display_path(&folder)))?;
        }
        let mut times = files.iter().filter_map(|file| file.metadata().ok()?.modified().ok());
        Ok(times.any(|time| (since..SystemTime::now()).contains(&time)))
    }
}

/// Those that could be the names of files.
fn words(diagnostics: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ":'\"<>".contains(c);
    diagnostics.split(is_separator).filter(|word| word.contains('.'))
}
