//! The floating-point mode of a program's C code, which a thread keeps from one call to the next.

use jvm_sys::float_mode::FloatMode;

use crate::Thread;

impl Thread {
    /// Before a call to a program's C code: sets the mode that its last call left, on which it may rely.
    #[inline(always)]
    pub fn resume_foreign_float_mode(&self) {
        self.platform().foreign_float_mode.take().resume();
    }

    /// After a call to C: goes back to Java's mode.
    #[inline(always)]
    pub fn suspend_foreign_float_mode(&self) {
        let mode = FloatMode::enter_standard();
        if !mode.is_standard() {
            self.platform().foreign_float_mode.set(mode);
        }
    }
}
