//! Colours by role, and what becomes of the picture without colour or without Unicode.
//!
//! Nothing but the cursor and marks sets a background, so the terminal's own shows through.

use ratatui::buffer::Buffer;
use ratatui::style::{Color, Style};
use unicode_width::UnicodeWidthStr;

/// What the terminal's background is like.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Background {
    /// As COLORFGBG says, or else mid-tones that are legible on both
    #[default]
    Auto,
    Dark,
    Light,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    NoColour,
    Ansi16,
    Indexed256,
    TrueColour,
}

impl Depth {
    fn from_environment() -> Self {
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            return Self::NoColour;
        }
        match crossterm::style::available_color_count() {
            ..256 => Self::Ansi16,
            256 => Self::Indexed256,
            _ => Self::TrueColour,
        }
    }
}

/// One colour of the palette. `rgb` and `indexed` go by [`Background`].
struct Hue {
    ansi: Color,
    indexed: [u8; 3],
    rgb: [u32; 3],
}

const fn hue(ansi: Color, indexed: [u8; 3], rgb: [u32; 3]) -> Hue {
    Hue { ansi, indexed, rgb }
}

const GREY: Hue = hue(Color::DarkGray, [244, 246, 242], [0x7f848e, 0x9098a4, 0x666c76]);
const RED: Hue = hue(Color::Red, [167, 203, 160], [0xe0504a, 0xff7b72, 0xc4262e]);
const AMBER: Hue = hue(Color::Yellow, [136, 179, 130], [0xb57b0c, 0xe3b341, 0x946200]);
const GREEN: Hue = hue(Color::Green, [64, 114, 28], [0x36994c, 0x6fd083, 0x1a7535]);
const TEAL: Hue = hue(Color::Cyan, [30, 80, 30], [0x1895a0, 0x56cfd8, 0x0b7480]);
const BLUE: Hue = hue(Color::LightBlue, [32, 75, 26], [0x3f86e6, 0x74b3ff, 0x0b5fc9]);
const PURPLE: Hue = hue(Color::Magenta, [134, 177, 91], [0xa56bdd, 0xcda2ff, 0x7b3fc4]);
const CURSOR: Hue = hue(Color::Blue, [25, 24, 25], [0x24589e, 0x234a7d, 0x24589e]);
const WHITE: Hue = hue(Color::White, [231; 3], [0xffffff; 3]);

#[derive(Clone, Debug)]
pub struct Theme {
    /// Secondary text: units, column heads, lines that never ran.
    pub dim: Style,
    pub strong: Style,
    /// Keys, links and the focused pane's frame.
    pub accent: Style,
    pub good: Style,
    pub warning: Style,
    /// Errors, and whatever is hottest.
    pub bad: Style,
    /// The cursor's row in the focused pane. Mark it with `▶` as well.
    pub cursor: Style,
    /// A search match or a highlighted register.
    pub mark: Style,
    /// Blue, green, amber, purple, teal and red, for telling series apart beside a legend.
    pub series: [Style; 6],
    ascii: bool,
}

impl Theme {
    pub fn from_environment(background: Background, ascii: bool) -> Self {
        let stated = std::env::var("COLORFGBG").unwrap_or_default();
        let background = match (background, stated.rsplit(';').next().map(str::parse::<u8>)) {
            (Background::Auto, Some(Ok(7 | 9..=15))) => Background::Light,
            (Background::Auto, Some(Ok(_))) => Background::Dark,
            _ => background,
        };
        Self::new(Depth::from_environment(), background, ascii)
    }

