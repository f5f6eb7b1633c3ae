//! Makes fatal signals end in a message and a sane terminal.
#![allow(unsafe_code, reason = "signal handlers are a C interface")]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

pub fn install() {
    // SAFETY: the handlers make only async-signal-safe calls.
    unsafe {
        libc::signal(libc::SIGBUS, capture_shrank as extern "C" fn(_) as libc::sighandler_t);
        libc::signal(libc::SIGABRT, aborted as extern "C" fn(_) as libc::sighandler_t);
        // A write past `ulimit -f` then fails as one to a full disk does.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
}

/// Makes the signals that would end the process set `flag` instead.
pub fn set_when_interrupted(flag: &Arc<AtomicBool>) -> std::io::Result<()> {
    // SAFETY: ignoring a signal has no preconditions.
    let is_under_nohup = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    let hang_up = (!is_under_nohup).then_some(libc::SIGHUP);
    let mut signals = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].into_iter().chain(hang_up);
    signals.try_for_each(|signal| signal_hook::flag::register(signal, Arc::clone(flag)).map(drop))
}

/// Running out of memory aborts without a panic.
extern "C" fn aborted(signal: libc::c_int) {
    crate::record::kill_program();
    crate::tui::restore_terminal();
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// Reading a mapped page that its file no longer has raises SIGBUS, perhaps on several threads at once.
extern "C" fn capture_shrank(_: libc::c_int) {
    const MESSAGE: &str = "error: the capture shrank or became unreadable while it was open; \
                           open it again once nothing is writing to it\n";
    static REPORTED: AtomicBool = AtomicBool::new(false);
    while REPORTED.swap(true, Ordering::SeqCst) {
        // SAFETY: `pause` has no preconditions. The first thread to get here ends the process.
        unsafe { libc::pause() };
    }
    crate::record::kill_program();
    crate::tui::restore_terminal();
    // SAFETY: the pointer and the length are those of a constant.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(crate::exit::FAILED.into());
    }
}
