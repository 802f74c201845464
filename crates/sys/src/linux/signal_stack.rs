//! The stack on which a thread can still report that its own has overflowed.

use crate::Mapping;

/// Enough for the kernel's signal frame. The crash handler moves to a stack of its own.
pub(crate) const SIZE: usize = 128 << 10;
const DISABLED: libc::stack_t = libc::stack_t { ss_sp: std::ptr::null_mut(), ss_flags: libc::SS_DISABLE, ss_size: 0 };

/// The calling thread has a signal stack until this is dropped.
pub(crate) struct Installed(std::marker::PhantomData<*const ()>);

/// Gives the calling OS thread a signal stack for the rest of its life, unless it has one.
pub fn ensure() {
    thread_local!(static STACK: Option<(Installed, Mapping)> = map_unless_present());
    // A thread that attaches while it is ending does without.
    let _ = STACK.try_with(|_| ());
}

/// From now on the calling thread takes signals on whatever stack it is using.
pub fn withdraw() {
    // SAFETY: withdrawing a stack has no preconditions.
    unsafe { libc::sigaltstack(&DISABLED, std::ptr::null_mut()) };
}

fn map_unless_present() -> Option<(Installed, Mapping)> {
    let mut present = DISABLED;
    // SAFETY: there is room for the result.
    unsafe { libc::sigaltstack(std::ptr::null(), &mut present) };
    let memory = (present.ss_flags & libc::SS_DISABLE != 0).then(|| Mapping::new(SIZE).ok())??;
    // SAFETY: the pair drops the mapping last.
    Some((unsafe { Installed::at(memory.start()) }, memory))
}

impl Installed {
    /// # Safety
    /// Nothing else uses the [`SIZE`] bytes from `start` until the result is dropped.
    pub(crate) unsafe fn at(start: usize) -> Installed {
        let stack = libc::stack_t { ss_sp: start as *mut _, ss_flags: 0, ss_size: SIZE };
        // SAFETY: the caller's promise.
        unsafe { libc::sigaltstack(&stack, std::ptr::null_mut()) };
        Installed(std::marker::PhantomData)
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        withdraw();
    }
}
