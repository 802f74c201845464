//! The memory of class, method and field records: one reservation, so that 32 bits name any place in it.

use std::ops::Range;
use std::ptr::NonNull;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

use jvm_heap::encoding;
use jvm_heap::layout::SHAPE_ALIGNMENT;
use jvm_sys::Mapping;
use parking_lot::Mutex;

use super::class::ClassRef;
use crate::base::FreeRanges;

/// How far above its base the space starts.
const START: usize = 256 << 20;
const LARGEST_SIZE: usize = 1280 << 20;
/// Under `ulimit -v`, it takes one of so many parts of the addresses.
const PARTS_OF_LIMIT: usize = 16;
/// The [`Annex`] takes one of so many parts of the space, at its end.
const PARTS_FOR_ANNEX: usize = 5;

static SPACE: LazyLock<Mutex<Space>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Space {
    free: FreeRanges,
    /// What is handed out only to a record that asks for its address.
    kept: FreeRanges,
    end_of_kept: usize,
    annex: FreeRanges,
    used: usize,
    start: usize,
    capacity: usize,
}

impl Space {
    /// Takes a range that nothing uses. The kept part grows to reach it.
    fn take_at(&mut self, start: usize, size: usize) -> Option<usize> {
        let beyond = (start + size).saturating_sub(self.end_of_kept);
        if beyond > 0 {
            self.kept.give(self.free.take_at(self.end_of_kept, beyond)?, beyond);
            self.end_of_kept += beyond;
        }
        self.kept.take_at(start, size)
    }
}

