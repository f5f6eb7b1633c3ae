//! What the driver's markers say about a capture.

use std::ops::RangeInclusive;

use super::Trace;
use crate::code::FunctionId;
use crate::container::{Api, ApiKind, Capture};

impl Trace {
    /// The API that the captured program used. radeonsi writes Vulkan into its OpenGL captures, and
    /// only its markers give it away. OpenGL on Zink is Vulkan to the driver, and so here.
    pub fn api(&self, capture: &Capture) -> Option<Api> {
        capture.api.map(|api| match (api.kind, self.api) {
            (ApiKind::Vulkan, Some(kind @ ApiKind::OpenGl)) => Api { kind, version: None },
            _ => api,
        })
    }
}

/// A point in one stream's clock.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Moment {
    /// Index into [`Trace::streams`](super::Trace::streams).
    pub stream: u32,
    /// Shader clock cycles from the start of that stream.
    pub cycle: u64,
}

/// A hardware queue, as far as tokens tell queues apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Queue {
    /// The graphics queue, which can run dispatches too.
    Graphics,
    /// An asynchronous compute queue.
    Compute {
        /// The command processor's micro-engine, from 1.
        engine: u8,
        /// The pipe within that engine.
        pipe: u8,
    },
}

impl std::fmt::Display for Queue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Graphics => f.write_str("graphics"),
            Self::Compute { engine, pipe } => write!(f, "compute {engine}.{pipe}"),
        }
    }
}

/// A draw or a dispatch. The draws of a direct multi-draw or of multiview are one event, and those
/// of an indirect multi-draw are one event each.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Event {
    /// The API call that caused it, such as `DrawIndexed`. Without a marker it is `draw` or
    /// `dispatch`, and `lost` if only its number survived.
    pub call: String,
    /// Whether it launches compute waves. A copy or a clear can be a draw or a dispatch.
    pub is_dispatch: bool,
    /// The queue that issued it.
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
    /// Of several draws, they are the first one's.
    pub draw_size: Option<[u32; 2]>,
    /// The recorded shader of each stage that it uses, by `HwStage as usize`.
    pub shaders: [Option<FunctionId>; 5],
    /// Its waves on all SIMDs, by `HwStage as usize`. `None` where the trace does not tie waves to
    /// events.
    pub waves_launched: [Option<u32>; 5],
    /// How many draws it holds. A dispatch counts as one, and a call that the GPU skipped as none.
    /// `None` if the trace does not tell.
    pub draws: Option<u32>,
    /// Its waves may have started mixed with those of its neighbours, as primitive binning does it.
    /// The range runs from the first to the last such event, and each of them holds the same range.
    /// Their launches are right in sum, but the split between them is only the likeliest.
    pub mixed_with: Option<RangeInclusive<u32>>,
}

impl Event {
    /// An event whose tokens were lost, so that only its number is known.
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
            shaders: [None; _],
            waves_launched: [None; _],
            draws: None,
            mixed_with: None,
        }
    }
}

/// Index into [`Trace::labels`](super::Trace::labels).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct LabelId(pub(crate) u32);

impl LabelId {
    /// The label's position in that list.
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// One use of a debug label. A parent comes before its children.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Label {
    /// The application's text, without control characters.
    pub text: String,
    /// The label that encloses it.
    pub parent: Option<LabelId>,
    /// A single label marks a point and encloses nothing.
    pub is_point: bool,
    /// When the command processor reached it.
    pub begin: Moment,
    /// The number of the first event after it.
    pub next_event: u32,
}

/// A wait or a cache operation between events.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Barrier {
    /// The queue that issued it.
    pub queue: Queue,
    /// When the command processor reached it.
    pub begin: Moment,
    /// `None` if the trace lacks its end marker.
    pub end: Option<Moment>,
    /// The number of the first event after it.
    pub next_event: u32,
    /// The innermost label that was open.
    pub label: Option<LabelId>,
    /// Why it is there, such as `render pass`. `None` if the driver gave no reason.
    pub reason: Option<String>,
    /// Whether the driver added it by itself. `None` if it does not say.
    pub by_driver: Option<bool>,
    /// What it waited for. `None` if the driver recorded no wait, which does not mean there was none.
    pub waits: Option<Vec<&'static str>>,
    /// The caches that it flushed. `None` if the driver recorded no cache operation at all.
    pub flushes: Option<Vec<&'static str>>,
    /// The caches that it invalidated. `None` if `flushes` is.
    pub invalidations: Option<Vec<&'static str>>,
    /// What it did to images, such as `DCC decompress`.
    pub layout_transitions: Vec<&'static str>,
}

/// One execution of a command buffer.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CommandBuffer {
    /// The driver's id. A buffer that is submitted twice has the same id both times.
    pub id: u32,
    /// The queue that ran it.
    pub queue: Queue,
    /// When the command processor reached its start.
    pub begin: Moment,
    /// `None` if the trace lacks its end marker.
    pub end: Option<Moment>,
}
