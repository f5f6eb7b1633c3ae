//! Work that is too long for the thread that draws.

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

/// Starts jobs, and tells the event loop when one ends.
pub struct Jobs {
    /// `None` runs each job on the spot.
    wake: Option<Arc<dyn Fn() + Send + Sync>>,
    awaited: Cell<Option<&'static str>>,
}

impl Jobs {
    pub fn in_background(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { wake: Some(Arc::new(wake)), awaited: Cell::new(None) }
    }

    /// Runs each job on the spot.
    pub fn immediate() -> Self {
        Self { wake: None, awaited: Cell::new(None) }
    }

    /// Calling the result has the open view updated and drawn.
    pub(super) fn waker(&self) -> impl Fn() + Send + use<> {
        let wake = self.wake.clone();
        move || wake.iter().for_each(|wake| wake())
    }

    /// What the open view asked for and did not get, since [`Self::forget_awaited`].
    pub(super) fn awaited(&self) -> Option<&'static str> {
        self.awaited.get()
    }

    pub(super) fn forget_awaited(&self) {
        self.awaited.set(None);
    }

    /// Runs work that must finish even if nobody waits for it, or that may block on a file.
    pub(super) fn run_to_end<T: Send + Sync + 'static>(
        &self,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Arc<OnceLock<T>> {
        let slot = Arc::new(OnceLock::new());
        let result = Arc::clone(&slot);
        // The slot is the caller's alone by the time it is woken.
        let work = move || _ = { result }.set(work());
        match self.wake.clone() {
            None => work(),
            Some(wake) => drop(std::thread::spawn(move || {
                work();
                wake();
            })),
        }
        slot
    }
}

/// A value that is worked out in the background from a key, and again when the key changes.
/// A result for an old key is never seen, and work for one that has not started is skipped.
pub struct Job<K, T> {
    current: Option<(K, Arc<OnceLock<Arc<T>>>)>,
}

impl<K, T> Default for Job<K, T> {
    fn default() -> Self {
        Self { current: None }
    }
}

impl<K: PartialEq, T: Send + Sync + 'static> Job<K, T> {
    /// The value for `key`. Until it is there the status line shows `doing` ("ranking lines"),
    /// and keys for the view wait their turn. Call it from [`View::update`](super::view::View::update).
    pub fn get(
        &mut self,
        jobs: &Jobs,
        doing: &'static str,
        key: K,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<Arc<T>> {
        if self.current.as_ref().is_none_or(|(current, _)| *current != key) {
            let slot = Arc::new(OnceLock::new());
            let wanted = Arc::downgrade(&slot);
            self.current = Some((key, slot));
            let work = move || {
                if let Some(slot) = wanted.upgrade() {
                    _ = slot.set(Arc::new(work()));
                }
            };
            match jobs.wake.clone() {
                None => work(),
                Some(wake) => rayon::spawn_fifo(move || {
                    work();
                    wake();
                }),
            }
        }
        let value = self.value().cloned();
        if value.is_none() && jobs.awaited().is_none() {
            jobs.awaited.set(Some(doing));
        }
        value
    }

    /// As [`Self::get`], for a value that nothing waits for.
    pub fn get_quietly(
        &mut self,
        jobs: &Jobs,
        key: K,
        work: impl FnOnce() -> T + Send + 'static,
    ) -> Option<Arc<T>> {
        let awaited = jobs.awaited();
        let value = self.get(jobs, "", key, work);
        jobs.awaited.set(awaited);
        value
    }

    /// The value for the last key asked for, if it is there.
    pub fn value(&self) -> Option<&Arc<T>> {
        self.current.as_ref()?.1.get()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn a_stale_result_is_never_seen() {
        let (wake, woken) = mpsc::channel();
        let jobs = Jobs::in_background(move || _ = wake.send(()));
        let (release, held) = mpsc::channel();
        let mut job = Job::default();
        assert_eq!(job.get(&jobs, "old", 1, move || held.recv().unwrap()), None);
        assert_eq!(jobs.awaited(), Some("old"));
        job.get(&jobs, "new", 2, || "new");
        _ = release.send("old");
        woken.iter().take(2).for_each(drop);
        assert_eq!(job.get(&jobs, "new", 2, || unreachable!()).as_deref(), Some(&"new"));
    }
}
