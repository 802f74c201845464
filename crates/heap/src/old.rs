//! The books of old space: its regions, and what is unused in them.

use std::ops::Range;

use crate::cards;
use crate::geometry::Geometry;
use crate::holes::{Chain, Holes, SMALLEST_HOLE};
use crate::regions::{Kind, Kinds, Regions, Status};

pub(crate) struct Old {
    /// What the last marking found, and all that has been placed since.
    pub(crate) used: usize,
    /// What its regions take.
    pub(crate) region_bytes: usize,
    /// The regions that await sweeping.
    pub(crate) unswept: Vec<usize>,
    /// Whether all that is promoted must go to new regions.
    pub(crate) are_holes_closed: bool,
    holes: Holes,
    /// For each region, the bytes that are known to be unused.
    vacant: Vec<u32>,
    first_region: usize,
    region_size: usize,
    kinds: Kinds,
}

impl Old {
    pub(crate) fn new(geometry: &Geometry) -> Old {
        Old {
            used: 0,
            region_bytes: 0,
            unswept: Vec::new(),
            are_holes_closed: false,
            holes: Holes::default(),
            vacant: Vec::new(),
            first_region: geometry.regions.start,
            region_size: geometry.region_size,
            kinds: geometry.kinds,
        }
    }

    pub(crate) fn hole_bytes(&self) -> usize {
        self.holes.bytes()
    }

    /// The starts of the old regions, in order.
    pub(crate) fn regions(&self) -> impl DoubleEndedIterator<Item = usize> {
        let all = (0..self.vacant.len()).map(|index| self.first_region + index * self.region_size);
        all.filter(|&region| self.kinds.at(region).is_old())
    }

    /// The bytes that are known to be unused in the old region that holds `address`.
    pub(crate) fn vacant(&self, address: usize) -> usize {
        self.vacant[self.index(address)] as usize
    }

    /// Makes the taken regions that overlap `range` old.
    pub(crate) fn adopt(&mut self, range: Range<usize>) {
        let indices = self.index(range.start)..self.index(range.end - 1) + 1;
        if self.vacant.len() < indices.end {
            self.vacant.resize(indices.end, 0);
        }
        self.region_bytes += indices.len() * self.region_size;
        self.vacant[indices].fill(0);
        self.kinds.set(range, Kind::Old);
    }

    /// Takes a free region, to fill during a pause.
    pub(crate) fn grow(&mut self, regions: &mut Regions) -> Range<usize> {
        let region = regions.take(Kind::Old).range;
        // SAFETY: the region is in the heap, and the world is stopped.
        unsafe { cards::clean(region.clone()) };
        self.adopt(region.clone());
        region
    }

    /// # Safety
    /// The region is old, holds nothing that is in use, and has no hole listed.
    pub(crate) unsafe fn free(&mut self, regions: &mut Regions, region: Range<usize>) {
        self.region_bytes -= region.len();
        // SAFETY: the caller's promise.
        unsafe { regions.free(region) };
    }

    /// Notes a gap, and lists it if it is large enough.
    pub(crate) fn add_gap(&mut self, gap: Range<usize>) {
        self.note_vacant(gap.start, gap.len());
        if gap.len() >= SMALLEST_HOLE {
            self.holes.add(gap);
        }
    }

    pub(crate) fn add_chain(&mut self, chain: Chain) {
        if chain.first != 0 {
            self.note_vacant(chain.first, chain.bytes);
            self.holes.add_chain(chain);
        }
    }

    /// Notes unused bytes in the region that holds `address`.
    pub(crate) fn note_vacant(&mut self, address: usize, bytes: usize) {
        let index = self.index(address);
        self.vacant[index] += bytes as u32;
    }

    /// A hole of at least `size` bytes. Those in regions that are to be evacuated are passed over.
    pub(crate) fn take_hole(&mut self, size: usize) -> Option<Range<usize>> {
        (!self.are_holes_closed).then_some(())?;
        let kinds = self.kinds;
        let hole = std::iter::from_fn(|| self.holes.take(size)).find(|hole| kinds.at(hole.start) == Kind::Old)?;
        let index = self.index(hole.start);
        self.vacant[index] -= hole.len() as u32;
        Some(hole)
    }

    pub(crate) fn take_chain(&mut self) -> Option<Chain> {
        (!self.are_holes_closed).then_some(())?;
        let kinds = self.kinds;
        let chain = std::iter::from_fn(|| self.holes.take_chain()).find(|chain| kinds.at(chain.first) == Kind::Old)?;
        let index = self.index(chain.first);
        self.vacant[index] -= chain.bytes as u32;
        Some(chain)
    }

    /// After a marking that has found `live` bytes: forgets the holes, which sweeping finds again.
    pub(crate) fn begin_sweeping(&mut self, live: usize) {
        self.used = live;
        self.holes = Holes::default();
        self.vacant.fill(0);
        self.unswept = self.regions().rev().collect();
        for &region in &self.unswept {
            self.kinds.set_status(region, Status::Unswept);
        }
    }

    /// Forgets everything, for a compaction.
    pub(crate) fn clear(&mut self) {
        for region in self.unswept.drain(..) {
            self.kinds.set_status(region, Status::Plain);
        }
        (self.used, self.region_bytes, self.holes) = (0, 0, Holes::default());
    }

    #[inline]
    fn index(&self, address: usize) -> usize {
        (address - self.first_region) >> self.region_size.trailing_zeros()
    }
}
