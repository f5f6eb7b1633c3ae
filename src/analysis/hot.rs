//! Instructions ranked over the whole frame.
