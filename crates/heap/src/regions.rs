//! The regions: what each is used for, and the books of the free ones.

use std::io;
use std::ops::Range;
use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use jvm_sys::{HUGE_PAGE, Mapping, memory};

use crate::encoding::{compress, ref_shift};
use crate::geometry::Geometry;

/// The order lets each tracer dismiss most references with one comparison.
#[repr(u8)]
#[derive(Copy, Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Kind {
    /// Also the kind of null, and of all that lies outside the heap.
    Free,
    Young,
    /// Also the kind of the pinned space.
    Old,
    /// Old, and to be evacuated after the marking. References into it are remembered.
    Candidate = Kind::MOVING,
    /// The young collection that is under way empties it.
    Evacuated,
}

/// What the mark bitmap says about an old region.
#[repr(u8)]
#[derive(Copy, Clone, PartialEq, Eq)]
pub(crate) enum Status {
    /// Nothing final.
    Plain,
    /// It holds dead objects, which only the bitmap tells from the others.
    Unswept,
    /// References to its unmarked objects are being cleared.
    Judged,
}

/// Two bytes for each region that a reference can reach: its kind and its status.
#[derive(Copy, Clone)]
pub(crate) struct Kinds {
    table: *mut u8,
    /// From a compressed reference to an index.
    shift: u32,
}

// SAFETY: the table is used through atomics, and outlives the heap's users.
unsafe impl Send for Kinds {}
// SAFETY: as above.
unsafe impl Sync for Kinds {}

impl Kind {
    /// The bit that the last two have in common.
    const MOVING: u8 = 4;

    #[inline(always)]
    pub(crate) fn is_old(self) -> bool {
        matches!(self, Kind::Old | Kind::Candidate)
    }
}

impl Kinds {
    pub(crate) fn new(region_size: usize) -> io::Result<(Kinds, Mapping)> {
        let shift = region_size.ilog2() - ref_shift();
        let mapping = Mapping::new(2 << (u32::BITS - shift))?;
        Ok((Kinds { table: mapping.start() as *mut u8, shift }, mapping))
    }

    /// The kind of the region that a compressed reference leads into.
    #[inline(always)]
    pub(crate) fn of(self, narrow: u32) -> Kind {
        // SAFETY: only `set` writes these bytes.
        unsafe { std::mem::transmute::<u8, Kind>(self.byte((narrow >> self.shift) as usize).load(Relaxed)) }
    }

    /// Whether any of these words, read as a reference, leads into a region that is being evacuated or is to be.
    #[inline(always)]
    pub(crate) fn any_moves(self, words: &[u32]) -> bool {
        words.iter().fold(0, |all, &word| all | self.of(word) as u8) & Kind::MOVING != 0
    }

    /// `address` is zero or in the heap.
    #[inline(always)]
    pub(crate) fn at(self, address: usize) -> Kind {
        self.of(compress(address))
    }

    /// Sets the kind of each region that overlaps `range`.
    pub(crate) fn set(self, range: Range<usize>, kind: Kind) {
        for index in self.index(range.start)..=self.index(range.end - 1) {
            self.byte(index).store(kind as u8, Relaxed);
        }
    }

    /// Of the region that holds `address`.
    #[inline]
    pub(crate) fn status(self, address: usize) -> Status {
        // SAFETY: only `set_status` writes these bytes.
        unsafe { std::mem::transmute::<u8, Status>(self.status_byte(address).load(Relaxed)) }
    }

    pub(crate) fn set_status(self, address: usize, status: Status) {
        self.status_byte(address).store(status as u8, Relaxed);
    }

    #[inline(always)]
    pub(crate) fn in_one_region(self, narrow: u32, other: u32) -> bool {
        (narrow ^ other) >> self.shift == 0
    }

    #[inline(always)]
    fn index(self, address: usize) -> usize {
        (compress(address) >> self.shift) as usize
    }

    #[inline(always)]
    fn status_byte<'a>(self, address: usize) -> &'a AtomicU8 {
        self.byte((1 << (u32::BITS - self.shift)) + self.index(address))
    }

