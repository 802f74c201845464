//! The `JavaVM` interface, through which C threads attach and detach.

use std::ffi::{CStr, c_char, c_void};

use jvm_classfile::mutf8;
use jvm_runtime::library::Attached;
use jvm_runtime::{Local, Thread, Vm, library, thread};
use jvm_sys::float_mode;

use super::table::functions;
use super::{ERROR, OK, is_supported};
use crate::entry::{Env, FromC, JObject, running};
use crate::environment::{Environment, env_of};
use crate::exports::Function;
use crate::services::services;

const DETACHED: i32 = -2;
const WRONG_VERSION: i32 = -3;
const NO_MEMORY: i32 = -4;
/// Its `JavaVMAttachArgs` has no name and no group.
const VERSION_1_1: i32 = 0x0001_0001;

/// What a `JavaVM*` points to.
type JavaVm = &'static [Function; 8];

static JAVA_VM: JavaVm = &functions! {
    jni_sys::JNIInvokeInterface__1_4, 3 reserved;
    DestroyJavaVM => destroy,
    AttachCurrentThread => attach::<false>,
    AttachCurrentThreadAsDaemon => attach::<true>,
    DetachCurrentThread => detach,
    GetEnv => get_env,
};

/// A `JavaVMAttachArgs`.
#[repr(C)]
struct AttachArguments {
    version: i32,
    name: *const c_char,
    group: JObject,
}

