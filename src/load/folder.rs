use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result, ensure};

use super::source::holds_capture;
use crate::paths::display_path;

/// A capture in a folder.
#[derive(Clone, Debug)]
pub struct Entry {
    pub path: PathBuf,
    /// In bytes, as it is stored.
    pub size: u64,
    pub modified: Option<SystemTime>,
}

/// The captures directly in a folder, newest first: files that start as a capture does, and those
/// that are named as one, so that a failed capture is not passed over in silence.
pub fn list_folder(folder: &Path) -> Result<Vec<Entry>> {
    let unreadable = || format!("{}: cannot list it", display_path(folder));
    let mut entries = Vec::new();
    for item in folder.read_dir().with_context(unreadable)? {
        let path = item.with_context(unreadable)?.path();
        let Some(file) = path.metadata().ok().filter(|file| file.is_file()) else { continue };
        let name = display_path(&path).to_lowercase();
        let named = [".rgp", ".rgp.gz", ".rgp.zst"].iter().any(|ending| name.ends_with(ending));
        if named || holds_capture(&path).unwrap_or(false) {
            entries.push(Entry { path, size: file.len(), modified: file.modified().ok() });
        }
    }
    ensure!(!entries.is_empty(), "{}: the folder holds no captures", display_path(folder));
    entries.sort_by(|a, b| (b.modified, &b.path).cmp(&(a.modified, &a.path)));
    Ok(entries)
}
