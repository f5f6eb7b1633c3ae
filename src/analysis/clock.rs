//! One time axis for all shader engines.
