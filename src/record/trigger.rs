//! The file whose appearance makes Mesa capture the next frame. The driver deletes it.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::paths::display_path;

/// Dropping it takes back a request of ours that no driver has seen.
pub struct Trigger {
    path: PathBuf,
    is_ours: bool,
}

impl Trigger {
    pub fn new(path: PathBuf) -> Self {
        Self { path, is_ours: false }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Creates the file. One that is there already is left as it is.
    pub fn set(&mut self) -> Result<()> {
        let name = display_path(&self.path);
        match File::create_new(&self.path) {
            Ok(_) => self.is_ours = true,
            Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                ensure!(self.is_set(), "{name} is no trigger: a trigger is an empty file");
            }
            Err(error) => return Err(error).context(format!("cannot create the trigger {name}")),
        }
        Ok(())
    }

    pub fn is_set(&self) -> bool {
        self.path.symlink_metadata().is_ok_and(|file| file.is_file() && file.len() == 0)
    }
}

impl Drop for Trigger {
    fn drop(&mut self) {
        if self.is_ours && self.is_set() {
            _ = fs::remove_file(&self.path);
        }
    }
}
