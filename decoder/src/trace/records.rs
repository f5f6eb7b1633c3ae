//! Timed records, stored as columns of 12 bytes a record.

use bytemuck::{cast_slice, cast_slice_mut};

use super::{Buffer, OutOfMemory, Wave};
use crate::code::Line;

/// What a record's token says about its instruction, without any code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Token {
    Salu,
    Smem,
    Valu,
    Vmem,
    Flat,
    Lds,
    Bvh,
    Export,
    BranchTaken,
    BranchNotTaken,
    /// A computed jump or a call.
    Jump,
    Message,
    /// A barrier, with the time spent waiting at it.
    Barrier,
    /// A wait, a nop or the like; or a vector or memory instruction that the hardware skipped.
    Immediate,
    /// `s_endpgm`.
    End,
    /// A trap or a context switch, which is no instruction.
    ContextSwitch,
    /// A kind that only a rule gives a meaning.
    Other,
}

impl Token {
    pub fn name(self) -> &'static str {
        match self {
            Self::Salu => "salu",
            Self::Smem => "smem",
            Self::Valu => "valu",
            Self::Vmem => "vmem",
            Self::Flat => "flat",
            Self::Lds => "lds",
            Self::Bvh => "bvh",
            Self::Export => "export",
            Self::BranchTaken => "branch taken",
            Self::BranchNotTaken => "branch not taken",
            Self::Jump => "jump",
            Self::Message => "message",
            Self::Barrier => "barrier",
            Self::Immediate => "immediate",
            Self::End => "wave end",
            Self::ContextSwitch => "context switch",
            Self::Other => "other",
        }
    }
}

/// One executed instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Record {
    /// When the wave first tried to run it, in its stream's clock.
    pub time: u64,
    /// Cycles from `time` until it issued.
    pub stall: u32,
    /// `stall` plus its execution cycles.
    pub duration: u32,
    /// Cycles just before `time` that no earlier record covers.
    pub idle: u32,
    /// Cycles to the next record's `time`, or to the wave's end. `None` if that end is unknown.
    pub latency: Option<u32>,
    /// [`Line::NONE`] if it is unresolved.
    pub line: Line,
    pub token: Token,
}

/// The part of a [`Record`] that depends on no other record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    pub token: Token,
    pub stall: u32,
    pub duration: u32,
}

/// From record `record` on, `lanes` lanes are active.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneChange {
    pub record: u32,
    /// `None` where the hardware could not count them.
    pub lanes: Option<u8>,
}

/// A record before it is stored. `time` counts from the wave's start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Timed {
    pub(crate) time: u32,
    pub(crate) stall: u32,
    pub(crate) duration: u32,
    pub(crate) kind: u8,
}

impl Timed {
    pub(crate) fn end(&self) -> u32 {
        self.time.saturating_add(self.duration)
    }
}

/// In the column of execution cycles: there is no stall, and its column holds the duration.
const NO_STALL: u8 = 254;
/// In the same column: look this record's stall and duration up in [`Extras::long`].
const LONG: u8 = 255;

/// Where one wave's columns lie in its stream's [`Store`].
#[derive(Clone, Debug, Default)]
pub(crate) struct Slab {
    first_word: usize,
    len: u32,
    capacity: u32,
    extras: Option<Box<Extras>>,
}

/// What few waves have.
#[derive(Clone, Debug, Default)]
struct Extras {
    /// Record index, stall and duration, where those do not fit their columns.
    long: Box<[[u32; 3]]>,
    lane_changes: Box<[LaneChange]>,
}

impl Slab {
    pub(crate) fn len(&self) -> usize {
        self.len as usize
    }

    pub(crate) fn set_lane_changes(&mut self, changes: Vec<LaneChange>) {
        if !changes.is_empty() {
            self.extras.get_or_insert_default().lane_changes = changes.into();
        }
    }

    /// Times (32 bits each), lines (32), stalls (16), execution cycles (8) and kinds (8).
    fn words(&self) -> std::ops::Range<usize> {
        self.first_word..self.first_word + 3 * self.capacity as usize
    }
}

/// The records of one stream, in one buffer. Each wave's columns lie side by side.
#[derive(Debug)]
pub(crate) struct Store {
    words: Buffer<u32>,
    tokens: [Token; 256],
}

impl Store {
    /// `tokens` gives the meaning of each kind.
    pub(crate) fn new(expected_records: usize, tokens: [Token; 256]) -> Self {
        Self { words: Buffer::expecting(expected_records * 3), tokens }
    }

    pub(crate) fn trim(&mut self) {
        self.words.trim();
    }