    pub fn new(depth: Depth, background: Background, ascii: bool) -> Self {
        let colour = |hue: Hue| match depth {
            Depth::NoColour => Color::Reset,
            Depth::Ansi16 => hue.ansi,
            Depth::Indexed256 => Color::Indexed(hue.indexed[background as usize]),
            Depth::TrueColour => Color::from_u32(hue.rgb[background as usize]),
        };
        let ink = |hue| Style::new().fg(colour(hue));
        let cursor = match depth {
            Depth::NoColour => Style::new().reversed(),
            _ => ink(WHITE).bg(colour(CURSOR)),
        };
        Self {
            // Some 16-colour schemes make bright black the background's own colour.
            dim: if depth == Depth::Ansi16 {
                Style::new().fg(Color::Reset).dim()
            } else {
                ink(GREY)
            },
            strong: Style::new().bold(),
            accent: ink(BLUE),
            good: ink(GREEN),
            warning: ink(AMBER),
            bad: ink(RED),
            cursor: cursor.not_dim(),
            mark: Style::new().bold().underlined().reversed(),
            series: [BLUE, GREEN, AMBER, PURPLE, TEAL, RED].map(ink),
            ascii,
        }
    }

    /// The style of a share of some total, from 0 to 1.
    pub fn heat(&self, share: f64) -> Style {
        match share {
            0.10.. => self.bad.bold(),
            0.02.. => self.warning,
            0.001.. => Style::new(),
            _ => self.dim,
        }
    }

    /// The last step of drawing. Views draw in Unicode, and `--ascii` is applied here.
    pub fn finish(&self, buffer: &mut Buffer) {
        if !self.ascii {
            return;
        }
        let mut covered = false;
        for cell in &mut buffer.content {
            let is_wide = cell.symbol().width() > 1;
            if covered {
                cell.set_char('?');
            } else if !cell.symbol().is_ascii() {
                cell.set_char(cell.symbol().chars().next().map_or('?', plain));
            }
            covered = is_wide;
        }
    }
}

/// The ASCII character that stands for a glyph.
fn plain(glyph: char) -> char {
    const STAND_INS: &[(&str, char)] = &[
        ("─━┄╌╴╶–—−·▂▃", '-'),
        ("│┃┆╎║▏▕▎", '|'),
        ("┌┐└┘├┤┬┴┼╭╮╰╯⊞", '+'),
        ("▶▸►→›»≥", '>'),
        ("◀◂◄←‹«≤", '<'),
        ("▲▴↑", '^'),
        ("▼▾↓", 'v'),
        ("█▉▊▋▌▐▇▆■▀", '#'),
        ("▓", '%'),
        ("▒▍▄▅═", '='),
        ("░", ':'),
        ("▁", '_'),
        ("•●◆★", '*'),
        ("○◦◇□↻", 'o'),
        ("…≈", '~'),
        ("×✗", 'x'),
        ("µμ", 'u'),
        ("Δ", 'd'),
        ("Σ", 'S'),
        ("±", '~'),
        ("÷", '/'),
        ("⚠", '!'),
        ("“”", '"'),
    ];
    STAND_INS.iter().find(|(glyphs, _)| glyphs.contains(glyph)).map_or('?', |(_, plain)| *plain)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// WCAG's ratio.
    fn contrast(a: u32, b: u32) -> f64 {
        let luminance = |rgb: u32| {
            let linear = |shift: u32| (f64::from(rgb >> shift & 255) / 255.0).powf(2.2);
            0.2126 * linear(16) + 0.7152 * linear(8) + 0.0722 * linear(0) + 0.05
        };
        (luminance(a) / luminance(b)).max(luminance(b) / luminance(a))
    }

    #[test]
    fn every_hue_is_legible_on_the_backgrounds_it_is_meant_for() {
        for hue in [GREY, RED, AMBER, GREEN, TEAL, BLUE, PURPLE] {
            let [auto, dark, light] = hue.rgb;
            assert!(contrast(auto, 0xffffff).min(contrast(auto, 0x1e1e1e)) > 3.4, "{auto:x}");
            assert!(contrast(dark, 0x1e1e1e).min(contrast(light, 0xffffff)) > 4.5, "{auto:x}");
        }
    }

    #[test]
    fn ascii_keeps_columns_straight() {
        let mut buffer = Buffer::with_lines(["│▶影 1µs│"]);
        Theme::new(Depth::NoColour, Background::Auto, true).finish(&mut buffer);
        assert_eq!(buffer, Buffer::with_lines(["|>?? 1us|"]));
    }
}
