//! The card table, and the table that finds the old object at the start of a card.
//!
//! Every address given to this module must lie in a heap that is still mapped.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering};

use jvm_sys::{Mapping, memory};

use crate::encoding::{card, compress, expand, summary_base};
use crate::layout::{CARD_DIRTY, CARD_SHIFT, SUMMARY_SHIFT};

pub(crate) const CARD_SIZE: usize = 1 << CARD_SHIFT;
pub(crate) const LINE_SIZE: usize = 64;
const STRETCH_SHIFT: u32 = 18;
const CLEAN: u8 = 0;

/// The cards that overlap `range`.
pub(crate) fn cards(range: &Range<usize>) -> Range<usize> {
    card(range.start)..card(range.end + CARD_SIZE - 1)
}

/// The bytes of the summary that overlap `range`, if there is one.
fn summary_of(range: &Range<usize>) -> Option<Range<usize>> {
    summary_base().map(|base| base + (range.start >> SUMMARY_SHIFT)..base + range.end.div_ceil(1 << SUMMARY_SHIFT))
}

/// Whether a card of `range` may be dirty. The world must be stopped.
pub(crate) unsafe fn may_be_dirty(range: &Range<usize>) -> bool {
    // SAFETY: heap addresses have bytes in the summary.
    summary_of(range).is_none_or(|mut bytes| bytes.any(|byte| unsafe { *(byte as *const u8) } != CLEAN))
}

/// Notes that the cards of the old regions of `range` are about to be cleaned. It starts on a byte of the summary, and
/// nothing else of its last byte is in use. The world must be stopped.
pub(crate) unsafe fn clean_summary(range: &Range<usize>) {
    // SAFETY: heap addresses have bytes in the summary.
    unsafe { memory::fill(summary_of(range).unwrap_or_default(), CLEAN) }
}

#[inline(always)]
unsafe fn dirty_card(card: usize) {
    // SAFETY: the caller's promise that the card is mapped. Threads race to store the same value.
    unsafe { AtomicU8::from_ptr(card as *mut u8) }.store(CARD_DIRTY, Ordering::Relaxed);
}

#[inline(always)]
pub(crate) unsafe fn dirty(address: usize) {
    // SAFETY: a heap address has a card.
    unsafe {
        dirty_card(card(address));
        if let Some(summary) = summary_base() {
            dirty_card(summary + (address >> SUMMARY_SHIFT));
        }
    }
}

/// The same for threads that run at once: a store that changes nothing would still take the cache line from the others.
#[inline(always)]
pub(crate) unsafe fn dirty_if_clean(address: usize) {
    // SAFETY: a heap address has a card.
    unsafe {
        if AtomicU8::from_ptr(card(address) as *mut u8).load(Ordering::Relaxed) == CLEAN || summary_base().is_some() {
            dirty(address);
        }
    }
}

#[inline]
pub(crate) unsafe fn dirty_range(range: Range<usize>) {
    // SAFETY: heap addresses have cards.
    unsafe {
        for card in cards(&range).chain(summary_of(&range).unwrap_or_default()) {
            dirty_card(card);
        }
    }
}

/// The world must be stopped.
pub(crate) unsafe fn is_dirty(address: usize) -> bool {
    // SAFETY: a heap address has a card.
    unsafe { *(card(address) as *const u8) != CLEAN && may_be_dirty(&(address..address + 1)) }
}

/// No other thread may be storing into the range.
pub(crate) unsafe fn clean(range: Range<usize>) {
    // SAFETY: heap addresses have cards.
    unsafe { memory::clear(cards(&range)) }
}

/// Finds the first run of dirty cards in `rest`, cleans it, and advances `rest` past it. The world must be stopped,
/// and `rest` must start on a card.
#[inline]
pub(crate) unsafe fn take_dirty_run(rest: &mut Range<usize>) -> Option<Range<usize>> {
    if rest.start >= rest.end {
        return None;
    }
    let all = cards(rest);
    // SAFETY: heap addresses have cards, and no other worker uses these.
    let table = unsafe { std::slice::from_raw_parts_mut(all.start as *mut u8, all.len()) };
    let first = memchr::memchr(CARD_DIRTY, table)?;
    let count = table[first..].iter().take_while(|&&card| card != CLEAN).count();
    let run = rest.start + first * CARD_SIZE..rest.end.min(rest.start + (first + count) * CARD_SIZE);
    table[first..first + count].fill(CLEAN);
    rest.start = run.end;
    Some(run)
}

