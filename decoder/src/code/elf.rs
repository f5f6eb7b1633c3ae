//! The parts of an ELF that hold code.
//!
//! goblin reads each table on its own, because its reader of whole files refuses Mesa's objects, which
//! are not aligned, and would give up a whole object for one damaged table.

use super::{Error, Family};
use goblin::container::{Container, Ctx, Endian};
use goblin::elf::section_header::{SHT_DYNSYM, SHT_NOBITS, SHT_NOTE, SHT_SYMTAB};
use goblin::elf::{Header, RelocSection, SectionHeader, Sym, Symtab, header};

const CONTEXT: Ctx = Ctx { container: Container::Big, le: Endian::Little };
const EM_AMDGPU: u16 = 224;
const OS_ABI_PAL: u8 = 65;
const NT_AMDGPU_METADATA: usize = 32;
const SYMBOL_SIZE: usize = 24;
/// The longest name of a symbol or a section that is kept, in bytes.
const MAX_NAME: usize = 1 << 14;

pub(super) struct Elf<'a> {
    bytes: &'a [u8],
    header: Header,
    pub sections: Vec<SectionHeader>,
    /// Each section's address. An object that has not been linked gets them as if it were loaded at 0.
    addresses: Vec<u64>,
}

pub(super) struct Symbols<'a> {
    pub table: Symtab<'a>,
    names: &'a [u8],
}

impl<'a> Symbols<'a> {
    pub fn name(&self, symbol: &Sym) -> &'a [u8] {
        string_at(self.names, symbol.st_name)
    }
}

fn string_at(table: &[u8], offset: usize) -> &[u8] {
    let rest = table.get(offset..).unwrap_or_default();
    rest[..rest.len().min(MAX_NAME)].split(|&byte| byte == 0).next().unwrap_or_default()
}

