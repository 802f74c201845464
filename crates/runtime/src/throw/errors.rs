//! Making an exception and throwing it.

use std::sync::{Arc, OnceLock};

use jvm_loader::LinkError;
use parking_lot::Mutex;

use super::classes::{
    ARITHMETIC, ARRAY_INDEX_OUT_OF_BOUNDS, ARRAY_STORE, CLASS_CAST, NULL_POINTER, OUT_OF_MEMORY, STACK_OVERFLOW,
};
use crate::base::fail_to_boot;
use crate::events::Why;
use crate::meta::PerClass;
use crate::{ClassRef, Global, KnownClass, Local, Result, Thread, Thrown, emit, release, upward, vm};

/// An exception whose construction fails this many times over means that the class library cannot run at all.
const MAX_THROW_DEPTH: u8 = 16;

/// For when there is no room even for the error.
pub(crate) static SPARE_OUT_OF_MEMORY: OnceLock<Global> = OnceLock::new();

#[cold]
pub fn new(thread: &mut Thread, class: &KnownClass, message: &str) -> Thrown {
    match (release().reword)(class.name(), message).as_deref() {
        Some("") => empty(thread, class),
        reworded => caused(thread, class, reworded.unwrap_or(message), None),
    }
}

/// Throws an exception that has no message.
#[cold]
pub fn empty(thread: &mut Thread, class: &KnownClass) -> Thrown {
    built(thread, |thread| upward::construct_exception(thread, class, None, None))
}

#[cold]
pub(crate) fn caused(thread: &mut Thread, class: &KnownClass, message: &str, cause: Option<Local>) -> Thrown {
    built(thread, |thread| upward::construct_exception(thread, class, Some(message), cause))
}

/// The one place where the loader's errors become Java ones.
#[cold]
pub fn link_error(thread: &mut Thread, error: LinkError) -> Thrown {
    new(thread, &KnownClass::new(error.kind.class_name()), &error.message)
}

/// Throws what `build` makes or, if that fails, whatever it threw.
pub fn built(thread: &mut Thread, build: impl FnOnce(&mut Thread) -> Result<Local>) -> Thrown {
    thread.clear_exception();
    let depth = thread.stack.throw_depth.replace(thread.stack.throw_depth.get() + 1);
    assert!(depth < MAX_THROW_DEPTH, "the class library cannot construct exceptions");
    let thrown = thread.scope(|thread| build(thread).map_or_else(|thrown| thrown, |built| thread.throw(built)));
    thread.stack.throw_depth.set(depth);
    thrown
}

/// The object, or else a `NullPointerException`.
#[inline(always)]
pub fn if_null(thread: &mut Thread, object: Option<Local>) -> Result<Local> {
    object.ok_or_else(|| null_pointer(thread))
}

/// The library asks for the helpful message later, through the backtrace.
pub fn null_pointer(thread: &mut Thread) -> Thrown {
    empty(thread, &NULL_POINTER)
}

pub fn index_out_of_bounds(thread: &mut Thread, index: i32, length: i32) -> Thrown {
    new(thread, &ARRAY_INDEX_OUT_OF_BOUNDS, &format!("Index {index} out of bounds for length {length}"))
}

pub fn division_by_zero(thread: &mut Thread) -> Thrown {
    new(thread, &ARITHMETIC, "/ by zero")
}

pub fn class_cast(thread: &mut Thread, from: ClassRef, to: ClassRef) -> Thrown {
    because(new(thread, &CLASS_CAST, &cast_message(from, to)), thread, Why::Cast { from, to: Some(to) })
}

/// Each class remembers its last, as writing one takes longer than all the rest of throwing.
fn cast_message(from: ClassRef, to: ClassRef) -> Arc<str> {
    type Failure = (ClassRef, Arc<str>);
    static LAST: PerClass<Mutex<Option<Failure>>> = PerClass::new();
    let mut last = LAST.of(&from).lock();
    if let Some((_, message)) = last.as_ref().filter(|(target, _)| *target == to) {
        return message.clone();
    }
    let message: Arc<str> = jvm_loader::describe_cast(from.definition(), to.definition()).into();
    *last = (to.is_permanent() && vm().is_booted()).then(|| (to, message.clone()));
    message
}

pub fn array_store(thread: &mut Thread, value: ClassRef) -> Thrown {
    because(new(thread, &ARRAY_STORE, &value.external_name()), thread, Why::Cast { from: value, to: None })
}

/// Runs no Java code, as there is no stack for it.
#[cold]
pub fn stack_overflow(thread: &mut Thread) -> Thrown {
    let class = STACK_OVERFLOW.loaded().expect("the stack overflowed during bootstrap");
    thread.clear_exception();
    thread.scope(|thread| match upward::unconstructed_error(thread, class, None) {
        Ok(error) => thread.throw(error),
        Err(thrown) => thrown,
    })
}

/// Runs no Java code. If there is no room even for the error, it throws one that was made at start-up.
#[cold]
pub fn out_of_memory(thread: &mut Thread, message: &str) -> Thrown {
    let (Some(spare), Some(class)) = (SPARE_OUT_OF_MEMORY.get(), OUT_OF_MEMORY.loaded()) else {
        fail_to_boot("Too small maximum heap");
    };
    if thread.stack.out_of_memory.replace(true) {
        return thread.throw_obj(spare.get(thread).expect("the slot is strong"));
    }
    tracing::info!(message, "out of memory");
    thread.clear_exception();
    emit!(OutOfMemory { thread, message });
    let thrown = thread.scope(|thread| match upward::unconstructed_error(thread, class, Some(message)) {
        Ok(error) => thread.throw(error),
        Err(thrown) => thrown,
    });
    thread.stack.out_of_memory.set(false);
    thrown
}

/// Throws `StackOverflowError` unless the native stack has room. Every recursive path in the VM calls this.
#[inline(always)]
pub fn check_stack(thread: &mut Thread) -> Result<()> {
    if thread.has_stack() { Ok(()) } else { Err(stack_overflow(thread)) }
}

/// Says why the thread's exception was thrown.
#[cold]
pub fn because(thrown: Thrown, thread: &Thread, why: Why<'_>) -> Thrown {
    emit!(Thrown { thread, why });
    thrown
}
