//! The young collection: copies the live objects of eden and one survivor space to the other, or to old space.
//!
//! The copy is depth first, which is the order in which programs tend to allocate and to read their objects. The unit
//! of work is a slot that refers to an evacuated object, and only [`Scavenger::copy`] claims objects and space.
//! With `SHARED`, several workers do so at once: each copies into its own buffers, and claims an object by swapping
//! its header.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`].

use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};

use parking_lot::Mutex;

use jvm_sys::processor;

use crate::buffers::{Buffer, Buffers, LARGEST_BUFFERED, Spaces};
use crate::cards::{self, CARD_SIZE, Starts};
use crate::crew::{Crew, STEPS_BETWEEN_OFFERS, Work};
use crate::encoding::{compress, expand};
use crate::heap::State;
use crate::layout::{AGE_MASK, AGE_SHIFT, FORWARDED, LOCK_MASK, OBJECT_ALIGNMENT, SHAPE_OFFSET};
use crate::object::{PIECE_SIZE, shape_in, slots_in, take_piece};
use crate::policy::Ages;
use crate::references::{self, Discovered, Tracer};
use crate::{Heap, ObjPtr, Shape, ShapeKind, Strength, Visitor, World};

/// Every copy moves at least this many bytes, so that most objects need neither a loop nor a branch on their size.
pub(crate) const COPY_UNIT: usize = 32;
/// Larger objects go through `memcpy`.
const INLINE_COPY_LIMIT: usize = 256;
/// How many slots from dirty cards are gathered before tracing them, to give their prefetches time.
const CARD_BATCH: usize = 32;
/// Old space is scanned for dirty cards in this many stripes for each worker.
const STRIPES: usize = 32;

/// What a young collection found.
pub(crate) struct Outcome {
    /// Of what stays in the young spaces.
    pub(crate) ages: Ages,
    /// The work done, in units of what the busiest worker did: 1 if nobody helped.
    pub(crate) speedup: f64,
}

/// Collects the young spaces. With several `workers`, the heap must have room for their gaps.
pub(crate) unsafe fn collect(heap: &Heap, state: &mut State, world: &mut dyn World, workers: usize) -> Outcome {
    let (from, to) = (state.current, 1 - state.current);
    let survivor_start = state.survivors[to].start;
    let spaces = Spaces {
        survivor: Buffer { top: survivor_start, end: survivor_start + state.policy.survivor_size() },
        old: Buffer { top: state.old.top, end: heap.geometry.old.end },
    };
    let shared = Shared {
        heap,
        state,
        buffers: Buffers { spaces: Mutex::new(spaces), starts: &heap.starts },
        crew: Crew::new(),
        next_stripe: AtomicUsize::new(state.old.start),
        stripe_size: (state.old.used() / workers / STRIPES + 1).next_multiple_of(CARD_SIZE),
    };
    // SAFETY: the contract of `collect`.
    let outcome =
        unsafe { if workers > 1 { shared.trace_together(world, workers) } else { shared.trace_alone(world) } };
    let spaces = shared.buffers.spaces.into_inner();
    for space in [&mut state.eden, &mut state.survivors[from]] {
        // SAFETY: nothing refers to the evacuated spaces any more.
        unsafe { space.truncate(space.start, heap.verify) };
    }
    state.survivors[to].set_top(spaces.survivor.top, COPY_UNIT);
    state.old.set_top(spaces.old.top, COPY_UNIT);
    state.current = to;
    outcome
}

/// What the workers have in common.
struct Shared<'a> {
    heap: &'a Heap,
    state: &'a State,
    buffers: Buffers<'a>,
    crew: Crew<usize>,
    next_stripe: AtomicUsize,
    stripe_size: usize,
}

