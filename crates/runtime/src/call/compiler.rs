//! What the runtime asks of the compiler.

use std::sync::OnceLock;

use crate::{MethodRef, Pc, Thread};

/// The interpreter reports a method at its first call and after every this many calls.
pub const CALLS_BETWEEN_REPORTS: u32 = 64;

/// The interpreter reports a method after every this many backward branches.
pub const BACK_EDGES_BETWEEN_REPORTS: u32 = 512;

pub trait Compiler: Send + Sync {
    /// An interpreted method is about to be called: the compiler may queue it, or compile it now. The arguments are
    /// rooted, so this may collect. Afterwards the call enters compiled code if there is any.
    ///
    /// In [`crate::Mode::Compiled`] every interpreted call is reported.
    fn method_called(&self, thread: &mut Thread, method: MethodRef);

    /// An interpreted frame has branched back to `pc`, with an empty operand stack. Afterwards the frame moves to the
    /// code that is installed for that `pc`, if there is any.
    ///
    /// Such code takes one argument: the address of `max_locals + 1` words, which are the locals by index and then a
    /// synchronized method's locked object. It reads them before its first safepoint, and the interpreted frame is gone.
    fn loop_repeated(&self, thread: &mut Thread, method: MethodRef, pc: Pc);
}

pub(crate) static COMPILER: OnceLock<Box<dyn Compiler>> = OnceLock::new();

/// There is none in [`crate::Mode::Interpreted`].
#[inline]
pub fn compiler() -> Option<&'static dyn Compiler> {
    COMPILER.get().map(Box::as_ref)
}
