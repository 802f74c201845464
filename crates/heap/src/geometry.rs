//! Where the heap lies in the address space, and how it is cut up.
//!
//! ```text
//! | pinned | region | region | ... |
//! ```
//!
//! There are addresses for more regions than may be in use. So a copy always finds room, and a large object a run of free
//! regions more often.

use std::io;
use std::ops::Range;

use jvm_sys::{HUGE_PAGE, Mapping, memory, page_size};
use parking_lot::Mutex;

use crate::encoding::{self, COMPACT_REACH, reach};
use crate::layout::{CARD_SHIFT, LARGEST_ALIGNMENT, LEAST_ALIGNMENT, SUMMARY_SHIFT};
use crate::regions::Kinds;
use crate::{Config, GB, KB, MB};

/// A heap starts at least this far above its base, if it fits then. Shapes and cards may lie below.
const USUAL_START: usize = 2 * GB + 64 * MB;
/// With this base the cards of a heap whose own base is zero lie from 2 GB up to [`USUAL_START`]. It fits a signed 32-bit
/// displacement, so the barrier is a shift and a store.
const USUAL_CARD_BASE: usize = 2 * GB - ((2 * GB) >> CARD_SHIFT);
const SEARCH_STEP: usize = 128 * MB;
const SMALLEST_HEAP: usize = MB;
const SMALLEST_EDEN: usize = 64 * KB;
const SMALLEST_REGION: usize = 16 * KB;
/// For the least alignment. It grows with that, so that the number of regions is bounded.
const LARGEST_REGION: usize = 256 * KB;
const LARGEST_PINNED: usize = 256 * MB;
/// What the reach of references must leave beyond the heap, for the pinned space and for copies.
const LEAST_SPARE_REACH: usize = GB;
/// Regions have huge pages from here on. A short program stays below, and pays only for the small pages it touches.
pub(crate) const SMALL_PAGED: usize = 12 * MB;

/// Why a heap could not be made.
#[derive(Debug, thiserror::Error)]
pub enum ReserveError {
    /// The maximum size is below 1 MB.
    #[error("a maximum heap size of {0} bytes is too small: the least is 1 MB")]
    TooSmall(usize),
    /// No range of addresses is large enough.
    #[error("no room in the address space for a heap of {} MB", .0 / MB)]
    NoRoom(usize),
    /// The system refused the address space.
    #[error("could not reserve address space for the heap: {0}")]
    Os(#[from] io::Error),
}

pub(crate) struct Geometry {
    /// What was asked for.
    pub(crate) max_size: usize,
    /// The most that objects may take. It is less only where the machine could not hold more.
    pub(crate) capacity: usize,
    pub(crate) whole: Range<usize>,
    pub(crate) pinned: Range<usize>,
    pub(crate) regions: Range<usize>,
    pub(crate) region_size: usize,
    pub(crate) max_eden: usize,
    pub(crate) kinds: Kinds,
    _mappings: [Mapping; 3],
}

impl Geometry {
    pub(crate) fn reserve(config: &Config) -> Result<Self, ReserveError> {
        const ADDRESS_SPACE: usize = 1 << 47;
        match config.max_size {
            ..SMALLEST_HEAP => return Err(ReserveError::TooSmall(config.max_size)),
            ADDRESS_SPACE.. => return Err(ReserveError::NoRoom(config.max_size)),
            _ => {}
        }
        let max_size = config.max_size.next_multiple_of(page_size());
        let mut placement = PLACEMENT.lock();
        let alignment = placement.map_or_else(|| alignment_for(config), |placement| placement.alignment);
        let capacity = max_size.min(reach(alignment) - LEAST_SPARE_REACH);
        let largest_region = LARGEST_REGION * (alignment / LEAST_ALIGNMENT);
        let region_size = (1_usize << (capacity / 256).ilog2()).clamp(SMALLEST_REGION, largest_region);
        let unit = region_size.max(HUGE_PAGE);

        let pinned_size = (capacity / 16).min(LARGEST_PINNED).next_multiple_of(unit);
        // Each worker of a young collection may leave three regions half used.
        let spare = (capacity / 3 + 3 * config.workers * region_size).max(HUGE_PAGE);
        let lowest_start =
            if capacity + LEAST_SPARE_REACH + USUAL_START <= reach(alignment) { USUAL_START } else { unit };
        // The copying loop reads a little past the end of an object, so the last addresses are in no region.
        let size = (pinned_size + capacity + spare + unit).next_multiple_of(unit).min(reach(alignment) - lowest_start);
        let spare = size - unit - pinned_size - capacity;
        let max_eden = match config.young_size {
            Some(young) => (young.min(capacity / 2) / 3 * 2).max(SMALLEST_EDEN),
            None => (capacity / 5).min(GB),
        };

        let room = Room { size, alignment, lowest_start, lowest_address: config.lowest_address };
        let [heap, cards] = room.find(&mut placement)?.ok_or(ReserveError::NoRoom(max_size))?;
        let whole = heap.start()..heap.start() + size;
        let pinned = whole.start..whole.start + pinned_size;
        let regions = pinned.end..whole.end - unit;
        memory::prefer_huge_pages(regions.start + SMALL_PAGED..regions.end);
        let (kinds, table) = Kinds::new(region_size)?;
        Ok(Self {
            max_size,
            capacity,
            whole,
            pinned,
            regions,
            region_size,
            max_eden: max_eden.min(spare).next_multiple_of(page_size()),
            kinds,
            _mappings: [heap, cards, table],
        })
    }

