//! How much of a latency other waves' work covered.
