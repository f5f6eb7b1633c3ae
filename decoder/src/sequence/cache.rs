//! What is known of the paths that earlier waves took. Most waves take one of those.

use super::tokens::PathKey;

/// The summed size of the entries. Past this the cache starts over, which costs time and changes no result.
const MAX_SIZE: usize = 1 << 12;

pub(super) struct PathCache<T> {
    known: foldhash::HashMap<PathKey, T>,
    size: usize,
}

impl<T> Default for PathCache<T> {
    fn default() -> Self {
        Self { known: Default::default(), size: 0 }
    }
}

impl<T> PathCache<T> {
    /// A wave without a key is never found, and never kept.
    pub fn get(&self, key: Option<PathKey>) -> Option<&T> {
        self.known.get(&key?)
    }

    /// `size` is what the value holds on the heap, in units of about 64 bytes.
    pub fn insert(&mut self, key: Option<PathKey>, value: T, size: usize) {
        let Some(key) = key.filter(|_| is_enabled()) else { return };
        if self.size > MAX_SIZE {
            self.known.clear();
            self.size = 0;
        }
        self.size += 1 + size;
        self.known.insert(key, value);
    }
}

#[cfg(test)]
thread_local! {
    /// Lets a test show that the caches change no result.
    pub(super) static DISABLED: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub(super) fn is_enabled() -> bool {
    #[cfg(test)]
    return !DISABLED.get();
    #[cfg(not(test))]
    true
}
