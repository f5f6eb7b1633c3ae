//! The messages between this program and the child process that holds the library.
//!
//! ```text
//! parent            child
//!              <--  Ready or Failed
//! Stream       -->
//!              <--  Fetch             \
//! Instruction  -->                     | any number, in any order
//!              <--  Wave, Note        /
//!              <--  Done or Failed
//! ```

use std::io::{self, Read, Write};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// The tokens of one recording.
    Stream,
    /// Its size in one byte, then its text. Empty if the library is to get an error.
    Instruction,
    Ready,
    /// An [`abi::Pc`](super::abi::Pc).
    Fetch,
    /// An [`abi::Life`](super::abi::Life), then each [`abi::Instruction`](super::abi::Instruction).
    Wave,
    /// The library's remark on a stream, as text.
    Note,
    /// The nanoseconds spent in the library, as a `u64`.
    Done,
    /// Why, as text.
    Failed,
}

pub struct Message {
    pub kind: Kind,
    pub body: Vec<u8>,
}

pub fn send(out: &mut impl Write, kind: Kind, parts: &[&[u8]]) -> io::Result<()> {
    let size: u64 = parts.iter().map(|part| part.len() as u64).sum();
    out.write_all(&(size << 8 | kind as u64).to_le_bytes())?;
    parts.iter().try_for_each(|part| out.write_all(part))?;
    out.flush()
}

/// `None` once the other side has gone, or sends what is no message.
pub fn receive(input: &mut impl Read) -> Option<Message> {
    use Kind::*;
    let mut header = [0; 8];
    input.read_exact(&mut header).ok()?;
    let kinds = [Stream, Instruction, Ready, Fetch, Wave, Note, Done, Failed];
    let kind = kinds.into_iter().find(|&kind| kind as u8 == header[0])?;
    let size = u64::from_le_bytes(header) >> 8;
    let mut body = Vec::with_capacity(size.min(1 << 20) as usize);
    (input.take(size).read_to_end(&mut body).ok()? as u64 == size).then_some(Message { kind, body })
}
