//! The second half of a full collection: slides all marked objects to the lowest regions, in order.
//!
//! An object's new address follows from the number of marked bits before it, so no header is overwritten, and
//! references can be updated in any order, by several threads. Then whole runs of live objects move at once. An array that
//! must stay where it is starts a new *segment*, whose objects slide down to it.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`], and on a complete marking.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_sys::{memory, processor};
use rustc_hash::FxHashSet;

use crate::bitmap::BLOCK_SIZE;
use crate::encoding::{compress, expand};
use crate::heap::State;
use crate::walk::{gap_at, size_at, write_gap};
use crate::{Heap, Hold, MB, ObjPtr, Visitor, World, cards, work};

/// The live bytes that justify starting one more thread.
const WORKER_SHARE: usize = 4 * MB;

/// Leaves only old regions, and the bitmap and all cards clear. The table of starts is right for the marked objects of the
/// regions that start at `old_regions`.
pub(crate) unsafe fn compact(heap: &Heap, state: &mut State, world: &mut dyn World, old_regions: &[usize]) {
    let (bitmap, extent, pinned) = (&heap.bitmap, state.regions.extent(), state.pinned.extent());
    // SAFETY: the ranges are in the heap, and the steps come in the order that each of them needs.
    unsafe {
        // The table of starts is read here, before the tasks rewrite it.
        let cut_at = |&region: &usize| if bitmap.is_set(region) { heap.starts.covering(region) } else { region };
        let mut cuts: Vec<_> = old_regions.iter().map(cut_at).collect();
        let starts = segment_starts(heap, &extent, world.pinned());
        let ends = starts[1..].iter().chain([&extent.end]);
        let segments: Vec<_> = starts.iter().zip(ends).map(|(&start, &end)| start..end).collect();
        let filled: Vec<_> = segments.iter().map(|segment| plan_segment(heap, segment)).collect();
        let plan = Plan { heap, first_moved: compress(bitmap.find(extent.clone(), false)) };

        plan.update_roots(world);
        for object in state.pinned.objects() {
            plan.update_object(ObjPtr::at(object.start));
        }
        cuts.extend(starts.into_iter().chain([extent.end]));
        cuts.sort_unstable();
        let live = filled.iter().map(Range::len).sum::<usize>();
        let useful = if heap.config.always_parallel { usize::MAX } else { live / WORKER_SHARE };
        plan.update_between(&cuts, heap.config.workers.min(useful));
        // The regions that it fills may have no pages yet.
        let is_tight =
            extent.len() > state.pacer.capacity && state.regions.resident_bytes() + live > state.pacer.capacity;
        for segment in &segments {
            plan.slide(segment, is_tight);
        }

        bitmap.clear_marks(&extent);
        bitmap.clear_plan(&extent);
        cards::clean(pinned);
        cards::clean(extent);
        rebuild_books(heap, state, &segments, &filled);
    }
}

/// Nothing moves between the start of a segment and the end of its array. As the plan has one entry for each block of the
/// bitmap, that start is the first boundary between objects in the array's block, and the gaps after it are marked.
unsafe fn segment_starts(heap: &Heap, extent: &Range<usize>, mut fixed: Vec<ObjPtr>) -> Vec<usize> {
    let (bitmap, mut starts) = (&heap.bitmap, vec![extent.start]);
    fixed.sort_unstable();
    let mut boundary = extent.start;
    // SAFETY: a run of marked bits is a sequence of valid objects and gaps, and what is not marked is dead.
    unsafe {
        for array in fixed.into_iter().map(ObjPtr::address) {
            let block = array & !(BLOCK_SIZE - 1);
            while boundary < block {
                boundary = if bitmap.is_set(boundary) {
                    boundary + size_at(boundary)
                } else {
                    bitmap.find(boundary..block, true)
                };
            }
            starts.push(boundary);
            while let start = bitmap.find(boundary..array, false)
                && start < array
            {
                let gap = start..bitmap.find(start..array, true);
                bitmap.claim::<false>(start, gap.len());
                write_gap(gap, 0);
            }
        }
    }
    starts.dedup();
    starts
}

