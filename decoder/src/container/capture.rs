use super::{Blob, Counter, Gpu, Queue, QueueEvent};
use crate::{GpuAddress, Problem};
use std::fmt;
use std::sync::Arc;

/// Everything in a file, in one shape for all formats. Cloning copies no stream and no code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capture {
    /// The container that it was read from.
    pub format: Format,
    /// In bytes.
    pub file_size: u64,
    /// Only B00P has a date. `None` too if that is not valid, as in tinygrad's captures.
    pub created: Option<Created>,
    /// The host's processor. Only B00P describes it.
    pub cpu: Option<Cpu>,
    /// The GPU that was traced.
    pub gpu: Option<Gpu>,
    /// The API as the file states it. For OpenGL on radeonsi that is wrong, so prefer
    /// [`Trace::api`](crate::trace::Trace::api()).
    pub api: Option<Api>,
    /// Every chunk in the file's own order, unknown ones too.
    pub chunks: Vec<Chunk>,
    /// In order of shader engine.
    pub streams: Vec<Stream>,
    /// The ELFs, which [`Program::from_capture`](crate::code::Program::from_capture) parses.
    pub code_objects: Vec<CodeRecord>,
    /// Where and when each code object was loaded and unloaded.
    pub loader_events: Vec<LoaderEvent>,
    /// Which code objects belong to which pipeline.
    pub correlations: Vec<Correlation>,
    /// The queues that `queue_events` refer to. Empty if the driver recorded none.
    pub queues: Vec<Queue>,
    /// Submissions, semaphore operations and presents, in the file's order.
    pub queue_events: Vec<QueueEvent>,
    /// Pairs of timestamps that tie the CPU's clock to the GPU's. There may be none.
    pub calibrations: Vec<Calibration>,
    /// The streaming performance counters (SPM), raw and derived. Empty if none were sampled.
    pub counters: Vec<Counter>,
    /// The labels that an RDF file stores beside the trace. Those in the tokens become
    /// [`Trace::labels`](crate::trace::Trace::labels).
    pub user_markers: Vec<UserMarkers>,
    /// What the driver says went wrong while it captured.
    pub driver_errors: Vec<String>,
    /// Damage to the container. Faults in code and in tokens are found later, and listed by the
    /// [`Program`](crate::code::Program) and the [`Trace`](crate::trace::Trace).
    pub problems: Vec<Problem>,
    /// How the streams launch each kernel, where only they say so.
    pub(crate) launches: Vec<KernelLaunch>,
}

impl Capture {
    pub(crate) fn empty(format: Format, file_size: usize) -> Self {
        Self {
            format,
            file_size: file_size as u64,
            created: None,
            cpu: None,
            gpu: None,
            api: None,
            chunks: Vec::new(),
            streams: Vec::new(),
            code_objects: Vec::new(),
            loader_events: Vec::new(),
            correlations: Vec::new(),
            queues: Vec::new(),
            queue_events: Vec::new(),
            calibrations: Vec::new(),
            counters: Vec::new(),
            user_markers: Vec::new(),
            driver_errors: Vec::new(),
            problems: Vec::new(),
            launches: Vec::new(),
        }
    }

    pub(super) fn report(&mut self, offset: usize, message: impl Into<String>) {
        self.problems.push(Problem::at(offset as u64, message));
    }

    /// Whether this is another tool's RDF file, such as a crash dump, which never held a trace.
    pub fn is_other_rdf(&self) -> bool {
        let traced = self.chunks.iter().any(|chunk| chunk.name == "SqttData");
        let intact = self.driver_errors.is_empty() && self.problems.is_empty();
        self.format == Format::Rdf && !traced && intact
    }
}

/// How a capture is stored. This does not tell which driver wrote it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// The older `.rgp` container, which starts with `B00P`. Mesa, tinygrad and older AMD drivers
    /// write it.
    B00p,
    /// The newer `.rgp` container, with an index and optional compression. Captures taken with the
    /// Radeon Developer Panel on current drivers use it.
    Rdf,
    /// The loose files of `rocprofv3 --att`. See [`Capture::from_att`].
    Att,
}

impl Format {
    /// `B00P`, `RDF` or `rocprofv3`.
    pub fn name(self) -> &'static str {
        match self {
            Self::B00p => "B00P",
            Self::Rdf => "RDF",
            Self::Att => "rocprofv3",
        }
    }
}

/// When a capture was written, in the local time of a zone that the file does not name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Created {
    /// In full, such as 2025.
    pub year: u16,
    /// From 1.
    pub month: u8,
    /// Of the month, from 1.
    pub day: u8,
    /// From 0 to 23.
    pub hour: u8,
    /// From 0 to 59.
    pub minute: u8,
    /// From 0 to 60, which is a leap second.
    pub second: u8,
}

impl fmt::Display for Created {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { year, month, day, hour, minute, second } = self;
        write!(f, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
    }
}

/// The host, as the driver describes it. A number that it left at zero is `None`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cpu {
    /// The processor's model name. Empty if the writer gave none.
    pub name: String,
    /// Ticks a second of every CPU timestamp.
    pub timestamp_hz: Option<u64>,
    /// The number of hardware threads.
    pub logical_cores: Option<u32>,
    /// The host's system memory, in units of 2^20 bytes.
    pub memory_mib: Option<u32>,
}

/// The graphics or compute API that the captured program used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Api {
    /// Which API it is.
    pub kind: ApiKind,
    /// Major and minor.
    pub version: Option<(u16, u16)>,
}

