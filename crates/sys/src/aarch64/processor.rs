//! Instructions that only some processors have, and those that Rust has no name for.

use std::arch::{asm, is_aarch64_feature_detected};

/// A bit for each optional instruction set that compiled code may use.
pub fn features() -> u64 {
    macro_rules! bits {
        ($($feature:tt)*) => { [$(is_aarch64_feature_detected!($feature)),*] };
    }
    let features = bits!("lse" "paca" "fp16" "dotprod" "i8mm" "aes" "sha2" "crc");
    features.into_iter().fold(0, |all, has| all << 1 | u64::from(has))
}

/// Whether one instruction rounds a floating-point number to a whole one.
#[inline]
pub fn has_rounding() -> bool {
    true
}

#[inline]
pub fn has_fused_multiply_add() -> bool {
    true
}

/// Runs `work` if `mul_add` can be one instruction in it, as it always can.
#[inline(always)]
pub fn with_fused_multiply_add<T>(work: impl FnOnce() -> T) -> Option<T> {
    Some(work())
}

/// Runs `work`. Every processor has a bit-counting instruction.
#[inline(always)]
pub fn with_popcount<T>(work: impl FnOnce() -> T) -> T {
    work()
}

/// Runs `work`. All code is compiled for NEON.
#[inline(always)]
pub fn with_wide_vectors<T>(_elements: usize, work: impl FnOnce() -> T) -> T {
    work()
}

/// Starts loading the cache line at `address`.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: a prefetch never faults.
    unsafe { asm!("prfm pldl1keep, [{}]", in(reg) address, options(nostack, preserves_flags, readonly)) }
}

/// Writes the cache line at `address` to memory.
///
/// # Safety
/// The address is mapped.
#[inline]
pub unsafe fn write_back(address: usize) {
    // SAFETY: the caller's promise.
    unsafe { asm!("dc cvac, {}", "dsb sy", in(reg) address, options(nostack, preserves_flags)) }
}

/// Copies four words, each in one piece. An access of a vector's elements is atomic for each.
///
/// # Safety
/// Both ranges are aligned and hold four words.
#[inline(always)]
pub(crate) unsafe fn copy_four_words(from: *const u32, to: *mut u32) {
    // SAFETY: the caller's promise.
    unsafe {
        asm!("ld1 {{{v:v}.4s}}, [{}]", "st1 {{{v:v}.4s}}, [{}]", in(reg) from, in(reg) to, v = out(vreg) _,
             options(nostack, preserves_flags));
    }
}

/// Whether the processor keeps all accesses in order, except for a load after a store. Acquiring, releasing and
/// publishing then need no fence.
pub const ORDERS_ACCESSES: bool = false;
