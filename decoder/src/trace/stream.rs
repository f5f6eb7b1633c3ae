//! One recording of one shader engine.

use super::{Launch, LaunchLog, RESTORED, Store};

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
    pub(crate) launches: LaunchLog,
    pub(crate) store: Store,
}

impl Stream {
    /// Every wave that started in this shader engine, traced or not, in order of start. A wave
    /// that comes back from a context switch starts again, with no stage and no event.
    pub fn launches(&self) -> impl ExactSizeIterator<Item = Launch> {
        self.launches.iter()
    }

    /// Counts each wave once, however often it was switched out.
    pub fn waves_launched(&self) -> u64 {
        (self.launches.len() - bytecount::count(self.launches.launchers(), RESTORED)) as u64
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
