//! A wave's states over time.
