//! A Java thread's state in the VM.

use std::cell::{Cell, RefCell};
use std::marker::PhantomPinned;
use std::mem::offset_of;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};

use jvm_heap::{ObjPtr, Tlab};
use jvm_sys::stack;

use crate::continuation::Mount;
use crate::frame::{Anchor, Frame, FrameStack};
use crate::handles::HandleStack;
use crate::method::Annotation;
use crate::monitor::LockStack;
use crate::park::Wakeup;
use crate::{Local, Obj, Result, vm};

/// Native stack for `@ReservedStackAccess` methods to finish in.
pub(crate) const RESERVED_STACK: usize = 64 << 10;
/// Native stack below the limit, for the VM's own frames, C code, and [`RESERVED_STACK`].
pub(crate) const STACK_MARGIN: usize = 384 << 10;

/// A thread that may run Java code: an OS thread, or a [continuation](crate::continuation).
///
/// Whatever takes `&mut Thread` may collect garbage; whatever takes `&Thread` does not. The collector reads and updates
/// a stopped thread from another one, so all state is in cells, and the type is `!Unpin`.
#[repr(C)]
pub struct Thread {
    /// Java code may not grow the native stack below this. A safepoint request sets it to `usize::MAX`.
    pub(crate) stack_limit: AtomicUsize,
    /// Zero while an exception is pending, and `deopt_barrier` otherwise.
    pub(crate) return_barrier: Cell<usize>,
    /// The frame pointer of the innermost frame of invalidated code, or `usize::MAX`.
    pub(crate) deopt_barrier: Cell<usize>,
    pub(crate) tlab: Tlab,
    pub(crate) anchor: Cell<Anchor>,
    pub(crate) frames: FrameStack,
    pub(crate) exception: Cell<usize>,
    /// The `java.lang.Thread` of the OS thread.
    pub(crate) object: Cell<usize>,
    /// What `Thread.currentThread` answers: that, or the virtual thread that it carries.
    pub(crate) current: Cell<usize>,
    /// The library's cache of scoped values.
    pub(crate) scoped_values: Cell<usize>,
    /// The result of a helper that preserves every register.
    pub(crate) helper_result: Cell<u64>,
    pub(crate) locks: LockStack,
    /// A `JNIEnv*` is the address of this word, which holds the address of the function table.
    pub(crate) jni_functions: Cell<usize>,
    pub(crate) real_stack_limit: usize,
    /// Only an OS thread's own counts: see [`Thread::platform`].
    pub(crate) running: AtomicBool,
    pub(crate) mount: Mount,
    pub(crate) handles: HandleStack,
    pub(crate) wakeup: Arc<Wakeup>,
    pub(crate) id: u64,
    pub(crate) daemon: Cell<bool>,
    pub(crate) hash_seed: Cell<u32>,
    /// In stress mode: allocations until the next collection, and the allocation buffer's true end.
    pub(crate) stress: Cell<(u32, usize)>,
    /// How deeply the VM is nested in building exceptions.
    pub(crate) throw_depth: Cell<u8>,
    /// Whether it is building an `OutOfMemoryError`, for which it does not collect again.
    pub(crate) out_of_memory: Cell<bool>,
    /// The object whose monitor the thread is trying to enter, or waiting on.
    pub(crate) blocked_on: Cell<Option<Local>>,
    /// For `jni`: critical sections that are open.
    pub critical_depth: Cell<u32>,
    /// For `jni`: calls in progress that C has made from a critical section. No object may move during one.
    pub calls_from_critical: Cell<u32>,
    pub(crate) local_frames: crate::local_frames::LocalFrames,
    /// The floating-point mode that C code last left this OS thread in.
    pub(crate) foreign_float_mode: Cell<jvm_sys::float_mode::FloatMode>,
    /// For `natives`: the context and the caller of each `doPrivileged` in progress.
    pub privileges: RefCell<Vec<(Option<Local>, Option<crate::ClassRef>)>>,
    pub usage: crate::usage::ThreadUsage,
    /// The signal mask that an attached thread gets back when it leaves.
    pub(crate) own_signal_mask: Option<Box<jvm_sys::signal_mask::Mask>>,
    pub(crate) _pinned: PhantomPinned,
}

