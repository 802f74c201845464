//! Throwing, and looking at the pending exception.

use std::ffi::{CStr, c_char};

use jvm_runtime::exceptions::ILLEGAL_ARGUMENT;
use jvm_runtime::known::THROWABLE;
use jvm_runtime::{ClassRef, KnownMethod, Local, Result, Thread, lifecycle};

use super::{ERROR, OK};
use crate::export::{Env, JObject, Text, entry, running};

static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new(&THROWABLE, "printStackTrace", "()V");

entry! {
    pub(super) fn throw(thread, exception: Option<Local>) -> i32 {
        let thrown = thread.non_null(exception).and_then(|exception| {
            require_throwable(thread, thread.class_of(exception)).map(|()| thread.throw(exception))
        });
        Ok(thrown.map_or(ERROR, |_| OK))
    }

    pub(super) fn throw_new(thread, class: ClassRef, message: Option<Text>) -> i32 {
        let built = require_throwable(thread, class).and_then(|()| {
            let message = message.map(|message| thread.new_string_mutf8(message)).transpose()?;
            thread.new_exception(class, message, None)
        });
        Ok(built.map(|exception| thread.throw(exception)).map_or(ERROR, |_| OK))
    }
}

fn require_throwable(thread: &mut Thread, class: ClassRef) -> Result<()> {
    if class.is_subtype_of(THROWABLE.load(thread)?) {
        return Ok(());
    }
    Err(thread.throw_new(&ILLEGAL_ARGUMENT, &format!("{class:?} is not a Throwable")))
}

pub(super) unsafe extern "C" fn check(env: Env) -> u8 {
    // SAFETY: C passes the calling thread's environment. A collection may move the exception, but never clears it.
    unsafe { Thread::from_jni_env(env) }.has_exception().into()
}

pub(super) unsafe extern "C" fn occurred(env: Env) -> JObject {
    // SAFETY: C passes the calling thread's environment.
    unsafe {
        if check(env) == 0 {
            return std::ptr::null_mut();
        }
        running(env, |thread| {
            thread.exception().map_or(std::ptr::null_mut(), |exception| thread.local(exception).root())
        })
    }
}

pub(super) unsafe extern "C" fn clear(env: Env) {
    // SAFETY: C passes the calling thread's environment.
    unsafe { running(env, |thread| thread.clear_exception()) }
}

pub(super) unsafe extern "C" fn describe(env: Env) {
    // SAFETY: C passes the calling thread's environment.
    unsafe { running(env, |thread| thread.scope(describe_exception)) }
}

/// Prints the pending exception as uncaught, and clears it.
pub(crate) fn describe_exception(thread: &mut Thread) {
    let Some(exception) = thread.take_exception() else { return };
    if let Some(name) = thread.object().and_then(|object| object.get_ref(&lifecycle::NAME)) {
        eprint!("Exception in thread \"{}\" ", name.to_text());
    }
    if PRINT_STACK_TRACE.call(thread, &[exception.into()]).is_err() {
        thread.clear_exception();
        eprintln!("{}", thread.describe(exception));
    }
}

pub(super) unsafe extern "C" fn fatal_error(env: Env, message: *const c_char) {
    // SAFETY: C passes the calling thread's environment, and a string.
    unsafe {
        eprintln!("FATAL ERROR in native method: {}", CStr::from_ptr(message).to_string_lossy());
        running(env, |thread| {
            eprint!(
                "{}",
                crate::system::thread_dump::stack_and_locks(thread, &jvm_runtime::waits::HeldMonitors::new(thread))
            )
        });
    }
    std::process::abort()
}
