//! The part of a report that is short enough to paste.

use std::io::{self, Write};

use crate::report::table::{Format, Table};

/// Unless the user asks for a number of rows.
pub const MAX_LINES: usize = 30;
/// Of a range that the user selected.
pub const MAX_RANGE: usize = 100;
/// In characters. Only a very long name reaches it.
const MAX_WIDTH: usize = 240;

#[derive(Clone, Debug, Default)]
pub struct Excerpt {
    pub(super) text: String,
    /// Says which part this is. It is Markdown, so it holds nothing from a capture.
    pub(super) caption: String,
    /// What a reader must know to trust the figures.
    pub(super) notes: Vec<String>,
}

impl Excerpt {
    /// The first `most` lines that `write` gives. It is stopped there, by an error.
    pub fn of<E: From<io::Error>>(
        most: usize,
        write: impl FnOnce(&mut dyn Write) -> Result<(), E>,
    ) -> Result<Self, E> {
        let mut head = Head { bytes: Vec::new(), room: most, is_cut: false };
        write(&mut head).or_else(|error| if head.is_cut { Ok(()) } else { Err(error) })?;
        let clip = |line: &str| match line.char_indices().nth(MAX_WIDTH) {
            Some((end, _)) => format!("{}…\n", &line[..end]),
            None => format!("{line}\n"),
        };
        let text = String::from_utf8_lossy(&head.bytes).trim_end().lines().map(clip).collect();
        let caption = if head.is_cut { format!("The first {most} lines") } else { String::new() };
        Ok(Self { text, caption, notes: Vec::new() })
    }

    /// All of a table, which the caller has cut to size.
    pub fn of_table(table: &Table) -> Self {
        Self::of(usize::MAX, |out| table.write(Format::Text, out)).expect("memory takes it all")
    }

    /// `caption` must hold no text from a capture.
    pub fn captioned(self, caption: String) -> Self {
        Self { caption, ..self }
    }

    /// Says that it has only the first of `all` items, if that is so.
    pub fn first_of(self, shown: usize, all: usize, items: &str) -> Self {
        let all_shown = indicatif::HumanCount(all as u64);
        if shown < all {
            self.captioned(format!("The first {shown} of {all_shown} {items}"))
        } else {
            self
        }
    }

    pub fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }
}

/// Takes `room` more lines, and refuses what follows.
struct Head {
    bytes: Vec<u8>,
    room: usize,
    is_cut: bool,
}

impl Write for Head {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let Some(line) = bytes.split_inclusive(|&byte| byte == b'\n').next() else { return Ok(0) };
        if self.room == 0 {
            self.is_cut = true;
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.bytes.extend(line);
        self.room -= usize::from(line.ends_with(b"\n"));
        Ok(line.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
