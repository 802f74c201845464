//! The heap: its state, and allocation.

use std::cell::Cell;
use std::ops::Range;

use parking_lot::Mutex;

use jvm_sys::{memory, page_size};

use crate::bitmap::Bitmap;
use crate::cards::{self, Starts};
use crate::collect::Clock;
use crate::geometry::{Geometry, SMALL_PAGED};
use crate::layout::{HEADER_SIZE, OBJECT_ALIGNMENT};
use crate::pinned::PinnedSpace;
use crate::policy::{Policy, Staffing};
use crate::references::{ReferenceOffsets, SoftRule};
use crate::space::Space;
use crate::stats::Counters;
use crate::{KB, ObjPtr, ReserveError, Slots};

/// A thread's first buffer is small, so that many idle threads do not fill eden. Each refill doubles it.
const SMALLEST_TLAB: usize = 2 * KB;
/// A buffer is zeroed just before its use, and should still be in the nearest cache then.
const LARGEST_TLAB: usize = 32 * KB;

/// The sizes and modes of a heap.
#[derive(Clone, Debug)]
pub struct Config {
    /// The most that all objects together may take (`-Xmx`).
    pub max_size: usize,
    /// How far the heap fills before its first full collection, and the least it shrinks to (`-Xms`).
    pub initial_size: Option<usize>,
    /// A fixed size for eden and the survivor spaces together (`-Xmn`), up to half of the heap.
    pub young_size: Option<usize>,
    /// Check the whole heap around each collection, and poison evacuated memory.
    pub verify: bool,
    /// How many threads may share a collection, the collecting one included.
    pub workers: usize,
    /// Use all of them in every collection, however small.
    pub always_parallel: bool,
    /// The lowest address that the heap may take. Only the first heap of a process can choose its base.
    pub lowest_address: usize,
}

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

/// A garbage-collected heap.
pub struct Heap {
    pub(crate) geometry: Geometry,
    pub(crate) starts: Starts,
    pub(crate) bitmap: Bitmap,
    pub(crate) slots: Slots,
    pub(crate) verify: bool,
    pub(crate) workers: usize,
    pub(crate) always_parallel: bool,
    pub(crate) state: Mutex<State>,
}

/// What allocation and collection change.
pub(crate) struct State {
    pub(crate) eden: Space,
    pub(crate) survivors: [Space; 2],
    /// Which survivor space holds objects.
    pub(crate) current: usize,
    pub(crate) old: Space,
    pub(crate) pinned: PinnedSpace,
    pub(crate) offsets: ReferenceOffsets,
    /// For the collection that is under way.
    pub(crate) soft_rule: SoftRule,
    pub(crate) policy: Policy,
    pub(crate) staffing: Staffing,
    pub(crate) counters: Counters,
    pub(crate) clock: Clock,
}

impl Tlab {
    /// Takes `size` bytes, a multiple of 8, if the buffer has them.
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
    /// Reserves the address space for a heap, and touches none of it.
    pub fn new(config: Config) -> Result<Heap, ReserveError> {
        let geometry = Geometry::reserve(&config)?;
        let state = State {
            eden: Space::new(geometry.eden.start),
            survivors: [0, 1].map(|index| Space::new(geometry.survivors[index].start)),
            current: 0,
            old: Space::new(geometry.old.start),
            pinned: PinnedSpace::new(geometry.pinned.clone()),
            offsets: ReferenceOffsets::default(),
            soft_rule: SoftRule::None,
            policy: Policy::new(&config, geometry.max_size, geometry.max_eden),
            staffing: Staffing::default(),
            counters: Counters::default(),
            clock: Clock::start(),
        };
        Ok(Heap {
            starts: Starts::new(&geometry.old)?,
            bitmap: Bitmap::new(&geometry.whole)?,
            geometry,
            slots: Slots::default(),
            verify: config.verify,
            workers: config.workers.max(1),
            always_parallel: config.always_parallel,
            state: Mutex::new(state),
        })
    }

