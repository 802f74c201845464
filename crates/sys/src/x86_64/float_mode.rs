//! The register MXCSR.

use std::arch::asm;

pub(crate) const STANDARD: u32 = 0x1f80;
/// The bits that only record which exceptions have occurred.
pub(crate) const STATUS: u32 = 0x3f;

#[inline(always)]
pub(crate) fn read() -> u32 {
    let mut word = 0_u32;
    // SAFETY: it only writes `word`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
    word
}

/// # Safety
/// Rust does no floating-point arithmetic in any mode but the standard one.
#[inline(always)]
pub(crate) unsafe fn write(word: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const word, options(nostack)) };
}
