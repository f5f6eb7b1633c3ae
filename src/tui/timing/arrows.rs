//! The arrows from branches to their targets, in lanes left of the instructions.

use std::ops::Range;

/// From one row to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Arrow {
    pub from: usize,
    pub to: usize,
}

impl Arrow {
    fn top(self) -> usize {
        self.from.min(self.to)
    }

    fn bottom(self) -> usize {
        self.from.max(self.to)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stroke {
    pub glyph: char,
    /// Part of an arrow that starts or ends at the cursor.
    pub is_active: bool,
}

#[derive(Default)]
pub struct Arrows {
    /// Each with its lane. Short ones lie nearest to the text, in lane 0.
    arrows: Vec<(Arrow, usize)>,
    pub lanes: usize,
}

/// Arrows nested deeper than this show only when the cursor is at one of their ends.
const MAX_LANES: usize = 5;

impl Arrows {
    pub fn new(mut arrows: Vec<Arrow>, rows: usize) -> Self {
        arrows.retain(|arrow| arrow.from != arrow.to);
        arrows.sort_by_key(|arrow| arrow.bottom() - arrow.top());
        let mut taken = vec![vec![false; rows]; MAX_LANES];
        let place = |arrow: Arrow| {
            let rows = arrow.top()..=arrow.bottom();
            let lane = taken.iter().position(|lane| !lane[rows.clone()].contains(&true));
            if let Some(lane) = lane {
                taken[lane][rows].fill(true);
            }
            (arrow, lane.unwrap_or(MAX_LANES))
        };
        let arrows: Vec<_> = arrows.into_iter().map(place).collect();
        let lanes = arrows.iter().map(|&(_, lane)| lane + 1).max().unwrap_or(0).min(MAX_LANES);
        Self { arrows, lanes }
    }

    /// For each of `rows`, `lanes` cells and one more for the arrowhead.
    pub fn strokes(&self, rows: Range<usize>, lanes: usize, cursor: usize) -> Vec<Vec<Stroke>> {
        let mut grid = vec![vec![Stroke { glyph: ' ', is_active: false }; lanes + 1]; rows.len()];
        let at_cursor = |arrow: &Arrow| arrow.from == cursor || arrow.to == cursor;
        let others = self.arrows.iter().filter(|(arrow, lane)| *lane < lanes && !at_cursor(arrow));
        let active = self.arrows.iter().filter(|(arrow, _)| lanes > 0 && at_cursor(arrow));
        for &(arrow, lane) in others.chain(active) {
            let (column, is_active) = (lanes.saturating_sub(lane + 1), at_cursor(&arrow));
            for row in arrow.top().max(rows.start)..(arrow.bottom() + 1).min(rows.end) {
                let cells = &mut grid[row - rows.start];
                let is_end = row == arrow.from || row == arrow.to;
                for (at, cell) in cells.iter_mut().enumerate().skip(column) {
                    let glyph = match (at == column, is_end, cell.glyph) {
                        (true, false, _) => '│',
                        (true, true, _) if row == arrow.top() => '╭',
                        (true, true, _) => '╰',
                        (false, false, _) => break,
                        _ if at == lanes && row == arrow.to => '→',
                        (.., '→') => '→',
                        (.., '╭' | '┬') => '┬',
                        (.., '╰' | '┴') => '┴',
                        (.., '│') if !is_active => continue,
                        _ => '─',
                    };
                    *cell = Stroke { glyph, is_active };
                }
            }
        }
        grid
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn drawn(lanes: usize, cursor: usize) -> Vec<String> {
        let arrows = [(0, 5), (3, 1), (4, 5)].map(|(from, to)| Arrow { from, to });
        let strokes = Arrows::new(arrows.into(), 6).strokes(0..6, lanes, cursor);
        strokes.iter().map(|row| row.iter().map(|stroke| stroke.glyph).collect()).collect()
    }

    #[test]
    fn short_arrows_lie_inside_long_ones() {
        assert_eq!(drawn(2, 2), ["╭──", "│╭→", "││ ", "│╰─", "│╭─", "╰┴→"]);
    }

    #[test]
    fn an_arrow_with_no_lane_shows_when_the_cursor_is_on_it() {
        assert_eq!(drawn(1, 2), ["  ", "╭→", "│ ", "╰─", "╭─", "╰→"]);
        assert_eq!(drawn(1, 0), ["╭─", "│→", "│ ", "│─", "│─", "╰→"]);
    }
}
