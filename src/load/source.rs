//! The bytes of a capture, however they travel: in a file or through a pipe, plain or compressed.

use std::fs::File;
use std::io::{self, BufRead, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use anyhow::{Context, Result, bail};
use bytes::Bytes;
use rgp_decoder::code;
use rgp_decoder::container::{Capture, Compression, Error};

use super::runs::Run;
use super::{Phase, Progress};
use crate::exit::OUT_OF_MEMORY;
use crate::paths::{FileId, display_path};

pub(super) static DEMO: &[u8] = include_bytes!("../../assets/scene-gfx1100.rgp");

/// The most that is read into memory, from a pipe or a decompressor. A plain file is mapped, and
/// has no limit.
const MAX_UNMAPPED_BYTES: u64 = 8 << 30;
/// A larger file is mapped even if a copy was asked for.
const MAX_COPIED_BYTES: usize = 2 << 30;
const COPY_STEP_BYTES: usize = 8 << 20;
/// Enough to tell all formats apart.
const MAGIC_BYTES: u64 = 8;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Source {
    File(PathBuf),
    Stdin,
    /// The modelled capture that is built in.
    Demo,
}

impl From<PathBuf> for Source {
    fn from(path: PathBuf) -> Self {
        if path == Path::new("-") { Self::Stdin } else { Self::File(path) }
    }
}

impl std::fmt::Display for Source {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.path().map_or_else(|| self.name(), display_path))
    }
}

#[derive(Default)]
pub(super) struct Contents {
    pub bytes: Bytes,
    pub id: Option<FileId>,
    file: Option<File>,
    pub damage: Option<String>,
}

impl Contents {
    /// Call it after decoding, which gives a driver that is still writing the time to show it.
    pub fn warnings(&self) -> Vec<String> {
        let size = self.file.as_ref().and_then(|file| file.metadata().ok()).map(|now| now.len());
        let changed = size.filter(|&size| size != self.bytes.len() as u64).map(|size| {
            format!(
                "the file went from {} to {size} bytes while it was read; \
                 open it again once nothing is writing to it",
                self.bytes.len()
            )
        });
        self.damage.iter().cloned().chain(changed).collect()
    }
}

impl Source {
    pub fn path(&self) -> Option<&Path> {
        if let Self::File(path) = self { Some(path) } else { None }
    }

    /// The files that must not be overwritten.
    pub fn files(&self) -> Vec<FileId> {
        match self.path().and_then(Run::named) {
            Some(run) => run.file_ids(),
            None => Vec::from_iter(self.file_id()),
        }
    }

    /// Standard input can be a file too.
    fn file_id(&self) -> Option<FileId> {
        match self {
            Self::File(path) => FileId::of_path(path),
            Self::Stdin => FileId::of_path(Path::new("/dev/stdin")),
            Self::Demo => None,
        }
    }

    pub(super) fn name(&self) -> String {
        match self {
            Self::File(path) => display_path(path.file_name().map_or(path, Path::new)),
            Self::Stdin => "stdin".into(),
            Self::Demo => "demo".into(),
        }
    }

    pub(super) fn read(&self, copy: bool, progress: &Progress) -> Result<Contents> {
        let contents = match self {
            Self::Demo => Contents { bytes: Bytes::from_static(DEMO), ..Contents::default() },
            Self::Stdin if io::stdin().is_terminal() => {
                bail!("it is a terminal; pipe a capture in, or name its file")
            }
            Self::Stdin => read_stream(io::stdin().lock(), is_known, progress, MAX_UNMAPPED_BYTES)?,
            Self::File(path) => read_file(path, is_known, copy, progress)?,
        };
        Ok(Contents { id: self.file_id(), ..contents })
    }
}

/// A text, such as a log, which may be compressed too.
pub(super) fn read_text(path: &Path, copy: bool, progress: &Progress) -> Result<Contents> {
    anyhow::ensure!(!path.is_dir(), "it is a folder; name the file");
    read_file(path, |start| !start.contains(&0), copy, progress)
}

/// Whether a stream that starts with these bytes is worth reading to its end.
type Filter = fn(&[u8]) -> bool;

fn is_known(magic: &[u8]) -> bool {
    is_capture(magic) || code::is_elf(magic) || code::is_bundle(magic)
}

fn read_file(path: &Path, filter: Filter, copy: bool, progress: &Progress) -> Result<Contents> {
    if path.is_dir() {
        bail!(
            "it is a folder; name one capture in it, which `rgp-tui summary FOLDER` helps to pick"
        );
    }
    let file = File::open(path).context("cannot open it")?;
    let map = match file.metadata()?.is_file().then(|| map(&file)) {
        Some(Ok(map)) => map,
        Some(Err(error)) if error.kind() == io::ErrorKind::OutOfMemory => bail!(OUT_OF_MEMORY),
        // Pipes and devices cannot be mapped, and neither can the files of a few file systems.
        _ => return read_stream(file, filter, progress, MAX_UNMAPPED_BYTES),
    };
    progress.bytes_total.store(map.len() as u64, Ordering::Relaxed);
    let bytes = match map.len() {
        size @ ..=MAX_COPIED_BYTES if copy => match copy_of(&file, size, progress) {
            Err(error) if error.kind() == io::ErrorKind::OutOfMemory => bail!(OUT_OF_MEMORY),
            copied => copied.context("cannot read it")?,
        },
        _ => Bytes::from_owner(map),
    };
    if Compression::of(&bytes).is_some() {
        progress.bytes_read.store(0, Ordering::Relaxed);
        return read_stream(&bytes[..], filter, progress, MAX_UNMAPPED_BYTES);
    }
    Ok(Contents { bytes, file: Some(file), ..Contents::default() })
}