    #[inline(always)]
    fn byte<'a>(self, index: usize) -> &'a AtomicU8 {
        // SAFETY: the table has both bytes for every compressed reference.
        unsafe { AtomicU8::from_ptr(self.table.add(index)) }
    }
}

/// The states of a region's memory.
const TAKEN: u8 = 0;
/// Free, and resident with any content.
const STALE: u8 = 1;
/// Free and zero, with no pages.
const CLEAN: u8 = 2;

/// Hands out the lowest free regions, and those that are resident first.
pub(crate) struct Regions {
    addresses: Range<usize>,
    size: usize,
    kinds: Kinds,
    /// Those beyond have never been taken.
    states: Vec<u8>,
    /// No region below these is in that state.
    lowest_stale: usize,
    lowest_clean: usize,
    taken: usize,
    stale: usize,
    /// The most that may be resident.
    limit: usize,
}

/// Regions that have just been taken.
#[must_use]
pub(crate) struct Run {
    pub(crate) range: Range<usize>,
    /// Memory from here on is zero.
    pub(crate) stale_end: usize,
}

impl Regions {
    pub(crate) fn new(geometry: &Geometry) -> Regions {
        Regions {
            addresses: geometry.regions.clone(),
            size: geometry.region_size,
            kinds: geometry.kinds,
            states: Vec::new(),
            lowest_stale: 0,
            lowest_clean: 0,
            taken: 0,
            stale: 0,
            limit: geometry.capacity / geometry.region_size,
        }
    }

    pub(crate) fn taken_bytes(&self) -> usize {
        self.taken * self.size
    }

    pub(crate) fn resident_bytes(&self) -> usize {
        (self.taken + self.stale) * self.size
    }

    /// Whether the region that holds `address`, in the extent, may hold anything but zeroes.
    pub(crate) fn is_resident(&self, address: usize) -> bool {
        self.states[self.index(address)] != CLEAN
    }

    /// A range that holds every region that is taken.
    pub(crate) fn extent(&self) -> Range<usize> {
        self.range_of(0..self.states.len())
    }

    /// The position of the region that holds `address`.
    #[inline]
    fn index(&self, address: usize) -> usize {
        (address - self.addresses.start) >> self.size.trailing_zeros()
    }

    /// Takes one region, whatever the limit.
    pub(crate) fn take(&mut self, kind: Kind) -> Run {
        let (state, lowest) =
            if self.stale > 0 { (STALE, &mut self.lowest_stale) } else { (CLEAN, &mut self.lowest_clean) };
        *lowest = memchr::memchr(state, &self.states[*lowest..]).map_or(self.states.len(), |found| *lowest + found);
        let index = *lowest;
        assert!(self.range_of(index..index + 1).end <= self.addresses.end, "the spare addresses hold every copy");
        self.take_range(self.range_of(index..index + 1), kind)
    }

    /// The lowest free regions that hold `size` bytes in one piece.
    pub(crate) fn find_run(&self, size: usize) -> Option<Range<usize>> {
        let (count, states) = (size.div_ceil(self.size), &self.states[..]);
        let mut start = if self.stale > 0 { self.lowest_stale.min(self.lowest_clean) } else { self.lowest_clean };
        loop {
            start = memchr::memchr2(STALE, CLEAN, &states[start..]).map_or(states.len(), |found| start + found);
            match memchr::memrchr(TAKEN, &states[start..states.len().min(start + count)]) {
                Some(taken) => start += taken + 1,
                None => {
                    return (start + count <= self.addresses.len() / self.size)
                        .then(|| self.range_of(start..start + count));
                }
            }
        }
    }

