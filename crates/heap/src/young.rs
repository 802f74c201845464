//! The young collection: copies the live objects of eden and one survivor space to the other, or to old space.
//!
//! The copy is depth first, which is the order in which programs tend to allocate and to read their objects. The unit
//! of work is a slot that refers to an evacuated object, and only [`Copier::copy`] claims objects and space.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`].

use std::ops::Range;

use crate::cards::{self, Starts};
use crate::heap::State;
use crate::layout::{AGE_MASK, AGE_SHIFT, FORWARDED, LOCK_MASK, SHAPE_OFFSET};
use crate::object::{PIECE_SIZE, compress, expand, slots_in, take_piece};
use crate::policy::Ages;
use crate::references::{self, Discovered, Tracer};
use crate::{Heap, ObjPtr, Shape, ShapeKind, Strength, Visitor, World, os};

/// Every copy moves at least this many bytes, so that most objects need neither a loop nor a branch on their size.
const COPY_UNIT: usize = 32;
/// Larger objects go through `memcpy`.
const INLINE_COPY_LIMIT: usize = 256;
/// How many slots from dirty cards are gathered before tracing them, to give their prefetches time.
const CARD_BATCH: usize = 32;

/// Collects the young spaces, and returns the ages of what stays in them.
pub(crate) unsafe fn collect(heap: &Heap, state: &mut State, world: &mut dyn World) -> Ages {
    let (from, to) = (state.current, 1 - state.current);
    let (eden, survivor) = (&heap.geometry.eden, &heap.geometry.survivors[from]);
    let evacuated = eden.start.min(survivor.start)..eden.end.max(survivor.end);
    let mut scavenger = Scavenger {
        copier: Copier {
            from_start: compress(evacuated.start),
            from_length: compress(evacuated.len()),
            young_start: heap.geometry.young.start,
            survivor_top: state.survivors[to].start,
            survivor_end: state.survivors[to].start + state.policy.survivor_size(),
            old_top: state.old.top,
            tenuring_age: state.policy.tenuring_age,
        },
        starts: &heap.starts,
        stack: Vec::with_capacity(128),
        arrays: Vec::new(),
        discovered: Discovered::new(state.offsets),
        ages: Ages::default(),
    };

    // SAFETY: the contract of `collect`. Afterwards nothing refers to the evacuated spaces.
    unsafe {
        scavenger.scan_cards(state);
        heap.slots.for_each_young(|slot| {
            scavenger.wide(slot);
            *slot >= heap.geometry.young.start
        });
        world.roots(&mut scavenger);
        let pending = world.pending_list();
        scavenger.narrow(pending);
        references::process(&mut scavenger, pending);

        state.eden.truncate(eden.start, heap.verify);
        state.survivors[from].truncate(survivor.start, heap.verify);
    }
    state.survivors[to].set_top(scavenger.copier.survivor_top, COPY_UNIT);
    state.old.set_top(scavenger.copier.old_top, COPY_UNIT);
    state.current = to;
    scavenger.ages
}

struct Scavenger<'a> {
    copier: Copier,
    starts: &'a Starts,
    /// Heap slots that refer to evacuated objects. None is here twice.
    stack: Vec<*mut u32>,
    /// Parts of copied arrays that have not been looked at.
    arrays: Vec<Range<usize>>,
    discovered: Discovered,
    ages: Ages,
}

/// The part of the state that the inner loop keeps in registers.
#[derive(Copy, Clone)]
struct Copier {
    from_start: u32,
    from_length: u32,
    young_start: usize,
    survivor_top: usize,
    survivor_end: usize,
    old_top: usize,
    tenuring_age: u32,
}

impl Copier {
    /// False for null, too.
    #[inline(always)]
    fn is_evacuated(&self, narrow: u32) -> bool {
        narrow.wrapping_sub(self.from_start) < self.from_length
    }

