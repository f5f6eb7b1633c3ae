//! Stops work whose result nobody wants any more.
//!
//! Long loops call [`check`], which unwinds the stack once their work is cancelled. So the analyses
//! need not pass a flag down, or return early with half a result.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Starting threads takes time, and more than this many would make little work faster.
const MAX_THREADS: usize = 16;

thread_local! {
    /// That of the work that this thread was started for.
    static CURRENT: OnceCell<Switch> = const { OnceCell::new() };
}

/// Cancels one piece of work.
#[derive(Clone, Default)]
pub struct Switch(Arc<AtomicBool>);

/// What the stack is unwound with.
struct Cancelled;

impl Switch {
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }

    /// Runs `work` on threads of its own, so that it queues behind no other work. `None` if a
    /// [`check`] stopped it.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> T + Send) -> Option<T> {
        let switch = self.clone();
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(rayon::current_num_threads().min(MAX_THREADS))
            .start_handler(move |_| CURRENT.with(|current| _ = current.set(switch.clone())))
            .build();
        // If the system has no more threads to give, the work can still be done.
        let work = AssertUnwindSafe(|| match pool {
            Ok(pool) => pool.install(work),
            Err(_) => work(),
        });
        match catch_unwind(work) {
            Ok(result) => Some(result),
            Err(payload) if payload.is::<Cancelled>() => None,
            Err(payload) => resume_unwind(payload),
        }
    }
}

/// Does not return if this thread's work is cancelled. Never call it while holding a lock.
pub fn check() {
    if CURRENT.with(|current| current.get().is_some_and(Switch::is_cancelled)) {
        resume_unwind(Box::new(Cancelled));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_switch_stops_its_own_work_on_every_thread_and_no_other() {
        let (cancelled, other) = (Switch::default(), Switch::default());
        let passed = AtomicBool::new(false);
        let work = || {
            cancelled.cancel();
            rayon::broadcast(|_| {
                check();
                passed.store(true, Ordering::Relaxed);
            })
        };
        assert_eq!((cancelled.run(work), passed.into_inner()), (None, false));
        assert_eq!(other.run(check), Some(()));
    }
}
