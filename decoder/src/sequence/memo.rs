//! What is known of the ways that earlier waves took. Most waves take one of those.

use super::emissions::SetId;
use super::path::{Path, Way};
use crate::trace::LinesId;

/// Entries, each weighed by its size. Past this it starts over, which costs time and changes no result.
const MAX_SIZE: usize = 1 << 15;

/// Instructions of one set that took one kind. Kind 256 is no token.
#[derive(Clone, Copy)]
pub(super) struct Pairing {
    pub set: SetId,
    pub kind: u16,
    pub count: u32,
}

/// A way that fits, with its lines in the store.
pub(super) struct Placement {
    pub path: Path,
    pub lines: LinesId,
    pub pairings: Box<[Pairing]>,
}

pub(super) struct Memo<T> {
    known: foldhash::HashMap<Way, T>,
    size: usize,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self { known: Default::default(), size: 0 }
    }
}

impl<T> Memo<T> {
    pub fn get(&self, way: Option<Way>) -> Option<&T> {
        self.known.get(&way?)
    }

    pub fn insert(&mut self, way: Option<Way>, value: T, size: usize) {
        let Some(way) = way else { return };
        if self.size > MAX_SIZE {
            self.known.clear();
            self.size = 0;
        }
        self.size += 1 + size;
        self.known.insert(way, value);
    }
}