    /// Copies an object that has not been forwarded, and forwards it.
    #[inline(always)]
    unsafe fn copy(&mut self, object: usize, header: u64, size: usize, starts: &Starts, ages: &mut Ages) -> usize {
        let age = header as u32 >> AGE_SHIFT & AGE_MASK;
        // SAFETY: old space has room for all young objects, and every space ends in a page that absorbs the overrun.
        unsafe {
            let (copy, header) = if age < self.tenuring_age && self.survivor_top + size <= self.survivor_end {
                ages[(age as usize + 1) % ages.len()] += size;
                self.survivor_top += size;
                (self.survivor_top - size, header + (1 << AGE_SHIFT))
            } else {
                starts.record(self.old_top, size);
                self.old_top += size;
                (self.old_top - size, header)
            };
            os::prefetch(copy + 512);
            let copy_unit = |at| *((copy + at) as *mut [u8; COPY_UNIT]) = *((object + at) as *const [u8; COPY_UNIT]);
            copy_unit(0);
            if size > COPY_UNIT {
                if size <= INLINE_COPY_LIMIT {
                    let mut offset = COPY_UNIT;
                    while offset < size {
                        copy_unit(offset);
                        offset += COPY_UNIT;
                    }
                } else {
                    std::ptr::copy_nonoverlapping(object as *const u8, copy as *mut u8, size);
                }
            }
            *(copy as *mut u64) = header;
            *(object as *mut u64) = u64::from(FORWARDED) | u64::from(compress(copy)) << 32;
            copy
        }
    }

    /// Stores into a heap slot, and remembers a reference from old to young.
    #[inline(always)]
    unsafe fn store(&self, slot: *mut u32, address: usize) {
        // SAFETY: the slot is in the heap.
        unsafe {
            *slot = compress(address);
            if (slot as usize) < self.young_start && address >= self.young_start {
                cards::dirty(slot as usize);
            }
        }
    }
}