impl Api {
    pub(super) fn new(kind: ApiKind, major: u16, minor: u16) -> Self {
        Self { kind, version: (major != 0).then_some((major, minor)) }
    }
}

/// An API that a capture can name. B00P has numbers for fewer of them than RDF.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ApiKind {
    /// radeonsi says this for OpenGL too.
    Vulkan,
    /// Direct3D 9. Only RDF can name it.
    DirectX9,
    /// Direct3D 11. Only RDF can name it.
    DirectX11,
    /// Direct3D 12.
    DirectX12,
    /// Only RDF can name it. [`Trace::api`](crate::trace::Trace::api()) also gives it for
    /// radeonsi's captures.
    OpenGl,
    /// OpenCL compute.
    OpenCl,
    /// ROCm's HIP. tinygrad says this too.
    Hip,
    /// AMD's forerunner of Vulkan. Only RDF can name it.
    Mantle,
    /// The file's own value for no particular API.
    Generic,
    /// A number that this crate does not know.
    Unknown,
}

impl ApiKind {
    /// For display, such as `DirectX 12` or `OpenCL`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Vulkan => "Vulkan",
            Self::DirectX9 => "DirectX 9",
            Self::DirectX11 => "DirectX 11",
            Self::DirectX12 => "DirectX 12",
            Self::OpenGl => "OpenGL",
            Self::OpenCl => "OpenCL",
            Self::Hip => "HIP",
            Self::Mantle => "Mantle",
            Self::Generic => "generic",
            Self::Unknown => "unknown",
        }
    }
}

/// Where one chunk of the container lies, and what it is called.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk {
    /// RDF's identifier. A B00P chunk gets the name of its RDF counterpart where there is one.
    pub name: String,
    /// `major.minor` in B00P, one number in RDF.
    pub version: String,
    /// Where it starts, in bytes from the start of the file.
    pub offset: u64,
    /// Bytes in the file, header included.
    pub size: u64,
    /// Whether its data is stored compressed, which only RDF can do.
    pub compressed: bool,
}

/// The tokens of one shader engine.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Stream {
    /// Below 256.
    pub shader_engine: u32,
    /// The unit that produced instruction tokens: a WGP from gfx10, a CU before.
    pub detail_unit: Option<u32>,
    /// Whether the driver asked for instruction tokens. Only RDF says so reliably.
    pub instruction_timing: Option<bool>,
    /// Where the data starts in the file. It is 0 for rocprofv3, which has a file for each.
    pub offset: u64,
    /// The payload: the tokens as the hardware wrote them, perhaps of several recordings joined.
    pub data: Blob,
    /// The file lacks the end of the data.
    pub cut_short: bool,
    /// rocprofv3's number for the dispatch that it holds.
    pub dispatch: Option<u64>,
    /// Its place among the capture's recordings, if it is known to be exactly one.
    pub(crate) recording: Option<u32>,
}

impl Stream {
    /// Such as `shader engine 1`, or `shader engine 1 of dispatch 5`.
    pub(crate) fn describe(&self) -> String {
        let dispatch = self.dispatch.map(|number| format!(" of dispatch {number}"));
        format!("shader engine {}{}", self.shader_engine, dispatch.unwrap_or_default())
    }
}

/// A dispatch, as the compute registers describe it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct KernelLaunch {
    /// The hash that loader events name the kernel's code object by.
    pub hash: u128,
    pub entry: GpuAddress,
    pub workgroup_size: Option<[u32; 3]>,
    /// For each workgroup, in the chip's steps of allocation.
    pub lds_steps: Option<u32>,
}

/// One ELF, as the file stores it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CodeRecord {
    /// The hash that loader events name it by. B00P does not store one.
    pub hash: Option<u128>,
    /// Where the data starts in the file. It is 0 for rocprofv3, which has a file for each.
    pub offset: u64,
    /// The ELF's bytes, which may end in padding.
    pub data: Blob,
}

/// A code object put at an address, or taken away from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoaderEvent {
    /// False for a load.
    pub unload: bool,
    /// The GPU address at which the object was loaded.
    pub base: GpuAddress,
    /// Names the object: see [`CodeRecord::hash`]. For rocprofv3 it is the object's id.
    pub hash: u128,
    /// In ticks of [`Cpu::timestamp_hz`]. tinygrad writes 0. For rocprofv3 it is the object's id,
    /// which gives only the order of loading.
    pub cpu_timestamp: u64,
}

/// Ties the hash in a pipeline's bind markers to the hash of one of its code objects.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Correlation {
    /// The pipeline's hash, as in [`Event::pipeline_hash`](crate::trace::Event::pipeline_hash).
    pub api_hash: u64,
    /// The code object's hash, as in [`LoaderEvent::hash`].
    pub hash: u128,
    /// The pipeline's name. `None` if the driver left it empty, as is usual.
    pub name: Option<String>,
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    /// In ticks of [`Cpu::timestamp_hz`]. RDF does not state that rate.
    pub cpu_timestamp: u64,
    /// In ticks of [`Gpu::timestamp_hz`].
    pub gpu_timestamp: u64,
}

/// The labels of one command buffer, in order, as drivers built on PAL store them beside the trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UserMarkers {
    /// The id that the trace's markers carry.
    pub command_buffer: u32,
    /// What the application did with labels, in the order that it recorded them.
    pub operations: Vec<MarkerOperation>,
}

/// A text is `None` when the file lacks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MarkerOperation {
    /// Opens a label with this text, inside any that is open.
    Push(Option<Arc<str>>),
    /// Closes the innermost open label.
    Pop,
    /// Marks a point with this text, and opens nothing.
    Set(Option<Arc<str>>),
}
