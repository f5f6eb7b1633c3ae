use super::{Blob, Counter, Gpu, Queue, QueueEvent};
use crate::{GpuAddress, Problem};
use std::fmt;
use std::sync::Arc;

/// Everything in a file, in one shape for all formats. Cloning copies no stream and no code.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Capture {
    pub format: Format,
    /// In bytes.
    pub file_size: u64,
    pub created: Option<Created>,
    pub cpu: Option<Cpu>,
    /// The GPU that was traced.
    pub gpu: Option<Gpu>,
    pub api: Option<Api>,
    /// Every chunk in the file's own order, unknown ones too.
    pub chunks: Vec<Chunk>,
    /// In order of shader engine.
    pub streams: Vec<Stream>,
    pub code_objects: Vec<CodeRecord>,
    pub loader_events: Vec<LoaderEvent>,
    pub correlations: Vec<Correlation>,
    pub queues: Vec<Queue>,
    pub queue_events: Vec<QueueEvent>,
    pub calibrations: Vec<Calibration>,
    pub counters: Vec<Counter>,
    pub user_markers: Vec<UserMarkers>,
    /// What the driver says went wrong while it captured.
    pub driver_errors: Vec<String>,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    B00p,
    Rdf,
    /// The loose files of `rocprofv3 --att`. See [`Capture::from_att`].
    Att,
}

impl Format {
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
    pub year: u16,
    /// From 1.
    pub month: u8,
    pub day: u8,
    pub hour: u8,
    pub minute: u8,
    pub second: u8,
}

impl fmt::Display for Created {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { year, month, day, hour, minute, second } = self;
        write!(f, "{year}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Cpu {
    pub name: String,
    /// Ticks a second of every CPU timestamp.
    pub timestamp_hz: Option<u64>,
    pub logical_cores: Option<u32>,
    pub memory_mib: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Api {
    pub kind: ApiKind,
    /// Major and minor.
    pub version: Option<(u16, u16)>,
}

impl Api {
    pub(super) fn new(kind: ApiKind, major: u16, minor: u16) -> Self {
        Self { kind, version: (major != 0).then_some((major, minor)) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ApiKind {
    /// radeonsi says this for OpenGL too.
    Vulkan,
    DirectX9,
    DirectX11,
    DirectX12,
    OpenGl,
    OpenCl,
    Hip,
    Mantle,
    Generic,
    Unknown,
}

impl ApiKind {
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

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Chunk {
    /// RDF's identifier. A B00P chunk gets the name of its RDF counterpart where there is one.
    pub name: String,
    /// `major.minor` in B00P, one number in RDF.
    pub version: String,
    pub offset: u64,
    /// Bytes in the file, header included.
    pub size: u64,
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
    /// Where the data starts in the file.
    pub offset: u64,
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
    /// Where the data starts in the file.
    pub offset: u64,
    pub data: Blob,
}

/// A code object put at an address, or taken away from it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoaderEvent {
    pub unload: bool,
    pub base: GpuAddress,
    pub hash: u128,
    pub cpu_timestamp: u64,
}

/// Ties the hash in a pipeline's bind markers to the hash of one of its code objects.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Correlation {
    pub api_hash: u64,
    pub hash: u128,
    pub name: Option<String>,
}

/// One moment on both clocks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Calibration {
    pub cpu_timestamp: u64,
    pub gpu_timestamp: u64,
}

/// The labels of one command buffer, in order, as drivers built on PAL store them beside the trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct UserMarkers {
    /// The id that the trace's markers carry.
    pub command_buffer: u32,
    pub operations: Vec<MarkerOperation>,
}

/// A text is `None` when the file lacks it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MarkerOperation {
    Push(Option<Arc<str>>),
    Pop,
    Set(Option<Arc<str>>),
}
