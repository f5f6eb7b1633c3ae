//! Cuts a capture's payloads into streams, and finds the header that says how to read each.

use std::ops::Range;

use bytes::Bytes;
use rayon::prelude::*;

use super::gfx9::SoftwareHeader;
use super::rdna::{Format, Header};
use super::{Family, HEADER_BYTES};
use crate::container::{self, Capture, Stream};
use crate::trace::Corrections;
use crate::{Generation, Problem};

/// The most recordings that are read from one capture.
const MAX_RECORDINGS: usize = 1 << 14;
/// The hardware writes in blocks of this many bytes.
pub(crate) const BLOCK: usize = 32;
/// Bytes that one thread searches for headers at a time.
const SEARCH_CHUNK: usize = BLOCK << 16;

/// The bytes of one recording of one shader engine.
pub(crate) struct RawStream {
    pub shader_engine: u32,
    pub recording: u32,
    /// Index into the capture's streams.
    pub payload: usize,
    /// Where `bytes` lie in that payload.
    pub range: Range<usize>,
    pub bytes: Bytes,
    pub(super) encoding: Encoding,
    /// Its markers are ROCm's, and not those of a graphics driver.
    pub(super) is_from_rocm: bool,
    /// Empty until [`correct_clocks`](super::correct_clocks) finds damage.
    pub(super) corrections: Corrections,
}

/// What a scan must know before it reads the first token.
#[derive(Clone, Copy)]
pub(super) enum Encoding {
    Rdna(&'static Format, Header),
    Gfx9 { traced_cu: Option<u32> },
}

/// Finds the capture's generation and its streams. `code` is the generation of the capture's code,
/// which decides between two that write the same header.
pub(crate) fn split(
    capture: &Capture,
    code: Option<Generation>,
    problems: &mut Vec<Problem>,
) -> Option<(Generation, Vec<RawStream>)> {
    let described = match &capture.gpu {
        Some(gpu) => Some(gpu.generation?),
        None => code,
    };
    let read: Vec<_> = capture.streams.par_iter().map(|stream| stream.data.bytes()).collect();
    let keep =
        |bytes: Result<_, _>| bytes.map_err(|problem| problems.push(problem)).unwrap_or_default();
    let payloads: Vec<Bytes> = read.into_iter().map(keep).collect();
    // The first bytes of a gfx9 stream can look like a header by chance.
    let is_gfx9 = matches!(described.map(Family::of), Some(Family::Gfx9));
    let model = model_header(&payloads, described).filter(|_| !is_gfx9);
    let generation = match model.and_then(Header::generations) {
        Some(siblings) => code.filter(|code| siblings.contains(code)).unwrap_or(siblings[0]),
        None => described?,
    };
    let mut streams = Vec::new();
    for (payload, (stream, bytes)) in capture.streams.iter().zip(&payloads).enumerate() {
        if bytes.len() < HEADER_BYTES {
            continue;
        }
        let (encoding, has_header) = match Family::of(generation) {
            Family::Gfx9 => {
                let header = SoftwareHeader::read(bytes).map(|header| header.traced_cu);
                (Encoding::Gfx9 { traced_cu: header.or(stream.detail_unit) }, header.is_some())
            }
            Family::Rdna(format) => {
                let Some((header, own)) = header(stream, bytes, model, problems) else { continue };
                (Encoding::Rdna(format, header), own)
            }
        };
        let shader_engine = stream.shader_engine;
        let earlier =
            streams.last().filter(|last: &&RawStream| last.shader_engine == shader_engine);
        let first = stream.recording.unwrap_or(earlier.map_or(0, |last| last.recording + 1));
        let may_be_joined = has_header && stream.recording.is_none();
        for (recording, range) in (first..).zip(recordings(bytes, may_be_joined)) {
            if streams.len() == MAX_RECORDINGS {
                let message = format!(
                    "the trace has more than {MAX_RECORDINGS} recordings, and the rest is left out; \
                     capture fewer launches"
                );
                problems.push(Problem::at(stream.offset, message));
                return Some((generation, streams));
            }
            let bytes = bytes.slice(range.clone());
            streams.push(RawStream {
                shader_engine,
                recording,
                payload,
                range,
                bytes,
                encoding,
                is_from_rocm: capture.format == container::Format::Att,
                corrections: Corrections::default(),
            });
        }
    }
    Some((generation, streams))
}

/// What the first bytes of one of ROCm's streams say.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum RocmHeader {
    Gfx9 {
        traced_cu: u32,
    },
    /// With the likelier generation of its version, if that is supported.
    Rdna(Option<Generation>),
}

