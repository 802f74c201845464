//! The second half of a full collection: slides all marked objects to the start of old space, in order.
//!
//! An object's new address follows from the number of marked bits before it, so no header is overwritten, and
//! references can be updated in any order, by several threads. Then whole runs of live objects move at once.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`], and on a complete marking.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use rustc_hash::FxHashSet;

use jvm_sys::processor;

use crate::encoding::{compress, expand};
use crate::heap::State;
use crate::{Heap, MB, ObjPtr, Strength, Visitor, World, cards, crew};

/// About how much of old space a worker takes at a time.
const TASK_SIZE: usize = MB;
/// The live bytes that justify starting one more thread.
const WORKER_SHARE: usize = 4 * MB;

/// Sweeps the pinned space, empties the young spaces, and leaves the bitmap and all cards clear.
pub(crate) unsafe fn compact(heap: &Heap, state: &mut State, world: &mut dyn World) {
    let (bitmap, movable, pinned) = (&heap.bitmap, state.movable(), state.pinned.extent());
    // SAFETY: the ranges are in the heap, and the steps come in the order that each of them needs.
    unsafe {
        state.pinned.sweep(|address| bitmap.is_set(address));
        let top = movable.iter().fold(state.old.start, |target, range| bitmap.plan(range, target));
        let plan = Plan { heap, first_moved: compress(bitmap.find(state.old.extent(), false)) };

        plan.update_roots(world);
        for object in state.pinned.objects() {
            plan.update_object(ObjPtr::at(object.start));
        }
        let useful = if heap.always_parallel { usize::MAX } else { (top - state.old.start) / WORKER_SHARE };
        plan.update_spaces(state, heap.workers.min(useful));
        movable.iter().for_each(|range| plan.slide(range));

        movable.iter().chain([&pinned]).for_each(|range| bitmap.clear(range));
        cards::clean(pinned);
        cards::clean(state.old.extent());
        state.old.truncate(top, heap.verify);
        let [first, second] = &mut state.survivors;
        for space in [first, second, &mut state.eden] {
            space.truncate(space.start, heap.verify);
        }
    }
}

#[derive(Copy, Clone)]
struct Plan<'a> {
    heap: &'a Heap,
    /// Compressed addresses below this stay as they are: null, pinned objects, and old space up to its first gap.
    first_moved: u32,
}

impl Plan<'_> {
    /// `narrow` is null or a marked object.
    #[inline(always)]
    unsafe fn forward(self, narrow: u32) -> u32 {
        // SAFETY: a marked object is in the heap.
        if narrow < self.first_moved { narrow } else { unsafe { self.heap.bitmap.target(expand(narrow)) } }
    }

    unsafe fn update_roots(self, world: &mut dyn World) {
        let mut updater = RootUpdater { plan: self, updated: FxHashSet::default() };
        world.roots(&mut updater);
        updater.narrow(world.pending_list());
        for strength in [Strength::Strong, Strength::Weak] {
            self.heap.slots.for_each(strength, |slot| {
                if !updater.updated.contains(&(slot as usize)) {
                    // SAFETY: a root slot holds a marked object by now.
                    unsafe { *slot = expand(self.forward(compress(*slot))) };
                }
            });
        }
    }

    /// Updates the references in all movable objects, and records where those objects will start.
    unsafe fn update_spaces(self, state: &State, workers: usize) {
        let [old, young @ ..] = state.movable();
        // The table of starts is read here, before the tasks rewrite it.
        // SAFETY: the addresses are in the used part of old space.
        let cuts = old.clone().step_by(TASK_SIZE).map(|address| unsafe { self.heap.starts.covering(address) });
        let cuts: Vec<usize> = cuts.chain([old.end]).collect();
        let tasks: Vec<_> = young.into_iter().chain(cuts.windows(2).map(|pair| pair[0]..pair[1])).collect();

        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(task) = tasks.get(next.fetch_add(1, Ordering::Relaxed)) {
                processor::with_popcount(
                    #[inline(always)]
                    // SAFETY: tasks are disjoint, and start and end between objects.
                    || unsafe { self.update_range(task) },
                );
            }
        };
        crew::with_helpers(workers, work, work);
    }

    #[inline(always)]
    unsafe fn update_range(self, range: &Range<usize>) {
        let bitmap = &self.heap.bitmap;
        // SAFETY: a run of marked bits is a sequence of valid objects, whose targets are in old space.
        unsafe {
            let mut address = bitmap.find(range.clone(), true);
            while address < range.end {
                let run_end = bitmap.find(address..range.end, false);
                let mut target = expand(bitmap.target(address));
                while address < run_end {
                    processor::prefetch(address + 512);
                    let size = self.update_object(ObjPtr::at(address));
                    self.heap.starts.record(target, size);
                    address += size;
                    target += size;
                }
                address = bitmap.find(address..range.end, true);
            }
        }
    }

    /// Returns the object's size.
    #[inline(always)]
    unsafe fn update_object(self, object: ObjPtr) -> usize {
        // SAFETY: the object is marked, and so is all that it refers to.
        unsafe {
            let shape = object.shape();
            object.for_each_slot(
                shape,
                #[inline(always)]
                |slot| {
                    if *slot >= self.first_moved {
                        *slot = self.forward(*slot);
                    }
                },
            );
            object.size_as(shape)
        }
    }

    /// Moves the marked runs of `range`. All lower ranges must have been moved.
    unsafe fn slide(self, range: &Range<usize>) {
        let bitmap = &self.heap.bitmap;
        // SAFETY: a run moves down, over dead or already moved objects only.
        unsafe {
            let mut start = bitmap.find(range.start.max(expand(self.first_moved))..range.end, true);
            while start < range.end {
                let end = bitmap.find(start..range.end, false);
                std::ptr::copy(start as *const u8, expand(bitmap.target(start)) as *mut u8, end - start);
                start = bitmap.find(end..range.end, true);
            }
        }
    }
}

struct RootUpdater<'a> {
    plan: Plan<'a>,
    /// A new address looks like an old one, so only this tells that a slot has been reported before.
    updated: FxHashSet<usize>,
}

impl RootUpdater<'_> {
    fn is_due(&mut self, slot: usize, narrow: u32) -> bool {
        // A slot inside the heap is updated along with its object.
        narrow >= self.plan.first_moved && !self.plan.heap.contains(slot) && self.updated.insert(slot)
    }
}

impl Visitor for RootUpdater<'_> {
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a slot that is due holds a marked object.
        unsafe {
            if self.is_due(slot as usize, compress(*slot)) {
                *slot = expand(self.plan.forward(compress(*slot)));
            }
        }
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: a slot that is due holds a marked object.
        unsafe {
            if self.is_due(slot as usize, *slot) {
                *slot = self.plan.forward(*slot);
            }
        }
    }

    fn is_full(&self) -> bool {
        true
    }

    fn is_marking(&self) -> bool {
        false
    }
}
