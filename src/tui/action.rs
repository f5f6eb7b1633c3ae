//! What a key asks for, whichever key it is.

/// The views, in the order of the tab bar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tab {
    Timing,
    Hot,
    Wave,
    Events,
    Occupancy,
    Unresolved,
    Capture,
    Findings,
}

impl Tab {
    pub const ALL: [Self; 8] = [
        Self::Timing,
        Self::Hot,
        Self::Wave,
        Self::Events,
        Self::Occupancy,
        Self::Unresolved,
        Self::Capture,
        Self::Findings,
    ];

    pub fn name(self) -> &'static str {
        ["Timing", "Hot", "Wave", "Events", "Occupancy", "Unresolved", "Capture", "Findings"]
            [self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Direction {
    Previous,
    Next,
}

impl Direction {
    /// The neighbour of `index` among `len` items, going round at the ends. With no index it is
    /// the first or the last.
    pub fn wrap(self, index: Option<usize>, len: usize) -> Option<usize> {
        let last = len.checked_sub(1)?;
        Some(match (self, index) {
            (Self::Next, None) => 0,
            (Self::Previous, None) => last,
            (Self::Next, Some(index)) => (index + 1) % len,
            (Self::Previous, Some(index)) => (index + last) % len,
        })
    }

    /// The same, by value.
    pub fn neighbour<T: Copy + PartialEq>(self, items: &[T], current: Option<T>) -> Option<T> {
        let index = items.iter().position(|&item| Some(item) == current);
        self.wrap(index, items.len()).map(|index| items[index])
    }

    /// The first of `len` rows after `from` that passes `test`, going round once.
    pub fn find(self, from: usize, len: usize, test: impl Fn(usize) -> bool) -> Option<usize> {
        let rows = std::iter::successors(self.wrap(Some(from), len), |&i| self.wrap(Some(i), len));
        rows.take(len).find(|&row| test(row))
    }
}

/// A move of the cursor through rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    PageUp,
    PageDown,
    HalfPageUp,
    HalfPageDown,
    First,
    Last,
}

impl Motion {
    /// Where the move ends, from `row` of `len` rows with `page` of them on screen.
    pub fn apply(self, row: usize, len: usize, page: usize) -> usize {
        let (page, half) = (page.max(1), page.div_ceil(2).max(1));
        let row = match self {
            Self::Up => row.saturating_sub(1),
            Self::Down => row + 1,
            Self::PageUp => row.saturating_sub(page),
            Self::PageDown => row + page,
            Self::HalfPageUp => row.saturating_sub(half),
            Self::HalfPageDown => row + half,
            Self::First => 0,
            Self::Last => len,
        };
        row.min(len.saturating_sub(1))
    }
}

/// The shell offers every action to the open view first, and has its own meaning for some that
/// the view declines: those from `Show` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Move(Motion),
    Left,
    Right,
    Open,
    Hottest,
    ByHeat(Direction),
    Shader(Direction),
    Event(Direction),
    Wave(Direction),
    Iteration(Direction),
    HighlightRegister,
    Sort,
    ReverseSort,
    WaveSet,
    Causes,
    Registers,
    Source,
    Fold,
    FoldAll,
    SelectRange,
    ZoomIn,
    ZoomOut,
    ZoomReset,
    Counter,
    Details,
    Widen,

    Show(Tab),
    Back,
    Stage,
    Metric,
    Statistic,
    Unit,
    Search,
    Match(Direction),
    Filter,
    Command,
    ExportWaves,
    ExportTable,
    Copy,
    CopyMarkdown,
    /// Has the running program capture a frame.
    Capture,
    /// Opens the newest capture.
    Newest,
    /// Compares the newest capture with the one before.
    Compare,
    ToggleMouse,
    Help,
    Redraw,
    Suspend,
    Quit,
    /// Quits at once, whatever is open or running.
    Interrupt,
}
