//! Allocation: threads' buffers, large objects and pinned ones.

use std::cell::Cell;
use std::ops::Range;

use jvm_sys::{memory, page_size};
use parking_lot::MutexGuard;

use crate::encoding::object_alignment;
use crate::geometry::SMALL_PAGED;
use crate::heap::State;
use crate::layout::HEADER_SIZE;
use crate::regions::{Kind, Run};
use crate::walk::write_gap;
use crate::{Heap, KB, MB, ObjPtr, cards, mark};

/// A thread's first buffer is small, so that many idle threads do not fill eden. Each refill doubles it.
const SMALLEST_TLAB: usize = 2 * KB;
/// A buffer is zeroed just before its use, and should still be in the nearest cache then.
const LARGEST_TLAB: usize = 32 * KB;
/// Zeroing more would keep a safepoint waiting, so the pages are given back instead.
const MOST_ZEROED: usize = 64 * MB;

/// A thread's allocation buffer. The memory from `top` to `end` is zero; engines bump `top` themselves.
#[repr(C)]
#[derive(Debug, Default)]
pub struct Tlab {
    /// The next free byte.
    pub top: Cell<usize>,
    /// The end of the buffer.
    pub end: Cell<usize>,
    /// The size of the last buffer.
    size: Cell<usize>,
}

impl Tlab {
    /// Takes `size` bytes, a multiple of the alignment, if the buffer has them.
    #[inline(always)]
    pub fn bump(&self, size: usize) -> Option<ObjPtr> {
        let top = self.top.get();
        if size > self.end.get() - top {
            return None;
        }
        self.top.set(top + size);
        ObjPtr::from_address(top)
    }
}

impl Heap {
    /// Allocates `size` zeroed bytes, refilling `tlab` if that helps. `None` means that a collection is due.
    ///
    /// The caller writes the header, and an array's length, before its next safepoint. A big object that
    /// `has_references` is born old, so stores into the result need the barrier.
    pub fn allocate(&self, tlab: &Tlab, size: usize, has_references: bool) -> Option<ObjPtr> {
        let size = object_size(size)?;
        if let Some(object) = tlab.bump(size) {
            return Some(object);
        }
        let mut state = self.state.lock();
        let is_large = self.geometry.is_large(size);
        // Keep a buffer that has much left, and place the object beside it.
        let refill = !is_large && size <= LARGEST_TLAB / 4 && tlab.end.get() - tlab.top.get() <= tlab.size.get() / 32;
        if refill || !self.fits(&state, size) {
            state.retire(tlab);
            if !self.fits(&state, size) {
                return None;
            }
        }
        if is_large {
            return Some(self.allocate_large(state, size, has_references));
        }
        if !refill {
            return ObjPtr::from_address(self.take_from_eden(state, size, size).start);
        }
        let wanted = (tlab.size.get() * 2).min(state.policy.eden_size / 64).clamp(SMALLEST_TLAB, LARGEST_TLAB);
        tlab.size.set(wanted.next_multiple_of(object_alignment()));
        let buffer = self.take_from_eden(state, size, tlab.size.get().max(size));
        tlab.top.set(buffer.start);
        tlab.end.set(buffer.end);
        tlab.bump(size)
    }

    /// Whether `allocate` would succeed.
    pub(crate) fn fits(&self, state: &State, size: usize) -> bool {
        let (young, policy, region_size) = (&state.young, &state.policy, self.geometry.region_size);
        // Everything in the young regions may have to be copied.
        let spare = state.free().saturating_sub(young.regions.len() * region_size);
        let big_used = young.big_used + young.born_old;
        let is_in_budget = match self.is_big(state, size) {
            true => big_used == 0 || big_used.saturating_add(size) <= policy.big_allowance(),
            false => young.eden_used == 0 || young.eden_used + size <= policy.eden_size + young.extension,
        };
        is_in_budget
            && if self.geometry.is_large(size) {
                size <= spare / region_size * region_size && state.regions.find_run(size).is_some()
            } else {
                young.rest.len() >= size
                    || spare >= 2 * region_size
                    || young.regions.is_empty() && state.free() >= region_size
            }
    }

    /// Whether an object is too big to count as a part of eden.
    fn is_big(&self, state: &State, size: usize) -> bool {
        self.geometry.is_large(size) && size > state.policy.eden_size / 2
    }

