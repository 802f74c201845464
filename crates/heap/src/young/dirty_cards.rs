//! The first step of a young collection: reads and cleans the dirty cards, and finds the slots that refer to evacuated objects.
//!
//! A referent that is found here is held strongly: whether its reference is itself alive, only a marking can tell.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crossbeam::utils::Backoff;
use jvm_sys::processor;
use parking_lot::Mutex;

use super::Plan;
use crate::candidates::Referrers;
use crate::cards::{self, CARD_SIZE, LINE_SIZE};
use crate::layout::REF_SIZE;
use crate::pinned::PinnedSpace;
use crate::regions::{Kind, Kinds};
use crate::{Heap, MB, ObjPtr};

/// How much of the heap a worker takes at a time, unless a region is larger.
const STRIPE_SIZE: usize = 4 * MB;
/// How many runs of dirty cards lie between their prefetch and their reading.
const PREFETCH_DISTANCE: usize = 8;
/// How many groups of slots a worker takes at a time in the second step.
const BATCH: usize = 256;
/// One card in so many is watched, to tell whether the same ones are dirty again.
const SAMPLE_SPACING: usize = 251;
/// Passing over a clean stripe costs about as much as reading this many cards.
const COST_OF_A_STRIPE: usize = 4;

/// Up to 64 slots that lie close together.
#[derive(Copy, Clone)]
pub(super) struct SlotGroup {
    pub(super) first: usize,
    mask: u64,
}

pub(super) struct DirtyCards<'a> {
    heap: &'a Heap,
    pinned: &'a PinnedSpace,
    /// The parts of the regions that may have a dirty card. The pinned space counts as one more stripe.
    ranges: Vec<Range<usize>>,
    stripes: usize,
    first_stripe: usize,
    is_marking: bool,
    deadline: Option<Instant>,
    taken: AtomicUsize,
    /// How many stripes have been read, or have been left for lack of time.
    done: AtomicUsize,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    batches: Vec<Vec<SlotGroup>>,
    stripes: usize,
    cards: usize,
    /// A few of the cards.
    sample: Vec<usize>,
    /// The cards that had a slot to find, roughly.
    fruitful: usize,
}

/// One worker's part.
struct Reader<'a> {
    heap: &'a Heap,
    is_marking: bool,
    found: Vec<SlotGroup>,
    suspects: Vec<Range<usize>>,
    findings: Findings,
    referrers: Referrers,
    /// What the marking must look at again.
    changed_cards: Vec<Range<usize>>,
    changed_mirrors: Vec<ObjPtr>,
}

impl SlotGroup {
    #[inline(always)]
    pub(super) fn for_each(self, mut visit: impl FnMut(*mut u32)) {
        let mut mask = self.mask;
        while mask != 0 {
            let index = mask.ilog2() as usize;
            visit((self.first + index * REF_SIZE) as *mut u32);
            mask ^= 1 << index;
        }
    }
}

impl<'a> DirtyCards<'a> {
    /// It goes on after the `stripes_read` of earlier attempts, and has no deadline once those have been all round.
    ///
    /// # Safety
    /// The world is stopped.
    pub(super) unsafe fn new(
        heap: &'a Heap,
        pinned: &'a PinnedSpace,
        extent: Range<usize>,
        stripes_read: usize,
        plan: &Plan,
    ) -> Self {
        let stripe_size = STRIPE_SIZE.max(heap.geometry.region_size);
        let all = extent.clone().step_by(stripe_size).map(|start| start..extent.end.min(start + stripe_size));
        // SAFETY: the caller's promise.
        let ranges: Vec<_> = all.filter(|stripe| unsafe { cards::may_be_dirty(stripe) }).collect();
        let stripes = ranges.len() + 1;
        DirtyCards {
            heap,
            pinned,
            ranges,
            stripes,
            first_stripe: stripes_read,
            is_marking: plan.is_marking,
            deadline: plan.deadline.filter(|_| stripes_read < stripes),
            taken: AtomicUsize::new(0),
            done: AtomicUsize::new(0),
            findings: Mutex::default(),
        }
    }

