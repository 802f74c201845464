//! Native libraries, and the services without a `JNIEnv` that the JDK's own ones import.

use std::ffi::{CStr, c_char};

use jvm_runtime::throw::UNSATISFIED_LINK;
use jvm_runtime::{Thread, throw};
use jvm_sys::library::Library;
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::entry::scoped;
use crate::environment::env_of;

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, throws: u8) -> usize {
    // SAFETY: libjava passes a string.
    let path = unsafe { CStr::from_ptr(path) };
    tracing::debug!(?path, "loading a native library");
    Library::open(path).map(Library::handle).unwrap_or_else(|reason| {
        // JDK 8 has no second parameter.
        if let Some(thread) = Thread::current().filter(|_| throws != 0 || !jvm_runtime::base::release().has_modules) {
            let message = format!("{}: {reason}", path.to_string_lossy());
            // SAFETY: this is the calling thread, which is in libjava.
            unsafe {
                scoped::<()>(env_of(thread.as_ref()), |thread| Err(throw::new(thread, &UNSATISFIED_LINK, &message)))
            };
        }
        0
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(handle: usize) {
    // SAFETY: libjava passes a handle that it is done with.
    unsafe { Library::from_handle(handle).close() };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(handle: usize, name: *const c_char) -> usize {
    // SAFETY: the caller keeps `dlsym`'s contract.
    unsafe { Library::from_handle(handle).symbol(CStr::from_ptr(name)).unwrap_or(0) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> u8 {
    crate::env::is_supported(version).into()
}

/// Paths need no conversion on Linux.
#[unsafe(no_mangle)]
extern "C" fn JVM_NativePath(path: *mut c_char) -> *mut c_char {
    path
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorCreate() -> Box<RawMutex> {
    Box::new(RawMutex::INIT)
}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorDestroy(_monitor: Option<Box<RawMutex>>) {}

#[unsafe(no_mangle)]
extern "C" fn JVM_RawMonitorEnter(monitor: &RawMutex) -> i32 {
    monitor.lock();
    0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_RawMonitorExit(monitor: &RawMutex) {
    // SAFETY: the caller has entered it.
    unsafe { monitor.unlock() }
}

crate::list_exports! {
    JVM_LoadLibrary JVM_UnloadLibrary JVM_FindLibraryEntry JVM_IsSupportedJNIVersion JVM_NativePath
    JVM_RawMonitorCreate JVM_RawMonitorDestroy JVM_RawMonitorEnter JVM_RawMonitorExit
}
