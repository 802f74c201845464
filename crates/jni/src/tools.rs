//! What the tool interface needs of JNI: crossing between the VM and an agent's C code.

use std::ffi::c_void;
use std::sync::atomic::Ordering;

use jvm_runtime::{Local, Obj, Thread, release};
use jvm_sys::float_mode;

use crate::entry::{Env, running};
use crate::env::{FUNCTIONS, invocation, references};
use crate::environment::{self, Environment, REPLACED_TABLE, env_of};

/// The `JavaVM*`.
pub fn java_vm() -> *const c_void {
    invocation::address()
}

/// Runs `body` on the calling thread, unless that is not attached or is inside the VM already.
///
/// # Safety
/// It is called from C code.
pub unsafe fn enter_vm<R>(body: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    // SAFETY: the thread is this OS thread's own.
    let thread = Thread::current().map(|thread| unsafe { thread.as_ref() }).filter(|it| !it.carrier().is_running())?;
    // SAFETY: it is in C code.
    Some(unsafe { running(env_of(thread), body) })
}

/// Runs `body`, which calls C code, in a frame of local references of its own. A pending exception stays pending, and one that
/// the code leaves is dropped.
pub fn in_local_frame<R>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> R) -> R {
    thread.scope(|thread| {
        let (pending, depth) = (thread.take_exception(), Environment::of(thread).frames.depth(thread));
        Environment::of(thread).frames.push(thread);
        let result = thread.pinning(body);
        let frames = &Environment::of(thread).frames;
        while frames.depth(thread) > depth && frames.pop(thread) {}
        thread.clear_exception();
        if let Some(exception) = pending {
            thread.throw(exception);
        }
        result
    })
}

/// Stands aside for `call`, which gets the `JNIEnv*`. It belongs [in a local frame](in_local_frame).
pub fn in_c<R>(thread: &mut Thread, call: impl FnOnce(Env) -> R) -> R {
    let env = env_of(thread);
    // SAFETY: `call` cannot reach the thread, which is borrowed, but through JNI.
    unsafe {
        thread.leave_running();
        let result = float_mode::preserving(|| call(env));
        thread.enter_running();
        result
    }
}

/// A local reference for C code, which lasts as long as its frame.
pub fn local_reference(thread: &Thread, object: Obj<'_>) -> Local {
    environment::local_reference(thread, object)
}

/// Whether the slot at this address is a global reference that C code holds.
pub fn is_global_reference(address: usize) -> bool {
    references::is_global(address)
}

/// The memory that has been mapped for the stubs of upcalls.
pub fn upcall_stubs() -> Vec<std::ops::Range<usize>> {
    crate::linker::upcalls::MAPPED.lock().clone()
}

/// The entries of the table that a `JNIEnv*` of this release points to.
pub fn function_table(thread: &Thread) -> &'static [usize] {
    let missing = [9, 19, 24].into_iter().filter(|&version| release().jni_version < version << 16).count();
    // SAFETY: every table has that many entries, and is never freed.
    unsafe {
        std::slice::from_raw_parts(Environment::of(thread).functions.get() as *const usize, FUNCTIONS.len() - missing)
    }
}

/// Makes every `JNIEnv*` point to a copy of `table`.
///
/// # Safety
/// It is as long as [`function_table`], and its functions do what JNI says.
pub unsafe fn replace_function_table(thread: &mut Thread, table: &[usize]) {
    let address = Vec::from(table).leak().as_ptr().addr();
    thread.stop_the_world(|_, threads| {
        REPLACED_TABLE.store(address, Ordering::Relaxed);
        for thread in threads {
            Environment::of(thread).functions.set(address);
        }
    });
}
