//! The functions of JNI's invocation interface that create a VM, for C programs and the JDK's own launchers.

use std::ffi::{CStr, c_char, c_void};
use std::path::PathBuf;

use super::create;
use crate::class_path;
use crate::command::{Command, NO_ARCHIVE};
use crate::failure::Stream;
use crate::options::DEFAULT_STACK;
use crate::platform::{path, variable_of_vm};
use crate::process::Owner;

const OK: i32 = 0;
const ERROR: i32 = -1;
const WRONG_VERSION: i32 = -3;
const EXISTS: i32 = -5;
const VERSION_1_1: i32 = 0x0001_0001;
const VERSION_1_2: i32 = 0x0001_0002;

/// A `JavaVMInitArgs`.
#[repr(C)]
struct InitArguments {
    version: i32,
    option_count: i32,
    options: *const InitOption,
    ignore_unrecognized: u8,
}

/// A `JavaVMOption`.
#[repr(C)]
struct InitOption {
    text: *const c_char,
    extra: Option<extern "C" fn(i32)>,
}

/// The start of a `JDK1_1InitArgs`.
#[repr(C)]
struct OldArguments {
    version: i32,
    properties: usize,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

/// The JDK's launcher asks for version 1.1 only to learn how large the main thread's stack should be.
#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_GetDefaultJavaVMInitArgs(arguments: *mut OldArguments) -> i32 {
    // SAFETY: C passes the structure of the version that it starts with.
    unsafe {
        if (*arguments).version != VERSION_1_1 {
            return if jvm_jni::is_supported_version((*arguments).version) { OK } else { ERROR };
        }
        (*arguments).version = VERSION_1_2;
        (*arguments).java_stack_size = jvm_runtime::thread::native_stack_size(DEFAULT_STACK) as i32;
    }
    ERROR
}

#[unsafe(no_mangle)]
unsafe extern "C" fn JNI_CreateJavaVM(
    vm: *mut *const c_void,
    env: *mut *mut usize,
    arguments: *const InitArguments,
) -> i32 {
    if jvm_runtime::Vm::get().is_some() {
        return if jvm_jni::is_destroyed() { ERROR } else { EXISTS };
    }
    // SAFETY: C passes room for both results, and its arguments.
    let arguments = unsafe {
        vm.write(std::ptr::null());
        env.write(std::ptr::null_mut());
        &*arguments
    };
    if arguments.version == VERSION_1_1 || !jvm_jni::is_supported_version(arguments.version) {
        return WRONG_VERSION;
    }
    let java_home = launcher_home().or_else(enclosing_home);
    let mut command =
        Command { class_path: class_path::default(&variable_of_vm, false), java_home, ..Command::default() };
    if arguments.ignore_unrecognized != 0 {
        command.vm_options.push(b"-XX:+IgnoreUnrecognizedVMOptions".into());
    }
    let mut exit_hook = None;
    for index in 0..usize::try_from(arguments.option_count).unwrap_or(0) {
        // SAFETY: C passes that many options, each with a string.
        let (option, text) = unsafe {
            let option = &*arguments.options.add(index);
            (option, CStr::from_ptr(option.text).to_bytes())
        };
        match text {
            b"exit" => exit_hook = option.extra,
            // The VM's few messages go to the standard streams, and a crash report ends in `abort` itself.
            b"vfprintf" | b"abort" => {}
            // As with HotSpot, the call does not return.
            b"-Xshare:dump" => {
                Stream::Err.line(NO_ARCHIVE);
                std::process::exit(0)
            }
            _ if let Some(value) = text.strip_prefix(b"-Djava.class.path=") => command.class_path = Some(value.into()),
            _ if let Some(home) = text.strip_prefix(b"-Djava.home=") => command.java_home = Some(path(home).into()),
            _ => command.vm_options.push(text.into()),
        }
    }
    match jvm_sys::float_mode::in_standard(|| create(command, Owner::Vm)) {
        Ok(Some(thread)) => {
            exit_hook.into_iter().for_each(jvm_natives::system::process::set_exit_hook);
            let (java_vm, jni_env) = jvm_jni::leave_attached(thread);
            // SAFETY: C passes room for both results.
            unsafe {
                vm.write(java_vm);
                env.write(jni_env);
            }
            OK
        }
        Ok(None) if jvm_runtime::thread::has_ended() => ERROR,
        Ok(None) => EXISTS,
        Err(failure) => {
            failure.explain();
            ERROR
        }
    }
}

/// If this process is one of a JDK's launchers, such as `bin/java`: that JDK.
fn launcher_home() -> Option<PathBuf> {
    let is_launcher = jvm_sys::library::Library::PROCESS.symbol(c"JLI_Launch").is_some();
    let program = std::env::current_exe().ok().filter(|_| is_launcher)?;
    program.ancestors().nth(2).filter(|home| home.join("bin/java").exists()).map(PathBuf::from)
}

/// If this library lies where a JDK keeps its VM, in `lib/server` or JDK 8's `lib/amd64/server`: that JDK.
fn enclosing_home() -> Option<PathBuf> {
    let library = std::path::absolute(jvm_sys::library::own_file()?).ok()?;
    let libraries = library.ancestors().nth(2).filter(|folder| folder.join("libjava.so").exists())?;
    libraries.ancestors().take(2).find(|folder| folder.ends_with("lib"))?.parent().map(PathBuf::from)
}
