//! Filling and copying ranges of a [`Mapping`](crate::Mapping), and advising the kernel about their pages.

use std::ops::Range;

use crate::{page_size, processor};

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

/// `memmove` for 32-bit words. Unlike `memmove` it never splits one, so a racing reader sees each as it was or will be.
///
/// # Safety
/// Both ranges are aligned and hold `count` words.
#[inline]
pub unsafe fn copy_whole_words(from: *const u32, to: *mut u32, count: usize) {
    // SAFETY: callers pass indices in range.
    let four = |index: usize| unsafe { processor::copy_four_words(from.add(index), to.add(index)) };
    // SAFETY: callers pass indices in range.
    let one = |index: usize| unsafe { to.add(index).write_volatile(from.add(index).read_volatile()) };
    #[cfg(target_arch = "x86_64")]
    if count > 16 && is_x86_feature_detected!("avx") {
        // SAFETY: the caller's promise, and the processor has the instructions.
        return unsafe { processor::copy_many_words(from, to, count) };
    }
    let whole = count & !3;
    if (to as usize).wrapping_sub(from as usize) >= count * 4 {
        (0..whole / 4).for_each(|index| four(index * 4));
        (whole..count).for_each(one);
    } else {
        (whole..count).rev().for_each(one);
        (0..whole / 4).rev().for_each(|index| four(index * 4));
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

#[cfg(test)]
mod tests {
    #[test]
    fn words_are_copied_as_memmove_does_at_every_overlap() {
        for (from, to, count) in (0..8 * 8 * 70).map(|case| (case % 8, case / 8 % 8, case / 64)) {
            let mut words: Vec<u32> = (0..80).collect();
            let mut expected = words.clone();
            expected.copy_within(from..from + count, to);
            let start = words.as_mut_ptr();
            // SAFETY: both ranges are within the vector.
            unsafe { super::copy_whole_words(start.add(from), start.add(to), count) };
            assert_eq!(words, expected);
        }
    }
}
