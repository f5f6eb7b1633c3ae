//! What can be read from an RDF file that has lost its index.
//!
//! Chunks have no framing of their own, but an ELF does: it starts with a magic number, and drivers put
//! its section table last.

use crate::container::fields::Fields;
use crate::container::{Blob, CodeRecord};
use bytes::Bytes;

const AMDGPU_MACHINE: u16 = 224;

pub(super) fn code_objects(file: &Bytes) -> Vec<CodeRecord> {
    let mut records = Vec::new();
    let mut offset = 0;
    while offset < file.len() {
        let Some(elf) = whole_elf(Fields(file).skip(offset)) else {
            offset += 1;
            continue;
        };
        let data = Blob::plain(file.slice_ref(elf));
        records.push(CodeRecord { hash: None, offset: offset as u64, data });
        offset += elf.len();
    }
    records
}

fn whole_elf(rest: Fields<'_>) -> Option<&[u8]> {
    if !rest.0.starts_with(b"\x7fELF") || rest.u16(18) != AMDGPU_MACHINE {
        return None;
    }
    let size = rest.u64(40).checked_add(64 * u64::from(rest.u16(60)))?;
    rest.0.get(..usize::try_from(size).ok()?).filter(|elf| elf.len() > 64)
}
