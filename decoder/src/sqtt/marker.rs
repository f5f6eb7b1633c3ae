//! The markers that a driver writes into the trace, one word at a time, through two registers.
//!
//! The layouts are those of Mesa's `src/amd/common/ac_sqtt.h` and AMDVLK's
//! `icd/api/sqtt/sqtt_rgp_annotations.h`. These markers are not the hardware's trace markers.

use super::field;
use crate::printable;

/// A word that is out of step can claim a label of gigabytes.
const MAX_LABEL_BYTES: u32 = 1 << 16;

/// The identifiers of markers, in the low four bits of the first word.
mod id {
    pub const EVENT: u32 = 0;
    pub const BUFFER_START: u32 = 1;
    pub const BUFFER_END: u32 = 2;
    pub const BARRIER_START: u32 = 3;
    pub const BARRIER_END: u32 = 4;
    pub const USER_EVENT: u32 = 5;
    pub const API_CALL: u32 = 6;
    pub const SYNC: u32 = 7;
    pub const PRESENT: u32 = 8;
    pub const LAYOUT_TRANSITION: u32 = 9;
    pub const RENDER_PASS: u32 = 10;
    pub const BIND_PIPELINE: u32 = 12;
    /// This one is written to a register of its own.
    pub const DRAW_SIZE: u32 = 15;
}

/// The types of a user event.
mod user_event {
    pub const POINT: u32 = 0;
    pub const POP: u32 = 1;
    pub const PUSH: u32 = 2;
    pub const OBJECT_NAME: u32 = 3;
}

/// The first word of a marker.
#[derive(Clone, Copy)]
struct Header(u32);

impl Header {
    fn field(self, start: u32, count: u32) -> u32 {
        field(self.0.into(), start, count)
    }

    fn id(self) -> u32 {
        self.field(0, 4)
    }

    /// Words beyond the marker's usual length. No open-source driver writes any.
    fn extra_words(self) -> u32 {
        self.field(4, 3)
    }

    /// Whether an event marker ends with the three dimensions of a dispatch.
    fn has_dimensions(self) -> bool {
        self.field(31, 1) == 1
    }

    fn user_event(self) -> u32 {
        self.field(12, 8)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Event(EventMarker),
    /// The command buffer with this id starts.
    BufferStart(u32),
    BufferEnd(u32),
    BarrierStart {
        reason: u32,
    },
    /// Both words, the first in the low half. Their bits say what the barrier did.
    BarrierEnd(u64),
    /// A bit for each operation on an image.
    LayoutTransition(u32),
    /// A debug label opens.
    Push(String),
    Pop,
    /// A debug label that encloses nothing.
    Point(String),
    /// The name of the kernel that the next event launches.
    ObjectName(String),
    /// The pipeline with this API hash is bound.
    Bind {
        compute: bool,
        hash: u64,
    },
    /// Vertices or indices, and instances.
    DrawSize([u32; 2]),
}

/// Comes just before the draw or dispatch that it describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct EventMarker {
    /// The API call that caused it. Each API has its own numbers.
    pub call: u32,
    pub command_buffer: u32,
    /// It rises by one with each event of a command buffer.
    pub number: u32,
    pub dimensions: Option<[u32; 3]>,
}

/// Joins the words of one queue into markers.
#[derive(Debug, Default)]
pub(super) struct Assembler {
    /// The marker so far.
    words: Vec<u32>,
    /// The cycle of its first word.
    begin: u64,
    /// Words were lost, so the next may be from the middle of a marker.
    out_of_step: bool,
    /// The first half of a draw's size.
    instances: Option<u32>,
}

impl Assembler {
    /// Drops the unfinished marker, because words may be missing.
    pub fn lose(&mut self) {
        *self = Self { out_of_step: true, ..Self::default() };
    }

    /// Returns the marker that this word completes, with the time of its first word.
    ///
    /// Markers start in the first register and normally alternate, but commands generated on the
    /// GPU use the first alone. So alternation is demanded only after a loss, to find a first word.
    pub fn word(&mut self, clock: u64, word: u32, second_register: bool) -> Option<(u64, Marker)> {
        let second_expected = self.words.len() % 2 == 1;
        if second_register && !second_expected {
            self.lose();
            return None;
        }
        if self.out_of_step && second_expected && !second_register {
            self.words.clear();
        }
        if self.words.is_empty() {
            if self.out_of_step && Header(word).extra_words() != 0 {
                return None;
            }
            self.begin = clock;
        }
        self.words.push(word);
        let Some(length) = length(&self.words) else {
            self.lose();
            return None;
        };
        if self.words.len() < length {
            return None;
        }
        let marker = parse(&self.words);
        // Any word can pass for a marker of one word, so only a longer one ends the doubt.
        self.out_of_step &= length == 1;
        self.words.clear();
        marker.map(|marker| (self.begin, marker))
    }

