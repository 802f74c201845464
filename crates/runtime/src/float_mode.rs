//! The processor's floating-point mode.
//!
//! Java (JVMS §2.8) and Rust round to nearest, keep subnormal numbers and never trap. C code may want otherwise, so the
//! mode is changed wherever control passes between the two.

use std::arch::asm;

use crate::Thread;

/// A value of the register MXCSR.
#[derive(Clone, Copy)]
pub(crate) struct FloatMode(u32);

impl FloatMode {
    const JAVA: FloatMode = FloatMode(0x1f80);
    /// The bits that only record which exceptions have occurred.
    const STATUS: u32 = 0x3f;

    #[inline(always)]
    fn current() -> FloatMode {
        let mut word = 0_u32;
        // SAFETY: it only writes `word`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut word, options(nostack, preserves_flags)) };
        FloatMode(word)
    }

    #[inline(always)]
    fn set(self) {
        // SAFETY: the value is Java's or came from the register. Any other than Java's is set only on the way to C.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &raw const self.0, options(nostack)) };
    }

    #[inline(always)]
    fn is_javas(self) -> bool {
        self.0 & !FloatMode::STATUS == FloatMode::JAVA.0
    }

    /// Changes to Java's mode, and returns the one before.
    #[inline(always)]
    fn enter_javas() -> FloatMode {
        let before = FloatMode::current();
        if !before.is_javas() {
            FloatMode::JAVA.set();
        }
        before
    }

    /// Changes from Java's mode to this one.
    #[inline(always)]
    fn resume(self) {
        if !self.is_javas() {
            self.set();
        }
    }
}

impl Default for FloatMode {
    fn default() -> FloatMode {
        FloatMode::JAVA
    }
}

/// Puts the calling thread in Java's mode for good.
pub fn reset() {
    FloatMode::enter_javas();
}

/// Serves a call from C in Java's mode, and gives the caller its own back.
#[inline(always)]
pub fn in_javas<R>(body: impl FnOnce() -> R) -> R {
    let callers = FloatMode::enter_javas();
    let result = body();
    callers.resume();
    result
}

/// Undoes what `body` does to the mode, whichever that is.
pub fn preserving<R>(body: impl FnOnce() -> R) -> R {
    let before = FloatMode::current();
    let result = body();
    before.set();
    result
}

impl Thread {
    /// Before a call to a program's C code: sets the mode that its last call left, on which it may rely.
    #[inline(always)]
    pub fn resume_foreign_float_mode(&self) {
        self.platform().foreign_float_mode.take().resume();
    }

    /// After a call to C: goes back to Java's mode.
    #[inline(always)]
    pub fn suspend_foreign_float_mode(&self) {
        let mode = FloatMode::enter_javas();
        if !mode.is_javas() {
            self.platform().foreign_float_mode.set(mode);
        }
    }
}