/// A file that has no magic number to go by.
pub(super) fn read_whole(path: &Path, copy: bool) -> io::Result<Bytes> {
    match File::open(path).and_then(|file| map(&file)) {
        Ok(map) if !copy || map.len() > MAX_COPIED_BYTES => Ok(Bytes::from_owner(map)),
        _ => std::fs::read(path).map(Into::into),
    }
}

/// The first `size` bytes, or as many as the file has by then.
fn copy_of(file: &File, size: usize, progress: &Progress) -> io::Result<Bytes> {
    let mut memory = memmap2::MmapMut::map_anon(size)?;
    // The first touch of small pages takes longer than the copy.
    #[cfg(target_os = "linux")]
    let _ = memory.advise(memmap2::Advice::HugePage);
    let (mut input, mut filled) = (Counted { input: file, progress }, 0);
    while let count @ 1.. = input.read(&mut memory[filled..size.min(filled + COPY_STEP_BYTES)])? {
        filled += count;
    }
    Ok(Bytes::from_owner(memory).slice(..filled))
}

#[allow(unsafe_code, reason = "a capture of several GB is not copied")]
fn map(file: &File) -> io::Result<memmap2::Mmap> {
    // SAFETY: another process can still change the file. The parsers check every access against
    // the length of the map, and a page that is gone ends the program with a message.
    unsafe { memmap2::Mmap::map(file) }
}

fn read_stream(
    input: impl Read,
    filter: Filter,
    progress: &Progress,
    limit: u64,
) -> Result<Contents> {
    let (compression, mut input) = unpack(Counted { input, progress }).context("cannot read it")?;
    if compression.is_some() {
        progress.enter(Phase::Decompressing);
    }
    let mut bytes = Vec::new();
    let mut outcome = input.by_ref().take(MAGIC_BYTES).read_to_end(&mut bytes);
    // Anything else is refused for its first bytes, however many follow.
    if outcome.is_ok() && filter(&bytes) {
        outcome = input.take(limit).read_to_end(&mut bytes);
    }
    let advice = "save it as an uncompressed file, which may be of any size";
    let damage = match (outcome, compression) {
        _ if bytes.len() as u64 > limit => {
            bail!(
                "it holds more than {} GiB, the limit for piped and compressed input; {advice}",
                limit >> 30
            )
        }
        (Ok(_), _) => None,
        (Err(error), _) if error.kind() == io::ErrorKind::OutOfMemory => {
            bail!("it does not fit in memory; {advice}")
        }
        (Err(error), None) => return Err(error).context("cannot read it"),
        (Err(error), Some(compression)) => {
            let damage =
                format!("its {} data is cut short or damaged ({error})", compression.name());
            if bytes.is_empty() {
                bail!("{damage}; copy it again");
            }
            Some(format!(
                "{damage}; the {} bytes that came out may be wrong or too few",
                bytes.len()
            ))
        }
    };
    Ok(Contents { bytes: bytes.into(), damage, ..Contents::default() })
}

/// Looks at the first bytes, and puts a decompressor in front if they ask for one.
fn unpack<'a>(mut input: impl Read + 'a) -> io::Result<(Option<Compression>, Box<dyn Read + 'a>)> {
    let mut magic = Vec::new();
    input.by_ref().take(MAGIC_BYTES).read_to_end(&mut magic)?;
    let compression = Compression::of(&magic);
    let input: Box<dyn BufRead> = Box::new(BufReader::new(io::Cursor::new(magic).chain(input)));
    Ok((compression, if let Some(kind) = compression { kind.decompress(input) } else { input }))
}

/// Whether a file starts as a capture does, compressed or not.
pub(super) fn holds_capture(path: &Path) -> io::Result<bool> {
    let mut magic = Vec::new();
    unpack(File::open(path)?)?.1.take(MAGIC_BYTES).read_to_end(&mut magic)?;
    Ok(magic.len() as u64 == MAGIC_BYTES && is_capture(&magic))
}

fn is_capture(magic: &[u8]) -> bool {
    !matches!(Capture::parse(Bytes::copy_from_slice(magic)), Err(Error::Foreign | Error::Empty))
}

struct Counted<'a, R> {
    input: R,
    progress: &'a Progress,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.progress.bytes_read.fetch_add(count as u64, Ordering::Relaxed);
        crate::cancel::check();
        Ok(count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn endless_input_ends_at_the_limit() {
        let endless = DEMO.chain(io::repeat(0));
        let error = read_stream(endless, is_known, &Progress::default(), 1 << 20).err().unwrap();
        assert!(error.to_string().contains("the limit for piped and compressed input"), "{error}");
    }

    #[test]
    fn endless_foreign_input_is_not_read_past_its_start() {
        let contents =
            read_stream(io::repeat(b'y'), is_known, &Progress::default(), u64::MAX).unwrap();
        assert_eq!(contents.bytes, "yyyyyyyy");
    }

    #[test]
    fn a_file_that_grows_while_it_is_read_gets_a_warning() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        io::copy(&mut &DEMO[..1000], &mut file).unwrap();
        let contents = read_file(file.path(), is_known, false, &Progress::default()).unwrap();
        assert!(contents.warnings().is_empty());
        io::copy(&mut &DEMO[1000..1500], &mut file).unwrap();
        assert!(contents.warnings()[0].contains("went from 1000 to 1500 bytes"));
    }
}
