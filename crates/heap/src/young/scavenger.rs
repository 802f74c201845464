//! The second step of a young collection: copying.
//!
//! The copy is depth first, which is the order in which programs tend to allocate and to read their objects. The unit
//! of work is a slot that refers to an evacuated object, and only [`Scavenger::copy`] claims objects and space.
//! With `SHARED`, several workers do so at once: each copies into its own buffers, and claims an object by swapping
//! its header.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`].

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use jvm_sys::processor;
use parking_lot::Mutex;

use super::buffers::{Buffer, Buffers, Supply};
use super::crew::{Crew, STEPS_BETWEEN_OFFERS};
use super::dirty_cards::DirtyCards;
use super::{Outcome, age_in};
use crate::candidates::Referrers;
use crate::cards::{self, Starts};
use crate::encoding::{compress, expand};
use crate::layout::{AGE_SHIFT, FORWARDED, LOCK_MASK};
use crate::object::{PIECE_SIZE, shape_in, slots_in, take_piece};
use crate::references::{self, Discovered, Settlement, Tracer};
use crate::regions::{Kind, Kinds};
use crate::work::Work;
use crate::{Heap, Hold, ObjPtr, Shape, ShapeKind, Strength, Visitor, World};

/// A quick copy moves at least this many bytes, so that most objects need neither a loop nor a branch on their size.
const COPY_UNIT: usize = 32;
/// Larger objects go through `memcpy`.
const QUICK_COPY_LIMIT: usize = 256;
/// How many groups of slots from cards are queued before tracing them, to give their prefetches time.
const CARD_BATCH: usize = 16;

/// What the workers have in common.
pub(super) struct Shared<'a> {
    pub(super) heap: &'a Heap,
    /// The large young objects, in order.
    pub(super) large: &'a [Range<usize>],
    pub(super) cards: DirtyCards<'a>,
    pub(super) supply: Mutex<Supply<'a>>,
    pub(super) crew: Crew<usize>,
    pub(super) tenuring_age: u32,
    /// The part of the cards that the last collection read which are dirty again.
    pub(super) recurring: f64,
    /// Empty lists, under this collection's rules.
    pub(super) discovered: Discovered,
}

#[derive(Default)]
pub(super) struct Harvest {
    pub(super) outcome: Outcome,
    /// The large objects that are alive, and their headers. They are forwarded to themselves.
    pub(super) kept: Vec<(usize, u64)>,
}

pub(super) struct Scavenger<'a, 'b, const SHARED: bool> {
    copier: Copier,
    shared: &'a Shared<'b>,
    starts: &'a Starts,
    buffers: Buffers<'a, 'b>,
    /// The addresses of heap slots that refer to evacuated objects. None is here twice.
    work: Work<usize>,
    discovered: Discovered,
    referrers: Referrers,
    harvest: Harvest,
    /// With `SHARED`, how many slots it has dealt with.
    steps: usize,
}

/// The part of the state that the inner loop keeps in registers.
#[derive(Copy, Clone)]
struct Copier {
    kinds: Kinds,
    survivor: Buffer,
    old: Buffer,
    tenuring_age: u32,
}

impl Copier {
    /// False for null, too.
    #[inline(always)]
    fn is_evacuated(&self, narrow: u32) -> bool {
        self.kinds.of(narrow) == Kind::Evacuated
    }

    /// Stores into a heap slot, and has the next collection look at it if that may move the object.
    #[inline(always)]
    unsafe fn store(&self, slot: *mut u32, narrow: u32) {
        // SAFETY: the slot is in the heap.
        unsafe {
            *slot = narrow;
            if self.kinds.of(narrow) != Kind::Old {
                cards::dirty(slot as usize);
            }
        }
    }
}

#[inline(always)]
fn forwarding(copy: u32) -> u64 {
    u64::from(FORWARDED) | u64::from(copy) << 32
}

/// The compressed copy, if `header` is that of a forwarded object.
#[inline(always)]
fn forwardee(header: u64) -> Option<u32> {
    (header as u32 & LOCK_MASK == FORWARDED).then_some((header >> 32) as u32)
}

/// Relaxed accesses are enough: who finds an object forwarded stores the address of the copy, and never reads it.
#[inline(always)]
unsafe fn header_of<'a>(object: usize) -> &'a AtomicU64 {
    // SAFETY: the caller's promise that this is an object.
    unsafe { AtomicU64::from_ptr(object as *mut u64) }
}