    /// Allocates `size` zeroed bytes, refilling `tlab` if that helps. `None` means that a collection is due.
    ///
    /// The caller writes the header, and an array's length, before its next safepoint. A big object is born old,
    /// so stores into the result need the barrier.
    pub fn allocate(&self, tlab: &Tlab, size: usize) -> Option<ObjPtr> {
        let size = object_size(size)?;
        if let Some(object) = tlab.bump(size) {
            return Some(object);
        }
        let mut state = self.state.lock();
        // Keep a buffer that has much left, and place the object beside it.
        let refill = size <= LARGEST_TLAB / 4 && tlab.end.get() - tlab.top.get() <= tlab.size.get() / 32;
        if refill || !state.fits(size) {
            state.retire(tlab);
        }
        if !state.fits(size) {
            return None;
        }
        if state.policy.is_big(size) {
            // SAFETY: the object is about to be placed there.
            unsafe { self.starts.record(state.old.top, size) };
            state.policy.note_big(size);
            let claim = state.old.claim(size);
            drop(state);
            return ObjPtr::from_address(claim.zero().start);
        }
        if !refill {
            let claim = state.eden.claim(size);
            drop(state);
            return ObjPtr::from_address(claim.zero().start);
        }

        tlab.size.set((tlab.size.get() * 2).min(state.policy.eden_size / 64).clamp(SMALLEST_TLAB, LARGEST_TLAB));
        let buffer_size = tlab.size.get().max(size).min(state.eden_room());
        let claim = state.eden.claim(buffer_size);
        drop(state);
        let fresh = claim.is_fresh();
        let buffer = claim.zero();
        if fresh && buffer.len() > 2 * page_size() && buffer.start < self.geometry.eden.start + SMALL_PAGED {
            memory::populate(buffer.clone());
        }
        tlab.top.set(buffer.start);
        tlab.end.set(buffer.end);
        tlab.bump(size)
    }

    /// Allocates `size` zeroed bytes while a collection is due but cannot run. `None` means that the heap is full.
    pub fn allocate_overdue(&self, size: usize, pinned: bool) -> Option<ObjPtr> {
        let size = object_size(size)?;
        let mut state = self.state.lock();
        if pinned {
            state.policy.pinned_limit = state.policy.pinned_limit.max(state.pinned.used() + size);
            drop(state);
            return self.allocate_pinned(size);
        }
        if size > state.free() {
            return None;
        }
        // SAFETY: the object is about to be placed there.
        unsafe { self.starts.record(state.old.top, size) };
        let claim = state.old.claim(size);
        drop(state);
        let start = claim.zero().start;
        // Whoever fills a new object in may take it to be young.
        self.dirty_range(start, size);
        ObjPtr::from_address(start)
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
        unsafe { memory::fill(address..address + size, 0) };
        ObjPtr::from_address(address)
    }

    /// Before any pinned object is allocated: keeps the pinned addresses below `end` for [`Heap::allocate_reserved`].
    pub fn reserve_pinned_up_to(&self, end: usize) {
        self.state.lock().pinned.reserve_up_to(end.next_multiple_of(OBJECT_ALIGNMENT));
    }

    /// Like [`Heap::allocate_pinned`], at an address that has been kept and is free.
    pub fn allocate_reserved(&self, address: usize, size: usize) -> Option<ObjPtr> {
        let size = object_size(size).filter(|_| address.is_multiple_of(OBJECT_ALIGNMENT))?;
        let (range, mut state) = (address..address.checked_add(size)?, self.state.lock());
        if !state.fits_pinned(size) || !state.pinned.allocate_reserved(range.clone()) {
            return None;
        }
        // SAFETY: the range has just been allocated.
        unsafe { memory::fill(range, 0) };
        ObjPtr::from_address(address)
    }

    /// Empties a buffer. Due when its thread ends, and for every thread before a collection.
    pub fn retire(&self, tlab: &Tlab) {
        if tlab.end.get() != 0 {
            self.state.lock().retire(tlab);
        }
        tlab.size.set(tlab.size.get() / 8);
    }

    /// The write barrier for all the references in a range.
    #[inline]
    pub(crate) fn dirty_range(&self, start: usize, bytes: usize) {
        // The cards of young objects are never read.
        let range = start..start.saturating_add(bytes).min(self.geometry.old.end);
        if start >= self.geometry.whole.start && !range.is_empty() {
            // SAFETY: the range is in the heap.
            unsafe { cards::dirty_range(range) }
        }
    }

