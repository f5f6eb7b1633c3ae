//! Totals for each shader.
