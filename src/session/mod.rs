//! One open capture or code object, with the analyses that nearly everything needs.

mod comparison;
mod find;
mod frame;
mod no_timing;
mod review;
mod rows;
mod start;
mod warnings;

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use rgp_decoder::code::Program;
use rgp_decoder::container::Capture;
use rgp_decoder::trace::Trace;

pub use comparison::{Comparison, compare, comparison_warnings};
pub use frame::PassTime;
use rows::Rows;
pub use start::{Start, costliest_with_waves};

use crate::analysis::frame::clock::Clock;
use crate::analysis::frame::events::Events;
use crate::analysis::frame::passes::{Pass, Passes, Scope};
use crate::analysis::frame::time::FrameTime;
use crate::analysis::waves::breakdown::Breakdown;
use crate::analysis::waves::counts::WaveCounts;
use crate::analysis::waves::shaders::ShaderKey;
use crate::analysis::waves::sums::{Cycles, Sums};
use crate::patches::{Patch, Patches};
use crate::paths::FileId;

/// Never changes once it is loaded, so threads share it freely. [`Session::narrow`] makes another
/// of the same capture, whose waves, shaders and figures are those of one pass.
pub struct Session {
    /// The file's name, without its folder.
    pub name: String,
    pub path: Option<PathBuf>,
    pub file: Option<FileId>,
    /// All files that it was read from, if it is a run of rocprofv3 or has a shader dump.
    pub run_files: Vec<FileId>,
    /// This is the demo, whose tokens no GPU produced.
    pub modelled: bool,
    /// `None` for a bare ELF.
    pub capture: Option<Capture>,
    pub program: Arc<Program>,
    pub trace: Arc<Trace>,
    pub patches: Patches,
    /// The decoder library that the waves come from, if they are not our own decoder's.
    pub library: Option<String>,
    /// The flags that decode it in the same way again, each with the file that it takes.
    pub decoding_flags: Vec<(&'static str, Option<PathBuf>)>,
    /// What `--offload-arch` was.
    pub offload_arch: Option<String>,
    /// What was wrong with the file before its format came into it.
    pub file_warnings: Vec<String>,
    /// The pass that it is narrowed to, and the session of the whole frame.
    narrowed: Option<(Pass, Arc<Session>)>,
    wave_counts: OnceLock<WaveCounts>,
    breakdown: OnceLock<Breakdown>,
    rows: OnceLock<Rows>,
    review: review::Review,
    /// Places in [`FrameTime::launched`].
    launched_by_shader: OnceLock<HashMap<ShaderKey, Vec<usize>>>,
    // Only the session of the whole frame fills these.
    sums: OnceLock<Sums>,
    clock: OnceLock<Clock>,
    events: OnceLock<Events>,
    frame_time: OnceLock<FrameTime>,
    passes: OnceLock<Passes>,
    why_code_is_missing: OnceLock<&'static str>,
}

impl Session {
    /// One with nothing in it.
    pub fn new(name: String, patches: Patches) -> Self {
        Self {
            name,
            path: None,
            file: None,
            run_files: Vec::new(),
            modelled: false,
            capture: None,
            program: Arc::default(),
            trace: Arc::default(),
            patches,
            library: None,
            decoding_flags: Vec::new(),
            offload_arch: None,
            file_warnings: Vec::new(),
            narrowed: None,
            wave_counts: OnceLock::new(),
            breakdown: OnceLock::new(),
            launched_by_shader: OnceLock::new(),
            frame_time: OnceLock::new(),
            passes: OnceLock::new(),
            rows: OnceLock::new(),
            review: Default::default(),
            sums: OnceLock::new(),
            clock: OnceLock::new(),
            events: OnceLock::new(),
            why_code_is_missing: OnceLock::new(),
        }
    }

    /// Stands in while a capture loads.
    pub fn empty(name: String) -> Self {
        Self::new(name, Patches::default())
    }

    /// The same capture, seen through one pass.
    pub fn narrow(self: &Arc<Self>, pass: Pass) -> Self {
        let whole = self.narrowed.as_ref().map_or(self, |(_, whole)| whole);
        let narrowed = Self {
            path: self.path.clone(),
            file: self.file.clone(),
            run_files: self.run_files.clone(),
            modelled: self.modelled,
            capture: self.capture.clone(),
            program: self.program.clone(),
            trace: self.trace.clone(),
            library: self.library.clone(),
            decoding_flags: self.decoding_flags.clone(),
            offload_arch: self.offload_arch.clone(),
            file_warnings: self.file_warnings.clone(),
            narrowed: Some((pass, whole.clone())),
            ..Self::new(self.name.clone(), self.patches.clone())
        };
        // As at loading, so that no thread that draws or that works for rayon waits for it.
        narrowed.shaders();
        narrowed
    }

    /// The pass that it is narrowed to.
    pub fn pass(&self) -> Option<&Pass> {
        self.narrowed.as_ref().map(|(pass, _)| pass)
    }

    /// The session of the whole frame, which may be this one.
    pub fn whole(&self) -> &Self {
        self.narrowed.as_ref().map_or(self, |(_, whole)| whole)
    }

    /// Whether an event is in the session's pass. Without a pass all are, and so is an unknown one.
    pub fn holds(&self, event: Option<u32>) -> bool {
        self.scope().holds(event)
    }

    pub fn scope(&self) -> Scope<'_> {
        self.pass().map_or(Scope::All, Scope::Pass)
    }

    pub fn gpu(&self) -> Option<&rgp_decoder::container::Gpu> {
        self.capture.as_ref()?.gpu.as_ref()
    }

    /// The files that no output may replace, for [`write_file`](crate::output::write_file).
    pub fn files(&self) -> &[FileId] {
        if self.run_files.is_empty() { self.file.as_slice() } else { &self.run_files }
    }

    /// The rules that were learned from this capture, as patches.
    pub fn learned(&self) -> Vec<Patch> {
        self.trace.learned.iter().zip(1..).map(|(it, number)| Patch::learned(it, number)).collect()
    }

    pub fn clock(&self) -> &Clock {
        self.whole().clock.get_or_init(|| Clock::new(&self.trace, self.capture.as_ref()))
    }

    /// The first call passes over every launched wave.
    pub fn events(&self) -> &Events {
        self.whole().events.get_or_init(|| {
            let capture = (&*self.trace, self.capture.as_ref());
            Events::new(capture, self.clock(), self.passes(), self.frame_time())
        })
    }

    pub fn wave_counts(&self) -> &WaveCounts {
        self.wave_counts.get_or_init(|| WaveCounts::new(&self.trace, self.scope()))
    }

    pub fn breakdown(&self) -> &Breakdown {
        self.breakdown.get_or_init(|| Breakdown::new(&self.trace, self.sums(), self.scope()))
    }

    /// Of any wave of the frame, whatever its verdict.
    pub fn wave_cycles(&self, number: u32) -> Cycles {
        self.sums().waves[number as usize]
    }

    /// The first call passes over every record.
    fn sums(&self) -> &Sums {
        self.whole().sums.get_or_init(|| Sums::new(&self.program, &self.trace))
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

    pub fn demo() -> Arc<Self> {
        use crate::load::{Request, Source, open};
        static DEMO: OnceLock<Arc<Session>> = OnceLock::new();
        let load = || open(&Request::new(Source::Demo), &Default::default()).unwrap().into();
        DEMO.get_or_init(load).clone()
    }
}
