//! Columns that many waves have in common, stored once.

use bytemuck::Pod;

use super::{Buffer, OutOfMemory};

#[derive(Debug)]
pub(crate) struct Pool<T> {
    items: Buffer<T>,
    /// Where each column starts, by its hash and its length.
    known: foldhash::HashMap<[u32; 2], u32>,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Self { items: Buffer::default(), known: Default::default() }
    }
}

impl<T: Pod + PartialEq> Pool<T> {
    /// Returns where the column starts.
    pub fn add(&mut self, column: &[T]) -> Result<u32, OutOfMemory> {
        let hash = xxhash_rust::xxh3::xxh3_64(bytemuck::cast_slice(column));
        let (key, end) = ([hash as u32, column.len() as u32], self.items.len());
        let is_same = |&&start: &&u32| self.get(start, column.len()) == column;
        if let Some(&start) = self.known.get(&key).filter(is_same) {
            return Ok(start);
        }
        u32::try_from(end + column.len()).or(Err(OutOfMemory))?;
        self.items.resize(end + column.len())?[end..].copy_from_slice(column);
        self.known.insert(key, end as u32);
        Ok(end as u32)
    }

    #[inline]
    pub fn get(&self, start: u32, len: usize) -> &[T] {
        &self.items.as_slice()[start as usize..][..len]
    }

    /// Gives back what only adding needs.
    pub fn trim(&mut self) {
        self.known = Default::default();
        self.items.trim();
    }
}

#[cfg(test)]
mod tests {
    use super::Pool;

    #[test]
    fn equal_columns_are_stored_once() {
        let mut pool = Pool::<u8>::default();
        let columns: [&[u8]; 4] = [&[1, 2, 3], &[1, 2], &[1, 2, 3], &[4]];
        let starts = columns.map(|column| pool.add(column).unwrap());
        assert_eq!(starts, [0, 3, 0, 5]);
        assert!(columns.iter().zip(starts).all(|(it, start)| pool.get(start, it.len()) == *it));
    }
}
