//! Storage for the bulk of a trace.

use bytemuck::Pod;
use memmap2::MmapMut;

const HUGE_PAGE: usize = 2 << 20;
/// A buffer's first size, and a whole number of pages whatever their size.
const LEAST_BYTES: usize = 1 << 16;
/// A buffer doubles up to this size. Then it grows by a quarter, so that it reserves little more
/// than it uses, which counts under `ulimit -v`.
const DOUBLES_UP_TO: usize = 32 << 20;

/// The system refused the memory that a stream needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutOfMemory;

/// A growing array in its own mapping. Unlike a `Vec` it can ask for huge pages, without which
/// the first touch of a frame's records takes as long as reading its tokens.
#[derive(Debug)]
pub(crate) struct Buffer<T> {
    map: Option<MmapMut>,
    len: usize,
    element: std::marker::PhantomData<T>,
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self { map: None, len: 0, element: std::marker::PhantomData }
    }
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Returns all elements. The new ones have no particular value.
    #[inline]
    pub(crate) fn resize(&mut self, len: usize) -> Result<&mut [T], OutOfMemory> {
        let bytes = len * size_of::<T>();
        if bytes > self.map.as_ref().map_or(0, |map| map.len()) {
            let spare = bytes.min(DOUBLES_UP_TO).max(bytes / 4);
            self.set_capacity(bytes + spare).or(Err(OutOfMemory))?;
        }
        self.len = len;
        Ok(self.as_mut_slice())
    }

    /// Gives back the room that is not used.
    pub(crate) fn trim(&mut self) {
        if self.map.is_some() {
            // If this fails, the buffer is as it was.
            _ = self.remap((self.len * size_of::<T>()).max(1).next_multiple_of(LEAST_BYTES));
        }
    }

    #[cold]
    fn set_capacity(&mut self, bytes: usize) -> std::io::Result<()> {
        let is_large = bytes >= 2 * HUGE_PAGE;
        // Linux starts a whole number of huge pages at the start of one.
        self.remap(bytes.next_multiple_of(if is_large { HUGE_PAGE } else { LEAST_BYTES }))?;
        #[cfg(target_os = "linux")]
        if let Some(map) = self.map.as_ref().filter(|_| is_large) {
            // Only advice: a kernel without huge pages gives small ones.
            _ = map.advise(memmap2::Advice::HugePage);
        }
        Ok(())
    }

    /// `bytes` must hold the elements. Linux moves their pages, and other systems copy them.
    #[allow(unsafe_code, reason = "the memory map")]
    fn remap(&mut self, bytes: usize) -> std::io::Result<()> {
        #[cfg(target_os = "linux")]
        if let Some(map) = &mut self.map {
            // SAFETY: nothing borrows the map, and it has no file whose end it could pass.
            return unsafe { map.remap(bytes, memmap2::RemapOptions::new().may_move(true)) };
        }
        let (mut map, old) = (MmapMut::map_anon(bytes)?, bytemuck::cast_slice(self.as_slice()));
        map[..old.len()].copy_from_slice(old);
        self.map = Some(map);
        Ok(())
    }

    #[inline]
    pub(crate) fn as_slice(&self) -> &[T] {
        let bytes = self.len * size_of::<T>();
        self.map.as_ref().map_or(&[], |map| bytemuck::cast_slice(&map[..bytes]))
    }

    #[inline]
    pub(crate) fn as_mut_slice(&mut self) -> &mut [T] {
        let bytes = self.len * size_of::<T>();
        self.map.as_mut().map_or(&mut [], |map| bytemuck::cast_slice_mut(&mut map[..bytes]))
    }
}

/// As [`Vec::with_capacity`], but in huge pages wherever a whole one fits.
#[allow(unsafe_code, reason = "the memory map")]
pub(crate) fn large_vec<T>(capacity: usize) -> Vec<T> {
    let mut vec = Vec::<T>::with_capacity(capacity);
    #[cfg(target_os = "linux")]
    {
        let room = vec.spare_capacity_mut().as_mut_ptr_range();
        let start = room.start.map_addr(|start| start.next_multiple_of(HUGE_PAGE));
        let bytes = room.end.addr().saturating_sub(start.addr()) / HUGE_PAGE * HUGE_PAGE;
        if bytes > 0 {
            // SAFETY: the pages are the vector's own, and this advice changes nothing in them.
            unsafe { libc::madvise(start.cast(), bytes, libc::MADV_HUGEPAGE) };
        }
    }
    vec
}

#[cfg(test)]
mod tests {
    use super::{Buffer, HUGE_PAGE, large_vec};

    #[test]
    fn a_large_vector_is_empty_and_has_its_room() {
        for capacity in [0, 1, HUGE_PAGE, 3 * HUGE_PAGE + 1] {
            let vec = large_vec::<u8>(capacity);
            assert_eq!((vec.len(), vec.capacity()), (0, capacity));
        }
    }

    #[test]
    fn growing_and_trimming_keep_the_contents_and_reserve_little() {
        let (mut buffer, mut len) = (Buffer::<u8>::default(), 0);
        for step in 1..=160 {
            len += 1 << 20;
            buffer.resize(len).unwrap()[len - 1] = step;
        }
        let reserved = |buffer: &Buffer<u8>| buffer.map.as_ref().unwrap().len();
        assert!(reserved(&buffer) <= len + len / 4 + HUGE_PAGE);
        buffer.trim();
        assert_eq!(reserved(&buffer), len);
        assert!(buffer.as_slice().chunks(1 << 20).map(|it| it[it.len() - 1]).eq(1..=160));
    }
}
