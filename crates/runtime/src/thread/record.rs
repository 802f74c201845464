//! The thread that every operation takes: a Java stack, and the carrier that is running it.

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU16, AtomicU64, AtomicUsize, Ordering};

use jvm_heap::{Tlab, Visitor};

use super::carrier::Carrier;
use super::frames::Anchor;
use super::handles::Local;
use super::mount::Mount;
use super::stack::JavaStack;
use crate::Obj;
use crate::base::interests;
use crate::meta::Running;

/// A [`JavaStack`] and, while it is mounted, the [`Carrier`] that runs it. A platform thread has one for good, and each
/// continuation has another.
///
/// Whatever takes `&mut Thread` may collect garbage; whatever takes `&Thread` does not. The collector reads and updates
/// a stopped thread from another one, so all state is in cells, and the type is `!Unpin`.
#[repr(C)]
pub struct Thread {
    /// Java code may not grow the native stack below this. A request to stop sets it to `usize::MAX`.
    pub(crate) stack_limit: AtomicUsize,
    pub(crate) loan: Loan,
    pub(crate) stack: JavaStack,
    /// Null unless it is mounted.
    pub(super) carrier: Cell<*const Carrier>,
    pub(crate) mount: Mount,
    pub(crate) id: u64,
    pub(super) hash_seed: Cell<u32>,
    interests: &'static AtomicU16,
    _pinned: PhantomPinned,
}

/// What a carrier lends to the stack that it runs, so that compiled code reaches it with one load.
#[derive(Default)]
#[repr(C)]
pub(crate) struct Loan {
    pub(crate) tlab: Tlab,
    /// The carrier's `java.lang.Thread`. A handshake reads it to find its target.
    pub(super) object: AtomicUsize,
    /// What `Thread.currentThread` answers: that, or the virtual thread that it carries.
    pub(super) current: Cell<usize>,
    /// The library's cache of scoped values.
    pub(super) scoped_values: Cell<usize>,
}

// SAFETY: only a thread that is borrowed mutably can stop for a collection.
unsafe impl Running for Thread {}

thread_local! {
    pub(super) static CURRENT: Cell<*mut Thread> = const { Cell::new(std::ptr::null_mut()) };
}

/// Offsets that compiled code reads. Each is a `usize`.
impl Thread {
    pub const STACK_LIMIT_OFFSET: usize = offset_of!(Thread, stack_limit);
    pub const RETURN_BARRIER_OFFSET: usize = offset_of!(Thread, stack.return_barrier);
    /// A frame whose frame pointer is at or above this word must deoptimise.
    pub const DEOPT_BARRIER_OFFSET: usize = offset_of!(Thread, stack.deopt_barrier);
    pub const TLAB_TOP_OFFSET: usize = offset_of!(Thread, loan.tlab.top);
    pub const TLAB_END_OFFSET: usize = offset_of!(Thread, loan.tlab.end);
    /// The pending exception, or zero.
    pub const EXCEPTION_OFFSET: usize = offset_of!(Thread, stack.exception);
    /// `Thread.currentThread`. Only a call of `setCurrentThread` changes it, from a `@ChangesCurrentThread` method.
    pub const CURRENT_OFFSET: usize = offset_of!(Thread, loan.current);
    /// `Thread.currentCarrierThread`, which any call may change.
    pub const OBJECT_OFFSET: usize = offset_of!(Thread, loan.object);
    /// `Thread.scopedValueCache`, which any call may change.
    pub const SCOPED_VALUES_OFFSET: usize = offset_of!(Thread, loan.scoped_values);
    /// The address of the debugger's [interests](interests::Interests).
    pub const INTERESTS_OFFSET: usize = offset_of!(Thread, interests);
    pub const HELPER_RESULT_OFFSET: usize = offset_of!(Thread, stack.helper_result);
    pub const ANCHOR_PC_OFFSET: usize = offset_of!(Thread, stack.anchor) + offset_of!(Anchor, pc);
    pub const ANCHOR_SP_OFFSET: usize = offset_of!(Thread, stack.anchor) + offset_of!(Anchor, sp);
    pub const ANCHOR_FP_OFFSET: usize = offset_of!(Thread, stack.anchor) + offset_of!(Anchor, fp);
}

impl Thread {
    /// A thread that is not mounted.
    pub(crate) fn new(stack: JavaStack) -> NonNull<Thread> {
        let id = Thread::take_ids(1);
        NonNull::from(Box::leak(Box::new(Thread {
            stack_limit: AtomicUsize::new(stack.native_limit),
            loan: Loan::default(),
            stack,
            carrier: Cell::new(std::ptr::null()),
            mount: Mount::default(),
            id,
            hash_seed: Cell::new((id as u32).wrapping_mul(0x9e37_79b9) | 1),
            interests: interests::place(),
            _pinned: PhantomPinned,
        })))
    }

    /// The OS thread that runs this one.
    ///
    /// # Panics
    /// If it is a suspended continuation.
    #[inline(always)]
    pub fn carrier(&self) -> &Carrier {
        // SAFETY: a carrier outlives the mounting.
        unsafe { self.carrier.get().as_ref() }.expect("the thread is mounted")
    }

    pub fn is_mounted(&self) -> bool {
        !self.carrier.get().is_null()
    }

    pub fn stack(&self) -> &JavaStack {
        &self.stack
    }

    /// The carrier's `java.lang.Thread`. The VM's own threads have none.
    #[inline]
    pub fn object(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.loan.object.load(Ordering::Acquire) as u64) }
    }

    pub(crate) fn set_object(&self, object: Option<Obj<'_>>) {
        let address = object.map_or(0, Obj::address);
        self.loan.object.store(address, Ordering::Release);
        self.loan.current.set(address);
    }

    /// The first of `count` unused numbers.
    pub(super) fn take_ids(count: u64) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        NEXT.fetch_add(count, Ordering::Relaxed)
    }

    /// The calling OS thread's `Thread`, if it is attached. For C entry points that receive no `JNIEnv`.
    #[inline]
    pub fn current() -> Option<NonNull<Thread>> {
        NonNull::new(CURRENT.get())
    }

    /// A number that no other thread of this VM has had.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// `Thread.currentThread`.
    #[inline]
    pub fn current_object(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.loan.current.get() as u64) }
    }

    pub fn set_current_object(&mut self, object: Local) {
        self.loan.current.set(self.obj(object).address());
    }

    pub fn scoped_value_cache(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.loan.scoped_values.get() as u64) }
    }

    pub fn set_scoped_value_cache(&mut self, cache: Option<Local>) {
        self.loan.scoped_values.set(self.word(cache) as usize);
    }

    /// The state from which this thread's next identity hash follows.
    pub fn hash_seed(&self) -> u32 {
        self.hash_seed.get()
    }

    pub fn set_hash_seed(&self, seed: u32) {
        self.hash_seed.set(seed);
    }

    /// Whether the thread should call [`Thread::poll`].
    #[inline(always)]
    pub fn safepoint_requested(&self) -> bool {
        self.stack_limit.load(Ordering::Relaxed) == usize::MAX
    }

    /// Reports the roots of this stopped thread.
    pub(crate) fn visit(&self, visitor: &mut dyn Visitor) {
        let Loan { object, current, scoped_values, .. } = &self.loan;
        for root in [object.as_ptr(), current.as_ptr(), scoped_values.as_ptr(), self.mount.continuation.as_ptr()] {
            visitor.wide(root);
        }
        self.stack.visit(visitor);
    }
}
