//! The raw token streams, one row for each token.

use std::io::{self, Write};

use rgp_decoder::container::Capture;
use rgp_decoder::trace::Stream;

use super::table::{Cell, Format, Layout, write_rows};

const COLUMNS: [Layout; 8] = [
    Layout::right("se", 2),
    Layout::right("recording", 1),
    Layout::right("offset", 9),
    Layout::right("nibble", 1),
    Layout::right("time", 10),
    Layout::left("token", 14),
    Layout::left("bits", 18),
    Layout::left("detail", 0),
];

/// `read` hears how many bytes of the streams are done.
pub fn write(
    capture: &Capture,
    streams: &[&Stream],
    read: impl Fn(u64),
    format: Format,
    out: &mut dyn Write,
) -> io::Result<()> {
    let (read, mut before) = (&read, 0);
    let rows = streams.iter().flat_map(|stream| {
        let done = before;
        before += stream.bytes.len() as u64;
        rgp_decoder::tokens(capture, stream).map(move |token| -> [Cell; COLUMNS.len()] {
            read(done + token.offset.saturating_sub(stream.bytes.start as u64));
            [
                stream.shader_engine.into(),
                stream.recording.into(),
                token.offset.into(),
                u8::from(token.high_nibble).into(),
                token.time.into(),
                Cell::Text(token.name.into()),
                Cell::Text(format!("{:#x}", token.bits)),
                Cell::Text(token.detail()),
            ]
        })
    });
    write_rows(&COLUMNS, rows, format, out)
}