    /// Takes the regions of `range`, which are free.
    pub(crate) fn take_range(&mut self, range: Range<usize>, kind: Kind) -> Run {
        let indices = self.index(range.start)..self.index(range.end);
        if self.states.len() < indices.end {
            self.states.resize(indices.end, CLEAN);
        }
        let mut stale_end = range.start;
        for index in indices.clone() {
            debug_assert_ne!(self.states[index], TAKEN);
            if std::mem::replace(&mut self.states[index], TAKEN) == STALE {
                self.stale -= 1;
                stale_end = self.range_of(index..index + 1).end;
            }
        }
        if indices.start == self.lowest_clean {
            self.lowest_clean = indices.end;
        }
        self.taken += indices.len();
        self.kinds.set(range.clone(), kind);
        self.trim(self.limit * self.size, usize::MAX);
        Run { range, stale_end }
    }

    /// Counts the lowest free regions without pages as resident, up to the end of a huge page. The caller makes them so.
    pub(crate) fn take_for_touching(&mut self) -> Option<Range<usize>> {
        let first = memchr::memchr(CLEAN, &self.states[self.lowest_clean..])
            .map_or(self.states.len(), |found| self.lowest_clean + found);
        let start = self.range_of(first..first).start;
        let end = self.index((start + self.size).next_multiple_of(HUGE_PAGE).min(self.addresses.end));
        if end <= first || self.taken + self.stale + (end - first) > self.limit {
            return None;
        }
        self.states.resize(end.max(self.states.len()), CLEAN);
        for state in self.states[first..end].iter_mut().filter(|state| **state == CLEAN) {
            *state = STALE;
            self.stale += 1;
        }
        (self.lowest_clean, self.lowest_stale) = (end, self.lowest_stale.min(first));
        Some(self.range_of(first..end))
    }

    /// Gives back the regions that overlap `range`.
    ///
    /// # Safety
    /// Nothing in them is in use.
    pub(crate) unsafe fn free(&mut self, range: Range<usize>) {
        let indices = self.index(range.start)..self.index(range.end - 1) + 1;
        debug_assert!(self.states[indices.clone()].iter().all(|&state| state == TAKEN));
        self.states[indices.clone()].fill(STALE);
        self.lowest_stale = self.lowest_stale.min(indices.start);
        self.taken -= indices.len();
        self.stale += indices.len();
        self.kinds.set(range, Kind::Free);
    }

    /// Makes the regions that overlap the ascending `ranges` old, and all others free.
    ///
    /// # Safety
    /// Nothing outside the ranges is in use, and they lie in the extent.
    pub(crate) unsafe fn keep_only(&mut self, ranges: &[Range<usize>]) {
        for state in self.states.iter_mut().filter(|state| **state == TAKEN) {
            *state = STALE;
        }
        if !self.states.is_empty() {
            self.kinds.set(self.extent(), Kind::Free);
        }
        for range in ranges.iter().filter(|range| !range.is_empty()) {
            let indices = self.index(range.start)..=self.index(range.end - 1);
            self.states[indices].fill(TAKEN);
            self.kinds.set(range.clone(), Kind::Old);
        }
        [self.taken, self.stale] = [TAKEN, STALE].map(|state| memchr::memchr_iter(state, &self.states).count());
        self.lowest_stale = 0;
    }

    /// Gives the pages of up to `most` bytes of free regions back to the system, the highest first, while more than `keep`
    /// bytes are resident. Returns whether it gave any.
    pub(crate) fn trim(&mut self, keep: usize, most: usize) -> bool {
        let count = (self.resident_bytes().saturating_sub(keep).min(most) / self.size).min(self.stale);
        let (mut left, mut end) = (count, self.states.len());
        while left > 0 {
            end = memchr::memrchr(STALE, &self.states[..end]).expect("they have been counted") + 1;
            let run = self.states[..end].iter().rev().take(left).take_while(|&&state| state == STALE).count();
            self.states[end - run..end].fill(CLEAN);
            // SAFETY: the regions are free.
            unsafe { memory::release(self.range_of(end - run..end)) };
            (left, end) = (left - run, end - run);
            self.lowest_clean = self.lowest_clean.min(end);
        }
        self.stale -= count;
        count > 0
    }

    fn range_of(&self, indices: Range<usize>) -> Range<usize> {
        self.addresses.start + indices.start * self.size..self.addresses.start + indices.end * self.size
    }
}
