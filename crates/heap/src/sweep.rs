//! Turns what a marking has left unmarked into gaps and free regions.
//!
//! It reads only the bitmap, and writes one word of each gap. The program never touches dead objects, so it may be running.

use std::ops::Range;

use crate::Heap;
use crate::heap::State;
use crate::holes::{Chain, SMALLEST_HOLE};
use crate::regions::{Kind, Status};
use crate::walk::write_gap;

/// Promotion into crumbs is slow and scatters objects, so they are used only where they are this part of their region.
const LEAST_CRUMB_SHARE: usize = 8;
const SMALLEST_CRUMB: usize = 16;

/// What a region has turned out to hold.
pub(crate) struct Swept {
    region: Range<usize>,
    unused: usize,
    holes: Vec<Range<usize>>,
    crumbs: Chain,
}

/// # Safety
/// The caller has taken the region off the list of unswept ones, and no pause begins before [`Swept::publish`].
pub(crate) unsafe fn sweep(heap: &Heap, start: usize) -> Swept {
    let region = heap.geometry.region_of(start);
    let mut swept = Swept { region: region.clone(), unused: 0, holes: Vec::new(), crumbs: Chain::default() };
    let mut address = region.start;
    // SAFETY: the region is in the heap, and what is unmarked in it is dead.
    unsafe {
        loop {
            let start = heap.bitmap.find(address..region.end, false);
            if start == region.end {
                break;
            }
            address = heap.bitmap.find(start..region.end, true);
            let gap = start..address;
            swept.unused += gap.len();
            heap.poison(gap.clone());
            if gap == region {
                return swept;
            }
            let mut link = 0;
            if gap.len() >= SMALLEST_HOLE {
                swept.holes.push(gap.clone());
            } else if gap.len() >= SMALLEST_CRUMB {
                link = if swept.crumbs.first == 0 { 0 } else { start - swept.crumbs.first };
                swept.crumbs = Chain { first: start, bytes: swept.crumbs.bytes + gap.len() };
            }
            write_gap(gap.clone(), link);
            heap.starts.record(start, gap.len());
        }
        heap.bitmap.clear_marks(&region);
    }
    swept
}

impl Swept {
    pub(crate) fn publish(self, heap: &Heap, state: &mut State) {
        let Swept { region, mut unused, holes, crumbs } = self;
        let kinds = heap.geometry.kinds;
        kinds.set_status(region.start, Status::Plain);
        if unused == region.len() {
            if kinds.at(region.start) == Kind::Candidate {
                heap.candidates.lock().forget(region.start);
            }
            // SAFETY: nothing in the region is marked.
            return unsafe { state.old.free(&mut state.regions, region) };
        }
        // A candidate is freed whole, so no list may lead into it.
        if kinds.at(region.start) == Kind::Old {
            for hole in holes {
                unused -= hole.len();
                state.old.add_gap(hole);
            }
            if crumbs.bytes >= region.len() / LEAST_CRUMB_SHARE {
                unused -= crumbs.bytes;
                state.old.add_chain(crumbs);
            }
        }
        state.old.note_vacant(region.start, unused);
    }
}
