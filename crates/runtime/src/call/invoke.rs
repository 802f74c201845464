//! Calling a method, whichever way it runs.

use jvm_classfile::descriptor;
use jvm_sys::transitions;
use smallvec::SmallVec;

use super::native::call_native;
use super::select::{linker_target, select};
use crate::Value;
use crate::events::Why;
use crate::thread::{Anchor, Frame, FrameKind};
use crate::throw::{ABSTRACT_METHOD_ERROR, ILLEGAL_ARGUMENT, NO_SUCH_METHOD_ERROR};
use crate::{
    BasicType, Cause, Local, MethodKind, MethodRef, Obj, Result, Thread, Thrown, memory, thread, throw, upward,
};

/// Calls exactly this method, whose class must be initialised. Arguments of other types than it declares are an
/// `IllegalArgumentException`.
pub fn exactly(thread: &mut Thread, method: MethodRef, arguments: &[Value]) -> Result<Value> {
    thread.pinning(|thread| unpinned(thread, method, arguments))
}

/// Like [`exactly`], but a virtual thread may yield meanwhile, and so return on another OS thread. If it is frozen, this does
/// not return: the thaw drops the newest privilege, and ends the native method with the outcome. That suits `doPrivileged`.
pub fn unpinned(thread: &mut Thread, method: MethodRef, arguments: &[Value]) -> Result<Value> {
    if !method.class().is_initialized() {
        upward::link_class(thread, method.class())?;
    }
    if !admits(thread, method, arguments)? {
        return Err(wrong_arguments(thread, method));
    }
    // SAFETY: the class is linked, and the references are of the declared classes.
    unsafe { unchecked(thread, method, arguments) }
}

