//! The kinds of work that reports name.
