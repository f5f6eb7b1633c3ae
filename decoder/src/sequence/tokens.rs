//! What a wave's tokens say about its path through the code.

use crate::WaveSize;
use crate::sqtt::draws::{CodeOffset, EntryPoint};
use crate::sqtt::kinds::pseudo;
use crate::sqtt::{Anchor, TimedStream, TimedWave};
use crate::trace::{KindsId, Store, Verdict};

#[derive(Clone, Copy)]
pub(super) struct WaveTokens<'a> {
    /// One for each record.
    pub kinds: &'a [u8],
    /// For each record, whether its token had the wave64 flag. Empty unless a rule has a use for it.
    pub flags: &'a [bool],
    pub wave_size: WaveSize,
    /// Where the wave went on after each jump.
    pub anchors: &'a [Anchor],
    /// Whether the trace has the wave's end.
    pub ends: bool,
    /// `None` if the wave jumps, because its path then depends on the addresses too.
    pub id: Option<TokensId>,
}

/// Equal for two waves of a stream only if the walk cannot tell their tokens apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct TokensId {
    kinds: KindsId,
    ends: bool,
    /// A hash of the flags and the wave size, where those matter.
    flags: u64,
}

/// All waves of a stream that agree in this take the same path, or stop at the same place.
pub(super) type PathKey = (CodeOffset, TokensId);

impl<'a> WaveTokens<'a> {
    /// Those of a stream's wave with this index. With a buffer for them, it has flags.
    pub fn of(stream: &'a TimedStream, index: usize, flags: Option<&'a mut Vec<bool>>) -> Self {
        Self::new(&stream.waves[index], (&stream.stream.store, &stream.unflagged_cycles), flags)
    }

    /// The same, from the parts of a stream.
    #[inline]
    pub fn new(
        timed: &'a TimedWave,
        (store, unflagged_cycles): (&'a Store, &[u32; 256]),
        flags: Option<&'a mut Vec<bool>>,
    ) -> Self {
        let (wave, anchors) = (&timed.wave, timed.anchors());
        let kinds = store.kinds(&wave.slab);
        let ends = wave.verdict == Verdict::Complete || kinds.last() == Some(&pseudo::END);
        let (flags, hash) = flags.map_or((&[][..], 0), |flags| {
            let executions = store.records(wave).executions(0..kinds.len()).zip(kinds);
            flags.clear();
            flags.extend(executions.map(|(it, &kind)| {
                it.duration.saturating_sub(it.stall) > unflagged_cycles[usize::from(kind)]
            }));
            let seed = wave.wave_size.lanes().into();
            (&flags[..], xxhash_rust::xxh3::xxh3_64_with_seed(bytemuck::cast_slice(flags), seed))
        });
        let id =
            anchors.is_empty().then_some(TokensId { kinds: wave.slab.kinds, ends, flags: hash });
        Self { kinds, flags, wave_size: wave.wave_size, anchors, ends, id }
    }

    pub fn key(&self, entry: &EntryPoint) -> Option<PathKey> {
        Some((entry.location?, self.id?))
    }

    /// Only the first `records`, with the jumps among them.
    pub fn prefix(self, records: usize) -> Self {
        if records >= self.kinds.len() {
            return self;
        }
        let jumps = self.anchors.partition_point(|anchor| (anchor.record as usize) < records);
        Self {
            kinds: &self.kinds[..records],
            anchors: &self.anchors[..jumps],
            ends: false,
            id: None,
            ..self
        }
    }

    /// Only the records up to the first jump.
    pub fn before_first_jump(self) -> Self {
        let Some(jump) = self.anchors.first() else { return self };
        Self { anchors: &[], ends: false, ..self.prefix(jump.record as usize) }
    }

    pub fn is_flagged(&self, record: usize) -> bool {
        self.flags.get(record) == Some(&true)
    }

    /// Whether a record and the one before it look like the two halves of a wave64 instruction: they
    /// have one kind, and only the later has the flag, which AMD's headers call `w64h`.
    pub fn is_second_half(&self, record: usize) -> bool {
        self.repeats(record) && self.is_flagged(record) && !self.is_flagged(record - 1)
    }

    /// Whether a record has the kind of the one before it. An instruction that was skipped gives one
    /// immediate and no more, so immediates never count.
    pub fn repeats(&self, record: usize) -> bool {
        let pair = self.kinds.get(record.wrapping_sub(1)..record + 1);
        matches!(pair, Some(&[first, second]) if first == second && first != pseudo::IMMEDIATE)
    }
}