    /// From `least` to `most` zeroed bytes.
    fn take_from_eden(&self, mut guard: MutexGuard<'_, State>, least: usize, most: usize) -> Range<usize> {
        let State { young, regions, .. } = &mut *guard;
        if young.rest.len() < least {
            young.close_region();
            let Run { range, stale_end } = regions.take(Kind::Young);
            young.regions.push(range.start);
            (young.is_zero, young.rest) = (stale_end == range.start, range);
        }
        let taken = young.rest.start..young.rest.end.min(young.rest.start + most);
        young.rest.start = taken.end;
        young.eden_used += taken.len();
        let is_zero = young.is_zero;
        drop(guard);
        if !is_zero {
            // SAFETY: the range has just been taken.
            unsafe { memory::fill(taken.clone(), 0) };
        } else if taken.len() > 2 * page_size() && taken.start < self.geometry.regions.start + SMALL_PAGED {
            memory::populate(taken.clone());
        }
        taken
    }

    fn allocate_large(&self, mut state: MutexGuard<'_, State>, size: usize, has_references: bool) -> ObjPtr {
        let free = state.regions.find_run(size).expect("it fits");
        let Run { range, stale_end } = state.regions.take_range(free, Kind::Young);
        let object = range.start..range.start + size;
        let is_big = self.is_big(&state, size);
        // A young array is scanned whole by each young collection that it survives.
        if is_big && has_references {
            state.old.adopt(range.clone());
            state.old.used += size;
            state.young.born_old += size;
        } else {
            state.young.large.push(object.clone());
            *(if is_big { &mut state.young.big_used } else { &mut state.young.eden_used }) += size;
        }
        drop(state);
        let stale = object.start..object.end.min(stale_end);
        // SAFETY: the regions have just been taken, and no pause begins before the caller has made the object.
        unsafe {
            if stale.len() > MOST_ZEROED {
                memory::release(stale)
            } else {
                memory::fill(stale, 0)
            }
            write_gap(object.end..range.end, 0);
            self.starts.record_large(object.start, size);
            self.starts.record(object.end, range.end - object.end);
            cards::clean(range);
            ObjPtr::at(object.start)
        }
    }

    /// Allocates `size` zeroed bytes that never move. `None` means that a collection is due.
    pub fn allocate_pinned(&self, size: usize) -> Option<ObjPtr> {
        let size = object_size(size)?;
        let mut state = self.state.lock();
        if !state.fits_pinned(size) {
            return None;
        }
        let address = state.pinned.allocate(size)?;
        // SAFETY: the range has just been allocated.
        Some(unsafe { self.prepare_pinned(address..address + size) })
    }

    /// Before any pinned object is allocated: keeps the pinned addresses below `end` for [`Heap::allocate_reserved`].
    pub fn reserve_pinned_up_to(&self, end: usize) {
        self.state.lock().pinned.reserve_up_to(end.next_multiple_of(object_alignment()));
    }

    /// Like [`Heap::allocate_pinned`], at an address that has been kept and is free.
    pub fn allocate_reserved(&self, address: usize, size: usize) -> Option<ObjPtr> {
        let size = object_size(size).filter(|_| address.is_multiple_of(object_alignment()))?;
        let (range, mut state) = (address..address.checked_add(size)?, self.state.lock());
        if !state.fits_pinned(size) || !state.pinned.allocate_reserved(range.clone()) {
            return None;
        }
        // SAFETY: the range has just been allocated.
        Some(unsafe { self.prepare_pinned(range) })
    }

    unsafe fn prepare_pinned(&self, object: Range<usize>) -> ObjPtr {
        // SAFETY: the caller's promise that it has just allocated the range.
        unsafe {
            memory::fill(object.clone(), 0);
            mark::note_pinned(self, object.clone());
            ObjPtr::at(object.start)
        }
    }

    /// Empties a buffer. Due when its thread ends, and for every thread before a collection.
    pub fn retire(&self, tlab: &Tlab) {
        if tlab.end.get() != 0 {
            self.state.lock().retire(tlab);
        }
        tlab.size.set(tlab.size.get() / 8);
    }
}

impl State {
    /// Whether `allocate_pinned` would succeed.
    pub(crate) fn fits_pinned(&self, size: usize) -> bool {
        size <= self.free() && self.pinned.used() + size <= self.pacer.pinned_limit && self.pinned.has_room(size)
    }

    fn retire(&mut self, tlab: &Tlab) {
        let (top, end) = (tlab.top.take(), tlab.end.take());
        if end == self.young.rest.start {
            self.young.rest.start = top;
            self.young.eden_used -= end - top;
        }
    }
}

/// What an object of `size` bytes takes in the heap.
pub(crate) fn object_size(size: usize) -> Option<usize> {
    size.max(HEADER_SIZE).checked_next_multiple_of(object_alignment())
}
