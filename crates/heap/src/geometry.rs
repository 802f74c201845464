//! Where the spaces lie in the address space.
//!
//! ```text
//! | pinned | old | survivor 0 | eden | survivor 1 |
//! ```
//!
//! Old space alone can hold `max_size` bytes, and all spaces together never hold more. So a promotion always finds
//! room, and a full collection always empties the young spaces. Eden lies between the survivor spaces so that what a
//! young collection evacuates is one range, whichever survivor space is in use.

use std::io;
use std::ops::Range;

use jvm_sys::{HUGE_PAGE, Mapping, memory, page_size};
use parking_lot::Mutex;

use crate::encoding::{self, HEAP_REACH};
use crate::layout::CARD_SHIFT;
use crate::{Config, GB, KB, MB};

/// A heap starts at least this far above its base. Shapes and cards may lie below.
const LOWEST: usize = 2 * GB + 64 * MB;
/// With this base the cards of a heap whose own base is zero lie from 2 GB up to [`LOWEST`]. It fits a signed 32-bit
/// displacement, so the barrier is a shift and a store.
const USUAL_CARD_BASE: usize = 2 * GB - ((2 * GB) >> CARD_SHIFT);
const SEARCH_STEP: usize = 128 * MB;
const SMALLEST_HEAP: usize = MB;
const SMALLEST_EDEN: usize = 64 * KB;
/// Each space has huge pages from here on. A short program stays below, and pays only for the small pages it touches.
pub(crate) const SMALL_PAGED: usize = 8 * MB;

/// Why a heap could not be made.
#[derive(Debug, thiserror::Error)]
pub enum ReserveError {
    /// The maximum size is below 1 MB.
    #[error("a maximum heap size of {0} bytes is too small: the least is 1 MB")]
    TooSmall(usize),
    /// The heap and its young spaces need more addresses than compressed references reach.
    #[error("no room for a heap of {} MB in the 32 GB that compressed references reach", .0 / MB)]
    NoRoom(usize),
    /// The system refused the address space.
    #[error("could not reserve address space for the heap: {0}")]
    Os(#[from] io::Error),
}

/// The reserved range of each space.
pub(crate) struct Geometry {
    pub(crate) max_size: usize,
    pub(crate) whole: Range<usize>,
    pub(crate) pinned: Range<usize>,
    pub(crate) old: Range<usize>,
    pub(crate) young: Range<usize>,
    pub(crate) eden: Range<usize>,
    pub(crate) survivors: [Range<usize>; 2],
    /// The most that eden may hold.
    pub(crate) max_eden: usize,
    /// The most that a survivor space may hold.
    pub(crate) max_survivor: usize,
    _mappings: [Mapping; 2],
}

impl Geometry {
    pub(crate) fn reserve(config: &Config) -> Result<Self, ReserveError> {
        if config.max_size < SMALLEST_HEAP {
            return Err(ReserveError::TooSmall(config.max_size));
        }
        if config.max_size > HEAP_REACH {
            return Err(ReserveError::NoRoom(config.max_size));
        }
        let max_size = config.max_size.next_multiple_of(page_size());
        let max_eden = match config.young_size {
            Some(young) => (young.min(max_size / 2) / 3 * 2).max(SMALLEST_EDEN),
            None => (max_size / 5).min(GB),
        }
        .next_multiple_of(page_size());
        let max_survivor = max_eden / 4;

        // The copying loop reads and writes a little past the end of an object, so each space ends in a spare page.
        let [pinned, old, survivor, eden] = [(max_size / 16).min(256 * MB), max_size, max_survivor, max_eden]
            .map(|size| (size + page_size()).next_multiple_of(HUGE_PAGE));
        let size = pinned + old + eden + 2 * survivor;
        let mappings = find_room(size, config.lowest_address)?.ok_or(ReserveError::NoRoom(max_size))?;

        let start = mappings[0].start();
        let mut next = start;
        let [pinned, old, first, eden, second] = [pinned, old, survivor, eden, survivor].map(|size| {
            next += size;
            next - size..next
        });
        for space in [&old, &first, &eden, &second] {
            memory::prefer_huge_pages(space.start + SMALL_PAGED..space.end);
        }
        Ok(Self {
            max_size,
            whole: start..next,
            pinned,
            old,
            young: first.start..second.end,
            eden,
            survivors: [first, second],
            max_eden,
            max_survivor,
            _mappings: mappings,
        })
    }
}

/// Maps `size` bytes and their cards at the lowest free address.
fn find_room(size: usize, lowest: usize) -> io::Result<Option<[Mapping; 2]>> {
    static HAS_BASES: Mutex<bool> = Mutex::new(false);
    let mut has_bases = HAS_BASES.lock();
    let (bases, card_bases): (Vec<_>, Vec<_>) = match *has_bases {
        true => (vec![encoding::heap_base()], vec![encoding::card_base()]),
        false => encoding::bases().map(|base| (base, base + USUAL_CARD_BASE)).unzip(),
    };
    let lowest = if *has_bases { 0 } else { lowest };
    for base in bases {
        let starts = (base + LOWEST..=base + HEAP_REACH.saturating_sub(size)).step_by(SEARCH_STEP);
        for start in starts.filter(|&start| start >= lowest) {
            let Some(heap) = Mapping::if_free(start, size)? else { continue };
            for &card_base in card_bases.iter().filter(|&&card_base| *has_bases || card_base >= base) {
                if let Some(cards) = Mapping::if_free(card_base + (start >> CARD_SHIFT), size >> CARD_SHIFT)? {
                    encoding::set_heap_bases(base, card_base);
                    *has_bases = true;
                    return Ok(Some([heap, cards]));
                }
            }
        }
    }
    Ok(None)
}
