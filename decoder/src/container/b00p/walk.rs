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
    // Remembering the last find keeps the searches linear in the file's size.
    let mut found = 0;
    let mut next_certain = |from: usize| {
        if found < from {
            found = (from..file.len()).find(|&at| is_certain(file, at)).unwrap_or(file.len());
        }
        found
    };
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
            let next = next_certain(offset + 1);
            let skipped = next - offset;
            capture.report(
                offset,
                format!("a chunk's header is damaged; {skipped} bytes are left out"),
            );
            offset = next;
            continue;
        }
        let stated_end = offset.saturating_add(header.size(8));
        let lands_well = stated_end == file.len() || is_plausible(file.skip(stated_end));
        let end = if lands_well {
            stated_end
        } else {
            next_certain(offset + HEADER_SIZE).min(stated_end)
        };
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
        kind::DERIVED_COUNTERS => header.u32(16) == 44,
        kind::SQTT_DESCRIPTOR => size == 32 && header.u32(4) == 2,
        kind::ASIC_INFO => matches!(size, 720 | 764 | 768) && matches!(header.u32(4), 4..=6),
        kind::API_INFO => matches!((header.u32(4), size), (1, 1064) | (2, 560)),
        _ => false,
    };
    consistent && header.u16(2) == 0 && is_plausible(header)
}
