/// Turns bytes from a capture into text that is safe to show: it ends at the first NUL, and invalid
/// UTF-8, control codes and characters that reorder or break a line become U+FFFD.
///
/// Every string that this crate hands out has been through here.
pub fn printable(bytes: &[u8]) -> String {
    if let Ok(text) = str::from_utf8(bytes)
        && bytes.iter().fold(true, |is_plain, byte| is_plain & matches!(byte, b' '..=b'~'))
    {
        return text.to_owned();
    }
    let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
    String::from_utf8_lossy(text)
        .chars()
        .map(|c| match c {
            '\t' | '\n' | '\r' => ' ',
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => char::REPLACEMENT_CHARACTER,
            c if c.is_control() => char::REPLACEMENT_CHARACTER,
            c => c,
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::printable;

    #[test]
    fn control_codes_never_survive() {
        assert_eq!(printable(b"a\x1b[2Jb\nc\xff\xc2\x9b\0rest"), "a\u{fffd}[2Jb c\u{fffd}\u{fffd}");
        assert_eq!(printable("影 \u{202e}x".as_bytes()), "影 \u{fffd}x");
    }
}
