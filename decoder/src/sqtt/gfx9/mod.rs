//! The tokens of gfx9 and CDNA.

mod fields;
mod layout;
mod scan;
mod timing;
mod tokens;

pub(crate) use layout::STEP;
pub(super) use layout::SoftwareHeader;
pub(super) use scan::scan;
pub(super) use tokens::{describe, tokens};
