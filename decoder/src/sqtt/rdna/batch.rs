//! The common tokens, a batch at a time.
//!
//! They come in an order that no branch predictor can learn. So one loop only finds them and sorts
//! them into two lists, and a loop for each list then reads them, all without branching on a token.

use super::layout::{Name, TokenLayout, window};

/// The most tokens in a list.
pub(super) const CAPACITY: usize = 1024;
/// The length of the shortest token that goes into a list.
const SHORTEST_LISTED_BITS: usize = 12;
/// The most bytes in a batch: few enough that the lists cannot overflow.
const BYTES: usize = CAPACITY * SHORTEST_LISTED_BITS / 8;
/// The bits of each of the two counts in a [`BatchToken`].
const COUNT_BITS: u32 = 16;
const _: () = assert!(CAPACITY < 1 << COUNT_BITS);

/// Whether the fast loop reads this token.
const fn is_common(name: Name) -> bool {
    let only_time =
        matches!(name, Name::Nop | Name::Time | Name::AluExec | Name::VmemExec | Name::WaveAlloc);
    (name.is_instruction() || name.is_wave() || only_time) && !matches!(name, Name::WaveStartExt)
}

/// What a batch relies on. The formats call this for each token while they are compiled.
pub(super) const fn assert_fits(layout: TokenLayout) {
    let (name, bits) = (layout.name, 4 * layout.nibbles as usize);
    if is_common(name) {
        assert!(bits <= 32, "a common token must fit a BatchToken's word");
        assert!(layout.delta.0 + layout.delta.1 <= 8, "its delta must lie in its first byte");
    }
    if name.is_instruction() || name.is_wave() {
        assert!(bits >= SHORTEST_LISTED_BITS, "the lists could overflow");
    }
    if is_common(name) || name.is_signal() {
        let most_cycles = layout.cycles(u64::MAX) * (8 * BYTES / bits) as u64;
        assert!(most_cycles < 1 << COUNT_BITS, "a batch's cycles must fit 16 bits");
    }
}

/// A place between two tokens.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    pub clock: u64,
    /// In bits from the start of the stream.
    pub position: usize,
}

/// A token in one of the lists.
#[derive(Clone, Copy, Default)]
pub(super) struct BatchToken {
    /// From the start of the batch to just past this token: the instruction tokens in the low half,
    /// and the cycles in the high half.
    counts: u32,
    /// The token's bits, and some after it.
    pub word: u32,
}

impl BatchToken {
    #[inline]
    pub fn cycles(self) -> u64 {
        (self.counts >> COUNT_BITS).into()
    }

    /// For a start or an end: how many of the batch's instruction tokens come before it.
    pub fn instructions_before(self) -> usize {
        usize::from(self.counts as u16)
    }
}

/// How far a batch has come.
#[derive(Clone, Copy)]
struct Filled {
    /// In bits from the batch's first byte.
    position: usize,
    /// As in [`BatchToken`].
    counts: u32,
    waves: u32,
}

/// A register write or an event. These are few, but too many to end a batch at each.
#[derive(Clone, Copy)]
pub(super) struct BatchCommand {
    pub name: Name,
    pub bits: u64,
    /// From the start of the batch.
    pub cycles: u64,
    pub waves_before: usize,
}

/// The tokens of a short stretch of a stream.
pub(super) struct Batch {
    layouts: [TokenLayout; 256],
    /// These three say how to get past a token, by its first byte. The length is 0 if the token
    /// is not a common one.
    bits: [u8; 256],
    counts: [u32; 256],
    is_wave: [u32; 256],
    pub start: Cursor,
    instructions: [BatchToken; CAPACITY],
    waves: [BatchToken; CAPACITY],
    /// Of those two lists.
    lengths: [usize; 2],
    pub command_tokens: Vec<BatchCommand>,
}

impl Batch {
    pub fn new(layouts: &[TokenLayout; 256]) -> Self {
        let bits =
            |layout: TokenLayout| if is_common(layout.name) { 4 * layout.nibbles } else { 0 };
        let counts = |byte: usize| {
            let layout = layouts[byte];
            (layout.cycles(byte as u64) as u32) << COUNT_BITS
                | u32::from(layout.name.is_instruction())
        };
        Self {
            bits: layouts.map(bits),
            counts: std::array::from_fn(counts),
            is_wave: layouts.map(|layout| layout.name.is_wave().into()),
            start: Cursor::default(),
            instructions: [BatchToken::default(); _],
            waves: [BatchToken::default(); _],
            lengths: [0; 2],
            command_tokens: Vec::new(),
            layouts: *layouts,
        }
    }

