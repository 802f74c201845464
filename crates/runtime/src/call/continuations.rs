//! Running continuations, on which the library builds virtual threads.

use std::ptr::NonNull;

use super::invoke::invoke;
use super::known::{KnownMethod, Load};
use super::stack_pool::STACK_POOL;
use crate::thread::MountState;
use crate::throw::{ILLEGAL_STATE, OUT_OF_MEMORY};
use crate::{Global, KnownClass, KnownField, Local, Obj, Reference, Result, Thread, sync, throw};

static CONTINUATION: KnownClass = KnownClass::new("jdk/internal/vm/Continuation");

static ENTER: KnownMethod = KnownMethod::new(&CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");

/// The address of its [`Thread`], from its first run until it is done.
static STACK: KnownField<i64> = KnownField::new(&CONTINUATION, "vmstack");

/// The library takes a continuation to be under way if this holds a chunk that is not empty.
static TAIL: KnownField<Reference> = KnownField::new(&CONTINUATION, "tail");

static CHUNK: KnownClass = KnownClass::new("jdk/internal/vm/StackChunk");

static CHUNK_BOTTOM: KnownField<i32> = KnownField::new(&CHUNK, "bottom");

/// The `Thread` of a `Continuation` that has started and is not done. It must be suspended and stay so, or else the
/// world must be stopped.
pub fn thread_of_continuation<'t>(continuation: Obj<'t>) -> Option<&'t Thread> {
    // SAFETY: continuations' threads are never freed.
    unsafe { (continuation.get(&STACK) as *const Thread).as_ref() }
}

/// `Continuation.enterSpecial`: starts or resumes a continuation, and returns when it yields or ends.
pub fn run_continuation(thread: &mut Thread, continuation: Local, is_virtual: bool) -> Result<()> {
    let chunk = full_chunk(thread)?;
    let inner = match NonNull::new(thread.obj(continuation).get(&STACK) as *mut Thread) {
        Some(inner) => inner,
        None => start_continuation(thread, continuation, is_virtual)?,
    };
    // SAFETY: the library lets one thread at a time mount a continuation.
    let inner = unsafe { &mut *inner.as_ptr() };
    thread.set_field(continuation, &TAIL, None);
    if !is_virtual {
        // It is the same thread to Java.
        inner.id = thread.id;
    }
    // SAFETY: the continuation is new, or has yielded.
    unsafe { thread.switch_to(inner) };
    if inner.is_suspended() {
        thread.set_field(continuation, &TAIL, Some(chunk));
        STACK_POOL.note_suspended(inner);
        return Ok(());
    }
    let uncaught = inner.exception().map(|exception| thread.throw_obj(exception));
    thread.obj(continuation).set(&STACK, 0);
    sync::release_all_monitors(inner);
    STACK_POOL.keep_as_spare(thread.carrier(), Some(inner));
    uncaught.map_or(Ok(()), Err)
}

/// One chunk stands for the frames of every suspended continuation.
fn full_chunk(thread: &mut Thread) -> Result<Local> {
    if STACK_POOL.chunk.get().is_none() {
        let chunk = CHUNK.allocate(thread)?;
        thread.obj(chunk).set(&CHUNK_BOTTOM, 1);
        STACK_POOL.chunk.get_or_init(|| Global::strong(Some(thread.obj(chunk))));
    }
    Ok(STACK_POOL.chunk.get().and_then(|chunk| thread.local_of(chunk)).expect("the slot is strong"))
}

fn start_continuation(thread: &mut Thread, continuation: Local, is_virtual: bool) -> Result<NonNull<Thread>> {
    let Some(inner) = thread.carrier().spare_stack.take().or_else(|| STACK_POOL.take()) else {
        return Err(throw::new(thread, &OUT_OF_MEMORY, "unable to reserve the stack of a virtual thread"));
    };
    // SAFETY: nothing else has the thread.
    let new = unsafe { &mut *inner.as_ptr() };
    new.id = thread.carrier().next_id();
    new.mount.is_virtual.set(is_virtual);
    new.mount.continuation.set(thread.obj(continuation).address());
    // SAFETY: its native stack ends where its frames begin, and is unused.
    new.mount.stack_pointer.set(unsafe { jvm_sys::stack::prepare(new.stack.frames.start(), inner, begin) });
    thread.obj(continuation).set(&STACK, inner.as_ptr() as i64);
    Ok(inner)
}

/// `Continuation.pin` and `unpin`, which do nothing outside a continuation.
pub fn change_pins(thread: &mut Thread, change: i32) -> Result<()> {
    match thread.mount.pins.get().checked_add_signed(change) {
        _ if thread.parent().is_none() => {}
        Some(pins) => thread.mount.pins.set(pins),
        None => return Err(throw::new(thread, &ILLEGAL_STATE, if change < 0 { "Not pinned" } else { "Pin overflow" })),
    }
    Ok(())
}

/// The first function on a continuation's stack.
extern "C" fn begin(thread: &mut Thread) -> ! {
    // An uncaught exception stays pending, for the parent to take.
    let _ = ENTER.get(thread).and_then(|enter| {
        let arguments = [thread.mount.continuation.get() as u64, 0, 0, 0, 0];
        // SAFETY: it takes the continuation and a `boolean`.
        unsafe { invoke(thread, enter, arguments.as_ptr()) }
    });
    thread.leave(MountState::Idle);
    unreachable!("a continuation that is done is never resumed")
}
