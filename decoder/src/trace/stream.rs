//! One recording of one shader engine.

use std::collections::{BTreeMap, BTreeSet};

use super::{Launch, LaunchLog, RESTORED, Store};

/// One recording of one shader engine. Each has its own clock, which starts at 0.
#[derive(Debug)]
#[non_exhaustive]
pub struct Stream {
    /// The engine's number as the capture gives it. Some engines may have no stream.
    pub shader_engine: u32,
    /// Its position among the recordings that were joined in one payload, which is nearly always 0.
    /// For rocprofv3 it is the place of its dispatch in order of time.
    pub recording: u32,
    /// Index into the capture's streams.
    pub payload: usize,
    /// Its bytes within that payload.
    pub bytes: std::ops::Range<usize>,
    /// The time of its last token.
    pub cycles: u64,
    /// Waves that started on the traced SIMD, with or without instruction tokens.
    pub waves_on_traced_simd: u64,
    /// Whether any instruction was traced, even of a wave whose start is missing.
    pub has_instruction_tokens: bool,
    /// Whether it counts active lanes, which only gfx12 can.
    pub has_population_tokens: bool,
    /// Both clocks rise strictly.
    pub clock_samples: Vec<ClockSample>,
    /// The wall clock wraps at this many bits.
    pub clock_bits: u32,
    /// Up to 1,000 faults, in order of time.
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
    /// Whatever reads the stream again must do so with these two.
    pub(crate) variant: Variant,
    pub(crate) corrections: Corrections,
    pub(crate) launches: LaunchLog,
    pub(crate) store: Store,
}

impl Stream {
    /// Keeps a sample if both clocks have advanced since the last. The wall clock can wrap.
    pub(crate) fn add_clock_sample(&mut self, cycle: u64, ticks: u64) {
        let wrap = 1 << self.clock_bits;
        let last = self.clock_samples.last().copied().unwrap_or(ClockSample { cycle, ticks });
        let step = ticks.wrapping_sub(last.ticks) & (wrap - 1);
        let advances = cycle > last.cycle && (1..wrap / 2).contains(&step);
        if advances || self.clock_samples.is_empty() {
            self.clock_samples.push(ClockSample { cycle, ticks: last.ticks.saturating_add(step) });
        }
    }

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

/// The ways to read a gfx10 stream. Other generations have only the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    /// As AMD's decoder reads it.
    Documented,
    /// With a token of 96 bits at the prefix 0x41, as the parser `ishitatsuyuki/sqttv5` has it.
    Prefix41,
    /// With that token, and with that parser's masks for 20 wave slots instead of 16.
    LongMasks,
}

/// The damaged tokens of a stream's clock, each by its offset in bytes from the stream's start.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Corrections {
    /// The cycles that a step is taken to have, in place of those that it claims.
    pub steps: BTreeMap<usize, u64>,
    /// Samples of the wall clock.
    pub ignored_samples: BTreeSet<usize>,
}

/// A reading of the GPU's wall clock, which all shader engines share.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ClockSample {
    /// The shader clock at the reading, in cycles from the start of the stream.
    pub cycle: u64,
    /// At the GPU's timestamp frequency, normally 100 MHz.
    pub ticks: u64,
}

/// A place where a stream cannot be trusted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// When, in shader clock cycles from the start of the stream.
    pub cycle: u64,
    /// In bytes from the start of the payload.
    pub offset: u64,
}

/// What is wrong at a [`Fault`].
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
    /// A wave ends in a slot that has none, and no loss of data explains it.
    EndWithoutStart,
    /// A step of the clock that other clocks contradict. Its length is replaced by an estimate.
    ImpossibleTime,
}

impl FaultKind {
    /// Whether no wave that was running at the time can be trusted. The other faults concern only
    /// a few waves, which are marked themselves.
    pub fn spoils_running_waves(self) -> bool {
        match self {
            Self::LostData | Self::UnknownPrefix(_) | Self::ImpossibleTime => true,
            Self::UnknownKind(_) | Self::Contradiction | Self::EndWithoutStart => false,
        }
    }
}

impl std::fmt::Display for FaultKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::LostData => f.write_str("the GPU dropped trace data"),
            Self::UnknownPrefix(bits) => write!(f, "unknown token {bits:#04x}"),
            Self::UnknownKind(kind) => write!(f, "unknown instruction token of kind {kind}"),
            Self::Contradiction => f.write_str("tokens contradict each other"),
            Self::EndWithoutStart => f.write_str("a wave ends that never started"),
            Self::ImpossibleTime => f.write_str("the clock takes an impossible step"),
        }
    }
}
