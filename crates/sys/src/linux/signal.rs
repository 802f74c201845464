//! Naming, handling and sending signals. All of it is safe to call in a handler.

use std::ffi::c_int;

pub use libc::{
    SIG_DFL, SIG_IGN, SIGABRT, SIGALRM, SIGBUS, SIGCHLD, SIGFPE, SIGILL, SIGKILL, SIGPIPE, SIGQUIT, SIGSEGV, SIGTRAP,
    SIGXFSZ,
};

use crate::Context;

/// One more than the highest number of a signal.
pub const COUNT: usize = 65;
/// The names of signals 1 to 31.
const NAMES: &str = "HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD CONT STOP TSTP \
                     TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO PWR SYS";
const ALIASES: [(&str, c_int); 3] = [("CLD", SIGCHLD), ("IOT", SIGABRT), ("POLL", libc::SIGIO)];

pub type Handler = extern "C" fn(c_int, &Info, &mut Context);

/// Why a signal has come.
#[repr(transparent)]
pub struct Info(libc::siginfo_t);

impl Info {
    /// The process that sent it, unless the kernel did.
    pub fn sender(&self) -> Option<i32> {
        // SAFETY: such a code means that a process sent the signal.
        (self.0.si_code <= 0).then(|| unsafe { self.0.si_pid() })
    }

    /// Of a fault: the address that it concerns.
    pub fn address(&self) -> usize {
        // SAFETY: the kernel fills in the whole record.
        unsafe { self.0.si_addr() as usize }
    }

    /// Of a timer's signal: how many periods have ended since the last.
    pub fn periods(&self) -> Option<u32> {
        // SAFETY: a timer has its count of overruns where a sender has its user.
        (self.0.si_code == libc::SI_TIMER).then(|| unsafe { self.0.si_uid() }.saturating_add(1))
    }

    /// Whether a mapped file could not supply a page.
    pub fn is_missing_page(&self) -> bool {
        self.0.si_signo == SIGBUS && self.0.si_code == libc::BUS_ADRERR
    }
}

/// The signal of this name, which has no `SIG` in front.
pub fn number_of(name: &str) -> Option<c_int> {
    NAMES.split(' ').zip(1..).chain(ALIASES).find(|&(known, _)| known == name).map(|(_, number)| number)
}

pub fn name_of(signal: c_int) -> Option<&'static str> {
    NAMES.split(' ').zip(1..).find(|&(_, number)| number == signal).map(|(name, _)| name)
}

/// What a signal does.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Action(libc::sigaction);

impl Action {
    /// `None` if there is no such signal.
    pub fn of(signal: c_int) -> Option<Action> {
        // SAFETY: nothing is installed.
        unsafe { exchange(signal, None, 0) }
    }

    /// The address of a function, [`SIG_DFL`] or [`SIG_IGN`].
    pub fn handler(&self) -> usize {
        self.0.sa_sigaction
    }

    pub(crate) fn has_function(&self) -> bool {
        !matches!(self.handler(), SIG_DFL | SIG_IGN)
    }

    /// From within another handler: calls this action's function, if it has one, as the kernel would.
    ///
    /// # Safety
    /// The function is still loaded, and the arguments are those of the running handler.
    pub(crate) unsafe fn forward(&self, signal: c_int, info: &Info, context: &mut Context) {
        if !self.has_function() {
            return;
        }
        let (mut blocked, mut earlier) = (self.0.sa_mask, self.0.sa_mask);
        // SAFETY: the sets are valid. A function that takes only the number ignores the other arguments.
        unsafe {
            if self.0.sa_flags & libc::SA_NODEFER == 0 {
                libc::sigaddset(&mut blocked, signal);
            }
            libc::pthread_sigmask(libc::SIG_BLOCK, &blocked, &mut earlier);
            if self.0.sa_flags & libc::SA_RESETHAND != 0 {
                set_default(signal);
            }
            std::mem::transmute::<usize, Handler>(self.handler())(signal, info, context);
            libc::pthread_sigmask(libc::SIG_SETMASK, &earlier, std::ptr::null_mut());
        }
    }
}

/// Installs a handler after which system calls go on, and returns the one before. `None` if the signal can have none.
///
/// # Safety
/// `handler` is [`SIG_DFL`], [`SIG_IGN`], or the address of a function that may run at any moment.
pub unsafe fn set_handler(signal: c_int, handler: usize) -> Option<usize> {
    // SAFETY: the caller's promise.
    unsafe { exchange(signal, Some(handler), libc::SA_RESTART | libc::SA_SIGINFO) }.map(|earlier| earlier.handler())
}

/// Installs a handler that runs on the signal stack, and is entered again if it faults itself.
///
/// # Safety
/// `handler` may run at any moment.
pub unsafe fn set_fault_handler(signal: c_int, handler: Handler) {
    // SAFETY: the caller's promise.
    unsafe {
        exchange(
            signal,
            Some(handler as usize),
            libc::SA_SIGINFO | libc::SA_ONSTACK | libc::SA_NODEFER | libc::SA_RESTART,
        )
    };
}

pub fn set_default(signal: c_int) {
    // SAFETY: no code is installed.
    unsafe { set_handler(signal, SIG_DFL) };
}

/// # Safety
/// As for [`set_handler`].
unsafe fn exchange(signal: c_int, handler: Option<usize>, flags: c_int) -> Option<Action> {
    // SAFETY: zeroes are a valid action, and the caller answers for the handler.
    unsafe {
        let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
        action.sa_sigaction = handler.unwrap_or_default();
        action.sa_flags = flags;
        let action = handler.map_or(std::ptr::null(), |_| &raw const action);
        (libc::sigaction(signal, action, &mut previous) == 0).then_some(Action(previous))
    }
}

/// Sends the signal to the calling thread, and returns whether there is such a signal.
pub fn raise(signal: c_int) -> bool {
    // SAFETY: it has no preconditions.
    unsafe { libc::raise(signal) == 0 }
}

/// `thread` is the [id](crate::thread::id) of one of this process.
pub fn send_to_thread(thread: i32, signal: c_int) {
    // SAFETY: it has no preconditions.
    unsafe { libc::syscall(libc::SYS_tgkill, libc::getpid(), thread, signal) };
}

/// Has [`SIGALRM`] sent after this time, in place of any earlier request. Zero means never.
pub fn set_alarm(seconds: u32) {
    // SAFETY: it has no preconditions.
    unsafe { libc::alarm(seconds) };
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_numbers_agree_with_the_c_library() {
        for (name, number) in [("HUP", libc::SIGHUP), ("BUS", SIGBUS), ("XFSZ", SIGXFSZ), ("SYS", libc::SIGSYS)] {
            assert_eq!((number_of(name), name_of(number)), (Some(number), Some(name)));
        }
        assert_eq!((number_of("IOT"), number_of("SIGHUP"), name_of(0)), (Some(SIGABRT), None, None));
    }
}
