//! How references and shapes fit 32 bits, wherever in the address space they lie.
//!
//! A reference counts steps of the objects' alignment from the heap's base, so it reaches 32 GB with the least alignment.
//! That base is a multiple of the reach, and shapes lie within 4 GB of one that is a multiple of 4 GB. So compressing only
//! drops bits, and expanding adds the base. The bases are zero where those addresses are free, and compiled code then leaves
//! the addition out.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering::Relaxed};

use crate::layout::{CARD_SHIFT, LEAST_ALIGNMENT};

/// How far above its base a compressed reference reaches with the least alignment.
pub const COMPACT_REACH: usize = reach(LEAST_ALIGNMENT);
/// How far above its base a compressed shape reaches.
pub const SHAPE_REACH: usize = 1 << 32;

/// Each is chosen before the first object is made, and holds for every heap of the process.
struct Bases {
    heap: AtomicUsize,
    shapes: AtomicUsize,
    cards: AtomicUsize,
    summary: AtomicUsize,
    shift: AtomicU32,
    alignment: AtomicUsize,
}

static BASES: Bases = Bases {
    heap: AtomicUsize::new(0),
    shapes: AtomicUsize::new(0),
    cards: AtomicUsize::new(0),
    summary: AtomicUsize::new(0),
    shift: AtomicU32::new(LEAST_ALIGNMENT.ilog2()),
    alignment: AtomicUsize::new(LEAST_ALIGNMENT),
};

/// What a compressed reference other than null is relative to.
#[inline(always)]
pub fn heap_base() -> usize {
    BASES.heap.load(Relaxed)
}

/// A reference in the heap is the object's distance from the heap's base, shifted right by this.
#[inline(always)]
pub fn ref_shift() -> u32 {
    BASES.shift.load(Relaxed)
}

/// Every object's address and size is a multiple of this.
#[inline(always)]
pub fn object_alignment() -> usize {
    BASES.alignment.load(Relaxed)
}

/// Rounds a size up to a multiple of the alignment.
#[inline(always)]
pub fn align(size: usize) -> usize {
    let mask = object_alignment() - 1;
    (size + mask) & !mask
}

pub(crate) const fn reach(alignment: usize) -> usize {
    alignment << u32::BITS
}

/// What a header's shape is relative to.
#[inline(always)]
pub fn shape_base() -> usize {
    BASES.shapes.load(Relaxed)
}

/// The card of `address` is the byte at `card_base() + (address >> CARD_SHIFT)`.
#[inline(always)]
pub fn card_base() -> usize {
    BASES.cards.load(Relaxed)
}

/// A heap of more than the least alignment is too large to search all its cards in each pause. So its barrier also dirties the
/// byte at `summary_base() + (address >> SUMMARY_SHIFT)`.
#[inline(always)]
pub fn summary_base() -> Option<usize> {
    Some(BASES.summary.load(Relaxed)).filter(|&base| base != 0)
}

/// The candidates for a base, in the order that they are tried. They are the same in every run, as cached code has them.
pub fn bases() -> impl Iterator<Item = usize> {
    const CANDIDATES: usize = 64;
    (0..CANDIDATES).map(|index| index * COMPACT_REACH)
}

/// # Safety
/// No object exists yet.
pub unsafe fn set_shape_base(base: usize) {
    assert!(base.is_multiple_of(SHAPE_REACH));
    BASES.shapes.store(base, Relaxed);
}

/// For the first heap of the process.
pub(crate) fn set_heap_placement(heap: usize, cards: usize, summary: Option<usize>, alignment: usize) {
    BASES.summary.store(summary.unwrap_or(0), Relaxed);
    debug_assert!(heap.is_multiple_of(reach(alignment)));
    BASES.heap.store(heap, Relaxed);
    BASES.cards.store(cards, Relaxed);
    BASES.shift.store(alignment.ilog2(), Relaxed);
    BASES.alignment.store(alignment, Relaxed);
}

#[inline(always)]
pub(crate) fn card(address: usize) -> usize {
    card_base() + (address >> CARD_SHIFT)
}

#[inline(always)]
pub(crate) fn compress(address: usize) -> u32 {
    (address >> ref_shift()) as u32
}

/// The address of a reference that is not null.
#[inline(always)]
pub(crate) fn expand(narrow: u32) -> usize {
    heap_base() | (narrow as usize) << ref_shift()
}