    /// Reads stripes while there are any, waits for the other workers, and says whether all have been read.
    ///
    /// # Safety
    /// The world is stopped, and nothing has been copied yet, or else every stripe has been read.
    pub(super) unsafe fn read(&self) -> bool {
        let mut reader = Reader::new(self.heap, self.is_marking);
        let (mut runs, mut taken) = (Vec::new(), 0);
        while let number = self.taken.fetch_add(1, Ordering::Relaxed)
            && number < self.stripes
        {
            taken += 1;
            reader.findings.stripes += 1;
            runs.clear();
            // SAFETY: each stripe goes to one worker.
            unsafe {
                match ((self.first_stripe + number) % self.stripes).checked_sub(1) {
                    None => reader.read_pinned(self.pinned),
                    Some(stripe) => self.take_runs(&self.ranges[stripe], &mut runs),
                }
                reader.read_runs(&runs);
            }
            if !runs.is_empty() && self.deadline.is_some_and(|deadline| Instant::now() > deadline) {
                taken += self.stripes.saturating_sub(self.taken.swap(self.stripes, Ordering::Relaxed));
            }
        }
        reader.hand_in(&self.findings);
        self.done.fetch_add(taken, Ordering::AcqRel);
        let backoff = Backoff::new();
        while self.done.load(Ordering::Acquire) < self.stripes {
            backoff.snooze();
        }
        self.findings.lock().stripes == self.stripes
    }

    pub(super) fn take_batch(&self) -> Option<Vec<SlotGroup>> {
        self.findings.lock().batches.pop()
    }

    /// The part of the time that reading took which a smaller eden would not save: passing over clean cards, and reading in vain
    /// the `recurring` part of the dirty ones.
    pub(super) fn fixed_part(&self, time: Duration, recurring: f64) -> Duration {
        let Findings { stripes, cards, fruitful, .. } = *self.findings.lock();
        let fixed = cards.saturating_sub(fruitful) as f64 * recurring + (stripes * COST_OF_A_STRIPE) as f64;
        time.mul_f64(fixed / (cards + stripes * COST_OF_A_STRIPE) as f64)
    }

    pub(super) fn take_sample(&self) -> Vec<usize> {
        std::mem::take(&mut self.findings.lock().sample)
    }

    /// Dirties again the cards of the slots that were found, and returns how many stripes were read.
    ///
    /// # Safety
    /// The world is stopped.
    pub(super) unsafe fn put_off(self) -> usize {
        let Findings { batches, stripes, .. } = self.findings.into_inner();
        for group in batches.into_iter().flatten() {
            // SAFETY: a group lies on one card of the heap.
            unsafe { cards::dirty(group.first) };
        }
        stripes
    }

    /// Cleans the dirty cards of the old regions of a stripe, and lists them.
    unsafe fn take_runs(&self, stripe: &Range<usize>, runs: &mut Vec<Range<usize>>) {
        let geometry = &self.heap.geometry;
        // SAFETY: the caller's promise.
        unsafe { cards::clean_summary(stripe) };
        let regions = stripe.clone().step_by(geometry.region_size);
        for region in regions.filter(|&region| geometry.kinds.at(region).is_old()) {
            let mut rest = geometry.region_of(region);
            // SAFETY: the caller's promise.
            while let Some(run) = unsafe { cards::take_dirty_run(&mut rest) } {
                runs.push(run);
            }
        }
    }
}

impl<'a> Reader<'a> {
    fn new(heap: &'a Heap, is_marking: bool) -> Self {
        Reader {
            heap,
            is_marking,
            found: Vec::new(),
            suspects: Vec::new(),
            findings: Findings::default(),
            referrers: Referrers::default(),
            changed_cards: Vec::new(),
            changed_mirrors: Vec::new(),
        }
    }

