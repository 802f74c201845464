//! The young collection: copies the live objects of the young regions to new ones, or to old space.
//!
//! It has two steps. The first reads the dirty cards, and finds the old slots that refer to young objects. The second copies.
//! They cannot overlap, as copies go into the holes of the very regions whose cards are read.
//!
//! The unsafe functions here all rest on the contract of [`Heap::collect`].

mod buffers;
mod crew;
mod dirty_cards;
mod scavenger;

use std::ops::Range;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use self::buffers::Supply;
use self::crew::Crew;
use self::dirty_cards::DirtyCards;
use self::scavenger::{Harvest, Scavenger, Shared};
use crate::heap::State;
use crate::policy::{Ages, MAX_TENURING_AGE};
use crate::references::Discovered;
use crate::regions::Kind;
use crate::walk::{size_at, write_gap};
use crate::{Heap, ObjPtr, World, cards, layout};

/// The books of the young regions.
#[derive(Default)]
pub(crate) struct Young {
    /// The starts of those that hold small objects: eden's and the survivors'.
    pub(crate) regions: Vec<usize>,
    /// The objects that have regions of their own.
    pub(crate) large: Vec<Range<usize>>,
    /// What is unused in eden's newest region.
    pub(crate) rest: Range<usize>,
    /// Whether that is known to be zero.
    pub(crate) is_zero: bool,
    /// Bytes that have been allocated since the last collection: in eden, as big arrays, and in old space.
    pub(crate) eden_used: usize,
    pub(crate) big_used: usize,
    pub(crate) born_old: usize,
    /// The bytes of the small objects and of the large ones that the last collection left young.
    pub(crate) survivor_used: usize,
    pub(crate) large_survivor_used: usize,
    /// How far eden may exceed its size, as its collection has been put off.
    pub(crate) extension: usize,
    /// How many stripes of cards the attempts that were put off have read.
    stripes_read: usize,
    /// A few of the cards that the last collection read.
    sample: Vec<usize>,
}

/// How to collect.
pub(crate) struct Plan {
    pub(crate) workers: usize,
    /// Objects of this age are promoted. With zero, none stays young.
    pub(crate) tenuring_age: u32,
    pub(crate) survivor_size: usize,
    /// Make all young regions old, with whatever they hold. There must be no candidates.
    pub(crate) in_place: bool,
    /// Old regions to empty as well, whose referrers' cards are dirty.
    pub(crate) evacuated: Vec<usize>,
    /// The regions of these objects become old where they are.
    pub(crate) pinned: Vec<ObjPtr>,
    /// Tell the marking about changed objects.
    pub(crate) is_marking: bool,
    /// Put the collection off if reading cards lasts until then. Those that have been read need not be read again.
    pub(crate) deadline: Option<Instant>,
}

/// What a young collection found.
#[derive(Default)]
pub(crate) struct Outcome {
    /// Of the small objects that stay young.
    pub(crate) ages: Ages,
    /// The bytes of small objects that were promoted at their first collection, and later.
    pub(crate) promoted: [usize; 2],
    /// The part of the pause that would be no shorter with a smaller eden.
    pub(crate) fixed: Duration,
    /// The part of it that went to reading cards.
    pub(crate) reading: Duration,
    /// The work done, in units of what the busiest worker did: 1 if nobody helped.
    pub(crate) speedup: f64,
}

impl Young {
    /// Ends allocation in eden's newest region, so that it can be walked.
    pub(crate) fn close_region(&mut self) {
        // SAFETY: no buffer has been cut from the rest.
        unsafe { write_gap(std::mem::take(&mut self.rest), 0) };
    }

    /// The regions' ranges, of which those of large objects end with the object.
    pub(crate) fn ranges(&self, region_size: usize) -> impl Iterator<Item = Range<usize>> {
        self.regions.iter().map(move |&start| start..start + region_size).chain(self.large.iter().cloned())
    }

    /// The bytes in eden, and those of survivors.
    pub(crate) fn used(&self) -> [usize; 2] {
        [self.eden_used + self.big_used, self.survivor_used + self.large_survivor_used]
    }

    pub(crate) fn has_been_put_off(&self) -> bool {
        self.stripes_read > 0
    }
}

