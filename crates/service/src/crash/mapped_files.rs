//! Surviving the SIGBUS that an access to a mapped file raises, if the file has been cut short or its disk is full.
//!
//! Java code reaches such memory only through `Unsafe`. The faulting instruction is skipped, and the thread throws
//! `InternalError` at its next poll. Until then, a load's result is arbitrary. A compiler's kernel that faults refuses its
//! call instead, and the library's method then meets the same fault.

use jvm_runtime::Thread;
use jvm_runtime::code::Code;
use jvm_sys::{Context, mapped_access};

/// Returns whether the thread can go on.
pub(super) fn recover(context: &mut Context) -> bool {
    let Some(thread) = Thread::current() else { return false };
    // SAFETY: it is this OS thread's own, which was interrupted in an access whose result Java code does not rely on.
    unsafe {
        if mapped_access::give_up() {
            return context.skip_instruction();
        }
        let thread = thread.as_ref();
        let is_in_unsafe = || {
            let method = (*thread.top_frame()).method;
            method
                .is_some_and(|method| method.class().is_boot() && method.class().name() == b"jdk/internal/misc/Unsafe")
        };
        let is_java_access =
            thread.carrier().is_running() && (Code::containing(context.pc()).is_some() || is_in_unsafe());
        if !(is_java_access && context.skip_instruction()) {
            return false;
        }
        thread.note_memory_fault();
    }
    true
}
