//! Continuations, on which the library builds virtual threads.
//!
//! A continuation has a [`Thread`] and stacks of its own, which never move. Running it switches the OS thread to those
//! stacks and hands it what belongs to the OS thread, such as the allocation buffer. Its frames, handles and locks stay
//! where they are while it is suspended, so neither engine knows of continuations.

mod blocking;
mod stacks;

use std::cell::Cell;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicU64, Ordering};

pub use blocking::VIRTUAL_THREAD;
pub(crate) use blocking::{Contenders, Ticket, Unblocker};
pub(crate) use stacks::{Stacks, SuspendedRoots};

use jvm_sys::stack;

use crate::exceptions::{ILLEGAL_STATE, OUT_OF_MEMORY};
use crate::release::release;
use crate::thread::CURRENT;
use crate::{KnownClass, KnownField, KnownMethod, Local, Obj, Reference, Result, Thread, vm};

static CONTINUATION: KnownClass = KnownClass::new("jdk/internal/vm/Continuation");
static ENTER: KnownMethod = KnownMethod::new(&CONTINUATION, "enter", "(Ljdk/internal/vm/Continuation;Z)V");
/// The address of its [`Thread`], from its first run until it is done.
static STACK: KnownField<i64> = KnownField::new(&CONTINUATION, "vmstack");
/// The library takes a continuation to be under way if this holds a chunk that is not empty.
static TAIL: KnownField<Reference> = KnownField::new(&CONTINUATION, "tail");
static CHUNK: KnownClass = KnownClass::new("jdk/internal/vm/StackChunk");
static CHUNK_BOTTOM: KnownField<i32> = KnownField::new(&CHUNK, "bottom");

/// Counts the times that code was invalidated, so that a stack which was not running can tell that it missed one.
pub(crate) static INVALIDATIONS: AtomicU64 = AtomicU64::new(0);

/// Why a continuation cannot yield. The numbers are the library's.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Pinned {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

#[derive(Clone, Copy, PartialEq, Eq, Default)]
enum State {
    /// It belongs to no continuation.
    #[default]
    Idle,
    Mounted,
    Suspended,
}

/// How a [`Thread`] stands to its OS thread.
#[derive(Default)]
pub(crate) struct Mount {
    /// The OS thread's own `Thread`, which may be this one.
    platform: Cell<*const Thread>,
    /// Of an OS thread's own: the one that is executing, which may be this one.
    innermost: AtomicPtr<Thread>,
    /// The one that is running this continuation.
    parent: Cell<Option<NonNull<Thread>>>,
    /// The `Continuation`.
    pub(crate) continuation: Cell<usize>,
    /// Where it left its native stack.
    stack_pointer: Cell<usize>,
    state: Cell<State>,
    is_virtual: Cell<bool>,
    /// Whether young collections have it on their list.
    is_dirty: Cell<bool>,
    /// Calls of `Continuation.pin` that have not been undone.
    pins: Cell<u32>,
    /// Calls from the VM or from C that are in progress.
    upcalls: Cell<u32>,
    /// [`INVALIDATIONS`] when its return barrier was last right.
    invalidations: Cell<u64>,
}

impl Mount {
    /// Marks a new thread as an OS thread's own.
    pub(crate) fn stand_alone(thread: &Thread) {
        thread.mount.platform.set(thread);
        thread.mount.innermost.store(ptr::from_ref(thread).cast_mut(), Ordering::Relaxed);
    }
}

impl Thread {
    /// The OS thread's own `Thread`: this one, or the carrier of this mounted continuation.
    #[inline(always)]
    pub fn platform(&self) -> &Thread {
        // SAFETY: a carrier outlives the mounting. A suspended continuation is not asked.
        unsafe { &*self.mount.platform.get() }
    }

    /// Of an OS thread's own `Thread`: the continuation that it is running, or else itself.
    #[inline(always)]
    pub(crate) fn innermost(&self) -> *mut Thread {
        self.mount.innermost.load(Ordering::SeqCst)
    }

    /// This thread, then those that it is mounted on.
    pub fn with_carriers(&self) -> impl Iterator<Item = &Thread> {
        std::iter::successors(Some(self), |thread| thread.parent())
    }

