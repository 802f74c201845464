//! One bit for each 8 bytes of the heap, and the forwarding table that is computed from it.
//!
//! Both are all zero between uses. Every address given to this module must lie in the heap that the bitmap was made for.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering};

use jvm_sys::{Mapping, memory, processor};

use crate::encoding::{compress, ref_shift};
use crate::layout::LEAST_ALIGNMENT;

const GRAIN_SHIFT: u32 = LEAST_ALIGNMENT.ilog2();
/// One word of the bitmap covers a block of `1 << BLOCK_SHIFT` bytes.
const BLOCK_SHIFT: u32 = GRAIN_SHIFT + u64::BITS.ilog2();
pub(crate) const BLOCK_SIZE: usize = 1 << BLOCK_SHIFT;

pub(crate) struct Bitmap {
    /// Indexed by `address >> BLOCK_SHIFT`.
    words: *mut u64,
    /// Indexed likewise: the compressed address to which the block's first marked byte moves.
    targets: *mut u32,
    _mapping: Mapping,
}

// SAFETY: the pointers lead into the bitmap's own mapping. While several threads mark, they use atomic operations.
unsafe impl Send for Bitmap {}
// SAFETY: as above.
unsafe impl Sync for Bitmap {}

#[inline(always)]
fn bit(address: usize) -> u32 {
    (address >> GRAIN_SHIFT) as u32 % u64::BITS
}

fn blocks(range: &Range<usize>) -> Range<usize> {
    range.start >> BLOCK_SHIFT..range.end.div_ceil(BLOCK_SIZE)
}

impl Bitmap {
    pub(crate) fn new(heap: &Range<usize>) -> io::Result<Self> {
        let blocks = blocks(heap);
        let mapping = Mapping::new(blocks.len() * (size_of::<u64>() + size_of::<u32>()))?;
        let words = mapping.start() as *mut u64;
        let targets = words.wrapping_add(blocks.len()).cast::<u32>();
        let (words, targets) = (words.wrapping_sub(blocks.start), targets.wrapping_sub(blocks.start));
        Ok(Self { words, targets, _mapping: mapping })
    }

    #[inline(always)]
    fn word(&self, address: usize) -> *mut u64 {
        self.words.wrapping_add(address >> BLOCK_SHIFT)
    }

    #[inline(always)]
    pub(crate) unsafe fn is_set(&self, address: usize) -> bool {
        // SAFETY: a heap address has a word.
        unsafe { AtomicU64::from_ptr(self.word(address)) }.load(Ordering::Relaxed) >> bit(address) & 1 != 0
    }

    #[inline(always)]
    pub(crate) fn prefetch(&self, address: usize) {
        processor::prefetch(self.word(address) as usize);
    }

    /// Sets all the bits of a range that is wholly marked or not at all, and says whether it was not. With `SHARED`, other
    /// threads may be marking.
    #[inline(always)]
    pub(crate) unsafe fn claim<const SHARED: bool>(&self, address: usize, size: usize) -> bool {
        let end = address + size - 1;
        let (first, last) = (self.word(address), self.word(end));
        let (head, tail) = (!0 << bit(address), !0 >> (63 - bit(end)));
        // SAFETY: heap addresses have words. Those between the first and the last belong to this range alone.
        unsafe {
            let set = |word: *mut u64, bits: u64| match SHARED {
                true => AtomicU64::from_ptr(word).fetch_or(bits, Ordering::Relaxed),
                false => {
                    let (word, before) = (AtomicU64::from_ptr(word), *word);
                    word.store(before | bits, Ordering::Relaxed);
                    before
                }
            };
            let start = 1 << bit(address);
            let claimed = set(first, if first == last { head & tail } else { head }) & start == 0;
            if claimed && first != last {
                memory::fill(first.add(1) as usize..last as usize, !0);
                set(last, tail);
            }
            claimed
        }
    }

    /// The first address in `range` whose bit equals `set`, or the end of the range.
    #[inline(always)]
    pub(crate) unsafe fn find(&self, range: Range<usize>, set: bool) -> usize {
        let flip = if set { 0 } else { !0 };
        let mut address = range.start;
        while address < range.end {
            // SAFETY: a heap address has a word.
            let word = (unsafe { *self.word(address) } ^ flip) >> bit(address);
            if word != 0 {
                return range.end.min(address + word.trailing_zeros() as usize * LEAST_ALIGNMENT);
            }
            address = (address | (BLOCK_SIZE - 1)) + 1;
        }
        range.end
    }

    /// Plans to slide the marked bytes of the blocks of `range` to `target`, and returns where they will end.
    pub(crate) unsafe fn plan(&self, range: &Range<usize>, mut target: usize) -> usize {
        processor::with_popcount(
            #[inline(always)]
            || {
                for block in blocks(range) {
                    // SAFETY: a block of the heap has a word and a target.
                    unsafe {
                        let word = *self.words.wrapping_add(block);
                        if word != 0 {
                            *self.targets.wrapping_add(block) = compress(target);
                            target += word.count_ones() as usize * LEAST_ALIGNMENT;
                        }
                    }
                }
                target
            },
        )
    }

    /// The compressed address to which the plan moves the marked `address`.
    #[inline(always)]
    pub(crate) unsafe fn target(&self, address: usize) -> u32 {
        // SAFETY: a heap address has a word and a target.
        unsafe {
            let before = *self.word(address) & ((1 << bit(address)) - 1);
            *self.targets.wrapping_add(address >> BLOCK_SHIFT) + (before.count_ones() << GRAIN_SHIFT >> ref_shift())
        }
    }

    /// The addresses of the words for the blocks of `range`.
    pub(crate) fn words(&self, range: &Range<usize>) -> Range<usize> {
        let Range { start, end } = blocks(range);
        self.words.wrapping_add(start) as usize..self.words.wrapping_add(end) as usize
    }

    /// Clears the bits of the blocks of `range`.
    pub(crate) unsafe fn clear_marks(&self, range: &Range<usize>) {
        // SAFETY: blocks of the heap have words.
        unsafe { memory::clear(self.words(range)) };
    }

    /// Clears the bits of the blocks of `range`, and gives their memory back.
    pub(crate) unsafe fn release_marks(&self, range: &Range<usize>) {
        // SAFETY: blocks of the heap have words.
        unsafe { memory::release(self.words(range)) };
    }

    pub(crate) unsafe fn clear_plan(&self, range: &Range<usize>) {
        let Range { start, end } = blocks(range);
        // SAFETY: blocks of the heap have targets.
        unsafe { memory::clear(self.targets.wrapping_add(start) as usize..self.targets.wrapping_add(end) as usize) };
    }
}
