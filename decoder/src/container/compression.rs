//! Whole files that were packed with gzip or zstd.

use std::io::{self, BufRead, Read};

use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// How a whole file is packed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// One gzip member, or several in a row.
    Gzip,
    /// One zstd frame, or several in a row.
    Zstd,
}

impl Compression {
    /// By a file's first four bytes. `None` if it is not packed.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        match bytes {
            [0x1f, 0x8b, ..] => Some(Self::Gzip),
            // The second is a skippable frame, with which pzstd starts.
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Some(Self::Zstd),
            _ => None,
        }
    }

    /// `gzip` or `zstd`.
    pub fn name(self) -> &'static str {
        ["gzip", "zstd"][self as usize]
    }

    /// A reader of the contents. Of a damaged file it gives what it can, and then an error.
    pub fn decompress<'a>(self, input: impl BufRead + 'a) -> Box<dyn Read + 'a> {
        match self {
            Self::Gzip => Box::new(flate2::bufread::MultiGzDecoder::new(input)),
            Self::Zstd => Box::new(Frames { input, frame: FrameDecoder::new(), damage: None }),
        }
    }
}

/// ruzstd's own reader stops after one frame, checks no checksum, and keeps back its last window
/// when the input is cut short.
struct Frames<R> {
    input: R,
    frame: FrameDecoder,
    /// Reported once all that came before it has been read.
    damage: Option<io::Error>,
}

impl<R: BufRead> Frames<R> {
    /// Returns false at the end of the input.
    fn next_frame(&mut self) -> io::Result<bool> {
        let stated = self.frame.get_checksum_from_data();
        if stated.is_some() && stated != self.frame.get_calculated_checksum() {
            return Err(io::Error::other("its checksum is wrong"));
        }
        while !self.input.fill_buf()?.is_empty() {
            match self.frame.reset(&mut self.input) {
                Ok(()) => return Ok(true),
                Err(FrameDecoderError::ReadFrameHeaderError(ReadFrameHeaderError::SkipFrame {
                    length,
                    ..
                })) => io::copy(&mut self.input.by_ref().take(length.into()), &mut io::sink())?,
                Err(error) => return Err(io::Error::other(error)),
            };
        }
        Ok(false)
    }
}

impl<R: BufRead> Read for Frames<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        /// An empty last block, and room for a checksum.
        const END_OF_FRAME: &[u8] = &[1, 0, 0, 0, 0, 0, 0];
        let one_block = || BlockDecodingStrategy::UptoBlocks(1);
        while self.frame.can_collect() == 0 {
            if let Some(damage) = self.damage.take() {
                return Err(damage);
            } else if self.frame.is_finished() {
                if !self.next_frame()? {
                    return Ok(0);
                }
            } else if self.frame.decode_blocks(&mut self.input, one_block()).is_err() {
                self.damage = Some(io::Error::other("a block cannot be read"));
                _ = self.frame.decode_blocks(END_OF_FRAME, one_block());
            }
        }
        self.frame.read(buffer)
    }
}

#[cfg(test)]
mod tests {
    use ruzstd::encoding::{CompressionLevel, compress_to_vec};

    use super::*;

    fn zstd(bytes: &[u8]) -> Vec<u8> {
        compress_to_vec(bytes, CompressionLevel::Uncompressed)
    }

    fn unzstd(packed: &[u8]) -> (Vec<u8>, bool) {
        let mut bytes = Vec::new();
        let outcome = Compression::of(packed).unwrap().decompress(packed).read_to_end(&mut bytes);
        (bytes, outcome.is_ok())
    }

    #[test]
    fn frames_are_joined_and_skippable_ones_skipped() {
        let skippable = vec![0x50, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 9, 9];
        let packed = [skippable.clone(), zstd(b"one "), skippable, zstd(b"two")].concat();
        assert_eq!(unzstd(&packed), (b"one two".to_vec(), true));
    }

    #[test]
    fn a_cut_frame_gives_its_whole_blocks() {
        let plain: Vec<u8> = (0..300_000u32).map(|index| (index % 251) as u8).collect();
        let (bytes, whole) = unzstd(&zstd(&plain)[..290_000]);
        assert!(!whole);
        assert!(bytes == plain[..2 << 17], "{} bytes", bytes.len());
    }

    #[test]
    fn a_changed_byte_fails_the_checksum() {
        let mut packed = zstd(b"some bytes that are stored as they are");
        packed[20] ^= 1;
        assert!(!unzstd(&packed).1);
    }
}