    fn parent(&self) -> Option<&Thread> {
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
    pub fn carrier(&self) -> &Thread {
        self.with_carriers().find(|thread| thread.is_virtual()).and_then(Thread::parent).unwrap_or(self)
    }

    /// The `Thread` of a `Continuation` that has started and is not done. It must be suspended and stay so, or else the
    /// world must be stopped.
    pub fn of_continuation<'t>(continuation: Obj<'t>) -> Option<&'t Thread> {
        // SAFETY: continuations' threads are never freed.
        unsafe { (continuation.get(&STACK) as *const Thread).as_ref() }
    }

    pub fn is_suspended(&self) -> bool {
        self.mount.state.get() == State::Suspended
    }

    /// `Continuation.enterSpecial`: starts or resumes a continuation, and returns when it yields or ends.
    pub fn run_continuation(&mut self, continuation: Local, is_virtual: bool) -> Result<()> {
        let chunk = self.full_chunk()?;
        let inner = match NonNull::new(self.obj(continuation).get(&STACK) as *mut Thread) {
            Some(inner) => inner,
            None => self.start_continuation(continuation, is_virtual)?,
        };
        // SAFETY: the library lets one thread at a time mount a continuation.
        let inner = unsafe { &mut *inner.as_ptr() };
        self.set_field(continuation, &TAIL, None);
        if !is_virtual {
            // It is the same thread to Java, and so owns the same monitors.
            self.inflate_own_locks();
            inner.id = self.id;
        }
        inner.object.set(self.object.get());
        inner.mount.platform.set(self.platform());
        inner.mount.parent.set(Some(NonNull::from(&mut *self)));
        inner.mount.state.set(State::Mounted);

        self.hand_over(inner);
        // SAFETY: the continuation is new, or left its stack with the same call.
        unsafe { stack::switch(self.mount.stack_pointer.as_ptr(), inner.mount.stack_pointer.get()) };
        inner.hand_over(self);

        inner.mount.parent.set(None);
        inner.object.set(0);
        inner.current.set(0);
        if inner.is_suspended() {
            self.set_field(continuation, &TAIL, Some(chunk));
            vm().stacks.note_suspended(inner);
            return Ok(());
        }
        let uncaught = inner.exception().map(|exception| self.throw_obj(exception));
        self.obj(continuation).set(&STACK, 0);
        inner.release_all_monitors();
        vm().stacks.give_back(inner);
        uncaught.map_or(Ok(()), Err)
    }

    /// One chunk stands for the frames of every suspended continuation.
    fn full_chunk(&mut self) -> Result<Local> {
        if vm().stacks.chunk.get().is_none() {
            let chunk = CHUNK.allocate(self)?;
            self.obj(chunk).set(&CHUNK_BOTTOM, 1);
            vm().stacks.chunk.get_or_init(|| crate::Global::strong(Some(self.obj(chunk))));
        }
        Ok(vm().stacks.chunk.get().and_then(|chunk| chunk.local(self)).expect("the slot is strong"))
    }

    fn start_continuation(&mut self, continuation: Local, is_virtual: bool) -> Result<NonNull<Thread>> {
        let Some(inner) = vm().stacks.take() else {
            return Err(self.throw_new(&OUT_OF_MEMORY, "unable to reserve the stack of a virtual thread"));
        };
        // SAFETY: nothing else has the thread.
        let thread = unsafe { &mut *inner.as_ptr() };
        thread.id = Thread::next_id();
        thread.mount.is_virtual.set(is_virtual);
        thread.mount.continuation.set(self.obj(continuation).address());
        // SAFETY: its native stack ends where its frames begin, and is unused.
        thread.mount.stack_pointer.set(unsafe { stack::prepare(thread.frames.start(), inner, begin) });
        self.obj(continuation).set(&STACK, inner.as_ptr() as i64);
        Ok(inner)
    }

    /// Makes `next` the one that this OS thread executes. Nothing here may poll.
    fn hand_over(&mut self, next: &mut Thread) {
        std::mem::swap(&mut self.tlab, &mut next.tlab);
        std::mem::swap(&mut self.wakeup, &mut next.wakeup);
        std::mem::swap(&mut self.usage, &mut next.usage);
        self.stress.swap(&next.stress);
        next.daemon.set(self.daemon.get());
        next.current.set(self.current.get());
        next.scoped_values.set(self.scoped_values.take());

        let invalidations = INVALIDATIONS.load(Ordering::Relaxed);
        if next.mount.invalidations.replace(invalidations) != invalidations {
            next.update_deopt_barrier();
        }
        // Either a thread that stops the world sees `next`, or this one sees its request.
        next.stack_limit.store(next.real_stack_limit, Ordering::Relaxed);
        self.platform().mount.innermost.store(next, Ordering::SeqCst);
        if vm().threads.is_stop_requested() {
            next.stack_limit.store(usize::MAX, Ordering::Relaxed);
        }
        CURRENT.set(next);
    }

    /// `Continuation.doYield`: returns once the continuation has been resumed, or at once if it is pinned.
    pub fn yield_continuation(&mut self) -> std::result::Result<(), Pinned> {
        self.pinned().map_or(Ok(()), Err)?;
        self.leave(State::Suspended);
        Ok(())
    }

    fn leave(&mut self, state: State) {
        self.mount.state.set(state);
        let parent = self.parent().expect("only a mounted continuation yields");
        // SAFETY: the parent is waiting in `run_continuation`.
        unsafe { stack::switch(self.mount.stack_pointer.as_ptr(), parent.mount.stack_pointer.get()) };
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

    /// `Continuation.pin` and `unpin`, which do nothing outside a continuation.
    pub fn change_pins(&mut self, change: i32) -> Result<()> {
        match self.mount.pins.get().checked_add_signed(change) {
            _ if self.parent().is_none() => {}
            Some(pins) => self.mount.pins.set(pins),
            None => return Err(self.throw_new(&ILLEGAL_STATE, if change < 0 { "Not pinned" } else { "Pin overflow" })),
        }
        Ok(())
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

/// The first function on a continuation's stack.
extern "C" fn begin(thread: &mut Thread) -> ! {
    // An uncaught exception stays pending, for the parent to take.
    let _ = ENTER.get(thread).and_then(|enter| {
        let arguments = [thread.mount.continuation.get() as u64, 0, 0, 0, 0];
        // SAFETY: it takes the continuation and a `boolean`.
        unsafe { thread.invoke(enter, arguments.as_ptr()) }
    });
    thread.leave(State::Idle);
    unreachable!("a continuation that is done is never resumed")
}
