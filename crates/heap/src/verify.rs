//! Checks every object and root, and panics at the first that is wrong.

use std::fmt::Arguments;
use std::mem::offset_of;
use std::sync::atomic::Ordering;

use jvm_sys::page_size;

use crate::bitmap::Bitmap;
use crate::cards::{self, CARD_SIZE};
use crate::cycle::Phase;
use crate::encoding::{object_alignment, shape_base};
use crate::heap::State;
use crate::layout::{FORWARDED, HEADER_SIZE, LOCK_MASK, MARK_OFFSET, SHAPE_MASK, SHAPE_OFFSET};
use crate::regions::Kind;
use crate::{Heap, Hold, ObjPtr, Shape, ShapeKind, Slot, Visitor, World};

/// Checks the heap in any phase of a cycle.
///
/// # Safety
/// The world is stopped, and no collection is under way. A shape word that looks plausible must be readable.
pub(crate) unsafe fn verify(heap: &Heap, state: &mut State, world: &mut dyn World, when: &str) {
    let starts = &Bitmap::new(&heap.geometry.whole).expect("the verifier needs addresses for a bitmap");
    let remembers = matches!(state.cycle.phase, Phase::Sweeping | Phase::Evacuating);
    let (mut verifier, census) =
        (Verifier { heap, when, objects: starts, is_marking: false, remembers }, state.census());
    // SAFETY: each header is checked before the walk relies on it, and each reference before it is followed.
    unsafe {
        heap.walk_all(&census, &mut |object| verifier.check_header(object));
        heap.walk_all(&census, &mut |object| verifier.check_references(object));
        verifier.check_roots(world);
    }
    let old_bytes = state.old.regions().count() * heap.geometry.region_size;
    let young_bytes = state
        .young
        .ranges(heap.geometry.region_size)
        .map(|range| range.len().next_multiple_of(heap.geometry.region_size));
    if old_bytes != state.old.region_bytes || old_bytes + young_bytes.sum::<usize>() != state.regions.taken_bytes() {
        verifier.fail(format_args!("the regions do not add up"));
    }
}

/// Checks that a complete marking has missed nothing.
///
/// # Safety
/// As for [`verify`], which has passed, and nothing has been swept.
pub(crate) unsafe fn verify_marking(heap: &Heap, state: &mut State, world: &mut dyn World) {
    let mut verifier =
        Verifier { heap, when: "at the end of a marking", objects: &heap.bitmap, is_marking: true, remembers: true };
    // SAFETY: the caller's promise.
    unsafe {
        let mut mirrors = Vec::new();
        heap.walk_all(&state.census(), &mut |object| {
            if heap.bitmap.is_set(object.address()) {
                verifier.check_references(object);
                mirrors.extend((object.shape().kind == ShapeKind::Mirror).then_some(object));
            }
        });
        for mirror in mirrors {
            world.classes().mirror_marked(mirror, &mut verifier);
        }
        verifier.check_roots(world);
    }
}

struct Verifier<'a> {
    heap: &'a Heap,
    when: &'a str,
    /// Has the first bit of every object that may be referred to.
    objects: &'a Bitmap,
    is_marking: bool,
    /// Whether every reference into a candidate must be known by now.
    remembers: bool,
}

impl Verifier<'_> {
    unsafe fn check_header(&self, object: ObjPtr) {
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
            if size < shape.aligned_size() || !heap.contains(address + size) || object.tail(shape).end > address + size
            {
                self.fail(format_args!("{object:?} has the bad size {size} for {shape:?}"));
            }
            if !heap.is_young(object) && !heap.is_pinned(object) {
                let mut cards = (address.next_multiple_of(CARD_SIZE)..address + size).step_by(CARD_SIZE);
                if cards.any(|card| heap.starts.covering(card) != address) {
                    self.fail(format_args!("{object:?} is missing from the table of starts"));
                }
            }
            self.objects.claim::<false>(address, HEADER_SIZE);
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
                } else if self.remembers && !self.is_remembered(slot as usize, target) {
                    "is to be evacuated, but the card is not remembered"
                } else {
                    return;
                };
                let offset = slot as usize - object.address();
                self.fail(format_args!("{target:?}, at offset {offset} of {object:?} (shape {shape:p}), {problem}"));
            });
        }
    }

    /// Whether the slot will be updated if the target is evacuated.
    unsafe fn is_remembered(&self, slot: usize, target: ObjPtr) -> bool {
        let (geometry, region) = (&self.heap.geometry, self.heap.geometry.region_of(target.address()));
        geometry.kinds.at(region.start) != Kind::Candidate
            || region.contains(&slot)
            || geometry.kinds.at(slot) == Kind::Young
            // SAFETY: the slot is in the heap.
            || unsafe { cards::is_dirty(slot) }
            || self.heap.candidates.lock().remembers(region.start, slot)
    }

    unsafe fn check_roots(&mut self, world: &mut dyn World) {
        let (heap, is_marking) = (self.heap, self.is_marking);
        // A marking is checked before it clears weak slots, which would hide that it has missed one that is reported.
        for hold in Hold::ALL.into_iter().filter(|&hold| hold == Hold::Strong || !is_marking) {
            heap.slots.for_each(hold, |slot| {
                self.wide(slot);
                // SAFETY: it is a slot.
                let (kind, is_remembered) =
                    unsafe { (heap.geometry.kinds.at(*slot), Slot::from_address(slot as usize).is_remembered()) };
                if !is_remembered && (kind == Kind::Young || kind == Kind::Candidate && self.remembers) {
                    self.fail(format_args!("root slot {slot:p} got an object that may move without `Slot::set`"));
                }
            });
        }
        world.roots(self);
        self.narrow(world.pending_list());
    }

    fn check_root(&self, slot: usize, address: usize) {
        if address != 0 && !self.is_object(address) {
            self.fail(format_args!("{address:#x}, in the root at {slot:#x}, is not an object"));
        }
    }

    fn is_object(&self, address: usize) -> bool {
        let plausible = self.heap.contains(address) && address.is_multiple_of(object_alignment());
        // SAFETY: the address is in the heap.
        plausible && unsafe { self.objects.is_set(address) }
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

    fn is_marking(&self) -> bool {
        self.is_marking
    }
}

fn address_of(narrow: u32) -> usize {
    ObjPtr::decode(narrow).map_or(0, ObjPtr::address)
}
