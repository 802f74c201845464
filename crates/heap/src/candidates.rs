//! The sparse old regions that are to be evacuated, and the cards that refer into each.
//!
//! They are chosen before a marking, which finds every reference into them. Young collections add those that are made
//! later. To evacuate some is to dirty their cards, and to let a young collection empty them along with eden.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::cards::{self, CARD_SIZE};
use crate::encoding::{compress, expand};
use crate::geometry::Geometry;
use crate::old::Old;
use crate::regions::{Kind, Kinds};
use crate::{Heap, MB, ObjPtr};

/// A region with more cards than this is left where it is.
const MOST_CARDS: usize = 20_000;
/// Bounds what one cycle spends on remembering.
const MOST_LIVE_BYTES: usize = 256 * MB;
/// About what evacuation takes for a card, and for a live kilobyte.
const COST_OF_A_CARD: Duration = Duration::from_nanos(150);
const COST_OF_A_KILOBYTE: Duration = Duration::from_nanos(600);

/// For each region, its compressed cards. A card may be there twice, or no longer refer to it.
#[derive(Default)]
pub(crate) struct Candidates(BTreeMap<usize, Vec<u32>>);

/// References into candidates that one tracer has seen, as compressed target and card.
#[derive(Default)]
pub(crate) struct Referrers(Vec<(u32, u32)>);

/// Which regions are worth evacuating.
#[derive(Copy, Clone)]
pub(crate) struct Demand {
    /// How many bytes of regions should be freed.
    pub(crate) bytes: usize,
    /// The least that must be unused in a region.
    pub(crate) least_vacant: usize,
}

impl Referrers {
    /// Notes that the heap's `slot` holds `target`, which is in a candidate.
    #[cold]
    pub(crate) fn note(&mut self, kinds: Kinds, slot: *mut u32, target: u32) {
        let card = compress(slot as usize & !(CARD_SIZE - 1));
        let is_known = self.0.last().is_some_and(|&(last, at)| at == card && kinds.in_one_region(last, target));
        // A young holder is scanned by every young collection that it survives.
        if !is_known && !kinds.in_one_region(card, target) && kinds.of(card) != Kind::Young {
            self.0.push((target, card));
        }
    }

    pub(crate) fn hand_in(&mut self, heap: &Heap) {
        if self.0.is_empty() {
            return;
        }
        let candidates = &mut heap.candidates.lock().0;
        for (target, card) in self.0.drain(..) {
            let region = heap.geometry.region_of(expand(target));
            let Some(cards) = candidates.get_mut(&region.start) else { continue };
            cards.push(card);
            if cards.len() > MOST_CARDS {
                candidates.remove(&region.start);
                heap.geometry.kinds.set(region, Kind::Old);
            }
        }
    }
}

/// The regions that `demand` asks for, the sparsest first. All old regions must have been swept.
pub(crate) fn sparse_regions(heap: &Heap, old: &Old, demand: Demand) -> Vec<usize> {
    let Geometry { kinds, region_size, .. } = heap.geometry;
    if demand.bytes == 0 {
        return Vec::new();
    }
    // SAFETY: the table of starts is right for every card of a swept region.
    let is_boundary = |address| !kinds.at(address).is_old() || unsafe { heap.starts.covering(address) } == address;
    let is_whole = |&region: &usize| is_boundary(region) && is_boundary(region + region_size);
    let mut sparse: Vec<_> = old.regions().filter(|&region| old.vacant(region) >= demand.least_vacant).collect();
    sparse.sort_by_key(|&region| region_size - old.vacant(region));
    let (mut gain, mut live) = (0, 0);
    let is_needed = |&region: &usize| {
        let is_needed = gain < demand.bytes && live < MOST_LIVE_BYTES;
        (gain, live) = (gain + old.vacant(region), live + region_size - old.vacant(region));
        is_needed
    };
    sparse.into_iter().filter(is_whole).take_while(is_needed).collect()
}

impl Candidates {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Before a marking: makes these regions the only candidates.
    pub(crate) fn choose(&mut self, geometry: &Geometry, regions: Vec<usize>) {
        for region in std::mem::take(&mut self.0).into_keys() {
            geometry.kinds.set(geometry.region_of(region), Kind::Old);
        }
        for region in regions {
            geometry.kinds.set(geometry.region_of(region), Kind::Candidate);
            self.0.insert(region, Vec::new());
        }
    }

    /// Whether the card of `slot` is among the region's.
    pub(crate) fn remembers(&self, region: usize, slot: usize) -> bool {
        self.0.get(&region).is_some_and(|cards| cards.contains(&compress(slot & !(CARD_SIZE - 1))))
    }

    /// Drops a region that is being freed.
    pub(crate) fn forget(&mut self, region: usize) {
        self.0.remove(&region);
    }

    /// Takes out as many swept regions as fit the `time` and the `room`, the highest first, and dirties their cards.
    /// It leaves for good those that hold a `pinned` object, or do not fit at all.
    ///
    /// # Safety
    /// The world is stopped, and a young collection is about to evacuate the result.
    pub(crate) unsafe fn take(
        &mut self,
        geometry: &Geometry,
        old: &Old,
        pinned: &[ObjPtr],
        time: Duration,
        mut room: usize,
    ) -> Vec<usize> {
        let (mut taken, mut cost) = (Vec::new(), Duration::ZERO);
        while cost < time
            && let Some((start, cards)) = self.0.pop_last()
        {
            let region = geometry.region_of(start);
            let live = region.len() - old.vacant(start);
            geometry.kinds.set(region.clone(), Kind::Old);
            if pinned.iter().any(|object| region.contains(&object.address())) {
                continue;
            }
            let Some(rest) = room.checked_sub(live) else { break };
            room = rest;
            cost += COST_OF_A_CARD * cards.len() as u32 + COST_OF_A_KILOBYTE * (live / crate::KB + 1) as u32;
            for card in cards {
                // SAFETY: the card is of a slot in the heap.
                unsafe { cards::dirty(expand(card)) };
            }
            taken.push(start);
        }
        taken
    }
}
