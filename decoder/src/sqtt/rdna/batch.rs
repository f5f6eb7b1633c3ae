//! The common tokens, a batch at a time.
//!
//! They come in an order that no branch predictor can learn. So one loop only finds them and sorts
//! them into two lists, and a loop for each list then reads them, all without branching on a token.

use super::layout::{self, Name, Shape};

/// Tokens in a list.
pub(super) const ROOM: usize = 1024;
/// Bytes in a batch. The tokens that are listed have at least 12 bits, so the lists cannot overflow.
const BYTES: usize = ROOM * 12 / 8;

/// A place between two tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub clock: u64,
    /// In bits from the start of the stream.
    pub position: usize,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Staged {
    /// From the start of the batch to just past this token: the instruction tokens in the low half,
    /// and the cycles in the high half.
    counts: u32,
    /// The token's bits, and some after it.
    pub word: u32,
}

impl Staged {
    #[inline]
    pub fn cycles(self) -> u64 {
        (self.counts >> 16).into()
    }

    /// Of a start or an end.
    pub fn instructions_before(self) -> usize {
        usize::from(self.counts as u16)
    }
}

/// How far a batch has come.
#[derive(Clone, Copy)]
struct Tally {
    /// In bits from the batch's first byte.
    position: usize,
    /// As in [`Staged`].
    counts: u32,
    waves: u32,
}

/// A register write or an event. These are few, but too many to end a batch at each.
#[derive(Clone, Copy)]
pub(super) struct StagedSignal {
    pub name: Name,
    pub bits: u64,
    /// From the start of the batch.
    pub cycles: u64,
    pub waves_before: usize,
}

pub(super) struct Batch {
    shapes: [Shape; 256],
    /// These three say how to get past a token, by its first byte. The length is 0 if the token
    /// is not a common one, and none of those is longer than 32 bits.
    bits: [u8; 256],
    counts: [u32; 256],
    is_wave: [u32; 256],
    pub start: Cursor,
    instructions: [Staged; ROOM],
    waves: [Staged; ROOM],
    lengths: [usize; 2],
    pub signals: Vec<StagedSignal>,
}

impl Batch {
    pub fn new(shapes: &[Shape; 256]) -> Self {
        let bits = |shape: Shape| {
            let only_time = matches!(
                shape.name,
                Name::Nop | Name::Time | Name::AluExec | Name::VmemExec | Name::WaveAlloc
            );
            let is_common = shape.name.is_instruction() || shape.name.is_wave() || only_time;
            if is_common && shape.name != Name::WaveStartExt { 4 * shape.nibbles } else { 0 }
        };
        let counts = |byte: usize| {
            let shape = shapes[byte];
            (shape.delta(byte as u64) as u32) << 16 | u32::from(shape.name.is_instruction())
        };
        Self {
            bits: shapes.map(bits),
            counts: std::array::from_fn(counts),
            is_wave: shapes.map(|shape| shape.name.is_wave().into()),
            start: Cursor::default(),
            instructions: [Staged::default(); _],
            waves: [Staged::default(); _],
            lengths: [0; 2],
            signals: Vec::new(),
            shapes: *shapes,
        }
    }

    /// Starts a new batch after `last`, which moves on. Stops when the batch is full, at a token
    /// that is neither common nor a signal, and a few bytes before the end.
    pub fn fill(&mut self, bytes: &[u8], last: &mut Cursor) {
        let rest = &bytes[last.position / 8..];
        let bytes = &rest[..rest.len().min(BYTES)];
        let mut tally = Tally { position: last.position % 8, counts: 0, waves: 0 };
        self.signals.clear();
        loop {
            tally = self.stage(bytes, tally);
            let bits = layout::window(bytes, tally.position / 4) as u64;
            let shape = self.shapes[bits as usize % 256];
            let end = tally.position + 4 * usize::from(shape.nibbles);
            if !shape.name.is_signal() || end > 8 * bytes.len() {
                break;
            }
            (tally.position, tally.counts) =
                (end, tally.counts + ((shape.delta(bits) as u32) << 16));
            let (cycles, waves_before) = ((tally.counts >> 16).into(), tally.waves as usize);
            self.signals.push(StagedSignal { name: shape.name, bits, cycles, waves_before });
        }
        let end = Staged { counts: tally.counts, word: 0 };
        (self.start, self.lengths) = (*last, [end.instructions_before(), tally.waves as usize]);
        last.clock += end.cycles();
        last.position += tally.position - last.position % 8;
    }

    /// Goes on up to the first token that is not common.
    #[inline(always)]
    fn stage(
        &mut self,
        bytes: &[u8],
        Tally { mut position, mut counts, mut waves }: Tally,
    ) -> Tally {
        let mut first_byte = layout::window(bytes, position / 4) as u8;
        while let Some(word) = bytes.get(position / 8..position / 8 + 8)
            && let byte = usize::from(first_byte)
            && self.bits[byte] != 0
        {
            let word = u64::from_le_bytes(*word.first_chunk().unwrap()) >> (position % 8);
            // Each token waits for the length of the last. Its first byte comes from the last
            // one's word, which keeps the load of its own word out of that chain.
            first_byte = (word >> self.bits[byte]) as u8;
            position += usize::from(self.bits[byte]);
            let instructions = counts as usize % ROOM;
            counts += self.counts[byte];
            let token = Staged { counts, word: word as u32 };
            self.instructions[instructions] = token;
            self.waves[waves as usize % ROOM] = token;
            waves += self.is_wave[byte];
        }
        Tally { position, counts, waves }
    }

    /// Makes a batch of one instruction token, start or end. `at` has the token's own time.
    pub fn hold(&mut self, word: u32, at: Cursor) {
        let is_instruction = self.shapes[word as usize % 256].name.is_instruction();
        (self.instructions[0], self.waves[0]) =
            (Staged { counts: 0, word }, Staged { counts: 0, word });
        (self.start, self.lengths) = (at, [is_instruction.into(), (!is_instruction).into()]);
        self.signals.clear();
    }

    pub fn instructions(&self) -> &[Staged] {
        &self.instructions[..self.lengths[0]]
    }

    /// Starts and ends.
    pub fn waves(&self) -> &[Staged] {
        &self.waves[..self.lengths[1]]
    }

    /// The byte at which the token with this index among the instructions, or the waves, starts.
    #[cold]
    pub fn offset(&self, bytes: &[u8], is_wave: bool, index: usize) -> usize {
        let shape =
            |position: usize| self.shapes[layout::window(bytes, position / 4) as usize % 256];
        let positions = std::iter::successors(Some(self.start.position), |&at| {
            Some(at + 4 * usize::from(shape(at).nibbles))
        });
        let is_wanted = if is_wave { Name::is_wave } else { Name::is_instruction };
        positions.filter(|&at| is_wanted(shape(at).name)).nth(index).unwrap_or(0) / 8
    }
}
