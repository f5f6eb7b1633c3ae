//! Branches, loops and calls as the waves ran them.
