//! Native libraries, and the services without a `JNIEnv` that the JDK's own ones import.

use std::ffi::{CStr, c_char, c_void};
use std::sync::Once;

use jvm_runtime::exceptions::UNSATISFIED_LINK;
use jvm_runtime::{Thread, float_mode};
use parking_lot::RawMutex;
use parking_lot::lock_api::RawMutex as _;

use crate::export::scoped;

/// A `dlopen` handle.
pub(crate) struct Library(usize);

impl Library {
    /// A library that was built with `-ffast-math` may turn subnormal numbers off as it loads, which is undone.
    pub(crate) fn open(path: &CStr) -> Result<Library, String> {
        // HotSpot brings the C library's mathematics into the process, so many libraries use it without saying so.
        static MATHEMATICS: Once = Once::new();
        MATHEMATICS.call_once(|| {
            // SAFETY: the name is a C string.
            unsafe { libc::dlopen(c"libm.so.6".as_ptr(), libc::RTLD_LAZY | libc::RTLD_GLOBAL) };
        });
        // SAFETY: the path is a C string, and so is the message that follows a failure. Running the library's
        // initialisers is what the caller asks for.
        unsafe {
            match float_mode::preserving(|| libc::dlopen(path.as_ptr(), libc::RTLD_LAZY)) as usize {
                0 => Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into_owned()),
                handle => Ok(Library(handle)),
            }
        }
    }

    /// The library of this name, if the process has it already.
    pub(crate) fn loaded(name: &CStr) -> Option<Library> {
        // SAFETY: the name is a C string, and nothing is loaded.
        let handle = unsafe { libc::dlopen(name.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD) };
        (!handle.is_null()).then_some(Library(handle as usize))
    }

    pub(crate) fn symbol(&self, name: &CStr) -> Option<usize> {
        // SAFETY: the library is open.
        Some(unsafe { libc::dlsym(self.0 as *mut c_void, name.as_ptr()) } as usize).filter(|&address| address != 0)
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_LoadLibrary(path: *const c_char, throws: u8) -> usize {
    // SAFETY: libjava passes a string.
    let path = unsafe { CStr::from_ptr(path) };
    tracing::debug!(?path, "loading a native library");
    Library::open(path).map(|library| library.0).unwrap_or_else(|reason| {
        // JDK 8 has no second parameter.
        if let Some(thread) = Thread::current().filter(|_| throws != 0 || !jvm_runtime::release::release().has_modules)
        {
            let message = format!("{}: {reason}", path.to_string_lossy());
            // SAFETY: this is the calling thread, which is in libjava.
            unsafe {
                scoped::<()>(thread.as_ref().jni_env(), |thread| Err(thread.throw_new(&UNSATISFIED_LINK, &message)))
            };
        }
        0
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_UnloadLibrary(handle: *mut c_void) {
    // SAFETY: libjava passes a handle that it is done with.
    unsafe { libc::dlclose(handle) };
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_FindLibraryEntry(handle: *mut c_void, name: *const c_char) -> *mut c_void {
    // SAFETY: the caller keeps `dlsym`'s contract.
    unsafe { libc::dlsym(handle, name) }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_IsSupportedJNIVersion(version: i32) -> u8 {
    crate::jni::is_supported(version).into()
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

crate::stand_in::list_exports! {
    JVM_LoadLibrary JVM_UnloadLibrary JVM_FindLibraryEntry JVM_IsSupportedJNIVersion JVM_NativePath
    JVM_RawMonitorCreate JVM_RawMonitorDestroy JVM_RawMonitorEnter JVM_RawMonitorExit
}
