//! What the driver's markers say about a capture.

use crate::code::FunctionId;

/// A point in one stream's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// Index into [`Trace::streams`](super::Trace::streams).
    pub stream: u32,
    pub cycle: u64,
}

/// A hardware queue, as far as tokens tell queues apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Queue {
    Graphics,
    Compute { engine: u8, pipe: u8 },
}

impl std::fmt::Display for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Graphics => f.write_str("graphics"),
            Self::Compute { engine, pipe } => write!(f, "compute {engine}.{pipe}"),
        }
    }
}

/// A draw or a dispatch.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The API call that caused it, such as `DrawIndexed`. Without a marker it is `draw` or
    /// `dispatch`, and `lost` if only its number survived.
    pub call: String,
    pub is_dispatch: bool,
    pub queue: Queue,
    /// When the command processor issued it. `None` if that was lost.
    pub issued: Option<Moment>,
    /// The driver's id of its command buffer.
    pub command_buffer: Option<u32>,
    /// The innermost label that was open.
    pub label: Option<LabelId>,
    /// The kernel name that the HIP and OpenCL runtimes send.
    pub object_name: Option<String>,
    /// The API hash of the bound pipeline.
    pub pipeline_hash: Option<u64>,
    /// A dispatch's grid: workgroups, or threads for ray tracing and some internal work.
    pub dimensions: Option<[u32; 3]>,
    /// A direct draw's vertex or index count and its instance count. Only gfx12 records them.
    pub draw_size: Option<[u32; 2]>,
    /// By `HwStage as usize`.
    pub shaders: [Option<FunctionId>; 5],
    /// On all SIMDs, by `HwStage as usize`. `None` where the trace does not tie waves to events.
    pub waves_launched: [Option<u32>; 5],
}

impl Event {
    /// One of which only the number is known.
    pub(crate) fn lost(queue: Queue) -> Self {
        Self {
            call: "lost".into(),
            is_dispatch: queue != Queue::Graphics,
            queue,
            issued: None,
            command_buffer: None,
            label: None,
            object_name: None,
            pipeline_hash: None,
            dimensions: None,
            draw_size: None,
            shaders: [None; 5],
            waves_launched: [None; 5],
        }
    }
}

/// Index into [`Trace::labels`](super::Trace::labels).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub(crate) u32);

impl LabelId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One use of a debug label. A parent comes before its children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Label {
    pub text: String,
    pub parent: Option<LabelId>,
    /// A single label marks a point and encloses nothing.
    pub is_point: bool,
    pub begin: Moment,
    /// The number of the first event after it.
    pub next_event: u32,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Barrier {
    pub queue: Queue,
    pub begin: Moment,
    pub end: Option<Moment>,
    /// The number of the first event after it.
    pub next_event: u32,
    pub label: Option<LabelId>,
    /// `None` if the driver gave none.
    pub reason: Option<String>,
    /// Whether the driver added it by itself. `None` if it does not say.
    pub by_driver: Option<bool>,
    /// What it waited for. `None` if the driver recorded no wait, which does not mean there was none.
    pub waits: Option<Vec<&'static str>>,
    /// `None` if the driver recorded no cache operation at all.
    pub flushes: Option<Vec<&'static str>>,
    pub invalidations: Option<Vec<&'static str>>,
    pub layout_transitions: Vec<&'static str>,
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CommandBuffer {
    pub id: u32,
    pub queue: Queue,
    pub begin: Moment,
    pub end: Option<Moment>,
}
