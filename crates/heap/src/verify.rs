//! Checks every object and root, and panics at the first that is wrong.

use std::fmt::Arguments;
use std::mem::offset_of;
use std::ops::Range;
use std::sync::atomic::Ordering;

use jvm_sys::page_size;

use crate::cards::{self, CARD_SIZE};
use crate::encoding::shape_base;
use crate::heap::{State, walk};
use crate::layout::{FORWARDED, LOCK_MASK, MARK_OFFSET, OBJECT_ALIGNMENT, SHAPE_MASK, SHAPE_OFFSET};
use crate::{Heap, ObjPtr, Shape, ShapeKind, Slot, Strength, Visitor, World};

/// # Safety
/// The world is stopped, and no collection is under way. A shape word that looks plausible must be readable.
pub(crate) unsafe fn verify(heap: &Heap, state: &State, world: &mut dyn World, when: &str) {
    let mut verifier = Verifier { heap, when };
    let ranges = state.occupied();
    // SAFETY: each header is checked before the walk relies on it, and each reference before it is followed.
    unsafe {
        for range in &ranges {
            walk(range.clone(), |object| verifier.check_header(object, range));
        }
        for range in &ranges {
            walk(range.clone(), |object| verifier.check_references(object));
        }
        for strength in [Strength::Strong, Strength::Weak] {
            heap.slots.for_each(strength, |slot| {
                verifier.wide(slot);
                if heap.geometry.young.contains(&*slot) && !Slot::from_address(slot as usize).is_remembered() {
                    verifier.fail(format_args!("root slot {slot:p} got a young object without `Slot::set`"));
                }
            });
        }
        world.roots(&mut verifier);
        verifier.narrow(world.pending_list());
        state.movable().iter().chain([&state.pinned.extent()]).for_each(|range| heap.bitmap.clear(range));
    }
}

/// Borrows the mark bitmap, to note where objects start.
struct Verifier<'a> {
    heap: &'a Heap,
    when: &'a str,
}

impl Verifier<'_> {
    unsafe fn check_header(&self, object: ObjPtr, range: &Range<usize>) {
        let (heap, address) = (self.heap, object.address());
        // SAFETY: the header is in the heap, and each check guards the reads that follow it.
        unsafe {
            let distance = (object.word(SHAPE_OFFSET) & SHAPE_MASK) as usize;
            let shape = shape_base() + distance;
            if distance < page_size()
                || *((shape + offset_of!(Shape, kind)) as *const u8) > ShapeKind::PrimitiveArray as u8
            {
                self.fail(format_args!("{object:?} has the bad shape {shape:#x}"));
            }
            if object.word(MARK_OFFSET) & LOCK_MASK == FORWARDED {
                self.fail(format_args!("{object:?} is marked as forwarded"));
            }
            let (shape, size) = (object.shape(), object.size());
            if size < shape.aligned_size() || address + size > range.end || object.tail(shape).end > address + size {
                self.fail(format_args!("{object:?} has the bad size {size} for {shape:?}"));
            }
            if heap.geometry.old.contains(&address) {
                let mut cards = (address.next_multiple_of(CARD_SIZE)..address + size).step_by(CARD_SIZE);
                if cards.any(|card| heap.starts.covering(card) != address) {
                    self.fail(format_args!("{object:?} is missing from the table of starts"));
                }
            }
            heap.bitmap.claim(address);
        }
    }

    unsafe fn check_references(&self, object: ObjPtr) {
        // SAFETY: the object's header has been checked.
        unsafe {
            let shape = object.shape();
            let owner = address_of(shape.owner.load(Ordering::Relaxed));
            if owner != 0 && !(self.is_object(owner) && self.heap.geometry.pinned.contains(&owner)) {
                self.fail(format_args!("the owner of {object:?}, {owner:#x}, is not a pinned object"));
            }
            object.for_each_slot(shape, |slot| {
                let Some(target) = ObjPtr::decode(*slot) else { return };
                let problem = if !self.is_object(target.address()) {
                    "is not an object"
                } else if self.heap.is_young(target) && !self.heap.is_young(object) && !cards::is_dirty(slot as usize) {
                    "is young, but the card is clean"
                } else {
                    return;
                };
                let offset = slot as usize - object.address();
                self.fail(format_args!("{target:?}, at offset {offset} of {object:?} (shape {shape:p}), {problem}"));
            });
        }
    }

    fn check_root(&self, slot: usize, address: usize) {
        if address != 0 && !self.is_object(address) {
            self.fail(format_args!("{address:#x}, in the root at {slot:#x}, is not an object"));
        }
    }

    fn is_object(&self, address: usize) -> bool {
        let plausible = self.heap.contains(address) && address.is_multiple_of(OBJECT_ALIGNMENT);
        // SAFETY: the address is in the heap.
        plausible && unsafe { self.heap.bitmap.is_set(address) }
    }

    #[cold]
    fn fail(&self, problem: Arguments) -> ! {
        panic!("the heap is corrupt {}: {problem}", self.when)
    }
}

impl Visitor for Verifier<'_> {
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot is readable.
        self.check_root(slot as usize, unsafe { *slot });
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: a reported slot is readable.
        self.check_root(slot as usize, address_of(unsafe { *slot }));
    }

    fn is_full(&self) -> bool {
        false
    }

    fn is_marking(&self) -> bool {
        false
    }
}

fn address_of(narrow: u32) -> usize {
    ObjPtr::decode(narrow).map_or(0, ObjPtr::address)
}