impl<'a> Elf<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self, Error> {
        let header = goblin::elf::Elf::parse_header(bytes).map_err(|_| Error::NotElf)?;
        let form = (header.e_ident[header::EI_CLASS], header.e_ident[header::EI_DATA]);
        if header.e_machine != EM_AMDGPU || form != (header::ELFCLASS64, header::ELFDATA2LSB) {
            return Err(Error::NotAmdgpu);
        }
        let offset = usize::try_from(header.e_shoff).unwrap_or(usize::MAX);
        let sections = SectionHeader::parse(bytes, offset, header.e_shnum.into(), CONTEXT)
            .map_err(|_| Error::Damaged("its section table lies past its end"))?;
        let linked = header.e_type != header::ET_REL;
        let addresses = pack(&sections, |address| (linked || address != 0).then_some(address));
        Ok(Self { bytes, header, sections, addresses })
    }

    /// LLVM's number for the chip.
    pub fn machine(&self) -> u8 {
        self.header.e_flags as u8
    }

    pub fn family(&self) -> Family {
        let mesa_layout = self.sections.len() == 5
            && self.sections[1].sh_offset == 64
            && self.section_name(&self.sections[1]) == b".strtab";
        match self.header.e_ident[header::EI_OSABI] {
            OS_ABI_PAL if mesa_layout => Family::Mesa,
            OS_ABI_PAL => Family::Pal,
            _ => Family::Hsa,
        }
    }

    /// As much of a section as the file has.
    pub fn data(&self, section: &SectionHeader) -> &'a [u8] {
        let start =
            usize::try_from(section.sh_offset).ok().filter(|_| section.sh_type != SHT_NOBITS);
        let rest = start.and_then(|start| self.bytes.get(start..)).unwrap_or_default();
        &rest[..section.sh_size.min(rest.len() as u64) as usize]
    }

    fn data_at(&self, index: usize) -> &'a [u8] {
        self.sections.get(index).map_or(&[], |section| self.data(section))
    }

    pub fn section_name(&self, section: &SectionHeader) -> &'a [u8] {
        string_at(self.data_at(self.header.e_shstrndx.into()), section.sh_name)
    }

    /// The address of a byte of a section.
    pub fn address(&self, section: usize, offset: u64) -> u64 {
        self.addresses.get(section).map_or(offset, |start| start.wrapping_add(offset))
    }

    /// Each section's distance from the base address that a loader event gives.
    ///
    /// PAL uploads the loaded sections one after the other, whatever their addresses. Where one holds
    /// a compute entry, it reports the base at which that section's own address comes out right.
    pub fn distances_from_base(&self, compute_section: Option<usize>) -> Vec<u64> {
        if self.family() != Family::Pal {
            return self.addresses.clone();
        }
        let uploaded = pack(&self.sections, |_| None);
        let base = compute_section
            .map_or(0, |index| uploaded[index].wrapping_sub(self.sections[index].sh_addr));
        uploaded.into_iter().map(|offset| offset.wrapping_sub(base)).collect()
    }

    /// Where in its section a symbol lies.
    pub fn offset(&self, symbol: &Sym) -> Option<u64> {
        let section = self.sections.get(symbol.st_shndx)?;
        let origin = if self.header.e_type == header::ET_REL { 0 } else { section.sh_addr };
        symbol.st_value.checked_sub(origin)
    }

    /// The bytes from a symbol to the end of its section.
    pub fn bytes_from(&self, symbol: &Sym) -> Option<&'a [u8]> {
        self.data_at(symbol.st_shndx).get(usize::try_from(self.offset(symbol)?).ok()?..)
    }

    /// The full symbol table, or the dynamic one of a stripped file.
    pub fn symbols(&self) -> Symbols<'a> {
        let of_type = |kind| self.sections.iter().find(|section| section.sh_type == kind);
        let section = of_type(SHT_SYMTAB).or_else(|| of_type(SHT_DYNSYM));
        let data = section.map_or(&[][..], |section| self.data(section));
        Symbols {
            table: Symtab::parse(data, 0, data.len() / SYMBOL_SIZE, CONTEXT).unwrap_or_default(),
            names: section.map_or(&[], |section| self.data_at(section.sh_link as usize)),
        }
    }

    /// The relocations of a section in an object that has not been linked.
    pub fn relocations(&self, section: usize) -> Option<RelocSection<'a>> {
        let applies = |table: &&SectionHeader| {
            table.sh_type == goblin::elf::section_header::SHT_RELA
                && table.sh_info as usize == section
        };
        let data = self.data(self.sections.iter().find(applies)?);
        RelocSection::parse(data, 0, data.len(), true, CONTEXT).ok()
    }

    /// The MessagePack of the metadata note, or what is left of it.
    pub fn metadata(&self) -> Option<&'a [u8]> {
        let notes = self.sections.iter().filter(|section| section.sh_type == SHT_NOTE);
        notes.take(8).find_map(|section| metadata_note(self.data(section)))
    }
}

/// Padding counts from the start of a note, wherever in the file that is.
fn metadata_note(mut notes: &[u8]) -> Option<&[u8]> {
    loop {
        let (header, rest) = notes.split_first_chunk::<12>()?;
        let [name_size, size, kind] =
            [0, 1, 2].map(|index| u32::from_le_bytes(header.as_chunks().0[index]) as usize);
        let descriptor = rest.get(name_size.checked_next_multiple_of(4)?..)?;
        if kind == NT_AMDGPU_METADATA && rest.starts_with(b"AMDGPU") {
            return Some(descriptor.get(..size).unwrap_or(descriptor));
        }
        notes = descriptor.get(size.checked_next_multiple_of(4)?..)?;
    }
}

/// Lays the loaded sections out in table order, each at its alignment, unless `fixed` keeps its address.
fn pack(sections: &[SectionHeader], fixed: impl Fn(u64) -> Option<u64>) -> Vec<u64> {
    let mut end = 0u64;
    let place = |section: &SectionHeader| {
        if !(section.is_alloc() || section.is_executable()) {
            return section.sh_addr;
        }
        let aligned = end.checked_next_multiple_of(section.sh_addralign).unwrap_or(end);
        let address = fixed(section.sh_addr).unwrap_or(aligned);
        end = address.wrapping_add(section.sh_size);
        address
    };
    sections.iter().map(place).collect()
}
