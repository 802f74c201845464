//! Filling ranges of a [`Mapping`](crate::Mapping), and advising the kernel about their pages.

use std::ops::Range;

use crate::page_size;

/// From this size on, [`clear`] gives pages back.
const MANY_PAGES: usize = 1 << 20;

/// Sets every byte of `range`.
///
/// # Safety
/// The caller owns the range.
#[inline]
pub unsafe fn fill(range: Range<usize>, byte: u8) {
    if !range.is_empty() {
        // SAFETY: the caller's promise.
        unsafe { (range.start as *mut u8).write_bytes(byte, range.len()) }
    }
}

/// Zeroes `range`, and gives its whole pages back to the system.
///
/// # Safety
/// The caller owns the range, which is part of an anonymous mapping.
pub unsafe fn release(range: Range<usize>) {
    let pages = range.start.next_multiple_of(page_size())..range.end & !(page_size() - 1);
    // SAFETY: the caller's promise. Dropped anonymous pages read as zero.
    unsafe {
        if pages.is_empty() || !advise(pages.clone(), libc::MADV_DONTNEED) {
            return fill(range, 0);
        }
        fill(range.start..pages.start, 0);
        fill(pages.end..range.end, 0);
    }
}

/// Zeroes `range`, keeping its pages unless they are many.
///
/// # Safety
/// As for [`release`].
pub unsafe fn clear(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { if range.len() > MANY_PAGES { release(range) } else { fill(range, 0) } }
}

/// Faults in the pages of `range` with one system call, if the kernel can. Otherwise they fault one by one.
pub fn populate(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { advise(range.start & !(page_size() - 1)..range.end, libc::MADV_POPULATE_WRITE) };
}

/// Asks for huge pages in `range`, if the kernel has them.
pub fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { advise(range, libc::MADV_HUGEPAGE) };
}

/// Asks for small pages in `range`, even where the kernel would use huge ones unasked.
pub fn avoid_huge_pages(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { advise(range, libc::MADV_NOHUGEPAGE) };
}

/// Makes every access to the pages of `range` fault, and returns whether that has worked.
///
/// # Safety
/// The caller owns the range, and nothing uses it.
pub unsafe fn forbid(range: Range<usize>) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::mprotect(range.start as *mut _, range.len(), libc::PROT_NONE) == 0 }
}

/// How many bytes of `range`, which starts at a page, are in memory. `None` if it is not all mapped.
pub fn resident_within(range: Range<usize>) -> Option<usize> {
    let mut pages = vec![0_u8; range.len().div_ceil(page_size())];
    // SAFETY: there is a byte for each page.
    let is_known = unsafe { libc::mincore(range.start as *mut _, range.len(), pages.as_mut_ptr()) } == 0;
    is_known.then(|| pages.iter().filter(|&page| page & 1 != 0).count() * page_size())
}

unsafe fn advise(range: Range<usize>, advice: i32) -> bool {
    // SAFETY: the caller answers for the effect of the advice.
    range.is_empty() || unsafe { libc::madvise(range.start as *mut _, range.len(), advice) == 0 }
}
