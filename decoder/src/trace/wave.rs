//! A traced wave, and how far its records can be trusted.

use super::{Record, Slab, Token, TokenKind};
use crate::code::{FunctionId, Line};
use crate::{Emission, GpuAddress, HwStage, WaveSize};

/// A wave that ran on the traced SIMD and left timed records.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Wave {
    /// Index into [`Trace::streams`](super::Trace::streams).
    pub stream: u32,
    /// Its SIMD within the traced WGP, or on gfx9 the traced compute unit: 0 to 3.
    pub simd: u8,
    /// Its wave slot on that SIMD. Later waves use the slot again.
    pub slot: u8,
    /// In its stream's clock.
    pub start: u64,
    /// `None` if the stream ended first, or lost it.
    pub end: Option<u64>,
    /// As its start token gives it. It is wave64 where that does not tell.
    pub wave_size: WaveSize,
    /// Lanes that were live at the start.
    pub lanes: u8,
    /// The hardware stage that launched it. `None` if neither its start nor its code tells.
    pub stage: Option<HwStage>,
    /// The shader that it started in, or reached from a prolog.
    pub shader: Option<FunctionId>,
    /// Where it started, even if the capture has no code there.
    pub entry: Option<GpuAddress>,
    /// The likeliest event.
    pub event: Option<u32>,
    /// False if a neighbouring event with the same shader is possible too.
    pub event_is_certain: bool,
    /// How well its tokens fit its code, and so whether it belongs in statistics.
    pub verdict: Verdict,
    /// Of the records that have a line. Beside a repair, some may be ambiguous although the rest
    /// are not: see [`Wave::status`].
    pub confidence: Confidence,
    /// Why the other records have none. A few may have another cause: see [`Wave::causes`].
    pub cause: Option<Cause>,
    /// What chose its shader. `None` if nothing did, as for a wave that is lost or fits no code.
    pub decided_by: Option<DecidedBy>,
    /// Where the walk of a failed wave stopped, or where a wave left the recorded code.
    pub mismatch: Option<Box<Mismatch>>,
    /// What had to be overlooked to align its tokens with its code, in order of record.
    pub repairs: Box<[Repair]>,
    /// Instruction records that have a line.
    pub resolved: u32,
    /// Instruction records that have none.
    pub unresolved: u32,
    /// Records of traps and context switches, which are no instructions.
    pub context_switches: u32,
    pub(crate) slab: Slab,
}

impl Wave {
    /// Shader clock cycles from its start to its end. `None` if the end is unknown.
    pub fn lifetime(&self) -> Option<u64> {
        self.end.map(|end| end.saturating_sub(self.start))
    }

    /// The status of one of this wave's records.
    pub fn status(&self, record: &Record) -> Status {
        if !record.line.is_none() {
            let is_ambiguous = self.ambiguous_records().binary_search(&record.index).is_ok();
            Status::Resolved(if is_ambiguous { Confidence::Ambiguous } else { self.confidence })
        } else if record.token == Token::ContextSwitch {
            Status::ContextSwitch
        } else if self.repairs_at(record.index).iter().any(Repair::is_surplus) {
            Status::Unresolved(Cause::Mismatch)
        } else if record.index < self.slab.prolog() {
            Status::Unresolved(Cause::VertexProlog)
        } else {
            Status::Unresolved(self.cause.unwrap_or(Cause::NoCode))
        }
    }

    /// Each cause of its unresolved records, with their count. Beside [`Wave::cause`] there can be
    /// surplus tokens, and a vertex prolog before a shader that is not recorded either.
    pub fn causes(&self) -> impl Iterator<Item = (Cause, u32)> + use<> {
        let (own, prolog) = (self.cause.unwrap_or(Cause::NoCode), self.slab.prolog());
        let surplus = self.repairs.iter().filter(|it| it.is_surplus() && own != Cause::Mismatch);
        let surplus = surplus.count() as u32;
        let rest = self.unresolved - prolog - surplus;
        let all = [(own, rest), (Cause::VertexProlog, prolog), (Cause::Mismatch, surplus)];
        all.into_iter().filter(|&(_, records)| records > 0)
    }

    /// The indices of the records that equally good repairs put on different lines, in order. They
    /// are ambiguous, whatever the confidence of the others.
    pub fn ambiguous_records(&self) -> &[u32] {
        self.slab.ambiguous()
    }

    /// The repairs at the record with this index, and just before it.
    pub fn repairs_at(&self, record: u32) -> &[Repair] {
        let later = &self.repairs[self.repairs.partition_point(|repair| repair.record < record)..];
        &later[..later.partition_point(|repair| repair.record == record)]
    }
}

/// One place at which a wave's tokens and its code disagree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Repair {
    /// How they disagree.
    pub kind: RepairKind,
    /// Index into the wave's records. For a missing token, that of the next record.
    pub record: u32,
    /// The instruction. For a surplus token, the one that the wave had yet to run.
    pub line: Line,
}

impl Repair {
    /// Whether its kind is [`RepairKind::Surplus`], which leaves its record without a line.
    pub fn is_surplus(&self) -> bool {
        self.kind == RepairKind::Surplus
    }
}