    /// Replaces a slab's records, all unresolved. A new slab gets room for `spare` more.
    pub(crate) fn write(
        &mut self,
        slab: &mut Slab,
        records: &[Timed],
        spare: u32,
    ) -> Result<(), OutOfMemory> {
        let len = u32::try_from(records.len()).or(Err(OutOfMemory))?;
        if len > slab.capacity {
            (slab.first_word, slab.capacity) = (self.words.len(), len.saturating_add(spare));
            self.words.grow(slab.words().len())?;
        }
        slab.len = len;
        let capacity = slab.capacity as usize;
        let (times, rest) = self.words.as_mut_slice()[slab.words()].split_at_mut(capacity);
        let (lines, rest) = rest.split_at_mut(capacity);
        let (stalls, rest) = cast_slice_mut::<_, u16>(rest).split_at_mut(capacity);
        let (cycles, kinds) = cast_slice_mut::<_, u8>(rest).split_at_mut(capacity);
        lines.fill(Line::NONE.raw());
        let columns = times.iter_mut().zip(stalls).zip(cycles).zip(kinds);
        let mut long = Vec::new();
        for (index, (record, (((time, stall), cycles), kind))) in
            records.iter().zip(columns).enumerate()
        {
            (*time, *kind) = (record.time, record.kind);
            let executes = record.duration.wrapping_sub(record.stall);
            (*stall, *cycles) = if executes < NO_STALL.into() && record.stall <= u16::MAX.into() {
                (record.stall as u16, executes as u8)
            } else if let (0, Ok(duration)) = (record.stall, record.duration.try_into()) {
                (duration, NO_STALL)
            } else {
                long.push([index as u32, record.stall, record.duration]);
                (0, LONG)
            };
        }
        if !long.is_empty() {
            slab.extras.get_or_insert_default().long = long.into();
        }
        Ok(())
    }

    /// What the sequencer reads and what it writes.
    pub(crate) fn kinds_and_lines(&mut self, slab: &Slab) -> (&[u8], &mut [Line]) {
        let (len, capacity) = (slab.len(), slab.capacity as usize);
        let (front, rest) = self.words.as_mut_slice()[slab.words()].split_at_mut(2 * capacity);
        (&cast_slice(rest)[3 * capacity..][..len], cast_slice_mut(&mut front[capacity..][..len]))
    }

    pub(crate) fn records<'a>(&'a self, wave: &'a Wave) -> Records<'a> {
        let (len, capacity) = (wave.slab.len(), wave.slab.capacity as usize);
        let words = &self.words.as_slice()[wave.slab.words()];
        Records {
            wave,
            times: &words[..len],
            lines: cast_slice(&words[capacity..][..len]),
            stalls: &cast_slice(words)[4 * capacity..][..len],
            cycles: &cast_slice(words)[10 * capacity..][..len],
            kinds: &cast_slice(words)[11 * capacity..][..len],
            tokens: &self.tokens,
        }
    }
}

/// One wave's records, in execution order.
#[derive(Clone, Copy, Debug)]
pub struct Records<'a> {
    wave: &'a Wave,
    times: &'a [u32],
    lines: &'a [Line],
    stalls: &'a [u16],
    cycles: &'a [u8],
    kinds: &'a [u8],
    tokens: &'a [Token; 256],
}

impl<'a> Records<'a> {
    pub fn len(&self) -> usize {
        self.times.len()
    }

    pub fn is_empty(&self) -> bool {
        self.times.is_empty()
    }

    /// The executed path.
    pub fn lines(&self) -> &'a [Line] {
        self.lines
    }

    /// Each record's `time`, counted from the wave's start. They never decrease.
    pub fn offsets(&self) -> &'a [u32] {
        self.times
    }

    /// Empty unless the stream has population tokens. Before the first, [`Wave::lanes`] are active.
    pub fn lane_changes(&self) -> &'a [LaneChange] {
        self.wave.slab.extras.as_ref().map_or(&[], |extras| &extras.lane_changes)
    }

    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Record> + Clone + use<'a> {
        let records = *self;
        let lifetime = self.wave.lifetime().map(|cycles| cycles.min(u32::MAX.into()) as u32);
        let mut reach = 0;
        let columns = self
            .times
            .iter()
            .zip(self.lines)
            .zip(self.stalls.iter().zip(self.cycles))
            .zip(self.kinds);
        columns.enumerate().map(move |(index, (((&time, &line), span), &kind))| {
            let [stall, duration] = records.widen(index, span);
            let idle = time.saturating_sub(reach);
            reach = reach.max(time.saturating_add(duration));
            let next = records.times.get(index + 1).copied().or(lifetime);
            Record {
                time: records.wave.start + u64::from(time),
                stall,
                duration,
                idle,
                latency: next.map(|next| next.saturating_sub(time)),
                line,
                token: records.tokens[usize::from(kind)],
            }
        })
    }

    /// What [`Self::iter`] gives of some records without their times, for loops over millions.
    #[inline]
    pub fn executions(
        &self,
        range: std::ops::Range<usize>,
    ) -> impl Iterator<Item = Execution> + use<'a> {
        let records = *self;
        let spans = self.stalls[range.clone()].iter().zip(&self.cycles[range.clone()]);
        let columns = spans.zip(&self.kinds[range.clone()]).zip(range);
        columns.map(move |((span, &kind), index)| {
            let [stall, duration] = records.widen(index, span);
            Execution { token: records.tokens[usize::from(kind)], stall, duration }
        })
    }

    #[inline]
    fn widen(&self, index: usize, (&stall, &cycles): (&u16, &u8)) -> [u32; 2] {
        match cycles {
            ..NO_STALL => [stall.into(), u32::from(stall) + u32::from(cycles)],
            NO_STALL => [0, stall.into()],
            LONG => self.long_span(index),
        }
    }

    #[cold]
    fn long_span(&self, index: usize) -> [u32; 2] {
        let long = self.wave.slab.extras.as_ref().map_or(&[][..], |extras| &extras.long);
        let [_, stall, duration] = long[long.partition_point(|entry| (entry[0] as usize) < index)];
        [stall, duration]
    }

    pub(crate) fn timed(&self, index: usize) -> Timed {
        let [stall, duration] = self.widen(index, (&self.stalls[index], &self.cycles[index]));
        Timed { time: self.times[index], stall, duration, kind: self.kinds[index] }
    }
}
