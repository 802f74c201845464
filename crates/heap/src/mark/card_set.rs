//! A set of cards that can be emptied without a search.

use std::io;
use std::ops::Range;

use jvm_sys::Mapping;

use crate::cards::CARD_SIZE;

pub(super) struct CardSet {
    heap_start: usize,
    /// A bit for each card that is listed.
    bits: Mapping,
    list: Vec<u32>,
}

impl CardSet {
    pub(super) fn new(heap: &Range<usize>) -> io::Result<CardSet> {
        let bits = Mapping::new((heap.len() / CARD_SIZE).div_ceil(u8::BITS as usize))?;
        Ok(CardSet { heap_start: heap.start, bits, list: Vec::new() })
    }

    pub(super) fn is_empty(&self) -> bool {
        self.list.is_empty()
    }

    /// Adds the cards of a range of the heap that starts on one.
    pub(super) fn add(&mut self, range: Range<usize>) {
        for index in (range.start - self.heap_start) / CARD_SIZE..(range.end - self.heap_start).div_ceil(CARD_SIZE) {
            if !self.replace(index, true) {
                self.list.push(index as u32);
            }
        }
    }

    /// Takes out up to `count` cards, and gives their addresses.
    pub(super) fn take(&mut self, count: usize) -> Vec<usize> {
        let taken = self.list.split_off(self.list.len().saturating_sub(count));
        let address_of = |index: u32| {
            self.replace(index as usize, false);
            self.heap_start + index as usize * CARD_SIZE
        };
        taken.into_iter().map(address_of).collect()
    }

    fn replace(&mut self, index: usize, is_listed: bool) -> bool {
        // SAFETY: this value owns the mapping.
        let bytes = unsafe { std::slice::from_raw_parts_mut(self.bits.start() as *mut u8, self.bits.len()) };
        let (byte, bit) = (&mut bytes[index / 8], 1 << (index % 8));
        std::mem::replace(byte, if is_listed { *byte | bit } else { *byte & !bit }) & bit != 0
    }
}
