//! Storage for the bulk of a trace.

use bytemuck::Pod;
use memmap2::{MmapMut, MmapOptions};

const HUGE_PAGE: usize = 2 << 20;

/// The system refused the memory that a stream needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct OutOfMemory;

/// A growing array in its own mapping. Unlike a `Vec` it can ask for huge pages, without which
/// the first touch of a frame's records takes as long as reading its tokens.
#[derive(Debug)]
pub(crate) struct Buffer<T> {
    map: Option<MmapMut>,
    len: usize,
    /// Elements to make room for at the first use. Room that is never touched costs nothing.
    expected: usize,
    /// Bytes at the start that stay in small pages.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code))]
    small: usize,
    element: std::marker::PhantomData<T>,
}

impl<T: Pod> Buffer<T> {
    pub(crate) fn expecting(expected: usize) -> Self {
        Self { map: None, len: 0, expected, small: 0, element: std::marker::PhantomData }
    }

    /// For contents that are usually too little to be worth clearing a huge page.
    pub(crate) fn expecting_at_most(expected: usize) -> Self {
        Self { small: 1 << 20, ..Self::expecting(expected) }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    /// Returns all elements. The new ones have no particular value.
    #[inline]
    pub(crate) fn resize(&mut self, len: usize) -> Result<&mut [T], OutOfMemory> {
        self.reserve(len)?;
        self.len = len;
        Ok(self.as_mut_slice())
    }

    /// Makes room for `len` elements in all.
    #[inline]
    pub(crate) fn reserve(&mut self, len: usize) -> Result<(), OutOfMemory> {
        if len * size_of::<T>() > self.map.as_ref().map_or(0, |map| map.len()) {
            self.remap(self.expected.max(2 * len))?;
        }
        Ok(())
    }

    #[cold]
    fn remap(&mut self, capacity: usize) -> Result<(), OutOfMemory> {
        let bytes = capacity * size_of::<T>();
        let is_large = bytes >= 4 * HUGE_PAGE;
        // Linux starts a whole number of huge pages at the start of one.
        let bytes = if is_large { bytes.next_multiple_of(HUGE_PAGE) } else { bytes };
        let mut map =
            MmapOptions::new().len(bytes).no_reserve_swap().map_anon().or(Err(OutOfMemory))?;
        #[cfg(target_os = "linux")]
        if is_large {
            // Only advice: a kernel without huge pages gives small ones.
            _ = map.advise_range(memmap2::Advice::HugePage, self.small, bytes - self.small);
        }
        let old = bytemuck::cast_slice(self.as_slice());
        map[..old.len()].copy_from_slice(old);
        self.map = Some(map);
        Ok(())
    }

    /// Gives back the unused part of the last huge page.
    #[allow(unsafe_code, reason = "the memory map")]
    pub(crate) fn trim(&mut self) {
        #[cfg(target_os = "linux")]
        if let Some(map) = &mut self.map {
            // This is a whole number of pages, whatever their size.
            let used = (self.len * size_of::<T>()).next_multiple_of(1 << 16);
            let advice = memmap2::UncheckedAdvice::DontNeed;
            if let Some(unused) = map.len().checked_sub(used) {
                // SAFETY: nothing borrows the map, and these bytes hold no element, so the
                // zeros that the system puts in their place change nothing.
                _ = unsafe { map.unchecked_advise_range(advice, used, unused) };
            }
        }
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
    fn growing_past_the_expected_size_keeps_the_contents() {
        let mut buffer = Buffer::<u32>::expecting(2);
        for value in 0..5000 {
            buffer.resize(value as usize + 1).unwrap()[value as usize] = value;
        }
        assert!(buffer.as_slice().iter().copied().eq(0..5000));
    }
}
