//! The code objects inside what clang builds for HIP: bundles, programs, libraries and objects.
//!
//! The formats are in clang's `ClangOffloadBundler.rst` and `OffloadingDesign.rst`. A linked program
//! has a bundle for each of its source files, and a bundle has an entry for each GPU.

use bytes::Bytes;
use goblin::container::{Container, Ctx, Endian};
use goblin::elf::SectionHeader;

use super::inflate::{Method, inflate};
use super::{Error, is_elf};
use crate::{Problem, Target, printable};

const PLAIN: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
const COMPRESSED: &[u8] = b"CCOB";
/// LLVM's own container, in the objects of `--offload-new-driver`.
const OFFLOAD_BINARY: &[u8] = b"\x10\xff\x10\xad";
const ARCHIVE: &[u8] = b"!<arch>\n";
/// A file's bundles may decompress to this many bytes, and [`MAX_RATIO`] more for each of its own.
const SPARE_BYTES: u64 = 1 << 30;
const MAX_RATIO: u64 = 128;
/// The GPUs that are listed, and the longest name of one.
const MAX_GPUS: usize = 256;
const MAX_NAME: usize = 64;

/// Whether a file's first 8 bytes are those of an offload bundle or of a static library, for
/// [`Program::from_binary`](super::Program::from_binary).
pub fn is_bundle(bytes: &[u8]) -> bool {
    [&PLAIN[..8], COMPRESSED, OFFLOAD_BINARY, ARCHIVE].iter().any(|magic| bytes.starts_with(magic))
}

/// The code of the GPU that was asked for.
#[derive(Default)]
pub(super) struct Offload {
    /// `all`, a GPU's name, or `None` for the first that is supported.
    wanted: Option<String>,
    /// The full name that `wanted` came to mean, such as `gfx90a:xnack+` for `gfx90a`.
    chosen: Option<String>,
    pub code_objects: Vec<Bytes>,
    /// All that have machine code in the file, in its order.
    gpus: Vec<String>,
    pub problems: Vec<Problem>,
    /// Some entry is LLVM bitcode or SPIR-V.
    has_intermediate_code: bool,
    damage: Option<&'static str>,
    /// Bytes that may still be decompressed or copied.
    budget: u64,
}

impl Offload {
    pub fn read(file: &Bytes, wanted: Option<&str>) -> Result<Self, Error> {
        let budget = SPARE_BYTES + MAX_RATIO * file.len() as u64;
        let mut offload = Self { wanted: wanted.map(str::to_lowercase), budget, ..Self::default() };
        if file.starts_with(ARCHIVE) {
            offload.archive(file);
        } else {
            offload.member(file);
        }
        match (offload.code_objects.is_empty(), offload.damage) {
            (false, damage) => {
                let problem = |why| Problem::new(format!("an offload bundle is left out: {why}"));
                offload.problems.extend(damage.map(problem));
                Ok(offload)
            }
            _ if !offload.gpus.is_empty() => Err(Error::OtherGpus(offload.gpus.join(", "))),
            (_, Some(damage)) => Err(Error::DamagedBundle(damage)),
            _ if offload.has_intermediate_code => Err(Error::NotLinked),
            _ if is_cut(file) => Err(Error::NotElf),
            _ if is_elf(file) => Err(Error::NotAmdgpu),
            _ => Err(Error::NoGpuCode),
        }
    }

    fn archive(&mut self, file: &Bytes) {
        let Ok(archive) = goblin::archive::Archive::parse(file) else {
            return self.damage = Some(CUT);
        };
        for member in (0..archive.len()).filter_map(|index| archive.get_at(index)) {
            match part(file, member.offset, member.size() as u64) {
                Some(member) => self.member(&member),
                None => self.damage = Some(CUT),
            }
        }
    }

    fn member(&mut self, file: &Bytes) {
        if !is_elf(file) {
            return self.bundles(file);
        } else if gpu_of(file).is_some() {
            return self.entry(b"", file.clone(), false);
        }
        let mut read = 0;
        for (name, data) in host_sections(file).unwrap_or_default() {
            // Sections that overlap would be read many times over.
            read += data.len();
            match name.strip_prefix(PLAIN) {
                _ if read > 2 * file.len() => break,
                Some(id) => self.entry(id, data, false),
                None if matches!(name, b".hip_fatbin" | b".llvm.offloading") => self.bundles(&data),
                None => {}
            }
        }
    }

