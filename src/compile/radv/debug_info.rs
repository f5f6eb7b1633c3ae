//! Gives source lines to the code that a game would run.
//!
//! `RADV_DEBUG=nirdebuginfo` changes the machine code: ACO schedules it and allocates its registers
//! differently. But the NIR stays the same, and so do the numbers of ACO's temporaries, by which the
//! decoder finds each instruction's line. So the pipeline is compiled with it and without it, and
//! the comments of the one dump are put into the other.

/// Starts a function of the NIR.
const NIR: &str = "impl ";
/// Follows the label of a block of the ACO IR.
const ACO_BLOCK: &str = "/* logical preds:";

/// The dump `plain`, with the debug info of `annotated`. `None` unless both have the same NIR, and
/// the same blocks in their ACO IR.
pub fn transfer(plain: &str, annotated: &str) -> Option<String> {
    let is_ir =
        |paragraph: &Vec<&str>| [NIR, ACO_BLOCK].iter().any(|it| paragraph[0].starts_with(it));
    let mut sources = paragraphs(annotated).into_iter().filter(is_ir);
    let mut lines = Vec::new();
    for paragraph in paragraphs(plain) {
        if !is_ir(&paragraph) {
            lines.extend(paragraph);
            continue;
        }
        let source = sources.next().filter(|source| source[0] == paragraph[0])?;
        if paragraph[0].starts_with(ACO_BLOCK) {
            lines.extend(with_comments(&paragraph, &source));
        } else if bare_nir(&paragraph) == bare_nir(&source) {
            lines.extend(source);
        } else {
            return None;
        }
    }
    sources.next().is_none().then(|| lines.join("\n") + "\n")
}

/// Each is a line that is not indented, and the lines below it that are.
fn paragraphs(dump: &str) -> Vec<Vec<&str>> {
    let lines = Vec::from_iter(dump.lines());
    let paragraphs = lines.chunk_by(|_, next| next.is_empty() || next.starts_with([' ', '\t']));
    paragraphs.map(<[_]>::to_vec).collect()
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with("//")
}

/// Its words, without what debug info adds: comments, and names such as that in `%43.depth`.
fn bare_nir<'a>(lines: &[&'a str]) -> Vec<&'a str> {
    let code = lines.iter().filter(|line| !is_comment(line));
    let bare = |word: &'a str| match word.find('%') {
        Some(at) => &word[..at + 1 + word[at + 1..].bytes().take_while(u8::is_ascii_digit).count()],
        None => word,
    };
    code.flat_map(|line| line.split_whitespace()).map(bare).collect()
}

/// Puts each comment of `annotated` as far down in the block as it is there.
fn with_comments<'a>(plain: &[&'a str], annotated: &[&'a str]) -> Vec<&'a str> {
    let mut plain = plain.iter().copied();
    let line = |&line: &&'a str| if is_comment(line) { Some(line) } else { plain.next() };
    let mut lines = Vec::from_iter(annotated.iter().filter_map(line));
    lines.extend(plain);
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    const PLAIN: &str = "impl main {\n  32 %1 = fadd %0, %0\n}\nBB0\n/* logical preds: */\n\
        \tload\n\tadd\n\tcopy\ndisasm:\n\tplain code\n";
    const ANNOTATED: &str = "name: a.frag\nimpl main {\n  // 0x10 a.frag:3:0\n  32   %1.sum = fadd %0, %0\n}\n\
        BB0\n/* logical preds: */\n\t// 0x10 a.frag:3:0\n\tadd\n\tload\ndisasm:\n\tother code\n";

    #[test]
    fn the_comments_come_over_and_the_code_stays() {
        let expected = "impl main {\n  // 0x10 a.frag:3:0\n  32   %1.sum = fadd %0, %0\n}\nBB0\n\
            /* logical preds: */\n\t// 0x10 a.frag:3:0\n\tload\n\tadd\n\tcopy\ndisasm:\n\tplain code\n";
        assert_eq!(transfer(PLAIN, ANNOTATED).unwrap(), expected);
    }

    #[test]
    fn nothing_comes_over_from_other_ir() {
        for (from, to) in
            [("fadd", "fmul"), ("%1.", "%2."), ("preds:", "preds: BB1"), ("disasm:", ACO_BLOCK)]
        {
            assert_eq!(transfer(PLAIN, &ANNOTATED.replace(from, to)), None, "{to}");
        }
    }
}
