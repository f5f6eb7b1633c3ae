//! The tokens of gfx10, gfx11 and gfx12.
//!
//! `format`, `layout`, `header` and `fields` describe them. `tokens` reads them one by one, which
//! is simple, and `scan` reads them in batches, which is fast. A test holds the two equal.

mod batch;
mod command_tokens;
mod fields;
mod format;
mod header;
mod layout;
mod scan;
mod slot_events;
mod slots;
#[cfg(test)]
mod tests;
mod timer;
mod timing;
mod tokens;
mod variants;

pub(super) use format::{Format, GFX10, GFX11, GFX12};
pub(super) use header::Header;
pub(super) use scan::scan;
pub(super) use tokens::{describe, tokens};
pub(super) use variants::choose_variant;
