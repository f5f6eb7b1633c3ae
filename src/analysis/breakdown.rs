//! Where a frame's cycles went.
