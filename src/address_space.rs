//! Keeps threads from using up a limited address space.
#![allow(unsafe_code, reason = "resource limits and malloc's options are C interfaces")]

/// glibc reserves 64 MiB for each thread that allocates. Under `ulimit -v`, a machine with many
/// cores would have nothing left for the capture.
pub fn economise() {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is a valid place for the result, and no other thread runs yet.
    unsafe {
        libc::getrlimit(libc::RLIMIT_AS, &mut limit);
        if limit.rlim_cur != libc::RLIM_INFINITY {
            libc::mallopt(libc::M_ARENA_MAX, 2);
        }
    }
}
