//! Reaching the frames of a thread that an agent names.

use jvm_classfile::access;
use jvm_natives::system::virtual_threads::{CARRIER, stack_of, status_of};
use jvm_runtime::call::Frames;
use jvm_runtime::debug::{Denial, Target};
use jvm_runtime::sync::VIRTUAL_THREAD;
use jvm_runtime::thread::{Activation, Status};
use jvm_runtime::{Local, MethodRef, Obj, Thread, thread};

use crate::call::id_of;
use crate::error::{Error, Result, require};

/// A `jvmtiFrameInfo`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Location {
    pub(crate) method: usize,
    pub(crate) index: i64,
}

impl Location {
    pub(crate) fn of(Activation { method, bci }: Activation) -> Location {
        Location { method: id_of(method), index: if method.access() & access::NATIVE != 0 { -1 } else { bci.into() } }
    }
}

pub(crate) fn is_virtual(object: Obj<'_>) -> bool {
    object.is_a(&VIRTUAL_THREAD)
}

pub(crate) fn is_alive(own: &Thread, object: Obj<'_>) -> bool {
    if is_virtual(object) {
        status_of(own, object) & !(Status::Terminated as i32) != 0
    } else {
        thread::is_alive(object)
    }
}

pub(crate) fn require_alive(thread: &Thread, target: Local) -> Result {
    require(is_alive(thread, thread.obj(target)), Error::ThreadNotAlive)
}

pub(crate) fn is_current(thread: &Thread, target: Local) -> bool {
    thread.owner() == Some(thread.obj(target))
}

/// The platform thread that runs `object` now.
pub(crate) fn carrier_of(object: Obj<'_>) -> Option<Obj<'_>> {
    if is_virtual(object) { object.get_ref(&CARRIER) } else { Some(object) }
}

/// Runs `look` on a thread, which is stopped meanwhile. `None` means that it is alive, but has no frames yet.
pub(crate) fn look_at<R>(
    thread: &mut Thread,
    target: Local,
    look: impl FnOnce(Target<'_>) -> Result<R>,
) -> Result<Option<R>> {
    require_alive(thread, target)?;
    let run =
        |own: &Thread, stack: &Thread, is_copy| look(Target { own, stack, owner: own.obj(target), is_copy }).map(Some);
    if is_current(thread, target) {
        run(thread, thread, false)
    } else if is_virtual(thread.obj(target)) {
        thread.stop_the_world(|own, threads| match stack_of(threads, own.obj(target)) {
            Some(frames) => run(own, &frames, matches!(frames, Frames::Frozen(_))),
            None => Ok(None),
        })
    } else {
        thread
            .handshake(target, |own, other| run(own, other.platform_thread(), false))
            .unwrap_or(Err(Error::ThreadNotAlive))
    }
}

/// [`look_at`], for a function that needs a frame. If that must have a shadow first, it gets one.
pub(crate) fn with_frame<R>(
    thread: &mut Thread,
    target: Local,
    mut look: impl FnMut(Target<'_>) -> Result<Result<R, Denial>>,
) -> Result<R> {
    // Only a thread that is resumed meanwhile needs more than two.
    const ATTEMPTS: usize = 3;
    for _ in 0..ATTEMPTS {
        match look_at(thread, target, &mut look)?.ok_or(Error::NoMoreFrames)? {
            Ok(result) => return Ok(result),
            Err(Denial::NoFrame) => return Err(Error::NoMoreFrames),
            Err(Denial::Opaque) => return Err(Error::OpaqueFrame),
            Err(Denial::Ending) => return Err(Error::Internal),
            Err(Denial::Unshadowed(sketch)) => sketch.finish(thread, target).map_err(|_| {
                thread.clear_exception();
                Error::OutOfMemory
            })?,
        }
    }
    Err(Error::ThreadNotSuspended)
}

/// How many of the innermost frames only mount or unmount a virtual thread. Agents do not see those.
pub(crate) fn hidden_frames(stack: &Thread) -> usize {
    let is_hidden = |method: &MethodRef| match (method.class().name(), method.name()) {
        (b"jdk/internal/vm/Continuation", b"doYield" | b"yield0" | b"yield") => !stack.is_mounted(),
        (b"jdk/internal/vm/Continuation", b"enterSpecial") => true,
        (b"java/lang/VirtualThread", name) => name.starts_with(b"notifyJvmti"),
        _ => false,
    };
    stack.methods().take_while(is_hidden).count()
}

/// The frames that agents see, innermost first.
pub(crate) fn visible_frames(stack: &Thread) -> impl Iterator<Item = Activation> {
    stack.activations().skip(hidden_frames(stack))
}

pub(crate) fn depth_of(depth: i32) -> Result<usize> {
    usize::try_from(depth).map_err(|_| Error::IllegalArgument)
}
