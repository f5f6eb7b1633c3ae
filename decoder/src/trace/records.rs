//! Timed records, as their readers see them.

use super::Wave;
use super::store::{self, Span, Timed};
use crate::code::Line;

/// What a record's token says about its instruction, without any code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Token {
    /// Scalar arithmetic.
    Salu,
    /// Scalar memory, with gfx12's prefetches.
    Smem,
    /// Vector arithmetic, with interpolation and matrix instructions.
    Valu,
    /// A buffer or image access, and from gfx10 a global or scratch one.
    Vmem,
    /// A flat access, and on gfx9 a global one too.
    Flat,
    /// An LDS access, or a parameter load.
    Lds,
    /// A ray intersection, or on gfx12 an operation on the ray stack.
    Bvh,
    /// An export. This decoder reports one only if a rule asks, as the built-in rules do.
    Export,
    /// `s_branch`, or a conditional branch that jumped.
    BranchTaken,
    /// A conditional branch that fell through.
    BranchNotTaken,
    /// A computed jump or a call.
    Jump,
    /// `s_sendmsg*`, or gfx12's signalling or joining of a barrier.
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
    /// In lower-case words, such as `valu` or `branch not taken`.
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

/// What a token says of its instruction, without its time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TokenKind {
    /// The sort of instruction that it stands for.
    pub token: Token,
    /// Its number. `None` for the tokens that have none: VALU, the immediates and a wave's end.
    pub kind: Option<u8>,
}

impl std::fmt::Display for TokenKind {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.token.name())?;
        self.kind.map_or(Ok(()), |kind| write!(f, " (kind {kind})"))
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
    /// The sort of instruction, which is known even if it has no line.
    pub token: Token,
    /// Among its wave's records.
    pub(crate) index: u32,
}

/// The part of a [`Record`] that depends on no other record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Execution {
    /// The sort of instruction, as its token gives it.
    pub token: Token,
    /// Cycles from the wave's first attempt until the instruction issued.
    pub stall: u32,
    /// `stall` plus its execution cycles.
    pub duration: u32,
}

/// From record `record` on, `lanes` lanes are active.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LaneChange {
    /// Index into the wave's records.
    pub record: u32,
    /// `None` where the hardware could not count them.
    pub lanes: Option<u8>,
}

/// One wave's records, in execution order.
#[derive(Clone, Copy, Debug)]
pub struct Records<'a> {
    pub(super) wave: &'a Wave,
    pub(super) times: &'a [u32],
    pub(super) lines: &'a [Line],
    pub(super) spans: &'a [Span],
    pub(super) kinds: &'a [u8],
    pub(super) tokens: &'a [Token; 256],
}

impl<'a> Records<'a> {
    /// The number of records, with the unresolved ones and those of context switches.
    pub fn len(&self) -> usize {
        self.times.len()
    }

    /// Whether the wave has no record at all.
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
        self.wave.slab.lane_changes()
    }

    /// Each record in turn, with its idle and latency worked out from its neighbours.
    #[inline]
    pub fn iter(&self) -> impl ExactSizeIterator<Item = Record> + Clone + use<'a> {
        let records = *self;
        let lifetime = self.wave.lifetime().map(|cycles| cycles.min(u32::MAX.into()) as u32);
        let mut reach = 0;
        let columns = self.times.iter().zip(self.lines).zip(self.spans).zip(self.kinds);
        columns.enumerate().map(move |(index, (((&time, &line), &span), &kind))| {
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
                index: index as u32,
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
        let columns = self.spans[range.clone()].iter().zip(&self.kinds[range.clone()]).zip(range);
        columns.map(move |((&span, &kind), index)| {
            let [stall, duration] = records.widen(index, span);
            Execution { token: records.tokens[usize::from(kind)], stall, duration }
        })
    }

    #[inline]
    fn widen(&self, index: usize, span: Span) -> [u32; 2] {
        store::widen(span, index, || self.wave.slab.long())
    }

    pub(crate) fn timed(&self, index: usize) -> Timed {
        let [stall, duration] = self.widen(index, self.spans[index]);
        Timed { time: self.times[index], stall, duration, kind: self.kinds[index] }
    }
}