/// What a [`Repair`] takes to have gone wrong with a token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum RepairKind {
    /// The instruction ran, but has no token and so no record.
    Missing,
    /// The token belongs to no instruction. Its record is unresolved.
    Surplus,
    /// The instruction has a token that it cannot emit, in the place of its own.
    Replaced,
}

impl RepairKind {
    /// `missing`, `surplus` or `replaced`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Missing => "missing",
            Self::Surplus => "surplus",
            Self::Replaced => "replaced",
        }
    }
}

/// How the walk of a wave's tokens through its code went. Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// Every token was placed, and the walk ended on `s_endpgm`.
    Complete,
    /// It fits, but passes through code that was not recorded, or has surplus tokens.
    Partial,
    /// It fitted until the stream ended, or until a context switch moved it.
    Truncated,
    /// It was alive when data was lost. None of its records is placed.
    Lost,
    /// No code fits. None of its records is placed.
    Failed,
}

impl Verdict {
    /// The variant's name in lower case, such as `complete`.
    pub fn name(self) -> &'static str {
        ["complete", "partial", "truncated", "lost", "failed"][self as usize]
    }

    /// True for complete and partial waves. The others are cut off or have no lines, and would
    /// skew any sum or mean.
    pub fn enters_statistics(self) -> bool {
        self <= Self::Partial
    }
}

/// Best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Confidence {
    /// No other candidate code fits.
    Exact,
    /// A rule that hardware has not confirmed chose between candidates.
    Inferred,
    /// Several candidates fit, and nothing chose between them.
    Ambiguous,
}

/// Why a record has no line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// It ran in the prolog that loads a vertex shader's attributes, which RADV does not record.
    VertexProlog,
    /// It ran in the epilog that exports a pixel shader's colours, which RADV does not record.
    PixelEpilog,
    /// It ran in the shader that copies a legacy geometry shader's output, which RADV leaves out.
    CopyShader,
    /// The capture lacks the shader or the function that it ran in.
    NoCode,
    /// The code could not have emitted the wave's tokens, or this token is surplus.
    Mismatch,
    /// The wave stopped fitting at or just after an instruction that decodes only as raw words.
    UnknownEncoding,
    /// The wave does not fit, and has a token of a kind that no table or rule knows.
    UnknownToken,
    /// The walk or the search for a shader reached its limit of steps, or memory ran out.
    SearchLimit,
    /// The hardware dropped tokens while the wave ran, or the stream is damaged there.
    LostData,
    /// Another decoder placed less of the wave than the capture has code for.
    GivenUp,
    /// The wave's times contradict those of its dispatch or its capture.
    ImpossibleTime,
}

impl Cause {
    /// In lower case with hyphens, such as `no-code`.
    pub fn name(self) -> &'static str {
        match self {
            Self::VertexProlog => "vertex-prolog",
            Self::PixelEpilog => "pixel-epilog",
            Self::CopyShader => "copy-shader",
            Self::NoCode => "no-code",
            Self::Mismatch => "mismatch",
            Self::UnknownEncoding => "unknown-encoding",
            Self::UnknownToken => "unknown-token",
            Self::SearchLimit => "search-limit",
            Self::LostData => "lost-data",
            Self::GivenUp => "given-up",
            Self::ImpossibleTime => "impossible-time",
        }
    }
}

/// Whether a record has a line: how sure that is, or why it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Status {
    /// It has a line, with this confidence.
    Resolved(Confidence),
    /// It has no line, for this reason. It still has its times.
    Unresolved(Cause),
    /// No instruction: counted neither as resolved nor as unresolved.
    ContextSwitch,
}

impl Status {
    /// `exact`, `inferred`, `ambiguous`, the [cause's name](Cause::name) or `context-switch`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Resolved(confidence) => ["exact", "inferred", "ambiguous"][confidence as usize],
            Self::Unresolved(cause) => cause.name(),
            Self::ContextSwitch => "context-switch",
        }
    }
}

/// What chose a wave's shader. Each choice is then checked by walking the code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum DecidedBy {
    /// The compute entry register at the wave's start.
    Register,
    /// The head of its stage's queue of draws, which the trace markers advance.
    Queue,
    /// The draws that were in flight, taken in order.
    Cursor,
    /// A search of the recorded entry points.
    Search,
    /// Another decoder.
    Library,
}

impl DecidedBy {
    /// The variant's name in lower case, such as `register`.
    pub fn name(self) -> &'static str {
        ["register", "queue", "cursor", "search", "library"][self as usize]
    }
}

/// The first token that the likeliest code could not have emitted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Index into the wave's records. It is their count if the wave ended too early.
    pub record: u32,
    /// The line of the record before. `None` if there is no such record, or it has no line.
    pub last_good: Option<Line>,
    /// The instruction that the walk stood on. `None` past the end of the code.
    pub line: Option<Line>,
    /// The tokens that it could have emitted, in words.
    pub expected: String,
    /// The token that came instead, in words.
    pub arrived: String,
    /// `expected` as data. It is empty where there is no instruction.
    pub expected_tokens: Vec<Emission>,
    /// `arrived` as data.
    pub arrived_token: TokenKind,
    /// Of that token, in bytes from the start of the payload.
    pub offset: Option<u64>,
    /// Where the wave's shader starts, if the capture lacks it. After a prolog, this is not the
    /// wave's entry. It has only its low 40 bits if the trace never sets the others.
    pub missing_shader: Option<GpuAddress>,
}
