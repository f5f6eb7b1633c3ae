//! One open capture or code object, with the analyses that nearly everything needs.

mod comparison;
mod find;
mod no_timing;
mod start;
mod warnings;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use rgp_decoder::code::Program;
use rgp_decoder::container::Capture;
use rgp_decoder::trace::Trace;

pub use comparison::{compare, comparison_warnings};
pub use start::Start;

use crate::analysis::frame::clock::Clock;
use crate::analysis::frame::events::Events;
use crate::analysis::waves::breakdown::Breakdown;
use crate::analysis::waves::shaders::{self, ShaderKey, ShaderRow};
use crate::patches::{Patch, Patches};
use crate::paths::FileId;

/// Never changes once it is loaded, so threads share it freely.
pub struct Session {
    /// The file's name, without its folder.
    pub name: String,
    pub path: Option<PathBuf>,
    pub file: Option<FileId>,
    /// This is the demo, whose tokens no GPU produced.
    pub modelled: bool,
    /// `None` for a bare ELF.
    pub capture: Option<Capture>,
    pub program: Program,
    pub trace: Trace,
    pub patches: Patches,
    /// The decoder library that the waves come from, if they are not our own decoder's.
    pub library: Option<String>,
    /// What was wrong with the file before its format came into it.
    pub file_warnings: Vec<String>,
    breakdown: OnceLock<Breakdown>,
    rows: OnceLock<Rows>,
    clock: OnceLock<Clock>,
    events: OnceLock<Events>,
    why_code_is_missing: OnceLock<&'static str>,
}

struct Rows {
    /// The shaders, then the called functions.
    all: Vec<ShaderRow>,
    shaders: usize,
    positions: HashMap<ShaderKey, usize>,
}

impl Session {
    /// One with nothing in it.
    pub fn new(name: String, patches: Patches) -> Self {
        Self {
            name,
            path: None,
            file: None,
            modelled: false,
            capture: None,
            program: Program::default(),
            trace: Trace::default(),
            patches,
            library: None,
            file_warnings: Vec::new(),
            breakdown: OnceLock::new(),
            rows: OnceLock::new(),
            clock: OnceLock::new(),
            events: OnceLock::new(),
            why_code_is_missing: OnceLock::new(),
        }
    }

    /// Stands in while a capture loads.
    pub fn empty(name: String) -> Self {
        Self::new(name, Patches::default())
    }

    pub fn gpu(&self) -> Option<&rgp_decoder::container::Gpu> {
        self.capture.as_ref()?.gpu.as_ref()
    }

    /// The files that no output may replace, for [`write_file`](crate::output::write_file).
    pub fn files(&self) -> &[FileId] {
        self.file.as_slice()
    }

    /// The rules that were learned from this capture, as patches.
    pub fn learned(&self) -> Vec<Patch> {
        self.trace.learned.iter().zip(1..).map(|(it, number)| Patch::learned(it, number)).collect()
    }

    pub fn clock(&self) -> &Clock {
        self.clock.get_or_init(|| Clock::new(&self.trace, self.capture.as_ref()))
    }

    /// The first call passes over every launched wave.
    pub fn events(&self) -> &Events {
        self.events.get_or_init(|| Events::new(&self.trace, self.capture.as_ref(), self.clock()))
    }

    pub fn breakdown(&self) -> &Breakdown {
        self.breakdown.get_or_init(|| Breakdown::new(&self.program, &self.trace))
    }

    /// Costliest first, then those that were only launched, then the unused in address order.
    pub fn shaders(&self) -> &[ShaderRow] {
        &self.rows().all[..self.rows().shaders]
    }

    /// The functions that are no shaders, costliest first.
    pub fn called(&self) -> &[ShaderRow] {
        &self.rows().all[self.rows().shaders..]
    }

    /// A shader or a called function. `None` only for an unknown shader that has no waves.
    pub fn shader(&self, key: ShaderKey) -> Option<&ShaderRow> {
        self.rows().positions.get(&key).map(|&position| &self.rows().all[position])
    }

    /// The numbers of the traced waves that ran a shader or a function, whatever their verdict.
    pub fn waves_of(&self, key: ShaderKey) -> &[u32] {
        self.shader(key).map_or(&[], |row| &row.totals.waves)
    }

    fn rows(&self) -> &Rows {
        let breakdown = self.breakdown();
        self.rows.get_or_init(|| {
            let mut all = shaders::all(&self.program, &self.trace, breakdown);
            let shaders = all.len();
            all.extend(shaders::called(&self.program, &self.trace, breakdown));
            let positions = all.iter().map(|row| row.key).zip(0..).collect();
            Rows { all, shaders, positions }
        })
    }
}

#[cfg(test)]
impl Session {
    pub fn from_bytes(bytes: Vec<u8>) -> Self {
        Self::with_patches(bytes, Patches::load(&[], true).unwrap())
    }

    pub fn with_patches(bytes: Vec<u8>, patches: Patches) -> Self {
        crate::load::decode("test.rgp".into(), bytes.into(), patches, &Default::default()).unwrap()
    }

    /// A capture of the corpus, such as `radv/four-wave`. Only ignored tests may ask for one.
    pub fn corpus(name: &str) -> Self {
        let path = format!("{}/../shared/corpus/{name}.rgp", env!("CARGO_MANIFEST_DIR"));
        Self::from_bytes(std::fs::read(path).expect("the corpus is beside the checkout"))
    }

    pub fn demo() -> std::sync::Arc<Self> {
        use crate::load::{Request, Source, open};
        static DEMO: OnceLock<std::sync::Arc<Session>> = OnceLock::new();
        let load = || open(&Request::new(Source::Demo), &Default::default()).unwrap().into();
        DEMO.get_or_init(load).clone()
    }
}