pub(super) extern "C" fn java_vm(_: Env, result: &mut *const JavaVm) -> i32 {
    *result = &raw const JAVA_VM;
    OK
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetCreatedJavaVMs(buffer: *mut *const JavaVm, capacity: i32, count: Option<&mut i32>) -> i32 {
    let exists = Vm::get().is_some_and(|vm| vm.is_booted() && !is_destroyed());
    if let Some(count) = count {
        *count = exists.into();
    }
    if exists && capacity > 0 {
        // SAFETY: C passes room for `capacity` pointers.
        unsafe { buffer.write(&raw const JAVA_VM) };
    }
    OK
}

crate::list_exports!(JNI_GetCreatedJavaVMs);

pub(crate) fn address() -> *const c_void {
    (&raw const JAVA_VM).cast()
}

/// Leaves the thread that has created the VM attached, and standing aside. Returns the `JavaVM*` and its `JNIEnv*`.
pub fn leave_attached(thread: Attached) -> (*const c_void, *mut usize) {
    let env = env_of(&thread);
    // SAFETY: an attached thread is running, and nothing else refers to this one.
    unsafe { thread.into_raw().as_mut().leave_running() };
    (address(), env)
}

/// Runs `body` on the calling thread. One that is not attached becomes a daemon called `name` for that long, and `None`
/// means that memory ran out.
///
/// # Safety
/// If the calling thread is attached, it is in foreign code.
pub unsafe fn with_thread<R>(name: &str, body: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    match current_env() {
        // SAFETY: the caller's promise.
        Some(env) => Some(unsafe { running(env, body) }),
        None => float_mode::in_standard(|| as_daemon(name, body)),
    }
}

/// JNI's `DestroyJavaVM`. It does nothing on a thread that has Java frames.
///
/// # Safety
/// As for [`with_thread`].
pub unsafe fn destroy_vm() {
    destroy(&JAVA_VM);
}

/// Whether `DestroyJavaVM` has ended the VM. One that `System.exit` has ended still exists.
pub fn is_destroyed() -> bool {
    thread::has_ended() && !jvm_natives::system::process::is_halting()
}

/// Whether the calling thread has ended the VM, and so is in C's exit handlers. HotSpot runs those on a thread of its
/// own, which is not attached and cannot be.
fn is_exiting() -> bool {
    // SAFETY: the calling thread is attached.
    Thread::current().is_some_and(|thread| unsafe { thread.as_ref() }.is_survivor())
}

pub(super) fn current_env() -> Option<Env> {
    // SAFETY: the calling thread is attached.
    Thread::current().map(|thread| env_of(unsafe { thread.as_ref() }))
}

unsafe extern "C" fn get_env(_: &JavaVm, result: *mut Env, version: i32) -> i32 {
    const TOOL_INTERFACE: i32 = 0x3000_0000;
    let (env, status) = match current_env().filter(|_| !is_exiting()) {
        _ if version & 0x7000_0000 == TOOL_INTERFACE => match services().tool_environment(version) {
            Ok(address) => (address as Env, OK),
            Err(status) => (std::ptr::null_mut(), status),
        },
        None => (std::ptr::null_mut(), DETACHED),
        Some(env) if is_supported(version) => (env, OK),
        Some(_) => (std::ptr::null_mut(), WRONG_VERSION),
    };
    // SAFETY: C passes room for the result.
    unsafe { result.write(env) };
    status
}

unsafe extern "C" fn attach<const DAEMON: bool>(
    _: &JavaVm,
    result: *mut Env,
    arguments: Option<&AttachArguments>,
) -> i32 {
    if is_exiting() {
        return ERROR;
    }
    if current_env().is_none() {
        let Some(mut thread) = Attached::new() else { return if thread::has_ended() { ERROR } else { NO_MEMORY } };
        let arguments =
            arguments.filter(|arguments| arguments.version != VERSION_1_1 && is_supported(arguments.version));
        // SAFETY: C passes null or a string, and null or a global reference.
        let named = thread.scope(|thread| unsafe {
            let name =
                arguments.filter(|arguments| !arguments.name.is_null()).map(|arguments| CStr::from_ptr(arguments.name));
            let group = arguments.map_or(Ok(None), |arguments| Option::<Local>::from_c(thread, arguments.group))?;
            let name = name.map(|name| mutf8::to_string_lossy(name.to_bytes()));
            float_mode::in_standard(|| library::create_thread_object(thread, name.as_deref(), group, DAEMON))
        });
        if named.is_err() {
            thread.clear_exception();
            return ERROR;
        }
        // SAFETY: the thread returns to C.
        unsafe { thread.into_raw().as_mut().leave_running() };
    }
    // SAFETY: C passes room for the result.
    current_env().map_or(ERROR, |env| unsafe {
        result.write(env);
        OK
    })
}

extern "C" fn detach(_: &JavaVm) -> i32 {
    if is_destroyed() || is_exiting() {
        return ERROR;
    }
    // Once the VM has ended, a thread that entered it would never come back.
    let Some(env) = current_env().filter(|_| !thread::has_ended()) else { return OK };
    // SAFETY: it is the calling thread's environment. A thread that has no Java frames was attached by `attach`.
    unsafe {
        if running(env, |thread| {
            thread.activations().next().is_some() || !thread.carrier().pinned_arrays.borrow().is_empty()
        }) {
            return ERROR;
        }
        leave(env);
    }
    OK
}

/// # Safety
/// `env` is that of the calling thread, which C code has attached, and which has no Java frames.
unsafe fn leave(env: Env) {
    super::checked::thread_detached();
    // SAFETY: the caller's promise.
    unsafe {
        let thread = Environment::at(env).thread();
        thread.enter_running();
        float_mode::in_standard(|| drop(Attached::from_raw(thread.into())));
    }
}

extern "C" fn destroy(java_vm: &JavaVm) -> i32 {
    let mut env = std::ptr::null_mut();
    // SAFETY: there is room for the result, which then is the calling thread's environment.
    unsafe {
        let status = attach::<false>(java_vm, &raw mut env, None);
        if status != OK || running(env, |thread| thread.activations().next().is_some()) {
            return ERROR;
        }
        running(env, library::shut_down);
        leave(env);
    }
    services().vm_destroyed();
    OK
}

/// Runs `body` with the calling OS thread attached as a daemon in the system group. `None` means that memory ran out.
pub fn as_daemon<R>(name: &str, body: impl FnOnce(&mut Thread) -> R) -> Option<R> {
    let mut thread = Attached::new()?;
    let group = library::census().system_group(&thread);
    let result = library::create_thread_object(&mut thread, Some(name), group, true).ok().map(|()| body(&mut thread));
    thread.clear_exception();
    result
}
