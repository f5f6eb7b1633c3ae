//! From a file's bytes to all that it holds, in one call.

use std::io::Read;

use bytes::Bytes;

use crate::code::{self, Program};
use crate::container::{self, Capture, Compression};
use crate::trace::Trace;
use crate::{Problem, Progress, Rule, decode};

/// The most that a packed file may hold, in bytes.
const MAX_UNPACKED_BYTES: u64 = 8 << 30;

/// What [`open`] found in a file.
#[derive(Debug)]
#[non_exhaustive]
pub struct Opened {
    /// The container: the GPU, the counters and the queues. `None` for a file of code alone.
    pub capture: Option<Capture>,
    /// The functions and their instructions.
    pub program: Program,
    /// The waves and events. It is empty for a file of code alone.
    pub trace: Trace,
    /// What was wrong with the packing.
    damage: Option<Problem>,
}

impl Opened {
    /// All that is damaged or missing, outermost layer first.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        let of_capture = self.capture.iter().flat_map(|capture| &capture.problems);
        self.damage
            .iter()
            .chain(of_capture)
            .chain(self.program.problems())
            .chain(&self.trace.problems)
    }
}

/// Why a file holds nothing that can be shown.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum OpenError {
    /// It is no capture, or none of it can be read.
    #[error(transparent)]
    Container(#[from] container::Error),
    /// It is an ELF or an offload bundle with no code that can be listed.
    #[error(transparent)]
    Code(#[from] code::Error),
    /// It is packed, and nothing or too much comes out.
    #[error("{0}")]
    Packing(Problem),
}

/// Reads a file as rgp-tui does when it is given no flags.
///
/// The file is an `.rgp` capture, a code object, an offload bundle or a HIP program, and may be packed
/// with gzip or zstd. A trace is decoded with the [built-in rules](Rule::built_in), with learning and
/// with repair. Damage that leaves anything to show is in [`Opened::problems`].
///
/// ```
/// let error = rgp_decoder::open(b"some text".to_vec()).unwrap_err();
/// assert!(error.to_string().starts_with("not an .rgp capture"));
/// ```
pub fn open(bytes: impl Into<Bytes>) -> Result<Opened, OpenError> {
    let (bytes, damage) = unpack(bytes.into())?;
    if code::is_elf(&bytes) || code::is_bundle(&bytes) {
        let program = Program::from_binary(bytes, None)?;
        return Ok(Opened { capture: None, program, trace: Trace::default(), damage });
    }
    let capture = Capture::parse(bytes)?;
    let program = Program::from_capture(&capture);
    let trace = decode(&capture, &program, &Rule::built_in(), &Progress::default());
    Ok(Opened { capture: Some(capture), program, trace, damage })
}

fn unpack(file: Bytes) -> Result<(Bytes, Option<Problem>), OpenError> {
    let Some(compression) = Compression::of(&file) else { return Ok((file, None)) };
    let mut bytes = Vec::new();
    let outcome =
        compression.decompress(&file[..]).take(MAX_UNPACKED_BYTES + 1).read_to_end(&mut bytes);
    let problem = |what: &str| Problem::new(format!("its {} data {what}", compression.name()));
    if bytes.len() as u64 > MAX_UNPACKED_BYTES {
        return Err(OpenError::Packing(problem("holds more than 8 GiB; unpack it first")));
    }
    let damage = outcome.err().map(|error| problem(&format!("is cut short or damaged ({error})")));
    match damage {
        Some(damage) if bytes.is_empty() => Err(OpenError::Packing(damage)),
        _ => Ok((bytes.into(), damage)),
    }
}
