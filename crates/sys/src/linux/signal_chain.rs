//! Sharing signals with the handlers of the program that hosts the VM.
//!
//! The VM's handler comes first, and passes a signal on to the one that it replaced. If `libjsig.so` has been preloaded,
//! that library keeps the VM's handlers in place, and has the program's latest instead.

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

use crate::Context;
use crate::library::Library;
use crate::signal::{self, Action, Handler, Info, SIG_DFL, SIGABRT, SIGPIPE, SIGXFSZ};
use crate::signal_mask::FAULTS;

/// A write to a closed pipe or a full quota must fail with an error. Ignoring these would do that too, but child
/// processes would inherit it.
const FAILED_WRITES: [c_int; 2] = [SIGPIPE, SIGXFSZ];

struct Chain {
    replaced: Vec<(c_int, Action)>,
    /// Of `libjsig.so`. It gives null for a signal that it does not guard.
    latest: Option<unsafe extern "C" fn(c_int) -> *const Action>,
}

static CHAIN: OnceLock<Chain> = OnceLock::new();

/// Gives faults and `SIGABRT` to `on_fault`, and makes the signals of a failed write harmless. Only the first call counts.
///
/// # Safety
/// `on_fault` may run at any moment.
pub unsafe fn take_over(on_fault: Handler) {
    extern "C" fn on_failed_write(signal: c_int, info: &Info, context: &mut Context) {
        // SAFETY: the arguments are the kernel's.
        unsafe { pass_on(signal, info, context) };
    }
    let signals = FAULTS.into_iter().chain(FAILED_WRITES).chain([SIGABRT]);
    let replaced = signals.filter_map(|signal| Some((signal, Action::of(signal)?))).collect();
    // SAFETY: the caller answers for its handler, and the library's functions have these signatures.
    unsafe {
        let latest = Library::PROCESS.symbol(c"JVM_get_signal_action");
        let latest = latest.map(|address| std::mem::transmute::<usize, unsafe extern "C" fn(_) -> _>(address));
        if CHAIN.set(Chain { replaced, latest }).is_err() {
            return;
        }
        let tell_library = |name: &CStr| {
            Library::PROCESS.symbol(name).inspect(|&address| std::mem::transmute::<usize, extern "C" fn()>(address)());
        };
        tell_library(c"JVM_begin_signal_setting");
        for signal in FAULTS {
            signal::set_fault_handler(signal, on_fault);
        }
        for signal in FAILED_WRITES {
            signal::set_fault_handler(signal, on_failed_write);
        }
        tell_library(c"JVM_end_signal_setting");
        // The library must not guard this one, as aborting puts its default action back.
        signal::set_fault_handler(SIGABRT, on_fault);
    }
}

/// Calls the program's handler, and returns whether it has one that has dealt with the signal. One that does not know a
/// fault puts the default action back, as that of Rust's library does.
///
/// # Safety
/// The arguments are those of a running handler that [`take_over`] has installed.
pub unsafe fn pass_on(signal: c_int, info: &Info, context: &mut Context) -> bool {
    let Some(chain) = CHAIN.get() else { return false };
    // SAFETY: the library gives null, or an action that it never frees.
    let latest = chain.latest.and_then(|latest| unsafe { latest(signal).as_ref() });
    let replaced = || chain.replaced.iter().find(|(it, _)| *it == signal).map(|(_, action)| action);
    let Some(&action) = latest.or_else(replaced).filter(|action| action.has_function()) else { return false };
    // SAFETY: whoever installs a handler keeps it loaded.
    unsafe { action.forward(signal, info, context) };
    Action::of(signal).is_some_and(|action| action.handler() != SIG_DFL)
}
