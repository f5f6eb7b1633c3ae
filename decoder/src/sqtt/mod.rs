//! Bytes to tokens, tokens to waves with timed records, and markers to events. It knows no
//! instruction: code only tells it which addresses are shaders.
//!
//! `docs/token-format.md` describes the tokens, and says what confirms each.

mod clock_check;
mod command_token;
pub(crate) mod draws;
mod gfx9;
mod kind_tables;
pub(crate) mod kinds;
mod marker;
mod pairing;
mod raw_stream;
mod rdna;
mod recorder;
pub(crate) mod rocm;
mod timeline;
mod wave_log;

use foldhash::HashSet;

pub(crate) use clock_check::correct_clocks;
pub(crate) use gfx9::STEP as GFX9_STEP;
pub(crate) use raw_stream::{BLOCK, RawStream, RocmHeader, split};
pub(crate) use recorder::TimedStream;
pub(crate) use timeline::Anchor;
pub(crate) use wave_log::TimedWave;

use crate::container::Capture;
use crate::trace::{Corrections, Stream, Variant};
use crate::{Generation, Progress};
use raw_stream::Encoding;
use rdna::Format;

/// Damage can claim any step of time. This leaves the clock room to count on within 48 bits.
const MAX_CLOCK: u64 = 1 << 47;
/// The length of a stream's header, in either family.
pub(crate) const HEADER_BYTES: usize = 8;

#[inline]
fn field(bits: u64, start: u32, count: u32) -> u32 {
    (bits >> start & ((1 << count) - 1)) as u32
}

/// The clock after the token at `offset`, which claims a step of `cycles`.
fn after_step(clock: u64, cycles: u64, offset: usize, corrections: &Corrections) -> u64 {
    let cycles = corrections.steps.get(&offset).copied().unwrap_or(cycles);
    // A step that reached `MAX_CLOCK` would hide all later ones from the checks.
    (clock + cycles.min(2 * clock_check::LONGEST_STEP)).min(MAX_CLOCK).max(clock)
}

/// A run of bits in a token: the first, and how many.
#[derive(Clone, Copy, Debug)]
struct Bits(u32, u32);

impl Bits {
    #[inline(always)]
    fn of(self, token: u64) -> u32 {
        field(token, self.0, self.1)
    }

    /// For a field of more than 32 bits.
    const fn wide(self, token: u64) -> u64 {
        token >> self.0 & ((1 << self.1) - 1)
    }

    #[inline]
    fn is_set(self, token: u64) -> bool {
        self.of(token) != 0
    }
}

/// The two families of tokens, which have nothing in common.
#[derive(Clone, Copy, Debug)]
enum Family {
    Gfx9,
    Rdna(&'static Format),
}

impl Family {
    fn of(generation: Generation) -> Self {
        match generation {
            Generation::Gfx9 => Self::Gfx9,
            Generation::Gfx10_1 | Generation::Gfx10_3 => Self::Rdna(&rdna::GFX10),
            Generation::Gfx11 | Generation::Gfx11_5 => Self::Rdna(&rdna::GFX11),
            Generation::Gfx12 => Self::Rdna(&rdna::GFX12),
        }
    }
}

/// Times the waves of one stream. `entries` holds bits 8 to 39 of every shader's address.
pub(crate) fn read(
    raw: &RawStream,
    kinds: &kinds::Kinds,
    entries: &HashSet<u32>,
    progress: &Progress,
) -> TimedStream {
    let recorder = |variant| recorder::Recorder::new(raw, variant, kinds, entries);
    match raw.encoding {
        Encoding::Rdna(format, header) => {
            // Only the first pass over a stream counts as progress.
            let (mut first, retry) = (Some(progress), Progress::default());
            let mut scan = |variant| {
                let (format, progress) = (format.variant(variant), first.take().unwrap_or(&retry));
                rdna::scan(&raw.bytes, format, header, kinds, recorder(variant), progress)
            };
            match format.variants {
                Some(_) => rdna::choose_variant(raw, format, header, scan),
                None => scan(Variant::Documented).0,
            }
        }
        Encoding::Gfx9 { traced_cu } => {
            gfx9::scan(raw, traced_cu, kinds, recorder(Variant::Documented), progress)
        }
    }
}

/// A token as the hardware wrote it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RawToken {
    /// In bytes from the start of the payload.
    pub offset: u64,
    /// It starts in the middle of that byte.
    pub high_nibble: bool,
    /// In shader clock cycles from the start of its stream, with its own delta added.
    pub time: u64,
    /// Its type, such as `INST` or `WAVE_START`.
    pub name: &'static str,
    /// The whole token, with its first bit as bit 0 and zeros past its length.
    pub bits: u128,
    /// A bit for each wave slot that it can make a record for.
    pub(crate) slots: u32,
    generation: Generation,
    family: Family,
}

impl RawToken {
    /// Its fields, as `name=value` pairs.
    pub fn detail(&self) -> String {
        match self.family {
            Family::Gfx9 => gfx9::describe(self.bits as u64),
            Family::Rdna(format) => rdna::describe(self, format),
        }
    }
}

/// A place at which a token starts, from which a stream can be read again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Checkpoint {
    pub nibble: usize,
    pub clock: u64,
}

/// The tokens of one stream of the capture's [`Trace`](crate::trace::Trace), without padding.
pub fn tokens(capture: &Capture, stream: &Stream) -> impl Iterator<Item = RawToken> + use<> {
    tokens_from(capture, stream, Checkpoint::default())
}

/// The time of the token that ended a wave. A gfx9 wave ends one step of the clock after it.
pub(crate) fn time_of_end_token(generation: Generation, end: u64) -> u64 {
    match Family::of(generation) {
        Family::Gfx9 => end - u64::from(GFX9_STEP),
        Family::Rdna(_) => end,
    }
}

/// The tokens from a checkpoint on. gfx9 streams have no checkpoint but their start.
pub(crate) fn tokens_from(
    capture: &Capture,
    stream: &Stream,
    from: Checkpoint,
) -> impl Iterator<Item = RawToken> + use<> {
    let payload = capture.streams.get(stream.payload).and_then(|payload| payload.data.bytes().ok());
    let payload = payload.filter(|payload| payload.len() >= stream.bytes.end);
    let bytes = payload.map(|payload| payload.slice(stream.bytes.clone())).unwrap_or_default();
    let tokens: Box<dyn Iterator<Item = RawToken> + Send> = match Family::of(stream.generation) {
        Family::Gfx9 => Box::new(gfx9::tokens(bytes, stream)),
        Family::Rdna(format) => {
            Box::new(rdna::tokens(bytes, stream, format.variant(stream.variant), from))
        }
    };
    tokens
}

/// Whether tokens of this kind report an instruction of the other SIMD.
pub(crate) fn is_partner_kind(generation: crate::Generation, kind: u8) -> bool {
    kind_tables::KindTable::of(generation).is_partners(kind)
}
