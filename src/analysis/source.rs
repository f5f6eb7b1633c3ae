//! Cost for each source line.
