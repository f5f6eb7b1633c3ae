//! Writes a file whole or not at all, and never over a capture.

use std::fs::{self, File};
use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use tempfile::TempPath;

use crate::paths::{FileId, display_path};

/// Of the files that do not have their own name yet.
const HIDDEN_PREFIX: &str = ".rgp-tui-";
const BUFFER_BYTES: usize = 1 << 16;
/// Linux gives up after as many.
const MAX_SYMLINKS: usize = 40;

/// The error for a file that is there already and may not be replaced.
#[derive(Debug)]
pub struct Exists(PathBuf);

impl std::fmt::Display for Exists {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} exists already; pass --force to replace it", display_path(&self.0))
    }
}

impl std::error::Error for Exists {}

/// Fills the file at `path`, or the one that a symbolic link there leads to. It gets its name only
/// when it is complete, so not even a kill leaves anything behind. A pipe, a device or an open
/// descriptor such as `/dev/stdout` is written to directly.
pub fn write_file(
    path: &Path,
    overwrite: bool,
    captures: &[FileId],
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let failed = || format!("cannot write {}", display_path(path));
    let Some(target) = check(path, overwrite, captures)? else {
        let stream = File::options().append(true).open(path).with_context(failed)?;
        return buffered(&stream, fill).with_context(failed);
    };
    let write = || {
        let folder = target.parent().context("it has no file name")?;
        let file = tempfile::tempfile_in(folder)?;
        buffered(&file, fill)?;
        anyhow::Ok(publish(file, folder, &target, overwrite)?)
    };
    write().with_context(failed)
}

/// As [`write_file`], for several files: none gets its name until all are complete.
pub fn write_files(files: &[(PathBuf, &[u8])], overwrite: bool, captures: &[FileId]) -> Result<()> {
    let failed = |path: &Path| format!("cannot write {}", display_path(path));
    let targets = files.iter().map(|(path, _)| check(path, overwrite, captures));
    let mut staged = Vec::new();
    for ((path, bytes), target) in files.iter().zip(targets.collect::<Result<Vec<_>>>()?) {
        match target {
            Some(target) => staged.push((stage(&target, bytes).context(failed(path))?, target)),
            None => write_file(path, overwrite, captures, |out| Ok(out.write_all(bytes)?))?,
        }
    }
    let mut created = Vec::new();
    for (file, target) in staged {
        let is_new = !target.exists();
        // Even a new name can need room on the disk.
        let named = if overwrite { file.persist(&target) } else { file.persist_noclobber(&target) };
        if let Err(error) = named {
            created.iter().for_each(|path| _ = fs::remove_file(path));
            return Err(error.error).context(failed(&target));
        }
        created.extend(is_new.then_some(target));
    }
    Ok(())
}

/// Writes a hidden file beside `target` and closes it, since there may be thousands.
fn stage(target: &Path, bytes: &[u8]) -> Result<TempPath> {
    let folder = target.parent().context("it has no file name")?;
    let mut names = tempfile::Builder::new();
    let mut file = names.prefix(HIDDEN_PREFIX).make_in(folder, |name| File::create_new(name))?;
    file.as_file_mut().write_all(bytes)?;
    if let Ok(replaced) = fs::metadata(target) {
        file.as_file().set_permissions(replaced.permissions())?;
        file.as_file().sync_data()?;
    }
    Ok(file.into_temp_path())
}

/// The folders that were made for some output, innermost first. Dropping this removes those that
/// stayed empty.
pub struct NewFolders(Vec<PathBuf>);

impl NewFolders {
    pub fn make(folder: &Path) -> Result<Self> {
        let missing = folder.ancestors().take_while(|path| fs::symlink_metadata(path).is_err());
        let made = Self(missing.map(Path::to_owned).collect());
        let failed = || format!("cannot make the folder {}", display_path(folder));
        fs::create_dir_all(folder).with_context(failed)?;
        Ok(made)
    }
}

impl Drop for NewFolders {
    fn drop(&mut self) {
        self.0.iter().for_each(|folder| _ = fs::remove_dir(folder));
    }
}

pub fn write_stdout(
    captures: &[FileId],
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    if FileId::of_stdout().is_some_and(|id| captures.contains(&id)) {
        bail!("standard output is the capture itself; redirect it to another file");
    }
    buffered(io::stdout().lock(), fill).context("cannot write to standard output")
}

/// Fails as [`write_file`] would because of what is at `path` now. Returns the file to create or
/// replace, or `None` for a stream.
pub fn check(path: &Path, overwrite: bool, captures: &[FileId]) -> Result<Option<PathBuf>> {
    let name = display_path(path);
    if FileId::of_path(path).is_some_and(|id| captures.contains(&id)) {
        bail!("{name} is the capture itself; choose another name");
    }
    let existing = fs::metadata(path).ok();
    match &existing {
        Some(existing) if existing.is_dir() => bail!("{name} is a folder; name a file in it"),
        Some(existing) if !existing.is_file() => return Ok(None),
        _ => {}
    }
    let target = follow_links(path).with_context(|| format!("cannot write {name}"))?;
    if target.is_some() && existing.is_some() && !overwrite {
        bail!(Exists(path.to_owned()));
    }
    Ok(target)
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet. `None` if the way
/// leads to an open descriptor, whose file the shell has opened for us.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_SYMLINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder.starts_with("/proc") || folder == Path::new("/dev/fd") {
            return Ok(None);
        }
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(Some(path)),
        }
    }
    Err(io::Error::other("its symbolic links form a loop"))
}

