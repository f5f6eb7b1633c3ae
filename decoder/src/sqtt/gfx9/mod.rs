//! The tokens of gfx9 and CDNA.

mod layout;
mod scan;
mod timing;
mod tokens;

pub(super) use layout::SoftwareHeader;
pub(super) use scan::scan;
pub(super) use tokens::tokens;
