//! Where the panes go.
//!
//! ```text
//! 80 columns   with a list in focus   120 by 36 or more   190 columns or more
//! shaders      shaders │ listing      shaders │ listing   shaders │ listing │ details
//! listing      waves   │              waves   │ details   waves   │         │
//! ```

use ratatui::layout::Rect;

/// The least that leaves the listing its cost, stall and latency.
const LEAST_LISTING: u16 = 40;
const LEAST_LISTS: u16 = 23;
/// Below this width, instructions and names need the room that a list beside them would take.
const SIDE_BY_SIDE: u16 = 120;
/// Below this height, the listing needs every row.
const LEAST_HEIGHT_FOR_STRIP: u16 = 18;
const DETAILS_WIDTH: u16 = 42;
const DETAILS_HEIGHT: u16 = 14;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Focus {
    Shaders,
    Waves,
    #[default]
    Listing,
    Details,
}

/// What decides the layout besides the size.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrangement {
    pub focus: Focus,
    /// The focused pane has the whole screen.
    pub widened: bool,
    pub with_source: bool,
}

/// Where things were in the last frame, for the mouse and for paging.
#[derive(Clone, Copy, Default)]
pub struct Drawn {
    pub area: Rect,
    pub panes: Panes,
    pub rows: Rect,
    pub links: Rect,
    pub first_link: usize,
    pub link_count: usize,
}

/// A pane that is not shown is empty.
#[derive(Clone, Copy, Debug, Default)]
pub struct Panes {
    pub shaders: Rect,
    /// The shaders are a few rows above the listing, and the waves are not shown.
    pub is_stacked: bool,
    pub waves: Rect,
    pub listing: Rect,
    pub source: Rect,
    pub details: Rect,
}

pub fn has_room_for_source(area: Rect) -> bool {
    area.width >= 2 * LEAST_LISTING
}

/// Whether the details are on screen without being asked for.
fn has_room_for_details(area: Rect) -> bool {
    area.width >= 190 || area.width >= 120 && area.height >= 33
}

impl Panes {
    pub fn new(area: Rect, how: Arrangement, shaders: usize, has_waves: bool) -> Self {
        let in_lists = matches!(how.focus, Focus::Shaders | Focus::Waves);
        let is_tight = area.width < LEAST_LISTS + LEAST_LISTING + 10;
        let alone = how.widened || is_tight;
        let mut panes = Self::default();
        let mut rest = area;
        match how.focus {
            Focus::Shaders if alone => return Self { shaders: area, ..panes },
            Focus::Waves if alone => return Self { waves: area, ..panes },
            Focus::Details if alone || !has_room_for_details(area) => {
                return Self { details: area, ..panes };
            }
            _ => {}
        }
        if area.width < SIDE_BY_SIDE && !in_lists && has_waves {
            panes.is_stacked = !alone && !how.with_source && area.height >= LEAST_HEIGHT_FOR_STRIP;
            let height = if panes.is_stacked {
                1 + (area.height / 7).min(shaders.min(999) as u16)
            } else {
                0
            };
            panes.shaders = Rect { height, ..area };
            rest = Rect { y: area.y + height, height: area.height - height, ..area };
        } else if !alone && (in_lists || !how.with_source) {
            // The lists take more of a narrow screen while they are being read.
            let least = if has_waves { LEAST_LISTS } else { LEAST_LISTS + 7 };
            let usual = (area.width.saturating_sub(80) * 3 / 8 + least).min(56);
            let read = (area.width - LEAST_LISTING).min(64);
            let width = if in_lists && area.width < 130 { read.min(46).max(usual) } else { usual };
            let mut lists = take_left(&mut rest, width);
            if has_waves {
                let wanted = shaders.min(999) as u16 + 3;
                let height = wanted.min(lists.height * 10 / 21).max(4);
                panes.waves = Rect { y: lists.y + height, height: lists.height - height, ..lists };
                lists.height = height;
            }
            panes.shaders = lists;
        }
        if !alone && area.width >= 190 {
            rest.width -= DETAILS_WIDTH;
            panes.details = Rect { x: rest.right(), width: DETAILS_WIDTH, ..rest };
        } else if !alone && has_room_for_details(area) {
            rest.height -= DETAILS_HEIGHT;
            panes.details = Rect { y: rest.bottom(), height: DETAILS_HEIGHT, ..rest };
        }
        if how.with_source && !in_lists && has_room_for_source(rest) {
            let width = rest.width * 2 / 5;
            panes.source = take_left(&mut rest, width);
        }
        Self { listing: rest, ..panes }
    }
}

fn take_left(rest: &mut Rect, width: u16) -> Rect {
    let taken = Rect { width, ..*rest };
    *rest = Rect { x: taken.right(), width: rest.width - width, ..*rest };
    taken
}
