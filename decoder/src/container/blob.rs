use crate::Problem;
use bytes::Bytes;
use ruzstd::decoding::StreamingDecoder;
use std::fmt;
use std::io::Read;
use std::sync::{Arc, OnceLock};

/// The bytes of a stream or a code object: a slice of the file, or decompressed on first use.
#[derive(Clone)]
pub struct Blob {
    stored: Bytes,
    zstd: Option<Arc<Zstd>>,
}

struct Zstd {
    offset: u64,
    size: u64,
    cut_short: bool,
    decompressed: OnceLock<Result<Bytes, Problem>>,
}

impl Blob {
    pub(crate) fn plain(stored: Bytes) -> Self {
        Self { stored, zstd: None }
    }

    /// A Zstandard frame at `offset` in the file, which is said to hold `size` bytes.
    pub(super) fn zstd(stored: Bytes, offset: u64, size: u64, cut_short: bool) -> Self {
        let zstd = Zstd { offset, size, cut_short, decompressed: OnceLock::new() };
        Self { stored, zstd: Some(Arc::new(zstd)) }
    }

    /// Fails only when compressed data is damaged.
    pub fn bytes(&self) -> Result<Bytes, Problem> {
        match &self.zstd {
            None => Ok(self.stored.clone()),
            Some(zstd) => zstd.decompressed.get_or_init(|| zstd.decompress(&self.stored)).clone(),
        }
    }

    /// The number of bytes, without decompressing. For compressed data this is the file's claim,
    /// which suits a progress bar but must not size a buffer.
    pub fn len(&self) -> u64 {
        self.zstd.as_ref().map_or(self.stored.len() as u64, |zstd| zstd.size)
    }

    /// Whether [`Self::len`] is 0. This decompresses nothing.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

impl Zstd {
    fn decompress(&self, stored: &[u8]) -> Result<Bytes, Problem> {
        let damaged = |cause: &str| {
            Problem::at(self.offset, format!("compressed data is left out because {cause}"))
        };
        let mut decoder =
            StreamingDecoder::new(stored).map_err(|_| damaged("its header is damaged"))?;
        // The buffer grows with what really comes out, and stops just past the stated size.
        let mut bytes = Vec::new();
        let outcome = decoder.by_ref().take(self.size.saturating_add(1)).read_to_end(&mut bytes);
        let frame = decoder.into_frame_decoder();
        let checksum = frame.get_checksum_from_data();
        match outcome {
            Err(error) if error.kind() == std::io::ErrorKind::OutOfMemory => {
                Err(damaged("it does not fit in memory"))
            }
            Err(_) if self.cut_short => Ok(bytes.into()),
            Err(_) => Err(damaged("it is damaged")),
            Ok(size) if size as u64 != self.size => Err(damaged("it is not of its stated size")),
            Ok(_) if checksum.is_some() && checksum != frame.get_calculated_checksum() => {
                Err(damaged("its checksum is wrong"))
            }
            Ok(_) => Ok(bytes.into()),
        }
    }
}

impl fmt::Debug for Blob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Blob({} bytes)", self.len())
    }
}