    /// Bundles follow each other, with zeros between them.
    fn bundles(&mut self, section: &Bytes) {
        let mut rest = section.clone();
        while let Some(start) = rest.iter().position(|&byte| byte != 0) {
            rest = rest.slice(start..);
            let size = match () {
                () if rest.starts_with(PLAIN) => self.plain(&rest, false).ok_or(CUT),
                () if rest.starts_with(COMPRESSED) => self.compressed(&rest),
                () if rest.starts_with(OFFLOAD_BINARY) => self.offload_binary(&rest).ok_or(CUT),
                () if rest.starts_with(&PLAIN[..8]) => Err(CUT),
                () => return,
            };
            let size = size.unwrap_or_else(|damage| {
                self.damage = Some(damage);
                // Whatever follows starts at a multiple of 4096 bytes, or was packed tightly.
                let is_start = |&at: &usize| is_bundle(&rest[at..]);
                (8..rest.len()).step_by(8).find(is_start).unwrap_or(rest.len())
            });
            rest = rest.slice(size..);
        }
    }

    /// Returns the bundle's size. After the magic come a count, and for each entry its offset, its
    /// size, and an id with its length in front.
    fn plain(&mut self, bundle: &Bytes, is_temporary: bool) -> Option<usize> {
        let (mut at, mut end) = (PLAIN.len() + 8, 0);
        for _ in 0..number::<8>(bundle, PLAIN.len()).filter(|&it| it <= MAX_GPUS as u64)? {
            let [offset, size, id_size] = [0, 8, 16].map(|field| number::<8>(bundle, at + field));
            let id = part(bundle, at as u64 + 24, id_size?)?;
            at += 24 + id.len();
            let data = part(bundle, offset?, size?)?;
            end = end.max(offset? as usize + data.len());
            self.entry(&id, data, is_temporary);
        }
        Some(end.max(at))
    }

    /// Returns the bundle's size, which the header of version 1 does not state.
    fn compressed(&mut self, bundle: &Bytes) -> Result<usize, &'static str> {
        let (header, total, size) = match number::<2>(bundle, 4).ok_or(CUT)? {
            1 => (20, None, number::<4>(bundle, 8)),
            2 => (24, number::<4>(bundle, 8), number::<4>(bundle, 12)),
            3 => (32, number::<8>(bundle, 8), number::<8>(bundle, 16)),
            _ => {
                return Err("its header is of a version after 3; build without --offload-compress");
            }
        };
        let method = match number::<2>(bundle, 6).ok_or(CUT)? {
            0 => Method::Zlib,
            1 => Method::Zstd,
            _ => return Err("it uses neither zlib nor zstd; build without --offload-compress"),
        };
        let size = size.ok_or(CUT)?;
        self.budget = self.budget.checked_sub(size).ok_or(TOO_LARGE)?;
        let whole = part(bundle, 0, total.unwrap_or(bundle.len() as u64)).ok_or(CUT)?;
        let mut input = whole.get(header..).ok_or(CUT)?;
        let plain = inflate(method, &mut input, size).filter(|plain| plain.starts_with(PLAIN));
        self.plain(&plain.ok_or(CUT)?.into(), true).ok_or(CUT)?;
        Ok(whole.len() - if total.is_some() { 0 } else { input.len() })
    }

    /// Returns its size. The header gives that and the place of its one entry, which gives the image's.
    fn offload_binary(&mut self, binary: &Bytes) -> Option<usize> {
        let binary = part(binary, 0, number::<8>(binary, 8)?)?;
        let entry = part(&binary, number::<8>(&binary, 16)?, 40)?;
        self.entry(b"", part(&binary, number::<8>(&entry, 24)?, number::<8>(&entry, 32)?)?, false);
        Some(binary.len())
    }

    /// `id` is such as `hipv4-amdgcn-amd-amdhsa--gfx90a:xnack+`. Data that `is_temporary` is copied,
    /// so that the other GPUs' code can be freed.
    fn entry(&mut self, id: &[u8], data: Bytes, is_temporary: bool) {
        let Some(machine) = gpu_of(&data) else {
            return self.has_intermediate_code |= !id.starts_with(b"host") && !is_elf(&data);
        };
        let (id, target) =
            (printable(&id[..id.len().min(4 * MAX_NAME)]), Target::from_machine(machine));
        let gpu: String = match (id.find("gfx"), target) {
            (Some(start), _) => id[start..].chars().take(MAX_NAME).collect(),
            (None, Some(target)) => target.name().into(),
            (None, None) => crate::target::unsupported_name(machine),
        };
        if !self.gpus.contains(&gpu) && self.gpus.len() < MAX_GPUS {
            self.gpus.push(gpu.clone());
        }
        let fits = |wanted: &str| wanted == gpu || gpu.split(':').next() == Some(wanted);
        let is_taken = match self.wanted.as_deref() {
            _ if target.is_none() => false,
            Some("all") => true,
            Some(wanted) if !fits(wanted) => false,
            _ => *self.chosen.get_or_insert_with(|| gpu.clone()) == gpu,
        };
        if is_taken {
            let Some(budget) = self.budget.checked_sub(data.len() as u64) else {
                return self.damage = Some(TOO_LARGE);
            };
            self.budget = budget;
            self.code_objects.push(if is_temporary { Bytes::copy_from_slice(&data) } else { data });
        }
    }

    /// Those whose code was left out for that of the chosen one.
    pub fn other_gpus(&self) -> Vec<String> {
        let is_other = |gpu: &&String| self.chosen.as_ref().is_some_and(|chosen| chosen != *gpu);
        self.gpus.iter().filter(is_other).cloned().collect()
    }
}