/// May read and write up to [`COPY_UNIT`] bytes too many.
#[inline(always)]
unsafe fn copy_quickly(object: usize, copy: usize, size: usize) {
    // What was allocated along with an object tends to survive with it.
    for address in [copy + 512, object + 384, object - 384] {
        processor::prefetch(address);
    }
    let mut offset = 0;
    loop {
        // SAFETY: the caller's promise. The heap's last addresses hold no object.
        unsafe { *((copy + offset) as *mut [u8; COPY_UNIT]) = *((object + offset) as *const [u8; COPY_UNIT]) };
        offset += COPY_UNIT;
        if offset >= size {
            return;
        }
    }
}

impl<'a, 'b, const SHARED: bool> Scavenger<'a, 'b, SHARED> {
    fn new(shared: &'a Shared<'b>) -> Self {
        let (heap, empty) = (shared.heap, Buffer::default());
        Self {
            copier: Copier {
                kinds: heap.geometry.kinds,
                survivor: empty,
                old: empty,
                tenuring_age: shared.tenuring_age,
            },
            shared,
            starts: &heap.starts,
            buffers: Buffers::new(&shared.supply, &heap.starts),
            work: Work::new(),
            discovered: shared.discovered.emptied(),
            referrers: Referrers::default(),
            harvest: Harvest::default(),
            steps: 0,
        }
    }

    /// Runs both steps. Only this thread uses `world`, and it processes references alone. `None` means that reading the
    /// cards took too long.
    pub(super) unsafe fn lead(shared: &'a Shared<'b>, world: &mut dyn World, workers: usize) -> Option<Harvest> {
        let (mut lead, started) = (Self::new(shared), Instant::now());
        let mut has_read = false;
        // SAFETY: the contract of `collect`.
        unsafe {
            let own_part = || {
                has_read = shared.cards.read();
                if has_read {
                    let reading = started.elapsed();
                    lead.scan_roots(world);
                    let fixed = started.elapsed() - reading + shared.cards.fixed_part(reading, shared.recurring);
                    lead.harvest.outcome = Outcome { fixed, reading, ..std::mem::take(&mut lead.harvest.outcome) };
                }
                lead.take_part(has_read);
            };
            let help = || {
                let mut helper = Self::new(shared);
                helper.take_part(shared.cards.read());
                helper.finish();
                (helper.harvest, helper.steps, helper.discovered)
            };
            let helpers = shared.crew.run(workers, own_part, help);
            let (mut all_steps, mut most_steps) = (lead.steps + 1, lead.steps + 1);
            for (harvest, steps, discovered) in helpers {
                lead.harvest.merge(harvest);
                lead.discovered.merge(discovered);
                (all_steps, most_steps) = (all_steps + steps, most_steps.max(steps));
            }
            lead.harvest.outcome.speedup = all_steps as f64 / most_steps as f64;
            if !has_read {
                return None;
            }
            while references::settle(&mut lead, world.pending_list(), usize::MAX) != Settlement::Complete {
                lead.drain();
            }
            lead.settle_fleeting_slots();
            lead.finish();
        }
        Some(lead.harvest)
    }

    unsafe fn finish(&mut self) {
        self.referrers.hand_in(self.shared.heap);
        // SAFETY: these are the buffers that it was given.
        unsafe { self.buffers.finish(self.copier.survivor, self.copier.old) };
    }

    /// Copies an object and forwards it, or fails with the copy that another worker has made.
    #[inline(always)]
    unsafe fn copy(&mut self, copier: &mut Copier, object: usize, header: u64, size: usize) -> Result<usize, u32> {
        let stays = age_in(header) < copier.tenuring_age;
        let buffer = if stays { copier.survivor } else { copier.old };
        // SAFETY: buffers are this worker's own.
        unsafe {
            if size > QUICK_COPY_LIMIT || !buffer.fits(size + COPY_UNIT) {
                self.copier = *copier;
                let copy = self.copy_carefully(object, header, size);
                *copier = self.copier;
                return copy;
            }
            if SHARED {
                Self::claim(object, header, buffer.top)?;
            }
            if stays {
                copier.survivor.top += size
            } else {
                copier.old.top += size
            }
            copy_quickly(object, buffer.top, size);
            if !SHARED {
                // Before the copy, this store would hold up the wider load.
                Self::claim(object, header, buffer.top)?;
            }
            self.note_copy(buffer.top, header, size, stays);
            Ok(buffer.top)
        }
    }

