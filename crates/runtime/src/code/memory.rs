//! Executable memory, with a lock-free map from an address to the code that it belongs to.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicPtr, Ordering};

use jvm_sys::Mapping;
use parking_lot::Mutex;

use super::installed::Code;
use crate::base::FreeRanges;
use crate::flags;

/// The limit for [`code_used`](super::code_used).
pub const CODE_CAPACITY: usize = 240 << 20;

/// Code starts at a multiple of this, and each such segment has one owner.
const SEGMENT: usize = 128;

/// Reserved when the first method is compiled.
#[derive(Default)]
pub(crate) struct CodeMemory(OnceLock<Option<Region>>);

struct Region {
    code: Mapping,
    owners: Mapping,
    free: Mutex<FreeRanges>,
    /// What is used again only when nothing else is left, as a perf map can give an address only one name.
    named: Mutex<FreeRanges>,
}

impl Region {
    fn new() -> Option<Region> {
        let code = Mapping::executable(CODE_CAPACITY).ok()?;
        let mut free = FreeRanges::default();
        free.give(code.start(), CODE_CAPACITY);
        Some(Region {
            code,
            owners: Mapping::new(CODE_CAPACITY / SEGMENT * size_of::<usize>()).ok()?,
            free: Mutex::new(free),
            named: Mutex::default(),
        })
    }

    #[inline]
    fn owner(&self, address: usize) -> Option<&AtomicPtr<Code>> {
        let offset = address.checked_sub(self.code.start()).filter(|&offset| offset < CODE_CAPACITY)?;
        // SAFETY: `owners` has one zero-initialised word for each segment.
        Some(unsafe { &*(self.owners.start() as *const AtomicPtr<Code>).add(offset / SEGMENT) })
    }
}

/// The space taken by code of this size. The extra byte covers a return address just past the end.
fn footprint(size: usize) -> usize {
    (size + 1).next_multiple_of(SEGMENT)
}

impl CodeMemory {
    #[inline]
    fn region(&self) -> Option<&Region> {
        self.0.get()?.as_ref()
    }

    pub(crate) fn add(&self, machine_code: &[u8], relocate: impl FnOnce(&mut [u8])) -> Option<usize> {
        let Region { free, named, .. } = self.0.get_or_init(Region::new).as_ref()?;
        let start = [free, named].into_iter().find_map(|ranges| ranges.lock().take(footprint(machine_code.len())))?;
        // SAFETY: the range was free, so nothing else reads, writes or runs it.
        let memory = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, machine_code.len()) };
        memory.copy_from_slice(machine_code);
        relocate(memory);
        // SAFETY: it is part of the region.
        unsafe { jvm_sys::code::publish(start..start + machine_code.len()) };
        Some(start)
    }

    pub(crate) fn set_owner(&self, start: usize, size: usize, code: *const Code) {
        let segments = (start..start + footprint(size)).step_by(SEGMENT);
        for owner in segments.filter_map(|address| self.region()?.owner(address)) {
            owner.store(code.cast_mut(), Ordering::Release);
        }
    }

    #[inline]
    pub(crate) fn owner(&self, address: usize) -> *const Code {
        let owner = self.region().and_then(|region| region.owner(address));
        owner.map_or(std::ptr::null(), |owner| owner.load(Ordering::Acquire))
    }

    pub(crate) fn remove(&self, start: usize, size: usize) {
        self.set_owner(start, size, std::ptr::null());
        if let Some(region) = self.region() {
            let ranges = if flags().perf_map { &region.named } else { &region.free };
            ranges.lock().give(start, footprint(size));
        }
    }
}
