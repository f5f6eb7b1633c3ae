//! The comparison, through its keys.
