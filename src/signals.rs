//! Makes fatal signals, and running out of memory, end in a message and a sane terminal.
#![allow(unsafe_code, reason = "signal handlers are a C interface")]

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// What std and rayon panic with when a thread cannot be started.
const NO_THREAD: [&str; 3] =
    ["failed to spawn thread", "an alternative stack", "ThreadPoolBuildError"];

pub fn install() {
    // SAFETY: the handlers make only async-signal-safe calls.
    unsafe {
        libc::signal(libc::SIGBUS, capture_shrank as extern "C" fn(_) as libc::sighandler_t);
        libc::signal(libc::SIGABRT, aborted as extern "C" fn(_) as libc::sighandler_t);
        // A write past `ulimit -f` then fails as one to a full disk does.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        let message = panic.payload_as_str().unwrap_or_default();
        if NO_THREAD.iter().any(|words| message.contains(words)) {
            fail(
                "memory ran out, or the system allows no more threads; raise any limit such as \
                 `ulimit -v` or `ulimit -u`, or set RAYON_NUM_THREADS=2",
            );
        }
        report_panic(panic);
    }));
}

/// Makes the signals that would end the process set `flag` instead.
pub fn set_when_interrupted(flag: &Arc<AtomicBool>) -> std::io::Result<()> {
    // SAFETY: ignoring a signal has no preconditions.
    let is_under_nohup = unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) } == libc::SIG_IGN;
    let hang_up = (!is_under_nohup).then_some(libc::SIGHUP);
    let mut signals = [libc::SIGINT, libc::SIGQUIT, libc::SIGTERM].into_iter().chain(hang_up);
    signals.try_for_each(|signal| signal_hook::flag::register(signal, Arc::clone(flag)).map(drop))
}

extern "C" fn aborted(signal: libc::c_int) {
    if crate::allocator::has_failed() {
        return fail(crate::exit::OUT_OF_MEMORY);
    }
    crate::record::kill_program();
    crate::tui::restore_terminal();
    _ = signal_hook::low_level::emulate_default_handler(signal);
}

/// Reading a mapped page that its file no longer has raises SIGBUS.
extern "C" fn capture_shrank(_: libc::c_int) {
    fail(
        "the capture shrank or became unreadable while it was open; open it again once nothing is \
         writing to it",
    );
}

/// Ends the process from a signal handler, which may run on several threads at once.
fn fail(message: &str) {
    static REPORTED: AtomicBool = AtomicBool::new(false);
    while REPORTED.swap(true, Ordering::SeqCst) {
        // SAFETY: `pause` has no preconditions. The first thread to get here ends the process.
        unsafe { libc::pause() };
    }
    crate::record::kill_program();
    crate::tui::restore_terminal();
    // SAFETY: each pointer comes with its own length.
    unsafe {
        for text in ["error: ", message, "\n"] {
            libc::write(libc::STDERR_FILENO, text.as_ptr().cast(), text.len());
        }
        libc::_exit(crate::exit::FAILED.into());
    }
}
