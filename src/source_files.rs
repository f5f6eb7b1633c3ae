//! Finds and reads the source files that a code object's line tables name.
//!
//! Those paths come from a capture, so they only ever choose among the files under the folders that
//! the user named.

use std::collections::HashMap;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result, ensure};
use rgp_decoder::printable;

use crate::paths::display_path;

const MAX_BYTES: u64 = 16 << 20;
/// How many of a path's last parts are looked for.
const MAX_DEPTH: usize = 64;
const TAB_WIDTH: usize = 4;

/// The folders of `--source-dir`. Each file is read once.
#[derive(Debug, Default)]
pub struct SourceFiles {
    roots: Vec<PathBuf>,
    /// By the path in the line tables.
    found: Mutex<HashMap<String, Result<PathBuf, String>>>,
    /// By the path on disk, since many spellings can name one file.
    read: Mutex<HashMap<PathBuf, Result<Arc<SourceFile>, String>>>,
}

#[derive(Debug)]
pub struct SourceFile {
    /// Printable, with tabs expanded.
    pub lines: Vec<String>,
}

impl SourceFile {
    /// Lines count from 1. `None` past the end, which means that this is not the file that was compiled.
    pub fn line(&self, number: u32) -> Option<&str> {
        self.lines.get(number.checked_sub(1)? as usize).map(String::as_str)
    }
}

impl SourceFiles {
    pub fn open(folders: &[PathBuf]) -> Result<Self> {
        let root = |folder: &PathBuf| {
            let name = display_path(folder);
            let root = folder
                .canonicalize()
                .with_context(|| format!("cannot open --source-dir {name}"))?;
            ensure!(
                root.is_dir(),
                "--source-dir {name} is not a folder; name the one that holds the source"
            );
            Ok(root)
        };
        Ok(Self { roots: folders.iter().map(root).collect::<Result<_>>()?, ..Self::default() })
    }

    /// Whether no folder was named, so that no file can be found.
    pub fn is_empty(&self) -> bool {
        self.roots.is_empty()
    }

    /// The file that a line table calls `path`, or a sentence that says why there is none.
    pub fn get(&self, path: &str) -> Result<Arc<SourceFile>, String> {
        let mut found = self.found.lock().unwrap_or_else(PoisonError::into_inner);
        let on_disk = found.entry(path.to_owned()).or_insert_with(|| self.find(path)).clone()?;
        let mut files = self.read.lock().unwrap_or_else(PoisonError::into_inner);
        let file = files.entry(on_disk).or_insert_with_key(|on_disk| {
            read(on_disk).map(Arc::new).map_err(|error| format!("cannot read {path}: {error}"))
        });
        file.clone()
    }

    /// The longest ending of `path` that is a plain file under a folder, links resolved.
    fn find(&self, path: &str) -> Result<PathBuf, String> {
        if self.is_empty() {
            return Err(format!("give --source-dir to see the text of {path}"));
        }
        let mut parts = Vec::new();
        for part in path.split(['/', '\\']) {
            match Path::new(part).components().next() {
                Some(Component::Normal(_)) => parts.push(part),
                Some(Component::ParentDir) => _ = parts.pop(),
                _ => {}
            }
        }
        (parts.len().saturating_sub(MAX_DEPTH)..parts.len())
            .flat_map(|skip| self.roots.iter().map(move |root| (root, skip)))
            .find_map(|(root, skip)| {
                let file = root.join(parts[skip..].join("/")).canonicalize().ok()?;
                (file.starts_with(root) && file.is_file()).then_some(file)
            })
            .ok_or_else(|| format!("{path} was not found under --source-dir"))
    }
}

fn read(path: &Path) -> Result<SourceFile> {
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= MAX_BYTES, "it is larger than {} MiB", MAX_BYTES >> 20);
    let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
    let lines = text.lines().map(|line| printable(expand_tabs(line).as_bytes())).collect();
    Ok(SourceFile { lines })
}

fn expand_tabs(line: &str) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for c in line.chars() {
        let (c, width) = if c == '\t' { (' ', TAB_WIDTH - column % TAB_WIDTH) } else { (c, 1) };
        text.extend(std::iter::repeat_n(c, width));
        column += width;
    }
    text
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::fs;

    /// A folder `src` with two files of one name, and a secret beside it.
    fn tree() -> (tempfile::TempDir, SourceFiles) {
        let top = tempfile::tempdir().unwrap();
        fs::create_dir_all(top.path().join("src/lib")).unwrap();
        for (name, text) in [("src/k.cl", "top"), ("src/lib/k.cl", "lib"), ("secret", "secret")] {
            fs::write(top.path().join(name), text).unwrap();
        }
        let files = SourceFiles::open(&[top.path().join("src")]).unwrap();
        (top, files)
    }

    #[test]
    fn the_longest_ending_of_a_path_from_any_system_is_found() {
        let (_top, files) = tree();
        for (path, text) in [
            ("/home/build/k.cl", "top"),
            ("/home/build/lib/k.cl", "lib"),
            (r"C:\work\lib\k.cl", "lib"),
            ("/build/lib/../k.cl", "top"),
            ("./lib/./k.cl", "lib"),
        ] {
            assert_eq!(files.get(path).unwrap().line(1), Some(text), "{path}");
        }
    }

    #[test]
    fn no_path_leaves_the_folder() {
        let (top, files) = tree();
        let secret = top.path().join("secret");
        #[cfg(unix)]
        std::os::unix::fs::symlink(&secret, top.path().join("src/link")).unwrap();
        let absolute = secret.to_str().unwrap();
        for path in ["../secret", r"lib\..\..\secret", absolute, "link", "lib", "..", "/", ""] {
            assert!(files.get(path).unwrap_err().contains("not found"), "{path}");
        }
    }

    #[test]
    fn text_is_printable() {
        let (top, files) = tree();
        fs::write(top.path().join("src/a.cl"), b"\xef\xbb\xbfa\tb\r\n\x1b[2J\xff\n").unwrap();
        let file = files.get("a.cl").unwrap();
        assert_eq!(file.lines, ["a   b", "\u{fffd}[2J\u{fffd}"]);
        assert_eq!((file.line(0), file.line(3)), (None, None));
    }

    #[test]
    fn a_huge_file_and_a_file_as_the_folder_are_refused() {
        let (top, files) = tree();
        File::create(top.path().join("src/big.cl")).unwrap().set_len(MAX_BYTES + 1).unwrap();
        assert!(files.get("big.cl").unwrap_err().contains("16 MiB"));
        let error = SourceFiles::open(&[top.path().join("secret")]).unwrap_err();
        assert!(error.to_string().contains("not a folder"));
    }
}
