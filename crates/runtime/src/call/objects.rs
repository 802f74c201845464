//! Making objects where that runs Java code.

use std::sync::OnceLock;

use super::invoke::unchecked;
use super::known::{KnownMethod, Load};
use crate::Value;
use crate::meta::{CLONEABLE, PerClass, STRING, THROWABLE};
use crate::object::LONGEST_COPY;
use crate::throw::{CLONE_NOT_SUPPORTED, NO_SUCH_METHOD_ERROR};
use crate::{Cause, ClassRef, KnownClass, Local, MethodRef, Result, Thread, memory, throw, upward, vm};

pub(crate) static FINALIZER: KnownClass = KnownClass::new("java/lang/ref/Finalizer");

static REGISTER_FINALIZER: KnownMethod = KnownMethod::new(&FINALIZER, "register", "(Ljava/lang/Object;)V");

/// JLS §12.6.1: an object becomes finalizable when `Object`'s constructor has completed on it, or as a clone.
pub fn make_finalizable(thread: &mut Thread, object: Local) -> Result<()> {
    if thread.class_of(object).has_finalizer() {
        REGISTER_FINALIZER.call(thread, &[object.into()])?;
    }
    Ok(())
}

/// `Object.clone`.
pub fn clone_object(thread: &mut Thread, original: Local) -> Result<Local> {
    let class = thread.class_of(original);
    let copy = if class.is_array() {
        let length = thread.obj(original).length() as i32;
        let copy = memory::new_array(thread, class, length)?;
        if length > LONGEST_COPY {
            return memory::copy_array(thread, Some(original), 0, Some(copy), 0, length).map(|()| copy);
        }
        copy
    } else if thread.obj(original).is_a(&CLONEABLE) && !thread.obj(original).is_a(&crate::meta::REFERENCE) {
        memory::new_object(thread, class)?
    } else {
        return Err(throw::new(thread, &CLONE_NOT_SUPPORTED, &class.external_name()));
    };
    // SAFETY: the copy has the class and length of the original, and only this thread can reach it.
    unsafe { jvm_heap::access::clone(&vm().heap, thread.obj(original).ptr(), thread.obj(copy).ptr()) };
    make_finalizable(thread, copy).map(|()| copy)
}

static INIT_CAUSE: KnownMethod =
    KnownMethod::new(&THROWABLE, "initCause", "(Ljava/lang/Throwable;)Ljava/lang/Throwable;");

/// Constructs an exception with the constructor that takes a message, or nothing.
pub fn new_exception(
    thread: &mut Thread,
    class: ClassRef,
    message: Option<Local>,
    cause: Option<Local>,
) -> Result<Local> {
    upward::initialize(thread, class, Cause::Vm)?;
    let constructor = exception_constructor(thread, class, message.is_some())?;
    let exception = memory::new_object(thread, class)?;
    let arguments: [Value; 2] = [exception.into(), message.into()];
    assert!(message.is_none_or(|message| thread.obj(message).is_a(&STRING)));
    // SAFETY: the class is initialised, or being so. The constructor takes an instance of it, and perhaps a string.
    thread.pinning(|thread| unsafe { unchecked(thread, constructor, &arguments[..constructor.argument_count()]) })?;
    if cause.is_some() {
        INIT_CAUSE.call(thread, &[exception.into(), cause.into()])?;
    }
    Ok(exception)
}

fn exception_constructor(thread: &mut Thread, class: ClassRef, has_message: bool) -> Result<MethodRef> {
    static CONSTRUCTORS: PerClass<[OnceLock<Option<MethodRef>>; 2]> = PerClass::new();
    let descriptor = if has_message { "(Ljava/lang/String;)V" } else { "()V" };
    let known = &CONSTRUCTORS.of(&class)[usize::from(has_message)];
    known.get_or_init(|| class.declared_method(b"<init>", descriptor.as_bytes())).ok_or_else(|| {
        throw::new(thread, &NO_SUCH_METHOD_ERROR, &format!("{class:?}: method '<init>{descriptor}' not found"))
    })
}

/// [`new_exception`] for a class of the library.
pub(crate) fn construct_exception(
    thread: &mut Thread,
    class: &KnownClass,
    message: Option<&str>,
    cause: Option<Local>,
) -> Result<Local> {
    let class = class.load(thread)?;
    let message = message.map(|message| memory::new_string(thread, message)).transpose()?;
    new_exception(thread, class, message, cause)
}
