//! The first half of a full collection: sets the bits of every live object.
//!
//! An object is claimed by its first bit when a reference to it is seen, and gets the rest when it is scanned. So
//! claiming never touches the object, which is prefetched while others are scanned.
//!
//! A marking that turns out to be long goes on with `SHARED`, in several threads. There an object may be queued more
//! than once, and is claimed when it is scanned: that takes one atomic operation instead of two.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`].

use std::ops::Range;
use std::sync::atomic::Ordering;

use jvm_sys::processor;

use crate::bitmap::Bitmap;
use crate::crew::{Crew, STEPS_BETWEEN_OFFERS, Work};
use crate::encoding::{compress, expand};
use crate::object::{PIECE_SIZE, slots_in, take_piece};
use crate::references::{self, Discovered, Tracer};
use crate::{Heap, ObjPtr, Shape, ShapeKind, Strength, Visitor, World};

/// How many objects wait between their prefetch and their scan.
const PREFETCH_DEPTH: usize = 8;
/// About a millisecond of marking. Only a marking that outlasts it gets helpers.
const STEPS_ALONE: usize = 100_000;

/// Marks, processes references and clears weak slots. Returns whether a soft reference was left uncleared by choice.
pub(crate) unsafe fn mark(heap: &Heap, discovered: Discovered, world: &mut dyn World) -> bool {
    let mut lead = Lead { heap, marker: Marker::new(heap, discovered), world };
    // SAFETY: the contract of `collect`.
    unsafe {
        heap.slots.for_each(Strength::Strong, |slot| lead.marker.gray.wide(slot));
        lead.world.roots(&mut lead.marker.gray);
        let pending = lead.world.pending_list();
        lead.marker.gray.narrow(pending);
        lead.finish();
        references::process(&mut lead, pending);

        heap.slots.for_each(Strength::Weak, |slot| {
            if !heap.bitmap.is_set(*slot) {
                *slot = 0;
            }
        });
        lead.world.marked(&|object| heap.contains(object.address()) && heap.bitmap.is_set(object.address()));
    }
    lead.marker.kept_soft
}

/// The collecting thread, which alone talks to the VM.
struct Lead<'a> {
    heap: &'a Heap,
    marker: Marker<'a, false>,
    world: &'a mut dyn World,
}

struct Marker<'a, const SHARED: bool> {
    gray: Gray<'a, SHARED>,
    discovered: Discovered,
    /// Marked, and not yet reported to the VM.
    mirrors: Vec<ObjPtr>,
    kept_soft: bool,
}

/// The objects that have been seen and not yet scanned.
struct Gray<'a, const SHARED: bool> {
    bitmap: &'a Bitmap,
    work: Work<u32>,
}

impl Lead<'_> {
    /// Marks until no work is left.
    unsafe fn finish(&mut self) {
        let workers = self.heap.workers;
        let steps_alone = if self.heap.always_parallel { 1 } else { STEPS_ALONE };
        loop {
            // SAFETY: the contract of `collect`.
            unsafe {
                if !self.marker.drain(if workers > 1 { steps_alone } else { usize::MAX }) {
                    self.mark_together(workers);
                }
            }
            // SAFETY: the world asks about valid objects, which are in the heap.
            let is_live = |object: ObjPtr| unsafe { self.heap.bitmap.is_set(object.address()) };
            if self.marker.mirrors.is_empty() && !self.world.dependent_roots(&is_live, &mut self.marker.gray) {
                return;
            }
            for mirror in self.marker.mirrors.drain(..) {
                self.world.mirror_marked(mirror, &mut self.marker.gray);
            }
        }
    }

    unsafe fn mark_together(&mut self, workers: usize) {
        let (heap, crew, alone) = (self.heap, Crew::new(), &mut self.marker);
        let new_worker = || Marker::<true>::new(heap, alone.discovered.emptied());
        let mut own = new_worker();
        std::mem::swap(&mut own.gray.work, &mut alone.gray.work);
        // SAFETY: gray objects are in the heap, and are claimed again when they are scanned.
        let helpers = unsafe {
            own.gray.work.stack.iter().for_each(|&narrow| heap.bitmap.unclaim(expand(narrow)));
            let help = || {
                let mut helper = new_worker();
                helper.take_part(&crew);
                helper
            };
            crew.run(workers, || own.take_part(&crew), help)
        };
        for worker in helpers.into_iter().chain([own]) {
            alone.discovered.merge(worker.discovered);
            alone.mirrors.extend(worker.mirrors);
            alone.kept_soft |= worker.kept_soft;
        }
    }
}

