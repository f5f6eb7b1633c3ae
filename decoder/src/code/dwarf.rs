//! DWARF line tables: from an address in an ELF to a line of source.

use super::elf::Elf;
use super::inflate::{Method, inflate};
use super::source::{LineTable, Range};
use crate::printable;
use gimli::{Dwarf, DwarfSections, EndianSlice, LittleEndian, SectionId, Unit};
use goblin::elf::section_header::SHF_COMPRESSED;
use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

/// Compilation units, and source files, in one code object.
const MAX_UNITS: usize = 1 << 12;
const MAX_FILES: usize = 1 << 16;
/// The longest part of a path that is kept, in bytes.
const MAX_PATH: usize = 4096;

/// A compressed section may hold 1 MiB, and this many bytes for each of its own, up to the limit.
const MAX_RATIO: u64 = 1 << 10;
const MAX_SECTION_BYTES: u64 = 1 << 30;

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

impl LineTable {
    /// Damage ends the table: what was read before it is kept.
    pub fn read(elf: &[u8]) -> Self {
        let mut table = Self::default();
        let Ok(elf) = Elf::parse(elf) else { return table };
        let Ok(sections) = DwarfSections::load(|id| section(&elf, id).ok_or(())) else {
            return Self { is_unreadable: true, ..table };
        };
        let dwarf = sections.borrow(|section| EndianSlice::new(section, LittleEndian));
        let (mut headers, mut programs) = (dwarf.units(), HashSet::new());
        for _ in 0..MAX_UNITS {
            let Ok(Some(header)) = headers.next() else { break };
            let Ok(unit) = dwarf.unit(header) else { break };
            let program = unit.line_program.as_ref().map(|program| program.header().offset().0);
            if programs.insert(program) && table.add_unit(&dwarf, &unit).is_none() {
                break;
            }
        }
        table.ranges.sort_by_key(|range| range.start);
        table
    }

    fn add_unit(&mut self, dwarf: &Dwarf<Slice>, unit: &Unit<Slice>) -> Option<()> {
        let Some(program) = unit.line_program.clone() else { return Some(()) };
        let mut rows = program.rows();
        let mut paths = HashMap::new();
        // A row holds up to the next one's address.
        let mut open: Option<Range> = None;
        while let Some((header, row)) = rows.next_row().ok()? {
            let closed = open.take().map(|range| Range { end: row.address(), ..range });
            self.ranges.extend(closed.filter(|range| range.start < range.end));
            let line = row.line().and_then(|line| u32::try_from(line.get()).ok());
            let (Some(line), Some(file), false) = (line, row.file(header), row.end_sequence())
            else {
                continue;
            };
            let path = *paths.entry(row.file_index()).or_insert_with(|| {
                let text = |value| Some(dwarf.attr_string(unit, value).ok()?.slice());
                let directory = file.directory(header).filter(|_| file.directory_index() != 0);
                let parts = [
                    unit.comp_dir.map(|dir| dir.slice()),
                    directory.and_then(text),
                    text(file.path_name()),
                ];
                self.paths.push(join(parts.into_iter().flatten()));
                self.paths.len() as u32 - 1
            });
            if self.paths.len() > MAX_FILES {
                return None;
            }
            open = Some(Range { start: row.address(), end: 0, path, line, is_approximate: false });
        }
        Some(())
    }
}

/// Joins the parts of a path from any system. An absolute part replaces what came before it.
fn join<'a>(parts: impl Iterator<Item = &'a [u8]>) -> String {
    let mut path = String::new();
    for part in parts.filter(|part| !part.is_empty()) {
        if matches!(part, [b'/' | b'\\', ..] | [_, b':', ..]) {
            path.clear();
        } else if !path.is_empty() && !path.ends_with(['/', '\\']) {
            path.push('/');
        }
        path.push_str(&printable(&part[..part.len().min(MAX_PATH)]));
    }
    path
}

/// A debug section, with its relocations applied if the object has not been linked. It is empty if
/// it is missing or not needed, and `None` if it cannot be decompressed.
fn section<'a>(elf: &Elf<'a>, id: SectionId) -> Option<Cow<'a, [u8]>> {
    use SectionId::*;
    let is_needed = matches!(
        id,
        DebugAbbrev | DebugAddr | DebugInfo | DebugLine | DebugLineStr | DebugStr | DebugStrOffsets
    );
    // GNU's older way is to call a compressed section `.zdebug_line`.
    let gnu_name = id.name().replace(".debug", ".zdebug");
    let has_name = |section: &_, name: &str| elf.section_name(section) == name.as_bytes();
    let found =
        elf.sections.iter().position(|it| has_name(it, id.name()) || has_name(it, &gnu_name));
    let Some(index) = found.filter(|_| is_needed) else { return Some(Cow::Borrowed(&[])) };
    let (section, stored) = (&elf.sections[index], elf.data(&elf.sections[index]));
    let mut data = if section.sh_flags & u64::from(SHF_COMPRESSED) != 0 {
        let (header, stream) = stored.split_first_chunk::<24>()?;
        let [kind, size] = [0, 1].map(|field| u64::from_le_bytes(header.as_chunks().0[field]));
        let method = *[Method::Zlib, Method::Zstd].get((kind as u32).checked_sub(1)? as usize)?;
        Cow::Owned(decompress(method, stream, size)?)
    } else if has_name(section, &gnu_name) {
        let (size, stream) = stored.strip_prefix(b"ZLIB")?.split_first_chunk()?;
        Cow::Owned(decompress(Method::Zlib, stream, u64::from_be_bytes(*size))?)
    } else {
        Cow::Borrowed(stored)
    };
    let symbols = elf.symbols();
    for relocation in elf.relocations(index).iter().flatten() {
        let size = match relocation.r_type {
            R_AMDGPU_ABS64 => 8,
            R_AMDGPU_ABS32 => 4,
            _ => continue,
        };
        let Some(symbol) = symbols.table.get(relocation.r_sym) else { continue };
        let address = elf.address(symbol.st_shndx, elf.offset(&symbol).unwrap_or_default());
        let value = address.wrapping_add_signed(relocation.r_addend.unwrap_or_default());
        let start = usize::try_from(relocation.r_offset).unwrap_or(usize::MAX);
        if let Some(field) = data.to_mut().get_mut(start..start.saturating_add(size)) {
            field.copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
    Some(data)
}

fn decompress(method: Method, mut stream: &[u8], size: u64) -> Option<Vec<u8>> {
    let limit = MAX_SECTION_BYTES.min((1 << 20) + MAX_RATIO * stream.len() as u64);
    (size <= limit).then(|| inflate(method, &mut stream, size))?
}