impl Shared<'_> {
    unsafe fn trace_alone(&self, world: &mut dyn World) -> Outcome {
        let mut scavenger = Scavenger::<false>::new(self);
        let mut spaces = self.buffers.spaces.lock();
        (scavenger.copier.survivor, scavenger.copier.old) = (spaces.survivor, spaces.old);
        // SAFETY: the contract of `collect`.
        unsafe {
            scavenger.scan_pinned_cards();
            scavenger.scan_old_cards(self.state.old.extent());
            scavenger.drain();
            scavenger.scan_roots(world);
            references::process(&mut scavenger, world.pending_list());
        }
        *spaces = scavenger.copier.spaces();
        Outcome { ages: scavenger.ages, speedup: 1.0 }
    }

    unsafe fn trace_together(&self, world: &mut dyn World, workers: usize) -> Outcome {
        let mut lead = Scavenger::<true>::new(self);
        // SAFETY: the contract of `collect`. Only this thread uses `world`, and references are processed alone.
        unsafe {
            let help = || {
                let mut helper = Scavenger::<true>::new(self);
                helper.take_part();
                self.buffers.retire(helper.copier.spaces());
                (helper.ages, helper.steps, helper.discovered)
            };
            lead.scan_roots(world);
            let own_part = || {
                lead.scan_pinned_cards();
                lead.take_part();
            };
            let mut steps = Vec::new();
            for (ages, helped, discovered) in self.crew.run(workers, own_part, help) {
                lead.ages.iter_mut().zip(ages).for_each(|(total, bytes)| *total += bytes);
                lead.discovered.merge(discovered);
                steps.push(helped);
            }
            steps.push(lead.steps + 1);
            let speedup = steps.iter().sum::<usize>() as f64 / steps.into_iter().fold(1, usize::max) as f64;
            references::process(&mut lead, world.pending_list());
            self.buffers.retire(lead.copier.spaces());
            Outcome { ages: lead.ages, speedup }
        }
    }
}

struct Scavenger<'a, const SHARED: bool> {
    copier: Copier,
    shared: &'a Shared<'a>,
    starts: &'a Starts,
    /// The addresses of heap slots that refer to evacuated objects. None is here twice.
    work: Work<usize>,
    discovered: Discovered,
    ages: Ages,
    /// With `SHARED`, how many slots and objects on cards it has dealt with.
    steps: usize,
}

/// The part of the state that the inner loop keeps in registers.
#[derive(Copy, Clone)]
struct Copier {
    from_start: u32,
    from_length: u32,
    young_start: usize,
    survivor: Buffer,
    old: Buffer,
    tenuring_age: u32,
}

impl Copier {
    /// False for null, too.
    #[inline(always)]
    fn is_evacuated(&self, narrow: u32) -> bool {
        narrow.wrapping_sub(self.from_start) < self.from_length
    }

