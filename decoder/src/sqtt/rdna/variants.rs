//! Chooses how to read a gfx10 stream.
//!
//! No real gfx10 trace has been read, and its two descriptions disagree: see [`Variant`]. A stream has
//! no sync word, so a wrong length soon turns into tokens that make no sense. The reading with the
//! fewest of those wins. A stream that makes sense at the first try is read once.

use super::format::Format;
use super::header::Header;
use super::layout::Name;
use super::scan::SyncSigns;
use crate::sqtt::{Checkpoint, RawStream, TimedStream};
use crate::trace::{FaultKind, Observation, Variant};

/// Damage can put a reading in the lead by chance, so it must rest on this many tokens.
const MIN_DISPUTED_TOKENS: u64 = 3;
/// Random bytes hold many unknown prefixes. A reading must have this many disputed tokens for each.
const DISPUTED_PER_UNKNOWN: u64 = 4;
/// A longer stream cannot misread the masks of slots 16 to 19 without a sign of it.
const SHORT_STREAM_BYTES: usize = 1 << 16;

/// A stream as one variant reads it.
struct Attempt {
    timed: TimedStream,
    signs: SyncSigns,
}

impl Attempt {
    fn variant(&self) -> Variant {
        self.timed.stream.variant
    }

    /// The tokens that make no sense. Real losses and the edges of the trace add to every reading's.
    fn nonsense(&self) -> u64 {
        let stream = &self.timed.stream;
        stream.unknown_tokens + stream.stray_tokens + self.signs.misfits + self.signs.unpaired
    }

    fn may_be_out_of_sync(&self) -> bool {
        let stream = &self.timed.stream;
        let is_suspect = |kind| !matches!(kind, FaultKind::LostData | FaultKind::ImpossibleTime);
        let may_miss_masks = self.variant() != Variant::LongMasks
            && self.signs.uses_high_slots
            && stream.bytes.len() < SHORT_STREAM_BYTES;
        may_miss_masks
            || self.signs.misfits > 0
            || stream.faults.iter().any(|it| is_suspect(it.kind))
    }

    fn beats(&self, best: &Self, raw: &RawStream, format: &'static Format) -> bool {
        let is_better = self.nonsense() < best.nonsense();
        if self.variant() == Variant::Documented || self.nonsense() > best.nonsense() {
            return is_better;
        }
        let format = format.variant(self.variant());
        let (mut masks, mut prefix_41, mut unknown) = (0, 0, 0);
        let stream = &self.timed.stream;
        for token in super::tokens(raw.bytes.clone(), stream, format, Checkpoint::default()) {
            match format.layouts[token.bits as usize % 256].name {
                Name::ImmedMask | Name::WaveReady if self.variant() == Variant::LongMasks => {
                    masks += 1
                }
                Name::Prefix41 => prefix_41 += 1,
                Name::Unknown => unknown += 1,
                _ => {}
            }
        }
        // A short mask that is read as long swallows a nibble of the next token. So masks that
        // survive it speak for this reading, even if the other made as much sense.
        let has_masks = masks >= if self.signs.uses_high_slots { 1 } else { MIN_DISPUTED_TOKENS };
        (has_masks || is_better && prefix_41 >= MIN_DISPUTED_TOKENS)
            && masks + prefix_41 >= DISPUTED_PER_UNKNOWN * unknown
    }
}

/// `scan` makes one pass over the stream. The header only decides which variant goes first.
pub(in crate::sqtt) fn choose_variant(
    raw: &RawStream,
    format: &'static Format,
    header: Header,
    mut scan: impl FnMut(Variant) -> (TimedStream, SyncSigns),
) -> TimedStream {
    let mut attempt = |variant| {
        let (timed, signs) = scan(variant);
        Attempt { timed, signs }
    };
    let first = if header.has_20_slots() { Variant::LongMasks } else { Variant::Documented };
    let mut best = attempt(first);
    if best.may_be_out_of_sync() {
        let all = [Variant::Documented, Variant::Prefix41, Variant::LongMasks];
        for variant in all.into_iter().filter(|&variant| variant != first) {
            let other = attempt(variant);
            if other.beats(&best, raw, format) {
                best = other;
            }
        }
    }
    let observation = Observation::Gfx10Reading {
        has_long_masks: best.variant() == Variant::LongMasks,
        has_prefix_41: best.variant() != Variant::Documented,
    };
    best.timed.evidence.add(observation, 1);
    best.timed
}
