//! What depends on Linux or on the processor.

use std::io;
use std::ops::Range;

use crate::{KB, MB};

pub(crate) const PAGE: usize = 4 * KB;
pub(crate) const HUGE_PAGE: usize = 2 * MB;

/// Zeroed address space that costs memory only where it is touched.
pub(crate) struct Mapping(Range<usize>);

impl Mapping {
    pub(crate) fn anywhere(size: usize) -> io::Result<Self> {
        Self::map(0, size, 0)
    }

    /// Fails with `AlreadyExists` if part of the range is taken.
    pub(crate) fn at(address: usize, size: usize) -> io::Result<Self> {
        let mapping = Self::map(address, size, libc::MAP_FIXED_NOREPLACE)?;
        // Kernels before 4.17 take the address as a hint.
        if mapping.start() == address { Ok(mapping) } else { Err(io::ErrorKind::AlreadyExists.into()) }
    }

    fn map(address: usize, size: usize, flags: i32) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: without `MAP_FIXED`, a new anonymous mapping replaces nothing.
        let start = unsafe { libc::mmap(address as *mut _, size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self(start as usize..start as usize + size))
    }

    pub(crate) fn start(&self) -> usize {
        self.0.start
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is this value's own mapping.
        unsafe { libc::munmap(self.0.start as *mut _, self.0.len()) };
    }
}

/// Sets every byte of `range`.
///
/// # Safety
/// The caller owns the range.
#[inline]
pub(crate) unsafe fn fill(range: Range<usize>, byte: u8) {
    if !range.is_empty() {
        // SAFETY: the caller's promise.
        unsafe { (range.start as *mut u8).write_bytes(byte, range.len()) }
    }
}

/// Zeroes `range`, and gives its whole pages back to the system.
///
/// # Safety
/// The caller owns the range, which is part of a [`Mapping`].
pub(crate) unsafe fn release(range: Range<usize>) {
    let pages = range.start.next_multiple_of(PAGE)..range.end & !(PAGE - 1);
    // SAFETY: the caller's promise. Dropped anonymous pages read as zero.
    unsafe {
        if pages.is_empty() || !advise(pages.clone(), libc::MADV_DONTNEED) {
            return fill(range, 0);
        }
        fill(range.start..pages.start, 0);
        fill(pages.end..range.end, 0);
    }
}

/// Zeroes part of a side table, keeping its pages unless they are many.
///
/// # Safety
/// As for [`release`].
pub(crate) unsafe fn clear(range: Range<usize>) {
    // SAFETY: the caller's promise.
    unsafe { if range.len() > MB { release(range) } else { fill(range, 0) } }
}

/// Faults in the pages of `range` with one system call, if the kernel can. Otherwise they fault one by one.
pub(crate) fn populate(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { advise(range.start & !(PAGE - 1)..range.end, libc::MADV_POPULATE_WRITE) };
}

/// Asks for huge pages in `range`, if the kernel has them.
pub(crate) fn prefer_huge_pages(range: Range<usize>) {
    // SAFETY: this advice changes no contents.
    unsafe { advise(range, libc::MADV_HUGEPAGE) };
}

unsafe fn advise(range: Range<usize>, advice: i32) -> bool {
    // SAFETY: the caller answers for the effect of the advice.
    range.is_empty() || unsafe { libc::madvise(range.start as *mut _, range.len(), advice) == 0 }
}

/// Starts loading the cache line at `address`.
#[inline(always)]
pub(crate) fn prefetch(address: usize) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: a prefetch never faults, and SSE is part of x86-64.
    unsafe {
        std::arch::x86_64::_mm_prefetch::<{ std::arch::x86_64::_MM_HINT_T0 }>(address as *const i8);
    }
}

/// Runs `work`, compiled with a bit-counting instruction if the processor has one. `work` must be inlined.
#[inline(always)]
pub(crate) fn with_popcount<T>(work: impl FnOnce() -> T) -> T {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("popcnt") {
        #[target_feature(enable = "popcnt")]
        fn run<T>(work: impl FnOnce() -> T) -> T {
            work()
        }
        // SAFETY: the processor has the instruction.
        return unsafe { run(work) };
    }
    work()
}