/// Declares a `Copy` pointer to a record that lives here.
macro_rules! record_ref {
    ($(#[$doc:meta])* $name:ident => $record:ty) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[repr(transparent)]
        pub struct $name(std::ptr::NonNull<$record>);

        // SAFETY: records change only through atomics.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        const _: () = assert!(!std::mem::needs_drop::<$record>(), "a record owns nothing in Rust's heap");

        impl $name {
            #[inline(always)]
            pub fn address(self) -> usize {
                self.0.as_ptr() as usize
            }

            /// The record's distance from the base of all records, which is not zero.
            #[inline(always)]
            pub fn compact(self) -> u32 {
                self.address() as u32
            }

            /// # Safety
            /// `compact` is that of such a record, whose class is still loaded.
            #[inline(always)]
            pub unsafe fn at(compact: u32) -> Self {
                debug_assert_ne!(compact, 0);
                let address = jvm_heap::encoding::shape_base() | compact as usize;
                // SAFETY: the caller's promise.
                Self(unsafe { std::ptr::NonNull::new_unchecked(address as *mut $record) })
            }

            /// # Safety
            /// As for [`Self::at`], or `compact` is zero.
            #[inline(always)]
            pub unsafe fn from_compact(compact: u32) -> Option<Self> {
                // SAFETY: the caller's promise.
                (compact != 0).then(|| unsafe { Self::at(compact) })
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
pub(super) use record_ref;

/// Reserves the space at the first base from `lowest` on that has room, and keeps the distances below `end_of_places` for
/// records that ask for them.
///
/// # Safety
/// It is called once, before the first object is made.
pub(crate) unsafe fn reserve_records(lowest: usize, end_of_places: usize) -> Option<()> {
    let limit = jvm_sys::process::address_space_limit().map_or(LARGEST_SIZE, |limit| limit / PARTS_OF_LIMIT);
    let annex_size = (limit.min(LARGEST_SIZE) / PARTS_FOR_ANNEX).next_multiple_of(jvm_sys::page_size());
    let size = annex_size * (PARTS_FOR_ANNEX - 1);
    let starts = encoding::bases().map(|base| base + START).filter(|&start| start >= lowest);
    let mapping = starts.map_while(|start| Mapping::if_free(start, size + annex_size).ok()).flatten().next()?;
    let start = std::mem::ManuallyDrop::new(mapping).start();
    // Places that an earlier run has left unused would take up whole huge pages.
    jvm_sys::memory::avoid_huge_pages(start..start + size + annex_size);
    // SAFETY: the caller's promise.
    unsafe { encoding::set_shape_base(start - START) };

    let mut space = SPACE.lock();
    let kept = Some(footprint(end_of_places.saturating_sub(START))).filter(|&kept| kept <= size / 2).unwrap_or(0);
    if kept > 0 {
        space.kept.give(start, kept);
    }
    space.end_of_kept = start + kept;
    space.free.give(start + kept, size - kept);
    space.annex.give(start + size, annex_size);
    (space.start, space.capacity) = (start, size);
    drop(space);
    // Prepared records point to it, so it is always the first in the annex.
    super::dispatch::InterfaceTable::new();
    Some(())
}

fn footprint(size: usize) -> usize {
    size.next_multiple_of(SHAPE_ALIGNMENT)
}

/// Uninitialised memory for a record, at the address `wanted` if that has been kept and is unused. `None` means that the
/// space is full.
pub(crate) fn allocate_record(size: usize, wanted: Option<usize>) -> Option<NonNull<u8>> {
    let (mut space, size) = (SPACE.lock(), footprint(size));
    let wanted = wanted.filter(|address| address.is_multiple_of(SHAPE_ALIGNMENT));
    let start = wanted.and_then(|address| space.kept.take_at(address, size)).or_else(|| space.free.take(size))?;
    space.used += size;
    NonNull::new(start as *mut u8)
}

/// The same for a prepared record, which must have this compact form. It counts as used only once it is loaded.
pub(crate) fn allocate_record_at(compact: u32, size: usize) -> Option<NonNull<u8>> {
    let address = encoding::shape_base() + compact as usize;
    let taken = address.is_multiple_of(SHAPE_ALIGNMENT).then(|| SPACE.lock().take_at(address, footprint(size)))?;
    NonNull::new(taken? as *mut u8)
}

/// The memory of these records, in as few ranges as can be, and in order.
pub(crate) fn runs_of_records(classes: &[ClassRef]) -> Vec<Range<usize>> {
    let mut runs: Vec<_> = classes.iter().map(|it| it.address()..it.address() + footprint(it.size as usize)).collect();
    runs.sort_unstable_by_key(|run| run.start);
    runs.dedup_by(|next, run| (run.end == next.start).then(|| run.end = next.end).is_some());
    runs.shrink_to_fit();
    runs
}

/// Takes the memory that [`runs_of_records`] gave in another process, before any other record is made.
pub(crate) fn claim_records(runs: &[Range<usize>]) {
    let mut space = SPACE.lock();
    for run in runs {
        space.take_at(run.start, run.len()).expect("the space is empty, and the same as in that process");
    }
}

pub(crate) fn count_prepared_record(class: ClassRef) {
    SPACE.lock().used += footprint(class.record_size());
}

/// The start and the size of the space. Records can move only to a process in which both are the same.
pub fn layout_of_records() -> (usize, usize) {
    let space = SPACE.lock();
    (space.start, space.capacity)
}

/// # Safety
/// The range came from [`allocate_record`] with this size, and nothing uses it any more.
pub(super) unsafe fn release_record(start: usize, size: usize) {
    let (mut space, size) = (SPACE.lock(), footprint(size));
    // A pointer that has outlived its class then finds nothing to follow.
    // SAFETY: the caller's promise.
    unsafe { (start as *mut u8).write_bytes(0, size) };
    space.used -= size;
    space.free.give(start, size);
}

pub fn bytes_of_records() -> usize {
    SPACE.lock().used
}

/// The most that [`bytes_of_records`] can be.
pub fn capacity_for_records() -> usize {
    SPACE.lock().capacity
}

/// Words in the space that a record points to, and that are made after it.
pub(super) struct Annex(&'static [AtomicU64]);

impl Annex {
    /// `len` zeroes, or `None` if there is no room.
    pub(super) fn new(len: usize) -> Option<Annex> {
        let start = SPACE.lock().annex.take(footprint(len * size_of::<u64>()))? as *mut AtomicU64;
        // SAFETY: the range was free, and stays mapped. It is lent out only while this value exists.
        unsafe {
            start.write_bytes(0, len);
            Some(Annex(std::slice::from_raw_parts(start, len)))
        }
    }
}

impl std::ops::Deref for Annex {
    type Target = [AtomicU64];

    fn deref(&self) -> &[AtomicU64] {
        self.0
    }
}

impl Drop for Annex {
    fn drop(&mut self) {
        SPACE.lock().annex.give(self.0.as_ptr().addr(), footprint(size_of_val(self.0)));
    }
}
