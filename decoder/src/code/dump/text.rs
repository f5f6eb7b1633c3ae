//! The lines of a dump, which may have passed through a terminal.

use std::borrow::Cow;
use std::ops::Range;

const ESCAPE: u8 = 0x1b;

/// Each line's place, with its line feed.
pub(super) fn line_ranges(text: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let ends = memchr::memchr_iter(b'\n', text).map(|at| at + 1).chain([text.len()]);
    let mut start = 0;
    ends.map(move |end| std::mem::replace(&mut start, end)..end).filter(|line| !line.is_empty())
}

/// Each line as [`plain`] text.
pub(super) fn lines(text: &[u8]) -> impl Iterator<Item = Cow<'_, str>> {
    line_ranges(text).map(|line| match plain(&text[line]) {
        Cow::Borrowed(line) => String::from_utf8_lossy(line),
        Cow::Owned(line) => String::from_utf8_lossy(&line).into_owned().into(),
    })
}

/// Whether a line has a carriage return or a colour code.
pub(super) fn is_from_terminal(line: &[u8]) -> bool {
    memchr::memchr2(ESCAPE, b'\r', line).is_some()
}

/// A line without its colour codes, and without white space at its end.
pub(super) fn plain(line: &[u8]) -> Cow<'_, [u8]> {
    if memchr::memchr(ESCAPE, line).is_none() {
        return line.trim_ascii_end().into();
    }
    let mut parts = line.split(|&byte| byte == ESCAPE);
    let mut plain = parts.next().unwrap_or_default().to_vec();
    for part in parts {
        // A control sequence is `[` and parameters, up to a letter.
        let end =
            part.strip_prefix(b"[").and_then(|it| it.iter().position(u8::is_ascii_alphabetic));
        plain.extend(&part[end.map_or(0, |end| end + 2)..]);
    }
    plain.truncate(plain.trim_ascii_end().len());
    plain.into()
}

/// The decimal number at the start of a text, and the rest.
pub(super) fn number(text: &str) -> Option<(u32, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// The number in a block's label, which is `BB3` in the ACO IR and `BB3:` in the assembly.
pub(super) fn block_label(line: &str) -> Option<u32> {
    number(line.strip_prefix("BB")?).filter(|(_, rest)| matches!(*rest, "" | ":")).map(|it| it.0)
}