    /// Whether `address` lies in the heap's reservation.
    #[inline(always)]
    pub fn contains(&self, address: usize) -> bool {
        self.geometry.whole.contains(&address)
    }

    /// Whether a young collection may move `object`.
    #[inline(always)]
    pub fn is_young(&self, object: ObjPtr) -> bool {
        self.geometry.young.contains(&object.address())
    }

    /// Whether `object` never moves.
    #[inline(always)]
    pub fn is_pinned(&self, object: ObjPtr) -> bool {
        self.geometry.pinned.contains(&object.address())
    }

    /// The root slots.
    #[inline]
    pub fn slots(&self) -> &Slots {
        &self.slots
    }

    /// The most threads that share a collection.
    pub fn workers(&self) -> usize {
        self.workers
    }

    /// Tells where `java.lang.ref.Reference` keeps these fields. Until then, every referent is held strongly.
    pub fn set_reference_offsets(&self, referent: u32, discovered: u32) {
        let offsets = &mut self.state.lock().offsets;
        (offsets.referent, offsets.discovered) = (referent as usize, discovered as usize);
    }

    /// Tells where `java.lang.ref.Reference` keeps `next`. Until then, nothing is finalized.
    pub fn set_reference_next_offset(&self, next: u32) {
        self.state.lock().offsets.next = next as usize;
    }

    /// Visits every object. Right after a full collection, those are the live ones.
    ///
    /// # Safety
    /// The world is stopped, and `visit` does not collect.
    pub unsafe fn for_each_object(&self, mut visit: impl FnMut(ObjPtr)) {
        let ranges = self.state.lock().occupied();
        for range in ranges {
            // SAFETY: the range is occupied, and the world is stopped.
            unsafe { walk(range, &mut visit) };
        }
    }
}

impl State {
    pub(crate) fn survivor(&self) -> &Space {
        &self.survivors[self.current]
    }

    pub(crate) fn used(&self) -> usize {
        self.eden.used() + self.survivor().used() + self.old.used() + self.pinned.used()
    }

    pub(crate) fn free(&self) -> usize {
        self.policy.max_size - self.used()
    }

    /// The used parts of the spaces whose objects move, in address order.
    pub(crate) fn movable(&self) -> [Range<usize>; 4] {
        [&self.old, &self.survivors[0], &self.eden, &self.survivors[1]].map(Space::extent)
    }

    /// Ranges that [`walk`] accepts, and that hold all the objects.
    pub(crate) fn occupied(&self) -> Vec<Range<usize>> {
        self.pinned.objects().chain(self.movable()).collect()
    }

    /// Whether `allocate` would succeed.
    pub(crate) fn fits(&self, size: usize) -> bool {
        if self.policy.is_big(size) {
            size <= self.free() && self.old.used() + size <= self.policy.old_limit
        } else {
            size <= self.eden_room()
        }
    }

    /// Whether `allocate_pinned` would succeed.
    pub(crate) fn fits_pinned(&self, size: usize) -> bool {
        size <= self.free() && self.pinned.used() + size <= self.policy.pinned_limit && self.pinned.has_room(size)
    }

    fn eden_room(&self) -> usize {
        self.policy.eden_size.saturating_sub(self.eden.used()).min(self.free())
    }

    fn retire(&mut self, tlab: &Tlab) {
        let (top, end) = (tlab.top.take(), tlab.end.take());
        if end == self.eden.top {
            self.eden.top = top;
        }
    }
}

/// What an object of `size` bytes takes in the heap.
pub(crate) fn object_size(size: usize) -> Option<usize> {
    size.max(HEADER_SIZE).checked_next_multiple_of(OBJECT_ALIGNMENT)
}

/// Visits the objects in `range`, each before its size is read.
///
/// # Safety
/// The range holds only valid objects and zeroes, which the unused ends of buffers are.
pub(crate) unsafe fn walk(range: Range<usize>, mut visit: impl FnMut(ObjPtr)) {
    let mut address = range.start;
    while address < range.end {
        // SAFETY: the caller's promise. An object's header is never zero.
        unsafe {
            if *(address as *const u64) == 0 {
                address += OBJECT_ALIGNMENT;
            } else {
                visit(ObjPtr::at(address));
                address += ObjPtr::at(address).size();
            }
        }
    }
}
