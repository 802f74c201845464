//! Putting machine code in place.

use std::arch::asm;
use std::ops::Range;

/// `bl`, without its distance.
pub(super) const CALL: u32 = 0x9400_0000;
pub(super) const DISTANCE_BITS: u32 = 26;

/// Makes code that has just been written ready to run on every thread: the instruction caches are brought up to date, and
/// no processor keeps what it had fetched from there before.
///
/// # Safety
/// The range is mapped.
pub unsafe fn publish(range: Range<usize>) {
    unsafe extern "C" {
        /// The C compiler's runtime has it. It knows the sizes of the caches' lines, and which caches need nothing.
        fn __clear_cache(start: usize, end: usize);
    }
    // SAFETY: the caller's promise.
    unsafe {
        __clear_cache(range.start, range.end);
        asm!("dsb ish", "isb", options(nostack, preserves_flags));
    }
    crate::fence::refetch_on_every_thread();
}

/// Code that only passes on to what follows. `None` means that code is not to be padded.
pub fn padding(_length: usize) -> Option<Vec<u8>> {
    None
}

/// Aims the direct call at the start of `code` at the place `distance` bytes from there.
pub fn aim_call(code: &mut [u8], distance: i32) {
    code[..size_of::<u32>()].copy_from_slice(&(CALL | ((distance / 4) as u32 % (1 << DISTANCE_BITS))).to_le_bytes());
}
