//! The bytes that turn one frame into the next.
//!
//! crossterm's own spell the 16 basic colours as 256-colour codes, which a terminal with only 16
//! ignores, and write a few bytes for a frame in which nothing changed.

use std::fmt::Write;

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Modifier};

pub fn changes(shown: &Buffer, next: &Buffer) -> String {
    let mut out = String::new();
    let blank;
    let shown = if shown.area == next.area {
        shown
    } else {
        out.push_str("\x1b[0m\x1b[2J");
        blank = Buffer::empty(next.area);
        &blank
    };
    let plain = (Color::Reset, Color::Reset, Modifier::empty());
    let (mut pen, mut position) = (plain, None);
    for (x, y, cell) in shown.diff(next) {
        if position != Some((x, y)) {
            _ = write!(out, "\x1b[{};{}H", y + 1, x + 1);
        }
        if pen != (cell.fg, cell.bg, cell.modifier) {
            pen = (cell.fg, cell.bg, cell.modifier);
            select(&mut out, pen);
        }
        out.push_str(cell.symbol());
        // Terminals disagree on the width of anything beyond the box and block glyphs.
        let is_narrow = |c| matches!(c, ' '..='~' | '·' | '─'..='▟');
        position = cell.symbol().chars().all(is_narrow).then_some((x + 1, y));
    }
    if pen != plain {
        select(&mut out, plain);
    }
    out
}

fn select(out: &mut String, (foreground, background, modifier): (Color, Color, Modifier)) {
    out.push_str("\x1b[0");
    for (flag, code) in [
        (Modifier::BOLD, ";1"),
        (Modifier::DIM, ";2"),
        (Modifier::ITALIC, ";3"),
        (Modifier::UNDERLINED, ";4"),
        (Modifier::REVERSED, ";7"),
    ] {
        if modifier.contains(flag) {
            out.push_str(code);
        }
    }
    for (colour, base) in [(foreground, 30), (background, 40)] {
        use Color::*;
        let normal = [Black, Red, Green, Yellow, Blue, Magenta, Cyan, Gray];
        let bright = [
            DarkGray,
            LightRed,
            LightGreen,
            LightYellow,
            LightBlue,
            LightMagenta,
            LightCyan,
            White,
        ];
        let mut basic = normal.into_iter().zip(base..).chain(bright.into_iter().zip(base + 60..));
        _ = match colour {
            Rgb(red, green, blue) => write!(out, ";{};2;{red};{green};{blue}", base + 8),
            Indexed(index) => write!(out, ";{};5;{index}", base + 8),
            _ => basic.find(|(c, _)| *c == colour).map_or(Ok(()), |(_, n)| write!(out, ";{n}")),
        };
    }
    out.push('m');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changes_are_written_and_basic_colours_keep_their_basic_codes() {
        let shown = Buffer::with_lines(["abc"]);
        assert_eq!(changes(&shown, &shown), "");
        let mut next = shown.clone();
        next[(1, 0)].set_char('x').set_fg(Color::LightBlue).set_bg(Color::Red);
        assert_eq!(changes(&shown, &next), "\x1b[1;2H\x1b[0;94;41mx\x1b[0m");
    }
}