thread_local! {
    pub(crate) static CURRENT: Cell<*mut Thread> = const { Cell::new(std::ptr::null_mut()) };
}

/// Offsets that compiled code reads. Each is a `usize`.
impl Thread {
    pub const STACK_LIMIT_OFFSET: usize = offset_of!(Thread, stack_limit);
    pub const RETURN_BARRIER_OFFSET: usize = offset_of!(Thread, return_barrier);
    /// A frame whose frame pointer is at or above this word must deoptimise.
    pub const DEOPT_BARRIER_OFFSET: usize = offset_of!(Thread, deopt_barrier);
    pub const TLAB_TOP_OFFSET: usize = offset_of!(Thread, tlab.top);
    pub const TLAB_END_OFFSET: usize = offset_of!(Thread, tlab.end);
    /// The pending exception, or zero.
    pub const EXCEPTION_OFFSET: usize = offset_of!(Thread, exception);
    /// `Thread.currentThread`. Only a call of `setCurrentThread` changes it, from a `@ChangesCurrentThread` method.
    pub const CURRENT_OFFSET: usize = offset_of!(Thread, current);
    /// `Thread.currentCarrierThread`, which any call may change.
    pub const OBJECT_OFFSET: usize = offset_of!(Thread, object);
    /// `Thread.scopedValueCache`, which any call may change.
    pub const SCOPED_VALUES_OFFSET: usize = offset_of!(Thread, scoped_values);
    pub const HELPER_RESULT_OFFSET: usize = offset_of!(Thread, helper_result);
    pub const ANCHOR_PC_OFFSET: usize = offset_of!(Thread, anchor) + offset_of!(Anchor, pc);
    pub const ANCHOR_SP_OFFSET: usize = offset_of!(Thread, anchor) + offset_of!(Anchor, sp);
    pub const ANCHOR_FP_OFFSET: usize = offset_of!(Thread, anchor) + offset_of!(Anchor, fp);
}

impl Thread {
    /// A parked thread whose native stack may grow down to `limit`.
    pub(crate) fn allocate_record(frames: FrameStack, limit: usize, wakeup: Arc<Wakeup>) -> NonNull<Thread> {
        let id = Thread::next_id();
        NonNull::from(Box::leak(Box::new(Thread {
            stack_limit: AtomicUsize::new(limit),
            return_barrier: Cell::new(usize::MAX),
            deopt_barrier: Cell::new(usize::MAX),
            tlab: Default::default(),
            anchor: Default::default(),
            frames,
            exception: Default::default(),
            object: Default::default(),
            current: Default::default(),
            scoped_values: Default::default(),
            mount: Default::default(),
            privileges: Default::default(),
            helper_result: Default::default(),
            locks: Default::default(),
            jni_functions: Cell::new(vm().natives.jni_functions()),
            real_stack_limit: limit,
            running: AtomicBool::new(false),
            handles: Default::default(),
            wakeup,
            id,
            daemon: Cell::new(true),
            hash_seed: Cell::new((id as u32).wrapping_mul(0x9e37_79b9) | 1),
            stress: Default::default(),
            throw_depth: Default::default(),
            out_of_memory: Default::default(),
            blocked_on: Default::default(),
            critical_depth: Default::default(),
            calls_from_critical: Default::default(),
            local_frames: Default::default(),
            foreign_float_mode: Default::default(),
            usage: crate::usage::ThreadUsage::of_calling_thread(),
            own_signal_mask: None,
            _pinned: Default::default(),
        })))
    }