impl RocmHeader {
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let gfx9 = SoftwareHeader::read(bytes).map(|it| Self::Gfx9 { traced_cu: it.traced_cu });
        gfx9.or_else(|| Some(Self::Rdna(Header::read(bytes)?.generations().map(|it| it[0]))))
    }

    /// A header in place of a damaged one. It names all four SIMDs.
    pub fn of_gfx9(traced_cu: u32) -> [u8; HEADER_BYTES] {
        (0xf_8011 | u64::from(traced_cu) << 20).to_le_bytes()
    }

    pub fn generation(self) -> Option<Generation> {
        match self {
            Self::Gfx9 { .. } => Some(Generation::Gfx9),
            Self::Rdna(generation) => generation,
        }
    }
}

/// A header to read the streams by whose own is damaged. Its version is the one that the container
/// describes, or else the commonest.
fn model_header(payloads: &[Bytes], described: Option<Generation>) -> Option<Header> {
    let headers = || payloads.iter().filter_map(|bytes| Header::read(bytes));
    let versions = Header::VERSIONS.filter_map(|version| {
        let mut same = headers().filter(|header| header.version() == version);
        let first = same.next()?;
        let siblings = first.generations()?;
        Some(((described.is_some_and(|it| siblings.contains(&it)), same.count()), first))
    });
    versions.max_by_key(|(rank, _)| *rank).map(|(_, header)| header)
}

/// The header to read a stream by, and whether it is the stream's own.
fn header(
    stream: &Stream,
    bytes: &[u8],
    model: Option<Header>,
    problems: &mut Vec<Problem>,
) -> Option<(Header, bool)> {
    let own = Header::read(bytes);
    if let Some(own) = own.filter(|own| Some(own.version()) == model.map(Header::version)) {
        return Some((own, true));
    }
    let engine = stream.describe();
    let message = match (own, model) {
        (_, Some(_)) => {
            format!("the trace of {engine} has a damaged header, and is read by another engine's")
        }
        (Some(own), None) => format!(
            "the GPU is not supported, or the trace of {engine} is damaged: its tokens \
             have version {}, and only 1 to 4 (gfx10 to gfx12) can be decoded",
            own.version()
        ),
        (None, None) => {
            format!("the trace of {engine} has no header, and is left out")
        }
    };
    problems.push(Problem::at(stream.offset, message));
    model.map(|model| (stream.detail_unit.map_or(model, |wgp| model.with_wgp(wgp)), false))
}

/// Some writers join recordings end to end. They must be cut apart before any token is read,
/// because the last token of one can be cut off, and would swallow the header of the next.
fn recordings(bytes: &[u8], may_be_joined: bool) -> impl Iterator<Item = Range<usize>> + use<> {
    let searched = if may_be_joined { bytes } else { &[] };
    let header = bytes.first_chunk::<HEADER_BYTES>().copied().unwrap_or_default();
    let later = searched.par_chunks(SEARCH_CHUNK).enumerate().flat_map_iter(|(chunk, bytes)| {
        let blocks = bytes.chunks(BLOCK).zip((chunk * SEARCH_CHUNK..).step_by(BLOCK));
        blocks.filter(move |(block, _)| block.starts_with(&header)).map(|(_, start)| start)
    });
    let mut bounds = vec![0];
    bounds.par_extend(later.filter(|&start| start > 0));
    bounds.push(bytes.len());
    (1..bounds.len()).map(move |end| bounds[end - 1]..bounds[end])
}
