//! Where the workers of a young collection put their copies.
//!
//! Small objects that are promoted fill the smallest gaps of old space, one after another. One that does not fit there goes
//! to the closest hole that takes it, and only then does old space grow.

use std::ops::Range;

use parking_lot::Mutex;

use crate::KB;
use crate::cards::Starts;
use crate::holes::{Chain, Holes, SMALLEST_HOLE};
use crate::old::Old;
use crate::regions::{Kind, Regions};
use crate::walk::{gap_at, write_gap};

/// A larger object does not end the use of a gap that is too small for it.
const LARGEST_SMALL: usize = 128;
/// How many gaps a small object passes over before it goes to a hole.
const MOST_PASSED_OVER: usize = 4;
/// A worker takes about this many bytes of holes at a time.
const BATCH: usize = 32 * KB;

/// Free memory.
#[derive(Copy, Clone, Default)]
pub(super) struct Buffer {
    pub(super) top: usize,
    pub(super) end: usize,
}

/// What all workers take their memory from.
pub(super) struct Supply<'a> {
    regions: &'a mut Regions,
    old: &'a mut Old,
    /// The young regions that have been taken, and how many may be.
    pub(super) survivors: Vec<usize>,
    most_survivors: usize,
}

/// What one worker has taken, apart from the two buffers that it is filling.
pub(super) struct Buffers<'a, 'b> {
    supply: &'a Mutex<Supply<'b>>,
    starts: &'a Starts,
    overflow: Buffer,
    chain: Chain,
    holes: Holes,
}

impl Buffer {
    #[inline(always)]
    pub(super) fn fits(self, size: usize) -> bool {
        self.top + size <= self.end
    }

    fn rest(self) -> Range<usize> {
        self.top..self.end
    }
}

impl From<Range<usize>> for Buffer {
    fn from(range: Range<usize>) -> Buffer {
        Buffer { top: range.start, end: range.end }
    }
}

impl<'a> Supply<'a> {
    pub(super) fn new(regions: &'a mut Regions, old: &'a mut Old, most_survivors: usize) -> Self {
        Supply { regions, old, survivors: Vec::new(), most_survivors }
    }
}

impl<'a, 'b> Buffers<'a, 'b> {
    pub(super) fn new(supply: &'a Mutex<Supply<'b>>, starts: &'a Starts) -> Self {
        Buffers { supply, starts, overflow: Buffer::default(), chain: Chain::default(), holes: Holes::default() }
    }

    /// Swaps the buffer for a new young region, and says whether one could be had.
    ///
    /// # Safety
    /// The buffer is empty, or came from this method.
    #[cold]
    pub(super) unsafe fn next_survivor(&mut self, buffer: &mut Buffer) -> bool {
        let supply = &mut *self.supply.lock();
        let has_room = supply.survivors.len() < supply.most_survivors;
        if has_room {
            let region = supply.regions.take(Kind::Young).range;
            supply.survivors.push(region.start);
            // SAFETY: the caller's promise.
            unsafe { write_gap(std::mem::replace(buffer, region.into()).rest(), 0) };
        }
        has_room
    }

    /// A buffer in old space that has `size` bytes, at most a region's: `main`, which may be swapped, or another.
    ///
    /// # Safety
    /// `main` is empty, or came from this method.
    #[inline]
    pub(super) unsafe fn old<'c>(&'c mut self, main: &'c mut Buffer, size: usize) -> &'c mut Buffer {
        // SAFETY: both buffers are this worker's.
        unsafe {
            for _ in 0..if size <= LARGEST_SMALL { MOST_PASSED_OVER } else { 0 } {
                if main.fits(size) {
                    break;
                }
                self.retire(*main);
                *main = self.next_gap();
            }
            if main.fits(size) {
                return main;
            }
            if !self.overflow.fits(size) {
                self.retire(self.overflow);
                self.overflow = self.next_hole(size);
            }
        }
        &mut self.overflow
    }

    /// Gives back all that is unused.
    ///
    /// # Safety
    /// As for the methods that gave the buffers.
    pub(super) unsafe fn finish(&mut self, survivor: Buffer, main: Buffer) {
        // SAFETY: the caller's promise.
        unsafe {
            write_gap(survivor.rest(), 0);
            self.retire(main);
            self.retire(self.overflow);
        }
        let old = &mut self.supply.lock().old;
        old.add_chain(self.chain);
        while let Some(hole) = self.holes.take(0) {
            old.add_gap(hole);
        }
    }

    #[inline]
    unsafe fn retire(&mut self, buffer: Buffer) {
        let rest = buffer.rest();
        // SAFETY: the buffer is this worker's, and in old space.
        unsafe {
            write_gap(rest.clone(), 0);
            self.starts.record(rest.start, rest.len());
        }
        if rest.len() >= SMALLEST_HOLE {
            self.holes.add(rest);
        }
    }

    /// A crumb, or one of the smallest holes.
    #[inline]
    unsafe fn next_gap(&mut self) -> Buffer {
        if self.chain.first == 0 && self.holes.bytes() == 0 {
            self.chain = self.supply.lock().old.take_chain().unwrap_or_default();
        }
        let Chain { first, bytes } = self.chain;
        if first == 0 {
            return self.next_hole(0);
        }
        // SAFETY: a chain leads through gaps.
        let (size, link) = unsafe { gap_at(first) }.expect("a crumb is a gap");
        self.chain = Chain { first: if link == 0 { 0 } else { first - link }, bytes: bytes - size };
        jvm_sys::processor::prefetch(first - link);
        (first..first + size).into()
    }

    fn next_hole(&mut self, size: usize) -> Buffer {
        if let Some(hole) = self.holes.take(size) {
            return hole.into();
        }
        let Supply { regions, old, .. } = &mut *self.supply.lock();
        let Some(hole) = old.take_hole(size) else { return old.grow(regions).into() };
        let mut taken = hole.len();
        while taken < BATCH
            && let Some(more) = old.take_hole(size)
        {
            taken += more.len();
            self.holes.add(more);
        }
        hole.into()
    }
}
