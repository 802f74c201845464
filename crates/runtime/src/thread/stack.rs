//! A Java stack: its frames, and all that belongs to them.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use jvm_heap::Visitor;
use jvm_sys::stack;

use super::frames::{Anchor, Frame, FrameStack};
use super::handles::{HandleStack, Local};
use super::locks::LockStack;
use super::record::Thread;
use crate::ClassRef;
use crate::meta::Annotation;

/// Our frames are larger than HotSpot's, so each stack gets this multiple of the size that was asked for.
const STACK_FACTOR: usize = 2;

const SMALLEST_STACK: usize = 128 << 10;

/// The size of the OS stack that a thread needs for this `-Xss`.
pub fn native_stack_size(stack_size: usize) -> usize {
    stack_size.max(SMALLEST_STACK).saturating_mul(STACK_FACTOR).saturating_add(STACK_MARGIN)
}

/// The frames of one platform thread or continuation, with their handles, locks and pending exception.
#[repr(C)]
pub struct JavaStack {
    /// Zero while an exception is pending, and `deopt_barrier` otherwise.
    pub(super) return_barrier: Cell<usize>,
    /// The frame pointer of the innermost frame of invalidated code, or `usize::MAX`.
    pub(crate) deopt_barrier: Cell<usize>,
    pub(super) exception: Cell<usize>,
    pub(crate) anchor: Cell<Anchor>,
    /// The result of a helper that preserves every register.
    pub(super) helper_result: Cell<u64>,
    pub(crate) frames: FrameStack,
    pub(crate) locks: LockStack,
    /// Compiled frames lie on the native stack, which may grow from its end down to its limit.
    pub(super) native_limit: usize,
    pub(super) native_end: usize,
    pub(crate) handles: HandleStack,
    /// The innermost of the [pieces](super::pieces) that are still frozen, or zero.
    pub(super) pieces: Cell<usize>,
    pub(crate) pieces_thawed: Cell<u32>,
    /// How deeply the VM is nested in building exceptions.
    pub(crate) throw_depth: Cell<u8>,
    /// Whether it is building an `OutOfMemoryError`, for which it does not collect again.
    pub(crate) out_of_memory: Cell<bool>,
    /// Whether the deoptimisation barrier is there only because a debugger watches the pending exception.
    pub(crate) is_barrier_for_watch: Cell<bool>,
    /// Whether a debugger has heard of the pending exception.
    pub(crate) is_exception_reported: Cell<bool>,
    /// Whether it is linking an instruction, which a debugger does not step through.
    pub(crate) hides_steps: Cell<bool>,
    /// The object whose monitor it is trying to enter, or waiting on.
    pub(crate) blocked_on: Cell<Option<Local>>,
    /// The context and the caller of each `doPrivileged` in progress.
    pub privileges: RefCell<Vec<(Option<Local>, Option<ClassRef>)>>,
}

impl JavaStack {
    /// `native` is the part of the native stack that Java code may use.
    pub(crate) fn new(frames: FrameStack, native: Range<usize>) -> JavaStack {
        JavaStack {
            return_barrier: Cell::new(usize::MAX),
            deopt_barrier: Cell::new(usize::MAX),
            exception: Cell::default(),
            anchor: Cell::default(),
            helper_result: Cell::default(),
            frames,
            locks: LockStack::default(),
            native_limit: native.start,
            native_end: native.end,
            handles: HandleStack::default(),
            pieces: Cell::default(),
            pieces_thawed: Cell::default(),
            throw_depth: Cell::default(),
            out_of_memory: Cell::default(),
            is_exception_reported: Cell::default(),
            is_barrier_for_watch: Cell::default(),
            hides_steps: Cell::default(),
            blocked_on: Cell::default(),
            privileges: RefCell::default(),
        }
    }

    /// Forgets the frames of a continuation that has ended or been frozen.
    pub(crate) fn reset(&self) {
        self.frames.top.set(self.frames.start() as *mut Frame);
        self.deopt_barrier.set(usize::MAX);
        self.return_barrier.set(usize::MAX);
        self.exception.set(0);
        self.pieces.set(0);
        self.is_barrier_for_watch.set(false);
        self.handles.clear();
        self.locks.clear();
        self.blocked_on.set(None);
        self.privileges.borrow_mut().clear();
    }

    /// The addresses of both stacks, if the frames lie right above the native one.
    pub(crate) fn extent(&self) -> Range<usize> {
        debug_assert_eq!(self.native_end, self.frames.start());
        self.native_limit - STACK_MARGIN..self.frames.end()
    }

    pub(super) fn visit(&self, visitor: &mut dyn Visitor) {
        visitor.wide(self.exception.as_ptr());
        visitor.wide(self.pieces.as_ptr());
        self.handles.visit(visitor);
        self.locks.visit(visitor);
        self.visit_frames(visitor);
    }
}

/// Native stack for `@ReservedStackAccess` methods to finish in.
pub(crate) const RESERVED_STACK: usize = 64 << 10;

/// Native stack below the limit, for the VM's own frames, C code, and [`RESERVED_STACK`].
pub(crate) const STACK_MARGIN: usize = 384 << 10;

impl Thread {
    /// Whether the native stack has room for another Java call. It does not poll.
    #[inline(always)]
    pub fn has_stack(&self) -> bool {
        stack::pointer() >= self.stack.native_limit || self.may_use_reserved_stack()
    }

    #[cold]
    fn may_use_reserved_stack(&self) -> bool {
        stack::pointer() + RESERVED_STACK >= self.stack.native_limit && self.in_reserved_section()
    }

    /// Whether a lock's critical section is running, which an overflow would leave half done.
    pub(crate) fn in_reserved_section(&self) -> bool {
        const DEEPEST_SECTION: usize = 16;
        self.activations().take(DEEPEST_SECTION).any(|frame| frame.method.has(Annotation::ReservedStackAccess))
    }
}
