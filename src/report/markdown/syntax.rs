//! Text that stays text. Escapes would not do: a forge links `@name` and `#27` even after a
//! backslash, and leaves only code alone.

use rgp_decoder::printable;

/// More backticks than `text` has in a row, and at least `least`.
fn delimiter(text: &str, least: usize) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

/// A code span, on one line.
pub fn code(text: &str) -> String {
    let text = printable(text.as_bytes());
    let (text, ticks) = (text.trim(), delimiter(&text, 1));
    let space =
        if text.is_empty() || text.starts_with('`') || text.ends_with('`') { " " } else { "" };
    format!("{ticks}{space}{text}{space}{ticks}")
}

/// A code block that no line of `text` can close.
pub fn fenced(language: &str, text: &str) -> String {
    let fence = delimiter(text, 3);
    let lines = text.lines().map(|line| printable(line.as_bytes()) + "\n");
    format!("{fence}{language}\n{}{fence}\n", String::from_iter(lines))
}
