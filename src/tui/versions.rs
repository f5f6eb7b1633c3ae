//! Which capture is the newest, and which came before it.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use anyhow::{Result, bail};

use crate::load::{self, Entry, Writing};
use crate::paths::{FileId, display_path};
use crate::session::Session;

/// A capture in memory, which outlasts changes to its file.
#[derive(Clone)]
pub struct Loaded {
    pub session: Arc<Session>,
    /// Its file, as it was when it was read. A pipe and the demo have none.
    pub entry: Option<Entry>,
}

impl Loaded {
    /// Whether it was read from this state of this file, under whichever name.
    pub fn is(&self, other: &Entry) -> bool {
        self.entry.as_ref().is_some_and(|it| (it.size, it.modified) == (other.size, other.modified))
            && self.session.file == FileId::of_path(&other.path)
    }

    fn modified(&self) -> Option<SystemTime> {
        self.entry.as_ref()?.modified
    }

    /// Whether its name now leads to other contents.
    pub fn is_replaced(&self) -> bool {
        let now = self.entry.as_ref().and_then(|entry| load::entry_at(&entry.path));
        now.is_some_and(|now| !self.is(&now))
    }
}

/// The newest of those that now exist only in memory.
pub fn last_replaced<'a>(all: impl Iterator<Item = &'a Loaded>) -> Option<&'a Loaded> {
    all.filter(|loaded| loaded.is_replaced()).max_by_key(|loaded| loaded.modified())
}

/// A capture that can be opened or compared.
pub enum Version {
    File(Entry),
    /// Its file has been replaced.
    Held(Loaded),
}

/// The newest capture of a folder, and the one before it if there is one. That may be the
/// `replaced` one, if the user saves every capture under one name.
pub fn newest(folder: &Path, replaced: Option<Loaded>) -> Result<(Entry, Option<Version>)> {
    let mut entries = load::captures_in(folder)?.into_iter();
    let Some(newest) = entries.next() else {
        bail!("There is no capture in {} yet", display_path(folder))
    };
    if !Writing::default().is_over(&newest) {
        bail!("{} is still being written", newest.name());
    }
    let id = FileId::of_path(&newest.path);
    let file = entries.find(|it| FileId::of_path(&it.path) != id && !Writing::goes_on(it));
    let before = match (file, replaced) {
        (Some(file), Some(held)) if held.modified() < file.modified => Some(Version::File(file)),
        (_, Some(held)) => Some(Version::Held(held)),
        (file, None) => file.map(Version::File),
    };
    Ok((newest, before))
}