    /// Whether an object gets regions of its own, in which a young collection leaves it.
    #[inline(always)]
    pub(crate) fn is_large(&self, size: usize) -> bool {
        size > self.region_size / 2
    }

    /// The region that holds `address`.
    #[inline(always)]
    pub(crate) fn region_of(&self, address: usize) -> Range<usize> {
        let start = address & !(self.region_size - 1);
        start..start + self.region_size
    }
}

/// The least alignment with which references reach the whole heap, or all the memory that the machine has.
fn alignment_for(config: &Config) -> usize {
    let needed = config.max_size.min(config.machine_memory) + LEAST_SPARE_REACH;
    let alignment = needed.div_ceil(COMPACT_REACH).next_power_of_two() * LEAST_ALIGNMENT;
    alignment.max(config.least_alignment).min(LARGEST_ALIGNMENT)
}

/// What the first heap of the process has chosen for all.
#[derive(Copy, Clone)]
struct Placement {
    base: usize,
    card_base: usize,
    alignment: usize,
}

static PLACEMENT: Mutex<Option<Placement>> = Mutex::new(None);

/// The addresses that a heap needs.
struct Room {
    size: usize,
    alignment: usize,
    /// Relative to the base.
    lowest_start: usize,
    lowest_address: usize,
}

impl Room {
    /// Maps the heap and its cards at the lowest free address.
    fn find(&self, chosen: &mut Option<Placement>) -> io::Result<Option<[Mapping; 2]>> {
        let (placements, lowest) = match *chosen {
            Some(placement) => (vec![placement], 0),
            None => (self.placements().collect(), self.lowest_address),
        };
        for placement @ Placement { base, card_base, alignment } in placements {
            let starts = (base + self.lowest_start..=base + reach(alignment) - self.size).step_by(SEARCH_STEP);
            for start in starts.filter(|&start| start >= lowest) {
                let Some(heap) = Mapping::if_free(start, self.size)? else { continue };
                if let Some(cards) = Mapping::if_free(card_base + (start >> CARD_SHIFT), self.size >> CARD_SHIFT)? {
                    if chosen.is_none() {
                        // It follows the cards, and serves every heap of the process.
                        let summary = (alignment > LEAST_ALIGNMENT)
                            .then(|| card_base + ((base + reach(alignment)) >> CARD_SHIFT));
                        if let Some(summary) = summary {
                            let Some(mapping) = Mapping::if_free(summary, reach(alignment) >> SUMMARY_SHIFT)? else {
                                break;
                            };
                            std::mem::forget(mapping);
                        }
                        encoding::set_heap_placement(
                            base,
                            card_base,
                            summary.map(|summary| summary - (base >> SUMMARY_SHIFT)),
                            alignment,
                        );
                    }
                    *chosen = Some(placement);
                    return Ok(Some([heap, cards]));
                }
            }
        }
        Ok(None)
    }

    /// They are the same in every run, as cached code has them.
    fn placements(&self) -> impl Iterator<Item = Placement> {
        let (alignment, is_usual) = (self.alignment, self.lowest_start == USUAL_START);
        // Near address zero there is no room below the usual start.
        let bases =
            encoding::bases().skip(usize::from(!is_usual)).map(move |base| base / COMPACT_REACH * reach(alignment));
        bases.take_while(|&base| base < 1 << 46).map(move |base| {
            let card_base = match is_usual && alignment == LEAST_ALIGNMENT {
                true => base + USUAL_CARD_BASE - (base >> CARD_SHIFT),
                false => base + reach(alignment) - (base >> CARD_SHIFT),
            };
            Placement { base, card_base, alignment }
        })
    }
}