const CUT: &str = "it is cut short or damaged; copy or build it again";
const TOO_LARGE: &str = "it is too large when decompressed; unpack it with clang-offload-bundler";

/// LLVM's number for the chip, if this is an AMDGPU ELF.
fn gpu_of(elf: &[u8]) -> Option<u8> {
    let header = goblin::elf::Elf::parse_header(elf).ok()?;
    (header.e_machine == goblin::elf::header::EM_AMDGPU).then_some(header.e_flags as u8)
}

/// Whether an ELF's sections start past its end.
fn is_cut(file: &[u8]) -> bool {
    goblin::elf::Elf::parse_header(file).is_ok_and(|header| header.e_shoff > file.len() as u64)
}

/// The name and the contents of each section of a 64-bit ELF.
fn host_sections(file: &Bytes) -> Option<Vec<(&[u8], Bytes)>> {
    let header = goblin::elf::Elf::parse_header(file).ok()?;
    let context = Ctx::new(Container::Big, Endian::Little);
    let offset = header.e_shoff.try_into().ok()?;
    let sections = SectionHeader::parse(file, offset, header.e_shnum.into(), context).ok()?;
    // With very many sections, the first one's header holds this index.
    let names = match u32::from(header.e_shstrndx) {
        goblin::elf::section_header::SHN_XINDEX => sections.first()?.sh_link,
        index => index,
    };
    let names = file.get(usize::try_from(sections.get(names as usize)?.sh_offset).ok()?..)?;
    let section = |section: &SectionHeader| {
        let name = names.get(section.sh_name..)?;
        let name = name[..name.len().min(4 * MAX_NAME)].split(|&byte| byte == 0).next()?;
        Some((name, part(file, section.sh_offset, section.sh_size)?))
    };
    Some(sections.iter().filter_map(section).collect())
}

fn part(bytes: &Bytes, offset: u64, size: u64) -> Option<Bytes> {
    let end = offset.checked_add(size).filter(|&end| end <= bytes.len() as u64)?;
    Some(bytes.slice(offset as usize..end as usize))
}

/// A little-endian number of `N` bytes.
fn number<const N: usize>(bytes: &[u8], at: usize) -> Option<u64> {
    let bytes = bytes.get(at..)?.first_chunk::<N>()?;
    Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
