//! How references and shapes fit 32 bits, wherever in the address space they lie.
//!
//! The heap lies within 32 GB of a base that is a multiple of 32 GB, and shapes within 4 GB of one that is a multiple of
//! 4 GB. So compressing only drops bits, and expanding adds the base. The bases are zero where those addresses are free,
//! and compiled code then leaves the addition out.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::layout::{CARD_SHIFT, REF_SHIFT};

/// How far above its base a compressed reference reaches.
pub const HEAP_REACH: usize = 1 << (32 + REF_SHIFT);
/// How far above its base a compressed shape reaches.
pub const SHAPE_REACH: usize = 1 << 32;

/// Each is chosen before the first object is made, and holds for every heap of the process.
struct Bases {
    heap: AtomicUsize,
    shapes: AtomicUsize,
    cards: AtomicUsize,
}

static BASES: Bases = Bases { heap: AtomicUsize::new(0), shapes: AtomicUsize::new(0), cards: AtomicUsize::new(0) };

/// What a compressed reference other than null is relative to.
#[inline(always)]
pub fn heap_base() -> usize {
    BASES.heap.load(Relaxed)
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

/// The candidates for a base, in the order that they are tried. They are the same in every run, as cached code has them.
pub fn bases() -> impl Iterator<Item = usize> {
    const CANDIDATES: usize = 64;
    (0..CANDIDATES).map(|index| index * HEAP_REACH)
}

/// # Safety
/// No object exists yet.
pub unsafe fn set_shape_base(base: usize) {
    assert!(base.is_multiple_of(SHAPE_REACH));
    BASES.shapes.store(base, Relaxed);
}

/// For the first heap of the process.
pub(crate) fn set_heap_bases(heap: usize, cards: usize) {
    debug_assert!(heap.is_multiple_of(HEAP_REACH));
    BASES.heap.store(heap, Relaxed);
    BASES.cards.store(cards, Relaxed);
}

#[inline(always)]
pub(crate) fn card(address: usize) -> usize {
    card_base() + (address >> CARD_SHIFT)
}

#[inline(always)]
pub(crate) const fn compress(address: usize) -> u32 {
    (address >> REF_SHIFT) as u32
}

/// The address of a reference that is not null.
#[inline(always)]
pub(crate) fn expand(narrow: u32) -> usize {
    heap_base() | (narrow as usize) << REF_SHIFT
}
