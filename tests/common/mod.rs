//! What the tests of the real binary share.

#![allow(dead_code, reason = "each test binary uses a different part")]

#[cfg(target_os = "linux")]
pub mod compilers;
#[cfg(target_os = "linux")]
pub mod recording;
pub mod rocprofv3;
pub mod terminal;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rgp-tui");
/// The path of the modelled capture that `--demo` opens.
pub const DEMO: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/assets/scene-gfx1100.rgp");

/// A row of a CSV report, by column.
pub type Row = BTreeMap<String, String>;

/// The path of a file or folder of the corpus, which only ignored tests may ask for.
pub fn corpus(name: &str) -> String {
    let path = format!("{}/../shared/corpus/{name}", env!("CARGO_MANIFEST_DIR"));
    assert!(Path::new(&path).exists(), "the corpus has no {path}");
    path
}

/// A temporary folder. Its paths are strings, so that they fit among other arguments.
pub struct Folder(tempfile::TempDir);

impl Default for Folder {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Folder {
    pub fn root(&self) -> &str {
        self.0.path().to_str().unwrap()
    }

    pub fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.root())
    }

    /// Writes a file and returns its path.
    pub fn file(&self, name: &str, contents: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), contents).unwrap();
        self.path(name)
    }

    /// The names of all that it holds, sorted.
    pub fn names(&self) -> Vec<String> {
        let entries = self.0.path().read_dir().unwrap();
        let mut names: Vec<_> =
            entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

/// A finished run. It never ends in a signal or a panic, or making it fails the test.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

pub fn run(args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Run {
    run_with_input(args, &[])
}

/// With bytes on standard input, through a pipe.
pub fn run_with_input(args: impl IntoIterator<Item = impl AsRef<OsStr>>, input: &[u8]) -> Run {
    Run::of(Command::new(BINARY).args(args), input)
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // The program is free to stop reading.
            scope.spawn(move || _ = stdin.write_all(input));
            child.wait_with_output().unwrap()
        });
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|s| String::from_utf8(s).unwrap());
        let code = output.status.code().filter(|&code| code != 101);
        let code = code.unwrap_or_else(|| panic!("{command:?}: {}\n{stderr}", output.status));
        Self { code, stdout, stderr }
    }

    /// Standard output of a run that succeeded.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.code, 0, "{}", self.stderr);
        &self.stdout
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub fn csv(&self) -> Vec<Row> {
        csv::Reader::from_reader(self.text().as_bytes()).deserialize().map(Result::unwrap).collect()
    }

    /// Checks the exit status, and that standard error says `message`.
    #[track_caller]
    pub fn says(&self, code: i32, message: &str) -> &Self {
        assert!(
            self.code == code && self.stderr.contains(message),
            "{}: {}",
            self.code,
            self.stderr
        );
        self
    }
}
