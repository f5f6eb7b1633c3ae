//! DWARF line tables: from an address in an ELF to a line of source.

use super::elf::Elf;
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

const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_ABS32: u32 = 6;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct SourceLine<'a> {
    /// As the compiler saw it. It comes from the capture, so it may name any file at all.
    pub path: &'a str,
    /// From 1.
    pub line: u32,
}

#[derive(Debug, Default)]
pub(super) struct LineTable {
    paths: Vec<String>,
    /// By `start`. Code that the compiler ties to no line has none.
    ranges: Vec<Range>,
}

#[derive(Debug)]
struct Range {
    start: u64,
    end: u64,
    path: u32,
    line: u32,
}

impl LineTable {
    /// Damage ends the table: what was read before it is kept.
    pub fn read(elf: &[u8]) -> Self {
        let mut table = Self::default();
        let Ok(elf) = Elf::parse(elf) else { return table };
        let Ok(sections) =
            DwarfSections::load(|id| Ok::<_, std::convert::Infallible>(section(&elf, id)));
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
            open = Some(Range { start: row.address(), end: 0, path, line });
        }
        Some(())
    }

    pub fn at(&self, address: u64) -> Option<SourceLine<'_>> {
        let range =
            self.ranges[..self.ranges.partition_point(|range| range.start <= address)].last()?;
        (address < range.end)
            .then(|| SourceLine { path: &self.paths[range.path as usize], line: range.line })
    }

    pub fn touches(&self, address: u64, size: u64) -> bool {
        let before_end =
            self.ranges.partition_point(|range| range.start < address.saturating_add(size));
        self.ranges[..before_end].last().is_some_and(|range| range.end > address)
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

/// A debug section, with its relocations applied if the object has not been linked.
fn section<'a>(elf: &Elf<'a>, id: SectionId) -> Cow<'a, [u8]> {
    let found = elf.sections.iter().position(|section| {
        elf.section_name(section) == id.name().as_bytes()
            && section.sh_flags & u64::from(SHF_COMPRESSED) == 0
    });
    let Some(index) = found else { return Cow::Borrowed(&[]) };
    let mut data = Cow::Borrowed(elf.data(&elf.sections[index]));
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
    data
}
