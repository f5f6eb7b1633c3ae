//! Text measured in terminal cells, and numbers made to fit.

use ratatui::style::Style;
use ratatui::text::Span;
use unicode_width::UnicodeWidthStr;

/// Stands for a figure that is not known.
pub const UNKNOWN: &str = "?";
/// Numbers of this size and more are shown without a fraction.
pub const WHOLE_FROM: f64 = 9.95;

pub fn width(text: &str) -> usize {
    text.width()
}

/// The longest start of `text` that fits in `cells`.
fn head(text: &str, cells: usize) -> &str {
    let span = Span::raw(text);
    let (mut used, mut end) = (0, 0);
    for grapheme in span.styled_graphemes(Style::new()) {
        used += grapheme.symbol.width();
        if used > cells {
            break;
        }
        end += grapheme.symbol.len();
    }
    &text[..text.floor_char_boundary(end)]
}

/// At most `cells` wide, ending in `…` if it had to be cut.
pub fn clip(text: &str, cells: usize) -> String {
    match cells {
        _ if width(text) <= cells => text.to_owned(),
        0 => String::new(),
        _ => format!("{}…", head(text, cells - 1)),
    }
}

/// Exactly `cells` wide, aligned left.
pub fn left(text: &str, cells: usize) -> String {
    let text = clip(text, cells);
    let padding = " ".repeat(cells.saturating_sub(width(&text)));
    text + &padding
}

/// Exactly `cells` wide, aligned right.
pub fn right(text: &str, cells: usize) -> String {
    let text = clip(text, cells);
    " ".repeat(cells.saturating_sub(width(&text))) + &text
}

/// Breaks at spaces into lines of at most `cells`. A longer word is split.
pub fn wrap(text: &str, cells: usize) -> Vec<String> {
    let (mut lines, mut rest) = (Vec::new(), text);
    loop {
        let fits = head(rest, cells.max(2));
        if fits.len() == rest.len() || fits.is_empty() {
            lines.push(fits.to_owned());
            return lines;
        }
        let ends_word = rest[fits.len()..].starts_with(' ');
        let space = fits.rfind(' ').filter(|&at| at > 0 && !ends_word);
        let (line, after) = rest.split_at(space.unwrap_or(fits.len()));
        lines.push(line.trim_end().to_owned());
        rest = after.trim_start();
    }
}

/// `1,234,567`.
pub fn grouped(value: u64) -> String {
    match value {
        ..1000 => value.to_string(),
        _ => format!("{},{:03}", grouped(value / 1000), value % 1000),
    }
}

/// Three digits and a prefix: `987`, `3.71k`, `25.4k`, `7.83M`.
pub fn compact(value: f64) -> String {
    let (mut scaled, mut prefixes) = (value, ["k", "M", "G", "T", "P", "E"].into_iter());
    let mut prefix = "";
    while scaled.abs() >= 999.5
        && let Some(next) = prefixes.next()
    {
        (scaled, prefix) = (scaled / 1000.0, next);
    }
    if prefix.is_empty() { format!("{scaled:.0}") } else { three_digits(scaled) + prefix }
}

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value.abs() < 99.95) + usize::from(value.abs() < 9.995);
    format!("{value:.decimals$}")
}

/// In full if that fits in `cells`, and else compact. A small fraction keeps one decimal.
pub fn number(value: f64, cells: usize) -> String {
    let sign = if value <= -0.05 { "-" } else { "" };
    let full = match value.abs() {
        size if size < WHOLE_FROM && size.fract() != 0.0 => format!("{sign}{size:.1}"),
        size => format!("{sign}{}", grouped(size.round() as u64)),
    };
    if full.len() <= cells { full } else { compact(value) }
}

/// `412ns`, `3.71µs`, `16.7ms`.
pub fn duration(seconds: f64) -> String {
    let units = [(1e9, "ns"), (1e6, "µs"), (1e3, "ms")];
    let fitting = units.into_iter().find(|(scale, _)| seconds.abs() * scale < 999.5);
    let (scale, unit) = fitting.unwrap_or((1.0, "s"));
    if seconds == 0.0 { "0".into() } else { three_digits(seconds * scale) + unit }
}

/// The same, without its decimals if they make it wider than `cells`.
pub fn duration_within(seconds: f64, cells: usize) -> String {
    let full = duration(seconds);
    let number = full.trim_end_matches(char::is_alphabetic);
    match number.parse::<f64>() {
        Ok(value) if width(&full) > cells => format!("{value:.0}{}", &full[number.len()..]),
        _ => full,
    }
}

/// A share from 0 to 1, as `56.6%`.
pub fn percent(share: f64) -> String {
    match share {
        1.0 => "100%".into(),
        // Rounding would claim the whole, and take a cell more than any other share.
        0.999..1.0 => "99.9%".into(),
        -0.0005..=0.0 => "0.0%".into(),
        _ => format!("{:.1}%", share * 100.0),
    }
}

/// `part` of `whole` with `decimals`, where only all is `100%` and only none is `0%`.
pub fn strict_percent(part: u64, whole: u64, decimals: usize) -> String {
    let step = 0.1_f64.powi(decimals as i32);
    match 100.0 * part as f64 / whole as f64 {
        _ if part == 0 => "0%".into(),
        _ if part == whole => "100%".into(),
        share if share <= step / 2.0 => format!("<{step:.decimals$}%"),
        share if share >= 100.0 - step / 2.0 => format!(">{:.decimals$}%", 100.0 - step),
        share => format!("{share:.decimals$}%"),
    }
}

/// `1 wave`, `1,200 waves`.
pub fn count(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// A bar that is `share` of `cells` long, to an eighth of a cell.
pub fn bar(share: f64, cells: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * cells as f64 * 8.0).round() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

/// One cell of a column chart. Anything above 0 shows.
pub fn level(share: f64) -> char {
    [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'][(share.clamp(0.0, 1.0) * 8.0).ceil() as usize]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wide_characters_keep_columns_straight() {
        assert_eq!(left("影のパス", 6), "影の… ");
        assert_eq!(right("影", 4), "  影");
        assert_eq!(wrap("a 影のパス bb cc", 5), ["a", "影の", "パス", "bb cc"]);
    }

    #[test]
    fn numbers_shrink_to_fit() {
        assert_eq!(number(25_409.0, 6), "25,409");
        assert_eq!(number(25_409.0, 5), "25.4k");
        assert_eq!(number(999_700.0, 5), "1.00M");
        assert_eq!(number(0.44, 5), "0.4");
        assert_eq!([number(-0.04, 5), number(-0.44, 5), percent(-1e-9)], ["0.0", "-0.4", "0.0%"]);
        assert_eq!(duration(3.714e-6), "3.71µs");
        assert_eq!(duration_within(-43.7e-9, 6), "-44ns");
    }

    #[test]
    fn nearly_all_is_never_shown_as_all() {
        assert_eq!(strict_percent(999_999, 1_000_000, 2), ">99.99%");
        assert_eq!(strict_percent(199, 200, 0), ">99%");
        assert_eq!(percent(0.9997), "99.9%");
        assert_eq!(strict_percent(1, 1_000_000, 0), "<1%");
        assert_eq!(strict_percent(1, 200, 0), "<1%");
        assert_eq!(strict_percent(7, 7, 2), "100%");
    }
}
