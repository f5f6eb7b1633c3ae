//! A terminal's screen as SVG. Blocks and frames are shapes, so that they join in any font.

use std::collections::BTreeMap;
use std::fmt::Write;

use vt100::{Cell, Color, Screen};

const WIDTH: f64 = 9.0;
const HEIGHT: f64 = 19.0;
const MARGIN: f64 = 12.0;
const PAPER: &str = "#14171c";
const INK: &str = "#dde3ea";

#[derive(Clone, PartialEq)]
struct Look {
    ink: String,
    paper: String,
    bold: bool,
    dim: bool,
}

impl Look {
    fn of(cell: &Cell) -> Self {
        let colour = |colour, default: &str| match colour {
            Color::Rgb(red, green, blue) => format!("#{red:02x}{green:02x}{blue:02x}"),
            _ => default.to_owned(),
        };
        let (ink, paper) = (colour(cell.fgcolor(), INK), colour(cell.bgcolor(), PAPER));
        let (ink, paper) = if cell.inverse() { (paper, ink) } else { (ink, paper) };
        Self { ink, paper, bold: cell.bold(), dim: cell.dim() }
    }

    fn fill(&self, density: f64) -> String {
        match density * if self.dim { 0.5 } else { 1.0 } {
            1.0 => format!(r#"fill="{}""#, self.ink),
            opacity => format!(r#"fill="{}" opacity="{opacity}""#, self.ink),
        }
    }
}

/// A block's left, top, width and height as shares of its cell, and its density.
fn block(glyph: char) -> Option<([f64; 4], f64)> {
    let eighths = |zero: u32| f64::from(u32::from(glyph).abs_diff(zero)) / 8.0;
    Some(match glyph {
        '▁'..='█' => ([0.0, 1.0 - eighths(0x2580), 1.0, eighths(0x2580)], 1.0),
        '▉'..='▏' => ([0.0, 0.0, eighths(0x2590), 1.0], 1.0),
        '▐' => ([0.5, 0.0, 0.5, 1.0], 1.0),
        '░'..='▓' => ([0.0, 0.0, 1.0, 1.0], 2.0 * eighths(0x2590) + 0.1),
        _ => return None,
    })
}

/// The strokes of `count` equal frame glyphs, from the top left of the first.
fn strokes(glyph: char, count: usize) -> Option<String> {
    let (x, y, length) = (WIDTH / 2.0, HEIGHT / 2.0, WIDTH * count as f64);
    let corner = y - x;
    Some(match glyph {
        '─' => format!("m0 {y}h{length}"),
        _ if count > 1 => return None,
        '│' => format!("m{x} 0v{HEIGHT}"),
        '╭' => format!("m{WIDTH} {y}q-{x} 0-{x} {x}v{corner}"),
        '╮' => format!("m0 {y}q{x} 0 {x} {x}v{corner}"),
        '╰' => format!("m{x} 0v{corner}q0 {x} {x} {x}"),
        '╯' => format!("m{x} 0v{corner}q0 {x}-{x} {x}"),
        '├' => format!("m{x} 0v{HEIGHT}m0-{y}h{x}"),
        '┤' => format!("m{x} 0v{HEIGHT}m0-{y}h-{x}"),
        '┴' => format!("m0 {y}h{WIDTH}m-{x} 0v-{y}"),
        '┬' => format!("m0 {y}h{WIDTH}m-{x} 0v{y}"),
        '┼' => format!("m0 {y}h{WIDTH}m-{x}-{y}v{HEIGHT}"),
        _ => return None,
    })
}

/// Whether two neighbours can be one element: a word, a line or a run of full-width blocks.
fn joins((left, left_look): &(&str, Look), (right, right_look): &(&str, Look)) -> bool {
    let is_plain = |text: &str| text.len() == 1 && text != " ";
    let repeats = left == right && left.starts_with(|c| matches!(c, '─' | '▁'..='█' | '░'..='▓'));
    left_look == right_look && (repeats || is_plain(left) && is_plain(right))
}

pub fn draw(screen: &Screen) -> String {
    let (rows, columns) = (screen.size().0.get(), screen.size().1.get());
    let (mut shapes, mut words, mut frames) =
        (String::new(), String::new(), BTreeMap::<_, String>::new());
    for row in 0..rows {
        let cells = (0..columns).filter_map(|column| screen.cell(row, column));
        let cells: Vec<_> = cells.map(|cell| (cell.contents(), Look::of(cell))).collect();
        let (top, mut left) = (f64::from(row) * HEIGHT, 0.0);
        for run in cells.chunk_by(|a, b| a.1.paper == b.1.paper) {
            let (paper, width) = (&run[0].1.paper, WIDTH * run.len() as f64);
            if paper != PAPER {
                _ = writeln!(
                    shapes,
                    r#"<path fill="{paper}" d="M{left} {top}h{width}v{HEIGHT}h-{width}z"/>"#
                );
            }
            left += width;
        }
        left = 0.0;
        for run in cells.chunk_by(joins) {
            let (look, width) = (&run[0].1, WIDTH * run.len() as f64);
            let text: String = run.iter().map(|(text, _)| *text).collect();
            let glyph = text.chars().next().unwrap_or(' ');
            if let Some(([x, y, across, down], density)) = block(glyph) {
                let (x, y, width, height) =
                    (left + x * WIDTH, top + y * HEIGHT, across * width, down * HEIGHT);
                _ = writeln!(
                    shapes,
                    r#"<path {} d="M{x} {y}h{width}v{height}h-{width}z"/>"#,
                    look.fill(density)
                );
            } else if let Some(path) = strokes(glyph, run.len()) {
                _ = write!(frames.entry(look.ink.clone()).or_default(), "M{left} {top}{path}");
            } else if glyph != ' ' {
                let text = text.replace('&', "&amp;").replace('<', "&lt;");
                let (fill, weight) =
                    (look.fill(1.0), if look.bold { r#" font-weight="bold""# } else { "" });
                let baseline = top + 14.5;
                _ = writeln!(
                    words,
                    r#"<text x="{left}" y="{baseline}" textLength="{width}" {fill}{weight}>{text}</text>"#
                );
            }
            left += width;
        }
    }
    let frame = |(ink, path)| format!("<path fill=\"none\" stroke=\"{ink}\" d=\"{path}\"/>\n");
    let frames: String = frames.into_iter().map(frame).collect();
    let (width, height) =
        (f64::from(columns) * WIDTH + 2.0 * MARGIN, f64::from(rows) * HEIGHT + 2.0 * MARGIN);
    format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}">
<rect width="{width}" height="{height}" rx="8" fill="{PAPER}"/>
<g transform="translate({MARGIN} {MARGIN})" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" font-size="15">
<g shape-rendering="crispEdges">
{shapes}</g>
{frames}{words}</g>
</svg>
"#
    )
}
