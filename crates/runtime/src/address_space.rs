//! Living under `ulimit -v`.
//!
//! The VM cannot survive the failure of its own small allocations. So what a program can ask for without bound, threads
//! and native memory, is refused while there is still some room.

use std::sync::LazyLock;

use jvm_sys::Mapping;

/// What native memory must leave free. Threads leave twice as much, so that a program which has run out of them can
/// still do I/O.
const HEADROOM: usize = 48 << 20;

/// The limit on the process's address space at start-up, in bytes.
pub fn limit() -> Option<usize> {
    static LIMIT: LazyLock<Option<usize>> = LazyLock::new(|| {
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
        // SAFETY: there is room for the result.
        unsafe { libc::getrlimit(libc::RLIMIT_AS, &mut limit) };
        (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as usize)
    });
    *LIMIT
}

/// Whether the program may take this much native memory.
pub fn can_spare(size: usize) -> bool {
    limit().is_none() || Mapping::new(size.saturating_add(HEADROOM)).is_some()
}

pub(crate) fn can_spare_stack(size: usize) -> bool {
    can_spare(size.saturating_add(HEADROOM))
}
