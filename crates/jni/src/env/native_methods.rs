//! Running a native method that is written in C.

use std::sync::atomic::{AtomicUsize, Ordering};

use jvm_runtime::base::log;
use jvm_runtime::call::{Arguments, Binding, NativeBody, Stub};
use jvm_runtime::meta::PerMethod;
use jvm_runtime::{BasicType, Local, MethodKind, MethodRef, Result, Thread, Thrown, emit, flags};
use jvm_sys::c_calls::{Call, MOST_INTEGERS, Registers, call_directly};

use super::checked;
use crate::environment::{Callee, InC, env_of};
use crate::shuffle::Shuffle;

static C_FUNCTIONS: PerMethod<CFunction> = PerMethod::new();

/// A native method's C function, and what its stub knows of the arguments.
struct CFunction {
    address: AtomicUsize,
    /// A bit for each of the first arguments that is a reference.
    references: u16,
    /// Unused unless there are floating-point arguments.
    shuffle: Shuffle,
}

/// Whether this stopped thread is in C code: a JNI method, a foreign function, or what attached it.
pub fn is_in_foreign_code(thread: &Thread) -> bool {
    thread.methods().next().is_none_or(|method| {
        method.kind() == MethodKind::Native
            && (C_FUNCTIONS.get(&method).is_some() || matches!(method.name(), b"linkToNative" | b"invokeNative"))
    })
}

fn is_float(basic_type: &BasicType) -> bool {
    matches!(basic_type, BasicType::Float | BasicType::Double)
}

/// How a native method has got its implementation.
pub(crate) enum Found {
    /// By `RegisterNatives`, or in the VM's own table.
    Registered,
    InLibrary,
}

/// `-verbose:jni`
pub(crate) fn log_binding(method: MethodRef, found: Found) {
    if log::LOGS_BINDINGS.load(Ordering::Relaxed) {
        let name =
            format!("{}.{}", method.class().external_name(), jvm_classfile::mutf8::to_string_lossy(method.name()));
        log::print(&match found {
            Found::Registered => format!("[Registering JNI native method {name}]\n"),
            Found::InLibrary => format!("[Dynamic-linking native method {name} ... JNI]\n"),
        });
    }
}

/// Records `address` as that of the method's C code, and returns what to bind the method to.
pub(crate) fn implement(thread: &mut Thread, method: MethodRef, mut address: usize) -> Binding {
    emit!(NativeBinding { thread, method, address: &mut address });
    let types = method.argument_types();
    let bits = types.iter().zip(0..u16::BITS).map(|(&it, index)| u16::from(it == BasicType::Reference) << index);
    let indices = |floats: bool| (0..types.len()).filter(move |&index| is_float(&types[index]) == floats);
    let shuffle = Shuffle::new(indices(false).enumerate(), indices(true).enumerate());
    let function = CFunction { address: address.into(), references: bits.sum(), shuffle: shuffle.unwrap_or_default() };
    C_FUNCTIONS.insert(&method, function).address.store(address, Ordering::Release);
    if flags().check_jni_calls {
        return Binding::new(checked::run_native);
    }
    let stub = shuffle.and_then(|_| match (method.is_static(), types.iter().any(is_float)) {
        (false, false) => Stub::of::<Direct<false, false>>(method),
        (false, true) => Stub::of::<Direct<false, true>>(method),
        (true, false) => Stub::of::<Direct<true, false>>(method),
        (true, true) => Stub::of::<Direct<true, true>>(method),
    });
    Binding { function: run, stub }
}

#[inline(always)]
fn function_of(method: &MethodRef) -> &CFunction {
    C_FUNCTIONS.get(method).expect("the method has been implemented")
}

/// Calls a function of any signature.
pub(crate) fn run(thread: &mut Thread, arguments: Arguments) -> Result<u64> {
    let method = arguments.method();
    let mut call = Call::default();
    call.integer(env_of(thread) as u64);
    if method.is_static() {
        // SAFETY: the method has just been called.
        call.integer(unsafe { arguments.add_mirror(method.class()) } as u64);
    }
    for (index, basic_type) in method.argument_types().iter().enumerate() {
        let word = arguments.word(index);
        match basic_type {
            _ if is_float(basic_type) => call.float(word),
            BasicType::Reference if word != 0 => call.integer(arguments.slot(index) as u64),
            _ => call.integer(word),
        }
    }
    let address = function_of(&method).address.load(Ordering::Acquire);
    // SAFETY: the library that supplied the function vouches for its signature.
    unsafe {
        let in_c = InC::begin(thread, Callee { method: Some(method), hot_function: None });
        let result = call.make(address);
        in_c.end();
        outcome(thread, method, result)
    }
}

/// Calls a function whose floating-point arguments all fit in registers.
struct Direct<const IS_STATIC: bool, const HAS_FLOATS: bool>;

impl<const IS_STATIC: bool, const HAS_FLOATS: bool> NativeBody for Direct<IS_STATIC, HAS_FLOATS> {
    #[inline(always)]
    fn run<const N: usize>(
        thread: &mut Thread,
        method: MethodRef,
        arguments: Arguments,
        mut words: [u64; N],
    ) -> Result<u64> {
        let function = function_of(&method);
        if function.references != 0 {
            for (index, word) in words.iter_mut().enumerate() {
                let is_object = (function.references >> index & 1 != 0) & (*word != 0);
                *word = std::hint::select_unpredictable(is_object, arguments.slot(index) as u64, *word);
            }
        }
        let word = |index: usize| words.get(index).copied().unwrap_or(0);
        let shuffled = if HAS_FLOATS { Some(function.shuffle.apply::<N>(word)) } else { None };
        let (words, floats) = shuffled.map_or((words, None), |(integers, floats)| (integers, Some(floats)));
        let address = function.address.load(Ordering::Acquire);
        // SAFETY: the method has just been called, and the library that supplied the function vouches for its signature.
        unsafe {
            let class = if IS_STATIC { arguments.add_mirror(method.class()) as u64 } else { 0 };
            let in_c = InC::begin(thread, Callee { method: Some(method), hot_function: Some(address) });
            let (mut integers, first) = ([class; MOST_INTEGERS], 1 + usize::from(IS_STATIC));
            integers[0] = in_c.env() as u64;
            integers[first..first + N].copy_from_slice(&words);
            let result = call_directly(address, &integers[..first + N], floats);
            in_c.end();
            outcome(thread, method, result)
        }
    }
}

/// # Safety
/// The method's function has just returned this.
#[inline(always)]
unsafe fn outcome(thread: &Thread, method: MethodRef, result: Registers) -> Result<u64> {
    match method.return_type() {
        _ if thread.has_exception() => Err(Thrown::pending()),
        BasicType::Int | BasicType::Long => Ok(result.integer),
        // SAFETY: the caller's promise.
        basic_type => Ok(unsafe { word_from_c(thread, basic_type, result) }),
    }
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
