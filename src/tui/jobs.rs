//! Work that is too long for the thread that draws.

use std::cell::{Cell, RefCell};
use std::sync::{Arc, OnceLock, Weak};

use crate::cancel::Switch;

/// Starts jobs, and tells the event loop when one ends.
pub struct Jobs {
    /// `None` runs each job on the spot.
    wake: Option<Arc<dyn Fn() + Send + Sync>>,
    awaited: Cell<Option<&'static str>>,
    /// Those of the jobs that someone may still want.
    running: RefCell<Vec<Weak<CancelOnDrop>>>,
}

impl Jobs {
    pub fn in_background(wake: impl Fn() + Send + Sync + 'static) -> Self {
        Self { wake: Some(Arc::new(wake)), ..Self::immediate() }
    }

    /// Runs each job on the spot.
    pub fn immediate() -> Self {
        Self { wake: None, awaited: Cell::new(None), running: RefCell::default() }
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

    /// Stops every [`Job`]. One that is asked for again starts over.
    pub(super) fn cancel_all(&self) {
        self.running.take().iter().filter_map(Weak::upgrade).for_each(|job| job.0.cancel());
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

struct CancelOnDrop(Switch);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

/// A value that is worked out in the background from a key, and again when the key changes.
/// A result for an old key is never seen, and the work for it is stopped.
pub struct Job<K, T> {
    /// It is kept until the next is there, so that Esc can return to it at once.
    done: Option<(K, Arc<T>)>,
    running: Option<Running<K, T>>,
}

struct Running<K, T> {
    key: K,
    /// `None` in it means that the work was cancelled.
    result: Arc<OnceLock<Option<Arc<T>>>>,
    switch: Arc<CancelOnDrop>,
}

impl<K, T> Default for Job<K, T> {
    fn default() -> Self {
        Self { done: None, running: None }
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
        self.running.take_if(|running| running.key != key || running.switch.0.is_cancelled());
        if self.running.is_none() && self.value_for(&key).is_none() {
            let switch = Arc::new(CancelOnDrop(Switch::default()));
            let (own, is_immediate) = (switch.0.clone(), jobs.wake.is_none());
            let run = move || if is_immediate { Some(work()) } else { own.run(work) }.map(Arc::new);
            let mut all = jobs.running.borrow_mut();
            all.retain(|job| job.strong_count() > 0);
            all.push(Arc::downgrade(&switch));
            self.running = Some(Running { key, result: jobs.run_to_end(run), switch });
        }
        if let Some(value) = self.running.as_ref().and(self.value()).cloned() {
            self.done = self.running.take().map(|running| (running.key, value));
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
        match &self.running {
            Some(running) => running.result.get()?.as_ref(),
            None => self.done.as_ref().map(|(_, value)| value),
        }
    }

    /// The last value that [`Self::get`] gave, if it is for `key`.
    pub fn value_for(&self, key: &K) -> Option<&Arc<T>> {
        self.done.as_ref().filter(|(own, _)| own == key).map(|(_, value)| value)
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

    #[test]
    fn cancelled_work_stops_and_the_last_result_is_still_there() {
        let (wake, woken) = mpsc::channel();
        let jobs = Jobs::in_background(move || _ = wake.send(()));
        let endless = || loop {
            crate::cancel::check();
        };
        let mut job = Job::default();
        job.get(&jobs, "", 1, || "first");
        woken.recv().unwrap();
        job.get(&jobs, "", 1, || unreachable!());
        assert_eq!(job.get(&jobs, "", 2, endless), None);
        jobs.cancel_all();
        woken.recv().unwrap();
        assert_eq!(job.get(&jobs, "", 1, || unreachable!()).as_deref(), Some(&"first"));
    }
}