/// Returns what the segment's objects will fill.
unsafe fn plan_segment(heap: &Heap, segment: &Range<usize>) -> Range<usize> {
    // What lies before a segment in its first block is the end of the previous one's last object.
    let [first, last] = [segment.start, segment.end].map(|address| address & !(BLOCK_SIZE - 1));
    // SAFETY: the blocks are in the heap.
    let top = unsafe { heap.bitmap.plan(&(first..last), first) };
    segment.start..top + (segment.end - last)
}

/// Makes the regions that hold anything old, and the others free.
unsafe fn rebuild_books(heap: &Heap, state: &mut State, segments: &[Range<usize>], filled: &[Range<usize>]) {
    let (geometry, State { regions, old, .. }) = (&heap.geometry, state);
    // SAFETY: only the filled ranges are in use.
    unsafe {
        regions.keep_only(filled);
        for region in
            regions.extent().step_by(geometry.region_size).filter(|&region| geometry.kinds.at(region).is_old())
        {
            old.adopt(geometry.region_of(region));
        }
        for (segment, filled) in segments.iter().zip(filled) {
            old.used += filled.len();
            let mut start = filled.end;
            while start < segment.end {
                let gap = start..segment.end.min(geometry.region_of(start).end);
                start = gap.end;
                if geometry.kinds.at(gap.start).is_old() {
                    heap.poison(gap.clone());
                    write_gap(gap.clone(), 0);
                    heap.starts.record(gap.start, gap.len());
                    old.add_gap(gap);
                } else if regions.is_resident(gap.start) {
                    heap.poison(gap);
                }
            }
        }
    }
}

#[derive(Copy, Clone)]
struct Plan<'a> {
    heap: &'a Heap,
    /// Compressed addresses below this stay as they are: null, pinned objects, and the regions up to their first gap.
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
        for hold in Hold::ALL {
            self.heap.slots.for_each(hold, |slot| {
                if !updater.updated.contains(&(slot as usize)) {
                    // SAFETY: a root slot holds a marked object by now.
                    unsafe { *slot = expand(self.forward(compress(*slot))) };
                }
            });
        }
    }

    /// Updates the references in all objects that lie between the cuts, and records where those objects will start.
    unsafe fn update_between(self, cuts: &[usize], workers: usize) {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(&[start, end, ..]) = cuts.get(next.fetch_add(1, Ordering::Relaxed)..) {
                processor::with_popcount(
                    #[inline(always)]
                    // SAFETY: tasks are disjoint, lie in one segment, and start and end between objects.
                    || unsafe { self.update_range(&(start..end)) },
                );
            }
        };
        work::with_helpers(workers, work, work);
    }

    #[inline(always)]
    unsafe fn update_range(self, range: &Range<usize>) {
        let bitmap = &self.heap.bitmap;
        // SAFETY: a run of marked bits is a sequence of valid objects and gaps, whose targets are in the regions.
        unsafe {
            let mut address = bitmap.find(range.clone(), true);
            while address < range.end {
                let run_end = bitmap.find(address..range.end, false);
                let mut target = expand(bitmap.target(address));
                while address < run_end {
                    processor::prefetch(address + 512);
                    let size = match gap_at(address) {
                        Some((size, _)) => size,
                        None => self.update_object(ObjPtr::at(address)),
                    };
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

    /// Moves the marked runs of a segment. If memory `is_tight`, it gives back the pages that it has emptied as it goes.
    unsafe fn slide(self, segment: &Range<usize>, is_tight: bool) {
        const PIECE: usize = 8 * MB;
        let mut released = segment.start;
        let bitmap = &self.heap.bitmap;
        // SAFETY: a run moves down, over dead or already moved objects only.
        unsafe {
            let mut start = bitmap.find(bitmap.find(segment.clone(), false)..segment.end, true);
            while start < segment.end {
                let (end, distance) = (bitmap.find(start..segment.end, false), start - expand(bitmap.target(start)));
                for piece in (start..end).step_by(PIECE).map(|start| start..end.min(start + PIECE)) {
                    std::ptr::copy(piece.start as *const u8, (piece.start - distance) as *mut u8, piece.len());
                    if is_tight && piece.end - released >= PIECE {
                        memory::release(released.max(piece.end - distance)..piece.end);
                        released = piece.end;
                    }
                }
                start = bitmap.find(end..segment.end, true);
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

    fn is_marking(&self) -> bool {
        false
    }
}
