//! Running a native method that is written in C.

use std::sync::atomic::Ordering;

use jvm_runtime::native::{Arguments, NativeFn};
use jvm_runtime::{BasicType, Local, MethodRef, Result, Thread, Thrown, vm};
use jvm_sys::c_calls::{Call, Registers};

use super::checked;

/// Records `function` as the method's C code, and returns what to bind the method to.
pub(crate) fn implement(method: MethodRef, function: usize) -> NativeFn {
    method.details().foreign_function.store(function, Ordering::Release);
    if vm().options.troubleshooting.check_jni { checked::run_native } else { run }
}

pub(crate) fn run(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    let method = arguments.method();
    let mut call = Call::default();
    call.integer(thread.jni_env() as u64);
    if method.is_static() {
        call.integer(thread.mirror(method.class()).root() as u64);
    }
    for (index, basic_type) in method.argument_types().iter().enumerate() {
        let word = arguments.word(index);
        match basic_type {
            BasicType::Float | BasicType::Double => call.float(word),
            BasicType::Reference if word != 0 => call.integer(arguments.slot(index) as u64),
            _ => call.integer(word),
        }
    }
    let function = method.details().foreign_function.load(Ordering::Acquire);
    // The class library's own code, such as that of `StrictMath`, needs Java's mode.
    if !method.class().is_boot() {
        thread.resume_foreign_float_mode();
    }
    // SAFETY: the library that supplied the function vouches for its signature.
    let result = in_c(thread, || unsafe { call.make(function) });
    if thread.has_exception() {
        return Err(Thrown::pending());
    }
    // SAFETY: as above.
    Ok(unsafe { word_from_c(thread, method.return_type(), result) })
}

/// Runs C code that may use JNI, parked and in a local frame of its own.
#[inline(always)]
fn in_c<R>(thread: &mut Thread, body: impl FnOnce() -> R) -> R {
    let outer = thread.open_local_frame();
    let critical_depth = thread.critical_depth.take();
    // SAFETY: C reaches the heap only through JNI, which makes the thread run first.
    unsafe { thread.leave_running() };
    let result = body();
    thread.suspend_foreign_float_mode();
    if thread.critical_depth.replace(critical_depth) == 0 {
        // SAFETY: it is parked, as C left no critical section open.
        unsafe { thread.enter_running() };
    }
    thread.close_local_frame(outer);
    result
}

/// A C value as the VM's word. C leaves the bits above a narrow type undefined.
///
/// # Safety
/// The value is of this type.
#[inline]
pub(crate) unsafe fn word_from_c(thread: &Thread, basic_type: BasicType, value: Registers) -> u64 {
    let Registers { integer, float } = value;
    match basic_type {
        BasicType::Void => 0,
        BasicType::Boolean => (integer as u8 != 0).into(),
        BasicType::Byte => integer as i8 as u64,
        BasicType::Char => (integer as u16).into(),
        BasicType::Short => integer as i16 as u64,
        BasicType::Int | BasicType::Long => integer,
        BasicType::Float | BasicType::Double => float.to_bits(),
        // SAFETY: a `jobject` is null or a root.
        BasicType::Reference => thread.word(unsafe { Local::from_root(integer as *mut usize) }),
    }
}