    unsafe fn read_runs(&mut self, runs: &[Range<usize>]) {
        let heap = self.heap;
        let mut suspects = std::mem::take(&mut self.suspects);
        for (index, run) in runs.iter().enumerate() {
            if let Some(later) = runs.get(index + PREFETCH_DISTANCE) {
                cards::prefetch_card(later.start);
            }
            self.findings.cards += run.len() / CARD_SIZE;
            for card in run.clone().step_by(CARD_SIZE) {
                if (card / CARD_SIZE).is_multiple_of(SAMPLE_SPACING) {
                    self.findings.sample.push(card);
                }
                // SAFETY: the card is in an old region.
                if let Some(lines) = unsafe { suspect_lines(heap.geometry.kinds, card) } {
                    heap.starts.prefetch(card);
                    suspects.push(lines);
                }
            }
        }
        for (index, lines) in suspects.iter().enumerate() {
            // SAFETY: the lines are on one card of an old region, and the walk gives valid objects.
            unsafe {
                if let Some(later) = suspects.get(index + PREFETCH_DISTANCE / 2) {
                    processor::prefetch(heap.starts.covering(later.start));
                }
                heap.walk_old(
                    lines.start & !(CARD_SIZE - 1)..lines.end,
                    #[inline(always)]
                    |object| self.read_object(object, lines),
                );
            }
        }
        suspects.clear();
        self.suspects = suspects;
        if self.is_marking {
            self.changed_cards.extend_from_slice(runs);
        }
    }

    unsafe fn read_pinned(&mut self, pinned: &PinnedSpace) {
        let mut rest = pinned.extent();
        // SAFETY: the space starts on a card, and its books list valid objects.
        unsafe {
            while let Some(run) = cards::take_dirty_run(&mut rest) {
                self.findings.cards += run.len() / CARD_SIZE;
                for object in pinned.overlapping(run.clone()).map(|address| ObjPtr::at(address)) {
                    self.read_object(object, &run);
                    if self.is_marking && self.heap.bitmap.is_set(object.address()) {
                        self.changed_mirrors.push(object);
                    }
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn read_object(&mut self, object: ObjPtr, run: &Range<usize>) {
        let kinds = self.heap.geometry.kinds;
        // SAFETY: the object is valid.
        unsafe {
            let shape = object.shape();
            if object.address() + object.size_as(shape) <= run.start {
                return;
            }
            object.for_each_slot_in(
                shape,
                run,
                #[inline(always)]
                |slot| match kinds.of(*slot) {
                    Kind::Evacuated => self.add(slot as usize),
                    Kind::Candidate => self.referrers.note(kinds, slot, *slot),
                    _ => {}
                },
            );
        }
    }

    #[inline]
    fn add(&mut self, slot: usize) {
        const GROUP_SIZE: usize = u64::BITS as usize * REF_SIZE;
        let (first, bit) = (slot & !(GROUP_SIZE - 1), 1 << (slot % GROUP_SIZE / REF_SIZE));
        match self.found.last_mut() {
            Some(last) if last.first == first => last.mask |= bit,
            _ => {
                if self.found.len() == BATCH {
                    self.findings.batches.push(std::mem::replace(&mut self.found, Vec::with_capacity(BATCH)));
                }
                self.found.push(SlotGroup { first, mask: bit });
                self.findings.fruitful += 1;
            }
        }
    }

    fn hand_in(mut self, all: &Mutex<Findings>) {
        self.referrers.hand_in(self.heap);
        if self.is_marking {
            self.heap.marking.note_changes(self.changed_cards, self.changed_mirrors);
        }
        let (all, own) = (&mut *all.lock(), self.findings);
        all.batches.extend(own.batches.into_iter().chain((!self.found.is_empty()).then_some(self.found)));
        all.sample.extend(own.sample);
        all.stripes += own.stripes;
        all.cards += own.cards;
        all.fruitful += own.fruitful;
    }
}

/// The cache lines of a card, from the first to the last, that have a word which would matter if it were a reference. Most
/// cards have none, and this finds that out far sooner than a walk over their objects.
#[inline(always)]
unsafe fn suspect_lines(kinds: Kinds, card: usize) -> Option<Range<usize>> {
    // SAFETY: the caller's promise that the card is in the heap, whose threads are stopped.
    let lines = unsafe { &*(card as *const [[u32; LINE_SIZE / REF_SIZE]; CARD_SIZE / LINE_SIZE]) };
    let mut suspects = 0_u32;
    for (index, line) in lines.iter().enumerate() {
        suspects |= u32::from(kinds.any_moves(line)) << index;
    }
    let [first, last] =
        [suspects.trailing_zeros(), suspects.checked_ilog2()?].map(|index| card + index as usize * LINE_SIZE);
    Some(first..last + LINE_SIZE)
}
