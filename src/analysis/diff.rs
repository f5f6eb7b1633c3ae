//! Pairs and aligns the shaders of two captures.