impl<const SHARED: bool> Gray<'_, SHARED> {
    /// `narrow` is null or a valid object.
    #[inline(always)]
    unsafe fn add(&mut self, narrow: u32) {
        let (bitmap, address) = (self.bitmap, expand(narrow));
        // SAFETY: a valid object is in the heap.
        if narrow != 0 && unsafe { if SHARED { !bitmap.is_set(address) } else { bitmap.claim(address) } } {
            self.work.stack.push(narrow);
        }
    }

    #[inline(always)]
    unsafe fn add_all(&mut self, range: Range<usize>) {
        // SAFETY: the range holds the slots of a valid object.
        slots_in(range).rev().for_each(|slot| unsafe { self.add(*slot) });
    }
}

impl<'a, const SHARED: bool> Marker<'a, SHARED> {
    fn new(heap: &'a Heap, discovered: Discovered) -> Self {
        let gray = Gray { bitmap: &heap.bitmap, work: Work::new() };
        Self { gray, discovered, mirrors: Vec::new(), kept_soft: false }
    }

    /// Marks until all workers are done.
    unsafe fn take_part(&mut self, crew: &Crew<u32>) {
        // SAFETY: the contract of `collect`.
        while !unsafe { self.drain(STEPS_BETWEEN_OFFERS) } || crew.refill(&mut self.gray.work) {
            crew.offer(&mut self.gray.work);
        }
    }

    /// Takes up to `steps` steps, and says whether the work ran out.
    unsafe fn drain(&mut self, steps: usize) -> bool {
        let mut waiting = [0; PREFETCH_DEPTH];
        let (mut head, mut tail) = (0usize, 0usize);
        for _ in 0..steps {
            while tail - head < PREFETCH_DEPTH
                && let Some(narrow) = self.gray.work.stack.pop()
            {
                processor::prefetch(expand(narrow));
                waiting[tail % PREFETCH_DEPTH] = narrow;
                tail += 1;
            }
            // SAFETY: gray objects and queued ranges are valid.
            unsafe {
                if head != tail {
                    self.scan(ObjPtr::at(expand(waiting[head % PREFETCH_DEPTH])));
                    head += 1;
                } else if let Some(piece) = take_piece(&mut self.gray.work.arrays) {
                    self.gray.add_all(piece);
                } else {
                    return true;
                }
            }
        }
        self.gray.work.stack.extend((head..tail).rev().map(|index| waiting[index % PREFETCH_DEPTH]));
        false
    }

    #[inline(always)]
    unsafe fn scan(&mut self, object: ObjPtr) {
        // SAFETY: the object is valid, and so is the owner of its shape.
        unsafe {
            let shape = object.shape();
            if !SHARED {
                self.gray.bitmap.set_range(object.address(), object.size_as(shape));
            } else if !self.gray.bitmap.claim_range(object.address(), object.size_as(shape)) {
                return;
            }
            self.gray.add(shape.owner.load(Ordering::Relaxed));
            match shape.kind {
                ShapeKind::Instance => shape.for_each_field(|offset| self.gray.add(object.word(offset))),
                ShapeKind::PrimitiveArray => {}
                _ => self.scan_special(object, shape),
            }
        }
    }

    /// Scans an array, a reference or a mirror.
    #[inline(never)]
    unsafe fn scan_special(&mut self, object: ObjPtr, shape: &Shape) {
        // SAFETY: the object is valid.
        unsafe {
            let mut passed_over = 0;
            if shape.kind == ShapeKind::Reference {
                let referent = self.discovered.active_referent(object, shape.strength);
                if referent != 0 && self.discovered.spares(object, shape.strength) {
                    self.kept_soft = true;
                } else if referent != 0 && !self.gray.bitmap.is_set(expand(referent)) {
                    self.discovered.add(object, shape.strength);
                    passed_over = self.discovered.offsets.referent;
                }
            }
            shape.for_each_field(|offset| {
                if offset != passed_over {
                    self.gray.add(object.word(offset));
                }
            });
            let tail = object.tail(shape);
            if tail.len() <= PIECE_SIZE { self.gray.add_all(tail) } else { self.gray.work.arrays.push(tail) }
        }
        if shape.kind == ShapeKind::Mirror {
            self.mirrors.push(object);
        }
    }
}

impl Visitor for Gray<'_, false> {
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot holds null or a valid object.
        unsafe { self.add(compress(*slot)) }
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: a reported slot holds null or a valid object.
        unsafe { self.add(*slot) }
    }

    fn is_full(&self) -> bool {
        true
    }

    fn is_marking(&self) -> bool {
        true
    }
}

impl Tracer for Lead<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.marker.discovered
    }

    unsafe fn survivor(&self, narrow: u32) -> Option<u32> {
        // SAFETY: a valid object is in the heap.
        unsafe { self.heap.bitmap.is_set(expand(narrow)) }.then_some(narrow)
    }

    unsafe fn store(&mut self, slot: *mut u32, narrow: u32) {
        // SAFETY: the slot is in a live object. No card is needed, as no object will be young.
        unsafe { *slot = narrow }
    }

    unsafe fn keep_alive(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a live object.
        unsafe {
            self.marker.gray.add(*slot);
            self.finish();
        }
    }
}
