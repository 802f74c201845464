//! Living under `ulimit -v`.
//!
//! The VM cannot survive the failure of its own small allocations. So what a program can ask for without bound, threads
//! and native memory, is refused while there is still some room.

use jvm_sys::Mapping;
use jvm_sys::process::address_space_limit;

/// What native memory must leave free. Threads leave twice as much, so that a program which has run out of them can
/// still do I/O.
const HEADROOM: usize = 48 << 20;

/// Whether the program may take this much native memory.
#[inline]
pub fn can_spare(size: usize) -> bool {
    address_space_limit().is_none() || Mapping::new(size.saturating_add(HEADROOM)).is_ok()
}

pub(crate) fn can_spare_stack(size: usize) -> bool {
    can_spare(size.saturating_add(HEADROOM))
}
