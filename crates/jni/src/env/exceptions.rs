//! Throwing, and looking at the pending exception.

use std::ffi::{CStr, c_char};

use jvm_runtime::meta::THROWABLE;
use jvm_runtime::throw::ILLEGAL_ARGUMENT;
use jvm_runtime::{ClassRef, KnownClass, KnownMethod, Load, Local, Result, Thread, call, release, thread, throw};

use super::strings::new_string;
use super::{ERROR, OK, complaints};
use crate::entry::{Env, JObject, Text, entry, running, running_leaf};
use crate::environment::Environment;
use crate::leaf::new_local;

/// While `Thread.stop` works, this is how a thread ends quietly.
static THREAD_DEATH: KnownClass = KnownClass::new("java/lang/ThreadDeath");
static PRINT_STACK_TRACE: KnownMethod = KnownMethod::new(&THROWABLE, "printStackTrace", "()V");

entry! {
    pub(super) fn throw(thread, exception: Option<Local>) -> i32 {
        let thrown = throw::if_null(thread, exception).and_then(|exception| {
            require_throwable(thread, thread.class_of(exception)).map(|()| thread.throw(exception))
        });
        Ok(thrown.map_or(ERROR, |_| OK))
    }

    pub(super) fn throw_new(thread, class: ClassRef, message: Option<Text>) -> i32 {
        if require_throwable(thread, class).is_err() {
            return Ok(ERROR);
        }
        // As on HotSpot, an exception from the constructor takes the place of the one asked for, and is no failure.
        let message = message.map(|message| new_string(thread, message)).transpose()?;
        let exception = call::new_exception(thread, class, message, None)?;
        thread.throw(exception);
        Ok(OK)
    }
}

fn require_throwable(thread: &mut Thread, class: ClassRef) -> Result<()> {
    if class.is_subtype_of(THROWABLE.load(thread)?) {
        return Ok(());
    }
    Err(throw::new(thread, &ILLEGAL_ARGUMENT, &format!("{class:?} is not a Throwable")))
}

pub(super) unsafe extern "C" fn check(env: Env) -> u8 {
    // SAFETY: C passes the calling thread's environment. A collection may move the exception, but never clears it.
    unsafe { Environment::at(env).thread() }.has_exception().into()
}

pub(super) unsafe extern "C" fn occurred(env: Env) -> JObject {
    // SAFETY: C passes the calling thread's environment.
    unsafe {
        if check(env) == 0 {
            return std::ptr::null_mut();
        }
        running_leaf(env, |thread| new_local(thread, thread.exception()))
    }
}

pub(super) unsafe extern "C" fn clear(env: Env) {
    // SAFETY: C passes the calling thread's environment.
    unsafe { running_leaf(env, |thread| thread.clear_exception()) }
}

pub(super) unsafe extern "C" fn describe(env: Env) {
    // SAFETY: C passes the calling thread's environment.
    unsafe { running(env, |thread| thread.scope(describe_exception)) }
}

/// Prints the pending exception as uncaught, and clears it.
pub fn describe_exception(thread: &mut Thread) {
    let Some(exception) = thread.take_exception() else { return };
    if thread.obj(exception).is_a(&THREAD_DEATH) && release().feature < 20 {
        return;
    }
    if let Some(name) = thread.object().and_then(|object| object.get_ref(&thread::NAME)) {
        eprint!("Exception in thread \"{}\" ", name.to_text());
    }
    if PRINT_STACK_TRACE.call(thread, &[exception.into()]).is_err() {
        thread.clear_exception();
        eprintln!("{}", thread.describe(exception));
    }
}

pub(super) unsafe extern "C" fn fatal_error(env: Env, message: *const c_char) {
    // SAFETY: C passes null or a string.
    let message = if message.is_null() { c"(null)" } else { unsafe { CStr::from_ptr(message) } };
    // SAFETY: C passes the calling thread's environment.
    unsafe { running(env, |thread| complaints::fatal(thread, &message.to_string_lossy())) }
}