    /// Starts a new batch after `last`, which moves on. Stops when the batch is full, at a token
    /// that is neither common nor a command token, and a few bytes before the end.
    pub fn fill(&mut self, bytes: &[u8], last: &mut Cursor) {
        let rest = &bytes[last.position / 8..];
        let bytes = &rest[..rest.len().min(BYTES)];
        let mut filled = Filled { position: last.position % 8, counts: 0, waves: 0 };
        self.command_tokens.clear();
        loop {
            filled = self.list_common(bytes, filled);
            let bits = window(bytes, filled.position / 4) as u64;
            let layout = self.layouts[bits as usize % 256];
            let end = filled.position + 4 * usize::from(layout.nibbles);
            if !layout.name.is_signal() || end > 8 * bytes.len() {
                break;
            }
            (filled.position, filled.counts) =
                (end, filled.counts + ((layout.cycles(bits) as u32) << COUNT_BITS));
            let (cycles, waves_before) =
                ((filled.counts >> COUNT_BITS).into(), filled.waves as usize);
            self.command_tokens.push(BatchCommand {
                name: layout.name,
                bits,
                cycles,
                waves_before,
            });
        }
        let end = BatchToken { counts: filled.counts, word: 0 };
        (self.start, self.lengths) = (*last, [end.instructions_before(), filled.waves as usize]);
        last.clock += end.cycles();
        last.position += filled.position - last.position % 8;
    }

    /// Lists tokens up to the first that is not common. Each is written to both lists, and only
    /// the list that it belongs in grows.
    #[inline(always)]
    fn list_common(
        &mut self,
        bytes: &[u8],
        Filled { mut position, mut counts, mut waves }: Filled,
    ) -> Filled {
        let mut first_byte = window(bytes, position / 4) as u8;
        while let Some(word) = bytes.get(position / 8..position / 8 + 8)
            && let byte = usize::from(first_byte)
            && self.bits[byte] != 0
        {
            let word = u64::from_le_bytes(*word.first_chunk().unwrap()) >> (position % 8);
            // Each token waits for the length of the last. Its first byte comes from the last
            // one's word, which keeps the load of its own word out of that chain.
            first_byte = (word >> self.bits[byte]) as u8;
            position += usize::from(self.bits[byte]);
            let instructions = counts as usize % CAPACITY;
            counts += self.counts[byte];
            let token = BatchToken { counts, word: word as u32 };
            self.instructions[instructions] = token;
            self.waves[waves as usize % CAPACITY] = token;
            waves += self.is_wave[byte];
        }
        Filled { position, counts, waves }
    }

    /// Makes a batch of one instruction token, start or end. `at` has the token's own time.
    pub fn hold(&mut self, word: u32, at: Cursor) {
        let is_instruction = self.layouts[word as usize % 256].name.is_instruction();
        (self.instructions[0], self.waves[0]) =
            (BatchToken { counts: 0, word }, BatchToken { counts: 0, word });
        (self.start, self.lengths) = (at, [is_instruction.into(), (!is_instruction).into()]);
        self.command_tokens.clear();
    }

    pub fn instructions(&self) -> &[BatchToken] {
        &self.instructions[..self.lengths[0]]
    }

    /// Starts and ends.
    pub fn waves(&self) -> &[BatchToken] {
        &self.waves[..self.lengths[1]]
    }

    /// The byte at which each instruction token starts, or each start and end.
    #[cold]
    pub fn offsets(&self, bytes: &[u8], of_waves: bool) -> impl Iterator<Item = usize> {
        let layout = |position: usize| self.layouts[window(bytes, position / 4) as usize % 256];
        let positions = std::iter::successors(Some(self.start.position), move |&at| {
            Some(at + 4 * usize::from(layout(at).nibbles))
        });
        let is_wanted = if of_waves { Name::is_wave } else { Name::is_instruction };
        let wanted = positions.filter(move |&at| is_wanted(layout(at).name));
        wanted.map(|position| position / 8).take(self.lengths[usize::from(of_waves)])
    }
}
