//! One recording of one shader engine.

use bytemuck::{Pod, Zeroable};

use super::{Buffer, Store};
use crate::HwStage;

/// One recording of one shader engine. Each has its own clock, which starts at 0.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stream {
    pub shader_engine: u32,
    /// Its position among the recordings that were joined in one payload. Nearly always 0.
    pub recording: u32,
    /// Index into the capture's streams.
    pub payload: usize,
    /// Its bytes within that payload.
    pub bytes: std::ops::Range<usize>,
    /// The time of its last token.
    pub cycles: u64,
    /// Waves that started on the traced SIMD, with or without instruction tokens.
    pub waves_on_traced_simd: u64,
    pub has_instruction_tokens: bool,
    /// Whether it counts active lanes, which only gfx12 can.
    pub has_population_tokens: bool,
    /// Both clocks rise strictly.
    pub clock_samples: Vec<ClockSample>,
    /// The wall clock wraps at this many bits.
    pub clock_bits: u32,
    /// The first 1,000 faults.
    pub faults: Vec<Fault>,
    /// How often the hardware said that it dropped tokens.
    pub losses: u64,
    /// Tokens with a prefix or an instruction kind that no table or rule knows.
    pub unknown_tokens: u64,
    /// Instruction tokens of waves whose start is not in the trace.
    pub stray_tokens: u64,
    /// Cycles during which the trace held shaders back because its buffer was behind.
    pub stalled_cycles: u64,
    pub(crate) generation: crate::Generation,
    pub(crate) launches: Buffer<Launch>,
    pub(crate) store: Store,
}

impl Stream {
    /// Every wave that started in this shader engine, traced or not, in order of start.
    pub fn launches(&self) -> &[Launch] {
        self.launches.as_slice()
    }
}

/// A reading of the GPU's wall clock, which all shader engines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockSample {
    pub cycle: u64,
    /// At the GPU's timestamp frequency, normally 100 MHz.
    pub ticks: u64,
}

/// A place where a stream cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    pub kind: FaultKind,
    pub cycle: u64,
    /// In bytes from the start of the payload.
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FaultKind {
    /// The hardware dropped tokens.
    LostData,
    /// No token starts with these bits, so the stream is damaged or from an unknown GPU.
    UnknownPrefix(u8),
    /// An instruction token of a kind that no table or rule knows. Only the first of each is kept.
    UnknownKind(u8),
    /// Tokens that cannot both be true, such as two waves in one slot.
    Contradiction,
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::LostData => f.write_str("the GPU dropped trace data"),
            Self::UnknownPrefix(bits) => write!(f, "unknown token {bits:#04x}"),
            Self::UnknownKind(kind) => write!(f, "unknown instruction token of kind {kind}"),
            Self::Contradiction => f.write_str("tokens contradict each other"),
        }
    }
}

/// The life of one wave on any SIMD. A frame has millions, so it is packed.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Launch {
    /// The start in the low 56 bits, and above it the token's bits that name the launcher.
    start: u64,
    duration: u32,
    /// `HwStage as u32` in the top three bits, and the event below.
    origin: u32,
}

impl Launch {
    pub(crate) const NO_EVENT: u32 = (1 << 29) - 1;
    const NO_END: u32 = u32::MAX;

    pub(crate) fn new(start: u64, launcher: u8) -> Self {
        Self { start: start | u64::from(launcher) << 56, duration: Self::NO_END, origin: u32::MAX }
    }

    pub fn start(&self) -> u64 {
        self.start & ((1 << 56) - 1)
    }

    /// `None` if the stream ends first. If data was lost during its life, this is only the latest
    /// that it can have ended.
    pub fn end(&self) -> Option<u64> {
        (self.duration != Self::NO_END).then(|| self.start() + u64::from(self.duration))
    }

    pub fn stage(&self) -> Option<HwStage> {
        HwStage::ALL.get(self.origin as usize >> 29).copied()
    }

    pub fn event(&self) -> Option<u32> {
        Some(self.origin & Self::NO_EVENT).filter(|&event| event != Self::NO_EVENT)
    }

    pub(crate) fn launcher(&self) -> u8 {
        (self.start >> 56) as u8
    }

    pub(crate) fn set_end(&mut self, end: u64) {
        self.duration = end.saturating_sub(self.start()).min(u64::from(Self::NO_END - 1)) as u32;
    }

    pub(crate) fn set_origin(&mut self, origin: u32) {
        self.origin = origin;
    }

    pub(crate) fn origin(stage: Option<HwStage>, event: Option<u32>) -> u32 {
        let event = event.map_or(Self::NO_EVENT, |event| event.min(Self::NO_EVENT));
        stage.map_or(7, |stage| stage as u32) << 29 | event
    }
}
