use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::runs::{Output, Run};
use super::source::holds_capture;
use crate::paths::display_path;

/// A capture in a folder, as it was at one moment.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Entry {
    pub path: PathBuf,
    /// In bytes, as it is stored.
    pub size: u64,
    pub modified: Option<SystemTime>,
    /// It is a run of rocprofv3, whose files have names that start with `path`.
    pub is_run: bool,
}

impl Entry {
    /// `None` unless there is a regular file at `path`.
    pub fn of_file(path: &Path) -> Option<Self> {
        let file = path.metadata().ok().filter(|file| file.is_file())?;
        Some(Self {
            path: path.to_owned(),
            size: file.len(),
            modified: file.modified().ok(),
            is_run: false,
        })
    }

    /// The size of all its files, and the time of the newest.
    pub(super) fn of_run(run: &Run) -> Self {
        let files: Vec<_> = run.files().filter_map(|path| Self::of_file(path)).collect();
        let size = files.iter().map(|file| file.size).sum();
        let modified = files.iter().filter_map(|file| file.modified).max();
        Self { path: run.path.clone(), size, modified, is_run: true }
    }

    /// As [`Self::of_file`], for one that starts as a capture does, or that is named as one, so that a
    /// failed capture is not passed over in silence.
    pub(super) fn of_capture(path: &Path) -> Option<Self> {
        let name = display_path(path).to_lowercase();
        let named = [".rgp", ".rgp.gz", ".rgp.zst"].iter().any(|ending| name.ends_with(ending));
        Self::of_file(path).filter(|_| named || holds_capture(path).unwrap_or(false))
    }

    pub fn name(&self) -> String {
        display_path(self.path.file_name().unwrap_or_default().as_ref())
    }

    pub fn newest_first(&self, other: &Self) -> std::cmp::Ordering {
        (other.modified, &other.path).cmp(&(self.modified, &self.path))
    }
}

/// The captures directly in a folder, or if it has none the runs of rocprofv3 under it. Newest first.
pub fn captures_in(folder: &Path) -> Result<Vec<Entry>> {
    let mut entries = files_in(folder)?;
    if entries.is_empty() {
        entries.extend(Output::of(folder).runs.iter().map(Entry::of_run));
    }
    entries.sort_by(Entry::newest_first);
    Ok(entries)
}

/// The captures that are one file each.
pub(super) fn files_in(folder: &Path) -> Result<Vec<Entry>> {
    let unreadable = || format!("{}: cannot list it", display_path(folder));
    let mut entries = Vec::new();
    for item in folder.read_dir().with_context(unreadable)? {
        entries.extend(Entry::of_capture(&item.with_context(unreadable)?.path()));
    }
    Ok(entries)
}

/// As [`captures_in`], for a report, which needs at least one.
pub fn list_folder(folder: &Path) -> Result<Vec<Entry>> {
    let entries = captures_in(folder)?;
    ensure!(!entries.is_empty(), "{}: the folder holds no captures", display_path(folder));
    Ok(entries)
}
