//! The process-wide settings that a VM needs.

use jvm_natives::crash;
use jvm_runtime::{Thread, address_space};

/// How much more than it needs `malloc` takes from the system, and the size from which it maps a block by itself.
const MALLOC_STEP: libc::c_int = 4 << 20;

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
    jvm_runtime::float_mode::reset();
    if !keeps_file_limit {
        jvm_sys::descriptors::raise_limit();
    }
    // By default a thread's arena grows a page at a time, which costs the boot 500 system calls. Setting the step stops
    // the mapping threshold from adapting, so that is set too.
    for parameter in [libc::M_TOP_PAD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: `mallopt` has no preconditions.
        unsafe { libc::mallopt(parameter, MALLOC_STEP) };
    }
    if address_space::limit().is_some() {
        // Only a block that has a mapping of its own is sure to give its addresses back.
        // SAFETY: as above.
        unsafe { libc::mallopt(libc::M_MMAP_THRESHOLD, 128 << 10) };
    }
    limit_arenas();
    extern "C" fn do_nothing(_: libc::c_int) {}
    // A write to a closed pipe or a full quota must fail with an error. Ignoring the signals would do that too, but
    // child processes would inherit it.
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: an empty handler is safe at any moment.
        unsafe { libc::signal(signal, do_nothing as *const () as libc::sighandler_t) };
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

/// An embedder's code runs on a thread that is not attached, or on a parked Java thread.
fn is_in_vm() -> bool {
    // SAFETY: it is the calling thread.
    let thread = Thread::current().map(|thread| unsafe { thread.as_ref() });
    thread.is_some_and(|thread| thread.is_running() || thread.object().is_none())
}

/// Each arena of `malloc` reserves 64 MB, and by default there are eight for each processor. Under `ulimit -v` they get
/// a tenth of the address space.
fn limit_arenas() {
    const ARENA_SIZE: usize = 64 << 20;
    if let Some(limit) = address_space::limit().filter(|_| std::env::var_os("MALLOC_ARENA_MAX").is_none()) {
        let arenas = (limit / 10 / ARENA_SIZE).clamp(1, 8 * jvm_sys::machine::allowed_processors());
        // SAFETY: `mallopt` has no preconditions.
        unsafe { libc::mallopt(libc::M_ARENA_MAX, arenas as libc::c_int) };
    }
}
