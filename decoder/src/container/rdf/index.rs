//! The index of an RDF file, which says where each chunk's header and data are.

use crate::container::fields::Fields;
use crate::container::{Blob, Capture, Chunk, MAX_CHUNKS};
use crate::printable;
use bytes::Bytes;

const FILE_HEADER_SIZE: usize = 32;
const ENTRY_SIZE: usize = 64;

/// What compressed chunks of one sort may decompress to, in MiB.
struct Allowance {
    sort: &'static str,
    each_mib: u64,
    all_mib: u64,
}

/// Drivers' buffers for a shader engine stay below 4 GiB.
const ALLOWANCES: [Allowance; 4] = [
    Allowance { sort: "streams", each_mib: 4096, all_mib: 32768 },
    Allowance { sort: "code objects", each_mib: 512, all_mib: 4096 },
    Allowance { sort: "counters", each_mib: 64, all_mib: 4096 },
    Allowance { sort: "tables", each_mib: 64, all_mib: 128 },
];

/// An index into [`ALLOWANCES`].
fn sort_of(name: &str) -> usize {
    match name {
        "SqttData" => 0,
        "CodeObject" => 1,
        "SpmSession" | "SpmCounterData" => 2,
        _ => 3,
    }
}

/// The chunks that are read, each with its newest known version.
const KNOWN: &[(&str, u32)] = &[
    ("AsicInfo", 3),
    ("ApiInfo", 2),
    ("SqttData", 5),
    ("CodeObject", 2),
    ("COLoadEvent", 3),
    ("PsoCorrelation", 3),
    ("COCorrelation", 4),
    ("ClockCalibration", 2),
    ("QueueInfo", 1),
    ("QueueEvent", 1),
    ("SpmSession", 2),
    ("SpmCounterData", 2),
    ("DerivedSpmCtr", 1),
    ("DerivedSpmGroup", 1),
    ("StringTable", 1),
    ("UserMarkerHist", 1),
    ("TraceError", 1),
];

pub(super) struct Entry<'a> {
    pub name: &'static str,
    pub version: u32,
    pub header: Fields<'a>,
    /// Of the data.
    pub offset: usize,
    pub data: Blob,
    pub cut_short: bool,
}

/// Lists every chunk in `capture`, and returns those that are known. `None` if the index is lost.
pub(super) fn read<'a>(file: &'a Bytes, capture: &mut Capture) -> Option<Vec<Entry<'a>>> {
    let index = find(Fields(file), capture)?;
    let mut entries = Vec::new();
    let mut newer = Vec::new();
    // Chunks do not overlap, so only a damaged index adds up to much more than the file.
    let mut stored_budget = file.len().saturating_mul(4);
    let mut decompressed = [0; ALLOWANCES.len()];
    for entry in index.records(ENTRY_SIZE) {
        let (name, version) = (printable(entry.take(16).0), entry.u32(20));
        let known = KNOWN.iter().find(|known| known.0 == name);
        let compressed = entry.u8(16) != 0;
        let [header_offset, header_size, offset, size] =
            [24, 32, 40, 48].map(|at| usize::try_from(entry.u64(at)).unwrap_or(usize::MAX));
        capture.chunks.push(Chunk {
            name,
            version: version.to_string(),
            offset: if header_size > 0 { header_offset } else { offset } as u64,
            size: header_size.saturating_add(size) as u64,
            compressed,
        });
        let Some(&(name, newest)) = known else { continue };
        let header = Fields(file).skip(header_offset).take(header_size);
        let stored = Fields(file).skip(offset).take(size);
        let Allowance { sort, each_mib, all_mib } = ALLOWANCES[sort_of(name)];
        let decompressed = &mut decompressed[sort_of(name)];
        let full_size = if compressed { entry.u64(56) } else { 0 };
        let fault = if header.len() < header_size || (size > 0 && stored.len() == 0) {
            Some("it lies past the end of the file".to_owned())
        } else if entry.u8(16) > 1 {
            Some(format!("its compression method {} is unknown", entry.u8(16)))
        } else if stored.len() > stored_budget {
            Some("it overlaps other chunks".to_owned())
        } else if full_size > each_mib << 20 {
            Some(format!("it decompresses to more than the limit of {each_mib} MiB"))
        } else if *decompressed + full_size > all_mib << 20 {
            Some(format!("the file's {sort} decompress to more than the limit of {all_mib} MiB"))
        } else {
            None
        };
        if let Some(fault) = fault {
            capture.report(offset, format!("a {name} chunk is left out because {fault}"));
            continue;
        }
        stored_budget -= stored.len();
        *decompressed += full_size;

        let cut_short = stored.len() < size;
        if cut_short {
            let missing = size - stored.len();
            capture.report(
                offset,
                format!("the file is cut short: a {name} chunk lacks {missing} bytes"),
            );
        }
        if version > newest && !newer.contains(&name) {
            newer.push(name);
            let message = format!(
                "{name} version {version} is newer than the known version {newest}; its known fields are read"
            );
            capture.report(offset, message);
        }
        let data = match file.slice_ref(stored.0) {
            stored if compressed && size > 0 => {
                Blob::zstd(stored, offset as u64, full_size, cut_short)
            }
            stored => Blob::plain(stored),
        };
        entries.push(Entry { name, version, header, offset, data, cut_short });
    }
    Some(entries)
}

fn find<'a>(file: Fields<'a>, capture: &mut Capture) -> Option<Fields<'a>> {
    if file.len() < FILE_HEADER_SIZE {
        capture.report(file.len(), "the file ends inside its header");
        return None;
    }
    if file.u32(8) != 3 {
        capture
            .report(8, format!("RDF version {} is unknown; it is read as version 3", file.u32(8)));
    }
    let [offset, size] = [16, 24].map(|at| usize::try_from(file.u64(at)).unwrap_or(usize::MAX));
    let index = file.skip(offset).take(size);
    // A writer fills in the index's place last, so an unfinished file has zeros there.
    if offset < FILE_HEADER_SIZE || (size > 0 && index.len() < ENTRY_SIZE) {
        let message =
            "the file is cut short: its index is missing, and no stream can be found without it";
        capture.report(file.len(), message);
        return None;
    }
    if index.len() < size {
        let (read, stated) = (index.len() / ENTRY_SIZE, size / ENTRY_SIZE);
        capture.report(
            offset,
            format!("the file is cut short: its index has {read} of {stated} chunks"),
        );
    }
    if index.len() / ENTRY_SIZE > MAX_CHUNKS {
        capture.report(
            offset,
            format!("the file has more than {MAX_CHUNKS} chunks; the rest are left out"),
        );
    }
    Some(index.take(MAX_CHUNKS * ENTRY_SIZE))
}
