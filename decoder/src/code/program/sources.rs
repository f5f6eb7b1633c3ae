//! Where a program's instructions came from: DWARF, or else a shader dump.

use std::sync::Arc;

use super::Program;
use crate::Problem;
use crate::code::dump::{DebugInfo, Index, Sources};
use crate::code::elf::Elf;
use crate::code::source::LineTable;
use crate::code::{Family, Function, FunctionId, ShaderDump, SourceLine};

/// Why a function has no source lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum NoSource {
    /// Its code object has no DWARF line tables for it.
    NoLineTables,
    /// They are compressed, and are damaged or too large to decompress.
    UnreadableLineTables,
    /// Mesa compiled it, so only a [`ShaderDump`] can give lines, and none is attached.
    NoDump,
    /// No shader of the dump has its code.
    NotInDump,
    /// The dump is of a Mesa that writes no source lines.
    OldMesa,
    /// The dump was made without `RADV_DEBUG=nirdebuginfo`.
    NoNirDebugInfo,
    /// Its SPIR-V had no `OpLine`.
    NoSpirvLines,
    /// Several sources in the dump compile to its code, and they agree on no line.
    SeveralSources,
    /// The dump has lines for it, but its NIR, ACO IR and assembly do not fit together.
    DamagedDump,
}

impl Program {
    /// Gives each function whose code a dump has the name of its source file, and its lines.
    /// This replaces any dump that was attached before.
    pub fn attach_dump(&mut self, dump: &ShaderDump) {
        self.attach(Index::new(dump.shaders()).into());
    }

    pub(super) fn attach(&mut self, index: Arc<Index>) {
        let find = |function: &mut Function| {
            let sources = index.all[index.find(function.code())?].clone();
            function.pipeline_name = sources.name.clone().or(function.pipeline_name.take());
            Some(sources)
        };
        self.dumped = self.functions.iter_mut().map(find).collect();
        self.dump = Some(index);
    }

    /// Attaches the dump that a bare code object carries, if it does.
    pub(super) fn attach_own_dump(&mut self) {
        let [object] = &self.objects[..] else { return };
        let Ok(elf) = Elf::parse(&object.elf) else { return };
        let is_dump =
            |section: &&_| elf.section_name(section) == ShaderDump::ELF_SECTION.as_bytes();
        let Some(section) = elf.sections.iter().find(is_dump) else { return };
        let dump = ShaderDump::parse(object.elf.slice_ref(elf.data(section)));
        let problem = |it| Problem::new(format!("its {} section: {it}", ShaderDump::ELF_SECTION));
        self.problems.extend(dump.problems().iter().map(problem));
        self.attach_dump(&dump);
    }

    /// Where the instruction at `index` came from, if the ELF's line tables or a dump say.
    pub fn source_line(&self, id: FunctionId, index: usize) -> Option<SourceLine<'_>> {
        let listing = self.listing(id);
        let offset = (index < listing.len()).then(|| listing.offset(index))?;
        let (table, entry) = self.line_table(id);
        table.at(entry.wrapping_add(offset.into()))
    }

    /// Whether any of a function's code has a source line.
    pub fn has_source(&self, id: FunctionId) -> bool {
        let (table, entry) = self.line_table(id);
        table.touches(entry, self.function(id).size.into())
    }

    /// `None` if the function [has source lines](Self::has_source).
    pub fn why_no_source(&self, id: FunctionId) -> Option<NoSource> {
        let why = || match self.dumped(id) {
            Some(sources) if sources.are_several() => NoSource::SeveralSources,
            Some(_) => NoSource::DamagedDump,
            None if self.line_table(id).0.is_unreadable => NoSource::UnreadableLineTables,
            None if self.object(self.function(id).object).family == Family::Mesa => {
                NoSource::NoDump
            }
            None => NoSource::NoLineTables,
        };
        (!self.has_source(id)).then(|| self.why_dump_lacks(id).unwrap_or_else(why))
    }

    /// The part of [`Self::why_no_source`] that is known without working out any line.
    /// `None` if no dump is attached, or if it has debug info for the function.
    pub fn why_dump_lacks(&self, id: FunctionId) -> Option<NoSource> {
        match self.dumped.get(id.index())?.as_ref().map(|sources| sources.debug_info()) {
            None => Some(NoSource::NotInDump),
            Some(DebugInfo::Off) => Some(NoSource::NoNirDebugInfo),
            Some(DebugInfo::OldMesa) => Some(NoSource::OldMesa),
            Some(DebugInfo::NoLines) => Some(NoSource::NoSpirvLines),
            Some(DebugInfo::Lines) => None,
        }
    }

    fn dumped(&self, id: FunctionId) -> Option<&Sources> {
        self.dumped.get(id.index())?.as_deref()
    }

    /// With the address that it has for the function's entry.
    fn line_table(&self, id: FunctionId) -> (&LineTable, u64) {
        if let Some(sources) = self.dumped(id) {
            return (sources.lines(), 0);
        }
        let function = self.function(id);
        let object = self.object(function.object);
        let table = self.line_tables[object.record].get_or_init(|| LineTable::read(&object.elf));
        (table, function.elf_address)
    }
}
