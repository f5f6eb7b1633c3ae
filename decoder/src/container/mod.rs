//! B00P and RDF files, read into one [`Capture`].
//!
//! This layer knows where things are in a file, and nothing of what is inside a stream or a code object.

mod b00p;
mod blob;
mod capture;
mod compression;
mod counter;
mod derived;
mod fields;
pub(crate) mod gpu;
mod queue;
mod rdf;

pub use blob::Blob;
pub(crate) use capture::KernelLaunch;
pub use capture::{
    Api, ApiKind, Calibration, Capture, Chunk, CodeRecord, Correlation, Cpu, Created, Format,
    LoaderEvent, MarkerOperation, Stream, UserMarkers,
};
pub use compression::Compression;
pub use counter::{Counter, CounterKind, Unit};
pub use gpu::Gpu;
pub use queue::{Queue, QueueEvent, QueueEventKind, QueueKind};

use crate::Problem;
use bytes::Bytes;

/// Chunks in a file. RDF spends one on each code object and each queue event.
const MAX_CHUNKS: usize = 1 << 20;
/// Streams in a file, and the bound on a shader engine's number. The largest GPUs have 32 engines.
pub(crate) const MAX_STREAMS: usize = 256;
/// Code objects in a file.
const MAX_CODE_OBJECTS: usize = 1 << 20;
/// Counters in a file. Drivers record several hundred.
const MAX_COUNTERS: usize = 1 << 14;

/// Why a file holds nothing that can be shown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The file has no bytes, or none of rocprofv3's streams has any.
    #[error("the file is empty, which is what a failed capture leaves behind; capture again")]
    Empty,
    /// The file starts with the magic number of neither container.
    #[error(
        "not an .rgp capture: it starts with neither \"B00P\" nor \"AMD_RDF\"; check the file name"
    )]
    Foreign,
    /// It starts as a capture, but no GPU, stream or code object could be read. This is the first
    /// problem that was met.
    #[error(
        "the capture is cut short or damaged, and nothing in it is readable: {0}; \
         copy it again once the driver has finished writing it"
    )]
    Unreadable(Problem),
    /// A sound RDF file with no GPU, stream or code object, so probably another tool's.
    #[error(
        "another kind of RDF file, with no thread trace and no code ({chunks}); \
         open the .rgp file of a profile instead"
    )]
    OtherRdf {
        /// A phrase for the message that names its first chunks, such as `its chunks are A, B`.
        chunks: String,
    },
    /// The driver stored only an error. This is the first of its messages.
    #[error("the driver recorded only an error: {0}; capture again")]
    Driver(String),
    /// [`Capture::from_att`] was given no target, and no stream has a header that it can read.
    #[error(
        "not a thread trace of rocprofv3, or one whose header is damaged; check the file name, or \
         copy the file again"
    )]
    NotAtt,
}

impl Capture {
    /// Indexes a file. Streams and code objects are neither read nor decompressed.
    ///
    /// Damage that leaves anything to show is reported in [`Capture::problems`].
    pub fn parse(bytes: Bytes) -> Result<Self, Error> {
        let starts_like = |magic: &[u8]| bytes.starts_with(magic) || magic.starts_with(&bytes);
        let mut capture = if bytes.is_empty() {
            return Err(Error::Empty);
        } else if starts_like(b00p::MAGIC) {
            b00p::read(&bytes)
        } else if rdf::MAGICS.into_iter().any(starts_like) {
            rdf::read(&bytes)
        } else {
            return Err(Error::Foreign);
        };
        if capture.gpu.is_none() && capture.streams.is_empty() && capture.code_objects.is_empty() {
            return Err(why_unusable(capture));
        }
        if capture.gpu.is_none() && !capture.streams.is_empty() {
            capture.problems.push(Problem::new("the description of the GPU is missing"));
        }
        if let Some((gpu, api)) = capture.gpu.as_mut().zip(capture.api) {
            gpu.forget_placeholders(api);
        }
        let problems = &mut capture.problems;
        enforce_limit(&mut capture.streams, MAX_STREAMS, "streams", problems);
        enforce_limit(&mut capture.code_objects, MAX_CODE_OBJECTS, "code objects", problems);
        enforce_limit(&mut capture.counters, MAX_COUNTERS, "counters", problems);
        Problem::abridge(problems);
        capture.streams.sort_by_key(|stream| stream.shader_engine);
        Ok(capture)
    }
}

fn enforce_limit<T>(items: &mut Vec<T>, limit: usize, what: &str, problems: &mut Vec<Problem>) {
    if items.len() > limit {
        items.truncate(limit);
        let message = format!("the file has more than {limit} {what}; the rest are left out");
        problems.insert(0, Problem::new(message));
    }
}

fn why_unusable(capture: Capture) -> Error {
    if let Some(message) = capture.driver_errors.first() {
        return Error::Driver(message.clone());
    }
    if let Some(problem) = capture.problems.first() {
        return Error::Unreadable(problem.clone());
    }
    if capture.format == Format::B00p {
        return Error::Unreadable(Problem::new("it ends before its first stream or code object"));
    }
    let mut names: Vec<&str> = capture.chunks.iter().map(|chunk| chunk.name.as_str()).collect();
    names.dedup();
    let chunks = match names.len() {
        0 => "it has no chunks".to_owned(),
        1..=4 => format!("its chunks are {}", names.join(", ")),
        _ => format!("its chunks begin with {}", names[..4].join(", ")),
    };
    Error::OtherRdf { chunks }
}
