//! Where the captures of a recording go, and under which names.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::plan::{Mode, Plan};
use crate::exit::wrong_call;
use crate::output::{self, NewFolders};
use crate::paths::display_path;

/// The first capture may have a name of its own. The others are `STEM-001.rgp` and so on, numbered
/// on from those in the folder.
pub struct Destination {
    first: Option<PathBuf>,
    overwrite: bool,
    folder: PathBuf,
    stem: OsString,
    last_number: u64,
    _made: Option<NewFolders>,
}

impl Destination {
    /// Fails now if the first capture could not be written.
    pub fn new(plan: &Plan) -> Result<Self> {
        let is_folder = |path: &Path| {
            path.is_dir()
                || path.to_string_lossy().ends_with(std::path::is_separator)
                || path.extension().is_none() && !matches!(plan.mode, Mode::Frame(_))
        };
        let (first, folder) = match plan.output.as_deref() {
            Some(path) if path == "-" => return Err(not_a_file(path)),
            Some(path) if is_folder(path) => (None, path.to_owned()),
            Some(path) => {
                output::check(path, plan.overwrite, &[])?.ok_or_else(|| not_a_file(path))?;
                (Some(path.to_owned()), crate::paths::folder_of(path).to_owned())
            }
            None if plan.mode == Mode::PerSubmit => (None, (plan.stem() + "-submits").into()),
            None => (None, ".".into()),
        };
        let made = first.is_none().then(|| NewFolders::make(&folder)).transpose()?;
        let unwritable =
            || format!("cannot write in {}; name another place with -o", display_path(&folder));
        tempfile::tempfile_in(&folder).with_context(unwritable)?;

        let stem =
            first.as_deref().and_then(Path::file_stem).map_or(plan.stem().into(), OsString::from);
        let prefix = format!("{}-", stem.display());
        let number = |name: OsString| {
            name.to_string_lossy().strip_prefix(&prefix)?.strip_suffix(".rgp")?.parse::<u32>().ok()
        };
        let names = folder.read_dir().into_iter().flatten().flatten().map(|it| it.file_name());
        let last_number = names.filter_map(number).max().unwrap_or(first.is_some().into()).into();
        Ok(Self { first, overwrite: plan.overwrite, folder, stem, last_number, _made: made })
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Copies a capture here, whole or not at all, and returns its new path.
    pub fn add(&mut self, capture: &Path) -> Result<PathBuf> {
        let (path, overwrite) = match self.first.take() {
            Some(path) => (path, self.overwrite),
            None => (self.next_name(), false),
        };
        output::write_file(&path, overwrite, &[], |out| {
            Ok(io::copy(&mut File::open(capture)?, out).map(drop)?)
        })?;
        Ok(path)
    }

    fn next_name(&mut self) -> PathBuf {
        loop {
            self.last_number += 1;
            let mut name = self.stem.clone();
            name.push(format!("-{:03}.rgp", self.last_number));
            let path =
                if self.folder == Path::new(".") { name.into() } else { self.folder.join(name) };
            if path.symlink_metadata().is_err() {
                return path;
            }
        }
    }
}

fn not_a_file(path: &Path) -> anyhow::Error {
    wrong_call(format!("a capture cannot go to {}; name a file or a folder", display_path(path)))
}
