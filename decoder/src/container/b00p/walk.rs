//! Finds the chunks of a B00P file, which follow one another with no index.

use super::kind;
use crate::container::fields::Fields;
use crate::container::{Capture, MAX_CHUNKS};

pub(super) const HEADER_SIZE: usize = 16;

#[derive(Clone, Copy)]
pub(super) struct RawChunk<'a> {
    pub offset: usize,
    /// As much as the file has, header included.
    pub fields: Fields<'a>,
    pub cut_short: bool,
}

impl RawChunk<'_> {
    pub fn kind(self) -> u8 {
        self.fields.u8(0)
    }

    /// Its number among the chunks of its kind.
    pub fn index(self) -> u8 {
        self.fields.u8(1)
    }

    /// Major and minor.
    pub fn version(self) -> (u16, u16) {
        (self.fields.u16(6), self.fields.u16(4))
    }
}

/// Steps from chunk to chunk by their sizes. The offsets inside chunks are never followed, since they
/// wrap at 4 GiB. After a damaged header the walk resumes at the next chunk that vouches for itself.
pub(super) fn chunks<'a>(
    file: Fields<'a>,
    start: usize,
    capture: &mut Capture,
) -> Vec<RawChunk<'a>> {
    let mut chunks = Vec::new();
    // Each search ends where the walk goes on, so together they read the file at most once.
    let next_certain =
        |from: usize, to: usize| (from..to).find(|&at| is_certain(file, at)).unwrap_or(to);
    let mut offset = start;
    while offset < file.len() {
        let header = file.skip(offset);
        if chunks.len() == MAX_CHUNKS {
            let message =
                format!("the file has more than {MAX_CHUNKS} chunks; the rest are left out");
            capture.report(offset, message);
            break;
        }
        if header.len() < HEADER_SIZE {
            capture.report(offset, "the file is cut short inside a chunk's header");
            break;
        }
        if !is_plausible(header) {
            let next = next_certain(offset + 1, file.len());
            let skipped = next - offset;
            capture.report(
                offset,
                format!("a chunk's header is damaged; {skipped} bytes are left out"),
            );
            offset = next;
            continue;
        }
        let stated_end = offset.saturating_add(header.size(8));
        let mut end = stated_end.min(file.len());
        if !repeats_its_size(header) && !is_boundary(file, stated_end) {
            end = next_certain(offset + HEADER_SIZE, end);
        }
        if end < stated_end {
            let (name, missing) = (kind::name(header.u8(0)), stated_end - end);
            let message = if end == file.len() {
                format!(
                    "the file is cut short: its {name} chunk lacks {missing} bytes, and any later chunks are missing"
                )
            } else {
                format!("the size of a {name} chunk is damaged; it is read up to the next chunk")
            };
            capture.report(offset, message);
        }
        chunks.push(RawChunk {
            offset,
            fields: header.take(end - offset),
            cut_short: end < stated_end,
        });
        offset = end;
    }
    chunks
}

/// Whether this could be a chunk's header, even of a kind that no writer has yet.
fn is_plausible(header: Fields) -> bool {
    let small_version = header.u16(4) < 256 && header.u16(6) < 256;
    header.len() >= HEADER_SIZE && header.size(8) >= HEADER_SIZE && small_version
}

/// Whether a few steps from `at` lead to the end of the file or to a chunk that vouches for itself.
/// An intact chunk must not be searched: a run of small counter values can look like a header.
fn is_boundary(file: Fields, at: usize) -> bool {
    let next = |&at: &usize| {
        let header = file.skip(at);
        is_plausible(header).then(|| at.saturating_add(header.size(8)))
    };
    std::iter::successors(Some(at), next).take(8).any(|at| at == file.len() || is_certain(file, at))
}

/// The large chunks state their size twice, which spares them a search.
fn repeats_its_size(header: Fields) -> bool {
    match header.u8(0) {
        kind::SQTT_DATA => header.size(8).checked_sub(24) == Some(header.size(20)),
        kind::CODE_OBJECTS => header.size(8) == header.size(24),
        _ => false,
    }
}

/// Whether a chunk starts at `at`, judging by fields that other data would not match by chance.
fn is_certain(file: Fields, at: usize) -> bool {
    let header = file.skip(at);
    let size = header.size(8);
    let consistent = match header.u8(0) {
        kind::SQTT_DATA => header.u32(16) == (at + 24) as u32,
        kind::CODE_OBJECTS | kind::LOADER_EVENTS | kind::CORRELATIONS => {
            header.u32(16) == at as u32
        }
        kind::QUEUE_EVENTS => size.checked_sub(header.size(20)) == header.size(28).checked_add(32),
        kind::DERIVED_COUNTERS | kind::OLD_DERIVED_COUNTERS => header.u32(16) == 44,
        kind::SQTT_DESCRIPTOR => size == 32 && header.u32(4) == 2,
        kind::ASIC_INFO => matches!(size, 720 | 764 | 768) && matches!(header.u32(4), 4..=6),
        kind::API_INFO => matches!((header.u32(4), size), (1, 1064) | (2, 560)),
        _ => false,
    };
    consistent && header.u16(2) == 0 && is_plausible(header)
}
