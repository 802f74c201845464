//! The process-wide settings that a VM needs.

use std::fmt::Write;
use std::panic::PanicHookInfo;

use jvm_runtime::Thread;

use crate::failure::Stream;

/// How many Java frames a crash report shows.
const REPORTED_FRAMES: usize = 64;

/// How much more than it needs `malloc` takes from the system, and the size from which it maps a block by itself.
const MALLOC_STEP: libc::c_int = 4 << 20;

pub(crate) fn prepare() {
    // By default a thread's arena grows a page at a time, which costs the boot 500 system calls. Setting the step stops
    // the mapping threshold from adapting, so that is set too.
    for parameter in [libc::M_TOP_PAD, libc::M_MMAP_THRESHOLD] {
        // SAFETY: `mallopt` has no preconditions.
        unsafe { libc::mallopt(parameter, MALLOC_STEP) };
    }
    extern "C" fn do_nothing(_: libc::c_int) {}
    // A write to a closed pipe or a full quota must fail with an error. Ignoring the signals would do that too, but
    // child processes would inherit it.
    for signal in [libc::SIGPIPE, libc::SIGXFSZ] {
        // SAFETY: an empty handler is safe at any moment.
        unsafe { libc::signal(signal, do_nothing as *const () as libc::sighandler_t) };
    }
    let print_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic: &PanicHookInfo<'_>| {
        print_panic(panic);
        print_java_stack();
        // Unwinding cannot pass compiled or C frames, and other threads would wait for this one for ever.
        std::process::abort()
    }));
}

fn print_java_stack() {
    Stream::Err.line("This is a bug in the VM, not in the Java program.");
    let Some(thread) = Thread::current() else { return };
    // SAFETY: it is this OS thread's own, and the code that had borrowed it never resumes.
    let thread = unsafe { thread.as_ref() };
    // One frame at a time, in case the stack is what is broken.
    for frame in thread.activations().take(REPORTED_FRAMES) {
        let mut line = format!("\tat {:?} (bci {}", frame.method, frame.bci);
        if let Some(number) = frame.method.line_number(frame.bci) {
            let _ = write!(line, ", line {number}");
        }
        Stream::Err.line(&(line + ")"));
    }
}
