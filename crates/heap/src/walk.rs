//! Walking over the objects of a range.
//!
//! Between objects lie *gaps*. A gap is a zero word, as in the unused end of a thread's buffer, or starts with a word that
//! gives its size. No gap crosses the end of a region.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use jvm_sys::{memory, processor};

use crate::cards::prefetch_card;
use crate::layout::{GAP, LOCK_MASK};
use crate::regions::Status;
use crate::{Heap, ObjPtr};

/// What the verifier leaves in freed memory. It makes no valid shape word, and no reference into a small heap.
const POISON: u8 = 0xdb;

/// Makes `range` a gap, which names the earlier gap that lies `link` bytes before it, unless that is zero.
///
/// # Safety
/// The range is the caller's, and within one region.
#[inline]
pub(crate) unsafe fn write_gap(range: Range<usize>, link: usize) {
    if !range.is_empty() {
        // SAFETY: the caller's promise.
        unsafe { *(range.start as *mut u64) = (link as u64) << 32 | range.len() as u64 | u64::from(GAP) };
    }
}

/// The size and the link of the gap at `address`, or `None` for an object.
///
/// # Safety
/// An object or a gap starts there.
#[inline(always)]
pub(crate) unsafe fn gap_at(address: usize) -> Option<(usize, usize)> {
    // SAFETY: the caller's promise.
    let word = unsafe { AtomicU64::from_ptr(address as *mut u64) }.load(Relaxed);
    if word as u32 & LOCK_MASK == GAP {
        Some(((word as u32 & !LOCK_MASK) as usize, (word >> 32) as usize))
    } else {
        (word == 0).then_some((size_of::<u64>(), 0))
    }
}

/// The size of the object or gap at `address`.
///
/// # Safety
/// A valid object or a gap starts there.
#[inline(always)]
pub(crate) unsafe fn size_at(address: usize) -> usize {
    // SAFETY: the caller's promise.
    unsafe { gap_at(address).map_or_else(|| ObjPtr::at(address).size(), |(size, _)| size) }
}

/// Visits the objects that start in `range`, each before its size is read.
///
/// # Safety
/// The range holds only valid objects and gaps, and starts with one.
#[inline(always)]
pub(crate) unsafe fn walk(range: Range<usize>, mut visit: impl FnMut(ObjPtr)) {
    let mut address = range.start;
    while address < range.end {
        // SAFETY: the caller's promise.
        unsafe {
            if let Some((size, _)) = gap_at(address) {
                address += size;
            } else {
                visit(ObjPtr::at(address));
                address += ObjPtr::at(address).size();
            }
        }
    }
}

impl Heap {
    /// Visits the objects that overlap `range`, except those that the last marking has found dead.
    ///
    /// # Safety
    /// The range starts on a card and lies in one old region, which nothing is sweeping or allocating in.
    #[inline(always)]
    pub(crate) unsafe fn walk_old(&self, range: Range<usize>, mut visit: impl FnMut(ObjPtr)) {
        // SAFETY: the table of starts is right for every card of a swept region, and for the marked ones of another.
        unsafe {
            let is_unswept = self.geometry.kinds.status(range.start) == Status::Unswept;
            let mut rest = range.clone();
            while !rest.is_empty() {
                let mut run = rest.clone();
                if is_unswept {
                    run.start = self.bitmap.find(rest.clone(), true);
                    run.end = self.bitmap.find(run.start..rest.end, false);
                }
                rest.start = run.end;
                if run.start == range.start {
                    run.start = self.starts.covering(range.start);
                }
                walk(run, &mut visit);
            }
        }
    }

    /// For a loop that walks one card after another: prefetches for the cards that lie so far `ahead`.
    ///
    /// # Safety
    /// They are in old regions.
    #[inline(always)]
    pub(crate) unsafe fn prefetch_cards(&self, ahead: impl Fn(usize) -> Option<usize>) {
        if let Some(card) = ahead(8) {
            self.starts.prefetch(card);
            self.bitmap.prefetch(card);
            prefetch_card(card);
        }
        if let Some(card) = ahead(4) {
            // SAFETY: the caller's promise.
            processor::prefetch(unsafe { self.starts.covering(card) });
        }
    }

    /// Makes a use of freed memory fail, if the heap is being verified.
    ///
    /// # Safety
    /// Nothing in the range is in use.
    #[inline]
    pub(crate) unsafe fn poison(&self, range: Range<usize>) {
        if self.config.verify {
            // SAFETY: the caller's promise.
            unsafe { memory::fill(range, POISON) };
        }
    }
}
