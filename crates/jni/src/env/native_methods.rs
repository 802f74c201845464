//! Running a native method that is written in C.

use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_runtime::call::{Arguments, NativeFn};
use jvm_runtime::meta::PerMethod;
use jvm_runtime::{BasicType, Local, MethodKind, MethodRef, Result, Thread, Thrown, flags};
use jvm_sys::c_calls::{Call, Registers};

use super::checked;
use crate::environment::{Environment, env_of};

/// The address of each native method's C function.
static C_FUNCTIONS: PerMethod<AtomicUsize> = PerMethod::new();

/// Whether this stopped thread is in C code: a JNI method, a foreign function, or what attached it.
pub fn is_in_foreign_code(thread: &Thread) -> bool {
    thread.methods().next().is_none_or(|method| {
        method.kind() == MethodKind::Native && (C_FUNCTIONS.get(&method).is_some() || method.name() == b"linkToNative")
    })
}

/// Records `function` as the method's C code, and returns what to bind the method to.
pub(crate) fn implement(method: MethodRef, function: usize) -> NativeFn {
    C_FUNCTIONS.of(&method).store(function, Ordering::Release);
    if flags().check_jni_calls { checked::run_native } else { run }
}

pub(crate) fn run(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    let method = arguments.method();
    let mut call = Call::default();
    call.integer(env_of(thread) as u64);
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
    let function = C_FUNCTIONS.of(&method).load(Ordering::Acquire);
    // The class library's own code, such as that of `StrictMath`, needs Java's mode.
    if !method.class().is_boot() {
        Environment::of(thread).resume_float_mode();
    }
    // SAFETY: the library that supplied the function vouches for its signature.
    let result = in_c(thread, || unsafe { call.make(function) });
    if thread.has_exception() {
        return Err(Thrown::pending());
    }
    // SAFETY: as above.
    Ok(unsafe { word_from_c(thread, method.return_type(), result) })
}

/// Runs C code that may use JNI, standing aside and in a local frame of its own.
#[inline(always)]
fn in_c<R>(thread: &mut Thread, body: impl FnOnce() -> R) -> R {
    // SAFETY: a thread that is in C stays on its carrier.
    let environment = unsafe { Environment::at(env_of(thread)) };
    let (outer, critical_depth) = (environment.frames.open(thread), environment.critical_depth.take());
    // SAFETY: C reaches the heap only through JNI, which makes the thread run first.
    unsafe { thread.leave_running() };
    let result = body();
    environment.suspend_float_mode();
    if environment.critical_depth.replace(critical_depth) == 0 {
        // SAFETY: it stands aside, as C left no critical section open.
        unsafe { thread.enter_running() };
    }
    environment.frames.close(outer);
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
