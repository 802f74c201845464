//! Which signals a thread takes. A thread inherits its mask, and so does a process, from whatever thread started it.

use std::ffi::c_int;

/// A thread that faults while it blocks one of these is killed, with no handler run.
pub const FAULTS: [c_int; 5] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP];
/// These ask a process to end.
pub const SHUTDOWN: [c_int; 3] = [libc::SIGHUP, libc::SIGINT, libc::SIGTERM];

/// What a thread's mask was.
#[derive(Clone, Copy)]
pub struct Mask(libc::sigset_t);

/// Lets the calling thread take `signals`, and returns its earlier mask.
pub fn unblock(signals: impl IntoIterator<Item = c_int>) -> Mask {
    change(libc::SIG_UNBLOCK, signals)
}

fn change(how: c_int, signals: impl IntoIterator<Item = c_int>) -> Mask {
    // SAFETY: zeroes are an empty set.
    unsafe {
        let [mut set, mut earlier]: [libc::sigset_t; 2] = std::mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(how, &set, &mut earlier);
        Mask(earlier)
    }
}

/// While this lives, the signals that would end a process with one thread wait.
pub struct HeldInterrupts(Mask);

impl HeldInterrupts {
    pub fn begin() -> HeldInterrupts {
        HeldInterrupts(change(libc::SIG_BLOCK, SHUTDOWN.into_iter().chain([libc::SIGXFSZ])))
    }

    pub fn has_arrived(&self) -> bool {
        // SAFETY: zeroes are an empty set.
        unsafe {
            let mut pending = std::mem::zeroed();
            libc::sigpending(&mut pending);
            SHUTDOWN.iter().any(|&signal| libc::sigismember(&pending, signal) == 1)
        }
    }
}

impl Drop for HeldInterrupts {
    fn drop(&mut self) {
        self.0.restore();
    }
}

/// Lets the calling thread take every signal.
pub fn unblock_all() {
    // SAFETY: zeroes are an empty set.
    Mask(unsafe { std::mem::zeroed() }).restore();
}

impl Mask {
    /// Makes this the calling thread's mask.
    pub fn restore(&self) {
        // SAFETY: the set is valid.
        unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, std::ptr::null_mut()) };
    }
}
