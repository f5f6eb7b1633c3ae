//! Writers of offload bundles, and of ELFs with any sections.

use std::io::Write;

use super::put::{Put, record};

/// Each entry has an id, such as `hipv4-amdgcn-amd-amdhsa--gfx1100`. The host's empty one comes first.
pub fn bundle(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let entries = [&[("host-x86_64-unknown-linux-gnu-", &[][..])], entries].concat();
    let mut offset = 32 + entries.iter().map(|(id, _)| 24 + id.len()).sum::<usize>();
    let mut file = record(|file| file.bytes(b"__CLANG_OFFLOAD_BUNDLE__").u64(entries.len() as u64));
    for (id, data) in &entries {
        file.u64(offset as u64).u64(data.len() as u64).u64(id.len() as u64).bytes(id.as_bytes());
        offset += data.len();
    }
    entries.iter().for_each(|(_, data)| file.extend(*data));
    file
}

pub fn compress(data: &[u8], is_zstd: bool) -> Vec<u8> {
    if is_zstd {
        return ruzstd::encoding::compress_to_vec(
            data,
            ruzstd::encoding::CompressionLevel::Fastest,
        );
    }
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(data).and_then(|()| encoder.finish()).expect("a vector takes any write")
}

/// Its hash is left zero.
pub fn compressed_bundle(bundle: &[u8], version: u16, is_zstd: bool) -> Vec<u8> {
    let stream = compress(bundle, is_zstd);
    record(|file| {
        file.bytes(b"CCOB").u16(version).u16(is_zstd.into());
        match version {
            1 => file.size(bundle.len()),
            2 => file.size(24 + stream.len()).size(bundle.len()),
            _ => file.u64(32 + stream.len() as u64).u64(bundle.len() as u64),
        };
        file.zeros(8).bytes(&stream)
    })
}

/// An x86-64 program whose `.hip_fatbin` has these bundles.
pub fn hip_program(bundles: &[Vec<u8>]) -> Vec<u8> {
    let mut section = Vec::new();
    for bundle in bundles {
        section.bytes(bundle);
        section.resize(section.len().next_multiple_of(64), 0);
    }
    elf_of_sections(62, 0, &[(".hip_fatbin", 2, &section)])
}

/// Each section has a name, flags and contents.
pub fn elf_of_sections(machine: u16, flags: u32, sections: &[(&str, u64, &[u8])]) -> Vec<u8> {
    let names = String::from_iter(sections.iter().map(|it| format!("\0{}", it.0))) + "\0";
    let (mut body, mut table, mut name) = (Vec::new(), vec![0; 64], 1);
    for &(title, flags, data) in sections.iter().chain(&[("", 0, names.as_bytes())]) {
        table.size(name).u32(1).u64(flags).u64(0).u64(64 + body.len() as u64);
        table.u64(data.len() as u64).zeros(24);
        body.bytes(data);
        name += title.len() + 1;
    }
    let count = sections.len() as u16 + 2;
    record(|file| {
        file.bytes(b"\x7fELF\x02\x01\x01").zeros(9).u16(3).u16(machine).u32(1).zeros(16);
        file.u64(64 + body.len() as u64).u32(flags).u16(64).zeros(4);
        file.u16(64).u16(count).u16(count - 1).bytes(&body).bytes(&table)
    })
}
