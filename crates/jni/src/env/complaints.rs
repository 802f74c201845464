//! Telling the user what C code has done wrong, and where.

use jvm_natives::system::thread_dump::stack_and_locks;
use jvm_runtime::Thread;
use jvm_runtime::base::log;

use crate::services::services;

pub(super) fn warn(thread: &Thread, message: &str) {
    log::print(&format!("WARNING in native method: {message}\n{}", stack(thread)));
}

pub(super) fn fatal(thread: &Thread, message: &str) -> ! {
    log::print(&format!("FATAL ERROR in native method: {message}\n{}", stack(thread)));
    services().abort()
}

/// A thread that C has attached may have only native frames.
fn stack(thread: &Thread) -> String {
    match thread.activations().next() {
        Some(_) => stack_and_locks(thread),
        None => services().native_stack(),
    }
}
