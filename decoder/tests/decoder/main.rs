//! The decoder's integration tests: one binary, with a module for each topic.