/// Whether each reference among `arguments` is of the class that `method` declares there. As for the verifier, any object
/// will do for an interface.
fn admits(thread: &mut Thread, method: MethodRef, arguments: &[Value]) -> Result<bool> {
    let (receiver, parameters) = arguments.split_at(arguments.len().min((!method.is_static()).into()));
    if receiver.iter().filter_map(|it| it.object()).any(|it| !thread.obj(it).is_instance_of(method.class())) {
        return Ok(false);
    }
    for (value, declared) in parameters.iter().zip(descriptor::parameters(method.descriptor())) {
        let Some(class) = value.object().map(|object| thread.class_of(object)) else { continue };
        // Only the JDK's own loaders may define classes in `java`, and each such name once.
        let is_of_boot = method.class().is_boot()
            || declared[declared.iter().take_while(|&&it| it == b'[').count()..].starts_with(b"Ljava/");
        if !(is_of_boot && class.fits_boot_type(declared)) {
            let declared = upward::class_for_descriptor(thread, method.class(), declared, Cause::Vm)?;
            if !declared.is_interface() && !class.is_subtype_of(declared) {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

#[cold]
pub fn wrong_arguments(thread: &mut Thread, method: MethodRef) -> Thrown {
    throw::new(thread, &ILLEGAL_ARGUMENT, &format!("wrong arguments for {}", method.external_name()))
}

/// [`unpinned`], for a caller that vouches for the classes.
///
/// # Safety
/// The method's class is linked, and each reference is of the class that the method declares there.
pub unsafe fn unchecked(thread: &mut Thread, method: MethodRef, arguments: &[Value]) -> Result<Value> {
    let types = method.argument_types();
    let agree = |(value, basic_type): (&Value, &BasicType)| {
        matches!(value, Value::Ref(_)) == (*basic_type == BasicType::Reference)
    };
    if arguments.len() != types.len() || !arguments.iter().zip(types).all(agree) {
        return Err(wrong_arguments(thread, method));
    }
    if !method.is_static() {
        throw::if_null(thread, arguments[0].object())?;
    }
    let words: SmallVec<[u64; 8]> = arguments.iter().map(|value| value.word(thread)).collect();
    // SAFETY: the words match the signature, and the vector has room for at least five.
    let result = unsafe { upcall(thread, method, words.as_ptr()) }?;
    // SAFETY: the method returned a value of this type just now.
    Ok(unsafe { Value::from_word(thread, method.return_type(), result) })
}

/// Like [`exactly`], but an instance method is dispatched on the first argument.
pub fn virtually(thread: &mut Thread, mut method: MethodRef, arguments: &[Value]) -> Result<Value> {
    if !method.is_static() {
        let receiver = throw::if_null(thread, arguments.first().and_then(|receiver| receiver.object()))?;
        method = select(thread, thread.class_of(receiver), method.class(), method)?;
    }
    exactly(thread, method, arguments)
}

/// Allocates an instance of an initialised class, and runs `constructor` on it.
pub fn construct(thread: &mut Thread, constructor: MethodRef, arguments: &[Value]) -> Result<Local> {
    let object = memory::new_object(thread, constructor.class())?;
    let all: SmallVec<[Value; 8]> = [object.into()].into_iter().chain(arguments.iter().copied()).collect();
    exactly(thread, constructor, &all).map(|_| object)
}

/// [`invoke`] from the VM or from C, which keeps a traced thread out of compiled code.
///
/// # Safety
/// As for [`invoke`].
#[inline(always)]
pub unsafe fn upcall(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Result<u64> {
    // SAFETY: by the caller's promise.
    unsafe {
        if thread.is_traced() {
            thread::interpreter().run(thread, method, arguments)
        } else {
            invoke(thread, method, arguments)
        }
    }
}

/// Calls a method with raw words. The arguments are copied before anything can collect.
///
/// # Safety
/// `arguments` holds one valid word for each of the method's arguments, and five words can be read from it.
#[inline]
pub unsafe fn invoke(thread: &mut Thread, mut method: MethodRef, arguments: *const u64) -> Result<u64> {
    // SAFETY: the caller's promise, which also covers the method that a linker finds.
    unsafe {
        loop {
            if let Some(entry) = method.compiled_entry().filter(|_| method.kind() != MethodKind::Native) {
                return enter_compiled(thread, method, entry, arguments, method.argument_count());
            }
            method = method.current();
            match method.kind() {
                MethodKind::Bytecode => return thread::interpreter().run(thread, method, arguments),
                MethodKind::Native => return call_native(thread, method, arguments),
                MethodKind::Linker(linker) => method = linker_target(thread, method, linker, arguments)?,
                MethodKind::Abstract => return Err(throw_abstract(thread, method, arguments)),
            }
        }
    }
}

/// Runs compiled code above a marker frame.
///
/// # Safety
/// `entry` is installed code of `method`, and the thread has not polled since it was read. `arguments` holds the
/// `count` words that it takes, and five words can be read from it.
#[inline]
pub unsafe fn enter_compiled(
    thread: &mut Thread,
    method: MethodRef,
    entry: usize,
    arguments: *const u64,
    count: usize,
) -> Result<u64> {
    const WORDS: usize = size_of::<Anchor>() / size_of::<u64>();
    let caller = thread.top_frame();
    // SAFETY: the stack's slack has room for a marker. The arguments may lie in the frame that it replaces, so the
    // marker goes after them.
    unsafe {
        let mut marker = Frame::next(caller);
        if arguments == Frame::words(marker) {
            marker = Frame::words(marker).add(count).cast();
        }
        if !thread.has_room_for(marker) {
            return Err(throw::stack_overflow(thread));
        }
        (*marker).caller = caller;
        (*marker).kind = FrameKind::Compiled;
        (*marker).word_count = WORDS as u32;
        let saved = Frame::words(marker).cast::<Anchor>();
        saved.write(thread.stack.anchor.get());
        thread.set_top_frame(marker);
        let result =
            transitions::enter_compiled(method.address(), arguments, count, std::ptr::from_mut(thread) as usize, entry);
        thread.stack.anchor.set(saved.read());
        thread.set_top_frame(caller);
        if thread.has_exception() { Err(Thrown::pending()) } else { Ok(result) }
    }
}

/// # Safety
/// `arguments` starts with the receiver, if the method has one.
#[cold]
unsafe fn throw_abstract(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> Thrown {
    if method.is_deleted() {
        return throw::new(thread, &NO_SUCH_METHOD_ERROR, &format!("'{}'", method.external_name()));
    }
    // SAFETY: an abstract method is an instance method.
    let receiver = unsafe { Obj::from_word(*arguments) }.map_or(method.class(), Obj::class);
    let resolved = upward::resolved_callee(thread).filter(|&it| receiver.select(it) == Some(method)).unwrap_or(method);
    let thrown = match jvm_loader::select_method(receiver.definition(), &resolved.definition()) {
        Err(error) => throw::link_error(thread, error),
        Ok(_) => throw::new(thread, &ABSTRACT_METHOD_ERROR, &format!("'{}'", method.external_name())),
    };
    throw::because(thrown, thread, Why::Selection { receiver, referenced: method.class(), method })
}

/// Where compiled code arrives when it calls a method that is not compiled.
unsafe extern "C" fn from_compiled(thread: &mut Thread, method: MethodRef, arguments: *const u64) -> u64 {
    // SAFETY: compiled code passes the method's arguments, and the adapter always stores five words.
    unsafe { invoke(thread, method, arguments) }.unwrap_or(0)
}

jvm_sys::method_stub!(Thread, leave_compiled => from_compiled);

/// The entry of every method that has no compiled code.
#[inline(always)]
pub(crate) fn runtime_entry() -> usize {
    leave_compiled as *const () as usize
}
