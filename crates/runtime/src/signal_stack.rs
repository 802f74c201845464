//! The stack on which a thread can still report that its own has overflowed.

use crate::mapping::Mapping;

/// Enough for the kernel's signal frame. The crash handler moves to a stack of its own.
const SIZE: usize = 64 << 10;
const DISABLED: libc::stack_t = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

struct SignalStack {
    _memory: Mapping,
}

/// Gives the calling OS thread an alternate signal stack for the rest of its life, unless it has one.
pub(crate) fn ensure() {
    thread_local!(static STACK: Option<SignalStack> = SignalStack::install());
    // A thread that attaches while it is ending does without.
    let _ = STACK.try_with(|_| ());
}

impl SignalStack {
    fn install() -> Option<SignalStack> {
        let mut present = DISABLED;
        // SAFETY: there is room for the result.
        unsafe { libc::sigaltstack(std::ptr::null(), &mut present) };
        let memory = (present.ss_flags & libc::SS_DISABLE != 0).then(|| Mapping::new(SIZE))??;
        let stack = libc::stack_t { ss_sp: memory.start() as *mut _, ss_flags: 0, ss_size: SIZE };
        // SAFETY: the memory stays mapped until `drop` has withdrawn it.
        (unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) } == 0).then(|| SignalStack { _memory: memory })
    }
}

impl Drop for SignalStack {
    fn drop(&mut self) {
        // SAFETY: withdrawing a stack has no preconditions.
        unsafe { libc::sigaltstack(&DISABLED, std::ptr::null_mut()) };
    }
}
