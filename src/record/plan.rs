//! What is to be recorded.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use crate::load::Request;
use crate::output::file_name_part;
use crate::paths::display_path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// A frame whenever the trigger file appears.
    OnDemand,
    /// This frame, after which the program is ended. Neither driver captures a frame 0.
    Frame(u32),
    PerSubmit,
}

pub struct Plan {
    pub program: OsString,
    pub arguments: Vec<OsString>,
    pub mode: Mode,
    pub without_shader_objects: bool,
    /// RADV prints its shaders, so that the log is a shader dump.
    pub dumps_shaders: bool,
    /// A file or a folder.
    pub output: Option<PathBuf>,
    pub log: Option<PathBuf>,
    pub overwrite: bool,
    /// How to decode a capture, to see whether it has waves.
    pub request: Request,
}

impl Plan {
    /// For messages.
    pub(super) fn name(&self) -> String {
        display_path(Path::new(&self.program).file_name().unwrap_or(&self.program).as_ref())
    }

    /// For the names of files.
    pub(super) fn stem(&self) -> String {
        let stem = Path::new(&self.program).file_stem().unwrap_or_default().to_string_lossy();
        Some(file_name_part(&stem)).filter(|stem| !stem.is_empty()).unwrap_or("capture".into())
    }
}
