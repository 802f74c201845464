//! The processor's floating-point mode.
//!
//! Java (JVMS §2.8) and Rust need the standard one, which rounds to nearest, keeps subnormal numbers and never traps. C
//! code may want otherwise, so the mode is changed wherever control passes between the two.

use crate::arch::float_mode as register;

/// A value of the register that holds it.
#[derive(Clone, Copy)]
pub struct FloatMode(u32);

impl FloatMode {
    const STANDARD: FloatMode = FloatMode(register::STANDARD);

    #[inline(always)]
    fn current() -> FloatMode {
        FloatMode(register::read())
    }

    #[inline(always)]
    fn set(self) {
        // SAFETY: the value is the standard one or came from the register. Any other is set only on the way to C.
        unsafe { register::write(self.0) }
    }

    #[inline(always)]
    pub fn is_standard(self) -> bool {
        self.0 & !register::STATUS == FloatMode::STANDARD.0
    }

    /// Changes to the standard mode, and returns the one before.
    #[inline(always)]
    pub fn enter_standard() -> FloatMode {
        let before = FloatMode::current();
        if !before.is_standard() {
            std::hint::cold_path();
            FloatMode::STANDARD.set();
        }
        before
    }

    /// Changes from the standard mode to this one.
    #[inline(always)]
    pub fn resume(self) {
        if !self.is_standard() {
            self.set();
        }
    }
}

impl Default for FloatMode {
    #[inline]
    fn default() -> FloatMode {
        FloatMode::STANDARD
    }
}

/// Puts the calling thread in the standard mode for good.
pub fn reset() {
    FloatMode::enter_standard();
}

/// Serves a call from C in the standard mode, and gives the caller its own back.
#[inline(always)]
pub fn in_standard<R>(body: impl FnOnce() -> R) -> R {
    let callers = FloatMode::enter_standard();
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
