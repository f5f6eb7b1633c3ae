//! zlib and zstd, as LLVM uses them for debug sections and for offload bundles.

use std::io::Read;

#[derive(Clone, Copy)]
pub(super) enum Method {
    Zlib,
    Zstd,
}

/// Takes one stream from the front of `input`. `None` unless that gives exactly `size` bytes.
/// Memory grows with what comes out, not with what a header claims.
pub(super) fn inflate(method: Method, input: &mut &[u8], size: u64) -> Option<Vec<u8>> {
    let mut bytes = Vec::new();
    let most = size.saturating_add(1);
    match method {
        Method::Zlib => {
            flate2::bufread::ZlibDecoder::new(input).take(most).read_to_end(&mut bytes).ok()?;
        }
        // A linker compresses a large section in parts, each a frame of its own.
        Method::Zstd => loop {
            let frame = ruzstd::decoding::StreamingDecoder::new(&mut *input).ok()?;
            frame.take(most - bytes.len() as u64).read_to_end(&mut bytes).ok()?;
            if bytes.len() as u64 >= size {
                break;
            }
        },
    }
    (bytes.len() as u64 == size).then_some(bytes)
}
