//! Mounting one Java stack on another.
//!
//! A continuation runs in a [`Thread`] of its own, and mounting it hands over what the carrier lends. That thread has stacks
//! of its own, or is a *guest* on the unused parts of its parent's. Frames stay on their own stacks while they are suspended.
//! A guest's must be [frozen](super::image) before it yields.

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering;

use jvm_lockfree::Claim;
use jvm_sys::stack;

use super::exception::Thrown;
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

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
pub(crate) enum MountState {
    /// It belongs to no continuation.
    Idle,
    Mounted,
    Suspended,
    /// It is suspended, and one thread has the right to read, mount or freeze it.
    Claimed,
}

/// What is left of the call in which a continuation yields. If its frames are frozen, the Rust frames of that call are
/// forgotten, and `finish` runs in their place. So they may own nothing but what `word` stands for.
#[derive(Clone, Copy)]
pub(crate) struct Sequel {
    pub(crate) finish: unsafe fn(&mut Thread, usize) -> Result<u64, Thrown>,
    pub(crate) word: usize,
}

/// How a [`Thread`] stands to its carrier.
#[derive(Default)]
pub(crate) struct Mount {
    /// The one that is running this continuation.
    parent: Cell<Option<NonNull<Thread>>>,
    /// The `Continuation`.
    pub(crate) continuation: Cell<usize>,
    /// Where it left its native stack.
    stack_pointer: Cell<usize>,
    state: Claim,
    pub(crate) is_virtual: Cell<bool>,
    pub(crate) is_guest: Cell<bool>,
    /// Whether it has been resumed since the pool of stacks last looked.
    pub(crate) has_run: Cell<bool>,
    /// Calls of `Continuation.pin` that have not been undone, and the agents' raw monitors that it owns.
    pub(crate) pins: Cell<u32>,
    /// Calls from the VM or from C that are in progress.
    upcalls: Cell<u32>,
    /// [`INVALIDATIONS`] when its return barrier was last right.
    pub(super) invalidations: Cell<u64>,
    /// How it goes on after its last yield. `None` means that it has ended.
    pub(crate) sequel: Cell<Option<Sequel>>,
}

impl Mount {
    #[inline]
    pub(crate) fn is(&self, state: MountState) -> bool {
        self.state.is(state as u8)
    }

    #[inline]
    pub(crate) fn set(&self, state: MountState) {
        self.state.set(state as u8);
    }

    /// Claims it, if it is suspended.
    #[inline]
    pub(crate) fn try_claim(&self) -> bool {
        self.state.try_take(MountState::Suspended as u8, MountState::Claimed as u8)
    }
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

    /// Runs the continuation `inner` on this thread's carrier from where it yielded, until it yields or ends.
    ///
    /// # Safety
    /// `inner` has stacks of its own, which it has left through [`Thread::leave`] to yield.
    #[inline]
    pub(crate) unsafe fn switch_to(&mut self, inner: &mut Thread) {
        // SAFETY: the caller's promise.
        self.mounting(inner, |from, inner| unsafe { stack::switch(from, inner.mount.stack_pointer.get()) });
    }

    /// Like [`Thread::switch_to`], but it calls `begin` with the address of `size` bytes of `inner`'s native stack.
    ///
    /// # Safety
    /// `inner` has no frames. `size` is a multiple of 16, and there is room for it.
    #[inline]
    pub(crate) unsafe fn start(
        &mut self,
        inner: &mut Thread,
        size: usize,
        begin: unsafe extern "C" fn(&mut Thread, usize) -> !,
    ) {
        let top = if inner.mount.is_guest.get() { 0 } else { inner.stack.native_end };
        // SAFETY: the caller's promise.
        self.mounting(inner, |from, inner| unsafe { stack::start(from, top, size, inner, begin) });
    }

    #[inline(always)]
    fn mounting(&mut self, inner: &mut Thread, switch: impl FnOnce(*mut usize, &mut Thread)) {
        debug_assert!(inner.carrier.get().is_null());
        inner.carrier.set(self.carrier.get());
        inner.set_object(self.object());
        inner.mount.parent.set(Some(NonNull::from(&mut *self)));
        inner.mount.set(MountState::Mounted);

        self.hand_over(inner);
        switch(self.mount.stack_pointer.as_ptr(), inner);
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

        next.notice_invalidations();
        // With no fence here, a thread that stops the carrier may miss `next` while this one misses its request. It asks again.
        next.stack_limit.store(next.stack.native_limit, Ordering::Relaxed);
        self.carrier().innermost.store(next, Ordering::Release);
        if self.carrier().must_stop() {
            next.stack_limit.store(usize::MAX, Ordering::Relaxed);
        }
        CURRENT.set(next);
    }

    #[inline]
    pub(super) fn notice_invalidations(&self) {
        let invalidations = INVALIDATIONS.load(Ordering::Relaxed);
        if self.mount.invalidations.replace(invalidations) != invalidations {
            self.stack.update_deopt_barrier();
        }
    }

    /// Goes back to the parent. It returns only if the continuation is resumed on these stacks, with its frames in place.
    #[inline]
    pub(crate) fn leave(&mut self) {
        let parent = self.parent().expect("only a mounted continuation yields");
        // SAFETY: the parent is waiting in `mounting`.
        unsafe { stack::switch(self.mount.stack_pointer.as_ptr(), parent.mount.stack_pointer.get()) };
    }

    /// Leaves for good. An uncaught exception stays pending, for the parent to take.
    pub(crate) fn end_continuation(&mut self) -> ! {
        self.mount.sequel.set(None);
        self.leave();
        unreachable!("a continuation that is done is never resumed")
    }

    /// Gives this idle thread what `parent`, which is the calling one, does not use of its stacks.
    #[inline]
    pub(crate) fn borrow_stacks(&mut self, parent: &Thread) {
        // SAFETY: the parent pushes no frame while it waits for its guest.
        self.stack.frames = unsafe { parent.stack.frames.rest() };
        (self.stack.native_limit, self.stack.native_end) = (parent.stack.native_limit, parent.stack.native_end);
    }

    /// Forgets the continuation, which has ended or been frozen.
    #[inline]
    pub(crate) fn make_idle(&self) {
        self.mount.continuation.set(0);
        self.mount.pins.set(0);
        self.stack.reset();
        self.mount.set(MountState::Idle);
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

    /// Adds to the critical sections that pin the calling thread's continuation, if it runs one. Returns false if their count
    /// would leave its range.
    pub fn change_pins(&self, change: i32) -> bool {
        self.parent().is_none()
            || self.mount.pins.get().checked_add_signed(change).map(|it| self.mount.pins.set(it)).is_some()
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
