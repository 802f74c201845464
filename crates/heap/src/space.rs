//! A space that fills from its start.

use std::ops::Range;

use jvm_sys::{HUGE_PAGE, memory};

/// What the verifier leaves in evacuated memory. It makes no valid shape word, and no reference into a small heap.
const POISON: u8 = 0xdb;

pub(crate) struct Space {
    pub(crate) start: usize,
    pub(crate) top: usize,
    /// Memory from here or from `top`, whichever is higher, is zero.
    stale_end: usize,
}

/// Memory that has been taken from a space and not yet zeroed.
#[must_use]
pub(crate) struct Claim {
    range: Range<usize>,
    stale_end: usize,
}

impl Space {
    pub(crate) fn new(start: usize) -> Self {
        Self { start, top: start, stale_end: start }
    }

    pub(crate) fn used(&self) -> usize {
        self.top - self.start
    }

    pub(crate) fn extent(&self) -> Range<usize> {
        self.start..self.top
    }

    /// The caller has checked that `size` bytes fit.
    pub(crate) fn claim(&mut self, size: usize) -> Claim {
        self.top += size;
        Claim { range: self.top - size..self.top, stale_end: self.stale_end }
    }

    /// Moves the top after a collection, which may have written `overrun` bytes beyond it.
    pub(crate) fn set_top(&mut self, top: usize, overrun: usize) {
        self.stale_end = self.stale_end.max(self.top).max(top + overrun);
        self.top = top;
    }

    /// Lowers the top.
    ///
    /// # Safety
    /// Nothing above the new top is in use.
    pub(crate) unsafe fn truncate(&mut self, top: usize, poison: bool) {
        if poison {
            // SAFETY: the caller's promise.
            unsafe { memory::fill(top..self.top, POISON) };
        }
        self.set_top(top, 0);
    }

    /// Gives back the unused memory beyond the first `keep` bytes.
    pub(crate) fn shrink(&mut self, keep: usize) {
        let end = self.top.max(self.start + keep).next_multiple_of(HUGE_PAGE);
        if end < self.stale_end {
            // SAFETY: nothing above the top is in use, and a space's reservation ends on a huge page.
            unsafe { memory::release(end..self.stale_end.next_multiple_of(HUGE_PAGE)) };
            self.stale_end = end;
        }
    }
}

impl Claim {
    /// Zeroes the memory. This is apart from claiming so that it needs no lock.
    pub(crate) fn zero(self) -> Range<usize> {
        // SAFETY: the range is claimed, so no other thread uses it.
        unsafe { memory::fill(self.range.start..self.range.end.min(self.stale_end), 0) };
        self.range
    }

    /// Whether the memory has never been touched.
    pub(crate) fn is_fresh(&self) -> bool {
        self.range.start >= self.stale_end
    }
}