    pub(crate) fn next_id() -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        NEXT.fetch_add(1, Ordering::Relaxed)
    }

    /// Forgets the frames of a continuation that has ended or been abandoned.
    pub(crate) fn reset(&self) {
        self.frames.top.set(self.frames.start() as *mut Frame);
        self.deopt_barrier.set(usize::MAX);
        self.clear_exception();
        self.release_handles(0);
        self.locks.clear();
        self.blocked_on.set(None);
        self.privileges.take();
    }

    /// The calling OS thread's `Thread`, if it is attached. For C entry points that receive no `JNIEnv`.
    pub fn current() -> Option<NonNull<Thread>> {
        NonNull::new(CURRENT.get())
    }

    /// The `JNIEnv*` of the OS thread.
    #[inline]
    pub fn jni_env(&self) -> *mut usize {
        self.platform().jni_functions.as_ptr()
    }

    /// # Safety
    /// `env` came from [`Thread::jni_env`] on the calling OS thread.
    #[inline]
    pub unsafe fn from_jni_env<'a>(env: *mut usize) -> &'a mut Thread {
        // SAFETY: `env` points into the calling OS thread's own `Thread`.
        unsafe { &mut *(*((env as usize - offset_of!(Thread, jni_functions)) as *const Thread)).innermost() }
    }

    /// A number that no other thread of this VM has had.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The OS thread's `java.lang.Thread`, which in a virtual thread is the carrier. The VM's own threads have none.
    #[inline]
    pub fn object(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        ObjPtr::from_address(self.object.get()).map(|object| unsafe { Obj::new(object) })
    }

    pub(crate) fn set_object(&self, address: usize) {
        self.object.set(address);
        self.current.set(address);
    }

    /// `Thread.currentThread`.
    #[inline]
    pub fn current_object(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.current.get() as u64) }
    }

    pub fn set_current_object(&mut self, object: Local) {
        self.current.set(self.obj(object).address());
    }

    pub fn scoped_value_cache(&self) -> Option<Obj<'_>> {
        // SAFETY: the word is a root of this thread.
        unsafe { Obj::from_word(self.scoped_values.get() as u64) }
    }

    pub fn set_scoped_value_cache(&mut self, cache: Option<Local>) {
        self.scoped_values.set(self.word(cache) as usize);
    }

    /// The state from which this thread's next identity hash follows.
    pub fn hash_seed(&self) -> u32 {
        self.hash_seed.get()
    }

    pub fn set_hash_seed(&self, seed: u32) {
        self.hash_seed.set(seed);
    }

    pub fn is_daemon(&self) -> bool {
        self.daemon.get()
    }

    /// The newest interpreted, native or marker frame.
    #[inline(always)]
    pub fn top_frame(&self) -> *mut Frame {
        self.frames.top.get()
    }

    /// Whether the thread should call [`Thread::poll`].
    #[inline(always)]
    pub fn safepoint_requested(&self) -> bool {
        self.stack_limit.load(Ordering::Relaxed) == usize::MAX
    }

    /// Whether the native stack has room for another Java call. It does not poll.
    #[inline(always)]
    pub fn has_stack(&self) -> bool {
        stack::pointer() >= self.real_stack_limit || self.may_use_reserved_stack()
    }

    /// Throws `StackOverflowError` unless the native stack has room. Every recursive path in the VM calls this.
    #[inline(always)]
    pub fn check_stack(&mut self) -> Result<()> {
        if self.has_stack() { Ok(()) } else { Err(self.throw_stack_overflow()) }
    }

    #[cold]
    fn may_use_reserved_stack(&self) -> bool {
        stack::pointer() + RESERVED_STACK >= self.real_stack_limit && self.in_reserved_section()
    }

    /// Whether a lock's critical section is running, which an overflow would leave half done.
    pub(crate) fn in_reserved_section(&self) -> bool {
        const DEEPEST_SECTION: usize = 16;
        self.activations().take(DEEPEST_SECTION).any(|frame| frame.method.has(Annotation::ReservedStackAccess))
    }
}
