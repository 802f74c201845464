//! One thread's part of a marking: sets the bits of old objects, and follows their references.
//!
//! An object may be queued more than once, and is claimed when it is scanned. So queueing never touches it, and it is
//! prefetched while others are scanned. With `SHARED`, other threads may be marking too.
//!
//! The unsafe functions here all need a marking to be under way, and no pause to begin or end meanwhile.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_sys::processor;

use crate::bitmap::Bitmap;
use crate::candidates::Referrers;
use crate::cards::{self, CARD_SIZE};
use crate::encoding::{compress, expand};
use crate::layout::HEADER_SIZE;
use crate::object::{PIECE_SIZE, read, slots_in, take_piece};
use crate::references::{Discovered, Tracer};
use crate::regions::{Kind, Kinds};
use crate::slots::Finding;
use crate::work::Work;
use crate::{Classes, Heap, Hold, MB, ObjPtr, Shape, ShapeKind, Visitor};

/// How many objects wait between their prefetch and their scan.
const PREFETCH_DEPTH: usize = 16;
/// A piece of an array counts as this many steps.
const STEPS_OF_A_PIECE: usize = 16;
/// The bits of a larger object are set later, for this many of its bytes at a time.
pub(super) const LARGEST_MARKED_AT_ONCE: usize = 8 * MB;

pub(super) struct Marker<'a, const SHARED: bool> {
    heap: &'a Heap,
    bitmap: &'a Bitmap,
    kinds: Kinds,
    pub(super) work: Work<u32>,
    pub(super) discovered: Discovered,
    pub(super) referrers: Referrers,
    /// Marked, and not yet reported to the VM.
    mirrors: Vec<ObjPtr>,
    /// Parts of marked objects whose bits are not yet set.
    pub(super) unfinished: Vec<Range<usize>>,
    pub(super) marked_bytes: usize,
    pub(super) kept_soft: bool,
    /// Whether a slot that was reported to it held a young object.
    saw_young: bool,
}

impl<'a, const SHARED: bool> Marker<'a, SHARED> {
    pub(super) fn new(heap: &'a Heap, discovered: Discovered) -> Self {
        Self {
            heap,
            bitmap: &heap.bitmap,
            kinds: heap.geometry.kinds,
            work: Work::new(),
            discovered,
            referrers: Referrers::default(),
            mirrors: Vec::new(),
            unfinished: Vec::new(),
            marked_bytes: 0,
            kept_soft: false,
            saw_young: false,
        }
    }

    /// Whether a compressed reference needs no more marking. A young object is not known to be alive until it is old.
    #[inline(always)]
    pub(super) fn is_marked_or_null(&self, narrow: u32) -> bool {
        // SAFETY: an old region is in the heap.
        narrow == 0 || self.kinds.of(narrow).is_old() && unsafe { self.bitmap.is_set(expand(narrow)) }
    }

    /// Queues an object, if it is old and has not been marked. Returns the kind of its region.
    #[inline(always)]
    fn add(&mut self, narrow: u32) -> Kind {
        let kind = self.kinds.of(narrow);
        // SAFETY: an old region is in the heap.
        if kind >= Kind::Old && unsafe { !self.bitmap.is_set(expand(narrow)) } {
            self.work.stack.push(narrow);
        }
        kind
    }

    #[inline(always)]
    unsafe fn follow(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a valid object.
        let narrow = unsafe { read(slot) };
        if self.add(narrow) == Kind::Candidate {
            self.referrers.note(self.kinds, slot, narrow);
        }
    }

    /// Leaves the look at the bitmap until that has been prefetched.
    #[inline(always)]
    unsafe fn follow_blindly(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a valid object.
        let narrow = unsafe { read(slot) };
        let kind = self.kinds.of(narrow);
        if kind >= Kind::Old {
            self.work.stack.push(narrow);
        }
        if kind == Kind::Candidate {
            self.referrers.note(self.kinds, slot, narrow);
        }
    }

    #[inline(always)]
    unsafe fn follow_all(&mut self, range: Range<usize>) {
        for slot in slots_in(range).rev() {
            // SAFETY: the range holds the slots of a valid object.
            unsafe { self.follow(slot) };
        }
    }

    /// Takes up to about `steps` steps.
    pub(super) unsafe fn drain(&mut self, mut steps: usize) {
        let mut waiting = [0; PREFETCH_DEPTH];
        let (mut head, mut tail) = (0usize, 0usize);
        while steps > 0 {
            while tail - head < PREFETCH_DEPTH
                && let Some(narrow) = self.work.stack.pop()
            {
                processor::prefetch(expand(narrow));
                processor::prefetch(expand(narrow) + 3 * HEADER_SIZE);
                self.bitmap.prefetch(expand(narrow));
                waiting[tail % PREFETCH_DEPTH] = narrow;
                tail += 1;
            }
            // SAFETY: queued objects and ranges are valid.
            unsafe {
                if head != tail {
                    self.mark(ObjPtr::at(expand(waiting[head % PREFETCH_DEPTH])));
                    (head, steps) = (head + 1, steps - 1);
                } else if let Some(piece) = take_piece(&mut self.work.arrays) {
                    self.follow_all(piece);
                    steps = steps.saturating_sub(STEPS_OF_A_PIECE);
                } else {
                    return;
                }
            }
        }
        self.work.stack.extend((head..tail).rev().map(|index| waiting[index % PREFETCH_DEPTH]));
    }

