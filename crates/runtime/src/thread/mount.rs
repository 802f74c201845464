//! Mounting one Java stack on another.
//!
//! A continuation has a [`Thread`] and stacks of its own, which never move. Running it switches the carrier to those stacks,
//! and hands over what the carrier lends. Its frames, handles and locks stay where they are while it is suspended, so neither
//! engine knows of continuations.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use super::record::{CURRENT, Thread};
use crate::code::INVALIDATIONS;
use crate::{Obj, release};

/// Why a continuation cannot yield. The numbers are the library's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
pub(crate) enum MountState {
    /// It belongs to no continuation.
    #[default]
    Idle,
    Mounted,
    Suspended,
}

/// How a [`Thread`] stands to its carrier.
#[derive(Default)]
pub(crate) struct Mount {
    /// The one that is running this continuation.
    parent: Cell<Option<NonNull<Thread>>>,
    /// The `Continuation`.
    pub(crate) continuation: Cell<usize>,
    /// Where it left its native stack.
    pub(crate) stack_pointer: Cell<usize>,
    pub(crate) state: Cell<MountState>,
    pub(crate) is_virtual: Cell<bool>,
    /// Whether young collections have it on their list.
    pub(crate) is_dirty: Cell<bool>,
    /// Calls of `Continuation.pin` that have not been undone.
    pub(crate) pins: Cell<u32>,
    /// Calls from the VM or from C that are in progress.
    upcalls: Cell<u32>,
    /// [`INVALIDATIONS`] when its return barrier was last right.
    invalidations: Cell<u64>,
}

impl Thread {
    /// This thread, then those that it is mounted on.
    pub fn with_parents(&self) -> impl Iterator<Item = &Thread> {
        std::iter::successors(Some(self), |thread| thread.parent())
    }

    pub(crate) fn parent(&self) -> Option<&Thread> {
        // SAFETY: a parent waits for its child.
        self.mount.parent.get().map(|parent| unsafe { parent.as_ref() })
    }

    /// The thread whose frames follow this one's in a stack trace. A virtual thread's trace ends with its own.
    pub(crate) fn outer_frames(&self) -> Option<&Thread> {
        self.parent().filter(|_| !self.is_virtual())
    }

    /// Whether this is the continuation of a virtual thread.
    pub fn is_virtual(&self) -> bool {
        self.mount.is_virtual.get()
    }

    /// The frames of this stopped thread's platform thread: its own, unless it runs in a virtual thread.
    pub fn platform_thread(&self) -> &Thread {
        self.with_parents().find(|thread| thread.is_virtual()).and_then(Thread::parent).unwrap_or(self)
    }

    pub fn is_suspended(&self) -> bool {
        self.mount.state.get() == MountState::Suspended
    }

    /// Runs the continuation `inner` on this thread's carrier, until it yields or ends.
    ///
    /// # Safety
    /// `inner` is new, with its stack prepared, or has left its stack through [`Thread::leave`].
    pub(crate) unsafe fn switch_to(&mut self, inner: &mut Thread) {
        debug_assert!(inner.carrier.get().is_null());
        inner.carrier.set(self.carrier.get());
        inner.set_object(self.object());
        inner.mount.parent.set(Some(NonNull::from(&mut *self)));
        inner.mount.state.set(MountState::Mounted);

        self.hand_over(inner);
        // SAFETY: the caller's promise.
        unsafe { jvm_sys::stack::switch(self.mount.stack_pointer.as_ptr(), inner.mount.stack_pointer.get()) };
        inner.hand_over(self);

        inner.mount.parent.set(None);
        inner.set_object(None);
        inner.carrier.set(std::ptr::null());
    }

    /// Makes `next` the one that the carrier executes. Nothing here may poll.
    fn hand_over(&mut self, next: &mut Thread) {
        std::mem::swap(&mut self.loan.tlab, &mut next.loan.tlab);
        next.loan.current.set(self.loan.current.get());
        next.loan.scoped_values.set(self.loan.scoped_values.take());

        let invalidations = INVALIDATIONS.load(Ordering::Relaxed);
        if next.mount.invalidations.replace(invalidations) != invalidations {
            next.stack.update_deopt_barrier();
        }
        // Either a thread that stops the carrier sees `next`, or this one sees its request.
        next.stack_limit.store(next.stack.native_limit, Ordering::Relaxed);
        self.carrier().innermost.store(next, Ordering::SeqCst);
        if self.carrier().must_stop() {
            next.stack_limit.store(usize::MAX, Ordering::Relaxed);
        }
        CURRENT.set(next);
    }

    /// `Continuation.doYield`: returns once the continuation has been resumed, or at once if it is pinned.
    pub fn yield_continuation(&mut self) -> Result<(), Pinned> {
        self.pinned().map_or(Ok(()), Err)?;
        self.leave(MountState::Suspended);
        Ok(())
    }

    pub(crate) fn leave(&mut self, state: MountState) {
        self.mount.state.set(state);
        let parent = self.parent().expect("only a mounted continuation yields");
        // SAFETY: the parent is waiting in `switch_to`.
        unsafe { jvm_sys::stack::switch(self.mount.stack_pointer.as_ptr(), parent.mount.stack_pointer.get()) };
    }

    /// What keeps this thread's frames on their OS thread, if anything does.
    pub fn pinned(&self) -> Option<Pinned> {
        if self.mount.pins.get() != 0 {
            Some(Pinned::CriticalSection)
        } else if self.owns_monitors() && (release().monitors_pin || !self.is_virtual()) {
            Some(Pinned::Monitor)
        } else {
            (self.mount.upcalls.get() != 0 || self.parent().is_none()).then_some(Pinned::Native)
        }
    }

    /// The `Continuation` that this thread runs.
    pub fn continuation(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.mount.continuation.get() as u64) }
    }

    /// Runs `body` without leaving the OS thread. Rust and C frames may rely on its locks and its thread-local state.
    #[inline(always)]
    pub fn pinning<R>(&mut self, body: impl FnOnce(&mut Thread) -> R) -> R {
        self.mount.upcalls.update(|count| count + 1);
        let result = body(self);
        self.mount.upcalls.update(|count| count - 1);
        result
    }
}
