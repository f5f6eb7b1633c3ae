//! What is to be compiled, and what comes of it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use super::unit::Unit;

#[derive(Clone, Debug)]
pub struct Plan {
    /// One for clang, or the stages of one pipeline.
    pub units: Vec<Unit>,
    pub include_folders: Vec<PathBuf>,
    /// Each is `NAME` or `NAME=VALUE`.
    pub defines: Vec<String>,
    /// The clang or the glslang to use in place of the one that would be found.
    pub compiler: Option<PathBuf>,
    /// They follow ours, and so override them.
    pub compiler_arguments: Vec<OsString>,
    pub with_intermediate_code: bool,
    /// For each run of a compiler or of the driver.
    pub timeout: Duration,
    /// Setting it ends the run that is under way.
    pub is_cancelled: Arc<AtomicBool>,
}

impl Plan {
    /// `-I` and `-D`, which clang and glslang spell alike.
    pub(super) fn preprocessor_arguments(&self) -> impl Iterator<Item = OsString> {
        let include = |folder: &PathBuf| OsString::from_iter(["-I".as_ref(), folder.as_os_str()]);
        let defines = self.defines.iter().map(|define| format!("-D{define}").into());
        self.include_folders.iter().map(include).chain(defines)
    }
}

/// The result for one GPU.
#[derive(Debug, Default)]
pub struct Build {
    /// An AMDGPU code object.
    pub elf: Vec<u8>,
    /// What made the machine code, with its version.
    pub compiler: String,
    /// What the user must know to judge the code.
    pub notes: Vec<String>,
    /// What the compilers printed, although they succeeded.
    pub diagnostics: String,
    /// Each form's name and text, in the order in which they were made.
    pub intermediate_code: Vec<(String, String)>,
    /// The sources, and the files that they include.
    pub files: Vec<PathBuf>,
}

/// A path that no compiler takes for an option or for a file of options.
pub(super) fn as_argument(path: &Path) -> PathBuf {
    match path.as_os_str().as_encoded_bytes() {
        [b'-' | b'@', ..] => Path::new(".").join(path),
        _ => path.into(),
    }
}

/// The files that a rule in a makefile depends on, which is how compilers list what they included.
pub(super) fn prerequisites(depfile: &Path) -> Vec<PathBuf> {
    let rule = std::fs::read_to_string(depfile).unwrap_or_default().replace("\\\n", " ");
    let (_, names) = rule.split_once(": ").unwrap_or_default();
    let names = names.replace("\\ ", "\0").replace("\\#", "#").replace("\\:", ":");
    let path = |name: &str| PathBuf::from(name.replace('\0', " ").replace("$$", "$"));
    names.split_whitespace().map(path).collect()
}