/// `None` means that the collection has been put off, and has moved nothing.
pub(crate) unsafe fn collect(heap: &Heap, state: &mut State, world: &mut dyn World, plan: &Plan) -> Option<Outcome> {
    let (geometry, kinds) = (&heap.geometry, heap.geometry.kinds);
    state.young.close_region();
    // SAFETY: the contract of `collect`.
    unsafe { promote_in_place(heap, state, plan) };
    state.young.large.sort_unstable_by_key(|object| object.start);
    let evacuated = || plan.evacuated.iter().map(|&start| geometry.region_of(start));
    for range in state.young.ranges(geometry.region_size).chain(evacuated()) {
        kinds.set(range, Kind::Evacuated);
    }

    let State { regions, young, old, pinned, .. } = state;
    // SAFETY: the cards are in the heap.
    let recurring = young.sample.iter().filter(|&&card| unsafe { cards::is_dirty(card) }).count();
    let shared = Shared {
        heap,
        recurring: recurring as f64 / young.sample.len().max(1) as f64,
        large: &young.large,
        // SAFETY: the contract of `collect`.
        cards: unsafe { DirtyCards::new(heap, pinned, regions.extent(), young.stripes_read, plan) },
        supply: Mutex::new(Supply::new(regions, old, plan.survivor_size / geometry.region_size)),
        crew: Crew::new(),
        tenuring_age: plan.tenuring_age,
        discovered: Discovered::new(state.offsets, state.soft_rule),
    };
    // SAFETY: the contract of `collect`.
    let harvest = unsafe {
        match plan.workers {
            1 => Scavenger::<false>::lead(&shared, world, 1),
            workers => Scavenger::<true>::lead(&shared, world, workers),
        }
    };
    let Some(Harvest { outcome, kept }) = harvest else {
        // SAFETY: the contract of `collect`.
        young.stripes_read += unsafe { shared.cards.put_off() };
        young.ranges(geometry.region_size).for_each(|range| kinds.set(range, Kind::Young));
        evacuated().for_each(|range| kinds.set(range, Kind::Old));
        return None;
    };

    let (sample, survivors) = (shared.cards.take_sample(), shared.supply.into_inner().survivors);
    let emptied = std::mem::replace(young, Young { regions: survivors, sample, ..Young::default() });
    young.survivor_used = outcome.ages.iter().sum();
    old.used += outcome.promoted.iter().sum::<usize>();
    // SAFETY: nothing refers to an evacuated region any more, but to the large objects that have been kept.
    unsafe {
        for &(object, header) in &kept {
            let stays = plan.tenuring_age > 0 && age_in(header) < MAX_TENURING_AGE;
            *(object as *mut u64) = header + (u64::from(stays) << layout::AGE_SHIFT);
            let object = object..object + ObjPtr::at(object).size();
            if stays {
                kinds.set(object.clone(), Kind::Young);
                young.large_survivor_used += object.len();
                young.large.push(object);
            } else {
                old.used += object.len();
                old.adopt(object);
            }
        }
        for range in emptied.ranges(geometry.region_size).filter(|range| kinds.at(range.start) == Kind::Evacuated) {
            heap.poison(range.clone());
            regions.free(range);
        }
        for region in evacuated() {
            heap.poison(region.clone());
            old.used = old.used.saturating_sub(region.len() - old.vacant(region.start));
            old.free(regions, region);
        }
    }
    Some(outcome)
}

/// Makes the young regions old that the plan wants to stay where they are. Their dead objects count as live ones, which is
/// sound: all that those refer to was alive after the last collection.
unsafe fn promote_in_place(heap: &Heap, state: &mut State, plan: &Plan) {
    let State { young, old, .. } = state;
    let holds_a_pin = |start| plan.pinned.iter().any(|object| heap.geometry.region_of(object.address()).start == start);
    // SAFETY: young regions hold valid objects and gaps.
    unsafe {
        for start in young.regions.extract_if(.., |&mut start| plan.in_place || holds_a_pin(start)) {
            let region = heap.geometry.region_of(start);
            let mut address = start;
            while address < region.end {
                jvm_sys::processor::prefetch(address + 1024);
                let size = size_at(address);
                heap.starts.record(address, size);
                address += size;
            }
            if plan.in_place {
                cards::clean(region.clone())
            } else {
                cards::dirty_range(region.clone())
            }
            old.used += region.len();
            old.adopt(region);
        }
        for object in young.large.extract_if(.., |_| plan.in_place) {
            cards::clean(object.clone());
            old.used += object.len();
            old.adopt(object);
        }
    }
}

#[inline(always)]
fn age_in(header: u64) -> u32 {
    header as u32 >> layout::AGE_SHIFT & layout::AGE_MASK
}
