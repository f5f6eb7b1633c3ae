//! What several topics need.

use rgp_decoder::Target;
use std::path::{Path, PathBuf};
use std::process::Command;

pub fn target(name: &str) -> Target {
    Target::from_name(name).unwrap()
}

/// A file or folder of the corpus, which lies beside the checkout.
pub fn corpus(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus").join(name);
    assert!(path.exists(), "this test needs {}", path.display());
    path
}

/// The standard output of a command that must succeed.
pub fn run(folder: &Path, command: &str) -> String {
    let words: Vec<&str> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output().unwrap();
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}
