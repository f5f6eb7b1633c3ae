//! File names as text, and whether two of them are one file.

use std::path::{Path, PathBuf};

/// A file name can hold control codes as well as a capture can.
pub fn display_path(path: &Path) -> String {
    rgp_decoder::printable(path.as_os_str().as_encoded_bytes())
}

/// The folder that a file is in, which is `.` for a bare name.
pub fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| *folder != "").unwrap_or(Path::new("."))
}

/// A path as it is typed at a prompt, where no shell expands `~/`.
pub fn typed_path(text: &str) -> PathBuf {
    match (text.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest),
        _ => text.into(),
    }
}

/// Tells whether two names lead to one regular file, through links of either kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileId {
    #[cfg(unix)]
    device_and_inode: [u64; 2],
    #[cfg(not(unix))]
    canonical: PathBuf,
}

impl FileId {
    /// `None` unless standard output is redirected to a regular file.
    pub fn of_stdout() -> Option<Self> {
        Self::of_path(Path::new("/dev/stdout"))
    }

    /// `None` unless there is a regular file at `path`.
    #[cfg(unix)]
    pub fn of_path(path: &Path) -> Option<Self> {
        use std::os::unix::fs::MetadataExt;
        let file = path.metadata().ok()?;
        file.is_file().then(|| Self { device_and_inode: [file.dev(), file.ino()] })
    }

    #[cfg(not(unix))]
    pub fn of_path(path: &Path) -> Option<Self> {
        path.canonicalize().ok().filter(|path| path.is_file()).map(|canonical| Self { canonical })
    }
}
