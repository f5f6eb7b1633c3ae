//! What several topics need.

use rgp_decoder::Target;
use std::path::{Path, PathBuf};

pub fn target(name: &str) -> Target {
    Target::from_name(name).unwrap()
}

/// A file or folder of the corpus, which lies beside the checkout.
pub fn corpus(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus").join(name);
    assert!(path.exists(), "this test needs {}", path.display());
    path
}
