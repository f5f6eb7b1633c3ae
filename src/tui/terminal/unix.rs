//! Signals, job control and hang-ups.
#![allow(unsafe_code, reason = "the C boundary")]

use std::io;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use libc::{SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, STDOUT_FILENO};

use super::Event;

const FATAL: [i32; 4] = [SIGHUP, SIGINT, SIGQUIT, SIGTERM];
/// How long the event loop gets to end by itself. It may be stuck writing to a stalled link.
const PATIENCE: Duration = Duration::from_secs(1);

static MODES: OnceLock<libc::termios> = OnceLock::new();
static DEFERRED: AtomicI32 = AtomicI32::new(0);

/// Keeps a fatal signal until the viewer has ended what it started.
pub fn defer_signal(signal: i32) {
    DEFERRED.store(signal, SeqCst);
}

/// Ends the process by that signal, if there was one.
pub fn raise_deferred_signal() {
    if let signal @ 1.. = DEFERRED.load(SeqCst) {
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}

/// Writes `bytes` and puts the terminal's modes back, with async-signal-safe calls only.
pub fn reset(bytes: &[u8]) {
    if !bytes.is_empty() {
        // SAFETY: the pointer and the length are those of a live slice.
        unsafe { libc::write(STDOUT_FILENO, bytes.as_ptr().cast(), bytes.len()) };
    }
    if let Some(modes) = MODES.get() {
        // SAFETY: `tcgetattr` filled `modes`.
        unsafe { libc::tcsetattr(STDOUT_FILENO, libc::TCSANOW, modes) };
    }
}

pub struct Signals {
    /// While it is set the terminal is the shell's, and fatal signals act at once.
    suspended: Arc<AtomicBool>,
}

impl Signals {
    pub fn watch(events: &Sender<Event>) -> io::Result<Self> {
        let mut modes = MaybeUninit::uninit();
        // SAFETY: `tcgetattr` fills `modes` when it returns 0.
        unsafe {
            if libc::tcgetattr(STDOUT_FILENO, modes.as_mut_ptr()) == 0 {
                _ = MODES.set(modes.assume_init());
            }
        }
        let suspended = Arc::new(AtomicBool::new(false));
        for signal in FATAL {
            let suspended = Arc::clone(&suspended);
            let end_if_suspended = move || {
                if suspended.load(SeqCst) {
                    crate::record::kill_program();
                    _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            };
            // SAFETY: the handler makes only async-signal-safe calls.
            unsafe { signal_hook::low_level::register(signal, end_if_suspended) }?;
        }
        let mut signals = signal_hook::iterator::Signals::new(FATAL.iter().chain(&[SIGTSTP]))?;
        let sender = events.clone();
        std::thread::spawn(move || {
            for signal in &mut signals {
                _ = sender.send(Event::Signal(signal));
                if signal != SIGTSTP {
                    std::thread::sleep(PATIENCE);
                    reset(&[]);
                    crate::record::kill_program();
                    _ = signal_hook::low_level::emulate_default_handler(signal);
                }
            }
        });
        let sender = events.clone();
        std::thread::spawn(move || {
            if hangs_up() {
                _ = sender.send(Event::Closed);
            }
        });
        Ok(Self { suspended })
    }

    /// SIGTSTP's own action, unlike SIGSTOP, does nothing where no shell could continue us.
    pub fn stop(&self, whole_job: bool) {
        self.suspended.store(true, SeqCst);
        // SAFETY: all zeros is a valid `sigaction` that asks for the default action, and the
        // handler that is put back is the one that was there.
        unsafe {
            let (default, mut ours) = (std::mem::zeroed(), std::mem::zeroed());
            libc::sigaction(SIGTSTP, &default, &mut ours);
            libc::kill(if whole_job { 0 } else { libc::getpid() }, SIGTSTP);
            libc::sigaction(SIGTSTP, &ours, std::ptr::null_mut());
        }
    }

    pub fn resume(&self) {
        self.suspended.store(false, SeqCst);
    }
}

/// Blocks until the terminal closes. Not every process is sent SIGHUP then, and crossterm's
/// reader would spin.
fn hangs_up() -> bool {
    let mut terminal = libc::pollfd { fd: STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: one valid `pollfd` is passed, with a count of one.
    while unsafe { libc::poll(&mut terminal, 1, -1) } < 0
        && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
    {}
    terminal.revents & libc::POLLHUP != 0
}