/// Prefetches the memory that a card covers.
#[inline(always)]
pub(crate) fn prefetch_card(card: usize) {
    for line in 0..CARD_SIZE / LINE_SIZE {
        jvm_sys::processor::prefetch(card + line * LINE_SIZE);
    }
}

/// For each card of an old region, the object or gap that covers its first byte.
pub(crate) struct Starts {
    biased: *mut u32,
    /// Where a card's entry is zero: the large object that covers its whole stretch. That spares the pages of the first table.
    by_stretch: *mut u32,
    _mapping: Mapping,
}

// SAFETY: the pointer leads into the table's own mapping, and each entry is written by the one thread that places
// the object covering it.
unsafe impl Send for Starts {}
// SAFETY: as above.
unsafe impl Sync for Starts {}

impl Starts {
    pub(crate) fn new(old: &Range<usize>) -> io::Result<Self> {
        let [cards, stretches] = [CARD_SHIFT, STRETCH_SHIFT].map(|shift| (old.len() >> shift) + 1);
        let mapping = Mapping::new((cards + stretches) * size_of::<u32>())?;
        let table = mapping.start() as *mut u32;
        let by_stretch = table.wrapping_add(cards).wrapping_sub(old.start >> STRETCH_SHIFT);
        Ok(Self { biased: table.wrapping_sub(old.start >> CARD_SHIFT), by_stretch, _mapping: mapping })
    }

    /// The same as [`Self::record`], in less time and memory.
    pub(crate) unsafe fn record_large(&self, address: usize, size: usize) {
        let stretches = address.div_ceil(1 << STRETCH_SHIFT)..(address + size) >> STRETCH_SHIFT;
        let [first, last] = [stretches.start, stretches.end].map(|stretch| stretch << (STRETCH_SHIFT - CARD_SHIFT));
        let cards = address.div_ceil(CARD_SIZE)..(address + size).div_ceil(CARD_SIZE);
        // SAFETY: the cards and the stretches are in old space.
        unsafe {
            if stretches.is_empty() {
                return self.record(address, size);
            }
            memory::clear(self.biased.wrapping_add(first) as usize..self.biased.wrapping_add(last) as usize);
            for stretch in stretches {
                *self.by_stretch.wrapping_add(stretch) = compress(address);
            }
            for card in (cards.start..first).chain(last..cards.end) {
                *self.biased.wrapping_add(card) = compress(address);
            }
        }
    }

    /// Notes an object or a gap that the caller has placed in old space.
    #[inline(always)]
    pub(crate) unsafe fn record(&self, address: usize, size: usize) {
        let mut index = (address + CARD_SIZE - 1) >> CARD_SHIFT;
        while index << CARD_SHIFT < address + size {
            // SAFETY: the card is in old space.
            unsafe { *self.biased.wrapping_add(index) = compress(address) };
            index += 1;
        }
    }

    /// The object that covers the first byte of the card of `address`, which is in an old region.
    #[inline(always)]
    pub(crate) unsafe fn covering(&self, address: usize) -> usize {
        // SAFETY: the card is in old space.
        expand(match unsafe { *self.biased.wrapping_add(address >> CARD_SHIFT) } {
            // SAFETY: and so is its stretch.
            0 => unsafe { *self.by_stretch.wrapping_add(address >> STRETCH_SHIFT) },
            start => start,
        })
    }

    /// The addresses of the entries for `range`.
    pub(crate) fn entries(&self, range: &Range<usize>) -> Range<usize> {
        self.biased.wrapping_add(range.start >> CARD_SHIFT) as usize
            ..self.biased.wrapping_add(range.end >> CARD_SHIFT) as usize
    }

    /// Prepares for [`Self::covering`].
    #[inline(always)]
    pub(crate) fn prefetch(&self, address: usize) {
        jvm_sys::processor::prefetch(self.biased.wrapping_add(address >> CARD_SHIFT) as usize);
    }
}
