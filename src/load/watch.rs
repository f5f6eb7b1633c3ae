//! Follows a folder, and tells of each capture once it is finished.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use notify::{Config, Event, EventKindMask, RecommendedWatcher, RecursiveMode, Watcher};

use super::folder::{Entry, files_in};
use super::writing::Writing;
use crate::paths::display_path;

/// Between looks at files that are changing. With none, the thread sleeps until the system wakes it.
const INTERVAL: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub enum Change {
    /// A new capture, or new contents of an old one.
    Finished(Entry),
    /// It was removed, or it is being written again.
    Gone(PathBuf),
}

/// Dropping it ends the watch.
pub struct Watch {
    _watcher: RecommendedWatcher,
    changes: Receiver<Change>,
}

impl Watch {
    /// Calls `wake` when there are changes. If the caller has `listed` the folder, what has
    /// changed since then comes first.
    pub fn new(
        folder: &Path,
        listed: Option<&[Entry]>,
        wake: impl Fn() + Send + 'static,
    ) -> Result<Self> {
        let (sender, events) = mpsc::channel();
        let config = Config::default().with_event_kinds(EventKindMask::CORE);
        let watch = |mut watcher: RecommendedWatcher| {
            watcher.watch(folder, RecursiveMode::NonRecursive).map(|()| watcher)
        };
        let watcher = (RecommendedWatcher::new(sender, config).and_then(watch))
            .with_context(|| format!("cannot watch {}", display_path(folder)))?;
        let (sender, changes) = mpsc::channel();
        // A run of rocprofv3 is no file, and is not followed.
        let files = listed.into_iter().flatten().filter(|entry| !entry.is_run);
        let known = files.map(|entry| (entry.path.clone(), entry.clone()));
        let mut follower = Follower {
            folder: folder.to_owned(),
            known: known.collect(),
            changing: HashMap::new(),
            changes: sender,
        };
        let catches_up = listed.is_some();
        std::thread::spawn(move || {
            if catches_up {
                follower.suspect_all();
            }
            while follower.wait(&events).is_some() {
                if follower.look() {
                    wake();
                }
            }
        });
        Ok(Self { _watcher: watcher, changes })
    }

    /// Those since the last call.
    pub fn changes(&self) -> impl Iterator<Item = Change> {
        self.changes.try_iter()
    }
}

struct Follower {
    folder: PathBuf,
    /// The captures that the caller knows to be there.
    known: HashMap<PathBuf, Entry>,
    changing: HashMap<PathBuf, Writing>,
    changes: Sender<Change>,
}

impl Follower {
    /// Gathers events until a look is due. `None` once the watch is dropped.
    fn wait(&mut self, events: &Receiver<notify::Result<Event>>) -> Option<()> {
        while self.changing.is_empty() {
            self.take(events.recv().ok()?);
        }
        let start = Instant::now();
        while let Some(rest) = INTERVAL.checked_sub(start.elapsed()) {
            match events.recv_timeout(rest) {
                Ok(event) => self.take(event),
                Err(RecvTimeoutError::Timeout) => break,
                Err(RecvTimeoutError::Disconnected) => return None,
            }
        }
        Some(())
    }

    fn take(&mut self, event: notify::Result<Event>) {
        let Some(event) = event.ok().filter(|event| !event.need_rescan()) else {
            return self.suspect_all();
        };
        for name in event.paths.iter().filter_map(|path| path.file_name()) {
            self.changing.entry(self.folder.join(name)).or_default();
        }
    }

    /// For when events may have been missed.
    fn suspect_all(&mut self) {
        let present = files_in(&self.folder).unwrap_or_default();
        for path in present.into_iter().map(|entry| entry.path).chain(self.known.keys().cloned()) {
            self.changing.entry(path).or_default();
        }
    }

    /// Returns whether there was anything to tell.
    fn look(&mut self) -> bool {
        let mut changes = Vec::new();
        self.changing.retain(|path, writing| {
            let entry = Entry::of_capture(path);
            if entry.as_ref() == self.known.get(path) {
                return false;
            }
            let finished = entry.clone().filter(|entry| writing.is_over(entry));
            let goes_on = entry.is_some() && finished.is_none();
            if let Some(entry) = finished {
                self.known.insert(path.clone(), entry.clone());
                changes.push(Change::Finished(entry));
            } else if self.known.remove(path).is_some() {
                changes.push(Change::Gone(path.clone()));
            }
            goes_on
        });
        let has_news = !changes.is_empty();
        changes.into_iter().for_each(|change| _ = self.changes.send(change));
        has_news
    }
}
