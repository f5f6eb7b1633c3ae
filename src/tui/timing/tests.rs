//! The Timing pane, driven by keys.
