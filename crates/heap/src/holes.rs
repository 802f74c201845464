//! The gaps in old regions that can take objects again.

use std::ops::Range;

use crate::encoding::{compress, expand};

/// A smaller gap is a *crumb*. A list of those would take too much memory, so they are chained through their own words.
pub(crate) const SMALLEST_HOLE: usize = 256;
/// Each doubling of the size is cut into `1 << STEP_BITS` bins.
const STEP_BITS: u32 = 3;
const BINS: usize = u128::BITS as usize;

#[derive(Copy, Clone)]
struct Hole {
    start: u32,
    size: u32,
}

/// The crumbs of one region, from the highest down.
#[derive(Copy, Clone, Default)]
pub(crate) struct Chain {
    /// Zero if there is none.
    pub(crate) first: usize,
    pub(crate) bytes: usize,
}

/// Holes by their size, and chains.
#[derive(Default)]
pub(crate) struct Holes {
    bins: Vec<Vec<Hole>>,
    /// A bit for each bin that is not empty.
    filled: u128,
    chains: Vec<Chain>,
    bytes: usize,
}

#[inline]
fn bin_of(size: usize) -> usize {
    let doubling = size.ilog2();
    let step = size >> (doubling - STEP_BITS) & ((1 << STEP_BITS) - 1);
    (((doubling - SMALLEST_HOLE.ilog2()) as usize) << STEP_BITS | step).min(BINS - 1)
}

impl Holes {
    pub(crate) fn bytes(&self) -> usize {
        self.bytes
    }

    /// Lists a gap of at least [`SMALLEST_HOLE`] bytes.
    #[inline]
    pub(crate) fn add(&mut self, hole: Range<usize>) {
        let bin = bin_of(hole.len());
        if self.bins.len() <= bin {
            self.bins.resize_with(bin + 1, Vec::new);
        }
        self.bins[bin].push(Hole { start: compress(hole.start), size: hole.len() as u32 });
        self.filled |= 1 << bin;
        self.bytes += hole.len();
    }

    /// Takes one of the smallest holes that have `size` bytes.
    #[inline]
    pub(crate) fn take(&mut self, size: usize) -> Option<Range<usize>> {
        let own = bin_of(size.max(SMALLEST_HOLE));
        let fits = self.bins.get(own)?.last().is_some_and(|hole| hole.size as usize >= size);
        let bin = if fits { own } else { (self.filled & !1 << own).trailing_zeros() as usize };
        let holes = self.bins.get_mut(bin)?;
        let hole = holes.pop()?;
        match holes.last() {
            Some(next) => jvm_sys::processor::prefetch(expand(next.start)),
            None => self.filled &= !(1 << bin),
        }
        self.bytes -= hole.size as usize;
        Some(expand(hole.start)..expand(hole.start) + hole.size as usize)
    }

    pub(crate) fn add_chain(&mut self, chain: Chain) {
        if chain.first != 0 {
            self.bytes += chain.bytes;
            self.chains.push(chain);
        }
    }

    pub(crate) fn take_chain(&mut self) -> Option<Chain> {
        self.chains.pop().inspect(|chain| self.bytes -= chain.bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_closest_fit_is_taken_and_nothing_too_small() {
        let mut holes = Holes::default();
        for size in [256, 1016, 4096, 1 << 18] {
            holes.add(0..size);
        }
        let sizes = [1 << 19, 1016, 1016, 24, 24, 24].map(|size| holes.take(size).map(|hole| hole.len()));
        assert_eq!(sizes, [None, Some(1016), Some(4096), Some(256), Some(1 << 18), None]);
        assert_eq!(holes.bytes(), 0);
    }
}
