//! Running continuations, on which the library builds virtual threads.
//!
//! A continuation starts as a guest on its parent's stacks, which cannot fail, and is frozen when it yields. One that does
//! so often may get stacks from the [pool](super::stack_pool), and then yields by switching stacks.

use std::ptr::NonNull;

use super::invoke::invoke;
use super::known::KnownMethod;
use super::stack_pool::{STACK_POOL, claim, owner, set_owner};
use super::thaw::thaw_and_run;
use crate::base::interests;
use crate::memory::{CONTINUATION, Chunk};
use crate::thread::{Copied, MountState, Pinned, Sequel};
use crate::throw::ILLEGAL_STATE;
use crate::{Local, Obj, Result, Thread, emit, memory, sync, throw};

static ENTER: KnownMethod = KnownMethod::new(&CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");

/// Whether a continuation asks for stacks of its own at this thaw. One that has been refused asks less often.
fn asks_for_stacks(thaws: u32) -> bool {
    matches!(thaws, 8 | 24) || thaws.is_multiple_of(64)
}

/// `Continuation.enterSpecial`: starts or resumes a continuation, and returns when it yields or ends.
pub fn run_continuation(thread: &mut Thread, continuation: Local, is_virtual: bool) -> Result<()> {
    let suspended = claim(thread, continuation);
    let (inner, size) = match suspended {
        Some(inner) => (inner, 0),
        None => find_stacks(thread, continuation, is_virtual)?,
    };
    // SAFETY: it has been claimed, or was idle.
    let inner = unsafe { &mut *inner.as_ptr() };
    let chunk = Chunk::of(thread.obj(continuation)).inspect(|chunk| chunk.set_suspended(false));
    let begin = if chunk.is_some() { thaw_and_run } else { begin };
    if !is_virtual {
        // It is the same thread to Java.
        inner.id = thread.id;
    } else if chunk.is_none() {
        inner.id = thread.carrier().next_id();
    }
    inner.mount.has_run.set(true);
    if suspended.is_some() {
        // SAFETY: it has yielded on these stacks.
        unsafe { thread.switch_to(inner) };
    } else {
        inner.mount.is_virtual.set(is_virtual);
        inner.mount.continuation.set(thread.obj(continuation).address());
        set_owner(thread.obj(continuation), Some(inner));
        // SAFETY: it has no frames, and room for the frozen ones.
        unsafe { thread.start(inner, size, begin) };
    }

    let mut uncaught = None;
    if inner.mount.sequel.get().is_some() {
        Chunk::of(thread.obj(continuation)).expect("its first yield has frozen it").set_suspended(true);
        if !is_virtual && interests::any(interests::FRAME_EXITS) {
            // Another thread may resume it, at any height.
            emit!(FrameDropping { thread: &*thread });
            thread.forget_exits_from(thread.height());
        }
        if !inner.mount.is_guest.get() {
            inner.mount.set(MountState::Suspended);
            return Ok(());
        }
    } else {
        uncaught = inner.exception().map(|exception| thread.throw_obj(exception));
        sync::release_all_monitors(inner);
    }
    set_owner(thread.obj(continuation), None);
    STACK_POOL.give_back(thread.carrier(), inner);
    uncaught.map_or(Ok(()), Err)
}

/// An idle thread for a continuation that is new or frozen, and the bytes of its native stack that the frames take.
fn find_stacks(thread: &mut Thread, continuation: Local, is_virtual: bool) -> Result<(NonNull<Thread>, usize)> {
    let Some(chunk) = Chunk::of(thread.obj(continuation)) else { return Ok((STACK_POOL.guest_of(thread), 0)) };
    chunk.prefetch();
    // SAFETY: it is frozen, and the library lets one thread at a time mount it.
    let image = unsafe { chunk.image() };
    let (size, fits_here) = (image.native_size(), image.fits(thread, is_virtual));
    if (asks_for_stacks(chunk.count_thaw()) || !fits_here)
        && let Some(own) = STACK_POOL.take(thread)
    {
        // SAFETY: as above.
        if Chunk::of(thread.obj(continuation)).is_some_and(|chunk| unsafe { chunk.image() }.fits(own, is_virtual)) {
            return Ok((own.into(), size));
        }
        STACK_POOL.give_back(thread.carrier(), own);
    }
    if fits_here { Ok((STACK_POOL.guest_of(thread), size)) } else { Err(throw::stack_overflow(thread)) }
}

/// The first function of a new continuation.
unsafe extern "C" fn begin(thread: &mut Thread, _: usize) -> ! {
    let _ = thread.pinning(|thread| ENTER.get(thread)).and_then(|enter| {
        let arguments = [thread.mount.continuation.get() as u64, 0, 0, 0, 0];
        // SAFETY: it takes the continuation and a `boolean`.
        unsafe { invoke(thread, enter, arguments.as_ptr()) }
    });
    thread.end_continuation()
}

/// `Continuation.doYield`: returns once the continuation has been resumed, or at once if it is pinned.
#[inline]
pub fn yield_continuation(thread: &mut Thread) -> Result<Option<Pinned>> {
    let pinned = thread.pinned();
    if pinned.is_none() {
        memory::prepare_to_yield(thread, Sequel { finish: |_, _| Ok(0), word: 0 })?;
        thread.leave();
    }
    Ok(pinned)
}

/// `Continuation.pin` and `unpin`, which do nothing outside a continuation.
pub fn change_pins(thread: &mut Thread, change: i32) -> Result<()> {
    if thread.change_pins(change) {
        return Ok(());
    }
    Err(throw::new(thread, &ILLEGAL_STATE, if change < 0 { "Not pinned" } else { "Pin overflow" }))
}

/// The frames of a thread or a continuation, to look at.
pub enum Frames<'t> {
    OnStack(&'t Thread),
    Frozen(Copied<'t>),
}

impl std::ops::Deref for Frames<'_> {
    type Target = Thread;

    fn deref(&self) -> &Thread {
        match self {
            Frames::OnStack(thread) => thread,
            Frames::Frozen(copied) => copied,
        }
    }
}

/// The frames of a `Continuation` that has started and is not done. `threads` are all the threads, and are stopped.
pub fn frames_of_stopped<'t>(threads: &[&'t Thread], continuation: Obj<'t>) -> Option<Frames<'t>> {
    let Some(own) = owner(continuation) else { return frozen_frames(continuation).map(Frames::Frozen) };
    // It may be running a continuation of its own.
    let runs_in = |thread: &&Thread| thread.with_parents().any(|outer| std::ptr::eq(outer, own));
    Some(Frames::OnStack(threads.iter().copied().find(runs_in).unwrap_or(own)))
}

fn frozen_frames(continuation: Obj<'_>) -> Option<Copied<'_>> {
    // SAFETY: it is suspended and has no stacks, and the callers keep it from being resumed.
    Chunk::of(continuation).filter(|chunk| chunk.is_suspended()).map(|chunk| unsafe { chunk.copy() })
}

/// Runs `look` on this thread and on the frames of a `Continuation`, if that is suspended. The library keeps it from being
/// resumed meanwhile.
pub fn look_at_suspended<R>(
    thread: &mut Thread,
    continuation: Local,
    look: impl FnOnce(&Thread, &Thread) -> R,
) -> Option<R> {
    Chunk::of(thread.obj(continuation)).filter(|chunk| chunk.is_suspended())?;
    let Some(suspended) = claim(thread, continuation) else {
        return frozen_frames(thread.obj(continuation)).map(|frames| look(thread, &frames));
    };
    // SAFETY: it has been claimed.
    let suspended = unsafe { suspended.as_ref() };
    let result = look(thread, suspended);
    suspended.mount.set(MountState::Suspended);
    Some(result)
}