impl Scavenger<'_> {
    /// Traces from the old and pinned slots on dirty cards. A referent found here is held strongly: whether its
    /// reference is itself alive, only a full collection can tell.
    unsafe fn scan_cards(&mut self, state: &State) {
        // SAFETY: both ranges start on a card, and hold valid objects where the tables say so.
        unsafe {
            let mut rest = state.old.extent();
            while let Some(run) = cards::take_dirty_run(&mut rest) {
                let mut address = self.starts.covering(run.start);
                while address < run.end {
                    address += self.scan_within(ObjPtr::at(address), &run);
                }
            }
            let mut rest = state.pinned.extent();
            while let Some(run) = cards::take_dirty_run(&mut rest) {
                for address in state.pinned.overlapping(run.clone()) {
                    self.scan_within(ObjPtr::at(address), &run);
                }
            }
            self.drain();
        }
    }

    /// Traces from the slots of `object` that lie in `run`, and returns its size.
    #[inline(always)]
    unsafe fn scan_within(&mut self, object: ObjPtr, run: &Range<usize>) -> usize {
        let copier = self.copier;
        // SAFETY: the object is valid.
        unsafe {
            let shape = object.shape();
            shape.for_each_field(|offset| {
                if run.contains(&(object.address() + offset)) {
                    self.push(&copier, object.slot(offset));
                }
            });
            if shape.kind != ShapeKind::Instance {
                let tail = object.tail(shape);
                let (mut start, end) = (tail.start.max(run.start), tail.end.min(run.end));
                while start < end {
                    self.push_all(&copier, start..end.min(start + PIECE_SIZE));
                    start += PIECE_SIZE;
                    if self.stack.len() >= CARD_BATCH {
                        self.drain();
                    }
                }
            }
            if self.stack.len() >= CARD_BATCH {
                self.drain();
            }
            object.size_as(shape)
        }
    }

    /// Queues a heap slot if it refers to an evacuated object.
    #[inline(always)]
    unsafe fn push(&mut self, copier: &Copier, slot: *mut u32) {
        // SAFETY: the slot is in a valid object.
        let narrow = unsafe { *slot };
        if copier.is_evacuated(narrow) {
            os::prefetch(expand(narrow));
            self.stack.push(slot);
        }
    }

    #[inline(always)]
    unsafe fn push_all(&mut self, copier: &Copier, range: Range<usize>) {
        const GROUP: usize = 16;
        // SAFETY: the range holds the slots of a valid object.
        unsafe {
            // Most slots on a dirty card of a big array are not young, and one vector test dismisses a group of them.
            let mut end = range.end;
            while end - range.start >= size_of::<[u32; GROUP]>() {
                let start = end - size_of::<[u32; GROUP]>();
                if (*(start as *const [u32; GROUP])).iter().fold(false, |any, &slot| any | copier.is_evacuated(slot)) {
                    slots_in(start..end).rev().for_each(|slot| self.push(copier, slot));
                }
                end = start;
            }
            slots_in(range.start..end).rev().for_each(|slot| self.push(copier, slot));
        }
    }

    /// Traces until no work is left.
    #[inline(never)]
    unsafe fn drain(&mut self) {
        let mut copier = self.copier;
        // SAFETY: queued slots and ranges are in valid objects that do not move again.
        unsafe {
            loop {
                while let Some(slot) = self.stack.pop() {
                    let address = self.evacuate(&mut copier, expand(*slot));
                    copier.store(slot, address);
                }
                let Some(piece) = take_piece(&mut self.arrays) else { break };
                self.push_all(&copier, piece);
            }
        }
        self.copier = copier;
    }

    /// The new address of an evacuated object. The first call copies it, and queues its slots.
    #[inline(always)]
    unsafe fn evacuate(&mut self, copier: &mut Copier, object: usize) -> usize {
        // SAFETY: the object is valid or forwarded, and its copy is valid.
        unsafe {
            let header = *(object as *const u64);
            if header as u32 & LOCK_MASK == FORWARDED {
                return expand((header >> 32) as u32);
            }
            let shape = &*((header >> 32) as *const Shape);
            if shape.kind == ShapeKind::Instance {
                let copy = copier.copy(object, header, shape.aligned_size(), self.starts, &mut self.ages);
                shape.for_each_field(|offset| self.push(copier, (copy + offset) as *mut u32));
                return copy;
            }
            let size = ObjPtr::at(object).size_as(shape);
            let copy = copier.copy(object, header, size, self.starts, &mut self.ages);
            if shape.kind != ShapeKind::PrimitiveArray {
                self.scan_special(ObjPtr::at(copy), shape);
            }
            copy
        }
    }

    /// Queues the slots of a copied array, reference or mirror.
    #[inline(never)]
    unsafe fn scan_special(&mut self, copy: ObjPtr, shape: &Shape) {
        // Only its bounds are used, and they do not change.
        let copier = self.copier;
        // SAFETY: the copy is valid.
        unsafe {
            let mut passed_over = 0;
            // Soft references are cleared by full collections only.
            if !matches!(shape.strength, Strength::Strong | Strength::Soft)
                && copier.is_evacuated(self.discovered.active_referent(copy, shape.strength))
            {
                self.discovered.add(copy, shape.strength);
                passed_over = self.discovered.offsets.referent;
            }
            shape.for_each_field(|offset| {
                if offset != passed_over {
                    self.push(&copier, copy.slot(offset));
                }
            });
            let tail = copy.tail(shape);
            if tail.len() <= PIECE_SIZE { self.push_all(&copier, tail) } else { self.arrays.push(tail) }
        }
    }

    /// Traces an evacuated object and all that it reaches, and returns its new address.
    unsafe fn trace(&mut self, object: usize) -> usize {
        let mut copier = self.copier;
        // SAFETY: the object is valid or forwarded.
        unsafe {
            let address = self.evacuate(&mut copier, object);
            self.copier = copier;
            self.drain();
            address
        }
    }
}

impl Visitor for Scavenger<'_> {
    #[inline]
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot holds null or a valid object.
        unsafe {
            if self.copier.is_evacuated(compress(*slot)) {
                *slot = self.trace(*slot);
            }
        }
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: a reported slot holds null or a valid object.
        unsafe {
            if self.copier.is_evacuated(*slot) {
                *slot = compress(self.trace(expand(*slot)));
            }
        }
    }

    fn is_full(&self) -> bool {
        false
    }

    fn is_marking(&self) -> bool {
        false
    }
}

impl Tracer for Scavenger<'_> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn survivor(&self, narrow: u32) -> Option<u32> {
        if !self.copier.is_evacuated(narrow) {
            return Some(narrow);
        }
        // SAFETY: the object is valid or forwarded.
        unsafe {
            let object = ObjPtr::at(expand(narrow));
            (object.word(0) & LOCK_MASK == FORWARDED).then(|| object.word(SHAPE_OFFSET))
        }
    }

    unsafe fn store(&mut self, slot: *mut u32, narrow: u32) {
        // SAFETY: the slot is in the heap.
        unsafe { self.copier.store(slot, expand(narrow)) }
    }

    unsafe fn keep_alive(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a live object, and refers to an evacuated one.
        unsafe {
            let address = self.trace(expand(*slot));
            self.copier.store(slot, address);
        }
    }
}
