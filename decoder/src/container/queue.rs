/// A queue that the application submitted to, as the driver lists it. The hardware queues that
/// tokens name are [`trace::Queue`](crate::trace::Queue).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// The driver's own handle.
    pub id: u64,
    /// The work that it takes.
    pub kind: QueueKind,
}

/// The work that a queue takes, as the driver states it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueKind {
    /// The driver did not say, or gave a number that this crate does not know.
    Unknown,
    /// The universal queue, which takes dispatches as well as draws.
    Graphics,
    /// An asynchronous compute queue.
    Compute,
    /// A transfer queue, served by a DMA engine.
    Dma,
    /// Video encoding.
    Encode,
    /// Video decoding.
    Decode,
    /// What AMD's drivers call a security queue.
    Security,
    /// Video processing other than encoding and decoding.
    VideoProcessor,
}

impl QueueKind {
    pub(super) fn from_number(number: u8) -> Self {
        match number {
            1 => Self::Graphics,
            2 => Self::Compute,
            3 => Self::Dma,
            4 => Self::Encode,
            5 => Self::Decode,
            6 => Self::Security,
            7 => Self::VideoProcessor,
            _ => Self::Unknown,
        }
    }

    /// In lower case, such as `graphics` or `dma`. The video processor's is `video`.
    pub fn name(self) -> &'static str {
        ["unknown", "graphics", "compute", "dma", "encode", "decode", "security", "video"]
            [self as usize]
    }
}

/// A submission, a semaphore operation or a present, as the driver timed it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueEvent {
    /// What happened.
    pub kind: QueueEventKind,
    /// An index into [`Capture::queues`](super::Capture::queues), if the event names one of them.
    pub queue: Option<usize>,
    /// The id that the trace's markers carry. RADV leaves it at 0.
    pub command_buffer: u32,
    /// The driver's number for the frame.
    pub frame: u64,
    /// The command buffer's position in its submission.
    pub position: u32,
    /// The API's handle of the command buffer or the semaphore.
    pub api_handle: u64,
    /// When the driver recorded it, in ticks of [`Cpu::timestamp_hz`](super::Cpu::timestamp_hz).
    pub cpu_timestamp: u64,
    /// The GPU timestamp at which a submission started, or at which a present happened.
    pub gpu_start: Option<u64>,
    /// When a submission ended, in ticks of [`Gpu::timestamp_hz`](super::Gpu::timestamp_hz).
    /// `None` where the file has 0.
    pub gpu_end: Option<u64>,
}

/// What a [`QueueEvent`] records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueEventKind {
    /// One command buffer was submitted. A submission of several has an event for each.
    Submit,
    /// A semaphore was signalled.
    Signal,
    /// The queue was told to wait for a semaphore.
    Wait,
    /// An image was presented.
    Present,
    /// A number that this crate does not know.
    Unknown,
}

impl QueueEventKind {
    pub(super) fn from_number(number: u32) -> Self {
        match number {
            0 => Self::Submit,
            1 => Self::Signal,
            2 => Self::Wait,
            3 => Self::Present,
            _ => Self::Unknown,
        }
    }

    /// The variant's name in lower case, such as `submit`.
    pub fn name(self) -> &'static str {
        ["submit", "signal", "wait", "present", "unknown"][self as usize]
    }
}