    /// Takes new buffers as needed, and writes nothing beyond the copy.
    #[inline(never)]
    unsafe fn copy_carefully(&mut self, object: usize, header: u64, size: usize) -> Result<usize, u32> {
        let Shared { heap, large, .. } = self.shared;
        // SAFETY: as in `copy`.
        unsafe {
            if heap.geometry.is_large(size) && large.binary_search_by_key(&object, |large| large.start).is_ok() {
                Self::claim(object, header, object)?;
                self.harvest.kept.push((object, header));
                return Ok(object);
            }
            let Copier { survivor, old, tenuring_age, .. } = &mut self.copier;
            if age_in(header) < *tenuring_age && !survivor.fits(size) && !self.buffers.next_survivor(survivor) {
                *tenuring_age = 0;
            }
            let stays = age_in(header) < *tenuring_age;
            let buffer = if stays { survivor } else { self.buffers.old(old, size) };
            let copy = buffer.top;
            Self::claim(object, header, copy)?;
            buffer.top += size;
            std::ptr::copy_nonoverlapping(object as *const u8, copy as *mut u8, size);
            self.note_copy(copy, header, size, stays);
            Ok(copy)
        }
    }

    #[inline(always)]
    unsafe fn claim(object: usize, header: u64, copy: usize) -> Result<(), u32> {
        // SAFETY: it is an object.
        let (word, forwarding) = (unsafe { header_of(object) }, forwarding(compress(copy)));
        if SHARED {
            let claim = word.compare_exchange(header, forwarding, Ordering::Relaxed, Ordering::Relaxed);
            claim.map_err(|winner| (winner >> 32) as u32)?;
        } else {
            word.store(forwarding, Ordering::Relaxed);
        }
        Ok(())
    }

    /// Gives a copy its header, and accounts for it.
    #[inline(always)]
    unsafe fn note_copy(&mut self, copy: usize, mut header: u64, size: usize, stays: bool) {
        let outcome = &mut self.harvest.outcome;
        // SAFETY: the copy is this worker's, and in old space unless it stays young.
        unsafe {
            if stays {
                header += 1 << AGE_SHIFT;
                outcome.ages[age_in(header) as usize] += size;
            } else {
                outcome.promoted[usize::from(age_in(header) > 0)] += size;
                self.starts.record(copy, size);
            }
            *(copy as *mut u64) = header;
        }
    }

    unsafe fn scan_roots(&mut self, world: &mut dyn World) {
        let (slots, kinds) = (&self.shared.heap.slots, self.copier.kinds);
        for hold in [Hold::Strong, Hold::Weak] {
            slots.for_each_remembered(hold, |slot| {
                self.wide(slot);
                // SAFETY: a root slot is readable.
                kinds.at(unsafe { *slot }) != Kind::Old
            });
        }
        world.roots(self);
        self.narrow(world.pending_list());
    }

    unsafe fn settle_fleeting_slots(&self) {
        self.shared.heap.slots.for_each_remembered(Hold::Fleeting, |slot| {
            // SAFETY: a root slot holds a valid or a forwarded object.
            let survivor = unsafe { self.survivor(compress(*slot)) };
            // SAFETY: it is writable.
            unsafe { *slot = survivor.map_or(0, expand) };
            survivor.is_some_and(|survivor| self.copier.kinds.of(survivor) != Kind::Old)
        });
    }

    /// Traces from its own work, then from the slots that were found on cards, and then until all workers are done.
    unsafe fn take_part(&mut self, has_read_cards: bool) {
        let Shared { cards, crew, .. } = self.shared;
        // SAFETY: the slots that were found are in valid objects.
        unsafe {
            self.drain();
            while has_read_cards && let Some(batch) = cards.take_batch() {
                let mut parts = batch.chunks(CARD_BATCH).peekable();
                while let Some(part) = parts.next() {
                    for group in parts.peek().copied().unwrap_or_default() {
                        group.for_each(|slot| processor::prefetch(slot as usize));
                    }
                    let copier = self.copier;
                    for group in part.iter().rev() {
                        group.for_each(|slot| self.push(&copier, slot));
                    }
                    self.drain();
                }
            }
            while crew.refill(&mut self.work) {
                self.drain();
            }
        }
    }

