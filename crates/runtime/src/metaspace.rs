//! Memory for class and method records, in the lowest 2 GB so that their addresses fit 32 bits.

use std::collections::BTreeMap;
use std::ptr::NonNull;

use jvm_sys::Mapping;
use parking_lot::Mutex;

const CHUNK_SIZE: usize = 2 << 20;
/// Chunks follow each other in this range while it is free, so that records can be where they were in the last run.
const USUAL_RANGE: std::ops::Range<usize> = 256 << 20..768 << 20;
const GRANULE: usize = 64;

/// Declares a `Copy` pointer to a record that lives here.
macro_rules! record_ref {
    ($(#[$doc:meta])* $name:ident => $record:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(transparent)]
        pub struct $name(std::ptr::NonNull<$record>);

        // SAFETY: records change only through atomics and locks.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            /// The record's address, which is below 2 GB.
            #[inline(always)]
            pub fn address(self) -> usize {
                self.0.as_ptr() as usize
            }

            /// # Safety
            /// `address` is zero, or the address of such a record whose class is still loaded.
            #[inline(always)]
            pub unsafe fn from_address(address: usize) -> Option<Self> {
                std::ptr::NonNull::new(address as *mut $record).map(Self)
            }
        }

        impl std::ops::Deref for $name {
            type Target = $record;

            #[inline(always)]
            fn deref(&self) -> &$record {
                // SAFETY: the record lives as long as its class, which the holder of this pointer keeps loaded.
                unsafe { self.0.as_ref() }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                (**self).fmt(f)
            }
        }
    };
}
pub(crate) use record_ref;

/// Free address ranges, handed out best-fit and merged when they come back.
#[derive(Default)]
pub(crate) struct FreeRanges {
    by_start: BTreeMap<usize, usize>,
    by_size: std::collections::BTreeSet<(usize, usize)>,
}

impl FreeRanges {
    pub(crate) fn take(&mut self, size: usize) -> Option<usize> {
        let &(found, start) = self.by_size.range((size, 0)..).next()?;
        self.remove(start, found);
        if found > size {
            self.insert(start + size, found - size);
        }
        Some(start)
    }

    /// Takes this very range, if it is free.
    fn take_at(&mut self, start: usize, size: usize) -> Option<usize> {
        let (&before, &length) = self.by_start.range(..=start).next_back()?;
        let after = (before + length).checked_sub(start + size)?;
        self.remove(before, length);
        for (start, size) in [(before, start - before), (start + size, after)] {
            (size > 0).then(|| self.insert(start, size));
        }
        Some(start)
    }

    pub(crate) fn give(&mut self, mut start: usize, mut size: usize) {
        if let Some(&after) = self.by_start.get(&(start + size)) {
            self.remove(start + size, after);
            size += after;
        }
        if let Some((&before, &length)) = self.by_start.range(..start).next_back()
            && before + length == start
        {
            self.remove(before, length);
            (start, size) = (before, size + length);
        }
        self.insert(start, size);
    }

    fn insert(&mut self, start: usize, size: usize) {
        self.by_start.insert(start, size);
        self.by_size.insert((size, start));
    }

    fn remove(&mut self, start: usize, size: usize) {
        self.by_start.remove(&start);
        self.by_size.remove(&(size, start));
    }
}

#[derive(Default)]
pub(crate) struct Metaspace(Mutex<State>);

#[derive(Default)]
struct State {
    chunks: Vec<Mapping>,
    free: FreeRanges,
    /// What only [`Metaspace::allocate_reserved`] hands out.
    reserved: FreeRanges,
    /// How much of [`USUAL_RANGE`] is mapped.
    usual: usize,
    used: usize,
}

impl State {
    fn map_usual(&mut self, len: usize) -> Option<Mapping> {
        let chunk = (self.usual + len <= USUAL_RANGE.len())
            .then(|| Mapping::at(USUAL_RANGE.start + self.usual, len).ok())??;
        self.usual += len;
        Some(chunk)
    }
}

impl Metaspace {
    /// Uninitialised memory, or `None` when the low addresses have run out.
    pub(crate) fn allocate(&self, size: usize) -> Option<NonNull<u8>> {
        let size = size.next_multiple_of(GRANULE);
        let mut state = self.0.lock();
        let start = match state.free.take(size) {
            Some(start) => start,
            None => {
                let len = size.next_multiple_of(CHUNK_SIZE);
                let chunk = state.map_usual(len).or_else(|| Mapping::low(len).ok())?;
                state.free.give(chunk.start(), chunk.len());
                state.chunks.push(chunk);
                state.free.take(size)?
            }
        };
        state.used += size;
        NonNull::new(start as *mut u8)
    }

    /// Before anything is allocated: sets aside the usual addresses below `end`.
    pub(crate) fn reserve_up_to(&self, end: usize) {
        let (mut state, len) = (self.0.lock(), end.saturating_sub(USUAL_RANGE.start).next_multiple_of(GRANULE));
        if let Some(chunk) = state.map_usual((len + 1).next_multiple_of(CHUNK_SIZE)) {
            state.reserved.give(chunk.start(), len);
            state.free.give(chunk.start() + len, chunk.len() - len);
            state.chunks.push(chunk);
        }
    }

    /// Like [`Metaspace::allocate`], at an address that has been set aside and is still unused.
    pub(crate) fn allocate_reserved(&self, address: usize, size: usize) -> Option<NonNull<u8>> {
        let (mut state, size) = (self.0.lock(), size.next_multiple_of(GRANULE));
        let start = state.reserved.take_at(address, size)?;
        state.used += size;
        NonNull::new(start as *mut u8)
    }

    /// # Safety
    /// The range came from [`Metaspace::allocate`] with this size, and nothing uses it any more.
    pub(crate) unsafe fn free(&self, start: usize, size: usize) {
        let size = size.next_multiple_of(GRANULE);
        let mut state = self.0.lock();
        state.used -= size;
        state.free.give(start, size);
    }

    pub(crate) fn used(&self) -> usize {
        self.0.lock().used
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn returned_ranges_merge_with_both_neighbours() {
        let mut ranges = FreeRanges::default();
        ranges.give(1000, 300);
        let taken = [100, 100, 100].map(|size| ranges.take(size));
        assert_eq!(taken, [Some(1000), Some(1100), Some(1200)]);
        assert_eq!(ranges.take(1), None);
        for start in [1000, 1200, 1100] {
            ranges.give(start, 100);
        }
        assert_eq!(ranges.take(300), Some(1000));
    }

    #[test]
    fn records_have_32_bit_addresses_and_are_reused() {
        let space = Metaspace::default();
        let first = space.allocate(3 * CHUNK_SIZE).unwrap().as_ptr() as usize;
        assert!(first + 3 * CHUNK_SIZE <= 1 << 31);
        // SAFETY: the range was just allocated and is unused.
        unsafe { space.free(first, 3 * CHUNK_SIZE) };
        assert_eq!(space.used(), 0);
        assert_eq!(space.allocate(10).unwrap().as_ptr() as usize, first);
    }
}