    fn spaces(&self) -> Spaces {
        Spaces { survivor: self.survivor, old: self.old }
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

#[inline(always)]
fn forwarding(copy: usize) -> u64 {
    u64::from(FORWARDED) | u64::from(compress(copy)) << 32
}

/// The address of the copy, if `header` is that of a forwarded object.
#[inline(always)]
fn forwardee(header: u64) -> Option<usize> {
    (header as u32 & LOCK_MASK == FORWARDED).then(|| expand((header >> 32) as u32))
}

/// Relaxed accesses are enough: who finds an object forwarded stores the address of the copy, and never reads it.
#[inline(always)]
unsafe fn header_of<'a>(object: usize) -> &'a AtomicU64 {
    // SAFETY: the caller's promise that this is an object.
    unsafe { AtomicU64::from_ptr(object as *mut u64) }
}

/// May read and write up to [`COPY_UNIT`] bytes too many, unless the object is large.
#[inline(always)]
unsafe fn copy_bytes(object: usize, copy: usize, size: usize) {
    // SAFETY: the caller's promise. Every space ends in a page that absorbs the overrun.
    unsafe {
        processor::prefetch(copy + 512);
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
    }
}

impl<'a, const SHARED: bool> Scavenger<'a, SHARED> {
    fn new(shared: &'a Shared<'a>) -> Self {
        let (geometry, state) = (&shared.heap.geometry, shared.state);
        let (eden, survivor) = (&geometry.eden, &geometry.survivors[state.current]);
        let evacuated = eden.start.min(survivor.start)..eden.end.max(survivor.end);
        let mut copier = Copier {
            from_start: compress(evacuated.start),
            from_length: compress(evacuated.len()),
            young_start: geometry.young.start,
            survivor: Buffer::default(),
            old: Buffer::default(),
            tenuring_age: state.policy.tenuring_age,
        };
        if SHARED {
            // SAFETY: the buffer is empty.
            copier.survivor = unsafe { shared.buffers.next_survivor(copier.survivor) };
        }
        let discovered = Discovered::new(state.offsets, state.soft_rule);
        Self { copier, shared, starts: &shared.heap.starts, work: Work::new(), discovered, ages: [0; _], steps: 0 }
    }

    /// Copies an object and forwards it, or fails with the copy that another worker has made.
    #[inline(always)]
    unsafe fn copy(&mut self, copier: &mut Copier, object: usize, header: u64, size: usize) -> Result<usize, usize> {
        let may_stay = (header as u32 >> AGE_SHIFT & AGE_MASK) < copier.tenuring_age;
        // SAFETY: old space has room for all young objects, and buffers are this worker's own.
        unsafe {
            if SHARED && size > LARGEST_BUFFERED {
                return self.copy_large(object, size, may_stay);
            }
            if SHARED && may_stay && !copier.survivor.fits(size) && copier.survivor.end != 0 {
                copier.survivor = self.shared.buffers.next_survivor(copier.survivor);
            }
            let stays = may_stay && copier.survivor.fits(size);
            if SHARED && !stays && !copier.old.fits(size) {
                copier.old = self.shared.buffers.next_old(copier.old);
            }
            let copy = if stays { copier.survivor.top } else { copier.old.top };
            if SHARED {
                let claim =
                    header_of(object).compare_exchange(header, forwarding(copy), Ordering::Relaxed, Ordering::Relaxed);
                claim.map_err(|winner| expand((winner >> 32) as u32))?;
            }
            if stays {
                copier.survivor.top += size
            } else {
                copier.old.top += size
            }
            self.fill_in(object, copy, header, size, stays);
            if !SHARED {
                *(object as *mut u64) = forwarding(copy);
            }
            Ok(copy)
        }
    }

    /// Here the lock of the spaces decides who copies.
    #[cold]
    unsafe fn copy_large(&mut self, object: usize, size: usize, may_stay: bool) -> Result<usize, usize> {
        let mut spaces = self.shared.buffers.spaces.lock();
        // SAFETY: as in `copy`. A large copy has no overrun.
        unsafe {
            let header = header_of(object).load(Ordering::Relaxed);
            if let Some(copy) = forwardee(header) {
                return Err(copy);
            }
            let stays = may_stay && spaces.survivor.fits(size);
            let space = if stays { &mut spaces.survivor } else { &mut spaces.old };
            let copy = space.top;
            space.top += size;
            header_of(object).store(forwarding(copy), Ordering::Relaxed);
            drop(spaces);
            self.fill_in(object, copy, header, size, stays);
            Ok(copy)
        }
    }

    /// Makes `copy`, which has been taken from the survivor space if the object `stays` young, a valid object.
    #[inline(always)]
    unsafe fn fill_in(&mut self, object: usize, copy: usize, mut header: u64, size: usize, stays: bool) {
        // SAFETY: the caller's promise.
        unsafe {
            if stays {
                header += 1 << AGE_SHIFT;
                self.ages[(header >> AGE_SHIFT) as usize & AGE_MASK as usize] += size;
            } else {
                self.starts.record(copy, size);
            }
            copy_bytes(object, copy, size);
            *(copy as *mut u64) = header;
        }
    }

    unsafe fn scan_roots(&mut self, world: &mut dyn World) {
        let heap = self.shared.heap;
        heap.slots.for_each_young(|slot| {
            self.wide(slot);
            // SAFETY: a root slot is readable.
            unsafe { *slot >= heap.geometry.young.start }
        });
        world.roots(self);
        self.narrow(world.pending_list());
    }

    /// Scans stripes of old space while there are any, and then traces until all workers are done.
    unsafe fn take_part(&mut self) {
        let Shared { state, crew, next_stripe, stripe_size, .. } = self.shared;
        // SAFETY: each stripe goes to one worker, and starts on a card.
        unsafe {
            self.drain();
            let stripes = std::iter::repeat_with(|| next_stripe.fetch_add(*stripe_size, Ordering::Relaxed));
            for start in stripes.take_while(|&start| start < state.old.top) {
                self.scan_old_cards(start..state.old.top.min(start + stripe_size));
            }
            self.drain();
            while crew.refill(&mut self.work) {
                self.drain();
            }
        }
    }

    /// Traces from the slots on the dirty cards of `rest`, which starts on a card. A referent found here is held
    /// strongly: whether its reference is itself alive, only a full collection can tell.
    unsafe fn scan_old_cards(&mut self, mut rest: Range<usize>) {
        // SAFETY: old space holds valid objects where the table says so, and gaps.
        unsafe {
            while let Some(run) = cards::take_dirty_run(&mut rest) {
                let mut address = self.starts.covering(run.start);
                while address < run.end {
                    let is_gap = *(address as *const u64) == 0;
                    address += if is_gap { OBJECT_ALIGNMENT } else { self.scan_within(ObjPtr::at(address), &run) };
                    self.steps += usize::from(SHARED);
                }
            }
        }
    }

    unsafe fn scan_pinned_cards(&mut self) {
        let pinned = &self.shared.state.pinned;
        let mut rest = pinned.extent();
        // SAFETY: the space starts on a card, and its books list valid objects.
        unsafe {
            while let Some(run) = cards::take_dirty_run(&mut rest) {
                for address in pinned.overlapping(run.clone()) {
                    self.scan_within(ObjPtr::at(address), &run);
                }
            }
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
                    if self.work.stack.len() >= CARD_BATCH {
                        self.drain();
                    }
                }
            }
            if self.work.stack.len() >= CARD_BATCH {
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
            processor::prefetch(expand(narrow));
            self.work.stack.push(slot as usize);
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
                while let Some(slot) = self.work.stack.pop() {
                    let slot = slot as *mut u32;
                    let address = self.evacuate(&mut copier, expand(*slot));
                    copier.store(slot, address);
                    if SHARED {
                        self.steps += 1;
                        if self.steps.is_multiple_of(STEPS_BETWEEN_OFFERS) {
                            self.shared.crew.offer(&mut self.work);
                        }
                    }
                }
                let Some(piece) = take_piece(&mut self.work.arrays) else { break };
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
            let header = header_of(object).load(Ordering::Relaxed);
            if let Some(copy) = forwardee(header) {
                return copy;
            }
            let shape = shape_in(header);
            if shape.kind == ShapeKind::Instance {
                let copy = match self.copy(copier, object, header, shape.aligned_size()) {
                    Ok(copy) => copy,
                    Err(copy) => return copy,
                };
                shape.for_each_field(|offset| self.push(copier, (copy + offset) as *mut u32));
                return copy;
            }
            let copy = match self.copy(copier, object, header, ObjPtr::at(object).size_as(shape)) {
                Ok(copy) => copy,
                Err(copy) => return copy,
            };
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
            if shape.strength != Strength::Strong
                && copier.is_evacuated(self.discovered.active_referent(copy, shape.strength))
                && !self.discovered.spares(copy, shape.strength)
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
            if tail.len() <= PIECE_SIZE { self.push_all(&copier, tail) } else { self.work.arrays.push(tail) }
        }
    }

    /// Traces an evacuated object, and returns its new address. With `SHARED`, what it reaches is only queued.
    unsafe fn trace(&mut self, object: usize) -> usize {
        let mut copier = self.copier;
        // SAFETY: the object is valid or forwarded.
        unsafe {
            let address = self.evacuate(&mut copier, object);
            self.copier = copier;
            if !SHARED {
                self.drain();
            }
            address
        }
    }
}

impl<const SHARED: bool> Visitor for Scavenger<'_, SHARED> {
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

impl<const SHARED: bool> Tracer for Scavenger<'_, SHARED> {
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
            self.drain();
        }
    }
}