    /// gfx12 drivers write two words to a third register for each direct draw.
    pub fn draw_size(&mut self, clock: u64, word: u32) -> Option<(u64, Marker)> {
        if let Some(instances) = self.instances.take() {
            return Some((clock, Marker::DrawSize([word, instances])));
        }
        self.instances = (Header(word).id() == id::DRAW_SIZE).then_some(word >> 4);
        None
    }
}

/// How many words a marker has, as far as its first words tell. `None` if it is no marker.
fn length(words: &[u32]) -> Option<usize> {
    let header = Header(words[0]);
    let usual = match header.id() {
        id::EVENT if header.has_dimensions() => 6,
        id::BUFFER_START => 4,
        id::EVENT | id::BUFFER_END | id::RENDER_PASS | id::BIND_PIPELINE => 3,
        id::BARRIER_START | id::BARRIER_END | id::LAYOUT_TRANSITION => 2,
        id::API_CALL | id::SYNC | id::PRESENT => 1,
        id::USER_EVENT => {
            use user_event::*;
            let bytes = words.get(1).copied().unwrap_or(0);
            return match header.user_event() {
                POP => Some(1),
                POINT | PUSH | OBJECT_NAME if bytes <= MAX_LABEL_BYTES => {
                    Some(2 + bytes.div_ceil(4) as usize)
                }
                _ => None,
            };
        }
        _ => return None,
    };
    Some((usual + header.extra_words()) as usize)
}

/// Reads a whole marker. `None` if it says nothing that is shown.
fn parse(words: &[u32]) -> Option<Marker> {
    let header = Header(words[0]);
    let pair = |low: usize| u64::from(words[low]) | u64::from(words[low + 1]) << 32;
    let text = || {
        let bytes: Vec<u8> = words[2..].iter().flat_map(|word| word.to_le_bytes()).collect();
        printable(&bytes[..words[1] as usize])
    };
    Some(match header.id() {
        id::EVENT => Marker::Event(EventMarker {
            // The bit above this field says how a ray-tracing pipeline was compiled.
            call: header.field(7, 23),
            command_buffer: field(words[1].into(), 0, 20),
            number: words[2],
            dimensions: header.has_dimensions().then(|| [words[3], words[4], words[5]]),
        }),
        id::BUFFER_START => Marker::BufferStart(header.field(7, 20)),
        id::BUFFER_END => Marker::BufferEnd(header.field(7, 20)),
        id::BARRIER_START => Marker::BarrierStart { reason: words[1] },
        id::BARRIER_END => Marker::BarrierEnd(pair(0)),
        id::USER_EVENT => match header.user_event() {
            user_event::POINT => Marker::Point(text()),
            user_event::POP => Marker::Pop,
            user_event::PUSH => Marker::Push(text()),
            _ => Marker::ObjectName(text()),
        },
        id::LAYOUT_TRANSITION => Marker::LayoutTransition(header.field(7, 8)),
        // Drivers disagree on the bits above the bind point's lowest.
        id::BIND_PIPELINE => Marker::Bind { compute: header.field(7, 1) == 1, hash: pair(1) },
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::{Assembler, EventMarker, Marker};

    fn feed(assembler: &mut Assembler, markers: &[&[u32]]) -> Vec<Marker> {
        let words = markers.iter().flat_map(|words| words.iter().enumerate());
        words.filter_map(|(at, &word)| assembler.word(0, word, at % 2 == 1)).map(|m| m.1).collect()
    }

    const INDEXED_DRAW: &[u32] = &[0x80, 2, 6];
    const EVENT: Marker =
        Marker::Event(EventMarker { call: 1, command_buffer: 2, number: 6, dimensions: None });

    #[test]
    fn words_become_markers() {
        let words: [&[u32]; 6] = [
            &[0x2005, 5, 0x7275_6c62, 0xffff_ff58],
            &[0x0800_0006],
            &[0x48c, 0x5566_7788, 0x1122_3344],
            INDEXED_DRAW,
            &[0x4000_0104, 0x0400_0002],
            &[0x1005],
        ];
        let expected = [
            Marker::Push("blurX".into()),
            Marker::Bind { compute: true, hash: 0x1122_3344_5566_7788 },
            EVENT,
            Marker::BarrierEnd(0x0400_0002_4000_0104),
            Marker::Pop,
        ];
        assert_eq!(feed(&mut Assembler::default(), &words), expected);
    }

    #[test]
    fn generated_commands_use_one_register() {
        assert_eq!(feed(&mut Assembler::default(), &[&[0x80], &[2], &[6]]), [EVENT]);
    }

    #[test]
    fn the_tail_of_a_lost_marker_does_not_swallow_the_next() {
        let mut assembler = Assembler::default();
        assembler.lose();
        assert_eq!(feed(&mut assembler, &[&[0], INDEXED_DRAW, INDEXED_DRAW]), [EVENT, EVENT]);
    }

    #[test]
    fn a_label_of_gigabytes_is_dropped() {
        assert_eq!(feed(&mut Assembler::default(), &[&[0x2005, u32::MAX], INDEXED_DRAW]), [EVENT]);
    }
}
