//! The `JVM_*` functions that only JDK 8's libraries import, and a few of them JDK 11's. Most wrap one system call.

use std::ffi::{c_char, c_int, c_void};
use std::io;

use jvm_natives::system::unsafe_access::copy_swap_memory;
use jvm_runtime::{KnownClass, KnownMethod, Local, memory, vm};
use jvm_sys::posix::{self, sockaddr, socklen_t};

use crate::entry::{Env, export};

export! {
    fn JVM_InitProperties(thread, properties: Local) -> Local {
        static TABLE: KnownClass = KnownClass::new("java/util/Hashtable");
        static PUT: KnownMethod = KnownMethod::new(&TABLE, "put", "(Ljava/lang/Object;Ljava/lang/Object;)Ljava/lang/Object;");
        // Unless an option says otherwise, the limit on direct buffers is the heap's.
        let default = [("sun.nio.MaxDirectMemorySize".to_owned(), "-1".to_owned())];
        for (key, value) in default.iter().chain(&vm().options.properties) {
            let (key, value) = (memory::new_string(thread, key)?, memory::new_string(thread, value)?);
            PUT.call(thread, &[properties.into(), key.into(), value.into()])?;
        }
        Ok(properties)
    }

    fn JVM_CopySwapMemory(thread, from: Option<Local>, start: i64, to: Option<Local>, at: i64, size: i64, width: i64) {
        copy_swap_memory(thread, None, from, start, to, at, size, width);
        Ok(())
    }
}

#[unsafe(no_mangle)]
extern "C" fn JVM_GetInterfaceVersion() -> i32 {
    if jvm_runtime::release().has_modules { 6 } else { 4 }
}

/// Fills a `jvm_version_info`. Its first word holds the major version of JDK 8's HotSpot.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GetVersionInfo(_: Env, info: *mut u32, size: usize) {
    const MAJOR: u32 = 25;
    // SAFETY: libjava passes a struct of that size.
    unsafe {
        info.cast::<u8>().write_bytes(0, size);
        info.write(MAJOR << 24);
    }
}

/// Copies the description of `errno`, and returns its length.
#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_GetLastErrorString(buffer: *mut u8, size: c_int) -> c_int {
    // SAFETY: the caller passes that much room.
    posix::describe_errno(unsafe { std::slice::from_raw_parts_mut(buffer, size.max(0) as usize) }) as c_int
}

/// The library's flag for a file that goes away once it is closed, and its code for one that exists already.
const DELETE_ON_CLOSE: c_int = 0x10000;
const EXISTS: c_int = -100;

#[unsafe(no_mangle)]
unsafe extern "C" fn JVM_Open(path: *const c_char, flags: c_int, mode: c_int) -> c_int {
    // SAFETY: the caller passes a C string.
    unsafe {
        match posix::open_file(path, flags & !DELETE_ON_CLOSE, mode) {
            Ok(file) => {
                if flags & DELETE_ON_CLOSE != 0 {
                    posix::unlink(path);
                }
                file
            }
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => EXISTS,
            Err(_) => -1,
        }
    }
}

macro_rules! system_calls {
    ($($name:ident($($parameter:ident: $type:ty),*) = $call:expr;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> c_int {
            // SAFETY: the caller keeps the system call's contract.
            unsafe { $call }
        }
        crate::list_exports!($name);
    )*};
}

system_calls! {
    JVM_Close(file: c_int) = posix::close(file);
    JVM_SocketClose(socket: c_int) = posix::close(socket);
    JVM_Socket(domain: c_int, kind: c_int, protocol: c_int) = posix::socket(domain, kind, protocol);
    JVM_SocketShutdown(socket: c_int, how: c_int) = posix::shutdown(socket, how);
    JVM_Listen(socket: c_int, backlog: c_int) = posix::listen(socket, backlog);
    JVM_Connect(socket: c_int, address: *const sockaddr, size: socklen_t) = posix::connect(socket, address, size);
    JVM_Send(socket: c_int, bytes: *const c_void, size: c_int, flags: c_int) = posix::send(socket, bytes, size, flags);
    JVM_SocketAvailable(socket: c_int, count: *mut c_int) = posix::count_available(socket, count).into();
    JVM_GetSockName(socket: c_int, address: *mut sockaddr, size: *mut socklen_t) = posix::getsockname(socket, address, size);
    JVM_GetSockOpt(socket: c_int, level: c_int, name: c_int, value: *mut c_void, size: *mut socklen_t) =
        posix::getsockopt(socket, level, name, value, size);
    JVM_SetSockOpt(socket: c_int, level: c_int, name: c_int, value: *const c_void, size: socklen_t) =
        posix::setsockopt(socket, level, name, value, size);
    JVM_GetHostName(name: *mut c_char, size: c_int) = posix::gethostname(name, size as usize);
}

/// Only Windows has anything to set up.
#[unsafe(no_mangle)]
extern "C" fn JVM_InitializeSocketLibrary() -> c_int {
    0
}

crate::list_exports! {
    JVM_GetInterfaceVersion JVM_GetVersionInfo JVM_GetLastErrorString JVM_Open JVM_InitializeSocketLibrary
}

// libjava calls these only from native methods that the tables implement instead.
super::unsupported::throwing! {
    JVM_ClassDepth JVM_ClassLoaderDepth JVM_Clone JVM_CompileClass JVM_CompileClasses JVM_CompilerCommand
    JVM_CountStackFrames JVM_CurrentClassLoader JVM_CurrentLoadedClass JVM_DisableCompiler JVM_DoPrivileged
    JVM_EnableCompiler JVM_GetClassName JVM_GetComponentType JVM_GetResourceLookupCache JVM_GetResourceLookupCacheURLs
    JVM_GetStackTraceDepth JVM_GetStackTraceElement JVM_IsInterrupted JVM_IsThreadAlive JVM_KnownToNotExist
    JVM_MonitorNotify JVM_MonitorNotifyAll JVM_MonitorWait JVM_ResolveClass
}
super::unsupported::aborting! { JVM_TraceInstructions JVM_TraceMethodCalls }
