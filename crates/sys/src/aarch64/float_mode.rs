//! The register FPCR.

use std::arch::asm;

pub(crate) const STANDARD: u32 = 0;
/// Another register records which exceptions have occurred.
pub(crate) const STATUS: u32 = 0;

#[inline(always)]
pub(crate) fn read() -> u32 {
    let word: u64;
    // SAFETY: it only reads the register.
    unsafe { asm!("mrs {}, fpcr", out(reg) word, options(nostack, preserves_flags)) };
    word as u32
}

/// # Safety
/// Rust does no floating-point arithmetic in any mode but the standard one.
#[inline(always)]
pub(crate) unsafe fn write(word: u32) {
    // SAFETY: the caller's promise.
    unsafe { asm!("msr fpcr, {}", in(reg) u64::from(word), options(nostack)) };
}
