//! The markers that a driver writes into the trace, one word at a time, through two registers.

use super::field;
use crate::printable;

/// A word that is out of step can claim a label of gigabytes.
const MAX_LABEL_BYTES: u32 = 1 << 16;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Marker {
    Event(EventMarker),
    BufferStart(u32),
    BufferEnd(u32),
    BarrierStart {
        reason: u32,
    },
    /// Both words, the first in the low half.
    BarrierEnd(u64),
    LayoutTransition(u32),
    Push(String),
    Pop,
    Point(String),
    /// The name of the kernel that the next event launches.
    ObjectName(String),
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
    pub call: u32,
    pub command_buffer: u32,
    pub number: u32,
    pub dimensions: Option<[u32; 3]>,
}

/// Joins the words of one queue into markers.
#[derive(Debug, Default)]
pub(super) struct Assembler {
    words: Vec<u32>,
    begin: u64,
    /// Words were lost, so the next may be from the middle of a marker.
    out_of_step: bool,
    instances: Option<u32>,
}

impl Assembler {
    pub fn lose(&mut self) {
        *self = Self { out_of_step: true, ..Self::default() };
    }

    /// Returns the marker that this word completes, with the time of its first word.
    ///
    /// Markers start in the first register and normally alternate, but commands generated on the
    /// GPU use the first alone. So alternation is demanded only while finding the way back.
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
            if self.out_of_step && field(word.into(), 4, 3) != 0 {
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
        self.out_of_step &= length == 1;
        self.words.clear();
        marker.map(|marker| (self.begin, marker))
    }

    /// gfx12 drivers write two words to a third register for each direct draw.
    pub fn draw_size(&mut self, clock: u64, word: u32) -> Option<(u64, Marker)> {
        if let Some(instances) = self.instances.take() {
            return Some((clock, Marker::DrawSize([word, instances])));
        }
        self.instances = (word & 15 == 15).then_some(word >> 4);
        None
    }
}

/// The words in a marker, as far as its first words tell. `None` if it is no marker.
fn length(words: &[u32]) -> Option<usize> {
    let first = u64::from(words[0]);
    let fixed = match first & 15 {
        0 => 3 + 3 * field(first, 31, 1),
        1 => 4,
        2 | 10 | 12 => 3,
        3 | 4 | 9 => 2,
        6..=8 => 1,
        5 => {
            let bytes = words.get(1).copied().unwrap_or(0);
            return match field(first, 12, 8) {
                1 => Some(1),
                0 | 2 | 3 if bytes <= MAX_LABEL_BYTES => Some(2 + bytes.div_ceil(4) as usize),
                _ => None,
            };
        }
        _ => return None,
    };
    Some((fixed + field(first, 4, 3)) as usize)
}

fn parse(words: &[u32]) -> Option<Marker> {
    let first = u64::from(words[0]);
    let pair = |low: usize| u64::from(words[low]) | u64::from(words[low + 1]) << 32;
    let text = || {
        let bytes: Vec<u8> = words[2..].iter().flat_map(|word| word.to_le_bytes()).collect();
        printable(&bytes[..words[1] as usize])
    };
    Some(match (first & 15, field(first, 12, 8)) {
        (0, _) => Marker::Event(EventMarker {
            // The bit above says how a ray-tracing pipeline was compiled.
            call: field(first, 7, 23),
            command_buffer: field(words[1].into(), 0, 20),
            number: words[2],
            dimensions: (first >> 31 == 1).then(|| [words[3], words[4], words[5]]),
        }),
        (1, _) => Marker::BufferStart(field(first, 7, 20)),
        (2, _) => Marker::BufferEnd(field(first, 7, 20)),
        (3, _) => Marker::BarrierStart { reason: words[1] },
        (4, _) => Marker::BarrierEnd(pair(0)),
        (5, 0) => Marker::Point(text()),
        (5, 1) => Marker::Pop,
        (5, 2) => Marker::Push(text()),
        (5, _) => Marker::ObjectName(text()),
        (9, _) => Marker::LayoutTransition(field(first, 7, 8)),
        // Drivers disagree on the bits above this one.
        (12, _) => Marker::Bind { compute: field(first, 7, 1) == 1, hash: pair(1) },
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
