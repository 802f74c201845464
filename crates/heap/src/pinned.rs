//! The books of the pinned space, whose objects never move. They are kept off the heap, so a sweep never reads a
//! dead object.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub(crate) struct PinnedSpace {
    reserved: Range<usize>,
    /// Below this, an object is placed only where its caller asks.
    floor: usize,
    top: usize,
    used: usize,
    /// Address to size.
    objects: BTreeMap<usize, usize>,
    /// The gaps below `top`, as size and address.
    holes: BTreeSet<(usize, usize)>,
}

impl PinnedSpace {
    pub(crate) fn new(reserved: Range<usize>) -> Self {
        Self {
            floor: reserved.start,
            top: reserved.start,
            reserved,
            used: 0,
            objects: BTreeMap::new(),
            holes: BTreeSet::new(),
        }
    }

    pub(crate) fn used(&self) -> usize {
        self.used
    }

    /// A range that holds all the objects.
    pub(crate) fn extent(&self) -> Range<usize> {
        self.reserved.start..self.top
    }

    pub(crate) fn has_room(&self, size: usize) -> bool {
        size <= self.reserved.end - self.top || self.holes.last().is_some_and(|&(hole, _)| size <= hole)
    }

    /// Takes the smallest hole that fits, or fresh space. The memory is not zeroed.
    pub(crate) fn allocate(&mut self, size: usize) -> Option<usize> {
        let address = if let Some(&(hole, address)) = self.holes.range((size, 0)..).next() {
            self.holes.remove(&(hole, address));
            if hole > size {
                self.holes.insert((hole - size, address + size));
            }
            address
        } else if size <= self.reserved.end - self.top {
            self.top += size;
            self.top - size
        } else {
            return None;
        };
        self.objects.insert(address, size);
        self.used += size;
        Some(address)
    }

    /// Sets aside the addresses below `end`, if the space is empty and that leaves half of it.
    pub(crate) fn reserve_up_to(&mut self, end: usize) {
        if self.top == self.reserved.start && (self.top..self.top + self.reserved.len() / 2).contains(&end) {
            (self.floor, self.top) = (end, end);
        }
    }

    /// Takes a range that has been set aside, and says whether it was free.
    pub(crate) fn allocate_reserved(&mut self, range: Range<usize>) -> bool {
        let is_free = self.reserved.start <= range.start
            && range.end <= self.floor
            && self.overlapping(range.clone()).next().is_none();
        if is_free {
            self.objects.insert(range.start, range.len());
            self.used += range.len();
        }
        is_free
    }

    pub(crate) fn objects(&self) -> impl Iterator<Item = Range<usize>> {
        self.objects.iter().map(|(&address, &size)| address..address + size)
    }

    /// The addresses of the objects that overlap `range`.
    pub(crate) fn overlapping(&self, range: Range<usize>) -> impl Iterator<Item = usize> {
        let below_end = self.objects.range(..range.end).rev();
        below_end.take_while(move |&(address, size)| address + size > range.start).map(|(&address, _)| address)
    }

    pub(crate) fn sweep(&mut self, is_live: impl Fn(usize) -> bool) {
        self.objects.retain(|&address, _| is_live(address));
        self.holes.clear();
        (self.top, self.used) = (self.floor, 0);
        for (&address, &size) in &self.objects {
            if address > self.top {
                self.holes.insert((address - self.top, self.top));
            }
            self.top = self.top.max(address + size);
            self.used += size;
        }
    }
}