    /// Queues a heap slot if it refers to an evacuated object.
    #[inline(always)]
    unsafe fn push(&mut self, copier: &Copier, slot: *mut u32) {
        // SAFETY: the slot is in a valid object.
        let narrow = unsafe { *slot };
        match copier.kinds.of(narrow) {
            Kind::Evacuated => {
                processor::prefetch(expand(narrow));
                self.work.stack.push(slot as usize);
            }
            Kind::Candidate => self.referrers.note(copier.kinds, slot, narrow),
            _ => {}
        }
    }

    #[inline(always)]
    unsafe fn push_all(&mut self, copier: &Copier, range: Range<usize>) {
        for slot in slots_in(range).rev() {
            // SAFETY: the range holds the slots of a valid object.
            unsafe { self.push(copier, slot) };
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
                    let copy = self.evacuate(&mut copier, expand(*slot));
                    copier.store(slot, copy);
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

    /// The compressed new address of an evacuated object. The first call copies it, and queues its slots.
    #[inline(always)]
    unsafe fn evacuate(&mut self, copier: &mut Copier, object: usize) -> u32 {
        // SAFETY: the object is valid or forwarded, and its copy is valid but for its header.
        unsafe {
            let header = header_of(object).load(Ordering::Relaxed);
            if let Some(copy) = forwardee(header) {
                return copy;
            }
            let shape = shape_in(header);
            let is_instance = shape.kind == ShapeKind::Instance;
            let size = if is_instance { shape.aligned_size() } else { ObjPtr::at(object).size_as(shape) };
            let copy = match self.copy(copier, object, header, size) {
                Ok(copy) => copy,
                Err(copy) => return copy,
            };
            if is_instance {
                shape.for_each_field(|offset| self.push(copier, (copy + offset) as *mut u32));
            } else if shape.kind != ShapeKind::PrimitiveArray {
                self.scan_special(ObjPtr::at(copy), shape);
            }
            compress(copy)
        }
    }

    /// Queues the slots of a copied array or reference.
    #[inline(never)]
    unsafe fn scan_special(&mut self, copy: ObjPtr, shape: &Shape) {
        // Only its table of kinds is used.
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

    /// Copies an evacuated object, queues what it reaches, and returns its compressed new address.
    #[inline(never)]
    unsafe fn trace(&mut self, object: usize) -> u32 {
        let mut copier = self.copier;
        // SAFETY: the object is valid or forwarded.
        let copy = unsafe { self.evacuate(&mut copier, object) };
        self.copier = copier;
        copy
    }
}

impl Harvest {
    fn merge(&mut self, Harvest { outcome, kept }: Harvest) {
        let totals = self.outcome.ages.iter_mut().chain(&mut self.outcome.promoted);
        for (total, bytes) in totals.zip(outcome.ages.into_iter().chain(outcome.promoted)) {
            *total += bytes;
        }
        self.kept.extend(kept);
    }
}

impl<const SHARED: bool> Visitor for Scavenger<'_, '_, SHARED> {
    #[inline]
    fn wide(&mut self, slot: *mut usize) {
        // SAFETY: a reported slot holds null or a valid object.
        unsafe {
            if self.copier.is_evacuated(compress(*slot)) {
                *slot = expand(self.trace(*slot));
            }
        }
    }

    fn narrow(&mut self, slot: *mut u32) {
        // SAFETY: a reported slot holds null or a valid object.
        unsafe {
            if self.copier.is_evacuated(*slot) {
                *slot = self.trace(expand(*slot));
            }
        }
    }

    fn is_marking(&self) -> bool {
        false
    }
}

impl<const SHARED: bool> Tracer for Scavenger<'_, '_, SHARED> {
    fn discovered(&mut self) -> &mut Discovered {
        &mut self.discovered
    }

    unsafe fn survivor(&self, narrow: u32) -> Option<u32> {
        if !self.copier.is_evacuated(narrow) {
            return Some(narrow);
        }
        // SAFETY: the object is valid or forwarded.
        forwardee(unsafe { header_of(expand(narrow)) }.load(Ordering::Relaxed))
    }

    unsafe fn store(&mut self, slot: *mut u32, narrow: u32) {
        // SAFETY: the slot is in the heap.
        unsafe { self.copier.store(slot, narrow) }
    }

    unsafe fn keep_alive(&mut self, slot: *mut u32) {
        // SAFETY: the slot is in a live object, and refers to an evacuated one.
        unsafe {
            let copy = self.trace(expand(*slot));
            self.copier.store(slot, copy);
        }
    }
}
