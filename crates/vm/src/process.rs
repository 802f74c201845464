//! The process-wide settings that a VM needs.

use jvm_runtime::Thread;
use jvm_service::crash;
use jvm_sys::signal::{self, Action};
use jvm_sys::signal_mask::FAULTS;

/// Whose Rust code runs in this process.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Owner {
    /// Only the VM's.
    Vm,
    /// Also that of a program whose panics are its own business.
    Embedder,
}

pub(crate) fn prepare(owner: Owner, keeps_file_limit: bool) {
    // A preloaded library may have changed it, and every later thread inherits it.
    jvm_sys::float_mode::reset();
    if !keeps_file_limit {
        jvm_sys::descriptors::raise_limit();
    }
    jvm_sys::allocator::tune();
    if owner == Owner::Vm {
        drop_handlers_of_rust();
    }
    crash::report_fatal_signals();
    // Unwinding cannot pass compiled or C frames, and other threads would wait for this one for ever.
    let earlier = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if owner == Owner::Vm || is_in_vm() {
            crash::fatal(&format_args!("a bug in the VM, which {panic}"))
        }
        earlier(panic);
    }));
}

/// Rust's library answers a fault by putting the default action back. If the VM passed one on to it, a second thread that faults
/// just then would end the process with no report.
fn drop_handlers_of_rust() {
    let own = jvm_sys::library::own_extent().unwrap_or_default();
    for fault in FAULTS {
        if Action::of(fault).is_some_and(|action| own.contains(&action.handler())) {
            signal::set_default(fault);
        }
    }
}

/// An embedder's code runs on a thread that is not attached, or on a Java thread that stands aside.
fn is_in_vm() -> bool {
    // SAFETY: it is the calling thread.
    let thread = Thread::current().map(|thread| unsafe { thread.as_ref() });
    thread.is_some_and(|thread| thread.carrier().is_running() || thread.object().is_none())
}
