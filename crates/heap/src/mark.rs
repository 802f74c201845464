//! The first half of a full collection: sets the bits of every live object.
//!
//! An object is claimed by its first bit when a reference to it is seen, and gets the rest when it is scanned. So
//! claiming never touches the object, which is prefetched while others are scanned.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`].

use std::ops::Range;
use std::sync::atomic::Ordering;

use crate::bitmap::Bitmap;
use crate::object::{PIECE_SIZE, compress, expand, slots_in, take_piece};
use crate::references::{self, Discovered, ReferenceOffsets, Tracer};
use crate::{Heap, ObjPtr, Shape, ShapeKind, Strength, Visitor, World, os};

/// How many objects wait between their prefetch and their scan.
const PREFETCH_DEPTH: usize = 8;

/// Marks, processes references and clears weak slots. Returns whether a soft reference was left uncleared by choice.
pub(crate) unsafe fn mark(heap: &Heap, offsets: ReferenceOffsets, world: &mut dyn World, clear_soft: bool) -> bool {
    let mut marker = Marker {
        gray: Gray { bitmap: &heap.bitmap, stack: Vec::with_capacity(1024) },
        arrays: Vec::new(),
        discovered: Discovered::new(offsets),
        clear_soft,
        kept_soft: false,
        world,
    };
    // SAFETY: the contract of `collect`.
    unsafe {
        heap.slots.for_each(Strength::Strong, |slot| marker.gray.wide(slot));
        marker.world.roots(&mut marker.gray);
        let pending = marker.world.pending_list();
        marker.gray.narrow(pending);
        marker.drain();
        references::process(&mut marker, pending);

        heap.slots.for_each(Strength::Weak, |slot| {
            if !heap.bitmap.is_set(*slot) {
                *slot = 0;
            }
        });
        marker.world.marked(&|object| heap.contains(object.address()) && heap.bitmap.is_set(object.address()));
    }
    marker.kept_soft
}

struct Marker<'a> {
    gray: Gray<'a>,
    /// Parts of marked arrays that have not been looked at.
    arrays: Vec<Range<usize>>,
    discovered: Discovered,
    clear_soft: bool,
    kept_soft: bool,
    world: &'a mut dyn World,
}

/// The objects that have been claimed and not yet scanned.
struct Gray<'a> {
    bitmap: &'a Bitmap,
    stack: Vec<u32>,
}

impl Gray<'_> {
    /// `narrow` is null or a valid object.
    #[inline(always)]
    unsafe fn add(&mut self, narrow: u32) {
        // SAFETY: a valid object is in the heap.
        if narrow != 0 && unsafe { self.bitmap.claim(expand(narrow)) } {
            self.stack.push(narrow);
        }
    }

    #[inline(always)]
    unsafe fn add_all(&mut self, range: Range<usize>) {
        // SAFETY: the range holds the slots of a valid object.
        slots_in(range).rev().for_each(|slot| unsafe { self.add(*slot) });
    }
}

impl Marker<'_> {
    #[cold]
    fn add_dependent_roots(&mut self) -> bool {
        let bitmap = self.gray.bitmap;
        // SAFETY: the world asks about valid objects, which are in the heap.
        self.world.dependent_roots(&|object| unsafe { bitmap.is_set(object.address()) }, &mut self.gray)
    }

    /// Scans until no work is left.
    unsafe fn drain(&mut self) {
        let mut waiting = [0; PREFETCH_DEPTH];
        let (mut head, mut tail) = (0usize, 0usize);
        loop {
            while tail - head < PREFETCH_DEPTH
                && let Some(narrow) = self.gray.stack.pop()
            {
                os::prefetch(expand(narrow));
                waiting[tail % PREFETCH_DEPTH] = narrow;
                tail += 1;
            }
            // SAFETY: gray objects and queued ranges are valid.
            unsafe {
                if head != tail {
                    self.scan(ObjPtr::at(expand(waiting[head % PREFETCH_DEPTH])));
                    head += 1;
                } else if let Some(piece) = take_piece(&mut self.arrays) {
                    self.gray.add_all(piece);
                } else if !self.add_dependent_roots() {
                    return;
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn scan(&mut self, object: ObjPtr) {
        // SAFETY: the object is valid, and so is the owner of its shape.
        unsafe {
            let shape = object.shape();
            self.gray.bitmap.set_range(object.address(), object.size_as(shape));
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
                if referent != 0 && shape.strength == Strength::Soft && !self.clear_soft {
                    self.kept_soft = true;
                } else if referent != 0 && self.survivor(referent).is_none() {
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
            if tail.len() <= PIECE_SIZE { self.gray.add_all(tail) } else { self.arrays.push(tail) }
        }
        if shape.kind == ShapeKind::Mirror {
            self.world.mirror_marked(object, &mut self.gray);
        }
    }
}

impl Visitor for Gray<'_> {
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

impl Tracer for Marker<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn survivor(&self, narrow: u32) -> Option<u32> {
        // SAFETY: a valid object is in the heap.
        unsafe { self.gray.bitmap.is_set(expand(narrow)) }.then_some(narrow)
    }

    unsafe fn store(&mut self, slot: *mut u32, narrow: u32) {
        // SAFETY: the slot is in a live object. No card is needed, as no object will be young.
        unsafe { *slot = narrow }
    }

    unsafe fn keep_alive(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a live object.
        unsafe {
            self.gray.add(*slot);
            self.drain();
        }
    }
}
