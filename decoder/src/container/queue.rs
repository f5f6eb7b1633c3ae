#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Queue {
    /// The driver's own handle.
    pub id: u64,
    pub kind: QueueKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueKind {
    Unknown,
    Graphics,
    Compute,
    Dma,
    Encode,
    Decode,
    Security,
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

    pub fn name(self) -> &'static str {
        ["unknown", "graphics", "compute", "dma", "encode", "decode", "security", "video"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct QueueEvent {
    pub kind: QueueEventKind,
    /// An index into [`Capture::queues`](super::Capture::queues), if the event names one of them.
    pub queue: Option<usize>,
    /// The id that the trace's markers carry. RADV leaves it at 0.
    pub command_buffer: u32,
    pub frame: u64,
    /// The command buffer's position in its submission.
    pub position: u32,
    /// The API's handle of the command buffer or the semaphore.
    pub api_handle: u64,
    pub cpu_timestamp: u64,
    /// The GPU timestamp at which a submission started, or at which a present happened.
    pub gpu_start: Option<u64>,
    pub gpu_end: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum QueueEventKind {
    Submit,
    Signal,
    Wait,
    Present,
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

    pub fn name(self) -> &'static str {
        ["submit", "signal", "wait", "present", "unknown"][self as usize]
    }
}
