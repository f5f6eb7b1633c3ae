//! The tokens of gfx10, gfx11 and gfx12.

mod batch;
mod layout;
mod scan;
mod signals;
mod slots;
mod timing;
mod tokens;
mod turnover;

pub(crate) use layout::Header;
pub(super) use scan::scan;
pub(super) use tokens::tokens;