    #[inline(always)]
    unsafe fn mark(&mut self, object: ObjPtr) {
        // SAFETY: the object is valid, and so is the owner of its shape.
        unsafe {
            if self.bitmap.is_set(object.address()) {
                return;
            }
            let (shape, address) = (object.shape(), object.address());
            processor::prefetch(address + 512);
            let size = object.size_as(shape);
            let at_once = if size > LARGEST_MARKED_AT_ONCE { HEADER_SIZE } else { size };
            if !self.bitmap.claim::<SHARED>(address, at_once) {
                return;
            }
            if at_once < size {
                self.unfinished.push(address + at_once..address + size);
            }
            self.marked_bytes += size;
            let owner = shape.owner.load(Ordering::Relaxed);
            if owner != 0 {
                self.add(owner);
            }
            match shape.kind {
                ShapeKind::Instance => shape.for_each_field(
                    #[inline(always)]
                    |offset| self.follow_blindly(object.slot(offset)),
                ),
                ShapeKind::PrimitiveArray => {}
                _ => self.scan_special(object, shape),
            }
        }
    }

    /// Scans an array, a reference or a mirror.
    #[inline(never)]
    pub(super) unsafe fn scan_special(&mut self, object: ObjPtr, shape: &Shape) {
        // SAFETY: the object is valid.
        unsafe {
            let mut passed_over = 0;
            if shape.kind == ShapeKind::Reference {
                let referent = self.discovered.active_referent(object, shape.strength);
                if referent != 0 && self.discovered.spares(object, shape.strength) {
                    self.kept_soft = true;
                } else if !self.is_marked_or_null(referent) {
                    self.discovered.add(object, shape.strength);
                    passed_over = self.discovered.offsets.referent;
                    if self.kinds.of(referent) == Kind::Candidate {
                        self.referrers.note(self.kinds, object.slot(passed_over), referent);
                    }
                }
            }
            shape.for_each_field(|offset| {
                if offset != passed_over {
                    self.follow(object.slot(offset));
                }
            });
            let tail = object.tail(shape);
            if tail.len() <= PIECE_SIZE { self.follow_all(tail) } else { self.work.arrays.push(tail) }
        }
        if shape.kind == ShapeKind::Mirror {
            self.mirrors.push(object);
        }
    }

    /// Scans again what is marked on these cards of old regions.
    pub(super) unsafe fn revisit(&mut self, cards: &[usize]) {
        let heap = self.heap;
        for (index, &card) in cards.iter().enumerate() {
            let range = card..card + CARD_SIZE;
            // SAFETY: during a marking every old region has been swept, and only pauses allocate in one that holds anything.
            unsafe {
                heap.prefetch_cards(|ahead| cards.get(index + ahead).copied());
                heap.walk_old(
                    range.clone(),
                    #[inline(always)]
                    |object| match object.shape() {
                        shape if shape.kind == ShapeKind::PrimitiveArray || !heap.bitmap.is_set(object.address()) => {}
                        shape if shape.kind == ShapeKind::Reference => self.scan_special(object, shape),
                        shape => object.for_each_slot_in(
                            shape,
                            &range,
                            #[inline(always)]
                            |slot| self.follow(slot),
                        ),
                    },
                );
            }
        }
    }

    /// Follows a strong root slot, or finds out whether another needs a decision.
    pub(super) fn visit_slot(&mut self, hold: Hold, slot: &AtomicUsize) -> Finding {
        let narrow = compress(slot.load(Ordering::Acquire));
        let kind = if hold == Hold::Strong { self.add(narrow) } else { self.kinds.of(narrow) };
        // A young collection unsettles every slot that holds a young object.
        Finding {
            is_settled: hold == Hold::Strong || self.is_marked_or_null(narrow),
            may_move: kind == Kind::Candidate,
        }
    }

    /// Asks what the classes of the mirrors that it has scanned keep alive.
    pub(super) fn report_mirrors(&mut self, classes: &dyn Classes) {
        while let Some(mirror) = self.mirrors.pop() {
            self.saw_young = false;
            classes.mirror_marked(mirror, self);
            if self.saw_young {
                // Ask again after the next young collection.
                // SAFETY: a mirror has a card.
                unsafe { cards::dirty(mirror.address()) };
            }
        }
    }
}

impl<const SHARED: bool> Visitor for Marker<'_, SHARED> {
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot is readable.
        let address = unsafe { AtomicUsize::from_ptr(slot) }.load(Ordering::Acquire);
        self.saw_young |= self.add(compress(address)) == Kind::Young;
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: a reported slot is readable.
        self.saw_young |= self.add(unsafe { read(slot) }) == Kind::Young;
    }

    fn is_marking(&self) -> bool {
        true
    }
}

impl<const SHARED: bool> Tracer for Marker<'_, SHARED> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn survivor(&self, narrow: u32) -> Option<u32> {
        self.is_marked_or_null(narrow).then_some(narrow)
    }

    unsafe fn store(&mut self, slot: *mut u32, narrow: u32) {
        // SAFETY: the slot is in a live object. No card is needed, as no object is young.
        unsafe { *slot = narrow };
        if self.kinds.of(narrow) == Kind::Candidate {
            self.referrers.note(self.kinds, slot, narrow);
        }
    }

    unsafe fn keep_alive(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a live object.
        unsafe { self.follow(slot) };
    }
}
