//! Suits glibc's heap to threads that fill tens of megabytes at once.
#![allow(unsafe_code, reason = "resource limits and malloc's options are C interfaces")]

/// A thread's heap grows by a system call for each page, unless it has room in reserve. And glibc
/// reserves 64 MiB for each thread that allocates, so under `ulimit -v` a machine with many cores
/// would have nothing left for the capture.
pub fn configure() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a valid place for the result, and no other thread runs yet.
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if limit.rlim_cur == libc::RLIM_INFINITY {
            libc::mallopt(libc::M_TOP_PAD, 32 << 20);
        } else {
            libc::mallopt(libc::M_ARENA_MAX, 2);
        }
    }
}
