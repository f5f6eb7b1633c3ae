//! Bytes to tokens, tokens to waves with timed records, and markers to events. It knows no
//! instruction: code only tells it which addresses are shaders.

pub(crate) mod draws;
mod gfx9;
pub(crate) mod kinds;
mod marker;
mod parts;
mod rdna;
mod recorder;
mod signal;
mod timeline;

use foldhash::HashSet;

pub(crate) use parts::{Part, split};
pub(crate) use recorder::{Recording, TimedWave};
pub(crate) use timeline::Anchor;

use crate::container::Capture;
use crate::trace::Stream;
use crate::{Generation, Progress};
use parts::Dialect;

/// Damage can claim any step of time. This leaves the clock room to count on within 48 bits.
const MAX_CLOCK: u64 = 1 << 47;

#[inline]
fn field(bits: u64, start: u32, count: u32) -> u32 {
    (bits >> start & ((1 << count) - 1)) as u32
}

/// `entries` holds bits 8 to 39 of every shader's address.
pub(crate) fn read(
    part: &Part,
    kinds: &kinds::Kinds,
    entries: &HashSet<u32>,
    progress: &Progress,
) -> Recording {
    let recorder = recorder::Recorder::new(part, kinds, entries);
    match part.dialect {
        Dialect::Rdna(header) => rdna::scan(&part.bytes, header, kinds, recorder, progress),
        Dialect::Gfx9 { traced_cu } => {
            gfx9::scan(&part.bytes, traced_cu, kinds, recorder, progress)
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
    pub time: u64,
    pub name: &'static str,
    pub bits: u128,
    /// A bit for each wave slot that it can make a record for.
    pub(crate) slots: u32,
    generation: Generation,
    describe: fn(&Self) -> String,
}

impl RawToken {
    /// Its fields, as `name=value` pairs.
    pub fn detail(&self) -> String {
        (self.describe)(self)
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

/// gfx9 streams have no checkpoint but their start.
pub(crate) fn tokens_from(
    capture: &Capture,
    stream: &Stream,
    from: Checkpoint,
) -> impl Iterator<Item = RawToken> + use<> {
    let payload = capture.streams.get(stream.payload).and_then(|payload| payload.data.bytes().ok());
    let payload = payload.filter(|payload| payload.len() >= stream.bytes.end);
    let bytes = payload.map(|payload| payload.slice(stream.bytes.clone())).unwrap_or_default();
    let tokens: Box<dyn Iterator<Item = RawToken> + Send> = match stream.generation {
        Generation::Gfx9 => Box::new(gfx9::tokens(bytes, stream.bytes.start)),
        generation => Box::new(rdna::tokens(bytes, stream.bytes.start, generation, from)),
    };
    tokens
}