/// A reader that closed its pipe has what it wanted, which is no failure.
fn buffered(out: impl Write, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, out);
    let is_closed_pipe = |error: &anyhow::Error| {
        let mut causes = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
        causes.any(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    };
    let written = fill(&mut out).and_then(|()| Ok(out.flush()?));
    written.or_else(|error| if is_closed_pipe(&error) { Ok(()) } else { Err(error) })
}

/// Gives a nameless file the name `target`.
fn publish(mut file: File, folder: &Path, target: &Path, overwrite: bool) -> io::Result<()> {
    let replaced = fs::metadata(target).ok().filter(|_| overwrite);
    if replaced.is_none() && link(&file, target).is_ok() {
        return Ok(());
    }
    // Only a rename replaces a file in one step, and that takes a name to start from.
    let mut names = tempfile::Builder::new();
    let named = names.prefix(HIDDEN_PREFIX).make_in(folder, |name| {
        file.sync_data()?;
        link(&file, name).or_else(|_| copy(&mut file, name))
    })?;
    if let Some(replaced) = replaced {
        fs::set_permissions(named.path(), replaced.permissions())?;
    }
    Ok(if overwrite { named.persist(target) } else { named.persist_noclobber(target) }?)
}

/// For systems and file systems that cannot name an open file, such as NFS.
fn copy(file: &mut File, name: &Path) -> io::Result<()> {
    let mut named = File::create_new(name)?;
    let copied = file.rewind().and_then(|()| io::copy(file, &mut named));
    copied.and_then(|_| named.sync_data()).inspect_err(|_| _ = fs::remove_file(name))
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code, reason = "the standard library cannot link through /proc/self/fd")]
fn link(file: &File, name: &Path) -> io::Result<()> {
    use libc::{AT_FDCWD, AT_SYMLINK_FOLLOW};
    use std::{ffi::CString, os::fd::AsRawFd};

    let from = CString::new(format!("/proc/self/fd/{}", file.as_raw_fd()))?;
    let to = CString::new(name.as_os_str().as_encoded_bytes())?;
    // SAFETY: both pointers are to NUL-terminated strings that outlive the call.
    match unsafe { libc::linkat(AT_FDCWD, from.as_ptr(), AT_FDCWD, to.as_ptr(), AT_SYMLINK_FOLLOW) }
    {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

#[cfg(not(target_os = "linux"))]
fn link(_: &File, _: &Path) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}

/// Makes text from a capture fit to be part of a file name: it cannot name a folder, hide the file
/// or pass for an option.
pub fn file_name_part(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").chars().take(48).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let name =
            |entry: io::Result<fs::DirEntry>| entry.unwrap().file_name().into_string().unwrap();
        fs::read_dir(folder).unwrap().map(name).collect()
    }

    #[test]
    fn a_failure_half_way_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("wave.csv");
        fs::write(&path, "old").unwrap();
        let failing = write_file(&path, true, &[], |out| {
            out.write_all(&vec![b'x'; 1 << 20])?;
            assert_eq!(names(folder.path()), ["wave.csv"]);
            bail!(io::Error::from(io::ErrorKind::StorageFull))
        });
        assert!(failing.is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(names(folder.path()), ["wave.csv"]);
    }

    #[test]
    fn a_file_that_appears_meanwhile_is_kept() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("wave.csv");
        assert!(write_file(&path, false, &[], |_| Ok(fs::write(&path, "theirs")?)).is_err());
        assert_eq!(fs::read_to_string(&path).unwrap(), "theirs");
        assert_eq!(names(folder.path()), ["wave.csv"]);
        assert!(write_file(&path, false, &[], |_| Ok(())).unwrap_err().is::<Exists>());
    }

    #[test]
    fn a_copy_stands_in_for_a_link() {
        let folder = tempfile::tempdir().unwrap();
        let mut file = tempfile::tempfile_in(folder.path()).unwrap();
        file.write_all(b"rows").unwrap();
        copy(&mut file, &folder.path().join("named")).unwrap();
        assert_eq!(fs::read(folder.path().join("named")).unwrap(), b"rows");
    }

    #[test]
    fn a_label_never_becomes_a_path() {
        assert_eq!(file_name_part("../../etc/passwd"), "etc_passwd");
        assert_eq!(file_name_part("-rf \u{fffd}C:\\x"), "rf_C_x");
        assert_eq!(file_name_part(&"a".repeat(1000)).len(), 48);
    }
}
