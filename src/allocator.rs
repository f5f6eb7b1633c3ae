//! The system's allocator, with two additions. It notes a failure, because Rust then aborts without
//! a panic. And it asks for huge pages for large blocks, whose first use is otherwise slow.
#![allow(unsafe_code, reason = "the allocator and the memory map are C interfaces")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicBool, Ordering};

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

pub fn has_failed() -> bool {
    HAS_FAILED.load(Ordering::SeqCst)
}

struct Allocator;

fn allocated(block: *mut u8, size: usize) -> *mut u8 {
    if block.is_null() {
        HAS_FAILED.store(true, Ordering::SeqCst);
    } else {
        ask_for_huge_pages(block, size);
    }
    block
}

/// The advice covers the block's whole mapping, which could not be grown in place if it were split.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(block: *mut u8, size: usize) {
    const LARGE: usize = 64 << 20;
    const PAGE: usize = 4096;
    /// What malloc may add to a block's size.
    const PADDING: usize = 32;
    if size >= LARGE {
        let before = block.addr() % PAGE;
        let (start, length) = (block.wrapping_sub(before).cast(), before + size + PADDING);
        // SAFETY: this advice changes no contents, and is refused for memory that is not mapped.
        unsafe { libc::madvise(start, length, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: *mut u8, _: usize) {}

// SAFETY: each call goes to the system's allocator unchanged, and so does its result.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are the same.
        allocated(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        allocated(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as above.
        allocated(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(block, layout) }
    }
}
