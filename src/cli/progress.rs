//! A progress bar on standard error, if that is a terminal and the work is long.

use std::io::{self, IsTerminal};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Work that ends sooner shows nothing.
const FIRST_DRAW: Duration = Duration::from_millis(300);
const REDRAW: Duration = Duration::from_millis(100);
const STEPS: f64 = 1000.0;

/// For work of `total` steps, which calls its argument with the number that are done.
pub fn counting<T>(phase: &'static str, total: u64, work: impl FnOnce(&dyn Fn(u64)) -> T) -> T {
    let done = AtomicU64::new(0);
    let watch = || (phase, done.load(Relaxed) as f64 / total.max(1) as f64);
    during(watch, || work(&|count| done.store(count, Relaxed)))
}

/// `watch` gives the phase of `work`, and how much of it is done from 0 to 1.
pub fn during<T>(watch: impl Fn() -> (&'static str, f64) + Send, work: impl FnOnce() -> T) -> T {
    if !io::stderr().is_terminal() {
        return work();
    }
    let (working, done) = mpsc::channel::<()>();
    std::thread::scope(|scope| {
        // Without a thread there is no bar, and the work is done all the same.
        _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            let goes_on = |wait| done.recv_timeout(wait) == Err(RecvTimeoutError::Timeout);
            if !goes_on(FIRST_DRAW) {
                return;
            }
            let style = ProgressStyle::with_template("{msg:28} {bar:30} {percent:>3}%");
            let bar = ProgressBar::new(STEPS as u64).with_style(style.expect("a valid template"));
            loop {
                let (phase, fraction) = watch();
                bar.set_message(phase);
                bar.set_position((fraction * STEPS) as u64);
                if !goes_on(REDRAW) {
                    break bar.finish_and_clear();
                }
            }
        });
        let _working = working;
        work()
    })
}
